"""Finds the texts that have nothing in common with the labelled ones.

Every row has nearest atoms, however unlike them it is, so a model makes a guess for any row. But
for word counts and embeddings, the cosine says whether two rows share anything at all. Two rows
*overlap* if their cosine is above a threshold. A row need not overlap with a labelled row itself,
since the walk can reach it through a chain of other rows.
"""

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.compute import map_slices
from lsgc_cli.numerics.rows import dense, stack_rows

_THRESHOLD_SHARE = 1 / 3
"""The threshold for overlap, as a share of the median cosine of a row with its nearest neighbour.

It was chosen to separate stock answers from the texts of banking77's training file.
"""
_STOCK_THRESHOLD_FACTOR = 1.5
"""A stock answer resembles a labelled row if their cosine exceeds the threshold by this factor."""
_STOCK_MODEL_WEIGHT = 0.25
"""The weight of the model's probabilities for a stock answer that resembles no labelled row. This
usually keeps the guess, but makes it unsure."""
_ROWS_PER_NAME = 3
"""The number of nearest rows that start a chain for a class's name. A name is short, and often
overlaps with no text itself."""
_N_THRESHOLD_ROWS = 100
"""The most rows over which the median cosine with the nearest neighbour is taken."""
_COMPARISON_SIZE = 128
"""Rows are compared with this many others at a time. Most find an overlap in the first lot, and
need no further comparison."""


class Overlap:
    """Tells whether a chain of overlapping rows leads from a row to a labelled one.

    The chains run through the space's sample of rows.

    Parameters
    ----------
    space : Space
    labelled : PlacedRows
        The rows at which the chains start.
    are_names : boolean array of shape (labelled rows,), optional
        Which of those rows are the names of classes or tags, and not rows of the data.
    """

    def __init__(self, space: Space, labelled: PlacedRows, are_names: Array | None = None) -> None:
        self._space = space
        self._threshold = space.cached(_overlap_threshold)
        self._starts = self._directions(labelled.raw)
        sample = self._directions(space.sample.raw)
        if are_names is not None and are_names.any():
            ordinary = sample[~space.is_stock(space.sample)]
            cosines = dense(self._starts[are_names] @ ordinary.T)
            nearest = np.argsort(-cosines, axis=1)[:, :_ROWS_PER_NAME]
            self._starts = stack_rows([self._starts, ordinary[np.unique(nearest)]])
        self._reached = _reachable(self._starts, sample, self._threshold)

    def unrelated(self, rows: PlacedRows) -> Array:
        """Return a mask of the rows from which no chain leads to a labelled row."""

        def unrelated_in(part: slice) -> Array:
            directions = self._directions(rows.raw[part])
            return _overlaps_none(directions, self._reached, self._threshold)

        return np.concatenate(map_slices(unrelated_in, len(rows)))

    def model_weight(self, rows: PlacedRows) -> Array:
        """Return the weight that a model's probabilities should get at each row.

        The rest of the weight goes to the labels' overall shares. The weight is 1, except for a
        stock answer that does not itself resemble a labelled row. A chain is not enough for a
        stock answer: among hundreds of texts, one is bound to say "don't know" in passing.
        """
        weights = np.ones(len(rows), np.float32)
        is_stock = self._space.is_stock(rows)
        if is_stock.any():
            threshold = _STOCK_THRESHOLD_FACTOR * self._threshold
            directions = self._directions(rows.raw[is_stock])
            resembles_none = _overlaps_none(directions, self._starts, threshold)
            weights[is_stock] = np.where(resembles_none, _STOCK_MODEL_WEIGHT, 1)
        return weights

    def _directions(self, X: Matrix) -> Matrix:
        return self._space.features.directions(X)


def _reachable(starts: Matrix, candidates: Matrix, threshold: float) -> Matrix:
    """Return `starts`, and the candidates that a breadth-first search by overlap reaches."""
    levels = [starts]
    while levels[-1].shape[0] and candidates.shape[0]:
        is_unreached = _overlaps_none(candidates, levels[-1], threshold)
        levels.append(candidates[~is_unreached])
        candidates = candidates[is_unreached]
    return stack_rows(levels)


def _overlaps_none(rows: Matrix, others: Matrix, threshold: float) -> Array:
    """Return a mask of the unit `rows` whose cosine with all `others` is at most the threshold."""
    is_apart = np.ones(rows.shape[0], bool)
    for start in range(0, others.shape[0], _COMPARISON_SIZE):
        if not is_apart.any():
            break
        cosines = dense(rows[is_apart] @ others[start : start + _COMPARISON_SIZE].T)
        is_apart[is_apart] = cosines.max(axis=1) <= threshold
    return is_apart


def _overlap_threshold(space: Space) -> float:
    """Return the cosine above which two rows overlap. In sparse counts, any shared word will do."""
    _, first_copies = np.unique(space.sample.hashes, return_index=True)
    rows = space.features.directions(space.sample.raw[np.sort(first_copies)])
    if sparse.issparse(rows):
        return 0.0
    chosen = np.arange(0, len(rows), 1 + len(rows) // _N_THRESHOLD_ROWS)
    cosines = rows[chosen] @ rows.T
    cosines[np.arange(len(chosen)), chosen] = 0  # A row is not its own neighbour.
    return _THRESHOLD_SHARE * float(np.median(cosines.max(axis=1)))
