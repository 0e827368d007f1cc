"""The journal beside a table, which logs each answer given on the page or in the terminal.

The journal is a file of JSON lines that only grows. A line is an `Entry`, or one of these events:

- `start` and `stop`: work on a column of labels has begun, or has ended cleanly.
- `data`: the keys and labels of the rows of the input from which the table was made.
- `audit`: the record of an audit whose classes are changed by the entries that follow.

A column's name matches in any letter case, as it does in a table.
"""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from lsgc_cli.arrays import Array
from lsgc_cli.files import replacing, with_ending
from lsgc_cli.result_files import FORMAT

# The values of `Entry.how`. They are stored in journals, so they must not change.
ASKED = "asked"
"""A person answered when the row was put to them as a question."""
REVIEWED = "reviewed"
"""A person answered while reviewing guesses."""
GROUPED = "grouped"
"""A person answered from a group of similar rows."""
AUDITED = "audited"
"""A person answered in an audit."""
UNDONE = "undone"
"""An answer was taken back."""
EDITED = "edited"
"""The label was changed in the table itself, and not by an answer."""
FROM_DATA = "data"
"""The label was found in the input from which the table was made."""
RESTORED = "restored"
"""An answer was put back after it was lost."""
RENAMED = "renamed"
"""The row's class was renamed, merged into another or removed."""
LOST = "lost"
"""The table no longer has the label that the row had before."""
DISMISSED = "dismissed"
"""The person has accepted that the label is lost."""
DELETED = "deleted"
"""The table no longer has the row."""
DRAWN = "drawn"
"""A confirmed guess was emptied, so that the row can be asked about in an audit."""


class Entry(NamedTuple):
    """One change to one row's label. The names of the fields are the keys of its line of JSON."""

    column: str
    """The name of the column of labels."""
    row: str
    """The row's key."""
    label: str
    """The new label, or "" for none."""
    was: str
    """The label before the change, or "" for none."""
    how: str
    """What caused the change, such as `ASKED`."""
    skipped: bool = False
    """Whether the row is marked as skipped after the change."""


class Journal:
    """The lines of a journal, as read and as added since. Only one thread at a time may use it.

    Attributes
    ----------
    path : Path
        The journal's file, which lies beside the table.
    entries : list of Entry
        The changes to labels in all columns, oldest first.
    data : dict or None
        The latest `data` event of any column.
    n_damaged : int
        The number of lines that could not be read.
    """

    def __init__(self, table: Path) -> None:
        self.path = journal_path(table)
        self.entries: list[Entry] = []
        self.data: dict[str, Any] | None = None
        self._open_columns: set[str] = set()
        self._data_by_column: dict[str, dict[str, Any]] = {}
        # For each column, its latest audit's record, and how many entries came before that.
        self._audits: dict[str, tuple[int, dict[str, Any]]] = {}
        self.n_damaged = 0
        self._lines: list[bytes] = []
        # How many of the lines the file should hold already, and their size in bytes.
        self._n_written = 0
        self._size = 0

    @classmethod
    def read(cls, table: Path) -> Self:
        """Read the journal beside a table, skipping damaged lines. It is empty if it is absent."""
        journal = cls(table)
        content = journal.path.read_bytes() if journal.path.is_file() else b""
        for line in filter(bytes.strip, content.splitlines()):
            try:
                journal._apply_line(json.loads(line))
                journal._lines.append(line + b"\n")
            except (ValueError, KeyError, TypeError):
                journal.n_damaged += 1
        journal._n_written = len(journal._lines)
        journal._size = sum(map(len, journal._lines))
        return journal

    @property
    def is_as_on_disk(self) -> bool:
        """Whether the file's size is that of the lines that were read from it or written to it."""
        return self.path.is_file() and self.path.stat().st_size == self._size

    def is_open(self, column: str) -> bool:
        """Return whether work on a column of labels has started, and has not stopped cleanly."""
        return column.casefold() in self._open_columns

    def data_for(self, column: str) -> dict[str, Any]:
        """Return the latest `data` event for a column of labels, or {} if it has none."""
        return self._data_by_column.get(column.casefold(), {})

    def audit_since(self, column: str, n_received: int | None) -> dict[str, Any] | None:
        """Return the latest record of an audit that the table has not received, or else None.

        `n_received` is how many entries the journal had when the table was last written. The record
        counts only if entries follow it, and the work on the column is still open.
        """
        position, record = self._audits.get(column.casefold(), (-1, None))
        is_newer = n_received is not None and n_received <= position < len(self.entries)
        return record if is_newer and self.is_open(column) else None

    def is_of_other_rows(self, keys: Array) -> bool:
        """Return whether the journal belongs to other data than the rows with these keys.

        It does if no entry is for one of the keys, and at most half of the rows are shared with its
        `data` event. Without that event, any entry for another row is enough.
        """
        if not {entry.row for entry in self.entries}.isdisjoint(keys):
            return False
        if not self.data:
            return bool(self.entries)
        rows = {self.data["renamed"].get(key, key) for key in self.data["rows"].split()}
        return 2 * len(rows.intersection(keys)) <= min(len(rows), len(keys))

    def by_row(self, column: str) -> dict[str, list[tuple[int, Entry]]]:
        """Return each key's entries for one column, oldest first, with their positions."""
        histories: dict[str, list[tuple[int, Entry]]] = {}
        for position, entry in enumerate(self.entries):
            if entry.column.casefold() == column.casefold():
                histories.setdefault(entry.row, []).append((position, entry))
        return histories

    def add(self, entry: Entry) -> None:
        """Add an entry in memory. `write` puts it on the disk."""
        self._add_line(entry._asdict())

    def add_event(self, event: str, **details: Any) -> None:
        """Add an event in memory. `write` puts it on the disk."""
        self._add_line({"event": event, "format": FORMAT, **details})

    def write(self) -> None:
        """Append the added lines to the file, or rewrite a file that was moved, cut or damaged."""
        if self.is_as_on_disk:
            self._append(self.path, self._lines[self._n_written :])
        else:
            with replacing(self.path) as temporary:
                self._append(temporary, self._lines)
        self._size += sum(map(len, self._lines[self._n_written :]))
        self._n_written = len(self._lines)

    def _add_line(self, line: dict[str, Any]) -> None:
        line["time"] = datetime.now(UTC).isoformat(timespec="seconds")
        self._apply_line(line)
        self._lines.append(json.dumps(line).encode() + b"\n")

    def _apply_line(self, line: dict[str, Any]) -> None:
        """Update the state by one parsed line, or raise ValueError if its form is unknown."""
        match line:
            case {"event": "start", "column": str(column)}:
                self._open_columns.add(column.casefold())
            case {"event": "stop", "column": str(column)}:
                self._open_columns.discard(column.casefold())
            case {"event": "audit", "column": str(column), "record": dict(record)}:
                self._audits[column.casefold()] = len(self.entries), record
            case {
                "event": "data",
                "column": str(column),
                "rows": str(),
                "renamed": dict(),
                "labels": dict(),
            }:
                self.data = self._data_by_column[column.casefold()] = line
            case {"column": str(), "row": str(), "label": str(), "was": str(), "how": str()}:
                fields = {name: line[name] for name in Entry._fields if name in line}
                self.entries.append(Entry(**fields))
            case _:
                raise ValueError("neither an answer nor an event")

    @staticmethod
    def _append(path: Path, lines: list[bytes]) -> None:
        """Append lines and flush them to the disk, so that they survive a crash."""
        if lines or not path.exists():
            with path.open("ab") as file:
                file.write(b"".join(lines))
                file.flush()
                os.fsync(file.fileno())


def journal_path(table: Path) -> Path:
    """Return the path of the journal that belongs to a table."""
    return with_ending(table, ".lsgc.jsonl")
