"""The part of the `LabelKeeper` that holds the labels and writes their changes to the journal."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.tables.journal import (
    DELETED,
    DISMISSED,
    EDITED,
    FROM_DATA,
    LOST,
    RESTORED,
    Entry,
    Journal,
)
from lsgc_cli.tables.reconciling import Differences
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.answers import Answer, Conflict
from lsgc_cli.worksheet.settings import AuditRecord, Settings
from lsgc_cli.worksheet.target import Target


class Snapshot(NamedTuple):
    """A copy of the labels, for a thread that saves or fits them while more answers come."""

    record: Record
    audit: AuditRecord | None
    n_changes: int
    """How many changes the keeper had made when the copy was taken."""
    n_entries: int
    """How many entries the journal had then."""


class KeeperState:
    """The state of a `LabelKeeper`, and the changes to it that come from files.

    This class is only a base of `LabelKeeper`, whose docstring describes the arguments.

    Attributes
    ----------
    lock : threading.RLock
        The lock that guards all the other attributes.
    record : Record
        The labels and guesses as they stand now.
    audit : AuditRecord or None
        The record of the audit that is under way, or else of the last one that ended.
    is_deleted : boolean array of shape (rows,)
        The rows that were deleted from the output while the work was open.
    missing : dict
        The answers that were removed from the table's file and can be restored, by row.
    journal : Journal or None
        The file to which an answer is written before it counts as safe. Commands that ask no
        questions have no journal.
    encoding : str
        The character encoding of the output, which must be able to hold every answer.
    warnings : list of str
        Messages on how the table differs from the record of its audit.
    has_replaced_guesses : bool
        Whether an older copy of the output may hold guesses that the record no longer has.
    n_changes : int
        How many changes have been made. A batch of answers is one change.
    n_safe : int
        The value of `n_changes` when the journal was last written successfully.
    on_change : callable
        A function without arguments that is called after each change.
    """

    def __init__(
        self,
        table: Table,
        target: Target,
        settings: Settings,
        extra_labels: Iterable[str],
        audit: AuditRecord | None,
    ) -> None:
        self._table = table
        self._target = target
        self._settings = settings
        self._extra_labels = set(extra_labels)
        self._is_closed = False
        self.lock = threading.RLock()
        self.record = table.record.copy()
        self.audit = audit
        self.is_deleted = np.zeros(len(table.cells), bool)
        self.missing = dict(table.journalled.differences.missing)
        self.journal: Journal | None = None
        self.encoding = "utf-8"
        self.warnings: list[str] = []
        self.has_replaced_guesses = False
        self.n_changes = 0
        self.n_safe = 0
        self.on_change: Callable[[], None] = lambda: None
        # These two summaries of the record are kept up to date, so that the time to check an
        # answer does not grow with the number of rows. Both include the empty string.
        self._label_counts = Counter(self.record.given)
        self._distinct_guesses = set(self.record.guess)
        self._standardise_tags()

    # Reading the state.

    @property
    def n_labels(self) -> int:
        """The number of the table's rows that a person has labelled."""
        return len(self.is_deleted) - self._label_counts[""]

    @property
    def is_filled(self) -> bool:
        """Whether the blanks have ever been filled with guesses."""
        return self.record.filled or any(self._distinct_guesses)

    @property
    def has_any_label(self) -> bool:
        """Whether any table has a label, this one has a guess, or the user has declared a name."""
        return bool(
            self.n_labels
            or self._target.declared
            or any(self._extra_labels)
            or any(self._distinct_guesses)
        )

    def known_names(self) -> list[str]:
        """Return the sorted names that occur in labels or guesses, or that the user has declared.

        The labels of the extra tables count too. If labels are numbers, the result holds the
        distinct labels and no guess.
        """
        with self.lock:
            target = self._target
            labels = self._labels_in_use() | self._extra_labels
            if target.has_names:
                labels |= self._distinct_guesses
            names = set(target.declared)
            for label in labels:
                names.update(target.names_in(label))
            return sorted(names)

    def snapshot(self) -> Snapshot:
        """Return a copy of the labels that later changes do not affect."""
        with self.lock:
            n_entries = len(self.journal.entries) if self.journal else 0
            return Snapshot(self.record.copy(), self.audit, self.n_changes, n_entries)

    # The journal.

    def open_journal(self, journal: Journal, differences: Differences) -> None:
        """Add every later change of a label, and every skip, to this journal. Guesses stay out.

        The first lines mark the start of the work, and record the `differences` that were found
        between the table and the journal when they were read.
        """
        with self.lock:
            self.journal = journal
            journal.add_event("start", column=self._table.label)
            for row, was in differences.edited.items():
                self._add_entry(row, was, EDITED)
            for row, was in differences.missing.items():
                self._add_entry(row, was, LOST)
            for key, label in differences.deleted.items():
                journal.add(Entry(self._table.label, key, label, label, DELETED))

    def write_journal(self) -> None:
        """Write the journal's new lines to disk, and count all changes so far as safe."""
        with self.lock:
            if self.journal:
                self.journal.write()
            self.n_safe = self.n_changes

    def close(self) -> None:
        """Refuse any further answer, so that one last save holds them all."""
        with self.lock:
            self._is_closed = True

    # Changes that come from files.

    def adopt_labels(self, answers: Sequence[Answer]) -> None:
        """Keep labels that people gave in other tables, as they stand there and without checks."""
        with self.lock:
            self._apply(answers, FROM_DATA)

    def apply_external_edits(self, new_labels: dict[int, str], is_deleted: Array) -> None:
        """Follow the edits that another program has made to the output.

        `new_labels` has the edited labels by row. An empty one removes the row's label, which
        then counts as `missing`. `is_deleted` is a mask of all rows that the file now lacks.
        """
        with self.lock:
            for row in np.flatnonzero(is_deleted & (self.record.given != "")).tolist():
                self._add_entry(row, self.record.given[row], DELETED)
                self._set_label(row, "")
            self.is_deleted = is_deleted
            for row, label in new_labels.items():
                was = self._set_label(row, label)
                if label:
                    self._add_entry(row, was, EDITED)
                else:
                    self._add_entry(row, was, LOST)
                    self.missing[row] = was
            self._finish_change()

    def settle_missing(self, restore: bool) -> int:
        """Put the `missing` answers back, or give them up for good. Return their number."""
        with self.lock:
            self._check_open()
            if restore:
                answers = [Answer(row, label) for row, label in self.missing.items()]
                self._apply(answers, RESTORED)
            else:
                answers = [Answer(row, self.record.given[row]) for row in self.missing]
                self._apply(answers, DISMISSED)
            return len(answers)

    # The steps that every change is made of. The caller holds the lock.

    def _check_open(self) -> None:
        if self._is_closed:
            raise Conflict("lsgc is stopping, and has not kept this answer")

    def _labels_in_use(self) -> set[str]:
        """Return the distinct labels that the table's rows have now."""
        return {label for label, count in self._label_counts.items() if count > 0}

    def _standardise_tags(self) -> None:
        """Respell labels and guesses that were read before they were known to be tags."""
        tags = self._target.tags
        if tags and not self._table.tags:
            record = self.record
            record.given[:] = tags.standardised(record.given)
            record.guess[:] = tags.standardised(record.guess)
            self._label_counts = Counter(record.given)
            self._distinct_guesses = set(record.guess)

    def _apply(self, answers: Sequence[Answer], how: str) -> None:
        """Store these answers as one change, without checking them."""
        for answer in answers:
            was = self._set_label(answer.row, answer.label)
            self.record.skipped[answer.row] = answer.skipped
            self._add_entry(answer.row, was, how)
        self._finish_change()

    def _set_label(self, row: int, label: str) -> str:
        """Set a row's label, and return the label that it had before."""
        was = self.record.given[row]
        self.record.given[row] = label
        self._label_counts[label] += 1
        self._label_counts[was] -= 1
        self.missing.pop(row, None)
        return str(was)

    def _add_entry(self, row: int, was: str, how: str) -> None:
        """Add a row's current label to the journal, if there is a journal."""
        if self.journal:
            key = self._table.keys[row]
            label = str(self.record.given[row])
            skipped = bool(self.record.skipped[row])
            self.journal.add(Entry(self._table.label, key, label, was, how, skipped))

    def _finish_change(self) -> None:
        """Count a change, write the journal and call `on_change`.

        If the journal cannot be written now, the thread that `on_change` wakes tries again.
        """
        self.n_changes += 1
        with suppress(OSError):
            self.write_journal()
        self.on_change()
