"""Classification from a few labels per class: Tables II to VI."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import ClassVar

import numpy as np
from sklearn.svm import LinearSVC

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.labelling.classifier import VERSION, LSGCClassifier, check_classes
from lsgc_cli.schema import Count, Grid, Positive
from lsgc_cli.tasks import base
from lsgc_cli.tasks.coders import CODERS, Dictionary
from lsgc_cli.tasks.methods import Family, Method, Point
from lsgc_cli.tasks.supervised import Learner, Outcome, Supervised, Trial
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


def _classify(dictionary: Dictionary, y: Array, trials: Iterable[Trial]) -> Iterator[Outcome]:
    """`LSGCClassifier` brings its own learner and validation. The trials share its graph."""
    fitted, held = np.split(dictionary.X, [dictionary.n_fitted])
    model = LSGCClassifier(random_state=dictionary.seed)
    for number, trial in enumerate(trials):
        given = np.full(len(fitted), -1)
        given[trial.rows] = y[trial.rows]
        predicted = (model.relabel(given) if number else model.fit(fitted, given)).transduction_
        if len(held):
            predicted = np.append(predicted, model.predict(held))
        point = {"steps": model.steps_, "walk_share": round(model.walk_share_, 2)}
        cv = (100 * model.validation_error_,) if model.n_validated_ else ()
        yield Outcome(trial, point, cv, predicted)


class Classification(Supervised):
    FAMILIES: ClassVar[Mapping[str, Family]] = CODERS | {"auto": Family(version=VERSION)}
    SETTING: ClassVar[str] = "labels per class"
    METRIC: ClassVar[str] = "error"

    labels_per_class: Grid[Count]
    C: Positive = 1.0

    def check(self, data: Dataset) -> None:
        counts = base.class_counts(self.fitted_part(data))
        base.require_rows(
            counts, max(self.labels_per_class), "labels_per_class", bool(self.holdout)
        )
        if any(method["coder"] == "auto" for method in self.methods.values()):
            check_classes(len(data.X), len(counts))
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

    def cost(self, method: Method, slot: base.Slot, data: Dataset) -> float:
        if method.coder != "auto":
            return super().cost(method, slot, data)
        n_labels = sum(self.labels_per_class) * len(data.classes or ())
        return 5e-7 * (n_labels + 100) * min(len(data.X), 20_000)

    def predictions(
        self, dictionary: Dictionary, data: Dataset, method: Method, seeds: list[int]
    ) -> Iterator[Outcome]:
        if method.coder != "auto":
            return super().predictions(dictionary, data, method, seeds)
        trials = [self.trials(data.y[: dictionary.n_fitted], seed) for seed in seeds]
        return _classify(dictionary, data.y, chain.from_iterable(trials))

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
        if all(method["coder"] == "auto" for method in self.methods.values()):
            return notes
        if few := [str(count) for count in self.labels_per_class if 1 < count < self.folds]:
            notes.append(f"With {' or '.join(few)} labels per class, there are as many folds.")
        if 1 in self.labels_per_class:
            notes.append("One label per class cannot be validated: a grid gives its middle values.")
        return notes
