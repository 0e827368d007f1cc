"""Writing an .xlsx file: a new one, or the user's own with some cells changed."""

import gc
import io
import math
import re
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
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
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.sources import format_of
from lsgc_cli.tables.workbook_losses import losses

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
"""XML forbids these characters or, for the carriage return, changes it."""
_INSIDE_ESCAPE = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)")
"""Workbooks write such a character as _x001B_. This finds text that only looks like that."""
_NOT_IN_TITLE = re.compile(r"[][\\*?:/]")
"""Other formats allow these characters in the name of a sheet."""
_FIRST_DAY = date(1900, 3, 1)
"""Spreadsheets disagree on the days before it."""


class _CannotCopyError(Exception):
    """openpyxl cannot load or save a workbook, though its cells could be read."""


def check_fits(grid: RawTable, path: Path) -> None:
    n_rows, width = grid.cells.shape
    texts = (as_text(column) for _, column in grid.cells.items() if column.dtype.kind == "O")
    longest = max((text.str.len().max() for text in texts), default=0)
    if n_rows >= _SHEET_ROWS or width >= _SHEET_COLUMNS or longest > _CELL_CHARACTERS:
        raise InputError(
            f"{path}: a sheet holds at most {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and "
            f"{_CELL_CHARACTERS:,} characters in a cell; write CSV or Parquet"
        )


def lose_surroundings(draft: Draft) -> None:
    """Note what an output of the table alone lacks of the workbook that the table came from."""
    if draft.grid.other_sheets:
        draft.lose(f"only the sheet {draft.grid.sheet!r} is copied")
    if draft.grid.header_row > 1:
        draft.lose("the rows above the header are left out")


def write_workbook(draft: Draft, path: Path) -> None:
    """Write a changed copy of the user's workbook where that can be done, or else a plain one."""
    grid = draft.grid
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", module="openpyxl")
        if grid.header_row and format_of(grid.path) in (".xlsx", ".xlsm"):
            earlier_losses = deepcopy(draft.losses)
            try:
                content = _changed_copy(draft)
            except _CannotCopyError:
                draft.losses = earlier_losses
                draft.lose(
                    "this workbook cannot be copied, so a plain one holds the table's values, "
                    "without styles, formulas or anything else"
                )
            else:
                # Another thread may have warned of something meanwhile.
                remarks = [str(each.message) for each in caught if "openpyxl" in each.filename]
                for loss in losses(grid.content, content, remarks):
                    draft.lose(loss)
                path.write_bytes(content)
                return
        lose_surroundings(draft)
        _write_plain(draft, path)


def _write_plain(draft: Draft, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet(_NOT_IN_TITLE.sub("_", draft.grid.sheet or ""))
    _hide(sheet, draft.hidden)
    losing = [partial(draft.lose, at=at) for at in range(len(draft.header))]
    for rows in ([draft.header], rows_of([draft.typed(at) for at in range(len(losing))])):
        for row in rows:
            sheet.append(
                [_put(WriteOnlyCell(sheet), *pair) for pair in zip(row, losing, strict=True)]
            )
    book.save(path)


@contextmanager
def _in_openpyxl() -> Iterator[None]:
    """openpyxl has no error of its own for a workbook that it does not understand."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise _CannotCopyError from error


def _changed_copy(draft: Draft) -> bytes:
    """The user's own workbook, with the changes made."""
    with _loaded(draft.grid.content) as book:
        with _in_openpyxl():
            sheet = book[draft.grid.sheet]  # Of a Strict Open XML file, it loads no sheets.
        _edit(sheet, draft)
        saved = io.BytesIO()
        with _in_openpyxl():
            book.save(saved)
    return saved.getvalue()


@contextmanager
def _loaded(content: bytes) -> Iterator[Any]:
    """A workbook whose cells the garbage collector never walks, since that stops every thread."""
    from openpyxl import load_workbook

    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with _in_openpyxl():
            book = load_workbook(io.BytesIO(content), rich_text=True)
        yield book
        for sheet in book.worksheets:
            while sheet._cells:
                sheet._cells.popitem()
    finally:
        if was_collecting:
            gc.enable()


def _edit(sheet: Any, draft: Draft) -> None:
    from openpyxl.cell.rich_text import CellRichText

    grid = draft.grid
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
            escaped = isinstance(value, str) and re.search("_x|\r", value)
            if escaped and _has_styled_runs(cell.value):
                draft.lose("some cells lose the styles within their text", at)
            if escaped or cell.data_type == "f":
                _put(cell, value, partial(draft.lose, at=at))
    for cell in (cell for each in sheet.parent.worksheets for cell in each._cells.values()):
        if cell.data_type == "f":
            draft.lose("other formulas have no values until a spreadsheet saves the file again")
        elif isinstance(cell.value, float):
            _put(cell, cell.value, draft.lose)
        elif isinstance(cell.value, CellRichText):
            cell.value = _without_blank_runs(cell.value)
    for at in range(len(grid.header), len(draft.header)):
        _put(sheet.cell(grid.header_row, at + 1), draft.header[at], draft.lose)
    for at, cells in draft.changes.items():
        for row, value in cells.items():
            _put(sheet.cell(row, at + 1), value, partial(draft.lose, at=at))
    _delete_rows(sheet, draft.dropped or [])
    _widen_ranges(sheet, draft)
    _hide(sheet, draft.hidden)


def _delete_rows(sheet: Any, numbers: list[int]) -> None:
    """Move the later rows up, in one pass. openpyxl's own method takes a pass for each gap."""
    if not numbers:
        return
    gone, ordered = set(numbers), sorted(numbers)
    kept = [cell for cell in sheet._cells.values() if cell.row not in gone]
    for cell in kept:
        cell.row -= bisect_left(ordered, cell.row)
    sheet._cells = {(cell.row, cell.column): cell for cell in kept}


def _has_styled_runs(value: Any) -> bool:
    return isinstance(value, list) and not all(isinstance(run, str) for run in value)


def _without_blank_runs(text: Any) -> Any:
    """Rich text in which each run of mere spaces has joined a neighbour.

    openpyxl would save such a run without the mark that makes a spreadsheet keep its spaces.
    """
    from openpyxl.cell.rich_text import CellRichText, TextBlock

    fonts: list[Any] = []
    pieces: list[str] = []
    for run in text:
        font = getattr(run, "font", None)
        if pieces and not str(run).strip():
            pieces[-1] += str(run)
        elif pieces and not pieces[-1].strip():
            fonts[-1], pieces[-1] = font, pieces[-1] + str(run)
        else:
            fonts.append(font)
            pieces.append(str(run))
    runs = zip(fonts, pieces, strict=True)
    return CellRichText([piece if font is None else TextBlock(font, piece) for font, piece in runs])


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
        if draft.dropped is not None:
            cells.max_row = header_row + len(draft.grid.cells)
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
