"""The forms and scales in which rows may come."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine, make_blobs

from lsgc_cli import LSGCClassifier
from lsgc_cli.numerics.units import outlying_rows


def fit(X, y, every=8):
    return LSGCClassifier(random_state=0).fit(X, np.where(np.arange(len(y)) % every, -1, y))


def documents(rng, n_rows=300, n_words=2000):
    """Word counts of two topics, each with 100 words of its own, in texts of any length."""
    y = rng.integers(2, size=n_rows)
    rows = np.repeat(np.arange(n_rows), rng.integers(10, 200, n_rows))
    topical = 100 * (1 + y[rows]) + rng.integers(100, size=len(rows))
    words = np.where(rng.random(len(rows)) < 0.2, topical, rng.zipf(1.2, len(rows)) % n_words)
    return sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n_rows, n_words)), y


@pytest.mark.parametrize("form", [sparse.coo_array, lambda X: X.toarray().astype(np.uint8)])
def test_word_counts_give_the_same_labels_in_any_form(form, rng):
    X, y = documents(rng)
    first, second = fit(X, y, every=30), fit(form(X), y, every=30)
    assert np.mean(first.transduction_ == y) > 0.9
    np.testing.assert_allclose(first.confidence_, second.confidence_, atol=1e-3)
    np.testing.assert_allclose(first.predict_proba(2 * X), second.predict_proba(2 * X), atol=1e-3)


def test_a_sparse_matrix_is_never_made_dense(rng):
    X, y = documents(rng, n_rows=600, n_words=200_000)
    fit(X[:40, :500], y[:40], every=2)  # Compiling takes memory too.
    tracemalloc.start()
    model = fit(X, y, every=30)
    accuracy, peak = model.score(2 * X, y), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy > 0.9 and peak < np.prod(X.shape) * 8 / 4


def test_a_frame_may_have_categories_dates_and_gaps(rng):
    y = rng.integers(2, size=200)
    frame = pd.DataFrame(
        {
            "colour": np.array(["red", "blue"])[y],
            "size": np.where(rng.random(200) < 0.1, np.nan, rng.normal(size=200)),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(99, size=200), "D"),
        }
    )
    model = fit(frame, y)
    assert (model.transduction_ == y).all() and list(model.feature_names_in_) == list(frame)
    new = frame[:3].assign(colour=["blue", "red", "green"], size=0.1)
    assert list(model.predict(new)[:2]) == [1, 0]


def test_a_frame_of_numbers_equals_its_array():
    frame, y = load_wine(return_X_y=True, as_frame=True)
    model = fit(frame, y)
    assert model.encoder_ is None
    np.testing.assert_array_equal(model.confidence_, fit(frame.to_numpy(), y).confidence_)


@pytest.mark.parametrize("dtype", ["float64", "Float64"])
def test_a_gap_in_a_new_frame_gets_the_median_even_if_no_fitted_row_had_one(dtype):
    frame, y = load_wine(return_X_y=True, as_frame=True)
    model, new = fit(frame, y), frame[::20].assign(proline=np.nan).astype(dtype)
    expected = model.predict_proba(frame[::20].assign(proline=frame["proline"].median()))
    np.testing.assert_array_equal(model.predict_proba(new), expected)
    assert new["proline"].isna().all()


@pytest.mark.parametrize("n_columns", [4, 200])
@pytest.mark.parametrize("scale", [1e160, 1e-170])
def test_the_scale_of_the_values_does_not_matter(scale, n_columns):
    X, y = make_blobs(120, n_columns, cluster_std=3, random_state=0)
    model, plain = fit(X * scale, y), fit(X, y)
    np.testing.assert_allclose(model.confidence_, plain.confidence_, atol=0.01)
    np.testing.assert_array_equal(model.predict((X + 0.01) * scale), plain.predict(X + 0.01))


@pytest.mark.parametrize("label", [-1, 0])
@pytest.mark.parametrize("value", [-9999, 9.97e36, 1e300])
def test_an_outlying_row_changes_no_other_label(value, label):
    X, y = make_blobs(150, 4, cluster_std=4, random_state=0)
    given = np.where(np.arange(150) % 8, -1, y)
    model = fit(np.insert(X, 70, value, axis=0), np.insert(given, 70, label), every=1)
    assert np.flatnonzero(model.outlying_).tolist() == [70]
    np.testing.assert_allclose(np.delete(model.confidence_, 70), fit(X, y).confidence_, atol=1e-4)
    assert model.confidence_[70] == pytest.approx(1 / 3 if label < 0 else 1, abs=0.02)


def test_long_tails_and_rare_classes_are_not_outlying(rng):
    assert not outlying_rows(rng.lognormal(size=(2000, 10))).any()
    assert not outlying_rows(
        make_blobs([180, 180, 12], centers=30 * np.eye(3), random_state=0)[0]
    ).any()


def test_a_class_that_lies_far_out_is_still_learnt():
    centres = [[0, 0], [5, 0], [1e5, 1e5]]
    X, y = make_blobs([96, 96, 16], centers=centres, shuffle=False, random_state=0)
    model = fit(X, y)
    assert np.mean(model.transduction_ == y) > 0.95 and model.confidence_[y == 2].min() > 0.5


@pytest.mark.parametrize("factor", [1e-3, 1e20, 1e300])
def test_new_rows_in_other_units_get_a_warning_and_low_confidence(factor, rng):
    y = rng.integers(3, size=200)
    X = rng.normal([40, 17, 3700], [2, 1, 300], (200, 3)) + np.outer(y, [6, -3, 600])
    model = fit(X[:150], y[:150], every=5)
    assert model.predict_proba(X[150:]).max(axis=1).mean() > 0.85
    with pytest.warns(UserWarning, match="other units"):
        assert model.predict_proba(X[150:] * [1, 1, factor]).max(axis=1).mean() < 0.55
