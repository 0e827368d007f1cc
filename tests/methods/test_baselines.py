import sys
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.semi_supervised import LabelSpreading

from lsgc_cli.methods.inputs import PreprocessedRows
from lsgc_cli.protocols.classification import Classification
from lsgc_cli.protocols.splits import draw_per_class

GRAPH = ["spreading", "laplace", "poisson"]


@pytest.fixture
def predict(need):
    def run(name, X, y, labelled, n_fitted=None, **params):
        need(name not in GRAPH[1:] or find_spec("graphlearning"), "needs the extra `peers`")
        keys = {"estimator": name, "params": params}
        method = Classification(labels=9, methods={"m": keys}).method("m")
        rows = PreprocessedRows(X, n_fitted or len(X), None, 0, 0, 0, lambda _, compute: compute())
        return method.fit(rows, method.points(None)[0], 0, labelled, y[labelled]).predict(
            np.arange(len(X))
        )

    return run


@pytest.fixture
def graph(X, need):
    need(find_spec("graphlearning"), "needs the extra `peers`")
    import graphlearning

    found = graphlearning.weightmatrix.knnsearch(X, 31, method="kdtree")
    return graphlearning.weightmatrix.knn(X, 30, knn_data=found)


@pytest.mark.parametrize("name", GRAPH)
def test_a_graph_baseline_is_its_librarys_on_its_librarys_graph(predict, graph, X, digit, name):
    import graphlearning

    y, rows = digit.y[:600], draw_per_class(digit.y[:600], 2, 0)
    if name == "spreading":
        given = np.where(np.isin(np.arange(600), rows), y, -1)
        peer = LabelSpreading(lambda *_: graph.toarray(), alpha=0.9, max_iter=999, tol=1e-9)
        expected = peer.fit(X, given).transduction_
    else:
        expected = getattr(graphlearning.ssl, name)(graph).fit_predict(rows, y[rows])
    assert np.mean(predict(name, X, y, rows, n_neighbors=30) == expected) > 0.99


@pytest.mark.parametrize("name", GRAPH)
def test_islands_copies_and_unseen_rows_get_sound_classes(predict, name):
    X, y = make_blobs(400, centers=[[0, 0], [5, 0], [50, 50], [70, 70]], random_state=0)
    X[np.flatnonzero(y == 2)[:30]] = 50
    labelled = draw_per_class(np.where(y < 3, y, -1)[:300], 3, 0)
    assert np.mean(predict(name, X, y, labelled, n_fitted=300) == y.clip(max=2)) > 0.97


def test_logistic_is_the_usual_one_on_standardised_columns_at_any_scale(predict, X, digit):
    Z, y = scale(X[:100, X[:100].std(axis=0) > 0.1]), digit.y[:100]
    unseen = np.random.default_rng(0).normal(size=(300, Z.shape[1]))
    expected = LogisticRegression().fit(Z, y).predict(unseen)
    for factor in (1, 0.05):
        found = predict("logistic", factor * np.vstack([Z, unseen]), y, np.arange(100))[100:]
        assert np.mean(found == expected) > 0.93


def test_a_missing_extra_is_named(config, lsgc, monkeypatch):
    monkeypatch.setitem(sys.modules, "graphlearning", None)
    printed = lsgc("run", config(methods={"m": {"estimator": "poisson"}}), status=2).stderr
    assert "pip install graphlearning" in printed


def test_regression_has_neighbours_and_trees(config, lsgc):
    methods = {
        "a": {"estimator": "knn"},
        "b": {"estimator": "trees", "params": {"n_estimators": 9}},
    }
    changes = {"task": "regression", "labels_per_class": None, "labels": [4, 200], "seeds": 1}
    lsgc("run", config(methods=methods, **changes))
    table = np.loadtxt("results/small/table.csv", delimiter=",", skiprows=1)
    assert (table[1, 1:] < 0.7 * table[0, 1:]).all()


def test_poisson_stops_early_where_the_labels_are_unbalanced(predict, X, digit):
    y, rows = digit.y[:600], np.arange(30)
    solvers = ({}, {"solver": "gradient_descent"}, {"solver": "conjugate_gradient"})
    default, early, exact = (predict("poisson", X, y, rows, n_neighbors=30, **s) for s in solvers)
    assert list(default) == list(early) != list(exact)


@pytest.mark.parametrize("name", GRAPH[1:])
def test_class_priors_set_the_classes_sizes(predict, rng, name):
    X = rng.normal(size=(300, 2)).astype(np.float32)
    y, labelled = (X[:, 0] > 0).astype(int), np.argsort(X[:, 0])[[10, 30, 270, 290]]
    assert predict(name, X, y, labelled, class_priors=[[0.2, 0.8]]).mean() == pytest.approx(
        0.8, abs=0.02
    )


def test_poisson_stops_early_where_many_rows_are_copies(predict, rng):
    X = np.vstack([rng.normal(size=(300, 2)), np.tile([0.0, 1.5], (200, 1))]).astype(np.float32)
    y, labelled = (X[:, 0] > 1).astype(int), np.argsort(X[:, 0])[[10, 100, 400, 460, 490, 495]]
    default, iterated, exact = (
        predict("poisson", X, y, labelled, **solver)
        for solver in ({}, {"solver": "gradient_descent"}, {"solver": "conjugate_gradient"})
    )
    assert (default == iterated).all() and (default != exact).any()


def test_poisson_ranks_the_rows_of_two_classes_as_its_library_does(graph, X, digit):
    import graphlearning

    y = digit.y[:600] % 2
    labelled = draw_per_class(y, 5, 0)
    keys = {"estimator": "poisson", "params": {"n_neighbors": 30}}
    method = Classification(labels=9, methods={"m": keys}).method("m")
    rows = PreprocessedRows(X, 600, None, 0, 0, 0, lambda _, compute: compute())
    model = method.fit(rows, method.points(None)[0], 0, labelled, y[labelled])
    theirs = graphlearning.ssl.poisson(graph).fit(labelled, y[labelled])
    assert np.corrcoef(model.score(np.arange(600)).values[:, 1], theirs[:, 1])[0, 1] > 0.999
