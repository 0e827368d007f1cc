"""The method `{coder: auto}`, which runs lsgc's own classifier, regressor or clustering."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lsgc_cli.errors import InputError
from lsgc_cli.labelling import classifier, clustering, regressor
from lsgc_cli.labelling.classes.linked import check_messages
from lsgc_cli.labelling.representation.space import NewRows
from lsgc_cli.methods.base import Method, Outcome
from lsgc_cli.methods.grid import Point
from lsgc_cli.methods.inputs import PreprocessedRows, Shape
from lsgc_cli.methods.search import Choice, Scores, Search, Trial
from lsgc_cli.methods.shared_space import shared_space


class Auto(Method):
    """`LSGCClassifier` as a method.

    It has no grid, and it validates by itself. All trials of a draw share one space.
    """

    version = classifier.VERSION
    shares_draws = True
    validates_on_folds = False
    uses_links = True

    def identity(self) -> dict[str, Any]:
        return {"coder": "auto"}

    def check(self, shape: Shape, atoms: int | None) -> None:
        classifier.check_classes(shape.rows, shape.classes)
        check_messages(shape.links, shape.classes)

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        return 5e-7 * (shape.labelled + 100) * min(shape.rows, 20_000)

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        model = classifier.LSGCClassifier().share(shared_space(rows))
        unseen = rows.remember(
            {"unseen rows": len(rows.unseen)}, lambda: NewRows(rows.features[rows.n_fitted :])
        )
        for trial in trials:
            y = np.full(rows.n_fitted, -1)
            y[trial.rows] = trial.labels
            predicted = model.relabel(y).transduction_
            if len(unseen):
                predicted = np.append(predicted, model.predict(unseen))
            if rows.links is None:
                point = {"steps": model.steps_, "walk_share": round(model.walk_share_, 2)}
            else:
                # The walk is over the features' atoms. A reader would mistake its steps for steps
                # along the links, so they are not reported.
                point = {"homophily": round(model.homophily_, 2)}
            cv = (100 * model.validation_error_,) if model.n_validated_ else ()
            scores = None
            if rows.wants_scores:
                probabilities = [model.label_distributions_]
                if len(unseen):
                    probabilities.append(model.predict_proba(unseen))
                scores = Scores(np.vstack(probabilities), are_probabilities=True)
            yield Outcome(Choice(trial, point, cv), predicted, scores=scores)


class AutoRegression(Auto):
    """`LSGCRegressor` as a method."""

    version = regressor.VERSION
    uses_links = False

    def check(self, shape: Shape, atoms: int | None) -> None:
        if not regressor.MIN_LABELS <= shape.labelled <= regressor.MAX_LABELS:
            raise InputError(
                f"it takes from {regressor.MIN_LABELS} to {regressor.MAX_LABELS} labels"
            )

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        model = regressor.LSGCRegressor(rows.seed).share(shared_space(rows, with_links=False))
        unseen = rows.features[rows.n_fitted :]
        for trial in trials:
            if np.ptp(trial.labels) == 0:
                # All labels are equal, so there is nothing to fit.
                yield Outcome(Choice(trial, {}), np.full(len(rows.X), trial.labels[0]))
                continue
            y = np.full(rows.n_fitted, np.nan)
            y[trial.rows] = trial.labels
            predicted = model.relabel(y).transduction_
            if len(unseen):
                predicted = np.append(predicted, model.predict(unseen))
            yield Outcome(Choice(trial, {"walk_share": round(model.walk_share_, 2)}), predicted)


class AutoClustering(Auto):
    """`LSGCClustering` as a method. A trial's setting tells it the number of clusters."""

    version = clustering.VERSION
    uses_links = False

    def check(self, shape: Shape, atoms: int | None) -> None:
        if shape.classes > clustering.MAX_GROUPS:
            raise InputError(f"it finds at most {clustering.MAX_GROUPS} clusters")

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        space = shared_space(rows, with_links=False)
        for trial in trials:
            model = clustering.LSGCClustering(trial.setting, rows.seed).share(space)
            yield Outcome(Choice(trial, {}), model.regroup().labels_)
