"""The random walk over the atoms, and the LSGC estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import Coder, CodeTransformer
from lsgc_cli.coding.llc import LLC
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.compute import kernel
from lsgc_cli.numerics.rows import NEGLIGIBLE, dense, stack_dense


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

    def enter(self, local: Matrix) -> Matrix:
        """Equation 10: the first step, from each row to the atoms of its local code."""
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
            self._power = np.ascontiguousarray(dense(self.transition @ self._power))
        self._steps = steps
        return self._power


def spread(first: Matrix, power: Array, normalize: bool = True) -> Array:
    """Equation 9: the walked codes, from `Walk.enter` and `Walk.power`."""
    return _spread(first.indptr, first.indices, first.data, power, normalize)


def _inverse_root(values: Array) -> Array:
    return np.divide(1, np.sqrt(values), out=np.zeros_like(values), where=values > 0)


@kernel
def _spread(starts: Array, atoms: Array, values: Array, power: Array, normalize: bool) -> Array:
    out = np.empty((len(starts) - 1, len(power)), np.float32)
    code = np.empty(len(power))
    for i in range(len(out)):
        code[:] = 0
        largest = 1e-300
        for a in range(starts[i], starts[i + 1]):
            largest = max(largest, abs(values[a]))
        for a in range(starts[i], starts[i + 1]):
            atom, value = atoms[a], values[a] / largest
            for j in range(len(code)):
                code[j] += value * power[atom, j]
        length = 0.0
        for j in range(len(code)):
            length += code[j] * code[j]
        length = np.sqrt(length)
        scale = 1 / length if normalize and length > 0 else largest
        for j in range(len(code)):
            out[i, j] = code[j] * scale if abs(code[j]) > NEGLIGIBLE * length else 0.0
    return out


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
