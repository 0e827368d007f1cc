import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.pipeline import make_pipeline

from lsgc_cli import DAGDNE, DNE, MFA, SDCRDAGE
from lsgc_cli.datasets.synthetic import ring_of_classes
from lsgc_cli.embedding.graphs import class_laplacians


@pytest.mark.parametrize("method", [MFA(2, variance=0.99), DNE(2), DAGDNE(2), SDCRDAGE(2)])
def test_two_dimensions_find_the_classes_among_louder_noise(method):
    X, y = ring_of_classes()
    model = make_pipeline(method, KNeighborsClassifier(1)).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.8


def assert_eigenvectors(model, scatter):
    values = np.linalg.eigvalsh(scatter)[::-1]
    W = model.components_
    np.testing.assert_allclose(W @ scatter @ W.T, np.diag(values[values > 0]), atol=1e-6)


def test_dne_keeps_the_negative_eigenvectors_of_the_signed_graph():
    X, y = ring_of_classes(100)
    edges = kneighbors_graph(X, 5).toarray()
    signed = np.maximum(edges, edges.T) * np.where(y[:, None] == y, 1, -1)
    assert_eigenvectors(DNE().fit(X, y), -X.T @ (np.diag(signed.sum(axis=1)) - signed) @ X)


def test_dagdne_keeps_the_positive_eigenvectors_of_the_two_graphs():
    X, y = ring_of_classes(100)
    within, between = class_laplacians(X, y, 5)
    assert not within[y[:, None] != y].any() and min(*within.diagonal(), *between.diagonal()) >= 5
    assert_eigenvectors(DAGDNE().fit(X, y), X.T @ (between - within) @ X)
