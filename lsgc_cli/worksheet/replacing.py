"""Making room for an output without losing a label, and keeping two processes off one file."""

import hashlib
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.files import digest_of, locked, replacing
from lsgc_cli.tables.folders import files_below, rows_among
from lsgc_cli.tables.journal import Journal, journal_path
from lsgc_cli.tables.matching import match_rows
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.settings import FILE_KEYS, History, Saved, Settings, settings_path

_LATER_ROUND = 0.9
"""A file with this share of the input's rows is refused, if it has more labels than the input."""
_EMPTY_FILE = hashlib.sha256().hexdigest()


@contextmanager
def claimed(output: Path) -> Iterator[None]:
    """Keep any other lsgc from writing this file. The claim ends with the process, at latest."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(_lock_path(output), seconds=0))
        except TimeoutError:
            holder = ""
            with suppress(OSError):
                holder = _holder_path(output).read_text("utf-8")
            raise InputError(
                f"{output} is open in another lsgc ({holder or 'just started'}); stop that one, or "
                "name another output"
            ) from None
        _holder_path(output).write_text(f"process {os.getpid()} on {socket.gethostname()}", "utf-8")
        stack.callback(_holder_path(output).unlink, missing_ok=True)
        yield


def refuse_if_claimed(output: Path) -> None:
    if _holder_path(output).exists():
        with claimed(output):
            pass


def needs_backup(output: Path, table: Table, labels: Array, settings: Settings) -> bool:
    """Whether an existing file holds anything that writing `table` over it would lose for good.

    A later round of the table is refused. The new output will have these `labels` and `settings`.
    """
    if (digest := digest_of(output)) == _EMPTY_FILE:
        return False
    try:
        saved = Saved.beside(output)
    except InputError:
        saved = Saved()
    history = saved.history
    is_untouched = history.sha256 == digest and not (
        history.answered or Journal.read(output).entries
    )
    # An untouched output has no label that is not also in the input that it was made from.
    is_elsewhere = is_untouched and _still_exists(output, history)
    if is_elsewhere and history.labels <= np.sum(labels != ""):
        return False
    if (earlier := _read(output, settings, saved)) is None:
        return not is_elsewhere
    rows = match_rows(table, earlier)
    gained = np.sum((earlier.labels != "") & (rows >= 0)) - np.sum(labels != "")
    # A script may well fill one table from fewer labels than the last time.
    is_round = not is_untouched or earlier.own.names.next in earlier.cells
    if gained > 0 and is_round and np.sum(rows >= 0) >= _LATER_ROUND * len(table.cells):
        raise InputError(
            f"{output} has {gained} label(s) more than the new table from {table.path}, which "
            "would be lost. Name a new output and, to go on from there, give this one as the input."
        )
    is_kept = (earlier.labels == "") | ((rows >= 0) & (labels[rows] != ""))
    has_other_labels = bool(saved.other_labels) or saved.values.get("label") != table.label
    return not is_elsewhere and not (is_untouched and is_kept.all() and not has_other_labels)


def back_up(output: Path) -> Path:
    """Copy what there is of a table, its settings and its journal to a free name, and return it."""
    names = (f"{output.stem}.backup-{number}{output.suffix}" for number in count(1))
    paths = map(output.with_name, names)
    backup = next(path for path in paths if not (path.exists() or journal_path(path).exists()))
    for name_of in (Path, settings_path, journal_path) if output.is_file() else (journal_path,):
        if name_of(output).is_file():
            with replacing(name_of(backup)) as temporary:
                shutil.copy2(name_of(output), temporary)
    return backup


def source_digest(path: Path) -> str:
    """Of a file's content, or of the names of a folder's pictures or texts."""
    if path.is_dir():
        names = rows_among(files_below(path))
        return hashlib.sha256(os.fsencode("\0".join(names))).hexdigest()[:16]
    return digest_of(path)[:16]


def _still_exists(output: Path, history: History) -> bool:
    """Whether the input that an output was made from is still there, as it was."""
    source = output.resolve().parent / history.source_path
    return bool(history.source_path) and source.exists() and source_digest(source) == history.source


def _read(output: Path, settings: Settings, saved: Saved) -> Table | None:
    its_own = {key: saved.values[key] for key in FILE_KEYS if key in saved.values}
    keys = {"label", "blank", "tag_separator", *FILE_KEYS}
    layout = Settings(**(settings.model_dump(include=keys) | its_own))
    try:
        table = Table(output, layout, parse=False, **saved.past)
        table.parse_features(saved.schema, tolerance=1)
    except InputError:
        return None
    return table


def _lock_path(output: Path) -> Path:
    real = Path(os.path.realpath(output))
    return real.with_name(f".{real.name}.lsgc-lock")


def _holder_path(output: Path) -> Path:
    return _lock_path(output).with_suffix(".lsgc-holder")
