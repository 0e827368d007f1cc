import numpy as np
import pytest
from sklearn.linear_model import Ridge as ReferenceRidge
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.svm import LinearSVC

from lsgc_cli import LLC, LSGC
from lsgc_cli.methods.linear import Ridge
from lsgc_cli.methods.svm import SVM
from lsgc_cli.numerics.rows import dense, unit_rows
from lsgc_cli.protocols.metrics import matched_accuracy, nmi

# The solver's three paths.
CODERS = {"sparse": LLC(128, n_neighbors=3), "gram": LSGC(LLC(128)), "weights": LSGC(LLC(32))}


@pytest.mark.parametrize("C", [0.1, 1, 10])
@pytest.mark.parametrize("path", CODERS)
def test_the_svm_matches_liblinear(X, digit, path, C):
    codes = unit_rows(CODERS[path].set_params(random_state=0).fit_transform(X)[:150])
    y, folds, rows = digit.y[:150], np.arange(150) % 5, dense(codes).astype(float)
    svm, peer = SVM(codes, C), LinearSVC(C=C, fit_intercept=False, tol=1e-9, dual=False)
    np.testing.assert_allclose(svm.fit(y[:100]).T, peer.fit(rows[:100], y[:100]).coef_, atol=5e-3)
    expected = cross_val_predict(
        peer, rows, y, cv=PredefinedSplit(folds), method="decision_function"
    )
    np.testing.assert_allclose(svm.held_out_scores(y, folds, tol=1e-4), expected, atol=2e-3)
    np.testing.assert_allclose(svm.held_out_scores(y, folds), expected, atol=0.15)


def test_ridge_matches_a_grid_search(X, rng):
    y, folds, penalties = X[:50, 20] + rng.normal(0, 0.1, 50), np.arange(50) % 5, [0.01, 1, 100]
    search = GridSearchCV(
        ReferenceRidge(),
        {"alpha": penalties},
        cv=PredefinedSplit(folds),
        scoring="neg_mean_squared_error",
    ).fit(X[:50], y)
    ridge = Ridge(X, penalties)
    _, loss, chosen, _ = ridge.validate(y, folds)
    assert (loss, chosen["penalty"]) == (
        pytest.approx(-search.best_score_),
        search.best_params_["alpha"],
    )
    np.testing.assert_allclose(ridge.train(y, **chosen)(X), search.predict(X), atol=1e-9)


def test_nmi_divides_by_the_larger_entropy():
    assert nmi([0, 0, 1, 1], [0, 0, 1, 2]) == pytest.approx(200 / 3)


def test_accuracy_matches_clusters_one_to_one():
    assert matched_accuracy([0, 0, 0, 0, 1], [2, 2, 1, 1, 0]) == 60
