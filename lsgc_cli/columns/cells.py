"""Helpers that convert cells to text, normalise that text and recognise gaps."""

import os
import re
import unicodedata
from types import UnionType
from typing import Any

import pandas as pd
import pyarrow as pa

from lsgc_cli.errors import InputError

TEXT = "string[pyarrow]"
"""The dtype of every column of text. Its string methods run in pyarrow, and not cell by cell."""
GAPS = ["", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null"]
"""The cells, in lower case, that mark a gap in a column of any kind."""
MEASUREMENT_GAPS = [*GAPS, "none", "missing", "unknown", "-", "--", "–", "—", ".", "#div/0!"]
"""The cells that mark a gap among numbers or dates. Elsewhere, "none" may be a real value."""
STRAY_SHARE = 0.05
"""The largest share of a column's cells that may be taken for typing errors."""
FORMULA = r"(=.|[-+@].*(\w\(|\|))"
"""Matches the start of a text that a spreadsheet would run as a formula.

That is "=" before anything, or one of "-+@" before a function call or a bar: "=A1", "+SUM(A1)" and
"@cmd|x" match, but "-5" and "@home" do not.
"""
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff")) | {0xA0: " "}
"""A table for `str.translate` that drops invisible characters and makes a no-break space plain."""
JOINERS = "\u200c\u200d"
"""The zero-width non-joiner and joiner, which Persian, Sinhala and other scripts use in words."""


def plain(text: str) -> str:
    """Return the text stripped, and in one spelling for all Unicode forms that look alike."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return text.strip()


def is_printable(text: str) -> bool:
    """Return `str.isprintable`, but allow the joiners and wide spaces that some scripts need."""
    return text.isprintable() or all(
        char.isprintable() or char in JOINERS or unicodedata.category(char) == "Zs" for char in text
    )


def folded(text: str) -> str:
    """Return the `plain` text without letter case, for comparing names."""
    return plain(text).casefold()


def guarded(text: str) -> str:
    """Put an apostrophe before a text such as "=A1", which a spreadsheet would run as a formula."""
    return f"'{text}" if re.match(FORMULA, text) else text


def unguarded(text: str) -> str:
    """Remove the apostrophe that `guarded` puts before a formula."""
    return text[1:] if re.match(f"'{FORMULA}", text) else text


def as_text(column: pd.Series) -> pd.Series:
    """Return each cell as stripped text, and "" for a null. The number 3.0 becomes "3"."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = pd.Series(map(cell_text, column.tolist()), column.index, TEXT, column.name)
    return column.astype(TEXT).fillna("").str.strip()


def as_arrow(text: pd.Series) -> pa.ChunkedArray:
    """Return a column of text as a pyarrow array, without a copy if its dtype is `TEXT`."""
    cells = text.array if text.dtype == TEXT else text.astype(TEXT).array
    return cells.__arrow_array__().cast(pa.large_string())


def cell_text(value: Any) -> str:
    """Return one cell as text, and "" for a null. The number 3.0 becomes "3"."""
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def without_gaps(column: pd.Series, gaps: list[str] = GAPS) -> pd.Series:
    """Return the cells as stripped text, with "" in place of every mark of a gap, such as "N/A"."""
    text = as_text(column)
    return text.mask(text.str.lower().isin(gaps), "")


def holds(column: pd.Series, kind: type | UnionType) -> bool:
    """Return whether any cell is an instance of a Python type, such as `list` or `date`."""
    if isinstance(column.dtype, pd.ArrowDtype):  # All its cells have one type.
        column = column.dropna().iloc[:1]
    elif column.dtype != object:
        return False
    return any(isinstance(cell, kind) for cell in column.tolist())


def filled_sample(column: pd.Series, size: int, gaps: list[str] = GAPS) -> pd.Series:
    """Return a sample of about `size` cells that are not gaps, evenly spaced over the column."""
    sample = column.iloc[:: 1 + len(column) // size]
    filled = sample[(without_gaps(sample, gaps) != "").to_numpy(bool)]
    if 2 * len(filled) < len(sample) < len(column):
        # Most of the sample was gaps, so search the whole column.
        filled = column[(without_gaps(column, gaps) != "").to_numpy(bool)]
    return filled.iloc[:: 1 + len(filled) // (size + 1)]


def paths_from(folder: str, column: pd.Series) -> pd.Series:
    """Return cells that name files as paths that can be opened, with "" for a gap.

    The cells are relative to `folder`. If `folder` is empty, they are used unchanged.
    """
    paths = without_gaps(column)
    if not folder:
        return paths
    # A path that was written on Windows has backslashes.
    paths = paths.str.replace("\\", "/", regex=False).map(unguarded)
    return paths.map(lambda path: os.path.join(folder, path) if path else "").astype(TEXT)


def cell_error(column: pd.Series, faulty: Any, problem: str) -> InputError:
    """Return an error that quotes the first cell in the mask `faulty`, followed by `problem`.

    The message names the row by its entry in the column's index.
    """
    row, cell = next(iter(column[faulty].items()))
    return InputError(f"row {row}, column {column.name!r}: {cell_text(cell)[:40]!r} {problem}")
