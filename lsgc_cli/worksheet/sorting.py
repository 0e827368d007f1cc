"""Copying pictures, or text files, into a folder for each class."""

import filecmp
import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np

from lsgc_cli.errors import InputError
from lsgc_cli.files import numbered_names, replacing, write_text
from lsgc_cli.tables.folders import (
    GUESSES_FILE,
    after_renaming,
    files_below,
    read_guesses,
    renamed_folders,
)
from lsgc_cli.tables.record import Record
from lsgc_cli.worksheet.settings import History, Saved
from lsgc_cli.worksheet.sheet import Worksheet

_UNSAFE = re.compile(
    r'[\x00-\x1f/\\:*?"<>|]|^\.+|[. ]+$|(?i:^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)))'
)
"""What some system forbids in a folder's name, or takes for something else."""
_LONGEST_NAME = 60
"""In characters, each of which may take four of a name's 255 bytes."""
_COPIES_FILE = ".lsgc-copies.json"
"""Lists the `files` that lsgc put in the folder, and the subfolders that have been `renamed`."""


@dataclass
class _Marks:
    """What lsgc knows of its own copies in a folder, by their paths within it."""

    copies: set[str]
    guesses: dict[str, float]
    renamed: dict[str, str]

    @classmethod
    def read(cls, folder: Path, files: list[str]) -> Self:
        path, guesses = folder / _COPIES_FILE, read_guesses(folder)
        listed = json.loads(path.read_bytes()) if path.is_file() else {"files": [], "renamed": {}}
        copies = {*listed["files"], *guesses}
        now = renamed_folders(folder, copies, files)
        return cls(
            {after_renaming(file, now) for file in copies},
            {after_renaming(file, now): confidence for file, confidence in guesses.items()},
            {old: now.get(new, new) for old, new in listed["renamed"].items()} | now,
        )

    def write(self, folder: Path) -> None:
        write_text(folder / GUESSES_FILE, json.dumps(self.guesses, indent=0))
        listed = {"files": sorted(self.copies), "renamed": self.renamed}
        write_text(folder / _COPIES_FILE, json.dumps(listed, indent=0))


class SortedFolder:
    """A folder that gets copies of the table's files. Only those copies are ever moved."""

    def __init__(self, sheet: Worksheet, path: Path) -> None:
        self._sheet, self.path = sheet, path
        if not sheet.table.has_files:
            raise InputError(
                f"{path}/: only pictures and text files are sorted into folders; name a table"
            )
        if (kind := sheet.target.kind) != "classes":
            raise InputError(f"{path}/: only classes make folders, and these labels are {kind}")
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; name a folder")
        for table in sheet.tables:
            if table.is_folder and path.resolve().is_relative_to(table.path.resolve()):
                raise InputError(
                    f"{path}/ lies in the input, where its copies would pass for labels"
                )

    def save(self, record: Record | None = None) -> list[str]:
        """Put each file in its class's folder. Returns what the user should be told."""
        table, record = self._sheet.table, record or self._sheet.record
        labels, files = record.labels, files_below(self.path)
        marks, guessed = _Marks.read(self.path, files), record.guessed
        folders = _folder_names(sorted(set(labels) - {""}))
        folders = {label: marks.renamed.get(name, name) for label, name in folders.items()}
        present: dict[str, list[str]] = {}
        for file in files:
            present.setdefault(PurePosixPath(file).name.casefold(), []).append(file)
        new, stale, moved_by_hand, taken = {}, list[str](), list[str](), set[str]()
        for row, source in enumerate(table.files()):
            if not (labels[row] and os.path.isfile(source)):
                continue
            name = self._name(Path(source), present, taken)
            inside, places = f"{folders[labels[row]]}/{name}", present.get(name.casefold(), [])
            theirs = [file for file in places if file not in marks.copies]
            stale += [file for file in places if file not in theirs and (theirs or file != inside)]
            if theirs:
                moved_by_hand += [] if inside in theirs else theirs[:1]
                continue
            if inside not in places:
                new[inside] = source
            marks.copies.add(inside)
            marks.guesses.pop(inside, None)
            if guessed[row]:
                marks.guesses[inside] = float(np.nan_to_num(record.confidence[row], nan=0.5))
        self._copy(new, stale, marks)
        noun = "picture" if table.picture_columns else "file"
        messages = [f"copied {len(new)} {noun}(s) into {len(folders)} folder(s)"]
        messages += [f"the class {k!r} is the folder {v!r}" for k, v in folders.items() if k != v]
        if n_blank := np.sum((labels == "") & ~self._sheet.keeper.is_deleted):
            n_drawn = np.sum((labels == "") & (record.audit > 0))
            cause = f", as {n_drawn} still wait for their answer in the audit" if n_drawn else ""
            messages.append(f"warning: {n_blank} {noun}(s) have no label, and were left out{cause}")
        if stale:
            messages.append(f"removed {len(stale)} earlier copies from classes that they have left")
        if moved_by_hand:
            messages.append(
                f"warning: {len(moved_by_hand)} {noun}(s) that you placed, such as "
                f"{moved_by_hand[0]}, have another class in the table, and were left where they are"
            )
        return messages

    def _copy(self, new: dict[str, str], stale: list[str], marks: _Marks) -> None:
        marks.write(self.path)  # First, so that no guess is ever there without its mark.
        for inside, source in new.items():
            with replacing(self.path / inside) as temporary:
                shutil.copy2(source, temporary)
        for file in stale:
            (self.path / file).unlink()
            marks.copies.discard(file)
            marks.guesses.pop(file, None)
        marks.write(self.path)
        keys = {"embed", "balanced", "seed", "classes"}
        kept = self._sheet.settings.model_dump(include=keys, exclude_defaults=True)
        Saved(kept, History(chosen=self._sheet.history.chosen)).write(self.path)

    def _name(self, source: Path, present: dict[str, list[str]], taken: set[str]) -> str:
        """A file name that no other picture has, in any of the folders."""
        for name in numbered_names(source.stem, "-", source.suffix):
            files = present.get(name.casefold(), [])
            if name.casefold() not in taken and all(
                filecmp.cmp(source, self.path / file, shallow=False) for file in files
            ):
                break
        taken.add(name.casefold())
        return name


def _folder_names(classes: list[str]) -> dict[str, str]:
    """A safe name for each class. They differ even where letter case is ignored."""
    names, taken = {}, set()
    for name in sorted(classes, key=lambda name: bool(_UNSAFE.search(name))):
        safe = _UNSAFE.sub("_", name[:_LONGEST_NAME])
        options = numbered_names(safe, "-")
        names[name] = next(option for option in options if option.casefold() not in taken)
        taken.add(names[name].casefold())
    return names
