"""Taking in what someone else has done to the output while the work is open."""

import time

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.files import digest_of
from lsgc_cli.tables.journal import DELETED
from lsgc_cli.tables.matching import are_same_work, match_rows
from lsgc_cli.tables.reconciling import compare
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.output import Output, stamp_of
from lsgc_cli.worksheet.replacing import back_up
from lsgc_cli.worksheet.resolving import names_in
from lsgc_cli.worksheet.sheet import Worksheet

_QUIET_SECONDS = 0.5
"""A file that has not changed for so long is taken to be written completely."""


def take_in(sheet: Worksheet, output: Output, n_received: int) -> str | None:
    """Read the edited output, and make it the table that is saved from now on.

    Returns what the person should be told, or None if the file is still being written.
    `n_received` is how many of the journal's entries lsgc has written to it.
    """
    path, stamp = output.path, stamp_of(output.path)
    time.sleep(_QUIET_SECONDS)
    if stamp is None or stamp != stamp_of(path):
        return None
    digest = digest_of(path)
    try:
        edited = Table(
            path,
            output.settings(),
            label_optional=True,
            optional=names_in(sheet.settings.model_dump()),  # The edit may have removed any.
            parse=False,
            first=sheet.table.first,
            worked_on=sheet.table.other_tags,
        )
        edited.parse_features(sheet.schema, tolerance=1)
        rows = match_rows(sheet.table, edited)
        if not are_same_work(sheet.table, rows):
            raise InputError("it holds other rows")
    except InputError as error:
        if stamp != stamp_of(path):
            return None
        backup = back_up(path)
        output.accept(digest)
        sheet.keeper.take_edits({}, sheet.keeper.is_deleted)
        cause = str(error).removeprefix(f"{path}: ")
        return f"{path} was replaced by a file of no use, now kept as {backup}: {cause}"
    if stamp != stamp_of(path):
        return None
    with sheet.keeper.lock:
        parts, refused = _take_labels(sheet, edited, rows, n_received)
    if refused:
        parts.append(f"{refused} label(s) cannot be taken, and are kept in {back_up(path)}")
    output.accept(digest, edited, rows)
    return (
        f"{path} was edited elsewhere, and the edits stay: {'; '.join(parts) or 'no label changed'}"
    )


def _take_labels(
    sheet: Worksheet, edited: Table, rows: Array, n_received: int
) -> tuple[list[str], int]:
    """Returns what was taken and kept, and how many labels were refused."""
    keeper, theirs = sheet.keeper, edited.own.record
    assert keeper.journal
    keys = np.where(rows >= 0, sheet.table.keys[rows], edited.keys)
    found = compare(keeper.journal, sheet.table.label, keys, theirs, n_received)
    histories = keeper.journal.by_row(sheet.table.label)
    shared = np.flatnonzero(rows >= 0)
    changes, n_refused, is_guessed = {}, 0, keeper.record.guessed
    has_lost_guesses = edited.own.names.guess not in edited.cells
    differs = theirs.given[shared] != keeper.record.given[rows[shared]]
    for at in shared[differs | keeper.is_deleted[rows[shared]]].tolist():
        row, label = int(rows[at]), theirs.given[at]
        if keys[at] in histories and at not in found.edited:
            if (last := histories[keys[at]][-1][1]).how == DELETED:
                changes[row] = last.label  # An older copy has brought the row back.
            continue
        if label == keeper.record.given[row]:
            continue
        if has_lost_guesses and is_guessed[row]:
            if label == keeper.record.guess[row]:
                continue
            if label and keeper.has_replaced_guesses:
                n_refused += 1  # Nothing tells it from an earlier guess.
                continue
        if keeper.record.audit[row] and not theirs.audit[at] and theirs.guess[at] == label != "":
            continue  # It was confirmed in a copy from before the draw, with the guess in view.
        try:
            if label and label not in keeper.known():
                keeper.check_label(label)
            changes[row] = label
        except InputError:
            n_refused += 1
    is_deleted = ~np.isin(np.arange(len(sheet)), rows)
    n_deleted = np.sum(is_deleted & ~keeper.is_deleted)
    keeper.take_edits(changes, is_deleted)
    n_taken = sum(map(bool, changes.values()))
    counts = {
        "label(s) were adopted from it": n_taken,
        "label(s) were removed": len(changes) - n_taken,
        "row(s) were deleted": n_deleted,
        "row(s) were added, and can be labelled after a restart": np.sum(rows < 0),
    }
    parts = [f"{count} {what}" for what, count in counts.items() if count]
    return [*parts, *found.describe(edited.cells.index), *edited.journalled.other_notes], n_refused
