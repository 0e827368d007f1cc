"""Clustering of random subsets of the classes: Tables VII and VIII."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.auto import AutoClustering
from lsgc_cli.methods.base import Family, Method, Shape
from lsgc_cli.methods.clustered import CLUSTERER, Clustered
from lsgc_cli.methods.codings import CODINGS, Coding
from lsgc_cli.methods.grid import Size, Spec
from lsgc_cli.methods.imported import Role
from lsgc_cli.methods.preprocess import Steps
from lsgc_cli.methods.search import Trial
from lsgc_cli.numerics.sampling import random_for, seed_for
from lsgc_cli.protocols.columns import Columns
from lsgc_cli.protocols.layout import Rule, Select
from lsgc_cli.protocols.metrics import AC, NMI, Metric, MetricList
from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.protocols.splits import (
    Split,
    Splitter,
    TableRow,
    class_counts,
    refuse_test_and_groups,
)
from lsgc_cli.protocols.task import DictionarySizes, Task
from lsgc_cli.schema import Count, Grid


@dataclass(frozen=True)
class ClassSubsets(Splitter):
    """Each trial has the rows of some classes, and those without a class, but no label."""

    clusters: list[int]

    setting = "clusters"

    def identity(self) -> dict[str, Any]:
        return {"setting": self.setting}

    def table_rows(self) -> list[TableRow]:
        return [(str(count),) for count in self.clusters]

    def shapes(self, data: Dataset) -> list[Shape]:
        refuse_test_and_groups(data)
        sizes, unlabelled = sorted(class_counts(data).values()), int((data.y < 0).sum())
        if max(self.clusters) > len(sizes):
            raise InputError(f"clusters: asks for {max(self.clusters)} of {len(sizes)} classes")
        return [
            Shape(sum(sizes[-k:]) + unlabelled, sum(sizes[:k]) + unlabelled, data.X.shape[1], k)
            for k in self.clusters
        ]

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        return [self._subset(data, draw, count) for count in self.clusters]

    def _subset(self, data: Dataset, seed: int, count: int) -> Split:
        classes = random_for("classes", seed, count).permutation(data.y.max() + 1)[:count]
        rows, none = np.flatnonzero(np.isin(data.y, [-1, *classes])), np.empty(0, int)
        links = None if data.links is None else data.links[rows][:, rows]
        return Split(
            {"classes": [seed, count]},
            Dataset(data.X[rows], data.y[rows], data.classes, links=links),
            seed_for("dictionary", seed, count),
            lambda seed: [Trial(seed, count, none, none, none, none)],
            row_numbers=rows,
        )


class ClusteringDictionary(DictionarySizes):
    sizes: Grid[Size] = Field(default_factory=lambda: [0.25])


class Clustering(Task):
    COLUMNS: ClassVar[Columns] = Columns(
        {**CODINGS, "auto": Family(AutoClustering)}, Role.CLUSTERER, after_coding=CLUSTERER
    )
    METRICS: ClassVar[list[Metric]] = [NMI, AC]
    RULE: ClassVar[Rule] = "point"

    preprocess: Steps = Field(default_factory=lambda: ["range", {"pca": 0.98}])
    dictionary: ClusteringDictionary = Field(default_factory=ClusteringDictionary)
    clusters: Grid[Annotated[Count, Field(ge=2)]]
    restarts: Annotated[Count, Field(le=1000)] = 20
    metrics: MetricList = Field(default_factory=lambda: ["nmi", "ac"])

    @property
    def splitter(self) -> ClassSubsets:
        return ClassSubsets(self.clusters)

    def on_codes(self, spec: Spec, coding: Coding) -> Method:
        return Clustered(spec, coding, self.restarts)

    def table_rows(self, settings: list[TableRow]) -> list[tuple[str, ...]]:
        return super().table_rows(settings) + [(AVERAGE, metric.name) for metric in self.scoring()]

    def notes(self, methods: list[Method], select: Select) -> list[str]:
        return [
            "Nothing is validated. As in the paper, the true classes choose each method's "
            f"parameters: one grid point for the whole table, by mean {self.scoring()[0].label} "
            "here or in a pilot run."
        ]
