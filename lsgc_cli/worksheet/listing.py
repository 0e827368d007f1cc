"""Lists of rows for a person to look through, and the guesses that are shown with them."""

from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.neighbors import Index
from lsgc_cli.tables.journal import ASKED, AUDITED, RENAMED, REVIEWED, Entry
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Fit, have_name

ListName = Literal["guesses", "doubted", "given", "skipped", "far", "like"]
_LATEST_ENTRIES = 2000
"""So far back in the journal, the last answers are looked for."""


class Listing:
    """The rows of a worksheet at one moment.

    Attributes
    ----------
    record : Record
        A copy of the worksheet's. Once the table is filled, its guesses are those of the output.
        Until then they are the fit's, which filling would write.
    is_filled : bool
    """

    def __init__(self, sheet: Worksheet, fit: Fit) -> None:
        self._sheet, self._fit = sheet, fit
        with sheet.keeper.lock:
            self.record, self.is_filled = sheet.record.copy(), sheet.keeper.is_filled
            # A drawn row is asked blind, so no list may show what is thought of it.
            self._is_open = sheet.can_guess() & (self.record.audit == 0)
        if not self.is_filled and fit.expected_errors is not None:
            rows = np.flatnonzero(self._is_open & (fit.labels[: len(sheet)] == ""))
            bounds = "" if fit.bounds is None else fit.bounds[rows]
            self.record.set_guesses(rows, fit.guesses[rows], fit.confidence[rows], bounds)

    def rows(self, name: ListName, of_class: str = "") -> Array:
        """A list's rows in order. `of_class` narrows it, or is the class that rows are `like`."""
        if name == "like":
            return self._most_like(of_class)
        record = self.record
        if name == "guesses":
            rows = self._least_sure()
        elif name == "doubted":
            rows = np.array(list(self.likelier), int)
        elif name == "given":
            rows = np.flatnonzero(record.given != "")
        elif name == "skipped":
            rows = np.flatnonzero(record.skipped & self._is_open)
        else:
            rows = self._farthest()
        return rows[self._have(record.labels[rows], of_class)] if of_class else rows

    def guess(self, row: int) -> str:
        return str(self.record.guess[row]) if self._is_open[row] and self.record.shown[row] else ""

    def sureness(self, row: int) -> str:
        """A guess's interval or its confidence in words, if it has either."""
        confidence, (low, high) = self.record.confidence[row], self.record.bounds[row]
        if not self.guess(row) or np.isnan(confidence):
            return ""
        return f"{low} to {high}" if low else f"{min(confidence, 0.99):.0%} sure"

    def is_far(self, row: int) -> bool:
        return bool(self._is_open[row] and self._fit.far[row])

    @cached_property
    def likelier(self) -> dict[int, str]:
        """For each doubted label, worst first, what the others point to.

        A label that a person has looked at again and kept is no longer doubted. Nor is an answer
        in an audit, which must not be changed to suit the model.
        """
        sheet, record, kept = self._sheet, self.record, _kept_on_review(self._sheet)
        return {
            row: likelier
            for row, _, label, likelier in sheet.findings(self._fit, record).suspects
            if row < len(sheet)
            and record.given[row] == label
            and not (record.audit[row] or sheet.table.keys[row] in kept)
        }

    def nearest_labelled(self, row: int, count: int) -> list[int]:
        """The labelled rows of any table that are most like a row, nearest first."""
        labelled = self._labelled()
        labelled = labelled[labelled != row]
        if self.record.audit[row] or self._sheet.unreadable[row]:
            return []
        near = self._sheet.space.rows.distance_features
        distances = np.linalg.norm(near[labelled] - near[row], axis=1)
        return labelled[np.argsort(distances, kind="stable")[:count]].tolist()

    def _least_sure(self) -> Array:
        rows, errors = np.flatnonzero(self._is_open & self.record.shown), self._fit.expected_errors
        doubts = np.zeros(len(rows)) if errors is None else errors[rows]
        return rows[np.lexsort((-doubts, self.record.confidence[rows]))]

    def _farthest(self) -> Array:
        rows, distances = self._distances_to(self._labelled())
        return rows[np.lexsort((-distances, ~self._fit.far[rows]))]

    def _most_like(self, name: str) -> Array:
        """By the chance of that class or, until it is learnt, by the distance to its labels."""
        if not name:
            raise InputError("choose the class that the rows should be like")
        if (chances := self._fit.chances_of(name)) is not None:
            rows = np.flatnonzero(self._is_open)
            return rows[np.argsort(-chances[rows], kind="stable")]
        rows, distances = self._distances_to(self._labelled(name))
        return rows[np.argsort(distances, kind="stable")]

    def _labelled(self, name: str = "") -> Array:
        """The rows of all tables that have this class or tag, or any label."""
        labels = self._sheet.learnt_labels(self.record)
        return np.flatnonzero(self._have(labels, name) if name else labels != "")

    def _have(self, labels: Array, name: str) -> Array:
        return have_name(self._sheet.target, labels, name)

    def _distances_to(self, labelled: Array) -> tuple[Array, Array]:
        """The open rows, and each one's squared distance to the nearest of these. None, if none."""
        rows, near = np.flatnonzero(self._is_open), self._sheet.space.rows.distance_features
        if not (len(rows) and len(labelled)):
            return rows[:0], np.zeros(0)
        return rows, Index(near[labelled]).search(near[rows], 1)[1][:, 0]


def last_answered(sheet: Worksheet, keys: pd.Index, count: int, in_audit: bool) -> list[int]:
    """The rows that were last answered or skipped one by one, newest first.

    `keys` are those of the table's rows.
    """
    how, record = AUDITED if in_audit else ASKED, sheet.record
    with sheet.keeper.lock:
        latest = islice(reversed(_entries(sheet)), _LATEST_ENTRIES)
        column = sheet.table.label.casefold()
        answered = [e.row for e in latest if e.how == how and e.column.casefold() == column]
        rows = keys.get_indexer(pd.Index(list(dict.fromkeys(answered)), dtype=object))
        rows = rows[rows >= 0]
        is_answered = (record.given[rows] != "") | (record.skipped[rows] & (not in_audit))
        return rows[is_answered & ((record.audit[rows] > 0) == in_audit)][:count].tolist()


def _kept_on_review(sheet: Worksheet) -> set[str]:
    """The keys of the rows whose last answer was to give them the label that they had."""
    column = sheet.table.label.casefold()
    with sheet.keeper.lock:
        entries = [entry for entry in _entries(sheet) if entry.column.casefold() == column]
    last = {entry.row: entry for entry in entries if entry.how != RENAMED}
    return {key for key, each in last.items() if each.how == REVIEWED and each.label == each.was}


def _entries(sheet: Worksheet) -> list[Entry]:
    return sheet.keeper.journal.entries if sheet.keeper.journal else []
