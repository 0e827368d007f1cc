"""Choosing the character that separates the cells of a text file."""

import csv
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lsgc_cli.columns.cells import folded
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.lists_of_texts import end_in_labels, have_equal_widths, is_prose
from lsgc_cli.tables.sources import format_of

UNIT_SEPARATOR = "\x1f"
"""An ASCII control character that ordinary text never holds.

It is the separator of a list of texts, whose lines it leaves whole. It also stands in for a
separator beyond ASCII, which pyarrow does not accept.
"""
_CANDIDATES = "\t;|, "
"""The separators that are tried, in order of preference.

The comma comes late because it also occurs in names and numbers, and a space occurs anywhere.
"""
_MIN_REGULAR_SHARE = 0.7
"""Spaces separate cells only if this share of the lines have the usual width, or one cell less."""
_MAY_BE_TEXTS = (
    "every line is split at {!r}, which reads like punctuation; if each line is one text, give "
    "--separator '\\t'"
)
"""The warning for a file that is split into columns, but may be a list of texts."""
_TAKEN_FOR_TEXTS = "each line is taken for one text; if it is a table, give --separator {!r}"
"""The warning for a file that is taken for a list of texts, but may be a table."""


class _Score(NamedTuple):
    """How well a separator suits some lines. Scores compare as tuples, and greater is better."""

    isolates_label: bool = False
    """Whether the name of the column of labels becomes a cell of its own."""
    is_not_space: bool = False
    n_regular_rows: int = 0
    """The number of rows that have the commonest number of cells."""


def choose_separator(path: Path, lines: list[str], layout: TableFormat) -> tuple[str, list[str]]:
    """Return the separator for a file that starts with these lines, and warnings about it.

    The separator is `UNIT_SEPARATOR` if each line is taken for one text.
    """
    if layout.separator:
        return layout.separator, []
    separator = _best_separator(lines, folded(layout.label or ""))
    if not _may_list_texts(path, lines, separator, layout):
        return separator, []
    may_have_labels = not layout.header and end_in_labels(lines, separator)
    if may_have_labels or have_equal_widths(lines, separator):
        return separator, [_MAY_BE_TEXTS.format(separator)]
    # A table with a header would have the separator in its first line.
    searched = lines[:1] if layout.header else lines
    if any(separator in line for line in searched):
        return UNIT_SEPARATOR, [_TAKEN_FOR_TEXTS.format(separator)]
    return UNIT_SEPARATOR, []


def _may_list_texts(path: Path, lines: list[str], separator: str, layout: TableFormat) -> bool:
    """Return whether each line may be one text, in which `separator` is only punctuation."""
    if separator not in ",;" or format_of(path) == ".csv":
        return False
    label = folded(layout.label or "label")
    names_a_later_column = not layout.header and (label == "last" or label.isdigit())
    return not names_a_later_column and is_prose(lines, label)


def _best_separator(lines: list[str], label: str) -> str:
    """Return the candidate with the best score. `label` is the folded name of the labels, or ""."""
    scores = {separator: _score(lines, separator, label) for separator in _CANDIDATES}
    best = max(scores, key=scores.__getitem__)
    if any(scores[best]):
        return best
    # Most lines hold one cell. The first may still name a column that the others leave empty.
    return "\t" if "\t" in lines[0].strip() else ","


def _score(lines: list[str], separator: str, label: str) -> _Score:
    """Split the lines at a separator, and score how much the result looks like a table."""
    rows: list[list[str]] = []
    for line in filter(str.strip, lines):
        with suppress(csv.Error):
            rows += csv.reader([line.strip(" \r\n")], delimiter=separator, skipinitialspace=True)
    widths = Counter(map(len, rows))
    # Of equally common widths, the greatest is taken.
    n_regular, width = max(((n, width) for width, n in widths.items()), default=(0, 0))
    if width < 2:
        return _Score()
    full_rows = [row for row in rows if len(row) >= max(2, width - 1)]
    isolates_label = bool(label) and any(label in map(folded, row) for row in full_rows)
    if separator == " ":
        # Spaces also part the words of a single column of text, whose rows differ in length.
        is_regular = n_regular + widths[width - 1] >= _MIN_REGULAR_SHARE * len(rows)
        n_with_numbers = sum(any(cell[-1:].isdigit() for cell in row) for row in rows)
        if not (is_regular and (isolates_label or n_with_numbers > n_regular / 2)):
            return _Score()
    return _Score(isolates_label, separator != " ", n_regular)
