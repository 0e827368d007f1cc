"""Who gave each label of a table, and why its row was asked about.

A label is a guess only while it equals its row's `label_guess`. That survives sorting, filtering
and any change of format, and makes a corrected guess a person's label with nothing else to edit.
"""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, field, fields
from itertools import count
from typing import Any, Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import as_text, plain, unguarded
from lsgc_cli.errors import InputError
from lsgc_cli.tables.number_labels import agreeing
from lsgc_cli.tables.own_columns import AUDIT, CONFIDENCE, GUESS, HIGH, LOW, NEXT, SKIPPED

_LEAST_SURE, _SUREST = 0.001, 0.999
"""Of a guess. Only a person's label has confidence 1."""


@dataclass
class Record:
    """Each array has an entry for each row. Labels are text, and empty for none."""

    given: Array
    """A person's labels, which alone are learnt from."""
    guess: Array
    """What lsgc filled in, even if a person has since changed or emptied the label."""
    shown: Array
    """Whether the label's cell holds the guess, unless a person gives a label."""
    confidence: Array
    """Of each guess, or NaN."""
    next: Array
    """The rows' numbers in the order in which to label them, or 0."""
    skipped: Array
    audit: Array
    """The numbers of the rows that were drawn for an audit, or 0."""
    bounds: Array
    """Of shape (rows, 2): the ends of a guessed number's interval, as text."""
    filled: bool = False
    """Whether the blanks have been filled since the table was read."""

    @property
    def guessed(self) -> Array:
        """A mask of the rows whose label is a guess."""
        return self.shown & (self.given == "")

    @property
    def labels(self) -> Array:
        return np.where(self.guessed, self.guess, self.given)

    def copy(self) -> Self:
        return type(self)(*(copy(getattr(self, each.name)) for each in fields(self)))

    def set_guesses(self, rows: Array, guesses: Any, confidence: Any, bounds: Any = "") -> None:
        """Fill these rows or, with empty text, empty them. That ends an audit of the old ones."""
        if len(self.guess[rows]):
            self.audit[:] = 0
        self.guess[rows], self.bounds[rows] = guesses, bounds
        self.shown[rows] = self.guess[rows] != ""
        self.set_confidence(rows, confidence)

    def set_confidence(self, rows: Array, confidence: Any) -> None:
        self.confidence[rows] = np.round(confidence, 3).clip(_LEAST_SURE, _SUREST)


@dataclass
class RecordColumns:
    """A table's `Record` as it was read, and where its cells are."""

    record: Record
    label: str
    names: list[str]
    """All of the table's columns."""
    confidence: str | None
    """The column of confidence that is lsgc's."""
    rivals: list[str]
    """The user's columns that could be taken for it."""
    bounds: list[str]
    """Those of `label_low` and `label_high` that the table has, and that are lsgc's."""
    confirmed: Array
    """A mask of the guesses that a person has confirmed since the table was written."""
    corrected: Array
    warnings: list[str] = field(default_factory=list)

    def cells(self, record: Record) -> dict[str, Array]:
        """The columns that hold another record. None leaves a cell, and empty text empties it."""
        labels, guessed = record.labels, record.guessed
        columns = {self.label: np.where(labels != self.record.labels, labels, np.array(None))}
        if self.confidence or record.filled:
            confidence = np.full(len(labels), "", object)
            confidence[guessed], confidence[record.given != ""] = record.confidence[guessed], 1.0
            columns[self.confidence or self._unused_confidence()] = confidence
        # An audit speaks of all the guesses that it drew from, whatever becomes of them.
        guesses = record.guess if record.audit.any() else np.where(guessed, record.guess, "")
        if GUESS in self.names or record.filled or (guesses != "").any():
            columns[GUESS] = guesses
        for name, ends in zip((LOW, HIGH), record.bounds.T, strict=True):
            if name in self.bounds or (name not in self.names and (ends != "").any()):
                columns[name] = np.where(guessed, ends, "")
        for name, numbers in ((NEXT, record.next), (AUDIT, record.audit)):
            if name in self.names or numbers.any():
                columns[name] = np.where(numbers > 0, numbers.astype(object), "")
        if (marked := record.skipped & ~self.record.skipped).any():
            columns[SKIPPED] = np.where(marked, "yes", np.array(None))
        return columns

    def _unused_confidence(self) -> str:
        names = ("confidence" if number == 1 else f"confidence_{number}" for number in count(1))
        return next(name for name in names if name not in self.names)


def read_record(
    cells: pd.DataFrame, label: str, labels: Array, theirs: Collection[str], refill: bool
) -> RecordColumns:
    """Tell a person's labels from guesses.

    `labels` are the cells of the column `label`, from `label_texts`. The user has claimed the
    columns `theirs`. `refill` says that the user takes the table for one that lsgc filled.
    """
    n_rows, warnings = len(cells), list[str]()
    audit, next_ = (_row_numbers(cells, name, label) for name in (AUDIT, NEXT))
    candidates = [n for n in cells if CONFIDENCE.fullmatch(n) and n not in (label, *theirs)]
    shares = {name: read for name in candidates if (read := _shares(cells[name])) is not None}
    if GUESS in cells:
        before = list(cells)[: list(cells).index(GUESS)]
        ours = ([name for name in shares if name in before] or [None, *shares])[-1]
    else:
        earlier = [
            n for n in shares if _is_earlier_output(n, shares[n][0], labels, refill, warnings)
        ]
        ours = earlier[-1] if earlier else None
    absent = np.full(n_rows, np.nan), np.zeros(n_rows, bool)
    confidence, percentages = shares[ours] if ours else absent
    unsure, labelled = confidence < 1, labels != ""
    if GUESS in cells:
        guess = _spelt_as(labels, label_texts(cells[GUESS]))
        if LOW in cells and _holds_bounds(cells, LOW, (guess != "") | unsure):
            rows = np.flatnonzero(labelled & (guess != "") & (audit == 0))
            rows = rows[agreeing(labels[rows], guess[rows])]
            guess[rows] = labels[rows]
        vouched = ~unsure & ~percentages & bool(ours)
        _refuse_foreign_guesses(guess, labelled | (audit > 0), ours)
    else:
        guess, vouched = np.where(unsure, labels, ""), np.zeros(n_rows, bool)
    # A guess that was confirmed by emptying its `label_guess` still has its confidence.
    emptied = labelled & (guess == "") & unsure
    guess[emptied] = labels[emptied]
    outside = labelled & (guess != "") & (audit == 0)
    shown = outside & (labels == guess) & ~vouched & ~emptied
    skipped = (as_text(cells[SKIPPED]) != "").to_numpy(bool) if SKIPPED in cells else False
    bounds = [n for n in (LOW, HIGH) if n in cells and _holds_bounds(cells, n, guess != "")]
    record = Record(
        given=np.where(shown, "", labels),
        guess=guess,
        shown=shown,
        confidence=confidence.clip(_LEAST_SURE, _SUREST),
        next=next_,
        skipped=np.zeros(n_rows, bool) | skipped,
        audit=np.where(guess != "", audit, 0),
        bounds=np.column_stack(
            [
                label_texts(cells[n]) if n in bounds else np.full(n_rows, "", object)
                for n in (LOW, HIGH)
            ]
        ),
    )
    confirmed, corrected = outside & ~shown & (labels == guess), outside & (labels != guess)
    rivals = [name for name in shares if name != ours]
    return RecordColumns(
        record, label, list(cells), ours, rivals, bounds, confirmed, corrected, warnings
    )


def label_texts(column: pd.Series) -> Array:
    """Each cell as the name of a class, or empty."""
    index, distinct = pd.factorize(as_text(column))
    return np.array([unguarded(plain(name)) for name in distinct], object)[index]


def _holds_bounds(cells: pd.DataFrame, name: str, has_guess: Array) -> bool:
    """Whether lsgc wrote this column: it adds one after its guesses, and fills it only for them."""
    if GUESS in cells and cells.columns.get_loc(GUESS) < cells.columns.get_loc(name):
        return True
    is_filled = (as_text(cells[name]) != "").to_numpy(bool)
    return bool(is_filled.any() and has_guess[is_filled].all())


def _spelt_as(labels: Array, guesses: Array) -> Array:
    """The guesses as the labels spell them, where a program has rewritten one column alone.

    pandas, for one, saves 1 as 1.0 in a column with gaps.
    """

    def value(text: str) -> float | str:
        try:
            return float(text.replace(",", ".")) if text[-1:].isdigit() else text.casefold()
        except ValueError:
            return text.casefold()

    names, (index, distinct) = set(labels), pd.factorize(guesses)
    unmatched = {value(name): name for name in sorted(names - set(distinct))}
    spelt = [text if text in names else unmatched.get(value(text), text) for text in distinct]
    return np.array(spelt, object)[index]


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
