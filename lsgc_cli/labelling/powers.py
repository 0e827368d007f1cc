"""High powers of a walk's sparse transition matrix, applied to many vectors at once."""

from functools import cache

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.stats import binom

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import kernel, map_blocks

_ERROR = 1e-6
"""The sum of the coefficients that a Chebyshev series may leave out."""
_GROUP = 8
"""How many entries of a row `_next_term` takes at once."""
_STRIP = 16
"""Columns are padded to a multiple of this many, which fill whole vector registers."""
_PANEL_STRIPS = 4
"""The strips that are walked together, by one thread. More would not stay in the cache."""


class Powers:
    """The powers of a symmetric CSR matrix whose eigenvalues lie within ±1.

    A power is summed as a Chebyshev series, whose length grows as the root of the exponent.
    """

    def __init__(self, matrix: Matrix) -> None:
        # With linked rows close together, a product finds most of what it reads in the cache.
        self._order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
        self._groups = _in_groups(matrix[self._order][:, self._order])

    def apply(self, columns: Array, exponent: int) -> Array:
        """That power of the matrix times the columns, in float32."""
        series, out = _chebyshev_series(exponent), np.empty(columns.shape, np.float32)

        def apply_to_panel(strips: slice) -> None:
            panel = slice(strips.start * _STRIP, strips.stop * _STRIP)
            out[self._order, panel] = self._sum(series, columns[self._order, panel])

        map_blocks(apply_to_panel, -(-columns.shape[1] // _STRIP), _PANEL_STRIPS)
        return out

    def _sum(self, series: Array, columns: Array) -> Array:
        width = columns.shape[1]
        term = np.pad(np.ascontiguousarray(columns, np.float32), ((0, 0), (0, -width % _STRIP)))
        earlier, total = np.zeros_like(term), series[0] * term
        for degree, coefficient in enumerate(series[1:]):
            factor = np.float32(2 if degree else 1)
            _next_term(*self._groups, factor, term, earlier, coefficient, total)
            term, earlier = earlier, term
        # What is left below the series' own error is noise, and would pass for a faint vote.
        sizes = abs(total)
        total *= sizes >= _ERROR * sizes.max(axis=0)
        return total[:, :width]


@cache
def _chebyshev_series(power: int) -> Array:
    """The coefficients of x to this power, without the negligible last ones."""
    degrees = np.arange(power + 1)
    series = binom.pmf((power - degrees) / 2, power, 0.5) * np.where(degrees, 2, 1)
    return series[np.cumsum(series[::-1])[::-1] > _ERROR].astype(np.float32)


def _in_groups(matrix: Matrix) -> tuple[Array, Array, Array]:
    """CSR's three arrays, but counting in groups of entries. Zeros fill a row's last group."""
    counts = np.diff(matrix.indptr)
    starts = np.append(0, np.cumsum(-(-counts // _GROUP)))
    places = np.arange(matrix.nnz) + np.repeat(_GROUP * starts[:-1] - matrix.indptr[:-1], counts)
    indices, values = (np.zeros((starts[-1], _GROUP), kind) for kind in (np.uint32, np.float32))
    indices.flat[places], values.flat[places] = matrix.indices, matrix.data
    return starts, indices, values


@kernel
def _next_term(
    starts: Array,
    indices: Array,
    values: Array,
    factor: float,
    term: Array,
    out: Array,
    coefficient: float,
    total: Array,
) -> None:
    """Set `out` to factor × matrix × term − `out`, and add a multiple of that to `total`."""
    sums = np.zeros(out.shape[1], np.float32)
    for i in range(len(out)):
        for group in range(starts[i], starts[i + 1]):
            # Read into variables, or the loop over the columns would not vectorise.
            a, b, c, d, e, f, g, h = indices[group]
            va, vb, vc, vd, ve, vf, vg, vh = values[group]
            for j in range(len(sums)):
                sums[j] += (
                    va * term[a, j] + vb * term[b, j] + vc * term[c, j] + vd * term[d, j]
                ) + (ve * term[e, j] + vf * term[f, j] + vg * term[g, j] + vh * term[h, j])
        for j in range(len(sums)):
            value = factor * sums[j] - out[i, j]
            # Denormals are slow.
            out[i, j] = value if abs(value) > np.float32(1e-18) else np.float32(0)
            sums[j] = 0
        if coefficient:
            for j in range(len(sums)):
                total[i, j] += coefficient * out[i, j]
