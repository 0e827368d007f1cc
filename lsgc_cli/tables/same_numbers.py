"""Whether a numeric label is still its guess, though a program has respelt or rounded one."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import TEXT
from lsgc_cli.columns.written_numbers import MARKS, WrittenNumbers

_FLOAT_NOISE = Decimal("1e-12")
"""The relative error that arithmetic and a spreadsheet's 15 digits leave in a number."""
_FEWEST_ROUNDED, _MANY_ROUNDED = 3, 0.2


class _Reading(NamedTuple):
    unit: str
    numbers: list[Decimal | None]
    """By each decimal mark."""


def agreeing(labels: Array, guesses: Array) -> Array:
    """A mask of the labels that show the number of their guess.

    A label with fewer or more digits is a correction, unless a program has rounded a whole column.
    The labels were rounded if those that are coarser than their guess outnumber the others that
    still have the finer digits. The guesses were, if very many are coarser than their label.
    """
    labels, guesses = np.asarray(labels, object), np.asarray(guesses, object)
    are_equal, differ = labels == guesses, np.flatnonzero(labels != guesses)
    coarser: dict[int, int] = {}
    finer = []
    pairs = zip(_readings(labels[differ]), _readings(guesses[differ]), strict=True)
    for row, (label, guess) in zip(differ.tolist(), pairs, strict=True):
        candidates = _candidates(label, guess)
        if any(_are_equal(*pair) for pair in candidates):
            are_equal[row] = True
        elif rounded := [one for one, other in candidates if _rounds_to(other, one)]:
            coarser[row] = _exponent(rounded[0])
        elif any(_rounds_to(one, other) for one, other in candidates):
            finer.append(row)
    if len(coarser) >= _FEWEST_ROUNDED:
        unchanged = (_first(reading).normalize() for reading in _readings(labels[are_equal]))
        finest = min(coarser.values())
        are_equal[list(coarser)] = len(coarser) > sum(_exponent(n) < finest for n in unchanged)
    are_equal[finer] = len(finer) >= _MANY_ROUNDED * len(labels) + _FEWEST_ROUNDED
    return are_equal


def _rounds_to(value: Decimal, shown: Decimal) -> bool:
    return 2 * abs(value - shown) <= Decimal(10) ** _exponent(shown)


def _readings(texts: Array) -> list[_Reading]:
    written = WrittenNumbers(pd.Series(texts, dtype=TEXT))
    by_mark = zip(*(written.standard(mark).tolist() for mark in MARKS), strict=True)
    numbers = ([None if pd.isna(text) else Decimal(text) for text in pair] for pair in by_mark)
    return list(map(_Reading, written.parts["after"].str.strip(), numbers))


def _candidates(label: _Reading, guess: _Reading) -> list[tuple[Decimal, Decimal]]:
    """The pairs of numbers that the two cells may mean."""
    if label.unit and guess.unit and label.unit != guess.unit:
        return []
    # Only if no mark suits both has a program rewritten one column with the other mark.
    for theirs in (guess.numbers, guess.numbers[::-1]):
        both = zip(label.numbers, theirs, strict=True)
        if pairs := [(one, other) for one, other in both if one is not None and other is not None]:
            break
    # A spreadsheet shows 0.48 as 48%, in the columns that have that format.
    if (label.unit, guess.unit) == ("%", ""):
        pairs += [(one.scaleb(-2), other) for one, other in pairs]
    if (label.unit, guess.unit) == ("", "%"):
        pairs += [(one, other.scaleb(-2)) for one, other in pairs]
    return pairs


def _are_equal(label: Decimal, guess: Decimal) -> bool:
    """Apart from the noise of floating point. A column of float32 holds 0.3 as 0.30000001192."""
    with np.errstate(over="ignore"):
        as_float32 = float(np.float32(guess))
    return abs(label - guess) <= _FLOAT_NOISE * abs(guess) or float(label) == as_float32


def _first(reading: _Reading) -> Decimal:
    return next((number for number in reading.numbers if number is not None), Decimal(0))


def _exponent(number: Decimal) -> int:
    return int(number.as_tuple().exponent)
