"""Reading several people's copies of one table, so that their rows and labels can be compared."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.tables.matching import match_rows
from lsgc_cli.tables.sources import errors_naming
from lsgc_cli.tables.spelling import respellings
from lsgc_cli.worksheet.numbers import MIN_LABELS_TO_INFER
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target_kind import find_target


def open_copies(paths: Sequence[Path], flags: dict[str, Any], use_saved: bool) -> list[Worksheet]:
    """Open the copies, all with the first one's column of labels and with one kind of label."""

    def read(path: Path, **more_flags: Any) -> Worksheet:
        return Worksheet(path, flags | more_flags, use_saved=use_saved, learns=False)

    first = read(paths[0])
    label = flags.get("label") or first.table.label  # A copy may have come without its settings.
    sheets = [first, *(read(path, label=label) for path in paths[1:])]
    kind = _common_kind(sheets)
    kind_flags = {"take_as": kind}
    tag_formats = [sheet.target.tags for sheet in sheets if sheet.target.tags]
    if tag_formats:
        kind_flags["tag_separator"] = tag_formats[0].separator
    return [
        sheet if sheet.target.kind == kind else read(path, label=label, **kind_flags)
        for path, sheet in zip(paths, sheets, strict=True)
    ]


def align_rows(sheets: Sequence[Worksheet]) -> tuple[list[Array], list[tuple[Worksheet, int]]]:
    """Decide which row of the merged table each row of each copy is.

    The merged table has the first copy's rows. They are followed by the rows that only later copies
    have, if those have a label or votes.

    Returns
    -------
    positions : list of array
        For each copy, the position of each of its rows in the merged table, or -1 if left out.
    added : list of (Worksheet, int)
        For each row that is added to the first copy, the copy that has it and its position there.
    """
    positions = [np.arange(len(sheets[0]))]
    added: list[tuple[Worksheet, int]] = []
    for sheet in sheets[1:]:
        rows = _find_in_earlier_copies(sheet, sheets[: len(positions)], positions)
        is_labelled = (sheet.table.labels != "") | (sheet.record.votes != "")
        for row in np.flatnonzero((rows < 0) & is_labelled).tolist():
            rows[row] = len(sheets[0]) + len(added)
            added.append((sheet, row))
        positions.append(rows)
    return positions, added


def unify_spelling(sheets: Sequence[Worksheet]) -> tuple[list[Array], list[str]]:
    """Return each copy's labels in the spelling of the earlier copies, and notes on any changes."""
    first = sheets[0]
    labels = [first.table.labels]
    notes: list[str] = []
    for sheet in sheets[1:]:
        table = sheet.table
        known = np.concatenate([first.record.guess, *labels])
        with errors_naming(table.path):
            respelt = first.target.match_spelling(known[known != ""], table.labels, sheet.target)
        labels.append(respelt)
        notes += [f"{table.path}: {note}" for note in respellings(table.labels, respelt)]
    return labels, notes


def _find_in_earlier_copies(
    sheet: Worksheet, earlier_sheets: Sequence[Worksheet], earlier_positions: list[Array]
) -> Array:
    """Return the merged position of each of a copy's rows that an earlier copy has, or else -1.

    No two rows get the same position. Raise an `InputError` if no row is in any earlier copy.
    """
    positions = np.full(len(sheet), -1)
    shares_rows = False
    for earlier, its_positions in zip(earlier_sheets, earlier_positions, strict=True):
        if not (positions < 0).any():
            break
        matches = match_rows(earlier.table, sheet.table)
        if (matches >= 0).any():
            shares_rows = True
        is_taken = np.isin(its_positions[matches], positions[positions >= 0])
        is_new_match = (positions < 0) & (matches >= 0) & ~is_taken
        positions[is_new_match] = its_positions[matches[is_new_match]]
    if not shares_rows:
        raise InputError(
            f"{sheet.table.path} shares no row with {earlier_sheets[0].table.path}, so it is no "
            "copy of that table. To learn from both, give one of them as --learn-from"
        )
    return positions


def _common_kind(sheets: Sequence[Worksheet]) -> str:
    """Return the kind of label that all copies are to be read with.

    One copy with tags decides, since a copy that came without its settings reads tags as classes.
    Otherwise the first copy that names its kind, or has enough labels to show it, decides. Failing
    that, the kind is inferred from the labels of all copies together.
    """
    if any(sheet.target.tags for sheet in sheets):
        return "tags"
    for sheet in sheets:
        names_kind = sheet.settings.take_as or sheet.settings.classes
        if names_kind or sheet.keeper.n_labels >= MIN_LABELS_TO_INFER:
            return sheet.target.kind
    labels = np.concatenate([sheet.table.labels for sheet in sheets])
    target, _ = find_target(sheets[0].tables, sheets[0].settings, labels, None)
    return target.kind
