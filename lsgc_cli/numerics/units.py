"""Heuristics that tell whether columns are in different units, and which rows are outliers."""

from math import ceil

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.rows import dense

# All of these thresholds were set by judgement.
_MIXED_UNITS_RATIO = 5
"""Columns are in mixed units if one range is more than this many times another."""
_MIN_OUTLIER_JUMP = 5
"""A lone outlier lies more than this many times as far from the median as the next row does."""
_ORDINARY_DISTANCE = 2
"""Any row may lie this many spreads from a column's median. Smaller distances count as this."""
_UNIT_LENGTH_TOLERANCE = 1e-3
"""A row has unit length if its length is this close to 1."""
_MIN_COMPONENTS = 5
"""Fewer columns than this are never taken for principal components."""
_MAX_COMPONENT_MEAN = 0.2
"""The mean of a principal component is within this many standard deviations of zero."""
_MAX_COMPONENT_GROWTH = 1.2
"""The standard deviation of a principal component is at most this many times the previous one's."""
_SAMPLE_CELLS = 400_000
"""The statistics come from a sample of about this many cells, within the next two bounds."""
_MIN_SAMPLE_ROWS = 20
"""The fewest rows that a sample aims for, however many columns there are."""
_MAX_SAMPLE_ROWS = 5000
"""The most rows that a sample aims for, however few columns there are."""


def column_bounds(X: Matrix) -> tuple[Array, Array]:
    """Return the least and the greatest value of each column, in float64."""
    low = dense(X.min(axis=0)).ravel().astype(np.float64)
    high = dense(X.max(axis=0)).ravel().astype(np.float64)
    return low, high


def mixed_units(X: Matrix) -> bool:
    """Return whether one column's range, or its offset, dwarfs the ranges of other columns.

    A narrow column that is mostly constant, such as a pixel at an image's edge, does not count
    unless most columns are narrow. Two kinds of data never have mixed units. Rows that all have
    length one, such as embeddings, have been scaled on purpose. Principal components share the
    unit of the columns that they came from.
    """
    low, high = column_bounds(X)
    ranges = high - low
    if not ranges.any():
        return False
    sample = _sample(X)
    if (X.shape[1] > 1 and _has_unit_rows(sample)) or _looks_like_principal_components(sample):
        return False
    lower_quartile, upper_quartile = np.percentile(sample, [25, 75], axis=0)
    median_range = np.median(ranges[ranges > 0])
    narrowest = ranges[upper_quartile > lower_quartile].min(initial=median_range)
    ranges_differ = ranges.max() > _MIXED_UNITS_RATIO * narrowest
    offsets_differ = high.max() - low.min() > _MIXED_UNITS_RATIO * ranges.max()
    return bool(ranges_differ or offsets_differ)


def outlying_rows(X: Matrix) -> Array:
    """Return a mask of the rows that a wide gap separates from the rest, such as a row of -9999.

    The gap is a jump in the rows' sorted distances from the median, so a long tail is not cut off.
    To set one row apart, the jump must be fivefold. To set n rows apart it must be √n times as
    large again, because several rows may well be a rare class. At most half the rows are outliers.
    """
    distances = _distances_from_median(X)
    upper_half = np.sort(distances)[len(distances) // 2 :]
    n_beyond = np.arange(len(upper_half) - 1, 0, -1)
    needed_jumps = _MIN_OUTLIER_JUMP * np.sqrt(n_beyond)
    jumps = np.flatnonzero(upper_half[1:] / needed_jumps > upper_half[:-1])
    cutoff = upper_half[jumps[0]] if len(jumps) else np.inf
    return distances > cutoff


def _distances_from_median(X: Matrix) -> Array:
    """Return, for each row, the farthest that any of its values lies from its column's median.

    The unit is the column's spread, from its 10th to its 90th percentile. Columns whose values
    all lie too near the median to make an outlier are skipped.
    """
    ordered = np.sort(_sample(X), axis=0)
    median = ordered[len(ordered) // 2]
    tenth = ceil((len(ordered) - 1) / 10)
    spread = ordered[-1 - tenth] - ordered[tenth]
    low, high = column_bounds(X)
    farthest = np.maximum(high - median, median - low)
    has_extreme_values = farthest > _MIN_OUTLIER_JUMP * _ORDINARY_DISTANCE * spread
    columns = np.flatnonzero(has_extreme_values & (spread > 0))
    distances = abs(dense(X[:, columns]) - median[columns]) / spread[columns]
    return distances.max(axis=1, initial=_ORDINARY_DISTANCE)


def _has_unit_rows(X: Array) -> bool:
    """Return whether every row that is not zero has length 1."""
    lengths = np.linalg.norm(X.clip(-2, 2), axis=1)  # Clipping keeps the squares from overflowing.
    return bool(np.allclose(lengths[X.any(axis=1)], 1, atol=_UNIT_LENGTH_TOLERANCE))


def _looks_like_principal_components(X: Array) -> bool:
    """Return whether there are several centred columns, in about falling order of variance."""
    X = X / (abs(X).max() or 1)
    deviations = X.std(axis=0)
    is_centred = np.all(abs(X.mean(axis=0)) <= _MAX_COMPONENT_MEAN * deviations)
    is_falling = np.all(deviations[1:] <= _MAX_COMPONENT_GROWTH * deviations[:-1])
    return bool(X.shape[1] >= _MIN_COMPONENTS and is_centred and is_falling)


def _sample(X: Matrix) -> Array:
    """Return evenly spaced rows of X, as a dense float64 array."""
    size = np.clip(_SAMPLE_CELLS // X.shape[1], _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS)
    stride = max(1, X.shape[0] // size)
    return dense(X[::stride]).astype(np.float64)
