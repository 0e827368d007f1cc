"""What held-out predictions show: the classifier's errors, and the labels that may be wrong."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.labels import Votes

_SUSPECT_ODDS = 2.0
"""A label is suspect if the other labels make some class over this many times as likely."""


@dataclass(frozen=True)
class HeldOutErrors:
    """How the given labels were predicted when each was held out, together with its copies.

    Every error is a share of the validated labels, and is NaN if there are none.

    Attributes
    ----------
    confusion : array of shape (classes, classes)
        Entry (i, j) counts the labels of class i that were predicted as class j.
    linear_error : float
        The error of ridge regression alone, on the same folds.
    """

    confusion: Array
    linear_error: float

    @classmethod
    def measure(cls, label_counts: Array, scores: Array, linear_scores: Array) -> Self:
        """Compare the classifier's and ridge regression's held-out scores with the labels.

        All three arrays have shape (distinct labelled rows, classes).
        """
        linear = _confusion(label_counts, linear_scores)
        linear_error = _share(linear.sum() - linear.trace(), linear.sum())
        return cls(_confusion(label_counts, scores).astype(int), linear_error)

    @property
    def n_labels(self) -> int:
        return int(self.confusion.sum())

    @property
    def error(self) -> float:
        return _share(self.n_labels - self.confusion.trace(), self.n_labels)

    @property
    def majority_error(self) -> float:
        """The error of always guessing the commonest class."""
        return _share(self.n_labels - self.confusion.sum(axis=1).max(), self.n_labels)

    @property
    def recall(self) -> Array:
        """The share of each class's labels that were predicted, or NaN if none was validated."""
        sizes = self.confusion.sum(axis=1)
        return self.confusion.diagonal() / np.where(sizes > 0, sizes, np.nan)


def find_suspects(
    votes: Votes, held_out: Array, hashes: Array, class_index: Array
) -> tuple[Array, Array]:
    """Find the given labels that the other labels contradict.

    A class's support at a labelled row is the number of other labels that copies of the row give
    it, plus its held-out probability. The model thus counts as one more label.

    `held_out` has the logits of the rows in `votes`. `hashes` and `class_index` have an entry for
    every fitted row, and `class_index` is -1 where there is no label. Returns the positions of the
    suspects, worst first, and the index of the best supported class for each.
    """
    labelled = np.flatnonzero(class_index >= 0)
    in_votes = votes.find(hashes[labelled])
    is_given = np.eye(held_out.shape[1], dtype=bool)[class_index[labelled]]
    other_votes = votes.counts[in_votes]
    other_votes[is_given] -= 1
    support = other_votes + softmax(held_out[in_votes], axis=1)
    rival_support = np.where(is_given, 0, support)
    odds = rival_support.max(axis=1) / (support[is_given] + 1e-30)
    worst_first = np.argsort(-odds, kind="stable")
    suspects = worst_first[odds[worst_first] > _SUSPECT_ODDS]
    return labelled[suspects], rival_support[suspects].argmax(axis=1)


def _confusion(label_counts: Array, scores: Array) -> Array:
    predicted = np.eye(label_counts.shape[1])[scores.argmax(axis=1)]
    return label_counts.T @ predicted


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
