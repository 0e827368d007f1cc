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
from lsgc_cli.methods.search import Validation
from lsgc_cli.numerics.compute import kernel, shuffle
from lsgc_cli.numerics.rows import dense

VALIDATION_TOLERANCE = 0.05
"""On the projected gradient. LIBLINEAR stops at a spread of 0.1, about 0.05 either way."""
FIT_TOLERANCE = 1e-3
_MAX_EPOCHS = 1000
_LANES = 16
_BLOCK = 64
_RELAXATION = 1.35
"""Overshooting each update saves about a quarter of the epochs on overlapping codes."""


class SVM:
    """The solver for one matrix of codes. Each call trains on its first ``len(y)`` rows."""

    def __init__(self, codes: Matrix, C: float = 1.0) -> None:
        self.C = C
        n_rows, width = codes.shape
        filled = codes.nnz if sparse.issparse(codes) else np.count_nonzero(codes != 0)
        # A sparse update costs several times more for each entry than a matrix product does.
        is_sparse = 8 * filled / n_rows < min(n_rows, 2 * width)
        self.codes: Matrix = sparse.csr_matrix(codes) if is_sparse else dense(codes)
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
        return lambda codes: (codes @ weights).argmax(axis=1)

    def validate(self, y: Array, folds: Array) -> Validation:
        """The loss is the mean squared hinge loss."""
        scores = self.held_out_scores(y, folds)
        loss = np.maximum(0, 1 - self._signs(y) * scores).astype(np.float64) ** 2
        # A fold that holds all the rows of a class leaves nothing to learn that class from.
        in_fold = np.zeros((folds.max() + 1, y.max() + 1), int)
        np.add.at(in_fold, (folds, y), 1)
        scores = np.where((in_fold < in_fold.sum(axis=0))[folds], scores, -np.inf)
        return Validation(scores.argmax(axis=1), float(loss.mean()))

    def _signs(self, y: Array) -> Array:
        return np.where(y[:, None] == np.arange(y.max() + 1), 1, -1).astype(np.float32)

    def _solve(self, signs: Array, tol: float) -> tuple[Array, Array]:
        """Dual coefficients and scores, both shaped like `signs`."""
        n, problems = signs.shape
        signs = np.pad(signs, ((0, 0), (0, -problems % _LANES)))
        duals, ridge, X = np.zeros_like(signs), np.float32(0.5 / self.C), self.codes
        if n <= len(self.gram):
            gram = np.ascontiguousarray(self.gram[:n, :n])
            _descend_dense(gram, True, signs, duals, duals, ridge, tol)
            return duals[:, :problems], gram @ duals[:, :problems]
        weights = np.zeros((X.shape[1], signs.shape[1]), np.float32)
        if sparse.issparse(X):
            _descend_sparse(X.indptr, X.indices, X.data, signs, duals, weights, ridge, tol)
        else:
            _descend_dense(X[:n], False, signs, duals, weights, ridge, tol)
        return duals[:, :problems], (X[:n] @ weights)[:, :problems]


@kernel
def _update(
    signs: Array, duals: Array, i: int, scores: Array, square: float, ridge: float, change: Array
) -> float:
    """Minimise over row i's coefficient in each problem. Returns the largest projected gradient."""
    step = np.float32(_RELAXATION / (square + ridge))
    zero, largest = np.float32(0), np.int32(0)
    for p in range(len(scores)):
        sign, old = signs[i, p], duals[i, p]
        new = old + (sign - scores[p] - ridge * old) * step
        new = new if new * sign > zero else zero
        duals[i, p], change[p] = new, new - old
        # Positive floats order as their bits do, and an integer maximum vectorises.
        largest = max(largest, np.float32(abs(new - old)).view(np.int32))
    return float(np.int32(largest).view(np.float32) / step)


@kernel
def _descend_sparse(
    starts: Array,
    atoms: Array,
    values: Array,
    signs: Array,
    duals: Array,
    weights: Array,
    ridge: float,
    tol: float,
) -> None:
    n_rows, problems = signs.shape
    order, state = np.arange(n_rows), 1
    scores, change = np.empty(problems, np.float32), np.empty(problems, np.float32)
    for _ in range(_MAX_EPOCHS):
        state, worst = shuffle(order, state), 0.0
        for i in order:
            scores[:] = 0
            square = np.float32(0)
            for a in range(starts[i], starts[i + 1]):
                atom, value = atoms[a], values[a]
                square += value * value
                for p in range(problems):
                    scores[p] += value * weights[atom, p]
            worst = max(worst, _update(signs, duals, i, scores, square, ridge, change))
            for a in range(starts[i], starts[i + 1]):
                atom, value = atoms[a], values[a]
                for p in range(problems):
                    weights[atom, p] += value * change[p]
        if worst < tol:
            break


@kernel
def _descend_dense(
    rows: Array, is_gram: bool, signs: Array, duals: Array, model: Array, ridge: float, tol: float
) -> None:
    """Scores are ``rows @ model``: the Gram matrix by the duals, or the codes by the weights.

    One product scores a block of rows; updates within the block correct its later rows.
    """
    n_rows, problems = signs.shape
    order, state = np.arange(n_rows), 1
    picked = np.empty((_BLOCK, rows.shape[1]), np.float32)
    changes = np.empty((_BLOCK, problems), np.float32)
    for _ in range(_MAX_EPOCHS):
        state, worst = shuffle(order, state), 0.0
        for start in range(0, n_rows, _BLOCK):
            members = order[start : start + _BLOCK]
            block = picked[: len(members)]
            for a in range(len(members)):
                i = members[a]
                for j in range(rows.shape[1]):
                    block[a, j] = rows[i, j]
            scores = np.dot(block, model)
            overlaps = block if is_gram else np.dot(block, block.T)
            for a in range(len(members)):
                column = members[a] if is_gram else a
                square = overlaps[a, column]
                gradient = _update(signs, duals, members[a], scores[a], square, ridge, changes[a])
                worst = max(worst, gradient)
                for b in range(a + 1, len(members)):
                    overlap = overlaps[b, column]
                    for p in range(problems):
                        scores[b, p] += overlap * changes[a, p]
            if not is_gram:
                moves = np.dot(block.T, changes[: len(members)])
                for j in range(len(model)):
                    for p in range(problems):
                        model[j, p] += moves[j, p]
        if worst < tol:
            break
