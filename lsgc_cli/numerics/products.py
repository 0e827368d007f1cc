"""Inner products of rows with fixed points, in less time where the rows are mostly blank.

An entry is blank if it has its feature's usual value: zero, or what a shift has made of zero.
"""

from functools import cached_property

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import kernel, map_blocks
from lsgc_cli.numerics.lanes import WIDTH, fill, load, store
from lsgc_cli.numerics.panels import to_panels

_FILLED_SHARE = 0.3
"""Below this share of entries that are not blank, skipping the blank ones is faster than BLAS."""
_FEW_FEATURES = 128
_PROBES = 16
"""How many rows are looked at to judge that share."""
_ROWS = 256
"""The rows that are packed at once, and stay in the cache while the points pass by."""
_PANEL = 2 * WIDTH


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
    size = _ROWS * (len(blanks) + 2)
    values, features = np.empty(size, np.float32), np.empty(size, np.uint32)
    starts, one = np.zeros(_ROWS + 1, np.uint64), np.uint64(1)
    for first in range(0, len(X), _ROWS):
        rows = X[first : first + _ROWS]
        _pack(rows, blanks, values, features, starts)
        for p in range(len(panels)):
            for i in range(len(rows)):
                left, right = load(offsets, (p, 0, 0)), load(offsets, (p, 0, WIDTH))
                # Two entries at once, so that an addition need not wait for the one before.
                other_left = other_right = fill(0)
                for a in range(starts[i], starts[i + 1], one + one):
                    left += values[a] * load(panels, (p, features[a], 0))
                    right += values[a] * load(panels, (p, features[a], WIDTH))
                    other_left += values[a + one] * load(panels, (p, features[a + one], 0))
                    other_right += values[a + one] * load(panels, (p, features[a + one], WIDTH))
                store(out, (first + i, p * _PANEL), left + other_left)
                store(out, (first + i, p * _PANEL + WIDTH), right + other_right)


@kernel
def _pack(X: Array, blanks: Array, values: Array, features: Array, starts: Array) -> None:
    """Write X less the blanks as CSR. A zero makes each row's count even."""
    end = np.uint64(0)
    for i in range(len(X)):
        for f in range(len(blanks)):
            # Every entry is written, and a blank is overwritten: there is no branch to guess.
            values[end], features[end] = X[i, f] - blanks[f], f
            end += np.uint64(X[i, f] != blanks[f])
        values[end], features[end] = 0, 0
        end += end % np.uint64(2)
        starts[i + 1] = end
