"""Columns of numbers, which may be written with marks, a currency or a unit."""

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
    MULTIPLIERS,
    SHARED,
    are_abbreviated,
    is_currency,
    unit_key,
    usual_unit,
)
from lsgc_cli.columns.written_numbers import ENOUGH_VOTES, MARKS, OTHER_MARK, WrittenNumbers

_FEW_VALUES = 20
"""A column with no more distinct numbers than this may hold categories, like 0, 1, 2 and 3+."""
_SAMPLE = 1000


@dataclass
class Number(Measurement):
    """A quantity, written for example as 12.5, "€ 1.250,00", "($45.00)", "12 kg" or "2.24k"."""

    kind = "number"

    decimal: DecimalMark | None = None
    """None if no cell has shown it."""
    thousands: str = ""
    """The mark that `show` puts between thousands. Cells may have any such mark, or none."""
    before: str = ""
    after: str = ""
    """The currency or unit on either side, with any space. A cell may leave it out."""
    abbreviated: bool = False
    """Whether cells may end in one of the `MULTIPLIERS`, which is then applied."""
    ledger: bool = False
    """Whether cells may end in DR, which makes them negative, or in CR."""
    strict: bool = field(default=True, metadata={"saved": False})
    """Whether to refuse a bare number whose scale is in doubt, such as 0.35 among percentages."""
    in_workbook: bool = field(default=True, compare=False, metadata={"saved": False})
    """Whether a true number among percentages may be the fraction that a spreadsheet stores."""

    @classmethod
    def find(cls, cells: pd.Series) -> WrittenNumbers | None:
        """The cells taken apart, if they are meant as numbers, perhaps with a few stray words."""
        if cells.dtype.kind not in "iufOU" or isinstance(cells.dtype, pd.CategoricalDtype):
            return None
        if cells.dtype.kind in "iuf":
            return None if cells.isna().all() else WrittenNumbers(cells)
        if len(cells) > 2 * _SAMPLE and _are_words(cells):
            return None
        written = WrittenNumbers(cells)
        if written.bare:
            return written
        column = cls.with_units_of(written)
        if column.before and not is_currency(column.before):
            column = replace(column, before="")
        return written if column._are_meant(written) and not column._may_be_codes(written) else None

    @classmethod
    def with_units_of(cls, written: WrittenNumbers) -> Self:
        """The column that has the units and the thousands mark of most cells."""
        if written.bare:
            return cls()
        parts, n_filled = written.parts, written.is_filled.sum()
        parts = parts[parts["digits"] != ""]
        n_stored = np.sum(~np.isnan(written.stored))
        before, after = (
            usual_unit(parts[side], n_filled, n_stored) for side in ("before", "after")
        )
        if are_abbreviated(parts, n_filled, n_stored):
            return cls(before=before, abbreviated=True)
        suffixes = parts["after"].str.strip().str.lower()
        debits = parts["digits"][suffixes == DEBIT]
        if len(debits) and ((suffixes == CREDIT).any() or debits.str.contains("[.,]").any()):
            return cls(before=before, ledger=True)
        return cls(before=before, after=after)

    @classmethod
    def of(cls, written: WrittenNumbers, decimal: DecimalMark | None, hints: Hints) -> Self:
        """The column of these cells, in a file whose other numbers have this decimal mark."""
        column = replace(cls.with_units_of(written), decimal=decimal)
        if decimal in written.bare or written.cells.dtype.kind in "iuf":
            return column
        if not hints.decimal and decimal:
            # A table that was put together from two sources may have a column with the other mark.
            votes, other = written.votes, OTHER_MARK[decimal]
            enough = min(ENOUGH_VOTES, STRAY_SHARE * written.is_filled.sum())
            if votes[other] > enough and not votes[decimal]:
                column = replace(column, decimal=other)
            column.refuse_doubtful_thousands(written)
        return column if written.bare else column.with_thousands_of(written)

    def with_thousands_of(self, written: WrittenNumbers) -> Self:
        """The column with the thousands mark that at least half of these large numbers have."""
        whole = written.parts["digits"].str.replace(f"[{self.decimal or '.'}eE].*", "", regex=True)
        marks = whole[whole.str.len() > 3].str.replace(r"\d", "", regex=True).str[:1]
        counts = marks[marks != ""].value_counts()
        is_usual = len(counts) and 2 * counts.iloc[0] >= len(marks)
        return replace(self, thousands=counts.index[0] if is_usual else "")

    def with_decimal(self, decimal: DecimalMark | None) -> Self:
        """The column as a program of another country would rewrite it."""
        if decimal is None or decimal == self.decimal:
            return self
        thousands = OTHER_MARK[decimal] if self.thousands in MARKS else self.thousands
        return replace(self, decimal=decimal, thousands=thousands)

    def settles(self, written: WrittenNumbers, decimal: DecimalMark) -> bool:
        """Whether cells such as 1,234 have the mark that this column has had in that place."""
        usual = self.thousands if self.thousands in MARKS else self.decimal or decimal
        digits = written.parts["digits"][written.ambiguous]
        return bool(digits.str.contains(usual, regex=False).all())

    def suits(self, cells: pd.Series, hints: Hints) -> bool:
        if cells.dtype.kind in "iuf":
            return not self._unit_sets_size
        written = WrittenNumbers(filled_sample(cells, _SAMPLE))
        return any(
            2 * self.with_decimal(mark).read(written).misfits.sum() <= len(written.cells)
            for mark in MARKS
        )

    def parse(self, cells: pd.Series) -> Parsed:
        return self.read(WrittenNumbers(cells))

    def read(self, written: WrittenNumbers) -> Parsed:
        """As `parse`, for cells that have been taken apart already."""
        bare = written.bare.get(self.decimal or ".")
        if bare is not None and not self._unit_sets_size:
            values, misfits = bare, np.isinf(bare)
        else:
            values = self._values(written)
            misfits = written.is_filled & ~np.isfinite(values)
        values = np.where(misfits, np.nan, values) if misfits.any() else values
        index, name = written.cells.index, written.cells.name
        return Parsed(pd.Series(values, index, name=name, copy=False), misfits)

    def standard(self, written: WrittenNumbers) -> pd.Series:
        """Each cell of text as Python would write its number, or NA if it does not fit."""
        numbers = written.standard(self.decimal or ".")
        if self.decimal is None:
            has_comma = written.parts["digits"].str.contains(",", regex=False)
            numbers = numbers.fillna(written.standard(",")).mask(written.ambiguous & has_comma)
        if self.abbreviated:
            exponents = {suffix: f"e{power}" for suffix, power in MULTIPLIERS.items()}
            suffixes = written.parts["after"].map(exponents).fillna("")
            numbers = (numbers + suffixes).mask(numbers.str.contains("[eE]") & (suffixes != ""))
        if self.ledger:
            is_debit = written.parts["after"].str.strip().str.lower() == DEBIT
            numbers = numbers.mask(is_debit, "-" + numbers.str.lstrip("-"))
        return numbers.where(self._has_own_units(written))

    def plain_value(self, text: str) -> float | None:
        """The value of one cell that `show` could have written without a thousands mark.

        For any other text this is None, and only `parse`, which is slower by far, can tell.
        """
        fraction = rf"(?:{re.escape(self.decimal)}[0-9]+)?" if self.decimal else ""
        before, after = re.escape(self.before), re.escape(self.after)
        unit = after if self._unit_sets_size else f"(?:{after})?"
        pattern = rf"(-?)(?:{before})?([0-9]{{1,15}}{fraction}){unit}"
        match = re.fullmatch(pattern, text)
        return float(match[1] + match[2].replace(",", ".")) if match else None

    def problem(self, cell: Any) -> str:
        written = WrittenNumbers(pd.Series([cell]))
        parts, remedy = written.parts.iloc[0], "correct it, or name the column with "
        if any(np.isinf(values[0]) for values in written.bare.values()):
            return "is infinite; correct or empty it"
        is_spelt = {mark: written.spelt_with(mark)[0] for mark in MARKS}
        is_bare = not np.isnan(written.stored[0]) or (any(is_spelt.values()) and not parts["after"])
        if self.decimal is None and written.ambiguous[0]:
            return AMBIGUOUS
        if self.decimal and not is_spelt[self.decimal] and any(is_spelt.values()):
            return _wrong_mark(self.decimal) + "; correct it, or name the mark with --decimal"
        if is_bare and self._unit_sets_size:
            return f"lacks the {self.after.strip()!r} of the other cells, so its size is unclear"
        unit = (self.before or self.after).strip()
        kind = f"a number in {unit}" if unit else "a number"
        return f"is not {kind}; {remedy}--ignore or --category"

    def show(self, value: float, decimals: int | None = None, trims: bool = False) -> str:
        """To so many decimals, or else to three significant digits or a whole number.

        With `trims`, zeros at the end of the fraction are left out.
        """
        if decimals is None:
            size = int(np.floor(np.log10(abs(value)))) if value and np.isfinite(value) else 2
            decimals = max(0, 2 - size)
        digits = f"{abs(value):,.{decimals}f}"
        if trims and "." in digits:
            digits = digits.rstrip("0").removesuffix(".")
        digits = digits.translate({ord(","): self.thousands, ord("."): self.decimal or "."})
        return f"{'-' if value < 0 else ''}{self.before}{digits}{self.after}"

    @property
    def is_percentage(self) -> bool:
        return self.after.strip() == "%"

    @property
    def _unit_sets_size(self) -> bool:
        """Whether a bare number may be on another scale than the cells that have the unit."""
        return self.is_percentage or self._needs_unit

    @property
    def _needs_unit(self) -> bool:
        """Whether the unit is a multiplier, as in 2.24k or $1.2m, so that 690 is another size."""
        if self.after in MULTIPLIERS:
            return self.after != "K"  # It may be kelvins.
        return self.strict and bool(self.before) and self.after.strip().isalpha()

    def _has_own_units(self, written: WrittenNumbers) -> Array:
        """A mask of the cells that have no unit but the column's."""
        fits = np.ones(len(written.cells), bool)
        for side in ("before", "after"):
            units = written.parts[side]
            allowed = [unit for unit in units.unique() if self._allows(unit, side)]
            fits &= units.isin(allowed).to_numpy(bool)
        return fits

    def _allows(self, unit: str, side: str) -> bool:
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
        """NaN for a gap, and for a cell that does not fit."""
        numbers = self.standard(written).astype("float64[pyarrow]")
        is_stored = ~np.isnan(written.stored)
        values = np.where(is_stored, written.stored, numbers.to_numpy(float, na_value=np.nan))
        lacks_unit = (written.parts["after"] == "").to_numpy(bool) & (values != 0)
        if self._needs_unit:
            values[lacks_unit] = np.nan
        elif self.is_percentage:
            # A spreadsheet stores 48% as 0.48, and 136% as 1.36. But 1.36 may also be what someone
            # typed for 1.36%, and so may 0.48 in a text file.
            is_stored &= self.in_workbook
            sizes, is_fraction = abs(values), is_stored & (abs(values) <= 1)
            is_doubtful = (np.trunc(values) != values) & (sizes < np.where(is_stored, 10, 1))
            values[lacks_unit & is_doubtful & self.strict] = np.nan
            values[is_fraction] = (100 * written.stored[is_fraction]).round(12)
        return values

    def _may_be_codes(self, written: WrittenNumbers) -> bool:
        """Whether a few whole numbers have letters, as 3M and 6M, or 1A beside 4, or RM 100 do."""
        parts = written.parts[written.parts["digits"] != ""]
        lacking = np.mean(parts["after"] == "") if self.after else 0
        has_letters = self.abbreviated or lacking > 1 - SHARED or self.before.strip().isalpha()
        are_few = parts["digits"].nunique() <= _FEW_VALUES / 2
        return bool(has_letters and are_few and not parts["digits"].str.contains("[.,]").any())

    def _are_meant(self, written: WrittenNumbers) -> bool:
        """Whether these cells are numbers with stray words, and not codes or categories."""
        is_stored = ~np.isnan(written.stored)
        is_spelt = written.spelt_with(".") | written.spelt_with(",")
        has_own_units = self._has_own_units(written)
        if not (self.before or self.after):  # No one currency prevails, so none is the column's.
            for units in (written.parts["before"], written.parts["after"]):
                has_own_units &= ~units.isin([*filter(is_currency, units.unique())]).to_numpy(bool)
        is_number = is_stored | (is_spelt & has_own_units)
        words, digits = written.text[written.is_filled & ~is_number], written.parts["digits"]
        if is_stored.any():
            digits = digits.mask(is_stored, as_text(written.cells))
        n_numbers, n_filled = int(is_number.sum()), int(written.is_filled.sum())
        fractions = digits[is_number & digits.str.contains(r"[.,]\d")]
        is_sparse = n_filled < len(digits) / 2
        if is_sparse and fractions.empty and len(words) > STRAY_SHARE * n_filled:
            return False  # A few codes, such as articles' numbers, in a column of remarks.
        if len(words) <= 2:
            return n_numbers >= max(1, len(words))
        if fractions.nunique() > _FEW_VALUES / 2:
            return n_numbers > n_filled / 5
        # Ticket codes, of which many are whole numbers, have words that are frequent and varied.
        are_codes = len(words) > n_filled / 10 and words.nunique() > 3
        return (
            n_numbers > len(words) and digits[is_number].nunique() > _FEW_VALUES and not are_codes
        )

    def refuse_doubtful_thousands(self, written: WrittenNumbers) -> None:
        """Among numbers like 2.5, a 1,234 may be a slip, unless there is one like 1,234.5."""
        assert self.decimal
        digits = written.parts["digits"].where(written.spelt_with(self.decimal), "")
        marks = OTHER_MARK[self.decimal], self.decimal
        grouped, fractions = (digits.str.contains(mark, regex=False) for mark in marks)
        if grouped.any() and fractions.any() and not (grouped & fractions).any():
            problem = f"{_wrong_mark(self.decimal)}; correct it, or remove thousands marks"
            raise cell_error(written.cells, grouped.to_numpy(bool), problem)


def _wrong_mark(decimal: DecimalMark) -> str:
    return f"has {OTHER_MARK[decimal]!r}, but the decimal mark is {decimal!r}"


def _are_words(cells: pd.Series) -> bool:
    """Whether a sample of a long column shows at once that it does not hold numbers."""
    if any(cell_text(cell).lstrip("-").replace(".", "", 1).isdecimal() for cell in cells.iloc[:3]):
        return False
    written = WrittenNumbers(cells.iloc[:: len(cells) // _SAMPLE])
    if written.bare or written.is_filled.sum() < _SAMPLE / 5 or not np.isnan(written.stored).all():
        return False
    parts = written.parts[written.parts["digits"] != ""]
    return not any(unit == "" or is_currency(unit) for unit in parts["before"].unique())
