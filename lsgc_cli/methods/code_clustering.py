"""Clustering the rows' codes, by k-means or by a normalised cut."""

import warnings
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from sklearn.manifold import spectral_embedding

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Outcome
from lsgc_cli.methods.codings import Coding
from lsgc_cli.methods.grid import Parameter, Point, Spec
from lsgc_cli.methods.inputs import PreprocessedRows, Shape
from lsgc_cli.methods.on_codes import OnCodes
from lsgc_cli.methods.search import Choice, Search, Trial
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.neighbors import binary_graph, nearest_others
from lsgc_cli.numerics.rows import dense
from lsgc_cli.numerics.sampling import random_for, seed_for

MAX_CODE_VALUES = 250_000_000
"""The limit on rows × atoms. The codes are held as one dense matrix, of 1 GB at this size."""
CLUSTERER = {"clusterer": Parameter(Literal["kmeans", "ncut"], "kmeans")}
"""The config key that every coder gains in the clustering task."""
_NCUT_NEIGHBORS = 10
"""Each row's neighbours in the normalised cut's graph. The paper gives none, and 10 is common."""


class ClusteringOnCodes(OnCodes):
    """A coder followed by clustering. A trial's setting is its number of clusters.

    There are no labels to validate on, so every grid point gives an outcome. `restarts` is the
    number of k-means runs, of which the best is kept.
    """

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
        all_rows = slice(None)
        for codes, points in self.coding.fit_grid(rows, search.points):
            for _, point, features in codes.compute([all_rows], points):
                for trial in trials:
                    clusters = self._cluster(dense(features), trial, point)
                    yield Outcome(Choice(trial, point), clusters)

    def _cluster(self, X: Array, trial: Trial, point: Point) -> Array:
        """Return the cluster of each row of X."""
        n_clusters = trial.setting
        if point["clusterer"] == "ncut":
            X = _embed_spectrally(X, n_clusters, seed_for("ncut", trial.seed, n_clusters))
        rng = random_for("kmeans", trial.seed, n_clusters)
        _, clusters = kmeans(X, n_clusters, rng, starts=self.restarts, iterations=300)
        return clusters


def _embed_spectrally(X: Array, dimensions: int, seed: int) -> Array:
    """Return the eigenvectors that solve the relaxed normalised cut of X's neighbour graph."""
    neighbors, _ = nearest_others(X, _NCUT_NEIGHBORS)
    graph = binary_graph(neighbors).astype(np.float64)
    with warnings.catch_warnings():
        # Well-separated classes are separate components, which is no fault here.
        warnings.filterwarnings("ignore", "Graph is not fully connected")
        return spectral_embedding(
            graph, n_components=dimensions, drop_first=False, random_state=seed
        )
