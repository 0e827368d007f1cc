"""CSV, TSV and tables separated by spaces.

pyarrow reads the cells. This module finds the separator and the header, mends what pyarrow would
misread or refuse, and names the row where that cannot be done.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from lsgc_cli.columns.cells import folded
from lsgc_cli.errors import InputError
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.limits import check_size
from lsgc_cli.tables.lists_of_texts import (
    are_marked_alike,
    end_in_labels,
    header_warnings,
    is_prose,
)
from lsgc_cli.tables.raw_table import HEAD_ROWS, RawTable, find_header, numbered
from lsgc_cli.tables.sources import BLOCK, BYTE_ORDER_MARK, count_lines, format_of, open_text

_SEPARATORS = "\t;|, "
"""In order of preference: a comma also occurs in names and numbers, and a space anywhere."""
_STAND_IN = "\x1f"
"""Takes the place of a separator beyond ASCII, which pyarrow does not accept. It is also the
separator of a list of texts, whose lines it leaves whole."""
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_LONGEST_ROW = 2**25
"""In bytes."""
_MAY_BE_TEXTS = (
    "every line is split at {!r}, which reads like punctuation; if each line is one text, give "
    "--separator '\\t'"
)
_TAKEN_FOR_TEXTS = "each line is taken for one text; if it is a table, give --separator {!r}"
_STRAY_QUOTE = "a stray quote swallows the rows after it; remove it, or quote its cell properly"


def read_delimited(path: Path, layout: TableFormat) -> RawTable:
    n_lines = count_lines(path)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
    with open_text(path, layout.encoding) as file:
        lines = list(islice(file, HEAD_ROWS)) or [""]
        if "\0" in lines[0]:
            raise UnicodeError
        mark = BYTE_ORDER_MARK if lines[0].startswith(BYTE_ORDER_MARK) else ""
        lines[0] = lines[0].lstrip(BYTE_ORDER_MARK)
        separator = layout.separator or _find_separator(lines, folded(layout.label or ""))
        warnings = []
        if _may_list_texts(path, lines, separator, layout):
            may_have_labels = not layout.header and end_in_labels(lines, separator)
            if may_have_labels or are_marked_alike(lines, separator):
                warnings.append(_MAY_BE_TEXTS.format(separator))
            else:
                if any(separator in line for line in (lines[:1] if layout.header else lines)):
                    warnings.append(_TAKEN_FOR_TEXTS.format(separator))
                separator = _STAND_IN
        delimiter = separator if separator.isascii() else _STAND_IN
        content, text = bytearray(), "".join(lines)
        while text:
            content += text.replace(separator, delimiter).encode()
            text = file.read(BLOCK)
    body = _mended(path, content, delimiter)
    del content
    head, ends = _head(body, delimiter)
    at = find_header(path, head, layout)
    if at is None:
        header, above, preamble = numbered(max(map(len, head))), 0, mark
    else:
        header, above = [name.replace(delimiter, separator) for name in head[at]], at + 1
        preamble = mark + "".join(lines[: ends[at][0]])
        if _has_row_names(header, [cells for cells in head[above:] if cells], separator):
            header = ["", *header]
    check_size(path, n_lines * len(header))
    # Between spaces an empty cell leaves no trace, so only the label, if last, may be missing.
    may_lack = len(header) if separator != " " else int(layout.label in (None, "last", header[-1]))
    rows = memoryview(body)[ends[above][1] :]
    columns = _cells(path, rows, delimiter, len(header), may_lack, above)
    if delimiter != separator:
        columns = [pc.replace_substring(column, delimiter, separator) for column in columns]
    index = pd.RangeIndex(above + 1, above + 1 + len(columns[0]))
    cells = pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowStringArray, columns))), index)
    if separator == _STAND_IN and not layout.separator:
        separator = ","  # A list of texts is written back with more columns.
    grid = RawTable(path, "text", header, cells, separator=separator, preamble=preamble)
    grid.warnings += warnings if at is None else [*header_warnings(header), *warnings]
    grid.warnings += _swallowed_rows(grid) if b'"' in body else []
    return grid


def _may_list_texts(path: Path, lines: list[str], separator: str, layout: TableFormat) -> bool:
    """Whether each line may be one text, so that the separator that was found is punctuation."""
    if layout.separator or separator not in ",;" or format_of(path) == ".csv":
        return False
    label = folded(layout.label or "label")
    names_a_later_column = not layout.header and (label == "last" or label.isdigit())
    return not names_a_later_column and is_prose(lines, label)


def _find_separator(lines: list[str], label: str) -> str:
    fits = {each: _fit(lines, each, label) for each in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    if any(fits[best]):
        return best
    # Most lines hold one cell. The first may still name a column that the others leave empty.
    return "\t" if "\t" in lines[0].strip() else ","


def _fit(lines: list[str], separator: str, label: str) -> tuple[bool, bool, int]:
    """How well a separator suits: it sets the label apart, is no space, and gives rows alike."""
    rows: list[list[str]] = []
    for line in filter(str.strip, lines):
        with suppress(csv.Error):
            rows += csv.reader([line.strip(" \r\n")], delimiter=separator, skipinitialspace=True)
    widths = Counter(map(len, rows))
    width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    named = any(
        label in map(folded, row) for row in rows if label and len(row) >= max(2, width - 1)
    )
    # Spaces also part the words of a single column of text, whose rows differ in length.
    alike = count + widths[width - 1] >= 0.7 * len(rows)
    table_like = alike and (
        named or sum(any(cell[-1:].isdigit() for cell in row) for row in rows) > count / 2
    )
    if width < 2 or (separator == " " and not table_like):
        return False, False, 0
    return named, separator != " ", count


def _mended(path: Path, content: bytes | bytearray, separator: str) -> bytes | bytearray:
    """The text as strict CSV: one space between cells, none around quotes, and no loose quotes.

    Left alone, a cell such as `"Big" Joe` would lose its quotes.
    """
    if separator == " ":
        spare = rb"^ +|(?<=\r) +| +(?=[ \r]|$)"
        content = re.sub(rb"(?m)((?<![^ \r\n])%s)|%s" % (_QUOTED, spare), rb"\1", content)
    if b'"' not in content:
        return content
    ends = re.escape(separator.encode()) + rb"\r\n"
    proper_cells = rb'(?:(?:%s|(?! *")[^%s]*+)(?:[%s]|\Z))*+' % (_QUOTED, ends, ends)
    padded, loose = rb"(%s) *(?![^%s])" % (_QUOTED, ends), rb'("[^"\r\n]*"[^%s]*)' % ends

    def mend(found: re.Match[bytes]) -> bytes:
        if found[4]:
            row = len((re.sub(_QUOTED, b"x", content[: found.start(4)]) + b"x").splitlines())
            raise InputError(f"{path}: row {row}: {_STRAY_QUOTE}")
        cell = b'"%s"' % found[3].replace(b'"', b'""') if found[3] else found[2] or b""
        return found[1] + cell

    return re.sub(rb'(%s)(?: *(?:%s|%s|(")))?' % (proper_cells, padded, loose), mend, content)


def _head(content: bytes | bytearray, separator: str) -> tuple[list[list[str]], list[list[int]]]:
    """The first rows, and how many lines and bytes lie before each, and after the last."""
    ends, position = [[0, 0]], [0, 0]

    def lines() -> Iterator[str]:
        source = io.BufferedReader(pa.BufferReader(content))
        for line in io.TextIOWrapper(source, "utf-8", newline=""):
            position[:] = position[0] + 1, position[1] + len(line.encode())
            yield line

    rows = []
    for row in islice(csv.reader(lines(), delimiter=separator), HEAD_ROWS):
        rows.append(row)
        ends.append(position.copy())
    return rows, ends


def _has_row_names(header: list[str], rows: list[list[str]], separator: str) -> bool:
    """Whether each row starts with a name that the header does not announce, as R writes them."""
    names = [row[0] for row in rows]
    wider = {len(row) for row in rows} == {len(header) + 1} and any(row[-1] for row in rows)
    distinct = len(set(names)) == len(names) and not any("." in name for name in names)
    return wider and (names == numbered(len(rows)) or (separator in " \t" and distinct))


def _cells(
    path: Path, rows: memoryview, separator: str, width: int, may_lack: int, above: int
) -> list[pa.ChunkedArray]:
    """The columns. Rows with too few cells, or spare empty ones, are evened and read again."""
    evened: dict[int, str] = {}
    faults: list[str] = []

    def even(row: arrow_csv.InvalidRow) -> str:
        spare = row.actual_columns - width
        empty_cells = rf'(?:{re.escape(separator)}(?:"\s*"|[^\S{re.escape(separator)}]*))'
        if spare < 0 and -spare <= may_lack:
            evened[row.number - 1] = row.text + separator * -spare
        elif spare > 0 and (found := re.search(rf"{empty_cells}{{{spare}}}\Z", row.text)):
            evened[row.number - 1] = row.text[: found.start()]
        else:
            faults.append(f"row {above + row.number} has {row.actual_columns} cells")
        return "error" if faults else "skip"

    def parse(content: bytes | memoryview) -> pa.Table:
        names, size = numbered(width), _block_size(content)
        return arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(use_threads=False, block_size=size, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=even,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )

    try:
        table = parse(rows or b"\n")
    except pa.ArrowInvalid:
        if not faults:
            raise
        raise InputError(
            f"{path}: {faults[0]}, the header {width}; name every column, and quote a cell that "
            "is empty or holds the separator"
        ) from None
    if evened:
        table = pa.concat_tables([table, parse("\n".join([*evened.values(), ""]).encode())])
        moved = np.isin(np.arange(len(table)), list(evened))
        table = table.take(np.argsort(np.argsort(moved, kind="stable")))
    return table.columns


def _block_size(content: bytes | memoryview) -> int:
    """A size of block with which none ends between CR and LF.

    pyarrow drops the LF in that place, even from a quoted cell.
    """
    size = _LONGEST_ROW
    while any(content[end - 1 : end + 1] == b"\r\n" for end in range(size, len(content), size)):
        size += 1
    return size


def _swallowed_rows(grid: RawTable) -> Iterator[str]:
    """Refuse, or warn of, a quoted cell whose lines look like whole rows of the table."""
    separator, width = str(grid.separator), len(grid.header)
    for at, column in grid.cells.items() if width > 1 else ():
        spanning = column[column.str.contains("\n", regex=False)]
        for row, cell in spanning[spanning.str.contains(separator, regex=False)].items():
            text = separator * at + cell + separator * (width - 1 - at)
            parts = [line.split(separator) for line in re.split(r"\r?\n", text)]
            if {len(part) for part in parts} != {width}:
                continue
            columns = ("".join(cells) for cells in zip(*parts, strict=True))
            numeric = any(re.fullmatch(r"[-\d.,\s]*\d[-\d.,\s]*", text) for text in columns)
            if numeric or (separator == "\t" and len(parts) > 2):
                raise InputError(f"{grid.path}: row {row}: {_STRAY_QUOTE}")
            if len(parts) > 2:
                yield f"row {row}: a quoted cell spans {len(parts)} lines that look like rows"
                return
