"""Telling whether a numeric label still equals its guess, after a program respelt or rounded it."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import TEXT
from lsgc_cli.columns.written_numbers import MARKS, WrittenNumbers

_FLOAT_NOISE = Decimal("1e-12")
"""The relative error that arithmetic and a spreadsheet's 15 digits leave in a number."""
_MIN_ROUNDED = 3
"""The fewest rounded cells that are taken as a sign that a program rounded their column."""
_MIN_ROUNDED_SHARE = 0.2
"""The guesses count as rounded if this share of all rows, plus `_MIN_ROUNDED`, look rounded."""


class _WrittenNumber(NamedTuple):
    """One cell, such as "1,250 kg", whose decimal mark is not known."""

    unit: str
    """The text after the number, such as "kg" or "%"."""
    numbers: list[Decimal | None]
    """The value with a decimal point and with a decimal comma, or None where that does not fit."""


def agreeing(labels: Array, guesses: Array) -> Array:
    """Return a mask of the labels that show the same number as their guess. Both are text.

    Another spelling, such as "2,50" for "2.5", always agrees. A label with fewer or more digits
    than its guess is a person's correction, unless a program has rounded a whole column:

    - The labels were rounded if those that are coarser than their guess outnumber the agreeing
      labels that still have the finer digits.
    - The guesses were rounded if many of them are coarser than their label.
    """
    labels = np.asarray(labels, object)
    guesses = np.asarray(guesses, object)
    agrees = labels == guesses
    differing = np.flatnonzero(labels != guesses)
    rounded_labels: dict[int, int] = {}  # For each row, the exponent of its label's last digit.
    rounded_guesses = []
    for row, written_label, written_guess in zip(
        differing.tolist(), _parse(labels[differing]), _parse(guesses[differing]), strict=True
    ):
        pairs = _possible_pairs(written_label, written_guess)
        if any(_are_equal(label, guess) for label, guess in pairs):
            agrees[row] = True
        elif rounded := [label for label, guess in pairs if _rounds_to(guess, label)]:
            rounded_labels[row] = _exponent(rounded[0])
        elif any(_rounds_to(label, guess) for label, guess in pairs):
            rounded_guesses.append(row)
    if len(rounded_labels) >= _MIN_ROUNDED:
        finest = min(rounded_labels.values())
        unchanged = (_first_value(written).normalize() for written in _parse(labels[agrees]))
        n_finer = sum(_exponent(number) < finest for number in unchanged)
        if len(rounded_labels) > n_finer:
            agrees[list(rounded_labels)] = True
    if len(rounded_guesses) >= _MIN_ROUNDED_SHARE * len(labels) + _MIN_ROUNDED:
        agrees[rounded_guesses] = True
    return agrees


def _rounds_to(value: Decimal, shown: Decimal) -> bool:
    """Return whether `value` is within half of the last digit of `shown`, as 2.46 is of 2.5."""
    return 2 * abs(value - shown) <= Decimal(10) ** _exponent(shown)


def _parse(texts: Array) -> list[_WrittenNumber]:
    """Return the unit of each cell, and its value under each decimal mark."""
    written = WrittenNumbers(pd.Series(texts, dtype=TEXT))
    units = written.parts["after"].str.strip()
    by_mark = [written.standard(mark).tolist() for mark in MARKS]
    return [
        _WrittenNumber(unit, [None if pd.isna(text) else Decimal(text) for text in spellings])
        for unit, *spellings in zip(units, *by_mark, strict=True)
    ]


def _possible_pairs(label: _WrittenNumber, guess: _WrittenNumber) -> list[tuple[Decimal, Decimal]]:
    """Return each pair of a label's value and a guess's value that the two cells may mean."""
    if label.unit and guess.unit and label.unit != guess.unit:
        return []
    pairs = _complete_pairs(label.numbers, guess.numbers)
    if not pairs:
        # No mark suits both cells, so a program has rewritten one column with the other mark.
        pairs = _complete_pairs(label.numbers, guess.numbers[::-1])
    # A spreadsheet shows 0.48 as 48%, in the columns that have that format.
    if (label.unit, guess.unit) == ("%", ""):
        pairs += [(percentage.scaleb(-2), fraction) for percentage, fraction in pairs]
    if (label.unit, guess.unit) == ("", "%"):
        pairs += [(fraction, percentage.scaleb(-2)) for fraction, percentage in pairs]
    return pairs


def _complete_pairs(
    labels: list[Decimal | None], guesses: list[Decimal | None]
) -> list[tuple[Decimal, Decimal]]:
    """Zip two lists of values, and leave out each pair that has a None."""
    pairs = zip(labels, guesses, strict=True)
    return [(label, guess) for label, guess in pairs if label is not None and guess is not None]


def _are_equal(label: Decimal, guess: Decimal) -> bool:
    """Return whether two numbers are equal apart from the noise of floating point.

    That includes the noise of a column of float32, which holds 0.3 as 0.30000001192.
    """
    with np.errstate(over="ignore"):
        as_float32 = float(np.float32(guess))
    return abs(label - guess) <= _FLOAT_NOISE * abs(guess) or float(label) == as_float32


def _first_value(written: _WrittenNumber) -> Decimal:
    """Return a cell's value under the first decimal mark that suits it, or 0 if neither does."""
    return next((number for number in written.numbers if number is not None), Decimal(0))


def _exponent(number: Decimal) -> int:
    """Return the power of ten of a number's last digit, which is -2 for 1.50."""
    return int(number.as_tuple().exponent)
