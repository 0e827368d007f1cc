"""Telling a file that has one text on each line from a table."""

import csv
import re
from collections import Counter
from statistics import median

from lsgc_cli.columns.cells import folded

_PUNCTUATION = re.compile(r"[,;]\s")
"""Matches a comma or a semicolon as prose has it, with a space after it."""
_BARE_SEPARATOR = re.compile(r"[,;](?!\s|(?<=\d,)\d{3}\b)")
"""Matches a comma or a semicolon without a space after it, as a table has it.

A thousands mark, as in "12,500", does not match.
"""
_SHORT_NAME = re.compile(r"\w+([ .-]\w+)?")
"""Matches a name of one or two words, such as "text" or "customer message"."""
_WORD = re.compile(r"[\w-]+")
"""Matches one word, which may have hyphens and underscores, such as "lost-card"."""
_MAX_NAME_BYTES = 24
"""The longest name of a single column that draws no warning.

It is in bytes, which allows fewer characters in the scripts that put no spaces between words.
"""
_NEARLY_ALL = 0.9
"""The share of the lines that must look like a table's rows."""
_MIN_LABELS = 4
"""The fewest lines that must end in one word for those words to be taken for labels."""


def is_prose(lines: list[str], label: str) -> bool:
    """Return whether any commas and semicolons in a file's first lines are only punctuation.

    `label` is the folded name of the column of labels, which a table's header would set apart.
    """
    punctuated = [line.strip() for line in lines if "," in line or ";" in line]
    if not punctuated:
        return True
    if 2 * sum(bool(_BARE_SEPARATOR.search(line)) for line in punctuated) >= len(punctuated):
        return False
    if label in map(folded, _PUNCTUATION.split(punctuated[0])):
        return False
    pieces = [piece for line in punctuated for piece in _PUNCTUATION.split(line)]
    return median(len(piece.split()) for piece in pieces) > 1


def end_in_labels(lines: list[str], separator: str) -> bool:
    """Return whether the lines with the separator end in one word, as "I lost it, card" does."""
    ends = [line.rpartition(separator)[2].strip() for line in lines if separator in line]
    n_words = sum(bool(_WORD.fullmatch(end)) for end in ends)
    return n_words >= max(_MIN_LABELS, _NEARLY_ALL * sum(map(bool, ends)))


def have_equal_widths(lines: list[str], separator: str) -> bool:
    """Return whether nearly all lines split into equally many cells, as the rows of a table do."""
    rows = csv.reader(filter(str.strip, lines), delimiter=separator, skipinitialspace=True)
    widths = [len(row) for row in rows]
    counts = Counter(widths)
    if widths and widths[0] > 2:  # Rows may leave out the last cell, which a header has.
        counts[widths[0]] += counts[widths[0] - 1]
    return any(width > 1 and n >= _NEARLY_ALL * len(widths) for width, n in counts.items())


def header_warnings(header: list[str]) -> list[str]:
    """Return a list with a warning if the name of a table's only column may be its first text."""
    if len(header) != 1:
        return []
    name = header[0].strip()
    if _SHORT_NAME.fullmatch(name) and len(name.encode()) <= _MAX_NAME_BYTES:
        return []
    return [
        f"the first line, {name[:40]!r}, is taken for the column's name; if it is a row like the "
        "others, give --no-header"
    ]
