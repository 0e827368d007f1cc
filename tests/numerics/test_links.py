import numpy as np
import pytest
from scipy import sparse

from lsgc_cli.errors import InputError
from lsgc_cli.numerics import links
from lsgc_cli.numerics.links import as_links, link_matrix, propagation_matrix, rescaled


def test_a_link_counts_once_with_its_greatest_weight_and_never_to_its_own_row():
    sources, targets, weights = np.transpose(
        [(0, 1, 2), (1, 0, 3), (0, 1, 1), (2, 2, 5), (1, 3, 0)]
    )
    matrix = link_matrix(sources, targets, weights, 4)
    assert matrix.nnz == 2 and matrix[0, 1] == matrix[1, 0] == 3


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.coo_array, sparse.lil_array])
def test_one_direction_in_any_form_gives_the_same_links(form, rng):
    upper = np.triu(rng.random((9, 9)) < 0.3, 1)
    assert np.array_equal(as_links(form(upper), 9).toarray(), upper | upper.T)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 5)), r"shape \(3, 3\).*has shape \(2, 5\)"),
        (np.diag([1.0, -1], 1), r"links\[1, 2\] is negative"),
        (np.diag([1.0, np.nan], 1), "NaN"),
    ],
)
def test_a_faulty_matrix_is_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        as_links(matrix, 3)


def test_repeated_entries_of_a_matrix_add_up_as_in_scipy():
    matrix = sparse.coo_array((np.full(2, 200, np.uint8), ([0, 0], [1, 1])), (2, 2))
    assert as_links(matrix, 2)[1, 0] == 400 and matrix.nnz == 2


def test_too_many_links_are_refused(monkeypatch):
    monkeypatch.setattr(links, "MAX_LINKS", 5)
    with pytest.raises(InputError, match="over the limit of 5"):
        as_links(np.ones((4, 4)), 4)


def test_the_propagation_matrix_follows_its_formula(rng):
    A = as_links(rng.random((8, 8)) * (rng.random((8, 8)) < 0.2), 8)
    looped = A.toarray() + np.eye(8)
    scale = np.diag(looped.sum(axis=1) ** -0.5)
    assert propagation_matrix(A).toarray() == pytest.approx(scale @ looped @ scale)


@pytest.mark.parametrize("unit", [1e-300, 1, 5e307])
def test_rescaling_removes_the_unit(unit):
    A = as_links(np.diag([1, 3.0], 1) * unit, 3)
    assert sorted(rescaled(A).data) == pytest.approx([1 / 3, 1 / 3, 1, 1])
