"""Nearest-neighbour accuracy by dimension, for SDCR-DAGE and its baselines."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field, PlainValidator
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.embedding.base import MAX_ROWS, span
from lsgc_cli.embedding.baselines import DAGDNE, DNE, MFA
from lsgc_cli.embedding.sdcr import SDCRDAGE
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.compute import blocks
from lsgc_cli.schema import Count, Grid, NonNegative, OneOrMore, Positive, Share
from lsgc_cli.tasks import base
from lsgc_cli.tasks.base import Row, Select, Slot, Solver
from lsgc_cli.tasks.coders import Cache
from lsgc_cli.tasks.methods import Family, Method, Parameter, Point
from lsgc_cli.tasks.preprocess import preprocess

OWN = "own"
"""The setting at which a method keeps the dimensions that it finds by itself."""

_Fraction = Annotated[Positive, Field(le=1)]
_NEIGHBORS = {"neighbors": Parameter(Count, 5, "n_neighbors")}
_MFA = {"pairs": Parameter(Count, 80, "n_pairs"), "variance": Parameter(_Fraction, 0.9, "variance")}
_SDCR = {
    "alpha": Parameter(NonNegative, 100, "alpha"),
    "mu": Parameter(Positive, 10, "mu"),
    "cut": Parameter(Share, 0.05, "cut"),
    "rho": Parameter(Positive, 0.5, "rho"),
}
EMBEDDINGS = {
    "pca": Family(partial(PCA, svd_solver="full")),
    "lda": Family(
        partial(LinearDiscriminantAnalysis, solver="eigen"),
        {"shrinkage": Parameter(_Fraction, 0.5, "shrinkage")},
    ),
    "mfa": Family(MFA, _NEIGHBORS | _MFA),
    "dne": Family(DNE, _NEIGHBORS),
    "dagdne": Family(DAGDNE, _NEIGHBORS),
    "sdcr": Family(SDCRDAGE, _NEIGHBORS | _SDCR),
}


def _check_noise(noise: Any) -> Any:
    if noise == "none":
        return noise
    if isinstance(noise, dict) and list(noise) in (["gaussian"], ["salt_pepper"]):
        ((kind, level),) = noise.items()
        if type(level) in (int, float) and 0 < level <= 1:
            return {kind: float(level)}
    raise InputError("write none, {gaussian: LEVEL} or {salt_pepper: LEVEL}, with 0 < LEVEL ≤ 1")


def _noise_name(noise: Any) -> str:
    return noise if noise == "none" else "{} {:g}".format(*next(iter(noise.items())))


def add_noise(X: Array, noise: Any, seed: int) -> Array:
    """Add Gaussian noise of this deviation, or set this share of the values to an extreme."""
    rng = base.random_for(f"noise {_noise_name(noise)}", seed)
    if noise == "none":
        return X
    if "gaussian" in noise:
        return X + rng.normal(0, noise["gaussian"], X.shape)
    extremes = np.where(rng.random(X.shape) < 0.5, X.min(), X.max())
    return np.where(rng.random(X.shape) < noise["salt_pepper"], extremes, X)


class _Split(NamedTuple):
    train: Array
    y_train: Array
    test: Array
    y_test: Array

    def judge(self, estimator: Any, dimensions: list[int | None]) -> Array:
        """For each number of dimensions: the count of right answers, and the summed loss.

        The loss is the distance to the nearest row of the right class, over that plus the
        distance to the nearest row of another.
        """
        train, totals = estimator.transform(self.train), np.zeros((len(dimensions), 2))
        for rows in blocks(len(self.test)):
            test, same = (
                estimator.transform(self.test[rows]),
                self.y_test[rows, None] == self.y_train,
            )
            for total, count in zip(totals, dimensions, strict=True):
                gaps = cdist(test[:, :count], train[:, :count])
                right, wrong = (gaps.min(1, where=mask, initial=np.inf) for mask in (same, ~same))
                hits = same[np.arange(len(gaps)), gaps.argmin(axis=1)]
                total += hits.sum(), np.sum(right / (right + wrong + 1e-300))
        return totals


class Embedding(base.Task):
    FAMILIES: ClassVar[Mapping[str, Family]] = EMBEDDINGS
    SETTING: ClassVar[str] = "dimensions"
    CONDITIONS: ClassVar[tuple[str, ...]] = ("noise",)

    dimensions: Grid[Count]
    labels_per_class: Annotated[Count, Field(ge=2)] = 6
    folds: base.Folds = 5
    noise: OneOrMore[Annotated[Any, PlainValidator(_check_noise)]] = Field(
        default_factory=lambda: ["none"], min_length=1, max_length=100
    )

    @property
    def _noises(self) -> dict[str, Any]:
        return {_noise_name(noise): noise for noise in self.noise}

    def check(self, data: Dataset) -> None:
        counts = base.class_counts(data)
        base.require_rows(counts, self.labels_per_class, "labels_per_class")
        if self.labels_per_class * len(counts) > MAX_ROWS:
            raise InputError(f"labels_per_class: over the limit of {MAX_ROWS} training rows in all")
        if self.labels_per_class < 3 and any(m["coder"] == "lda" for m in self.methods.values()):
            raise InputError("labels_per_class: validating LDA needs 3 or more")

    def cost(self, method: Method, slot: Slot, data: Dataset) -> float:
        n_rows = self.labels_per_class * len(data.classes or ())
        return len(self.noise) * len(slot.points) * (self.folds + 1) * (3e-3 + 2e-9 * n_rows**3)

    def solver(self, data: Dataset, draw: int | None, atoms: Any, cache: Cache) -> Solver:
        seed, clean = draw or 0, preprocess(data.X, self.preprocess).astype(np.float64)
        train = base.draw_per_class(data.y, self.labels_per_class, seed)
        test = np.setdiff1d(np.flatnonzero(data.labelled), train)
        splits = {}
        for name, noise in self._noises.items():
            X = add_noise(clean, noise, seed)
            # Every method projects into the training rows' span, which for images is far smaller.
            X = X - X[train].mean(axis=0)
            X = X @ span(X[train])[1].T
            splits[name] = _Split(X[train], data.y[train], X[test], data.y[test])

        def solve(method: Method, seeds: list[int]) -> list[list[Row]]:
            runs = {name: self._run(method, split) for name, split in splits.items()}
            return [[row | {"noise": name} for name, rows in runs.items() for row in rows]]

        return solve

    def _run(self, method: Method, split: _Split) -> list[Row]:
        points, counts = method.points(), [*self.dimensions, None]
        fitted = [method.family.build(point).fit(split.train, split.y_train) for point in points]
        found = [estimator.transform(split.train[:1]).shape[1] for estimator in fitted]
        scores = np.array([self._validate(method, point, split, counts) for point in points])
        rows = []
        for column, count in enumerate(counts):
            able = [number for number in range(len(points)) if found[number] >= (count or 0)]
            if not able:
                continue
            best = min(able, key=lambda n: (-scores[n, column, 0], scores[n, column, 1]))
            accuracy = 100 * split.judge(fitted[best], [count])[0, 0] / len(split.test)
            point, cv = points[best], tuple(scores[best, column])
            rows.append(base.row(count or OWN, "accuracy", accuracy, point, cv))
            if count is None:
                rows.append(base.row(OWN, "dimensions", found[best], point, cv))
        return rows

    def _validate(
        self, method: Method, point: Point, split: _Split, counts: list[int | None]
    ) -> Array:
        """The accuracy in percent and the mean loss, for each number of dimensions."""
        X, y = split.train, split.y_train
        folds, totals = np.arange(len(y)) // (y.max() + 1) % self.folds, np.zeros((len(counts), 2))
        for fold in range(folds.max() + 1):
            inner = _Split(X[folds != fold], y[folds != fold], X[folds == fold], y[folds == fold])
            totals += inner.judge(
                method.family.build(point).fit(inner.train, inner.y_train), counts
            )
        return totals / len(y) * [100, 1]

    def choose(self, runs: pd.DataFrame, select: Select | None = None) -> pd.DataFrame:
        """A mean over only the seeds that reach a dimension would not be comparable."""
        reached = runs.groupby(["method", "noise", "setting"])["seed"].transform("nunique")
        return runs[reached == runs.groupby("method")["seed"].transform("nunique")]

    def table_rows(self) -> list[tuple[str, ...]]:
        rows = [(str(count), "accuracy") for count in (*self.dimensions, OWN)]
        return [(noise, *row) for noise in self._noises for row in (*rows, (OWN, "dimensions"))]

    def notes(self, select: Select | None = None) -> list[str]:
        return [
            f"1-nearest-neighbour accuracy from {self.labels_per_class} training rows per class; "
            "each cell's parameters are validated on those rows alone.",
            f"At '{OWN}' a method keeps the dimensions that it finds by itself. A cell is blank "
            "where a method has fewer dimensions on some seed.",
        ]
