"""Telling what a column holds, if it is not numbers. `Number.find` tells those."""

from collections import Counter
from datetime import date

import numpy as np
import pandas as pd

from lsgc_cli.columns.base import Column, Hints
from lsgc_cli.columns.category import MAX_CATEGORIES, Boolean, Category
from lsgc_cli.columns.cells import holds, without_gaps
from lsgc_cli.columns.date import Date
from lsgc_cli.columns.left_out import LeftOut
from lsgc_cli.columns.picture import PICTURE_SUFFIXES, Picture
from lsgc_cli.columns.text import Text

TEXT_FILE_SUFFIXES = (".txt",)

_MOST_ROWS = 100_000
"""A longer column is judged by a random sample of so many rows."""
_SAMPLE = 2000
"""So many cells show whether a column holds paths or sentences."""
_WORDS_IN_TEXT = 3
"""Cells of this many words, on average, are free text and not names."""
_FEW_CATEGORIES = 10
_WORD = r"[\u3040-\u9fff\u0e00-\u0e7f]|[^\s\u3040-\u9fff\u0e00-\u0e7f]+"
"""Scripts without spaces count each character as a word."""


def detect(cells: pd.Series, hints: Hints) -> Column:
    if cells.isna().all():
        return LeftOut("empty")
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return Category(is_declared=True)
    if cells.dtype.kind in "Mm":
        return Date.infer(cells, hints)
    judged = _judged_rows(cells)
    if Date.recognises(judged):
        return Date.infer(cells, hints)
    text = without_gaps(judged)
    filled = text[text != ""]
    if filled.empty:
        return LeftOut("empty")
    if text.nunique() == 1:
        return LeftOut("constant")
    sample = filled.iloc[:: 1 + len(filled) // _SAMPLE]
    if _are_paths(sample, PICTURE_SUFFIXES):
        picture = Picture.infer(cells, hints)
        return picture if picture.suits(sample, hints) else LeftOut("pictures not found")
    column = _kind_of_words(filled, sample)
    return LeftOut("remarks") if column == Text() and len(filled) < len(text) / 2 else column


def is_dated(cells: pd.Series) -> bool:
    """Whether a workbook's column holds dates, though some may show as a count of days."""
    return holds(cells, date) and Date.recognises(cells)


def _judged_rows(cells: pd.Series) -> pd.Series:
    """The cells or, if they are many and a sample of them has two values, that sample."""
    if len(cells) <= _MOST_ROWS:
        return cells
    sample = cells.iloc[np.sort(np.random.default_rng(0).choice(len(cells), _MOST_ROWS, False))]
    return sample if without_gaps(sample.iloc[:: _MOST_ROWS // _SAMPLE]).nunique() > 1 else cells


def _kind_of_words(filled: pd.Series, sample: pd.Series) -> Column:
    if Boolean.recognises(filled):
        return Boolean()
    n_distinct = filled.nunique()
    seldom_repeats = n_distinct > max(_FEW_CATEGORIES, len(filled) / 2) or n_distinct == len(filled)
    if seldom_repeats and _are_paths(sample, TEXT_FILE_SUFFIXES):
        return LeftOut("text files")
    is_wordy = sample.astype(object).str.count(_WORD).mean() >= _WORDS_IN_TEXT
    if is_wordy and (seldom_repeats or n_distinct > MAX_CATEGORIES):
        return Text()
    if not seldom_repeats:
        return Category()
    return Text() if _share_words(sample.tolist()) else LeftOut("identifier")


def _are_paths(sample: pd.Series, suffixes: tuple[str, ...]) -> bool:
    return bool(sample.str.lower().str.endswith(suffixes).mean() > 0.5)


def _share_words(cells: list[str]) -> bool:
    """Whether short cells combine a small stock of words, as products' names do and ids do not."""
    words = Counter(word for cell in cells for word in cell.split() if word.isalpha())
    return words.total() > 1.5 * len(cells) and len(words) < len(cells) / 3
