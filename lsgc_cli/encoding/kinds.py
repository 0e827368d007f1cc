"""Telling what a column holds."""

import os

import pandas as pd

from lsgc_cli.encoding import pictures
from lsgc_cli.encoding.cells import without_gaps
from lsgc_cli.encoding.columns import MAX_CATEGORIES, TRUTH
from lsgc_cli.encoding.dates import holds_dates
from lsgc_cli.encoding.numbers import holds_numbers, is_numeric, number_text

LEFT_OUT = ("empty", "constant", "identifier", "remarks", "pictures not found")
"""The kinds of column that say nothing of a row's class."""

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
    if holds_numbers(number_text(column)):
        return "number"
    if holds_dates(column):
        return "date"
    if text.nunique() == 1:
        return "constant"
    kind = _kind_of_words(filled)
    return "remarks" if kind == "text" and len(filled) < len(text) / 2 else kind


def _kind_of_words(filled: pd.Series) -> str:
    sample = filled.iloc[:: 1 + len(filled) // _SAMPLE].tolist()
    paths = [cell for cell in sample if cell.lower().endswith(pictures.SUFFIXES)]
    if len(paths) > len(sample) / 2:
        return "image" if any(map(os.path.isfile, paths)) else "pictures not found"
    if filled.str.lower().isin(TRUTH).all():
        return "boolean"
    n_distinct = filled.nunique()
    seldom_repeats = n_distinct > max(_FEW_CATEGORIES, len(filled) / 2) or filled.is_unique
    wordy = pd.Series(sample, dtype=object).str.count(_WORD).mean() >= _WORDS_IN_TEXT
    if wordy and (seldom_repeats or n_distinct > MAX_CATEGORIES):
        return "text"
    return "identifier" if seldom_repeats else "category"
