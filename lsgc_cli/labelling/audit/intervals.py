"""Audits of classes, tags and numbers: from checked guesses to a table of confidence intervals.

This module reads the labels and lays out the table. The formulas are in `statistics`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.audit.statistics import (
    class_sizes,
    exact_interval,
    mean_with_interval,
    recall_and_precision,
)

_COLUMNS = ["quantity", "class", "estimate", "low", "high"]
"""The columns of the table that every audit returns."""
_EXACT_TOLERANCE = 1e-9
"""A guessed number is exact if it is off by at most this share of the answer, as by rounding."""


def audit(
    guesses: ArrayLike, answers: ArrayLike, given: ArrayLike = (), per_class: bool = False
) -> pd.DataFrame:
    """Estimate the guesses' error and each class's share, from a random sample that was checked.

    Every estimate comes with a 95% confidence interval. The guesses may come from any model, but
    the checked rows must be a uniform random sample of the guessed rows.

    The error has Clopper and Pearson's interval. A class's share starts from its share of all the
    guesses, and is corrected by what the sample shows of each guess. Its interval combines two of
    Clopper and Pearson's. docs/models.md gives the equations under "Audits".

    Parameters
    ----------
    guesses : array of shape (rows,), or list of lists
        The predicted class of each row, or a list of its predicted tags. For tags, the error is
        the share of sets that are not wholly right, and the other figures are each tag's.
    answers : array of shape (rows,), or list of lists
        The true class of each checked row. The other rows have None, NaN, `pd.NA`, "" or -1,
        though -1 is a class if it occurs in `guesses` or `given`. For tags, a checked row has a
        list, and any other has None.
    given : array of shape (further rows,), or list of lists, default ()
        The true labels of further rows that were not guessed, such as those that the model learnt
        from. They count exactly in the shares, and in no other figure.
    per_class : bool, default False
        Whether to add each class's recall and precision among the guesses. Both have Clopper and
        Pearson's interval.

    Returns
    -------
    DataFrame
        It has one row for each figure, and these columns:

        - `quantity` says what is estimated. "error" is the share of the guesses that are wrong.
          "share" is the share of all rows, guessed or given, that are of a class. "recall" is the
          share of a class's guessed rows that were guessed rightly. "precision" is the share of
          the guesses of a class that are right.
        - `class` is the class or the tag, or None for the error.
        - `estimate` is from 0 to 1. It is NaN if no checked row bears on it.
        - `low` and `high` are the ends of the 95% confidence interval.

    Examples
    --------
    Of 1000 guesses, every tenth was checked, and five that said "spam" were wrong:

    >>> from lsgc_cli import audit
    >>> guesses = ["spam"] * 200 + ["ham"] * 800
    >>> truth = ["ham"] * 50 + ["spam"] * 150 + ["ham"] * 800
    >>> answers = [label if row % 10 == 0 else None for row, label in enumerate(truth)]
    >>> audit(guesses, answers).round(3)
      quantity class  estimate    low   high
    0    error  None      0.05  0.016  0.113
    1    share   ham      0.85  0.801  0.898
    2    share  spam      0.15  0.102  0.199
    """
    guesses, answers, given = _as_objects(guesses), _as_objects(answers), _as_objects(given)
    if len(guesses) != len(answers):
        raise InputError(f"there are {len(guesses)} guesses, but {len(answers)} answers")
    if len(guesses) > 0 and isinstance(guesses[0], list):
        return _audit_tag_lists(guesses, answers, given, per_class)
    return _audit_classes(guesses, answers, given, per_class)


class TagCounts(NamedTuple):
    """A summary of a set of rows: how many there are, and how many of them have each tag."""

    n_rows: int
    of_tag: Counter[str]


def audit_tags(
    checked: Sequence[Collection[str]],
    answers: Sequence[Collection[str]],
    guesses: TagCounts,
    given: TagCounts,
    per_class: bool,
) -> pd.DataFrame:
    """Return the table of `audit` for sets of tags.

    `checked` and `answers` have the guessed and the true tags of each checked row. `guesses` counts
    the tags of all guessed rows, and `given` those of the further rows whose tags are known.

    The error is the share of rows whose set is not wholly right. For the other figures, each tag is
    audited as two classes: 0 for the rows that lack it, and 1 for those that have it.
    """
    n_wrong = sum(set(guess) != set(answer) for guess, answer in zip(checked, answers, strict=True))
    error = _error_row(n_wrong, len(answers))
    tags = sorted({*guesses.of_tag, *given.of_tag}.union(*answers))
    figures_by_tag = defaultdict(list)
    for tag in tags:
        two_classes = _class_figures(
            _counts_without_and_with(tag, guesses),
            _counts_without_and_with(tag, given),
            np.array([tag in guess for guess in checked], int),
            np.array([tag in answer for answer in answers], int),
            per_class,
        )
        for quantity, figures in two_classes.items():
            figures_by_tag[quantity].append(figures[:, 1])
    stacked = {quantity: np.column_stack(columns) for quantity, columns in figures_by_tag.items()}
    return _make_table(error, tags, stacked)


def audit_numbers(guesses: Array, answers: Array, given: Array) -> pd.DataFrame:
    """Return a table like that of `audit` for numbers. In `answers`, NaN marks an unchecked row.

    The table's two quantities are "error", the guesses' mean absolute error, and "mean", the mean
    of the true numbers of all rows, both guessed and given.
    """
    checked = ~np.isnan(answers)
    residuals = answers[checked] - guesses[checked]
    min_margin = _margin_for_unseen_errors(residuals, answers[checked])
    # Each of these has an estimate, a low end and a high end.
    bias = mean_with_interval(residuals, min_margin)
    error = mean_with_interval(abs(residuals), min_margin).clip(0)
    mean = (guesses.sum() + given.sum() + len(guesses) * bias) / (len(guesses) + len(given))
    return pd.DataFrame([["error", None, *error], ["mean", None, *mean]], columns=_COLUMNS)


def _margin_for_unseen_errors(residuals: Array, answers: Array) -> float:
    """Return the least margin of an interval on numbers, which is 0 unless most guesses are exact.

    If most checked guesses are exact, the sample hardly shows how far off the others are. The
    margin then supposes that as many rows as a sample of this size could miss altogether are each
    off by the answers' standard deviation.
    """
    is_exact = abs(residuals) <= _EXACT_TOLERANCE * abs(answers)
    if np.mean(is_exact) > 0.5:
        _, largest_missed_share = exact_interval(0, len(answers))
        return np.std(answers) * largest_missed_share
    return 0.0


def _audit_classes(guesses: Array, answers: Array, given: Array, per_class: bool) -> pd.DataFrame:
    """Check the classes that were passed to `audit`, and audit them."""
    if _is_blank(guesses).any() or _is_blank(given).any():
        raise InputError("only answers may be blank, and not guesses or given labels")
    # -1 marks an unchecked row too, unless it is one of the classes.
    unchecked_marks = {-1, "-1"} - {*pd.unique(guesses), *pd.unique(given)}
    checked = ~_is_blank(answers)
    checked[checked] = ~pd.Index(answers[checked]).isin(unchecked_marks)
    _require_a_check(checked)

    labels = np.concatenate([guesses, given, answers[checked]])
    if len({isinstance(label, str) for label in pd.unique(labels)}) > 1:
        raise InputError("some classes are text and some are numbers; give them all one type")
    indices, classes = pd.factorize(labels, sort=True)
    guess_indices, given_indices, answer_indices = np.split(
        indices, [len(guesses), len(guesses) + len(given)]
    )

    n_wrong = int(np.sum(guess_indices[checked] != answer_indices))
    figures = _class_figures(
        np.bincount(guess_indices, minlength=len(classes)),
        np.bincount(given_indices, minlength=len(classes)),
        guess_indices[checked],
        answer_indices,
        per_class,
    )
    return _make_table(_error_row(n_wrong, len(answer_indices)), classes, figures)


def _audit_tag_lists(guesses: Array, answers: Array, given: Array, per_class: bool) -> pd.DataFrame:
    """Check the lists of tags that were passed to `audit`, and audit them."""
    checked = ~pd.isna(answers)
    if not all(isinstance(tags, list) for tags in (*guesses, *answers[checked], *given)):
        raise InputError("give a list of tags for each row, and None for an answer that is blank")
    _require_a_check(checked)
    return audit_tags(
        list(guesses[checked]),
        list(answers[checked]),
        _count_tags(guesses),
        _count_tags(given),
        per_class,
    )


def _require_a_check(checked: Array) -> None:
    if not checked.any():
        raise InputError("no guess has been checked: all answers are blank")


def _count_tags(tag_lists: Array) -> TagCounts:
    return TagCounts(len(tag_lists), Counter(tag for tags in tag_lists for tag in set(tags)))


def _counts_without_and_with(tag: str, counts: TagCounts) -> Array:
    """Return the number of rows that lack the tag, and the number that have it."""
    return np.array([counts.n_rows - counts.of_tag[tag], counts.of_tag[tag]])


def _class_figures(
    n_guessed: Array, n_given: Array, guesses: Array, answers: Array, per_class: bool
) -> dict[str, Array]:
    """Return the estimates, low ends and high ends of each quantity, of shape (3, classes).

    `n_guessed` and `n_given` count each class among all guesses and among the given labels.
    `guesses` and `answers` have the guessed and the true class of each checked row, as indices.
    """
    n_rows = n_guessed.sum() + n_given.sum()
    figures = {"share": (class_sizes(n_guessed, guesses, answers) + n_given) / n_rows}
    if per_class:
        figures["recall"], figures["precision"] = recall_and_precision(n_guessed, guesses, answers)
    return figures


def _error_row(n_wrong: int, n_checked: int) -> list[Any]:
    """Return the table's row for the share of wrong guesses."""
    return ["error", None, n_wrong / n_checked, *exact_interval(n_wrong, n_checked)]


def _make_table(error_row: list[Any], names: Any, figures: dict[str, Array]) -> pd.DataFrame:
    """Return the audit's table: the error, and then each quantity for each class in `names`."""
    rows = [error_row]
    for quantity, values in figures.items():
        for name, (estimate, low, high) in zip(names, values.T, strict=True):
            rows.append([quantity, name, estimate, low, high])
    table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    return table.astype({"estimate": float, "low": float, "high": float})


def _as_objects(labels: Any) -> Array:
    """Return labels as a one-dimensional array of objects, so that each keeps its own type."""
    if isinstance(labels, list) and any(isinstance(label, list) for label in labels):
        # `np.asarray` would make a matrix of lists of tags that happen to be equally long.
        return np.fromiter(labels, object)
    objects = labels.astype(object) if hasattr(labels, "astype") else list(labels)
    array = np.asarray(objects, object)
    if array.ndim != 1:
        raise InputError(f"labels must have one dimension, not the shape {array.shape}")
    return array


def _is_blank(labels: Array) -> Array:
    """Return a mask of the labels that are missing values or empty texts."""
    return pd.isna(labels) | pd.Index(labels).isin([""])
