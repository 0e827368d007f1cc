"""Replacing an existing output without losing a label, and keeping two processes off one file."""

import hashlib
import itertools
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.files import file_checksum, locked, replacing
from lsgc_cli.tables.folders import files_below, rows_among
from lsgc_cli.tables.journal import Journal, journal_path
from lsgc_cli.tables.matching import match_rows
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.settings import (
    FILE_KEYS,
    History,
    Settings,
    SettingsFile,
    file_settings,
    settings_path,
)

_LATER_ROUND_SHARE = 0.9
"""The least share of a table's rows that a later round of it has. It was set by judgement."""
_EMPTY_FILE_DIGEST = hashlib.sha256().hexdigest()
"""The result of `file_checksum` for a file of no bytes."""
_SOURCE_DIGEST_LENGTH = 16
"""How many hexadecimal digits of an input's digest are kept. Saved files hold digests this long."""


@contextmanager
def claimed(output: Path) -> Iterator[None]:
    """Keep any other lsgc from writing this file, or raise an `InputError` if one has it already.

    The claim is a file lock, so it ends with the process at the latest.
    """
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
    """Raise an `InputError` if a running lsgc has claimed this file."""
    # A killed process leaves its holder file behind, so only trying the lock can tell.
    if _holder_path(output).exists():
        with claimed(output):
            pass


def needs_backup(output: Path, table: Table, labels: Array, settings: Settings) -> bool:
    """Return whether an existing file holds anything that would be lost if `table` replaced it.

    The new output will have these `labels` and `settings`. Raise an `InputError` if the existing
    file is a later round of the table, with more labels.
    """
    digest = file_checksum(output)
    if digest == _EMPTY_FILE_DIGEST:
        return False
    try:
        saved = SettingsFile.read(output)
    except InputError:
        saved = SettingsFile()
    history = saved.history
    # An untouched output has no label that is not also in the input that it was made from.
    is_untouched = (
        history.sha256 == digest and not history.answered and not Journal.read(output).entries
    )
    are_labels_in_source = is_untouched and _source_is_unchanged(output, history)
    n_labels = np.sum(labels != "")
    if are_labels_in_source and history.labels <= n_labels:
        return False
    earlier = _try_reading(output, settings, saved)
    if earlier is None:
        return not are_labels_in_source
    rows = match_rows(table, earlier)
    n_surplus = np.sum((earlier.labels != "") & (rows >= 0)) - n_labels
    has_same_rows = np.sum(rows >= 0) >= _LATER_ROUND_SHARE * len(table.cells)
    # A script may well fill one table from fewer labels than the last time. So the file counts as
    # a round of labelling only if it was worked on, or numbers rows to label.
    is_round = not is_untouched or earlier.record_columns.names.next in earlier.cells
    if n_surplus > 0 and is_round and has_same_rows:
        raise InputError(
            f"{output} has {n_surplus} label(s) more than the new table from {table.path}, which "
            "would be lost. Name a new output and, to go on from there, give this one as the input."
        )
    if are_labels_in_source:
        return False
    stays_labelled = (earlier.labels == "") | ((rows >= 0) & (labels[rows] != ""))
    has_other_label_column = bool(saved.other_labels) or saved.values.get("label") != table.label
    return not is_untouched or not stays_labelled.all() or has_other_label_column


def back_up(output: Path) -> Path:
    """Copy a table, its settings and its journal to a free name, and return that name.

    If the table itself is gone, only its journal is copied.
    """
    for number in itertools.count(1):
        backup = output.with_name(f"{output.stem}.backup-{number}{output.suffix}")
        if not (backup.exists() or journal_path(backup).exists()):
            break
    copies = {}
    if output.is_file():
        copies[output] = backup
        copies[settings_path(output)] = settings_path(backup)
    copies[journal_path(output)] = journal_path(backup)
    for original, copy in copies.items():
        if original.is_file():
            with replacing(copy) as temporary:
                shutil.copy2(original, temporary)
    return backup


def source_digest(path: Path) -> str:
    """Return a short digest of a file's content, or of the names of a folder's rows."""
    if path.is_dir():
        names = rows_among(files_below(path))
        digest = hashlib.sha256(os.fsencode("\0".join(names))).hexdigest()
    else:
        digest = file_checksum(path)
    return digest[:_SOURCE_DIGEST_LENGTH]


def _source_is_unchanged(output: Path, history: History) -> bool:
    """Return whether the input that an output was made from still exists, as it was then."""
    source = output.resolve().parent / history.source_path
    return bool(history.source_path) and source.exists() and source_digest(source) == history.source


def _try_reading(output: Path, settings: Settings, saved: SettingsFile) -> Table | None:
    """Read an existing output with the column of labels that `settings` name, or return None."""
    keys = {"label", "blank", "tag_separator", *FILE_KEYS}
    layout = Settings(**(settings.model_dump(include=keys) | file_settings(saved.values)))
    try:
        table = Table(output, layout, parse=False, **saved.table_arguments)
        table.parse_features(saved.schema, tolerance=1)
    except InputError:
        return None
    return table


def _lock_path(output: Path) -> Path:
    """Return the path of the hidden lock file, which all symbolic links to the output share."""
    real = Path(os.path.realpath(output))
    return real.with_name(f".{real.name}.lsgc-lock")


def _holder_path(output: Path) -> Path:
    """Return the path of the hidden file that names the process which holds the lock."""
    return _lock_path(output).with_suffix(".lsgc-holder")
