"""The linear models that learn from codes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from sklearn.svm import LinearSVC

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.methods.grid import Point
from lsgc_cli.methods.search import Scores, Validation
from lsgc_cli.methods.svm import SVM
from lsgc_cli.numerics.rows import dense


class Learner(Protocol):
    """A linear model on one matrix of features. Each call trains on its first ``len(y)`` rows."""

    def validate(self, y: Array, folds: Array) -> Validation | None: ...

    @property
    def train(self) -> Callable[..., Callable[[Matrix], Array]]:
        """From y and the validation's settings, a function from features to outputs.

        Those are a score for each class, or a real target.
        """


@dataclass(frozen=True)
class SVMModel:
    C: float

    def on(self, features: Matrix, unit_length: bool) -> Learner:
        return SVM(features, self.C) if unit_length else _PrimalSVM(features, self.C)

    def settings(self) -> list[Point]:
        """The arguments of its learner's `train`, among which validation chooses."""
        return [{}]


@dataclass(frozen=True)
class RidgeModel:
    penalties: list[float]

    def on(self, features: Matrix, unit_length: bool) -> Learner:
        return Ridge(features, self.penalties)

    def settings(self) -> list[Point]:
        return [{"penalty": penalty} for penalty in self.penalties]


LinearModel = SVMModel | RidgeModel


class _PrimalSVM:
    """LIBLINEAR's primal solver, with an intercept: on long raw rows the dual one crawls."""

    def __init__(self, X: Array, C: float) -> None:
        self.X, self.C = X, C

    def validate(self, y: Array, folds: Array) -> None:
        """Raw features have no grid and no dictionary, so there is nothing to choose."""

    def train(self, y: Array) -> Callable[[Matrix], Array]:
        model = LinearSVC(C=self.C, dual=False).fit(self.X[: len(y)], y)
        return lambda X: Scores.decisions(model.decision_function(X)).values


class Ridge:
    """Minimises ‖y − Xw − b‖² + penalty·‖w‖², for all penalties from one decomposition."""

    def __init__(self, features: Matrix, penalties: list[float]) -> None:
        self.X, self.penalties = dense(features).astype(np.float64), penalties

    def _solve(self, X: Array, y: Array) -> tuple[Array, Array]:
        """Weights of shape (features, penalties), and their intercepts."""
        mean = X.mean(axis=0)
        left, singular, right = np.linalg.svd(X - mean, full_matrices=False)
        gains = singular[:, None] / (singular[:, None] ** 2 + self.penalties)
        weights = right.T @ (gains * (left.T @ (y - y.mean()))[:, None])
        return weights, y.mean() - mean @ weights

    def validate(self, y: Array, folds: Array) -> Validation:
        """Chooses the penalty with the least mean squared error, which is the loss."""
        X, predicted = self.X[: len(y)], np.empty((len(y), len(self.penalties)))
        for held in (folds == fold for fold in np.unique(folds)):
            weights, intercepts = self._solve(X[~held], y[~held])
            predicted[held] = X[held] @ weights + intercepts
        losses = np.square(predicted - y[:, None]).mean(axis=0)
        best = int(losses.argmin())
        return Validation(predicted[:, best], losses[best], {"penalty": self.penalties[best]})

    def train(self, y: Array, penalty: float | None = None) -> Callable[[Matrix], Array]:
        """Without a validated penalty, takes the middle one."""
        weights, intercepts = self._solve(self.X[: len(y)], y)
        best = self.penalties.index(penalty) if penalty else len(self.penalties) // 2
        return lambda features: features @ weights[:, best] + intercepts[best]
