import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from lsgc_cli import GraphSparseCoding, SparseCoding
from lsgc_cli.coding import graph_lasso, rsc
from lsgc_cli.numerics.rows import unit_rows


def graph_laplacian(rows):
    edges = kneighbors_graph(rows, 5)
    return laplacian(edges.maximum(edges.T)).toarray()


def assert_stationary(gradient, codes, penalty):
    assert abs(gradient).max() <= penalty + 1e-3
    np.testing.assert_allclose(
        gradient[codes != 0], penalty * np.sign(codes[codes != 0]), atol=1e-3
    )


@pytest.mark.parametrize("smoothness", [0.01, 1.0])
def test_converged_codes_are_optimal(X, smoothness):
    coder = GraphSparseCoding(
        32, alpha=0.1, smoothness=smoothness, tol=0, max_sweeps=300, random_state=0
    )
    codes, rows = coder.fit_transform(X[:200]).toarray(), unit_rows(X[:200])
    fit = (rows - codes @ coder.components_) @ coder.components_.T
    assert_stationary(fit - smoothness * graph_laplacian(rows) @ codes, codes, 0.1)


def test_the_objective_falls_and_is_the_stated_one(X):
    coder = GraphSparseCoding(32, alpha=0.1, smoothness=0.5, passes=3, random_state=0)
    codes, rows = coder.fit_transform(X).toarray(), unit_rows(X)
    fit, smooth = np.sum((rows - codes @ coder.components_) ** 2), graph_laplacian(rows) @ codes
    expected = 0.5 * fit + 0.25 * np.sum(codes * smooth) + 0.1 * abs(codes).sum()
    assert coder.objective_[-1] == pytest.approx(expected, rel=1e-4)
    assert len(coder.objective_) > 4 and (np.diff(coder.objective_) < 0).all()


def test_without_smoothness_it_is_sparse_coding(X):
    graph = GraphSparseCoding(32, smoothness=0, random_state=0).fit_transform(X)
    plain = SparseCoding(32, random_state=0).fit_transform(X)
    np.testing.assert_allclose(graph.toarray(), plain.toarray(), atol=1e-4)


def test_a_new_row_is_coded_against_its_fitted_neighbours(X):
    coder = GraphSparseCoding(32, alpha=0.1, smoothness=0.3, random_state=0).fit(X[:500])
    codes, rows = coder.transform(X[500:]).toarray(), unit_rows(X)
    near = NearestNeighbors().fit(rows[:500]).kneighbors(rows[500:], 5, return_distance=False)
    pull = (codes[:, None] - coder.codes_.toarray()[near]).sum(axis=1)
    fit = (rows[500:] - codes @ coder.components_) @ coder.components_.T
    assert_stationary(fit - 0.3 * pull, codes, 0.1)


def test_too_many_rows_by_atoms_are_refused(X, monkeypatch):
    monkeypatch.setattr(rsc, "MAX_ENTRIES", 1000)
    with pytest.raises(ValueError, match="rows × atoms"):
        GraphSparseCoding(8).fit(X)


def test_few_features_are_solved_another_way_to_the_same_codes(X, monkeypatch):
    coder = GraphSparseCoding(165, alpha=0.1, smoothness=0.5, passes=1, random_state=0)
    codes, objective = coder.fit_transform(X[:, :20]).toarray(), coder.objective_
    assert len(coder._problem().transposed_atoms) == 20
    monkeypatch.setattr(graph_lasso, "_MAX_NARROW_FEATURES", 0)
    np.testing.assert_allclose(coder.fit_transform(X[:, :20]).toarray(), codes, atol=2e-3)
    np.testing.assert_allclose(coder.objective_, objective, rtol=1e-5)
