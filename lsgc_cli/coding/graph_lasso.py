"""The lasso with a graph term, for `GraphSparseCoding`.

With its neighbours' codes aⱼ fixed, a row's code minimises

    ½‖x − cB‖² + penalty·‖c‖₁ + ½·pull·Σⱼ ‖c − aⱼ‖².

The pull spreads a code over hundreds of atoms, where factoring an active set is slow. It also
makes the problem well conditioned, so coordinate descent in random order converges quickly.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import blocks, inlined, kernel, shuffle
from lsgc_cli.numerics.lanes import WIDTH, fill, largest, load, magnitude, maximum, store, total
from lsgc_cli.numerics.panels import aligned_vectors, padded, subtract_rows

_MAX_EPOCHS = 500
_NARROW = 64
"""The most features for which adding atoms is faster than adding rows of the Gram matrix."""


class Problem(NamedTuple):
    """The descent keeps a sum of the rows of `table`, weighted by the code.

    `table` is the Gram matrix, so that the sum gives the gradient. But narrow atoms, with few
    features, are quicker to add themselves; an entry of the gradient then takes a product of the
    sum with an atom.
    """

    table: Array
    by_feature: Array
    """The atoms as columns if `table` holds atoms, and else empty."""
    squares: Array
    penalty: np.float32
    pull: np.float32

    @classmethod
    def on(cls, atoms: Array, gram: Array, penalty: float, pull: float) -> Self:
        is_narrow = atoms.shape[1] <= min(_NARROW, len(atoms) // 8)
        table = padded(atoms if is_narrow else gram)
        by_feature = padded(atoms.T if is_narrow else gram[:0])
        return cls(table, by_feature, gram.diagonal().copy(), np.float32(penalty), np.float32(pull))


class _Rows(NamedTuple):
    """Sparse rows, each of which can move: row i lies at ``starts[i]:stops[i]``."""

    starts: Array
    stops: Array
    columns: Array
    values: Array


def sweep(
    problem: Problem, correlations: Array, codes: Matrix, graph: Matrix, tol: float
) -> tuple[Matrix, float]:
    """Solve each row in turn, against its neighbours' latest codes.

    Returns the new codes and the whole objective less ½‖X‖².
    """
    return _rewrite(problem, correlations, codes, graph, None, tol)


def attach(
    problem: Problem, correlations: Array, codes: Matrix, graph: Matrix, anchors: Matrix
) -> Matrix:
    """Solve new rows, from the start `codes`, against the fixed codes that `graph` lists."""
    return _rewrite(problem, correlations, codes, graph, _as_rows(anchors), 1e-14)[0]


def _as_rows(matrix: Matrix) -> _Rows:
    starts, stops = matrix.indptr[:-1].astype(np.int64), matrix.indptr[1:].astype(np.int64)
    return _Rows(starts, stops, matrix.indices, matrix.data.astype(np.float32, copy=False))


def _rewrite(
    problem: Problem,
    correlations: Array,
    codes: Matrix,
    graph: Matrix,
    anchors: _Rows | None,
    tol: float,
) -> tuple[Matrix, float]:
    """New codes go after the old ones, in buffers that grow as they fill."""
    rows, edges, end, objective = _as_rows(codes), _as_rows(graph), codes.nnz, 0.0
    for part in blocks(codes.shape[0]):
        needed = end + correlations[part].size
        if needed > len(rows.values):
            size = max(needed, 3 * end // 2, 5 * codes.nnz // 2)
            rows = rows._replace(
                columns=_grown(rows.columns[:end], size), values=_grown(rows.values[:end], size)
            )
        end, gained = _solve_rows(
            problem, correlations, rows, edges, anchors or rows, part.start, part.stop, end, tol
        )
        objective += gained
    new = slice(codes.nnz, end)
    parts = (rows.values[new], rows.columns[new], np.append(rows.starts, end) - codes.nnz)
    return sparse.csr_matrix(parts, codes.shape, copy=True), objective


def _grown(values: Array, size: int) -> Array:
    """The rest is left untouched, and so takes no memory yet."""
    grown = np.empty(size, values.dtype)
    grown[: len(values)] = values
    return grown


@kernel
def _solve_rows(
    problem: Problem,
    correlations: Array,
    rows: _Rows,
    edges: _Rows,
    anchors: _Rows,
    first: int,
    last: int,
    end: int,
    tol: float,
) -> tuple[int, float]:
    """Returns the buffers' new end and the rows' share of the objective.

    An edge counts once in the objective, at the later of its rows, when both codes are final.
    """
    table, by_feature, squares, penalty, pull = problem
    K, is_narrow = len(squares), len(by_feature) > 0
    work = aligned_vectors(5, by_feature.shape[1])
    code, linear, gradient, earlier, later = work[0], work[1], work[2], work[3], work[4]
    running = aligned_vectors(1, table.shape[1])[0] if is_narrow else gradient
    working, features = np.empty(len(code), np.uint32), np.arange(len(by_feature))
    objective = 0.0
    for i in range(first, last):
        code[:], earlier[:], later[:], running[:] = 0, 0, 0, 0
        degree = edges.stops[i] - edges.starts[i]
        for other in edges.columns[edges.starts[i] : edges.stops[i]]:
            _add_row(earlier if other < i else later, anchors, other)
        _add_row(code, rows, i)
        for j in range(K):
            gradient[j] = linear[j] = correlations[i, j] + pull * (earlier[j] + later[j])
        own = slice(rows.starts[i], rows.stops[i])
        subtract_rows(running, table, rows.columns[own], rows.values[own])
        ridge = np.float32(pull * degree)
        size = _descend(problem, ridge, linear, code, running, gradient, working, features, tol)
        rows.starts[i] = end
        for j in working[:size]:
            rows.columns[end], rows.values[end] = j, code[j]
            end += 1
            slope = _slope(table, is_narrow, linear, running, j)
            fit = pull * (earlier[j] + later[j]) - slope - correlations[i, j]
            roughness = degree * code[j] - 2 * earlier[j]
            objective += 0.5 * code[j] * (fit + pull * roughness) + penalty * abs(code[j])
        rows.stops[i] = end
    return end, objective


@inlined
def _descend(
    problem: Problem,
    ridge: float,
    linear: Array,
    code: Array,
    running: Array,
    gradient: Array,
    working: Array,
    features: Array,
    tol: float,
) -> int:
    """Coordinate descent, until no epoch gains `tol`.

    `linear` is the correlations plus the neighbours' pull, and `running` is the sum that `Problem`
    describes. Unless the atoms are narrow, `running` and `gradient` are one array.

    Returns the number of atoms in the code, and leaves them at the start of `working`.
    """
    table, by_feature, squares, penalty, _ = problem
    is_narrow, zero = len(by_feature) > 0, np.float32(0)
    size, state, settled = 0, np.int64(1), True
    for _ in range(_MAX_EPOCHS):
        whole = settled
        if whole:
            if is_narrow:
                for j in range(len(linear)):
                    gradient[j] = linear[j]
                subtract_rows(gradient, by_feature, features, -running)
            size = _list_candidates(code, gradient, penalty, working)
        state = shuffle(working[:size], state)
        gain, kept, least = zero, 0, np.float32(0.1 * tol / max(size, 1))
        for j in working[:size]:
            old, curvature = code[j], max(squares[j] + ridge, np.float32(1e-30))
            free = _slope(table, is_narrow, linear, running, j) + squares[j] * old
            new = (free - min(max(free, -penalty), penalty)) * (np.float32(1) / curvature)
            saving = np.float32(0.5) * curvature * (new - old) * (new - old)
            if saving > least or (new == 0 and old != 0):
                for f in range(0, len(running), WIDTH):
                    store(running, (f,), load(running, (f,)) - (new - old) * load(table, (j, f)))
                code[j] = new
                gain += saving
            working[np.uint32(kept)] = j
            kept += code[j] != 0
        size, settled = kept, bool(gain <= tol)
        if settled and whole:
            break
    return size


@inlined
def _slope(table: Array, is_narrow: bool, linear: Array, running: Array, j: int) -> float:
    """Entry j of `linear` − Gc."""
    if not is_narrow:
        return running[j]
    products = fill(0)
    for f in range(0, len(running), WIDTH):
        products += load(running, (f,)) * load(table, (j, f))
    return linear[j] + total(products)


@inlined
def _list_candidates(code: Array, gradient: Array, penalty: float, working: Array) -> int:
    """List the atoms that are in the code or would enter it, and count them."""
    size = 0
    for start in range(0, len(code), WIDTH):
        in_code, slopes = magnitude(load(code, (start,))), magnitude(load(gradient, (start,)))
        if largest(maximum(in_code, slopes - penalty)) > 0:
            for j in range(np.uint64(start), np.uint64(start + WIDTH)):
                working[np.uint32(size)] = j
                size += (code[j] != 0) | (abs(gradient[j]) > penalty)
    return size


@inlined
def _add_row(sums: Array, rows: _Rows, i: int) -> None:
    for a in range(np.uint64(rows.starts[i]), np.uint64(rows.stops[i])):
        sums[np.uint32(rows.columns[a])] += rows.values[a]
