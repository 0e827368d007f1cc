"""The random walk over the atoms (the paper's section II-A), and the estimator `LSGC`.

Given a fitted coder, the codes after t steps are::

    walk = Walk(coder.relation())  # Equation 5.
    first_step = walk.enter(coder.local(X))  # Equation 10.
    codes = spread(first_step, walk.power(t))  # Equation 9.
"""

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

# These two shares were set by judgement.
_MIN_DENSE_SHARE = 0.1
"""Above this share of non-zero entries in the first step, a dense product spreads it faster."""
_MAX_CONDENSED_SHARE = 0.75
"""Condensing to more than this share of the columns would gain too little, and is not done."""

_MIN_SCALE = 1e-300
"""The least scale of a row, which is near float64's limit. It keeps a zero row from being 0 / 0."""
_MIN_SCALED_ENTRY = 1e-15
"""Smaller entries of a scaled row become zero. Their products could be slow float32 denormals."""


class Walk:
    """The random walk on a relation matrix R, whose row i is atom i coded by the other atoms.

    R and the local codes may have negative entries. Degrees then come from absolute values. That
    equals the paper's walk on twice the atoms (equation 14), with the positive and negative halves
    of each code merged by subtraction.

    Attributes
    ----------
    degrees : array of shape (atoms,)
        The degree d of each atom.
    transition : array or sparse matrix of shape (atoms, atoms)
        The symmetric transition matrix P̃.
    """

    def __init__(self, relation: Matrix) -> None:
        relation = relation.astype(np.float64)
        self.degrees = _degrees(relation)
        self.transition = _transition_matrix(relation, self.degrees)
        self._last_steps = 1
        self._last_power = np.empty((0, 0))

    @property
    def density(self) -> float:
        """The share of the transition matrix's entries that are stored, and so cost time."""
        return self.transition.size / len(self.degrees) ** 2

    def enter(self, local: Matrix) -> Matrix:
        """Return the first step, from each row to the atoms of its local code l (equation 10).

            l̃ᵢ = lᵢ / √(Σⱼ |lⱼ| · (dᵢ + |lᵢ|))

        The result is CSR, unless `local` is an array with few zeros. The two factors under the
        root are rooted separately, since the product of two tiny Gaussian weights would underflow.
        """
        if not sparse.issparse(local) and np.count_nonzero(local) > _MIN_DENSE_SHARE * local.size:
            weights = abs(local).astype(np.float64, copy=False)
            row_degrees = weights.sum(axis=1, keepdims=True)
            return local * _inverse_root(row_degrees) * _inverse_root(self.degrees + weights)
        step = sparse.csr_matrix(local, dtype=np.float64, copy=True)
        row_degrees = np.repeat(np.asarray(abs(step).sum(axis=1)).ravel(), np.diff(step.indptr))
        atom_degrees = self.degrees[step.indices] + abs(step.data)
        step.data = step.data * _inverse_root(row_degrees) * _inverse_root(atom_degrees)
        return step

    def power(self, steps: int) -> Array:
        """Return P̃ᵗ⁻¹ for t = `steps`, the matrix in equation 9, as an array.

        The work continues from the last power that was asked for, so ask in rising order.
        """
        if steps < self._last_steps or not self._last_power.size:
            self._last_steps = 1
            self._last_power = np.eye(len(self.degrees))
        for _ in range(steps - self._last_steps):
            self._last_power = product(self.transition, self._last_power)
        self._last_steps = steps
        return self._last_power


def _degrees(relation: Matrix) -> Array:
    """Return the degrees d of equation 5, which are the row sums of (|R| + |R|ᵀ) / 2."""
    weights = abs(relation)
    return np.asarray((weights + weights.T).sum(axis=1)).ravel() / 2


def _transition_matrix(relation: Matrix, degrees: Array) -> Matrix:
    """Return P̃ = D^-½ R D^-½ (equations 5 and 6), after making R symmetric.

    An atom of degree zero gets a row and a column of zeros, and so passes nothing on.
    """
    scale = sparse.diags(_inverse_root(degrees))
    return scale @ ((relation + relation.T) / 2) @ scale


def spread(first_step: Matrix, power: Array, normalize: bool = True) -> Array:
    """Return the walked codes l̃P̃ᵗ⁻¹ (equations 8 and 9), as a float32 array.

    `first_step` comes from `Walk.enter`, and `power` from `Walk.power` or `condense`. With
    `normalize`, each code is scaled to unit length.
    """
    if sparse.issparse(first_step):
        csr_arrays = first_step.indptr, first_step.indices, first_step.data
        return _spread_sparse(*csr_arrays, power, normalize)
    # The product is in float32, for which rows of either factor may be too small. So each row's
    # scale is taken out first. The scales of the power's rows move into the first step's columns.
    power, power_scales = _scale_rows(power, np.ones(power.shape[1]))
    first_step, scales = _scale_rows(first_step, power_scales)
    return _finish_codes(first_step @ power, scales, normalize)


def condense(power: Array) -> Array:
    """Return a matrix with fewer columns, whose rows have the inner products of those of `power`.

    The inner products agree to float32's precision, and they are all that linear models and
    k-means see. A walk over a dense relation soon leaves few independent directions, so those
    learners run far faster on its condensed codes. If few columns would be saved, `power` itself
    is returned.
    """
    rows, scales = _scale_rows(power, np.ones(power.shape[1]), np.float64)
    # A pivoted Cholesky factorisation takes the row with the largest residual next, and stops
    # when all residuals are negligible.
    factor, pivots, rank, _ = lapack.dpstrf(rows @ rows.T, tol=NEGLIGIBLE, lower=True)
    if not 0 < rank <= _MAX_CONDENSED_SHARE * len(power):
        return power
    return np.tril(factor[:, :rank])[np.argsort(pivots)] * scales[:, None]


def _inverse_root(values: Array) -> Array:
    """Return 1 / √values, with 0 where a value is 0."""
    return np.divide(1, np.sqrt(values), out=np.zeros_like(values), where=values > 0)


@kernel
def _scale_rows(
    matrix: Array, column_scales: Array, dtype: Any = np.float32
) -> tuple[Array, Array]:
    """Split ``matrix * column_scales`` into rows whose largest magnitude is 1, and their scales."""
    rows, scales = np.empty(matrix.shape, dtype), np.empty(len(matrix))
    for i in range(len(matrix)):
        largest = _MIN_SCALE
        for j in range(matrix.shape[1]):
            largest = max(largest, abs(matrix[i, j] * column_scales[j]))
        for j in range(matrix.shape[1]):
            entry = matrix[i, j] * column_scales[j] / largest
            rows[i, j] = entry if abs(entry) > _MIN_SCALED_ENTRY else 0.0
        scales[i] = largest
    return rows, scales


@kernel
def _spread_sparse(
    starts: Array, atoms: Array, values: Array, power: Array, normalize: bool
) -> Array:
    """Do what `spread` does, for a first step that is given as the three arrays of a CSR matrix."""
    out = np.empty((len(starts) - 1, power.shape[1]), np.float32)
    code = np.empty(power.shape[1])
    for i in range(len(out)):
        entries = slice(starts[i], starts[i + 1])
        # The row's scale is taken out, so that the squares in the code's length do not underflow.
        largest = _MIN_SCALE
        for value in values[entries]:
            largest = max(largest, abs(value))
        sum_rows(power, atoms[entries], values[entries] / largest, code)
        _finish_code(code, largest, normalize, out[i])
    return out


@kernel
def _finish_codes(codes: Array, scales: Array, normalize: bool) -> Array:
    """Apply `_finish_code` to every row of `codes`, and return the results."""
    out = np.empty_like(codes)
    for i in range(len(codes)):
        _finish_code(codes[i], scales[i], normalize, out[i])
    return out


@inlined
def _finish_code(code: Array, scale: float, normalize: bool, out: Array) -> None:
    """Write a code into `out`, with its negligible entries set to zero.

    With `normalize` the code gets unit length. Otherwise it gets back the `scale` taken out of it.
    """
    squared_length = 0.0
    for j in range(len(code)):
        squared_length += code[j] * code[j]
    length = np.sqrt(squared_length)
    factor = 1 / length if normalize and length > 0 else scale
    for j in range(len(code)):
        out[j] = code[j] * factor if abs(code[j]) > NEGLIGIBLE * length else 0.0


class LSGC(CodeTransformer):
    """Local Similarities, Global Coding: a local code, spread by a random walk over the atoms.

    The coder codes each row on a few atoms, and each atom on the other atoms. The atoms' codes
    make a graph, and a row's code takes `steps` steps on it (the paper's equation 9). Two rows
    then have similar codes if a chain of atoms joins them, so a linear model needs few labels.

    Parameters
    ----------
    coder : Coder, default=None
        A `SoftAssignment`, `LLC` or `SparseCoding`, or your own subclass of `Coder`. It is cloned
        before it is fitted. None stands for ``LLC()``.
    steps : int, default=8
        The length t of the walk. The first step goes from the row to its atoms, so with 1 the
        code does not spread.
    normalize : bool, default=True
        Whether to scale each code to unit length.
    random_state : int, RandomState or None, default=None
        If given, this replaces the coder's `random_state`.

    Attributes
    ----------
    components_ : ndarray of shape (atoms, features)
        The atoms.
    coder_ : Coder
        The fitted clone of `coder`.
    walk_ : Walk
        The graph of the atoms. Its `degrees` and `transition` are d and P̃ of equation 5.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    Learn the codes from all rows, and a linear classifier from the labels of only 50.

    >>> from sklearn.datasets import load_digits
    >>> from sklearn.svm import LinearSVC
    >>> from lsgc_cli import LLC, LSGC
    >>> X, y = load_digits(return_X_y=True)
    >>> codes = LSGC(LLC(n_atoms=512, n_neighbors=3), steps=8, random_state=0).fit_transform(X)
    >>> codes.shape
    (1797, 512)
    >>> accuracy = LinearSVC().fit(codes[:50], y[:50]).score(codes[50:], y[50:])
    >>> bool(accuracy > 0.8)
    True
    """

    def __init__(
        self, coder: Any = None, steps: int = 8, normalize: bool = True, random_state: Seed = None
    ) -> None:
        self.coder = coder
        self.steps = steps
        self.normalize = normalize
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit the coder, and build the walk on its atoms.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Dense, finite numbers.
        y : ignored

        Returns
        -------
        self
        """
        check_count(self.steps, "steps")
        coder = LLC() if self.coder is None else clone(self.coder)
        can_walk = coder.can_walk() if isinstance(coder, Coder) else hasattr(coder, "relation")
        if not can_walk:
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
        """Code rows locally, and spread the codes by the walk.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Dense, finite numbers.

        Returns
        -------
        codes : ndarray of shape (rows, atoms)
            The walked codes, in float32.
        """
        return stack_dense(self._code, self._check_rows(X), len(self.components_))

    def _code(self, X: Array) -> Array:
        first_step = self.walk_.enter(self.coder_.local(X))
        return spread(first_step, self._power, bool(self.normalize))
