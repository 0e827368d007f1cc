"""Small operations on the rows of dense and CSR matrices."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import kernel, map_blocks

NEGLIGIBLE = 1e-7
"""Entries under this share of their row's scale are flushed to zero: denormals are slow."""


def unit_rows(X: Matrix) -> Matrix:
    """A float32 copy with rows of unit length. A zero row stays zero."""
    if sparse.issparse(X):
        lengths = np.sqrt(np.asarray(X.multiply(X).sum(axis=1)).ravel())
        scale = np.repeat(_inverse(lengths), np.diff(X.indptr))
        return sparse.csr_matrix(((X.data * scale).astype("f4"), X.indices, X.indptr), X.shape)
    squares = np.einsum("ij,ij->i", X, X, dtype=np.float64)
    out = np.empty(X.shape, np.float32)
    return np.multiply(X, _inverse(np.sqrt(squares))[:, None], out=out, casting="unsafe")


def _inverse(values: Array) -> Array:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def scatter(columns: Array, values: Array, width: int) -> Matrix:
    """The CSR matrix whose row i holds ``values[i]`` at ``columns[i]``."""
    n_rows, per_row = columns.shape
    starts = np.arange(n_rows + 1) * per_row
    matrix = sparse.csr_matrix((values.ravel(), columns.ravel(), starts), (n_rows, width))
    matrix.sort_indices()
    return matrix


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def compressed(X: Matrix) -> Matrix:
    """X as CSR. From an array, this is several times faster than scipy."""
    if sparse.issparse(X):
        return sparse.csr_matrix(X)
    return sparse.csr_matrix(compress(np.ascontiguousarray(X)), X.shape)


@kernel
def count_filled(X: Array) -> int:
    """How many entries are not zero."""
    count = 0
    for i in range(len(X)):
        for j in range(X.shape[1]):
            count += X[i, j] != 0
    return count


@kernel
def compress(X: Array) -> tuple[Array, Array, Array]:
    """The values, columns and row starts of X as CSR."""
    size, end = count_filled(X), np.uint64(0)
    values, columns = np.empty(size + 1, X.dtype), np.empty(size + 1, np.int32)
    starts = np.zeros(len(X) + 1, np.int64)
    for i in range(len(X)):
        for j in range(X.shape[1]):
            # Every entry is written, and a zero is overwritten: there is no branch to guess.
            values[end], columns[end] = X[i, j], j
            end += np.uint64(X[i, j] != 0)
        starts[i + 1] = end
    return values[:size], columns[:size], starts


def stack_sparse(code: Callable[[Array], Matrix], X: Array) -> Matrix:
    """Code X block by block into one CSR matrix."""
    return sparse.vstack(map_blocks(lambda rows: code(X[rows]), len(X)), format="csr")


def stack_dense(code: Callable[[Array], Array], X: Array, width: int) -> Array:
    """Code X block by block into one float32 array."""
    out = np.empty((len(X), width), np.float32)
    map_blocks(lambda rows: np.copyto(out[rows], code(X[rows])), len(X))
    return out
