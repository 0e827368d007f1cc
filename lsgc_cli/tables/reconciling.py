"""Comparing a table's labels with its journal, and deciding which of the two stands."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.tables.journal import DELETED, DRAWN, LOST, Entry, Journal
from lsgc_cli.tables.record import Record

_CONFLICTS_NAMED = 5
"""The most rows that a note about conflicts lists."""


@dataclass
class Differences:
    """How a table differs from its journal. Rows are given by their positions in the table."""

    kept: dict[int, Entry] = field(default_factory=dict)
    """The journal's answers that stand, though the table lacks them."""
    conflicts: dict[int, str] = field(default_factory=dict)
    """The rows in `kept` where the table has gone back to an earlier label, and that label."""
    edited: dict[int, str] = field(default_factory=dict)
    """The rows whose label in the table stands, and the journal's label that it replaces."""
    missing: dict[int, str] = field(default_factory=dict)
    """The answers that were taken out of the table after a clean stop."""
    deleted: dict[str, str] = field(default_factory=dict)
    """The answers, by key, whose rows have been deleted since the journal last saw the table."""

    def applied(self, record: Record) -> Record:
        """Return the table's record with the `kept` answers put in. The argument is not changed."""
        if not self.kept:
            return record
        record = record.copy()
        for row, entry in self.kept.items():
            record.given[row] = entry.label
            record.skipped[row] = entry.skipped
        return record

    def describe(self, row_numbers: pd.Index) -> Iterator[str]:
        """Yield what a person should be told, apart from the labels that are `missing`.

        `row_numbers` gives the number in the file of the row at each position.
        """
        if n_kept := len(self.kept) - len(self.conflicts):
            yield f"{n_kept} answer(s) that it lacked were put in from its journal"
        if self.conflicts:
            named = []
            for row, label in list(self.conflicts.items())[:_CONFLICTS_NAMED]:
                kept = repr(self.kept[row].label) if self.kept[row].label else "no label"
                named.append(f"row {row_numbers[row]} keeps {kept}, not {label!r}")
            yield (
                f"{len(self.conflicts)} row(s) had gone back to an earlier label, and in that "
                f"conflict the newer answer stays: {'; '.join(named)}"
            )
        if self.deleted:
            yield (
                f"{len(self.deleted)} answered row(s) are gone from it; their answers stay in its "
                "journal, and return with the rows"
            )


def compare(
    journal: Journal, column: str, keys: Array, record: Record, n_received: int | None
) -> Differences:
    """Decide between the table and the journal, for each row that the journal has an entry for.

    The rules are these:

    - A label in the table that is new to its row always stands.
    - While work on the column is open, the journal's answer stands against a blank, a guess, or a
      label that the row had earlier. The table may simply be an older copy.
    - After a clean stop the table stands, and an answer that it lacks is reported as missing.

    `keys` and `record` describe the table's rows. `n_received` is how many entries the journal had
    when lsgc last wrote the table. None means all of them.
    """
    if n_received is None:
        n_received = len(journal.entries)
    # A journal with fewer entries than the table has received was cut short, and is the older.
    is_open = journal.is_open(column) and n_received <= len(journal.entries)
    histories = journal.by_row(column)
    rows = pd.Index(keys).get_indexer(np.array(list(histories), object))
    journal_labels = {text for entry in journal.entries for text in (entry.label, entry.was)}
    are_same = partial(_are_same_label, [journal_labels, {*record.given, *record.guess}])

    differences = Differences()
    for row, (key, history) in zip(rows.tolist(), histories.items(), strict=True):
        position, last = history[-1]
        if row < 0:  # The table no longer has this row.
            if last.label and last.how != DELETED:
                differences.deleted[key] = last.label
            continue
        label = record.given[row]
        was_received = position < n_received
        lost_label = last.was if last.how == LOST else ""
        if last.how == DRAWN and not (was_received or record.audit[row]):
            # The draw never reached the table, so the confirmation that it emptied stands.
            differences.edited[row] = last.label
            if not label:
                differences.kept[row] = last._replace(label=last.was)
        elif label == last.label or (was_received and are_same(label, last.label)):
            # The labels agree, but an earlier loss may be unsettled, or a skip may be unsaved.
            if lost_label:
                differences.missing[row] = lost_label
            elif is_open and last.skipped != record.skipped[row]:
                differences.kept[row] = last._replace(label=label)
        elif label and _is_new(label, history, record.audit[row] > 0, are_same):
            differences.edited[row] = last.label
        elif is_open or last.how == DELETED:
            # The table is behind the journal, or a deleted row has come back.
            differences.kept[row] = last
            if label and was_received:
                differences.conflicts[row] = label
        elif lost_label:
            differences.missing[row] = lost_label
        elif last.label:
            differences.missing[row] = last.label
        else:
            # The journal has no label, and after a clean stop the table has an earlier one again.
            differences.edited[row] = last.label
    return differences


def _is_new(
    label: str,
    history: list[tuple[int, Entry]],
    is_drawn: bool,
    are_same: Callable[[str, str], bool],
) -> bool:
    """Return whether a label in the table can only have been given after the row's last entry.

    `is_drawn` says whether the table marks the row as drawn for an audit.
    """
    _, last = history[-1]
    if (last.how == DRAWN and is_drawn) or (last.how == LOST and are_same(label, last.was)):
        return True
    earlier = {text for _, entry in history for text in (entry.label, entry.was)}
    return not any(are_same(label, text) for text in earlier)


def _are_same_label(vocabularies: list[set[str]], label: str, other: str) -> bool:
    """Return whether two labels are equal, or are two spellings of a number, as "2,50" and "2.5".

    A spreadsheet or a file with types respells numbers, but it does so in a whole column. So codes
    such as "1.1" and "1.10" differ if one of the `vocabularies` has both. Those are the sets of
    labels in the journal and in the table.
    """
    if label == other:
        return True
    if any({label, other} <= vocabulary for vocabulary in vocabularies):
        return False
    try:
        return float(label.replace(",", ".")) == float(other.replace(",", "."))
    except ValueError:
        return False
