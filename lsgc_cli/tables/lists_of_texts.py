"""Telling a file with a text on each line from a table."""

import csv
import re
from collections import Counter
from statistics import median

from lsgc_cli.columns.cells import folded

_PUNCTUATION = re.compile(r"[,;]\s")
_BARE_SEPARATOR = re.compile(r"[,;](?!\s|(?<=\d,)\d{3}\b)")
"""In prose, a space follows a comma or a semicolon, unless it marks thousands."""
_SHORT_NAME = re.compile(r"\w+([ .-]\w+)?")
_WORD = re.compile(r"[\w-]+")
_LONGEST_NAME = 24
"""In bytes, which allows fewer characters in the scripts that do not put spaces between words."""
_NEARLY_ALL = 0.9
_FEWEST_LABELS = 4


def is_prose(lines: list[str], label: str) -> bool:
    """Whether the commas and semicolons in a file's first lines, if any, are only punctuation.

    `label` is the folded name of the column of labels, which a table's header would set apart.
    """
    marked = [line.strip() for line in lines if "," in line or ";" in line]
    if not marked:
        return True
    if 2 * sum(bool(_BARE_SEPARATOR.search(line)) for line in marked) >= len(marked):
        return False
    if label in map(folded, _PUNCTUATION.split(marked[0])):
        return False
    pieces = [piece for line in marked for piece in _PUNCTUATION.split(line)]
    return median(len(piece.split()) for piece in pieces) > 1


def end_in_labels(lines: list[str], separator: str) -> bool:
    """Whether the lines that hold the separator have one word after it, as labels often are."""
    ends = [line.rpartition(separator)[2].strip() for line in lines if separator in line]
    n_names = sum(bool(_WORD.fullmatch(end)) for end in ends)
    return n_names >= max(_FEWEST_LABELS, _NEARLY_ALL * sum(map(bool, ends)))


def are_marked_alike(lines: list[str], separator: str) -> bool:
    """Whether nearly all lines hold the separator equally often, as the rows of a table do."""
    rows = csv.reader(filter(str.strip, lines), delimiter=separator, skipinitialspace=True)
    widths = [len(row) for row in rows]
    counts = Counter(widths)
    if widths and widths[0] > 2:  # Rows may leave out the last cell, which a header has.
        counts[widths[0]] += counts[widths[0] - 1]
    return any(width > 1 and n >= _NEARLY_ALL * len(widths) for width, n in counts.items())


def header_warnings(header: list[str]) -> list[str]:
    """A warning, if the name of a table's only column may well be its first text."""
    if len(header) != 1:
        return []
    name = header[0].strip()
    if _SHORT_NAME.fullmatch(name) and len(name.encode()) <= _LONGEST_NAME:
        return []
    return [
        f"the first line, {name[:40]!r}, is taken for the column's name; if it is a row like the "
        "others, give --no-header"
    ]
