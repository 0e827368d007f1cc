"""Columns that predict by themselves, from labelled rows or from no labels."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Method, Outcome, PreprocessedRows, Shape
from lsgc_cli.methods.grid import Point, Spec
from lsgc_cli.methods.imported import Imported
from lsgc_cli.methods.search import Choice, Scores, Search, Trial, Validation
from lsgc_cli.numerics.compute import blocks

_PREDICTED_AT_ONCE = 16_384


class Model(NamedTuple):
    """Both functions take the positions of some rows."""

    predict: Callable[[Array], Array]
    score: Callable[[Array], Scores | None] = lambda positions: None


def model_of(estimator: Any, X: Array) -> Model:
    """A fitted estimator's, with its probabilities or else its decision scores."""

    def score(positions: Array) -> Scores | None:
        if hasattr(estimator, "predict_proba"):
            return Scores(np.asarray(estimator.predict_proba(X[positions])), True)
        if hasattr(estimator, "decision_function"):
            return Scores.decisions(np.asarray(estimator.decision_function(X[positions])))
        return None

    return Model(lambda positions: estimator.predict(X[positions]), score)


def _model_of_nodes(estimator: Any, X: Array) -> Model:
    """As `model_of`, but it is always shown all rows: only their positions tie them to links."""
    model, every = model_of(estimator, X), np.arange(len(X))
    predicted = cache(lambda: _one_each(model.predict(every), len(X)))
    scores = cache(lambda: model.score(every))
    return Model(
        lambda at: predicted()[at], lambda at: found.of(at) if (found := scores()) else None
    )


class Predictor(Method):
    """A model that is fitted afresh for each fold, grid point and trial."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.validates_on_folds = len(spec.points()) > 1

    def count_fits(self, shape: Shape, points: list[Point]) -> int:
        if not self.validates_on_folds:
            return 1
        return 1 + len(points) * (1 if shape.validation_rows else shape.folds)

    @abstractmethod
    def fit(
        self, rows: PreprocessedRows, point: Point, seed: int, labelled: Array, labels: Array
    ) -> Model:
        """Classes are numbered from 0 without gaps, and there are two or more."""

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        return 0.01 * self.count_fits(shape, points) + 1e-5 * shape.rows

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        for trial in trials:
            for point in search.points:
                validate = partial(self._validate, rows, point, trial)
                search.offer(
                    trial, point, None, validate if self.validates_on_folds else lambda: None
                )
        for choice in search.choices():
            model = self._fit_part(rows, choice.point, choice.trial, slice(None))
            parts = [
                np.arange(len(rows.X))[part] for part in blocks(len(rows.X), _PREDICTED_AT_ONCE)
            ]
            predicted = np.concatenate([model.predict(part) for part in parts])
            scores = _stacked([model.score(part) for part in parts]) if rows.wants_scores else None
            yield Outcome(choice, predicted, scores=scores)

    def _validate(self, rows: PreprocessedRows, point: Point, trial: Trial) -> Validation:
        if trial.validation:
            model, at = self._fit_part(rows, point, trial, slice(None)), trial.validation.rows
            return Validation(
                model.predict(at), scores=model.score(at) if rows.wants_scores else None
            )
        predicted, scores = np.empty_like(trial.labels), []
        for held in (trial.folds == fold for fold in np.unique(trial.folds)):
            model = self._fit_part(rows, point, trial, ~held)
            predicted[held] = model.predict(trial.rows[held])
            scores.append(model.score(trial.rows[held]) if rows.wants_scores else None)
        by_fold, places = _stacked(scores), np.argsort(np.argsort(trial.folds, kind="stable"))
        return Validation(predicted, scores=by_fold.of(places) if by_fold else None)

    def _fit_part(self, rows: PreprocessedRows, point: Point, trial: Trial, part: Any) -> Model:
        fit = partial(self.fit, rows, point, trial.seed, trial.rows[part].copy())
        if trial.classes is None:
            target = fit(trial.labels[part].copy())
            return Model(lambda at: _one_each(target.predict(at), len(at)).astype(float))
        classes, labels = np.unique(trial.labels[part], return_inverse=True)
        n_classes = len(trial.classes)
        model = fit(labels) if len(classes) > 1 else _ONLY_CLASS

        def classify(positions: Array) -> Array:
            found = _one_each(model.predict(positions), len(positions))
            if not np.isin(found, np.arange(len(classes))).all():
                raise ValueError(f"it predicted something other than a class, 0 to {labels.max()}")
            return classes[found.astype(int)]

        def score(positions: Array) -> Scores | None:
            if (found := model.score(positions)) is None:
                return None
            if found.values.shape != (len(positions), len(classes)):
                raise ValueError(
                    f"it gave scores of shape {found.values.shape} for {len(positions)} rows and "
                    f"{len(classes)} classes"
                )
            return found.among(classes, n_classes)

        return Model(classify, score)


_ONLY_CLASS = Model(lambda at: np.zeros(len(at)), lambda at: Scores(np.ones((len(at), 1)), True))


def _stacked(parts: list[Scores | None]) -> Scores | None:
    if len(known := [part for part in parts if part]) < len(parts):
        return None
    return Scores(np.vstack([p.values for p in known]), all(p.are_probabilities for p in known))


def _one_each(predicted: Any, n_rows: int) -> Array:
    if np.size(predicted) != n_rows:
        raise ValueError(f"it gave predictions of shape {np.shape(predicted)} for {n_rows} rows")
    return np.asarray(predicted).ravel()


class ImportedPredictor(Predictor):
    """A classifier or a regressor. It gets copies of the rows and links, which it may change."""

    def __init__(self, spec: Spec, imported: Imported, semi_supervised: bool) -> None:
        super().__init__(spec)
        self.imported, self.semi_supervised = imported, semi_supervised
        links = imported.fit_argument("links")
        self.uses_links = links is not None
        self._needs_links = links is not None and links.default is links.empty

    def check(self, shape: Shape, atoms: int | None) -> None:
        if self._needs_links and not shape.links:
            raise InputError(f"{self.imported.path} needs links; name their table in dataset.links")

    def identity(self) -> dict[str, Any]:
        return self.imported.identity() | {"semi_supervised": self.semi_supervised}

    def fit(
        self, rows: PreprocessedRows, point: Point, seed: int, labelled: Array, labels: Array
    ) -> Model:
        estimator = self.imported.build(point, seed)
        links = rows.links if self.uses_links else None
        if links is None and not self.semi_supervised:
            estimator.fit(rows.X[labelled], labels)
            return model_of(estimator, rows.X)
        is_real = labels.dtype.kind == "f"
        given = np.full(rows.n_fitted, np.nan if is_real else -1)
        given[labelled] = labels
        if links is None:
            estimator.fit(rows.fitted.copy(), given)
            model = model_of(estimator, rows.X)
        else:
            estimator.fit(rows.X.copy(), given, links=links.copy())
            model = _model_of_nodes(estimator, rows.X)
        inferred = np.full(len(rows.X), -1)
        if not is_real:
            inferred[: rows.n_fitted] = getattr(estimator, "transduction_", -1)

        def predict(positions: Array) -> Array:
            """What it inferred for its own rows stands. It predicts the others."""
            predicted, others = inferred[positions].astype(float), inferred[positions] < 0
            if others.any():
                found = model.predict(positions[others])
                predicted[others] = _one_each(found, others.sum())
            return predicted

        def score(positions: Array) -> Scores | None:
            found = model.score(positions)
            if (own := getattr(estimator, "label_distributions_", None)) is None:
                return found
            fitted = positions < rows.n_fitted
            if found and found.are_probabilities:
                found.values[fitted] = own[positions[fitted]]
                return found
            return Scores(own[positions], True) if fitted.all() else found

        return Model(predict, score)


class ImportedClusterer(Method):
    """It is told the number of clusters if it asks. Nothing validates, so every point is kept."""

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
