"""Labels that are quantities: reading them, and writing guesses in the same style."""

from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import DecimalMark, Hints, prevailing_convention
from lsgc_cli.columns.number import Number
from lsgc_cli.columns.units import MULTIPLIERS
from lsgc_cli.columns.written_numbers import WrittenNumbers
from lsgc_cli.errors import InputError

_SCALING_UNITS = {*MULTIPLIERS, "m", "B", "%", "‰"}
"""The units that change a number's size. They are never ignored as strays, since "5k" is not 5."""
_MAX_DECIMALS = 10
"""The most decimals in a guess, unless all labels are smaller than `_TINY`."""
_TINY = 1e-6
"""Labels that are all smaller than this keep as many decimals as they have."""
_DECIMALS_QUANTILE = 0.9
"""A guess gets at least as many decimals as this share of the labels need."""
_DISTINCT_STEPS = 100
"""If labels differ in their decimals, guesses get enough for this many steps over their range."""
_MAX_STEP_DECIMALS = 3
"""The most decimals that `_DISTINCT_STEPS` can ask for."""


@dataclass(frozen=True)
class NumberLabels:
    """The style of a column of numeric labels, by which they are read and guesses are written.

    All methods take labels as an array of text, such as "1.500,25 €", with "" for no label.
    """

    column: Number
    """The marks and units that the labels show."""
    usual_mark: DecimalMark = "."
    """The decimal mark to write, if no label has shown one."""
    stored: frozenset[str] = frozenset()
    """The labels that a file stores as numbers and not as text. They have a decimal point."""
    stray_unit: tuple[str, str] = ("", "")
    """The units that only a few labels have before and after the number, such as ("", " kg").

    They are ignored in reading, and never written.
    """
    is_filled: bool = False
    """Whether the table has guesses already. It must then open, even with an ambiguous label."""
    decimals: int = 0
    """The number of decimals to which guesses are rounded."""
    is_padded: bool = False
    """Whether zeros are kept at the end, so that 1.5 is written as "1.50"."""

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
        """Return the style of most labels, or that of the column `fixed` if it is given.

        `presumed` is the decimal mark of the rest of the file, which decides if the labels are
        ambiguous. `stored` and `is_filled` become the fields of those names.
        """
        written = _split_labels(labels[labels != ""], stored)
        votes = written.votes
        mark = hints.decimal or prevailing_convention(votes, fixed.decimal if fixed else None)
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
        """The decimal mark with which guesses are written."""
        return self.column.decimal or self.usual_mark

    @property
    def has_unit(self) -> bool:
        return bool(self.column.before or self.column.after)

    def read(self, labels: Array) -> Array:
        """Return the labels as floats, with NaN for any that is empty or does not fit the style."""
        index, distinct = pd.factorize(labels)
        return self._reader.read(_split_labels(distinct, self.stored)).values.to_numpy()[index]

    def exact(self, labels: Array) -> list[Decimal | None]:
        """Return the labels as `read` does, but with every digit kept, and None in place of NaN."""
        index, distinct = pd.factorize(labels)
        texts = self._reader.standard(_split_labels(distinct, self.stored)).tolist()
        numbers = [
            None if np.isnan(value) else self._exact_value(label, text, value)
            for label, text, value in zip(distinct, texts, self.read(distinct), strict=True)
        ]
        return [numbers[at] for at in index]

    def strays(self, labels: Array) -> list[str]:
        """Return the sorted, distinct labels that are read despite a stray or missing unit."""
        distinct = pd.unique(labels)
        written = _split_labels(distinct, self.stored)
        misfits = self.column.read(written).misfits
        if not self.has_unit:
            misfits |= (written.parts["before"] != "").to_numpy(bool)
        return sorted(distinct[misfits & ~np.isnan(self.read(distinct))])

    def suits(self, labels: Array) -> bool:
        """Return whether most of these labels are still written as `column` says."""
        cells = _split_labels(labels[labels != ""], self.stored).cells
        return self.column.suits(cells.infer_objects(), Hints())

    def write(self, values: Array, rounding: np.ufunc = np.rint) -> Array:
        """Return values as labels in this style. `rounding` may also be `np.floor` or `np.ceil`."""
        scale = 10.0**self.decimals
        distinct, index = np.unique(rounding(values * scale) / scale, return_inverse=True)
        column = self.column.with_decimal(self.mark)
        trims = not self.is_padded
        texts = [column.show(value, self.decimals, trims) for value in distinct.tolist()]
        return np.array(texts, object)[index]

    def with_marks_of(self, other: Self, labels: Array) -> Array:
        """Rewrite labels of this style with another style's decimal and thousands marks.

        They keep this style's units, and each keeps its own number of decimals.
        """
        column = replace(self.column, decimal=other.mark, thousands=other.column.thousands)
        texts = [
            "" if number is None else column.show(float(number), _decimals_of(number))
            for number in self.exact(labels)
        ]
        return np.array(texts, object)

    def show(self, value: float) -> str:
        """Return a value in this style for a message, to about three significant digits."""
        return self.column.with_decimal(self.mark).show(value)

    @property
    def _reader(self) -> Number:
        """The column that parses labels. It also accepts the stray unit."""
        stray_before, stray_after = self.stray_unit
        return replace(
            self.column,
            before=self.column.before or stray_before,
            after=self.column.after or stray_after,
            strict=not self.is_filled,
        )

    def _exact_value(self, label: str, text: str, value: float) -> Decimal:
        """Return one label as a Decimal, given its text as Python writes it, and its float."""
        if label not in self.stored:
            return Decimal(text)
        # A stored number differs from its value if it is a percentage: 0.48 has the value 48.
        return Decimal(label if float(label) == value else repr(float(value)))

    def _with_decimals_of(self, labels: Array) -> Self:
        """Return this style with `decimals` and `is_padded` chosen to suit these labels."""
        values = [value for value in self.exact(labels) if value is not None]
        label_decimals = [_decimals_of(value) for value in values] if values else [0]
        decimals = int(np.quantile(label_decimals, _DECIMALS_QUANTILE, method="higher"))
        if decimals and len(set(label_decimals)) > 1:
            span = float(max(values) - min(values))
            if span:
                step_decimals = int(np.ceil(np.log10(_DISTINCT_STEPS / span)))
                decimals = max(decimals, min(_MAX_STEP_DECIMALS, step_decimals))
        are_tiny = max(map(abs, values), default=1) < _TINY
        if not are_tiny:
            decimals = min(decimals, _MAX_DECIMALS)
        return replace(self, decimals=decimals, is_padded=set(label_decimals) == {decimals})


def _decimals_of(number: Decimal) -> int:
    """Return the number of digits after the decimal mark, which is 2 for 1.50."""
    return max(0, -int(number.as_tuple().exponent))


def _split_labels(labels: Array, stored: frozenset[str]) -> WrittenNumbers:
    """Return the labels as `WrittenNumbers`, in which the `stored` ones are numbers again."""
    cells = [float(label) if label in stored else label for label in labels]
    return WrittenNumbers(pd.Series(cells, dtype=object))


def _stray_unit(written: WrittenNumbers, column: Number) -> tuple[str, str]:
    """Return the commonest units before and after the labels, if their column has no unit.

    Only a label with a unit on one side counts, and only if that unit does not scale the number.
    """
    if column.before or column.after or column.abbreviated or column.ledger:
        return "", ""
    units = Counter(
        (before, after)
        for before, after in zip(written.parts["before"], written.parts["after"], strict=True)
        if bool(before) != bool(after) and after.strip() not in _SCALING_UNITS
    )
    return max(units, key=units.__getitem__, default=("", ""))
