"""The record of who gave each label of a table, and of why its row was asked about.

A label is a guess only while it equals its row's `label_guess`. That rule survives sorting,
filtering and any change of format. It also makes a corrected guess a person's label, with nothing
else to edit.
"""

from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.files import numbered_names
from lsgc_cli.tables.own_columns import OwnNames

MIN_CONFIDENCE = 0.001
"""The least confidence of a guess, which is the least above 0 that three decimals can show."""
MAX_CONFIDENCE = 0.999
"""The greatest confidence of a guess. Only a person's label has confidence 1."""
_UNKNOWN_CONFIDENCE = 0.5
"""What is written for a guess of unknown confidence, since an empty cell would confirm it."""


@dataclass
class Record:
    """The state of one column of labels. Each array has an entry for each row.

    Labels and guesses are text, with "" for none.
    """

    given: Array
    """The labels that a person gave. Only these are learnt from."""
    guess: Array
    """What lsgc filled in, even if a person has since changed or emptied the label."""
    shown: Array
    """Whether the label's cell holds the guess, for as long as no person gives a label."""
    confidence: Array
    """The probability that each guess is right, or NaN."""
    next: Array
    """Each suggested row's rank in the order of labelling, from 1, and 0 for the other rows."""
    skipped: Array
    """Whether a person has skipped the row."""
    audit: Array
    """Each row's rank among those that were drawn for an audit, from 1, and 0 for the others."""
    bounds: Array
    """The two ends of each guessed number's interval, as text in an array of shape (rows, 2)."""
    votes: Array
    """Who gave which label, as text, for the rows on which people disagree."""
    filled: bool = False
    """Whether the blanks have been filled since the table was read."""

    @property
    def guessed(self) -> Array:
        """A mask of the rows whose label is a guess."""
        return self.shown & (self.given == "")

    @property
    def labels(self) -> Array:
        """What each label's cell holds: a person's label, a guess or nothing."""
        return np.where(self.guessed, self.guess, self.given)

    def copy(self) -> Self:
        """Return a record with copies of all the arrays."""
        return type(self)(*(copy(getattr(self, spec.name)) for spec in fields(self)))

    def onto(self, other: Self, rows: Array) -> Self:
        """Return a copy of another table's record, updated from this one in the shared rows.

        `rows` gives, for each row of `other`, its position in this record, or -1 if it is not here.
        """
        merged = other.copy()
        is_shared = rows >= 0
        array_names = [spec.name for spec in fields(self) if spec.name != "filled"]
        for name in array_names:
            getattr(merged, name)[is_shared] = getattr(self, name)[rows[is_shared]]
        merged.filled = self.filled
        return merged

    def set_guesses(self, rows: Array, guesses: Any, confidence: Any, bounds: Any = "") -> None:
        """Fill these rows with guesses. A guess of "" empties its row."""
        self.guess[rows] = guesses
        self.bounds[rows] = bounds
        self.shown[rows] = self.guess[rows] != ""
        self.set_confidence(rows, confidence)

    def set_confidence(self, rows: Array, confidence: Any) -> None:
        """Set the confidence of these rows' guesses, to three decimals and never 0 or 1."""
        self.confidence[rows] = np.round(confidence, 3).clip(MIN_CONFIDENCE, MAX_CONFIDENCE)


@dataclass
class RecordColumns:
    """A `Record` as it was read from a table, and the columns that hold it."""

    record: Record
    label: str
    """The name of the column of labels."""
    names: OwnNames
    """The names of lsgc's columns beside it, whether or not the table has them yet."""
    present: list[str]
    """The names of all the table's columns."""
    confidence: str | None
    """The name of lsgc's column of confidence, or None if the table has none."""
    rivals: list[str]
    """The user's columns that could be mistaken for that column of confidence."""
    bounds: list[str]
    """The columns for the ends of intervals that the table has, and that are lsgc's."""
    confirmed: Array
    """A mask of the guesses that a person has confirmed since the table was written."""
    corrected: Array
    """A mask of the guesses that a person has replaced by another label since then."""
    warnings: list[str] = field(default_factory=list)

    def cells(self, record: Record) -> dict[str, Array]:
        """Return the cells that make the table hold `record`, by the names of their columns.

        The result is for `write_table`: None leaves a cell as it is, and "" empties it. New columns
        are added to the table in the order in which they stand here.
        """
        labels = record.labels
        columns = {self.label: _where_changed(labels != self.record.labels, labels)}
        columns |= self._guess_cells(record)
        columns |= self._bound_cells(record)
        for name, ranks in ((self.names.next, record.next), (self.names.audit, record.audit)):
            if name in self.present or ranks.any():
                columns[name] = np.where(ranks > 0, ranks.astype(object), "")
        is_changed = record.skipped != self.record.skipped
        if is_changed.any():
            marks = np.where(record.skipped, "yes", "")
            columns[self.names.skipped] = _where_changed(is_changed, marks)
        is_changed = record.votes != self.record.votes
        if is_changed.any():
            columns[self.names.votes] = _where_changed(is_changed, record.votes)
        return columns

    def _guess_cells(self, record: Record) -> dict[str, Array]:
        """Return the columns of confidence and of guesses, if the table has or needs them."""
        columns = {}
        guessed = record.guessed
        # While rows are drawn for an audit, every guess is kept, even one that a person has
        # confirmed or corrected, since the audit is about all of them.
        guesses = record.guess if record.audit.any() else np.where(guessed, record.guess, "")
        # A confirmed guess equals its label, so only a confidence of 1 marks it as a person's.
        is_confirmed = (record.given != "") & (record.given == guesses) & (record.audit == 0)
        if self.confidence or record.filled or is_confirmed.any():
            confidence = np.full(len(guesses), "", object)
            confidence[guessed] = np.nan_to_num(record.confidence[guessed], nan=_UNKNOWN_CONFIDENCE)
            confidence[record.given != ""] = 1.0
            columns[self._confidence_name()] = confidence
        if self.names.guess in self.present or record.filled or (guesses != "").any():
            columns[self.names.guess] = guesses
        return columns

    def _bound_cells(self, record: Record) -> dict[str, Array]:
        """Return the columns for the ends of intervals. A user's column of that name is spared."""
        columns = {}
        for name, ends in zip((self.names.low, self.names.high), record.bounds.T, strict=True):
            if name in self.bounds or (name not in self.present and (ends != "").any()):
                columns[name] = np.where(record.guessed, ends, "")
        return columns

    def _confidence_name(self) -> str:
        """Return the name of lsgc's column of confidence, or the name that a new one gets."""
        if self.confidence:
            return self.confidence
        if self.names.confidence:
            return self.names.confidence
        names = numbered_names("confidence", "_")
        return next(name for name in names if name not in self.present)


def _where_changed(is_changed: Array, cells: Array) -> Array:
    """Return the cells where the mask is set, and elsewhere None, which leaves a cell as it is."""
    return np.where(is_changed, cells, np.array(None))
