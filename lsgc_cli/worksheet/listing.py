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
"""The lists that there are, as the page's routes name them. `Listing.rows` describes each."""
_RECENT_ENTRIES = 2000
"""How many of the journal's newest entries `last_answered` searches, which bounds its time."""
_MAX_CONFIDENCE_SHOWN = 0.99
"""A higher confidence is shown as this, so that rounding never makes a guess 100% sure."""


class Listing:
    """The rows of a worksheet at one moment, from which lists are made.

    A row is *open* if it could get a guess and is not drawn for an audit. A drawn row must be
    answered blind, so no list shows what the model thinks of it.

    Attributes
    ----------
    record : Record
        A copy of the worksheet's record. Once the table is filled, its guesses are those of the
        output. Until then they are the fit's, which filling would write.
    is_filled : bool
        Whether the table has been filled.
    """

    def __init__(self, sheet: Worksheet, fit: Fit) -> None:
        self._sheet = sheet
        self._fit = fit
        with sheet.keeper.lock:
            self.record = sheet.record.copy()
            self.is_filled = sheet.keeper.is_filled
            self._is_open = sheet.can_guess() & (self.record.audit == 0)
        if not self.is_filled and fit.expected_errors is not None:
            rows = np.flatnonzero(self._is_open & (fit.labels[: len(sheet)] == ""))
            bounds = "" if fit.bounds is None else fit.bounds[rows]
            self.record.set_guesses(rows, fit.guesses[rows], fit.confidence[rows], bounds)

    def rows(self, name: ListName, of_class: str = "") -> Array:
        """Return the positions of the rows in one of these lists, in order.

        - "guesses": the open rows that have a guess, least sure first.
        - "doubted": the suspects, worst first.
        - "given": the rows that a person has labelled.
        - "skipped": the open rows that were skipped.
        - "far": the open rows, farthest from every label first.
        - "like": the open rows, most like the class or tag `of_class` first.

        In all lists but the last, `of_class` keeps only the rows whose label or guess has it.
        """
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
        if of_class:
            rows = rows[have_name(self._sheet.target, record.labels[rows], of_class)]
        return rows

    def guess(self, row: int) -> str:
        """Return a row's guess, or an empty string if it has none that may be shown."""
        return str(self.record.guess[row]) if self._is_open[row] and self.record.shown[row] else ""

    def describe_confidence(self, row: int) -> str:
        """Return a guess's interval or its confidence in words, or else an empty string."""
        confidence = self.record.confidence[row]
        if not self.guess(row) or np.isnan(confidence):
            return ""
        low, high = self.record.bounds[row]
        if low:
            return f"{low} to {high}"
        return f"{min(confidence, _MAX_CONFIDENCE_SHOWN):.0%} sure"

    def is_far(self, row: int) -> bool:
        return bool(self._is_open[row] and self._fit.far[row])

    @cached_property
    def likelier(self) -> dict[int, str]:
        """The label that the model prefers for each suspect of the table, by row and worst first.

        A label that a person has reviewed and kept is no longer a suspect. Nor is an answer in an
        audit, which must not be changed to suit the model.
        """
        sheet = self._sheet
        record = self.record
        kept_keys = _keys_kept_on_review(sheet)
        likelier = {}
        for suspect in sheet.findings(self._fit, record).suspects:
            row = suspect.row
            if row >= len(sheet) or record.given[row] != suspect.label:
                continue  # The row is an extra table's, or has been relabelled since the fit.
            if not record.audit[row] and sheet.table.keys[row] not in kept_keys:
                likelier[row] = suspect.likelier
        return likelier

    def nearest_labelled(self, row: int, count: int) -> list[int]:
        """Return up to `count` labelled rows of any table that are nearest to a row, nearest first.

        A drawn row gets none, since they would hint at its answer. Nor does an unreadable one.
        """
        if self.record.audit[row] or self._sheet.unreadable[row]:
            return []
        labelled = self._labelled()
        labelled = labelled[labelled != row]
        points = self._sheet.space.rows.distance_features
        distances = np.linalg.norm(points[labelled] - points[row], axis=1)
        return labelled[np.argsort(distances, kind="stable")[:count]].tolist()

    def _least_sure(self) -> Array:
        """Sort the guessed rows by confidence, and break ties by the greater expected error."""
        rows = np.flatnonzero(self._is_open & self.record.shown)
        expected_errors = self._fit.expected_errors
        errors = np.zeros(len(rows)) if expected_errors is None else expected_errors[rows]
        return rows[np.lexsort((-errors, self.record.confidence[rows]))]

    def _farthest(self) -> Array:
        """Sort the open rows by falling distance to a label, with those that are far in front."""
        rows, distances = self._distances_to(self._labelled())
        return rows[np.lexsort((-distances, ~self._fit.far[rows]))]

    def _most_like(self, name: str) -> Array:
        """Sort the open rows by a class's probability or, until it is learnt, by distance to it."""
        if not name:
            raise InputError("choose the class that the rows should be like")
        probabilities = self._fit.probabilities_of(name)
        if probabilities is not None:
            rows = np.flatnonzero(self._is_open)
            return rows[np.argsort(-probabilities[rows], kind="stable")]
        rows, distances = self._distances_to(self._labelled(name))
        return rows[np.argsort(distances, kind="stable")]

    def _labelled(self, name: str = "") -> Array:
        """Return the rows of all tables that have this class or tag or, by default, any label."""
        labels = self._sheet.training_labels(self.record)
        if name:
            return np.flatnonzero(have_name(self._sheet.target, labels, name))
        return np.flatnonzero(labels != "")

    def _distances_to(self, labelled: Array) -> tuple[Array, Array]:
        """Return the open rows, and each one's squared distance to the nearest of `labelled`.

        If `labelled` is empty, so are both results.
        """
        rows = np.flatnonzero(self._is_open)
        points = self._sheet.space.rows.distance_features
        if not (len(rows) and len(labelled)):
            return rows[:0], np.zeros(0)
        _, distances = Index(points[labelled]).search(points[rows], 1)
        return rows, distances[:, 0]


def last_answered(sheet: Worksheet, keys: pd.Index, count: int, in_audit: bool) -> list[int]:
    """Return up to `count` rows that were last answered or skipped one by one, newest first.

    `keys` holds the keys of the table's rows. With `in_audit`, the rows are those of the audit, and
    skipped ones are left out. Without it, they are rows outside the audit.
    """
    how = AUDITED if in_audit else ASKED
    record = sheet.record
    with sheet.keeper.lock:
        recent = islice(reversed(_journal_entries(sheet)), _RECENT_ENTRIES)
        column = sheet.table.label.casefold()
        answered_keys = [
            entry.row for entry in recent if entry.how == how and entry.column.casefold() == column
        ]
        rows = keys.get_indexer(pd.Index(list(dict.fromkeys(answered_keys)), dtype=object))
        rows = rows[rows >= 0]
        has_label = record.given[rows] != ""
        is_drawn = record.audit[rows] > 0
        if in_audit:
            rows = rows[has_label & is_drawn]
        else:
            rows = rows[(has_label | record.skipped[rows]) & ~is_drawn]
        return rows[:count].tolist()


def _keys_kept_on_review(sheet: Worksheet) -> set[str]:
    """Return the keys of the rows whose last answer was a review that kept their label."""
    column = sheet.table.label.casefold()
    with sheet.keeper.lock:
        entries = [entry for entry in _journal_entries(sheet) if entry.column.casefold() == column]
    last_entries = {entry.row: entry for entry in entries if entry.how != RENAMED}
    return {
        key
        for key, entry in last_entries.items()
        if entry.how == REVIEWED and entry.label == entry.was
    }


def _journal_entries(sheet: Worksheet) -> list[Entry]:
    return sheet.keeper.journal.entries if sheet.keeper.journal else []
