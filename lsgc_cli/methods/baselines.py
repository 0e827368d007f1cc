"""The standard supervised baselines, which learn from the labelled rows alone."""

from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from lsgc_cli.arrays import Array
from lsgc_cli.methods.grid import Point, Spec
from lsgc_cli.methods.imported import Imported
from lsgc_cli.methods.inputs import PreprocessedRows
from lsgc_cli.methods.predictors import FittedModel, Predictor, wrap_estimator


class Baseline(Predictor):
    """A built-in method that the key `estimator` names with one word, such as `logistic`."""

    name: ClassVar[str]
    defaults: ClassVar[dict[str, list[Any]]]
    """The default grid. A config's `params` override it key by key."""

    def identity(self) -> dict[str, Any]:
        return {"estimator": self.name}


class _FromScikitLearn(Baseline):
    """A baseline that wraps a scikit-learn class. `params` may set any argument of that class."""

    estimator: ClassVar[Any]

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        # `Imported` has scikit-learn check every value of the grid. Values such as `C: scale` are
        # ours, so they are first translated on some dummy rows.
        dummy_rows = np.eye(2)
        first_point = spec.points()[0]
        params = {
            key: [self._arguments(first_point | {key: value}, dummy_rows)[key] for value in values]
            for key, values in spec.grid.items()
        }
        self._imported = Imported(f"{self.estimator.__module__}.{self.estimator.__name__}", params)

    def _arguments(self, point: Point, X: Array) -> Point:
        """Return the estimator's arguments for a grid point, given the labelled rows X."""
        return point

    def fit(
        self, rows: PreprocessedRows, point: Point, seed: int, labelled: Array, labels: Array
    ) -> FittedModel:
        X = rows.X[labelled]
        estimator = self._imported.build(self._arguments(point, X), seed).fit(X, labels)
        return wrap_estimator(estimator, rows.X)


class Logistic(_FromScikitLearn):
    """Logistic regression.

    The default ``C: scale`` means 1 over the columns' mean variance, which on standardised columns
    is the usual C = 1. A fixed C would regularise rows of unit length, or in a small range, far
    too much.
    """

    name = "logistic"
    estimator = LogisticRegression
    defaults: ClassVar[dict[str, list[Any]]] = {"C": ["scale"], "max_iter": [1000]}

    def _arguments(self, point: Point, X: Array) -> Point:
        if point["C"] != "scale":
            return point
        variance = float(X.var(axis=0).mean())
        return point | {"C": 1 / variance if variance else 1.0}


class Neighbors(_FromScikitLearn):
    """Nearest neighbours. `n_neighbors` is capped at the number of labelled rows."""

    name = "knn"
    estimator = KNeighborsClassifier
    defaults: ClassVar[dict[str, list[Any]]] = {
        "n_neighbors": [1, 3, 5, 10],
        "weights": ["distance"],
    }

    def _arguments(self, point: Point, X: Array) -> Point:
        n_neighbors = point["n_neighbors"]
        if type(n_neighbors) is not int:
            return point  # scikit-learn will check the value.
        return point | {"n_neighbors": min(n_neighbors, len(X))}


class NeighborsRegression(Neighbors):
    """Nearest neighbours for regression."""

    estimator = KNeighborsRegressor


class Trees(_FromScikitLearn):
    """Extremely randomised trees."""

    name = "trees"
    estimator = ExtraTreesClassifier
    defaults: ClassVar[dict[str, list[Any]]] = {"n_estimators": [300]}


class TreesRegression(Trees):
    """Extremely randomised trees for regression."""

    estimator = ExtraTreesRegressor
