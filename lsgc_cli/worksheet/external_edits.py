"""Taking in the edits that another program makes to the output while the work is open."""

import time

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.files import file_checksum
from lsgc_cli.tables.journal import DELETED
from lsgc_cli.tables.matching import are_same_work, match_rows
from lsgc_cli.tables.reconciling import Differences, compare
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.keeper import LabelKeeper
from lsgc_cli.worksheet.locks_and_backups import back_up
from lsgc_cli.worksheet.output import Output, file_stamp
from lsgc_cli.worksheet.settings_resolution import columns_and_blanks_named
from lsgc_cli.worksheet.sheet import Worksheet

_QUIET_SECONDS = 0.5
"""A file that has not changed for this long is taken to be complete. It was set by judgement."""


def take_in_edits(sheet: Worksheet, output: Output, n_received: int) -> str | None:
    """Read the edited output, adopt its labels, and keep its other cells in all later saves.

    A file that cannot be read, or that holds other rows, is copied to a backup instead, and will be
    replaced. `n_received` is how many of the journal's entries lsgc has written to the output.

    Return a message for the user, or None if the file is still being written.
    """
    path = output.path
    stamp = file_stamp(path)
    time.sleep(_QUIET_SECONDS)
    if stamp is None or stamp != file_stamp(path):
        return None
    digest = file_checksum(path)
    try:
        edited, rows = _read_edited(sheet, output)
    except InputError as error:
        if stamp != file_stamp(path):
            return None
        backup = back_up(path)
        output.accept(digest)
        # An empty edit counts as a change, so that the saver writes the output again.
        sheet.keeper.apply_external_edits({}, sheet.keeper.is_deleted)
        cause = str(error).removeprefix(f"{path}: ")
        return f"{path} was replaced by a file of no use, now kept as {backup}: {cause}"
    if stamp != file_stamp(path):
        return None
    with sheet.keeper.lock:
        remarks, n_refused = _adopt_labels(sheet, edited, rows, n_received)
    if n_refused:
        remarks.append(f"{n_refused} label(s) cannot be taken, and are kept in {back_up(path)}")
    output.accept(digest, edited, rows)
    summary = "; ".join(remarks) or "no label changed"
    return f"{path} was edited elsewhere, and the edits stay: {summary}"


def _read_edited(sheet: Worksheet, output: Output) -> tuple[Table, Array]:
    """Return the output as it is now, and the position in the worksheet of each row, or -1."""
    edited = Table(
        output.path,
        output.settings(),
        label_optional=True,
        # The edit may have removed any of the columns that the settings name.
        optional=columns_and_blanks_named(sheet.settings.model_dump()),
        parse=False,
        first=sheet.table.first,
        worked_on=sheet.table.other_tags,
    )
    edited.parse_features(sheet.schema, tolerance=1)
    rows = match_rows(sheet.table, edited)
    if not are_same_work(sheet.table, rows):
        raise InputError("it holds other rows")
    return edited, rows


def _adopt_labels(
    sheet: Worksheet, edited: Table, rows: Array, n_received: int
) -> tuple[list[str], int]:
    """Give the keeper the edited labels and the deleted rows. The caller holds the keeper's lock.

    Return remarks on what was adopted and what was kept, and the number of refused labels.
    """
    keeper = sheet.keeper
    assert keeper.journal
    keys = np.where(rows >= 0, sheet.table.keys[rows], edited.keys)
    differences = compare(
        keeper.journal, sheet.table.label, keys, edited.record_columns.record, n_received
    )
    new_labels, n_refused = _find_new_labels(sheet, edited, rows, differences)
    is_deleted = ~np.isin(np.arange(len(sheet)), rows)
    n_newly_deleted = np.sum(is_deleted & ~keeper.is_deleted)
    keeper.apply_external_edits(new_labels, is_deleted)
    n_adopted = sum(label != "" for label in new_labels.values())
    counts = {
        "label(s) were adopted from it": n_adopted,
        "label(s) were removed": len(new_labels) - n_adopted,
        "row(s) were deleted": n_newly_deleted,
        "row(s) were added, and can be labelled after a restart": np.sum(rows < 0),
    }
    remarks = [f"{count} {what}" for what, count in counts.items() if count]
    remarks += differences.describe(edited.cells.index)
    remarks += edited.journalled.other_notes
    return remarks, n_refused


def _find_new_labels(
    sheet: Worksheet, edited: Table, rows: Array, differences: Differences
) -> tuple[dict[int, str], int]:
    """Return the labels to take from the edited file by row, and the number that were refused.

    `differences` says how the file differs from the journal. Below, `position` counts the file's
    rows, and `row` counts the worksheet's.
    """
    keeper = sheet.keeper
    assert keeper.journal
    ours = keeper.record
    theirs = edited.record_columns.record
    entries_by_key = keeper.journal.by_row(sheet.table.label)
    is_guessed = ours.guessed
    lacks_guess_column = edited.record_columns.names.guess not in edited.cells
    shared = np.flatnonzero(rows >= 0)
    differs = theirs.given[shared] != ours.given[rows[shared]]
    has_come_back = keeper.is_deleted[rows[shared]]
    new_labels = {}
    n_refused = 0
    for position in shared[differs | has_come_back].tolist():
        row = int(rows[position])
        label = theirs.given[position]
        entries = entries_by_key.get(sheet.table.keys[row])
        if entries and position not in differences.edited:
            # The journal's answer stands. If the row was deleted, it comes back with that answer.
            _, last_entry = entries[-1]
            if last_entry.how == DELETED:
                new_labels[row] = last_entry.label
            continue
        if label == ours.given[row]:
            continue
        if lacks_guess_column and is_guessed[row]:
            # Without that column, the file's guesses look like labels.
            if label == ours.guess[row]:
                continue
            if label and keeper.has_replaced_guesses:
                n_refused += 1  # It cannot be told from an earlier guess.
                continue
        predates_draw = ours.audit[row] and not theirs.audit[position]
        if predates_draw and label and label == theirs.guess[position]:
            continue  # It confirms a guess that was in view, and so is no blind answer.
        if _is_acceptable(keeper, label):
            new_labels[row] = label
        else:
            n_refused += 1
    return new_labels, n_refused


def _is_acceptable(keeper: LabelKeeper, label: str) -> bool:
    """Return whether a label is empty, known already, or valid as a new one."""
    try:
        if label and label not in keeper.known_names():
            keeper.check_label(label)
    except InputError:
        return False
    return True
