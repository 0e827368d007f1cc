"""Columns that predict by themselves, from labelled rows or from no labels."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.methods.base import Method, Outcome, Rows, Shape
from lsgc_cli.methods.grid import Point, Spec
from lsgc_cli.methods.imported import Imported
from lsgc_cli.methods.search import Choice, Search, Trial, Validation
from lsgc_cli.numerics.compute import blocks

Model = Callable[[Array], Array]
"""From the positions of some rows to their predictions."""
_PREDICTED_AT_ONCE = 16_384


class Predictor(Method):
    """A model that is fitted afresh for each fold, grid point and trial."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.validates_on_folds = len(spec.points()) > 1

    def count_fits(self, shape: Shape, points: list[Point]) -> int:
        return 1 + shape.folds * len(points) * self.validates_on_folds

    @abstractmethod
    def fit(self, rows: Rows, point: Point, seed: int, labelled: Array, labels: Array) -> Model:
        """Classes are numbered from 0 without gaps, and there are two or more."""

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        return 0.01 * self.count_fits(shape, points) + 1e-5 * shape.rows

    def predict(self, rows: Rows, trials: list[Trial], search: Search) -> Iterator[Outcome]:
        for trial in trials:
            for point in search.points:
                validate = partial(self._validate, rows, point, trial)
                search.offer(
                    trial, point, None, validate if self.validates_on_folds else lambda: None
                )
        for choice in search.choices():
            model = self._fit_part(rows, choice.point, choice.trial, slice(None))
            positions = np.arange(len(rows.X))
            parts = blocks(len(positions), _PREDICTED_AT_ONCE)
            yield Outcome(choice, np.concatenate([model(positions[part]) for part in parts]))

    def _validate(self, rows: Rows, point: Point, trial: Trial) -> Validation:
        predicted = np.empty_like(trial.labels)
        for held in (trial.folds == fold for fold in np.unique(trial.folds)):
            predicted[held] = self._fit_part(rows, point, trial, ~held)(trial.rows[held])
        return Validation(predicted)

    def _fit_part(self, rows: Rows, point: Point, trial: Trial, part: Any) -> Model:
        fit = partial(self.fit, rows, point, trial.seed, trial.rows[part].copy())
        if trial.classes is None:
            target = fit(trial.labels[part].copy())
            return lambda positions: _one_each(target(positions), len(positions)).astype(float)
        classes, labels = np.unique(trial.labels[part], return_inverse=True)
        if len(classes) == 1:
            return lambda positions: np.full(len(positions), classes[0])
        model = fit(labels)

        def classify(positions: Array) -> Array:
            found = _one_each(model(positions), len(positions))
            if not np.isin(found, np.arange(len(classes))).all():
                raise ValueError(f"it predicted something other than a class, 0 to {labels.max()}")
            return classes[found.astype(int)]

        return classify


def _one_each(predicted: Any, n_rows: int) -> Array:
    if np.size(predicted) != n_rows:
        raise ValueError(f"it gave predictions of shape {np.shape(predicted)} for {n_rows} rows")
    return np.asarray(predicted).ravel()


class ImportedPredictor(Predictor):
    """A classifier or a regressor. It gets copies of the rows, which it may change."""

    def __init__(self, spec: Spec, imported: Imported, semi_supervised: bool) -> None:
        super().__init__(spec)
        self.imported, self.semi_supervised = imported, semi_supervised

    def identity(self) -> dict[str, Any]:
        return self.imported.identity() | {"semi_supervised": self.semi_supervised}

    def fit(self, rows: Rows, point: Point, seed: int, labelled: Array, labels: Array) -> Model:
        estimator = self.imported.build(point, seed)
        if not self.semi_supervised:
            estimator.fit(rows.X[labelled], labels)
            return lambda positions: estimator.predict(rows.X[positions])
        is_real = labels.dtype.kind == "f"
        given = np.full(rows.n_fitted, np.nan if is_real else -1)
        given[labelled] = labels
        estimator.fit(rows.fitted.copy(), given)
        inferred = np.full(len(rows.X), -1)
        if not is_real:
            inferred[: rows.n_fitted] = getattr(estimator, "transduction_", -1)

        def model(positions: Array) -> Array:
            """What it inferred for its own rows stands. It predicts the others."""
            predicted, others = inferred[positions].astype(float), inferred[positions] < 0
            if others.any():
                found = estimator.predict(rows.X[positions[others]])
                predicted[others] = _one_each(found, others.sum())
            return predicted

        return model


class ImportedClusterer(Method):
    """It is told the number of clusters if it asks. Nothing validates, so every point is kept."""

    def __init__(self, spec: Spec, imported: Imported) -> None:
        super().__init__(spec)
        self.imported = imported

    def identity(self) -> dict[str, Any]:
        return self.imported.identity()

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        return len(points) * (0.01 + 1e-4 * shape.rows)

    def predict(self, rows: Rows, trials: list[Trial], search: Search) -> Iterator[Outcome]:
        count = "n_clusters" if self.imported.takes("n_clusters") else "n_components"
        for trial in trials:
            for point in search.points:
                estimator = self.imported.build(point, trial.seed, **{count: trial.setting})
                if hasattr(estimator, "fit_predict"):
                    clusters = estimator.fit_predict(rows.X.copy())
                else:
                    estimator.fit(rows.X.copy())
                    clusters = estimator.predict(rows.X.copy())
                yield Outcome(Choice(trial, point), _one_each(clusters, len(rows.X)))
