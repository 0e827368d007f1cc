"""What is learnt from given links before any label is known."""

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.representation.features import Features
from lsgc_cli.numerics.compute import map_blocks
from lsgc_cli.numerics.links import degrees, propagation_matrix, rescaled
from lsgc_cli.numerics.rows import product, unit_rows
from lsgc_cli.numerics.units import column_bounds

_STEPS = 16
"""The number of power iterations for personalised PageRank."""
_RESTART = 0.1
"""The restart probability for smoothing features, as in APPNP (Gasteiger et al., 2019)."""
_PANEL = 32
"""How many columns are propagated at once. A narrow panel of a large graph fits in the cache."""


class Network:
    """The given links between rows, and the rows' features smoothed over them.

    Attributes
    ----------
    degrees : array of shape (rows,)
        The total weight of each row's links, in units of the median weight of a link.
    ends : array of shape (2, links)
        The two rows that each link joins.
    strengths : array of shape (links,)
        Each link's weight over the median weight, but at most 1.
    smoothed : array of shape (rows, dimensions)
        The features, averaged by personalised PageRank.
    has_features : bool
        False if the features are only placeholders, such as a constant or an identity matrix.
    """

    def __init__(self, links: Matrix, features: Features, X: Matrix) -> None:
        links = rescaled(links)
        self.degrees, self._step = degrees(links), propagation_matrix(links)
        upper = sparse.triu(links, format="coo")
        self.ends = np.array([upper.row, upper.col])
        self.strengths = np.minimum(upper.data, 1).astype(np.float32)
        self.smoothed = self._smooth(features.views(X)[1], by_direction=features.embedded)
        low, high = column_bounds(X)
        is_shared = np.ravel((X != 0).sum(axis=0)) > 1
        self.has_features = bool(np.any((high > low) & is_shared))

    def pagerank(self, columns: Array, restart: float) -> Array:
        """Spread each column, a vector over the rows, by personalised PageRank."""

        def spread(panel: slice) -> Array:
            result = np.ascontiguousarray(columns[:, panel], np.float32)
            restarts = restart * result
            for _ in range(_STEPS):
                result = product(continued, result)
                result += restarts
            return result

        continued = self._step * np.float32(1 - restart)
        return np.hstack(map_blocks(spread, columns.shape[1], _PANEL))

    def _smooth(self, rows: Array, by_direction: bool) -> Array:
        """PageRank gives a row with many links a longer vector, and this undoes that."""
        smoothed = self.pagerank(rows, _RESTART)
        if by_direction:
            smoothed = unit_rows(smoothed)
            return unit_rows(smoothed - smoothed.mean(axis=0))
        return smoothed / self.pagerank(np.ones((len(rows), 1)), _RESTART)
