"""The spelling of numbers: signs, currencies, thousands and decimal marks, and units."""

from collections import Counter
from functools import cached_property
from numbers import Number

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import DecimalMark
from lsgc_cli.columns.cells import MEASUREMENT_GAPS, TEXT, as_arrow, without_gaps

MARKS: tuple[DecimalMark, DecimalMark] = (".", ",")
OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}

ENOUGH_VOTES = 200
"""Once so many cells have shown the decimal mark, no others need to be asked."""

_WHOLE_PART = {
    # India groups all but the last three digits in pairs.
    ".": r"\d+|[1-9]\d?\d?([, '’]\d\d\d)+|[1-9]\d?(,\d\d)+,\d\d\d",
    ",": r"\d+|[1-9]\d?\d?([. '’]\d\d\d)+",
}
_DIGITS = {
    mark: rf"(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    for mark, whole in _WHOLE_PART.items()
}
"""The pattern of a number without sign or unit, for each decimal mark."""
_STANDARD_FORMS = {
    r"\p{Zs}": " ",
    "\u2212": "-",
    r"(\d)[.,]-$": r"\1",  # A price without cents.
    r"^([^\d(]*)\((.*)\)$": r"-\1\2",
    r"^(.*\d.*)-$": r"-\1",
}
"""Patterns and their replacements. Accountants write -12 as (12) or 12-."""
_PARTS = (
    r"^(?P<sign>[-+]?) *(?P<before>(?:[A-Za-złč]{1,3}\.?)?\p{Sc}? ?)(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d., '’]*\d)?[.,]?(?:[eE][-+]?\d+)?)"
    r"(?P<after>(?: ?[^\d\s.,:+'-][^\d\s]{0,6}[23]?)?)$"
)
_TRIAL_CELLS = 200
"""A cast that fails is slow, so it is tried on so many cells first."""
_EMPTY, _NULL = pa.scalar("", pa.large_string()), pa.scalar(None, pa.large_string())


class WrittenNumbers:
    """A column's cells, taken apart as numbers. How they are to be read is left to `Number`.

    Attributes
    ----------
    cells : Series
    stored : array of shape (rows,)
        The cells that the file holds as true numbers, and NaN for all others.
    bare : dict
        The values by decimal mark, if every cell is a gap or has only digits and that mark. Such a
        column needs no patterns, and is read many times faster.
    """

    def __init__(self, cells: pd.Series) -> None:
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        elif cells.dtype.kind == "U":
            cells = cells.astype(TEXT)
        self.cells, self.stored = cells, _stored_numbers(cells)
        self.bare: dict[DecimalMark, Array] = {}
        if cells.dtype.kind in "iuf":
            self.bare = dict.fromkeys(MARKS, self.stored)
        elif isinstance(cells.dtype, pd.StringDtype):
            self.bare = _cast(cells) or _cast(self.text)

    @cached_property
    def text(self) -> pd.Series:
        """The cells as stripped text, which is empty for a gap and for a true number."""
        return without_gaps(self.cells, MEASUREMENT_GAPS).mask(~np.isnan(self.stored), "")

    @cached_property
    def is_filled(self) -> Array:
        return (self.text != "").to_numpy(bool) | ~np.isnan(self.stored)

    @cached_property
    def parts(self) -> pd.DataFrame:
        """Each cell's `sign`, unit `before`, `digits` and unit `after`; all empty for a word."""
        text = as_arrow(self.text)
        for pattern, replacement in _STANDARD_FORMS.items():
            text = pc.replace_substring_regex(text, pattern, replacement)
        found = pa.table({"": pc.extract_regex(text, _PARTS)}).flatten()
        columns = {
            name.removeprefix("."): pd.Series(pd.arrays.ArrowStringArray(found[name]), dtype=TEXT)
            for name in found.column_names
        }
        parts = pd.DataFrame(columns).fillna("").set_axis(self.cells.index)
        parts["sign"] = parts["sign"].replace("+", "") + parts.pop("inner_sign")
        return parts

    def spelt_with(self, mark: DecimalMark) -> Array:
        """A mask of the cells whose digits are a number if this is the decimal mark."""
        digits, sign = self.parts["digits"], self.parts["sign"]
        return (digits.str.fullmatch(_DIGITS[mark]) & (sign != "--")).to_numpy(bool)

    @cached_property
    def ambiguous(self) -> Array:
        """A mask of the cells such as 1.234, whose value depends on the decimal mark."""
        is_marked = self.parts["digits"].str.contains("[.,]").to_numpy(bool)
        return is_marked & self.spelt_with(".") & self.spelt_with(",")

    def standard(self, mark: DecimalMark) -> pd.Series:
        """Each number as Python writes it, without its unit; or NA, if `mark` does not suit it."""
        digits = self.parts["digits"].str.replace(f"[{OTHER_MARK[mark]} '’]", "", regex=True)
        return (self.parts["sign"] + digits.str.replace(",", ".")).where(self.spelt_with(mark))

    @cached_property
    def votes(self) -> Counter[DecimalMark | None]:
        """How many cells allow only one decimal mark and, under None, how many are ambiguous."""
        if self.cells.dtype.kind in "iuf":
            return Counter()
        if self.bare:
            mark = next(iter(self.bare))
            first = _votes_of_bare(self.cells.iloc[: 10 * ENOUGH_VOTES], mark)
            return first if first[mark] > ENOUGH_VOTES else _votes_of_bare(self.cells, mark)
        point, comma = map(self.spelt_with, MARKS)
        counts = np.sum(point & ~comma), np.sum(comma & ~point), np.sum(self.ambiguous)
        return Counter(dict(zip((*MARKS, None), map(int, counts), strict=True)))


def _votes_of_bare(cells: pd.Series, mark: DecimalMark) -> Counter[DecimalMark | None]:
    text = as_arrow(cells)
    marked = text.filter(pc.match_substring(text, mark))
    ambiguous = rf"^\s*[+-]?[1-9]\d?\d?[{mark}]\d\d\d\s*$"
    n_ambiguous = pc.sum(pc.match_substring_regex(marked, ambiguous), min_count=0).as_py()
    n_numbers = pc.sum(pc.match_substring_regex(marked, r"\d"), min_count=0).as_py()
    return Counter({mark: n_numbers - n_ambiguous, None: n_ambiguous})


def _cast(text: pd.Series) -> dict[DecimalMark, Array]:
    """The values under the first decimal mark with which all cells are bare numbers or empty."""

    def cast(cells: pa.ChunkedArray, mark: DecimalMark) -> Array:
        cells = pc.ascii_trim_whitespace(cells)
        if mark == ",":
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "x"), ",", ".")
        if pc.any(empty := pc.equal(cells, _EMPTY)).as_py():
            cells = pc.if_else(empty, _NULL, cells)
        return np.array(cells.cast(pa.float64()))

    cells = as_arrow(text)
    for mark in MARKS:
        try:
            cast(cells[:_TRIAL_CELLS], mark)
            values = cast(cells, mark)
        except pa.ArrowInvalid:
            continue
        return {} if np.isnan(values).all() else {mark: values}
    return {}


def _stored_numbers(cells: pd.Series) -> Array:
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(np.float64, na_value=np.nan, copy=True)
    if isinstance(cells.dtype, pd.StringDtype):
        return np.broadcast_to(np.nan, len(cells))
    numbers = [
        cell if isinstance(cell, Number) and not isinstance(cell, bool) else np.nan
        for cell in cells.tolist()
    ]
    return np.array(numbers, np.float64)
