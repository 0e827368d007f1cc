"""Finds the rows that are far from every label.

A row's *reach* is its highest class score from one of the walks. It is low where the walks from
the labelled rows hardly arrive. A row is *far* if its reach is low, and if it is also unusually
distant from every labelled row in a straight line.
"""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.experts import Walks
from lsgc_cli.labelling.representation.space import PlacedRows
from lsgc_cli.numerics.neighbors import Index, nearest_others

_MIN_MARGIN_SHARE = 0.8
"""Reach is measured by the shortest walk whose margin is at least this share of the best one.
Longer walks leak into regions that have no label."""
_LOW_REACH = 0.2
"""A row's reach is low if it is under this share of the median row's."""
_USUAL_DISTANCE_QUANTILE = 0.9
"""A row's distance to its nearest label is unusual if it exceeds this quantile of the distances
from each labelled row to the nearest other one."""


class LabelReach:
    """Measures how strongly the labels reach each row.

    Parameters
    ----------
    walks : list of Walks
        The walk expert of each batch of labelled rows.
    margins : array of shape (lengths,)
        The margin of each length of walk, from `Walks.margins`.
    labelled : PlacedRows
        The labelled rows of all batches.
    sample : PlacedRows
        The rows over which the median reach is taken.
    """

    def __init__(
        self, walks: list[Walks], margins: Array, labelled: PlacedRows, sample: PlacedRows
    ) -> None:
        self._walks = walks
        self._length_index = int(np.argmax(margins >= _MIN_MARGIN_SHARE * margins.max()))
        self._median_reach = max(np.median(self._absolute(sample)), np.float32(1e-30))
        self._labelled_index = Index(labelled.distance_features)
        self._squared_gaps = _squared_distances_to_nearest_other(labelled.distance_features)
        self._usual_squared_gap = np.quantile(self._squared_gaps, _USUAL_DISTANCE_QUANTILE)

    def relative(self, rows: PlacedRows) -> Array:
        """Return each row's reach, as a multiple of the median row's."""
        return self._absolute(rows) / self._median_reach

    def far(self, rows: PlacedRows) -> Array:
        """Return a mask of the rows that are far from every label."""
        has_low_reach = self.relative(rows) < _LOW_REACH
        is_far = np.zeros(len(rows), bool)
        if has_low_reach.any():
            candidates = rows.distance_features[has_low_reach]
            _, squared_distances = self._labelled_index.search(candidates, 1)
            is_far[has_low_reach] = squared_distances[:, 0] > self._usual_squared_gap
        return is_far

    def held_out_far(self, first_batch: Array, validated: Array) -> float:
        """Return the share of the first batch that is far from the other labels when held out.

        `first_batch` has that batch's positions among the labelled rows. `validated` is a mask of
        the labelled rows that can be held out; the others never count as far.
        """
        held_out_reach = self._walks[0].held_out[self._length_index].max(axis=1)
        has_low_reach = held_out_reach < _LOW_REACH * self._median_reach
        is_distant = self._squared_gaps[first_batch] > self._usual_squared_gap
        return float(np.mean(has_low_reach & is_distant & validated[first_batch]))

    def _absolute(self, rows: PlacedRows) -> Array:
        by_batch = [walks.reach(rows.first_step, self._length_index) for walks in self._walks]
        return np.max(by_batch, axis=0)


def _squared_distances_to_nearest_other(Z: Array) -> Array:
    if len(Z) <= 1:
        return np.zeros(1)
    _, squared_distances = nearest_others(Z, 1)
    return squared_distances[:, 0]
