"""Measures what configs/suite does not show of `LSGCClassifier`.

That is how good its estimates of its own error are, its balanced error, its error on tables that
played no part in development, and its time beside other graph methods.
"""

import warnings
from collections.abc import Callable
from typing import Any

import graphlearning
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale
from sklearn.semi_supervised import LabelSpreading

from benchmarks.common import CONFIGS, DATA_DIR, Measurements, load, timed
from lsgc_cli import LSGCClassifier
from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.datasets.dataset import Dataset, DatasetSpec
from lsgc_cli.experiment.config import Config
from lsgc_cli.labelling.representation.features import Features
from lsgc_cli.numerics.sampling import generator, seed_for
from lsgc_cli.protocols.splits import draw_per_class

DATASETS = ("mnist", "letter", "usps", "digit", "coil20")
"""The datasets on which the methods are timed."""
LABELS = (1, 5, 20)
"""The numbers of labels per class with which they are timed."""
_SEEDS = 20
_ESTIMATE_SEEDS = 10
"""The number of seeds on which `estimates` tests each of the suite's datasets."""
_FEWER_ESTIMATE_SEEDS = {"banking77": 3, "digit": 5, "usps": 0, "letter": 0, "mnist": 0}
"""The large datasets get fewer seeds, for time. Those with 0 are left out."""
_NEIGHBORS = 10
"""The number of nearest neighbours in the peers' graphs."""


def _neighbor_graph(Z: Array) -> Matrix:
    edges = kneighbors_graph(Z, _NEIGHBORS)
    return edges.maximum(edges.T)


def _gaussian_graph(Z: Array) -> Matrix:
    """Return graphlearning's weighted graph of nearest neighbours.

    The rows are jittered, since Letter's repeated rows would give it a bandwidth of zero.
    """
    jitter = np.random.default_rng(0).normal(0, 1e-6, Z.shape)
    return graphlearning.weightmatrix.knn(Z + jitter, _NEIGHBORS)


def _label_spreading(graph: Matrix, given: Array) -> Array:
    """Run scikit-learn's label spreading, which by default spreads too little for few labels."""
    model = LabelSpreading(lambda *_: graph, alpha=0.99, max_iter=300)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(np.zeros((len(given), 1)), given).transduction_


def _graphlearning(make_model: Any) -> Callable[[Matrix, Array], Array]:
    """Return a function that fills in the labels by one of graphlearning's models."""

    def predict(graph: Matrix, given: Array) -> Array:
        rows = np.flatnonzero(given >= 0)
        return make_model(graph).fit_predict(rows, given[rows])

    return predict


def _poisson(graph: Matrix) -> Any:
    """Return Poisson learning. Its default solver is the better, but needs a connected graph."""
    connected = connected_components(graph)[0] == 1
    solver = "conjugate_gradient" if connected else "gradient_descent"
    return graphlearning.ssl.poisson(graph, solver=solver)


PEERS = {
    "LabelSpreading": (_neighbor_graph, _label_spreading),
    "Laplace": (_gaussian_graph, _graphlearning(graphlearning.ssl.laplace)),
    "Poisson": (_gaussian_graph, _graphlearning(_poisson)),
}
"""For each peer, the function that builds its graph and the one that fills in the labels."""


def _draw_labels(y: Array, per_class: int, seed: int) -> Array:
    """Return y with all but `per_class` labels of each class blanked as -1."""
    rows = draw_per_class(y, per_class, seed)
    given = np.full(len(y), -1)
    given[rows] = y[rows]
    return given


def _features(X: Array) -> Array:
    """Return the classifier's own distance features, which the peers get ready-made."""
    return Features(X, generator(seed_for("dictionary", 0)))(X).astype(np.float64)


def _suite_labels(config: Config, seeds: int) -> tuple[Dataset, list[Array]]:
    """Return a config's data, and for each of the first seeds the labels of its last table row."""
    data = config.dataset.load(DATA_DIR)
    task: Any = config.task
    drawn = [task.splitter.draw_rows(data, seed) for seed in range(seeds)]
    return data, [np.where(np.isin(np.arange(len(data.y)), rows), data.y, -1) for rows in drawn]


def estimates(threads: int) -> Measurements:
    """Yield the true, the estimated and the validated error on the suite, in percent.

    `miss` is the mean distance between the estimated and the true error of a single trial.
    """
    paths = sorted((CONFIGS / "suite").glob("*.yaml"))
    for config in (config for path in paths for config in Config.load_all(path)):
        labels, name = config.title.split("/")
        seeds = _FEWER_ESTIMATE_SEEDS.get(name, _ESTIMATE_SEEDS)
        if seeds == 0:
            continue
        data, trials = _suite_labels(config, seeds)
        # A random draw can miss the rarer of two classes, and leave nothing to learn.
        trials = [given for given in trials if len(set(given[given >= 0])) > 1]
        model = LSGCClassifier(random_state=0).prepare(data.X)
        errors = []
        for given in trials:
            true = np.mean((model.relabel(given).transduction_ != data.y)[given < 0])
            estimated = model.estimated_error_
            errors.append([true, estimated, model.validation_error_, abs(estimated - true)])
        columns = ("true", "estimated", "validated", "miss")
        means = zip(columns, 100 * np.mean(errors, axis=0), strict=True)
        yield {"dataset": name, "labels": labels, "seeds": len(trials)} | dict(means)


def balanced(threads: int) -> Measurements:
    """Yield the balanced error in percent on mammography, beside weighted logistic regression."""
    data = load("mammography")
    X, y = data.X, data.y
    model = LSGCClassifier(random_state=0, class_weight="balanced").prepare(X)
    Z = scale(X)
    for labels, n_random in (("5 per class", 0), ("50 random", 50), ("200 random", 200)):
        errors = []
        for seed in range(_SEEDS):
            # A random draw also gets a row of each class, which it would often miss.
            given = _draw_labels(y, 1 if n_random else 5, seed)
            rows = np.random.default_rng(seed).permutation(len(y))[:n_random]
            given[rows] = y[rows]
            known = given >= 0
            peer = LogisticRegression(class_weight="balanced").fit(Z[known], y[known])
            guesses = model.relabel(given).transduction_, peer.predict(Z)
            errors.append([1 - balanced_accuracy_score(y[~known], g[~known]) for g in guesses])
        ours, theirs = 100 * np.mean(errors, axis=0)
        yield {"labels": labels, "lsgc": ours, "logistic": theirs}


def unseen(threads: int) -> Measurements:
    """Yield the error in percent on tables that played no part in development, beside trees."""
    tables = {
        "wine": load_wine(return_X_y=True),
        "breast cancer": load_breast_cancer(return_X_y=True),
        "iris": load_iris(return_X_y=True),
    }
    for name in ("energy", "power", "imports"):
        data = DatasetSpec(name=name).load(DATA_DIR)
        tables[f"{name}, in thirds"] = data.X, pd.qcut(data.y, 3, labels=False)
    for name, (X, y) in tables.items():
        model = LSGCClassifier(random_state=0).prepare(X)
        for count in (1, 5):
            errors = []
            for seed in range(_SEEDS):
                given = _draw_labels(y, count, seed)
                known = given >= 0
                peer = ExtraTreesClassifier(300, random_state=seed).fit(X[known], y[known])
                guesses = model.relabel(given).transduction_, peer.predict(X)
                errors.append([np.mean(g[~known] != y[~known]) for g in guesses])
            ours, theirs = 100 * np.mean(errors, axis=0)
            yield {"dataset": name, "labels": count, "lsgc": ours, "trees": theirs}


def times(threads: int) -> Measurements:
    """Yield the seconds from rows to labels. Ours include the features, and the peers' do not."""
    for name in DATASETS:
        X, y = load(name).X, load(name).y
        Z = _features(X)
        graphs = {build: timed(build, Z) for build in (_neighbor_graph, _gaussian_graph)}
        for count in LABELS:
            given = _draw_labels(y, count, 0)
            fit_seconds, model = timed(LSGCClassifier(random_state=0).fit, X, given)
            predict_seconds, _ = timed(model.predict, X)
            row = {"dataset": name, "labels": count, "lsgc": fit_seconds + predict_seconds}
            for peer, (build, fill_in) in PEERS.items():
                graph_seconds, graph = graphs[build]
                fill_seconds, _ = timed(fill_in, graph, given)
                row[peer] = graph_seconds + fill_seconds
            yield row
