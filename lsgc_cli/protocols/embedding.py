"""The task of SDCR-DAGE and its baselines: nearest-neighbour accuracy after a projection."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.embedding.base import span
from lsgc_cli.methods.base import Method
from lsgc_cli.methods.imported import Role
from lsgc_cli.methods.inputs import Shape
from lsgc_cli.methods.projection import OWN, PROJECTIONS
from lsgc_cli.protocols import splits
from lsgc_cli.protocols.layout import Measure, Rule, Select
from lsgc_cli.protocols.method_factory import MethodFactory
from lsgc_cli.protocols.metrics import ACCURACY, Metric
from lsgc_cli.protocols.noise import Noise, add_noise, noise_name
from lsgc_cli.protocols.splits import Split, Splitter, TableRow
from lsgc_cli.protocols.task import Folds, Task
from lsgc_cli.validation import Count, Grid, OneOrMore


@dataclass(frozen=True)
class NoisyCopies(Splitter):
    """A splitter that makes a copy of the rows for each kind of noise.

    Each copy has a trial for each number of dimensions, and all of a seed's trials have the same
    labelled rows. Each seed is its own draw.
    """

    noises: dict[str, Any]
    """Each noise as the config gives it, by its name in the results table."""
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
        n_rows, n_features = data.X.shape
        shape = Shape(
            rows=n_rows,
            fewest_rows=n_rows,
            features=n_features,
            classes=len(counts),
            labelled=self.per_class * len(counts),
            folds=self.folds,
            sharing=len(self.dimensions),
        )
        return [shape] * len(self.table_rows())

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        return [self._copy(data, draw, name) for name in self.noises]

    def _copy(self, data: Dataset, seed: int, noise: str) -> Split:
        """Return the split for the noise of this name, which is added after preprocessing."""
        train = splits.draw_per_class(data.y, self.per_class, seed)
        trial = splits.make_trial(data, seed, OWN, train, len(train), self.folds)
        trials = [trial._replace(setting=count) for count in self.dimensions]

        def postprocess(X: Array) -> Array:
            X = add_noise(X.astype(np.float64), self.noises[noise], seed)
            # Every method projects into the span of the training rows. For images, that has far
            # fewer dimensions than the rows do, so changing to its basis saves work.
            X = X - X[train].mean(axis=0)
            return X @ span(X[train])[1].T

        return Split(
            name={"noise": [seed, noise]},
            data=data,
            seed=seed,
            trials=lambda _: trials,
            conditions=(noise,),
            postprocess=postprocess,
        )


class Embedding(Task):
    """The keys of an embedding config."""

    METHOD_FACTORY: ClassVar[MethodFactory] = MethodFactory(PROJECTIONS, Role.TRANSFORMER)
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
        """Return a row of accuracy for each setting, and at `OWN` also one of the dimensions."""
        rows: list[tuple[str, ...]] = []
        for noise, setting in settings:
            metrics = list(self.measures()) if setting == OWN else [ACCURACY.name]
            rows += [(noise, setting, metric) for metric in metrics]
        return rows

    def notes(self, methods: list[Method], select: Select) -> list[str]:
        return [
            f"1-nearest-neighbour accuracy from {self.labels_per_class} training rows per class; "
            "each cell's parameters are validated on those rows alone.",
            f"At '{OWN}' a method keeps the dimensions that it finds by itself. A cell is blank "
            "where a method has fewer dimensions on some seed.",
        ]
