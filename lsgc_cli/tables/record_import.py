"""Inferring from a table's cells alone which labels are a person's, and which are guesses."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import as_text, plain, unguarded
from lsgc_cli.errors import InputError
from lsgc_cli.tables.own_columns import CONFIDENCE, GUESS, OwnNames
from lsgc_cli.tables.record import LEAST_SURE, SUREST, Record, RecordColumns
from lsgc_cli.tables.same_numbers import agreeing
from lsgc_cli.tables.spelling import spelt_as
from lsgc_cli.tables.tags import TagFormat


def read_record(
    cells: pd.DataFrame,
    label: str,
    labels: Array,
    names: OwnNames,
    theirs: Collection[str],
    refill: bool,
    tags: TagFormat | None = None,
) -> RecordColumns:
    """Tell a person's labels from guesses.

    `labels` are the cells of the column `label`, from `label_texts`. The user has claimed the
    columns `theirs`. `refill` says that the user takes the table for one that lsgc filled.
    """
    n_rows, warnings = len(cells), list[str]()
    audit, next_ = (_row_numbers(cells, name, label) for name in (names.audit, names.next))
    candidates = [n for n in cells if CONFIDENCE.fullmatch(n) and n not in (label, *theirs)]
    if names.confidence:
        candidates = [names.confidence] if names.confidence in cells else []
    shares = {name: read for name in candidates if (read := _shares(cells[name])) is not None}
    if names.guess in cells:
        before = list(cells)[: list(cells).index(names.guess)]
        ours = ([name for name in shares if name in before] or [None, *shares])[-1]
    else:
        earlier = [
            n for n in shares if _is_earlier_output(n, shares[n][0], labels, refill, warnings)
        ]
        ours = earlier[-1] if earlier else None
    absent = np.full(n_rows, np.nan), np.zeros(n_rows, bool)
    confidence, percentages = shares[ours] if ours else absent
    unsure, labelled = confidence < 1, labels != ""
    if names.guess in cells:
        guess = spelt_as(labels, label_texts(cells[names.guess], tags))
        if names.low in cells and _holds_bounds(cells, names, names.low, (guess != "") | unsure):
            rows = np.flatnonzero(labelled & (guess != "") & (audit == 0))
            rows = rows[agreeing(labels[rows], guess[rows])]
            guess[rows] = labels[rows]
        vouched = ~unsure & ~percentages & bool(ours)
        if names.guess == GUESS:
            _refuse_foreign_guesses(guess, labelled | (audit > 0) | (next_ > 0), ours)
    else:
        guess, vouched = np.where(unsure, labels, ""), np.zeros(n_rows, bool)
    # A guess that was confirmed by emptying its `label_guess` still has its confidence.
    emptied = labelled & (guess == "") & unsure
    guess[emptied] = labels[emptied]
    outside = labelled & (guess != "") & (audit == 0)
    shown = outside & (labels == guess) & ~vouched & ~emptied
    skipped = (
        (as_text(cells[names.skipped]) != "").to_numpy(bool) if names.skipped in cells else False
    )
    bounds = [
        n
        for n in (names.low, names.high)
        if n in cells and _holds_bounds(cells, names, n, guess != "")
    ]
    record = Record(
        given=np.where(shown, "", labels),
        guess=guess,
        shown=shown,
        confidence=confidence.clip(LEAST_SURE, SUREST),
        next=next_,
        skipped=np.zeros(n_rows, bool) | skipped,
        audit=audit,
        votes=as_text(cells[names.votes]).to_numpy(object)
        if names.votes in cells
        else np.full(n_rows, "", object),
        bounds=np.column_stack(
            [
                label_texts(cells[n]) if n in bounds else np.full(n_rows, "", object)
                for n in (names.low, names.high)
            ]
        ),
    )
    confirmed, corrected = outside & ~shown & (labels == guess), outside & (labels != guess)
    rivals = [name for name in shares if name != ours]
    return RecordColumns(
        record, label, names, list(cells), ours, rivals, bounds, confirmed, corrected, warnings
    )


def label_texts(column: pd.Series, tags: TagFormat | None = None) -> Array:
    """Each cell as a label, or empty. With `tags`, labels get their standard spelling."""
    index, distinct = pd.factorize(as_text(column))
    labels = np.array([unguarded(plain(name)) for name in distinct], object)
    return (tags.standardised(labels) if tags else labels)[index]


def _holds_bounds(cells: pd.DataFrame, names: OwnNames, name: str, has_guess: Array) -> bool:
    """Whether lsgc wrote this column: it adds one after its guesses, and fills it only for them."""
    if names.guess in cells and cells.columns.get_loc(names.guess) < cells.columns.get_loc(name):
        return True
    is_filled = (as_text(cells[name]) != "").to_numpy(bool)
    return bool(is_filled.any() and has_guess[is_filled].all())


def _row_numbers(cells: pd.DataFrame, name: str, label: str) -> Array:
    """A column that numbers some rows. It is written afresh, which would lose anything else."""
    if name not in cells:
        return np.zeros(len(cells), int)
    text = as_text(cells[name])
    if (faulty := ~text.str.fullmatch(r"(\d{1,15}([.,]0*)?)?")).any():
        row, cell = next(iter(text[faulty].items()))
        raise InputError(
            f"row {row} has {cell!r} in {name}, which only numbers the rows; labels go in the "
            f"column {label!r}"
        )
    return ("0" + text.str.replace(r"[.,].*", "", regex=True)).astype("int64").to_numpy(copy=True)


def _shares(column: pd.Series) -> tuple[Array, Array] | None:
    """A column's numbers from 0 to 1, and which were percentages; None if it holds other things."""
    text = as_text(column)
    percentages = text.str.endswith("%").to_numpy(bool)
    numbers = pd.to_numeric(text.str.rstrip("% ").str.replace(",", "."), "coerce")
    values = numbers.to_numpy(float, na_value=np.nan) / np.where(percentages, 100, 1)
    faulty = (text != "").to_numpy(bool) & ~((values >= 0) & (values <= 1))
    if faulty.sum() > (text != "").sum() / 10:
        return None
    # A stray mark in the column confirms nothing.
    return np.where(faulty, 1.0, values), percentages | faulty


def _refuse_foreign_guesses(guess: Array, accounted_for: Array, confidence: str | None) -> None:
    if not confidence and np.sum(~accounted_for & (guess != "")) > np.sum(guess != "") / 2:
        raise InputError(f"lsgc keeps its guesses in a column called {GUESS}; rename or drop yours")


def _is_earlier_output(
    name: str, values: Array, labels: Array, refill: bool, warnings: list[str]
) -> bool:
    """Whether a table without `label_guess` has lsgc's confidence in this column.

    The first releases marked a guess by nothing but a confidence under 1, with three decimals.
    """
    labelled, unsure, sure = labels != "", values < 1, values == 1
    if not np.allclose(values[unsure], values[unsure].round(3), 0, 1e-6):
        return False
    three_decimals = not np.allclose(values[unsure], values[unsure].round(2), 0, 1e-6)
    marks_given = sure.any() and labelled[sure].mean() >= 0.5
    marks_guesses = np.sum(unsure & labelled) > np.sum(~labelled)
    ours = bool(marks_given and (three_decimals or marks_guesses or not unsure.any()))
    if refill and marks_guesses:
        return True
    if (unsure & labelled).any() and not (ours and three_decimals and marks_guesses):
        taken = "guesses, and not learnt from" if ours else "a person's"
        settle = f"If the column is yours, say so with --number {name}"
        settle += "; if lsgc wrote it, with `lsgc label --refill`" * bool(marks_guesses)
        warnings.append(
            f"the column {name!r} may be lsgc's or yours, and the {np.sum(unsure & labelled)} "
            f"labels where it is under 1 are taken for {taken}. {settle}"
        )
    return ours
