"""Reading CSV, TSV and tables whose cells are separated by spaces.

pyarrow splits the file into cells. Before that, this module finds the separator and the header, and
repairs what pyarrow would misread or refuse. Where that cannot be done, it names the row.

The *separator* is the character in the user's file. The *delimiter* is the one that pyarrow is
given, which differs only if the separator is not ASCII.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from lsgc_cli.errors import InputError
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.limits import check_size
from lsgc_cli.tables.lists_of_texts import header_warnings
from lsgc_cli.tables.quotes import check_swallowed_rows, to_strict_csv
from lsgc_cli.tables.raw_table import HEAD_ROWS, RawTable, find_header, numbered_header
from lsgc_cli.tables.separators import UNIT_SEPARATOR, choose_separator
from lsgc_cli.tables.sources import BLOCK, BYTE_ORDER_MARK, count_lines, open_text

_LONGEST_ROW = 2**25
"""The size in bytes of the blocks that pyarrow reads, and so of the longest row that is safe."""


class _Offset(NamedTuple):
    """How much of a file lies before some row. A row with a quoted cell may span several lines."""

    n_lines: int
    n_bytes: int


def read_delimited(path: Path, layout: TableFormat) -> RawTable:
    """Read a text file of separated cells, or a list of texts. Every cell is kept as text."""
    n_lines = count_lines(path)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
    with open_text(path, layout.encoding) as file:
        lines, byte_order_mark = _first_lines(file)
        separator, separator_warnings = choose_separator(path, lines, layout)
        delimiter = separator if separator.isascii() else UNIT_SEPARATOR
        content = _as_utf8("".join(lines), file, separator, delimiter)
    content = to_strict_csv(path, content, delimiter)

    head, offsets = _first_rows(content, delimiter)
    header_at = find_header(path, head, layout)
    if header_at is None:
        header = numbered_header(max(map(len, head)))
        n_above = 0
        preamble = byte_order_mark
    else:
        header = [name.replace(delimiter, separator) for name in head[header_at]]
        n_above = header_at + 1
        preamble = byte_order_mark + "".join(lines[: offsets[header_at].n_lines])
        if _has_row_names(header, [row for row in head[n_above:] if row], separator):
            header = ["", *header]
    check_size(path, n_lines * len(header))

    body = memoryview(content)[offsets[n_above].n_bytes :]
    max_missing = _max_missing_cells(header, separator, layout)
    columns = _read_columns(path, body, delimiter, len(header), max_missing, n_above)
    if delimiter != separator:
        columns = [pc.replace_substring(column, delimiter, separator) for column in columns]
    index = pd.RangeIndex(n_above + 1, n_above + 1 + len(columns[0]))
    cells = pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowStringArray, columns))), index)

    if separator == UNIT_SEPARATOR and not layout.separator:
        separator = ","  # A list of texts is written back with more columns.
    raw = RawTable(path, "text", header, cells, separator=separator, preamble=preamble)
    if header_at is not None:
        raw.warnings += header_warnings(header)
    raw.warnings += separator_warnings
    if b'"' in content:
        raw.warnings += check_swallowed_rows(raw)
    return raw


def _first_lines(file: io.TextIOWrapper) -> tuple[list[str], str]:
    """Read the lines that show a file's layout. Return them, and its byte-order mark or ""."""
    lines = list(islice(file, HEAD_ROWS)) or [""]
    if "\0" in lines[0]:
        raise UnicodeError  # The file is binary or in UTF-16. `open_text` words the message.
    byte_order_mark = BYTE_ORDER_MARK if lines[0].startswith(BYTE_ORDER_MARK) else ""
    lines[0] = lines[0].lstrip(BYTE_ORDER_MARK)
    return lines, byte_order_mark


def _as_utf8(
    start: str, file: io.TextIOWrapper, separator: str, delimiter: str
) -> bytes | bytearray:
    """Return `start` and the rest of the file in UTF-8, with the delimiter for each separator."""
    content = bytearray()
    text = start
    while text:
        content += text.replace(separator, delimiter).encode()
        text = file.read(BLOCK)
    return content


def _first_rows(
    content: bytes | bytearray, delimiter: str
) -> tuple[list[list[str]], list[_Offset]]:
    """Return the first rows as cells, and the offset of each row and of the one after the last."""
    consumed = _Offset(0, 0)

    def counted_lines() -> Iterator[str]:
        nonlocal consumed
        source = io.BufferedReader(pa.BufferReader(content))
        for line in io.TextIOWrapper(source, "utf-8", newline=""):
            consumed = _Offset(consumed.n_lines + 1, consumed.n_bytes + len(line.encode()))
            yield line

    rows = []
    offsets = [consumed]
    for row in islice(csv.reader(counted_lines(), delimiter=delimiter), HEAD_ROWS):
        rows.append(row)
        offsets.append(consumed)
    return rows, offsets


def _has_row_names(header: list[str], rows: list[list[str]], separator: str) -> bool:
    """Return whether each row starts with a name that has no cell in the header, as R writes it."""
    are_one_wider = {len(row) for row in rows} == {len(header) + 1} and any(row[-1] for row in rows)
    if not are_one_wider:
        return False
    names = [row[0] for row in rows]
    if names == numbered_header(len(rows)):
        return True
    are_distinct = len(set(names)) == len(names)
    return separator in " \t" and are_distinct and not any("." in name for name in names)


def _max_missing_cells(header: list[str], separator: str, layout: TableFormat) -> int:
    """Return how many cells a row may lack at its end."""
    if separator != " ":
        return len(header)
    # Between spaces an empty cell leaves no trace, so only the label, if last, may be missing.
    return 1 if layout.label in (None, "last", header[-1]) else 0


def _read_columns(
    path: Path, body: memoryview, delimiter: str, width: int, max_missing: int, n_above: int
) -> list[pa.ChunkedArray]:
    """Split the rows in `body` into `width` columns of text.

    A row that lacks up to `max_missing` cells is padded, and a row with spare empty cells is cut.
    Any other row of the wrong width is refused. `n_above` is the number of the file's rows before
    `body`, which the message needs.
    """
    repaired: dict[int, str] = {}  # The text of each repaired row, by its position.
    faults: list[str] = []
    escaped = re.escape(delimiter)
    # A delimiter and then a cell of nothing but white space, which may be quoted.
    empty_cell = rf'(?:{escaped}(?:"\s*"|[^\S{escaped}]*))'

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        """Keep a repaired copy of a row of the wrong width, and tell pyarrow what to do next."""
        n_spare = row.actual_columns - width
        if -max_missing <= n_spare < 0:
            repaired[row.number - 1] = row.text + delimiter * -n_spare
        elif n_spare > 0 and (spare := re.search(rf"{empty_cell}{{{n_spare}}}\Z", row.text)):
            repaired[row.number - 1] = row.text[: spare.start()]
        else:
            faults.append(f"row {n_above + row.number} has {row.actual_columns} cells")
        return "error" if faults else "skip"

    def parse(content: bytes | memoryview) -> pa.Table:
        names = numbered_header(width)
        block_size = _block_size(content)
        return arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(use_threads=False, block_size=block_size, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )

    try:
        table = parse(body if len(body) else b"\n")
    except pa.ArrowInvalid:
        if not faults:
            raise
        raise InputError(
            f"{path}: {faults[0]}, the header {width}; name every column, and quote a cell that "
            "is empty or holds the separator"
        ) from None
    if repaired:
        # Parse the repaired rows at the end of the table, and then move them to their places.
        table = pa.concat_tables([table, parse("\n".join([*repaired.values(), ""]).encode())])
        is_repaired = np.isin(np.arange(len(table)), list(repaired))
        positions_in_file = np.argsort(is_repaired, kind="stable")
        table = table.take(np.argsort(positions_in_file))
    return table.columns


def _block_size(content: bytes | memoryview) -> int:
    """Return a size of block with which no block ends between a CR and its LF.

    pyarrow drops the LF in that place, even from a quoted cell.
    """
    size = _LONGEST_ROW
    while any(content[end - 1 : end + 1] == b"\r\n" for end in range(size, len(content), size)):
        size += 1
    return size
