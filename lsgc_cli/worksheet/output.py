"""Writing a worksheet to its output, with the settings beside it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.files import digest_of, refuse_overwriting, relative_path
from lsgc_cli.tables import writers
from lsgc_cli.tables.draft import RowChanges
from lsgc_cli.tables.journal import Journal, journal_path
from lsgc_cli.tables.own_columns import GROUP, FirstLabels, OwnNames
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet import replacing
from lsgc_cli.worksheet.keeper import Snapshot
from lsgc_cli.worksheet.settings import Settings
from lsgc_cli.worksheet.sheet import Worksheet


class EditedError(Exception):
    """Someone else has changed the output since lsgc last wrote or read it."""


class Output:
    """A table that is written, with its settings beside it. Making one refuses a bad choice.

    An existing file is refused if it is a later round of the input, replaced if nothing is lost by
    that, and otherwise first copied to a backup. Once it is lsgc's, saving never replaces what
    someone else has put in it, and raises `EditedError` instead.

    With `resumes`, the worksheet is that of the output itself. `is_claimed` says that this process
    has `replacing.claimed` the file. Only one thread at a time may use an `Output`.
    """

    def __init__(
        self, sheet: Worksheet, path: Path, resumes: bool = False, is_claimed: bool = False
    ) -> None:
        self._sheet, self.path, self.resumes, self._is_claimed = sheet, path, resumes, is_claimed
        writers.check_output(sheet.table, path)
        refuse_overwriting(path, [table.path for table in sheet.tables[1 if resumes else 0 :]])
        if not is_claimed:
            replacing.refuse_if_claimed(path)
        self._base, self._rows = sheet.table, np.arange(len(sheet))
        """The table whose cells are written, and where each of its rows is in the worksheet."""
        self._is_ours, self._digest = resumes, sheet.digest if resumes else ""
        """The digest is of the content that may be replaced."""
        self._stamp: tuple[int, ...] | None = None
        if not resumes:
            source = relative_path(sheet.table.path.resolve(), path.resolve().parent).as_posix()
            sheet.remember(source=replacing.source_digest(sheet.table.path), source_path=source)
            if path.is_file():
                digest = digest_of(path)
                if not replacing.needs_backup(
                    path, sheet.table, sheet.record.given, self.settings()
                ):
                    self._digest = digest

    def make_room(self) -> list[str]:
        """Keep what is in the output's place, if need be, and take an old journal away."""
        if self._is_ours:
            return []
        messages = []
        if not self._is_claimed:
            replacing.refuse_if_claimed(self.path)
        if self.is_edited():
            messages.append(f"kept the earlier {self.path} as {replacing.back_up(self.path)}")
        elif Journal.read(self.path).entries:
            backup = journal_path(replacing.back_up(self.path))
            messages.append(f"kept the journal of an earlier {self.path} as {backup}")
        journal_path(self.path).unlink(missing_ok=True)
        self.accept(digest_of(self.path) if self.path.is_file() else "")
        return messages

    def is_edited(self) -> bool:
        """Whether the file is there, and not as lsgc last wrote or read it."""
        stamp = stamp_of(self.path)
        if stamp in (None, self._stamp):
            return False
        if digest_of(self.path) != self._digest:
            return True
        self._stamp = stamp
        return False

    def accept(self, digest: str, base: Table | None = None, rows: Array | None = None) -> None:
        """Allow this content to be replaced. If it was read as `base`, its cells are kept."""
        self._is_ours, self._digest, self._stamp = True, digest, None
        if base is not None and rows is not None:
            self._base, self._rows = base, rows

    def save(
        self,
        snapshot: Snapshot | None = None,
        groups: Array | None = None,
        rows: RowChanges | None = None,
        more_columns: dict[str, Any] | None = None,
    ) -> list[str]:
        """Write the table and its settings. Returns what the user should be told of that.

        `groups` numbers each row's group. `rows` and `more_columns` are as for `write_table`.
        """
        messages, sheet = self.make_room(), self._sheet
        snapshot = snapshot or sheet.keeper.snapshot()
        record = snapshot.record.onto(self._base.own.record, self._rows)
        columns = self._columns(record, groups) | (more_columns or {})
        written = ""

        def check(finished: Path) -> None:
            nonlocal written
            written, self._stamp = digest_of(finished), None
            # The second look takes no time, so it leaves none in which an edit could be missed.
            if self.is_edited() or stamp_of(self.path) != self._stamp:
                raise EditedError

        hidden = self._hidden(record, snapshot)
        try:
            loss = writers.write_table(
                self._base, self.path, columns, hidden, rows, check, sheet.target.tags
            )
        except EditedError:
            if self._is_claimed:
                raise
            raise InputError(
                f"{self.path} was changed while it was being written; try again"
            ) from None
        self.accept(written)
        self._save_settings(snapshot, record, columns)
        if sheet.table.record.audit.any() and snapshot.audit and snapshot.audit.answers is not None:
            messages.append(
                "the guesses have changed, which ends the audit; its answers are labels, and "
                "`lsgc audit` still gives its figures"
            )
        return [*messages, f"warning: {self.path}: {loss}"] if loss else messages

    def settings(self) -> Settings:
        """The worksheet's settings, with the file's own as they suit the output."""
        table, settings = self._sheet.table, self._sheet.settings
        changes: dict[str, Any] = {
            "label": table.label,
            "folder_labels": True,
            "image_folder": None,
        }
        if self._sheet.target.kind != "classes":
            changes["take_as"] = self._sheet.target.kind
        if tags := self._sheet.target.tags:
            changes["tag_separator"] = tags.separator
        if self._sheet.target.decimal == "," and table.decimal != ".":
            changes["decimal"] = ","
        if self.path.suffix.lower() != ".xlsx":
            changes["sheet"] = None
        if table.is_folder or self.path.suffix.lower() not in writers.TEXT_SUFFIXES:
            changes |= {"encoding": None, "separator": None}
        elif settings.separator:
            changes["separator"] = writers.separator_for(table.grid, self.path, table.decimal)
        elsewhere = table.image_folder.resolve() != self.path.resolve().parent
        has_paths = table.has_files or table.schema.names("pictures not found")
        if has_paths and elsewhere and not table.is_folder:
            changes["image_folder"] = table.image_folder
        theirs = [name for name in table.own.rivals if name not in settings.number]
        changes["number"] = [*settings.number, *(n for n in theirs if n in table.features)]
        return settings.model_copy(update=changes)

    def _columns(self, record: Record, groups: Array | None) -> dict[str, Any]:
        base, sheet, names = self._base, self._sheet, self._base.own.names
        columns = base.own.cells(record)
        if base.grid.form != "text" or self.path.suffix.lower() not in writers.TEXT_SUFFIXES:
            texts = columns | {base.label: record.labels}
            for name in columns.keys() & {base.label, names.guess, names.low, names.high}:
                typed = sheet.target.typed(texts[name])
                columns[name] = columns[name] if typed is None else typed
        if groups is not None:
            columns = {name: cells for name, cells in columns.items() if name in base.cells}
            columns[GROUP] = np.where(groups > 0, groups.astype(object), "")
        keys = np.where(self._rows >= 0, sheet.table.keys[self._rows], base.keys)
        return base.journalled.other_cells | columns | {base.key_column: keys}

    def _hidden(self, record: Record, snapshot: Snapshot) -> dict[str, bool]:
        """A workbook hides the guesses while an audit has rows to answer, and then shows them."""
        if not (record.audit.any() or self._base.own.record.audit.any()):
            return {}
        is_withheld = bool(np.any((record.audit > 0) & (record.given == "")))
        made_in = snapshot.audit.made_in if snapshot.audit else None
        names = {self._base.own.names.guess, made_in} - {None, self._base.label}
        return dict.fromkeys(map(str, names), is_withheld)

    def _save_settings(self, snapshot: Snapshot, record: Record, columns: dict[str, Any]) -> None:
        sheet, table = self._sheet, self._sheet.table
        state = {
            "sha256": self._digest,
            "labels": int(np.sum(record.given != "")),
            "answered": self.resumes or bool(np.any(snapshot.record.given != table.labels)),
            "received": snapshot.n_entries if sheet.keeper.journal else None,
            "audit": snapshot.audit,
        }
        filled, asked = table.first
        plain_names = OwnNames()
        filled = filled or (table.label if plain_names.guess in columns else None)
        if not asked and columns.keys() & {*plain_names.of_questions.values()}:
            asked = table.label
        replace(
            sheet.saved,
            values=self.settings().model_dump(exclude_defaults=True),
            history=sheet.history.model_copy(update=state),
            schema=sheet.schema,
            first=FirstLabels(filled, asked),
        ).write(self.path)


def stamp_of(path: Path) -> tuple[int, ...] | None:
    """What changes whenever a file is written or replaced, or None if there is no file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
