"""Classification from a few labels per class: Tables II to VI."""

from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np
from sklearn.svm import LinearSVC

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.schema import Count, Grid, Positive
from lsgc_cli.tasks import base
from lsgc_cli.tasks.coders import CODERS
from lsgc_cli.tasks.methods import Family, Method, Point
from lsgc_cli.tasks.supervised import Learner, Supervised, Trial
from lsgc_cli.tasks.svm import SVM


class _RawSVM:
    """LIBLINEAR's primal solver, with an intercept: on long raw rows the dual one crawls."""

    def __init__(self, X: Array, C: float) -> None:
        self.X, self.C = X, C

    def validate(self, y: Array, folds: Array) -> tuple[tuple[float, ...], Point]:
        """Raw features have no grid and no dictionary, so there is nothing to choose."""
        return (), {}

    def train(self, y: Array) -> Callable[[Matrix], Array]:
        return LinearSVC(C=self.C, dual=False).fit(self.X[: len(y)], y).predict


class Classification(Supervised):
    FAMILIES: ClassVar[Mapping[str, Family]] = CODERS
    SETTING: ClassVar[str] = "labels per class"
    METRIC: ClassVar[str] = "error"

    labels_per_class: Grid[Count]
    C: Positive = 1.0

    def check(self, data: Dataset) -> None:
        counts = base.class_counts(self.fitted_part(data))
        base.require_rows(
            counts, max(self.labels_per_class), "labels_per_class", bool(self.holdout)
        )
        super().check(data)

    def training_shape(self, data: Dataset) -> tuple[int, int]:
        n_classes = len(data.classes or ())
        return max(self.labels_per_class) * n_classes, self.folds * n_classes

    def trials(self, y: Array, seed: int) -> list[Trial]:
        rows, n_classes = base.draw_per_class(y, max(self.labels_per_class), seed), y.max() + 1
        folds = np.arange(len(rows)) // n_classes % self.folds
        return [
            Trial(seed, count, rows[: count * n_classes], folds[: count * n_classes])
            for count in self.labels_per_class
        ]

    def learner(self, features: Matrix, method: Method, y: Array) -> Learner:
        if method.coder == "raw":
            return _RawSVM(features, self.C)
        return SVM(features, int(y.max()) + 1, self.C)

    def measure(self, predicted: Array, y: Array) -> float:
        return 100 * float(np.mean(predicted != y))

    def table_rows(self) -> list[tuple[str, ...]]:
        return [(str(count), self.METRIC) for count in self.labels_per_class]

    def notes(self, select: base.Select | None = None) -> list[str]:
        notes = super().notes(select)
        if few := [str(count) for count in self.labels_per_class if 1 < count < self.folds]:
            notes.append(f"With {' or '.join(few)} labels per class, there are as many folds.")
        if 1 in self.labels_per_class:
            notes.append("One label per class cannot be validated: a grid gives its middle values.")
        return notes
