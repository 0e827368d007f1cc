"""The paper's kind of method: code the rows, perhaps walk the codes, and fit a linear model."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Method, Outcome
from lsgc_cli.methods.codes import Codes
from lsgc_cli.methods.codings import Coding
from lsgc_cli.methods.grid import Point, Spec
from lsgc_cli.methods.inputs import PreprocessedRows, Shape
from lsgc_cli.methods.linear import Learner, LinearModel
from lsgc_cli.methods.search import Choice, Scores, Search, Trial, Validation
from lsgc_cli.numerics.compute import row_slices

MAX_TRAINING_VALUES = 100_000_000
"""The limit on the values in the labelled rows' codes, or in the solver's arrays: 400 MB each."""
_MAX_KEPT_VALUES = 250_000_000
"""Active learning keeps all codes between rounds up to this many rows × atoms × points: 1 GB."""


class OnCodes(Method):
    """The base of the methods that begin by coding the rows."""

    def __init__(self, spec: Spec, coding: Coding) -> None:
        super().__init__(spec)
        self.coding = coding
        self.version = coding.version
        self.has_dictionary = coding.has_dictionary
        self.shares_draws = coding.is_learnt
        self.is_random = coding.is_learnt

    def points(self, atoms: int | None) -> list[Point]:
        points = self.spec.points()
        if not atoms:
            return points
        return [point for point in points if self.coding.can_exist(point, atoms)]

    def check(self, shape: Shape, atoms: int | None) -> None:
        self.coding.check(shape.rows, atoms or 0, shape.has_unseen_rows)

    def coding_cost(self, points: list[Point]) -> float:
        """Return the total `Coding.cost` of the fits that these grid points need."""
        return sum(self.coding.cost(group[0]) for group in self.coding.groups(points))


class _Candidate(NamedTuple):
    """What the search keeps of a grid point, so that the winner can predict every row."""

    codes: Codes
    learner: Learner


class LinearOnCodes(OnCodes):
    """A coder followed by a linear model, for classification or regression.

    Validation needs only the codes of the labelled rows. All rows are coded just for the grid
    points that win.
    """

    def __init__(self, spec: Spec, coding: Coding, model: LinearModel) -> None:
        super().__init__(spec, coding)
        self.model = model
        # In active learning: the rows of the last round, and the codes that were fitted to them.
        self._kept_rows: Array | None = None
        self._kept_codes: list[tuple[Codes, list[Point]]] = []

    def identity(self) -> dict[str, Any]:
        return self.coding.identity() | vars(self.model)

    def check(self, shape: Shape, atoms: int | None) -> None:
        super().check(shape, atoms)
        width = max(_count_validation_problems(shape), atoms or 0)
        if self.spec.sweep in self.spec.grid:
            # A sweep keeps the labelled rows' codes for each of its values.
            width *= len(self.spec.grid[self.spec.sweep])
        n_rows = shape.labelled + shape.validation_rows
        if n_rows * width > MAX_TRAINING_VALUES:
            raise InputError(
                f"{n_rows} labelled rows × {width} atoms (for all swept values) or "
                f"validation problems is over the limit of {MAX_TRAINING_VALUES:,}; "
                "use fewer labels"
            )

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        # The factors are seconds for each multiplication, as measured on the paper's configs.
        width = atoms or shape.features
        n_problems = _count_validation_problems(shape)
        learning = len(points) * shape.labelled * n_problems * min(width, shape.labelled)
        coding = 6e-9 * self.coding_cost(points) + 1e-10 * shape.features
        return 5e-10 * learning + coding * shape.rows * width / shape.sharing

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        self._search_grid(rows, trials, search)
        choices_by_codes: dict[Codes, list[Choice]] = {}
        for choice in search.choices():
            choices_by_codes.setdefault(choice.model.codes, []).append(choice)
        for codes, choices in choices_by_codes.items():
            yield from _predict_every_row(codes, choices, rows)

    def _search_grid(self, rows: PreprocessedRows, trials: list[Trial], search: Search) -> None:
        """Offer every grid point to `search`, for every trial."""
        groups = _group_nested_trials(trials)
        row_sets = [group[0].drawn for group in groups]
        for codes, points in self._fit_codes(rows, search.points):
            for number, point, features in codes.compute(row_sets, points):
                learner = self.model.learner(features, unit_length=self.coding.is_learnt)
                for trial in groups[number]:
                    for validate in self._validators(learner, features, trial):
                        search.offer(trial, point, _Candidate(codes, learner), validate)

    def _validators(
        self, learner: Learner, features: Matrix, trial: Trial
    ) -> list[Callable[[], Validation | None]]:
        """Return a validating function for each offer that one grid point makes to the search.

        On folds there is one offer, since the learner chooses its own options, such as a penalty.
        On validation rows there is an offer for each option. `features` are the codes of the
        labelled rows, followed by those of any validation rows.
        """
        if not trial.validation:
            return [partial(learner.validate, trial.labels, trial.folds)]

        def validate_on_rows(options: Point) -> Validation:
            """Train on the labelled rows, and predict the validation rows.

            The learner already holds the features, and trains on as many rows as it gets labels.
            """
            model = learner.train(trial.labels, **options)
            output = model(features[len(trial.rows) :])
            if output.ndim == 1:  # The task is a regression.
                return Validation(output, learner_options=options)
            scores = Scores(output, are_probabilities=False)
            return Validation(output.argmax(axis=1), learner_options=options, scores=scores)

        return [partial(validate_on_rows, options) for options in self.model.options()]

    def _fit_codes(
        self, rows: PreprocessedRows, points: list[Point]
    ) -> Iterable[tuple[Codes, list[Point]]]:
        """Return each fitted coder's codes, with the grid points that they serve.

        Active learning asks again in every round. So it keeps the fitted coders and, if there is
        room, the codes of all rows.
        """
        if not rows.is_revisited:
            return self.coding.fit_grid(rows, points)
        if self._kept_rows is not rows.X:
            fitted = list(self.coding.fit_grid(rows, points))
            width = rows.atoms or rows.X.shape[1]
            if len(rows.X) * width * len(points) <= _MAX_KEPT_VALUES:
                fitted = [pair for codes, group in fitted for pair in codes.precompute(group)]
            self._kept_rows = rows.X
            self._kept_codes = fitted
        return self._kept_codes


def _group_nested_trials(trials: list[Trial]) -> list[list[Trial]]:
    """Group the trials that have the same seed and `drawn` rows, which are then coded only once."""
    groups: dict[tuple[int, bytes], list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.seed, trial.drawn.tobytes()), []).append(trial)
    return list(groups.values())


def _count_validation_problems(shape: Shape) -> int:
    """Return the number of linear problems that validation solves at once.

    That is one for each fold and class. For regression, the labelled rows, up to 200, stand in
    for the classes as a rough measure of the work.
    """
    per_fold = shape.classes if shape.classes else min(shape.labelled, 200)
    return shape.folds * per_fold


def _predict_every_row(
    codes: Codes, choices: list[Choice], rows: PreprocessedRows
) -> Iterator[Outcome]:
    """Refit each choice on all its labelled rows, and yield its predictions for every row.

    The rows are coded one chunk at a time, to bound the memory. Choices of the same grid point
    share each chunk's codes.
    """
    models = [
        choice.model.learner.train(choice.trial.labels, **choice.learner_options)
        for choice in choices
    ]
    predictions = [np.empty(len(rows.X), choice.trial.labels.dtype) for choice in choices]
    scores_by_chunk: list[dict[int, Array]] = [{} for _ in choices]
    chunks = row_slices(len(rows.X))
    distinct_points = {repr(choice.point): choice.point for choice in choices}
    for number, point, features in codes.compute(chunks, list(distinct_points.values())):
        for i, choice in enumerate(choices):
            if choice.point != point:
                continue
            output = models[i](features)
            predictions[i][chunks[number]] = output.argmax(axis=1) if output.ndim == 2 else output
            if rows.wants_scores:
                scores_by_chunk[i][number] = output
    for choice, predicted, by_chunk in zip(choices, predictions, scores_by_chunk, strict=True):
        scores = None
        if by_chunk:
            values = np.vstack([by_chunk[number] for number in sorted(by_chunk)])
            scores = Scores(values, are_probabilities=False)
        yield Outcome(choice, predicted, scores=scores)
