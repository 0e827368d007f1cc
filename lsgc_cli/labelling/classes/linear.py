"""The two linear experts, which also learn from the rows without a label, by self-training."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import inv

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.representation.space import PlacedRows, Space

_TEACHER_RIDGE = 0.5
"""The ridge of the teacher's regression, as a multiple of the sample's total variance."""


@dataclass(frozen=True)
class SelfTraining:
    """The settings of `SelfTrainedMeans`."""

    rounds: int = 3
    """How many times the sample is labelled and the class means are computed."""
    sharpness: float = 10
    """How sharp the soft labels are: the mean logit of a row's best class, with logits centred."""
    whitening_ridge: float | None = 0.1
    """The ridge on the covariance, as a multiple of the mean variance. None means no whitening."""
    size_corrections: int = 0
    """How many times in each round the soft labels are rescaled towards the labels' class sizes."""
    label_weight: int = 1
    """How many rows of the sample a labelled row counts for, in its class's mean."""


class TrainingRows(NamedTuple):
    """The rows that self-training learns from, in one set of features."""

    sample: Array
    """The space's sample, of shape (sample rows, dimensions). Its labels are not used."""
    labelled: Array
    """The distinct labelled rows, of shape (labelled rows, dimensions)."""


class SelfTrainedMeans:
    """A nearest-mean classifier whose class means come from all rows, and not only labelled ones.

    The *teacher*, a ridge regression, gives soft labels to a sample of the rows. The *student*
    takes the class means under those labels, and then under its own predictions, for some rounds.
    So it draws on directions that the few labels leave unknown. With whitening, the student is a
    linear discriminant.

    Parameters
    ----------
    teacher_rows, student_rows : TrainingRows
        The same rows in the teacher's features and in the student's, which may differ.
    votes : Votes
    settings : SelfTraining

    Attributes
    ----------
    held_out_teacher, held_out_student : array of shape (labelled rows, classes)
        Each model's scores, from a whole run of self-training without the row's fold.
    """

    def __init__(
        self,
        teacher_rows: TrainingRows,
        student_rows: TrainingRows,
        votes: Votes,
        settings: SelfTraining,
    ) -> None:
        self._centre = student_rows.sample.mean(axis=0)
        sample = student_rows.sample - self._centre
        labelled = student_rows.labelled - self._centre
        precision = _precision(sample, settings.whitening_ridge)
        ridge = _TEACHER_RIDGE * (teacher_rows.sample.var(axis=0).sum() or 1)
        targets = votes.targets.astype(np.float32)
        one_hot = np.eye(targets.shape[1], dtype=np.float32)[votes.majority]
        membership = settings.label_weight * one_hot

        def fit(is_kept: Array) -> tuple[_LinearModel, _LinearModel]:
            """Return the teacher and the student that learn from the labelled rows in a mask."""
            teacher = _fit_ridge(teacher_rows.labelled[is_kept], targets[is_kept], ridge)
            labelled_sums = membership[is_kept].T @ labelled[is_kept]
            labelled_sizes = membership[is_kept].sum(axis=0)
            scores = teacher.scores_by_class(teacher_rows.sample)
            for _ in range(settings.rounds):
                soft_labels = _soft_labels(scores, labelled_sizes, settings)
                sizes = soft_labels.sum(axis=1) + labelled_sizes + np.float32(1e-10)
                means = (soft_labels @ sample + labelled_sums) / sizes[:, None]
                student = _nearest_mean(means, precision)
                scores = student.scores_by_class(sample)
            # The student's scores have no natural scale. This makes a row's best 0.5 on average.
            scale = 2 * scores.max(axis=0).mean() + np.float32(1e-20)
            return teacher, _LinearModel(student.slopes / scale, student.intercepts / scale)

        self.held_out_teacher = np.zeros(targets.shape)
        self.held_out_student = np.zeros(targets.shape)
        for held in votes.fold_masks():
            teacher, student = fit(~held)
            self.held_out_teacher[held] = teacher.scores_by_class(teacher_rows.labelled[held]).T
            self.held_out_student[held] = student.scores_by_class(labelled[held]).T
        self._teacher, self._student = fit(np.ones(len(labelled), bool))

    def teacher_scores(self, features: Array) -> Array:
        return self._teacher.scores_by_class(features).T

    def student_scores(self, features: Array) -> Array:
        return self._student.scores_by_class(features - self._centre).T


class Discriminant:
    """The expert that is a self-trained linear discriminant. It follows `FittedExpert`.

    The student moves the boundary towards the middle of the rows, which blurs a rare class. So
    where all classes are to count alike, the teacher's scores are used instead.

    Attributes
    ----------
    held_out_ridge : array of shape (labelled rows, classes)
        The teacher's held-out scores, which users see as a linear baseline.
    """

    _settings = SelfTraining()

    def __init__(self, space: Space, rows: PlacedRows, votes: Votes, balanced: bool) -> None:
        self._space = space
        self._uses_teacher = balanced
        self._model = SelfTrainedMeans(
            TrainingRows(self._teacher_features(space.sample), self._teacher_features(rows)),
            TrainingRows(self._student_features(space.sample), self._student_features(rows)),
            votes,
            self._settings,
        )
        self.held_out_ridge = self._model.held_out_teacher
        held_out = self._model.held_out_teacher if balanced else self._model.held_out_student
        self.held_out = held_out[None]

    def scores(self, rows: PlacedRows) -> Array:
        if self._uses_teacher:
            return self._model.teacher_scores(self._teacher_features(rows))[None]
        return self._model.student_scores(self._student_features(rows))[None]

    def _teacher_features(self, rows: PlacedRows) -> Array:
        return rows.linear_features

    def _student_features(self, rows: PlacedRows) -> Array:
        return rows.linear_features


class SmoothedMeans(Discriminant):
    """The expert that self-trains class means on rows averaged with their neighbours.

    The averaging fills in what a short text omits. The rows are not whitened.
    """

    _settings = SelfTraining(whitening_ridge=None, size_corrections=3)

    def _teacher_features(self, rows: PlacedRows) -> Array:
        return self._space.smoother.smoothed(rows.first_step)

    def _student_features(self, rows: PlacedRows) -> Array:
        return self._space.smoother.blended(rows.first_step, rows.linear_features)


class _LinearModel(NamedTuple):
    """Slopes of shape (classes, dimensions), and an intercept for each class."""

    slopes: Array
    intercepts: Array

    def scores_by_class(self, rows: Array) -> Array:
        """Return scores of shape (classes, rows). In that layout, sums over classes are quick."""
        return self.slopes @ rows.T + self.intercepts[:, None]


def _precision(centred: Array, ridge: float | None) -> Array:
    """Return the inverse of the rows' regularised covariance, or the identity if `ridge` is None.

    The covariance is first scaled to a mean variance of 1.
    """
    identity = np.eye(centred.shape[1], dtype=np.float32)
    if ridge is None:
        return identity
    scatter = centred.T @ centred
    return inv(scatter / (scatter.diagonal().mean() or 1) + ridge * identity)


def _fit_ridge(X: Array, targets: Array, ridge: float) -> _LinearModel:
    """Fit ridge regression with an intercept that is not penalised."""
    centre = X.mean(axis=0)
    X = (X - centre).astype(np.float64)
    slopes = np.linalg.solve(X.T @ X + ridge * np.eye(X.shape[1]), X.T @ targets).astype(np.float32)
    return _LinearModel(slopes.T, targets.mean(axis=0) - centre @ slopes)


def _nearest_mean(means: Array, precision: Array) -> _LinearModel:
    """Return the model whose centred scores rank the classes by Mahalanobis distance to `means`."""
    slopes = means @ precision
    intercepts = -np.sum(slopes * means, axis=1) / 2
    return _LinearModel(slopes - slopes.mean(axis=0), intercepts - intercepts.mean())


def _soft_labels(scores: Array, labelled_sizes: Array, settings: SelfTraining) -> Array:
    """Return a softmax of the centred scores, which have shape (classes, rows) like the result.

    `labelled_sizes` has each class's weight among the labelled rows, for the size corrections.
    """
    best = scores.max(axis=0)
    inverse_temperature = settings.sharpness / (abs(best.mean()) + np.float32(1e-20))
    shares = np.exp(np.maximum((scores - best) * inverse_temperature, -30))
    shares /= shares.sum(axis=0)
    for _ in range(settings.size_corrections):
        shares *= (np.maximum(labelled_sizes, 1) / shares.sum(axis=1))[:, None]
        shares /= shares.sum(axis=0)
    return shares
