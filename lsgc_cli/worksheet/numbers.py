"""The target for labels that are numbers."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.number import Number
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.audit.intervals import audit_numbers
from lsgc_cli.tables.number_labels import NumberLabels
from lsgc_cli.worksheet.numbers_fit import NumbersFit
from lsgc_cli.worksheet.target import NeedsConfirmation, SingleValuedTarget, Target

if TYPE_CHECKING:
    from lsgc_cli.encoding import TableEncoder
    from lsgc_cli.labelling.representation.space import Space

# The next three limits were set by judgement and not tuned.
MIN_LABELS_TO_INFER = 10
"""From this many labels on, their kind, their range and their format are taken to be known."""
_OUTLIER_RANGES = 5
"""An answer needs confirmation if it lies beyond the labels by over this many times their range."""
_MAX_LABELS_SHOWN = 3
"""The most faulty labels that messages name."""

_INT64_LIMIT = 2**63
"""A whole number is written as an integer only if it is smaller than this, and so fits in int64."""
_ONE_MARK = re.compile(r"(\D*\d+)[.,](\d+\D*)")
"""Matches a number with one point or comma, such as "$30,5", and captures both sides of that."""
_MAYBE_THOUSANDS = re.compile(r"(?<!\d)[1-9]\d{0,2}[.,]\d{3}(?!\d)")
"""Finds digits whose mark could be a thousands mark: "1,250", but neither "0,250" nor "1,25"."""


class NumberTarget(SingleValuedTarget):
    """The `Target` whose labels are quantities.

    The *style* of the labels is how they are written: their decimal and thousands marks, their
    unit and their decimals. At first the style is inferred anew as labels come. From
    `MIN_LABELS_TO_INFER` labels on, `column` fixes it, and no later answer changes its marks or
    its unit.

    Parameters
    ----------
    infer_style : callable
        `NumberLabels.of`, with the arguments that describe the file already bound.
    labels : array of shape (rows,)
        The labels of all tables. An `InputError` is raised if one is not a number.
    saved_column : Number or None
        The format that an earlier round fixed. It is used if most labels still follow it.
    seed : int
        The regressor's random seed.
    """

    kind = "numbers"
    noun = "number"
    has_names = False

    def __init__(
        self,
        infer_style: Callable[..., NumberLabels],
        labels: Array,
        saved_column: Number | None,
        seed: int,
    ) -> None:
        self._infer_style = infer_style
        self._seed = seed
        self.declared: list[str] = []
        self.column: Number | None = None
        if saved_column and infer_style(labels, fixed=saved_column).suits(labels):
            self.column = saved_column
        style = self._update_style(labels)
        words = sorted(set(labels[(labels != "") & np.isnan(style.read(labels))]))
        if words:
            named = ", ".join(map(repr, words[:_MAX_LABELS_SHOWN]))
            raise InputError(
                f"the labels are numbers, except {named}; "
                f"write that like {self._example()}, name it with --blank, or give --as classes"
            )

    # Reading and writing labels.

    @property
    def decimal(self) -> str:
        return self._style.mark

    def values(self, labels: Array) -> Array:
        values = self._infer_style(labels, fixed=self._style.column, is_filled=True).read(labels)
        words = labels[np.isnan(values) & (labels != "")]
        if len(words):
            raise InputError(f"{words[0]!r} is not a number such as {self._example()}")
        return values

    def typed_cells(self, labels: Array) -> Array | None:
        """Return the labels as true numbers, or None if that would lose a unit or a word."""
        style = self._style_for(labels)
        is_number_or_blank = ~np.isnan(style.read(labels)) | (labels == "")
        if style.has_unit or style.strays(labels) or not is_number_or_blank.all():
            return None
        return np.array([_to_cell(number) for number in style.exact(labels)], object)

    def match_spelling(self, known: Array, labels: Array, their_target: Target) -> Array:
        """Return the labels as they are if that keeps all values, or else with this table's marks.

        Raise an `InputError` if neither does, as when the two tables have different units.
        """
        assert isinstance(their_target, NumberTarget)
        our_style = self._style_for(known)
        their_style = their_target._style
        true_values = np.append(our_style.read(known), their_style.read(labels))
        for candidate in (labels, their_style.with_marks_of(our_style, labels)):
            joined = np.append(known, candidate)
            with suppress(InputError):
                style = self._style_for(joined)
                keeps_values = np.array_equal(style.read(joined), true_values, equal_nan=True)
                if keeps_values and style.mark == our_style.mark:
                    return candidate
        raise InputError(
            f"its labels are written like {their_target._example()}, and the others like "
            f"{our_style.show(1250)}; give them one unit"
        )

    def figure_text(self, value: float) -> str:
        return self._style.show(value) if np.isfinite(value) else "?"

    # Checking answers.

    def respell(self, answer: str, known: list[str]) -> str:
        """Give the answer the labels' decimal mark, unless its mark could be a thousands mark."""
        parts = _ONE_MARK.fullmatch(answer)
        if not parts or _MAYBE_THOUSANDS.search(answer):
            return answer
        mark = self.column.decimal if self.column else None
        if not mark:
            mark = self._style_for(np.array(known, object)).column.decimal
        return f"{parts[1]}{mark}{parts[2]}" if mark else answer

    def why_invalid(self, answer: str, known: list[str]) -> str | None:
        """Return a reason if the answer is no number, or would change how the others are read."""
        if self._read_quickly(answer) is not None:
            return None
        labels = np.array([*known, answer], object)
        try:
            values = self._style_for(labels).read(labels)
        except InputError:
            return f"the mark in {answer!r} may be decimal or not; leave out a thousands mark"
        values_before = self._style_for(labels[:-1]).read(labels[:-1])
        if np.isnan(values[-1]) or (values[:-1] != values_before).any():
            return f"{answer!r} is not a number such as {self._example()}"
        return None

    def confirmation_for(self, answer: str, known: list[str]) -> NeedsConfirmation | None:
        """Return an exception if the answer differs from the labels in unit, or is an outlier."""
        value = self._read_quickly(answer)
        if value is not None:
            return self._confirmation_if_outlier(answer, value, self._distinct_values)
        labels = np.array([*known, answer], object)
        style = self._style_for(labels)
        if style.strays(labels) == [answer]:
            return NeedsConfirmation(self._unit_warning(answer))
        values = style.read(labels)
        return self._confirmation_if_outlier(answer, values[-1], values[:-1])

    def _read_quickly(self, answer: str) -> float | None:
        """Return the answer's value if the fixed column alone can read it, or else None.

        That spares most answers the slow inference of a style from all the labels.
        """
        return self.column.plain_value(answer) if self.column else None

    def _confirmation_if_outlier(
        self, answer: str, value: float, other_values: Array
    ) -> NeedsConfirmation | None:
        if len(other_values) < MIN_LABELS_TO_INFER:
            return None
        low, high = np.nanmin(other_values), np.nanmax(other_values)
        if max(low - value, value - high) <= _OUTLIER_RANGES * (high - low):
            return None
        return NeedsConfirmation(
            f"{answer} is far outside {self.figure_text(low)} to {self.figure_text(high)}"
        )

    # Learning.

    def warnings(self, labels: Array) -> list[str]:
        strays = self._style.strays(labels)
        return [self._unit_warning(label) for label in strays[:_MAX_LABELS_SHOWN]]

    def check(self, labels: Array) -> None:
        from lsgc_cli.labelling.regressor import check_number_labels

        check_number_labels(self._style.read(labels[labels != ""]))

    def fit(self, space: "Space", encoder: "TableEncoder", labels: Array) -> NumbersFit:
        from lsgc_cli.labelling.regressor import MIN_LABELS, LSGCRegressor

        style = self._update_style(labels)
        values = style.read(labels)
        model = None
        if np.sum(labels != "") >= MIN_LABELS and np.nanmin(values) < np.nanmax(values):
            model = LSGCRegressor(self._seed).share(space, encoder).relabel(values)
        return NumbersFit(labels, style, model)

    # Auditing.

    def tally(self, labels: Array) -> dict[str, int]:
        if not len(labels):
            return {}
        mean = float(self.values(labels).mean())
        return {repr(mean): len(labels)}

    def audit(
        self,
        drawn: Array,
        answers: Array,
        guesses: dict[str, int],
        given: dict[str, int],
        per_class: bool,
    ) -> pd.DataFrame:
        # Guesses and answers are read together, so that one style applies to both.
        drawn_values, answer_values = np.split(self.values(np.concatenate([drawn, answers])), 2)
        all_guesses = _expand_tally(guesses)
        all_given = _expand_tally(given)
        # The figures depend on the undrawn guesses only by their sum, so their mean can stand in.
        n_undrawn = len(all_guesses) - len(drawn_values)
        undrawn_mean = (all_guesses.sum() - drawn_values.sum()) / max(n_undrawn, 1)
        return audit_numbers(
            np.append(drawn_values, np.full(n_undrawn, undrawn_mean)),
            np.append(answer_values, np.full(n_undrawn, np.nan)),
            all_given,
        )

    def checks_to_halve(self, error: float, n_checked: int) -> int:
        # The interval of a mean is half as wide with four times as many answers.
        return 3 * n_checked

    # The style.

    def _style_for(self, labels: Array) -> NumberLabels:
        """Return the style that these labels have, within what `column` has fixed."""
        return self._infer_style(labels, fixed=self.column)

    def _update_style(self, labels: Array) -> NumberLabels:
        """Adopt and return the style of these labels, and fix `column` once they are enough."""
        self._style = self._style_for(labels)
        self._distinct_values = self._style.read(pd.unique(labels[labels != ""]))
        if self.column or np.sum(labels != "") >= MIN_LABELS_TO_INFER:
            self.column = self._style.column
        return self._style

    def _example(self) -> str:
        """Return a number that shows the labels' marks and unit, for a message."""
        return self._style.column.with_decimal(self._style.mark).show(1250.5, decimals=1)

    def _unit_warning(self, label: str) -> str:
        """Return the warning for a label that lacks the others' unit, or has one that they lack."""
        unit = (self._style.column.after or self._style.column.before).strip()
        if unit:
            return f"{label!r} lacks the {unit!r} of the other labels, and counts as if it had it"
        return f"{label!r} has a unit that the other labels lack, and counts as the number alone"


def _expand_tally(tally: dict[str, int]) -> Array:
    """Return an array in which each number of a tally is repeated as often as it was counted."""
    return np.repeat(np.array(list(tally), float), list(tally.values()))


def _to_cell(number: Decimal | None) -> Decimal | float | str:
    """Return a number as the plainest type that holds it exactly, or an empty string for None."""
    if number is None:
        return ""
    if number == number.to_integral_value() and abs(number) < _INT64_LIMIT:
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else number
