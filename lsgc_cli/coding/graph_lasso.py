"""The lasso with a graph term, which `GraphSparseCoding` solves.

With the codes aⱼ of its neighbours fixed, a row's code c minimises

    ½‖x − cB‖² + penalty·‖c‖₁ + ½·smoothness·Σⱼ ‖c − aⱼ‖².

Up to a constant, that is an elastic net on the Gram matrix G = BBᵀ:

    ½ cᵀGc − linear·c + penalty·‖c‖₁ + ½·ridge·‖c‖²,

where linear = Bx + smoothness·Σⱼ aⱼ, and ridge = smoothness × the number of neighbours.

The graph term spreads a code over hundreds of atoms, for which the active-set solver in `lasso`
is slow. But it also makes the problem well conditioned, so coordinate descent in random order
converges quickly. An epoch is one round of that descent over a row's coefficients, and a sweep
solves every row once.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import inlined, kernel, row_slices, shuffle
from lsgc_cli.numerics.lanes import WIDTH, fill, largest, load, magnitude, maximum, store, total
from lsgc_cli.numerics.panels import aligned_vectors, padded, subtract_rows

# These constants were set by judgement.
_MAX_EPOCHS = 500
"""The most epochs that are spent on a row in one sweep."""
_MAX_NARROW_FEATURES = 64
"""The most features for which adding atoms is faster than adding rows of the Gram matrix."""
_MIN_ATOMS_PER_NARROW_FEATURE = 8
"""Adding atoms is used only if there are at least this many times as many atoms as features."""
_NEW_ROW_TOLERANCE = 1e-14
"""A new row is solved only once, so its descent goes on until an epoch gains no more than this."""
_SKIPPED_SHARE = 0.1
"""The updates that an epoch skips as too small gain at most this share of the tolerance in all."""
_MIN_CURVATURE = 1e-30
"""A floor that avoids dividing by zero, for an atom of length zero without a graph term."""


class Problem(NamedTuple):
    """The atoms and the weights of the objective, in the form that the kernels need.

    The descent keeps a running sum, from which it subtracts a row of `table` whenever a
    coefficient changes. There are two cases:

    - Usually `table` is the Gram matrix. The running sum is then linear − Gc, which is the
      negative gradient of the objective's first two terms.
    - *Narrow* atoms have so few features that they are quicker to subtract themselves. `table` is
      then B and the running sum is −cB. Each entry of the gradient takes one more inner product.
    """

    table: Array
    transposed_atoms: Array
    """Bᵀ if the atoms are narrow. Otherwise it has no rows, but is as wide as Bᵀ would be."""
    squared_lengths: Array
    """The diagonal of G."""
    penalty: np.float32
    smoothness: np.float32

    @classmethod
    def for_atoms(cls, atoms: Array, gram: Array, penalty: float, smoothness: float) -> Self:
        """Build the problem from float32 atoms and their float32 Gram matrix."""
        n_atoms, n_features = atoms.shape
        if n_features <= min(_MAX_NARROW_FEATURES, n_atoms // _MIN_ATOMS_PER_NARROW_FEATURE):
            table, transposed_atoms = padded(atoms), padded(atoms.T)
        else:
            table, transposed_atoms = padded(gram), padded(gram[:0])
        weights = np.float32(penalty), np.float32(smoothness)
        return cls(table, transposed_atoms, gram.diagonal().copy(), *weights)


class _SparseRows(NamedTuple):
    """A CSR matrix whose rows can be moved one by one. Row i lies at ``starts[i]:stops[i]``."""

    starts: Array
    stops: Array
    columns: Array
    values: Array


def sweep(
    problem: Problem, correlations: Array, codes: Matrix, graph: Matrix, tol: float
) -> tuple[Matrix, float]:
    """Solve each row in turn, starting from `codes`, against its neighbours' latest codes.

    `correlations` is XBᵀ, and `graph` is the rows' symmetric CSR adjacency matrix, whose Laplacian
    is L. A row is done once an epoch lowers its objective by no more than `tol`. Returns the new
    codes C, and the value of

        ½‖X − CB‖² + penalty·‖C‖₁ + ½·smoothness·tr(CᵀLC) − ½‖X‖².
    """
    return _solve_all_rows(problem, correlations, codes, graph, None, tol)


def solve_new_rows(
    problem: Problem, correlations: Array, start: Matrix, graph: Matrix, fitted_codes: Matrix
) -> Matrix:
    """Return the codes of new rows, each solved against the fixed codes of its fitted neighbours.

    `graph` has shape (new rows, fitted rows), and the descent begins at the CSR codes `start`.
    """
    fixed_codes = _as_sparse_rows(fitted_codes)
    return _solve_all_rows(problem, correlations, start, graph, fixed_codes, _NEW_ROW_TOLERANCE)[0]


def _as_sparse_rows(matrix: Matrix) -> _SparseRows:
    starts, stops = matrix.indptr[:-1].astype(np.int64), matrix.indptr[1:].astype(np.int64)
    return _SparseRows(starts, stops, matrix.indices, matrix.data.astype(np.float32, copy=False))


def _solve_all_rows(
    problem: Problem,
    correlations: Array,
    start: Matrix,
    graph: Matrix,
    fixed_codes: _SparseRows | None,
    tol: float,
) -> tuple[Matrix, float]:
    """Solve every row once, and return the codes and the objective as `sweep` does.

    The neighbours' codes come from `fixed_codes` or, if that is None, from the rows being solved.
    Each new code is written after the old ones, in buffers that grow as they fill.
    """
    codes, edges = _as_sparse_rows(start), _as_sparse_rows(graph)
    end = start.nnz
    objective = 0.0
    for rows in row_slices(start.shape[0]):
        needed = end + correlations[rows].size
        if needed > len(codes.values):
            # To avoid copying often, leave room for the new codes to be 1.5 times the old ones.
            size = max(needed, 3 * end // 2, 5 * start.nnz // 2)
            codes = codes._replace(
                columns=_grown(codes.columns[:end], size), values=_grown(codes.values[:end], size)
            )
        neighbor_codes = codes if fixed_codes is None else fixed_codes
        end, objective_of_rows = _solve_rows(
            problem, correlations, codes, edges, neighbor_codes, rows.start, rows.stop, end, tol
        )
        objective += objective_of_rows
    new = slice(start.nnz, end)
    row_starts = np.append(codes.starts, end) - start.nnz
    csr_arrays = (codes.values[new], codes.columns[new], row_starts)
    return sparse.csr_matrix(csr_arrays, start.shape, copy=True), objective


def _grown(values: Array, size: int) -> Array:
    """Return a copy of length `size`. Its tail is left untouched, and so takes no memory yet."""
    grown = np.empty(size, values.dtype)
    grown[: len(values)] = values
    return grown


@kernel
def _solve_rows(
    problem: Problem,
    correlations: Array,
    codes: _SparseRows,
    edges: _SparseRows,
    neighbor_codes: _SparseRows,
    first_row: int,
    stop_row: int,
    end: int,
    tol: float,
) -> tuple[int, float]:
    """Solve a range of rows, and write their new codes into the buffers of `codes` from `end` on.

    Returns the buffers' new end, and these rows' share of the objective. An edge's cross term is
    counted at the later of its two rows, when both codes are final. That is why the codes of a
    row's earlier and later neighbours are summed apart.
    """
    table, transposed_atoms, squared_lengths, penalty, smoothness = problem
    n_atoms = len(squared_lengths)
    is_narrow = len(transposed_atoms) > 0
    work = aligned_vectors(5, transposed_atoms.shape[1])
    code, linear, neg_gradient, earlier, later = work[0], work[1], work[2], work[3], work[4]
    running = aligned_vectors(1, table.shape[1])[0] if is_narrow else neg_gradient
    working_set = np.empty(len(code), np.uint32)
    features = np.arange(len(transposed_atoms))
    objective = 0.0
    for i in range(first_row, stop_row):
        # Set up this row's problem, starting from its old code.
        code[:], earlier[:], later[:], running[:] = 0, 0, 0, 0
        degree = edges.stops[i] - edges.starts[i]
        for other in edges.columns[edges.starts[i] : edges.stops[i]]:
            _add_row(earlier if other < i else later, neighbor_codes, other)
        _add_row(code, codes, i)
        for j in range(n_atoms):
            entry = correlations[i, j] + smoothness * (earlier[j] + later[j])
            neg_gradient[j], linear[j] = entry, entry
        old = slice(codes.starts[i], codes.stops[i])
        subtract_rows(running, table, codes.columns[old], codes.values[old])
        ridge = np.float32(smoothness * degree)

        size = _descend(
            problem, ridge, linear, code, running, neg_gradient, working_set, features, tol
        )

        # Store the new code, and add its terms to the objective.
        codes.starts[i] = end
        for j in working_set[:size]:
            codes.columns[end], codes.values[end] = j, code[j]
            end += 1
            slope = _neg_gradient_at(table, is_narrow, linear, running, j)
            fit = smoothness * (earlier[j] + later[j]) - slope - correlations[i, j]  # (Gc − 2Bx)ⱼ
            roughness = degree * code[j] - 2 * earlier[j]
            objective += 0.5 * code[j] * (fit + smoothness * roughness) + penalty * abs(code[j])
        codes.stops[i] = end
    return end, objective


@inlined
def _descend(
    problem: Problem,
    ridge: float,
    linear: Array,
    code: Array,
    running: Array,
    neg_gradient: Array,
    working_set: Array,
    features: Array,
    tol: float,
) -> int:
    """Minimise ½ cᵀGc − linear·c + penalty·‖c‖₁ + ½·ridge·‖c‖² over `code`, in place.

    Epochs of coordinate descent run over a working set of atoms, which an atom leaves when its
    coefficient is zero. Once an epoch gains no more than `tol`, all atoms are screened for a new
    working set. The descent ends when the first epoch on a new set gains no more than `tol` either.

    `running` is the sum that `Problem` describes. Unless the atoms are narrow, it is the same array
    as `neg_gradient`. `features` lists 0, 1, 2 and so on, for each feature of narrow atoms.

    Returns the number of atoms in the code, and leaves them at the start of `working_set`.
    """
    table, transposed_atoms, squared_lengths, penalty, _ = problem
    is_narrow = len(transposed_atoms) > 0
    size = 0
    random_state = np.int64(1)
    has_converged = True
    for _ in range(_MAX_EPOCHS):
        is_new_set = has_converged
        if is_new_set:
            if is_narrow:
                for j in range(len(linear)):
                    neg_gradient[j] = linear[j]
                subtract_rows(neg_gradient, transposed_atoms, features, -running)
            size = _fill_working_set(code, neg_gradient, penalty, working_set)
        random_state = shuffle(working_set[:size], random_state)
        epoch_gain = np.float32(0)
        n_kept = 0
        least_gain = np.float32(_SKIPPED_SHARE * tol / max(size, 1))
        for j in working_set[:size]:
            old = code[j]
            curvature = max(squared_lengths[j] + ridge, np.float32(_MIN_CURVATURE))
            # The best coefficient is the soft threshold of z, divided by the curvature.
            z = _neg_gradient_at(table, is_narrow, linear, running, j) + squared_lengths[j] * old
            new = (z - min(max(z, -penalty), penalty)) * (np.float32(1) / curvature)
            gain = np.float32(0.5) * curvature * (new - old) * (new - old)
            if gain > least_gain or (new == 0 and old != 0):
                for f in range(0, len(running), WIDTH):
                    store(running, (f,), load(running, (f,)) - (new - old) * load(table, (j, f)))
                code[j] = new
                epoch_gain += gain
            # Keep the atom if its coefficient is not zero, without an unpredictable branch.
            working_set[np.uint32(n_kept)] = j
            n_kept += code[j] != 0
        size = n_kept
        has_converged = bool(epoch_gain <= tol)
        if has_converged and is_new_set:
            break
    return size


@inlined
def _neg_gradient_at(table: Array, is_narrow: bool, linear: Array, running: Array, j: int) -> float:
    """Return entry j of linear − Gc, from the running sum that `Problem` describes."""
    if not is_narrow:
        return running[j]
    products = fill(0)
    for f in range(0, len(running), WIDTH):
        products += load(running, (f,)) * load(table, (j, f))
    return linear[j] + total(products)


@inlined
def _fill_working_set(code: Array, neg_gradient: Array, penalty: float, working_set: Array) -> int:
    """List the atoms that are in the code or would enter it, and return their number."""
    size = 0
    for start in range(0, len(code), WIDTH):
        # One test of all lanes passes over `WIDTH` atoms of which none qualifies.
        coefficients = magnitude(load(code, (start,)))
        slopes = magnitude(load(neg_gradient, (start,)))
        if largest(maximum(coefficients, slopes - penalty)) > 0:
            for j in range(np.uint64(start), np.uint64(start + WIDTH)):
                # Only an atom that qualifies advances the count, which needs no branch.
                working_set[np.uint32(size)] = j
                size += (code[j] != 0) | (abs(neg_gradient[j]) > penalty)
    return size


@inlined
def _add_row(sums: Array, rows: _SparseRows, i: int) -> None:
    """Add sparse row i to the dense vector `sums`."""
    for a in range(np.uint64(rows.starts[i]), np.uint64(rows.stops[i])):
        sums[np.uint32(rows.columns[a])] += rows.values[a]
