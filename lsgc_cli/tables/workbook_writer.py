"""Writing an .xlsx file: a new one, or the user's own with some cells changed."""

import io
import math
import re
import zipfile
from collections.abc import Callable
from copy import copy
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.columns.cells import as_text, cell_text
from lsgc_cli.errors import InputError
from lsgc_cli.tables.draft import Draft, rows_of
from lsgc_cli.tables.grid import Grid
from lsgc_cli.tables.sources import format_of, reading

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
"""XML forbids these characters or, for the carriage return, changes it."""
_INSIDE_ESCAPE = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)")
"""Workbooks write such a character as _x001B_. This finds text that only looks like that."""
_FIRST_DAY = date(1900, 3, 1)
"""Spreadsheets disagree on the days before it."""
_NOT_COPIED = {
    "xl/charts/": "charts may lose their style",
    "xl/vbaProject": "macros are left out",
    "xl/slicers/": "slicers are left out",
    "xl/threadedComments/": "threads of comments become notes",
}


def check_fits(grid: Grid, path: Path) -> None:
    n_rows, width = grid.cells.shape
    texts = (as_text(column) for _, column in grid.cells.items() if column.dtype.kind == "O")
    longest = max((text.str.len().max() for text in texts), default=0)
    if n_rows >= _SHEET_ROWS or width >= _SHEET_COLUMNS or longest > _CELL_CHARACTERS:
        raise InputError(
            f"{path}: a sheet holds at most {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and "
            f"{_CELL_CHARACTERS:,} characters in a cell; write CSV or Parquet"
        )


def edits_in_place(grid: Grid) -> bool:
    """Whether a workbook made from this grid keeps its styles and other sheets."""
    return bool(grid.header_row) and format_of(grid.path) in (".xlsx", ".xlsm")


def write_workbook(draft: Draft, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if edits_in_place(draft.grid):
        _edited(draft).save(path)
        return
    book = Workbook(write_only=True)
    sheet = book.create_sheet(draft.grid.sheet)
    _hide(sheet, draft.hidden)
    losing = [partial(draft.lose, at=at) for at in range(len(draft.header))]
    for rows in ([draft.header], rows_of([draft.typed(at) for at in range(len(losing))])):
        for row in rows:
            sheet.append(
                [_put(WriteOnlyCell(sheet), *pair) for pair in zip(row, losing, strict=True)]
            )
    book.save(path)


def _edited(draft: Draft) -> Any:
    """The user's own workbook, with the changes made."""
    from openpyxl import load_workbook

    grid = draft.grid
    with reading(grid.path), zipfile.ZipFile(io.BytesIO(grid.content)) as archive:
        book, parts = load_workbook(io.BytesIO(grid.content)), archive.namelist()
    for start, loss in _NOT_COPIED.items():
        if any(part.startswith(start) for part in parts):
            draft.lose(loss)
    sheet = book[grid.sheet]
    for merged in list(sheet.merged_cells.ranges):
        changed = any(merged.min_col <= at + 1 <= merged.max_col for at in draft.changes)
        if changed and merged.max_row >= grid.header_row:
            sheet.unmerge_cells(merged.coord)
    for at, column in grid.cells.items():
        for row, value in column.dropna().items():
            cell = sheet.cell(row, at + 1)
            # openpyxl saves a formula without its value, and the table must be readable as it is.
            if cell.data_type == "f":
                draft.lose("formulas give way to their values", at)
            if cell.data_type == "f" or (isinstance(value, str) and re.search("_x|\r", value)):
                _put(cell, value, partial(draft.lose, at=at))
    for cell in (cell for each in book.worksheets for cell in each._cells.values()):
        if cell.data_type == "f":
            draft.lose("other formulas have no values until a spreadsheet saves the file again")
        elif isinstance(cell.value, float):
            _put(cell, cell.value, draft.lose)
    for at in range(len(grid.header), len(draft.header)):
        _put(sheet.cell(grid.header_row, at + 1), draft.header[at], draft.lose)
    for at, cells in draft.changes.items():
        for row, value in cells.items():
            _put(sheet.cell(row, at + 1), value, partial(draft.lose, at=at))
    _widen_ranges(sheet, draft)
    _hide(sheet, draft.hidden)
    return book


def _widen_ranges(sheet: Any, draft: Draft) -> None:
    """Take the added columns into the sheet's table or filter, so that they sort with the rest."""
    from openpyxl.worksheet.cell_range import CellRange
    from openpyxl.worksheet.table import TableColumn

    def at_header(holder: Any) -> bool:
        return bool(holder and holder.ref and CellRange(holder.ref).min_row == header_row)

    header_row, width = draft.grid.header_row, len(draft.header)
    tables = list(filter(at_header, sheet.tables.values()))
    for table in tables if len(tables) == 1 else ():
        names = draft.header[CellRange(table.ref).max_col :]
        taken = [*table.column_names, *names]
        if not all(names) or len({name.casefold() for name in taken}) < len(taken):
            return
        for at, name in enumerate(names, width - len(names)):
            _put(sheet.cell(header_row, at + 1), name, draft.lose)
            number = 1 + max(column.id for column in table.tableColumns)
            table.tableColumns.append(TableColumn(id=number, name=name))
    holders = [tables[0], tables[0].autoFilter] if len(tables) == 1 else [sheet.auto_filter]
    for holder in filter(at_header, holders):
        cells = CellRange(holder.ref)
        cells.max_col = max(cells.max_col, width)
        holder.ref = cells.coord


def _hide(sheet: Any, hidden: dict[int, bool]) -> None:
    from openpyxl.utils import get_column_letter

    dimensions = sheet.column_dimensions
    for at, hide in sorted(hidden.items()):
        # One entry may stand for a run of columns, which is cut on both sides of this one.
        for first in (at + 1, at + 2):
            for run in [d for d in dimensions.values() if d.min and d.min < first <= d.max]:
                rest = dimensions[letter := get_column_letter(first)] = copy(run)
                rest.index, rest.min, run.max = letter, first, first - 1
        if hide or get_column_letter(at + 1) in dimensions:
            dimensions[get_column_letter(at + 1)].hidden = hide


def _put(cell: Any, value: Any, lose: Callable[[str], None]) -> Any:
    """Set a cell. Text stays text, and what a cell has no type for becomes text."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        value = float(value)
    if isinstance(value, str):
        _put_text(cell, value, lose)
    elif pd.isna(value) is True:
        cell.value = None
    elif isinstance(value, float) and math.isfinite(value):
        cell.value = repr(value).removesuffix(".0")  # openpyxl would cut it to 16 digits.
        cell.data_type = "n"
    elif _has_a_type(value):
        cell.value = value
    else:
        lose("values that a sheet cannot hold exactly become text")
        _put_text(cell, cell_text(value), lose)
    return cell


def _has_a_type(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) < 10**15
    if not isinstance(value, date | time | timedelta) or getattr(value, "tzinfo", None):
        return False
    if isinstance(value, date) and date(value.year, value.month, value.day) < _FIRST_DAY:
        return False
    suffix = "s" * isinstance(value, timedelta)
    finer = getattr(value, f"microsecond{suffix}", 0) % 1000 or getattr(
        value, f"nanosecond{suffix}", 0
    )
    return not finer


def _put_text(cell: Any, text: str, lose: Callable[[str], None]) -> None:
    from openpyxl.cell.rich_text import CellRichText

    # Escapes are read within a run of text, so what only looks like one is cut in two.
    runs = _INSIDE_ESCAPE.split(text)
    if _NOT_IN_XML.search(text):
        lose(
            "control characters are written as _x000D_ is, which Excel reads and openpyxl does not"
        )
        runs = [_NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", run) for run in runs]
    cell.value = CellRichText(runs) if runs[1:] else runs[0]
    cell.data_type = "s"
