"""A column's cells as text, and the words that mark a gap."""

import os
import re
import unicodedata
from types import UnionType
from typing import Any

import pandas as pd
import pyarrow as pa

from lsgc_cli.errors import InputError

TEXT = "string[pyarrow]"
GAPS = ["", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null"]
"""What marks a gap in a column of any kind, in lower case."""
MEASUREMENT_GAPS = [*GAPS, "none", "missing", "unknown", "-", "--", "–", "—", ".", "#div/0!"]
"""What marks a gap among numbers or dates. Elsewhere, the added words may be meant."""
STRAY_SHARE = 0.05
"""No greater share of a column's cells than this are taken for slips."""
FORMULA = r"(=.|[-+@].*(\w\(|\|))"
"""How a text starts that a spreadsheet would run."""
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff")) | {0xA0: " "}
JOINERS = "\u200c\u200d"
"""Persian, Sinhala and other scripts have these invisible characters within words."""


def plain(text: str) -> str:
    """One spelling for all Unicode forms of a name that look alike."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return text.strip()


def is_printable(text: str) -> bool:
    """As `str.isprintable`, but with the joiners and the wide spaces that some scripts need."""
    return text.isprintable() or all(
        each.isprintable() or each in JOINERS or unicodedata.category(each) == "Zs" for each in text
    )


def folded(text: str) -> str:
    return plain(text).casefold()


def guarded(text: str) -> str:
    return f"'{text}" if re.match(FORMULA, text) else text


def unguarded(text: str) -> str:
    """The text without the apostrophe that keeps a spreadsheet from running it."""
    return text[1:] if re.match(f"'{FORMULA}", text) else text


def as_text(column: pd.Series) -> pd.Series:
    """Each cell as stripped text, empty where it is null. The number 3.0 becomes "3"."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = pd.Series(map(cell_text, column.tolist()), column.index, TEXT, column.name)
    return column.astype(TEXT).fillna("").str.strip()


def as_arrow(text: pd.Series) -> pa.ChunkedArray:
    """A column of text for pyarrow's functions, without a copy."""
    cells = text.array if text.dtype == TEXT else text.astype(TEXT).array
    return cells.__arrow_array__().cast(pa.large_string())


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def without_gaps(column: pd.Series, gaps: list[str] = GAPS) -> pd.Series:
    """The cells as text, with every mark of a gap made empty."""
    text = as_text(column)
    return text.mask(text.str.lower().isin(gaps), "")


def holds(column: pd.Series, kind: type | UnionType) -> bool:
    """Whether any cell is of this type, such as a list or a date."""
    if isinstance(column.dtype, pd.ArrowDtype):  # All its cells are of one kind.
        column = column.dropna().iloc[:1]
    elif column.dtype != object:
        return False
    return any(isinstance(cell, kind) for cell in column.tolist())


def filled_sample(column: pd.Series, size: int, gaps: list[str] = GAPS) -> pd.Series:
    """Up to so many of the cells that are not gaps, from all over the column."""
    some = column.iloc[:: 1 + len(column) // size]
    filled = some[(without_gaps(some, gaps) != "").to_numpy(bool)]
    if 2 * len(filled) < len(some) < len(column):
        filled = column[(without_gaps(column, gaps) != "").to_numpy(bool)]
    return filled.iloc[:: 1 + len(filled) // (size + 1)]


def paths_from(folder: str, column: pd.Series) -> pd.Series:
    """Cells that name files, as paths that can be opened. Without a folder, they already are."""
    paths = without_gaps(column)
    if not folder:
        return paths
    # A path that was written on Windows has backslashes.
    paths = paths.str.replace("\\", "/", regex=False).map(unguarded)
    return paths.map(lambda path: path and os.path.join(folder, path)).astype(TEXT)


def cell_error(column: pd.Series, faulty: Any, problem: str) -> InputError:
    """The error for the first cell that a mask marks. A row's name is its entry in the index."""
    row, cell = next(iter(column[faulty].items()))
    return InputError(f"row {row}, column {column.name!r}: {cell_text(cell)[:40]!r} {problem}")
