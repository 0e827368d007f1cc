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
"""The suffixes of the files that have an object on each line."""
JSON = (".json", *JSON_LINES)
"""The suffixes of all JSON files."""
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
r"""Matches the start of the escape for half a character, such as "\ud83d", the first of 😀."""
_TABLE_FORMS = 'a table is an array of objects, as in [{"text": "..."}], or an object on each line'
"""The advice that ends the errors about a file's structure."""


def read_json(path: Path, suffix: str, encoding: str | None) -> RawTable:
    """Read a row from each object. Its number is that of its line, or its place in the array.

    The first character tells an array from JSON lines. `suffix` only decides whether a file with a
    single object is accepted, as it is under a suffix of JSON lines.
    """
    n_rows = count_lines(path, "bytes of JSON")
    with open_text(path, encoding) as file:
        opening = []  # The lines up to the first that is not blank.
        for line in file:
            opening.append(line.lstrip(BYTE_ORDER_MARK))
            if opening[-1].strip():
                break
        if opening and opening[-1].lstrip().startswith("["):
            array = _read_array(path, "".join([*opening, file.read()]))
            return _to_raw_table(path, enumerate(array, 1), len(array))
        raw = _to_raw_table(path, _read_lines(path, chain(opening, file)), n_rows)
    if suffix not in JSON_LINES and len(raw.cells) == 1:
        raise InputError(f"{path} holds a single JSON object; {_TABLE_FORMS}")
    return raw


def _read_array(path: Path, text: str) -> list[Any]:
    """Parse a JSON array, and stop as soon as it holds too many objects."""
    n_objects = count(1)

    def counted(record: dict[str, Any]) -> dict[str, Any]:
        check_size(path, next(n_objects), "objects in a JSON array")
        return record

    try:
        array = json.loads(text, object_hook=counted)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not one whole JSON array ({error}); {_TABLE_FORMS}") from None
    if _SURROGATE.search(text):
        for number, record in enumerate(array, 1):
            _refuse_half_characters(path, number, record)
    return array


def _read_lines(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Yield the number and the parsed content of each line that is not blank."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            # Files that were joined end to end may each have brought a byte-order mark.
            record = json.loads(line.lstrip(BYTE_ORDER_MARK))
        except ValueError:
            raise _not_an_object_error(path, number) from None
        if _SURROGATE.search(line):
            _refuse_half_characters(path, number, record)
        yield number, record


def _refuse_half_characters(path: Path, number: int, record: Any) -> None:
    """Raise an error if a record holds half a character, which could not be written back.

    JSON escapes an emoji as two surrogates, and a text that was cut short may end between them.
    """
    try:
        json.dumps(record, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        half = json.dumps(error.object[error.start]).strip('"')
        raise InputError(f"{path}: row {number} has half a character, {half}; remove it") from None


def _not_an_object_error(path: Path, number: int) -> InputError:
    return InputError(f"{path}: row {number} is not a whole JSON object; {_TABLE_FORMS}")


def _to_raw_table(path: Path, rows: Iterable[tuple[int, Any]], n_rows: int) -> RawTable:
    """Return a table with a column for each key that any of the numbered objects has.

    `n_rows` is known in advance, so that too many columns are refused as soon as they appear.
    """
    records = {}
    names: dict[str, None] = {}  # A dict serves as a set that keeps the order.
    for number, record in rows:
        if not isinstance(record, dict):
            raise _not_an_object_error(path, number)
        records[number] = record
        names.update(dict.fromkeys(record))
        check_size(path, n_rows * len(names))
    if not names:
        raise InputError(f"{path}: found no rows; {_TABLE_FORMS}")
    columns = [_typed_column([record.get(name) for record in records.values()]) for name in names]
    cells = pd.DataFrame(dict(enumerate(columns))).set_axis(list(records))
    return RawTable(path, "json", list(names), cells)


def _typed_column(values: list[Any]) -> pd.Series:
    """Return the values as text, integers or floats with gaps, if all have that one type.

    Any other column keeps its Python objects, as does one with integers that a float cannot hold.
    """
    types = {type(value) for value in values if value is not None}
    if types <= {str}:
        return pd.Series(values, dtype=TEXT)
    fit_in_float = all(abs(value) < 2**53 for value in values if type(value) is int)
    if types in ({int}, {float}) and fit_in_float:
        return pd.Series(values, dtype="Float64" if float in types else "Int64")
    return pd.Series(values, dtype=object)
