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
    label_noise: float = 0

    counts_labels = True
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
        noise = splits.noise_identity(self.label_noise)
        return {"setting": self.setting, "folds": self.folds, "holdout": self.holdout, **noise}

    def table_rows(self) -> list[TableRow]:
        return [(str(setting),) for setting in self.settings]

    def draw(self, seed: int, method_is_random: bool) -> int | None:
        return seed % self.draws if method_is_random or self.holdout else None

    def shapes(self, data: Dataset) -> list[Shape]:
        if self.holdout and data.n_test:
            raise InputError("holdout: the dataset has a test set already; remove one of the two")
        # Only groups make one draw's training rows differ in number from another's.
        draws = range(min(self.draws, self.seeds) if data.groups is not None else 1)
        parts = [self._checked_training_rows(data, draw) for draw in draws]
        sizes, n_classes = [len(part.y) for part in parts], len(data.classes or ())
        sharing = max(1, self.seeds / self.draws) * len(self.settings)
        shape = Shape(max(sizes), min(sizes), data.X.shape[1], n_classes, 0, self.folds, sharing)
        return [
            shape._replace(labelled=count, has_unseen_rows=min(sizes) < len(data.y))
            for count in np.max([self.counts(part) for part in parts], axis=0).tolist()
        ]

    def _checked_training_rows(self, data: Dataset, draw: int) -> Dataset:
        held = np.arange(len(data.y)) >= len(data.y) - data.n_test
        if self.holdout:
            held = splits.hold_out(data, self.holdout, draw)
        if (self.holdout or data.n_test) and not data.labelled[held].any():
            cause = f"holdout: a share of {self.holdout} leaves" if self.holdout else "test: it has"
            raise InputError(f"{cause} no labelled row to test")
        if held.all():
            raise InputError(f"holdout: a share of {self.holdout} leaves no row to train on")
        training = _without_features(data, ~held)
        self.check(training, tested_apart=bool(held.any()))
        return training

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        name, numbers = {}, None
        if self.holdout:
            held = splits.hold_out(data, self.holdout, draw)
            data, numbers = data.holding_out(held), np.argsort(held, kind="stable")
            name = {"holdout": [self.holdout, draw]}
        trials = partial(self.trials, self.training_of(data))
        return [Split(name, data, seed_for("dictionary", draw), trials, row_numbers=numbers)]

    @staticmethod
    def training_of(data: Dataset) -> Dataset:
        """The labels and groups of the rows before the test set."""
        return _without_features(data, slice(len(data.y) - data.n_test))

    def trials(self, training: Dataset, seed: int) -> list[Trial]:
        return self.trials_on(training, seed, self.draw_rows(training, seed), self.label_noise)

    def trials_on(
        self, training: Dataset, seed: int, drawn: Array, label_noise: float = 0
    ) -> list[Trial]:
        """A trial for each setting that the drawn rows suffice for."""
        return [
            splits.make_trial(training, seed, setting, drawn, count, self.folds, label_noise)
            for setting, count in zip(self.settings, self.counts(training), strict=True)
            if count <= len(drawn)
        ]


def _without_features(data: Dataset, rows: Any) -> Dataset:
    groups = None if data.groups is None else data.groups[rows]
    return Dataset(data.X[:0], data.y[rows], data.classes, groups=groups)


class PerClass(FewLabels):
    setting = "labels per class"

    def check(self, training: Dataset, tested_apart: bool) -> None:
        splits.require_per_class(splits.class_counts(training), max(self.settings), tested_apart)

    def counts(self, training: Dataset) -> list[int]:
        return [setting * len(splits.class_counts(training)) for setting in self.settings]

    def draw_rows(self, training: Dataset, seed: int) -> Array:
        return splits.draw_per_class(training.y, max(self.settings), seed)


class AtRandom(FewLabels):
    """A setting below 1 is a share of the training rows that have a label."""

    setting = "labels"

    def check(self, training: Dataset, tested_apart: bool) -> None:
        if training.classes is not None:
            splits.class_counts(training)
        known, needed = int(training.labelled.sum()), max(self.counts(training))
        if needed > known - (not tested_apart):
            fault = "are more than there are" if needed > known else "leave none to test"
            raise InputError(f"labels: asks for {needed} of {known} labelled rows, which {fault}")

    def counts(self, training: Dataset) -> list[int]:
        known = int(training.labelled.sum())
        return [count if count >= 1 else max(2, round(count * known)) for count in self.settings]

    def draw_rows(self, training: Dataset, seed: int) -> Array:
        rows = random_for("labels", seed).permutation(np.flatnonzero(training.labelled))
        return rows[: max(self.counts(training))]
