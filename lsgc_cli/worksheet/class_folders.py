"""Copying pictures, or text files, into a folder for each class.

The destination may be sorted into again, and a person may move files or rename subfolders there in
between. So hidden files record which files are lsgc's copies, and which of those are guesses. Files
within the destination are given by their relative paths, such as "cats/a.png".
"""

import filecmp
import json
import os
import re
import shutil
from dataclasses import dataclass, field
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
from lsgc_cli.worksheet.settings import History, SettingsFile
from lsgc_cli.worksheet.sheet import Worksheet

_UNSAFE = re.compile(
    r'[\x00-\x1f/\\:*?"<>|]'  # A control character, or one that Windows forbids.
    r"|^\.+"  # Leading dots, which hide a folder or lead out of it.
    r"|[. ]+$"  # Trailing dots and spaces, which Windows drops.
    r"|(?i:^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)))"  # The place before a device's name.
)
"""Matches what some system forbids in a folder's name, or takes for something else.

Each match becomes an underscore, so "a/b" gives "a_b", and "con" gives "_con".
"""
_MAX_FOLDER_NAME = 60
"""The most characters in a folder's name. Each may take four of the 255 bytes that a name has."""
_COPIES_FILE = ".lsgc-copies.json"
"""The file that lists the `files` that lsgc put in the folder, and the `renamed` subfolders."""
_UNKNOWN_CONFIDENCE = 0.5
"""The confidence that marks a guess which has none, as it does in a table."""


@dataclass
class _Manifest:
    """What lsgc knows of its own copies in a folder."""

    copies: set[str]
    """The files that lsgc put there."""
    guesses: dict[str, float]
    """The confidence of each copy whose class is a guess."""
    renamed: dict[str, str]
    """The present name of each subfolder that a person has renamed, by the name that lsgc gave."""

    @classmethod
    def read(cls, folder: Path, files: list[str]) -> Self:
        """Read the manifest, and follow any renaming of subfolders that the `files` now show."""
        path = folder / _COPIES_FILE
        guesses = read_guesses(folder)
        listed = json.loads(path.read_bytes()) if path.is_file() else {"files": [], "renamed": {}}
        copies = {*listed["files"], *guesses}
        renamed_since = renamed_folders(folder, copies, files)
        renamed = {old: renamed_since.get(new, new) for old, new in listed["renamed"].items()}
        return cls(
            copies={after_renaming(file, renamed_since) for file in copies},
            guesses={after_renaming(file, renamed_since): value for file, value in guesses.items()},
            renamed=renamed | renamed_since,
        )

    def write(self, folder: Path) -> None:
        write_text(folder / GUESSES_FILE, json.dumps(self.guesses, indent=0))
        listed = {"files": sorted(self.copies), "renamed": self.renamed}
        write_text(folder / _COPIES_FILE, json.dumps(listed, indent=0))


@dataclass
class _Plan:
    """The changes that one sorting makes to the folder."""

    to_copy: dict[str, str] = field(default_factory=dict)
    """The source of each file that is to be copied, by its destination."""
    to_remove: list[str] = field(default_factory=list)
    """Earlier copies that are in the wrong class, or that a person's own file makes needless."""
    misplaced: list[str] = field(default_factory=list)
    """Files that a person put in another class than the table's. They are left alone."""


class SortedFolder:
    """A folder that gets copies of the table's files, in a subfolder for each class.

    Only lsgc's own copies are ever moved or removed. The constructor refuses a table that cannot
    be sorted, and a path that cannot be used.
    """

    def __init__(self, sheet: Worksheet, path: Path) -> None:
        self._sheet = sheet
        self.path = path
        if not sheet.table.has_files:
            raise InputError(
                f"{path}/: only pictures and text files are sorted into folders; name a table"
            )
        kind = sheet.target.kind
        if kind != "classes":
            raise InputError(f"{path}/: only classes make folders, and these labels are {kind}")
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; name a folder")
        for table in sheet.tables:
            if table.is_folder and path.resolve().is_relative_to(table.path.resolve()):
                raise InputError(
                    f"{path}/ lies in the input, where its copies would pass for labels"
                )

    def save(self, record: Record | None = None) -> list[str]:
        """Put each file in the subfolder of its label or guess, and return messages for the user.

        `record` may be a snapshot to use in place of the worksheet's current one.
        """
        record = record or self._sheet.record
        files = files_below(self.path)
        manifest = _Manifest.read(self.path, files)
        safe_names = _folder_names(sorted(set(record.labels) - {""}))
        folders = {label: manifest.renamed.get(name, name) for label, name in safe_names.items()}
        plan = self._plan(record, folders, files, manifest)
        self._carry_out(plan, manifest)
        self._save_settings()
        return self._messages(record, folders, plan)

    def _plan(
        self, record: Record, folders: dict[str, str], files: list[str], manifest: _Manifest
    ) -> _Plan:
        """Decide what to copy and to remove, and enter each row's copy in the manifest.

        `folders` has the subfolder of each class, and `files` lists what the folder holds now.
        """
        files_by_name: dict[str, list[str]] = {}
        for file in files:
            files_by_name.setdefault(PurePosixPath(file).name.casefold(), []).append(file)
        labels = record.labels
        is_guessed = record.guessed
        plan = _Plan()
        taken_names: set[str] = set()
        for row, source in enumerate(self._sheet.table.files()):
            if not (labels[row] and os.path.isfile(source)):
                continue
            name = self._file_name(Path(source), files_by_name, taken_names)
            taken_names.add(name.casefold())
            destination = f"{folders[labels[row]]}/{name}"
            existing = files_by_name.get(name.casefold(), [])
            ours = [file for file in existing if file in manifest.copies]
            theirs = [file for file in existing if file not in manifest.copies]
            if theirs:  # A person has placed this file, and that decision stands.
                plan.to_remove += ours
                if destination not in theirs:
                    plan.misplaced.append(theirs[0])
                continue
            plan.to_remove += [file for file in ours if file != destination]
            if destination not in existing:
                plan.to_copy[destination] = source
            manifest.copies.add(destination)
            manifest.guesses.pop(destination, None)
            if is_guessed[row]:
                confidence = np.nan_to_num(record.confidence[row], nan=_UNKNOWN_CONFIDENCE)
                manifest.guesses[destination] = float(confidence)
        return plan

    def _file_name(
        self, source: Path, files_by_name: dict[str, list[str]], taken_names: set[str]
    ) -> str:
        """Return a name for a copy that no other row has, nor a different file in any subfolder.

        The names in `files_by_name` and `taken_names` are case-folded.
        """

        def is_free(name: str) -> bool:
            namesakes = files_by_name.get(name.casefold(), [])
            return name.casefold() not in taken_names and all(
                filecmp.cmp(source, self.path / file, shallow=False) for file in namesakes
            )

        return next(filter(is_free, numbered_names(source.stem, "-", source.suffix)))

    def _carry_out(self, plan: _Plan, manifest: _Manifest) -> None:
        # The manifest is written first, so that even after a crash no guess passes for a label.
        manifest.write(self.path)
        for destination, source in plan.to_copy.items():
            with replacing(self.path / destination) as temporary:
                shutil.copy2(source, temporary)
        for file in plan.to_remove:
            (self.path / file).unlink()
            manifest.copies.discard(file)
            manifest.guesses.pop(file, None)
        manifest.write(self.path)

    def _save_settings(self) -> None:
        """Save beside the folder the settings that still apply when it is read as an input."""
        keys = {"embed", "balanced", "seed", "classes"}
        values = self._sheet.settings.model_dump(include=keys, exclude_defaults=True)
        SettingsFile(values, History(chosen=self._sheet.history.chosen)).write(self.path)

    def _messages(self, record: Record, folders: dict[str, str], plan: _Plan) -> list[str]:
        """Return what the user should be told of a sorting that was carried out."""
        noun = "picture" if self._sheet.table.picture_columns else "file"
        messages = [f"copied {len(plan.to_copy)} {noun}(s) into {len(folders)} folder(s)"]
        for label, folder in folders.items():
            if label != folder:
                messages.append(f"the class {label!r} is the folder {folder!r}")
        is_blank = record.labels == ""
        n_blank = np.sum(is_blank & ~self._sheet.keeper.is_deleted)
        if n_blank:
            n_drawn = np.sum(is_blank & (record.audit > 0))
            cause = f", as {n_drawn} still wait for their answer in the audit" if n_drawn else ""
            messages.append(f"warning: {n_blank} {noun}(s) have no label, and were left out{cause}")
        if plan.to_remove:
            messages.append(
                f"removed {len(plan.to_remove)} earlier copies from classes that they have left"
            )
        if plan.misplaced:
            messages.append(
                f"warning: {len(plan.misplaced)} {noun}(s) that you placed, such as "
                f"{plan.misplaced[0]}, have another class in the table, and were left where they "
                "are"
            )
        return messages


def _folder_names(classes: list[str]) -> dict[str, str]:
    """Return a safe folder name for each class. The names differ even if letter case is ignored."""
    names = {}
    taken = set()
    # Classes whose names are safe choose first, so that an altered name never displaces them.
    for name in sorted(classes, key=lambda name: bool(_UNSAFE.search(name))):
        safe = _UNSAFE.sub("_", name[:_MAX_FOLDER_NAME])
        options = numbered_names(safe, "-")
        names[name] = next(option for option in options if option.casefold() not in taken)
        taken.add(names[name].casefold())
    return names
