"""The journal beside a table: each answer that was given on the page or in the terminal.

It is a file of JSON lines that only grows. A line is an answer, or an event: the `start` or the
clean `stop` of work on a column of labels, the rows of the `data` that the table was made from, or
the record of an `audit` whose classes are changed by the answers that follow.
A column's name counts in any letter case, as it does in a table.
"""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from lsgc_cli.arrays import Array
from lsgc_cli.files import beside, replacing
from lsgc_cli.result_files import FORMAT

ASKED, REVIEWED, GROUPED, AUDITED = "asked", "reviewed", "grouped", "audited"
"""The ways in which a person gives an answer."""
UNDONE, EDITED, FROM_DATA, RESTORED = "undone", "edited", "data", "restored"
"""An answer was taken back; found in the table or in its input; or put back after it was lost."""
RENAMED = "renamed"
"""The row's class was renamed, merged into another or removed."""
LOST, DISMISSED = "lost", "dismissed"
"""The table no longer has the label that the row had before; and the person has accepted that."""
DELETED, DRAWN = "deleted", "drawn"
"""The table no longer has the row; or a confirmed guess was emptied, to be asked in an audit."""


class Entry(NamedTuple):
    """One change to one row's label. Empty text is no label."""

    column: str
    row: str
    """The row's key."""
    label: str
    was: str
    how: str
    skipped: bool = False


class Journal:
    """The lines of a journal, as read and as added since. Only one thread at a time may use it.

    Attributes
    ----------
    entries : list of Entry
    data : dict or None
        The latest event of that name.
    n_damaged : int
        How many lines could not be read.
    """

    def __init__(self, table: Path) -> None:
        self.path = journal_path(table)
        self.entries: list[Entry] = []
        self.data: dict[str, Any] | None = None
        self._open_columns: set[str] = set()
        self._data_by_column: dict[str, dict[str, Any]] = {}
        self._audits: dict[str, tuple[int, dict[str, Any]]] = {}
        self.n_damaged = 0
        self._lines: list[bytes] = []
        self._n_written = self._size = 0

    @classmethod
    def read(cls, table: Path) -> Self:
        """The journal beside a table, which is empty if there is none."""
        journal = cls(table)
        content = journal.path.read_bytes() if journal.path.is_file() else b""
        for line in filter(bytes.strip, content.splitlines()):
            try:
                journal._take(json.loads(line))
                journal._lines.append(line + b"\n")
            except (ValueError, KeyError, TypeError):
                journal.n_damaged += 1
        journal._n_written, journal._size = len(journal._lines), sum(map(len, journal._lines))
        return journal

    @property
    def is_as_on_disk(self) -> bool:
        """Whether the file holds just the lines that were read from it or written to it."""
        return self.path.is_file() and self.path.stat().st_size == self._size

    def is_open(self, column: str) -> bool:
        """Whether work on a column of labels has started, and has not stopped cleanly."""
        return column.casefold() in self._open_columns

    def data_for(self, column: str) -> dict[str, Any]:
        """The latest `data` event of the work on a column of labels, or an empty one."""
        return self._data_by_column.get(column.casefold(), {})

    def audit_since(self, column: str, n_received: int | None) -> dict[str, Any] | None:
        """The latest record of an audit, if the work is open and the table has not received it."""
        position, record = self._audits.get(column.casefold(), (-1, None))
        is_newer = n_received is not None and n_received <= position < len(self.entries)
        return record if is_newer and self.is_open(column) else None

    def is_of_other_rows(self, keys: Array) -> bool:
        """Whether none of its answers is for one of these keys, and few of its data's rows."""
        if not {entry.row for entry in self.entries}.isdisjoint(keys):
            return False
        if not self.data:
            return bool(self.entries)
        rows = {self.data["renamed"].get(key, key) for key in self.data["rows"].split()}
        return 2 * len(rows.intersection(keys)) <= min(len(rows), len(keys))

    def by_row(self, column: str) -> dict[str, list[tuple[int, Entry]]]:
        """For each key, its entries for a column of labels with their positions, oldest first."""
        histories: dict[str, list[tuple[int, Entry]]] = {}
        for position, entry in enumerate(self.entries):
            if entry.column.casefold() == column.casefold():
                histories.setdefault(entry.row, []).append((position, entry))
        return histories

    def add(self, entry: Entry) -> None:
        self._add(entry._asdict())

    def add_event(self, event: str, **details: Any) -> None:
        self._add({"event": event, "format": FORMAT, **details})

    def write(self) -> None:
        """Put the added lines on the disk. A file that was moved, cut or damaged is made afresh."""
        if self.is_as_on_disk:
            self._append(self.path, self._lines[self._n_written :])
        else:
            with replacing(self.path) as temporary:
                self._append(temporary, self._lines)
        self._size += sum(map(len, self._lines[self._n_written :]))
        self._n_written = len(self._lines)

    def _add(self, line: dict[str, Any]) -> None:
        line["time"] = datetime.now(UTC).isoformat(timespec="seconds")
        self._take(line)
        self._lines.append(json.dumps(line).encode() + b"\n")

    def _take(self, line: dict[str, Any]) -> None:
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
        if lines or not path.exists():
            with path.open("ab") as file:
                file.write(b"".join(lines))
                file.flush()
                os.fsync(file.fileno())


def journal_path(table: Path) -> Path:
    return beside(table, ".lsgc.jsonl")
