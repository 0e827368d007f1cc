"""The standard supervised baselines, which learn from the labelled rows alone."""

from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from lsgc_cli.arrays import Array
from lsgc_cli.methods.base import PreprocessedRows
from lsgc_cli.methods.grid import Point, Spec
from lsgc_cli.methods.imported import Imported
from lsgc_cli.methods.predictors import Model, Predictor, model_of


class Baseline(Predictor):
    """A method that `estimator` names with one word."""

    name: ClassVar[str]
    defaults: ClassVar[dict[str, list[Any]]]
    """Its grid, wherever the config's `params` say nothing."""

    def identity(self) -> dict[str, Any]:
        return {"estimator": self.name}


class _FromScikitLearn(Baseline):
    estimator: ClassVar[Any]

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        # Any argument of the class may be a parameter. An example shows whether they are valid.
        example = np.eye(2)
        params = {
            key: [self._adapt(spec.points()[0] | {key: value}, example)[key] for value in values]
            for key, values in spec.grid.items()
        }
        self._imported = Imported(f"{self.estimator.__module__}.{self.estimator.__name__}", params)

    def _adapt(self, point: Point, X: Array) -> Point:
        """The arguments for these labelled rows."""
        return point

    def fit(
        self, rows: PreprocessedRows, point: Point, seed: int, labelled: Array, labels: Array
    ) -> Model:
        X = rows.X[labelled]
        estimator = self._imported.build(self._adapt(point, X), seed).fit(X, labels)
        return model_of(estimator, rows.X)


class Logistic(_FromScikitLearn):
    """``C: scale`` is 1 over the columns' mean variance: the usual 1, on standardised columns.

    A fixed C would regularise rows of unit length, or in a small range, far too much.
    """

    name, estimator = "logistic", LogisticRegression
    defaults: ClassVar[dict[str, list[Any]]] = {"C": ["scale"], "max_iter": [1000]}

    def _adapt(self, point: Point, X: Array) -> Point:
        if point["C"] != "scale":
            return point
        return point | {"C": 1 / (float(X.var(axis=0).mean()) or 1.0)}


class Neighbors(_FromScikitLearn):
    name, estimator = "knn", KNeighborsClassifier
    defaults: ClassVar[dict[str, list[Any]]] = {
        "n_neighbors": [1, 3, 5, 10],
        "weights": ["distance"],
    }

    def _adapt(self, point: Point, X: Array) -> Point:
        count = point["n_neighbors"]
        return point | {"n_neighbors": min(count, len(X))} if type(count) is int else point


class NeighborsRegression(Neighbors):
    estimator = KNeighborsRegressor


class Trees(_FromScikitLearn):
    name, estimator = "trees", ExtraTreesClassifier
    defaults: ClassVar[dict[str, list[Any]]] = {"n_estimators": [300]}


class TreesRegression(Trees):
    estimator = ExtraTreesRegressor
