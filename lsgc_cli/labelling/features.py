"""The space in which the classifier measures distances."""

import numpy as np
from sklearn.decomposition import PCA

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.rows import stack_dense, unit_rows
from lsgc_cli.numerics.sampling import sample_rows
from lsgc_cli.numerics.units import mixed_units

DIMENSIONS = 50
_SAMPLE = 5000


class Features:
    """Standardises columns in mixed units, and reduces wide rows to directions in 50 dimensions."""

    def __init__(self, X: Array, rng: np.random.Generator) -> None:
        sample = sample_rows(X, _SAMPLE, rng).astype(np.float64)
        self.standardized = mixed_units(X)
        self._floor: float | None = None
        self._basis: Array | None = None
        wide = X.shape[1] > 2 * DIMENSIONS
        # Ink on a background, or counts: the pattern tells more than the amount.
        if wide and not self.standardized and np.mean(sample == sample.min()) > 0.2:
            self._floor = sample.min()
            sample = unit_rows(sample - self._floor).astype(np.float64)
        self._mean = sample.mean(axis=0)
        spread = sample.std(axis=0)
        if self.standardized:
            # A rare value, such as a flag on few rows, must not become a huge one.
            spread = np.maximum(spread, (X.max(axis=0).astype(np.float64) - X.min(axis=0)) / 20)
        else:
            spread[:] = spread.max()
        self._scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        self.width = X.shape[1]
        if wide and len(sample) > 1 and spread.any():
            centred = ((sample - self._mean) * self._scale).astype(np.float32)
            pca = PCA(min(DIMENSIONS, len(sample)), random_state=0).fit(centred)
            self._basis, self.width = pca.components_.T, pca.n_components_ + 1
            self._lift = 0.3 * np.sqrt(pca.explained_variance_.sum())

    def __call__(self, X: Array) -> Array:
        return stack_dense(self._map, X, self.width)

    def _map(self, X: Array) -> Array:
        if self._floor is not None:
            X = unit_rows(X - self._floor)
        X = X - self._mean.astype(np.result_type(X, np.float32))
        X *= self._scale.astype(X.dtype)
        if self._basis is None:
            return X
        # The constant column keeps a trace of each row's length, which flat data cannot spare.
        lifted = np.full((len(X), self.width), self._lift)
        lifted[:, 1:] = X.astype(np.float32, copy=False) @ self._basis
        return unit_rows(lifted)
