"""Hashes of rows, by which the copies of a row are recognised."""

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import inlined, kernel, map_slices

_SLICE_ROWS = 256
"""How many rows are converted to float64 at a time, so that X is never copied whole."""


def hash_rows(X: Matrix) -> Array:
    """Return a 64-bit hash of each row. It does not depend on X's dtype, order or sparsity.

    A row's hash is the sum of those of its non-zero entries, so a sparse row can skip its zeros.
    """
    hashes = np.zeros(X.shape[0], np.uint64)

    def hash_slice(rows: slice) -> None:
        if sparse.issparse(X):
            block = X[rows].astype(np.float64)
            _hash_sparse(block.indptr, block.indices, block.data.view(np.uint64), hashes[rows])
        else:
            _hash_dense(np.array(X[rows], np.float64, order="C").view(np.uint64), hashes[rows])

    map_slices(hash_slice, len(hashes), _SLICE_ROWS)
    return hashes


@kernel
def _hash_sparse(indptr: Array, columns: Array, bits: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        for entry in range(indptr[row], indptr[row + 1]):
            hashes[row] += _hash_entry(bits[entry], columns[entry])


@kernel
def _hash_dense(bits: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        total = np.uint64(0)
        for column in range(bits.shape[1]):
            total += _hash_entry(bits[row, column], column)
        hashes[row] = total


@inlined
def _hash_entry(bits: np.uint64, column: int) -> np.uint64:
    """Return the bits of a float64 scrambled with its column's number, or 0 if the value is ±0."""
    multiplier = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ divided by the golden ratio.
    shift = np.uint64(32)
    mixed = (bits ^ (bits >> shift)) * multiplier + np.uint64(column)
    mixed = (mixed ^ (mixed >> shift)) * multiplier
    mixed = (mixed ^ (mixed >> shift)) * multiplier
    bits_without_sign = bits << np.uint64(1)
    return mixed if bits_without_sign else np.uint64(0)
