import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lsgc_cli.numerics.neighbors import Index, _keep_best, nearest_others


@pytest.mark.parametrize("k", [1, 8, 32])
@pytest.mark.parametrize("n_points", [40, 512, 2700])
def test_merging_chunks_equals_a_stable_sort_of_all_points(rng, k, n_points):
    products = rng.integers(60, size=(20, n_points)).astype(np.float32)
    halves = rng.integers(60, size=n_points).astype(np.float32)
    found, best = np.zeros((20, k), np.int32), np.full((20, k), np.finfo(np.float32).max)
    for first in range(0, n_points, 1024):
        chunk = slice(first, first + 1024)
        _keep_best(products[:, chunk].copy(), halves[chunk], first, found, best)
    np.testing.assert_array_equal(found, np.argsort(halves - products, kind="stable")[:, :k])


@pytest.mark.parametrize("k", [5, 40])
def test_mostly_zero_rows_find_their_neighbours_beside_a_column_far_from_zero(rng, k):
    X = (rng.random((1100, 130)) * (rng.random((1100, 130)) < 0.1)).astype(np.float32)
    X[:, 0] += 1e6
    squares = np.sort(cdist(X, X, "sqeuclidean"))
    np.testing.assert_allclose(np.sort(Index(X).search(X, k)[1]), squares[:, :k], atol=1e-4)
    np.testing.assert_allclose(np.sort(nearest_others(X, k)[1]), squares[:, 1 : k + 1], atol=1e-4)
