"""High powers of a walk's sparse transition matrix, applied to many vectors at once."""

from functools import cache

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.special import gammaln

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import kernel, map_blocks
from lsgc_cli.numerics.lanes import WIDTH, fill, load, magnitude, maximum, store, where_positive
from lsgc_cli.numerics.panels import aligned_zeros, to_panels

_ERROR = 1e-6
"""The sum of the coefficients that a Chebyshev series may leave out."""
_GROUP = 4
"""How many entries of a row `_sum_series` takes at once."""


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
        return self.apply_each(columns, (exponent,))[0]

    def apply_each(self, columns: Array, exponents: tuple[int, ...]) -> Array:
        """`apply` for several exponents, whose series share their terms."""
        series, (n_rows, width) = _chebyshev_series(exponents), columns.shape
        out = np.empty((len(exponents), n_rows, width), np.float32)

        def apply_to(panel: slice) -> None:
            (term,) = to_panels(columns[self._order, panel])
            totals = aligned_zeros(len(exponents), n_rows, WIDTH)
            _sum_series(*self._groups, series, term, aligned_zeros(n_rows, WIDTH), totals)
            out[:, self._order, panel] = totals[:, :, : panel.stop - panel.start]

        map_blocks(apply_to, width, WIDTH)
        return out


@cache
def _chebyshev_series(powers: tuple[int, ...]) -> Array:
    """A column with the coefficients of x to each power, without the negligible last ones."""
    degrees, n = np.arange(max(powers) + 1)[:, None], np.array(powers)
    half = np.maximum(n - degrees, 0) // 2
    binomial = np.exp(gammaln(n + 1) - gammaln(half + 1) - gammaln(n - half + 1) - n * np.log(2))
    series = binomial * (degrees + 2 * half == n) * np.where(degrees, 2, 1)
    kept = np.cumsum(series[::-1], axis=0)[::-1] > _ERROR
    return (series * kept)[kept.any(axis=1)].astype(np.float32)


def _in_groups(matrix: Matrix) -> tuple[Array, Array, Array]:
    """CSR's three arrays, but counting in groups of entries. Zeros fill a row's last group."""
    counts = np.diff(matrix.indptr)
    starts = np.append(0, np.cumsum(-(-counts // _GROUP)))
    places = np.arange(matrix.nnz) + np.repeat(_GROUP * starts[:-1] - matrix.indptr[:-1], counts)
    indices, values = (np.zeros((starts[-1], _GROUP), kind) for kind in (np.uint32, np.float32))
    indices.flat[places], values.flat[places] = matrix.indices, matrix.data
    return starts.astype(np.uint64), indices, values


@kernel
def _sum_series(
    starts: Array,
    indices: Array,
    values: Array,
    series: Array,
    term: Array,
    earlier: Array,
    totals: Array,
) -> None:
    """Set `totals` to each series of the matrix, times the panel `term`. `earlier` starts at zero.

    Each term is twice the matrix times the last, less the one before.
    """
    for s in range(len(totals)):
        for i in range(len(term)):
            store(totals, (s, i, 0), series[0, s] * load(term, (i, 0)))
    for degree in range(1, len(series)):
        factor = 2 if degree > 1 else 1
        for i in range(len(term)):
            # Two sums, so that an addition need not wait for the one before.
            one = other = fill(0)
            for group in range(starts[i], starts[i + 1]):
                one += values[group, 0] * load(term, (indices[group, 0], 0))
                other += values[group, 1] * load(term, (indices[group, 1], 0))
                one += values[group, 2] * load(term, (indices[group, 2], 0))
                other += values[group, 3] * load(term, (indices[group, 3], 0))
            new = factor * (one + other) - load(earlier, (i, 0))
            # Denormals are slow.
            store(earlier, (i, 0), where_positive(magnitude(new) - 1e-18, new, 0))
        term, earlier = earlier, term
        for s in range(len(totals)):
            coefficient = series[degree, s]
            for i in range(len(term) if coefficient else 0):
                store(totals, (s, i, 0), load(totals, (s, i, 0)) + coefficient * load(term, (i, 0)))
    # What is left below a series' own error is noise, and would pass for a faint vote.
    for s in range(len(totals)):
        largest = fill(0)
        for i in range(len(term)):
            largest = maximum(largest, magnitude(load(totals, (s, i, 0))))
        for i in range(len(term)):
            total = load(totals, (s, i, 0))
            store(totals, (s, i, 0), where_positive(_ERROR * largest - magnitude(total), 0, total))
