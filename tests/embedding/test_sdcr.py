"""The paper's notation: X has a centred sample in each column."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.linalg import inv, norm, svd
from scipy.linalg import sqrtm
from scipy.optimize import brentq

from lsgc_cli import SDCRDAGE
from lsgc_cli.datasets.synthetic import ring_of_classes
from lsgc_cli.embedding.base import MAX_ROWS
from lsgc_cli.embedding.graphs import class_laplacians
from lsgc_cli.embedding.sdcr import graph_matrix

ALPHA, CUT = 100, 0.1


@pytest.fixture(scope="module")
def p():
    rows, y = ring_of_classes(60)
    X = (rows - rows.mean(axis=0)).T
    L = graph_matrix(*class_laplacians(rows, y, 5), mu=10)
    M = np.eye(60) + ALPHA * L
    Y, t = X @ inv(M), np.trace(M)
    tau = CUT * norm(Y, 2)
    model = SDCRDAGE(alpha=ALPHA, cut=CUT).fit(rows, y)
    beta = t * (tau**2 / 2) ** (2 / 3)
    return SimpleNamespace(rows=rows, X=X, L=L, M=M, Y=Y, t=t, tau=tau, beta=beta, model=model)


def penalty(p, D, A):
    return p.beta * (norm(A, axis=1).sum() + norm(D) ** 2)


def objective(p, D, A):
    return norm(p.X - D @ A) ** 2 + ALPHA * np.trace(D @ A @ p.L @ A.T @ D.T) + penalty(p, D, A)


def bound(p, D, A):
    constant = np.trace(p.X.T @ p.X @ (np.eye(len(p.M)) - inv(p.M)))
    return p.t * norm(p.Y - D @ A) ** 2 + penalty(p, D, A) + constant


def test_theorem_1_the_bound_is_never_below_the_objective(p, rng):
    assert np.linalg.eigvalsh(p.L).min() > 0
    pairs = [(rng.normal(size=(50, 6)) * s, rng.normal(size=(6, 60))) for s in (0, 0.01, 1, 100)]
    for D, A in [*pairs, (p.model.dictionary_.T, p.model.codes_.T), (p.Y, np.eye(60))]:
        assert bound(p, D, A) >= objective(p, D, A) * (1 - 1e-12)


def test_theorem_2_the_constant_term_in_square_roots(p):
    root = sqrtm(p.L)
    np.testing.assert_allclose(np.eye(60) - inv(p.M), ALPHA * root @ inv(p.M) @ root, atol=1e-8)


def test_theorem_3_the_bound_falls_at_every_iteration(p):
    history = p.model.objective_
    assert len(history) > 3 and (np.diff(history) <= 0).all()
    assert history[-1] == pytest.approx(bound(p, p.model.dictionary_.T, p.model.codes_.T))


def test_theorem_4_y_from_two_decompositions(p):
    U, sigma, Vt = svd(p.X, full_matrices=False)
    B, theta, Qt = svd(p.M @ Vt.T, full_matrices=False)
    np.testing.assert_allclose(p.Y @ B, U * sigma @ Qt.T / theta, atol=1e-8)


def test_the_diagonal_iteration_equals_the_papers_matrix_updates(p):
    P, s, Vt = svd(p.Y, full_matrices=False)
    a = np.cbrt(2 * s**2)
    D, A, ridge = P * (s / a), a[:, None] * Vt, p.beta / p.t * np.eye(len(s))
    for expected in p.model.objective_:
        assert bound(p, D, A) == pytest.approx(expected, rel=1e-9)
        G = np.diag(np.sqrt(2 * norm(A, axis=1)))
        A = G @ inv(G @ D.T @ D @ G + ridge) @ G @ D.T @ p.Y
        D = p.Y @ A.T @ inv(A @ A.T + ridge)


def test_the_iteration_reaches_the_closed_form(p):
    weight, s = 3 * np.cbrt(p.beta**3 / 4) / p.t, svd(p.Y, compute_uv=False)
    assert 2 * (weight / 3) ** 0.75 == pytest.approx(p.tau)
    turn = (weight / 9) ** 0.75
    kept = s[s > p.tau]
    roots = [brentq(lambda z, v=v: z + weight / 3 / np.cbrt(z) - v, turn, v) for v in kept]
    found = svd(p.model.codes_ @ p.model.dictionary_, compute_uv=False)
    np.testing.assert_allclose(found[: len(roots)], roots, rtol=2e-3)
    # Values a little under the threshold survive as local minima.
    assert len(roots) <= p.model.n_components_ <= np.sum(s > 0.87 * p.tau)


def test_features_are_a_ridge_regression_onto_the_codes(p):
    ridge = 0.5 * norm(p.X) ** 2 / np.linalg.matrix_rank(p.X)
    W = inv(p.X @ p.X.T + ridge * np.eye(50)) @ p.X @ p.model.codes_
    np.testing.assert_allclose(p.model.transform(p.rows), p.X.T @ W, atol=1e-8)


def test_too_many_rows_are_refused(rng):
    with pytest.raises(ValueError, match="over the limit"):
        SDCRDAGE().fit(rng.random((MAX_ROWS + 1, 2)), np.arange(MAX_ROWS + 1) % 2)
