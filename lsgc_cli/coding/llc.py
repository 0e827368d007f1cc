"""Locality-constrained linear coding."""

import numpy as np
from numpy.typing import ArrayLike

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import SAMPLE, Coder
from lsgc_cli.numerics.checks import check_count, check_real
from lsgc_cli.numerics.compute import inlined, kernel
from lsgc_cli.numerics.neighbors import Index, nearest_others
from lsgc_cli.numerics.rows import scatter

_MANY = 40
"""With more neighbours, time goes into reading their distances, so these are held in float32."""


class LLC(Coder):
    """Weights that sum to 1 and rebuild a row from its nearest atoms (equation 3).

    With Z = atoms − x and C = ZZᵀ, solves (C + ridge·tr(C)·I) w = 1 and scales w to sum to 1.

    Parameters
    ----------
    n_neighbors : int
    ridge : float

    The other parameters are those of `Coder`.
    """

    def __init__(
        self,
        n_atoms: int = 256,
        *,
        n_neighbors: int = 5,
        ridge: float = 1e-4,
        dictionary: ArrayLike | None = None,
        max_samples: int = SAMPLE,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_atoms, dictionary, max_samples, random_state)
        self.n_neighbors = n_neighbors
        self.ridge = ridge

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count(self.n_neighbors, "n_neighbors")
        check_real(self.ridge, "ridge")

    def _prepare(self, X: Array) -> None:
        self._index = Index(self.components_)
        between = self._index.distances(self.components_) / self._index.scale**2
        self._between = between.astype(np.float32) if self.n_neighbors > _MANY else between

    def code(self, X: Array) -> Matrix:
        k = min(self.n_neighbors, len(self.components_))
        return self._solve(*self._index.nearest(X, k))

    def local(self, X: Array) -> Matrix:
        return abs(self.code(X))

    def relation(self) -> Matrix:
        """Equation 15, in absolute values."""
        return abs(self._solve(*nearest_others(self.components_, self.n_neighbors)))

    def _solve(self, found: Array, squares: Array) -> Matrix:
        weights = _weights(found, squares / self._index.scale**2, self._between, float(self.ridge))
        return scatter(found, weights, len(self.components_))


@kernel
def _weights(found: Array, squares: Array, between: Array, ridge: float) -> Array:
    """Minimise wᵀ(C + ridge·tr(C)·I)w subject to Σw = 1, by projected conjugate gradients.

    By the law of cosines, and since Σw = 1, wᵀCw = w·squares − ½wᵀEw, where E holds the squared
    distances between the chosen atoms. So the cost does not depend on the number of features.
    The ridge bounds the condition number, so even hundreds of neighbours take few iterations.
    """
    n_rows, k = found.shape
    weights = np.empty((n_rows, k), np.float32)
    E, work = np.empty(k * k // 2, between.dtype), np.empty((2, k), between.dtype)
    factors, products = work[0], work[1]
    w, residual, direction, curved = np.empty(k), np.empty(k), np.empty(k), np.empty(k)
    for i in range(n_rows):
        trace = squares[i].sum()
        scale = 1 / trace if trace > 0 else 0.0
        end = np.uint64(0)
        for a in range(k):
            atom = np.uint32(found[i, a])
            for b in range(a):
                E[end + np.uint64(b)] = between[atom, np.uint32(found[i, b])]
            end += np.uint64(a)
            w[a], direction[a], factors[a] = 1 / k, 0.0, 1.0
        _multiply(E, factors, products)
        for a in range(k):
            residual[a] = (products[a] / k - squares[i, a]) * scale
        before = 1.0
        for _ in range(20 + 3 * k):
            mean, size = residual.sum() / k, 0.0
            for a in range(k):
                residual[a] -= mean
                size += residual[a] ** 2
            if size * k < (1e-6 * ridge) ** 2 + 1e-28:
                break
            for a in range(k):
                factors[a] = direction[a] = residual[a] + size / before * direction[a]
            _multiply(E, factors, products)
            before, curvature = size, 0.0
            for a in range(k):
                curved[a] = 2 * ridge * direction[a] - products[a] * scale
                curvature += curved[a] * direction[a]
            if curvature <= 0:
                break
            for a in range(k):
                w[a] += size / curvature * direction[a]
                residual[a] -= size / curvature * curved[a]
        for a in range(k):
            weights[i, a] = w[a]
    return weights


@inlined
def _multiply(triangle: Array, x: Array, out: Array) -> None:
    """A symmetric matrix times x. `triangle` has its rows up to the diagonal, which is zero."""
    start = np.uint64(0)
    for a in range(len(x)):
        total, factor = x.dtype.type(0), x[a]
        for b in range(a):
            entry = triangle[start + np.uint64(b)]
            total += entry * x[b]
            out[b] += entry * factor
        out[a] = total
        start += np.uint64(a)
