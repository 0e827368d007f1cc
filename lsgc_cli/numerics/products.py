"""Inner products of rows with fixed points, in less time where the rows are mostly blank.

An entry is blank if it has its feature's usual value: zero, or what a shift has made of zero.
"""

from functools import cached_property

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import inlined, kernel, map_blocks
from lsgc_cli.numerics.lanes import WIDTH, load, store
from lsgc_cli.numerics.panels import aligned_vectors, to_panels

_FILLED_SHARE = 0.3
"""Below this share of entries that are not blank, skipping the blank ones is faster than BLAS."""
_FEW_FEATURES = 128
_PROBES = 16
"""How many rows are looked at to judge that share."""
_ROWS = 256
"""The rows that are packed at once, and stay in the cache while the points pass by."""
_PANEL = 4 * WIDTH
_BAND = 112
"""So many features of a panel fit in the fastest cache."""


class Products:
    """For float32 points. `blanks` has each feature's usual value, by default zero."""

    def __init__(self, points: Array, blanks: Array | None = None) -> None:
        self._points = points
        self._blanks = np.zeros(points.shape[1], np.float32) if blanks is None else blanks

    def of(self, X: Array) -> Array:
        """``X @ points.T``, for float32 rows."""
        if not is_mostly_blank(X, self._blanks):
            return X @ self._points.T
        X, packed = np.ascontiguousarray(X), self._packed
        out = np.empty((len(X), len(packed[0]) * _PANEL), np.float32)
        map_blocks(lambda rows: _multiply(X[rows], self._blanks, *packed, out[rows]), len(X))
        return np.ascontiguousarray(out[:, : len(self._points)])

    @cached_property
    def _packed(self) -> tuple[Array, Array]:
        """The points, and their products with a blank row."""
        offsets = (self._points @ self._blanks)[None]
        return to_panels(self._points.T, _PANEL), to_panels(offsets, _PANEL)


def is_mostly_blank(X: Array, blanks: Array) -> bool:
    """Rows with few features never are: their products take too little time to gain any."""
    if len(blanks) < _FEW_FEATURES:
        return False
    probes = X[:: 1 + len(X) // _PROBES]
    return bool(np.count_nonzero(probes != blanks) < _FILLED_SHARE * probes.size)


@kernel
def _multiply(X: Array, blanks: Array, panels: Array, offsets: Array, out: Array) -> None:
    size, n_bands = _ROWS * len(blanks) + 1, -(-len(blanks) // _BAND)
    values, features = np.empty(size, np.float32), np.empty(size, np.uint32)
    starts = np.empty((n_bands, _ROWS + 1), np.uint64)
    sums = aligned_vectors(_ROWS, _PANEL)
    for first in range(0, len(X), _ROWS):
        rows = X[first : first + _ROWS]
        _pack(rows, blanks, values, features, starts)
        for p in range(len(panels)):
            for i in range(len(rows)):
                for j in range(0, _PANEL, WIDTH):
                    store(sums, (i, j), load(offsets, (p, 0, j)))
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
                for j in range(0, _PANEL, WIDTH):
                    store(out, (first + i, p * _PANEL + j), load(sums, (i, j)))


@inlined
def _pack(X: Array, blanks: Array, values: Array, features: Array, starts: Array) -> None:
    """Write X less the blanks as CSR, one band of features after another."""
    end = np.uint64(0)
    for band in range(len(starts)):
        starts[band, 0] = end
        for i in range(len(X)):
            for f in range(
                np.uint64(band * _BAND), np.uint64(min(len(blanks), (band + 1) * _BAND))
            ):
                # Every entry is written, and a blank is overwritten: there is no branch to guess.
                values[end], features[end] = X[i, f] - blanks[f], f
                end += np.uint64(X[i, f] != blanks[f])
            starts[band, i + 1] = end
