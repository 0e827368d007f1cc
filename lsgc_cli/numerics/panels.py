"""Fast products of a few rows with a matrix that is stored in a layout made for them.

A *panel* is a group of `WIDTH` adjacent columns of a matrix, stored contiguously, so that each of
its rows loads as one `Lanes`. A *tile* is a tuple of `TILE` row numbers of the other factor. The
product of a tile and a panel is summed entirely in registers.

BLAS copies both factors into such a layout at every call. With few rows, that copying takes longer
than the multiplying does, so here the layout is made once and kept.
"""

from math import ceil, prod

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import inlined
from lsgc_cli.numerics.lanes import WIDTH, Lanes, fill, load, store

TILE = 6
"""The number of rows that are multiplied at once. Their sums fill 12 of AVX2's 16 registers.

The functions below are unrolled by hand for this number.
"""
_FLOAT32_BYTES = 4
"""The size of a float32."""


def aligned_zeros(*shape: int) -> Array:
    """Return float32 zeros, aligned to 64 bytes so that no `Lanes` straddles two cache lines."""
    size = prod(shape)
    buffer = np.zeros(size + WIDTH, np.float32)
    start = -(buffer.ctypes.data // _FLOAT32_BYTES) % WIDTH
    return buffer[start : start + size].reshape(shape)


@inlined
def aligned_vectors(count: int, length: int) -> Array:
    """Return ``aligned_zeros(count, length)``, in a form that kernels can call."""
    buffer = np.zeros(count * length + WIDTH, np.float32)
    start = -(np.int64(buffer.ctypes.data) // _FLOAT32_BYTES) % WIDTH
    return buffer[start : start + count * length].reshape(count, length)


def padded(matrix: Array) -> Array:
    """Return an aligned float32 copy, with zeros that pad each row to a multiple of `WIDTH`."""
    n_rows, n_columns = matrix.shape
    copy = aligned_zeros(n_rows, ceil(n_columns / WIDTH) * WIDTH)
    copy[:, :n_columns] = matrix
    return copy


def to_panels(matrix: Array, width: int = WIDTH) -> Array:
    """Return a matrix as panels, of shape (panels, rows, width). Zeros pad the last panel."""
    n_rows, n_columns = matrix.shape
    whole, n_left_over = divmod(n_columns, width)
    panels = aligned_zeros(ceil(n_columns / width), n_rows, width)
    panels[:whole] = matrix[:, : whole * width].reshape(n_rows, whole, width).swapaxes(0, 1)
    panels[whole:, :, :n_left_over] = matrix[:, whole * width :]
    return panels


def from_panels(panels: Array, n_columns: int) -> Array:
    """Return the matrix of `n_columns` columns from which `to_panels` made these panels."""
    return panels.swapaxes(0, 1).reshape(panels.shape[1], -1)[:, :n_columns]


@inlined
def tile_of(rows: Array, start: int) -> tuple[int, ...]:
    """Return ``rows[start : start + TILE]`` as a tuple, padded by repeating the last row."""
    last = len(rows) - 1
    return (
        rows[start],
        rows[min(start + 1, last)],
        rows[min(start + 2, last)],
        rows[min(start + 3, last)],
        rows[min(start + 4, last)],
        rows[min(start + 5, last)],
    )


@inlined
def multiply_tile(A: Array, tile: tuple[int, ...], panel: Array) -> tuple[Lanes, ...]:
    """Return ``A[tile, : len(panel)] @ panel``, as one `Lanes` for each row of the tile."""
    r0, r1, r2, r3, r4, r5 = _unsigned(tile)
    zero = fill(0)
    s0, s1, s2, s3, s4, s5 = zero, zero, zero, zero, zero, zero
    for j in range(len(panel)):
        row = load(panel, (j, 0))
        s0 += A[r0, j] * row
        s1 += A[r1, j] * row
        s2 += A[r2, j] * row
        s3 += A[r3, j] * row
        s4 += A[r4, j] * row
        s5 += A[r5, j] * row
    return s0, s1, s2, s3, s4, s5


@inlined
def add_tile(A: Array, tile: tuple[int, ...], factors: Array, panel: Array) -> None:
    """Add ``A[tile].T @ factors`` to a panel in place. `factors` has shape (TILE, WIDTH)."""
    r0, r1, r2, r3, r4, r5 = _unsigned(tile)
    f0, f1, f2 = load(factors, (0, 0)), load(factors, (1, 0)), load(factors, (2, 0))
    f3, f4, f5 = load(factors, (3, 0)), load(factors, (4, 0)), load(factors, (5, 0))
    for j in range(len(panel)):
        row = load(panel, (j, 0)) + A[r0, j] * f0 + A[r1, j] * f1 + A[r2, j] * f2
        store(panel, (j, 0), row + A[r3, j] * f3 + A[r4, j] * f4 + A[r5, j] * f5)


@inlined
def _unsigned(tile: tuple[int, ...]) -> tuple[np.uint64, ...]:
    """Cast a tile to unsigned integers, since numba checks a signed index's sign at every use."""
    a, b, c, d, e, f = tile
    return np.uint64(a), np.uint64(b), np.uint64(c), np.uint64(d), np.uint64(e), np.uint64(f)


@inlined
def subtract_rows(vector: Array, table: Array, rows: Array, weights: Array) -> None:
    """Subtract ``weights @ table[rows]`` from `vector` in place.

    `table` must come from `padded`, and `vector` must be as long as its rows. Four `Lanes` of the
    vector at a time stay in registers while all the rows are subtracted.
    """
    whole = len(vector) - len(vector) % (4 * WIDTH)
    for j in range(0, whole, 4 * WIDTH):
        j1, j2, j3 = j + WIDTH, j + 2 * WIDTH, j + 3 * WIDTH
        s0, s1 = load(vector, (j,)), load(vector, (j1,))
        s2, s3 = load(vector, (j2,)), load(vector, (j3,))
        for a in range(len(rows)):
            row, weight = rows[a], fill(weights[a])
            s0 -= weight * load(table, (row, j))
            s1 -= weight * load(table, (row, j1))
            s2 -= weight * load(table, (row, j2))
            s3 -= weight * load(table, (row, j3))
        store(vector, (j,), s0)
        store(vector, (j1,), s1)
        store(vector, (j2,), s2)
        store(vector, (j3,), s3)
    for j in range(whole, len(vector), WIDTH):
        s0 = load(vector, (j,))
        for a in range(len(rows)):
            s0 -= weights[a] * load(table, (rows[a], j))
        store(vector, (j,), s0)
