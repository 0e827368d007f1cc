"""Small triangular systems, for kernels.

U is upper triangular in its first `size` rows and columns, and `reciprocals` is 1 / diag(U). Loops
this short take longer to start than to run, so four rows share one.
"""

from numpy import uint64

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import kernel


@kernel
def solve_transposed(U: Array, reciprocals: Array, size: int, x: Array) -> None:
    """Solve Uᵀx = b in place."""
    one, end = uint64(1), uint64(size)
    rest = end % uint64(4)
    for a in range(uint64(0), end - rest, uint64(4)):
        b, c, d = a + one, a + one + one, a + uint64(3)
        x[a] = xa = x[a] * reciprocals[a]
        x[b] = xb = (x[b] - xa * U[a, b]) * reciprocals[b]
        x[c] = xc = (x[c] - xa * U[a, c] - xb * U[b, c]) * reciprocals[c]
        x[d] = xd = (x[d] - xa * U[a, d] - xb * U[b, d] - xc * U[c, d]) * reciprocals[d]
        for j in range(d + one, end):
            x[j] -= xa * U[a, j] + xb * U[b, j] + xc * U[c, j] + xd * U[d, j]
    for a in range(end - rest, end):
        x[a] *= reciprocals[a]
        for j in range(a + one, end):
            x[j] -= x[a] * U[a, j]


@kernel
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
