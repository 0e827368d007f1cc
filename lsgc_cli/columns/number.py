"""Columns of numbers, which may be written with thousands marks, a currency or a unit."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import DecimalMark, Hints, Measurement, Parsed
from lsgc_cli.columns.cells import STRAY_SHARE, as_text, cell_error, cell_text, filled_sample
from lsgc_cli.columns.decimal_mark import AMBIGUOUS
from lsgc_cli.columns.units import (
    CREDIT,
    DEBIT,
    MIN_UNIT_SHARE,
    MULTIPLIERS,
    are_abbreviated,
    is_currency,
    unit_key,
    usual_unit,
)
from lsgc_cli.columns.written_numbers import ENOUGH_VOTES, MARKS, OTHER_MARK, WrittenNumbers

_FEW_VALUES = 20
"""A column with no more distinct numbers than this may hold categories, like 0, 1, 2 and 3+."""
_SAMPLE = 1000
"""The number of cells that are tested in the quick checks of a long column."""
_MAX_STRAY_WORDS = 2
"""Up to this many words are taken for typing errors, if a column has at least as many numbers."""
_MAX_FRACTION = 1
"""Among percentages, a workbook's stored number up to this size is a fraction: 0.48 is 48%.

Any other number that has decimals, and lacks the "%", is ambiguous if it is under this size.
"""
_MAX_AMBIGUOUS_STORED = 10
"""A larger stored number with decimals, if under this size, is ambiguous: 1.36 may be 136%."""


@dataclass
class Number(Measurement):
    """A column of quantities, such as 12.5, "€ 1.250,00", "($45.00)", "12 kg" or "2.24k"."""

    kind = "number"

    decimal: DecimalMark | None = None
    """The decimal mark, or None if no cell has shown it."""
    thousands: str = ""
    """The mark that `show` puts between thousands. Cells may have any such mark, or none."""
    before: str = ""
    """The currency before the digits, with any space, such as "€ ". A cell may leave it out."""
    after: str = ""
    """The currency or unit after the digits, with any space, such as " kg".

    A cell may leave it out, unless that makes its scale unclear, as "0.35" is among percentages.
    """
    abbreviated: bool = False
    """Whether cells may end in one of the `MULTIPLIERS`, which is then applied."""
    ledger: bool = False
    """Whether cells may end in DR, which makes them negative, or in CR."""
    strict: bool = field(default=True, metadata={"saved": False})
    """Whether to refuse a number of ambiguous scale, such as "0.35" among percentages."""
    in_workbook: bool = field(default=True, compare=False, metadata={"saved": False})
    """Whether a stored number among percentages may be a spreadsheet's fraction: 0.48 for 48%."""

    @classmethod
    def find(cls, cells: pd.Series) -> WrittenNumbers | None:
        """Return the split cells if they are meant as numbers, and otherwise None.

        A few stray words are allowed. Codes such as "PC 17599" or "3M" are not numbers.
        """
        if cells.dtype.kind not in "iufOU" or isinstance(cells.dtype, pd.CategoricalDtype):
            return None
        if cells.dtype.kind in "iuf":
            return None if cells.isna().all() else WrittenNumbers(cells)
        if len(cells) > 2 * _SAMPLE and _are_clearly_words(cells):
            return None
        written = WrittenNumbers(cells)
        if written.bare:
            return written
        column = cls.with_units_of(written)
        if column.before and not is_currency(column.before):
            column = replace(column, before="")
        if column._are_mostly_numbers(written) and not column._may_be_codes(written):
            return written
        return None

    @classmethod
    def with_units_of(cls, written: WrittenNumbers) -> Self:
        """Return a column that has the units of most cells, but no decimal or thousands mark."""
        if written.bare:
            return cls()
        parts = written.parts[written.parts["digits"] != ""]
        n_filled = written.is_filled.sum()
        n_stored = np.sum(~np.isnan(written.stored))
        before = usual_unit(parts["before"], n_filled, n_stored)
        after = usual_unit(parts["after"], n_filled, n_stored)
        if are_abbreviated(parts, n_filled, n_stored):
            return cls(before=before, abbreviated=True)
        # "DR" marks a ledger only beside "CR", or after amounts that have a mark, as "5.00" has.
        suffixes = parts["after"].str.strip().str.lower()
        debits = parts["digits"][suffixes == DEBIT]
        if len(debits) and ((suffixes == CREDIT).any() or debits.str.contains("[.,]").any()):
            return cls(before=before, ledger=True)
        return cls(before=before, after=after)

    @classmethod
    def of(cls, written: WrittenNumbers, decimal: DecimalMark | None, hints: Hints) -> Self:
        """Return the column that reads these cells, in a file whose decimal mark is `decimal`."""
        column = replace(cls.with_units_of(written), decimal=decimal)
        if decimal in written.bare or written.cells.dtype.kind in "iuf":
            return column
        if not hints.decimal and decimal:
            # A table that was put together from two sources may have a column with the other mark.
            votes = written.votes
            other = OTHER_MARK[decimal]
            enough = min(ENOUGH_VOTES, STRAY_SHARE * written.is_filled.sum())
            if votes[other] > enough and not votes[decimal]:
                column = replace(column, decimal=other)
            column.refuse_suspicious_thousands(written)
        return column if written.bare else column.with_thousands_of(written)

    def with_thousands_of(self, written: WrittenNumbers) -> Self:
        """Return a copy with the thousands mark that at least half of its large numbers use."""
        # Cut off the fraction and the exponent, and then take the first character that is no digit.
        whole = written.parts["digits"].str.replace(f"[{self.decimal or '.'}eE].*", "", regex=True)
        marks = whole[whole.str.len() > 3].str.replace(r"\d", "", regex=True).str[:1]
        counts = marks[marks != ""].value_counts()
        is_usual = len(counts) > 0 and 2 * counts.iloc[0] >= len(marks)
        return replace(self, thousands=counts.index[0] if is_usual else "")

    def with_decimal(self, decimal: DecimalMark | None) -> Self:
        """Return this column with another decimal mark, as a program of another country writes it.

        A thousands mark that is a point or a comma changes too. With None, nothing changes.
        """
        if decimal is None or decimal == self.decimal:
            return self
        thousands = OTHER_MARK[decimal] if self.thousands in MARKS else self.thousands
        return replace(self, decimal=decimal, thousands=thousands)

    def explains_ambiguous_cells(self, written: WrittenNumbers, decimal: DecimalMark) -> bool:
        """Return whether all cells such as "1,234" have the mark that this column is known to use.

        That is its thousands mark if it has a point or a comma as one, or else its decimal mark.
        `decimal` is the file's mark, which stands in if the column has none.
        """
        usual = self.thousands if self.thousands in MARKS else (self.decimal or decimal)
        digits = written.parts["digits"][written.ambiguous]
        return bool(digits.str.contains(usual, regex=False).all())

    def suits(self, cells: pd.Series, hints: Hints) -> bool:
        """Return whether at least half of a sample still parses, with either decimal mark."""
        if cells.dtype.kind in "iuf":
            return not self._unit_sets_scale
        written = WrittenNumbers(filled_sample(cells, _SAMPLE))
        return any(
            2 * self.with_decimal(mark).read(written).misfits.sum() <= len(written.cells)
            for mark in MARKS
        )

    def parse(self, cells: pd.Series) -> Parsed:
        return self.read(WrittenNumbers(cells))

    def read(self, written: WrittenNumbers) -> Parsed:
        """Parse cells that have been split already. `parse` splits them first."""
        bare = written.bare.get(self.decimal or ".")
        if bare is not None and not self._unit_sets_scale:
            values = bare
            misfits = np.isinf(bare)
        else:
            values = self._values(written)
            misfits = written.is_filled & ~np.isfinite(values)
        if misfits.any():
            values = np.where(misfits, np.nan, values)
        cells = written.cells
        return Parsed(pd.Series(values, cells.index, name=cells.name, copy=False), misfits)

    def standard(self, written: WrittenNumbers) -> pd.Series:
        """Return each cell of text as Python would write its number, or NA if it does not fit.

        Multipliers and debits are applied, so "2.24k" becomes "2.24e3" and "5 DR" becomes "-5".
        """
        numbers = written.standard(self.decimal or ".")
        if self.decimal is None:
            # Either mark is accepted, except in an ambiguous cell with a comma, such as "1,234".
            has_comma = written.parts["digits"].str.contains(",", regex=False)
            numbers = numbers.fillna(written.standard(",")).mask(written.ambiguous & has_comma)
        if self.abbreviated:
            exponents = {suffix: f"e{power}" for suffix, power in MULTIPLIERS.items()}
            suffixes = written.parts["after"].map(exponents).fillna("")
            has_two_exponents = numbers.str.contains("[eE]") & (suffixes != "")
            numbers = (numbers + suffixes).mask(has_two_exponents)
        if self.ledger:
            is_debit = written.parts["after"].str.strip().str.lower() == DEBIT
            numbers = numbers.mask(is_debit, "-" + numbers.str.lstrip("-"))
        return numbers.where(self._has_own_units(written))

    def plain_value(self, text: str) -> float | None:
        """Return the value of one cell that `show` could have written without a thousands mark.

        For any other text the result is None, and only `parse`, which is far slower, can tell.
        """
        fraction = rf"(?:{re.escape(self.decimal)}[0-9]+)?" if self.decimal else ""
        before, after = re.escape(self.before), re.escape(self.after)
        unit = after if self._unit_sets_scale else f"(?:{after})?"
        # The groups are the sign and the digits, as in "-" and "12,5" of "-€12,5".
        pattern = rf"(-?)(?:{before})?([0-9]{{1,15}}{fraction}){unit}"
        match = re.fullmatch(pattern, text)
        return float(match[1] + match[2].replace(",", ".")) if match else None

    def problem(self, cell: Any) -> str:
        written = WrittenNumbers(pd.Series([cell]))
        parts = written.parts.iloc[0]
        if any(np.isinf(values[0]) for values in written.bare.values()):
            return "is infinite; correct or empty it"
        fitting_marks = [mark for mark in MARKS if written.spelt_with(mark)[0]]
        is_stored = not np.isnan(written.stored[0])
        lacks_unit = is_stored or (bool(fitting_marks) and not parts["after"])
        if self.decimal is None and written.ambiguous[0]:
            return AMBIGUOUS
        if self.decimal and fitting_marks and self.decimal not in fitting_marks:
            problem = _wrong_mark_message(self.decimal)
            return f"{problem}; correct it, or name the mark with --decimal"
        if lacks_unit and self._unit_sets_scale:
            return f"lacks the {self.after.strip()!r} of the other cells, so its size is unclear"
        unit = (self.before or self.after).strip()
        kind = f"a number in {unit}" if unit else "a number"
        return f"is not {kind}; correct it, or name the column with --ignore or --category"

    def show(self, value: float, decimals: int | None = None, trims: bool = False) -> str:
        """Return a value with this column's marks and units, such as "1.500,25 €".

        Without `decimals`, it has three significant digits, or all its whole digits if it has more.
        With `trims`, zeros at the end of the fraction are left out.
        """
        if decimals is None:
            exponent = int(np.floor(np.log10(abs(value)))) if value and np.isfinite(value) else 2
            decimals = max(0, 2 - exponent)
        digits = f"{abs(value):,.{decimals}f}"
        if trims and "." in digits:
            digits = digits.rstrip("0").removesuffix(".")
        digits = digits.translate({ord(","): self.thousands, ord("."): self.decimal or "."})
        return f"{'-' if value < 0 else ''}{self.before}{digits}{self.after}"

    @property
    def is_percentage(self) -> bool:
        return self.after.strip() == "%"

    @property
    def _unit_sets_scale(self) -> bool:
        """Whether a number without the unit may be on another scale than the cells that have it."""
        return self.is_percentage or self._needs_unit

    @property
    def _needs_unit(self) -> bool:
        """Whether the unit is a multiplier, as in "2.24k" or "$1.2m", that every cell needs."""
        if self.after in MULTIPLIERS:
            return self.after != "K"  # It may be kelvins.
        return self.strict and bool(self.before) and self.after.strip().isalpha()

    def _has_own_units(self, written: WrittenNumbers) -> Array:
        """Return a mask of the cells that have no unit other than those that this column allows."""
        fits = np.ones(len(written.cells), bool)
        for side in ("before", "after"):
            units = written.parts[side]
            allowed = [unit for unit in units.unique() if self._allows_unit(unit, side)]
            fits &= units.isin(allowed).to_numpy(bool)
        return fits

    def _allows_unit(self, unit: str, side: str) -> bool:
        """Return whether a cell may have this unit on this `side`, which is "before" or "after"."""
        own = self.before if side == "before" else self.after
        if unit_key(unit) in ("", unit_key(own)):
            return True
        if is_currency(unit):
            # A currency may change sides, and may join a number that had no unit.
            opposite = self.after if side == "before" else self.before
            return not own and unit_key(opposite) in ("", unit_key(unit))
        if side == "after" and self.ledger:
            return unit_key(unit) in (DEBIT, CREDIT)
        return side == "after" and self.abbreviated and unit in MULTIPLIERS

    def _values(self, written: WrittenNumbers) -> Array:
        """Return the value of each cell, with NaN for a gap and for a cell that does not fit."""
        numbers = self.standard(written).astype("float64[pyarrow]")
        is_stored = ~np.isnan(written.stored)
        values = np.where(is_stored, written.stored, numbers.to_numpy(float, na_value=np.nan))
        lacks_unit = (written.parts["after"] == "").to_numpy(bool) & (values != 0)
        if self._needs_unit:
            values[lacks_unit] = np.nan
        elif self.is_percentage:
            # A spreadsheet stores 48% as 0.48, and 136% as 1.36. But 1.36 may also be what someone
            # typed for 1.36%, and so may 0.48 in a text file.
            is_from_workbook = is_stored & self.in_workbook
            sizes = abs(values)
            is_fraction = is_from_workbook & (sizes <= _MAX_FRACTION)
            if self.strict:
                limits = np.where(is_from_workbook, _MAX_AMBIGUOUS_STORED, _MAX_FRACTION)
                is_ambiguous = (np.trunc(values) != values) & (sizes < limits)
                values[lacks_unit & is_ambiguous] = np.nan
            values[is_fraction] = (100 * written.stored[is_fraction]).round(12)
        return values

    def _may_be_codes(self, written: WrittenNumbers) -> bool:
        """Return whether the cells are a few distinct whole numbers with letters.

        Examples are "3M" beside "6M", "1A" beside "4", and "RM 100". They are probably categories.
        """
        parts = written.parts[written.parts["digits"] != ""]
        share_without_unit = np.mean(parts["after"] == "") if self.after else 0
        has_letters = (
            self.abbreviated
            or share_without_unit > 1 - MIN_UNIT_SHARE
            or self.before.strip().isalpha()
        )
        are_few = parts["digits"].nunique() <= _FEW_VALUES / 2
        return bool(has_letters and are_few and not parts["digits"].str.contains("[.,]").any())

    def _is_number(self, written: WrittenNumbers) -> Array:
        """Return a mask of the cells that are numbers in this column's unit, with either mark."""
        has_valid_digits = written.spelt_with(".") | written.spelt_with(",")
        has_own_units = self._has_own_units(written)
        if not (self.before or self.after):
            # No one currency prevails, so a cell with any currency counts as a word.
            for units in (written.parts["before"], written.parts["after"]):
                currencies = [unit for unit in units.unique() if is_currency(unit)]
                has_own_units &= ~units.isin(currencies).to_numpy(bool)
        return ~np.isnan(written.stored) | (has_valid_digits & has_own_units)

    def _are_mostly_numbers(self, written: WrittenNumbers) -> bool:
        """Return whether these cells are numbers with stray words, and not codes or categories."""
        is_number = self._is_number(written)
        words = written.text[written.is_filled & ~is_number]
        n_numbers = int(is_number.sum())
        n_filled = int(written.is_filled.sum())
        digits = written.parts["digits"]
        is_stored = ~np.isnan(written.stored)
        if is_stored.any():
            digits = digits.mask(is_stored, as_text(written.cells))
        # These have a digit after a mark, as "2.5" has.
        fractions = digits[is_number & digits.str.contains(r"[.,]\d")]

        is_sparse = n_filled < len(digits) / 2
        if is_sparse and fractions.empty and len(words) > STRAY_SHARE * n_filled:
            return False  # These are a few codes, such as article numbers, in a column of remarks.
        if len(words) <= _MAX_STRAY_WORDS:
            return n_numbers >= max(1, len(words))
        if fractions.nunique() > _FEW_VALUES / 2:
            return n_numbers > n_filled / 5  # Varied fractions are measurements, even among words.
        # Among ticket codes, of which many are whole numbers, the words are frequent and varied.
        are_codes = len(words) > n_filled / 10 and words.nunique() > 3
        are_varied = digits[is_number].nunique() > _FEW_VALUES
        return n_numbers > len(words) and are_varied and not are_codes

    def refuse_suspicious_thousands(self, written: WrittenNumbers) -> None:
        """Raise an error for a cell like "1,234" among cells like "2.5", as it may be mistyped.

        A cell with both marks, such as "1,234.5", shows that thousands marks are meant.
        """
        assert self.decimal
        digits = written.parts["digits"].where(written.spelt_with(self.decimal), "")
        has_thousands = digits.str.contains(OTHER_MARK[self.decimal], regex=False)
        has_fraction = digits.str.contains(self.decimal, regex=False)
        if has_thousands.any() and has_fraction.any() and not (has_thousands & has_fraction).any():
            problem = f"{_wrong_mark_message(self.decimal)}; correct it, or remove thousands marks"
            raise cell_error(written.cells, has_thousands.to_numpy(bool), problem)


def _wrong_mark_message(decimal: DecimalMark) -> str:
    return f"has {OTHER_MARK[decimal]!r}, but the decimal mark is {decimal!r}"


def _are_clearly_words(cells: pd.Series) -> bool:
    """Return whether a sample of a long column shows that it does not hold numbers.

    This saves splitting every cell of a column of text. There must be at least `_SAMPLE` cells.
    """
    for cell in cells.iloc[:3]:
        if cell_text(cell).lstrip("-").replace(".", "", 1).isdecimal():
            return False
    sample = WrittenNumbers(cells.iloc[:: len(cells) // _SAMPLE])
    if sample.bare or not np.isnan(sample.stored).all():
        return False  # All cells are plain numbers, or the file stores some as numbers.
    if sample.is_filled.sum() < _SAMPLE / 5:
        return False  # Too few cells are filled to tell.
    # A number with no prefix, or with a currency, may be a quantity. "PC 17599" is a code.
    parts = sample.parts[sample.parts["digits"] != ""]
    return not any(unit == "" or is_currency(unit) for unit in parts["before"].unique())
