"""A column's cells as text, and the words that mark a gap."""

from typing import Any

import pandas as pd

from lsgc_cli.errors import InputError

TEXT = "string[pyarrow]"
GAPS = ["", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null"]
"""What marks a gap in a column of any kind, in lower case."""
MEASUREMENT_GAPS = [*GAPS, "none", "missing", "unknown", "-", "--", "–", "—", ".", "#div/0!"]
"""What marks a gap among numbers or dates. Elsewhere, the added words may be meant."""


def as_text(column: pd.Series) -> pd.Series:
    """Each cell as stripped text, empty where it is null. The number 3.0 becomes "3"."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).map(cell_text)
    return column.astype(TEXT).fillna("").str.strip()


def cell_text(value: Any) -> str:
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
