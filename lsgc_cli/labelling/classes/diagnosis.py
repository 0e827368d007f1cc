"""What the classifier can tell of its own errors, and of the labels'."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.labels import Votes

_SUSPECT_ODDS = 2.0
"""A label is suspect if the other labels make some class this many times as likely."""


@dataclass(frozen=True)
class HeldOutErrors:
    """How the given labels were predicted when they were held out, with their copies.

    An error is a share of the validated labels, and NaN if there are none.

    Attributes
    ----------
    confusion : array of shape (classes, classes)
        How many labels of the row's class were predicted as the column's.
    linear_error : float
        That of ridge regression alone, on the same folds.
    """

    confusion: Array
    linear_error: float

    @classmethod
    def measure(cls, counts: Array, scores: Array, linear_scores: Array) -> Self:
        """All three have shape (rows, classes)."""
        identity = np.eye(counts.shape[1])
        own, linear = (counts.T @ identity[s.argmax(axis=1)] for s in (scores, linear_scores))
        return cls(own.astype(int), _share(linear.sum() - linear.trace(), linear.sum()))

    @property
    def n_labels(self) -> int:
        return int(self.confusion.sum())

    @property
    def error(self) -> float:
        return _share(self.n_labels - self.confusion.trace(), self.n_labels)

    @property
    def majority_error(self) -> float:
        """That of always naming the commonest class."""
        return _share(self.n_labels - self.confusion.sum(axis=1).max(), self.n_labels)

    @property
    def recall(self) -> Array:
        """For each class, the share of its labels that were found, or NaN."""
        sizes = self.confusion.sum(axis=1)
        return self.confusion.diagonal() / np.where(sizes > 0, sizes, np.nan)


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def find_suspects(
    votes: Votes, held_out: Array, hashes: Array, class_index: Array
) -> tuple[Array, Array]:
    """The positions of labels that the others contradict, worst first, and the likelier classes.

    A label is judged by its copies' labels, and by its row's `held_out` logits as by one more.
    """
    rows = np.flatnonzero(class_index >= 0)
    copy = votes.find(hashes[rows])
    given = np.eye(held_out.shape[1], dtype=bool)[class_index[rows]]
    support = votes.counts[copy] - given + softmax(held_out[copy], axis=1)
    rivals = np.where(given, 0, support)
    odds = rivals.max(axis=1) / (support[given] + 1e-30)
    order = np.argsort(-odds, kind="stable")
    order = order[odds[order] > _SUSPECT_ODDS]
    return rows[order], rivals[order].argmax(axis=1)
