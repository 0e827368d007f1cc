"""Labels that are numbers."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.audit import audit_numbers
from lsgc_cli.tables.number_style import NumberStyle
from lsgc_cli.tables.record import Record
from lsgc_cli.worksheet.target import Findings, Suspect

if TYPE_CHECKING:
    from lsgc_cli.encoding import TableEncoder
    from lsgc_cli.labelling.regressor import LSGCRegressor
    from lsgc_cli.labelling.space import Space

_FEWEST_TO_TELL = 10
_STRAY_WORDS = 0.1
"""With no greater share of words among them, labels are still meant as numbers."""
_NUMBERED_CLASSES = 0.7
"""Whole numbers that fill this share of those from 1 to the greatest are classes."""
_ENOUGH = 20
_FAR_ANSWER = 5
"""An answer is queried if it lies so many times the labels' range beyond them."""
_WORDS_SHOWN = 3


def look_like_numbers(labels: Array, style: NumberStyle) -> bool:
    """Whether there are ten or more, that are numbers, mostly different, and not codes."""
    labels = labels[labels != ""]
    values = style.read(labels)
    texts, values = set(labels[~np.isnan(values)]), values[~np.isnan(values)]
    distinct = np.unique(values)
    if len(values) < max(_FEWEST_TO_TELL, (1 - _STRAY_WORDS) * len(labels)):
        return False
    are_codes = len(texts) > len(distinct) and _have_codes(texts)
    are_codes |= any(text[0] == "0" and text[1:2].isdigit() for text in texts)
    are_counted = not (distinct % 1).any() and not (style.before or style.after)
    span = distinct.max() - min(distinct.min(), 1) + 1
    are_counted &= len(distinct) >= _NUMBERED_CLASSES * span or len(distinct) > np.ptp(distinct)
    return len(distinct) > len(values) / 2 and not (are_codes or are_counted)


def _have_codes(texts: set[str]) -> bool:
    """Such as 1.10 beside 1.1. But 2.0 beside 2 is a slip."""
    return any(t[-1] == "0" and t[:-1] in texts and "." in t and t[-2] != "0" for t in texts)


class Numbers:
    """The `Target` whose labels are quantities."""

    kind = "numbers"

    def __init__(self, style_of: Callable[[Array], NumberStyle], labels: Array, seed: int) -> None:
        self._style_of, self._style, self._seed = style_of, style_of(labels), seed
        self.offered: list[str] = []
        if words := sorted(set(labels[(labels != "") & np.isnan(self._style.read(labels))])):
            raise InputError(
                f"the labels are numbers, except {', '.join(map(repr, words[:_WORDS_SHOWN]))}; "
                "correct that, name it with --blank, or give --as classes"
            )

    def doubts(self, labels: Array) -> list[str]:
        return []

    def check(self, labels: Array) -> None:
        from lsgc_cli.labelling.regressor import check_values

        check_values(self._style.read(labels[labels != ""]))

    def fit(self, space: "Space", encoder: "TableEncoder", labels: Array) -> "NumbersFit":
        from lsgc_cli.labelling.regressor import FEWEST_LABELS, LSGCRegressor

        self._style = style = self._style_of(labels)
        values, model = style.read(labels), None
        if np.sum(labels != "") >= FEWEST_LABELS and np.nanmin(values) < np.nanmax(values):
            model = LSGCRegressor(self._seed).share(space, encoder).relabel(values)
        return NumbersFit(labels, style, model)

    @property
    def decimal(self) -> str:
        return self._style.mark

    def typed(self, labels: Array) -> Array | None:
        if self._style.before or self._style.after:
            return None
        values = self._style.read(labels).tolist()
        cells = ["" if v != v else int(v) if v % 1 == 0 and abs(v) < 1e15 else v for v in values]
        return np.array(cells, object)

    def fault_of(self, answer: str, known: list[str]) -> str | None:
        """It must be a number, and leave the others as they are."""
        labels = np.array([answer, *known], object)
        try:
            values = (style := self._style_of(labels)).read(labels)
        except InputError:
            return f"the mark in {answer!r} may be decimal or not; leave out a thousands mark"
        if np.isnan(values[0]) or (values[1:] != self._style_of(labels[1:]).read(labels[1:])).any():
            old = self._style
            return f"{answer!r} is not a number such as {old.before}1250{old.mark}5{old.after}"
        self._style = style
        return None

    def query(self, answer: str, known: list[str]) -> str | None:
        value, *others = self._style.read(np.array([answer, *known], object))
        if len(others) < _FEWEST_TO_TELL:
            return None
        low, high = np.nanmin(others), np.nanmax(others)
        if max(low - value, value - high) <= _FAR_ANSWER * (high - low):
            return None
        return f"{answer} is far outside {self.figure_text(low)} to {self.figure_text(high)}"

    def figure_text(self, value: float) -> str:
        return self._style.about(value) if np.isfinite(value) else "?"

    def audit(self, guesses: Array, answers: Array, given: Array) -> pd.DataFrame:
        if np.isnan(values := self._style.read(guesses)).any():
            raise InputError(f"the guess {guesses[np.isnan(values)][0]!r} is not a number")
        return audit_numbers(values, self._style.read(answers), self._style.read(given))

    def checks_to_halve(self, error: float, n_checked: int) -> int:
        return 3 * n_checked


class NumbersFit:
    """The regressor's `Fit`. With too few labels there is no model, and nothing is guessed."""

    def __init__(self, labels: Array, style: NumberStyle, model: "LSGCRegressor | None") -> None:
        from lsgc_cli.labelling.regressor import LEVEL

        self.labels, self._style, self._model, self._level = labels, style, model, LEVEL
        self.confidence, self.doubt = np.where(labels != "", 1, LEVEL), np.ones(len(labels))
        self.expected_errors: Array | None = None
        if model is not None:
            self.expected_errors = model.expected_errors_
            self.doubt = self.expected_errors / (self.expected_errors.max() or 1)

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
