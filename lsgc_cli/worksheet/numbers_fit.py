"""What the regressor has learnt from a table's labels, and what it can tell of its errors."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.tables.number_labels import NumberLabels
from lsgc_cli.tables.record import Record
from lsgc_cli.worksheet.target import Findings, Suspect

if TYPE_CHECKING:
    from lsgc_cli.labelling.regressor import LSGCRegressor

_ENOUGH_LABELS = 20
"""Fewer labels draw a warning that the errors cannot be trusted. It was set by judgement."""


class NumbersFit:
    """The regressor's `Fit`.

    `style` says how the labels are written, and the guesses are written alike. While the labels
    are too few or all equal, `model` is None and nothing is guessed. The confidence of every guess
    is the level of its interval.
    """

    def __init__(self, labels: Array, style: NumberLabels, model: "LSGCRegressor | None") -> None:
        from lsgc_cli.labelling.regressor import INTERVAL_LEVEL

        self.labels = labels
        self._style = style
        self._model = model
        self._interval_level = INTERVAL_LEVEL
        self.confidence = np.where(labels != "", 1, INTERVAL_LEVEL)
        self.far = np.zeros(len(labels), bool)
        self.uncertainty = np.ones(len(labels))
        self.expected_errors: Array | None = None
        if model is not None:
            self.expected_errors = model.expected_errors_
            largest = self.expected_errors.max()
            self.uncertainty = self.expected_errors / (largest if largest else 1)

    @cached_property
    def guesses(self) -> Array:
        if self._model is None:
            return self.labels
        return np.where(self.labels != "", self.labels, self._to_labels(self._model.transduction_))

    @cached_property
    def bounds(self) -> Array | None:
        if self._model is None:
            return None
        low, high = self._model.intervals_.T
        return np.column_stack([self._to_labels(low, np.floor), self._to_labels(high, np.ceil)])

    def likely(self, row: int, most: int) -> list[tuple[str, float | None]]:
        """Offer no number, since a guess that a person accepted would pass for a measurement."""
        return []

    def probabilities_of(self, name: str) -> Array | None:
        return None

    def seldom_found_warnings(self, n_rows: int) -> list[str]:
        return []

    def confidence_of(self, rows: Array, guesses: Array) -> Array:
        return np.full(len(rows), self._interval_level)

    def findings(self, record: Record, chosen: bool, describe: Callable[[int], str]) -> Findings:
        model = self._model
        if model is None:
            return Findings(None, [], [])
        suspects = [
            Suspect(int(row), describe(row), self.labels[row], likelier)
            for row, likelier in zip(model.suspects_, self._to_labels(model.likelier_), strict=True)
        ]
        statements = list(self._error_statements(model, np.flatnonzero(record.guessed), chosen))
        return Findings(None, statements, suspects, list(_label_warnings(model)))

    def _to_labels(self, values: Array, rounding: np.ufunc = np.rint) -> Array:
        """Return values as text in the labels' style, rounded to its decimals by `rounding`.

        If all labels are positive, no value is rounded down to 0.
        """
        if np.nanmin(self._style.read(self.labels)) > 0:
            smallest_positive = 10.0**-self._style.decimals
            values = values.clip(smallest_positive)
        return self._style.write(values, rounding)

    def _error_statements(
        self, model: "LSGCRegressor", filled: Array, chosen: bool
    ) -> Iterator[str]:
        """Yield `Findings.statements`. `filled` holds the positions of the rows with a guess."""
        show = self._style.show
        n_given = int(model.labelled_.sum())
        if len(filled):
            yield (
                f"Estimated error: typically {show(model.expected_errors_[filled].mean())} on the "
                f"{len(filled)} filled rows. Each has a {self._interval_level:.0%} interval."
            )
        yield (
            f"Validated error: typically {show(model.validation_error_)} on {n_given} labels left "
            f"out one by one; guessing their mean is off by {show(model.baseline_error_)}."
        )
        if chosen:
            yield "Rows that were suggested or corrected are no fair sample, so these may be off."


def _label_warnings(model: "LSGCRegressor") -> Iterator[str]:
    """Yield warnings if the labels are too few, or if the model has learnt nothing from them."""
    if model.labelled_.sum() < _ENOUGH_LABELS:
        yield f"too few labels to trust the errors or the intervals; give {_ENOUGH_LABELS} or more"
    if model.validation_error_ >= model.baseline_error_:
        yield "on the labels left out, this is no better than guessing their mean"
