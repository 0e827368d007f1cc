"""Numbers that were written as text: with either decimal mark, thousands marks or a unit."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from numbers import Number

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import MEASUREMENT_GAPS, as_text, cell_error, without_gaps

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
_STRAY_SHARE = 0.05
"""No more of a column's cells than this are forgiven for being words."""
_EMPTY, _NULL = pa.scalar("", pa.large_string()), pa.scalar(None, pa.large_string())


def is_numeric(column: pd.Series) -> bool:
    """Whether the column's type is one of real numbers."""
    return column.dtype.kind in "iuf"


def may_hold_numbers(column: pd.Series) -> bool:
    """False if a sample of a long column shows at once that it holds something else."""
    if len(column) < 10 * _SAMPLE or _cast(column.iloc[:_SAMPLE], ".") is not None:
        return True
    text = WrittenNumbers(column.iloc[:: len(column) // (5 * _SAMPLE)]).text
    return bool(text.str.fullmatch(f"({_NUMBER})").any() or (text != "").sum() < _SAMPLE)


class WrittenNumbers:
    """A column of text, or of text among true numbers, that may be meant as numbers."""

    def __init__(self, column: pd.Series) -> None:
        self._column = column
        self._bare: dict[str, Array] = {}
        """The values, by decimal mark, if every cell is a bare number. That needs no patterns."""
        for mark in ".,":
            # A cast that fails is slow, so it is tried on a few cells first.
            if (values := _cast(column, mark, _SAMPLE)) is not None:
                self._bare[mark] = values
                break

    @cached_property
    def text(self) -> pd.Series:
        """The cells, less gaps and a unit that nearly all share. A true number reads "0"."""
        if self._bare:
            return as_text(self._column)
        text = without_gaps(self._column, MEASUREMENT_GAPS)
        text = text.mask(_true_numbers(self._column) & (text != ""), "0")
        sample = text[text != ""].iloc[:_SAMPLE]
        units = Counter(found[1] or found[2] for cell in sample if (found := _UNIT.search(cell)))
        for unit, count in units.most_common(1):
            if count >= 0.9 * len(sample):
                text = text.str.replace(unit, "", regex=False)
        text = text.str.replace("\u2212", "-", regex=False)
        # Accountants write (12.5) or 12.5- for a negative number.
        return text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)

    @cached_property
    def _words(self) -> pd.Series:
        """A mask of the cells that are neither numbers nor gaps."""
        return (self.text != "") & ~self.text.str.fullmatch(f"({_NUMBER})")

    def meant_as_numbers(self) -> bool:
        """Whether the column is one of numbers, perhaps with stray words."""
        if self._bare or _cast(self.text, ".", _SAMPLE) is not None:
            return True
        words, numbers = self.text[self._words], self.text[~self._words & (self.text != "")]
        n_filled = len(words) + len(numbers)
        if len(words) <= 2:
            return len(numbers) >= max(1, len(words))
        if numbers[numbers.str.contains(r"[.,]\d")].nunique() > _FEW_VALUES / 2:
            return len(numbers) > n_filled / 5
        # Ticket codes, of which many are whole numbers, have words that are frequent and varied.
        codes = len(words) > n_filled / 10 and words.nunique() > 3
        return len(numbers) > len(words) and numbers.nunique() > _FEW_VALUES and not codes

    def forgive_stray_words(self) -> list[str]:
        """Take the words for gaps if they are few, and return a warning that names them."""
        if self._bare or not 0 < self._words.sum() <= _STRAY_SHARE * (self.text != "").sum():
            return []
        words = as_text(self._column[self._words])
        self.text = self.text.mask(self._words, "")
        named = ", ".join(f"{word[:40]!r} in row {row}" for row, word in words.iloc[:3].items())
        more = f", and {len(words) - 3} more" if len(words) > 3 else ""
        return [f"column {words.name!r} holds numbers, so these count as gaps: {named}{more}"]

    def marked(self) -> pd.Series:
        """Those of the cells that have a point or a comma."""
        if self._bare:
            cells = pa.array(self._column)
            if not pc.any(pc.match_substring(cells, next(iter(self._bare)))).as_py():
                return self._column.iloc[:0]
        return self.text[self.text.str.contains("[.,]")]

    def values(self, decimal: str | None, named: bool) -> Array:
        """As float64, with NaN for a gap. Refuses any other cell that is no number.

        `named` says that the decimal mark comes from the user, and so leaves no doubt.
        """
        decimal = decimal or decimal_mark([self]) or "."
        values = self._bare[decimal] if decimal in self._bare else _parse(self.text, decimal, named)
        if (true := _true_numbers(self._column)).any():
            values[true] = self._column[true].to_numpy(np.float64, na_value=np.nan)
        return _finite(values, self._column)


def decimal_mark(columns: Iterable[WrittenNumbers], presumed: str | None = ".") -> str | None:
    """The columns' decimal mark, or None if they show none.

    A number like 1.234 reads both ways. If no other settles it, its mark must be the `presumed`.
    """
    votes: Counter[str] = Counter()
    doubtful = []
    for column in columns:
        if votes.total() > _SAMPLE:
            break
        if (marked := column.marked()).empty:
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


def to_numbers(column: pd.Series, decimal: str | None = None, *, named: bool = False) -> Array:
    """A column of any type as `WrittenNumbers.values` gives it."""
    if is_numeric(column):
        return _finite(column.to_numpy(np.float64, na_value=np.nan, copy=True), column)
    return WrittenNumbers(column).values(decimal, named)


def _finite(values: Array, column: pd.Series) -> Array:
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


def _cast(column: pd.Series, decimal: str, first: int = 0) -> Array | None:
    """The values, if all cells are bare numbers or empty. The `first` cells are tried first."""
    if not isinstance(column.dtype, pd.StringDtype):
        return None

    def cast(text: pa.Array) -> Array:
        text = pc.ascii_trim_whitespace(text)
        if decimal == ",":
            text = pc.replace_substring(pc.replace_substring(text, ".", "x"), ",", ".")
        if pc.any(empty := pc.equal(text, _EMPTY)).as_py():
            text = pc.if_else(empty, _NULL, text)
        return np.array(text.cast(pa.float64()))

    cells = pa.array(column.array)
    try:
        values = [cast(part) for part in ([cells[:first], cells] if first else [cells])][-1]
    except pa.ArrowInvalid:
        return None
    return None if np.isnan(values).all() else values


def _true_numbers(column: pd.Series) -> Array:
    """Which cells are numbers already, as some are in a workbook's column of mixed types."""
    if isinstance(column.dtype, pd.StringDtype):
        return np.zeros(len(column), bool)
    return np.array([isinstance(c, Number) and not isinstance(c, bool) for c in column], bool)
