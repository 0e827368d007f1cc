"""Numbers that were written as text: with either decimal mark, thousands marks or a unit."""

import re
from collections import Counter
from collections.abc import Iterable
from numbers import Number

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lsgc_cli.arrays import Array
from lsgc_cli.encoding.cells import MEASUREMENT_GAPS, as_text, cell_error, without_gaps

_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " '’\u00a0\u202f"
_SPELLING = {
    mark: rf"[+-]?((\d+|[1-9]\d?\d?([{other}{_SPACERS}]\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][+-]?\d+)?"
    for mark, other in _OTHER_MARK.items()
}
"""The pattern of a number, for each decimal mark."""
_NUMBER = "|".join(f"({pattern})" for pattern in _SPELLING.values())
_UNIT = re.compile(r"^[+-]?([$€£¥₹]\s?)[-\d]|^[-+\d][\d.,\s]*?(\s?[^\d\s.,:+'-][^\d\s]{0,6})$")
_SAMPLE = 200
_FEW_VALUES = 20
"""A column with no more distinct numbers than this may hold categories, like 0, 1, 2 and 3+."""


def is_numeric(column: pd.Series) -> bool:
    """Whether the column's type is one of real numbers."""
    return column.dtype.kind in "iuf"


def number_text(column: pd.Series) -> pd.Series:
    """The cells as text, less gaps and a unit that nearly all share. A true number reads "0"."""
    if _is_plain(column):
        return as_text(column)
    text = without_gaps(column, MEASUREMENT_GAPS)
    text = text.mask(_true_numbers(column) & (text != ""), "0")
    sample = text[text != ""].iloc[:_SAMPLE]
    units = Counter(found[1] or found[2] for cell in sample if (found := _UNIT.search(cell)))
    for unit, count in units.most_common(1):
        if count >= 0.9 * len(sample):
            text = text.str.replace(unit, "", regex=False)
    text = text.str.replace("\u2212", "-", regex=False)
    # Accountants write (12.5) or 12.5- for a negative number.
    return text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)


def holds_numbers(text: pd.Series) -> bool:
    """Whether a column from `number_text` is meant as numbers, perhaps with stray words."""
    if _is_plain(text):
        return True
    text = text[text != ""]
    parses = text.str.fullmatch(f"({_NUMBER})")
    numbers, words = text[parses], text[~parses]
    if len(words) <= 2:
        return len(numbers) >= max(1, len(words))
    fractions = numbers[numbers.str.contains(r"[.,]\d")]
    if fractions.nunique() > _FEW_VALUES / 2:
        return len(numbers) > len(text) / 5
    # Ticket codes, of which many are whole numbers, have words that are frequent and varied.
    codes = len(words) > len(text) / 10 and words.nunique() > 3
    return len(numbers) > len(words) and numbers.nunique() > _FEW_VALUES and not codes


def decimal_mark(columns: Iterable[pd.Series], presumed: str | None = ".") -> str | None:
    """The decimal mark of columns from `number_text`, or None if they show none.

    A number like 1.234 reads both ways. If no other settles it, its mark must be the `presumed`.
    """
    votes: Counter[str] = Counter()
    doubtful = []
    for text in columns:
        if votes.total() > _SAMPLE:
            break
        if (marked := text[text.str.contains("[.,]")]).empty:
            continue
        with_point, with_comma = (marked.str.fullmatch(_SPELLING[mark]) for mark in ".,")
        votes.update({".": (with_point & ~with_comma).sum(), ",": (with_comma & ~with_point).sum()})
        doubtful.append(marked[with_point & with_comma])
    if votes.total():
        return votes.most_common(1)[0][0]
    for text in doubtful:
        if (unsettled := text.str.contains("," if presumed else "[.,]")).any():
            problem = "may have a decimal or a thousands mark; name the decimal mark with --decimal"
            raise cell_error(text, unsettled, problem)
    return presumed if any(map(len, doubtful)) else None


def to_numbers(
    column: pd.Series,
    decimal: str | None = None,
    *,
    named: bool = False,
    text: pd.Series | None = None,
) -> Array:
    """The column as float64, with NaN for a gap. Refuses any other cell that is no number.

    `named` says that the decimal mark comes from the user, and so leaves no doubt. `text` is
    the column's `number_text`, if that is at hand.
    """
    if is_numeric(column):
        values = column.to_numpy(np.float64, na_value=np.nan, copy=True)
    else:
        text = number_text(column) if text is None else text
        values = _parse(text, decimal or decimal_mark([text]) or ".", named)
        if (true := _true_numbers(column)).any():
            values[true] = column[true].to_numpy(np.float64, na_value=np.nan)
    if np.isinf(values).any():
        raise cell_error(as_text(column), np.isinf(values), "is infinite; correct or empty it")
    return values


def _parse(text: pd.Series, decimal: str, named: bool) -> Array:
    if (values := _cast(text, decimal)) is not None:
        return values
    other = _OTHER_MARK[decimal]
    faulty = (text != "") & ~text.str.fullmatch(_SPELLING[decimal])
    if faulty.any() and (words := faulty & ~text.str.fullmatch(_SPELLING[other])).any():
        remedy = "correct it, or name the column with --ignore or --category"
        raise cell_error(text, words, f"is not a number; {remedy}")
    grouped, fractions = (text.str.contains(mark, regex=False) for mark in (other, decimal))
    # Among numbers like 2.5, a 1,234 may be a slip, unless one like 1,234.5 shows the style.
    if not (named or faulty.any()) and fractions.any() and not (grouped & fractions).any():
        faulty = grouped
    if faulty.any():
        problem = f"has {other!r}, but the decimal mark is {decimal!r}"
        raise cell_error(text, faulty, f"{problem}; correct it, or remove thousands marks")
    text = text.str.replace(f"[{other}{_SPACERS}]", "", regex=True).str.replace(",", ".")
    numbers = text.mask(text == "").astype("float64[pyarrow]")
    return numbers.to_numpy(np.float64, na_value=np.nan, copy=True)


def _is_plain(column: pd.Series) -> bool:
    """Whether a column has only bare numbers, which need no patterns and so are read quickly."""
    # A cast that fails is slow, so it is tried on a few cells first.
    parts = (column.iloc[:_SAMPLE], column)
    return any(all(_cast(part, mark) is not None for part in parts) for mark in ".,")


def _cast(column: pd.Series, decimal: str) -> Array | None:
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    text = pc.utf8_trim_whitespace(pa.array(column, pa.large_string()))
    if decimal == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "x"), ",", ".")
    try:
        values = np.array(pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return None if np.isnan(values).all() else values


def _true_numbers(column: pd.Series) -> Array:
    """Which cells are numbers already, as some are in a workbook's column of mixed types."""
    if isinstance(column.dtype, pd.StringDtype):
        return np.zeros(len(column), bool)
    return np.array([isinstance(c, Number) and not isinstance(c, bool) for c in column], bool)
