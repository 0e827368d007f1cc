"""Clusters of codes, by k-means or by a normalised cut."""

import warnings
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from sklearn.manifold import spectral_embedding

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Outcome, PreprocessedRows, Shape
from lsgc_cli.methods.coded import OnCodes
from lsgc_cli.methods.codings import Coding
from lsgc_cli.methods.grid import Parameter, Point, Spec
from lsgc_cli.methods.search import Choice, Search, Trial
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.neighbors import binary_graph, nearest_others
from lsgc_cli.numerics.rows import dense
from lsgc_cli.numerics.sampling import random_for, seed_for

MAX_CODE_VALUES = 250_000_000
CLUSTERER = {"clusterer": Parameter(Literal["kmeans", "ncut"], "kmeans")}
_NCUT_NEIGHBORS = 10


class Clustered(OnCodes):
    """A trial's setting is its number of clusters. Nothing validates, so every point is kept."""

    def __init__(self, spec: Spec, coding: Coding, restarts: int) -> None:
        super().__init__(spec, coding)
        self.restarts = restarts

    def identity(self) -> dict[str, Any]:
        return self.coding.identity() | {"restarts": self.restarts}

    def check(self, shape: Shape, atoms: int | None) -> None:
        super().check(shape, atoms)
        if shape.rows * (atoms or 0) > MAX_CODE_VALUES:
            raise InputError(f"clustering is limited to {MAX_CODE_VALUES:,} rows × atoms")

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        passes = self.coding_cost(points) + len(points) * self.restarts
        return 1.5e-8 * shape.rows * (atoms or shape.features) * passes

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        for codes, points in self.coding.fit_grid(rows, search.points):
            for _, point, features in codes.of([slice(None)], points):
                for trial in trials:
                    yield Outcome(
                        Choice(trial, point), self._cluster(dense(features), trial, point)
                    )

    def _cluster(self, X: Array, trial: Trial, point: Point) -> Array:
        count = trial.setting
        if point["clusterer"] == "ncut":
            X = _spectral(X, count, seed_for("ncut", trial.seed, count))
        rng = random_for("kmeans", trial.seed, count)
        return kmeans(X, count, rng, starts=self.restarts, iterations=300)[1]


def _spectral(X: Array, dimensions: int, seed: int) -> Array:
    """The relaxed normalised cut of the symmetrised neighbour graph."""
    graph = binary_graph(nearest_others(X, _NCUT_NEIGHBORS)[0]).astype(np.float64)
    with warnings.catch_warnings():
        # Well-separated classes are separate components, which is no fault here.
        warnings.filterwarnings("ignore", "Graph is not fully connected")
        return spectral_embedding(
            graph, n_components=dimensions, drop_first=False, random_state=seed
        )
