"""The splitter of active learning, in which each method chooses which labels to *buy*.

All methods begin with the same random rows. Each then buys one batch of rows in every *round*, and
is scored whenever it has reached a *budget*, which is a number of labels.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.inputs import Shape
from lsgc_cli.methods.search import Trial
from lsgc_cli.protocols import splits
from lsgc_cli.protocols.few_labels import AtRandom
from lsgc_cli.protocols.splits import Split
from lsgc_cli.validation import Count, Section


class Rounds(Section):
    """A config's `active`: the size of the common random start, and of each batch."""

    start: Annotated[int, Field(strict=True, ge=0, le=10**9)] = 0
    start_per_class: Count | None = None
    batch: Count = 5

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if self.start and self.start_per_class:
            raise InputError("give 'start' or 'start_per_class', not both")
        return self

    def describe(self) -> str:
        """Return the note that explains the rounds under a results table."""
        start = f"{self.start_per_class} per class" if self.start_per_class else self.start
        opening = f"After a common random start of {start}, each" if start else "Each"
        return (
            f"{opening} method buys its own labels, {self.batch} at a time. "
            "Rows of a class that they miss are errors."
        )


@dataclass(frozen=True)
class ActiveLearning(AtRandom):
    """A splitter whose settings are budgets.

    Each method and seed buys one sequence of rows, and a budget's trial has the first rows of that
    sequence. `trials` gives the random sequence, and a split's `buy` gives a strategy's.
    """

    rounds: Rounds = field(default_factory=Rounds)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"active": self.rounds.model_dump()}

    def check(self, training: Dataset, has_test_set: bool) -> None:
        super().check(training, has_test_set)
        per_class = self.rounds.start_per_class
        if per_class:
            counts = splits.class_counts(training)
            splits.require_per_class(counts, per_class, has_test_set, "active.start_per_class")
        least = min(self.counts(training))
        start = self._start_size(training)
        if least < start:
            raise InputError(f"labels: a budget of {least} is less than the start of {start} rows")

    def count_rounds(self, shape: Shape) -> int:
        return math.ceil(shape.labelled / self.rounds.batch)

    def draw_rows(self, training: Dataset, seed: int) -> Array:
        """Return the random sequence. With `start_per_class`, those rows come first."""
        rows = super().draw_rows(training, seed)
        if not self.rounds.start_per_class:
            return rows
        start = splits.draw_per_class(training.y, self.rounds.start_per_class, seed)
        return np.append(start, rows[~np.isin(rows, start)])[: len(rows)]

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        return [
            replace(split, buy=partial(self._buy, self.training_labels(split.data)))
            for split in super().splits(data, draw)
        ]

    def trials(self, training: Dataset, seed: int) -> list[Trial]:
        drawn = self.draw_rows(training, seed)
        return self.trials_on(self._with_label_noise(training, seed), seed, drawn)

    def _buy(
        self,
        training: Dataset,
        seed: int,
        choose: Callable[[Trial, int], Array],
        settings: Collection[str],
    ) -> list[Trial]:
        """Buy rows up to the largest budget among `settings`, and return all trials up to there.

        ``choose(bought, count)`` picks the next rows, given the trial of those bought so far. A
        batch is whole even if a budget ends within it, so that no budget depends on another.
        """
        budgets = zip(self.settings, self.counts(training), strict=True)
        budget = max(count for setting, count in budgets if str(setting) in settings)
        noisy = self._with_label_noise(training, seed)
        pool_size = int(training.labelled.sum())
        rows = self.draw_rows(training, seed)[: self._start_size(training)]
        while len(rows) < budget:
            bought = splits.make_trial(noisy, seed, len(rows), rows, len(rows), self.folds)
            batch_size = min(self.rounds.batch, pool_size - len(rows))
            rows = np.append(rows, choose(bought, batch_size))
        return self.trials_on(noisy, seed, rows[:budget])

    def _with_label_noise(self, training: Dataset, seed: int) -> Dataset:
        """Return the training rows with label noise, if the config asks for any.

        The noise goes on all labels before any is bought, so a row has one label for every method.
        """
        if not self.label_noise:
            return training
        y = training.y.copy()
        known = training.labelled
        y[known] = splits.with_noise(y[known], np.unique(y[known]), self.label_noise, seed)
        return replace(training, y=y)

    def _start_size(self, training: Dataset) -> int:
        """Return the number of rows in the common random start."""
        per_class = self.rounds.start_per_class
        return per_class * len(splits.class_counts(training)) if per_class else self.rounds.start
