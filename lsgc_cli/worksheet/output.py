"""Where a worksheet is saved, and the rule for replacing what is there."""

import hashlib
import os
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.files import refuse_overwriting, replacing
from lsgc_cli.tables import writers
from lsgc_cli.tables.folders import files_below, rows_among
from lsgc_cli.tables.own_columns import GROUP, GUESS, HIGH, LOW, NEXT, RESERVED
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.settings import FILE_KEYS, Saved, Settings, save_settings, settings_path
from lsgc_cli.worksheet.sheet import Worksheet

_SAME_ROWS = 0.9
"""A file with this share of the input's rows is a round of the same work."""


class Output:
    """A table that is written, with its settings beside it. Making one refuses a bad choice.

    An existing file is refused if it is a later round of the input, replaced if it is as lsgc
    wrote it and took no answers, and otherwise first copied to a backup. If someone else changes
    it between two saves, it is left as it is, and `path` becomes a new name.

    With `resumes`, the worksheet is that of the output itself.
    """

    def __init__(self, sheet: Worksheet, path: Path, resumes: bool = False) -> None:
        self._sheet, self.path, self._resumes = sheet, path, resumes
        writers.check_output(sheet.table, path)
        refuse_overwriting(path, [table.path for table in sheet.tables[resumes:]])
        self._replaceable = {hashlib.sha256().hexdigest()}
        """The digests of the contents that need no backup."""
        self._is_ours = resumes
        if resumes:
            self._replaceable.add(_digest(path))
        else:
            sheet.remember(source=_source_digest(sheet.table.path))
        if resumes or not path.is_file():
            return
        try:
            saved = Saved.beside(path)
        except InputError:
            saved = Saved.none()
        untouched = saved.history.sha256 == _digest(path) and not saved.history.answered
        if untouched:
            self._replaceable.add(saved.history.sha256)
        if not untouched or saved.history.labels > np.sum(sheet.record.given != ""):
            self._refuse_later_round(saved, untouched)

    def can_hold(self, text: str) -> bool:
        """Whether the file's encoding has all the characters of an answer."""
        encoding = self._settings().encoding or "utf-8"
        return text.encode(encoding, "ignore").decode(encoding) == text

    def save(self, record: Record | None = None, groups: Array | None = None) -> list[str]:
        """Write the table and its settings. Returns what the user should be told of that.

        `groups` numbers each row's group.
        """
        sheet, messages = self._sheet, []
        table, record = sheet.table, record or sheet.record
        if self.path.is_file() and _digest(self.path) not in self._replaceable:
            messages.append(self._step_aside() if self._is_ours else self._back_up())
        columns = table.own.cells(record)
        if table.grid.form != "text" or self.path.suffix.lower() not in writers.TEXT_SUFFIXES:
            texts = columns | {table.label: record.labels}
            for name in columns.keys() & {table.label, GUESS, LOW, HIGH}:
                typed = sheet.target.typed(texts[name])
                columns[name] = columns[name] if typed is None else typed
        if groups is not None:
            columns = {name: cells for name, cells in columns.items() if name in table.names}
            columns[GROUP] = np.where(groups > 0, groups.astype(object), "")
        # Under --no-header, a column of ours is what shows that the output has a header.
        if not table.layout.header and not columns.keys() & {*RESERVED}:
            columns[NEXT] = np.full(len(sheet), "")
        withheld = bool(np.any((record.audit > 0) & (record.given == "")))
        hidden = (
            dict.fromkeys([GUESS], withheld)
            if record.audit.any() or table.own.record.audit.any()
            else {}
        )
        if loss := writers.write_table(table, self.path, columns, hidden):
            messages.append(f"warning: {self.path}: {loss}")
        if table.own.record.audit.any() and not record.audit.any():
            messages.append(
                "the guesses have changed, which ends the audit; its answers are labels"
            )
        self._replaceable, self._is_ours = {digest := _digest(self.path)}, True
        state = {
            "sha256": digest,
            "labels": int(np.sum(record.given != "")),
            "answered": self._resumes or bool(np.any(record.given != table.labels)),
        }
        history = sheet.history.model_copy(update=state)
        save_settings(self.path, self._settings(), history, sheet.schema)
        return messages

    def _settings(self) -> Settings:
        """The worksheet's settings, with the file's own as they suit the output."""
        table, settings = self._sheet.table, self._sheet.settings
        changes: dict[str, Any] = {
            "label": table.label,
            "folder_labels": True,
            "image_folder": None,
        }
        if self._sheet.target.kind == "numbers":
            changes["take_as"] = "numbers"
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

    def _refuse_later_round(self, saved: Saved, untouched: bool) -> None:
        table = self._sheet.table
        its_own = {key: saved.values[key] for key in FILE_KEYS if key in saved.values}
        layout = self._settings().model_copy(update=its_own)
        try:
            earlier = Table(self.path, Settings(**layout.plain(Path())), like=table, parse=False)
            earlier.parse_features(tolerance=1)
        except InputError:
            return  # Whatever it is, it gets a backup.
        gained = np.sum(earlier.labels != "") - np.sum(table.labels != "")
        # A script may well fill one table from fewer labels than the last time.
        if gained <= 0 or (untouched and NEXT not in earlier.cells):
            return
        ours, theirs = (_row_hashes(each) for each in (table, earlier))
        if ours.isin(theirs).mean() >= _SAME_ROWS:
            raise InputError(
                f"{self.path} has {gained} label(s) more than {table.path}, which would be lost. "
                "To go on from there, give it as DATA and name a new output."
            )

    def _free_name(self, word: str) -> Path:
        names = (f"{self.path.stem}.{word}-{number}{self.path.suffix}" for number in count(1))
        return next(path for path in map(self.path.with_name, names) if not path.exists())

    def _back_up(self) -> str:
        backup = self._free_name("backup")
        for source, copy in ((self.path, backup), map(settings_path, (self.path, backup))):
            if source.is_file():
                with replacing(copy) as temporary:
                    shutil.copy2(source, temporary)
        return f"kept the earlier {self.path} as {backup}"

    def _step_aside(self) -> str:
        changed, self.path = self.path, self._free_name("answers")
        return (
            f"warning: {changed} was changed elsewhere, and is left as it is; your answers here "
            f"are saved in {self.path}"
        )


def is_made_from(output: Path, source: Path) -> bool:
    """Whether lsgc wrote the output from this input, as it now is. It may have been edited."""
    if not (output.is_file() and source.exists()) or output.samefile(source):
        return False
    return Saved.beside(output).history.source == _source_digest(source)


def _source_digest(path: Path) -> str:
    """Of a file's content, or of the names of a folder's pictures or texts."""
    if path.is_dir():
        names = rows_among(files_below(path))
        return hashlib.sha256(os.fsencode("\0".join(names))).hexdigest()[:16]
    return _digest(path)[:16]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _row_hashes(table: Table) -> pd.Series:
    features = table.features.assign(
        **{name: table.features[name].map(os.path.normpath) for name in table.picture_columns}
    )
    return pd.util.hash_pandas_object(features, index=False)
