"""Inner products of rows with fixed points, in less time where the rows are mostly zeros."""

from functools import cached_property

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import kernel, map_blocks
from lsgc_cli.numerics.lanes import WIDTH
from lsgc_cli.numerics.panels import subtract_rows, to_panels
from lsgc_cli.numerics.rows import compress, count_filled

_SPARSE_SHARE = 0.3
"""Below this share of non-zero entries, skipping the zeros is faster than BLAS."""


class Products:
    def __init__(self, points: Array) -> None:
        self._points = points

    def of(self, X: Array) -> Array:
        """``X @ points.T``, for float32 rows."""
        X = np.ascontiguousarray(X)
        if count_filled(X) >= _SPARSE_SHARE * X.size:
            return X @ self._points.T
        panels, out = self._panels, np.empty((len(X), len(self._points)), np.float32)
        map_blocks(lambda rows: _multiply(X[rows], panels, out[rows]), len(X))
        return out

    @cached_property
    def _panels(self) -> Array:
        return to_panels(self._points.T, 4 * WIDTH)


@kernel
def _multiply(X: Array, panels: Array, out: Array) -> None:
    """All rows use one panel before the next, so that it stays in the cache."""
    negated, columns, starts = compress(X)
    negated *= -1
    width = panels.shape[2]
    sums = np.empty(width, np.float32)
    for p in range(len(panels)):
        for i in range(len(X)):
            sums[:] = 0
            entries = slice(starts[i], starts[i + 1])
            subtract_rows(sums, panels[p], columns[entries], negated[entries])
            for j in range(min(width, out.shape[1] - p * width)):
                out[i, np.uint64(p * width + j)] = sums[j]
