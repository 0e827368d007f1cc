"""The classifiers that `LSGCClassifier` weighs.

Each is fitted to the labelled rows as it is made. Its `scores` have shape (variants, rows,
classes), and are centred over the classes. Only the walks have several variants, one for each
length. `held_out` has such scores for the labelled rows, each from a model that saw no label of
that row's fold.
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
_GAUSSIAN_RIDGE = 0.1
_SHRINKAGE = 0.25
"""The Gaussian expert's metric is this share plain, and otherwise evens the scatter in classes."""
_BANDWIDTH = 1.0
"""Its squared bandwidth, as a share of the labelled rows' variance."""
_ALIKE_FROM = 1000
"""From so many labels on, the walks are equally long, so that groups of labels can be averaged."""
_TREES, _TREES_PER_FOLD = 128, 32


class Fitted(Protocol):
    held_out: Array

    def scores(self, rows: PlacedRows) -> Array: ...


class Expert(NamedTuple):
    name: str
    fit: Callable[[Space, PlacedRows, Votes, bool], Fitted]
    """From the labelled rows, their votes, and whether all classes are to count alike."""
    prior: float
    """Its weight before validation, where the walks do not part the classes cleanly."""
    text_prior: float
    """The same for text and embeddings."""


class Walks:
    """Kernel ridge on the codes after each length of walk. Only labelled rows are ever walked."""

    def __init__(self, space: Space, rows: PlacedRows, votes: Votes, balanced: bool) -> None:
        graph, first_step, targets = space.graph, rows.first_step, votes.targets
        self._code_norms = graph.code_norms(targets.shape[1], min(len(targets), _ALIKE_FROM))
        lengths = LENGTHS[: self._code_norms.shape[1]]
        # The ridge keeps even a perfect score below 1, the more so with few labels to a class.
        self._best_margin = 1 / (1 + _WALK_RIDGE * targets.shape[1] / len(targets))
        self.held_out = np.zeros((len(lengths), *targets.shape))
        self._votes = np.zeros((len(lengths), first_step.shape[1], targets.shape[1]), np.float32)
        folds = votes.held_rows()
        for e, walked in enumerate(space.cached(WalkedRows).of(first_step, lengths)):
            codes = unit_rows(walked.T)
            inverse = inv(codes @ codes.T + _WALK_RIDGE * np.eye(len(targets)))
            duals = inverse @ targets
            for held in folds:
                self.held_out[e, held] = targets[held] - np.linalg.solve(
                    inverse[np.ix_(held, held)], duals[held]
                )
            # P is symmetric, so walking the weights is as good as walking each row's code.
            self._votes[e] = graph.advance(codes.T @ duals.astype(np.float32), lengths[e])

    def scores(self, rows: PlacedRows) -> Array:
        return np.array([self._score(rows.first_step, e) for e in range(len(self._votes))])

    def margins(self, rows: PlacedRows) -> Array:
        """For each length, the median lead of a row's best class, as a share of a perfect one."""
        second, best = np.moveaxis(np.partition(self.scores(rows), -2)[:, :, -2:], 2, 0)
        return np.median(best - second, axis=1) / self._best_margin

    def reach(self, first_step: Matrix, expert: int) -> Array:
        """Each row's highest score from one of the experts."""
        return self._score(first_step, expert).max(axis=1)

    def _score(self, first_step: Matrix, expert: int) -> Array:
        norms = np.maximum(first_step @ self._code_norms[:, expert], 1e-30)
        return first_step @ self._votes[expert] / norms[:, None]


class Gaussian:
    """Gaussian kernel ridge, in a metric that partly evens out the scatter within classes.

    It carries the prediction where the graph follows directions that have nothing to do with the
    classes.
    """

    def __init__(self, space: Space, rows: PlacedRows, votes: Votes, balanced: bool) -> None:
        Z, targets = rows.distance_features.astype(np.float64), votes.targets
        self.held_out = np.zeros((1, *targets.shape))
        for held in votes.held_rows():
            self.held_out[0, held] = _GaussianModel(Z[~held], targets[~held]).scores(Z[held])
        self._model = _GaussianModel(Z, targets)

    def scores(self, rows: PlacedRows) -> Array:
        return self._model.scores(rows.distance_features)[None]


class _GaussianModel:
    def __init__(self, Z: Array, targets: Array) -> None:
        members = np.eye(targets.shape[1])[targets.argmax(axis=1)]
        residuals = Z - members @ (members.T @ Z / np.maximum(members.sum(axis=0), 1)[:, None])
        scatter, axes = np.linalg.eigh(residuals.T @ residuals)
        scatter = scatter / scatter.mean() if scatter.mean() > 1e-20 else np.ones_like(scatter)
        metric = axes / np.sqrt((1 - _SHRINKAGE) * scatter + _SHRINKAGE)
        metric /= np.sqrt(2 * _BANDWIDTH * (Z @ metric).var(axis=0).sum()) or 1.0
        self._centre = Z.mean(axis=0)
        fitted = (Z - self._centre) @ metric
        gram = _gaussian(fitted, fitted) + _GAUSSIAN_RIDGE * np.eye(len(Z))
        duals = solve(gram, targets, assume_a="pos", check_finite=False)
        self._metric, self._fitted, self._duals = (
            part.astype(np.float32) for part in (metric, fitted, duals)
        )

    def scores(self, Z: Array) -> Array:
        placed = (Z - self._centre).astype(np.float32) @ self._metric
        return _gaussian(placed, self._fitted) @ self._duals


def _gaussian(rows: Array, others: Array) -> Array:
    exponents = rows @ (2 * others.T)
    exponents -= np.einsum("ij,ij->i", rows, rows)[:, None]
    exponents -= np.einsum("ij,ij->i", others, others)
    # The lower bound keeps out denormals, which are slow.
    return np.exp(exponents.clip(-60, 0, out=exponents), out=exponents)


class Trees:
    """Extra trees on the raw columns: they heed no unit, and can pick the few that matter."""

    def __init__(self, space: Space, rows: PlacedRows, votes: Votes, balanced: bool) -> None:
        low, high = (dense(end).ravel() for end in (rows.raw.min(axis=0), rows.raw.max(axis=0)))
        self._columns = np.flatnonzero(high > low)
        X, y, n_classes = dense(rows.raw[:, self._columns]), votes.majority, votes.counts.shape[1]
        self.held_out = np.zeros((1, *votes.counts.shape))
        for held in votes.held_rows():
            forest = Forest(X[~held], y[~held], n_classes, _TREES_PER_FOLD)
            self.held_out[0, held] = forest.vote(X[held]) - 1 / n_classes
        self._forest = Forest(X, y, n_classes, _TREES)

    def scores(self, rows: PlacedRows) -> Array:
        shares = self._forest.vote(dense(rows.raw[:, self._columns]))
        return (shares[None] - 1 / shares.shape[1]).astype(np.float32)


class ClassSizes:
    """Knows only how many labels each class has."""

    def __init__(self, space: Space, rows: PlacedRows, votes: Votes, balanced: bool) -> None:
        logs = np.log(votes.counts.sum(axis=0, dtype=np.float32) + 1)
        self._scores = logs - logs.mean()
        self.held_out = self.scores(rows)

    def scores(self, rows: PlacedRows) -> Array:
        return np.broadcast_to(self._scores, (1, len(rows), len(self._scores)))


WALKS, LINEAR = "walks", "discriminant"
EXPERTS = (
    Expert(WALKS, Walks, prior=0.5, text_prior=0.7),
    Expert("Gaussian", Gaussian, prior=0.55, text_prior=0.7),
    Expert("trees", Trees, prior=0.9, text_prior=0.2),
    Expert(LINEAR, Discriminant, prior=1.3, text_prior=0.2),
    Expert("smoothed means", SmoothedMeans, prior=0.1, text_prior=2.5),
    Expert("class sizes", ClassSizes, prior=0.25, text_prior=0.2),
)


def experts_for(space: Space) -> tuple[Expert, ...]:
    """All experts, except that text with links gets no trees.

    On thousands of words the trees take half of the time, and beside links they add nothing.
    """
    if space.network is not None and space.features.embedded:
        return tuple(expert for expert in EXPERTS if expert.fit is not Trees)
    return EXPERTS
