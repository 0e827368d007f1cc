"""Small triangular systems, for kernels.

U is upper triangular in its first `size` rows and columns, and `reciprocals` is 1 / diag(U). Loops
this short take longer to start than to run, so four rows share one.
"""

from numpy import uint64

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import inlined
from lsgc_cli.numerics.lanes import load, store


@inlined
def solve_transposed(U: Array, reciprocals: Array, size: int, X: Array) -> None:
    """Solve UᵀX = B in place, for `WIDTH_64` columns at once."""
    one, end = uint64(1), uint64(size)
    rest = end % uint64(4)
    for a in range(uint64(0), end - rest, uint64(4)):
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
    for a in range(end - rest, end):
        xa = load(X, (a, 0))
        for j in range(a):
            xa -= U[j, a] * load(X, (j, 0))
        store(X, (a, 0), xa * reciprocals[a])


@inlined
def solve_upper(U: Array, reciprocals: Array, size: int, right: Array, x: Array) -> None:
    """Solve Ux = `right`."""
    one, end = uint64(1), uint64(size)
    for last in range(size - 1, 2, -4):
        a, b, c, d = uint64(last - 3), uint64(last - 2), uint64(last - 1), uint64(last)
        ra, rb, rc, rd = right[a], right[b], right[c], right[d]
        for j in range(d + one, end):
            ra, rb = ra - U[a, j] * x[j], rb - U[b, j] * x[j]
            rc, rd = rc - U[c, j] * x[j], rd - U[d, j] * x[j]
        x[d] = xd = rd * reciprocals[d]
        x[c] = xc = (rc - U[c, d] * xd) * reciprocals[c]
        x[b] = xb = (rb - U[b, d] * xd - U[b, c] * xc) * reciprocals[b]
        x[a] = (ra - U[a, d] * xd - U[a, c] * xc - U[a, b] * xb) * reciprocals[a]
    for first in range(size % 4 - 1, -1, -1):
        a, ra = uint64(first), right[first]
        for j in range(a + one, end):
            ra -= U[a, j] * x[j]
        x[a] = ra * reciprocals[a]
