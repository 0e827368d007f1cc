"""Small operations on the rows of dense and CSR matrices."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import inlined, kernel, map_slices

NEGLIGIBLE = 1e-7
"""Entries of a code under this share of its scale are set to zero, because denormals are slow.

The share is about the precision of float32.
"""


def unit_rows(X: Matrix) -> Matrix:
    """Return a float32 copy of X with rows of unit length. A zero row stays zero."""
    if sparse.issparse(X):
        lengths = np.sqrt(np.asarray(X.multiply(X).sum(axis=1)).ravel())
        scale = np.repeat(_inverse(lengths), np.diff(X.indptr))
        values = (X.data * scale).astype(np.float32)
        return sparse.csr_matrix((values, X.indices, X.indptr), X.shape)
    out = np.empty(X.shape, np.float32)
    _unit_rows(as_floats(X), out)
    return out


@kernel
def _unit_rows(X: Array, out: Array) -> None:
    """Write the rows of X, scaled to unit length, into `out`. Lengths are summed in float64."""
    for i in range(len(X)):
        squared_length = 0.0
        for j in range(X.shape[1]):
            squared_length += np.float64(X[i, j]) * X[i, j]
        scale = 1 / np.sqrt(squared_length) if squared_length > 0 else 0.0
        for j in range(X.shape[1]):
            out[i, j] = X[i, j] * scale


def as_floats(X: Array) -> Array:
    """Return X as a C-contiguous array of float32, if it has that type, or else of float64.

    Kernels then need to be compiled for only these two kinds of array.
    """
    return np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else np.float64)


@kernel
def total_variance(X: Array) -> float:
    """Return the mean squared distance of the rows from their mean."""
    mean = np.zeros(X.shape[1])
    squares = 0.0
    for i in range(len(X)):
        for j in range(len(mean)):
            mean[j] += X[i, j]
    for j in range(len(mean)):
        mean[j] /= len(X)
    for i in range(len(X)):
        for j in range(len(mean)):
            squares += (X[i, j] - mean[j]) ** 2
    return squares / len(X)


def _inverse(values: Array) -> Array:
    """Return 1 / values, with 0 where a value is not positive."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def scatter(columns: Array, values: Array, width: int) -> Matrix:
    """Return the CSR matrix, `width` columns wide, whose row i has ``values[i]`` at ``columns[i]``.

    `columns` has shape (rows, entries per row). The matrix may share memory with both arrays, in
    which case their entries are sorted in place.
    """
    n_rows, per_row = columns.shape
    starts = np.arange(n_rows + 1) * per_row
    matrix = sparse.csr_matrix((values.ravel(), columns.ravel(), starts), (n_rows, width))
    matrix.sort_indices()
    return matrix


def dense(X: Matrix) -> Array:
    """Return X as an array. An array is returned as it is, without a copy."""
    return X.toarray() if sparse.issparse(X) else X


def to_csr(X: Matrix) -> Matrix:
    """Return X as a CSR matrix. For an array, this is several times faster than scipy."""
    if sparse.issparse(X):
        return sparse.csr_matrix(X)
    X = np.ascontiguousarray(X)
    size = count_nonzero(X)
    values, columns = np.empty(size + 1, X.dtype), np.empty(size + 1, np.int32)
    starts = np.zeros(len(X) + 1, np.int64)
    _compress(X, values, columns, starts)
    return sparse.csr_matrix((values[:size], columns[:size], starts), X.shape)


@kernel
def count_nonzero(X: Array) -> int:
    """Return the number of entries that are not zero."""
    count = 0
    for i in range(len(X)):
        for j in range(X.shape[1]):
            count += X[i, j] != 0  # Without a branch, the loop is vectorised.
    return count


@kernel
def _compress(X: Array, values: Array, columns: Array, starts: Array) -> None:
    """Write X into the three arrays of a CSR matrix. The first two need one entry to spare."""
    end = np.uint64(0)
    for i in range(len(X)):
        for j in range(X.shape[1]):
            # Every entry is written, and the next one overwrites a zero. An `if` would be slower,
            # because the processor could not predict it.
            values[end], columns[end] = X[i, j], j
            end += np.uint64(X[i, j] != 0)
        starts[i + 1] = end


def product(A: Matrix, table: Array) -> Array:
    """Return ``A @ table`` as an array. If A is sparse, this is a few times faster than scipy."""
    if not sparse.issparse(A):
        return A @ table
    A = A.tocsr()
    dtype = np.result_type(A.dtype, table.dtype)
    out = np.empty((A.shape[0], table.shape[1]), dtype)
    _multiply(A.indptr, A.indices, A.data.astype(dtype), np.ascontiguousarray(table, dtype), out)
    return out


@kernel
def _multiply(starts: Array, columns: Array, values: Array, table: Array, out: Array) -> None:
    """Set `out` to the product of a CSR matrix, given as its three arrays, and `table`."""
    for i in range(len(out)):
        entries = slice(starts[i], starts[i + 1])
        sum_rows(table, columns[entries], values[entries], out[i])


@inlined
def sum_rows(table: Array, rows: Array, weights: Array, out: Array) -> None:
    """Set `out` to ``weights @ table[rows]``.

    Three rows are added at a time, which takes a third of the stores that a plain loop would.
    """
    for j in range(len(out)):
        out[j] = 0
    for a in range(0, len(rows) - 2, 3):
        r0, r1, r2 = np.uint32(rows[a]), np.uint32(rows[a + 1]), np.uint32(rows[a + 2])
        w0, w1, w2 = weights[a], weights[a + 1], weights[a + 2]
        for j in range(len(out)):
            out[j] += w0 * table[r0, j] + w1 * table[r1, j] + w2 * table[r2, j]
    for a in range(len(rows) - len(rows) % 3, len(rows)):
        r0, w0 = np.uint32(rows[a]), weights[a]
        for j in range(len(out)):
            out[j] += w0 * table[r0, j]


def stack_sparse(code: Callable[[Array], Matrix], X: Array) -> Matrix:
    """Apply `code` to slices of X on several threads, and stack the results as one CSR matrix."""
    return sparse.vstack(map_slices(lambda rows: code(X[rows]), len(X)), format="csr")


def stack_dense(code: Callable[[Array], Array], X: Array, width: int) -> Array:
    """Apply `code` to slices of X on several threads, and fill a float32 array `width` wide."""
    out = np.empty((len(X), width), np.float32)
    map_slices(lambda rows: np.copyto(out[rows], code(X[rows])), len(X))
    return out


def stack_rows(parts: Sequence[Matrix]) -> Matrix:
    """Stack matrices vertically. They must be all sparse or all dense."""
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
