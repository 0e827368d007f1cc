"""Whether a table's columns share a unit, and which rows are out of all scale."""

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.rows import dense

_RATIO = 5
_SAMPLE_CELLS = 400_000
_ORDINARY_SPREADS = 2
"""Any row may lie this many spreads from a column's median."""


def column_bounds(X: Matrix) -> tuple[Array, Array]:
    """The least and the greatest value of each column, in float64."""
    low, high = (dense(end).ravel().astype(np.float64) for end in (X.min(axis=0), X.max(axis=0)))
    return low, high


def mixed_units(X: Matrix) -> bool:
    """Whether one column's range, or its offset, dwarfs the ranges of others.

    A narrow column that is mostly constant, such as a pixel at an image's edge, does not count
    unless most columns are narrow. Rows that all have length one, such as embeddings, have been
    scaled on purpose, and principal components share the unit of the columns that they came from.
    """
    low, high = column_bounds(X)
    ranges = high - low
    if not ranges.any():
        return False
    sample = _sample(X)
    if (X.shape[1] > 1 and _are_directions(sample)) or _are_components(sample):
        return False
    lower, upper = np.percentile(sample, [25, 75], axis=0)
    narrow = ranges[upper > lower].min(initial=np.median(ranges[ranges > 0]))
    return bool(ranges.max() > _RATIO * narrow or high.max() - low.min() > _RATIO * ranges.max())


def outlying_rows(X: Matrix) -> Array:
    """A mask of the rows that a wide gap parts from the rest, such as a row of -9999.

    A row's distance is the most that any of its values lies from the column's median, in units of
    the column's spread from the 10th to the 90th percentile. The gap is a jump in the sorted
    distances, so a long tail is not cut off. It must be fivefold for one row, and wider for more,
    which may well be a rare class.
    """
    ordered = np.sort(_sample(X), axis=0)
    tenth = -(-(len(ordered) - 1) // 10)
    centre, spread = ordered[len(ordered) // 2], ordered[-1 - tenth] - ordered[tenth]
    low, high = column_bounds(X)
    stretched = np.maximum(high - centre, centre - low) > _RATIO * _ORDINARY_SPREADS * spread
    columns = np.flatnonzero(stretched & (spread > 0))
    gaps = abs(dense(X[:, columns]) - centre[columns]) / spread[columns]
    distances = gaps.max(axis=1, initial=_ORDINARY_SPREADS)
    ranked = np.sort(distances)[len(distances) // 2 :]
    n_beyond = np.arange(len(ranked) - 1, 0, -1)
    jumps = np.flatnonzero(ranked[1:] / (_RATIO * np.sqrt(n_beyond)) > ranked[:-1])
    return distances > (ranked[jumps[0]] if len(jumps) else np.inf)


def _are_directions(X: Array) -> bool:
    lengths = np.linalg.norm(X.clip(-2, 2), axis=1)
    return bool(np.allclose(lengths[X.any(axis=1)], 1, atol=1e-3))


def _are_components(X: Array) -> bool:
    """Whether five or more columns are centred, and none varies much more than the last."""
    X = X / (abs(X).max() or 1)
    spreads = X.std(axis=0)
    is_centred = np.all(abs(X.mean(axis=0)) <= 0.2 * spreads)
    return bool(X.shape[1] >= 5 and is_centred and np.all(spreads[1:] <= 1.2 * spreads[:-1]))


def _sample(X: Matrix) -> Array:
    size = np.clip(_SAMPLE_CELLS // X.shape[1], 20, 5000)
    return dense(X[:: max(1, X.shape[0] // size)]).astype(np.float64)
