"""Writing a worksheet to its output, with the settings beside it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.files import file_checksum, refuse_overwriting, relative_path
from lsgc_cli.tables import writers
from lsgc_cli.tables.draft import RowChanges
from lsgc_cli.tables.journal import Journal, journal_path
from lsgc_cli.tables.own_columns import GROUP, FirstLabels, OwnNames
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet import locks_and_backups
from lsgc_cli.worksheet.keeper_state import Snapshot
from lsgc_cli.worksheet.settings import Settings
from lsgc_cli.worksheet.sheet import Worksheet


class EditedError(Exception):
    """Another program has changed the output since lsgc last wrote or read it."""


class Output:
    """The file to which a worksheet is saved. Making one refuses a path that cannot be used.

    An existing file is refused if it is a later round of the input. It is replaced if nothing is
    lost by that, and otherwise it is first copied to a backup. From then on the file is lsgc's,
    and saving never replaces what another program has put in it.

    Only one thread at a time may use an `Output`.

    Parameters
    ----------
    sheet : Worksheet
    path : Path
    resumes : bool
        Whether the worksheet was read from this very file, to go on with earlier work.
    is_claimed : bool
        Whether this process holds the file through `locks_and_backups.claimed`, as a session does.
        If so, an edit by another program makes `save` raise `EditedError`, so that the caller can
        take the edit in. If not, it raises an `InputError`.
    """

    def __init__(
        self, sheet: Worksheet, path: Path, resumes: bool = False, is_claimed: bool = False
    ) -> None:
        self._sheet = sheet
        self.path = path
        self.resumes = resumes
        self._is_claimed = is_claimed
        writers.check_output(sheet.table, path)
        protected = sheet.tables[1:] if resumes else sheet.tables
        refuse_overwriting(path, [table.path for table in protected])
        if not is_claimed:
            locks_and_backups.refuse_if_claimed(path)
        self._base = sheet.table
        """The table whose cells are written. After an edit of the output, it is the edited file."""
        self._base_rows = np.arange(len(sheet))
        """For each row of `_base`, its position in the worksheet, or -1."""
        self._is_ours = resumes
        """Whether any earlier file in this place has been dealt with."""
        self._accepted_digest = sheet.digest if resumes else ""
        """The digest of the content that may be replaced."""
        self._accepted_stamp: tuple[int, ...] | None = None
        """The `file_stamp` with which the file last had that digest. It spares reading the file."""
        if not resumes:
            self._remember_source()
            self._accept_if_redundant()

    def make_room(self) -> list[str]:
        """Back up an earlier file or journal in the output's place, and remove that journal.

        This is done only once, before the first save. Return messages that name any backup.
        """
        if self._is_ours:
            return []
        messages = []
        if not self._is_claimed:
            locks_and_backups.refuse_if_claimed(self.path)
        if self.is_edited():
            messages.append(
                f"kept the earlier {self.path} as {locks_and_backups.back_up(self.path)}"
            )
        elif Journal.read(self.path).entries:
            backup = journal_path(locks_and_backups.back_up(self.path))
            messages.append(f"kept the journal of an earlier {self.path} as {backup}")
        journal_path(self.path).unlink(missing_ok=True)
        self.accept(file_checksum(self.path) if self.path.is_file() else "")
        return messages

    def is_edited(self) -> bool:
        """Return whether the file exists, and holds content that may not be replaced."""
        stamp = file_stamp(self.path)
        if stamp is None or stamp == self._accepted_stamp:
            return False
        if file_checksum(self.path) != self._accepted_digest:
            return True
        self._accepted_stamp = stamp
        return False

    def accept(self, digest: str, base: Table | None = None, rows: Array | None = None) -> None:
        """Allow the content with this digest to be replaced.

        If that content was read as the table `base`, later saves keep its cells. `rows` then has
        the position in the worksheet of each of its rows, or -1.
        """
        self._is_ours = True
        self._accepted_digest = digest
        self._accepted_stamp = None
        if base is not None and rows is not None:
            self._base = base
            self._base_rows = rows

    def save(
        self,
        snapshot: Snapshot | None = None,
        groups: Array | None = None,
        rows: RowChanges | None = None,
        more_columns: dict[str, Any] | None = None,
    ) -> list[str]:
        """Write the table and its settings, and return messages for the user.

        `snapshot` holds the labels to write, and by default is taken now. `groups` has each row's
        group number, or 0 for none. `rows` adds or removes rows, and `more_columns` sets further
        columns; both are in the form that `write_table` takes.
        """
        messages = self.make_room()
        sheet = self._sheet
        snapshot = snapshot or sheet.keeper.snapshot()
        record = snapshot.record.onto(self._base.record_columns.record, self._base_rows)
        columns = self._columns(record, groups) | (more_columns or {})
        loss = self._write(columns, self._hidden_columns(record, snapshot), rows)
        self._save_settings(snapshot, record, columns)
        was_auditing = sheet.table.record.audit.any()
        if was_auditing and snapshot.audit and snapshot.audit.has_ended:
            messages.append(
                "the guesses have changed, which ends the audit; its answers are labels, and "
                "`lsgc audit` still gives its figures"
            )
        if loss:
            messages.append(f"warning: {self.path}: {loss}")
        return messages

    def settings(self) -> Settings:
        """Return the settings with which the output will be read back.

        They are the worksheet's, with those that describe the input's file adapted to the output.
        """
        changes = self._label_settings() | self._file_settings()
        return self._sheet.settings.model_copy(update=changes)

    def _remember_source(self) -> None:
        """Record in the history which input this output is made from."""
        source = self._sheet.table.path
        source_path = relative_path(source.resolve(), self.path.resolve().parent).as_posix()
        self._sheet.remember(
            source=locks_and_backups.source_digest(source), source_path=source_path
        )

    def _accept_if_redundant(self) -> None:
        """Allow an existing file to be replaced without a backup, if nothing is lost by that."""
        if not self.path.is_file():
            return
        sheet = self._sheet
        digest = file_checksum(self.path)
        if not locks_and_backups.needs_backup(
            self.path, sheet.table, sheet.record.given, self.settings()
        ):
            self._accepted_digest = digest

    def _write(
        self, columns: dict[str, Any], hidden: dict[str, bool], rows: RowChanges | None
    ) -> str:
        """Replace the file, unless it is edited meanwhile.

        Return a line on what the output's format could not keep, or an empty string.
        """
        written_digest = ""

        def refuse_if_edited(finished: Path) -> None:
            nonlocal written_digest
            written_digest = file_checksum(finished)
            self._accepted_stamp = None
            # `is_edited` reads the whole file, and an edit could come meanwhile. So the stamp is
            # compared once more, which takes no time.
            if self.is_edited() or file_stamp(self.path) != self._accepted_stamp:
                raise EditedError

        tags = self._sheet.target.tags
        try:
            loss = writers.write_table(
                self._base, self.path, columns, hidden, rows, refuse_if_edited, tags
            )
        except EditedError:
            if self._is_claimed:
                raise
            raise InputError(
                f"{self.path} was changed while it was being written; try again"
            ) from None
        self.accept(written_digest)
        return loss

    def _label_settings(self) -> dict[str, Any]:
        """Return the settings that keep the labels, and lsgc's confidence, from being misread."""
        table = self._sheet.table
        target = self._sheet.target
        changes: dict[str, Any] = {"label": table.label}
        if target.kind != "classes":
            changes["take_as"] = target.kind
        if target.tags:
            changes["tag_separator"] = target.tags.separator
        if target.decimal == "," and table.decimal != ".":
            changes["decimal"] = ","
        # A user's column that looks like lsgc's confidence is named as a number, to mark it theirs.
        numbers = self._sheet.settings.number
        rivals = [name for name in table.record_columns.rivals if name in table.features]
        changes["number"] = [*numbers, *(name for name in rivals if name not in numbers)]
        return changes

    def _file_settings(self) -> dict[str, Any]:
        """Return the settings in which the output's file differs from the input's."""
        table = self._sheet.table
        suffix = self.path.suffix.lower()
        changes: dict[str, Any] = {"folder_labels": True, "image_folder": None}
        if suffix != ".xlsx":
            changes["sheet"] = None
        if table.is_folder or suffix not in writers.TEXT_SUFFIXES:
            changes |= {"encoding": None, "separator": None}
        elif self._sheet.settings.separator:
            changes["separator"] = writers.separator_for(table.raw, self.path, table.decimal)
        is_elsewhere = table.image_folder.resolve() != self.path.resolve().parent
        has_paths = table.has_files or table.schema.names("pictures not found")
        if has_paths and is_elsewhere and not table.is_folder:
            changes["image_folder"] = table.image_folder
        return changes

    def _columns(self, record: Record, groups: Array | None) -> dict[str, Any]:
        """Return the labels and lsgc's own columns, in the form that `write_table` takes."""
        base = self._base
        names = base.record_columns.names
        columns = base.record_columns.cells(record)
        if base.raw.form != "text" or self.path.suffix.lower() not in writers.TEXT_SUFFIXES:
            # The input or the output has types, so numbers are written by value and not as text.
            texts = columns | {base.label: record.labels}
            for name in columns.keys() & {base.label, names.guess, names.low, names.high}:
                typed = self._sheet.target.typed_cells(texts[name])
                if typed is not None:
                    columns[name] = typed
        if groups is not None:
            # Grouping adds no column of labels to a table that has none.
            columns = {name: cells for name, cells in columns.items() if name in base.cells}
            columns[GROUP] = np.where(groups > 0, groups.astype(object), "")
        rows = self._base_rows
        keys = np.where(rows >= 0, self._sheet.table.keys[rows], base.keys)
        return base.journalled.other_cells | columns | {base.key_column: keys}

    def _hidden_columns(self, record: Record, snapshot: Snapshot) -> dict[str, bool]:
        """Return whether a workbook should hide each column of guesses, if there is an audit.

        Those columns are hidden while the audit has rows to answer, and are shown again afterwards.
        """
        if not (record.audit.any() or self._base.record_columns.record.audit.any()):
            return {}
        has_unanswered = bool(np.any((record.audit > 0) & (record.given == "")))
        made_in = snapshot.audit.made_in if snapshot.audit else None
        names = {self._base.record_columns.names.guess, made_in} - {None, self._base.label}
        return dict.fromkeys(map(str, names), has_unanswered)

    def _save_settings(self, snapshot: Snapshot, record: Record, columns: dict[str, Any]) -> None:
        """Write the settings file for a table that was just written with these `columns`."""
        sheet = self._sheet
        history_changes = {
            "sha256": self._accepted_digest,
            "labels": int(np.sum(record.given != "")),
            "answered": self.resumes or bool(np.any(snapshot.record.given != sheet.table.labels)),
            "received": snapshot.n_entries if sheet.keeper.journal else None,
            "audit": snapshot.audit,
        }
        settings_file = replace(
            sheet.saved,
            values=self.settings().model_dump(exclude_defaults=True),
            history=sheet.history.model_copy(update=history_changes),
            schema=sheet.schema,
            first=_first_labels(sheet.table, columns),
        )
        settings_file.write(self.path)


def _first_labels(table: Table, columns: dict[str, Any]) -> FirstLabels:
    """Return which columns of labels own lsgc's unprefixed columns, once these are written."""
    filled, asked = table.first
    unprefixed = OwnNames()
    if not filled:
        filled = table.label if unprefixed.guess in columns else None
    if not asked and any(name in columns for name in unprefixed.of_questions.values()):
        asked = table.label
    return FirstLabels(filled, asked)


def file_stamp(path: Path) -> tuple[int, ...] | None:
    """Return a value that changes whenever a file is written or replaced, or None if it is gone."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
