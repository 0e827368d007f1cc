"""Active learning: each method buys its own labels, batch by batch, after a common random start."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Shape
from lsgc_cli.methods.search import Trial
from lsgc_cli.protocols import splits
from lsgc_cli.protocols.few_labels import AtRandom
from lsgc_cli.protocols.splits import Split
from lsgc_cli.schema import Count, Section


class Rounds(Section):
    """A config's `active`."""

    start: Annotated[int, Field(strict=True, ge=0, le=10**9)] = 0
    start_per_class: Count | None = None
    batch: Count = 5

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if self.start and self.start_per_class:
            raise InputError("give 'start' or 'start_per_class', not both")
        return self

    def describe(self) -> str:
        start = f"{self.start_per_class} per class" if self.start_per_class else self.start
        opening = f"After a common random start of {start}, each" if start else "Each"
        return (
            f"{opening} method buys its own labels, {self.batch} at a time. "
            "Rows of a class that they miss are errors."
        )


@dataclass(frozen=True)
class Bought(AtRandom):
    """A setting is a budget. Its trial has the first rows of one sequence for each seed.

    `trials` gives the random sequence, and a split's `buy` that of a strategy.
    """

    rounds: Rounds = field(default_factory=Rounds)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"active": self.rounds.model_dump()}

    def check(self, training: Dataset, tested_apart: bool) -> None:
        super().check(training, tested_apart)
        if per_class := self.rounds.start_per_class:
            counts = splits.class_counts(training)
            splits.require_per_class(counts, per_class, tested_apart, "active.start_per_class")
        if (least := min(self.counts(training))) < (start := self._start_size(training)):
            raise InputError(f"labels: a budget of {least} is less than the start of {start} rows")

    def count_rounds(self, shape: Shape) -> int:
        return -(-shape.labelled // self.rounds.batch)

    def draw_rows(self, training: Dataset, seed: int) -> Array:
        rows = super().draw_rows(training, seed)
        if not self.rounds.start_per_class:
            return rows
        start = splits.draw_per_class(training.y, self.rounds.start_per_class, seed)
        return np.append(start, rows[~np.isin(rows, start)])[: len(rows)]

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        return [
            replace(split, buy=partial(self._buy, self.training_of(split.data)))
            for split in super().splits(data, draw)
        ]

    def trials(self, training: Dataset, seed: int) -> list[Trial]:
        drawn = self.draw_rows(training, seed)
        return self.trials_on(self._as_answered(training, seed), seed, drawn)

    def _buy(
        self,
        training: Dataset,
        seed: int,
        choose: Callable[[Trial, int], Array],
        settings: Collection[str],
    ) -> list[Trial]:
        """The trials that the rounds reach, which go on until these settings' budgets are spent.

        A batch is whole even if a budget ends within it, so that no budget depends on another.
        """
        budgets = zip(self.settings, self.counts(training), strict=True)
        budget = max(count for setting, count in budgets if str(setting) in settings)
        answers, n_for_sale = self._as_answered(training, seed), int(training.labelled.sum())
        rows = self.draw_rows(training, seed)[: self._start_size(training)]
        while len(rows) < budget:
            bought = splits.make_trial(answers, seed, len(rows), rows, len(rows), self.folds)
            rows = np.append(rows, choose(bought, min(self.rounds.batch, n_for_sale - len(rows))))
        return self.trials_on(answers, seed, rows[:budget])

    def _as_answered(self, training: Dataset, seed: int) -> Dataset:
        """Noise goes on all labels before any is bought, so a row has one answer for everyone."""
        if not self.label_noise:
            return training
        y, known = training.y.copy(), training.labelled
        y[known] = splits.with_noise(y[known], np.unique(y[known]), self.label_noise, seed)
        return replace(training, y=y)

    def _start_size(self, training: Dataset) -> int:
        per_class = self.rounds.start_per_class
        return per_class * len(splits.class_counts(training)) if per_class else self.rounds.start
