import subprocess
import sys

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import lsgc_cli
from lsgc_cli import LCC, LLC, LSGC, GraphSparseCoding, SoftAssignment, SparseCoding
from lsgc_cli.numerics.rows import dense

CODERS = [
    lsgc_cli.VectorQuantizer(12, random_state=0),
    SoftAssignment(12, random_state=0),
    LLC(12, random_state=0),
    SparseCoding(12, passes=1, random_state=0),
    LCC(12, passes=1, random_state=0),
    GraphSparseCoding(12, passes=1, random_state=0),
    LSGC(SoftAssignment(12, n_neighbors=3), random_state=0),
    LSGC(LLC(12), random_state=0),
    LSGC(SparseCoding(12), random_state=0),
]


class TaggerOfClasses(lsgc_cli.LSGCTagger):
    """The checks give each row one class, which becomes a matrix with a tag for each class."""

    def fit(self, X, y):
        self._values = np.unique(y)
        return super().fit(X, self._as_tags(y))

    def score(self, X, y):
        return super().score(X, self._as_tags(y))

    def _as_tags(self, y):
        return np.asarray(y)[:, None] == self._values


def expected_failures(estimator):
    if isinstance(estimator, lsgc_cli.LSGCClassifier):
        return {"check_classifiers_classes": "-1 marks a row without a label"}
    if isinstance(estimator, TaggerOfClasses):
        checks = "check_estimator_sparse_array", "check_estimator_sparse_matrix"
        return dict.fromkeys(checks, "they expect one prediction for each row")
    return {}


@parametrize_with_checks(
    [
        getattr(lsgc_cli, name)()
        for name in lsgc_cli.__all__
        if name[0].isupper() and name not in ("Coder", "RunError", "LSGCTagger")
    ]
    + [TaggerOfClasses(), *CODERS[-3::2]],
    expected_failed_checks=expected_failures,
)
@pytest.mark.extra
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("coder", CODERS, ids=repr)
class TestEveryCoder:
    def test_layout_and_type_do_not_change_the_codes(self, coder, digit):
        X = digit.X[:200]
        expected, frozen = dense(coder.fit_transform(X)), X.copy()
        frozen.flags.writeable = False
        for other in (np.asfortranarray(X), frozen, X.astype(np.uint8), X.astype(np.float32)):
            np.testing.assert_allclose(dense(coder.fit_transform(other)), expected, atol=2e-4)

    def test_awkward_data_gives_finite_codes(self, coder, rng):
        blobs = rng.normal(size=(60, 4)) + np.repeat([0, 1e6], 30)[:, None]
        zero_row = np.vstack([np.zeros(4), rng.normal(size=(40, 4))])
        for X in (blobs, zero_row, np.tile(np.eye(3, 4), (10, 1)), np.zeros((20, 4))):
            assert np.isfinite(dense(coder.fit(X).transform(np.vstack([X, [1e3] * 4])))).all()

    def test_a_batch_equals_its_rows(self, coder, X):
        batch = dense(coder.fit(X[:200]).transform(X[200:210]))
        rows = [dense(coder.transform(row[None]))[0] for row in X[200:210]]
        np.testing.assert_allclose(rows, batch, atol=1e-4)

    def test_threads_do_not_change_the_codes(self, coder, digit):
        alone = dense(coder.fit(digit.X[:200]).transform(digit.X))
        with threadpool_limits(2):
            np.testing.assert_array_equal(dense(coder.transform(digit.X)), alone)

    def test_linear_svc_accepts_the_codes(self, coder, X, digit):
        codes, y = coder.fit_transform(X), digit.y[: len(X)]
        assert LinearSVC().fit(codes, y).score(codes, y) > 0.5


def test_grid_search_reaches_into_the_base_coder(X, digit):
    pipeline = make_pipeline(LSGC(LLC(64, random_state=0)), LinearSVC())
    grid = {"lsgc__steps": [2, 500], "lsgc__coder__n_neighbors": [3, 10]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, digit.y[: len(X)])
    assert search.best_params_["lsgc__steps"] == 2
    assert search.best_score_ > 0.85


@pytest.mark.parametrize(
    "coder", [LLC(0), LLC(10**6), SparseCoding(alpha=-1), SoftAssignment(sigma=0), LSGC(LCC())]
)
def test_bad_parameters_are_refused(coder, X):
    with pytest.raises(ValueError, match=r"must be|has no walk"):
        coder.fit(X)


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "lsgc_cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Usage" in done.stdout
    assert "sklearn" not in done.stderr and "numba" not in done.stderr
