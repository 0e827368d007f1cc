"""The task of clustering random subsets of the classes, as in the paper's Tables VII and VIII."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.auto import AutoClustering
from lsgc_cli.methods.base import Method, NamedMethod
from lsgc_cli.methods.code_clustering import CLUSTERER, ClusteringOnCodes
from lsgc_cli.methods.codings import CODINGS, Coding
from lsgc_cli.methods.grid import DictionarySize, Spec
from lsgc_cli.methods.imported import Role
from lsgc_cli.methods.inputs import Shape
from lsgc_cli.methods.preprocess import Preprocessing
from lsgc_cli.methods.search import Trial
from lsgc_cli.numerics.sampling import random_for, seed_for
from lsgc_cli.protocols.layout import Rule, Select
from lsgc_cli.protocols.method_factory import MethodFactory
from lsgc_cli.protocols.metrics import AC, NMI, Metric, MetricList
from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.protocols.splits import (
    Split,
    Splitter,
    TableRow,
    class_counts,
    refuse_test_and_groups,
)
from lsgc_cli.protocols.task import DictionarySection, Task
from lsgc_cli.validation import Count, Grid


@dataclass(frozen=True)
class ClassSubsets(Splitter):
    """A splitter that draws as many random classes as a setting has clusters.

    A split holds the rows of those classes, and all rows without a class. Its trial has no labels.
    Each seed is its own draw.
    """

    clusters: list[int]

    setting = "clusters"

    def identity(self) -> dict[str, Any]:
        return {"setting": self.setting}

    def table_rows(self) -> list[TableRow]:
        return [(str(count),) for count in self.clusters]

    def shapes(self, data: Dataset) -> list[Shape]:
        refuse_test_and_groups(data)
        class_sizes = sorted(class_counts(data).values())
        n_unlabelled = int((data.y < 0).sum())
        if max(self.clusters) > len(class_sizes):
            raise InputError(
                f"clusters: asks for {max(self.clusters)} of {len(class_sizes)} classes"
            )
        return [
            Shape(
                rows=sum(class_sizes[-count:]) + n_unlabelled,
                fewest_rows=sum(class_sizes[:count]) + n_unlabelled,
                features=data.X.shape[1],
                classes=count,
            )
            for count in self.clusters
        ]

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        return [self._subset(data, draw, count) for count in self.clusters]

    def _subset(self, data: Dataset, seed: int, count: int) -> Split:
        """Return the split of `count` random classes."""
        classes = random_for("classes", seed, count).permutation(data.y.max() + 1)[:count]
        rows = np.flatnonzero(np.isin(data.y, [-1, *classes]))
        links = None if data.links is None else data.links[rows][:, rows]

        def trials(trial_seed: int) -> list[Trial]:
            empty = np.empty(0, int)
            return [Trial(trial_seed, count, rows=empty, labels=empty, folds=empty, drawn=empty)]

        return Split(
            name={"classes": [seed, count]},
            data=Dataset(data.X[rows], data.y[rows], data.classes, links=links),
            seed=seed_for("dictionary", seed, count),
            trials=trials,
            row_numbers=rows,
        )


class ClusteringDictionary(DictionarySection):
    """A clustering config's `dictionary`. The default size is a share, since splits vary."""

    sizes: Grid[DictionarySize] = Field(default_factory=lambda: [0.25])


class Clustering(Task):
    """The keys of a clustering config. `restarts` is the number of k-means runs on the codes."""

    METHOD_FACTORY: ClassVar[MethodFactory] = MethodFactory(
        {**CODINGS, "auto": NamedMethod(AutoClustering)}, Role.CLUSTERER, after_coding=CLUSTERER
    )
    METRICS: ClassVar[list[Metric]] = [NMI, AC]
    RULE: ClassVar[Rule] = "point"

    preprocess: Preprocessing = Field(default_factory=lambda: ["range", {"pca": 0.98}])
    dictionary: ClusteringDictionary = Field(default_factory=ClusteringDictionary)
    clusters: Grid[Annotated[Count, Field(ge=2)]]
    restarts: Annotated[Count, Field(le=1000)] = 20
    metrics: MetricList = Field(default_factory=lambda: ["nmi", "ac"])

    @property
    def splitter(self) -> ClassSubsets:
        return ClassSubsets(self.clusters)

    def on_codes(self, spec: Spec, coding: Coding) -> Method:
        return ClusteringOnCodes(spec, coding, self.restarts)

    def table_rows(self, settings: list[TableRow]) -> list[tuple[str, ...]]:
        """Return the usual rows, and for each metric a row that averages the settings."""
        return super().table_rows(settings) + [(AVERAGE, metric.name) for metric in self.scoring()]

    def notes(self, methods: list[Method], select: Select) -> list[str]:
        return [
            "Nothing is validated. As in the paper, the true classes choose each method's "
            f"parameters: one grid point for the whole table, by mean {self.scoring()[0].label} "
            "here or in a pilot run."
        ]
