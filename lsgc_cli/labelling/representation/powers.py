"""High powers of a walk's sparse transition matrix, applied to many vectors at once.

On [−1, 1], xᵗ is a sum of Chebyshev polynomials whose coefficients are binomial probabilities. All
but the first few multiples of √t of them are negligible. A walk of t steps therefore needs a number
of sparse products that grows only as √t.
"""

from functools import cache

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.special import gammaln

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import kernel, map_slices
from lsgc_cli.numerics.lanes import WIDTH, fill, load, magnitude, maximum, store, where_positive
from lsgc_cli.numerics.panels import aligned_zeros, to_panels

_TOLERANCE = 1e-6
"""The most that the omitted coefficients of a series may sum to. It is near float32's precision."""
_CHUNK = 4
"""How many entries of a matrix row `_sum_series` takes at once. Its inner loop is unrolled to
exactly this number."""
_FLUSH_BELOW = 1e-18
"""Smaller values in a term are set to zero before they become denormal numbers, which are slow."""


class Powers:
    """Applies the powers of a symmetric CSR matrix whose eigenvalues lie within ±1."""

    def __init__(self, matrix: Matrix) -> None:
        # With linked rows close together, a product finds most of what it reads in the cache.
        self._order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
        self._chunked = _chunked_csr(matrix[self._order][:, self._order])

    def apply(self, columns: Array, exponent: int) -> Array:
        """Return `matrix ** exponent @ columns`, for the matrix power, in float32."""
        return self.apply_each(columns, (exponent,))[0]

    def apply_each(self, columns: Array, exponents: tuple[int, ...]) -> Array:
        """Return `apply` for each exponent, in an array of shape (exponents, *columns.shape).

        All series share their terms, so only the longest one costs sparse products.
        """
        coefficients = _chebyshev_coefficients(exponents)
        n_rows, n_columns = columns.shape
        out = np.empty((len(exponents), n_rows, n_columns), np.float32)

        def apply_to(panel: slice) -> None:
            (term,) = to_panels(columns[self._order, panel])
            totals = aligned_zeros(len(exponents), n_rows, WIDTH)
            _sum_series(*self._chunked, coefficients, term, aligned_zeros(n_rows, WIDTH), totals)
            out[:, self._order, panel] = totals[:, :, : panel.stop - panel.start]

        map_slices(apply_to, n_columns, WIDTH)
        return out


@cache
def _chebyshev_coefficients(exponents: tuple[int, ...]) -> Array:
    """Return the Chebyshev coefficients of xᵗ for each exponent t, with shape (degrees, exponents).

    Where t − k is even and not negative, degree k has the coefficient 2 C(t, (t − k) / 2) / 2ᵗ, or
    half of that for k = 0. The other degrees have 0. Each series' negligible tail is cut off.
    """
    degrees = np.arange(max(exponents) + 1)[:, None]
    t = np.array(exponents)
    half = np.maximum(t - degrees, 0) // 2
    binomial = np.exp(gammaln(t + 1) - gammaln(half + 1) - gammaln(t - half + 1) - t * np.log(2))
    occurs = degrees + 2 * half == t
    coefficients = np.where(occurs, binomial, 0) * np.where(degrees > 0, 2, 1)
    tail_sums = np.cumsum(coefficients[::-1], axis=0)[::-1]
    is_kept = tail_sums > _TOLERANCE
    return np.where(is_kept, coefficients, 0)[is_kept.any(axis=1)].astype(np.float32)


def _chunked_csr(matrix: Matrix) -> tuple[Array, Array, Array]:
    """Return the three arrays of a CSR matrix, with each row's entries in chunks of `_CHUNK`.

    `starts` has the first chunk of each row. `indices` and `values` have shape (chunks, `_CHUNK`),
    and zeros fill up the last chunk of a row.
    """
    row_sizes = np.diff(matrix.indptr)
    chunks_per_row = (row_sizes + _CHUNK - 1) // _CHUNK
    starts = np.append(0, np.cumsum(chunks_per_row))
    padding_before_row = _CHUNK * starts[:-1] - matrix.indptr[:-1]
    places = np.arange(matrix.nnz) + np.repeat(padding_before_row, row_sizes)
    indices = np.zeros((starts[-1], _CHUNK), np.uint32)
    values = np.zeros((starts[-1], _CHUNK), np.float32)
    indices.flat[places] = matrix.indices
    values.flat[places] = matrix.data
    return starts.astype(np.uint64), indices, values


@kernel
def _sum_series(
    starts: Array,
    indices: Array,
    values: Array,
    coefficients: Array,
    term: Array,
    previous: Array,
    totals: Array,
) -> None:
    """Set `totals[s]` to Σₖ `coefficients[k, s]` Tₖ(P) V, where Tₖ is a Chebyshev polynomial.

    The first three arguments are P, from `_chunked_csr`. On entry, `term` is the panel V, of shape
    (rows, WIDTH), and `previous` is zero. Both are overwritten by the recurrence T₁ = P and
    Tₖ = 2 P Tₖ₋₁ − Tₖ₋₂. Each `load` and `store` moves a whole row of a panel.
    """
    for s in range(len(totals)):
        for i in range(len(term)):
            store(totals, (s, i, 0), coefficients[0, s] * load(term, (i, 0)))
    for degree in range(1, len(coefficients)):
        factor = 2 if degree > 1 else 1
        for i in range(len(term)):
            # There are two sums, so that an addition need not wait for the one before it.
            even_sum = fill(0)
            odd_sum = fill(0)
            for chunk in range(starts[i], starts[i + 1]):
                even_sum += values[chunk, 0] * load(term, (indices[chunk, 0], 0))
                odd_sum += values[chunk, 1] * load(term, (indices[chunk, 1], 0))
                even_sum += values[chunk, 2] * load(term, (indices[chunk, 2], 0))
                odd_sum += values[chunk, 3] * load(term, (indices[chunk, 3], 0))
            new = factor * (even_sum + odd_sum) - load(previous, (i, 0))
            store(previous, (i, 0), where_positive(magnitude(new) - _FLUSH_BELOW, new, 0))
        term, previous = previous, term
        for s in range(len(totals)):
            coefficient = coefficients[degree, s]
            if coefficient != 0:
                for i in range(len(term)):
                    total = load(totals, (s, i, 0)) + coefficient * load(term, (i, 0))
                    store(totals, (s, i, 0), total)
    # Values below the series' own error are noise. They are set to zero, or a model would take
    # them for faint evidence.
    for s in range(len(totals)):
        largest = fill(0)
        for i in range(len(term)):
            largest = maximum(largest, magnitude(load(totals, (s, i, 0))))
        for i in range(len(term)):
            total = load(totals, (s, i, 0))
            below_error = _TOLERANCE * largest - magnitude(total)
            store(totals, (s, i, 0), where_positive(below_error, 0, total))
