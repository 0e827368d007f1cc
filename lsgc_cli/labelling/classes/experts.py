"""The experts, which are the base classifiers that a `Committee` stacks.

`EXPERTS` lists them. Each is a class whose constructor fits it, and which follows `FittedExpert`.
The two linear experts are in `linear`.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import inv, solve

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.classes.forest import Forest
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.classes.linear import Discriminant, SmoothedMeans
from lsgc_cli.labelling.classes.walked_rows import WalkedRows
from lsgc_cli.labelling.representation.graph import LENGTHS
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.rows import dense, unit_rows

_WALK_RIDGE = 0.3
"""The ridge of the walks' kernel regression, whose kernel is 1 on the diagonal."""
_GAUSSIAN_RIDGE = 0.1
"""The ridge of the Gaussian kernel regression, whose kernel is also 1 on the diagonal."""
_SCATTER_SHRINKAGE = 0.25
"""The share by which the Gaussian expert shrinks the within-class scatter towards the identity."""
_SQUARED_BANDWIDTH = 1.0
"""The Gaussian kernel's squared bandwidth, as a multiple of the labelled rows' total variance."""
_MAX_COUNTED_LABELS = 1000
"""More labelled rows than this shorten the walks no further. All batches of labels then use the
same lengths, so that their scores can be averaged."""
_N_TREES = 128
"""The number of trees in the forest that is fitted to all labelled rows."""
_N_TREES_PER_FOLD = 32
"""The number of trees in each of the forests that give the held-out scores."""


class FittedExpert(Protocol):
    """An expert that has been fitted to the labelled rows.

    Scores have shape (variants, rows, classes), and are centred: each row's sum to zero. Only the
    walks have more than one variant, namely one for each length.

    Attributes
    ----------
    held_out : array of shape (variants, labelled rows, classes)
        The labelled rows' scores, each from a model that saw no label of that row's fold.
    """

    held_out: Array

    def scores(self, rows: PlacedRows) -> Array: ...


class Expert(NamedTuple):
    """An expert's name, its class, and its weights before validation."""

    name: str
    fit: Callable[[Space, PlacedRows, Votes, bool], FittedExpert]
    """Takes the space, the labelled rows, their votes, and whether all classes count alike."""
    prior: float
    """The weight before validation, where the walks do not separate the classes cleanly."""
    text_prior: float
    """The weight that replaces `prior` for text and embeddings."""


class Walks:
    """Kernel ridge regression on the walked codes, with one variant for each length of walk.

    The kernel is the cosine between two rows' codes. Only the labelled rows' codes are computed.
    P is symmetric, so walking the regression's weights once gives the same scores as walking the
    code of every row that is to be predicted.
    """

    def __init__(self, space: Space, rows: PlacedRows, votes: Votes, balanced: bool) -> None:
        targets = votes.targets
        n_labelled, n_classes = targets.shape
        self._code_norms = space.graph.code_norms(n_classes, min(n_labelled, _MAX_COUNTED_LABELS))
        n_atoms, n_lengths = self._code_norms.shape
        lengths = LENGTHS[:n_lengths]
        # The ridge keeps even a perfect margin below 1, the more so with few labels per class.
        self._perfect_margin = 1 / (1 + _WALK_RIDGE * n_classes / n_labelled)
        self.held_out = np.zeros((n_lengths, n_labelled, n_classes))
        self._atom_scores = np.zeros((n_lengths, n_atoms, n_classes), np.float32)
        fold_masks = votes.fold_masks()
        walked_codes = space.cached(WalkedRows).codes(rows.first_step, lengths)
        for index, length in enumerate(lengths):
            codes = unit_rows(walked_codes[index].T)
            inverse = inv(codes @ codes.T + _WALK_RIDGE * np.eye(n_labelled))
            duals = inverse @ targets
            for held in fold_masks:
                # Kernel ridge has this closed form for a fold's residuals, so no refit is needed.
                residuals = np.linalg.solve(inverse[np.ix_(held, held)], duals[held])
                self.held_out[index, held] = targets[held] - residuals
            weights = codes.T @ duals.astype(np.float32)
            self._atom_scores[index] = space.graph.advance(weights, length)

    def scores(self, rows: PlacedRows) -> Array:
        n_lengths = len(self._atom_scores)
        return np.array([self._scores_at(rows.first_step, index) for index in range(n_lengths)])

    def margins(self, rows: PlacedRows) -> Array:
        """Return each length's *margin*: the median lead of a row's best class over its second.

        The margin is relative to a perfect one. It nears 1 if most rows lie in a region that the
        labels of one class have to themselves.
        """
        partitioned = np.partition(self.scores(rows), -2)
        leads = partitioned[:, :, -1] - partitioned[:, :, -2]
        return np.median(leads, axis=1) / self._perfect_margin

    def reach(self, first_step: Matrix, length_index: int) -> Array:
        """Return each row's highest class score, from the walk of `LENGTHS[length_index]` steps."""
        return self._scores_at(first_step, length_index).max(axis=1)

    def _scores_at(self, first_step: Matrix, length_index: int) -> Array:
        # A row's code is not computed, so its norm is estimated from those of its atoms' codes.
        norms = np.maximum(first_step @ self._code_norms[:, length_index], 1e-30)
        return first_step @ self._atom_scores[length_index] / norms[:, None]


class Gaussian:
    """Gaussian kernel ridge regression, in a metric that partly whitens the within-class scatter.

    It carries the prediction where the graph follows directions that have nothing to do with the
    classes.
    """

    def __init__(self, space: Space, rows: PlacedRows, votes: Votes, balanced: bool) -> None:
        Z, targets = rows.distance_features.astype(np.float64), votes.targets
        self.held_out = np.zeros((1, *targets.shape))
        for held in votes.fold_masks():
            self.held_out[0, held] = _GaussianRidge(Z[~held], targets[~held]).scores(Z[held])
        self._model = _GaussianRidge(Z, targets)

    def scores(self, rows: PlacedRows) -> Array:
        return self._model.scores(rows.distance_features)[None]


class _GaussianRidge:
    """One fit of the Gaussian expert to the rows Z. It solves in float64, and scores in float32."""

    def __init__(self, Z: Array, targets: Array) -> None:
        whitening = _within_class_whitening(Z, targets.argmax(axis=1), targets.shape[1])
        # The bandwidth is folded into the same matrix, which leaves the kernel as exp(−distance²).
        total_variance = (Z @ whitening).var(axis=0).sum()
        whitening /= np.sqrt(2 * _SQUARED_BANDWIDTH * total_variance) or 1.0
        self._centre = Z.mean(axis=0)
        whitened = (Z - self._centre) @ whitening
        gram = _gaussian_kernel(whitened, whitened) + _GAUSSIAN_RIDGE * np.eye(len(Z))
        duals = solve(gram, targets, assume_a="pos", check_finite=False)
        self._whitening = whitening.astype(np.float32)
        self._whitened_rows = whitened.astype(np.float32)
        self._duals = duals.astype(np.float32)

    def scores(self, Z: Array) -> Array:
        whitened = (Z - self._centre).astype(np.float32) @ self._whitening
        return _gaussian_kernel(whitened, self._whitened_rows) @ self._duals


def _within_class_whitening(Z: Array, y: Array, n_classes: int) -> Array:
    """Return a matrix that whitens the rows' shrunk scatter about the means of their classes y."""
    membership = np.eye(n_classes)[y]
    class_means = membership.T @ Z / np.maximum(membership.sum(axis=0), 1)[:, None]
    residuals = Z - membership @ class_means
    scatter, axes = np.linalg.eigh(residuals.T @ residuals)
    # With one row per class there is no scatter, and the metric stays Euclidean.
    scatter = scatter / scatter.mean() if scatter.mean() > 1e-20 else np.ones_like(scatter)
    return axes / np.sqrt((1 - _SCATTER_SHRINKAGE) * scatter + _SCATTER_SHRINKAGE)


def _gaussian_kernel(rows: Array, others: Array) -> Array:
    """Return exp(−squared distance) for each pair of one of the `rows` and one of the `others`."""
    exponents = rows @ (2 * others.T)
    exponents -= np.einsum("ij,ij->i", rows, rows)[:, None]
    exponents -= np.einsum("ij,ij->i", others, others)
    # The lower bound keeps out denormal numbers, which are slow.
    return np.exp(exponents.clip(-60, 0, out=exponents), out=exponents)


class Trees:
    """Extra trees on the raw values. They ignore units, and can find the few useful columns."""

    def __init__(self, space: Space, rows: PlacedRows, votes: Votes, balanced: bool) -> None:
        low, high = dense(rows.raw.min(axis=0)).ravel(), dense(rows.raw.max(axis=0)).ravel()
        self._varying_columns = np.flatnonzero(high > low)
        X, y = dense(rows.raw[:, self._varying_columns]), votes.majority
        n_classes = votes.counts.shape[1]
        self.held_out = np.zeros((1, *votes.counts.shape))
        for held in votes.fold_masks():
            forest = Forest(X[~held], y[~held], n_classes, _N_TREES_PER_FOLD)
            self.held_out[0, held] = forest.vote(X[held]) - 1 / n_classes
        self._forest = Forest(X, y, n_classes, _N_TREES)

    def scores(self, rows: PlacedRows) -> Array:
        shares = self._forest.vote(dense(rows.raw[:, self._varying_columns]))
        return (shares[None] - 1 / shares.shape[1]).astype(np.float32)


class ClassSizes:
    """Gives every row the same scores: log(1 + the class's number of labels), centred.

    These counts are not recomputed without each fold, so `held_out` has the same scores too.
    """

    def __init__(self, space: Space, rows: PlacedRows, votes: Votes, balanced: bool) -> None:
        log_counts = np.log(votes.counts.sum(axis=0, dtype=np.float32) + 1)
        self._scores = log_counts - log_counts.mean()
        self.held_out = self.scores(rows)

    def scores(self, rows: PlacedRows) -> Array:
        return np.broadcast_to(self._scores, (1, len(rows), len(self._scores)))


WALKS = "walks"
DISCRIMINANT = "discriminant"
EXPERTS = (
    Expert(WALKS, Walks, prior=0.5, text_prior=0.7),
    Expert("Gaussian", Gaussian, prior=0.55, text_prior=0.7),
    Expert("trees", Trees, prior=0.9, text_prior=0.2),
    Expert(DISCRIMINANT, Discriminant, prior=1.3, text_prior=0.2),
    Expert("smoothed means", SmoothedMeans, prior=0.1, text_prior=2.5),
    Expert("class sizes", ClassSizes, prior=0.25, text_prior=0.2),
)
"""The benchmark `classifier-ablation` measures what each expert gains, and `classifier-constants`
searches for better priors."""


def experts_for(space: Space) -> tuple[Expert, ...]:
    """Return all experts, except that text with given links gets no trees.

    On thousands of words the trees take half of the time, and beside links they add nothing.
    """
    if space.network is not None and space.features.embedded:
        return tuple(expert for expert in EXPERTS if expert.fit is not Trees)
    return EXPERTS
