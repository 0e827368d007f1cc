"""Copying pictures, or text files, into a folder for each class."""

import filecmp
import json
import os
import re
import shutil
from itertools import count
from pathlib import Path, PurePosixPath

from lsgc_cli.columns.schema import Schema
from lsgc_cli.errors import InputError
from lsgc_cli.files import replacing, write_text
from lsgc_cli.tables.folders import GUESSES_FILE, files_below, read_guesses
from lsgc_cli.tables.record import Record
from lsgc_cli.worksheet.settings import History, Settings, save_settings
from lsgc_cli.worksheet.sheet import Worksheet

_UNSAFE = re.compile(
    r'[\x00-\x1f/\\:*?"<>|]|^\.+|[. ]+$|(?i:^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)))'
)
"""What some system forbids in a folder's name, or takes for something else."""
_LONGEST_NAME = 60
"""In characters, each of which may take four of a name's 255 bytes."""


class SortedFolder:
    """A folder that gets copies of the table's files. Nothing in it is moved or overwritten."""

    def __init__(self, sheet: Worksheet, path: Path) -> None:
        self._sheet, self.path = sheet, path
        if not sheet.table.has_files:
            raise InputError(
                f"{path}/: only pictures and text files are sorted into folders; name a table"
            )
        if sheet.target.kind == "numbers":
            raise InputError(f"{path}/: only classes make folders, and these labels are numbers")
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; name a folder")
        for table in sheet.tables:
            if table.is_folder and path.resolve().is_relative_to(table.path.resolve()):
                raise InputError(
                    f"{path}/ lies in the input, where its copies would pass for labels"
                )

    def save(self, record: Record | None = None) -> list[str]:
        """Copy the pictures that are not there yet. Returns what the user should be told."""
        table, record = self._sheet.table, record or self._sheet.record
        labels, guessed = record.labels, record.guessed
        folders = _folder_names(sorted(set(labels) - {""}))
        present: dict[str, list[str]] = {}
        for file in files_below(self.path):
            present.setdefault(PurePosixPath(file).name.casefold(), []).append(file)
        guesses, copies, stale, taken = read_guesses(self.path), {}, [], set[str]()
        for row, source in enumerate(table.files()):
            if not (labels[row] and os.path.isfile(source)):
                continue
            name = self._name(Path(source), present, taken)
            inside, earlier = f"{folders[labels[row]]}/{name}", present.get(name.casefold(), [])
            stale += [file for file in earlier if file != inside]
            if not (self.path / inside).exists():
                copies[inside] = source
            if not guessed[row]:
                guesses.pop(inside, None)
            elif inside in copies:
                guesses[inside] = float(record.confidence[row])
        # First, so that no guess is ever in the folder without being marked as one.
        write_text(self.path / GUESSES_FILE, json.dumps(guesses, indent=0))
        for inside, source in copies.items():
            with replacing(self.path / inside) as temporary:
                shutil.copy2(source, temporary)
        kept = self._sheet.settings.model_dump(include={"embed", "balanced", "seed", "classes"})
        history = History(chosen=self._sheet.history.chosen)
        save_settings(self.path, Settings(**kept), history, Schema())
        noun = "picture" if table.picture_columns else "file"
        messages = [f"copied {len(copies)} {noun}(s) into {len(folders)} folder(s)"]
        messages += [f"the class {k!r} is the folder {v!r}" for k, v in folders.items() if k != v]
        if stale:
            messages.append(
                f"warning: {len(stale)} earlier copies, such as {stale[0]}, are under another "
                "class and were left there; sort into a new folder to be rid of them"
            )
        return messages

    def _name(self, source: Path, present: dict[str, list[str]], taken: set[str]) -> str:
        """A file name that no other picture has, in any of the folders."""
        for number in count(1):
            name = source.name if number == 1 else f"{source.stem}-{number}{source.suffix}"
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
        options = (safe if number == 1 else f"{safe}-{number}" for number in count(1))
        names[name] = next(option for option in options if option.casefold() not in taken)
        taken.add(names[name].casefold())
    return names
