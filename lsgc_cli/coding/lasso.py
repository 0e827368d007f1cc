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
from lsgc_cli.numerics.compute import kernel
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
    """The active set. With UᵀU its Gram matrix, its minimum solves U·target = `forward`."""

    atoms: Array
    signs: Array
    values: Array
    factor: Array
    """U, upper triangular."""
    reciprocals: Array
    """1 / diag(U)."""
    forward: Array
    scratch: Array


@kernel
def _solve(
    gram: Array, screen: Array, correlations: Array, penalties: Array, start: tuple[Array, ...]
) -> tuple[Array, Array, Array]:
    """The codes' values, atoms and row starts."""
    n_rows, K = correlations.shape
    # The odd row length keeps a column of the factor from landing in one cache set.
    factor, work = np.empty((K, K + 9)), np.empty((5, K))
    active = _Active(np.empty(K, np.uint64), work[0], work[1], factor, work[2], work[3], work[4])
    gradient, keys = aligned_vectors(1, screen.shape[1])[0], np.empty(_GROUPS, np.int32)
    values, atoms = np.empty(n_rows * K, np.float32), np.empty(n_rows * K, np.int32)
    starts = np.zeros(n_rows + 1, np.int32)
    for i in range(n_rows):
        q, penalty = correlations[i], penalties[i if len(penalties) > 1 else 0]
        grown = _resume(gram, q, penalty, start, i, active)
        for _ in range(100 + 10 * K):
            size = _descend(active, grown)
            _screen(screen, q, active, size, gradient)
            grown = _admit(gram, q, penalty, gradient, keys, active, size)
            if grown == size:
                break
        for a in range(size):
            atoms[starts[i] + a], values[starts[i] + a] = active.atoms[a], active.values[a]
        starts[i + 1] = starts[i] + size
    return values[: starts[-1]].copy(), atoms[: starts[-1]].copy(), starts


@kernel
def _resume(
    gram: Array, q: Array, penalty: Array, start: tuple[Array, ...], i: int, active: _Active
) -> int:
    """Make row i of the CSR matrix `start` the active set, less any dependent atoms."""
    values, atoms, starts = start
    size = 0
    for a in range(starts[i], starts[i + 1]):
        atom, sign = uint64(atoms[a]), 1.0 if values[a] > 0 else -1.0
        explained, pivot = _project(gram, active, size, atom)
        if pivot > _DEPENDENT * gram[atom, atom]:
            _append(active, size, atom, sign, q[atom] - explained - sign * penalty[atom], pivot)
            active.values[size] = values[a]
            size += 1
    return size


@kernel
def _screen(screen: Array, q: Array, active: _Active, size: int, gradient: Array) -> None:
    """Set `gradient` to q − Gc for inactive atoms and to zero for active ones."""
    for j in range(len(q)):
        gradient[j] = q[j]
    subtract_rows(gradient, screen, active.atoms[:size], active.values)
    for a in range(size):
        gradient[active.atoms[a]] = 0


@kernel
def _admit(
    gram: Array,
    q: Array,
    penalty: Array,
    gradient: Array,
    keys: Array,
    active: _Active,
    size: int,
) -> int:
    """Append the worst violator of each group of atoms, if it still violates in its turn."""
    K = len(q)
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
        sign = 1.0 if gradient[atom] > 0 else -1.0
        explained, pivot = _project(gram, active, size, atom)
        excess = q[atom] - explained - sign * penalty[atom]
        if sign * excess > _TOLERANCE * np.sqrt(gram[atom, atom]):
            _append(active, size, atom, sign, excess, pivot)
            size += 1
            if pivot < _DEPENDENT * gram[atom, atom]:
                # One of the active atoms must leave before more enter.
                break
    return size


@kernel
def _project(gram: Array, active: _Active, size: int, atom: int) -> tuple[float, float]:
    """Leave an atom's column of the factor in `scratch`.

    Returns the part of its correlation that the active atoms explain, and its squared pivot.
    """
    column = active.scratch
    for a in range(size):
        column[a] = gram[atom, active.atoms[a]]
    solve_transposed(active.factor, active.reciprocals, size, column)
    explained, pivot = 0.0, gram[atom, atom]
    for a in range(size):
        explained += column[a] * active.forward[a]
        pivot -= column[a] * column[a]
    return explained, max(pivot, _SINGULAR * gram[atom, atom])


@kernel
def _append(
    active: _Active, size: int, atom: int, sign: float, excess: float, pivot: float
) -> None:
    """Make the atom that `_project` saw last active, with a coefficient of zero."""
    for a in range(size):
        active.factor[a, size] = active.scratch[a]
    root = np.sqrt(pivot)
    active.factor[size, size], active.reciprocals[size] = root, 1 / root
    active.forward[size] = excess / root
    active.atoms[size], active.signs[size], active.values[size] = atom, sign, 0.0


@kernel
def _descend(active: _Active, size: int) -> int:
    """Move to the minimum over the active atoms, dropping those that would change sign."""
    target, values = active.scratch, active.values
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
        _drop(active, size, leaving)
        size -= 1


@kernel
def _drop(active: _Active, size: int, leaving: int) -> None:
    """Delete a column of the factor, and make it triangular again by Givens rotations."""
    factor, forward, one = active.factor, active.forward, uint64(1)
    for a in range(leaving + 1):
        for b in range(uint64(leaving), uint64(size - 1)):
            factor[a, b] = factor[a, b + one]
    for a in range(leaving, size - 1):
        upper, lower = factor[a, a], factor[a + 1, a + 1]
        length = np.sqrt(upper * upper + lower * lower)
        cos, sin = upper / length, lower / length
        for b in range(uint64(a), uint64(size - 1)):
            upper, lower = factor[a, b], factor[a + 1, b + one]
            factor[a, b], factor[a + 1, b] = cos * upper + sin * lower, cos * lower - sin * upper
        upper, lower = forward[a], forward[a + 1]
        forward[a], forward[a + 1] = cos * upper + sin * lower, cos * lower - sin * upper
        active.reciprocals[a] = 1 / length
        active.atoms[a], active.signs[a] = active.atoms[a + 1], active.signs[a + 1]
        active.values[a] = active.values[a + 1]
