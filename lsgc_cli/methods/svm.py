"""A solver for LIBLINEAR's default SVM, which trains all classes and folds at once.

A *problem* is one class against the rest, without the rows of one fold. Each problem minimises
½‖w‖² + C Σᵢ max(0, 1 − yᵢ w·xᵢ)², without an intercept. The solver is dual coordinate descent
(Hsieh et al., 2008). All problems visit the rows in the same order, so every update is a vector
operation across problems.

The kernels share these names:

- `signs`: yᵢ in each problem, which is ±1, or 0 where row i is held out.
- `duals`: each row's dual coefficient in each problem, multiplied by its sign.
- `scores`: w·xᵢ in each problem. The kernels write them at the end.
- `ridge`: 1 / (2C), which the squared hinge loss adds to the diagonal of the Gram matrix.

The three arrays have the shape (panels, rows, WIDTH), where a panel is a group of WIDTH problems
that fills one `Lanes`. The weights have the shape (panels, atoms, WIDTH).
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
from lsgc_cli.numerics.rows import count_nonzero, dense, to_csr

VALIDATION_TOLERANCE = 0.05
"""The largest projected gradient at which cross-validation stops.

LIBLINEAR stops when the gradients span 0.1, which is about 0.05 either way.
"""
FIT_TOLERANCE = 1e-3
"""The same for the final fit, which is run only once and so can afford more precision."""
_MAX_EPOCHS = 1000
"""The limit on passes over the rows, which is also the default of scikit-learn's `LinearSVC`."""
_RELAXATION = 1.35
"""The factor by which each update overshoots.

On overlapping codes, it saves about a quarter of the epochs.
"""
_SPARSE_ENTRY_COST = 6
"""The rough cost of one entry in a sparse update, as a multiple of one in a matrix product."""


class SVM:
    """The solver for one matrix of codes. Each call trains on the first ``len(y)`` rows.

    It takes the cheapest of three routes. Very sparse codes update the weights entry by entry.
    Dense codes use their Gram matrix while there are at most twice as many rows as atoms, and
    otherwise update the weights by matrix products.
    """

    def __init__(self, codes: Matrix, C: float = 1.0) -> None:
        self.C = C
        n_rows, width = codes.shape
        filled = codes.nnz if sparse.issparse(codes) else count_nonzero(codes)
        is_sparse = _SPARSE_ENTRY_COST * filled / n_rows < min(n_rows, 2 * width)
        self.codes: Matrix = to_csr(codes) if is_sparse else np.ascontiguousarray(dense(codes))
        self.gram = np.empty((0, 0), np.float32)
        if not is_sparse:
            head = self.codes[: 2 * width]
            self.gram = head @ head.T

    def fit(self, y: Array, tol: float = FIT_TOLERANCE) -> Array:
        """Train on the class indices y, and return weights of shape (atoms, classes)."""
        duals, _ = self._solve(self._signs(y), tol)
        return self.codes[: len(y)].T @ duals

    def held_out_scores(self, y: Array, folds: Array, tol: float = VALIDATION_TOLERANCE) -> Array:
        """Return each row's class scores from the model that was trained without its fold."""
        is_training = folds[:, None] != np.arange(folds.max() + 1)
        # The shape is (rows, folds, classes), with zeros where a fold holds the row out.
        signs = is_training[:, :, None] * self._signs(y)[:, None, :]
        _, scores = self._solve(signs.reshape(len(y), -1), tol)
        return scores.reshape(signs.shape)[np.arange(len(y)), folds]

    def train(self, y: Array) -> Callable[[Matrix], Array]:
        """Train on the class indices y, and return a function from codes to class scores."""
        weights = self.fit(y)
        return lambda codes: codes @ weights

    def validate(self, y: Array, folds: Array) -> Validation:
        """Cross-validate on the given fold of each row. The loss is the mean squared hinge loss."""
        scores = self.held_out_scores(y, folds)
        loss = np.maximum(0, 1 - self._signs(y) * scores).astype(np.float64) ** 2
        # A fold that holds all the rows of a class leaves nothing to learn that class from.
        in_fold = np.zeros((folds.max() + 1, y.max() + 1), int)
        np.add.at(in_fold, (folds, y), 1)
        is_learnable = in_fold < in_fold.sum(axis=0)
        scores = np.where(is_learnable[folds], scores, -np.inf)
        # Metrics need finite scores, so they get the lowest finite one in place of -inf.
        lowest = scores[np.isfinite(scores)].min()
        finite = Scores(np.maximum(scores, lowest), are_probabilities=False)
        return Validation(scores.argmax(axis=1), float(loss.mean()), scores=finite)

    def _signs(self, y: Array) -> Array:
        """Return an array of shape (rows, classes), with 1 at each row's class and -1 elsewhere."""
        return (2 * np.eye(y.max() + 1, dtype=np.float32) - 1)[y]

    def _solve(self, signs: Array, tol: float) -> tuple[Array, Array]:
        """Solve a problem for each column of `signs`. Return duals and scores of that shape."""
        n_rows, n_problems = signs.shape
        X = self.codes
        ridge = np.float32(0.5 / self.C)
        signs = to_panels(signs)
        duals, scores = aligned_zeros(*signs.shape), aligned_zeros(*signs.shape)
        if n_rows <= len(self.gram):
            _descend_dense(self.gram, True, signs, duals, duals, scores, ridge, tol)
        else:
            weights = aligned_zeros(len(signs), X.shape[1], WIDTH)
            if sparse.issparse(X):
                rows = X.indptr, X.indices, X.data
                _descend_sparse(rows, signs, duals, weights, scores, ridge, tol)
            else:
                _descend_dense(X, False, signs, duals, weights, scores, ridge, tol)
        return from_panels(duals, n_problems), from_panels(scores, n_problems)


@inlined
def _update(
    signs: Array, duals: Array, i: int, score: Lanes, squared_norm: float, ridge: float
) -> tuple[Lanes, Lanes]:
    """Take one coordinate step on row i's dual coefficients, in one panel of problems.

    `score` is the row's current w·xᵢ, and `squared_norm` is xᵢ·xᵢ. Return the coefficients'
    changes, and the sizes of their projected gradients.
    """
    step = np.float32(_RELAXATION) / (squared_norm + ridge)
    sign, old = load(signs, (i, 0)), load(duals, (i, 0))
    new = old + (sign - score - ridge * old) * step
    # Project: a coefficient must have its row's sign, and is zero where the row is held out.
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
    """Run coordinate descent on sparse codes, and fill in `duals`, `weights` and `scores`.

    `rows` holds the `indptr`, `indices` and `data` of the codes' CSR matrix.
    """
    starts, atoms, values = rows
    order = np.arange(signs.shape[1])
    rng_state = np.int64(1)
    squared_norms = np.array(
        [np.sum(values[starts[i] : starts[i + 1]] ** 2) for i in order], np.float32
    )
    for _ in range(_MAX_EPOCHS):
        rng_state = shuffle(order, rng_state)
        max_gradient = fill(0)
        for i in order:
            for p in range(len(signs)):
                sign, dual, weight = signs[p], duals[p], weights[p]
                score = _sparse_score(rows, i, weight)
                change, gradient = _update(sign, dual, i, score, squared_norms[i], ridge)
                max_gradient = maximum(max_gradient, gradient)
                for a in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                    place = (atoms[a], 0)
                    store(weight, place, load(weight, place) + values[a] * change)
        if largest(max_gradient) < tol:
            break
    for p in range(len(signs)):
        for i in order:
            store(scores, (p, i, 0), _sparse_score(rows, i, weights[p]))


@inlined
def _sparse_score(rows: tuple[Array, Array, Array], i: int, weights: Array) -> Lanes:
    """Return w·xᵢ for one panel of problems."""
    starts, atoms, values = rows
    # Two sums take turns, so that an addition need not wait for the one before. The indices are
    # unsigned because numba tests every signed index for being negative.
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
    """Run coordinate descent on dense codes, and fill in `duals`, `model` and `scores`.

    The scores are ``rows @ model``. With `is_gram`, `rows` is the Gram matrix and `model` is the
    array `duals` itself. Otherwise `rows` holds the codes and `model` the weights.

    One product scores a tile of TILE rows. Each row's score is then corrected for the updates of
    the tile's earlier rows, so the result is that of visiting the rows one by one.
    """
    n_rows = signs.shape[1]
    order = np.arange(n_rows)
    rng_state = np.int64(1)
    tile_gram = np.empty((TILE, TILE), np.float32)
    changes = np.empty((TILE, WIDTH), np.float32)
    for _ in range(_MAX_EPOCHS):
        rng_state = shuffle(order, rng_state)
        max_gradient = fill(0)
        for start in range(0, n_rows, TILE):
            tile = tile_of(order, start)
            size = min(TILE, n_rows - start)
            _fill_tile_gram(rows, is_gram, tile, tile_gram)
            changes[:] = 0
            for p in range(len(signs)):
                sign, dual = signs[p], duals[p]
                products = multiply_tile(rows, tile, model[p])
                for a in range(size):
                    score = products[a]
                    for b in range(a):
                        score += tile_gram[a, b] * load(changes, (b, 0))
                    change, gradient = _update(sign, dual, tile[a], score, tile_gram[a, a], ridge)
                    store(changes, (a, 0), change)
                    max_gradient = maximum(max_gradient, gradient)
                if not is_gram:
                    add_tile(rows, tile, changes, model[p])
        if largest(max_gradient) < tol:
            break
    for start in range(0, n_rows, TILE):
        tile = tile_of(order, start)
        for p in range(len(signs)):
            products = multiply_tile(rows, tile, model[p])
            for a in range(TILE):
                store(scores, (p, tile[a], 0), products[a])


@inlined
def _fill_tile_gram(rows: Array, is_gram: bool, tile: tuple[int, ...], tile_gram: Array) -> None:
    """Fill the lower triangle of `tile_gram` with the inner products of the tile's codes."""
    for a in range(TILE):
        for b in range(a + 1):
            first, second = np.uint64(tile[a]), np.uint64(tile[b])
            product = np.float32(0)
            if is_gram:
                product = rows[first, second]
            else:
                for j in range(rows.shape[1]):
                    product += rows[first, j] * rows[second, j]
            tile_gram[a, b] = product
