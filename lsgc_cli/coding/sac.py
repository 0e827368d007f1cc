"""Soft-assignment coding."""

import numpy as np
from numpy.typing import ArrayLike

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import SAMPLE, Coder
from lsgc_cli.numerics.checks import check_count, check_real
from lsgc_cli.numerics.neighbors import Index, nearest_others
from lsgc_cli.numerics.rows import NEGLIGIBLE, as_floats, scatter, total_variance


class SoftAssignment(Coder):
    """Gaussian weights exp(−‖x − b‖² / 2σ²) on the atoms b, scaled to sum to 1.

    Parameters
    ----------
    sigma : float
        σ, in units of the root of the total variance of the fitted rows.
    n_neighbors : int or None
        Keep only this many nearest atoms. None keeps all, and gives dense codes.

    The other parameters are those of `Coder`.
    """

    def __init__(
        self,
        n_atoms: int = 256,
        *,
        sigma: float = 0.3,
        n_neighbors: int | None = None,
        dictionary: ArrayLike | None = None,
        max_samples: int = SAMPLE,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_atoms, dictionary, max_samples, random_state)
        self.sigma = sigma
        self.n_neighbors = n_neighbors

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_real(self.sigma, "sigma")
        if self.n_neighbors is not None:
            check_count(self.n_neighbors, "n_neighbors")

    def _prepare(self, X: Array) -> None:
        self._index = Index(self.components_)
        self.bandwidth_ = self.sigma * (float(np.sqrt(total_variance(as_floats(X)))) or 1.0)

    def _is_dense(self) -> bool:
        return self.n_neighbors is None

    def code(self, X: Array) -> Matrix:
        found, squares = self._nearest(X)
        # The shift cancels in the scaling, and keeps a small sigma from underflowing.
        squares -= squares.min(axis=1, keepdims=True)
        weights = self._gaussian(squares)
        weights *= weights > NEGLIGIBLE
        weights /= weights.sum(axis=1, keepdims=True)
        return self._place(found, weights.astype(np.float32))

    def local(self, X: Array) -> Matrix:
        """The unscaled kernel values, in float64: equation 10 depends on their scale."""
        found, squares = self._nearest(X)
        return self._place(found, self._gaussian(squares))

    def relation(self) -> Matrix:
        """Equation 12, without self-loops."""
        if self.n_neighbors is None:
            return self.local(self.components_) * (1 - np.eye(len(self.components_)))
        found, squares = nearest_others(self.components_, self.n_neighbors)
        return self._place(found, self._gaussian(squares))

    def _nearest(self, X: Array) -> tuple[Array | None, Array]:
        if self.n_neighbors is None:
            return None, self._index.distances(X)
        return self._index.nearest(X, min(self.n_neighbors, len(self.components_)))

    def _gaussian(self, squares: Array) -> Array:
        return np.exp(squares * (-0.5 / self.bandwidth_**2))

    def _place(self, found: Array | None, weights: Array) -> Matrix:
        return weights if found is None else scatter(found, weights, len(self.components_))
