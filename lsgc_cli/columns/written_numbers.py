"""Splitting written numbers, such as "-1.500,25 €", into their sign, digits and units."""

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
"""The possible decimal marks."""
OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
"""For each decimal mark, the other one, which may then separate thousands."""

ENOUGH_VOTES = 200
"""Once more than this many cells have shown the decimal mark, no further cells are examined."""

_WHOLE_PART = {
    ".": (
        r"\d+"  # 1234567
        r"|[1-9]\d?\d?([, '’]\d\d\d)+"  # 1,234,567 or 1 234 567 or 1'234'567
        r"|[1-9]\d?(,\d\d)+,\d\d\d"  # 12,34,567, as in India
    ),
    ",": (
        r"\d+"  # 1234567
        r"|[1-9]\d?\d?([. '’]\d\d\d)+"  # 1.234.567 or 1 234 567 or 1'234'567
    ),
}
"""For each decimal mark, the pattern of the digits before it."""
_DIGITS = {
    mark: rf"(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    for mark, whole in _WHOLE_PART.items()
}
"""For each decimal mark, the pattern of a number without sign or unit.

That is a whole part, a fraction or both, and an optional exponent: "1,500.25", ".5" or "3e-4".
"""
_REWRITES = {
    r"\p{Zs}": " ",  # Any kind of space becomes a plain one.
    "\u2212": "-",  # The typographic minus sign becomes a hyphen.
    r"(\d)[.,]-$": r"\1",  # A price without cents: "12,-" becomes "12".
    r"^([^\d(]*)\((.*)\)$": r"-\1\2",  # An accountant's negative: "$(12)" becomes "-$12".
    r"^(.*\d.*)-$": r"-\1",  # A trailing minus: "12-" becomes "-12".
}
"""Patterns and their replacements, which are applied in order before a cell is split."""
_PARTS = (
    r"^(?P<sign>[-+]?) *"
    # Up to three letters, a currency symbol, or both: "Rs. ", "€" or "US$".
    r"(?P<before>(?:[A-Za-złč]{1,3}\.?)?\p{Sc}? ?)"
    # A minus may also follow the currency: "$-5".
    r"(?P<inner_sign>-?)"
    # Digits with any marks between them, and an exponent. `_DIGITS` checks the marks later.
    r"(?P<digits>[.,]?\d(?:[\d., '’]*\d)?[.,]?(?:[eE][-+]?\d+)?)"
    # Up to seven characters that are not digits, and perhaps a power: "%", " km/h" or " m2".
    r"(?P<after>(?: ?[^\d\s.,:+'-][^\d\s]{0,6}[23]?)?)$"
)
"""Splits a cell into named groups. It is in the syntax of RE2, which pyarrow uses."""
_TRIAL_CELLS = 200
"""A cast that fails is slow, so it is tried on this many cells first."""
# The empty and the null cell, in the type that `as_arrow` returns.
_EMPTY = pa.scalar("", pa.large_string())
_NULL = pa.scalar(None, pa.large_string())


class WrittenNumbers:
    """A column's cells, split into the parts of a number. `Number` decides what the parts mean.

    Attributes
    ----------
    cells : Series
        The cells as they were given.
    stored : array of shape (rows,)
        The value of each cell that the file stores as a number and not as text, as a workbook or
        Parquet can. It is NaN for all other cells.
    bare : dict
        The values of all cells, under the decimal mark that gives them, if the column is *bare*:
        every cell is a gap, or a number without unit or thousands mark, such as "-12.5". Such a
        column needs no patterns, and is read many times faster. For any other column it is empty.
    """

    def __init__(self, cells: pd.Series) -> None:
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        elif cells.dtype.kind == "U":
            cells = cells.astype(TEXT)
        self.cells = cells
        self.stored = _stored_numbers(cells)
        self.bare: dict[DecimalMark, Array] = {}
        if cells.dtype.kind in "iuf":
            self.bare = dict.fromkeys(MARKS, self.stored)
        elif isinstance(cells.dtype, pd.StringDtype):
            self.bare = _cast_bare(cells)
            if not self.bare:  # Marks of gaps, such as "N/A", may be all that stopped the cast.
                self.bare = _cast_bare(self.text)

    @cached_property
    def text(self) -> pd.Series:
        """The cells as stripped text, with "" for a gap and for a stored number."""
        return without_gaps(self.cells, MEASUREMENT_GAPS).mask(~np.isnan(self.stored), "")

    @cached_property
    def is_filled(self) -> Array:
        """A mask of the cells that are not gaps."""
        return (self.text != "").to_numpy(bool) | ~np.isnan(self.stored)

    @cached_property
    def parts(self) -> pd.DataFrame:
        """A frame with each cell's `sign`, unit `before`, `digits` and unit `after`.

        For "-1.500,25 €" these are "-", "", "1.500,25" and " €". All four are empty for a word, a
        gap or a stored number.
        """
        text = as_arrow(self.text)
        for pattern, replacement in _REWRITES.items():
            text = pc.replace_substring_regex(text, pattern, replacement)
        # Flattening the unnamed column of structs gives the columns ".sign", ".before" and so on.
        found = pa.table({"": pc.extract_regex(text, _PARTS)}).flatten()
        columns = {
            name.removeprefix("."): pd.Series(pd.arrays.ArrowStringArray(found[name]), dtype=TEXT)
            for name in found.column_names
        }
        parts = pd.DataFrame(columns).fillna("").set_axis(self.cells.index)
        parts["sign"] = parts["sign"].replace("+", "") + parts.pop("inner_sign")
        return parts

    def spelt_with(self, mark: DecimalMark) -> Array:
        """Return a mask of the cells whose digits are a valid number with this decimal mark."""
        digits, sign = self.parts["digits"], self.parts["sign"]
        return (digits.str.fullmatch(_DIGITS[mark]) & (sign != "--")).to_numpy(bool)

    @cached_property
    def ambiguous(self) -> Array:
        """A mask of the cells such as "1.234", whose value depends on the decimal mark."""
        is_marked = self.parts["digits"].str.contains("[.,]").to_numpy(bool)
        return is_marked & self.spelt_with(".") & self.spelt_with(",")

    def standard(self, mark: DecimalMark) -> pd.Series:
        """Return each cell as Python would write its number, or NA if `mark` does not suit it.

        With the mark ",", the cell "-1.500,25 €" becomes "-1500.25".
        """
        digits = self.parts["digits"].str.replace(f"[{OTHER_MARK[mark]} '’]", "", regex=True)
        return (self.parts["sign"] + digits.str.replace(",", ".")).where(self.spelt_with(mark))

    @cached_property
    def votes(self) -> Counter[DecimalMark | None]:
        """The counts of the cells that allow only one decimal mark and, under None, both marks.

        Cells without any mark are not counted. The count may stop once it exceeds `ENOUGH_VOTES`.
        """
        if self.cells.dtype.kind in "iuf":
            return Counter()
        if self.bare:
            mark = next(iter(self.bare))
            first_votes = _votes_of_bare(self.cells.iloc[: 10 * ENOUGH_VOTES], mark)
            if first_votes[mark] > ENOUGH_VOTES:
                return first_votes
            return _votes_of_bare(self.cells, mark)
        fits_point = self.spelt_with(".")
        fits_comma = self.spelt_with(",")
        return Counter(
            {
                ".": int(np.sum(fits_point & ~fits_comma)),
                ",": int(np.sum(fits_comma & ~fits_point)),
                None: int(np.sum(self.ambiguous)),
            }
        )


def _votes_of_bare(cells: pd.Series, mark: DecimalMark) -> Counter[DecimalMark | None]:
    """Return `WrittenNumbers.votes` for a bare column with this mark, without splitting cells."""
    text = as_arrow(cells)
    marked = text.filter(pc.match_substring(text, mark))
    # One to three digits, the mark and exactly three more, as in "12.345", may be thousands.
    ambiguous = rf"^\s*[+-]?[1-9]\d?\d?[{mark}]\d\d\d\s*$"
    n_ambiguous = pc.sum(pc.match_substring_regex(marked, ambiguous), min_count=0).as_py()
    n_numbers = pc.sum(pc.match_substring_regex(marked, r"\d"), min_count=0).as_py()
    return Counter({mark: n_numbers - n_ambiguous, None: n_ambiguous})


def _cast_bare(text: pd.Series) -> dict[DecimalMark, Array]:
    """Return the values under the first decimal mark with which all cells are bare or empty.

    The result is an empty dict if neither mark does, or if no cell holds a number.
    """

    def cast(cells: pa.ChunkedArray, mark: DecimalMark) -> Array:
        cells = pc.ascii_trim_whitespace(cells)
        if mark == ",":
            cells = pc.replace_substring(cells, ".", "x")  # A point must make the cast fail.
            cells = pc.replace_substring(cells, ",", ".")
        is_empty = pc.equal(cells, _EMPTY)
        if pc.any(is_empty).as_py():
            cells = pc.if_else(is_empty, _NULL, cells)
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
    """Return each cell that is a number, and not text or a boolean, as float64. Others are NaN."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(np.float64, na_value=np.nan, copy=True)
    if isinstance(cells.dtype, pd.StringDtype):
        return np.broadcast_to(np.nan, len(cells))
    numbers = [
        cell if isinstance(cell, Number) and not isinstance(cell, bool) else np.nan
        for cell in cells.tolist()
    ]
    return np.array(numbers, np.float64)
