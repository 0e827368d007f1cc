"""The splitters of classification and regression: a few labelled rows among many."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Shape
from lsgc_cli.methods.search import Trial
from lsgc_cli.numerics.sampling import random_for, seed_for
from lsgc_cli.protocols import splits
from lsgc_cli.protocols.splits import Split, Splitter, TableRow


@dataclass(frozen=True)
class FewLabels(Splitter):
    """A seed's smaller draws of labelled rows are nested in its larger ones."""

    settings: list[Any]
    folds: int
    holdout: float | None
    seeds: int
    draws: int

    is_shared = True

    @abstractmethod
    def check(self, training: Dataset, tested_apart: bool) -> None:
        """Refuse settings that the training rows' labels cannot serve."""

    @abstractmethod
    def counts(self, training: Dataset) -> list[int]:
        """The number of labelled rows at each setting."""

    @abstractmethod
    def draw_rows(self, training: Dataset, seed: int) -> Array:
        """The labelled rows of the largest setting. Those of the others come first."""

    def identity(self) -> dict[str, Any]:
        return {"setting": self.setting, "folds": self.folds, "holdout": self.holdout}

    def table_rows(self) -> list[TableRow]:
        return [(str(setting),) for setting in self.settings]

    def draw(self, seed: int, method_is_random: bool) -> int | None:
        return seed % self.draws if method_is_random or self.holdout else None

    def shapes(self, data: Dataset) -> list[Shape]:
        held = splits.hold_out(data, self.holdout or 0, 0)
        if self.holdout and not data.labelled[held].any():
            raise InputError(f"holdout: a share of {self.holdout} leaves no labelled row to test")
        training = _labels_of(data, ~held)
        self.check(training, tested_apart=bool(held.any()))
        n_rows, n_classes = len(training.y), len(data.classes or ())
        sharing = max(1, self.seeds / self.draws) * len(self.settings)
        return [
            Shape(n_rows, n_rows, data.X.shape[1], n_classes, count, self.folds, sharing)
            for count in self.counts(training)
        ]

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        if self.holdout:
            data = data.holding_out(splits.hold_out(data, self.holdout, draw))
        name = {"holdout": [self.holdout, draw]} if self.holdout else {}
        training = _labels_of(data, slice(len(data.y) - data.n_test))
        return [Split(name, data, seed_for("dictionary", draw), partial(self.trials, training))]

    def trials(self, training: Dataset, seed: int) -> list[Trial]:
        drawn = self.draw_rows(training, seed)
        return [
            splits.make_trial(training, seed, setting, drawn, count, self.folds)
            for setting, count in zip(self.settings, self.counts(training), strict=True)
        ]


def _labels_of(data: Dataset, rows: Any) -> Dataset:
    return Dataset(data.X[:0], data.y[rows], data.classes)


class PerClass(FewLabels):
    setting = "labels per class"

    def check(self, training: Dataset, tested_apart: bool) -> None:
        splits.require_per_class(splits.class_counts(training), max(self.settings), tested_apart)

    def counts(self, training: Dataset) -> list[int]:
        return [setting * len(training.classes or ()) for setting in self.settings]

    def draw_rows(self, training: Dataset, seed: int) -> Array:
        return splits.draw_per_class(training.y, max(self.settings), seed)


class AtRandom(FewLabels):
    setting = "labels"

    def check(self, training: Dataset, tested_apart: bool) -> None:
        known, needed = int(training.labelled.sum()), max(self.counts(training))
        if needed > known - (not tested_apart):
            raise InputError(f"labels: {needed} of {known} rows with a target leave none to test")

    def counts(self, training: Dataset) -> list[int]:
        return self.settings

    def draw_rows(self, training: Dataset, seed: int) -> Array:
        rows = random_for("labels", seed).permutation(np.flatnonzero(training.labelled))
        return rows[: max(self.counts(training))]
