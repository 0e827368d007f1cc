"""Vector quantisation."""

import numpy as np
from numpy.typing import ArrayLike

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import SAMPLE, Coder
from lsgc_cli.numerics.neighbors import Index
from lsgc_cli.numerics.rows import scatter


class VectorQuantizer(Coder):
    """The one-hot code of the nearest atom. The parameters are those of `Coder`."""

    def __init__(
        self,
        n_atoms: int = 256,
        *,
        dictionary: ArrayLike | None = None,
        max_samples: int = SAMPLE,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_atoms, dictionary, max_samples, random_state)

    def _prepare(self, X: Array) -> None:
        self._index = Index(self.components_)

    def code(self, X: Array) -> Matrix:
        found, _ = self._index.nearest(X, 1)
        return scatter(found, np.ones(found.shape, np.float32), len(self.components_))
