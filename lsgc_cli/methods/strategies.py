"""The ways of choosing rows to label that a method's `query` can name with one word."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classifier import LSGCClassifier
from lsgc_cli.labelling.suggestion.suggester import Suggester, class_uncertainty
from lsgc_cli.methods.auto import space_of
from lsgc_cli.methods.base import PreprocessedRows
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.sampling import random_for


class Strategy(Protocol):
    """One object serves all rounds of a seed. With `needs_scores = False`, it is given none."""

    def choose(self, X: Array, y: Array, scores: Array | None, count: int) -> Array:
        """The positions in X of `count` rows that have -1 in y, best first."""


def _unlabelled_at_random(y: Array, seed: int) -> Array:
    order = random_for("query", seed).permutation(len(y))
    return order[y[order] < 0]


def _topped_up(chosen: Array, y: Array, count: int, seed: int) -> Array:
    """Copies of one row can leave a strategy with too few to choose. Random rows make that up."""
    others = _unlabelled_at_random(y, seed)
    return np.append(chosen, others[~np.isin(others, chosen)])[:count]


class Margin:
    """The rows whose two highest scores are closest. Ties are broken at random."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def choose(self, X: Array, y: Array, scores: Array | None, count: int) -> Array:
        candidates = _unlabelled_at_random(y, self._seed)
        if len(np.unique(y[y >= 0])) < 2:
            return candidates[:count]
        if scores is None:
            raise ValueError("margin needs an estimator with predict_proba or decision_function")
        second, best = np.sort(scores[candidates], axis=1)[:, -2:].T
        return candidates[np.argsort(best - second, kind="stable")[:count]]


class Medoids:
    """The most central rows of the largest k-means clusters that have no label.

    There are as many clusters as there will be labels after the round, so enough of them have none.
    """

    needs_scores = False

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def choose(self, X: Array, y: Array, scores: Array | None, count: int) -> Array:
        n_clusters = int(np.sum(y >= 0)) + count
        centres, clusters = kmeans(X, n_clusters, random_for("medoids", self._seed, n_clusters))
        sizes = np.bincount(clusters, minlength=n_clusters)
        sizes[clusters[y >= 0]] = 0
        medoids = []
        for cluster in np.argsort(-sizes, kind="stable")[: min(count, np.count_nonzero(sizes))]:
            members = np.flatnonzero(clusters == cluster)
            medoids.append(members[np.linalg.norm(X[members] - centres[cluster], axis=1).argmin()])
        return _topped_up(np.array(medoids, int), y, count, self._seed)


class Suggest:
    """What `lsgc suggest` would ask. It goes by its own classifier, whatever the column's method.

    Its graph is that of all fitted rows, of which `pool` has those that X holds.
    """

    needs_scores = False

    def __init__(self, rows: PreprocessedRows, pool: Array, seed: int) -> None:
        space, self._pool, self._seed = space_of(rows), pool, seed
        self._model, self._suggester = LSGCClassifier().share(space), Suggester(space, seed)
        self._in_pool = np.isin(np.arange(rows.n_fitted), pool)

    def choose(self, X: Array, y: Array, scores: Array | None, count: int) -> Array:
        given = np.full(len(self._in_pool), -1)
        given[self._pool] = y
        can_fit = len(np.unique(y[y >= 0])) > 1
        uncertainty = (
            class_uncertainty(self._model.relabel(given)) if can_fit else np.ones(len(given))
        )
        chosen = self._suggester.choose(count, given >= 0, uncertainty, among=self._in_pool)
        return _topped_up(np.searchsorted(self._pool, chosen), y, count, self._seed)


RANDOM = "random"
"""It needs no object: the splitter's own draw serves, as for a method without a query."""
STRATEGIES: dict[str, Callable[[PreprocessedRows, Array, int], Strategy]] = {
    "margin": lambda rows, pool, seed: Margin(seed),
    "medoids": lambda rows, pool, seed: Medoids(seed),
    "suggest": Suggest,
}
