"""Writing an .xlsx file: a new one, or the user's own with some cells changed."""

import gc
import io
import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from lsgc_cli.columns.cells import as_text
from lsgc_cli.errors import InputError
from lsgc_cli.tables.draft import Draft, rows_of
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.sources import format_of
from lsgc_cli.tables.workbook_cells import has_styled_runs, set_cell, without_blank_runs
from lsgc_cli.tables.workbook_losses import losses

_SHEET_ROWS = 1_048_576
"""The most rows in a sheet of Excel."""
_SHEET_COLUMNS = 16_384
"""The most columns in a sheet of Excel."""
_CELL_CHARACTERS = 32_767
"""The most characters in a cell of Excel."""
_NOT_IN_TITLE = re.compile(r"[][\\*?:/]")
"""Matches a character that .xlsx forbids in the name of a sheet, though other formats allow it."""


class _CannotCopyError(Exception):
    """openpyxl cannot load or save a workbook, though its cells could be read."""


def check_fits_in_sheet(raw: RawTable, path: Path) -> None:
    """Raise an error, which names the output `path`, if the cells would not fit in a sheet.

    Room is kept for a header and for one more column. The other columns that lsgc adds are not
    counted, since it is not yet known which of them the output will need.
    """
    n_rows, width = raw.cells.shape
    texts = (as_text(column) for _, column in raw.cells.items() if column.dtype.kind == "O")
    longest = max((text.str.len().max() for text in texts), default=0)
    if n_rows >= _SHEET_ROWS or width >= _SHEET_COLUMNS or longest > _CELL_CHARACTERS:
        raise InputError(
            f"{path}: a sheet holds at most {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and "
            f"{_CELL_CHARACTERS:,} characters in a cell; write CSV or Parquet"
        )


def note_lost_surroundings(draft: Draft) -> None:
    """Note the other sheets and the titles that are lost if a workbook's table is written alone."""
    if draft.raw.other_sheets:
        draft.note_loss(f"only the sheet {draft.raw.sheet!r} is copied")
    if draft.raw.header_row > 1:
        draft.note_loss("the rows above the header are left out")


def write_workbook(draft: Draft, path: Path) -> None:
    """Write a changed copy of the user's workbook where that can be done, or else a plain one."""
    raw = draft.raw
    can_copy = raw.header_row > 0 and format_of(raw.path) in (".xlsx", ".xlsm")
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", module="openpyxl")
        content = _try_changed_copy(draft) if can_copy else None
        if content is None:
            note_lost_surroundings(draft)
            _write_plain(draft, path)
            return
        # Another thread may have warned of something else meanwhile.
        messages = [str(warning.message) for warning in caught if "openpyxl" in warning.filename]
        for loss in losses(raw.content, content, messages):
            draft.note_loss(loss)
        path.write_bytes(content)


def _try_changed_copy(draft: Draft) -> bytes | None:
    """Return the changed copy or, if openpyxl cannot make it, note that and return None."""
    earlier_losses = deepcopy(draft.losses)
    try:
        return _changed_copy(draft)
    except _CannotCopyError:
        draft.losses = earlier_losses
        draft.note_loss(
            "this workbook cannot be copied, so a plain one holds the table's values, "
            "without styles, formulas or anything else"
        )
        return None


def _write_plain(draft: Draft, path: Path) -> None:
    """Write a new workbook with one sheet, which holds only the header and the values."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet(_NOT_IN_TITLE.sub("_", draft.raw.sheet or ""))
    _hide_columns(sheet, draft.hidden)
    positions = range(len(draft.header))
    columns = [draft.as_typed_column(at) for at in positions]
    loss_callbacks = [partial(draft.note_loss, at=at) for at in positions]
    for row in chain([draft.header], rows_of(columns)):
        sheet.append(
            [
                set_cell(WriteOnlyCell(sheet), value, note_loss)
                for value, note_loss in zip(row, loss_callbacks, strict=True)
            ]
        )
    book.save(path)


@contextmanager
def _openpyxl_errors() -> Iterator[None]:
    """Turn any error within the block, but for a lack of memory, into `_CannotCopyError`.

    openpyxl has no error of its own for a workbook that it does not understand.
    """
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise _CannotCopyError from error


def _changed_copy(draft: Draft) -> bytes:
    """Return the bytes of the user's own workbook, with the draft's changes made."""
    with _loaded(draft.raw.content) as book:
        with _openpyxl_errors():
            # This fails for a Strict Open XML file, of which openpyxl loads no sheets.
            sheet = book[draft.raw.sheet]
        _edit(sheet, draft)
        saved = io.BytesIO()
        with _openpyxl_errors():
            book.save(saved)
    return saved.getvalue()


@contextmanager
def _loaded(content: bytes) -> Iterator[Any]:
    """Load a workbook, and keep the garbage collector off until its cells have been freed.

    A collection would visit every cell, and stop all threads while it did so.
    """
    from openpyxl import load_workbook

    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with _openpyxl_errors():
            book = load_workbook(io.BytesIO(content), rich_text=True)
        yield book
        for sheet in book.worksheets:
            while sheet._cells:
                sheet._cells.popitem()
    finally:
        if was_collecting:
            gc.enable()


def _edit(sheet: Any, draft: Draft) -> None:
    """Make the draft's changes in the sheet from which its table was read."""
    raw = draft.raw
    _unmerge_changed_cells(sheet, draft)
    _rewrite_formulas_and_escapes(sheet, draft)
    _protect_all_cells(sheet.parent, draft)
    for at in range(len(raw.header), len(draft.header)):
        set_cell(sheet.cell(raw.header_row, at + 1), draft.header[at], draft.note_loss)
    for at, cells in draft.changes.items():
        for row, value in cells.items():
            set_cell(sheet.cell(row, at + 1), value, partial(draft.note_loss, at=at))
    _delete_rows(sheet, draft.dropped or [])
    _widen_ranges(sheet, draft)
    _hide_columns(sheet, draft.hidden)


def _unmerge_changed_cells(sheet: Any, draft: Draft) -> None:
    """Split the merged cells, from the header down, that reach into a column with changes."""
    for merged in list(sheet.merged_cells.ranges):
        is_changed = any(merged.min_col <= at + 1 <= merged.max_col for at in draft.changes)
        if is_changed and merged.max_row >= draft.raw.header_row:
            sheet.unmerge_cells(merged.coord)


def _rewrite_formulas_and_escapes(sheet: Any, draft: Draft) -> None:
    """Set those of the table's cells that openpyxl would spoil to the values that were read.

    It saves a formula without its value, but the table must be readable as it is. Text with "_x" or
    a carriage return needs the escapes that `set_cell` writes.
    """
    for at, column in draft.raw.cells.items():
        for row, value in column.dropna().items():
            cell = sheet.cell(row, at + 1)
            is_formula = cell.data_type == "f"
            needs_escapes = isinstance(value, str) and ("_x" in value or "\r" in value)
            if is_formula:
                draft.note_loss("formulas give way to their values", at)
            if needs_escapes and has_styled_runs(cell.value):
                draft.note_loss("some cells lose the styles within their text", at)
            if needs_escapes or is_formula:
                set_cell(cell, value, partial(draft.note_loss, at=at))


def _protect_all_cells(book: Any, draft: Draft) -> None:
    """Keep the digits of floats and the spaces of rich text in all sheets, and note formulas."""
    from openpyxl.cell.rich_text import CellRichText

    for sheet in book.worksheets:
        for cell in sheet._cells.values():
            if cell.data_type == "f":
                draft.note_loss(
                    "other formulas have no values until a spreadsheet saves the file again"
                )
            elif isinstance(cell.value, float):
                set_cell(cell, cell.value, draft.note_loss)
            elif isinstance(cell.value, CellRichText):
                cell.value = without_blank_runs(cell.value)


def _delete_rows(sheet: Any, numbers: list[int]) -> None:
    """Delete the rows with these numbers, and move the later rows up in one pass.

    openpyxl's own method would take a pass for each run of deleted rows.
    """
    if not numbers:
        return
    gone = set(numbers)
    ordered = sorted(numbers)
    kept = [cell for cell in sheet._cells.values() if cell.row not in gone]
    for cell in kept:
        cell.row -= bisect_left(ordered, cell.row)
    sheet._cells = {(cell.row, cell.column): cell for cell in kept}


def _widen_ranges(sheet: Any, draft: Draft) -> None:
    """Take the added columns into the sheet's Excel table or filter, so they sort with the rest."""
    from openpyxl.worksheet.cell_range import CellRange

    header_row = draft.raw.header_row

    def starts_at_header(region: Any) -> bool:
        return bool(region and region.ref and CellRange(region.ref).min_row == header_row)

    tables = list(filter(starts_at_header, sheet.tables.values()))
    if len(tables) == 1:
        if not _add_table_columns(sheet, tables[0], draft):
            return
        regions = [tables[0], tables[0].autoFilter]
    else:
        regions = [sheet.auto_filter]
    for region in filter(starts_at_header, regions):
        cells = CellRange(region.ref)
        cells.max_col = max(cells.max_col, len(draft.header))
        if draft.dropped is not None:
            cells.max_row = header_row + len(draft.raw.cells)
        region.ref = cells.coord


def _add_table_columns(sheet: Any, table: Any, draft: Draft) -> bool:
    """Add the columns on the right of an Excel table to it, and return whether that was done.

    Nothing is added if a name is empty or repeats in any letter case, which Excel does not allow.
    """
    from openpyxl.worksheet.cell_range import CellRange
    from openpyxl.worksheet.table import TableColumn

    table_end = CellRange(table.ref).max_col
    new_names = draft.header[table_end:]
    all_names = [*table.column_names, *new_names]
    if not all(new_names) or len({name.casefold() for name in all_names}) < len(all_names):
        return False
    for at, name in enumerate(new_names, table_end):
        set_cell(sheet.cell(draft.raw.header_row, at + 1), name, draft.note_loss)
        new_id = 1 + max(column.id for column in table.tableColumns)
        table.tableColumns.append(TableColumn(id=new_id, name=name))
    return True


def _hide_columns(sheet: Any, hidden: dict[int, bool]) -> None:
    """Hide or show columns. `hidden` says which, by their positions."""
    from openpyxl.utils import get_column_letter

    dimensions = sheet.column_dimensions
    for at, hide in sorted(hidden.items()):
        # One entry may stand for a run of columns, which is cut on both sides of this one.
        _split_column_run(dimensions, at + 1)
        _split_column_run(dimensions, at + 2)
        letter = get_column_letter(at + 1)
        if hide or letter in dimensions:
            dimensions[letter].hidden = hide


def _split_column_run(dimensions: Any, number: int) -> None:
    """Cut any run of columns that share their settings, so that a new one starts at `number`."""
    from openpyxl.utils import get_column_letter

    runs = [run for run in dimensions.values() if run.min and run.min < number <= run.max]
    for run in runs:
        letter = get_column_letter(number)
        rest = copy(run)
        dimensions[letter] = rest
        rest.index = letter
        rest.min = number
        run.max = number - 1
