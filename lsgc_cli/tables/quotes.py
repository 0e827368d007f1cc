"""Repairing the quotes of a text file, and finding a stray quote that has swallowed rows."""

import re
from collections.abc import Iterator
from pathlib import Path

from lsgc_cli.errors import InputError
from lsgc_cli.tables.raw_table import RawTable

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
"""Matches a quoted cell, inside which a quote is doubled: `"say ""hi"" to Joe"`.

The quantifiers are possessive (`*+`), so that a long file never causes backtracking.
"""
_SPARE_SPACES = rb"^ +|(?<=\r) +| +(?=[ \r]|$)"
"""Matches spaces at the start or the end of a line, and all but the last space of a run."""
_NUMBERS_ONLY = re.compile(r"[-\d.,\s]*\d[-\d.,\s]*")
"""Matches text that has a digit, and nothing else but signs, marks and spaces."""
_STRAY_QUOTE = "a stray quote swallows the rows after it; remove it, or quote its cell properly"
"""The end of the error message, after the row's number."""


def to_strict_csv(path: Path, content: bytes | bytearray, separator: str) -> bytes | bytearray:
    """Return a file's content in the strict form of CSV that pyarrow reads correctly.

    Spaces around a quoted cell are removed, and a run of spaces between cells becomes one. A cell
    that only starts with a quotation, such as `"Big" Joe`, is quoted as a whole, since it would
    otherwise lose its quotes. A quote that opens a cell and is not closed raises an error.
    """
    if separator == " ":
        # Quoted cells are matched too, and put back, so that the spaces inside them stay.
        quoted_cell = rb"((?<![^ \r\n])%s)" % _QUOTED
        content = re.sub(rb"(?m)%s|%s" % (quoted_cell, _SPARE_SPACES), rb"\1", content)
    if b'"' not in content:
        return content

    # These characters end a cell. They are written to stand inside [...].
    ends = re.escape(separator.encode()) + rb"\r\n"
    # Any number of cells that are properly quoted or do not start with a quote, each with its end.
    # One match takes in the whole run, so Python is called only for each cell that needs repair.
    proper = rb'(?P<proper>(?:(?:%s|(?! *")[^%s]*+)(?:[%s]|\Z))*+)' % (_QUOTED, ends, ends)
    # The cell after such a run is quoted but padded with spaces, or goes on after its closing
    # quote, or has no closing quote.
    padded = rb"(?P<padded>%s) *(?![^%s])" % (_QUOTED, ends)
    loose = rb'(?P<loose>"[^"\r\n]*"[^%s]*)' % ends
    stray = rb'(?P<stray>")'

    def repair(match: re.Match[bytes]) -> bytes:
        if match["stray"]:
            row = _row_number(content[: match.start("stray")])
            raise InputError(f"{path}: row {row}: {_STRAY_QUOTE}")
        if match["loose"]:
            return match["proper"] + b'"%s"' % match["loose"].replace(b'"', b'""')
        return match["proper"] + (match["padded"] or b"")

    return re.sub(rb"%s(?: *(?:%s|%s|%s))?" % (proper, padded, loose, stray), repair, content)


def check_swallowed_rows(raw: RawTable) -> Iterator[str]:
    """Refuse, or yield one warning of, a quoted cell whose lines look like rows of the table.

    Two stray quotes in different rows make valid CSV, in which all between them is one cell. The
    sign of that is that the cell splits into rows of the table's width.
    """
    separator = str(raw.separator)
    width = len(raw.header)
    if width <= 1:
        return
    for at, column in raw.cells.items():
        multiline = column[column.str.contains("\n", regex=False)]
        for row, cell in multiline[multiline.str.contains(separator, regex=False)].items():
            # Empty cells stand in for the rest of the first and the last row.
            padded = separator * at + cell + separator * (width - 1 - at)
            lines = [line.split(separator) for line in re.split(r"\r?\n", padded)]
            if any(len(line) != width for line in lines):
                continue
            columns = ("".join(cells) for cells in zip(*lines, strict=True))
            has_column_of_numbers = any(map(_NUMBERS_ONLY.fullmatch, columns))
            if has_column_of_numbers or (separator == "\t" and len(lines) > 2):
                raise InputError(f"{raw.path}: row {row}: {_STRAY_QUOTE}")
            if len(lines) > 2:
                yield f"row {row}: a quoted cell spans {len(lines)} lines that look like rows"
                return


def _row_number(before: bytes | bytearray) -> int:
    """Return the number of the row in which the start of a file, `before`, ends."""
    # A line break inside a quoted cell starts no row. The last "x" makes an empty line count.
    return len((re.sub(_QUOTED, b"x", before) + b"x").splitlines())
