"""The linear experts, which also learn from the rows without labels. See `experts`."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import inv

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.labels import Votes
from lsgc_cli.labelling.space import Rows, Space

_RIDGE = 0.5
"""As a share of the rows' total variance."""
_WHITENING_RIDGE = 0.1
"""As a share of the mean variance."""
_SELF_TRAINING_ROUNDS = 3
_SELF_TRAINING_SHARPNESS = 10
"""The logit of a typical row's best class over its mean class, when it teaches the next round."""


class Discriminant:
    """The nearest class mean, with means that come from all rows and not only the labelled ones.

    Ridge regression, the teacher, labels a sample of the rows. Its pupil takes the class means of
    those predictions, and then of its own, so it draws on directions that the few labels leave
    unknown. It measures in whitened rows, which makes it a linear discriminant.

    A pupil moves the border towards the middle of the rows, which blurs a rare class. So where all
    classes are to count alike, the teacher answers.

    Attributes
    ----------
    held_out_ridge : array of shape (labelled rows, classes)
        The teacher's held-out scores.
    """

    _size_corrections = 0
    """How often a round of self-training pulls the classes' sizes towards those of the labels."""

    def __init__(self, space: Space, rows: Rows, votes: Votes, balanced: bool) -> None:
        self._space, self._by_teacher = space, balanced
        taught, studied = self._taught(space.sample), self._studied(space.sample)
        self._centre = studied.mean(axis=0)
        studied = studied - self._centre
        metric, ridge = self._metric(studied), _RIDGE * (taught.var(axis=0).sum() or 1)
        A, B, targets = self._taught(rows), self._studied(rows), votes.targets.astype(np.float32)
        members, B = np.eye(targets.shape[1], dtype=np.float32)[votes.majority], B - self._centre

        def fit(kept: Array) -> tuple[_Linear, _Linear]:
            teacher = _ridge(A[kept], targets[kept], ridge)
            scores = teacher.by_class(taught)
            known_sums, known_sizes = members[kept].T @ B[kept], members[kept].sum(axis=0)
            for _ in range(_SELF_TRAINING_ROUNDS):
                shares = _soft_labels(scores, known_sizes, self._size_corrections)
                sizes = shares.sum(axis=1) + known_sizes + np.float32(1e-10)
                pupil = _nearest_mean((shares @ studied + known_sums) / sizes[:, None], metric)
                scores = pupil.by_class(studied)
            scale = 2 * scores.max(axis=0).mean() + np.float32(1e-20)
            return teacher, _Linear(pupil.slopes / scale, pupil.offsets / scale)

        both = np.zeros((2, *targets.shape))
        for held in votes.held_rows():
            teacher, pupil = fit(~held)
            both[:, held] = teacher.by_class(A[held]).T, pupil.by_class(B[held]).T
        self.held_out_ridge, self.held_out = both[0], both[:1] if balanced else both[1:]
        self._teacher, self._pupil = fit(np.ones(len(A), bool))

    def scores(self, rows: Rows) -> Array:
        if self._by_teacher:
            return self._teacher.by_class(self._taught(rows)).T[None]
        return self._pupil.by_class(self._studied(rows) - self._centre).T[None]

    def _taught(self, rows: Rows) -> Array:
        """The rows as the teacher sees them."""
        return rows.full

    def _studied(self, rows: Rows) -> Array:
        """The rows as the pupil sees them."""
        return rows.full

    def _metric(self, centred: Array) -> Array:
        scatter, identity = centred.T @ centred, np.eye(centred.shape[1], dtype=np.float32)
        return inv(scatter / (scatter.diagonal().mean() or 1) + _WHITENING_RIDGE * identity)


class SmoothedMeans(Discriminant):
    """The same on rows averaged with their neighbours, which fills in what a short text omits."""

    _size_corrections = 3

    def _taught(self, rows: Rows) -> Array:
        return self._space.smoothed(rows)

    def _studied(self, rows: Rows) -> Array:
        return self._space.blended(rows)

    def _metric(self, centred: Array) -> Array:
        return np.eye(centred.shape[1], dtype=np.float32)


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


def _soft_labels(scores: Array, sizes: Array, corrections: int) -> Array:
    """Each row's shares in the classes, from centred scores of shape (classes, rows)."""
    best = scores.max(axis=0)
    sharpness = _SELF_TRAINING_SHARPNESS / (abs(best.mean()) + np.float32(1e-20))
    shares = np.exp(np.maximum((scores - best) * sharpness, -30))
    shares /= shares.sum(axis=0)
    for _ in range(corrections):
        shares *= (np.maximum(sizes, 1) / shares.sum(axis=1))[:, None]
        shares /= shares.sum(axis=0)
    return shares
