import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lsgc_cli.numerics.neighbors import Index, nearest_others


@pytest.mark.parametrize("k", [1, 8, 32])
@pytest.mark.parametrize("n_points", [40, 512, 2700])
@pytest.mark.parametrize("width", [5, 260])
def test_a_search_equals_a_stable_sort_of_all_points(rng, k, n_points, width):
    # Small whole numbers with a mean of zero: ties are many, and nothing is rounded.
    half = rng.integers(-1, 2, size=(n_points // 2, width)).astype(np.float32)
    points = np.vstack([half, -half])
    expected = np.argsort(cdist(points, points, "sqeuclidean"), kind="stable")[:, :k]
    np.testing.assert_array_equal(Index(points).search(points[:21], k)[0], expected[:21])
    np.testing.assert_array_equal(Index(points).search_own(k)[0], expected)


@pytest.mark.parametrize("k", [5, 40])
def test_mostly_zero_rows_find_their_neighbours_beside_a_column_far_from_zero(rng, k):
    X = (rng.random((1100, 260)) * (rng.random((1100, 260)) < 0.1)).astype(np.float32)
    X[:, 0] += 1e6
    squares = np.sort(cdist(X, X, "sqeuclidean"))
    np.testing.assert_allclose(np.sort(Index(X).search(X, k)[1]), squares[:, :k], atol=1e-4)
    np.testing.assert_allclose(np.sort(nearest_others(X, k)[1]), squares[:, 1 : k + 1], atol=1e-4)


def test_points_may_fill_the_range_of_float32(rng):
    X = (rng.uniform(-1, 1, (50, 3)) * 3e38).astype(np.float32)
    np.testing.assert_array_equal(Index(X).search(X, 1)[0][:, 0], np.arange(50))
