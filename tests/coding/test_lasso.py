import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso as Reference

from lsgc_cli import LCC, SparseCoding
from lsgc_cli.coding.base import MAX_ATOMS
from lsgc_cli.coding.lasso import Lasso
from lsgc_cli.coding.refine import update_atoms
from lsgc_cli.numerics.rows import unit_rows


def reference(x, atoms, penalties):
    """A weighted lasso is a plain one on rescaled atoms."""
    model = Reference(1 / len(x), fit_intercept=False, tol=1e-10, max_iter=10**5)
    return model.fit(atoms.T / penalties, x).coef_ / penalties


def objective(coder, X):
    X, codes = unit_rows(X), coder.transform(X).toarray()
    weights = ((X[:, None] - coder.components_) ** 2).sum(2) if isinstance(coder, LCC) else 1
    fit = 0.5 * np.sum((X - codes @ coder.components_) ** 2)
    return fit + coder.alpha * np.sum(weights * abs(codes))


def assert_optimal(coder, X):
    codes, atoms = coder.transform(X).toarray(), coder.components_
    gradient = (unit_rows(X) - codes @ atoms) @ atoms.T
    assert abs(gradient).max() <= coder.alpha + 1e-5
    np.testing.assert_allclose(
        gradient[codes != 0], coder.alpha * np.sign(codes[codes != 0]), atol=1e-5
    )


@pytest.mark.parametrize("alpha", [0.02, 0.3])
def test_sparse_codes_match_scikit_learn(X, alpha):
    coder = SparseCoding(48, alpha=alpha, random_state=0).fit(X)
    rows = unit_rows(X[:10]).astype(float)
    expected = [reference(x, coder.components_, np.full(48, alpha)) for x in rows]
    np.testing.assert_allclose(coder.transform(X[:10]).toarray(), expected, atol=2e-4)


def test_lcc_codes_match_a_general_lasso(X):
    coder = LCC(48, alpha=0.1, random_state=0).fit(X)
    atoms, rows = coder.components_, unit_rows(X[:10]).astype(float)
    expected = [reference(x, atoms, 0.1 * ((x - atoms) ** 2).sum(axis=1)) for x in rows]
    np.testing.assert_allclose(coder.transform(X[:10]).toarray(), expected, atol=2e-4)


@pytest.mark.parametrize("seed", range(25))
def test_optimality_on_random_problems_with_repeated_atoms(seed):
    rng = np.random.default_rng(seed)
    features = rng.integers(1, 30)
    atoms = unit_rows(rng.normal(rng.choice([0, 3]), size=(rng.integers(1, 200), features)))
    atoms = atoms[rng.integers(len(atoms), size=len(atoms))]
    X = rng.normal(size=(30, features))
    assert_optimal(SparseCoding(alpha=10 ** rng.uniform(-3, 0), dictionary=atoms).fit(X), X)


def test_a_tiny_penalty_with_more_atoms_than_features(X):
    assert_optimal(SparseCoding(256, alpha=0.005, random_state=0).fit(X[:, 18:34]), X[:, 18:34])


def test_codes_that_outgrow_the_factor_are_optimal(rng):
    X = rng.normal(size=(400, 200))
    coder = SparseCoding(300, alpha=0.005, passes=1, random_state=0).fit(X)
    assert coder.transform(X).getnnz(axis=1).max() > 128
    assert_optimal(coder, X)


def test_equal_atoms_share_one_coefficient():
    coder = SparseCoding(alpha=0.1, dictionary=[[1, 0], [1, 0], [0, 1]])
    first, second, third = coder.fit_transform([[0.8, 0.6]]).toarray()[0]
    assert (first + second, third) == pytest.approx((0.7, 0.5))


def test_identity_atoms_give_a_soft_threshold():
    codes = SparseCoding(alpha=0.3, dictionary=np.eye(2)).fit_transform([[1, 0]])
    assert codes.toarray()[0] == pytest.approx([0.7, 0])
    assert codes.indices.dtype == codes.indptr.dtype == np.int32


def test_the_relation_codes_each_atom_by_the_others(X):
    coder = SparseCoding(24, alpha=0.1, random_state=0).fit(X)
    for i, row in enumerate(coder.relation().toarray()):
        others = np.delete(coder.components_, i, axis=0)
        expected = reference(coder.components_[i], others, np.full(23, 0.1))
        np.testing.assert_allclose(row, np.insert(expected, i, 0), atol=2e-4)


@pytest.mark.parametrize("kind", [SparseCoding, LCC])
def test_each_pass_lowers_the_objective(X, kind):
    values = [objective(kind(32, alpha=0.1, passes=n, random_state=0).fit(X), X) for n in range(4)]
    assert (np.diff(values) < 0).all()


def test_atom_updates_converge_to_the_normal_equations(X):
    coder, rows = LCC(16, alpha=0.2, random_state=0).fit(X), unit_rows(X)
    codes, atoms = coder.transform(X), coder.components_
    for _ in range(30):
        atoms = update_atoms(atoms, rows, codes, locality=0.2)
    C = codes.toarray().astype(float)
    expected = np.linalg.solve(C.T @ C + np.diag(0.4 * abs(C).sum(0)), (C + 0.4 * abs(C)).T @ rows)
    np.testing.assert_allclose(atoms, expected, atol=1e-4)


def test_refined_sparse_atoms_stay_in_the_unit_ball(X):
    atoms = SparseCoding(32, passes=3, random_state=0).fit(X).components_
    assert np.linalg.norm(atoms, axis=1).max() <= 1 + 1e-6


def test_the_last_atom_allowed_keeps_its_index_and_one_that_would_wrap_is_refused():
    atoms = np.repeat([[1.0, 0.0], [0.0, 1.0]], [MAX_ATOMS - 1, 1], axis=0)
    lasso = Lasso(atoms)
    code = lasso.solve(lasso.correlate(lasso.atoms[-1:]), 0.25)
    assert (list(code.indices), list(code.data)) == ([MAX_ATOMS - 1], [0.75])
    with pytest.raises(ValueError, match="lasso's atoms == 8193"):
        Lasso(np.ones((2**13 + 1, 2)))


@pytest.mark.parametrize("start", ["other atoms' codes", "opposite signs", "every atom"])
def test_the_start_does_not_change_the_answer(X, rng, start):
    rows, atoms = unit_rows(X[:40]), unit_rows(X[100:200])
    lasso, other = Lasso(atoms), Lasso(unit_rows(atoms + rng.normal(0, 0.01, atoms.shape)))
    cold = lasso.solve(lasso.correlate(rows), 0.02)
    starts = {
        "other atoms' codes": other.solve(other.correlate(rows), 0.02),
        "opposite signs": -cold,
        # There are more atoms than features, so these depend on one another.
        "every atom": sparse.csr_matrix(rng.normal(size=cold.shape), dtype=np.float32),
    }
    warm = lasso.solve(lasso.correlate(rows), 0.02, starts[start])
    np.testing.assert_allclose(warm.toarray(), cold.toarray(), atol=2e-4)
