"""The names of the columns that lsgc adds to a table. None of them is ever a feature.

A table may have several columns of labels. The *first* that lsgc works on gets the plain names,
such as `label_guess`. Each *further* one gets names such as `colour_lsgc_guess`.
"""

import re
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import pandas as pd

from lsgc_cli.columns.cells import as_text
from lsgc_cli.files import numbered_names
from lsgc_cli.tables.keys import KEY

GUESS = "label_guess"
"""The column that repeats each guess, and so marks it as one."""
NEXT = "label_next"
"""The column that numbers the suggested rows in the order in which to label them."""
SKIPPED = "label_skipped"
"""The column that marks the rows that a person has skipped."""
VOTES = "label_votes"
"""The column that says who gave which label, where people disagree."""
AUDIT = "label_audit"
"""The column that numbers the rows that were drawn for an audit."""
LOW = "label_low"
"""The column for the lower end of a guessed number's interval."""
HIGH = "label_high"
"""The column for the upper end of a guessed number's interval."""
GROUP = "label_group"
"""The column that numbers each row's group of similar rows, from 1 for the largest."""
ROW = "label_row"
"""The column that holds each row's key."""
CONFIDENCE = re.compile(r"confidence(_\d+)?")
"""Matches "confidence", "confidence_2" and so on.

A user's column may have such a name too. `record_import` tells which column is lsgc's.
"""
_FURTHER = re.compile(r"(.+)_lsgc_(guess|confidence|low|high|audit|next|skipped|votes)", re.DOTALL)
"""Matches a name such as "colour_lsgc_guess". The groups are the column of labels and the role."""
_NUMBERED_ON_CLASH = re.compile(rf"({ROW}|{VOTES})(_\d+)?")
"""Matches the names that take a number if a user's column has them, such as "label_row_2"."""
_VOTES_CELL = ".+: .+; .+: .+"
"""Matches a cell of at least two votes, such as "a.csv: cat; b.csv: dog"."""
_ROWS_COMPARED = 1000
"""The most guesses that are compared with a column, to tell whether they belong to it."""


@dataclass(frozen=True)
class OwnNames:
    """The names of the columns that lsgc keeps beside one column of labels.

    The defaults are the plain names, which belong to the first column of labels.
    """

    guess: str = GUESS
    confidence: str | None = None
    """None for the first column of labels, which takes any free name that `CONFIDENCE` matches."""
    low: str = LOW
    high: str = HIGH
    audit: str = AUDIT
    next: str = NEXT
    skipped: str = SKIPPED
    votes: str = VOTES

    @classmethod
    def further(cls, label: str) -> Self:
        """Return the names for a column of labels that is not the first."""
        return cls(**{role.name: f"{label}_lsgc_{role.name}" for role in fields(cls)})

    @property
    def of_questions(self) -> dict[str, str]:
        """The names, by field, of the columns about which rows to label, and not about guesses."""
        return {"next": self.next, "skipped": self.skipped, "votes": self.votes}


class FirstLabels(NamedTuple):
    """The columns of labels to which the plain names belong. Each is None if it is not known."""

    filled: str | None = None
    """The column of labels that owns `label_guess` and the other columns about guesses."""
    asked: str | None = None
    """The one that owns `label_next` and the other columns about questions, usually the same."""

    def checked(self, cells: pd.DataFrame, label: str) -> "FirstLabels":
        """Return the owners of the plain names, as far as this table has columns of those names.

        An owner that the settings do not give, or that the table lacks, is inferred from the cells.
        `label` names the column that is being worked on.
        """
        filled = None
        if GUESS in cells:
            filled = self.filled if self.filled in cells else _guessed_column(cells, label)
        asked = None
        if any(name in cells for name in OwnNames().of_questions.values()):
            asked = self.asked if self.asked in cells else filled
        return FirstLabels(filled, asked)

    def names_for(self, label: str, cells: pd.DataFrame) -> OwnNames:
        """Return the names of lsgc's columns beside the column of labels `label`.

        It gets the plain names unless another column owns them, or it has further names already.
        That is decided separately for the columns about guesses and for those about questions.
        """
        first = OwnNames(votes=votes_column(cells))
        further = OwnNames.further(label)
        fills_first = self.filled in (None, label) and further.guess not in cells
        asks_first = self.asked == label or (self.asked is None and fills_first)
        if any(name in cells for name in further.of_questions.values()):
            asks_first = False
        for_guesses = first if fills_first else further
        for_questions = first if asks_first else further
        return replace(for_guesses, **for_questions.of_questions)


def is_reserved(name: str) -> bool:
    """Return whether only lsgc may have a column of this name."""
    is_plain = name in (GUESS, NEXT, SKIPPED, AUDIT, LOW, HIGH, GROUP)
    return is_plain or bool(_FURTHER.fullmatch(name))


def is_own(name: str) -> bool:
    """Return whether lsgc may have added a column of this name."""
    return is_reserved(name) or bool(
        CONFIDENCE.fullmatch(name) or _NUMBERED_ON_CLASH.fullmatch(name)
    )


def key_column(cells: pd.DataFrame) -> str:
    """Return the name of the column that holds the rows' keys, or that is free to hold them."""
    return _own_or_free(cells, ROW, KEY)


def votes_column(cells: pd.DataFrame) -> str:
    """Return the name of the first labels' column of votes, or one that is free to hold them."""
    return _own_or_free(cells, VOTES, _VOTES_CELL)


def _own_or_free(cells: pd.DataFrame, stem: str, pattern: str) -> str:
    """Return the first of `stem`, `stem_2` and so on that is not a column of the user's.

    A column is the user's if fewer than half of its filled cells match `pattern`.
    """

    def belongs_to_user(name: str) -> bool:
        text = as_text(cells[name]).str.lower()
        return bool(2 * text.str.fullmatch(pattern).sum() < (text != "").sum())

    names = numbered_names(stem, "_")
    return next(name for name in names if name not in cells or not belongs_to_user(name))


def further_labels(names: list[str]) -> list[str]:
    """Return the columns of labels, other than the first, that have a column of guesses."""
    matches = filter(None, map(_FURTHER.fullmatch, names))
    return [match[1] for match in matches if match[2] == "guess"]


def _guessed_column(cells: pd.DataFrame, label: str) -> str:
    """Return the column of labels to which `label_guess` belongs.

    That is the first column that repeats most of the guesses. `label` is tried first, and is also
    the result if no column does. Audited rows are not compared, since their labels were emptied.
    """
    rows = cells[as_text(cells[GUESS]) != ""]
    if AUDIT in rows:
        rows = rows[as_text(rows[AUDIT]) == ""]
    rows = rows.iloc[:_ROWS_COMPARED]
    if not len(rows):
        return label
    guesses = as_text(rows[GUESS])
    for name in [label, *cells]:
        is_candidate = name in cells and not is_own(name)
        if is_candidate and (as_text(rows[name]) == guesses).mean() > 0.5:
            return name
    return label
