"""Reading a sheet of an .xlsx, .xls or .ods file."""

import io
import re
import zipfile
from pathlib import Path

import pandas as pd

from lsgc_cli.columns.cells import cell_text
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.tables.grid import HEAD_ROWS, Grid, find_header, numbered
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.limits import check_size

_XLS_START, _ARCHIVE_START = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"


def read_workbook(path: Path, layout: TableFormat) -> Grid:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    content = _unpacked(path).getvalue()
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        visible = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
        sheet = layout.sheet or (visible or book.sheet_names)[0]
        if sheet not in book.sheet_names:
            raise InputError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
        rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
        others = [name for name in book.sheet_names if name != sheet]
    head = [list(map(cell_text, row)) for row in rows[:HEAD_ROWS]]
    at = find_header(Path(f"{path}, sheet {sheet!r}"), head, layout)
    header, above = (numbered(len(rows[0])), 0) if at is None else (head[at], at + 1)
    index = range(above + 1, len(rows) + 1)
    cells = pd.DataFrame(rows[above:], index, range(len(header)), dtype=object)
    cells = cells.mask(cells == "", None).infer_objects()
    return Grid(
        path,
        "workbook",
        header,
        cells,
        sheet=sheet,
        other_sheets=others,
        header_row=above,
        content=content,
    )


def _unpacked(path: Path) -> io.BytesIO:
    """The file in memory, if it is within the limits.

    Python unpacks an archive, since calamine refuses one whose two records of a part's time
    differ, which Excel and pandas accept.
    """
    from openpyxl.utils import column_index_from_string

    with path.open("rb") as file:
        start = file.read(len(_XLS_START))
    # An .xls file keeps its theme in an archive, so the whole file can pass for one.
    if start == _XLS_START or not zipfile.is_zipfile(path):
        check_size(path, path.stat().st_size, "bytes when unpacked")
        if start not in (b"", _XLS_START, _ARCHIVE_START):
            raise InputError(f"{path} is text, not a workbook; rename it, as to {path.stem}.csv")
        return io.BytesIO(path.read_bytes())
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(unpacked := io.BytesIO(), "w") as copy:
        check_size(path, sum(part.file_size for part in archive.infolist()), "bytes when unpacked")
        for name in archive.namelist():
            copy.writestr(name, part := archive.read(name))
            # The reader holds every cell from the first to the last, even the empty ones between.
            if last := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part[:4096]):
                size = column_index_from_string(last[1].decode()) * int(last[2])
                check_size(path, size, "cells in a sheet")
    unpacked.seek(0)
    return unpacked
