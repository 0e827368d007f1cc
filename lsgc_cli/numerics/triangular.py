"""Solvers of small triangular systems, which kernels call.

In both, U is upper triangular in its first `size` rows and columns, and `reciprocals` holds
1 / diag(U). The inner loops are so short that starting one takes longer than running it. So each
loop serves four unknowns, whose indices are a, b, c and d, and the last few are solved singly.

The indices are unsigned for speed. So are the constants that are added to them, because numba
would make the sum of a signed and an unsigned integer signed.
"""

from numpy import uint64

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import inlined
from lsgc_cli.numerics.lanes import load, store


@inlined
def solve_transposed(U: Array, reciprocals: Array, size: int, X: Array) -> None:
    """Solve UᵀX = B by forward substitution, for `WIDTH_64` right-hand sides at once.

    X has `WIDTH_64` columns. It holds B on entry, and the solution on return.
    """
    one, end = uint64(1), uint64(size)
    n_left_over = end % uint64(4)
    for a in range(uint64(0), end - n_left_over, uint64(4)):
        b, c, d = a + one, a + one + one, a + uint64(3)
        xa, xb, xc, xd = load(X, (a, 0)), load(X, (b, 0)), load(X, (c, 0)), load(X, (d, 0))
        for j in range(a):
            x = load(X, (j, 0))
            xa, xb, xc, xd = xa - U[j, a] * x, xb - U[j, b] * x, xc - U[j, c] * x, xd - U[j, d] * x
        xa = xa * reciprocals[a]
        xb = (xb - xa * U[a, b]) * reciprocals[b]
        xc = (xc - xa * U[a, c] - xb * U[b, c]) * reciprocals[c]
        xd = (xd - xa * U[a, d] - xb * U[b, d] - xc * U[c, d]) * reciprocals[d]
        store(X, (a, 0), xa)
        store(X, (b, 0), xb)
        store(X, (c, 0), xc)
        store(X, (d, 0), xd)
    for a in range(end - n_left_over, end):
        xa = load(X, (a, 0))
        for j in range(a):
            xa -= U[j, a] * load(X, (j, 0))
        store(X, (a, 0), xa * reciprocals[a])


@inlined
def solve_upper(U: Array, reciprocals: Array, size: int, right: Array, x: Array) -> None:
    """Solve Ux = `right` by back substitution, and write the solution into `x`."""
    one, end = uint64(1), uint64(size)
    for last in range(size - 1, 2, -4):
        a, b, c, d = uint64(last - 3), uint64(last - 2), uint64(last - 1), uint64(last)
        ra, rb, rc, rd = right[a], right[b], right[c], right[d]
        for j in range(d + one, end):
            ra, rb = ra - U[a, j] * x[j], rb - U[b, j] * x[j]
            rc, rd = rc - U[c, j] * x[j], rd - U[d, j] * x[j]
        xd = rd * reciprocals[d]
        x[d] = xd
        xc = (rc - U[c, d] * xd) * reciprocals[c]
        x[c] = xc
        xb = (rb - U[b, d] * xd - U[b, c] * xc) * reciprocals[b]
        x[b] = xb
        x[a] = (ra - U[a, d] * xd - U[a, c] * xc - U[a, b] * xb) * reciprocals[a]
    for first in range(size % 4 - 1, -1, -1):
        a, ra = uint64(first), right[first]
        for j in range(a + one, end):
            ra -= U[a, j] * x[j]
        x[a] = ra * reciprocals[a]
