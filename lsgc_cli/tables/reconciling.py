"""Comparing a table's labels with its journal, and deciding which stand."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.tables.journal import DELETED, DRAWN, LOST, Entry, Journal
from lsgc_cli.tables.record import Record

_CONFLICTS_NAMED = 5


@dataclass
class Differences:
    """How a table differs from its journal. Rows are given by their positions in the table."""

    kept: dict[int, Entry] = field(default_factory=dict)
    """The journal's answers that stand, though the table lacks them."""
    conflicts: dict[int, str] = field(default_factory=dict)
    """Of those rows, the ones where the table has gone back to an earlier label, and that label."""
    edited: dict[int, str] = field(default_factory=dict)
    """The rows whose label in the table stands, and the journal's label that it replaces."""
    missing: dict[int, str] = field(default_factory=dict)
    """The answers that were taken out of the table after a clean stop."""
    deleted: dict[str, str] = field(default_factory=dict)
    """The answers, by key, whose rows have been deleted since the journal last saw the table."""

    def applied(self, record: Record) -> Record:
        """The table's record, with the answers that are kept."""
        if not self.kept:
            return record
        record = record.copy()
        for row, entry in self.kept.items():
            record.given[row], record.skipped[row] = entry.label, entry.skipped
        return record

    def describe(self, row_numbers: pd.Index) -> Iterator[str]:
        """What a person should be told, apart from the labels that are missing."""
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
    """Apply the rules to each row that the journal has an answer for.

    While work on the column is open, a blank or a guess never removes an answer, and nor does a
    label that the row had earlier. After a clean stop the table wins. A label that is new to its
    row always stands. `n_received` is how many entries the table had when lsgc last wrote it.
    """
    n_received = len(journal.entries) if n_received is None else n_received
    # A journal with fewer entries than the table has received was cut short, and is the older.
    is_open = journal.is_open(column) and n_received <= len(journal.entries)
    histories, found = journal.by_row(column), Differences()
    rows = pd.Index(keys).get_indexer(np.array(list(histories), object))
    answered = {text for entry in journal.entries for text in (entry.label, entry.was)}
    same = partial(_same, [answered, {*record.given, *record.guess}])
    for row, (key, history) in zip(rows.tolist(), histories.items(), strict=True):
        position, last = history[-1]
        if row < 0:
            if last.label and last.how != DELETED:
                found.deleted[key] = last.label
            continue
        label, was_received = record.given[row], position < n_received
        lost = last.was if last.how == LOST else ""
        if last.how == DRAWN and not (was_received or record.audit[row]):
            # The draw never reached the table, so the confirmation that it emptied stands.
            found.edited[row] = last.label
            if not label:
                found.kept[row] = last._replace(label=last.was)
        elif label == last.label or (was_received and same(label, last.label)):
            if lost:
                found.missing[row] = lost
            elif is_open and last.skipped != record.skipped[row]:
                found.kept[row] = last._replace(label=label)
        elif label and _is_new(label, history, record.audit[row] > 0, same):
            found.edited[row] = last.label
        elif is_open or last.how == DELETED:
            found.kept[row] = last
            if label and was_received:
                found.conflicts[row] = label
        elif lost or last.label:
            found.missing[row] = lost or last.label
        else:
            found.edited[row] = last.label
    return found


def _is_new(
    label: str, history: list[tuple[int, Entry]], is_drawn: bool, same: Callable[[str, str], bool]
) -> bool:
    """Whether a label in the table can only have been given after the row's last entry."""
    last = history[-1][1]
    if (last.how == DRAWN and is_drawn) or (last.how == LOST and same(label, last.was)):
        return True
    earlier = {text for _, entry in history for text in (entry.label, entry.was)}
    return not any(same(label, text) for text in earlier)


def _same(vocabularies: list[set[str]], label: str, other: str) -> bool:
    """A file with types, or a spreadsheet, respells a number such as 2,50.

    It does so in a whole column, so codes like 1.1 and 1.10 differ if one vocabulary has both.
    """
    if label == other or any({label, other} <= words for words in vocabularies):
        return label == other
    try:
        return float(label.replace(",", ".")) == float(other.replace(",", "."))
    except ValueError:
        return False
