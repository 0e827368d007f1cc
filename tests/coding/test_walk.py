import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from lsgc_cli import LLC, LSGC, SoftAssignment, SparseCoding
from lsgc_cli.coding.diffusion import diffusion_kernel, relative_residual
from lsgc_cli.coding.walk import Walk, condense, spread


def walked(relation, local, steps):
    walk = Walk(sparse.csr_matrix(relation))
    return spread(walk.enter(np.atleast_2d(local)), walk.power(steps), normalize=False)


def plain_walk(relation, local, steps):
    relation = (relation + relation.T) / 2
    degrees = relation.sum(axis=1)
    first = local / np.sqrt(local.sum(axis=1, keepdims=True) * (degrees + local))
    transition = relation / np.sqrt(np.outer(degrees, degrees))
    return first @ np.linalg.matrix_power(transition, steps - 1)


def test_a_worked_example():
    R, local = [[0, 2, 0], [0, 0, 1], [0, 3, 0]], [0.5, 0.5, 0]
    expected = [[0.408248, 0.267261, 0], [0.154303, 0.235702, 0.218218]]
    expected += [[0.136083, 0.267261, 0.192450]]
    np.testing.assert_allclose([walked(R, local, t)[0] for t in (1, 2, 3)], expected, atol=1e-6)


def test_a_worked_example_with_signs():
    R, local = [[0, 0.6, -0.2], [0.6, 0, 0], [-0.2, 0, 0]], [0.8, 0, -0.2]
    expected = [[0.632456, 0, -0.316228], [0.158114, 0.547723, -0.316228]]
    expected += [[0.632456, 0.136931, -0.079057]]
    np.testing.assert_allclose([walked(R, local, t)[0] for t in (1, 2, 3)], expected, atol=1e-6)


def test_the_signed_walk_is_the_papers_walk_on_twice_the_atoms(rng):
    R, local = rng.normal(size=(8, 8)) * (1 - np.eye(8)), rng.normal(size=(3, 8))
    plus, minus = R.clip(0), (-R).clip(0)
    doubled = np.block([[plus, minus], [minus, plus]])
    halves = np.hsplit(plain_walk(doubled, np.hstack([local, -local]).clip(0), 4), 2)
    np.testing.assert_allclose(walked(R, local, 4), halves[0] - halves[1], atol=1e-6)


def test_dense_soft_assignment_walks_without_self_loops(X):
    model = LSGC(SoftAssignment(32, sigma=0.3, random_state=0), 5, normalize=False).fit(X)
    atoms, width = model.components_, 2 * 0.3**2 * X.var(axis=0).sum()
    R, local = (np.exp(-cdist(rows, atoms, "sqeuclidean") / width) for rows in (atoms, X))
    np.testing.assert_allclose(model.transform(X), plain_walk(R - np.eye(32), local, 5), atol=1e-6)


def test_a_lone_atom_and_a_zero_code_give_zeros():
    R = [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert not walked(R, [[0, 0, 1], [0, 0, 0]], 2).any()


@pytest.mark.parametrize(
    "coder", [SoftAssignment(sigma=0.05, n_neighbors=5), LLC(), SparseCoding()], ids=repr
)
def test_codes_have_unit_length(X, coder):
    codes = LSGC(coder.set_params(n_atoms=64), random_state=0).fit_transform(X)
    np.testing.assert_allclose(np.linalg.norm(codes, axis=1), 1, atol=1e-5)


def test_lemma_1_the_kernel_approaches_the_exact_diffusion(rng):
    atoms, pair = rng.random((400, 2)), np.array([[0.4, 0.45], [0.6, 0.55]])
    model = LSGC(SoftAssignment(sigma=0.5, dictionary=atoms), 3, normalize=False).fit(atoms)
    first, second = model.transform(pair)
    exact = diffusion_kernel(atoms, pair, model.coder_.bandwidth_, 3)
    assert first @ second == pytest.approx(exact, rel=0.01)


def test_theorem_1_the_relative_residual_falls_as_one_over_the_atoms(rng):
    X, pair = rng.random((2000, 2)), np.array([[0.4, 0.45], [0.6, 0.55]])
    sizes = [32, 64, 128, 256, 512]
    residuals = [
        np.mean([abs(relative_residual(X, rng.random((K, 2)), pair, 0.5, 8)) for _ in range(10)])
        for K in sizes
    ]
    assert np.polyfit(np.log(sizes), np.log(residuals), 1)[0] == pytest.approx(-1, abs=0.2)


@pytest.mark.parametrize("sigma", [0.03, 0.1, 0.6])
def test_dense_codes_walk_as_sparse_ones_do_however_small_their_entries(X, sigma):
    coder = SoftAssignment(64, sigma=sigma, random_state=0).fit(X)
    walk, local = Walk(coder.relation()), coder.local(X)
    firsts = walk.enter(local), walk.enter(sparse.csr_matrix(local))
    assert not sparse.issparse(firsts[0])
    np.testing.assert_allclose(*(spread(first, walk.power(4)) for first in firsts), atol=1e-6)


@pytest.mark.parametrize("coder", [SoftAssignment(64), LLC(64), SparseCoding(64, alpha=0.1)])
def test_condensed_codes_are_narrower_and_have_the_same_inner_products(X, coder):
    coder.set_params(random_state=0).fit(X)
    walk = Walk(coder.relation())
    first, power = walk.enter(coder.local(X[:100])), walk.power(40)
    whole, condensed = spread(first, power), spread(first, condense(power))
    assert condensed.shape[1] < 48
    np.testing.assert_allclose(condensed @ condensed.T, whole @ whole.T, atol=1e-5)


def test_condensing_keeps_a_zero_code_zero():
    power = np.outer([1, 0, 1e-200, -2], np.ones(4))
    np.testing.assert_allclose(condense(power), 2 * power[:, :1])
