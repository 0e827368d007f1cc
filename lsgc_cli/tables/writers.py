"""Writing a user's table back, with some columns set and all other cells as they were.

One rule holds for every format: what is written reads back as it was, or one line says what could
not be kept.
"""

import csv
import json
import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa

from lsgc_cli.columns.cells import FORMULA, TEXT, as_text, cell_text, holds
from lsgc_cli.columns.number import Number
from lsgc_cli.columns.written_numbers import WrittenNumbers
from lsgc_cli.errors import InputError
from lsgc_cli.files import relative_path, replacing
from lsgc_cli.tables.draft import Draft, RowChanges, rows_of
from lsgc_cli.tables.json_files import JSON_LINES
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.table import Table
from lsgc_cli.tables.tags import TagFormat
from lsgc_cli.tables.workbook_writer import check_fits, lose_surroundings, write_workbook

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_NESTING_SUFFIXES = (".parquet", *JSON_LINES)
"""The formats whose cells can hold lists and objects."""
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", *_NESTING_SUFFIXES)


def check_output(table: Table, path: Path) -> None:
    """Refuse, before the work, a file that could not hold the table."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: the name must end in {' or '.join(SUFFIXES)}")
    if path.suffix.lower() == ".xlsx":
        check_fits(table.grid, path)


def write_table(
    table: Table,
    path: Path,
    columns: Mapping[str, Any],
    hidden: Mapping[str, bool] | None = None,
    rows: RowChanges | None = None,
    before_replacing: Callable[[Path], None] | None = None,
    tags: TagFormat | None = None,
) -> str:
    """Copy the table to `path`, in the format that its name asks for, and set some columns.

    Each of `columns` has a value for each row of `table.cells`: None leaves the cell, and empty
    text empties it. A column that the table lacks is added at the right. Labels are given as
    text, and take the type and the spelling that they have elsewhere in their column. A workbook
    hides or shows the columns in `hidden`. `before_replacing` is given the finished file just
    before that takes the place of `path`, and may raise to prevent it. With `tags`, JSON and
    Parquet get the labels and the guesses as lists, unless the table is such a file and has text.

    Returns a line on what could not be kept, or empty text.
    """
    check_output(table, path)
    draft = _draft(table, path, columns, are_tags=tags is not None)
    draft.hidden = {
        draft.names.index(name): hide
        for name, hide in (hidden or {}).items()
        if name in draft.names
    }
    if rows:
        draft.change_rows(rows)
    if tags and path.suffix.lower() in _NESTING_SUFFIXES and not _avoids_lists(table):
        draft.put_in_lists([table.label, table.own.names.guess], tags)
    for name, other_tags in table.other_tags.items():
        # The journal may have had answers for another column, which come as text.
        if name in columns and holds(draft.merged(draft.names.index(name)), list):
            draft.put_in_lists([name], other_tags)
    _write(draft, path, None if table.is_folder else table.layout.encoding, before_replacing)
    return draft.loss()


def cells_for(table: Table, path: Path) -> pd.DataFrame:
    """A table's cells, by the names of their columns, as they would be written to this file."""
    draft = _draft(table, path, {})
    form = draft.printed if path.suffix.lower() in TEXT_SUFFIXES else draft.typed
    columns = {name: form(at) for at, name in enumerate(draft.names) if name}
    return pd.DataFrame(columns).loc[table.cells.index]


def _avoids_lists(table: Table) -> bool:
    """Whether a file that could hold its labels as lists holds them as text."""
    can_nest = table.grid.form in ("json", "parquet")
    return can_nest and not table.has_label_lists and any(table.own.record.labels)


def _draft(table: Table, path: Path, columns: Mapping[str, Any], are_tags: bool = False) -> Draft:
    if table.is_folder:
        start = relative_path(table.path.resolve(), path.resolve().parent)
        paths = [Path(start, inside).as_posix() for inside in table.cells["path"]]
        columns = {"path": paths, **columns}
    if table.grid.form == "workbook" and path.suffix.lower() != ".xlsx":
        columns = {**dict(_percentages_as_shown(table)), **columns}
    return Draft.of(table, columns, path.suffix.lower() in _NESTING_SUFFIXES, are_tags)


def _percentages_as_shown(table: Table) -> Iterator[tuple[str, list[str | None]]]:
    """A workbook stores 31% as 0.31, which in any other file would not fit beside "62%"."""
    for name, column in table.schema.columns.items():
        if isinstance(column, Number) and column.is_percentage and name in table.cells:
            written = WrittenNumbers(table.cells[name])
            values = column.read(written).values.mask(np.isnan(written.stored))
            yield name, [None if np.isnan(v) else column.show(v, 12, trims=True) for v in values]


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a frame of our own making, in the format that the name of `path` asks for."""
    grid = RawTable.of_frame(path, "frame", frame)
    _write(Draft(grid, grid.header), path, None)


def separator_for(grid: RawTable, path: Path, decimal: str | None) -> str:
    """The separator of a text file at `path`: the grid's own, if it suits the name."""
    own, suffix = grid.separator, path.suffix.lower()
    if suffix in (".tsv", ".tab") or (suffix == ".txt" and not own):
        return "\t"
    if suffix == ".csv" and own in (None, "\t", " "):
        return ";" if decimal == "," else ","
    return str(own)


def _write(
    draft: Draft,
    path: Path,
    encoding: str | None,
    before_replacing: Callable[[Path], None] | None = None,
) -> None:
    grid, suffix = draft.grid, path.suffix.lower()
    if grid.preamble.strip("\ufeff\r\n ") and suffix not in TEXT_SUFFIXES:
        draft.lose("the rows above the header are left out")
    if suffix != ".xlsx":
        lose_surroundings(draft)
    with replacing(path) as temporary:
        try:
            if suffix == ".parquet":
                _write_parquet(draft, temporary)
            elif suffix == ".xlsx":
                write_workbook(draft, temporary)
            elif suffix in JSON_LINES:
                _write_json_lines(draft, temporary)
            else:
                _write_text(draft, temporary, separator_for(grid, path, draft.decimal), encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise InputError(f"{path}: its encoding cannot hold {character!r}") from None
        if before_replacing:
            before_replacing(temporary)


class _UnixLines:
    """The csv module quotes a carriage return only if its own lines end in one."""

    def __init__(self, file: TextIO) -> None:
        self._write = file.write

    def write(self, line: str) -> None:
        self._write(line[:-2] + "\n")


def _write_text(draft: Draft, path: Path, separator: str, encoding: str | None) -> None:
    grid, header = draft.grid, pd.Series(draft.header, dtype=TEXT)
    columns = [draft.printed(at) for at in range(len(header))]
    if grid.form == "text":
        # What the user's file has already is the user's affair.
        present = {
            cell
            for at in draft.changes.keys() & {*grid.cells}
            for cell in as_text(grid.cells[at]).unique()
        }
        for at in draft.changes:
            columns[at] = _guarded(draft, columns[at], at, present)
    else:
        columns = [_guarded(draft, column, at) for at, column in enumerate(columns)]
        header = _guarded(draft, header, None)
        for at, column in grid.cells.items():
            if any(isinstance(cell, list | dict | bytes) for cell in column.dropna()[:1].tolist()):
                draft.lose("lists and other nested values become text", at)
    # Between spaces, only quotes keep an empty cell in its place.
    quoting: Any = csv.QUOTE_ALL if separator == " " else csv.QUOTE_MINIMAL
    with path.open("w", encoding=encoding or "utf-8", newline="") as file:
        file.write(grid.preamble)
        writer = csv.writer(_UnixLines(file), delimiter=separator, quoting=quoting)
        writer.writerow(header)
        writer.writerows(rows_of(columns))


def _guarded(draft: Draft, text: pd.Series, at: int | None, spared: Any = ()) -> pd.Series:
    """CSV has no types, so a spreadsheet would run text that looks like a formula."""
    formulas = text.str.match(FORMULA)
    if not formulas.any() or not (formulas := formulas & ~text.str.strip().isin(spared)).any():
        return text
    draft.lose("text that looks like a formula gets a leading '", at)
    return text.mask(formulas, "'" + text)


def _write_json_lines(draft: Draft, path: Path) -> None:
    def storable(value: Any, at: int) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, list):
            return [storable(part, at) for part in value]
        if isinstance(value, dict):
            return {key: storable(part, at) for key, part in value.items()}
        if pd.isna(value) is True:
            return None
        if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
            return value
        draft.lose("dates and other values that JSON lacks become text", at)
        return str(value)

    names = draft.distinct_names()
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in rows_of([draft.typed(at) for at in range(len(names))]):
            record = {names[at]: storable(value, at) for at, value in enumerate(row)}
            file.write(json.dumps(record, ensure_ascii=False) + "\n")


def _write_parquet(draft: Draft, path: Path) -> None:
    from pyarrow import parquet

    source = pa.table({}) if draft.grid.arrow is None else draft.grid.arrow
    fields, arrays, retyped = list(source.schema), list(source.columns), set()
    for at, name in enumerate(draft.distinct_names()):
        if at >= source.num_columns:
            arrays.append(_arrow(draft, at, None))
            fields.append(pa.field(name, arrays[at].type))
        elif at in draft.changes:
            arrays[at] = _arrow(draft, at, fields[at].type)
            retyped |= {fields[at].name} if arrays[at].type != fields[at].type else set()
            fields[at] = fields[at].with_type(arrays[at].type).with_nullable(True)
    metadata = dict(source.schema.metadata or {})
    if retyped:
        metadata.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
    if retyped and (notes := source.schema.pandas_metadata):
        notes["columns"] = [c for c in notes["columns"] if c.get("field_name") not in retyped]
        metadata[b"pandas"] = json.dumps(notes).encode()
    parquet.write_table(pa.Table.from_arrays(arrays, schema=pa.schema(fields, metadata)), path)


def _arrow(draft: Draft, at: int, kind: pa.DataType | None) -> pa.Array:
    """The column in the type that it had or, failing that, in one that can hold all its cells."""
    column = draft.typed(at)
    if kind is not None and pa.types.is_decimal(kind):
        column = column.map(lambda cell: Decimal(repr(cell)) if type(cell) is float else cell)
    # Left to itself, pyarrow would make a number of True, and a midnight of a day.
    types = {type(cell) for cell in column.dropna()} if column.dtype == object else set()
    for attempt in (kind, None) if len(types - {int}) <= 1 and types != {int, bool} else ():
        try:
            array = pa.array(column, attempt, from_pandas=True)
        except (pa.ArrowException, TypeError, OverflowError):
            continue
        if "struct<>" not in str(array.type):  # Parquet has no type for an empty object.
            return array
    if at not in draft.changes:
        draft.lose("a column of mixed types, or of empty objects, becomes text", at)
    return pa.array(column.map(cell_text).mask(column.isna(), None), pa.string())
