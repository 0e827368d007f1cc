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
"""The file, in a folder that lsgc sorted, that holds each guessed file's confidence by path."""
_HIDDEN = (".", "__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")
"""The beginnings of the names of the files and folders that operating systems leave behind."""


def files_below(folder: Path) -> list[str]:
    """Return the sorted paths, relative to `folder`, of all files below it that are not hidden.

    Symbolic links are followed, but not into a folder that has been visited already.
    """
    files = []
    seen = set()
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
    """Return the files that become rows: the pictures or, if there is none, the text files."""
    pictures = [file for file in files if file.lower().endswith(PICTURE_SUFFIXES)]
    if pictures:
        return pictures
    return [file for file in files if file.lower().endswith(TEXT_FILE_SUFFIXES)]


def read_folder(folder: Path, files: list[str], layout: TableFormat) -> RawTable:
    """Return a row for each picture or text, labelled by the subfolder in which it lies.

    `files` comes from `files_below`. The columns are `path`, `text` if the files are texts, and the
    label. A folder that lsgc sorted also gets the columns that mark its guesses.
    """
    paths = rows_among(files)
    if not paths:
        suffixes = " ".join((*PICTURE_SUFFIXES, *TEXT_FILE_SUFFIXES))
        raise InputError(f"{folder}: found no pictures and no texts; their names end in {suffixes}")
    columns = {"path": paths}
    if paths[0].lower().endswith(TEXT_FILE_SUFFIXES):
        columns["text"] = _read_texts(folder, paths, layout.encoding)
    label = layout.label or "label"
    if label in columns:
        raise InputError(f"{folder}: a folder has a column {label!r} already; name another --label")
    columns[label] = [_subfolder(path) if layout.folder_labels else "" for path in paths]
    frame = pd.DataFrame(columns, dtype=TEXT)
    if layout.folder_labels:
        _add_guess_columns(frame, folder, paths)
    raw = RawTable.of_frame(folder, "folder", frame)
    if others := sorted(set(files) - set(paths)):
        raw.warnings.append(f"skipped {len(others)} other file(s), such as {others[0]}")
    if layout.folder_labels:
        raw.warnings += _nested_class_warnings(paths)
    return raw


def read_guesses(folder: Path) -> dict[str, float]:
    """Return each guessed file's confidence by its path, or {} unless lsgc sorted the folder."""
    path = folder / GUESSES_FILE
    return json.loads(path.read_bytes()) if path.is_file() else {}


def renamed_folders(folder: Path, earlier: Iterable[str], files: list[str]) -> dict[str, str]:
    """Return the new name of each subfolder that has been renamed, by its old name.

    `earlier` and `files` are the paths that the folder had before and has now. A subfolder counts
    as renamed if it is gone, and most of its remaining files now lie in one other subfolder.
    """
    subfolder_now = {PurePosixPath(file).name: _subfolder(file) for file in files}
    destinations: dict[str, Counter[str]] = {}
    for path in earlier:
        if new := subfolder_now.get(PurePosixPath(path).name):
            destinations.setdefault(_subfolder(path), Counter())[new] += 1
    remaining = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    renamed = {}
    for old, counts in destinations.items():
        new, count = counts.most_common(1)[0]
        if old not in remaining and count > counts.total() / 2:
            renamed[old] = new
    return renamed


def after_renaming(path: str, renamed: dict[str, str]) -> str:
    """Return a path with its subfolder's new name: "cat/1.png" may become "cats/1.png"."""
    subfolder, slash, rest = path.partition("/")
    return renamed.get(subfolder, subfolder) + slash + rest


def _add_guess_columns(frame: pd.DataFrame, folder: Path, paths: list[str]) -> None:
    """Add each file's confidence and guess to the frame, if lsgc sorted this folder.

    A guess is the subfolder in which lsgc put the file. So a file that a person has moved has a
    label that differs from its guess, and that label counts as given.
    """
    confidences = read_guesses(folder)
    if not confidences:
        return
    renamed = renamed_folders(folder, confidences, paths)
    confidences = {after_renaming(path, renamed): value for path, value in confidences.items()}
    # A file that has been moved is known by its name, which lsgc made unique.
    by_name = {PurePosixPath(path).name: path for path in confidences}
    origins = [
        path if path in confidences else by_name.get(PurePosixPath(path).name, "") for path in paths
    ]
    frame["confidence"] = [confidences.get(origin, 1.0) for origin in origins]
    frame[GUESS] = pd.array(list(map(_subfolder, origins)), TEXT)


def _read_texts(folder: Path, paths: list[str], encoding: str | None) -> list[str]:
    """Return the stripped content of each file, if their total size is within the limit."""
    check_size(folder, sum((folder / path).stat().st_size for path in paths), "bytes when unpacked")
    texts = []
    for path in paths:
        with open_text(folder / path, encoding or "utf-8-sig") as file:
            texts.append(file.read().replace("\r\n", "\n").strip())
    return texts


def _nested_class_warnings(paths: list[str]) -> Iterator[str]:
    """Yield a warning if the classes seem to lie one level lower, as in train/cat and test/cat."""
    split_paths = (path.split("/") for path in paths)
    pairs = {(parts[0], parts[1]) for parts in split_paths if len(parts) > 2}
    counts = Counter(inner for _, inner in pairs)
    shared = sorted(inner for inner, count in counts.items() if count > 1)
    if len(shared) > 1:
        outers = sorted({outer for outer, inner in pairs if inner in shared})
        yield (
            f"the labels are the subfolders, such as {outers[0]!r} and {outers[1]!r}, but folders "
            f"such as {shared[0]!r} and {shared[1]!r} repeat inside them. If those are the "
            "classes, give one subfolder as the data, and another as --learn-from or `test`"
        )


def _subfolder(path: str) -> str:
    """Return the first folder of a relative path, or "" for a file at the top."""
    return path.partition("/")[0] if "/" in path else ""
