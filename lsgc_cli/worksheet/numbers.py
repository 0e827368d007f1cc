"""Labels that are numbers."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.number import Number
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.audit.intervals import audit_numbers
from lsgc_cli.tables.number_labels import NumberLabels
from lsgc_cli.tables.record import Record
from lsgc_cli.worksheet.target import Findings, NeedsConfirmation, OneName, Suspect, Target

if TYPE_CHECKING:
    from lsgc_cli.encoding import TableEncoder
    from lsgc_cli.labelling.regressor import LSGCRegressor
    from lsgc_cli.labelling.representation.space import Space

FEWEST_TO_TELL = 10
"""So many labels show their kind, their range and how they are written."""
_ENOUGH = 20
_FAR_ANSWER = 5
"""An answer is queried if it lies so many times the labels' range beyond them."""
_WORDS_SHOWN = 3
_LARGEST_INTEGER = 2**63
_ONE_MARK = re.compile(r"(\D*\d+)[.,](\d+\D*)")
_MAYBE_THOUSANDS = re.compile(r"(?<!\d)[1-9]\d{0,2}[.,]\d{3}(?!\d)")


class NumberTarget(OneName):
    """The `Target` whose labels are quantities.

    `style_of` is `NumberLabels.of` with what is known of the file. Once there are enough labels,
    their `column` is fixed, and no later answer changes its marks or its unit.
    """

    kind, noun, has_names = "numbers", "number", False

    def __init__(
        self, style_of: Callable[..., NumberLabels], labels: Array, saved: Number | None, seed: int
    ) -> None:
        self._style_of, self._seed = style_of, seed
        self.offered: list[str] = []
        is_saved = saved and style_of(labels, fixed=saved).suits(labels)
        self.column: Number | None = saved if is_saved else None
        self._adopt(labels)
        if words := sorted(set(labels[(labels != "") & np.isnan(self._style.read(labels))])):
            raise InputError(
                f"the labels are numbers, except {', '.join(map(repr, words[:_WORDS_SHOWN]))}; "
                f"write that like {self._example()}, name it with --blank, or give --as classes"
            )

    def warnings(self, labels: Array) -> list[str]:
        return [self._stray_doubt(label) for label in self._style.strays(labels)[:_WORDS_SHOWN]]

    def check(self, labels: Array) -> None:
        from lsgc_cli.labelling.regressor import check_values

        check_values(self._style.read(labels[labels != ""]))

    def fit(self, space: "Space", encoder: "TableEncoder", labels: Array) -> "NumbersFit":
        from lsgc_cli.labelling.regressor import FEWEST_LABELS, LSGCRegressor

        style = self._adopt(labels)
        values, model = style.read(labels), None
        if np.sum(labels != "") >= FEWEST_LABELS and np.nanmin(values) < np.nanmax(values):
            model = LSGCRegressor(self._seed).share(space, encoder).relabel(values)
        return NumbersFit(labels, style, model)

    @property
    def decimal(self) -> str:
        return self._style.mark

    def typed(self, labels: Array) -> Array | None:
        style = self._style_of(labels, fixed=self.column)
        are_numbers = ~np.isnan(style.read(labels)) | (labels == "")
        if style.has_unit or style.strays(labels) or not are_numbers.all():
            return None
        return np.array(list(map(_as_cell, style.exact(labels))), object)

    def respelt(self, answer: str, known: list[str]) -> str:
        """It gets the others' decimal mark, unless its own could be a thousands mark."""
        parts = _ONE_MARK.fullmatch(answer)
        if not parts or _MAYBE_THOUSANDS.search(answer):
            return answer
        mark = self.column.decimal if self.column else None
        mark = mark or self._style_of(np.array(known, object), fixed=self.column).column.decimal
        return f"{parts[1]}{mark}{parts[2]}" if mark else answer

    def fault_of(self, answer: str, known: list[str]) -> str | None:
        """It must be a number, and leave the others as they are."""
        if self._plain_value(answer) is not None:
            return None
        labels = np.array([*known, answer], object)
        try:
            values = self._style_of(labels, fixed=self.column).read(labels)
        except InputError:
            return f"the mark in {answer!r} may be decimal or not; leave out a thousands mark"
        before = self._style_of(labels[:-1], fixed=self.column).read(labels[:-1])
        if np.isnan(values[-1]) or (values[:-1] != before).any():
            return f"{answer!r} is not a number such as {self._example()}"
        return None

    def query(self, answer: str, known: list[str]) -> NeedsConfirmation | None:
        if (value := self._plain_value(answer)) is not None:
            return self._query_if_far(answer, value, self._values)
        labels = np.array([*known, answer], object)
        style = self._style_of(labels, fixed=self.column)
        if style.strays(labels) == [answer]:
            return NeedsConfirmation(self._stray_doubt(answer))
        values = style.read(labels)
        return self._query_if_far(answer, values[-1], values[:-1])

    def _plain_value(self, answer: str) -> float | None:
        """Once the column is fixed, most answers need no reading of all the labels."""
        return self.column.plain_value(answer) if self.column else None

    def _query_if_far(self, answer: str, value: float, others: Array) -> NeedsConfirmation | None:
        if len(others) < FEWEST_TO_TELL:
            return None
        low, high = np.nanmin(others), np.nanmax(others)
        if max(low - value, value - high) <= _FAR_ANSWER * (high - low):
            return None
        return NeedsConfirmation(
            f"{answer} is far outside {self.figure_text(low)} to {self.figure_text(high)}"
        )

    def figure_text(self, value: float) -> str:
        return self._style.about(value) if np.isfinite(value) else "?"

    def values(self, labels: Array) -> Array:
        values = self._style_of(labels, fixed=self._style.column, is_filled=True).read(labels)
        if (is_word := np.isnan(values) & (labels != "")).any():
            raise InputError(f"{labels[is_word][0]!r} is not a number such as {self._example()}")
        return values

    def spelt_beside(self, known: Array, labels: Array, theirs: Target) -> Array:
        assert isinstance(theirs, NumberTarget)
        ours = self._style_of(known, fixed=self.column)
        meant = np.append(ours.read(known), theirs._style.read(labels))
        for spelt in (labels, theirs._style.with_marks_of(ours, labels)):
            both = np.append(known, spelt)
            with suppress(InputError):
                style = self._style_of(both, fixed=self.column)
                is_read_right = np.array_equal(style.read(both), meant, equal_nan=True)
                if is_read_right and style.mark == ours.mark:
                    return spelt
        raise InputError(
            f"its labels are written like {theirs._example()}, and the others like "
            f"{ours.about(1250)}; give them one unit"
        )

    def tally(self, labels: Array) -> dict[str, int]:
        return {repr(float(self.values(labels).mean())): len(labels)} if len(labels) else {}

    def audit(
        self,
        drawn: Array,
        answers: Array,
        guesses: dict[str, int],
        given: dict[str, int],
        per_class: bool,
    ) -> pd.DataFrame:
        drawn, answers = np.split(self.values(np.concatenate([drawn, answers])), 2)
        all_guesses, all_given = (
            np.repeat(np.array(list(tally), float), list(tally.values()))
            for tally in (guesses, given)
        )
        # The guesses that were not drawn count only by their sum.
        n_others = len(all_guesses) - len(drawn)
        others = np.full(n_others, (all_guesses.sum() - drawn.sum()) / max(n_others, 1))
        all_answers = np.append(answers, np.full(n_others, np.nan))
        return audit_numbers(np.append(drawn, others), all_answers, all_given)

    def checks_to_halve(self, error: float, n_checked: int) -> int:
        return 3 * n_checked

    def _adopt(self, labels: Array) -> NumberLabels:
        self._style = self._style_of(labels, fixed=self.column)
        self._values = self._style.read(pd.unique(labels[labels != ""]))
        if self.column or np.sum(labels != "") >= FEWEST_TO_TELL:
            self.column = self._style.column
        return self._style

    def _example(self) -> str:
        return self._style.column.with_decimal(self._style.mark).show(1250.5, decimals=1)

    def _stray_doubt(self, label: str) -> str:
        if unit := (self._style.column.after or self._style.column.before).strip():
            return f"{label!r} lacks the {unit!r} of the other labels, and counts as if it had it"
        return f"{label!r} has a unit that the other labels lack, and counts as the number alone"


def _as_cell(number: Decimal | None) -> Decimal | float | str:
    """The plainest type that holds a number exactly."""
    if number is None:
        return ""
    if number == number.to_integral_value() and abs(number) < _LARGEST_INTEGER:
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else number


class NumbersFit:
    """The regressor's `Fit`. With too few labels there is no model, and nothing is guessed."""

    def __init__(self, labels: Array, style: NumberLabels, model: "LSGCRegressor | None") -> None:
        from lsgc_cli.labelling.regressor import LEVEL

        self.labels, self._style, self._model, self._level = labels, style, model, LEVEL
        self.confidence, self.uncertainty = np.where(labels != "", 1, LEVEL), np.ones(len(labels))
        self.expected_errors: Array | None = None
        self.far = np.zeros(len(labels), bool)
        if model is not None:
            self.expected_errors = model.expected_errors_
            self.uncertainty = self.expected_errors / (self.expected_errors.max() or 1)

    @cached_property
    def guesses(self) -> Array:
        if self._model is None:
            return self.labels
        return np.where(self.labels != "", self.labels, self._written(self._model.transduction_))

    @cached_property
    def bounds(self) -> Array | None:
        if self._model is None:
            return None
        low, high = self._model.intervals_.T
        return np.column_stack([self._written(low, np.floor), self._written(high, np.ceil)])

    def _written(self, values: Array, rounding: np.ufunc = np.rint) -> Array:
        """Rounding must not bring a quantity that is always positive down to 0."""
        least = 10.0**-self._style.decimals
        is_positive = np.nanmin(self._style.read(self.labels)) > 0
        return self._style.write(values.clip(least) if is_positive else values, rounding)

    def likely(self, row: int, most: int) -> list[tuple[str, float | None]]:
        """None is offered: it would be taken for a measurement."""
        return []

    def chances_of(self, name: str) -> Array | None:
        return None

    def seldom_found(self, n_rows: int) -> list[str]:
        return []

    def confidence_of(self, rows: Array, guesses: Array) -> Array:
        return np.full(len(rows), self._level)

    def findings(self, record: Record, chosen: bool, describe: Callable[[int], str]) -> Findings:
        if (model := self._model) is None:
            return Findings(None, [], [])
        suspects = [
            Suspect(int(row), describe(row), self.labels[row], likelier)
            for row, likelier in zip(model.suspects_, self._written(model.likelier_), strict=True)
        ]
        statements = list(self._statements(model, np.flatnonzero(record.guessed), chosen))
        return Findings(None, statements, suspects, list(_warnings(model)))

    def _statements(self, model: "LSGCRegressor", filled: Array, chosen: bool) -> Iterator[str]:
        about, n_given = self._style.about, int(model.labelled_.sum())
        if len(filled):
            yield (
                f"Estimated error: typically {about(model.expected_errors_[filled].mean())} on the "
                f"{len(filled)} filled rows. Each has a {self._level:.0%} interval."
            )
        yield (
            f"Validated error: typically {about(model.validation_error_)} on {n_given} labels left "
            f"out one by one; guessing their mean is off by {about(model.baseline_error_)}."
        )
        if chosen:
            yield "Rows that were suggested or corrected are no fair sample, so these may be off."


def _warnings(model: "LSGCRegressor") -> Iterator[str]:
    if model.labelled_.sum() < _ENOUGH:
        yield f"too few labels to trust the errors or the intervals; give {_ENOUGH} or more"
    if model.validation_error_ >= model.baseline_error_:
        yield "on the labels left out, this is no better than guessing their mean"
