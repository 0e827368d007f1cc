"""The base of the methods that predict by themselves, with no coder or linear model of ours."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.methods.base import Method, Outcome
from lsgc_cli.methods.grid import Point, Spec
from lsgc_cli.methods.inputs import PreprocessedRows, Shape
from lsgc_cli.methods.search import Scores, Search, Trial, Validation
from lsgc_cli.numerics.compute import row_slices

_CHUNK_ROWS = 16_384
"""The number of rows that a model predicts at once, which bounds its memory."""


class FittedModel(NamedTuple):
    """A fitted model, as two functions that take positions in `PreprocessedRows.X`."""

    predict: Callable[[Array], Array]
    """Returns the class or number that the model predicts for each of those rows."""
    score: Callable[[Array], Scores | None] = lambda positions: None
    """Returns the class scores of those rows, or None if the model has none."""


_ONE_CLASS_MODEL = FittedModel(
    predict=lambda positions: np.zeros(len(positions)),
    score=lambda positions: Scores(np.ones((len(positions), 1)), are_probabilities=True),
)
"""What stands in for a fitted model when all labels are of one class."""


def wrap_estimator(estimator: Any, X: Array) -> FittedModel:
    """Return a fitted estimator as a model of the rows X.

    The scores are the estimator's probabilities if it has any, and otherwise its decision scores.
    """

    def score(positions: Array) -> Scores | None:
        if hasattr(estimator, "predict_proba"):
            return Scores(np.asarray(estimator.predict_proba(X[positions])), are_probabilities=True)
        if hasattr(estimator, "decision_function"):
            return Scores.from_decisions(np.asarray(estimator.decision_function(X[positions])))
        return None

    return FittedModel(lambda positions: estimator.predict(X[positions]), score)


class Predictor(Method):
    """A method whose model is fitted afresh for each fold, grid point and trial."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.validates_on_folds = len(spec.points()) > 1

    def count_fits(self, shape: Shape, points: list[Point]) -> int:
        """Return how often a model is fitted in one trial, for validation and for the result."""
        if not self.validates_on_folds:
            return 1
        fits_per_point = 1 if shape.validation_rows else shape.folds
        return 1 + len(points) * fits_per_point

    @abstractmethod
    def fit(
        self, rows: PreprocessedRows, point: Point, seed: int, labelled: Array, labels: Array
    ) -> FittedModel:
        """Fit a model at one grid point. The rows at the positions `labelled` have the `labels`.

        In classification there are two or more classes, numbered from 0 without gaps.
        """

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        return 0.01 * self.count_fits(shape, points) + 1e-5 * shape.rows

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        for trial in trials:
            for point in search.points:
                search.offer(trial, point, None, partial(self._validate, rows, point, trial))
        positions = np.arange(len(rows.X))
        for choice in search.choices():
            model = self._fit_trial(rows, choice.point, choice.trial)
            chunks = [positions[chunk] for chunk in row_slices(len(rows.X), _CHUNK_ROWS)]
            predicted = np.concatenate([model.predict(chunk) for chunk in chunks])
            scores = None
            if rows.wants_scores:
                scores = _stack_scores([model.score(chunk) for chunk in chunks])
            yield Outcome(choice, predicted, scores=scores)

    def _validate(self, rows: PreprocessedRows, point: Point, trial: Trial) -> Validation | None:
        """Validate a grid point on the trial's validation rows or, without any, on its folds."""
        if not self.validates_on_folds:
            return None
        if not trial.validation:
            return self._cross_validate(rows, point, trial)
        model = self._fit_trial(rows, point, trial)
        predicted = model.predict(trial.validation.rows)
        scores = model.score(trial.validation.rows) if rows.wants_scores else None
        return Validation(predicted, scores=scores)

    def _cross_validate(self, rows: PreprocessedRows, point: Point, trial: Trial) -> Validation:
        """Predict each of the trial's labelled rows by a model that was fitted without its fold."""
        predicted = np.empty_like(trial.labels)
        scores_by_fold = []
        for fold in np.unique(trial.folds):
            held = trial.folds == fold
            model = self._fit_trial(rows, point, trial, ~held)
            predicted[held] = model.predict(trial.rows[held])
            scores_by_fold.append(model.score(trial.rows[held]) if rows.wants_scores else None)
        scores = _stack_scores(scores_by_fold)
        if scores is None:
            return Validation(predicted)
        # The scores are stacked fold by fold. Put them back in the order of the trial's rows.
        stacked_order = np.argsort(trial.folds, kind="stable")
        return Validation(predicted, scores=scores.for_rows(np.argsort(stacked_order)))

    def _fit_trial(
        self, rows: PreprocessedRows, point: Point, trial: Trial, subset: Array | None = None
    ) -> FittedModel:
        """Fit a model to the trial's labelled rows, or to those that the mask `subset` selects.

        The returned model raises a ValueError unless it predicts one valid value for each row. It
        numbers the classes as the trial does, even if the subset lacks some of them.
        """
        selected = slice(None) if subset is None else subset
        labelled = trial.rows[selected].copy()
        if trial.classes is None:
            regressor = self.fit(rows, point, trial.seed, labelled, trial.labels[selected].copy())
            return _checked_regressor(regressor)
        classes, labels = np.unique(trial.labels[selected], return_inverse=True)
        if len(classes) > 1:
            classifier = self.fit(rows, point, trial.seed, labelled, labels)
        else:
            classifier = _ONE_CLASS_MODEL
        return _checked_classifier(classifier, classes, len(trial.classes))


def _checked_regressor(model: FittedModel) -> FittedModel:
    """Return a model that gives exactly one float for each row, or else raises a ValueError."""

    def predict(positions: Array) -> Array:
        return one_per_row(model.predict(positions), len(positions)).astype(float)

    return FittedModel(predict)


def _checked_classifier(model: FittedModel, classes: Array, n_classes: int) -> FittedModel:
    """Return a model that checks the output of `model`, and renumbers its classes.

    Class k of `model` becomes ``classes[k]``, among `n_classes` classes in all.
    """

    def predict(positions: Array) -> Array:
        predicted = one_per_row(model.predict(positions), len(positions))
        if not np.isin(predicted, np.arange(len(classes))).all():
            raise ValueError(f"it predicted something other than a class, 0 to {len(classes) - 1}")
        return classes[predicted.astype(int)]

    def score(positions: Array) -> Scores | None:
        scores = model.score(positions)
        if scores is None:
            return None
        if scores.values.shape != (len(positions), len(classes)):
            raise ValueError(
                f"it gave scores of shape {scores.values.shape} for {len(positions)} rows and "
                f"{len(classes)} classes"
            )
        return scores.widen(classes, n_classes)

    return FittedModel(predict, score)


def _stack_scores(parts: list[Scores | None]) -> Scores | None:
    """Return the scores of several sets of rows as one, or None if any set has no scores."""
    present = [part for part in parts if part is not None]
    if len(present) < len(parts):
        return None
    values = np.vstack([part.values for part in present])
    return Scores(values, all(part.are_probabilities for part in present))


def one_per_row(predicted: Any, n_rows: int) -> Array:
    """Return predictions as a flat array, or raise a ValueError unless there are `n_rows`."""
    if np.size(predicted) != n_rows:
        raise ValueError(f"it gave predictions of shape {np.shape(predicted)} for {n_rows} rows")
    return np.asarray(predicted).ravel()
