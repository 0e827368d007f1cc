"""Keeps the label of a stock answer, such as "Don't know", from spreading to unrelated texts."""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.representation.overlap import Overlap
from lsgc_cli.labelling.representation.space import PlacedRows, Space


class StockClasses:
    """The classes that were given only to stock answers, which are texts with many copies.

    The graph has one row for all copies of such a text, and joins it to whichever texts are least
    unlike it. Its label must not spread to those texts, unless they have something in common with
    it.
    """

    def __init__(self, space: Space, labelled: PlacedRows, votes: Votes) -> None:
        # No labelled row is an outlier, so one that equals a set-aside row is a repeated row.
        has_ordinary_label = votes.counts[~space.is_stock(labelled)].any(axis=0)
        self._is_stock_class = ~has_ordinary_label
        self._overlap: Overlap | None = None
        if space.features.is_text and self._is_stock_class.any() and has_ordinary_label.any():
            members = np.flatnonzero(votes.counts[:, self._is_stock_class].any(axis=1))
            self._overlap = Overlap(space, labelled[members])

    def confine(self, logits: Array, rows: PlacedRows) -> Array:
        """Return the logits, with the stock classes last in each row unrelated to their texts."""
        if self._overlap is None:
            return logits
        is_barred = self._overlap.unrelated(rows)[:, None] & self._is_stock_class
        return np.where(is_barred, logits.min(axis=1, keepdims=True) - 1, logits)
