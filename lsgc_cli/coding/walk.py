"""The random walk over the atoms, and the LSGC estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import lapack
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import Coder, CodeTransformer
from lsgc_cli.coding.llc import LLC
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.compute import inlined, kernel
from lsgc_cli.numerics.rows import NEGLIGIBLE, product, stack_dense, sum_rows

_DENSE_SHARE = 0.1
"""Above this share of non-zero entries in the first step, a matrix product spreads it faster."""
_MOST_RANK = 0.75
"""Condensing to more than this share of the columns would gain too little."""


class Walk:
    """The walk on a relation matrix R, whose row i is atom i coded by the other atoms.

    R and the codes may be signed. Degrees then come from absolute values, which equals the
    paper's walk on twice the atoms (equation 14) with its two halves merged by subtraction.
    """

    def __init__(self, relation: Matrix) -> None:
        relation = relation.astype(np.float64)
        self.degrees = np.asarray((abs(relation) + abs(relation).T).sum(axis=1)).ravel() / 2
        # Equation 5. An atom of degree zero passes nothing on.
        scale = sparse.diags(_inverse_root(self.degrees))
        self.transition = scale @ ((relation + relation.T) / 2) @ scale
        self._steps, self._power = 1, np.empty((0, 0))

    @property
    def density(self) -> float:
        """The share of the transition matrix that a step multiplies."""
        return self.transition.size / len(self.degrees) ** 2

    def enter(self, local: Matrix) -> Matrix:
        """Equation 10: the first step, from each row to the atoms of its local code.

        The result is CSR, unless `local` is an array with few zeros.
        """
        if not sparse.issparse(local) and np.count_nonzero(local) > _DENSE_SHARE * local.size:
            sizes = abs(local).astype(np.float64, copy=False)
            scaled = local * _inverse_root(sizes.sum(axis=1, keepdims=True))
            return scaled * _inverse_root(self.degrees + sizes)
        first = sparse.csr_matrix(local, dtype=np.float64, copy=True)
        totals = np.repeat(np.asarray(abs(first).sum(axis=1)).ravel(), np.diff(first.indptr))
        degrees = self.degrees[first.indices] + abs(first.data)
        # Two roots, since the product of two tiny kernel values would underflow.
        first.data = first.data * _inverse_root(totals) * _inverse_root(degrees)
        return first

    def power(self, steps: int) -> Array:
        """P^(steps − 1). It goes on from the last power, so ask for rising steps."""
        if steps < self._steps or not self._power.size:
            self._steps, self._power = 1, np.eye(len(self.degrees))
        for _ in range(steps - self._steps):
            self._power = product(self.transition, self._power)
        self._steps = steps
        return self._power


def spread(first: Matrix, power: Array, normalize: bool = True) -> Array:
    """Equation 9: the walked codes, from `Walk.enter` and `Walk.power`."""
    if sparse.issparse(first):
        return _spread(first.indptr, first.indices, first.data, power, normalize)
    # Rows of either factor may be too small for float32, so their scales are set aside.
    power, power_scales = _scale_rows(power, np.ones(power.shape[1]))
    first, scales = _scale_rows(first, power_scales)
    return _finish_rows(first @ power, scales, normalize)


def condense(power: Array) -> Array:
    """A matrix with fewer columns, whose rows have the same inner products to float32's precision.

    Linear models and k-means see nothing but inner products. A walk over a dense relation soon
    leaves few independent directions, so they learn far faster from its condensed codes.
    """
    rows, scales = _scale_rows(power, np.ones(power.shape[1]), np.float64)
    # Cholesky's method, which takes the least explained row next and stops when none is left.
    factor, order, rank, _ = lapack.dpstrf(rows @ rows.T, tol=NEGLIGIBLE, lower=True)
    if not 0 < rank <= _MOST_RANK * len(power):
        return power
    return np.tril(factor[:, :rank])[np.argsort(order)] * scales[:, None]


def _inverse_root(values: Array) -> Array:
    return np.divide(1, np.sqrt(values), out=np.zeros_like(values), where=values > 0)


@kernel
def _scale_rows(
    matrix: Array, column_scales: Array, dtype: Any = np.float32
) -> tuple[Array, Array]:
    """``matrix * column_scales``, as rows whose largest entry is 1, and their scales."""
    rows, scales = np.empty(matrix.shape, dtype), np.empty(len(matrix))
    for i in range(len(matrix)):
        largest = 1e-300
        for j in range(matrix.shape[1]):
            largest = max(largest, abs(matrix[i, j] * column_scales[j]))
        for j in range(matrix.shape[1]):
            entry = matrix[i, j] * column_scales[j] / largest
            # The product of two smaller entries could be a denormal, which is slow.
            rows[i, j] = entry if abs(entry) > 1e-15 else 0.0
        scales[i] = largest
    return rows, scales


@kernel
def _spread(starts: Array, atoms: Array, values: Array, power: Array, normalize: bool) -> Array:
    out = np.empty((len(starts) - 1, power.shape[1]), np.float32)
    code = np.empty(power.shape[1])
    for i in range(len(out)):
        entries, largest = slice(starts[i], starts[i + 1]), 1e-300
        for value in values[entries]:
            largest = max(largest, abs(value))
        sum_rows(power, atoms[entries], values[entries] / largest, code)
        _finish(code, largest, normalize, out[i])
    return out


@kernel
def _finish_rows(codes: Array, scales: Array, normalize: bool) -> Array:
    out = np.empty_like(codes)
    for i in range(len(codes)):
        _finish(codes[i], scales[i], normalize, out[i])
    return out


@inlined
def _finish(code: Array, scale: float, normalize: bool, out: Array) -> None:
    """Give a code unit length, or else its scale, and drop its negligible entries."""
    length = 0.0
    for j in range(len(code)):
        length += code[j] * code[j]
    length = np.sqrt(length)
    scale = 1 / length if normalize and length > 0 else scale
    for j in range(len(code)):
        out[j] = code[j] * scale if abs(code[j]) > NEGLIGIBLE * length else 0.0


class LSGC(CodeTransformer):
    """Local Similarities, Global Coding: a local code, spread by a walk over the atoms.

    Parameters
    ----------
    coder : SoftAssignment, LLC, SparseCoding or your own Coder, default LLC()
    steps : int
        The length t of the walk. The first step goes from the row to its atoms.
    normalize : bool
        Scale each code to unit length.
    random_state : int, RandomState or None
        If given, replaces the coder's.

    Attributes
    ----------
    coder_ : the fitted copy of `coder`
    walk_ : Walk
    components_ : array of shape (atoms, features)
    """

    def __init__(
        self, coder: Any = None, steps: int = 8, normalize: bool = True, random_state: Seed = None
    ) -> None:
        self.coder = coder
        self.steps = steps
        self.normalize = normalize
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit the coder to X, of shape (rows, features), and relate its atoms."""
        check_count(self.steps, "steps")
        coder = LLC() if self.coder is None else clone(self.coder)
        if not (coder.can_walk() if isinstance(coder, Coder) else hasattr(coder, "relation")):
            name = type(coder).__name__
            raise ValueError(
                f"{name} has no walk; use SoftAssignment, LLC, SparseCoding, or a Coder "
                "that defines encode."
            )
        if self.random_state is not None:
            coder.random_state = self.random_state
        self.coder_ = coder.fit(validate_data(self, X))
        self.components_ = coder.components_
        self.walk_ = Walk(coder.relation())
        self._power = self.walk_.power(self.steps)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Dense codes of shape (rows, atoms)."""
        return stack_dense(self._code, self._check_rows(X), len(self.components_))

    def _code(self, X: Array) -> Array:
        return spread(self.walk_.enter(self.coder_.local(X)), self._power, bool(self.normalize))
