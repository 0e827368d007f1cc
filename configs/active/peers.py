"""Others' ways of choosing rows, as strategies.

They need `pip install scikit-activeml graphlearning annoy`.
Each gets the features in which lsgc's own classifier measures distances.
"""

import warnings

import graphlearning
import numpy as np
from numpy.typing import NDArray
from skactiveml import pool
from sklearn.cluster import KMeans

from lsgc_cli import LSGCClassifier

NEIGHBORS = 10


def features_of(X: NDArray, seed: int | None) -> NDArray:
    return LSGCClassifier(random_state=seed).prepare(X).space_.rows.distance_features


class TypiClust:
    """The densest rows of k-means clusters without labels (Hacohen, Dekel and Weinshall, 2022)."""

    needs_scores = False

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state, self.features = random_state, None
        self.strategy = pool.TypiClust(missing_label=-1, random_state=random_state)

    def choose(self, X: NDArray, y: NDArray, scores: None, count: int) -> NDArray:
        if self.features is None:
            self.features = features_of(X, self.random_state)
        return self.strategy.query(self.features, y, batch_size=count)


class GraphLearning:
    """An acquisition function of `graphlearning.active_learning`, on Laplace learning.

    They need labels to start from, so the first batch is of k-means medoids. The library's own
    batch is the top of one ranking, whose rows are alike; here each row updates the covariance.
    Its examples keep 50 eigenvectors, which are too few for many classes.
    """

    needs_scores = False

    def __init__(self, rule: str, eigenvectors: int = 50, random_state: int | None = None) -> None:
        self.rule = getattr(graphlearning.active_learning, rule)
        self.eigenvectors, self.random_state, self.function = eigenvectors, random_state, None

    def choose(self, X: NDArray, y: NDArray, scores: None, count: int) -> NDArray:
        labelled = np.flatnonzero(y >= 0)
        if self.function is None:
            features = features_of(X, self.random_state)
            self.prepare(features)
            first = labelled if len(labelled) else self.medoids(features, count)
            self.function.update(first, None)
            if not len(labelled):
                return first
        spread, chosen = self.laplace(labelled, y[labelled]), []
        for _ in range(count):
            candidates = np.setdiff1d(np.flatnonzero(y < 0), chosen)
            chosen.append(candidates[self.function.compute(spread, candidates).argmax()])
            self.function.update(np.array(chosen[-1:]), None)
        return np.array(chosen)

    def prepare(self, features: NDArray) -> None:
        # Repeated rows would give a bandwidth of zero.
        jitter = np.random.default_rng(0).normal(0, 1e-6, features.shape)
        self.weights = graphlearning.weightmatrix.knn(features + jitter, NEIGHBORS)
        values, vectors = graphlearning.graph(self.weights).eigen_decomp(
            normalization="normalized", k=self.eigenvectors
        )
        self.function = self.rule(C=np.diag(1 / (np.maximum(values, 0) + 1e-11)), V=vectors)

    def medoids(self, features: NDArray, count: int) -> NDArray:
        distances = KMeans(count, random_state=self.random_state).fit_transform(features)
        nearest = []
        for column in distances.T:
            nearest.append(column.argmin())
            distances[nearest[-1]] = np.inf
        return np.array(nearest)

    def laplace(self, labelled: NDArray, labels: NDArray) -> NDArray:
        classes, class_index = np.unique(labels, return_inverse=True)
        with warnings.catch_warnings(action="ignore"):
            scores = graphlearning.ssl.laplace(self.weights, tau=1e-6).fit(labelled, class_index)
        if len(classes) == 1:  # A margin needs a second class.
            scores = np.pad(scores, ((0, 0), (0, 1)))
        return np.nan_to_num(scores)
