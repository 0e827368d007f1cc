import numpy as np
import pytest
from scipy.linalg import solve_triangular

from lsgc_cli.numerics import lanes, panels, triangular
from lsgc_cli.numerics.compute import kernel
from lsgc_cli.numerics.products import Products, is_mostly_blank
from lsgc_cli.numerics.rows import product, to_csr


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("columns", [1, 16, 37])
def test_panels_hold_the_matrix_on_whole_cache_lines(rng, columns):
    matrix = normal(rng, 5, columns)
    stored = panels.to_panels(matrix)
    assert stored.ctypes.data % 64 == 0 and np.count_nonzero(stored) == matrix.size
    np.testing.assert_array_equal(panels.from_panels(stored, columns), matrix)


@pytest.mark.parametrize("width", [3, 64, 100])
@pytest.mark.parametrize("n_rows", [0, 7])
def test_subtracting_rows_matches_numpy(rng, width, n_rows):
    table = panels.padded(normal(rng, 10, width))
    rows, weights, vector = rng.integers(10, size=n_rows), normal(rng, n_rows), table[0].copy()
    kernel(panels.subtract_rows)(vector, table, rows, weights)
    np.testing.assert_allclose(vector, table[0] - weights @ table[rows], atol=1e-5)


@pytest.mark.parametrize("filled", [0, 0.1, 1])
def test_products_are_the_same_however_many_blanks_the_rows_have(rng, filled):
    X, points = normal(rng, 1100, 130) * (rng.random((1100, 130)) < filled), normal(rng, 70, 130)
    blanks = normal(rng, 130)
    assert is_mostly_blank(X + blanks, blanks) == (filled < 1)
    np.testing.assert_allclose(Products(points).of(X), X @ points.T, atol=1e-4)
    shifted = Products(points, blanks).of(X + blanks)
    np.testing.assert_allclose(shifted, (X + blanks) @ points.T, atol=1e-4)
    np.testing.assert_allclose(product(to_csr(X), points.T), X @ points.T, atol=1e-4)
    assert to_csr(X).nnz == np.count_nonzero(X)
    np.testing.assert_array_equal(to_csr(X).toarray(), X)


@pytest.mark.parametrize("size", range(1, 10))
def test_triangular_systems_match_scipy(rng, size):
    U, right = rng.normal(size=(9, 12)) + 5 * np.eye(9, 12), rng.normal(size=size)
    x, reciprocals = np.empty(size), 1 / U.diagonal()
    kernel(triangular.solve_upper)(U, reciprocals, size, right, x)
    np.testing.assert_allclose(x, solve_triangular(U[:size, :size], right))
    several = rng.normal(size=(size, lanes.WIDTH_64))
    kernel(triangular.solve_transposed)(U, reciprocals, size, X := several.copy())
    np.testing.assert_allclose(X, solve_triangular(U[:size, :size], several, trans="T"))
