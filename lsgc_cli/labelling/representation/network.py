"""What is learnt from given links between rows, such as citations, before any label is known."""

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.representation.features import Features
from lsgc_cli.numerics.compute import map_slices
from lsgc_cli.numerics.links import degrees, propagation_matrix, rescaled
from lsgc_cli.numerics.rows import product, unit_rows
from lsgc_cli.numerics.units import column_bounds

_PAGERANK_STEPS = 16
"""The number of power iterations for personalised PageRank."""
_FEATURE_RESTART = 0.1
"""The restart probability for smoothing features, as in APPNP (Gasteiger et al., 2019)."""
_PANEL_WIDTH = 32
"""How many columns are propagated at once. A narrow panel of a large graph fits in the cache."""


class Network:
    """The given links between rows, and the rows' features smoothed over those links.

    Parameters
    ----------
    links : symmetric CSR matrix of shape (rows, rows)
    features : Features
        The fitted transformation whose linear features are smoothed.
    X : array or CSR matrix of shape (rows, columns)

    Attributes
    ----------
    degrees : array of shape (rows,)
        The total weight of each row's links, in units of the median weight of a link.
    ends : array of shape (2, links)
        The two rows that each link joins.
    strengths : array of shape (links,)
        Each link's weight divided by the median weight, but at most 1.
    smoothed : array of shape (rows, dimensions)
        The linear features, averaged by personalised PageRank.
    has_features : bool
        False if the features are only placeholders, such as a constant or an identity matrix.
    """

    def __init__(self, links: Matrix, features: Features, X: Matrix) -> None:
        links = rescaled(links)
        self.degrees = degrees(links)
        self._propagation = propagation_matrix(links)
        upper = sparse.triu(links, format="coo")
        self.ends = np.array([upper.row, upper.col])
        self.strengths = np.minimum(upper.data, 1).astype(np.float32)
        _, linear_features = features.transform(X)
        self.smoothed = self._smooth(linear_features, by_direction=features.embedded)
        self.has_features = _has_informative_column(X)

    def pagerank(self, columns: Array, restart: float) -> Array:
        """Spread each column, a vector over the rows, by personalised PageRank.

        This repeats H ← (1 − α) S H + α `columns`, from H = `columns`, where α is `restart` and S
        is the `propagation_matrix` of the links.
        """
        step = self._propagation * np.float32(1 - restart)

        def spread(panel: slice) -> Array:
            result = np.ascontiguousarray(columns[:, panel], np.float32)
            restarts = restart * result
            for _ in range(_PAGERANK_STEPS):
                result = product(step, result)
                result += restarts
            return result

        return np.hstack(map_slices(spread, columns.shape[1], _PANEL_WIDTH))

    def _smooth(self, linear_features: Array, by_direction: bool) -> Array:
        """Smooth the features by PageRank, and normalise the result.

        Without normalising, a row with many links would get a longer vector.
        """
        smoothed = self.pagerank(linear_features, _FEATURE_RESTART)
        if by_direction:
            smoothed = unit_rows(smoothed)
            return unit_rows(smoothed - smoothed.mean(axis=0))
        return smoothed / self.pagerank(np.ones((len(linear_features), 1)), _FEATURE_RESTART)


def _has_informative_column(X: Matrix) -> bool:
    """Return whether some column of X varies, and is non-zero in more than one row."""
    low, high = column_bounds(X)
    is_shared = np.ravel((X != 0).sum(axis=0)) > 1
    return bool(np.any((high > low) & is_shared))
