"""What configs/suite does not measure of `LSGCClassifier`: estimates, weights, new data, time."""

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
LABELS = (1, 5, 20)
_SEEDS = 20
_ESTIMATE_SEEDS = {"banking77": 3, "digit": 5, "usps": 0, "letter": 0, "mnist": 0}
"""10 for the suite's other sets. The largest pictures are left out, for time."""
_NEIGHBORS = 10


def _neighbor_graph(Z: Array) -> Matrix:
    edges = kneighbors_graph(Z, _NEIGHBORS)
    return edges.maximum(edges.T)


def _gaussian_graph(Z: Array) -> Matrix:
    """Letter's repeated rows would give graphlearning a bandwidth of zero."""
    jitter = np.random.default_rng(0).normal(0, 1e-6, Z.shape)
    return graphlearning.weightmatrix.knn(Z + jitter, _NEIGHBORS)


def _spread(graph: Matrix, given: Array) -> Array:
    """Its defaults spread a label over too few steps for so few labels."""
    model = LabelSpreading(lambda *_: graph, alpha=0.99, max_iter=300)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(np.zeros((len(given), 1)), given).transduction_


def _learn(kind: Any) -> Callable[[Matrix, Array], Array]:
    def predict(graph: Matrix, given: Array) -> Array:
        rows = np.flatnonzero(given >= 0)
        return kind(graph).fit_predict(rows, given[rows])

    return predict


def _poisson(graph: Matrix) -> Any:
    """The default solver, which is the better, needs a connected graph."""
    connected = connected_components(graph)[0] == 1
    solver = "conjugate_gradient" if connected else "gradient_descent"
    return graphlearning.ssl.poisson(graph, solver=solver)


PEERS = {
    "LabelSpreading": (_neighbor_graph, _spread),
    "Laplace": (_gaussian_graph, _learn(graphlearning.ssl.laplace)),
    "Poisson": (_gaussian_graph, _learn(_poisson)),
}


def _split(y: Array, per_class: int, seed: int) -> Array:
    given, rows = np.full(len(y), -1), draw_per_class(y, per_class, seed)
    given[rows] = y[rows]
    return given


def _features(X: Array) -> Array:
    return Features(X, generator(seed_for("dictionary", 0)))(X).astype(np.float64)


def _suite_labels(config: Config, seeds: int) -> tuple[Dataset, list[Array]]:
    """A config's data as it is loaded, and the labels of its last table row for the first seeds."""
    data = config.dataset.load(DATA_DIR)
    task: Any = config.task
    drawn = [task.splitter.draw_rows(data, seed) for seed in range(seeds)]
    return data, [np.where(np.isin(np.arange(len(data.y)), rows), data.y, -1) for rows in drawn]


def estimates(threads: int) -> Measurements:
    """The true, estimated and validated error in percent, and the estimate's miss in one trial."""
    paths = sorted((CONFIGS / "suite").glob("*.yaml"))
    for config in (config for path in paths for config in Config.load_all(path)):
        labels, name = config.title.split("/")
        if not (seeds := _ESTIMATE_SEEDS.get(name, 10)):
            continue
        data, trials = _suite_labels(config, seeds)
        # A random draw can miss the rarer of two classes, and leave nothing to learn.
        trials = [given for given in trials if len(set(given[given >= 0])) > 1]
        model, found = LSGCClassifier(random_state=0).prepare(data.X), []
        for given in trials:
            true = np.mean((model.relabel(given).transduction_ != data.y)[given < 0])
            estimated = model.estimated_error_
            found.append([true, estimated, model.validation_error_, abs(estimated - true)])
        means = zip(
            ("true", "estimated", "validated", "miss"), 100 * np.mean(found, 0), strict=True
        )
        yield {"dataset": name, "labels": labels, "seeds": len(trials)} | dict(means)


def balanced(threads: int) -> Measurements:
    """Balanced error in percent on mammography, beside weighted logistic regression."""
    data = load("mammography")
    X, y = data.X, data.y
    model, Z = LSGCClassifier(random_state=0, class_weight="balanced").prepare(X), scale(X)
    for labels, extra in (("5 per class", 0), ("50 random", 50), ("200 random", 200)):
        found = []
        for seed in range(_SEEDS):
            # A random draw also gets a row of each class, which it would often miss.
            given = _split(y, 1 if extra else 5, seed)
            rows = np.random.default_rng(seed).permutation(len(y))[:extra]
            given[rows] = y[rows]
            known = given >= 0
            peer = LogisticRegression(class_weight="balanced").fit(Z[known], y[known])
            guesses = model.relabel(given).transduction_, peer.predict(Z)
            found.append([1 - balanced_accuracy_score(y[~known], g[~known]) for g in guesses])
        ours, theirs = 100 * np.mean(found, axis=0)
        yield {"labels": labels, "lsgc": ours, "logistic": theirs}


def unseen(threads: int) -> Measurements:
    """Error in percent on tables that played no part in development, beside extra trees."""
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
            found = []
            for seed in range(_SEEDS):
                given = _split(y, count, seed)
                known = given >= 0
                peer = ExtraTreesClassifier(300, random_state=seed).fit(X[known], y[known])
                guesses = model.relabel(given).transduction_, peer.predict(X)
                found.append([np.mean(g[~known] != y[~known]) for g in guesses])
            ours, theirs = 100 * np.mean(found, axis=0)
            yield {"dataset": name, "labels": count, "lsgc": ours, "trees": theirs}


def times(threads: int) -> Measurements:
    """Seconds from rows to labels. Ours include making the features; the peers' do not."""
    for name in DATASETS:
        X, y = load(name).X, load(name).y
        Z = _features(X)
        graphs = {build: timed(build, Z) for build in (_neighbor_graph, _gaussian_graph)}
        for count in LABELS:
            given = _split(y, count, 0)
            fitting, model = timed(LSGCClassifier(random_state=0).fit, X, given)
            row = {"dataset": name, "labels": count, "lsgc": fitting + timed(model.predict, X)[0]}
            for peer, (build, fit) in PEERS.items():
                row[peer] = graphs[build][0] + timed(fit, graphs[build][1], given)[0]
            yield row
