"""Ways to choose rows to label: ours, and its peers'. All get the classifier's features."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import graphlearning
import numpy as np
from graphlearning import active_learning
from skactiveml.pool import TypiClust
from sklearn.cluster import KMeans

from lsgc_cli import LSGCClassifier
from lsgc_cli.arrays import Array
from lsgc_cli.labelling.suggestion import Suggester, doubt_of

_NEIGHBORS = 10


class NeighborGraph:
    """What graphlearning's examples give their acquisition functions.

    They keep 50 eigenvectors, which is too few for many classes.
    """

    def __init__(self, Z: Array, n_classes: int) -> None:
        # Repeated rows would give a bandwidth of zero.
        jitter = np.random.default_rng(0).normal(0, 1e-6, Z.shape)
        self.weights = graphlearning.weightmatrix.knn(Z + jitter, _NEIGHBORS)
        graph, count = graphlearning.graph(self.weights), max(50, 2 * n_classes)
        values, vectors = graph.eigen_decomp(normalization="normalized", k=count)
        self.prior = {"C": np.diag(1 / (np.maximum(values, 0) + 1e-11)), "V": vectors}


@dataclass(frozen=True)
class Trial:
    """A strategy may ask only for rows of `pool`, and reads `y` only at rows that it has chosen."""

    model: LSGCClassifier
    y: Array
    pool: Array
    totals: Sequence[int]
    """How many labels have been spent after each round."""
    seed: int
    graph: NeighborGraph | None = None

    @property
    def Z(self) -> Array:
        return self.model.space_.rows.near

    def given(self, rows: Array) -> Array:
        given = np.full(len(self.y), -1)
        given[rows] = self.y[rows]
        return given


Strategy = Callable[[Trial], Iterator[Array]]
"""Yields all the rows labelled so far, after each round."""


def ours(trial: Trial) -> Iterator[Array]:
    suggester, rows = Suggester(trial.model.space_, trial.seed), np.zeros(0, int)
    among = np.isin(np.arange(len(trial.y)), trial.pool)
    for total in trial.totals:
        given = trial.given(rows)
        batch = suggester.choose(
            total - len(rows), given >= 0, _doubt(trial.model, given), among=among
        )
        rows = np.append(rows, batch)
        yield rows


def at_random(trial: Trial) -> Iterator[Array]:
    order = np.random.default_rng(trial.seed).permutation(trial.pool)
    return (order[:total] for total in trial.totals)


def medoids(trial: Trial) -> Iterator[Array]:
    """k-means needs no answers, so each total gets a clustering of its own, which favours it."""
    for total in trial.totals:
        distances = KMeans(total, random_state=trial.seed).fit_transform(trial.Z[trial.pool])
        nearest = []
        for column in distances.T:
            nearest.append(column.argmin())
            distances[nearest[-1]] = np.inf
        yield trial.pool[nearest]


def typiclust(trial: Trial) -> Iterator[Array]:
    strategy, rows = TypiClust(missing_label=-1, random_state=trial.seed), np.zeros(0, int)
    for total in trial.totals:
        given = trial.given(rows)[trial.pool]
        batch = strategy.query(trial.Z[trial.pool], given, batch_size=int(total - len(rows)))
        rows = np.append(rows, trial.pool[batch])
        yield rows


def _acquire(kind: Any, trial: Trial) -> Iterator[Array]:
    """One of graphlearning's acquisition functions, on Laplace learning.

    They need labels to start from, and get medoids. The library's batch is the top of one
    ranking, whose rows are alike; here the covariance is updated after each row instead.
    """
    assert trial.graph
    rows = next(medoids(trial))
    yield rows
    function = kind() if kind is active_learning.unc_sampling else kind(**trial.graph.prior)
    function.update(rows, None)
    for before, total in pairwise(trial.totals):
        class_index = np.unique(trial.y[rows], return_inverse=True)[1]
        with warnings.catch_warnings(action="ignore"):
            scores = graphlearning.ssl.laplace(trial.graph.weights, tau=1e-6).fit(rows, class_index)
        # The margin needs a second class.
        scores = np.pad(np.nan_to_num(scores), ((0, 0), (0, int(scores.shape[1] == 1))))
        for _ in range(total - before):
            candidates = np.setdiff1d(trial.pool, rows)
            rows = np.append(rows, candidates[function.compute(scores, candidates).argmax()])
            function.update(rows[-1:], None)
        yield rows


GENERAL: dict[str, Strategy] = {
    "lsgc": ours,
    "random": at_random,
    "medoids": medoids,
    "TypiClust": typiclust,
}
ON_GRAPH: dict[str, Strategy] = {
    name: partial(_acquire, getattr(active_learning, name))
    for name in ("unc_sampling", "var_opt", "sigma_opt", "model_change", "model_change_var_opt")
}


def _doubt(model: LSGCClassifier, given: Array) -> Array:
    has_model = len(set(given[given >= 0])) > 1
    return doubt_of(model.relabel(given)) if has_model else np.ones(len(given))
