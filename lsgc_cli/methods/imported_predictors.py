"""Imported classifiers, regressors and clusterers as methods.

Each estimator gets copies of the rows and links, so it may change them.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Method, Outcome
from lsgc_cli.methods.grid import Point, Spec
from lsgc_cli.methods.imported import Imported
from lsgc_cli.methods.inputs import PreprocessedRows, Shape
from lsgc_cli.methods.predictors import FittedModel, Predictor, one_per_row, wrap_estimator
from lsgc_cli.methods.search import Choice, Scores, Search, Trial


class ImportedPredictor(Predictor):
    """An imported classifier or regressor.

    It is fitted to the labelled rows alone, unless it is `semi_supervised` or is given links. Then
    it gets all fitted rows, with -1 for a missing class or NaN for a missing number.
    """

    def __init__(self, spec: Spec, imported: Imported, semi_supervised: bool) -> None:
        super().__init__(spec)
        self.imported = imported
        self.semi_supervised = semi_supervised
        links_argument = imported.fit_argument("links")
        self.uses_links = links_argument is not None
        self._needs_links = (
            links_argument is not None and links_argument.default is links_argument.empty
        )

    def check(self, shape: Shape, atoms: int | None) -> None:
        if self._needs_links and not shape.links:
            raise InputError(f"{self.imported.path} needs links; name their table in dataset.links")

    def identity(self) -> dict[str, Any]:
        return self.imported.identity() | {"semi_supervised": self.semi_supervised}

    def fit(
        self, rows: PreprocessedRows, point: Point, seed: int, labelled: Array, labels: Array
    ) -> FittedModel:
        estimator = self.imported.build(point, seed)
        links = rows.links if self.uses_links else None
        if links is None and not self.semi_supervised:
            estimator.fit(rows.X[labelled], labels)
            return wrap_estimator(estimator, rows.X)
        is_regression = labels.dtype.kind == "f"
        y = np.full(rows.n_fitted, np.nan if is_regression else -1)
        y[labelled] = labels
        if links is None:
            estimator.fit(rows.fitted.copy(), y)
            model = wrap_estimator(estimator, rows.X)
        else:
            estimator.fit(rows.X.copy(), y, links=links.copy())
            model = _wrap_graph_estimator(estimator, rows.X)
        return _prefer_transduction(model, estimator, rows, is_regression)


def _wrap_graph_estimator(estimator: Any, X: Array) -> FittedModel:
    """Return a model like that of `wrap_estimator`, which always shows the estimator all rows.

    Only a row's position ties it to the links, so a subset of the rows would mean nothing.
    """
    model = wrap_estimator(estimator, X)
    all_rows = np.arange(len(X))
    all_predictions = cache(lambda: one_per_row(model.predict(all_rows), len(X)))
    all_scores = cache(lambda: model.score(all_rows))

    def score(positions: Array) -> Scores | None:
        scores = all_scores()
        return None if scores is None else scores.for_rows(positions)

    return FittedModel(lambda positions: all_predictions()[positions], score)


def _prefer_transduction(
    model: FittedModel, estimator: Any, rows: PreprocessedRows, is_regression: bool
) -> FittedModel:
    """Return a model that uses what a semi-supervised estimator inferred for the fitted rows.

    Those are its `transduction_` and `label_distributions_`, if it has them. `model` serves for
    all other rows.
    """
    inferred = np.full(len(rows.X), -1)
    if not is_regression:
        inferred[: rows.n_fitted] = getattr(estimator, "transduction_", -1)

    def predict(positions: Array) -> Array:
        predicted = inferred[positions].astype(float)
        is_missing = inferred[positions] < 0
        if is_missing.any():
            others = model.predict(positions[is_missing])
            predicted[is_missing] = one_per_row(others, is_missing.sum())
        return predicted

    def score(positions: Array) -> Scores | None:
        scores = model.score(positions)
        distributions = getattr(estimator, "label_distributions_", None)
        if distributions is None:
            return scores
        is_fitted = positions < rows.n_fitted
        if scores is not None and scores.are_probabilities:
            scores.values[is_fitted] = distributions[positions[is_fitted]]
            return scores
        # Probabilities cannot be mixed with decision scores, so they serve for all rows or none.
        if is_fitted.all():
            return Scores(distributions[positions], are_probabilities=True)
        return scores

    return FittedModel(predict, score)


class ImportedClusterer(Method):
    """An imported clusterer.

    It is told the number of clusters if it takes `n_clusters` or `n_components`. There are no
    labels to validate on, so every grid point gives an outcome.
    """

    def __init__(self, spec: Spec, imported: Imported) -> None:
        super().__init__(spec)
        self.imported = imported

    def identity(self) -> dict[str, Any]:
        return self.imported.identity()

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        return len(points) * (0.01 + 1e-4 * shape.rows)

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        argument = "n_clusters" if self.imported.takes("n_clusters") else "n_components"
        for trial in trials:
            for point in search.points:
                estimator = self.imported.build(point, trial.seed, **{argument: trial.setting})
                if hasattr(estimator, "fit_predict"):
                    clusters = estimator.fit_predict(rows.X.copy())
                else:
                    estimator.fit(rows.X.copy())
                    clusters = estimator.predict(rows.X.copy())
                yield Outcome(Choice(trial, point), one_per_row(clusters, len(rows.X)))
