"""The estimators and the 95% confidence intervals that an audit reports.

The functions on classes take the classes as indices from 0, and share these arguments:

- `n_guessed`, of shape (classes,), counts all rows that were guessed to be of each class.
- `guesses` and `answers`, of shape (checked rows,), are the guessed and the true classes of the
  rows that were checked.

They return *figures*: an array of shape (3, classes), whose rows are the estimates, the intervals'
low ends and their high ends.
"""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

from lsgc_cli.arrays import Array

_TAIL = 0.025
"""The probability that a 95% interval may miss on each side."""

# These were set by judgement. The benchmark `audit-numbers` measures the coverage that results.
_MIN_SAMPLE_SIZE = 5
"""The mean of fewer numbers than this gets an interval without bounds."""
_N_RESAMPLES = 2000
"""The number of bootstrap resamples."""
_RESAMPLES_AT_ONCE = 100
"""The number of resamples that are drawn at a time, which bounds the memory."""
_MIN_RESAMPLE_DEVIATION = 0.1
"""The floor on a resample's standard deviation, as a share of the sample's. Without it, a resample
whose values are all tied would give an infinite pivot."""


def exact_interval(count: Any, n: Any) -> tuple[Any, Any]:
    """Return the ends of Clopper and Pearson's interval for a rate, from `count` events in n.

    It covers the true rate at least 95% of the time, however small that is. The arguments may be
    numbers or arrays. If n is 0, the interval runs from 0 to 1.
    """
    low = np.where(count > 0, betaincinv(count, n - count + 1, _TAIL), 0)
    high = np.where(count < n, betaincinv(count + 1, n - count, 1 - _TAIL), 1)
    return low[()], high[()]  # This turns an array without dimensions into a number.


def checks_to_halve(error: float, n: int) -> int:
    """Return how many more checks would halve the width of the error's interval after n checks.

    This assumes that the further checks show the same share of errors.
    """

    def width(n_checks: int) -> float:
        low, high = exact_interval(error * n_checks, n_checks)
        return high - low

    def is_enough(n_more: int) -> bool:
        return width(n + n_more) <= width(n) / 2

    # Halving takes roughly 3n more checks, so the answer lies well within this range.
    return bisect_left(range(9 * n + 10), True, key=is_enough)


class _CheckedCounts(NamedTuple):
    """For each class, the numbers of checked rows of three kinds."""

    guessed: Array
    """The rows that were guessed to be of the class."""
    true: Array
    """The rows that are of the class."""
    right: Array
    """The rows that are of the class, and were guessed to be."""

    @classmethod
    def of(cls, guesses: Array, answers: Array, n_classes: int) -> "_CheckedCounts":
        return cls(
            np.bincount(guesses, minlength=n_classes),
            np.bincount(answers, minlength=n_classes),
            np.bincount(answers[guesses == answers], minlength=n_classes),
        )


def class_sizes(n_guessed: Array, guesses: Array, answers: Array) -> Array:
    """Return the figures for how many of all the guessed rows are truly of each class."""
    checked = _CheckedCounts.of(guesses, answers, len(n_guessed))
    # The sample is stratified by the guess: each checked row stands for an equal part of the rows
    # that have its guess. If no row with some guess was checked, those rows keep their guess.
    row_weights = n_guessed[guesses] / checked.guessed[guesses]
    estimates = np.bincount(answers, row_weights, minlength=len(n_guessed))
    estimates += np.where(checked.guessed == 0, n_guessed, 0)

    low, high = _class_size_interval(n_guessed, checked)
    figures = [estimates, np.minimum(low, estimates), np.maximum(high, estimates)]
    # The checked rows are known for certain, so only the others can add to a class.
    n_unchecked = n_guessed.sum() - len(answers)
    return np.clip(figures, checked.true, checked.true + n_unchecked)


def _class_size_interval(n_guessed: Array, checked: _CheckedCounts) -> tuple[Array, Array]:
    """Return the low and the high end of the interval for each class's number of rows.

    A class's rows lie in two strata: the rows that were guessed to be of the class, and the rest.
    Its rate in each stratum gets an exact interval. The two are combined as Zou and Donner (2008)
    propose, by adding the margins in quadrature, on each side by itself.
    """
    # These arrays have shape (2, classes), with one row for each stratum.
    stratum_sizes = np.array([n_guessed, n_guessed.sum() - n_guessed])
    n_checked = np.array([checked.guessed, checked.guessed.sum() - checked.guessed])
    n_of_class = np.array([checked.right, checked.true - checked.right])
    rates_if_guesses_are_right = [[1], [0]]
    rates = np.where(
        n_checked > 0, n_of_class / np.maximum(n_checked, 1), rates_if_guesses_are_right
    )

    def combined_margin(rate_ends: Array) -> Array:
        margins = abs(stratum_sizes * (rate_ends - rates))
        # A stratum without a checked row has no random error that could cancel the other's, so
        # the margins are then simply added.
        return np.where(n_checked.all(axis=0), np.hypot(*margins), margins.sum(axis=0))

    low_rates, high_rates = exact_interval(n_of_class, n_checked)
    centres = np.sum(stratum_sizes * rates, axis=0)
    return centres - combined_margin(low_rates), centres + combined_margin(high_rates)


def recall_and_precision(n_guessed: Array, guesses: Array, answers: Array) -> tuple[Array, Array]:
    """Return the figures for each class's recall, and those for its precision.

    An estimate is NaN if no checked row bears on it. A class that is never guessed has a recall of
    exactly 0, and a precision of NaN.
    """
    checked = _CheckedCounts.of(guesses, answers, len(n_guessed))

    def figures_of_rate(count: Array, n: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.array([count / n, *exact_interval(count, n)])

    recall = figures_of_rate(checked.right, checked.true)
    precision = figures_of_rate(checked.right, checked.guessed)
    recall[:, n_guessed == 0] = 0
    precision[:, n_guessed == 0] = np.nan
    return recall, precision


def mean_with_interval(sample: Array, min_margin: float) -> Array:
    """Return the sample's mean, and the low and the high end of its interval.

    Each side of the interval is the widest of three: Student's, the studentised bootstrap's, which
    allows for a long tail, and `min_margin`.
    """
    n = len(sample)
    mean = sample.mean()
    if n < _MIN_SAMPLE_SIZE:
        return np.array([mean, -np.inf, np.inf])
    deviation = sample.std(ddof=1)
    # These three are in units of the sample's standard deviation.
    student_margin = stdtrit(n - 1, 1 - _TAIL) / np.sqrt(n)
    low_pivot, high_pivot = _bootstrap_pivots(sample) if deviation != 0 else (0.0, 0.0)
    # A high pivot is a resample's mean above the sample's, so it sets the margin below the mean.
    relative_margins = np.maximum(student_margin, [high_pivot, -low_pivot])
    below, above = np.maximum(deviation * relative_margins, min_margin)
    return mean + np.array([0, -below, above])


def _bootstrap_pivots(sample: Array) -> Array:
    """Return the 2.5% and the 97.5% quantile of the studentised bootstrap's pivot.

    The pivot is a resample's mean less the sample's, divided by the resample's standard deviation.
    The seed is fixed, so that the same answers always give the same interval.
    """
    rng = np.random.default_rng(0)
    min_deviation = _MIN_RESAMPLE_DEVIATION * sample.std(ddof=1)
    pivots: list[float] = []
    for _ in range(_N_RESAMPLES // _RESAMPLES_AT_ONCE):
        resamples = rng.choice(sample, (_RESAMPLES_AT_ONCE, len(sample)))
        deviations = np.maximum(resamples.std(axis=1, ddof=1), min_deviation)
        pivots += ((resamples.mean(axis=1) - sample.mean()) / deviations).tolist()
    return np.quantile(pivots, [_TAIL, 1 - _TAIL])
