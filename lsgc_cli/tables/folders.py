"""Reading a folder of pictures, or of text files, as a table."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import pandas as pd

from lsgc_cli.columns.cells import TEXT
from lsgc_cli.columns.detection import TEXT_FILE_SUFFIXES
from lsgc_cli.columns.picture import PICTURE_SUFFIXES
from lsgc_cli.errors import InputError
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.limits import check_size
from lsgc_cli.tables.own_columns import GUESS
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.sources import open_text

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


def rows_among(files: list[str]) -> list[str]:
    """The pictures among a folder's files or, if there is none, the text files."""
    pictures, texts = (
        [file for file in files if file.lower().endswith(suffixes)]
        for suffixes in (PICTURE_SUFFIXES, TEXT_FILE_SUFFIXES)
    )
    return pictures or texts


def read_folder(folder: Path, files: list[str], layout: TableFormat) -> RawTable:
    """A row for each picture or text, labelled by the subfolder of `folder` in which it lies."""
    if not (paths := rows_among(files)):
        suffixes = " ".join((*PICTURE_SUFFIXES, *TEXT_FILE_SUFFIXES))
        raise InputError(f"{folder}: found no pictures and no texts; their names end in {suffixes}")
    columns = {"path": paths}
    if paths[0].lower().endswith(TEXT_FILE_SUFFIXES):
        columns["text"] = _read_texts(folder, paths, layout.encoding)
    if (label := layout.label or "label") in columns:
        raise InputError(f"{folder}: a folder has a column {label!r} already; name another --label")
    columns[label] = [_subfolder(path) if layout.folder_labels else "" for path in paths]
    frame = pd.DataFrame(columns, dtype=TEXT)
    if layout.folder_labels and (guesses := read_guesses(folder)):
        renamed = renamed_folders(folder, guesses, paths)
        guesses = {after_renaming(path, renamed): value for path, value in guesses.items()}
        # A picture that has been moved is known by its name, which lsgc made unique.
        by_name = {PurePosixPath(path).name: path for path in guesses}
        origins = [p if p in guesses else by_name.get(PurePosixPath(p).name, "") for p in paths]
        frame["confidence"] = [guesses.get(origin, 1.0) for origin in origins]
        frame[GUESS] = pd.array(list(map(_subfolder, origins)), TEXT)
    grid = RawTable.of_frame(folder, "folder", frame)
    if others := sorted(set(files) - set(paths)):
        grid.warnings.append(f"skipped {len(others)} other file(s), such as {others[0]}")
    grid.warnings += _classes_further_down(paths) if layout.folder_labels else []
    return grid


def read_guesses(folder: Path) -> dict[str, float]:
    path = folder / GUESSES_FILE
    return json.loads(path.read_bytes()) if path.is_file() else {}


def renamed_folders(folder: Path, earlier: Iterable[str], files: list[str]) -> dict[str, str]:
    """The new name of each subfolder that is gone, and whose `earlier` files mostly lie in one."""
    now = {PurePosixPath(file).name: _subfolder(file) for file in files}
    places: dict[str, Counter[str]] = {}
    for path in earlier:
        if place := now.get(PurePosixPath(path).name):
            places.setdefault(_subfolder(path), Counter())[place] += 1
    remaining = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    return {
        old: new
        for old, counts in places.items()
        for new, count in counts.most_common(1)
        if old not in remaining and count > counts.total() / 2
    }


def after_renaming(path: str, renamed: dict[str, str]) -> str:
    subfolder, slash, rest = path.partition("/")
    return renamed.get(subfolder, subfolder) + slash + rest


def _read_texts(folder: Path, paths: list[str], encoding: str | None) -> list[str]:
    check_size(folder, sum((folder / path).stat().st_size for path in paths), "bytes when unpacked")
    texts = []
    for path in paths:
        with open_text(folder / path, encoding or "utf-8-sig") as file:
            texts.append(file.read().replace("\r\n", "\n").strip())
    return texts


def _classes_further_down(paths: list[str]) -> Iterator[str]:
    """A warning if the subfolders are parts such as train and test, which each hold the classes."""
    pairs = {tuple(parts[:2]) for path in paths if len(parts := path.split("/")) > 2}
    counts = Counter(inner for _, inner in pairs)
    if len(shared := sorted(inner for inner, count in counts.items() if count > 1)) > 1:
        parts = sorted({outer for outer, inner in pairs if inner in shared})
        yield (
            f"the labels are the subfolders, such as {parts[0]!r} and {parts[1]!r}, but folders "
            f"such as {shared[0]!r} and {shared[1]!r} repeat inside them. If those are the "
            "classes, give one subfolder as the data, and another as --learn-from or `test`"
        )


def _subfolder(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""
