"""The linear experts, which also learn from the rows without labels. See `experts`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import inv

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.representation.space import PlacedRows, Space

_RIDGE = 0.5
"""As a share of the rows' total variance."""


@dataclass(frozen=True)
class SelfTraining:
    """The settings of `SelfTrainedMeans`."""

    rounds: int = 3
    sharpness: float = 10
    """The logit of a typical row's best class over its mean class, in a round's soft labels."""
    whitening_ridge: float | None = 0.1
    """As a share of the mean variance. With None, the rows are not whitened."""
    size_corrections: int = 0
    """How often a round pulls the classes' sizes towards those of the labels."""
    label_weight: int = 1
    """How many predicted rows a labelled row counts for in its class's mean."""


class SelfTrainedMeans:
    """The nearest class mean, with means that come from all rows and not only the labelled ones.

    Ridge regression, the teacher, labels a sample of the rows. Its pupil takes the class means of
    those predictions, and then of its own, so it draws on directions that the few labels leave
    unknown. If it measures in whitened rows, it is a linear discriminant.

    `taught` holds the sample and the labelled rows in the teacher's features, and `studied` holds
    both in the pupil's.

    Attributes
    ----------
    held_out_teacher, held_out_pupil : arrays of shape (labelled rows, classes)
    """

    def __init__(
        self,
        taught: tuple[Array, Array],
        studied: tuple[Array, Array],
        votes: Votes,
        settings: SelfTraining,
    ) -> None:
        (teacher_sample, A), (sample, B) = taught, studied
        self._centre = sample.mean(axis=0)
        sample, B = sample - self._centre, B - self._centre
        metric = _whitening(sample, settings.whitening_ridge)
        ridge = _RIDGE * (teacher_sample.var(axis=0).sum() or 1)
        targets = votes.targets.astype(np.float32)
        members = settings.label_weight * np.eye(targets.shape[1], dtype=np.float32)[votes.majority]

        def fit(kept: Array) -> tuple[_Linear, _Linear]:
            teacher = _ridge(A[kept], targets[kept], ridge)
            scores = teacher.by_class(teacher_sample)
            known_sums, known_sizes = members[kept].T @ B[kept], members[kept].sum(axis=0)
            for _ in range(settings.rounds):
                shares = _soft_labels(scores, known_sizes, settings)
                sizes = shares.sum(axis=1) + known_sizes + np.float32(1e-10)
                pupil = _nearest_mean((shares @ sample + known_sums) / sizes[:, None], metric)
                scores = pupil.by_class(sample)
            scale = 2 * scores.max(axis=0).mean() + np.float32(1e-20)
            return teacher, _Linear(pupil.slopes / scale, pupil.offsets / scale)

        self.held_out_teacher, self.held_out_pupil = np.zeros((2, *targets.shape))
        for held in votes.held_rows():
            teacher, pupil = fit(~held)
            self.held_out_teacher[held] = teacher.by_class(A[held]).T
            self.held_out_pupil[held] = pupil.by_class(B[held]).T
        self._teacher, self._pupil = fit(np.ones(len(A), bool))

    def teacher_scores(self, rows: Array) -> Array:
        return self._teacher.by_class(rows).T

    def pupil_scores(self, rows: Array) -> Array:
        return self._pupil.by_class(rows - self._centre).T


class Discriminant:
    """Self-trained class means of whitened rows, as an expert.

    A pupil moves the border towards the middle of the rows, which blurs a rare class. So where all
    classes are to count alike, the teacher answers.

    Attributes
    ----------
    held_out_ridge : array of shape (labelled rows, classes)
        The teacher's held-out scores.
    """

    _settings = SelfTraining()

    def __init__(self, space: Space, rows: PlacedRows, votes: Votes, balanced: bool) -> None:
        self._space, self._by_teacher = space, balanced
        taught = self._taught(space.sample), self._taught(rows)
        studied = self._studied(space.sample), self._studied(rows)
        self._model = model = SelfTrainedMeans(taught, studied, votes, self._settings)
        self.held_out_ridge = model.held_out_teacher
        self.held_out = (model.held_out_teacher if balanced else model.held_out_pupil)[None]

    def scores(self, rows: PlacedRows) -> Array:
        if self._by_teacher:
            return self._model.teacher_scores(self._taught(rows))[None]
        return self._model.pupil_scores(self._studied(rows))[None]

    def _taught(self, rows: PlacedRows) -> Array:
        """The rows as the teacher sees them."""
        return rows.linear_features

    def _studied(self, rows: PlacedRows) -> Array:
        """The rows as the pupil sees them."""
        return rows.linear_features


class SmoothedMeans(Discriminant):
    """The same on rows averaged with their neighbours, which fills in what a short text omits."""

    _settings = SelfTraining(whitening_ridge=None, size_corrections=3)

    def _taught(self, rows: PlacedRows) -> Array:
        return self._space.smoothed(rows)

    def _studied(self, rows: PlacedRows) -> Array:
        return self._space.blended(rows)


def _whitening(centred: Array, ridge: float | None) -> Array:
    """The inverse of the rows' regularised covariance, or the identity if `ridge` is None."""
    identity = np.eye(centred.shape[1], dtype=np.float32)
    if ridge is None:
        return identity
    scatter = centred.T @ centred
    return inv(scatter / (scatter.diagonal().mean() or 1) + ridge * identity)


class _Linear(NamedTuple):
    slopes: Array
    """Of shape (classes, dimensions)."""
    offsets: Array

    def by_class(self, rows: Array) -> Array:
        """Scores of shape (classes, rows), in which sums over few classes are quick."""
        return self.slopes @ rows.T + self.offsets[:, None]


def _ridge(A: Array, targets: Array, ridge: float) -> _Linear:
    centre = A.mean(axis=0)
    A = (A - centre).astype(np.float64)
    slopes = np.linalg.solve(A.T @ A + ridge * np.eye(A.shape[1]), A.T @ targets).astype(np.float32)
    return _Linear(slopes.T, targets.mean(axis=0) - centre @ slopes)


def _nearest_mean(means: Array, metric: Array) -> _Linear:
    slopes = means @ metric
    offsets = -np.sum(slopes * means, axis=1) / 2
    return _Linear(slopes - slopes.mean(axis=0), offsets - offsets.mean())


def _soft_labels(scores: Array, sizes: Array, settings: SelfTraining) -> Array:
    """Each row's shares in the classes, from centred scores of shape (classes, rows)."""
    best = scores.max(axis=0)
    sharpness = settings.sharpness / (abs(best.mean()) + np.float32(1e-20))
    shares = np.exp(np.maximum((scores - best) * sharpness, -30))
    shares /= shares.sum(axis=0)
    for _ in range(settings.size_corrections):
        shares *= (np.maximum(sizes, 1) / shares.sum(axis=1))[:, None]
        shares /= shares.sum(axis=0)
    return shares
