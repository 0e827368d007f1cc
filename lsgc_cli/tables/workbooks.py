"""Reading a sheet of an .xlsx, .xls or .ods file."""

import io
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from lsgc_cli.columns.cells import cell_text
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.limits import check_size
from lsgc_cli.tables.lists_of_texts import header_warnings
from lsgc_cli.tables.raw_table import HEAD_ROWS, RawTable, find_header, numbered_header
from lsgc_cli.tables.sources import unpacked_bytes

_XLS_START = b"\xd0\xcf\x11\xe0"
"""The first bytes of an .xls file."""
_ARCHIVE_START = b"PK\x03\x04"
"""The first bytes of a zip archive, which .xlsx and .ods files are."""


def read_workbook(path: Path, layout: TableFormat) -> RawTable:
    """Read the sheet that `layout` names, or else the first visible one. Cells keep their types."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    content = _unpacked(path)
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        visible = [
            metadata.name
            for metadata in book.sheets_metadata
            if metadata.typ == SheetTypeEnum.WorkSheet
            and metadata.visible == SheetVisibleEnum.Visible
        ]
        sheet = layout.sheet
        if not sheet:
            sheet = visible[0] if visible else book.sheet_names[0]
        if sheet not in book.sheet_names:
            raise InputError(f"{path}: {unknown_name_error('sheet', sheet, book.sheet_names)}")
        n_skipped, rows = _read_rows(path, content, book, sheet)
        other_sheets = [name for name in book.sheet_names if name != sheet]

    head = [list(map(cell_text, row)) for row in rows[:HEAD_ROWS]]
    header_at = find_header(Path(f"{path}, sheet {sheet!r}"), head, layout)
    if header_at is None:
        header = numbered_header(len(rows[0]))
        n_above = 0
    else:
        header = head[header_at]
        n_above = header_at + 1
    index = range(n_skipped + n_above + 1, n_skipped + len(rows) + 1)
    cells = pd.DataFrame(rows[n_above:], index, range(len(header)), dtype=object)
    cells = cells.mask(cells == "", None).infer_objects()
    return RawTable(
        path,
        "workbook",
        header,
        cells,
        sheet=sheet,
        other_sheets=other_sheets,
        header_row=0 if header_at is None else n_skipped + n_above,
        content=content,
        warnings=[] if header_at is None else header_warnings(header),
    )


def _read_rows(path: Path, content: bytes, book: Any, name: str) -> tuple[int, list[list[Any]]]:
    """Return the number of empty rows above a sheet's first value, and the rows from there on.

    Empty columns on the left are kept, so that each column has its position in the sheet.
    """
    from lsgc_cli.tables.sheet_size import cells_in_sheet

    if content.startswith(_ARCHIVE_START):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(path, cells_in_sheet(archive, name), "cells in a sheet")
    sheet = book.get_sheet_by_name(name)
    top, left = sheet.start or (0, 0)
    # The size of a sheet of an .xls or .ods file is only known now.
    check_size(path, sheet.height * (left + sheet.width), "cells in a sheet")
    rows = sheet.to_python(skip_empty_area=True)
    for row in rows:
        row[:0] = [""] * left
    return top, rows


def _unpacked(path: Path) -> bytes:
    """Return the workbook's bytes, if they are within the limits. An archive is rebuilt unpacked.

    Python does the unpacking, because calamine refuses an archive whose two records of a part's
    time differ, though Excel and pandas accept it.
    """
    content = unpacked_bytes(path)
    # An .xls file keeps its theme in an archive, so the whole file can pass for one.
    if content.startswith(_XLS_START) or not zipfile.is_zipfile(io.BytesIO(content)):
        if content and not content.startswith((_XLS_START, _ARCHIVE_START)):
            raise InputError(f"{path} is text, not a workbook; rename it, as to {path.stem}.csv")
        return content
    unpacked = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(unpacked, "w") as copy:
        check_size(path, sum(part.file_size for part in archive.infolist()), "bytes when unpacked")
        for name in archive.namelist():
            copy.writestr(name, archive.read(name))
    return unpacked.getvalue()
