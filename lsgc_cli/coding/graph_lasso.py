"""The lasso with a graph term, for `GraphSparseCoding`.

With its neighbours' codes aⱼ fixed, a row's code minimises

    ½‖x − cB‖² + penalty·‖c‖₁ + ½·pull·Σⱼ ‖c − aⱼ‖².

The pull spreads a code over hundreds of atoms, where factoring an active set is slow. It also
makes the problem well conditioned, so coordinate descent in random order converges quickly.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import blocks, kernel, shuffle

_MAX_EPOCHS = 500


class Problem(NamedTuple):
    gram: Array
    penalty: float
    pull: float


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
                columns=np.resize(rows.columns, size), values=np.resize(rows.values, size)
            )
        end, gained = _solve_rows(
            problem, correlations, rows, edges, anchors or rows, part.start, part.stop, end, tol
        )
        objective += gained
    new = slice(codes.nnz, end)
    parts = (rows.values[new], rows.columns[new], np.append(rows.starts, end) - codes.nnz)
    return sparse.csr_matrix(parts, codes.shape, copy=True), objective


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
    gram, penalty, pull = problem
    K = len(gram)
    code, gradient = np.empty(K, np.float32), np.empty(K, np.float32)
    earlier, later = np.empty(K, np.float32), np.empty(K, np.float32)
    objective = 0.0
    for i in range(first, last):
        code[:], earlier[:], later[:] = 0, 0, 0
        degree = edges.stops[i] - edges.starts[i]
        for other in edges.columns[edges.starts[i] : edges.stops[i]]:
            _add_row(earlier if other < i else later, anchors, other)
        _add_row(code, rows, i)
        for j in range(K):
            gradient[j] = correlations[i, j] + np.float32(pull) * (earlier[j] + later[j])
        for j in rows.columns[rows.starts[i] : rows.stops[i]]:
            _subtract(gradient, code[j], gram[j])
        _descend(gram, penalty, pull * degree, code, gradient, tol)
        rows.starts[i] = end
        for j in range(K):
            if code[j] != 0:
                rows.columns[end], rows.values[end] = j, code[j]
                end += 1
                fit = pull * (earlier[j] + later[j]) - gradient[j] - correlations[i, j]
                roughness = degree * code[j] - 2 * earlier[j]
                objective += 0.5 * code[j] * (fit + pull * roughness) + penalty * abs(code[j])
        rows.stops[i] = end
    return end, objective


@kernel
def _descend(
    gram: Array, penalty: float, ridge: float, code: Array, gradient: Array, tol: float
) -> None:
    """Coordinate descent, until no epoch gains `tol`. `gradient` is kept at q − Gc."""
    working = np.empty(len(code), np.int32)
    size, state, settled = 0, 1, True
    for _ in range(_MAX_EPOCHS):
        whole = settled
        if whole:
            size = 0
            for j in range(len(code)):
                working[size] = j
                size += (code[j] != 0) | (abs(gradient[j]) > penalty)
        state = shuffle(working[:size], state)
        gain, kept = 0.0, 0
        for a in range(size):
            j = working[a]
            curvature = gram[j, j] + ridge
            free = gradient[j] + gram[j, j] * code[j]
            new = np.sign(free) * max(abs(free) - penalty, 0.0) / max(curvature, 1e-30)
            saving = 0.5 * curvature * (new - code[j]) ** 2
            if saving * size > 0.1 * tol or (new == 0 and code[j] != 0):
                _subtract(gradient, np.float32(new) - code[j], gram[j])
                code[j] = new
                gain += saving
            working[kept] = j
            kept += code[j] != 0
        size, settled = kept, gain <= tol
        if settled and whole:
            break


@kernel
def _add_row(total: Array, rows: _Rows, i: int) -> None:
    for a in range(np.uint64(rows.starts[i]), np.uint64(rows.stops[i])):
        total[np.uint32(rows.columns[a])] += rows.values[a]


@kernel
def _subtract(total: Array, weight: float, row: Array) -> None:
    for j in range(len(total)):
        total[j] -= weight * row[j]
