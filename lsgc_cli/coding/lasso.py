"""The weighted lasso, solved row by row with an active set on the atoms' Gram matrix.

For atoms B, their Gram matrix G = BBᵀ and a row's correlations q = Bx, the code c minimises

    ½ cᵀGc − q·c + Σⱼ penaltyⱼ |cⱼ|,

which differs from ½‖x − cB‖² + Σⱼ penaltyⱼ |cⱼ| only by a constant. The active set holds the atoms
whose coefficients may differ from zero, each with a fixed sign. The solver repeats these steps
until no atom enters that set:

1. `_nominate` picks as candidates a few inactive atoms that violate the optimality condition
   |q − Gc|ⱼ ≤ penaltyⱼ. This screening of all atoms is done in float32.
2. `_admit` adds the candidates to the active set, and extends the Cholesky factor of that set's
   Gram matrix. The factor is kept in float64.
3. `_descend` moves toward the minimum for the active atoms and their signs, and drops each atom
   whose coefficient reaches zero on the way. This lowers the objective.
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

INFINITY = 1e30
"""Stands in for infinity, which fast-math kernels cannot use. As a penalty, it excludes an atom."""
_INDEX_BITS = 13
"""The number of low bits of a float32 violation in which `_nominate` packs its atom's index.

They must hold every index below `coding.base.MAX_ATOMS`. Each one is taken from the 23 bits of
precision by which violations are ranked.
"""
_TOLERANCE = 5e-7
"""For an atom of unit length, a smaller violation is only float32's rounding, and is ignored."""

# The remaining constants were set by judgement.
_MIN_PIVOT_SHARE = 1e-10
"""A squared pivot is raised to this share of its atom's squared length, to keep U invertible."""
_DEPENDENT_PIVOT_SHARE = 1e-6
"""An atom whose squared pivot is at most this share counts as a combination of the active atoms."""
_MAX_CANDIDATES = 16
"""The most atoms that one screening nominates."""
_N_TIERS = 5
"""The number of classes of magnitude into which a warm start's coefficients are sorted."""
_FIRST_CAPACITY = 64
"""The number of active atoms for which the Cholesky factor has room at first."""


class Lasso:
    """The solver for one dictionary, of shape (atoms, features).

    Attributes
    ----------
    atoms : float32 array of shape (atoms, features)
    gram, gram_float32 : arrays of shape (atoms, atoms)
        The Gram matrix G of those atoms, in float64 and in float32.
    """

    def __init__(self, atoms: Array) -> None:
        check_count(len(atoms), "the number of the lasso's atoms", most=2**_INDEX_BITS)
        self.atoms = atoms.astype(np.float32)
        self._products = Products(self.atoms)
        atoms_float64 = self.atoms.astype(np.float64)
        self.gram = atoms_float64 @ atoms_float64.T
        self._padded_gram = padded(self.gram)
        self.gram_float32 = self._padded_gram[:, : len(atoms)]

    def correlate(self, X: Array) -> Array:
        """Return the correlations q of float32 rows, as an array of shape (rows, atoms)."""
        return self._products.of(X)

    def solve(
        self, correlations: Array, penalties: Array | float, start: Matrix | None = None
    ) -> Matrix:
        """Return, as CSR, the code c that minimises ½ cᵀGc − q·c + Σⱼ penaltyⱼ |cⱼ| for each row.

        `correlations` comes from `correlate`. `penalties` is one number, or an array of the same
        shape. `start` is an optional warm start: CSR codes that are near the solution, such as
        those on the atoms before their last update.
        """
        if np.ndim(penalties) == 0:
            penalties = np.full((1, len(self.atoms)), penalties)
        if start is None:
            start = sparse.csr_matrix(correlations.shape, dtype=np.float32)
        csr_arrays = _solve(
            self.gram,
            self._padded_gram,
            np.ascontiguousarray(correlations),
            np.ascontiguousarray(penalties, np.float32),
            (start.data, start.indices, start.indptr),
        )
        codes = sparse.csr_matrix(csr_arrays, correlations.shape)
        codes.sort_indices()
        return codes


class _ActiveSet(NamedTuple):
    """The work arrays for one row's active set, whose size is passed around as `size`.

    Let UᵀU be the Cholesky factorisation of the active atoms' Gram matrix. With their signs fixed,
    the coefficients at the minimum solve UᵀU·target = q − signs·penalty.

    `atoms`, `signs` and `values` describe the active atoms in their first `size` entries. The
    candidates follow directly after those.
    """

    atoms: Array
    signs: Array
    values: Array
    """The current coefficients."""
    factor: Array
    """U, which is upper triangular."""
    reciprocals: Array
    """1 / diag(U)."""
    forward: Array
    """The result of forward substitution, which solves Uᵀ·forward = q − signs·penalty."""
    target: Array
    """The coefficients at the minimum, which solve U·target = forward."""
    new_columns: Array
    """The columns that up to `WIDTH_64` candidates would add to U, one in each lane."""
    column_products: Array
    """Row 0 has each new column's inner product with `forward`, and row 1 that with itself."""


@kernel
def _solve(
    gram: Array, padded_gram: Array, correlations: Array, penalties: Array, start: tuple[Array, ...]
) -> tuple[Array, Array, Array]:
    """Solve the lasso for every row, and return the codes' CSR arrays: values, atoms, row starts.

    `penalties` has a row for each row of `correlations`, or a single row that they all share.
    """
    n_rows, n_atoms = correlations.shape
    neg_gradient = aligned_vectors(1, padded_gram.shape[1])[0]
    keys = np.empty(_MAX_CANDIDATES, np.int32)
    values, atoms = np.empty(n_rows * n_atoms, np.float32), np.empty(n_rows * n_atoms, np.int32)
    starts = np.zeros(n_rows + 1, np.int32)
    max_iterations = 100 + 10 * n_atoms  # A safeguard, in case rounding makes the steps cycle.
    i = np.int64(0)
    capacity = _FIRST_CAPACITY // 2
    while i < n_rows:
        # A small factor stays in the cache. A row that outgrows it starts again with a larger one.
        capacity *= 2
        active = _empty_active_set(n_atoms, capacity)
        while i < n_rows:
            q, penalty = correlations[i], penalties[i if len(penalties) > 1 else 0]
            size = np.int64(0)
            candidates_end = _warm_start(start, i, active)
            for iteration in range(max_iterations):
                if candidates_end > capacity:
                    break
                grown_size = _admit(gram, q, penalty, active, size, candidates_end)
                # The first iteration only takes in the warm start, and has screened nothing yet.
                if iteration > 0 and grown_size == size:
                    break
                size = _descend(active, grown_size)
                _update_neg_gradient(padded_gram, q, active, size, neg_gradient)
                candidates_end = _nominate(penalty, neg_gradient, keys, active, size)
            if candidates_end > capacity:
                break
            for a in range(size):
                atoms[starts[i] + a], values[starts[i] + a] = active.atoms[a], active.values[a]
            starts[i + 1] = starts[i] + size
            i += 1
    return values[: starts[-1]].copy(), atoms[: starts[-1]].copy(), starts


@inlined
def _empty_active_set(n_atoms: int, capacity: int) -> _ActiveSet:
    """Return an empty active set whose Cholesky factor has room for `capacity` atoms."""
    length = n_atoms + _MAX_CANDIDATES
    capacity = min(capacity, length)
    work = np.zeros((5, length))
    # Each row has room for a `Lanes` to run over its end. One more entry keeps the row length from
    # being a round number, with which a column's entries would compete for the same cache set.
    factor = np.zeros((capacity, capacity + WIDTH_64 + 1))
    lanes = aligned_vectors(capacity + 2, 2 * WIDTH_64).view(np.float64)
    atoms = np.empty(length, np.uint64)
    return _ActiveSet(
        atoms=atoms,
        signs=work[0],
        values=work[1],
        factor=factor,
        reciprocals=work[2],
        forward=work[3],
        target=work[4],
        new_columns=lanes[2:],
        column_products=lanes[:2],
    )


@inlined
def _warm_start(start: tuple[Array, ...], i: int, active: _ActiveSet) -> int:
    """Make candidates of the atoms in row i of the CSR matrix `start`, and return their number.

    The largest coefficients come first. Small ones are the likeliest to be dropped, and dropping
    costs least at the end of the factor. A rough order is enough: the first tier has those above
    the mean magnitude, each further tier halves that bound, and the last has all the rest.
    """
    values, atoms, starts = start
    size = 0
    upper, lower = INFINITY, 0.0
    for a in range(starts[i], starts[i + 1]):
        lower += abs(values[a]) / (starts[i + 1] - starts[i])
    for tier in range(_N_TIERS):
        for a in range(starts[i], starts[i + 1]):
            # Every atom is written, and only one of this tier advances the count. This avoids a
            # branch that cannot be predicted.
            active.atoms[size], active.values[size] = atoms[a], values[a]
            active.signs[size] = 1.0 if values[a] > 0 else -1.0
            size += (lower < abs(values[a])) & (abs(values[a]) <= upper)
        upper = lower
        lower = lower / 2 if tier < _N_TIERS - 2 else 0.0
    return size


@inlined
def _update_neg_gradient(
    padded_gram: Array, q: Array, active: _ActiveSet, size: int, neg_gradient: Array
) -> None:
    """Set `neg_gradient` to q − Gc for inactive atoms, and to zero for active ones."""
    for j in range(len(q)):
        neg_gradient[j] = q[j]
    subtract_rows(neg_gradient, padded_gram, active.atoms[:size], active.values)
    for a in range(size):
        neg_gradient[active.atoms[a]] = 0


@inlined
def _nominate(
    penalty: Array, neg_gradient: Array, keys: Array, active: _ActiveSet, size: int
) -> int:
    """List candidates after the active atoms, worst violator first, and return where they end.

    An atom's violation is |q − Gc| − penalty. The atoms are cut into groups, and each group's
    worst violator is a candidate. The larger the active set already is, the more groups there are.
    `keys` is work space.
    """
    n_atoms = len(penalty)
    n_groups = 1
    while 4 * n_groups <= size and n_groups < _MAX_CANDIDATES:
        n_groups *= 2
    group_size = (n_atoms + n_groups - 1) // n_groups
    # Positive floats order as their bits do. With the atom's index in the low bits, an integer
    # maximum, which vectorises, finds both the worst violation and its atom.
    index_mask = np.int32(2**_INDEX_BITS - 1)
    for group in range(n_groups):
        key = np.int32(0)
        for j in range(uint64(group * group_size), uint64(min(n_atoms, (group + 1) * group_size))):
            bits = np.float32(abs(neg_gradient[j]) - penalty[j]).view(np.int32)
            key = max(key, np.int32((bits & ~index_mask) | np.int32(j)))
        # Insert the key so that `keys` stays in falling order.
        place = group
        while place > 0 and keys[place - 1] < key:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key
    for group in range(n_groups):
        if keys[group] <= index_mask:  # No violation is left.
            break
        atom = uint64(keys[group] & index_mask)
        active.atoms[size], active.values[size] = atom, 0.0
        active.signs[size] = 1.0 if neg_gradient[atom] > 0 else -1.0
        size += 1
    return size


@inlined
def _admit(
    gram: Array, q: Array, penalty: Array, active: _ActiveSet, size: int, candidates_end: int
) -> int:
    """Add the candidates to the active set in turn, and return the set's new size.

    A candidate from a warm start, which has a coefficient, enters if it is linearly independent of
    the active atoms. Any other enters if it still violates the optimality condition at the minimum
    for the atoms before it.
    """
    atoms, signs, values = active.atoms, active.signs, active.values
    products = active.column_products
    for first in range(size, candidates_end, WIDTH_64):
        count = min(WIDTH_64, candidates_end - first)
        _find_new_columns(gram, active, size, first, count)
        for lane in range(count):
            atom, sign, value = atoms[first + lane], signs[first + lane], values[first + lane]
            squared_length = gram[atom, atom]
            excess = q[atom] - products[0, lane] - sign * penalty[atom]
            # The squared pivot is the atom's squared distance from the span of the active atoms.
            squared_pivot = max(
                squared_length - products[1, lane], _MIN_PIVOT_SHARE * squared_length
            )
            is_dependent = squared_pivot <= _DEPENDENT_PIVOT_SHARE * squared_length
            if value != 0:
                enters = not is_dependent
            else:
                enters = sign * excess > _TOLERANCE * np.sqrt(squared_length)
            if enters:
                atoms[size], signs[size], values[size] = atom, sign, value
                _extend_factor(gram, active, size, first, lane, count, excess, squared_pivot)
                size += 1
                if is_dependent:
                    # One of the active atoms must leave before more enter.
                    return size
    return size


@inlined
def _find_new_columns(gram: Array, active: _ActiveSet, size: int, first: int, count: int) -> None:
    """Set `new_columns` and `column_products` for the `count` candidates from `first` on.

    A candidate's column u solves Uᵀu = g, where g has its inner products with the active atoms.
    """
    columns, atoms = active.new_columns, active.atoms
    for a in range(size):
        store(columns, (a, 0), 0)
    for lane in range(count):
        atom = atoms[first + lane]
        for a in range(size):
            columns[a, lane] = gram[atom, atoms[a]]
    solve_transposed(active.factor, active.reciprocals, size, columns)
    with_forward, with_itself = fill_64(0), fill_64(0)
    for a in range(size):
        row = load(columns, (a, 0))
        with_forward += row * active.forward[a]
        with_itself += row * row
    store(active.column_products, (0, 0), with_forward)
    store(active.column_products, (1, 0), with_itself)


@inlined
def _extend_factor(
    gram: Array,
    active: _ActiveSet,
    size: int,
    first: int,
    lane: int,
    count: int,
    excess: float,
    squared_pivot: float,
) -> None:
    """Append the new column in `lane` to U, and extend `forward` by one entry.

    The candidates in the later lanes now face one more active atom, so their columns each gain an
    entry too. `excess` is the entering atom's entry of q − Gc − signs·penalty.
    """
    columns, products = active.new_columns, active.column_products
    pivot = np.sqrt(squared_pivot)
    store(columns, (size, 0), 0)
    for later in range(lane + 1, count):
        columns[size, later] = gram[active.atoms[size], active.atoms[first + later]]
    # Two sums take turns, so that an addition need not wait for the one before.
    one_sum, other_sum = fill_64(0), fill_64(0)
    for a in range(size):
        entry = columns[a, uint64(lane)]
        active.factor[a, size] = entry
        one_sum, other_sum = other_sum, one_sum + entry * load(columns, (a, 0))
    active.factor[size, size], active.reciprocals[size] = pivot, 1 / pivot
    active.forward[size] = excess / pivot
    row = (load(columns, (size, 0)) - one_sum - other_sum) * (1 / pivot)
    store(columns, (size, 0), row)
    store(products, (0, 0), load(products, (0, 0)) + row * active.forward[size])
    store(products, (1, 0), load(products, (1, 0)) + row * row)


@inlined
def _descend(active: _ActiveSet, size: int) -> int:
    """Move the coefficients to the minimum over the active atoms, and return the set's new size.

    If a coefficient would change its sign on the way, the step ends where it reaches zero. Its
    atom is dropped, and the minimum is found again.
    """
    target, values = active.target, active.values
    while True:
        step = 1.0
        leaving = -1
        solve_upper(active.factor, active.reciprocals, size, active.forward, target)
        for a in range(size - 1, -1, -1):
            if target[a] * active.signs[a] < 0:
                step_to_zero = values[a] / (values[a] - target[a])
                if step_to_zero < step or leaving < 0:
                    step, leaving = step_to_zero, a
        for a in range(size):
            values[a] += step * (target[a] - values[a])
        if leaving < 0:
            return size
        _drop(active, size, np.int64(leaving))
        size -= 1


@inlined
def _drop(active: _ActiveSet, size: int, leaving: int) -> None:
    """Remove the active atom at the position `leaving`.

    Its column is deleted from U, and Givens rotations make U triangular again.
    """
    factor, forward = active.factor, active.forward
    # Shift the later columns left. In the rows below `leaving`, the rotations do that as they go.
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
