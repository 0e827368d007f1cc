"""Reading a folder of pictures as a table."""

import json
import os
from pathlib import Path, PurePosixPath

import pandas as pd

from lsgc_cli.columns.cells import TEXT
from lsgc_cli.errors import InputError
from lsgc_cli.tables.grid import Grid
from lsgc_cli.tables.kinds import PICTURE_SUFFIXES
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.own_columns import GUESS

GUESSES_FILE = ".lsgc-guesses.json"
"""In a folder that lsgc sorted: the confidence of each guessed picture, by its path."""
_HIDDEN = (".", "__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")
"""How the names begin of what operating systems leave in a folder."""


def files_below(folder: Path) -> list[str]:
    """The paths, from `folder`, of all files below it that are not hidden."""
    files, seen = [], set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(_HIDDEN) and os.path.realpath(Path(parent, name)) not in seen
        ]
        inside = Path(parent).relative_to(folder)
        files += [(inside / name).as_posix() for name in names if not name.startswith(_HIDDEN)]
    return sorted(files)


def read_folder(folder: Path, files: list[str], layout: TableFormat) -> Grid:
    """A row for each picture, labelled by the subfolder of `folder` in which it lies."""
    paths = [file for file in files if file.lower().endswith(PICTURE_SUFFIXES)]
    if not paths:
        raise InputError(f"{folder}: found no pictures; these are {' '.join(PICTURE_SUFFIXES)}")
    labels = [_subfolder(path) if layout.folder_labels else "" for path in paths]
    frame = pd.DataFrame({"path": paths, layout.label or "label": labels}, dtype=TEXT)
    if layout.folder_labels and (guesses := read_guesses(folder)):
        # A picture that has been moved is known by its name, which lsgc made unique.
        by_name = {PurePosixPath(path).name: path for path in guesses}
        origins = [p if p in guesses else by_name.get(PurePosixPath(p).name, "") for p in paths]
        frame["confidence"] = [guesses.get(origin, 1.0) for origin in origins]
        frame[GUESS] = pd.array(list(map(_subfolder, origins)), TEXT)
    grid = Grid.of_frame(folder, "folder", frame)
    if others := sorted(set(files) - set(paths)):
        grid.warnings.append(f"skipped {len(others)} other file(s), such as {others[0]}")
    return grid


def read_guesses(folder: Path) -> dict[str, float]:
    path = folder / GUESSES_FILE
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _subfolder(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""
