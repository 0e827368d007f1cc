"""Reading several people's copies of one table, so that their rows and labels can be compared."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.tables.matching import match_rows
from lsgc_cli.tables.sources import naming
from lsgc_cli.tables.spelling import respellings
from lsgc_cli.worksheet.numbers import FEWEST_TO_TELL
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target_kind import find_target


def open_copies(paths: Sequence[Path], flags: dict[str, Any], use_saved: bool) -> list[Worksheet]:
    """The copies, all with the first one's column of labels, and with one kind of label."""

    def read(path: Path, **more: Any) -> Worksheet:
        return Worksheet(path, flags | more, use_saved=use_saved, learns=False)

    first = read(paths[0])
    label = flags.get("label") or first.table.label  # A copy may have come without its settings.
    sheets = [first, *(read(path, label=label) for path in paths[1:])]
    kind = _common_kind(sheets)
    tags = next(filter(None, (sheet.target.tags for sheet in sheets)), None)
    how = {"take_as": kind} | ({"tag_separator": tags.separator} if tags else {})
    return [
        sheet if sheet.target.kind == kind else read(path, label=label, **how)
        for path, sheet in zip(paths, sheets, strict=True)
    ]


def places_of(sheets: Sequence[Worksheet]) -> tuple[list[Array], list[tuple[Worksheet, int]]]:
    """For each copy, where its rows are in the output, or -1; and the rows that are added to it.

    Those follow the first copy's, and are given by a copy and the position in it.
    """
    places: list[Array] = []
    extra: list[tuple[Worksheet, int]] = []
    for sheet in sheets:
        rows = np.arange(len(sheet)) if not places else np.full(len(sheet), -1)
        shares_rows = not places
        for earlier, its_rows in zip(sheets, places, strict=False):
            if (rows < 0).any():
                found = match_rows(earlier.table, sheet.table)
                shares_rows |= bool((found >= 0).any())
                is_new = (rows < 0) & (found >= 0) & ~np.isin(its_rows[found], rows[rows >= 0])
                rows[is_new] = its_rows[found[is_new]]
        if not shares_rows:
            raise InputError(
                f"{sheet.table.path} shares no row with {sheets[0].table.path}, so it is no copy "
                "of that table. To learn from both, give one of them as --learn-from"
            )
        is_labelled = (sheet.table.labels != "") | (sheet.record.votes != "")
        for at in np.flatnonzero((rows < 0) & is_labelled).tolist():
            rows[at] = len(sheets[0]) + len(extra)
            extra.append((sheet, at))
        places.append(rows)
    return places, extra


def in_one_spelling(sheets: Sequence[Worksheet]) -> tuple[list[Array], list[str]]:
    """Each copy's labels as they are to stand in the first, and what was changed for that."""
    first = sheets[0]
    spelt, notes = [first.table.labels], list[str]()
    for sheet in sheets[1:]:
        known, table = np.concatenate([first.record.guess, *spelt]), sheet.table
        with naming(table.path):
            spelt.append(first.target.spelt_beside(known[known != ""], table.labels, sheet.target))
        notes += [f"{table.path}: {note}" for note in respellings(table.labels, spelt[-1])]
    return spelt, notes


def _common_kind(sheets: Sequence[Worksheet]) -> str:
    """That of the first copy which names its kind or has enough labels, or else of all together.

    Copies that came without their settings show tags only as classes, so one copy of tags decides.
    """
    if any(sheet.target.tags for sheet in sheets):
        return "tags"
    for sheet in sheets:
        is_named = sheet.settings.take_as or sheet.settings.classes
        if is_named or sheet.keeper.n_labels >= FEWEST_TO_TELL:
            return sheet.target.kind
    labels = np.concatenate([sheet.table.labels for sheet in sheets])
    return find_target(sheets[0].tables, sheets[0].settings, labels, None)[0].kind
