"""What a uniform sample of checked guesses says about them all."""

from bisect import bisect_left
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError

COLUMNS = ["quantity", "class", "estimate", "low", "high"]
_TAIL = 0.025
"""Of a 95% interval, on each side."""
_FEWEST_NUMBERS, _RESAMPLES = 5, 2000


def audit(guesses: ArrayLike, answers: ArrayLike, given: ArrayLike = ()) -> pd.DataFrame:
    """The guesses' error, and each class's share of all rows, with 95% intervals.

    The error has Clopper and Pearson's interval. A share is that among all the guesses, corrected
    by what the sample shows of each guess, with an interval that combines two such intervals.

    Parameters
    ----------
    guesses : array of shape (rows,)
        The predicted classes.
    answers : array of shape (rows,)
        The true classes of a uniform sample of those rows. The others have None, NaN, `pd.NA`,
        "" or, unless that is a class among the guesses or `given`, -1.
    given : array
        The true classes of further rows, which count exactly in the shares.

    Returns
    -------
    DataFrame
        The columns are quantity ("error" or "share"), class, estimate, low and high. The figures
        are from 0 to 1.
    """
    guesses, answers, given = _objects(guesses), _objects(answers), _objects(given)
    if len(guesses) != len(answers):
        raise InputError(f"there are {len(guesses)} guesses, but {len(answers)} answers")
    if _blank(guesses).any() or _blank(given).any():
        raise InputError("only answers may be blank, and not guesses or given labels")
    known = {*pd.unique(guesses), *pd.unique(given)}
    checked = ~_blank(answers)
    checked[checked] = ~pd.Index(answers[checked]).isin({-1, "-1"} - known)
    if not checked.any():
        raise InputError("no guess has been checked: all answers are blank")
    labels = np.concatenate([guesses, given, answers[checked]])
    if len({isinstance(label, str) for label in pd.unique(labels)}) > 1:
        raise InputError("some classes are text and some are numbers; give them all one type")
    index, classes = pd.factorize(labels, sort=True)
    guess, other, answer = np.split(index, [len(guesses), len(guesses) + len(given)])
    n_wrong, n = int(np.sum(guess[checked] != answer)), len(answer)
    error = ["error", None, n_wrong / n, *exact_interval(n_wrong, n)]
    counts = _class_sizes(guess, guess[checked], answer, len(classes))
    shares = (counts + np.bincount(other, minlength=len(classes))) / (len(guess) + len(other))
    rows = [["share", name, *figures] for name, figures in zip(classes, shares.T, strict=True)]
    table = pd.DataFrame([error, *rows], columns=COLUMNS, dtype=object)
    return table.astype(dict.fromkeys(COLUMNS[2:], float))


def exact_interval(count: Any, n: Any) -> tuple[Any, Any]:
    """Clopper and Pearson's, which covers a rate at least 95% of the time, however small it is."""
    low = np.where(count > 0, betaincinv(count, n - count + 1, _TAIL), 0)
    high = np.where(count < n, betaincinv(count + 1, n - count, 1 - _TAIL), 1)
    return low[()], high[()]


def checks_to_halve(error: float, n: int) -> int:
    """How many more checks would halve the error's interval, if they showed the same error."""

    def width(size: int) -> float:
        low, high = exact_interval(error * size, size)
        return high - low

    return bisect_left(range(n, 10 * n + 10), True, key=lambda size: width(size) <= width(n) / 2)


def _class_sizes(guesses: Array, sampled: Array, answers: Array, n_classes: int) -> Array:
    """How many of the guessed rows each class has: estimates, lows and highs, as three rows."""
    n, right = len(answers), sampled == answers
    guessed, checked, seen, hits = (
        np.bincount(rows, minlength=n_classes)
        for rows in (guesses, sampled, answers, answers[right])
    )
    # A checked row stands for an equal part of the rows with its guess. Unchecked guesses stand.
    estimates = np.bincount(answers, guessed[sampled] / checked[sampled], n_classes)
    estimates += guessed * (checked == 0)
    # A class's rows are those guessed rightly, and those among the other guesses.
    sizes, found = np.array([guessed, len(guesses) - guessed]), np.array([hits, seen - hits])
    tried = np.array([checked, n - checked])
    rates = np.where(tried > 0, found / np.maximum(tried, 1), [[1], [0]])
    # Zou and Donner (2008) combine the two rates' intervals, each side by itself.
    below, above = (np.hypot(*(sizes * (end - rates))) for end in exact_interval(found, tried))
    centres = np.sum(sizes * rates, axis=0)
    ends = np.minimum(centres - below, estimates), np.maximum(centres + above, estimates)
    # The checked rows are known for certain.
    return np.clip([estimates, *ends], seen, seen + len(guesses) - n)


def _objects(values: Any) -> Array:
    array = np.asarray(values.astype(object) if hasattr(values, "astype") else list(values), object)
    if array.ndim != 1:
        raise InputError(f"labels must have one dimension, not the shape {array.shape}")
    return array


def _blank(labels: Array) -> Array:
    return pd.isna(labels) | pd.Index(labels).isin([""])


def audit_numbers(guesses: Array, answers: Array, given: Array) -> pd.DataFrame:
    """As `audit`: the mean absolute error, and the mean of all rows. NaN marks no answer."""
    checked = ~np.isnan(answers)
    misses, n_rows = answers[checked] - guesses[checked], len(guesses) + len(given)
    mean = (guesses.sum() + given.sum() + len(guesses) * _mean_with_interval(misses)) / n_rows
    rows = [["error", None, *_mean_with_interval(abs(misses)).clip(0)], ["mean", None, *mean]]
    return pd.DataFrame(rows, columns=COLUMNS)


def _mean_with_interval(sample: Array) -> Array:
    """Student's interval, widened to the studentised bootstrap's, which heeds a long tail."""
    n, mean = len(sample), sample.mean()
    if n < _FEWEST_NUMBERS:
        return np.array([mean, -np.inf, np.inf])
    rng, pivots = np.random.default_rng(0), []
    for _ in range(_RESAMPLES // 100):
        draws = rng.choice(sample, (100, n))
        spreads = draws.std(axis=1, ddof=1)
        pivots += ((draws.mean(axis=1) - mean)[spreads > 0] / spreads[spreads > 0]).tolist()
    student = stdtrit(n - 1, 1 - _TAIL) / np.sqrt(n)
    least, most = np.quantile(pivots or [0], [_TAIL, 1 - _TAIL])
    reach = np.array([0, -max(student, most), max(student, -least)])
    return mean + reach * sample.std(ddof=1)
