import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from lsgc_cli import LLC, LSGC, SoftAssignment, VectorQuantizer
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.neighbors import Index, nearest_others


@pytest.mark.parametrize("k", [1, 5, 50])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e7, 1), (0, 1e-30), (0, 1e30)])
def test_neighbours_are_exact_at_any_offset_and_scale(rng, k, offset, unit):
    points, queries = (rng.normal(size=(n, 6)) * unit + offset for n in (5000, 40))
    _, squares = Index(points).search(queries, k)
    expected = np.sort(cdist(queries, points, "sqeuclidean"))[:, :k]
    np.testing.assert_allclose(np.sort(squares), expected, rtol=1e-4)


def test_no_point_is_its_own_neighbour_even_among_copies():
    found, _ = nearest_others(np.zeros((20, 2)), 3)
    assert found.shape == (20, 3) and (found != np.arange(20)[:, None]).all()


def test_kmeans_ends_at_a_fixed_point_as_good_as_scikit_learns(digit, rng):
    X = digit.X[:3000]
    centres, clusters = kmeans(X, 100, rng, iterations=300)
    squares = cdist(X, centres, "sqeuclidean")
    np.testing.assert_allclose(squares[np.arange(len(X)), clusters], squares.min(1), atol=1e-2)
    np.testing.assert_allclose(centres, [X[clusters == c].mean(0) for c in range(100)], atol=1e-4)
    assert squares.min(axis=1).sum() < 1.015 * KMeans(100, random_state=0).fit(X).inertia_


@pytest.mark.parametrize(("k", "ridge"), [(3, 1e-4), (7, 1e-4), (60, 0.03), (90, 1e-4)])
def test_llc_solves_its_linear_system(X, k, ridge):
    coder = LLC(100, n_neighbors=k, ridge=ridge, random_state=0).fit(X[50:])
    for x, code in zip(X[:20], coder.transform(X[:20]).toarray(), strict=True):
        near = np.argsort(((coder.components_ - x) ** 2).sum(axis=1))[:k]
        C = (coder.components_[near] - x) @ (coder.components_[near] - x).T
        weights = np.linalg.solve(C + ridge * np.trace(C) * np.eye(k), np.ones(k))
        np.testing.assert_allclose(code[near], weights / weights.sum(), atol=1e-4)
        assert np.count_nonzero(code) == k


@pytest.mark.parametrize("k", [1, 2, 3])
def test_llc_weights_sum_to_one_on_and_among_equal_atoms(k):
    atoms = [[1, 0], [1, 0], [0, 1]]
    codes = LLC(n_neighbors=k, dictionary=atoms).fit_transform([*atoms, [5, 5]]).toarray()
    np.testing.assert_allclose(codes.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("sigma", [0.001, 0.3])
def test_soft_assignment_is_a_softmax_in_units_of_the_total_deviation(X, sigma):
    coder = SoftAssignment(32, sigma=sigma, random_state=0).fit(X)
    logits = -cdist(X, coder.components_, "sqeuclidean") / (2 * sigma**2 * X.var(axis=0).sum())
    np.testing.assert_allclose(coder.transform(X), softmax(logits, axis=1), atol=1e-5)


def test_vector_quantisation_marks_the_nearest_atom(X):
    coder = VectorQuantizer(32, random_state=0).fit(X)
    expected = np.eye(32)[cdist(X, coder.components_).argmin(axis=1)]
    np.testing.assert_array_equal(coder.transform(X).toarray(), expected)


def test_coding_needs_no_memory_that_grows_with_the_rows(X):
    coder = LSGC(LLC(64, random_state=0)).fit(X)

    def overhead(copies):
        rows = np.tile(X, (copies, 1))
        tracemalloc.start()
        size, (_, peak) = coder.transform(rows).nbytes, tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak - size, size

    overhead(1)
    extra, size = overhead(600)
    assert extra < size / 2


@pytest.mark.parametrize("threads", [1, 2])
def test_rows_find_each_other_across_blocks(rng, threads):
    points = rng.normal(size=(3500, 128)).astype(np.float32)
    with threadpool_limits(threads):
        found, squares = nearest_others(points, 4)
    distances, expected = NearestNeighbors(n_neighbors=4).fit(points).kneighbors()
    assert np.mean(found == expected) > 0.999
    np.testing.assert_allclose(squares, distances**2, rtol=1e-4)
