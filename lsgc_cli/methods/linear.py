"""The linear models that learn from codes: an SVM for classes, and ridge regression for numbers."""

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
    """A solver that is bound to one matrix of features.

    Each call trains on the first ``len(y)`` rows, so trials with nested labels share one learner.
    """

    def validate(self, y: Array, folds: Array) -> Validation | None:
        """Cross-validate on the given fold of each row, or return None if that is needless."""

    @property
    def train(self) -> Callable[..., Callable[[Matrix], Array]]:
        """The function ``train(y, **options)``, which returns a function from features to outputs.

        The outputs are scores of shape (rows, classes), or a number for each row. This is declared
        as a property only because the learners take different options.
        """


@dataclass(frozen=True)
class SVMModel:
    """The configuration of the SVM. Its fields, with their names, enter the method's identity."""

    C: float

    def learner(self, features: Matrix, unit_length: bool) -> Learner:
        """Return the solver that suits the features, whose rows may or may not have unit length."""
        return SVM(features, self.C) if unit_length else _PrimalSVM(features, self.C)

    def options(self) -> list[Point]:
        """Return the sets of arguments of the learner's `train`, among which validation chooses."""
        return [{}]


@dataclass(frozen=True)
class RidgeModel:
    """The configuration of ridge regression. See `SVMModel`, whose interface it shares."""

    penalties: list[float]

    def learner(self, features: Matrix, unit_length: bool) -> Learner:
        return Ridge(features, self.penalties)

    def options(self) -> list[Point]:
        return [{"penalty": penalty} for penalty in self.penalties]


LinearModel = SVMModel | RidgeModel


class _PrimalSVM:
    """LIBLINEAR's primal solver, with an intercept, for raw features.

    Raw rows may be far from unit length, and then the dual solver converges very slowly.
    """

    def __init__(self, X: Array, C: float) -> None:
        self.X = X
        self.C = C

    def validate(self, y: Array, folds: Array) -> None:
        """Do nothing: raw features have no grid and no dictionary size to choose."""

    def train(self, y: Array) -> Callable[[Matrix], Array]:
        model = LinearSVC(C=self.C, dual=False).fit(self.X[: len(y)], y)
        return lambda X: Scores.from_decisions(model.decision_function(X)).values


class Ridge:
    """A `Learner` that minimises ‖y − Xw − b‖² + penalty·‖w‖², for all penalties from one SVD."""

    def __init__(self, features: Matrix, penalties: list[float]) -> None:
        self.X = dense(features).astype(np.float64)
        self.penalties = penalties

    def _solve(self, X: Array, y: Array) -> tuple[Array, Array]:
        """Return weights of shape (features, penalties), and an intercept for each penalty."""
        mean = X.mean(axis=0)
        left, singular, right = np.linalg.svd(X - mean, full_matrices=False)
        gains = singular[:, None] / (singular[:, None] ** 2 + self.penalties)
        weights = right.T @ (gains * (left.T @ (y - y.mean()))[:, None])
        return weights, y.mean() - mean @ weights

    def validate(self, y: Array, folds: Array) -> Validation:
        """Cross-validate every penalty, and report the one with the least mean squared error."""
        X = self.X[: len(y)]
        predicted = np.empty((len(y), len(self.penalties)))
        for fold in np.unique(folds):
            held = folds == fold
            weights, intercepts = self._solve(X[~held], y[~held])
            predicted[held] = X[held] @ weights + intercepts
        losses = np.square(predicted - y[:, None]).mean(axis=0)
        best = int(losses.argmin())
        return Validation(predicted[:, best], losses[best], {"penalty": self.penalties[best]})

    def train(self, y: Array, penalty: float | None = None) -> Callable[[Matrix], Array]:
        """Return a function from features to predictions. The default penalty is the middle one."""
        weights, intercepts = self._solve(self.X[: len(y)], y)
        chosen = self.penalties.index(penalty) if penalty else len(self.penalties) // 2
        return lambda features: features @ weights[:, chosen] + intercepts[chosen]
