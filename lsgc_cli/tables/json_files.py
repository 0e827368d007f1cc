"""Reading JSON: an array of objects, or an object on each line."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd

from lsgc_cli.columns.cells import TEXT
from lsgc_cli.errors import InputError
from lsgc_cli.tables.limits import check_size
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.sources import BYTE_ORDER_MARK, count_lines, open_text

JSON_LINES = (".jsonl", ".ndjson")
JSON = (".json", *JSON_LINES)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TABLE_FORMS = 'a table is an array of objects, as in [{"text": "..."}], or an object on each line'


def read_json(path: Path, suffix: str, encoding: str | None) -> RawTable:
    """A row for each object. Its number is that of its line, or its position in the array."""
    n_rows = count_lines(path, "bytes of JSON")
    with open_text(path, encoding) as file:
        opening = []
        for line in file:
            opening.append(line.lstrip(BYTE_ORDER_MARK))
            if opening[-1].strip():
                break
        if opening and opening[-1].lstrip().startswith("["):
            array = _read_array(path, "".join([*opening, file.read()]))
            return _grid(path, enumerate(array, 1), len(array))
        grid = _grid(path, _read_lines(path, chain(opening, file)), n_rows)
    if suffix not in JSON_LINES and len(grid.cells) == 1:
        raise InputError(f"{path} holds a single JSON object; {_TABLE_FORMS}")
    return grid


def _read_array(path: Path, text: str) -> list[Any]:
    n_objects = count(1)

    def counted(record: dict[str, Any]) -> dict[str, Any]:
        check_size(path, next(n_objects), "objects in a JSON array")
        return record

    try:
        array = json.loads(text, object_hook=counted)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not one whole JSON array ({error}); {_TABLE_FORMS}") from None
    for number, record in enumerate(array if _SURROGATE.search(text) else [], 1):
        _refuse_half_characters(path, number, record)
    return array


def _read_lines(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            # Files that were joined end to end may each have brought a byte-order mark.
            record = json.loads(line.lstrip(BYTE_ORDER_MARK))
        except ValueError:
            raise _no_object(path, number) from None
        if _SURROGATE.search(line):
            _refuse_half_characters(path, number, record)
        yield number, record


def _refuse_half_characters(path: Path, number: int, record: Any) -> None:
    """JSON writes an emoji as two escapes, and a text that was cut short may end between them."""
    try:
        json.dumps(record, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        half = json.dumps(error.object[error.start]).strip('"')
        raise InputError(f"{path}: row {number} has half a character, {half}; remove it") from None


def _no_object(path: Path, number: int) -> InputError:
    return InputError(f"{path}: row {number} is not a whole JSON object; {_TABLE_FORMS}")


def _grid(path: Path, rows: Iterable[tuple[int, Any]], n_rows: int) -> RawTable:
    """`n_rows` is known in advance, so that too many columns are refused as soon as they appear."""
    records, names = {}, dict[str, None]()
    for number, record in rows:
        if not isinstance(record, dict):
            raise _no_object(path, number)
        records[number] = record
        names.update(dict.fromkeys(record))
        check_size(path, n_rows * len(names))
    if not names:
        raise InputError(f"{path}: found no rows; {_TABLE_FORMS}")
    columns = [_column([record.get(name) for record in records.values()]) for name in names]
    cells = pd.DataFrame(dict(enumerate(columns))).set_axis(list(records))
    return RawTable(path, "json", list(names), cells)


def _column(values: list[Any]) -> pd.Series:
    """Values of one simple type get that type, with gaps. Any others stay as they are."""
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {str}:
        return pd.Series(values, dtype=TEXT)
    exact = all(abs(value) < 2**53 for value in values if type(value) is int)
    if kinds in ({int}, {float}) and exact:
        return pd.Series(values, dtype="Float64" if float in kinds else "Int64")
    return pd.Series(values, dtype=object)
