import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

from lsgc_cli.methods.preprocess import preprocess
from lsgc_cli.numerics.columns import moments, principal_axes


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_moments_hold_in_any_unit(rng, unit):
    X = rng.normal(3, 2, size=(50, 3)) * [1, 0, -1]
    np.testing.assert_allclose(np.divide(moments(X * unit), unit), [X.mean(0), X.std(0)])
    np.testing.assert_allclose(moments(sparse.csr_matrix(X)), moments(X))


def test_the_steps_tfidf_and_pca_match_scikit_learn_on_unseen_rows(rng):
    X = rng.poisson(0.5, size=(60, 12)).astype(np.float32)
    expected = TfidfTransformer().fit(X[:40]).transform(X).toarray()
    np.testing.assert_allclose(preprocess(X, ["tfidf"], 40), expected, atol=1e-6)
    expected = PCA(0.8).fit(X[:40]).transform(X)
    np.testing.assert_allclose(preprocess(X, [{"pca": 0.8}], 40), expected, atol=1e-3)


def test_the_axes_of_sparse_rows_match_scikit_learn():
    X = sparse.random(80, 300, 0.05, "csr", random_state=0)
    expected = TruncatedSVD(6, random_state=0).fit(X).components_.T
    np.testing.assert_allclose(principal_axes(X, 6, rounds=5), expected, atol=1e-10)


def test_a_constant_column_has_no_deviation_though_its_mean_is_rounded():
    assert moments(np.full((100, 1), 0.1))[1] == 0
