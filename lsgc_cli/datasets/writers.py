"""Writing a user's table back, with some columns set and all other cells as they were."""

import csv
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lsgc_cli.datasets.grid import Grid, plain
from lsgc_cli.datasets.readers import PARQUET, format_of, reading
from lsgc_cli.datasets.table import Table
from lsgc_cli.encoding.cells import as_text, cell_text
from lsgc_cli.errors import InputError
from lsgc_cli.files import replacing

SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".parquet")

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_FORMULA = r"=.|[-+@].*(\w\(|\|)"
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_CHUNK_VALUES = 500_000

log = logging.getLogger(__name__)

Changes = dict[int, pd.Series]
"""For a column's position, its new cells by row number. None empties a cell."""


def check_output(table: Table, path: Path) -> None:
    """Refuse, before the work, a file that could not hold the table."""
    n_rows, width = table.grid.cells.shape
    if path.suffix.lower() != ".xlsx":
        return
    texts = (as_text(column) for _, column in table.grid.cells.items() if column.dtype.kind == "O")
    longest = max((text.str.len().max() for text in texts), default=0)
    if n_rows >= _SHEET_ROWS or width >= _SHEET_COLUMNS or longest > _CELL_CHARACTERS:
        raise InputError(
            f"{path}: a sheet holds at most {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and "
            f"{_CELL_CHARACTERS:,} characters in a cell; write CSV or Parquet"
        )


def write_table(table: Table, path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    """Copy the table to `path`, in the format that its name asks for, and set some columns.

    Each of `columns` has a value for each row of `table.cells`: None leaves the cell, and empty
    text empties it. A column that the table lacks is added at the right. Labels are given as
    text, and take the type and the spelling that they have elsewhere in their column.
    """
    check_output(table, path)
    header, names, changes = list(table.grid.header), list(table.names), {}
    for name, values in columns.items():
        if name not in names:
            header.append(name)
            names.append(name)
        cells = pd.Series(list(values), table.cells.index, object).dropna()
        cells = _as_in_column(cells, table.cells.get(name)) if name == table.label else cells
        changes[names.index(name)] = cells.mask(cells == "", None)
    if table.path.is_dir():
        start = os.path.relpath(table.path.resolve(), path.resolve().parent)
        changes[0] = table.cells["path"].map(lambda inside: Path(start, inside).as_posix())
    grid, suffix = table.grid, path.suffix.lower()
    with replacing(path) as temporary:
        try:
            if suffix == ".parquet":
                _write_parquet(grid, header, changes, table.decimal, temporary)
            elif suffix == ".xlsx":
                _write_workbook(grid, header, changes, table.decimal, temporary)
            else:
                separator = _separator(grid.separator, suffix, table.decimal)
                _write_text(table, header, changes, separator, temporary)
        except UnicodeEncodeError as error:
            raise InputError(f"{path}: {error}") from None


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a frame of our own making, in the format that the name of `path` asks for."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            frame.to_parquet(file, index=False)
        elif path.suffix.lower() == ".xlsx":
            grid = Grid(path, list(frame), frame.set_axis(range(frame.shape[1]), axis=1))
            _write_workbook(grid, grid.header, {}, None, temporary)
        else:
            frame.to_csv(file, index=False, sep=_separator(None, path.suffix.lower(), None))


def _as_in_column(labels: pd.Series, column: pd.Series | None) -> pd.Series:
    if column is None:
        return labels
    first = as_text(column).drop_duplicates()[::-1]
    known = {
        plain(text): text if isinstance(column[row], str) else column[row]
        for row, text in first.items()
    }
    if column.dtype.kind in "iuf":
        new = pd.Series(sorted(set(labels) - set(known)), dtype=object)
        known |= dict(zip(new, _typed(new, "."), strict=True))
    return pd.Series([label and known.get(label, label) for label in labels], labels.index, object)


def _merged(grid: Grid, at: int, changes: Changes) -> pd.Series:
    """A column of the output."""
    column = grid.cells.get(at, pd.Series(None, grid.cells.index, object))
    if at in changes:
        column = column.astype(object)
        column[changes[at].index] = changes[at]
    return column


def _rows(columns: list[pd.Series]) -> Iterator[tuple[Any, ...]]:
    step = 1 + _CHUNK_VALUES // len(columns)
    for start in range(0, len(columns[0]), step):
        yield from zip(*(c.iloc[start : start + step].tolist() for c in columns), strict=True)


def _typed(column: pd.Series, decimal: str | None) -> pd.Series:
    """Cells of a text file as numbers, if the whole column can be without losing a digit."""
    text = as_text(column)
    number = rf"-?(0|[1-9]\d{{0,14}})([{decimal or '.'}]\d+)?([eE][+-]?\d\d?)?"
    if not (text.str.fullmatch(number) | (text == "")).all():
        return column.mask(text == "", None)
    whole = text.str.fullmatch(r"-?\d*").all()
    text = text.mask(text == "").str.replace(",", ".")
    return text.astype("int64[pyarrow]" if whole else "float64[pyarrow]")


def _typed_columns(
    grid: Grid, width: int, changes: Changes, decimal: str | None
) -> list[pd.Series]:
    if not grid.separator:
        return [_merged(grid, at, changes) for at in range(width)]
    changes = {at: _printed(cells, decimal) for at, cells in changes.items()}
    return [_typed(_merged(grid, at, changes), decimal) for at in range(width)]


def _printed(cells: pd.Series, decimal: str | None) -> pd.Series:
    def text(cell: Any) -> str:
        printed = cell_text(cell)
        return printed.replace(".", decimal or ".") if isinstance(cell, float) else printed

    return cells.astype(object).map(text)


def _separator(own: str | None, suffix: str, decimal: str | None) -> str:
    if suffix in (".tsv", ".tab") or (suffix == ".txt" and not own):
        return "\t"
    if suffix == ".csv" and own in (None, "\t", " "):
        return ";" if decimal == "," else ","
    return str(own)


def _write_text(
    table: Table, header: list[str], changes: Changes, separator: str, path: Path
) -> None:
    grid = table.grid
    columns = [_merged(grid, at, changes) for at in range(len(header))]
    for at, column in enumerate(columns):
        if at in changes or not grid.separator:
            columns[at] = _printed(column, table.decimal)
    if not grid.separator:
        columns = [_defused(column) for column in columns]
        header = _defused(pd.Series(header)).tolist()
    # Between spaces, only quotes keep an empty cell in its place.
    quoting: Any = csv.QUOTE_ALL if separator == " " else csv.QUOTE_MINIMAL
    with path.open("w", encoding=table.layout.encoding or "utf-8", newline="") as file:
        file.write(grid.preamble)
        writer = csv.writer(file, delimiter=separator, lineterminator="\n", quoting=quoting)
        writer.writerow(header)
        writer.writerows(_rows(columns))


def _defused(text: pd.Series) -> pd.Series:
    """CSV has no types, so a spreadsheet would run text that looks like a formula."""
    formulas = text.str.match(f"({_FORMULA})")
    if formulas.any():
        log.warning(
            "%r looks like a formula, so such text gets a leading '", text[formulas].iloc[0]
        )
    return text.mask(formulas, "'" + text)


def _write_parquet(
    grid: Grid, header: list[str], changes: Changes, decimal: str | None, path: Path
) -> None:
    from pyarrow import parquet

    source = parquet.read_table(grid.path) if format_of(grid.path) in PARQUET else pa.table({})
    arrays, names = list(source.columns), list(source.column_names)
    metadata = source.schema.metadata
    for at, column in enumerate(_typed_columns(grid, len(header), changes, decimal)):
        if at >= source.num_columns:
            arrays.append(_arrow(column))
            names.append(header[at] if header.index(header[at]) == at else f"{header[at]}_{at + 1}")
        elif at in changes:
            kind, arrays[at] = arrays[at].type, _arrow(column, arrays[at].type)
            metadata = metadata if arrays[at].type == kind else None  # It holds pandas' types.
    parquet.write_table(pa.table(arrays, names).replace_schema_metadata(metadata), path)


def _arrow(column: pd.Series, kind: pa.DataType | None = None) -> pa.Array:
    """The column in the type that it had or, failing that, in one that can hold all its cells."""
    for attempt in (kind, None):
        try:
            return pa.array(column, attempt, from_pandas=True)
        except (pa.ArrowException, TypeError):
            continue
    return pa.array(column.map(cell_text).mask(column.isna(), None), pa.string())


def _write_workbook(
    grid: Grid, header: list[str], changes: Changes, decimal: str | None, path: Path
) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if grid.header_row and format_of(grid.path) in (".xlsx", ".xlsm"):
        _edited_workbook(grid, header, changes).save(path)
        return
    book = Workbook(write_only=True)
    sheet = book.create_sheet(grid.sheet)
    sheet.append([_put(WriteOnlyCell(sheet), name) for name in header])
    for values in _rows(_typed_columns(grid, len(header), changes, decimal)):
        sheet.append([_put(WriteOnlyCell(sheet), value) for value in values])
    book.save(path)


def _edited_workbook(grid: Grid, header: list[str], changes: Changes) -> Any:
    """The user's own workbook, with its styles and other sheets, and with the changes made."""
    from openpyxl import load_workbook

    with reading(grid.path):
        book = load_workbook(grid.path)
    sheet = book[grid.sheet]
    for merged in list(sheet.merged_cells.ranges):
        changed = any(merged.min_col <= at + 1 <= merged.max_col for at in changes)
        if changed and merged.max_row >= grid.header_row:
            sheet.unmerge_cells(merged.coord)
    # openpyxl saves a formula without its value, and the table must be readable again as it is.
    for at, column in grid.cells.items():
        for row, value in column.dropna().items():
            if (cell := sheet.cell(row, at + 1)).data_type == "f":
                _put(cell, value)
    for at in range(len(grid.header), len(header)):
        _put(sheet.cell(grid.header_row, at + 1), header[at])
    for at, cells in changes.items():
        for row, value in cells.items():
            _put(sheet.cell(row, at + 1), value)
    return book


def _put(cell: Any, value: Any) -> Any:
    """Set a workbook's cell. Text stays text, and what a cell has no type for becomes text."""
    value = value.item() if isinstance(value, np.generic) else value
    storable = isinstance(value, float | Decimal | date | time | timedelta) or (
        isinstance(value, int) and abs(value) < 10**15
    )
    if pd.isna(value) is True:
        cell.value = None
    elif storable and not getattr(value, "tzinfo", None):
        cell.value = value
    else:
        # Workbooks have this escape for the control characters that XML forbids.
        cell.value = _CONTROL.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
        cell.data_type = "s"
    return cell
