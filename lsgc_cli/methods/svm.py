"""LIBLINEAR's default SVM, for all classes and folds at once.

Each class, against the rest, minimises ½‖w‖² + C Σᵢ max(0, 1 − yᵢ w·xᵢ)², without an intercept.
The solver is dual coordinate descent (Hsieh et al., 2008). The problems of all folds and classes
visit the rows in one order, so every update is a vector operation across problems. A row's sign
in a problem is ±1, or 0 where it is held out; its dual coefficient carries that sign.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.methods.search import Scores, Validation
from lsgc_cli.numerics.compute import inlined, kernel, shuffle
from lsgc_cli.numerics.lanes import (
    WIDTH,
    Lanes,
    fill,
    largest,
    load,
    magnitude,
    maximum,
    store,
    where_positive,
)
from lsgc_cli.numerics.panels import (
    TILE,
    add_tile,
    aligned_zeros,
    from_panels,
    multiply_tile,
    tile_of,
    to_panels,
)
from lsgc_cli.numerics.rows import compressed, count_filled, dense

VALIDATION_TOLERANCE = 0.05
"""On the projected gradient. LIBLINEAR stops at a spread of 0.1, about 0.05 either way."""
FIT_TOLERANCE = 1e-3
_MAX_EPOCHS = 1000
_RELAXATION = 1.35
"""Overshooting each update saves about a quarter of the epochs on overlapping codes."""


class SVM:
    """The solver for one matrix of codes. Each call trains on its first ``len(y)`` rows."""

    def __init__(self, codes: Matrix, C: float = 1.0) -> None:
        self.C = C
        n_rows, width = codes.shape
        filled = codes.nnz if sparse.issparse(codes) else count_filled(codes)
        # A sparse update costs several times more for each entry than a matrix product does.
        is_sparse = 6 * filled / n_rows < min(n_rows, 2 * width)
        self.codes: Matrix = compressed(codes) if is_sparse else np.ascontiguousarray(dense(codes))
        self.gram = np.empty((0, 0), np.float32)
        if not is_sparse:
            head = self.codes[: 2 * width]
            self.gram = head @ head.T

    def fit(self, y: Array, tol: float = FIT_TOLERANCE) -> Array:
        """Weights of shape (atoms, classes)."""
        duals, _ = self._solve(self._signs(y), tol)
        return self.codes[: len(y)].T @ duals

    def held_out_scores(self, y: Array, folds: Array, tol: float = VALIDATION_TOLERANCE) -> Array:
        """Each row's class scores from the model that was trained without its fold."""
        trains = folds[:, None] != np.arange(folds.max() + 1)
        signs = trains[:, :, None] * self._signs(y)[:, None, :]
        _, scores = self._solve(signs.reshape(len(y), -1), tol)
        return scores.reshape(signs.shape)[np.arange(len(y)), folds]

    def train(self, y: Array) -> Callable[[Matrix], Array]:
        weights = self.fit(y)
        return lambda codes: codes @ weights

    def validate(self, y: Array, folds: Array) -> Validation:
        """The loss is the mean squared hinge loss."""
        scores = self.held_out_scores(y, folds)
        loss = np.maximum(0, 1 - self._signs(y) * scores).astype(np.float64) ** 2
        # A fold that holds all the rows of a class leaves nothing to learn that class from.
        in_fold = np.zeros((folds.max() + 1, y.max() + 1), int)
        np.add.at(in_fold, (folds, y), 1)
        scores = np.where((in_fold < in_fold.sum(axis=0))[folds], scores, -np.inf)
        finite = Scores(np.maximum(scores, scores[np.isfinite(scores)].min()), False)
        return Validation(scores.argmax(axis=1), float(loss.mean()), scores=finite)

    def _signs(self, y: Array) -> Array:
        return (2 * np.eye(y.max() + 1, dtype=np.float32) - 1)[y]

    def _solve(self, signs: Array, tol: float) -> tuple[Array, Array]:
        """Dual coefficients and scores, both shaped like `signs`."""
        (n, problems), X, ridge = signs.shape, self.codes, np.float32(0.5 / self.C)
        signs = to_panels(signs)
        duals, scores = aligned_zeros(*signs.shape), aligned_zeros(*signs.shape)
        if n <= len(self.gram):
            _descend_dense(self.gram, True, signs, duals, duals, scores, ridge, tol)
        else:
            weights = aligned_zeros(len(signs), X.shape[1], WIDTH)
            if sparse.issparse(X):
                rows = X.indptr, X.indices, X.data
                _descend_sparse(rows, signs, duals, weights, scores, ridge, tol)
            else:
                _descend_dense(X, False, signs, duals, weights, scores, ridge, tol)
        return from_panels(duals, problems), from_panels(scores, problems)


@inlined
def _update(
    signs: Array, duals: Array, i: int, score: Lanes, square: float, ridge: float
) -> tuple[Lanes, Lanes]:
    """Minimise over row i's coefficients. Returns their changes, and projected gradients."""
    step = np.float32(_RELAXATION) / (square + ridge)
    sign, old = load(signs, (i, 0)), load(duals, (i, 0))
    new = old + (sign - score - ridge * old) * step
    new = where_positive(new * sign, new, 0)
    store(duals, (i, 0), new)
    return new - old, magnitude(new - old) * (np.float32(1) / step)


@kernel
def _descend_sparse(
    rows: tuple[Array, Array, Array],
    signs: Array,
    duals: Array,
    weights: Array,
    scores: Array,
    ridge: float,
    tol: float,
) -> None:
    """`rows` has the row starts, atoms and values of a CSR matrix."""
    starts, atoms, values = rows
    order, state = np.arange(signs.shape[1]), np.int64(1)
    squares = np.array([np.sum(values[starts[i] : starts[i + 1]] ** 2) for i in order], np.float32)
    for _ in range(_MAX_EPOCHS):
        state, worst = shuffle(order, state), fill(0)
        for i in order:
            for p in range(len(signs)):
                sign, dual, weight = signs[p], duals[p], weights[p]
                score = _sparse_score(rows, i, weight)
                change, gradient = _update(sign, dual, i, score, squares[i], ridge)
                worst = maximum(worst, gradient)
                for a in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                    place = (atoms[a], 0)
                    store(weight, place, load(weight, place) + values[a] * change)
        if largest(worst) < tol:
            break
    for p in range(len(signs)):
        for i in order:
            store(scores, (p, i, 0), _sparse_score(rows, i, weights[p]))


@inlined
def _sparse_score(rows: tuple[Array, Array, Array], i: int, weights: Array) -> Lanes:
    starts, atoms, values = rows
    # Two sums, so that an addition need not wait for the one before.
    score, other = fill(0), fill(0)
    for a in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
        score, other = other, score + values[a] * load(weights, (atoms[a], 0))
    return score + other


@kernel
def _descend_dense(
    rows: Array,
    is_gram: bool,
    signs: Array,
    duals: Array,
    model: Array,
    scores: Array,
    ridge: float,
    tol: float,
) -> None:
    """Scores are ``rows @ model``: the Gram matrix by the duals, or the codes by the weights.

    One product scores a tile of rows; each update then corrects the tile's later rows.
    """
    n_rows = signs.shape[1]
    order, state = np.arange(n_rows), np.int64(1)
    overlaps, changes = np.empty((TILE, TILE), np.float32), np.empty((TILE, WIDTH), np.float32)
    for _ in range(_MAX_EPOCHS):
        state, worst = shuffle(order, state), fill(0)
        for start in range(0, n_rows, TILE):
            tile, size = tile_of(order, start), min(TILE, n_rows - start)
            _find_overlaps(rows, is_gram, tile, overlaps)
            changes[:] = 0
            for p in range(len(signs)):
                sign, dual = signs[p], duals[p]
                products = multiply_tile(rows, tile, model[p])
                for a in range(size):
                    score = products[a]
                    for b in range(a):
                        score += overlaps[a, b] * load(changes, (b, 0))
                    change, gradient = _update(sign, dual, tile[a], score, overlaps[a, a], ridge)
                    store(changes, (a, 0), change)
                    worst = maximum(worst, gradient)
                if not is_gram:
                    add_tile(rows, tile, changes, model[p])
        if largest(worst) < tol:
            break
    for start in range(0, n_rows, TILE):
        tile = tile_of(order, start)
        for p in range(len(signs)):
            products = multiply_tile(rows, tile, model[p])
            for a in range(TILE):
                store(scores, (p, tile[a], 0), products[a])


@inlined
def _find_overlaps(rows: Array, is_gram: bool, tile: tuple[int, ...], overlaps: Array) -> None:
    """Fill the lower triangle with the inner products of the tile's codes."""
    for a in range(TILE):
        for b in range(a + 1):
            i, other, overlap = np.uint64(tile[a]), np.uint64(tile[b]), np.float32(0)
            if is_gram:
                overlap = rows[i, other]
            else:
                for j in range(rows.shape[1]):
                    overlap += rows[i, j] * rows[other, j]
            overlaps[a, b] = overlap
