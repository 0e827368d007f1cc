"""Labels that are quantities: reading them, and writing others as they are written."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import TEXT
from lsgc_cli.errors import InputError
from lsgc_cli.tables.numbers import WrittenNumbers, decimal_mark

_QUANTITY = re.compile(
    r"(?P<sign>[-+\u2212]?)(?P<before>(?:[$€£¥₹]|[A-Z]{3}\s)?\s?)(?P<inner>[-\u2212]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,\s'’]*\d)?(?:[eE][-+]?\d+)?)"
    r"(?P<after>\s?[^\d\s.,:+'-][^\d\s]{0,6}[23]?|)"
)
_MULTIPLIERS = ("k", "K", "m", "M", "bn", "B", "%", "‰")
"""Such a unit changes a number's size, so a few labels cannot have it while the others do not."""
_MANY_ROUNDED = 0.2
_MOST_DECIMALS = 10
_DISTINCT_STEPS = 100
"""Fractions get enough decimals for so many steps between the least label and the greatest."""


@dataclass(frozen=True)
class NumberStyle:
    """How a column's numbers are written, such as "€ 1.250,00" or "12.5 kg"."""

    mark: str
    before: str = ""
    after: str = ""
    thousands: str = ""
    decimals: int = 0
    is_padded: bool = False
    """Whether 1.5 is written 1.50."""
    exact: frozenset[str] = frozenset()
    """Labels that a file holds as true numbers, and not as text with marks."""

    @classmethod
    def of(
        cls,
        labels: Array,
        mark: str | None,
        presumed: str | None,
        exact: frozenset[str] = frozenset(),
    ) -> Self:
        """The style of most labels. `mark` is the user's, and `presumed` the rest of the file's."""
        found = [
            match for text in labels if text not in exact and (match := _QUANTITY.fullmatch(text))
        ]
        digits = pd.Series([match["digits"] for match in found], dtype=TEXT, name="label")
        digits.index += 1
        try:
            mark = mark or decimal_mark([WrittenNumbers(digits)], presumed) or presumed or "."
        except InputError:
            if not presumed:
                raise InputError(
                    "the labels' marks may be decimal or not; give --decimal"
                ) from None
            mark = presumed
        units = Counter((m["before"], m["after"]) for m in found if m["before"] or m["after"])
        groups = Counter(c for text in digits for c in re.findall(rf"\d([^\deE{mark}+-])\d", text))
        before, after = max(units, key=units.__getitem__, default=("", ""))
        if after.strip() in _MULTIPLIERS and units[before, after] <= len(found) / 2:
            after = ""
        style = cls(mark, before, after, exact=exact)
        values = [value for text in labels if (value := style._value(text)) is not None]
        shown = [max(0, -int(value.as_tuple().exponent)) for value in values] or [0]
        decimals = int(np.quantile(shown, 0.9, method="higher"))
        if decimals and (span := float(max(values) - min(values))) and len(set(shown)) > 1:
            decimals = max(decimals, min(3, int(np.ceil(np.log10(_DISTINCT_STEPS / span)))))
        tiny = max(map(abs, values), default=1) < 1e-6
        decimals = decimals if tiny else min(decimals, _MOST_DECIMALS)
        thousands = max(groups, key=groups.__getitem__, default="")
        return cls(mark, before, after, thousands, decimals, set(shown) == {decimals}, exact)

    def read(self, labels: Array) -> Array:
        """With NaN for empty text, and for any that is no number in this style."""
        index, distinct = pd.factorize(labels)
        return np.array([self._value(text) for text in distinct], float)[index]

    def write(self, values: Array, rounding: np.ufunc = np.rint) -> Array:
        """`rounding` may also be `np.floor` or `np.ceil`."""
        steps = 10.0**self.decimals
        distinct, index = np.unique(rounding(values * steps) / steps, return_inverse=True)
        return np.array([self._text(value) for value in distinct.tolist()], object)[index]

    def about(self, value: float) -> str:
        """To three significant digits or, if it has more before the mark, to a whole number."""
        size = int(np.floor(np.log10(abs(value)))) if value and np.isfinite(value) else 2
        return self._text(value, max(0, 2 - size))

    def _text(self, value: float, decimals: int | None = None) -> str:
        digits = f"{abs(value):,.{self.decimals if decimals is None else decimals}f}"
        if "." in digits and decimals is None and not self.is_padded:
            digits = digits.rstrip("0").removesuffix(".")
        digits = digits.translate({ord(","): self.thousands, ord("."): self.mark})
        return f"{'-' if value < 0 else ''}{self.before}{digits}{self.after}"

    def _value(self, text: str) -> Decimal | None:
        if text in self.exact:
            return Decimal(text)
        if not (match := _QUANTITY.fullmatch(text)):
            return None
        units = {match["before"].strip(), match["after"].strip()}
        whole, _, fraction = match["digits"].partition(self.mark)
        is_grouped = re.fullmatch(r"[1-9]\d{0,2}(\D\d{3})+|\d*([eE][-+]?\d+)?", whole)
        if not (is_grouped and units <= {"", self.before.strip(), self.after.strip()}):
            return None
        digits = re.sub(r"[.,\s'’]", "", whole) + (f".{fraction}" if fraction else "")
        if not re.fullmatch(r"\d*\.?\d+([eE][-+]?\d\d?)?", digits):
            return None
        return Decimal("-" * bool(match["sign"].strip("+") or match["inner"]) + digits)


def agreeing(labels: Array, guesses: Array) -> Array:
    """Which labels show the number of their guess, at the precision of the label's cell.

    A label with more digits is a correction, unless so many are that the guesses were rounded.
    """
    as_label, as_guess = np.array([*map(_agree, labels, guesses)], bool).reshape(-1, 2).T
    return (
        as_label | as_guess
        if np.sum(as_guess & ~as_label) > _MANY_ROUNDED * len(labels) + 2
        else as_label
    )


def _agree(label: str, guess: str) -> tuple[bool, bool]:
    """At the precision of each cell, and by either decimal mark."""
    if label == guess:
        return True, True
    if not (match := _QUANTITY.fullmatch(label)) or not (other := _QUANTITY.fullmatch(guess)):
        return False, False
    if len({m["after"].strip() for m in (match, other)} - {""}) > 1:
        return False, False
    ones, others = (
        [NumberStyle(mark, m["before"], m["after"])._value(m.string) for mark in ".,"]
        for m in (match, other)
    )
    # Only if no mark suits both has a program rewritten one column with the other mark.
    for theirs in (others, others[::-1]):
        if pairs := [
            (a, b) for a, b in zip(ones, theirs, strict=True) if a is not None and b is not None
        ]:
            return any(_rounds_to(b, a) for a, b in pairs), any(_rounds_to(a, b) for a, b in pairs)
    return False, False


def _rounds_to(value: Decimal, shown: Decimal) -> bool:
    step = max(
        Decimal(10) ** int(shown.as_tuple().exponent), abs(shown) / 10**12
    )  # A float's noise.
    return 2 * abs(value - shown) <= step
