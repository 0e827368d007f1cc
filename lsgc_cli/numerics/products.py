"""Inner products of rows with fixed points, which take less time if the rows are mostly blank.

An entry is blank if it has its feature's usual value. That value is zero, as in the background of
an image, or whatever zero has become by centring. With b the row of blanks, x·p is computed as
b·p + (x − b)·p, where the first term is known in advance and x − b is sparse.
"""

from functools import cached_property

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import inlined, kernel, map_slices
from lsgc_cli.numerics.lanes import WIDTH, load, store
from lsgc_cli.numerics.panels import aligned_vectors, to_panels

# These constants are for speed. They were set by judgement, and no benchmark compares other values.
_MAX_FILLED_SHARE = 0.3
"""Below this share of entries that are not blank, skipping the blank ones is faster than BLAS."""
_MIN_FEATURES = 128
"""With fewer features, products take too little time for skipping blanks to gain any."""
_N_SAMPLED_ROWS = 16
"""The most rows that are looked at to estimate the share of entries that are not blank."""
_PACKED_ROWS = 256
"""The number of rows that are packed at once. They stay in the cache while all points are read."""
_PANEL_WIDTH = 4 * WIDTH
"""The number of points in a panel. A row's products with them are summed in four `Lanes`."""
_BAND_FEATURES = 112
"""The number of features in a band. One band of a panel takes 28 KiB, and fits the L1 cache."""


class Products:
    """Multiplies rows by fixed float32 points, of shape (points, features).

    `blanks` has each feature's usual value, which is zero by default.
    """

    def __init__(self, points: Array, blanks: Array | None = None) -> None:
        self._points = points
        self._blanks = np.zeros(points.shape[1], np.float32) if blanks is None else blanks

    def of(self, X: Array) -> Array:
        """Return ``X @ points.T``, for float32 rows."""
        if not is_mostly_blank(X, self._blanks):
            return X @ self._points.T
        X = np.ascontiguousarray(X)
        panels, offsets = self._panels_and_offsets
        out = np.empty((len(X), len(panels) * _PANEL_WIDTH), np.float32)
        map_slices(
            lambda rows: _multiply(X[rows], self._blanks, panels, offsets, out[rows]), len(X)
        )
        return np.ascontiguousarray(out[:, : len(self._points)])

    @cached_property
    def _panels_and_offsets(self) -> tuple[Array, Array]:
        """The transposed points, and their products with a row of blanks, both as panels."""
        offsets = (self._points @ self._blanks)[None]
        return to_panels(self._points.T, _PANEL_WIDTH), to_panels(offsets, _PANEL_WIDTH)


def is_mostly_blank(X: Array, blanks: Array) -> bool:
    """Return whether a sample of X has enough features and blanks for skipping blanks to pay."""
    if len(blanks) < _MIN_FEATURES:
        return False
    sample = X[:: 1 + len(X) // _N_SAMPLED_ROWS]
    return bool(np.count_nonzero(sample != blanks) < _MAX_FILLED_SHARE * sample.size)


@kernel
def _multiply(X: Array, blanks: Array, panels: Array, offsets: Array, out: Array) -> None:
    """Set `out` to the rows' products with the points in `panels`, skipping blank entries."""
    capacity = _PACKED_ROWS * len(blanks) + 1  # `_pack` writes one entry past its last.
    n_bands = (len(blanks) + _BAND_FEATURES - 1) // _BAND_FEATURES
    values, features = np.empty(capacity, np.float32), np.empty(capacity, np.uint32)
    starts = np.empty((n_bands, _PACKED_ROWS + 1), np.uint64)
    sums = aligned_vectors(_PACKED_ROWS, _PANEL_WIDTH)
    for first in range(0, len(X), _PACKED_ROWS):
        rows = X[first : first + _PACKED_ROWS]
        _pack(rows, blanks, values, features, starts)
        for p in range(len(panels)):
            # Start from the products of a blank row.
            for i in range(len(rows)):
                for j in range(0, _PANEL_WIDTH, WIDTH):
                    store(sums, (i, j), load(offsets, (p, 0, j)))
            # Add the entries that are not blank, one band of features at a time.
            for band in range(n_bands):
                for i in range(len(rows)):
                    s0, s1 = load(sums, (i, 0)), load(sums, (i, WIDTH))
                    s2, s3 = load(sums, (i, 2 * WIDTH)), load(sums, (i, 3 * WIDTH))
                    for a in range(starts[band, i], starts[band, i + 1]):
                        value, f = values[a], features[a]
                        s0 += value * load(panels, (p, f, 0))
                        s1 += value * load(panels, (p, f, WIDTH))
                        s2 += value * load(panels, (p, f, 2 * WIDTH))
                        s3 += value * load(panels, (p, f, 3 * WIDTH))
                    store(sums, (i, 0), s0)
                    store(sums, (i, WIDTH), s1)
                    store(sums, (i, 2 * WIDTH), s2)
                    store(sums, (i, 3 * WIDTH), s3)
            for i in range(len(rows)):
                for j in range(0, _PANEL_WIDTH, WIDTH):
                    store(out, (first + i, p * _PANEL_WIDTH + j), load(sums, (i, j)))


@inlined
def _pack(X: Array, blanks: Array, values: Array, features: Array, starts: Array) -> None:
    """Write ``X - blanks`` in CSR form, one band of features after another.

    Row i's entries in a band lie at ``starts[band, i]:starts[band, i + 1]`` of `values` and
    `features`.
    """
    end = np.uint64(0)
    for band in range(len(starts)):
        starts[band, 0] = end
        first_feature = np.uint64(band * _BAND_FEATURES)
        stop_feature = np.uint64(min(len(blanks), (band + 1) * _BAND_FEATURES))
        for i in range(len(X)):
            for f in range(first_feature, stop_feature):
                # Every entry is written, and the next one overwrites a blank. An `if` would be
                # slower, because the processor could not predict it.
                values[end], features[end] = X[i, f] - blanks[f], f
                end += np.uint64(X[i, f] != blanks[f])
            starts[band, i + 1] = end
