"""A column's cells as text, and the words that mark a gap."""

import re
import unicodedata
from typing import Any

import pandas as pd

from lsgc_cli.errors import InputError

TEXT = "string[pyarrow]"
GAPS = ["", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null"]
"""What marks a gap in a column of any kind, in lower case."""
MEASUREMENT_GAPS = [*GAPS, "none", "missing", "unknown", "-", "--", "–", "—", ".", "#div/0!"]
"""What marks a gap among numbers or dates. Elsewhere, the added words may be meant."""
FORMULA = r"(=.|[-+@].*(\w\(|\|))"
"""How a text starts that a spreadsheet would run."""
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff")) | {0xA0: " "}


def plain(text: str) -> str:
    """One spelling for all Unicode forms of a name that look alike."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return text.strip()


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


def cell_error(column: pd.Series, faulty: Any, problem: str) -> InputError:
    """The error for the first cell that a mask marks. A row's name is its entry in the index."""
    row, cell = next(iter(column[faulty].items()))
    return InputError(f"row {row}, column {column.name!r}: {cell_text(cell)[:40]!r} {problem}")
