"""Labels that are quantities: reading them, and writing others as they are written."""

from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import DecimalMark, Hints, prevailing
from lsgc_cli.columns.number import Number
from lsgc_cli.columns.units import MULTIPLIERS
from lsgc_cli.columns.written_numbers import WrittenNumbers
from lsgc_cli.errors import InputError

_SCALING_UNITS = {*MULTIPLIERS, "m", "B", "%", "‰"}
"""These change a number's size, so a few labels cannot have one while the others do not."""
_MOST_DECIMALS = 10
_DISTINCT_STEPS = 100
"""Fractions get enough decimals for so many steps between the least label and the greatest."""


@dataclass(frozen=True)
class NumberLabels:
    """How a column of labels is read, and how guesses are written in it.

    Labels are text here, and empty for none.
    """

    column: Number
    """What the labels show of their marks and unit."""
    usual_mark: DecimalMark = "."
    """The decimal mark to write, if no label has shown one."""
    stored: frozenset[str] = frozenset()
    """The labels that a file holds as true numbers, and not as text with marks."""
    stray_unit: tuple[str, str] = ("", "")
    """What a few labels have before and after the number. It is passed over, and never written."""
    is_filled: bool = False
    """Whether the table has guesses already. It must then open, even with a doubtful label."""
    decimals: int = 0
    is_padded: bool = False
    """Whether 1.5 is written 1.50."""

    @classmethod
    def of(
        cls,
        labels: Array,
        hints: Hints,
        presumed: DecimalMark | None,
        stored: frozenset[str] = frozenset(),
        fixed: Number | None = None,
        is_filled: bool = False,
    ) -> Self:
        """The style of most labels, or that of a `fixed` column.

        `presumed` is the decimal mark of the rest of the file.
        """
        written = _written(labels[labels != ""], stored)
        votes = written.votes
        mark = hints.decimal or prevailing(votes, fixed.decimal if fixed else None)
        if mark is None and votes[None]:
            if presumed is None:
                raise InputError("the labels' marks may be decimal or not; give --decimal")
            mark = presumed
        if fixed:
            column = fixed.with_decimal(mark)
        else:
            column = Number.with_units_of(written).with_decimal(mark).with_thousands_of(written)
        style = cls(column, presumed or ".", stored, _stray_unit(written, column), is_filled)
        return style._with_decimals_of(labels)

    @property
    def mark(self) -> DecimalMark:
        return self.column.decimal or self.usual_mark

    @property
    def has_unit(self) -> bool:
        return bool(self.column.before or self.column.after)

    def read(self, labels: Array) -> Array:
        """With NaN for empty text, and for any that is no number in this style."""
        index, distinct = pd.factorize(labels)
        return self._reader.read(_written(distinct, self.stored)).values.to_numpy()[index]

    def exact(self, labels: Array) -> list[Decimal | None]:
        """As `read`, with every digit that a label has, and None in place of NaN."""
        index, distinct = pd.factorize(labels)
        texts = self._reader.standard(_written(distinct, self.stored)).tolist()
        numbers = [
            None if np.isnan(value) else self._exact(label, text, value)
            for label, text, value in zip(distinct, texts, self.read(distinct), strict=True)
        ]
        return [numbers[at] for at in index]

    def strays(self, labels: Array) -> list[str]:
        """The labels that are read though they have a unit of their own, or lack the column's."""
        distinct = pd.unique(labels)
        written = _written(distinct, self.stored)
        misfits = self.column.read(written).misfits
        if not self.has_unit:
            misfits |= (written.parts["before"] != "").to_numpy(bool)
        return sorted(distinct[misfits & ~np.isnan(self.read(distinct))])

    def suits(self, labels: Array) -> bool:
        """Whether most labels are still written as the column says."""
        cells = _written(labels[labels != ""], self.stored).cells
        return self.column.suits(cells.infer_objects(), Hints())

    def write(self, values: Array, rounding: np.ufunc = np.rint) -> Array:
        """`rounding` may also be `np.floor` or `np.ceil`."""
        steps, column = 10.0**self.decimals, self.column.with_decimal(self.mark)
        distinct, index = np.unique(rounding(values * steps) / steps, return_inverse=True)
        texts = [column.show(v, self.decimals, trims=not self.is_padded) for v in distinct.tolist()]
        return np.array(texts, object)[index]

    def with_marks_of(self, other: Self, labels: Array) -> Array:
        """Labels in this style, with their units and decimals, but with another style's marks."""
        column = replace(self.column, decimal=other.mark, thousands=other.column.thousands)
        texts = [
            "" if number is None else column.show(float(number), _decimals_of(number))
            for number in self.exact(labels)
        ]
        return np.array(texts, object)

    def about(self, value: float) -> str:
        return self.column.with_decimal(self.mark).show(value)

    @property
    def _reader(self) -> Number:
        (before, after), column = self.stray_unit, self.column
        before, after = column.before or before, column.after or after
        return replace(column, before=before, after=after, strict=not self.is_filled)

    def _exact(self, label: str, text: str, value: float) -> Decimal:
        if label not in self.stored:
            return Decimal(text)
        return Decimal(label if float(label) == value else repr(float(value)))

    def _with_decimals_of(self, labels: Array) -> Self:
        values = [value for value in self.exact(labels) if value is not None]
        shown = list(map(_decimals_of, values)) or [0]
        decimals = int(np.quantile(shown, 0.9, method="higher"))
        if decimals and (span := float(max(values) - min(values))) and len(set(shown)) > 1:
            decimals = max(decimals, min(3, int(np.ceil(np.log10(_DISTINCT_STEPS / span)))))
        is_tiny = max(map(abs, values), default=1) < 1e-6
        decimals = decimals if is_tiny else min(decimals, _MOST_DECIMALS)
        return replace(self, decimals=decimals, is_padded=set(shown) == {decimals})


def _decimals_of(number: Decimal) -> int:
    return max(0, -int(number.as_tuple().exponent))


def _written(labels: Array, stored: frozenset[str]) -> WrittenNumbers:
    cells = [float(label) if label in stored else label for label in labels]
    return WrittenNumbers(pd.Series(cells, dtype=object))


def _stray_unit(written: WrittenNumbers, column: Number) -> tuple[str, str]:
    """The commonest unit among the labels of a column that has none."""
    if column.before or column.after or column.abbreviated or column.ledger:
        return "", ""
    units = Counter(
        (before, after)
        for before, after in zip(written.parts["before"], written.parts["after"], strict=True)
        if bool(before) != bool(after) and after.strip() not in _SCALING_UNITS
    )
    return max(units, key=units.__getitem__, default=("", ""))
