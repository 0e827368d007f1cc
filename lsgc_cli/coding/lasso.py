"""The weighted lasso, solved row by row with an active set on the atoms' Gram matrix.

For atoms B, Gram matrix G = BBᵀ and a row's correlations q = Bx, the code c minimises

    ½ cᵀGc − q·c + Σⱼ penaltyⱼ |cⱼ|.

The solver alternates two moves, each of which lowers that objective. It admits a few atoms that
break the optimality condition |q − Gc|ⱼ ≤ penaltyⱼ. Then it steps toward the minimum for the
active atoms and their signs, and drops each atom whose coefficient reaches zero on the way.
Atoms are screened in float32; the active system is kept in float64, as a Cholesky factor.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.compute import inlined, kernel
from lsgc_cli.numerics.lanes import WIDTH_64, fill_64, load, store
from lsgc_cli.numerics.panels import aligned_vectors, padded, subtract_rows
from lsgc_cli.numerics.products import Products
from lsgc_cli.numerics.triangular import solve_transposed, solve_upper

BARRED = 1e30
"""A penalty that keeps an atom out of a code."""
_INDEX_BITS = 13
"""The low bits of a float32 violation in which `_admit` packs its atom's index.

They must hold every index below `coding.base.MAX_ATOMS`. Each one is taken from the 23 bits of
precision by which violations are ranked.
"""
_TOLERANCE = 5e-7
"""The violation, for an atom of unit length, below which it is float32's rounding."""
_SINGULAR = 1e-10
"""The least squared pivot, as a share of the atom's squared length. It keeps the factor regular."""
_DEPENDENT = 1e-6
"""An atom with a smaller such share depends on the active atoms."""
_GROUPS = 16
"""The most atoms admitted between two screenings: one from each group."""
_TIERS = 5
"""The classes of size, each half the last, into which the coefficients of a start are sorted."""


class Lasso:
    """The solver for one dictionary."""

    def __init__(self, atoms: Array) -> None:
        check_count(len(atoms), "the number of the lasso's atoms", most=2**_INDEX_BITS)
        self.atoms = atoms.astype(np.float32)
        self._products = Products(self.atoms)
        exact = self.atoms.astype(np.float64)
        self.gram = exact @ exact.T
        self._padded_gram = padded(self.gram)
        self.screen = self._padded_gram[:, : len(atoms)]

    def correlate(self, X: Array) -> Array:
        return self._products.of(X)

    def solve(
        self, correlations: Array, penalties: Array | float, start: Matrix | None = None
    ) -> Matrix:
        """CSR codes. `penalties` is a number, or an array shaped like `correlations`.

        `start` has CSR codes that are near the answer, such as those on the atoms before an update.
        """
        if np.ndim(penalties) == 0:
            penalties = np.full((1, len(self.atoms)), penalties)
        if start is None:
            start = sparse.csr_matrix(correlations.shape, dtype=np.float32)
        parts = _solve(
            self.gram,
            self._padded_gram,
            np.ascontiguousarray(correlations),
            np.ascontiguousarray(penalties, np.float32),
            (start.data, start.indices, start.indptr),
        )
        codes = sparse.csr_matrix(parts, correlations.shape)
        codes.sort_indices()
        return codes


class _Active(NamedTuple):
    """The active set. With UᵀU its Gram matrix, its minimum solves U·target = `forward`.

    Candidates to enter it wait after the active atoms, in `atoms`, `signs` and `values`.
    """

    atoms: Array
    signs: Array
    values: Array
    factor: Array
    """U, upper triangular."""
    reciprocals: Array
    """1 / diag(U)."""
    forward: Array
    target: Array
    columns: Array
    """The columns that some candidates would add to U."""
    sums: Array
    """Two rows: those columns' products with `forward`, and with themselves."""


@kernel
def _solve(
    gram: Array, screen: Array, correlations: Array, penalties: Array, start: tuple[Array, ...]
) -> tuple[Array, Array, Array]:
    """The codes' values, atoms and row starts."""
    n_rows, K = correlations.shape
    gradient, keys = aligned_vectors(1, screen.shape[1])[0], np.empty(_GROUPS, np.int32)
    values, atoms = np.empty(n_rows * K, np.float32), np.empty(n_rows * K, np.int32)
    starts, i, room = np.zeros(n_rows + 1, np.int32), np.int64(0), 32
    while i < n_rows:
        # A small factor stays in the cache. The row that outgrows it starts again.
        room *= 2
        active = _make_active(K, room)
        while i < n_rows:
            q, penalty = correlations[i], penalties[i if len(penalties) > 1 else 0]
            size, end = np.int64(0), _resume(start, i, active)
            for turn in range(100 + 10 * K):
                if end > room:
                    break
                grown = _admit(gram, q, penalty, active, size, end)
                if turn and grown == size:
                    break
                size = _descend(active, grown)
                _screen(screen, q, active, size, gradient)
                end = _nominate(penalty, gradient, keys, active, size)
            if end > room:
                break
            for a in range(size):
                atoms[starts[i] + a], values[starts[i] + a] = active.atoms[a], active.values[a]
            starts[i + 1] = starts[i] + size
            i += 1
    return values[: starts[-1]].copy(), atoms[: starts[-1]].copy(), starts


@inlined
def _make_active(n_atoms: int, room: int) -> _Active:
    """An empty set, whose factor has room for this many atoms."""
    length = n_atoms + _GROUPS
    room, work = min(room, length), np.zeros((5, length))
    # `Lanes` may run over a row's end. The odd length keeps a column out of a single cache set.
    factor = np.zeros((room, room + WIDTH_64 + 1))
    lanes = aligned_vectors(room + 2, 2 * WIDTH_64).view(np.float64)
    atoms = np.empty(length, np.uint64)
    return _Active(atoms, work[0], work[1], factor, work[2], work[3], work[4], lanes[2:], lanes[:2])


@inlined
def _resume(start: tuple[Array, ...], i: int, active: _Active) -> int:
    """Make candidates of row i of the CSR matrix `start`, and count them.

    Small coefficients are the likeliest to be dropped, which costs least at the end of the factor.
    """
    values, atoms, starts = start
    size, upper, lower = 0, BARRED, 0.0
    for a in range(starts[i], starts[i + 1]):
        lower += abs(values[a]) / (starts[i + 1] - starts[i])
    for tier in range(_TIERS):
        for a in range(starts[i], starts[i + 1]):
            active.atoms[size], active.values[size] = atoms[a], values[a]
            active.signs[size] = 1.0 if values[a] > 0 else -1.0
            size += (lower < abs(values[a])) & (abs(values[a]) <= upper)
        upper, lower = lower, lower / 2 if tier < _TIERS - 2 else 0.0
    return size


@inlined
def _screen(screen: Array, q: Array, active: _Active, size: int, gradient: Array) -> None:
    """Set `gradient` to q − Gc for inactive atoms and to zero for active ones."""
    for j in range(len(q)):
        gradient[j] = q[j]
    subtract_rows(gradient, screen, active.atoms[:size], active.values)
    for a in range(size):
        gradient[active.atoms[a]] = 0


@inlined
def _nominate(penalty: Array, gradient: Array, keys: Array, active: _Active, size: int) -> int:
    """Make a candidate of the worst violator in each group of atoms. Returns where they end."""
    K = len(penalty)
    groups = 1
    while 4 * groups <= size and groups < _GROUPS:
        groups *= 2
    width = (K + groups - 1) // groups
    # Positive floats order as their bits do. With the atom in the low bits, an integer maximum,
    # which vectorises, finds both the worst violation and its atom.
    low = np.int32(2**_INDEX_BITS - 1)
    for g in range(groups):
        key = np.int32(0)
        for j in range(uint64(g * width), uint64(min(K, (g + 1) * width))):
            bits = np.float32(abs(gradient[j]) - penalty[j]).view(np.int32)
            key = max(key, np.int32((bits & ~low) | np.int32(j)))
        at = g
        while at > 0 and keys[at - 1] < key:
            keys[at] = keys[at - 1]
            at -= 1
        keys[at] = key
    for g in range(groups):
        if keys[g] <= low:
            break
        atom = uint64(keys[g] & low)
        active.atoms[size], active.values[size] = atom, 0.0
        active.signs[size] = 1.0 if gradient[atom] > 0 else -1.0
        size += 1
    return size


@inlined
def _admit(gram: Array, q: Array, penalty: Array, active: _Active, size: int, end: int) -> int:
    """Make candidates active in turn, and return the new size.

    One without a coefficient must still violate, and one that has one must be independent.
    """
    atoms, signs, values, sums = active.atoms, active.signs, active.values, active.sums
    for first in range(size, end, WIDTH_64):
        count = min(WIDTH_64, end - first)
        _project(gram, active, size, first, count)
        for c in range(count):
            atom, sign, value = atoms[first + c], signs[first + c], values[first + c]
            square = gram[atom, atom]
            excess = q[atom] - sums[0, c] - sign * penalty[atom]
            pivot = max(square - sums[1, c], _SINGULAR * square)
            is_dependent = pivot <= _DEPENDENT * square
            if not is_dependent if value else sign * excess > _TOLERANCE * np.sqrt(square):
                atoms[size], signs[size], values[size] = atom, sign, value
                _append(gram, active, size, first, c, count, excess, pivot)
                size += 1
                if is_dependent:
                    # One of the active atoms must leave before more enter.
                    return size
    return size


@inlined
def _project(gram: Array, active: _Active, size: int, first: int, count: int) -> None:
    """Set `columns` and `sums` for `count` candidates from `first` on."""
    columns, atoms = active.columns, active.atoms
    for a in range(size):
        store(columns, (a, 0), 0)
    for c in range(count):
        atom = atoms[first + c]
        for a in range(size):
            columns[a, c] = gram[atom, atoms[a]]
    solve_transposed(active.factor, active.reciprocals, size, columns)
    explained, squares = fill_64(0), fill_64(0)
    for a in range(size):
        row = load(columns, (a, 0))
        explained, squares = explained + row * active.forward[a], squares + row * row
    store(active.sums, (0, 0), explained)
    store(active.sums, (1, 0), squares)


@inlined
def _append(
    gram: Array,
    active: _Active,
    size: int,
    first: int,
    c: int,
    count: int,
    excess: float,
    pivot: float,
) -> None:
    """Add candidate c's column to the factor, and a row to the columns of those after it."""
    columns, sums, root = active.columns, active.sums, np.sqrt(pivot)
    store(columns, (size, 0), 0)
    for later in range(c + 1, count):
        columns[size, later] = gram[active.atoms[size], active.atoms[first + later]]
    # Two sums, so that an addition need not wait for the one before.
    row, other = fill_64(0), fill_64(0)
    for a in range(size):
        active.factor[a, size] = entry = columns[a, uint64(c)]
        row, other = other, row + entry * load(columns, (a, 0))
    active.factor[size, size], active.reciprocals[size] = root, 1 / root
    active.forward[size] = excess / root
    row = (load(columns, (size, 0)) - row - other) * (1 / root)
    store(columns, (size, 0), row)
    store(sums, (0, 0), load(sums, (0, 0)) + row * active.forward[size])
    store(sums, (1, 0), load(sums, (1, 0)) + row * row)


@inlined
def _descend(active: _Active, size: int) -> int:
    """Move to the minimum over the active atoms, dropping those that would change sign."""
    target, values = active.target, active.values
    while True:
        step, leaving = 1.0, -1
        solve_upper(active.factor, active.reciprocals, size, active.forward, target)
        for a in range(size - 1, -1, -1):
            if target[a] * active.signs[a] < 0:
                reach = values[a] / (values[a] - target[a])
                if reach < step or leaving < 0:
                    step, leaving = reach, a
        for a in range(size):
            values[a] += step * (target[a] - values[a])
        if leaving < 0:
            return size
        _drop(active, size, np.int64(leaving))
        size -= 1


@inlined
def _drop(active: _Active, size: int, leaving: int) -> None:
    """Delete a column of the factor, and make it triangular again by Givens rotations."""
    factor, forward = active.factor, active.forward
    for a in range(leaving + 1):
        for b in range(leaving, size - 1, WIDTH_64):
            store(factor, (a, b), load(factor, (a, b + 1)))
    for a in range(leaving, size - 1):
        upper, lower = factor[a, a], factor[a + 1, a + 1]
        length = np.sqrt(upper * upper + lower * lower)
        cos, sin = upper / length, lower / length
        for b in range(a, size - 1, WIDTH_64):
            above, below = load(factor, (a, b)), load(factor, (a + 1, b + 1))
            store(factor, (a, b), cos * above + sin * below)
            store(factor, (a + 1, b), cos * below - sin * above)
        upper, lower = forward[a], forward[a + 1]
        forward[a], forward[a + 1] = cos * upper + sin * lower, cos * lower - sin * upper
        active.reciprocals[a] = 1 / length
        active.atoms[a], active.signs[a] = active.atoms[a + 1], active.signs[a + 1]
        active.values[a] = active.values[a + 1]
