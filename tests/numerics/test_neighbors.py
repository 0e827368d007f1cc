import numpy as np
import pytest

from lsgc_cli.numerics.neighbors import _keep_best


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
