"""The splitters of classification and regression, which draw a few labelled rows among many."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.inputs import Shape
from lsgc_cli.methods.search import Trial
from lsgc_cli.numerics.sampling import random_for, seed_for
from lsgc_cli.protocols import splits
from lsgc_cli.protocols.splits import Split, Splitter, TableRow


@dataclass(frozen=True)
class FewLabels(Splitter):
    """The base of the splitters that draw labelled rows for each seed.

    A seed's smaller sets of labelled rows are nested in its larger ones. The *training* rows are
    all rows outside the test set or the holdout, and the labelled rows are drawn from them.
    """

    settings: list[Any]
    """The numbers of labels, as the config gives them. Each is a row of the results table."""
    folds: int
    holdout: float | None
    seeds: int
    draws: int
    label_noise: float = 0

    counts_labels = True
    is_shared = True

    @abstractmethod
    def check(self, training: Dataset, has_test_set: bool) -> None:
        """Raise an InputError if the training rows have too few labels for the settings.

        `has_test_set` says whether other rows are scored, so that all training rows may be drawn.
        """

    @abstractmethod
    def counts(self, training: Dataset) -> list[int]:
        """Return the number of labelled rows at each setting."""

    @abstractmethod
    def draw_rows(self, training: Dataset, seed: int) -> Array:
        """Return the labelled rows of the largest setting. Smaller settings take the first few."""

    def identity(self) -> dict[str, Any]:
        noise = splits.noise_identity(self.label_noise)
        return {"setting": self.setting, "folds": self.folds, "holdout": self.holdout, **noise}

    def table_rows(self) -> list[TableRow]:
        return [(str(setting),) for setting in self.settings]

    def draw(self, seed: int, method_is_random: bool) -> int | None:
        # The draw also decides the holdout, so with one it matters to every method.
        return seed % self.draws if method_is_random or self.holdout else None

    def shapes(self, data: Dataset) -> list[Shape]:
        if self.holdout and data.n_test:
            raise InputError("holdout: the dataset has a test set already; remove one of the two")
        # Only groups can make one draw's training rows differ in number from another's.
        n_draws = 1 if data.groups is None else min(self.draws, self.seeds)
        training_sets = [self._checked_training_rows(data, draw) for draw in range(n_draws)]
        sizes = [len(training.y) for training in training_sets]
        label_counts = np.max([self.counts(training) for training in training_sets], axis=0)
        return [
            Shape(
                rows=max(sizes),
                fewest_rows=min(sizes),
                features=data.X.shape[1],
                classes=len(data.classes or ()),
                labelled=count,
                folds=self.folds,
                sharing=max(1, self.seeds / self.draws) * len(self.settings),
                has_unseen_rows=min(sizes) < len(data.y),
            )
            for count in label_counts.tolist()
        ]

    def _checked_training_rows(self, data: Dataset, draw: int) -> Dataset:
        """Return one draw's training rows, without features, or raise an InputError."""
        if self.holdout:
            held = splits.hold_out(data, self.holdout, draw)
        else:
            held = np.arange(len(data.y)) >= len(data.y) - data.n_test
        if (self.holdout or data.n_test) and not data.labelled[held].any():
            cause = f"holdout: a share of {self.holdout} leaves" if self.holdout else "test: it has"
            raise InputError(f"{cause} no labelled row to test")
        if held.all():
            raise InputError(f"holdout: a share of {self.holdout} leaves no row to train on")
        training = _without_features(data, ~held)
        self.check(training, has_test_set=bool(held.any()))
        return training

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        """Return the draw's one split. With a holdout, its held rows have moved to the end."""
        name = {}
        row_numbers = None
        if self.holdout:
            held = splits.hold_out(data, self.holdout, draw)
            data = data.holding_out(held)
            row_numbers = np.argsort(held, kind="stable")
            name = {"holdout": [self.holdout, draw]}
        trials = partial(self.trials, self.training_labels(data))
        return [Split(name, data, seed_for("dictionary", draw), trials, row_numbers=row_numbers)]

    @staticmethod
    def training_labels(data: Dataset) -> Dataset:
        """Return the labels and groups of the rows before the test set, without their features."""
        return _without_features(data, slice(len(data.y) - data.n_test))

    def trials(self, training: Dataset, seed: int) -> list[Trial]:
        """Draw a seed's labelled rows, and return its trial for each setting."""
        return self.trials_on(training, seed, self.draw_rows(training, seed), self.label_noise)

    def trials_on(
        self, training: Dataset, seed: int, drawn: Array, label_noise: float = 0
    ) -> list[Trial]:
        """Return a trial for each setting for which `drawn` holds enough rows."""
        return [
            splits.make_trial(training, seed, setting, drawn, count, self.folds, label_noise)
            for setting, count in zip(self.settings, self.counts(training), strict=True)
            if count <= len(drawn)
        ]


def _without_features(data: Dataset, rows: Any) -> Dataset:
    """Return the labels and groups of some rows. X is left empty, so that it is not copied."""
    groups = None if data.groups is None else data.groups[rows]
    return Dataset(data.X[:0], data.y[rows], data.classes, groups=groups)


class PerClass(FewLabels):
    """A splitter whose setting is the number of labelled rows of each class."""

    setting = "labels per class"

    def check(self, training: Dataset, has_test_set: bool) -> None:
        splits.require_per_class(splits.class_counts(training), max(self.settings), has_test_set)

    def counts(self, training: Dataset) -> list[int]:
        return [setting * len(splits.class_counts(training)) for setting in self.settings]

    def draw_rows(self, training: Dataset, seed: int) -> Array:
        return splits.draw_per_class(training.y, max(self.settings), seed)


class AtRandom(FewLabels):
    """A splitter whose setting is the number of labelled rows, drawn regardless of class.

    A setting below 1 is a share of the training rows that have a label, and gives at least 2 rows.
    """

    setting = "labels"

    def check(self, training: Dataset, has_test_set: bool) -> None:
        if training.classes is not None:
            splits.class_counts(training)  # This refuses data with fewer than two classes.
        known = int(training.labelled.sum())
        needed = max(self.counts(training))
        available = known if has_test_set else known - 1
        if needed > available:
            fault = "are more than there are" if needed > known else "leave none to test"
            raise InputError(f"labels: asks for {needed} of {known} labelled rows, which {fault}")

    def counts(self, training: Dataset) -> list[int]:
        known = int(training.labelled.sum())
        return [count if count >= 1 else max(2, round(count * known)) for count in self.settings]

    def draw_rows(self, training: Dataset, seed: int) -> Array:
        rows = random_for("labels", seed).permutation(np.flatnonzero(training.labelled))
        return rows[: max(self.counts(training))]
