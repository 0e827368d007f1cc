"""Opening the work for the page: going on with an existing output, or starting from the input."""

import glob
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lsgc_cli.errors import InputError
from lsgc_cli.tables.journal import Journal
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.answers import Answer
from lsgc_cli.worksheet.input_changes import InputChanges, data_event, keys_lost_to_older_copy
from lsgc_cli.worksheet.input_labels import take_input_labels
from lsgc_cli.worksheet.locks_and_backups import source_digest
from lsgc_cli.worksheet.settings import FILE_KEYS, SettingsFile
from lsgc_cli.worksheet.sheet import Worksheet


@dataclass
class Opened:
    """The worksheet for a page, and what its session starts with."""

    sheet: Worksheet
    resumes: bool
    """Whether the worksheet was read from the output, rather than from the input."""
    data_event: dict[str, Any] | None = None
    """A description of the input's rows for the journal, or None if the journal has it already."""
    from_data: list[Answer] = field(default_factory=list)
    """The changes to labels that the input has brought since the last start."""
    notes: list[str] = field(default_factory=list)


def open_work(data: Path, output: Path, flags: dict[str, Any], use_saved: bool) -> Opened:
    """Open the output if it is an earlier round of the input `data`, and otherwise the input.

    If the input has changed since that round, the output is first rewritten to follow it.
    """
    if not (output.is_file() and data.exists() and not output.samefile(data)):
        return start_work(data, flags, use_saved)
    digest = source_digest(data)
    try:
        sheet = read_output(output, flags, use_saved)
    except InputError as error:
        # If the output was made from this very input, it must be mended rather than set aside.
        source_in_settings = SettingsFile.read(output).history.source
        source_in_journal = _digest_in(Journal.read(output).data)
        if digest in (source_in_settings, source_in_journal):
            raise
        reason = str(error)
    else:
        opened = _resume(sheet, data, digest, flags, use_saved)
        if opened:
            return opened
        n_labels = sheet.keeper.n_labels
        reason = f"{output} has {n_labels} label(s), but not the rows of {data}" if n_labels else ""
    opened = start_work(data, flags, use_saved)
    if reason:
        opened.notes.append(f"warning: the work starts afresh, since {reason}")
    return opened


def read_output(output: Path, flags: dict[str, Any], use_saved: bool) -> Worksheet:
    """Return the output's own worksheet.

    The `flags` were given for the input. Those that describe its file are dropped, apart from the
    decimal mark, since the output has its own encoding, header and sheet.
    """
    kept = {key: value for key, value in flags.items() if key == "decimal" or key not in FILE_KEYS}
    return Worksheet(output, kept, use_saved=use_saved, label_optional=True)


def start_work(data: Path, flags: dict[str, Any], use_saved: bool) -> Opened:
    """Open the input, whatever the output holds."""
    sheet = Worksheet(data, flags, use_saved=use_saved, label_optional=True)
    event = data_event(sheet.table, source_digest(data), sheet.table.keys)
    return Opened(sheet, resumes=False, data_event=event)


def stranded_answers(output: Path) -> Iterator[str]:
    """Yield a warning if files such as `OUT.answers-1.csv` lie beside the output.

    Earlier releases put answers there when the output was edited during the work.
    """
    pattern = f"{glob.escape(output.stem)}.answers-[0-9]*{glob.escape(output.suffix)}"
    files = [str(path) for path in sorted(output.parent.glob(pattern))]
    if files:
        merged = output.with_name(f"{output.stem}-merged{output.suffix}")
        command = shlex.join(["lsgc", "merge", str(output), *files, "-o", str(merged)])
        yield (
            f"warning: {', '.join(files)} may hold answers that {output} lacks; to join "
            f"them, stop and run `{command}`"
        )


def _resume(
    sheet: Worksheet, data: Path, digest: str, flags: dict[str, Any], use_saved: bool
) -> Opened | None:
    """Go on with the output's worksheet, or return None if it does not have the input's rows.

    `digest` is the `source_digest` of the input as it is now.
    """
    output = sheet.table.path
    notes = [f"going on with {output}"]
    if _is_up_to_date(sheet.table, digest):
        return Opened(sheet, resumes=True, notes=notes)
    source = _read_input(data, sheet, flags, use_saved)
    changes = InputChanges(sheet.table, source, is_unchanged=digest == sheet.history.source)
    if not changes.is_of_same_work:
        return None
    messages = changes.apply()
    if messages:
        sheet = read_output(output, flags, use_saved)
    sheet.remember(source=digest)
    answers, warnings = take_input_labels(sheet, source, changes.keys, changes.earlier_labels())
    event = data_event(source, digest, changes.keys) | {"gained": changes.gained_batches()}
    return Opened(
        sheet, resumes=True, data_event=event, from_data=answers, notes=notes + messages + warnings
    )


def _read_input(data: Path, sheet: Worksheet, flags: dict[str, Any], use_saved: bool) -> Table:
    """Read the input with the same column of labels, and the same tags, as the output's sheet."""
    flags = flags | {"label": sheet.table.label}
    if sheet.target.tags:
        flags |= {"take_as": "tags", "tag_separator": sheet.target.tags.separator}
    return Worksheet(data, flags, use_saved=use_saved, label_optional=True, learns=False).table


def _is_up_to_date(output: Table, digest: str) -> bool:
    """Return whether the output has taken in the rows and labels of the input with this digest."""
    journal = output.journalled.journal
    has_its_rows = _digest_in(journal.data) == digest
    has_its_labels = _digest_in(journal.data_for(output.label)) == digest
    return has_its_rows and has_its_labels and not keys_lost_to_older_copy(output)


def _digest_in(event: dict[str, Any] | None) -> str | None:
    """Return the digest of the input that a journal's `data` event describes, if there is one."""
    return event.get("digest") if event else None
