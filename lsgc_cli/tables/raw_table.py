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
"""The header, and the separator, are sought in this many rows."""

_LONG_SERIES = 8
"""So many rising numbers in a row are hardly chance."""
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


class NoHeaderError(InputError):
    """The row that should name the columns holds values."""


@dataclass
class RawTable:
    """What a reader found, with all that is needed to write it back in its own style."""

    path: Path
    form: Literal["text", "workbook", "parquet", "json", "arff", "folder", "frame"]
    header: list[str]
    cells: pd.DataFrame
    """Every row under the header, blank ones too. Columns count from 0, and the index holds each
    row's number, as a spreadsheet would show it."""
    separator: str | None = None
    """Only a text file has one."""
    preamble: str = ""
    """A text file's byte-order mark and titles."""
    sheet: str | None = None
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
        """The grid of a format that names its columns itself. Rows count from 1."""
        cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
        return cls(path, form, list(frame.columns), cells)


def numbered(width: int) -> list[str]:
    """The column names of a file without a header."""
    return [str(number) for number in range(1, width + 1)]


def find_header(path: Path, head: list[list[str]], layout: TableFormat) -> int | None:
    """The header's position among a file's first rows, or None if it is said to have none."""
    rows = [[folded(cell) for cell in row] for row in head]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise InputError(f"{path}: found no header, and no rows")
    label = folded(layout.label or "")
    if not layout.header:
        # lsgc's own output has a header, even if its input had none. It may have added the label.
        names = [name for name in rows[0] if name and not is_own(name)]
        original = numbered(len(names))
        ours = len(names) < filled[0] and names in (original, [*original[:-1], label])
        return 0 if ours else None
    width = mode(len(row) for row in rows if any(row))
    candidates = [at for at, row in enumerate(rows) if label and label in row and filled[at] > 1]
    candidates = candidates or [
        at for at, n in enumerate(filled) if n > min(width, max(filled)) / 2
    ]
    header = candidates[0]
    for later in candidates[1:]:
        # A title is narrower than the table, and a fuller row of names follows it.
        is_title = rows[header][0] and filled[header] < min(width, filled[later])
        if not is_title or _numbers(rows[later]):
            break
        header = later
    if _seems_data(rows, header, label):
        raise NoHeaderError(
            f"{path}: the file seems to have no header; give --no-header, or `header: false` in a "
            "config"
        )
    return header


def _seems_data(rows: list[list[str]], at: int, label: str) -> bool:
    """Whether the row that would be the header is just another row of values.

    Numbers can be names too, such as 0, 1, 2, years or wavelengths, but then they rise.
    """
    row, numbers = rows[at], _numbers(rows[at])
    n_names, steps = sum(map(bool, row)), np.diff(numbers)
    rising = len(numbers) > 1 and bool((steps > 0).all())
    if numbers and any(len(_numbers(above)) >= max(2, n_names / 2) for above in rows[:at]):
        return True
    if rising and len(numbers) == n_names and np.allclose(steps, steps[0] if n_names > 2 else 1):
        return False
    below = [other for other in rows[at + 1 :] if other != row]
    recurring = [
        name for c, name in enumerate(row) if name and any(o[c : c + 1] == [name] for o in below)
    ]
    if label and label in row:
        return bool(numbers and (label in recurring or (_numbers([label]) and not rising)))
    if rising and (len(numbers) >= _LONG_SERIES or (steps == 1).all()):
        return False
    return max(len(numbers), len(recurring)) > n_names / 2


def _numbers(row: list[str]) -> list[float]:
    return [float(cell.replace(",", ".")) for cell in row if _NUMBER.fullmatch(cell)]
