"""Inferring from a table's cells alone which labels are a person's, and which are guesses.

A label is a guess if it equals its row's `label_guess`, and no person has confirmed it. A person
confirms a guess by emptying `label_guess`, or by emptying the confidence or setting it to 1.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import as_text, plain, unguarded
from lsgc_cli.errors import InputError
from lsgc_cli.tables.own_columns import CONFIDENCE, GUESS, OwnNames
from lsgc_cli.tables.record import MAX_CONFIDENCE, MIN_CONFIDENCE, Record, RecordColumns
from lsgc_cli.tables.same_numbers import agreeing
from lsgc_cli.tables.spelling import spelt_as
from lsgc_cli.tables.tags import TagFormat


class _Confidence(NamedTuple):
    """A column that was parsed as confidence."""

    values: Array
    """Numbers from 0 to 1, with NaN for an empty cell, and 1 for a cell that is no such number."""
    cannot_confirm: Array
    """A mask of the cells that never confirm a guess: stray marks, and percentages.

    A spreadsheet that shows percentages may have rounded 0.999 to "100%".
    """


def read_record(
    cells: pd.DataFrame,
    label: str,
    labels: Array,
    names: OwnNames,
    user_columns: Collection[str],
    refill: bool,
    tags: TagFormat | None = None,
) -> RecordColumns:
    """Read the record of one column of labels from the table's cells.

    `labels` holds the cells of the column `label`, from `label_texts`, and `names` holds the names
    of lsgc's columns beside it. `user_columns` names the columns that the user has claimed by
    giving their kind, which are never taken for lsgc's confidence. `refill` says that the user
    takes the table for one that lsgc filled.
    """
    n_rows = len(cells)
    is_labelled = labels != ""
    audit = _read_ranks(cells, names.audit, label)
    next_ = _read_ranks(cells, names.next, label)

    candidates = _confidence_candidates(cells, names, [label, *user_columns])
    confidence_name, warnings = _choose_confidence(cells, names, candidates, labels, refill)
    if confidence_name:
        confidence, cannot_confirm = candidates[confidence_name]
    else:
        confidence, cannot_confirm = np.full(n_rows, np.nan), np.ones(n_rows, bool)
    is_unsure = confidence < 1

    if names.guess in cells:
        guess = _read_guesses(cells, names, labels, is_unsure, audit, tags)
        confirmed_by_confidence = ~is_unsure & ~cannot_confirm
        if names.guess == GUESS and not confidence_name:
            _refuse_foreign_guesses(guess, is_labelled | (audit > 0) | (next_ > 0))
    else:
        # The first releases marked a guess by nothing but its confidence.
        guess = np.where(is_unsure, labels, "")
        confirmed_by_confidence = np.zeros(n_rows, bool)
    # A guess that was confirmed by emptying its `label_guess` still has its confidence.
    confirmed_by_emptying = is_labelled & (guess == "") & is_unsure
    guess[confirmed_by_emptying] = labels[confirmed_by_emptying]

    # A row that was drawn for an audit had its label emptied, so any label there is a person's.
    was_guessed = is_labelled & (guess != "") & (audit == 0)
    equals_guess = was_guessed & (labels == guess)
    shown = equals_guess & ~confirmed_by_confidence & ~confirmed_by_emptying

    bound_names, bounds = _read_bounds(cells, names, guess != "")
    record = Record(
        given=np.where(shown, "", labels),
        guess=guess,
        shown=shown,
        confidence=confidence.clip(MIN_CONFIDENCE, MAX_CONFIDENCE),
        next=next_,
        skipped=_text_or_blank(cells, names.skipped) != "",
        audit=audit,
        votes=_text_or_blank(cells, names.votes),
        bounds=bounds,
    )
    return RecordColumns(
        record,
        label,
        names,
        present=list(cells),
        confidence=confidence_name,
        rivals=[name for name in candidates if name != confidence_name],
        bounds=bound_names,
        confirmed=equals_guess & ~shown,
        corrected=was_guessed & ~equals_guess,
        warnings=warnings,
    )


def label_texts(column: pd.Series, tags: TagFormat | None = None) -> Array:
    """Return each cell as the text of a label, or "". Tags get their standard spelling."""
    index, distinct = pd.factorize(as_text(column))
    labels = np.array([unguarded(plain(name)) for name in distinct], object)
    return (tags.standardised(labels) if tags else labels)[index]


def _text_or_blank(cells: pd.DataFrame, name: str) -> Array:
    """Return a column as an array of text, which is all "" if the table lacks the column."""
    if name not in cells:
        return np.full(len(cells), "", object)
    return as_text(cells[name]).to_numpy(object)


def _read_ranks(cells: pd.DataFrame, name: str, label: str) -> Array:
    """Return the whole numbers in a column such as `label_next`, with 0 for an empty cell.

    Any other cell is refused, since it would be lost when the column is written afresh.
    """
    if name not in cells:
        return np.zeros(len(cells), int)
    text = as_text(cells[name])
    # A cell is empty, or a whole number that a program may have written as "3.0" or "3,0".
    faulty = ~text.str.fullmatch(r"(\d{1,15}([.,]0*)?)?")
    if faulty.any():
        row, cell = next(iter(text[faulty].items()))
        raise InputError(
            f"row {row} has {cell!r} in {name}, which only numbers the rows; labels go in the "
            f"column {label!r}"
        )
    whole_part = text.str.replace(r"[.,].*", "", regex=True)
    return ("0" + whole_part).astype("int64").to_numpy(copy=True)


def _read_guesses(
    cells: pd.DataFrame,
    names: OwnNames,
    labels: Array,
    is_unsure: Array,
    audit: Array,
    tags: TagFormat | None,
) -> Array:
    """Return the column of guesses, spelt like the labels where a program has respelt either."""
    guess = spelt_as(labels, label_texts(cells[names.guess], tags))
    # Only guessed numbers have intervals. A program may have rounded them or their labels.
    if names.low in cells and _holds_bounds(cells, names, names.low, (guess != "") | is_unsure):
        rows = np.flatnonzero((labels != "") & (guess != "") & (audit == 0))
        rows = rows[agreeing(labels[rows], guess[rows])]
        guess[rows] = labels[rows]
    return guess


def _refuse_foreign_guesses(guess: Array, is_explained: Array) -> None:
    """Raise an error if a column called `label_guess` seems to be the user's own.

    lsgc writes a guess only in a row that is labelled, audited or suggested, as the mask
    `is_explained` says. The column is the user's if most of its guesses are in other rows.
    """
    has_guess = guess != ""
    if np.sum(has_guess & ~is_explained) > np.sum(has_guess) / 2:
        raise InputError(f"lsgc keeps its guesses in a column called {GUESS}; rename or drop yours")


def _read_bounds(cells: pd.DataFrame, names: OwnNames, has_guess: Array) -> tuple[list[str], Array]:
    """Return the names of lsgc's columns of intervals' ends, and the ends, of shape (rows, 2)."""
    found = []
    bounds = np.full((len(cells), 2), "", object)
    for at, name in enumerate((names.low, names.high)):
        if name in cells and _holds_bounds(cells, names, name, has_guess):
            found.append(name)
            bounds[:, at] = label_texts(cells[name])
    return found, bounds


def _holds_bounds(cells: pd.DataFrame, names: OwnNames, name: str, has_guess: Array) -> bool:
    """Return whether lsgc, and not the user, wrote a column with a name such as `label_low`.

    lsgc adds such a column to the right of its guesses, and fills it only in rows with a guess.
    """
    if names.guess in cells and cells.columns.get_loc(names.guess) < cells.columns.get_loc(name):
        return True
    is_filled = (as_text(cells[name]) != "").to_numpy(bool)
    return bool(is_filled.any() and has_guess[is_filled].all())


def _confidence_candidates(
    cells: pd.DataFrame, names: OwnNames, excluded: Collection[str]
) -> dict[str, _Confidence]:
    """Return the columns whose names and cells would both suit lsgc's confidence, in order."""
    if names.confidence:
        named = [names.confidence] if names.confidence in cells else []
    else:
        named = [name for name in cells if CONFIDENCE.fullmatch(name) and name not in excluded]
    parsed = {name: _parse_confidence(cells[name]) for name in named}
    return {name: column for name, column in parsed.items() if column is not None}


def _parse_confidence(column: pd.Series) -> _Confidence | None:
    """Parse cells such as "0.85", "0,85" or "85%", or return None if over a tenth are others."""
    text = as_text(column)
    is_percentage = text.str.endswith("%").to_numpy(bool)
    numbers = pd.to_numeric(text.str.rstrip("% ").str.replace(",", "."), "coerce")
    values = numbers.to_numpy(float, na_value=np.nan) / np.where(is_percentage, 100, 1)
    is_filled = (text != "").to_numpy(bool)
    is_faulty = is_filled & ~((values >= 0) & (values <= 1))
    if is_faulty.sum() > is_filled.sum() / 10:
        return None
    return _Confidence(np.where(is_faulty, 1.0, values), is_percentage | is_faulty)


def _choose_confidence(
    cells: pd.DataFrame,
    names: OwnNames,
    candidates: dict[str, _Confidence],
    labels: Array,
    refill: bool,
) -> tuple[str | None, list[str]]:
    """Return the name of the candidate that is lsgc's confidence, or None, and any warnings.

    lsgc adds its columns at the right, with the confidence just before the guesses. So the last
    plausible candidate is chosen.
    """
    warnings = []
    if names.guess in cells:
        before_guesses = list(cells)[: list(cells).index(names.guess)]
        plausible = [name for name in candidates if name in before_guesses]
        if not plausible:
            plausible = list(candidates)
    else:
        plausible = []
        for name, column in candidates.items():
            is_own, warning = _is_early_confidence(name, column.values, labels, refill)
            if is_own:
                plausible.append(name)
            if warning:
                warnings.append(warning)
    return (plausible[-1] if plausible else None), warnings


def _is_early_confidence(
    name: str, values: Array, labels: Array, refill: bool
) -> tuple[bool, str | None]:
    """Return whether an early release of lsgc wrote this column, and a warning if that is unclear.

    The first releases wrote no `label_guess`. They gave a person's label the confidence 1, and a
    guess a lower one with three decimals.
    """
    is_labelled = labels != ""
    is_unsure = values < 1
    is_sure = values == 1
    if not _are_rounded(values[is_unsure], decimals=3):
        return False, None
    needs_three_decimals = not _are_rounded(values[is_unsure], decimals=2)
    n_unsure_labels = np.sum(is_unsure & is_labelled)
    marks_given = is_sure.any() and is_labelled[is_sure].mean() >= 0.5
    marks_guesses = n_unsure_labels > np.sum(~is_labelled)
    if refill and marks_guesses:
        return True, None
    is_own = bool(marks_given and (needs_three_decimals or marks_guesses or not is_unsure.any()))
    is_certain = is_own and needs_three_decimals and marks_guesses
    if is_certain or not n_unsure_labels:
        return is_own, None
    taken = "guesses, and not learnt from" if is_own else "a person's"
    advice = f"If the column is yours, say so with --number {name}"
    if marks_guesses:
        advice += "; if lsgc wrote it, with `lsgc label --refill`"
    warning = (
        f"the column {name!r} may be lsgc's or yours, and the {n_unsure_labels} "
        f"labels where it is under 1 are taken for {taken}. {advice}"
    )
    return is_own, warning


def _are_rounded(values: Array, decimals: int) -> bool:
    """Return whether all values have at most this many decimals, within the error of float32."""
    return np.allclose(values, values.round(decimals), rtol=0, atol=1e-6)
