"""Writing a user's table back, with some columns set and all other cells as they were.

One rule holds for every format: what is written reads back as it was, or one line says what could
not be kept.
"""

import csv
import json
import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import partial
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
from lsgc_cli.tables.workbook_writer import (
    check_fits_in_sheet,
    note_lost_surroundings,
    write_workbook,
)

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
"""The suffixes of the outputs that are written as separated text."""
_NESTING_SUFFIXES = (".parquet", *JSON_LINES)
"""The suffixes of the outputs whose cells can hold lists and objects."""
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", *_NESTING_SUFFIXES)
"""The suffixes of all outputs that can be written."""
_PERCENTAGE_DECIMALS = 12
"""The most decimals of a percentage that a workbook stored as a fraction, as `Number` rounds it."""


def check_output(table: Table, path: Path) -> None:
    """Raise an error if the table could not be written to `path`. Call it before any long work."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: the name must end in {' or '.join(SUFFIXES)}")
    if path.suffix.lower() == ".xlsx":
        check_fits_in_sheet(table.raw, path)


def write_table(
    table: Table,
    path: Path,
    columns: Mapping[str, Any],
    hidden: Mapping[str, bool] | None = None,
    rows: RowChanges | None = None,
    before_replacing: Callable[[Path], None] | None = None,
    tags: TagFormat | None = None,
) -> str:
    """Copy the table to `path`, in the format that its suffix asks for, and set some columns.

    Parameters
    ----------
    table : Table
    path : Path
    columns : mapping
        For the name of each column to set, a value for each row of `table.cells`. None leaves a
        cell as it is, and "" empties it. A column that the table lacks is added at the right.
        Labels are given as text, and take the type and the spelling that they have elsewhere in
        their column.
    hidden : mapping or None
        For a column's name, whether a workbook hides it or shows it.
    rows : RowChanges or None
        Rows to take out and to add.
    before_replacing : callable or None
        It is given the finished temporary file just before that replaces `path`, and may raise an
        error to prevent the replacement.
    tags : TagFormat or None
        How the labels hold tags, if they do. JSON and Parquet then get the labels and guesses as
        lists, unless the table is itself such a file and has its labels as text.

    Returns
    -------
    str
        One line on what could not be kept, or "" if nothing was lost.
    """
    check_output(table, path)
    draft = _make_draft(table, path, columns, are_tags=tags is not None)
    draft.hidden = {
        draft.names.index(name): hide
        for name, hide in (hidden or {}).items()
        if name in draft.names
    }
    if rows:
        draft.change_rows(rows)
    if tags and path.suffix.lower() in _NESTING_SUFFIXES and not _keeps_labels_as_text(table):
        draft.put_in_lists([table.label, table.record_columns.names.guess], tags)
    for name, other_tags in table.other_tags.items():
        # The journal may have had answers for another column, which come as text.
        if name in columns and holds(draft.merged(draft.names.index(name)), list):
            draft.put_in_lists([name], other_tags)
    _write(draft, path, None if table.is_folder else table.layout.encoding, before_replacing)
    return draft.describe_losses()


def cells_for(table: Table, path: Path) -> pd.DataFrame:
    """Return a table's cells, by the names of their columns, as they would be written to `path`."""
    draft = _make_draft(table, path, {})
    get_column = (
        draft.as_text_column if path.suffix.lower() in TEXT_SUFFIXES else draft.as_typed_column
    )
    columns = {name: get_column(at) for at, name in enumerate(draft.names) if name}
    return pd.DataFrame(columns).loc[table.cells.index]


def _keeps_labels_as_text(table: Table) -> bool:
    """Return whether a file that could hold its labels as lists holds them as text."""
    can_nest = table.raw.form in ("json", "parquet")
    return can_nest and not table.has_label_lists and any(table.record_columns.record.labels)


def _make_draft(
    table: Table, path: Path, columns: Mapping[str, Any], are_tags: bool = False
) -> Draft:
    """Return the draft for `path`, with the changes that a new place or format needs.

    A folder's paths become relative to the output, and a workbook's percentages become text.
    """
    if table.is_folder:
        start = relative_path(table.path.resolve(), path.resolve().parent)
        paths = [Path(start, inside).as_posix() for inside in table.cells["path"]]
        columns = {"path": paths, **columns}
    if table.raw.form == "workbook" and path.suffix.lower() != ".xlsx":
        columns = {**dict(_percentages_as_shown(table)), **columns}
    return Draft.of(table, columns, path.suffix.lower() in _NESTING_SUFFIXES, are_tags)


def _percentages_as_shown(table: Table) -> Iterator[tuple[str, list[str | None]]]:
    """Yield each column of percentages with text such as "31%" for its stored numbers, else None.

    A workbook stores 31% as 0.31, which in any other file would not fit beside "62%".
    """
    for name, column in table.schema.columns.items():
        if isinstance(column, Number) and column.is_percentage and name in table.cells:
            written = WrittenNumbers(table.cells[name])
            values = column.read(written).values.mask(np.isnan(written.stored))
            show = partial(column.show, decimals=_PERCENTAGE_DECIMALS, trims=True)
            yield name, [None if np.isnan(value) else show(value) for value in values]


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a frame that lsgc made itself, in the format that the suffix of `path` asks for."""
    raw = RawTable.of_frame(path, "frame", frame)
    _write(Draft(raw, raw.header), path, None)


def separator_for(raw: RawTable, path: Path, decimal: str | None) -> str:
    """Return the separator for a text file at `path`: the input's own, if it suits the suffix."""
    suffix = path.suffix.lower()
    if suffix in (".tsv", ".tab") or (suffix == ".txt" and not raw.separator):
        return "\t"
    if suffix == ".csv" and raw.separator in (None, "\t", " "):
        return ";" if decimal == "," else ","
    return str(raw.separator)


def _write(
    draft: Draft,
    path: Path,
    encoding: str | None,
    before_replacing: Callable[[Path], None] | None = None,
) -> None:
    """Write a draft to a temporary file in the format of `path`, and then rename it to `path`."""
    suffix = path.suffix.lower()
    has_titles = draft.raw.preamble.strip("\ufeff\r\n ") != ""
    if has_titles and suffix not in TEXT_SUFFIXES:
        draft.note_loss("the rows above the header are left out")
    if suffix != ".xlsx":
        note_lost_surroundings(draft)
    with replacing(path) as temporary:
        try:
            if suffix == ".parquet":
                _write_parquet(draft, temporary)
            elif suffix == ".xlsx":
                write_workbook(draft, temporary)
            elif suffix in JSON_LINES:
                _write_json_lines(draft, temporary)
            else:
                separator = separator_for(draft.raw, path, draft.decimal)
                _write_text(draft, temporary, separator, encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise InputError(f"{path}: its encoding cannot hold {character!r}") from None
        if before_replacing:
            before_replacing(temporary)


class _UnixLines:
    """Wraps a file for `csv.writer`, and ends each row in LF in place of CR LF.

    The writer cannot simply be told to use LF, since it quotes a cell with a carriage return only
    if its own lines end in one.
    """

    def __init__(self, file: TextIO) -> None:
        self._write = file.write

    def write(self, line: str) -> None:
        self._write(line[:-2] + "\n")


def _write_text(draft: Draft, path: Path, separator: str, encoding: str | None) -> None:
    """Write CSV or TSV, with an apostrophe before any new text that looks like a formula."""
    raw = draft.raw
    header = pd.Series(draft.header, dtype=TEXT)
    columns = [draft.as_text_column(at) for at in range(len(header))]
    if raw.form == "text":
        # Text that the user's own file holds already is left as it is.
        existing: set[str] = set()
        for at in draft.changes.keys() & set(raw.cells):
            existing.update(as_text(raw.cells[at]).unique())
        for at in draft.changes:
            columns[at] = _guard_formulas(draft, columns[at], at, spared=existing)
    else:
        columns = [_guard_formulas(draft, column, at) for at, column in enumerate(columns)]
        header = _guard_formulas(draft, header, None)
        for at, column in raw.cells.items():
            if any(isinstance(cell, list | dict | bytes) for cell in column.dropna()[:1].tolist()):
                draft.note_loss("lists and other nested values become text", at)
    # Between spaces, only quotes keep an empty cell in its place.
    quoting: Any = csv.QUOTE_ALL if separator == " " else csv.QUOTE_MINIMAL
    with path.open("w", encoding=encoding or "utf-8", newline="") as file:
        file.write(raw.preamble)
        writer = csv.writer(_UnixLines(file), delimiter=separator, quoting=quoting)
        writer.writerow(header)
        writer.writerows(rows_of(columns))


def _guard_formulas(draft: Draft, text: pd.Series, at: int | None, spared: Any = ()) -> pd.Series:
    """Put an apostrophe before each cell such as "=A1" that is not among the `spared` texts.

    CSV has no types, so a spreadsheet would run such a cell. The change is noted as a loss in the
    column at the position `at`.
    """
    is_formula = text.str.match(FORMULA)
    if is_formula.any():  # Most columns have none, and need not be stripped.
        is_formula = is_formula & ~text.str.strip().isin(spared)
    if not is_formula.any():
        return text
    draft.note_loss("text that looks like a formula gets a leading '", at)
    return text.mask(is_formula, "'" + text)


def _write_json_lines(draft: Draft, path: Path) -> None:
    """Write an object on a line for each row. A gap becomes null."""

    def storable(value: Any, at: int) -> Any:
        """Return a value of the column at this position in the types that JSON has."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, list):
            return [storable(part, at) for part in value]
        if isinstance(value, dict):
            return {key: storable(part, at) for key, part in value.items()}
        if pd.isna(value) is True:
            return None
        if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
            return value
        draft.note_loss("dates and other values that JSON lacks become text", at)
        return str(value)

    names = draft.unique_header()
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in rows_of([draft.as_typed_column(at) for at in range(len(names))]):
            record = {names[at]: storable(value, at) for at, value in enumerate(row)}
            file.write(json.dumps(record, ensure_ascii=False) + "\n")


def _write_parquet(draft: Draft, path: Path) -> None:
    """Write Parquet. If the input was Parquet, its unchanged columns are copied exactly."""
    from pyarrow import parquet

    source = pa.table({}) if draft.raw.arrow is None else draft.raw.arrow
    fields = list(source.schema)
    arrays = list(source.columns)
    retyped = set()
    for at, name in enumerate(draft.unique_header()):
        if at >= source.num_columns:
            arrays.append(_to_arrow(draft, at, None))
            fields.append(pa.field(name, arrays[at].type))
        elif at in draft.changes:
            arrays[at] = _to_arrow(draft, at, fields[at].type)
            if arrays[at].type != fields[at].type:
                retyped.add(fields[at].name)
            fields[at] = fields[at].with_type(arrays[at].type).with_nullable(True)
    schema = pa.schema(fields, _metadata_without(source.schema, retyped))
    parquet.write_table(pa.Table.from_arrays(arrays, schema=schema), path)


def _metadata_without(schema: pa.Schema, retyped: set[str]) -> dict[bytes, bytes]:
    """Return a schema's metadata without what Spark and pandas noted of these columns' types."""
    metadata = dict(schema.metadata or {})
    if not retyped:
        return metadata
    metadata.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
    if notes := schema.pandas_metadata:
        notes["columns"] = [
            column for column in notes["columns"] if column.get("field_name") not in retyped
        ]
        metadata[b"pandas"] = json.dumps(notes).encode()
    return metadata


def _to_arrow(draft: Draft, at: int, old_type: pa.DataType | None) -> pa.Array:
    """Return a column in its old type, or else in the type that pyarrow infers, or else as text."""
    column = draft.as_typed_column(at)
    if old_type is not None and pa.types.is_decimal(old_type):
        column = column.map(lambda cell: Decimal(repr(cell)) if type(cell) is float else cell)
    # Given mixed types, pyarrow would make a number of True, and a midnight of a day.
    types = {type(cell) for cell in column.dropna()} if column.dtype == object else set()
    is_mixed = len(types - {int}) > 1 or types == {int, bool}
    if not is_mixed:
        for arrow_type in (old_type, None):
            try:
                array = pa.array(column, arrow_type, from_pandas=True)
            except (pa.ArrowException, TypeError, OverflowError):
                continue
            if "struct<>" not in str(array.type):  # Parquet has no type for an empty object.
                return array
    if at not in draft.changes:
        draft.note_loss("a column of mixed types, or of empty objects, becomes text", at)
    return pa.array(column.map(cell_text).mask(column.isna(), None), pa.string())
