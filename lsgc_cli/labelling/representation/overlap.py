"""Which texts have nothing in common with the labelled ones.

Every row has nearest atoms, however unlike it they are, and so the experts name a class for any
row. But in word counts and embeddings the cosine says whether two rows share anything at all. A
row need not resemble a labelled row itself, since the walk can reach it through others.
"""

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.compute import map_blocks
from lsgc_cli.numerics.rows import dense, stack_rows

_LEAST_SHARE = 1 / 3
"""Two rows overlap if their cosine is over this share of a typical row's with its nearest other.

It was chosen to part stock answers from the texts of banking77's training file.
"""
_STOCK_FACTOR, _STOCK_TRUST = 1.5, 0.25
"""Unless a text with many copies has this many times that cosine with a labelled row, the model
makes up only this share of its probabilities. That mostly keeps the guess, but makes it unsure."""
_ROWS_PER_NAME = 3
"""A class's name is short, and often overlaps with no text. So many nearest rows stand for it."""
_PROBES = 100
"""So many rows measure that typical cosine."""
_AT_ONCE = 128
"""Rows are compared with so many others at a time, and most need no second comparison."""


class Overlap:
    """Tells whether a chain of overlapping rows leads from a row to a labelled one.

    `are_names` marks those of the labelled rows that are the names of classes or tags.
    """

    def __init__(self, space: Space, labelled: PlacedRows, are_names: Array | None = None) -> None:
        self._directions = space.features.directions
        self._least_cosine = space.cached(_least_cosine)
        self._stock = np.unique(space.rows.hashes[space.outlying])
        self._labelled, left = self._directions(labelled.raw), self._directions(space.sample.raw)
        if are_names is not None and are_names.any():
            ordinary = left[~np.isin(space.sample.hashes, self._stock)]
            cosines = dense(self._labelled[are_names] @ ordinary.T)
            nearest = np.argsort(-cosines, axis=1)[:, :_ROWS_PER_NAME]
            self._labelled = stack_rows([self._labelled, ordinary[np.unique(nearest)]])
        reached = [self._labelled]
        while reached[-1].shape[0] and left.shape[0]:
            apart = _apart(left, reached[-1], self._least_cosine)
            reached.append(left[~apart])
            left = left[apart]
        self._reached = stack_rows(reached)

    def unrelated(self, rows: PlacedRows) -> Array:
        """A mask of the rows from which there is no such chain."""

        def judge(block: slice) -> Array:
            return _apart(self._directions(rows.raw[block]), self._reached, self._least_cosine)

        return np.concatenate(map_blocks(judge, len(rows)))

    def trust(self, rows: PlacedRows) -> Array:
        """How much a model's probabilities count at each row, against the shares of the labels.

        Among hundreds of texts, one is bound to say "don't know" in passing, and so to start a
        chain. A text with many copies is therefore trusted only if it resembles a labelled row.
        """
        trust, stock = np.ones(len(rows), np.float32), np.isin(rows.hashes, self._stock)
        if stock.any():
            least_cosine = _STOCK_FACTOR * self._least_cosine
            apart = _apart(self._directions(rows.raw[stock]), self._labelled, least_cosine)
            trust[stock] = np.where(apart, _STOCK_TRUST, 1)
        return trust


def _apart(rows: Matrix, others: Matrix, least_cosine: float) -> Array:
    """Which of the rows overlap with none of the others."""
    apart = np.ones(rows.shape[0], bool)
    for start in range(0, others.shape[0], _AT_ONCE):
        if not apart.any():
            break
        cosines = dense(rows[apart] @ others[start : start + _AT_ONCE].T)
        apart[apart] = cosines.max(axis=1) <= least_cosine
    return apart


class StockClasses:
    """The classes that were given only to texts with many copies, such as "Don't know".

    The graph has one row for all those copies, and joins it to whichever texts are least unlike it.
    Its label must not spread to them, unless they have something in common with it.
    """

    def __init__(self, space: Space, labelled: PlacedRows, votes: Votes) -> None:
        # A labelled row is never out of scale, so a like row can be set aside only as its copy.
        is_stock = np.isin(labelled.hashes, space.rows.hashes[space.outlying])
        self._classes, self._overlap = ~votes.counts[~is_stock].any(axis=0), None
        if space.features.is_text and self._classes.any() and not self._classes.all():
            members = np.flatnonzero(votes.counts[:, self._classes].any(axis=1))
            self._overlap = Overlap(space, labelled[members])

    def confine(self, logits: Array, rows: PlacedRows) -> Array:
        """The logits, with these classes put last in each row that is unrelated to their texts."""
        if self._overlap is None:
            return logits
        barred = self._overlap.unrelated(rows)[:, None] & self._classes
        return np.where(barred, logits.min(axis=1, keepdims=True) - 1, logits)


def _least_cosine(space: Space) -> float:
    """The cosine above which two rows overlap. In sparse word counts, any shared word will do."""
    distinct = np.sort(np.unique(space.sample.hashes, return_index=True)[1])
    rows = space.features.directions(space.sample.raw[distinct])
    if sparse.issparse(rows):
        return 0.0
    probes = np.arange(0, len(rows), 1 + len(rows) // _PROBES)
    cosines = rows[probes] @ rows.T
    cosines[np.arange(len(probes)), probes] = 0
    return _LEAST_SHARE * float(np.median(cosines.max(axis=1)))
