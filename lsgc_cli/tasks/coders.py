"""The coders that a config can name, and their use on one shared dictionary."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.lcc import LCC
from lsgc_cli.coding.llc import LLC
from lsgc_cli.coding.rsc import GraphSparseCoding
from lsgc_cli.coding.sac import SoftAssignment
from lsgc_cli.coding.sc import SparseCoding
from lsgc_cli.coding.vq import VectorQuantizer
from lsgc_cli.coding.walk import Walk, spread
from lsgc_cli.numerics.rows import unit_rows
from lsgc_cli.schema import Count, Natural, NonNegative, Positive
from lsgc_cli.tasks.methods import Family, Parameter, Point

Cache = Callable[[dict[str, Any], Callable[[], Array]], Array]
"""Returns the array that a description names, and computes it only if it is not stored."""


def _lasso_cost(point: Point) -> float:
    return (1 + point["passes"]) * (1 + 0.15 / point["lambda"])


def _graph_cost(point: Point) -> float:
    return 20 + 50 * point["alpha"] ** 0.5 * 0.1 / point["lambda"]


_LASSO = {"lambda": Parameter(Positive, 0.3, "alpha"), "passes": Parameter(Natural, 0, "passes")}
_SAC = {
    "sigma": Parameter(Positive, 0.3, "sigma"),
    "neighbors": Parameter(Count | None, None, "n_neighbors"),
}
_LLC = {
    "neighbors": Parameter(Count, 5, "n_neighbors"),
    "ridge": Parameter(Positive, 1e-4, "ridge"),
}
_RSC = {"alpha": Parameter(NonNegative, 0.1, "smoothness"), **_LASSO}

CODERS = {
    "raw": Family(),
    "vq": Family(VectorQuantizer, has_dictionary=True),
    "sac": Family(SoftAssignment, _SAC, has_dictionary=True, walks=True),
    "llc": Family(LLC, _LLC, has_dictionary=True, walks=True),
    "lcc": Family(LCC, _LASSO, has_dictionary=True, cost=_lasso_cost),
    "sc": Family(SparseCoding, _LASSO, has_dictionary=True, walks=True, cost=_lasso_cost),
    "rsc": Family(GraphSparseCoding, _RSC, has_dictionary=True, cost=_graph_cost),
}


class Encoding:
    """The features that one fitted coder gives the rows of X, by index.

    `fixed` holds features that are already known for every row: raw ones, or RSC's codes.
    """

    def __init__(self, X: Array, coder: Any = None, fixed: Matrix = None) -> None:
        self.X, self.coder, self.fixed = X, coder, fixed

    def features(
        self, row_sets: list[Any], points: list[Point]
    ) -> Iterator[tuple[int, Point, Matrix]]:
        """For each set of rows, by number, and each point's steps, the unit-length codes."""
        if "steps" not in points[0]:
            for number, rows in enumerate(row_sets):
                known = self.fixed is not None
                codes = self.fixed[rows] if known else unit_rows(self.coder.transform(self.X[rows]))
                yield number, points[0], codes
            return
        walk = Walk(self.coder.relation())
        powers = {steps: walk.power(steps) for steps in sorted(p["steps"] for p in points)}
        for number, rows in enumerate(row_sets):
            first = walk.enter(self.coder.local(self.X[rows]))
            for point in points:
                yield number, point, spread(first, powers[point["steps"]])


class Dictionary:
    """One draw of k-means atoms, learnt from the first `n_fitted` rows of X on first use."""

    def __init__(
        self, X: Array, n_fitted: int, atoms: int | None, seed: int, sample: int, cache: Cache
    ) -> None:
        self.X, self.n_fitted, self.atoms, self.seed = X, n_fitted, atoms, seed
        self._options = {"n_atoms": atoms, "max_samples": sample, "random_state": seed}
        self._cache = cache

    def encode(self, family: Family, point: Point) -> Encoding:
        if not family.has_dictionary:
            return Encoding(self.X, fixed=self.X)
        fitted, coder = self.X[: self.n_fitted], family.build(point, **self._options)
        description = {"unit_length": coder.unit_length, **self._options}
        coder.set_params(dictionary=self._cache(description, lambda: coder.initial_atoms(fitted)))
        if not isinstance(coder, GraphSparseCoding):
            return Encoding(self.X, coder.fit(fitted))
        neighbors = self._cache({"graph": coder.n_neighbors}, lambda: coder.find_neighbors(fitted))
        codes = coder.fit(fitted, neighbors=neighbors).codes_
        if len(self.X) > self.n_fitted:
            codes = sparse.vstack([codes, coder.transform(self.X[self.n_fitted :])], format="csr")
        return Encoding(self.X, fixed=unit_rows(codes))


def in_memory() -> Cache:
    """A cache that lasts as long as it is referred to."""
    known: dict[str, Array] = {}

    def cache(description: dict[str, Any], compute: Callable[[], Array]) -> Array:
        if repr(description) not in known:
            known[repr(description)] = np.asarray(compute())
        return known[repr(description)]

    return cache
