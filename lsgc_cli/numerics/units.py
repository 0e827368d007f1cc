"""Whether a table's columns share a unit."""

import numpy as np

from lsgc_cli.arrays import Array

_RATIO = 5


def mixed_units(X: Array) -> bool:
    """Whether one column's range, or its offset, dwarfs the ranges of others.

    A narrow column that is mostly constant, such as a pixel at an image's edge, does not count
    unless most columns are narrow.
    """
    sample = X[:: max(1, len(X) // 5000)].astype(np.float64)
    ranges = X.max(axis=0).astype(np.float64) - X.min(axis=0)
    if not ranges.any():
        return False
    lower, upper = np.percentile(sample, [25, 75], axis=0)
    narrow = ranges[upper > lower].min(initial=np.median(ranges[ranges > 0]))
    span = float(X.max()) - float(X.min())
    return bool(ranges.max() > _RATIO * narrow or span > _RATIO * ranges.max())
