"""Locality-constrained linear coding."""

import numpy as np
from numpy.typing import ArrayLike

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import MAX_SAMPLES, Coder
from lsgc_cli.numerics.checks import check_count, check_real
from lsgc_cli.numerics.compute import inlined, kernel
from lsgc_cli.numerics.neighbors import Index, nearest_others
from lsgc_cli.numerics.rows import scatter

# These constants were set by judgement.
_MAX_NEIGHBORS_IN_FLOAT64 = 40
"""With more neighbours, reading the distances between atoms is slow, so those are float32."""
_TOLERANCE = 1e-6
"""The solver stops when √k times the residual's length is under this share of the ridge."""
_MIN_SQUARED_TOLERANCE = 1e-28
"""This is added to the squared tolerance, so that float64 can reach it even for a tiny ridge."""


class LLC(Coder):
    """Locality-constrained linear coding (LLC), which rebuilds a row from its nearest atoms.

    For a row x and its nearest atoms bⱼ, the weights w minimise

        ‖x − Σⱼ wⱼbⱼ‖² + ridge·‖w‖²·Σⱼ ‖x − bⱼ‖²,    subject to Σⱼ wⱼ = 1.

    This is the paper's equation 3, with a ridge term that makes the solution unique. The weights
    may be negative. The codes are a CSR matrix.

    Parameters
    ----------
    n_atoms : int, default=256
        The number of atoms that k-means finds, at most 8192. With fewer rows than this to learn
        from, there are as many atoms as rows.
    n_neighbors : int, default=5
        The number of nearest atoms that a code uses. If there are fewer atoms, it uses all.
    ridge : float, default=1e-4
        The weight of the ridge term, which must be positive. A larger one makes a row's weights
        more equal.
    dictionary : array-like of shape (atoms, features), default=None
        Atoms to use instead of those from k-means. `n_atoms` then has no effect.
    max_samples : int, default=20000
        The dictionary is learnt from at most this many rows, drawn at random.
    random_state : int, RandomState or None, default=None
        Seeds the draw of those rows, and k-means.

    Attributes
    ----------
    components_ : ndarray of shape (atoms, features)
        The atoms.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from lsgc_cli import LLC
    >>> X, y = load_digits(return_X_y=True)
    >>> codes = LLC(n_atoms=64, n_neighbors=3, random_state=0).fit_transform(X)
    >>> codes.shape
    (1797, 64)
    >>> codes[0].nnz, round(float(codes[0].sum()), 4)
    (3, 1.0)
    """

    def __init__(
        self,
        n_atoms: int = 256,
        *,
        n_neighbors: int = 5,
        ridge: float = 1e-4,
        dictionary: ArrayLike | None = None,
        max_samples: int = MAX_SAMPLES,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_atoms, dictionary, max_samples, random_state)
        self.n_neighbors = n_neighbors
        self.ridge = ridge

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count(self.n_neighbors, "n_neighbors")
        check_real(self.ridge, "ridge")

    def _finish_fit(self, X: Array) -> None:
        self._index = Index(self.components_)
        # The weights do not depend on the unit of distance. The index's unit suits float32.
        self._atom_squares = self._index.distances(self.components_) / self._index.scale**2
        if self.n_neighbors > _MAX_NEIGHBORS_IN_FLOAT64:
            self._atom_squares = self._atom_squares.astype(np.float32)

    def code(self, X: Array) -> Matrix:
        """Return each row's weights on its nearest atoms (equation 3)."""
        k = min(self.n_neighbors, len(self.components_))
        found, squares = self._index.nearest(X, k)
        return self._solve(found, squares)

    def local(self, X: Array) -> Matrix:
        """Return the absolute values of the codes, which the paper's section II-B3 walks."""
        return abs(self.code(X))

    def relation(self) -> Matrix:
        """Return each atom's absolute weights on its nearest other atoms (equation 15)."""
        found, squares = nearest_others(self.components_, self.n_neighbors)
        return abs(self._solve(found, squares))

    def _solve(self, found: Array, squares: Array) -> Matrix:
        """Return CSR codes, given each row's nearest atoms and its squared distances to them."""
        squares = squares / self._index.scale**2
        weights = _solve_weights(found, squares, self._atom_squares, float(self.ridge))
        return scatter(found, weights, len(self.components_))


@kernel
def _solve_weights(found: Array, squares: Array, atom_squares: Array, ridge: float) -> Array:
    """Minimise wᵀ(C + ridge·tr(C)·I)w subject to Σw = 1, by projected conjugate gradients.

    For a row x, C = ZZᵀ, where Z holds its k nearest atoms less x. `found` lists those atoms, and
    `squares` has their squared distances from x. Both have shape (rows, k), as the result does.
    `atom_squares` has the squared distance between every two atoms.

    C is never formed. By the law of cosines, and since Σw = 1, wᵀCw = w·squares − ½wᵀEw, where E
    holds the squared distances between the k atoms. So the cost does not depend on the number of
    features. The ridge bounds the condition number, so even hundreds of neighbours take few
    iterations.
    """
    n_rows, k = found.shape
    weights = np.empty((n_rows, k), np.float32)
    E = np.empty(k * k // 2, atom_squares.dtype)  # Only the part below the diagonal is stored.
    work = np.empty((2, k), atom_squares.dtype)
    vector, E_vector = work[0], work[1]
    w, residual, direction, hessian_direction = np.empty(k), np.empty(k), np.empty(k), np.empty(k)
    max_iterations = 20 + 3 * k  # Without rounding, k would be enough.
    for i in range(n_rows):
        # The objective is divided by tr(C), which makes the tolerance independent of the unit.
        trace = squares[i].sum()
        scale = 1 / trace if trace > 0 else 0.0

        # Gather E, and start from equal weights. The residual is the negative gradient.
        end = np.uint64(0)
        for a in range(k):
            atom = np.uint32(found[i, a])
            for b in range(a):
                E[end + np.uint64(b)] = atom_squares[atom, np.uint32(found[i, b])]
            end += np.uint64(a)
            w[a], direction[a], vector[a] = 1 / k, 0.0, 1.0
        _symmetric_product(E, vector, E_vector)
        for a in range(k):
            residual[a] = (E_vector[a] / k - squares[i, a]) * scale

        previous_square = 1.0
        for _ in range(max_iterations):
            # Removing the residual's mean projects it onto the moves that keep Σw = 1.
            mean = residual.sum() / k
            residual_square = 0.0
            for a in range(k):
                residual[a] -= mean
                residual_square += residual[a] ** 2
            if residual_square * k < (_TOLERANCE * ridge) ** 2 + _MIN_SQUARED_TOLERANCE:
                break
            for a in range(k):
                entry = residual[a] + residual_square / previous_square * direction[a]
                vector[a], direction[a] = entry, entry
            _symmetric_product(E, vector, E_vector)
            previous_square = residual_square
            curvature = 0.0
            for a in range(k):
                hessian_direction[a] = 2 * ridge * direction[a] - E_vector[a] * scale
                curvature += hessian_direction[a] * direction[a]
            if curvature <= 0:
                break
            for a in range(k):
                w[a] += residual_square / curvature * direction[a]
                residual[a] -= residual_square / curvature * hessian_direction[a]
        for a in range(k):
            weights[i, a] = w[a]
    return weights


@inlined
def _symmetric_product(triangle: Array, x: Array, out: Array) -> None:
    """Set `out` to the product of x with a symmetric matrix whose diagonal is zero.

    `triangle` holds the entries below the diagonal, one row after another.
    """
    start = np.uint64(0)
    for a in range(len(x)):
        total = x.dtype.type(0)
        x_a = x[a]
        for b in range(a):
            entry = triangle[start + np.uint64(b)]
            total += entry * x[b]
            out[b] += entry * x_a
        out[a] = total
        start += np.uint64(a)
