"""k-means on the codes of random subsets of the classes: Tables VII and VIII."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.manifold import spectral_embedding

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.neighbors import binary_graph, nearest_others
from lsgc_cli.numerics.rows import dense
from lsgc_cli.schema import Count, Grid, OneOrMore
from lsgc_cli.tasks import base
from lsgc_cli.tasks.base import Row, Select, Slot, Solver
from lsgc_cli.tasks.coders import CODERS, Cache, Dictionary, in_memory
from lsgc_cli.tasks.methods import Family, Method, Parameter, by_base
from lsgc_cli.tasks.metrics import matched_accuracy, nmi
from lsgc_cli.tasks.preprocess import Step, preprocess

MAX_CODE_VALUES = 250_000_000
_NCUT_NEIGHBORS = 10
_CLUSTERER = {"clusterer": Parameter(Literal["kmeans", "ncut"], "kmeans")}


def _spectral(X: Array, dimensions: int, seed: int) -> Array:
    """The relaxed normalised cut of the symmetrised neighbour graph."""
    graph = binary_graph(nearest_others(X, _NCUT_NEIGHBORS)[0]).astype(np.float64)
    with warnings.catch_warnings():
        # Well-separated classes are separate components, which is no fault here.
        warnings.filterwarnings("ignore", "Graph is not fully connected")
        return spectral_embedding(
            graph, n_components=dimensions, drop_first=False, random_state=seed
        )


class ClusteringDictionary(base.DictionarySizes):
    sizes: Grid[base.Size] = Field(default_factory=lambda: [0.25])


class Clustering(base.CodingTask):
    FAMILIES: ClassVar[Mapping[str, Family]] = {
        name: replace(family, parameters={**family.parameters, **_CLUSTERER})
        for name, family in CODERS.items()
    }
    SETTING: ClassVar[str] = "clusters"

    preprocess: OneOrMore[Step] = Field(
        default_factory=lambda: ["range", {"pca": 0.98}], max_length=20
    )
    dictionary: ClusteringDictionary = Field(default_factory=ClusteringDictionary)
    clusters: Grid[Annotated[Count, Field(ge=2)]]
    restarts: Annotated[Count, Field(le=1000)] = 20

    def check(self, data: Dataset) -> None:
        n_classes = len(base.class_counts(data))
        if max(self.clusters) > n_classes:
            raise InputError(f"clusters: asks for {max(self.clusters)} of {n_classes} classes")
        most = self.row_counts(data)[1]
        for name in self.methods:
            for slot in self.slots(self.method(name), data):
                if slot.atoms and most * self.count_atoms(slot.atoms, most) > MAX_CODE_VALUES:
                    raise InputError(f"clustering is limited to {MAX_CODE_VALUES:,} rows × atoms")

    def row_counts(self, data: Dataset) -> tuple[int, int]:
        counts, unlabelled = sorted(base.class_counts(data).values()), int((data.y < 0).sum())
        fewest, most = counts[: min(self.clusters)], counts[-max(self.clusters) :]
        return sum(fewest) + unlabelled, sum(most) + unlabelled

    def cost(self, method: Method, slot: Slot, data: Dataset) -> float:
        total = 0.0
        for count in self.clusters:
            n_rows = len(data.X) * count // len(data.classes or ())
            width = self.count_atoms(slot.atoms, n_rows) if slot.atoms else data.X.shape[1]
            coding = sum(method.family.cost(point) for point, _ in by_base(slot.points))
            total += 1.5e-8 * n_rows * width * (coding + len(slot.points) * self.restarts)
        return total

    def solver(self, data: Dataset, draw: int | None, atoms: Any, cache: Cache) -> Solver:
        # Every seed and setting has rows of its own, so its dictionaries are not worth storing.
        seed, subsets = draw or 0, []
        for count in self.clusters:
            classes = base.random_for("classes", seed, count).permutation(data.y.max() + 1)[:count]
            rows = np.flatnonzero(np.isin(data.y, [-1, *classes]))
            dictionary = Dictionary(
                preprocess(data.X[rows], self.preprocess),
                len(rows),
                atoms and self.count_atoms(atoms, len(rows)),
                base.seed_for("dictionary", seed, count),
                self.dictionary.sample,
                in_memory(),
            )
            subsets.append((count, dictionary, data.y[rows]))
        fewest = atoms and self.count_atoms(atoms, self.row_counts(data)[0])

        def solve(method: Method, seeds: list[int]) -> list[list[Row]]:
            points = method.points(fewest)
            return [[r for subset in subsets for r in self._run(method, points, seed, *subset)]]

        return solve

    def _run(
        self,
        method: Method,
        points: list[base.Point],
        seed: int,
        count: int,
        dictionary: Dictionary,
        y: Array,
    ) -> list[Row]:
        results = []
        for point, group in by_base(points):
            encoding = dictionary.encode(method.family, point)
            for _, point, codes in encoding.features([slice(None)], group):
                X = dense(codes)
                if point["clusterer"] == "ncut":
                    X = _spectral(X, count, base.seed_for("ncut", seed, count))
                rng = base.random_for("kmeans", seed, count)
                _, clusters = kmeans(X, count, rng, starts=self.restarts, iterations=300)
                for name, metric in (("nmi", nmi), ("ac", matched_accuracy)):
                    value = metric(y[y >= 0], clusters[y >= 0])
                    results.append(base.row(count, name, value, point))
        return results

    def choose(self, runs: pd.DataFrame, select: Select | None = None) -> pd.DataFrame:
        point = runs.groupby(["method", "atoms", "steps", "params"], dropna=False).ngroup()
        means = runs["value"].where(runs["metric"] == "nmi").groupby(point).transform("mean")
        best = point[means.groupby(runs["method"]).idxmax()]
        chosen = runs[point.isin(best)]
        groups = chosen.groupby(["method", "seed", "metric"], sort=False)
        average = chosen.assign(setting="Avg", value=groups["value"].transform("mean"))
        average = average.drop_duplicates(["method", "seed", "metric"])
        return pd.concat([chosen, average], ignore_index=True)

    def table_rows(self) -> list[tuple[str, ...]]:
        return [(str(row), metric) for row in (*self.clusters, "Avg") for metric in ("nmi", "ac")]

    def notes(self, select: Select | None = None) -> list[str]:
        return [
            "Nothing is validated. As in the paper, the true classes choose each method's "
            "parameters: one grid point for the whole table, by mean NMI here or in a pilot run."
        ]
