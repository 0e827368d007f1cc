"""`LSGCClassifier` beside graph methods. The peers get its features, and its splits."""

import warnings
from collections.abc import Callable
from itertools import chain, product
from typing import Any

import graphlearning
import numpy as np
from joblib import Parallel, delayed, parallel_config
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import kneighbors_graph
from sklearn.semi_supervised import LabelSpreading

from benchmarks.common import Rows, load, timed
from lsgc_cli import LSGCClassifier
from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.features import Features
from lsgc_cli.numerics.sampling import generator, seed_for
from lsgc_cli.protocols.splits import draw_per_class

DATASETS = ("mnist", "letter", "usps", "digit", "coil20")
LABELS = (1, 5, 20)
SEEDS, DRAWS = 20, 5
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


def errors(threads: int) -> Rows:
    """Test error in percent. Ours is what ``coder: auto`` gives."""
    with parallel_config("loky", inner_max_num_threads=1):
        parts = Parallel(threads)(delayed(_errors)(name) for name in DATASETS)
    return chain.from_iterable(parts)


def _errors(name: str) -> list[dict[str, Any]]:
    X, y = load(name).X, load(name).y
    Z = _features(X)
    graphs = {build: build(Z) for build in (_neighbor_graph, _gaussian_graph)}
    found: dict[int, list[list[float]]] = {count: [] for count in LABELS}
    for draw in range(DRAWS):
        model = LSGCClassifier(random_state=seed_for("dictionary", draw))
        model.fit(X, _split(y, 1, draw))
        for count, seed in product(LABELS, range(draw, SEEDS, DRAWS)):
            given = _split(y, count, seed)
            labels = [model.relabel(given).transduction_]
            labels += [fit(graphs[build], given) for build, fit in PEERS.values()]
            found[count].append([100 * np.mean((a != y)[given < 0]) for a in labels])
    return [
        {"dataset": name, "labels": count}
        | dict(zip(("lsgc", *PEERS), np.mean(found[count], axis=0), strict=True))
        for count in LABELS
    ]


def times(threads: int) -> Rows:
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
