"""Telling what a column holds."""

import os
from collections import Counter

import pandas as pd

from lsgc_cli.columns.cells import without_gaps
from lsgc_cli.tables.dates import holds_dates
from lsgc_cli.tables.numbers import WrittenNumbers, is_numeric, may_hold_numbers

LEFT_OUT = {
    "empty": "--category",
    "constant": "--category",
    "identifier": "--text or --category",
    "remarks": "--text",
    "pictures not found": "--image-folder",
}
"""The kinds of column that say nothing of a row's class, and the flags that take one in."""
PICTURE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".avif", ".jp2", ".pbm", ".pgm", ".ppm", ".pnm"),
)
MAX_CATEGORIES = 50
"""A column's most frequent values get a feature each, and the rest get none."""
TRUTH = dict.fromkeys(["true", "yes", "t", "y"], "true") | dict.fromkeys(
    ["false", "no", "f", "n"], "false"
)

_SAMPLE = 2000
_WORDS_IN_TEXT = 3
"""Cells of this many words, on average, are free text and not names."""
_FEW_CATEGORIES = 10
_WORD = r"[\u3040-\u9fff\u0e00-\u0e7f]|[^\s\u3040-\u9fff\u0e00-\u0e7f]+"
"""Scripts without spaces count each character as a word."""


def detect_kind(column: pd.Series) -> str:
    """One of number, date, boolean, category, text and image, or of `LEFT_OUT`."""
    if column.isna().all():
        return "empty"
    if is_numeric(column):
        return "number"
    if column.dtype.kind in "Mm":
        return "date"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    text = without_gaps(column)
    filled = text[text != ""]
    if filled.empty:
        return "empty"
    if may_hold_numbers(column) and WrittenNumbers(column).meant_as_numbers():
        return "number"
    if holds_dates(column):
        return "date"
    if text.nunique() == 1:
        return "constant"
    kind = _kind_of_words(filled)
    return "remarks" if kind == "text" and len(filled) < len(text) / 2 else kind


def _kind_of_words(filled: pd.Series) -> str:
    sample = filled.iloc[:: 1 + len(filled) // _SAMPLE].tolist()
    paths = [cell for cell in sample if cell.lower().endswith(PICTURE_SUFFIXES)]
    if len(paths) > len(sample) / 2:
        return "image" if any(map(os.path.isfile, paths)) else "pictures not found"
    if filled.str.lower().isin(TRUTH).all():
        return "boolean"
    n_distinct = filled.nunique()
    seldom_repeats = n_distinct > max(_FEW_CATEGORIES, len(filled) / 2) or filled.is_unique
    wordy = pd.Series(sample, dtype=object).str.count(_WORD).mean() >= _WORDS_IN_TEXT
    if wordy and (seldom_repeats or n_distinct > MAX_CATEGORIES):
        return "text"
    if not seldom_repeats:
        return "category"
    return "text" if _share_words(sample) else "identifier"


def _share_words(cells: list[str]) -> bool:
    """Whether short cells combine a small stock of words, as products' names do and ids do not."""
    words = Counter(word for cell in cells for word in cell.split() if word.isalpha())
    return words.total() > 1.5 * len(cells) and len(words) < len(cells) / 3
