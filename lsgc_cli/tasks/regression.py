"""Ridge regression from a few labelled rows: Figure 2."""

from collections.abc import Callable, Mapping
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.rows import dense
from lsgc_cli.schema import Count, Grid, Positive
from lsgc_cli.tasks.base import random_for
from lsgc_cli.tasks.coders import CODERS
from lsgc_cli.tasks.methods import Family, Method, Point
from lsgc_cli.tasks.supervised import Learner, Supervised, Trial


class Ridge:
    """Minimises ‖y − Xw − b‖² + penalty·‖w‖², for all penalties from one decomposition."""

    def __init__(self, features: Matrix, penalties: list[float]) -> None:
        self.X, self.penalties = dense(features).astype(np.float64), np.array(penalties)
        self._chosen: dict[int, int] = {}

    def _solve(self, X: Array, y: Array) -> tuple[Array, Array]:
        """Weights of shape (features, penalties), and their intercepts."""
        mean = X.mean(axis=0)
        left, singular, right = np.linalg.svd(X - mean, full_matrices=False)
        gains = singular[:, None] / (singular[:, None] ** 2 + self.penalties)
        weights = right.T @ (gains * (left.T @ (y - y.mean()))[:, None])
        return weights, y.mean() - mean @ weights

    def validate(self, y: Array, folds: Array) -> tuple[tuple[float, ...], Point]:
        X, squares = self.X[: len(y)], np.zeros(len(self.penalties))
        for fold in range(folds.max() + 1):
            held = folds == fold
            weights, intercepts = self._solve(X[~held], y[~held])
            squares += np.square(X[held] @ weights + intercepts - y[held, None]).sum(axis=0)
        best = self._chosen[len(y)] = int(squares.argmin())
        loss = float(squares[best]) / len(y)
        return (loss**0.5, loss), {"penalty": float(self.penalties[best])}

    def train(self, y: Array) -> Callable[[Matrix], Array]:
        """Fit with the penalty that `validate` chose for these rows."""
        weights, intercepts = self._solve(self.X[: len(y)], y)
        best = self._chosen[len(y)]
        return lambda features: features @ weights[:, best] + intercepts[best]


class Regression(Supervised):
    FAMILIES: ClassVar[Mapping[str, Family]] = CODERS
    SETTING: ClassVar[str] = "labels"
    METRIC: ClassVar[str] = "rmse"
    REAL_TARGET: ClassVar[bool] = True

    labels: Grid[Annotated[Count, Field(ge=2)]]
    penalties: Grid[Positive] = Field(default_factory=lambda: [1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0])

    def check(self, data: Dataset) -> None:
        known, needed = int(self.fitted_part(data).labelled.sum()), max(self.labels)
        if needed > known - (not self.holdout):
            raise InputError(f"labels: {needed} of {known} rows with a target leave none to test")
        super().check(data)

    def training_shape(self, data: Dataset) -> tuple[int, int]:
        return max(self.labels), self.folds * min(max(self.labels), 200)

    def trials(self, y: Array, seed: int) -> list[Trial]:
        rows = random_for("labels", seed).permutation(np.flatnonzero(~np.isnan(y)))
        return [
            Trial(seed, count, rows[:count], np.arange(count) % self.folds) for count in self.labels
        ]

    def learner(self, features: Matrix, method: Method, y: Array) -> Learner:
        return Ridge(features, self.penalties)

    def measure(self, predicted: Array, y: Array) -> float:
        return float(np.sqrt(np.mean(np.square(predicted - y))))

    def table_rows(self) -> list[tuple[str, ...]]:
        return [(str(count), self.METRIC) for count in self.labels]
