"""CSV, TSV and tables separated by spaces, plain or compressed."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from lsgc_cli.datasets.grid import HEAD_ROWS, Grid, find_header, folded, numbered
from lsgc_cli.datasets.layout import TableFormat
from lsgc_cli.datasets.limits import check_size
from lsgc_cli.errors import InputError

Record = tuple[int, list[str]]
"""A line's number, and the cells of the row that starts there."""

_SEPARATORS = "\t;|, "
"""In order of preference: a comma also occurs in names and numbers, and a space anywhere."""
_CHUNK_VALUES = 500_000


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        files = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(files) != 1:
            raise InputError(f"{path} holds {len(files)} files, not one table; unpack it")
        return archive.open(files[0])


UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


def open_bytes(path: Path) -> Any:
    return UNPACKERS.get(path.suffix.lower(), lambda plain: plain.open("rb"))(path)


def count_lines(path: Path) -> int:
    """Refuses a file that is too large, without holding it in memory."""
    unit = "bytes when unpacked" if path.suffix.lower() in UNPACKERS else "bytes"
    check_size(path, path.stat().st_size, unit)
    size = n_lines = 0
    with open_bytes(path) as file:
        while block := file.read(2**22):
            size += len(block)
            n_lines += block.count(b"\n") or block.count(b"\r")
            check_size(path, size, unit)
            check_size(path, n_lines, "lines")
    return n_lines


def read_delimited(path: Path, layout: TableFormat) -> Grid:
    n_lines = count_lines(path)
    try:
        with io.TextIOWrapper(open_bytes(path), layout.encoding or "utf-8", newline="") as file:
            return _read_lines(path, file, n_lines, layout)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {layout.encoding or 'UTF-8'} text; name its encoding, as in "
            "--encoding cp1252 or --encoding utf-16, or save it as UTF-8"
        ) from error
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error


def _read_lines(path: Path, file: Iterator[str], n_lines: int, layout: TableFormat) -> Grid:
    lines = list(islice(file, HEAD_ROWS)) or [""]
    if "\0" in lines[0]:
        raise UnicodeError
    _, mark, lines[0] = lines[0].rpartition("\ufeff")
    fits = {each: _fit(lines, each, folded(layout.label or "")) for each in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    separator = layout.separator or (best if any(fits[best]) else ",")  # Else there is one column.
    records = _records(chain(lines, file), separator)
    head = list(islice(records, HEAD_ROWS))
    at = find_header(path, [cells for _, cells in head], layout)
    if at is None:
        header, preamble = numbered(max(len(cells) for _, cells in head)), mark
    else:
        (line, header), head = head[at], head[at + 1 :]
        preamble = mark + "".join(lines[: line - 1])
        if _has_row_names(header, [cells for _, cells in head if cells], separator):
            header = ["", *header]
    check_size(path, n_lines * len(header))
    # Between spaces an empty cell leaves no trace, so only the label, if last, may be missing.
    may_lack = len(header) if separator != " " else int(layout.label in (None, "last", header[-1]))
    cells = _frame(chain(head, records), len(header), may_lack)
    return Grid(path, header, cells, separator, preamble)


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


def _has_row_names(header: list[str], rows: list[list[str]], separator: str) -> bool:
    """Whether each row starts with a name that the header does not announce, as R writes them."""
    names = [row[0] for row in rows]
    wider = {len(row) for row in rows} == {len(header) + 1} and any(row[-1] for row in rows)
    distinct = len(set(names)) == len(names) and not any("." in name for name in names)
    return wider and (names == numbered(len(rows)) or (separator in " \t" and distinct))


def _records(lines: Iterator[str], separator: str) -> Iterator[Record]:
    number = 0
    for line in lines:
        taken = [line]
        try:
            cells = _split(taken, lines, separator)
        except csv.Error as error:
            cause = "a stray quote swallows the rows after it" if taken[1:] else error
            raise csv.Error(f"row {number + 1}: {cause}") from error
        yield number + 1, cells
        number += len(taken)


def _split(taken: list[str], more: Iterator[str], separator: str) -> list[str]:
    """The cells of the row that starts with the line in `taken`. Adds the row's further lines."""
    line = taken[0].strip(" \r\n") if separator == " " else taken[0].rstrip("\r\n")
    if '"' not in line and separator != " ":
        return line.split(separator)
    dialect: dict[str, Any] = {"delimiter": separator, "strict": True}
    dialect["skipinitialspace"] = separator == " " or ' "' in line
    with suppress(csv.Error):
        return next(csv.reader([line], **dialect), [])

    def continued() -> Iterator[str]:
        yield _quote_loose_cells(taken[0], separator)
        for following in more:
            taken.append(following)
            yield following

    cells = next(csv.reader(continued(), **dialect))
    # A cell may span lines, but not lines that are whole rows, with a number in one column.
    parts = [part.split(separator) for part in taken]
    if parts[1:] and len({len(part) for part in parts}) == 1:
        columns = ("".join(column) for column in zip(*parts, strict=True))
        if any(re.fullmatch(r"[-\d.,\s]*\d[-\d.,\s]*", column) for column in columns):
            raise csv.Error
    return cells


def _quote_loose_cells(line: str, separator: str) -> str:
    """Quote cells such as `"Big" Joe` properly, or the csv module would drop their quotes."""
    s = re.escape(separator)
    proper = rf'("(?:[^"]|"")*+(?:"|\Z)) *(?=[{s}\r\n]|\Z)'
    loose = rf'("[^"]*"[^{s}\r\n]*)'
    return re.sub(
        rf"(?<![^{s}]) *(?:{proper}|{loose})",
        lambda found: found[1] or '"' + found[2].replace('"', '""') + '"',
        line,
    )


def _frame(records: Iterator[Record], width: int, may_lack: int) -> pd.DataFrame:
    """The rows as columns of text. Only a chunk at a time is held as Python strings."""
    numbers: list[int] = []
    chunks = []
    while chunk := list(islice(records, 1 + _CHUNK_VALUES // width)):
        for number, cells in chunk:
            if len(cells) != width:
                if "".join(cells[width:]).strip() or 0 < len(cells) < width - may_lack:
                    raise csv.Error(
                        f"row {number} has {len(cells)} cells, the header {width}; name every "
                        "column, and quote a cell that is empty or holds the separator"
                    )
                cells[:] = cells[:width] + [""] * (width - len(cells))
            numbers.append(number)
        columns = zip(*(cells for _, cells in chunk), strict=True)
        chunks.append([pa.array(column, pa.large_string()) for column in columns])
    text = [pa.chunked_array([c[at] for c in chunks], pa.large_string()) for at in range(width)]
    return pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowStringArray, text))), index=numbers)
