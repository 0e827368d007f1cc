"""What the left-out labels show: the tagger's errors, its confidence, and the suspect labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.tags.calibration import LogisticCalibration

_PRIOR_SET_CALIBRATION = LogisticCalibration(np.array([0.0, 1.0]))
"""The prior intercept and slope on the log odds that a set of tags is right: the identity."""
_PRIOR_SET_DEVIATIONS = np.array([0.7, 0.3])
"""The prior standard deviations of that intercept and that slope."""
_SUSPECT_ODDS = 50
"""A label is suspect if the other labels give at least these odds against one of its tags."""
_MIN_ROWS_TO_CONTRADICT = 5
"""A tag can make a label suspect only if more than this many distinct labelled rows have the tag,
and more than this many lack it. That leaves this many on each side besides the label's own row."""
_MIN_PROBABILITY = 1e-6
"""Probabilities are kept this far from 0 and 1, so that their log odds are finite."""


@dataclass(frozen=True)
class TagValidation:
    """How the labelled rows were tagged when each was left out, together with its copies.

    A rate whose denominator is zero, such as the precision of a tag that was never guessed, is NaN.

    Attributes
    ----------
    truth : boolean array of shape (distinct labelled rows, tags)
        The given tags. Among copies, a tag counts if at least half of their labels have it.
    guesses : boolean array of shape (distinct labelled rows, tags)
        The tags that each row got when it was left out.
    """

    truth: Array
    guesses: Array

    @property
    def error(self) -> float:
        """The share of rows whose set of tags was not wholly right."""
        n_wrong = (self.truth != self.guesses).any(axis=1).sum()
        return float(_rate(n_wrong, len(self.truth)))

    @property
    def precision(self) -> Array:
        """For each tag, the share of the rows guessed to have it that do have it."""
        return _rate((self.truth & self.guesses).sum(axis=0), self.guesses.sum(axis=0))

    @property
    def recall(self) -> Array:
        """For each tag, the share of the rows that have it that were guessed to have it."""
        return _rate((self.truth & self.guesses).sum(axis=0), self.truth.sum(axis=0))

    @property
    def f1(self) -> float:
        """Micro F1, which counts every pair of a row and a tag alike."""
        n_right = (self.truth & self.guesses).sum()
        return float(_rate(2 * n_right, self.truth.sum() + self.guesses.sum()))


class SetConfidence:
    """A model of the probability that a row's whole set of tags is right.

    The product of the single tags' probabilities treats the tags as independent. A logistic
    regression corrects it, and is fitted to whether each left-out row's set was right. `held_out`
    has the probabilities from which the guesses in `validation` were made.
    """

    def __init__(self, validation: TagValidation, held_out: Array) -> None:
        is_right = (validation.truth == validation.guesses).all(axis=1).astype(float)
        log_odds = _independent_log_odds(held_out, validation.guesses)
        self._calibration = _PRIOR_SET_CALIBRATION.fitted_to(
            [log_odds], is_right, _PRIOR_SET_DEVIATIONS
        )

    def __call__(self, probabilities: Array, tags: Array) -> Array:
        """Return the probability that each row has exactly the tags that are marked in `tags`.

        Both arguments have shape (rows, tags).
        """
        return self._calibration([_independent_log_odds(probabilities, tags)])


def find_suspects(
    given: Array, held_out: Array, shares: Array, validation: TagValidation
) -> tuple[Array, Array]:
    """Return the indices of the labels that the others contradict, worst first, and likelier tags.

    `given` marks the tags of each label, and `held_out` has their probabilities when the label's
    row is left out. Both have shape (labels, tags). `shares` has each tag's share of the labels.
    A suspect's likelier tags are its given ones, with each contradicted tag added or removed.
    """
    log_odds = _clipped_logit(held_out)
    # A person overlooks a tag far more readily than they give a rare one by mistake. So the odds
    # against a given tag count only as far as they exceed the usual odds against that tag.
    usual_log_odds = np.minimum(logit(shares), 0)
    odds_against = np.exp(np.where(given, usual_log_odds - log_odds, log_odds))

    n_with = validation.truth.sum(axis=0)
    n_without = len(validation.truth) - n_with
    odds_against[:, np.minimum(n_with, n_without) <= _MIN_ROWS_TO_CONTRADICT] = 0

    worst_odds = odds_against.max(axis=1)
    worst_first = np.argsort(-worst_odds, kind="stable")
    suspects = worst_first[worst_odds[worst_first] >= _SUSPECT_ODDS]
    is_contradicted = odds_against[suspects] >= _SUSPECT_ODDS
    return suspects, given[suspects] ^ is_contradicted


def _independent_log_odds(probabilities: Array, tags: Array) -> Array:
    """Return the log odds that each row has exactly these tags, if tags were independent."""
    of_decisions = np.where(tags, probabilities, 1 - probabilities)
    return _clipped_logit(of_decisions.prod(axis=1, dtype=np.float64))


def _clipped_logit(probabilities: Array) -> Array:
    return logit(probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))


def _rate(count: Any, total: Any) -> Array:
    """Return count / total, with NaN where the total is 0."""
    return count / np.where(total > 0, total, np.nan)
