"""The paper's kind of column: codes, perhaps walked, and a linear model on them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Method, Outcome, PreprocessedRows, Shape
from lsgc_cli.methods.codes import Codes
from lsgc_cli.methods.codings import Coding
from lsgc_cli.methods.grid import Point, Spec
from lsgc_cli.methods.linear import Learner, LinearModel
from lsgc_cli.methods.search import Choice, Scores, Search, Trial, Validation
from lsgc_cli.numerics.compute import blocks

MAX_TRAINING_VALUES = 100_000_000
_MOST_KEPT_VALUES = 250_000_000
"""Up to so many rows × atoms × grid points, the codes are kept from one round to the next."""


class OnCodes(Method):
    """A method that begins by coding the rows."""

    def __init__(self, spec: Spec, coding: Coding) -> None:
        super().__init__(spec)
        self.coding, self.version = coding, coding.version
        self.has_dictionary = coding.has_dictionary
        self.shares_draws = self.is_random = coding.is_learnt

    def points(self, atoms: int | None) -> list[Point]:
        points = self.spec.points()
        return [point for point in points if not atoms or self.coding.can_exist(point, atoms)]

    def check(self, shape: Shape, atoms: int | None) -> None:
        self.coding.check(shape.rows, atoms or 0, shape.has_unseen_rows)

    def coding_cost(self, points: list[Point]) -> float:
        return sum(self.coding.cost(group[0]) for group in self.coding.groups(points))


class Coded(OnCodes):
    """Validation needs the codes of the labelled rows only. Just the winners code every row."""

    def __init__(self, spec: Spec, coding: Coding, model: LinearModel) -> None:
        super().__init__(spec, coding)
        self.model = model
        self._kept: tuple[Array, list[tuple[Codes, list[Point]]]] | None = None

    def identity(self) -> dict[str, Any]:
        return self.coding.identity() | vars(self.model)

    def check(self, shape: Shape, atoms: int | None) -> None:
        super().check(shape, atoms)
        width = max(_problems(shape), atoms or 0)
        # A sweep keeps the labelled rows' codes for each of its values.
        width *= len(self.spec.grid.get(self.spec.sweep or "", [None]))
        if (n_rows := shape.labelled + shape.validation_rows) * width > MAX_TRAINING_VALUES:
            raise InputError(
                f"{n_rows} labelled rows × {width} atoms (for all swept values) or "
                f"validation problems is over the limit of {MAX_TRAINING_VALUES:,}; "
                "use fewer labels"
            )

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        # The factors are seconds for each multiplication, as measured on the paper's configs.
        width = atoms or shape.features
        learning = len(points) * shape.labelled * _problems(shape) * min(width, shape.labelled)
        coding = 6e-9 * self.coding_cost(points) + 1e-10 * shape.features
        return 5e-10 * learning + coding * shape.rows * width / shape.sharing

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        by_draw: dict[tuple[int, bytes], list[Trial]] = {}
        for trial in trials:
            by_draw.setdefault((trial.seed, trial.drawn.tobytes()), []).append(trial)
        nested = list(by_draw.values())
        for codes, points in self._codes(rows, search.points):
            for number, point, features in codes.of([same[0].drawn for same in nested], points):
                learner = self.model.on(features, unit_length=self.coding.is_learnt)
                for trial in nested[number]:
                    for validate in self._validations(learner, features, trial):
                        search.offer(trial, point, (codes, learner), validate)
        by_codes: dict[Codes, list[Choice]] = {}
        for choice in search.choices():
            by_codes.setdefault(choice.model[0], []).append(choice)
        for codes, choices in by_codes.items():
            yield from _predict_every_row(codes, choices, rows)

    def _validations(
        self, learner: Learner, features: Matrix, trial: Trial
    ) -> list[Callable[[], Validation | None]]:
        """On folds, a learner chooses its own settings. On validation rows, each is tried."""
        if not trial.validation:
            return [partial(learner.validate, trial.labels, trial.folds)]

        def validate(settings: Point) -> Validation:
            output = learner.train(trial.labels, **settings)(features[len(trial.rows) :])
            if output.ndim == 1:
                return Validation(output, settings=settings)
            return Validation(output.argmax(axis=1), None, settings, Scores(output, False))

        return [partial(validate, settings) for settings in self.model.settings()]

    def _codes(
        self, rows: PreprocessedRows, points: list[Point]
    ) -> Iterable[tuple[Codes, list[Point]]]:
        """Rows that are revisited keep their fitted coders and, if there is room, their codes."""
        if not rows.is_revisited:
            return self.coding.fit_grid(rows, points)
        if self._kept is None or self._kept[0] is not rows.X:
            fitted = list(self.coding.fit_grid(rows, points))
            if len(rows.X) * (rows.atoms or rows.X.shape[1]) * len(points) <= _MOST_KEPT_VALUES:
                fitted = [each for codes, own in fitted for each in codes.of_every_row(own)]
            self._kept = rows.X, fitted
        return self._kept[1]


def _problems(shape: Shape) -> int:
    """How many linear problems validation solves at once."""
    return shape.folds * (shape.classes or min(shape.labelled, 200))


def _predict_every_row(
    codes: Codes, choices: list[Choice], rows: PreprocessedRows
) -> Iterator[Outcome]:
    """Refit each choice on all its labelled rows, and predict block by block."""
    models = [c.model[1].train(c.trial.labels, **c.settings) for c in choices]
    predictions = [np.empty(len(rows.X), choice.trial.labels.dtype) for choice in choices]
    scores: list[dict[int, Array]] = [{} for _ in choices]
    parts, points = blocks(len(rows.X)), {repr(choice.point): choice.point for choice in choices}
    for number, point, features in codes.of(parts, list(points.values())):
        for choice, model, predicted, kept in zip(
            choices, models, predictions, scores, strict=True
        ):
            if choice.point == point:
                output = model(features)
                predicted[parts[number]] = output.argmax(axis=1) if output.ndim == 2 else output
                kept |= {number: output} if rows.wants_scores else {}
    for choice, predicted, kept in zip(choices, predictions, scores, strict=True):
        whole = Scores(np.vstack([kept[n] for n in sorted(kept)]), False) if kept else None
        yield Outcome(choice, predicted, scores=whole)
