"""Reading the journal beside a table, for each of the table's columns of labels."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.tables.journal import Journal
from lsgc_cli.tables.reconciling import Differences, compare
from lsgc_cli.tables.record import RecordColumns


@dataclass
class JournalReading:
    """What a journal adds to the cells of its table."""

    journal: Journal
    differences: Differences = field(default_factory=Differences)
    """In the column of labels that is worked on."""
    notes: list[str] = field(default_factory=list)
    """What a person should be told of the journal, and of that column."""
    other_cells: dict[str, Array] = field(default_factory=dict)
    """For `write_table`: the answers that the other columns of labels have not received."""
    other_notes: list[str] = field(default_factory=list)
    """Of the answers that are gone from those columns."""
    audit: dict[str, Any] | None = None
    """The record of the column's audit, if the journal has a newer one than the settings."""

    @property
    def warnings(self) -> list[str]:
        """The notes, and one of missing answers, for commands that cannot offer to restore them."""
        warnings = [*self.notes, *self.other_notes]
        if n_missing := len(self.differences.missing):
            warnings.append(
                f"{n_missing} answer(s) in its journal are gone from it, and are not used; "
                "`lsgc web` offers to restore them"
            )
        return warnings


def read_journal(
    path: Path,
    cells: pd.DataFrame,
    own: RecordColumns,
    keys: Callable[[], Array],
    other_labels: Callable[[str], RecordColumns],
    n_received: int | None,
) -> JournalReading:
    """`keys` are slow to make, and are asked for only if there is a journal.

    `other_labels` reads another column of labels, and `n_received` is as for `compare`.
    """
    reading = JournalReading(journal := Journal.read(path))
    if journal.n_damaged:
        reading.notes.append(
            f"{journal.n_damaged} line(s) of its journal {journal.path.name} are cut off or "
            "damaged, and are passed over"
        )
    if (journal.entries or journal.data) and journal.is_of_other_rows(keys()):
        note = f"the journal {journal.path.name} belongs to other data, and is not used"
        return JournalReading(Journal(path), notes=[*reading.notes, note])
    if not journal.entries:
        return reading
    reading.differences = compare(journal, own.label, keys(), own.record, n_received)
    reading.audit = journal.audit_since(own.label, n_received)
    reading.notes += reading.differences.describe(cells.index)
    columns = {name.casefold(): name for name in [*cells, own.label]}
    unreceived = journal.entries[n_received:] if n_received is not None else []
    for name, count in Counter(entry.column for entry in unreceived).items():
        if name.casefold() not in columns:
            reading.notes.append(
                f"{count} answer(s) in its journal are for a column {name!r} that it lacks; give "
                "the column that name again, to have them put in"
            )
    answered = {entry.column.casefold() for entry in journal.entries} & columns.keys()
    for label in sorted({columns[name] for name in answered} - {own.label}):
        other = other_labels(label)
        found = compare(journal, label, keys(), other.record, n_received)
        if found.kept:
            reading.other_cells |= other.cells(found.applied(other.record))
        if found.missing:
            reading.other_notes.append(
                f"{len(found.missing)} answer(s) for {label!r} are gone from it; `lsgc web` with "
                "that --label offers to restore them"
            )
    return reading
