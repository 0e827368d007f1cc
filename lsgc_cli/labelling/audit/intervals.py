"""What a uniform sample of checked guesses says about them all."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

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
_LEAST_SPREAD = 0.1
"""Of a resample, as a share of the sample's. One of ties alone would give a pivot without bound."""
_ROUNDING = 1e-9


def audit(
    guesses: ArrayLike, answers: ArrayLike, given: ArrayLike = (), per_class: bool = False
) -> pd.DataFrame:
    """The guesses' error, and each class's share of all rows, with 95% intervals.

    The error has Clopper and Pearson's interval. A share is that among all the guesses, corrected
    by what the sample shows of each guess, with an interval that combines two such intervals.

    Parameters
    ----------
    guesses : array of shape (rows,)
        The predicted classes, or a list of tags for each row. Then the error is the share of sets
        that are not wholly right, and the other figures are each tag's.
    answers : array of shape (rows,)
        The true classes of a uniform sample of those rows. The others have None, NaN, `pd.NA`,
        "" or, unless that is a class among the guesses or `given`, -1.
    given : array
        The true classes of further rows, which count exactly in the shares.
    per_class : bool
        Whether to add each class's recall and precision among the guesses. Both have Clopper and
        Pearson's interval, from the checked rows that are of the class, or were guessed to be.

    Returns
    -------
    DataFrame
        The columns are quantity ("error", "share", "recall" or "precision"), class, estimate, low
        and high. The figures are from 0 to 1. An estimate is NaN if no checked row shows it.
    """
    guesses, answers, given = _objects(guesses), _objects(answers), _objects(given)
    if len(guesses) != len(answers):
        raise InputError(f"there are {len(guesses)} guesses, but {len(answers)} answers")
    if len(guesses) and isinstance(guesses[0], list):
        return _audit_lists(guesses, answers, given, per_class)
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
    guessed, given_counts = (np.bincount(each, minlength=len(classes)) for each in (guess, other))
    figures = _class_figures(guessed, given_counts, guess[checked], answer, per_class)
    return _table(error, classes, figures)


class TagCounts(NamedTuple):
    """How many rows there are, and how many of them have each tag."""

    n_rows: int
    of_tag: Counter[str]


def audit_tags(
    checked: Sequence[Collection[str]],
    answers: Sequence[Collection[str]],
    guesses: TagCounts,
    given: TagCounts,
    per_class: bool,
) -> pd.DataFrame:
    """As `audit`, for sets of tags. `checked` has the guesses of the rows that have `answers`.

    The error is the share of rows whose set is not wholly right. For its other figures, each tag
    is audited as two classes: the rows that have it, and those that lack it.
    """
    n_wrong = sum(set(one) != set(other) for one, other in zip(checked, answers, strict=True))
    error = ["error", None, n_wrong / len(answers), *exact_interval(n_wrong, len(answers))]
    tags = sorted({*guesses.of_tag, *given.of_tag}.union(*answers))
    columns = defaultdict(list)
    for tag in tags:
        guessed, given_counts = (
            np.array([each.n_rows - each.of_tag[tag], each.of_tag[tag]])
            for each in (guesses, given)
        )
        sampled, found = (np.array([tag in s for s in sets], int) for sets in (checked, answers))
        both = _class_figures(guessed, given_counts, sampled, found, per_class)
        for quantity, figures in both.items():
            columns[quantity].append(figures[:, 1])
    return _table(error, tags, {name: np.column_stack(each) for name, each in columns.items()})


def _audit_lists(guesses: Array, answers: Array, given: Array, per_class: bool) -> pd.DataFrame:
    checked = ~pd.isna(answers)
    if not all(isinstance(tags, list) for tags in (*guesses, *answers[checked], *given)):
        raise InputError("give a list of tags for each row, and None for an answer that is blank")
    if not checked.any():
        raise InputError("no guess has been checked: all answers are blank")
    guessed, known = (
        TagCounts(len(lists), Counter(tag for tags in lists for tag in set(tags)))
        for lists in (guesses, given)
    )
    return audit_tags(list(guesses[checked]), list(answers[checked]), guessed, known, per_class)


def _class_figures(
    guessed: Array, given: Array, sampled: Array, answers: Array, per_class: bool
) -> dict[str, Array]:
    """For each quantity, every class's estimate, low and high, as three rows.

    `guessed` and `given` count each class's rows. `sampled` has the checked rows' guesses.
    """
    shares = (_class_sizes(guessed, sampled, answers) + given) / (guessed.sum() + given.sum())
    rates = _recall_and_precision(guessed, sampled, answers) if per_class else {}
    return {"share": shares} | rates


def _table(error: list[Any], names: Any, figures: dict[str, Array]) -> pd.DataFrame:
    rows = [
        [quantity, name, *values]
        for quantity, columns in figures.items()
        for name, values in zip(names, columns.T, strict=True)
    ]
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


def _class_sizes(guessed: Array, sampled: Array, answers: Array) -> Array:
    """How many of the guessed rows each class has: estimates, lows and highs, as three rows."""
    n, n_guesses, n_classes = len(answers), guessed.sum(), len(guessed)
    checked, seen, hits = _sample_counts(sampled, answers, n_classes)
    # A checked row stands for an equal part of the rows with its guess. Unchecked guesses stand.
    estimates = np.bincount(answers, guessed[sampled] / checked[sampled], n_classes)
    estimates += guessed * (checked == 0)
    # A class's rows are those guessed rightly, and those among the other guesses.
    sizes, found = np.array([guessed, n_guesses - guessed]), np.array([hits, seen - hits])
    tried = np.array([checked, n - checked])
    rates = np.where(tried > 0, found / np.maximum(tried, 1), [[1], [0]])
    # Zou and Donner (2008) combine the two rates' intervals, each side by itself.
    # But a rate that no checked row shows has no random error that could cancel the other's.
    margins = (abs(sizes * (end - rates)) for end in exact_interval(found, tried))
    below, above = (np.where(tried.all(axis=0), np.hypot(*m), m.sum(axis=0)) for m in margins)
    centres = np.sum(sizes * rates, axis=0)
    ends = np.minimum(centres - below, estimates), np.maximum(centres + above, estimates)
    # The checked rows are known for certain.
    return np.clip([estimates, *ends], seen, seen + n_guesses - n)


def _sample_counts(sampled: Array, answers: Array, n_classes: int) -> list[Array]:
    """For each class, the checked rows that were guessed to be of it, that are, and both."""
    kinds = sampled, answers, answers[sampled == answers]
    return [np.bincount(rows, minlength=n_classes) for rows in kinds]


def _recall_and_precision(guessed: Array, sampled: Array, answers: Array) -> dict[str, Array]:
    checked, seen, hits = _sample_counts(sampled, answers, len(guessed))
    with np.errstate(invalid="ignore"):
        recall, precision = (
            np.array([hits / n, *exact_interval(hits, n)]) for n in (seen, checked)
        )
    recall[:, guessed == 0], precision[:, guessed == 0] = 0, np.nan
    return {"recall": recall, "precision": precision}


def _objects(values: Any) -> Array:
    if isinstance(values, list) and any(isinstance(each, list) for each in values):
        return np.fromiter(values, object)  # Lists of tags, which may all be equally long.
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
    # Where nearly all checked guesses are exact, the sample hardly shows how far off others are.
    is_mostly_exact = np.mean(abs(misses) <= _ROUNDING * abs(answers[checked])) > 0.5
    spread = np.std(answers[checked]) if is_mostly_exact else 0
    unseen = spread * exact_interval(0, len(misses))[1]
    bias, error = (_mean_with_interval(sample, unseen) for sample in (misses, abs(misses)))
    mean = (guesses.sum() + given.sum() + len(guesses) * bias) / n_rows
    return pd.DataFrame([["error", None, *error.clip(0)], ["mean", None, *mean]], columns=COLUMNS)


def _mean_with_interval(sample: Array, least_reach: float) -> Array:
    """Student's interval, widened to the studentised bootstrap's, which heeds a long tail."""
    n, mean = len(sample), sample.mean()
    if n < _FEWEST_NUMBERS:
        return np.array([mean, -np.inf, np.inf])
    rng, pivots, spread = np.random.default_rng(0), [], sample.std(ddof=1)
    for _ in range(_RESAMPLES // 100 if spread else 0):
        draws = rng.choice(sample, (100, n))
        spreads = np.maximum(draws.std(axis=1, ddof=1), _LEAST_SPREAD * spread)
        pivots += ((draws.mean(axis=1) - mean) / spreads).tolist()
    student = stdtrit(n - 1, 1 - _TAIL) / np.sqrt(n)
    least, most = np.quantile(pivots or [0], [_TAIL, 1 - _TAIL])
    below, above = np.maximum(spread * np.maximum(student, [most, -least]), least_reach)
    return mean + np.array([0, -below, above])
