"""Nearest-neighbour accuracy by dimension, for SDCR-DAGE and its baselines."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.embedding.base import span
from lsgc_cli.methods.base import Method, Shape
from lsgc_cli.methods.imported import Role
from lsgc_cli.methods.projection import OWN, PROJECTIONS
from lsgc_cli.protocols import splits
from lsgc_cli.protocols.columns import Columns
from lsgc_cli.protocols.layout import Measure, Rule, Select
from lsgc_cli.protocols.metrics import ACCURACY, Metric
from lsgc_cli.protocols.noise import Noise, add_noise, noise_name
from lsgc_cli.protocols.splits import Split, Splitter, TableRow
from lsgc_cli.protocols.task import Folds, Task
from lsgc_cli.schema import Count, Grid, OneOrMore


@dataclass(frozen=True)
class NoisyCopies(Splitter):
    """A copy of the rows for each noise, and on it a trial for each number of dimensions."""

    noises: dict[str, Any]
    dimensions: list[int | str]
    per_class: int
    folds: int

    setting = "dimensions"
    conditions = ("noise",)

    def identity(self) -> dict[str, Any]:
        return {"setting": self.setting, "labels_per_class": self.per_class, "folds": self.folds}

    def table_rows(self) -> list[TableRow]:
        return [(noise, str(count)) for noise in self.noises for count in self.dimensions]

    def shapes(self, data: Dataset) -> list[Shape]:
        splits.refuse_test_and_groups(data)
        counts = splits.class_counts(data)
        splits.require_per_class(counts, self.per_class)
        (n_rows, n_features), labelled = data.X.shape, self.per_class * len(counts)
        sharing = len(self.dimensions)
        shape = Shape(n_rows, n_rows, n_features, len(counts), labelled, self.folds, sharing)
        return [shape] * len(self.table_rows())

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        return [self._copy(data, draw, name) for name in self.noises]

    def _copy(self, data: Dataset, seed: int, noise: str) -> Split:
        train = splits.draw_per_class(data.y, self.per_class, seed)
        trial = splits.make_trial(data, seed, OWN, train, len(train), self.folds)
        trials = [trial._replace(setting=count) for count in self.dimensions]

        def finish(X: Array) -> Array:
            X = add_noise(X.astype(np.float64), self.noises[noise], seed)
            # Every method projects into the training rows' span, which for images is far smaller.
            X = X - X[train].mean(axis=0)
            return X @ span(X[train])[1].T

        return Split({"noise": [seed, noise]}, data, seed, lambda _: trials, (noise,), finish)


class Embedding(Task):
    COLUMNS: ClassVar[Columns] = Columns(PROJECTIONS, Role.TRANSFORMER)
    METRICS: ClassVar[list[Metric]] = [ACCURACY]
    RULE: ClassVar[Rule] = "reached"

    dimensions: Grid[Count]
    labels_per_class: Annotated[Count, Field(ge=2)] = 6
    folds: Folds = 5
    noise: OneOrMore[Noise] = Field(default_factory=lambda: ["none"], min_length=1, max_length=100)

    @property
    def splitter(self) -> NoisyCopies:
        noises = {noise_name(noise): noise for noise in self.noise}
        return NoisyCopies(noises, [*self.dimensions, OWN], self.labels_per_class, self.folds)

    def measures(self) -> dict[str, Measure]:
        return super().measures() | {
            "dimensions": Measure(label="dimensions", lower_is_better=True)
        }

    def table_rows(self, settings: list[TableRow]) -> list[tuple[str, ...]]:
        return [
            (noise, setting, metric)
            for noise, setting in settings
            for metric in (self.measures() if setting == OWN else [ACCURACY.name])
        ]

    def notes(self, methods: list[Method], select: Select) -> list[str]:
        return [
            f"1-nearest-neighbour accuracy from {self.labels_per_class} training rows per class; "
            "each cell's parameters are validated on those rows alone.",
            f"At '{OWN}' a method keeps the dimensions that it finds by itself. A cell is blank "
            "where a method has fewer dimensions on some seed.",
        ]
