import numpy as np
import pytest
from scipy import sparse

from lsgc_cli.coding.walk import Walk
from lsgc_cli.labelling.representation.powers import Powers


@pytest.mark.parametrize("width", [1, 64, 150])
@pytest.mark.parametrize("density", [0, 0.005, 0.1])
def test_a_power_equals_the_dense_one_even_with_empty_rows(rng, width, density):
    matrix = Walk(sparse.random(120, 120, density, "csr", random_state=0)).transition.tocsr()
    columns = rng.normal(size=(120, width))
    expected = np.linalg.matrix_power(matrix.toarray(), 33) @ columns
    np.testing.assert_allclose(Powers(matrix).apply(columns, 33), expected, atol=1e-4)


def test_powers_that_share_a_series_equal_the_dense_ones(rng):
    matrix = Walk(sparse.random(90, 90, 0.05, "csr", random_state=0)).transition.tocsr()
    columns, exponents = rng.normal(size=(90, 20)), (0, 1, 8, 33, 2048)
    found = Powers(matrix).apply_each(columns, exponents)
    for exponent, power in zip(exponents, found, strict=True):
        expected = np.linalg.matrix_power(matrix.toarray(), exponent) @ columns
        np.testing.assert_allclose(power, expected, atol=1e-3)
