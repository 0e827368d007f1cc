"""Detecting the kind of a column that does not hold numbers. `Number.find` detects numbers."""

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
"""The endings of the names of files that each hold one row's text."""

_MAX_ROWS = 100_000
"""The kind of a longer column is detected from a random sample of this many rows."""
_SAMPLE = 2000
"""The most cells that are tested to tell whether a column holds paths or sentences."""
_WORDS_IN_TEXT = 3
"""Cells of at least this many words, on average, are free text and not names."""
_FEW_CATEGORIES = 10
"""A column with up to this many distinct values is a category as soon as one value repeats."""
_WORD = r"[\u3040-\u9fff\u0e00-\u0e7f]|[^\s\u3040-\u9fff\u0e00-\u0e7f]+"
"""Matches one word, which is a run of characters without spaces.

In Chinese, Japanese and Thai, which do not put spaces between words, each character counts as one.
"""


def detect(cells: pd.Series, hints: Hints) -> Column:
    """Return the column that reads these cells, or a `LeftOut` that says why they are not used."""
    if cells.isna().all():
        return LeftOut("empty")
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return Category(is_declared=True)
    if cells.dtype.kind in "Mm":
        return Date.infer(cells, hints)
    examined = _sample_rows(cells)
    if Date.recognises(examined):
        return Date.infer(cells, hints)
    text = without_gaps(examined)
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
    is_mostly_empty = len(filled) < len(text) / 2
    return LeftOut("remarks") if isinstance(column, Text) and is_mostly_empty else column


def holds_workbook_dates(cells: pd.Series) -> bool:
    """Return whether a column holds date objects, though some may show as a count of days."""
    return holds(cells, date) and Date.recognises(cells)


def _sample_rows(cells: pd.Series) -> pd.Series:
    """Return a random sample of a long column, or the whole column if it is short.

    The whole column is also returned if the sample seems constant, since other rows may differ.
    """
    if len(cells) <= _MAX_ROWS:
        return cells
    rows = np.random.default_rng(0).choice(len(cells), _MAX_ROWS, replace=False)
    sample = cells.iloc[np.sort(rows)]
    is_varied = without_gaps(sample.iloc[:: _MAX_ROWS // _SAMPLE]).nunique() > 1
    return sample if is_varied else cells


def _kind_of_words(filled: pd.Series, sample: pd.Series) -> Column:
    """Tell booleans, categories, free text, identifiers and the names of text files apart.

    `filled` holds the cells that are not gaps, and `sample` holds some of them, for the slow tests.
    """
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
    """Return whether most cells end in one of these suffixes, in any letter case."""
    return bool(sample.str.lower().str.endswith(suffixes).mean() > 0.5)


def _share_words(cells: list[str]) -> bool:
    """Return whether short cells combine a small vocabulary, as "red shirt" and "red hat" do.

    The names of products do so, and identifiers do not.
    """
    words = Counter(word for cell in cells for word in cell.split() if word.isalpha())
    return words.total() > 1.5 * len(cells) and len(words) < len(cells) / 3
