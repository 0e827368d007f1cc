"""Reading the journal beside a table, for each of the table's columns of labels."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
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
    """How the journal differs from the column of labels that is being worked on."""
    notes: list[str] = field(default_factory=list)
    """What a person should be told about the journal, and about that column."""
    other_cells: dict[str, Array] = field(default_factory=dict)
    """The cells, for `write_table`, that put missed answers into the other columns of labels."""
    other_notes: list[str] = field(default_factory=list)
    """What a person should be told about answers that are gone from those other columns."""
    audit: dict[str, Any] | None = None
    """The record of the column's audit, if the journal has a newer one than the settings."""

    @property
    def warnings(self) -> list[str]:
        """All notes, plus one about missing answers, for commands that cannot restore those."""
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
    get_keys: Callable[[], Array],
    get_record: Callable[[str], RecordColumns],
    n_received: int | None,
) -> JournalReading:
    """Read the journal of the table at `path`, and compare it with each column of labels.

    `own` is the record of the column that is being worked on, and `get_record` reads that of
    another column by its name. `get_keys` returns the rows' keys. They are slow to make, so it is
    called only if there is a journal. `n_received` is as for `compare`.
    """
    journal = Journal.read(path)
    reading = JournalReading(journal)
    if journal.n_damaged:
        reading.notes.append(
            f"{journal.n_damaged} line(s) of its journal {journal.path.name} are cut off or "
            "damaged, and are passed over"
        )
    if (journal.entries or journal.data) and journal.is_of_other_rows(get_keys()):
        note = f"the journal {journal.path.name} belongs to other data, and is not used"
        return JournalReading(Journal(path), notes=[*reading.notes, note])
    if not journal.entries:
        return reading

    reading.differences = compare(journal, own.label, get_keys(), own.record, n_received)
    reading.audit = journal.audit_since(own.label, n_received)
    reading.notes += reading.differences.describe(cells.index)
    columns = {name.casefold(): name for name in [*cells, own.label]}
    reading.notes += _absent_column_notes(journal, columns, n_received)

    answered = {entry.column.casefold() for entry in journal.entries} & columns.keys()
    for label in sorted({columns[name] for name in answered} - {own.label}):
        other = get_record(label)
        differences = compare(journal, label, get_keys(), other.record, n_received)
        if differences.kept:
            reading.other_cells |= other.cells(differences.applied(other.record))
        if differences.missing:
            reading.other_notes.append(
                f"{len(differences.missing)} answer(s) for {label!r} are gone from it; `lsgc web` "
                "with that --label offers to restore them"
            )
    return reading


def _absent_column_notes(
    journal: Journal, columns: Collection[str], n_received: int | None
) -> Iterator[str]:
    """Yield a note for each column that the table lacks, and that has answers waiting for it.

    `columns` holds the casefolded names of the table's columns.
    """
    if n_received is None:
        return
    for name, count in Counter(entry.column for entry in journal.entries[n_received:]).items():
        if name.casefold() not in columns:
            yield (
                f"{count} answer(s) in its journal are for a column {name!r} that it lacks; give "
                "the column that name again, to have them put in"
            )
