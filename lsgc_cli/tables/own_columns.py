"""The names of the columns that lsgc adds to a table. None of them is ever a feature."""

import re
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import pandas as pd

from lsgc_cli.columns.cells import as_text
from lsgc_cli.files import numbered_names
from lsgc_cli.tables.keys import KEY

GUESS = "label_guess"
NEXT = "label_next"
SKIPPED = "label_skipped"
VOTES = "label_votes"
AUDIT = "label_audit"
LOW, HIGH = "label_low", "label_high"
GROUP = "label_group"
ROW = "label_row"
CONFIDENCE = re.compile(r"confidence(_\d+)?")
"""A user's column may have such a name too; `record_import` tells which is whose."""
_FURTHER = re.compile(r"(.+)_lsgc_(guess|confidence|low|high|audit|next|skipped|votes)", re.DOTALL)
_YIELDING = re.compile(rf"({ROW}|{VOTES})(_\d+)?")
"""These give way to a user's column of the same name, and take a number."""
_ROWS_COMPARED = 1000


@dataclass(frozen=True)
class OwnNames:
    """The columns that lsgc keeps beside one column of labels. These are the first one's."""

    guess: str = GUESS
    confidence: str | None = None
    """None for the first column of labels, which takes any free name like `CONFIDENCE`."""
    low: str = LOW
    high: str = HIGH
    audit: str = AUDIT
    next: str = NEXT
    skipped: str = SKIPPED
    votes: str = VOTES

    @classmethod
    def further(cls, label: str) -> Self:
        return cls(**{each.name: f"{label}_lsgc_{each.name}" for each in fields(cls)})

    @property
    def of_questions(self) -> dict[str, str]:
        """The columns about which rows to label next. The others are about guesses."""
        return {"next": self.next, "skipped": self.skipped, "votes": self.votes}


class FirstLabels(NamedTuple):
    """The columns of labels to which the plain names belong, if that is known."""

    filled: str | None = None
    """That of `label_guess` and the other columns about guesses."""
    asked: str | None = None
    """That of `label_next` and the other columns about questions. It is nearly always the same."""

    def checked(self, cells: pd.DataFrame, label: str) -> "FirstLabels":
        """As far as this table has those columns. Without settings, the cells must show it."""
        filled = asked = None
        if GUESS in cells:
            filled = self.filled if self.filled in cells else _guessed_column(cells, label)
        if any(name in cells for name in OwnNames().of_questions.values()):
            asked = self.asked if self.asked in cells else filled
        return FirstLabels(filled, asked)

    def names_for(self, label: str, cells: pd.DataFrame) -> OwnNames:
        first, further = OwnNames(votes=votes_column(cells)), OwnNames.further(label)
        fills_first = self.filled in (None, label) and further.guess not in cells
        asks_first = self.asked == label or (self.asked is None and fills_first)
        if any(name in cells for name in further.of_questions.values()):
            asks_first = False
        names = first if fills_first else further
        return replace(names, **(first if asks_first else further).of_questions)


def is_reserved(name: str) -> bool:
    """Whether only lsgc may have a column of this name."""
    is_plain = name in (GUESS, NEXT, SKIPPED, AUDIT, LOW, HIGH, GROUP)
    return is_plain or bool(_FURTHER.fullmatch(name))


def is_own(name: str) -> bool:
    """Whether lsgc may have added a column of this name."""
    return is_reserved(name) or bool(CONFIDENCE.fullmatch(name) or _YIELDING.fullmatch(name))


def key_column(cells: pd.DataFrame) -> str:
    return _own_or_free(cells, ROW, KEY)


def votes_column(cells: pd.DataFrame) -> str:
    return _own_or_free(cells, VOTES, ".+: .+; .+: .+")


def _own_or_free(cells: pd.DataFrame, stem: str, pattern: str) -> str:
    """The first name with this stem that no column has, or one whose cells mostly fit."""

    def is_users(name: str) -> bool:
        text = as_text(cells[name]).str.lower()
        return bool(2 * text.str.fullmatch(pattern).sum() < (text != "").sum())

    names = numbered_names(stem, "_")
    return next(name for name in names if name not in cells or not is_users(name))


def further_labels(names: list[str]) -> list[str]:
    """The columns of labels, other than the first, that hold guesses."""
    matches = filter(None, map(_FURTHER.fullmatch, names))
    return [match[1] for match in matches if match[2] == "guess"]


def _guessed_column(cells: pd.DataFrame, label: str) -> str:
    """The column that mostly repeats `label_guess`. It is `label`, unless another plainly is."""
    rows = cells[as_text(cells[GUESS]) != ""]
    if AUDIT in rows:
        rows = rows[as_text(rows[AUDIT]) == ""]
    rows = rows.iloc[:_ROWS_COMPARED]
    guesses = as_text(rows[GUESS])
    for name in [label, *cells] if len(rows) else []:
        is_candidate = name in cells and not is_own(name)
        if is_candidate and (as_text(rows[name]) == guesses).mean() > 0.5:
            return name
    return label
