"""Locality-constrained linear coding."""

import numpy as np
from numpy.typing import ArrayLike

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import SAMPLE, Coder
from lsgc_cli.numerics.checks import check_count, check_real
from lsgc_cli.numerics.compute import kernel
from lsgc_cli.numerics.neighbors import Index, nearest_others
from lsgc_cli.numerics.rows import scatter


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
        # In the index's units, as float32: like the rows' distances, they have no more precision.
        between = self._index.distances(self.components_) / self._index.scale**2
        self._between = between.astype(np.float32)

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
    E = np.empty((k, k), np.float32)
    w, residual, direction, curved = np.empty(k), np.empty(k), np.empty(k), np.empty(k)
    for i in range(n_rows):
        trace = squares[i].sum()
        scale = 1 / trace if trace > 0 else 0.0
        for a in range(k):
            atom, total = np.uint32(found[i, a]), 0.0
            for b in range(k):
                E[a, b] = between[atom, np.uint32(found[i, b])]
            for b in range(k):
                total += E[a, b]
            w[a], direction[a] = 1 / k, 0.0
            residual[a] = (total / k - squares[i, a]) * scale
        before = 1.0
        for _ in range(20 + 3 * k):
            mean, size = residual.sum() / k, 0.0
            for a in range(k):
                residual[a] -= mean
                size += residual[a] ** 2
            if size * k < (1e-6 * ridge) ** 2 + 1e-28:
                break
            for a in range(k):
                direction[a] = residual[a] + size / before * direction[a]
            before, curvature = size, 0.0
            for a in range(k):
                total = 0.0
                for b in range(k):
                    total += E[a, b] * direction[b]
                curved[a] = 2 * ridge * direction[a] - total * scale
                curvature += curved[a] * direction[a]
            if curvature <= 0:
                break
            for a in range(k):
                w[a] += size / curvature * direction[a]
                residual[a] -= size / curvature * curved[a]
        for a in range(k):
            weights[i, a] = w[a]
    return weights
