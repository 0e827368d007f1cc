"""A file's cells as they were saved, and the search for its header."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mode
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from lsgc_cli.columns.cells import folded
from lsgc_cli.errors import InputError
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.own_columns import is_own

HEAD_ROWS = 60
"""The number of rows at the top of a file in which the header and the separator are sought."""

_LONG_SERIES = 8
"""This many rising numbers in one row are taken for names, such as wavelengths, and not chance."""
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
"""Matches a number with either decimal mark and without a unit, such as "-1,5" or "3e4"."""


class NoHeaderError(InputError):
    """The error for a file in which the row that should name the columns holds values."""


@dataclass
class RawTable:
    """The cells that a reader found, with all that is needed to write them back in their style."""

    path: Path
    form: Literal["text", "workbook", "parquet", "json", "arff", "folder", "frame"]
    """The kind of source. A "frame" is a DataFrame that lsgc made itself."""
    header: list[str]
    """The name of each column as it was written, which may be empty or repeat."""
    cells: pd.DataFrame
    """Every row under the header, including blank ones.

    The columns are called 0, 1, 2 and so on. The index holds each row's number, as a spreadsheet
    would show it.
    """
    separator: str | None = None
    """The character between the cells of a text file, or None for any other form."""
    preamble: str = ""
    """A text file's byte-order mark, and any lines of titles above its header."""
    sheet: str | None = None
    """The name of the workbook's sheet that was read."""
    other_sheets: list[str] = field(default_factory=list)
    header_row: int = 0
    """The number of the header's row in a workbook, or 0 if it has none."""
    arrow: pa.Table | None = None
    """A Parquet file as it was read, with its exact types and metadata."""
    content: bytes = b""
    """A workbook's file as it was read. An output is a changed copy of it."""
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of_frame(cls, path: Path, form: Any, frame: pd.DataFrame) -> Self:
        """Return the raw table of a format that names its columns itself. Rows count from 1."""
        cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
        return cls(path, form, list(frame.columns), cells)


def numbered_header(width: int) -> list[str]:
    """Return the names "1", "2" and so on, which the columns of a file without a header get."""
    return [str(number) for number in range(1, width + 1)]


def find_header(path: Path, head: list[list[str]], layout: TableFormat) -> int | None:
    """Return the header's position among a file's first rows, or None if it has no header.

    Only the user can say that there is no header. If the row that should be the header looks like
    data, `NoHeaderError` is raised.
    """
    rows = [[folded(cell) for cell in row] for row in head]
    if not any(map(any, rows)):
        raise InputError(f"{path}: found no header, and no rows")
    label = folded(layout.label or "")
    if not layout.header:
        return 0 if _is_own_header(rows[0], label) else None
    at = _first_row_after_titles(rows, label)
    if _looks_like_data(rows, at, label):
        raise NoHeaderError(
            f"{path}: the file seems to have no header; give --no-header, or `header: false` in a "
            "config"
        )
    return at


def _is_own_header(row: list[str], label: str) -> bool:
    """Return whether a row is the header that lsgc wrote for an input that had none.

    Such a header has the names 1, 2 and so on, perhaps the label's name, and lsgc's own columns.
    """
    names = [name for name in row if name and not is_own(name)]
    has_own_columns = len(names) < _count_filled(row)
    numbers = numbered_header(len(names))
    return has_own_columns and names in (numbers, [*numbers[:-1], label])


def _first_row_after_titles(rows: list[list[str]], label: str) -> int:
    """Return the position of the row that is most likely to name the columns.

    The candidates are the rows that name the label or, if none does, those that are over half full.
    """
    n_filled = [_count_filled(row) for row in rows]
    width = mode(len(row) for row in rows if any(row))
    candidates = [at for at, row in enumerate(rows) if label and label in row and n_filled[at] > 1]
    if not candidates:
        half_full = min(width, max(n_filled)) / 2
        candidates = [at for at, n in enumerate(n_filled) if n > half_full]
    header = candidates[0]
    for later in candidates[1:]:
        # A title is narrower than the table, and a fuller row of names follows it.
        is_title = rows[header][0] != "" and n_filled[header] < min(width, n_filled[later])
        if not is_title or _numbers_in(rows[later]):
            break
        header = later
    return header


def _looks_like_data(rows: list[list[str]], at: int, label: str) -> bool:
    """Return whether the row at this position is just another row of values, and no header.

    The signs of values are numbers, and cells that recur lower in their columns. Numbers can be
    names too, such as 0, 1, 2, years or wavelengths, but then they rise.
    """
    row = rows[at]
    n_filled = _count_filled(row)
    numbers = _numbers_in(row)
    steps = np.diff(numbers)
    are_rising = len(numbers) > 1 and bool((steps > 0).all())
    if numbers and any(len(_numbers_in(above)) >= max(2, n_filled / 2) for above in rows[:at]):
        return True  # What was taken for a title is a row of numbers too.
    if are_rising and len(numbers) == n_filled:
        # Names such as 2000, 2005, 2010 are evenly spaced. If there are two, they must differ by 1.
        expected_step = steps[0] if n_filled > 2 else 1
        if np.allclose(steps, expected_step):
            return False
    below = [other for other in rows[at + 1 :] if other != row]
    recurring = [
        cell
        for column, cell in enumerate(row)
        if cell and any(column < len(other) and other[column] == cell for other in below)
    ]
    if label and label in row:
        is_label_a_value = label in recurring or (_numbers_in([label]) and not are_rising)
        return bool(numbers and is_label_a_value)
    if are_rising and (len(numbers) >= _LONG_SERIES or (steps == 1).all()):
        return False
    return max(len(numbers), len(recurring)) > n_filled / 2


def _count_filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _numbers_in(row: list[str]) -> list[float]:
    return [float(cell.replace(",", ".")) for cell in row if _NUMBER.fullmatch(cell)]
