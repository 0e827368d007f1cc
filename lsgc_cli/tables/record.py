"""Who gave each label of a table, and why its row was asked about.

A label is a guess only while it equals its row's `label_guess`. That survives sorting, filtering
and any change of format, and makes a corrected guess a person's label with nothing else to edit.
"""

from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.files import numbered_names
from lsgc_cli.tables.own_columns import OwnNames

LEAST_SURE, SUREST = 0.001, 0.999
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
    votes: Array
    """Where people gave a row different labels, who gave which, as text."""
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

    def onto(self, other: Self, rows: Array) -> Self:
        """The record of another table, whose rows are at these positions here, or else at -1."""
        merged, is_shared = other.copy(), rows >= 0
        for name in (each.name for each in fields(self) if each.name != "filled"):
            getattr(merged, name)[is_shared] = getattr(self, name)[rows[is_shared]]
        merged.filled = self.filled
        return merged

    def set_guesses(self, rows: Array, guesses: Any, confidence: Any, bounds: Any = "") -> None:
        """Fill these rows or, with empty text, empty them."""
        self.guess[rows], self.bounds[rows] = guesses, bounds
        self.shown[rows] = self.guess[rows] != ""
        self.set_confidence(rows, confidence)

    def set_confidence(self, rows: Array, confidence: Any) -> None:
        self.confidence[rows] = np.round(confidence, 3).clip(LEAST_SURE, SUREST)


@dataclass
class RecordColumns:
    """A table's `Record` as it was read, and where its cells are."""

    record: Record
    label: str
    names: OwnNames
    present: list[str]
    """All of the table's columns."""
    confidence: str | None
    """The column of confidence that is lsgc's."""
    rivals: list[str]
    """The user's columns that could be taken for it."""
    bounds: list[str]
    """The columns for the ends of intervals that the table has, and that are lsgc's."""
    confirmed: Array
    """A mask of the guesses that a person has confirmed since the table was written."""
    corrected: Array
    warnings: list[str] = field(default_factory=list)

    def cells(self, record: Record) -> dict[str, Array]:
        """The columns that hold another record. None leaves a cell, and empty text empties it."""
        labels, guessed, names, keep = record.labels, record.guessed, self.names, np.array(None)
        columns = {self.label: np.where(labels != self.record.labels, labels, keep)}
        # An audit speaks of all the guesses that it drew from, whatever becomes of them.
        guesses = record.guess if record.audit.any() else np.where(guessed, record.guess, "")
        # Only its confidence then tells a confirmed guess from one that is not.
        is_confirmed = (record.given != "") & (record.given == guesses) & (record.audit == 0)
        if self.confidence or record.filled or is_confirmed.any():
            confidence = np.full(len(labels), "", object)
            # An empty cell would confirm the guess.
            confidence[guessed] = np.nan_to_num(record.confidence[guessed], nan=0.5)
            confidence[record.given != ""] = 1.0
            columns[self.confidence or names.confidence or self._unused_confidence()] = confidence
        if names.guess in self.present or record.filled or (guesses != "").any():
            columns[names.guess] = guesses
        for name, ends in zip((names.low, names.high), record.bounds.T, strict=True):
            if name in self.bounds or (name not in self.present and (ends != "").any()):
                columns[name] = np.where(guessed, ends, "")
        for name, numbers in ((names.next, record.next), (names.audit, record.audit)):
            if name in self.present or numbers.any():
                columns[name] = np.where(numbers > 0, numbers.astype(object), "")
        if (changed := record.skipped != self.record.skipped).any():
            columns[names.skipped] = np.where(changed, np.where(record.skipped, "yes", ""), keep)
        if (changed := record.votes != self.record.votes).any():
            columns[names.votes] = np.where(changed, record.votes, keep)
        return columns

    def _unused_confidence(self) -> str:
        names = numbered_names("confidence", "_")
        return next(name for name in names if name not in self.present)
