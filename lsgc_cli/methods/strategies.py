"""The built-in strategies of active learning, which a method's `query` names with one word."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classifier import LSGCClassifier
from lsgc_cli.labelling.suggestion.suggester import Suggester
from lsgc_cli.labelling.suggestion.uncertainty import class_uncertainty
from lsgc_cli.methods.inputs import PreprocessedRows
from lsgc_cli.methods.shared_space import shared_space
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.sampling import random_for


class Strategy(Protocol):
    """A way of choosing the rows to label. One object serves all rounds of a seed.

    If it has the attribute ``needs_scores = False``, the method is not fitted between rounds.
    """

    def choose(self, X: Array, y: Array, scores: Array | None, count: int) -> Array:
        """Return the positions in X of the `count` rows to label next, best first.

        `y` holds each row's class, or -1 if the row is not yet labelled. `scores` are the method's,
        of shape (rows, classes). They are None until two classes are known, if the method has none,
        or if `needs_scores` is false.
        """


def _unlabelled_at_random(y: Array, seed: int) -> Array:
    """Return the unlabelled rows, in a random order that is the same in every round."""
    order = random_for("query", seed).permutation(len(y))
    return order[y[order] < 0]


def _top_up(chosen: Array, y: Array, count: int, seed: int) -> Array:
    """Return `chosen`, filled up to `count` rows with random unlabelled ones.

    A strategy may find too few rows if many are copies of each other.
    """
    others = _unlabelled_at_random(y, seed)
    return np.append(chosen, others[~np.isin(others, chosen)])[:count]


class Margin:
    """Margin sampling, which chooses the rows whose two highest scores are closest.

    Ties are broken at random. Until two classes are known, it chooses at random.
    """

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
    """A strategy that chooses the most central row of each of the largest unlabelled clusters.

    k-means finds as many clusters as there will be labels after the round, so that enough of them
    have no label.
    """

    needs_scores = False

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def choose(self, X: Array, y: Array, scores: Array | None, count: int) -> Array:
        n_clusters = int(np.sum(y >= 0)) + count
        centres, clusters = kmeans(X, n_clusters, random_for("medoids", self._seed, n_clusters))
        sizes = np.bincount(clusters, minlength=n_clusters)
        sizes[clusters[y >= 0]] = 0
        largest = np.argsort(-sizes, kind="stable")[: min(count, np.count_nonzero(sizes))]
        medoids = []
        for cluster in largest:
            members = np.flatnonzero(clusters == cluster)
            distances = np.linalg.norm(X[members] - centres[cluster], axis=1)
            medoids.append(members[distances.argmin()])
        return _top_up(np.array(medoids, int), y, count, self._seed)


class Suggest:
    """The strategy of `lsgc suggest`. It uses lsgc's own classifier, whatever the method is.

    Its space covers all fitted rows, but it chooses only among those at the positions `pool`. The X
    and y that `choose` gets hold just those rows.
    """

    needs_scores = False

    def __init__(self, rows: PreprocessedRows, pool: Array, seed: int) -> None:
        space = shared_space(rows)
        self._pool = pool
        self._seed = seed
        self._model = LSGCClassifier().share(space)
        self._suggester = Suggester(space, seed)
        self._in_pool = np.isin(np.arange(rows.n_fitted), pool)

    def choose(self, X: Array, y: Array, scores: Array | None, count: int) -> Array:
        labels = np.full(len(self._in_pool), -1)
        labels[self._pool] = y
        if len(np.unique(y[y >= 0])) > 1:
            uncertainty = class_uncertainty(self._model.relabel(labels))
        else:
            uncertainty = np.ones(len(labels))
        chosen = self._suggester.choose(count, labels >= 0, uncertainty, among=self._in_pool)
        return _top_up(np.searchsorted(self._pool, chosen), y, count, self._seed)


RANDOM = "random"
"""The name of random sampling. It needs no class, since the splitter draws rows at random."""
STRATEGIES: dict[str, Callable[[PreprocessedRows, Array, int], Strategy]] = {
    "margin": lambda rows, pool, seed: Margin(seed),
    "medoids": lambda rows, pool, seed: Medoids(seed),
    "suggest": Suggest,
}
"""For each other built-in name, a function that makes the strategy from (rows, pool, seed)."""
