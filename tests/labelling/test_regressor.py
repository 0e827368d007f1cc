import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import check_grad
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from lsgc_cli import LSGCRegressor
from lsgc_cli.datasets.synthetic import spiral
from lsgc_cli.labelling.numbers.process import MaternProcess


def first(y, count):
    return np.where(np.arange(len(y)) < count, y, np.nan)


@pytest.fixture
def process(rng):
    Z = rng.normal(size=(30, 4))
    y = np.sin(Z[:, 0]) + 0.1 * rng.normal(size=30)
    return MaternProcess(Z, y, np.array([0, 1, 2, 2])), Z, y


def test_the_process_is_scikit_learns_at_the_same_hyperparameters(process, rng):
    ours, Z, y = process
    kernel = ours._matern_variance * kernels.Matern(np.sqrt(5) / ours._input_factors, nu=2.5) + 1
    kernel += ours._linear_variance * kernels.DotProduct(0) + kernels.WhiteKernel(
        ours._noise_variance
    )
    theirs, new = GaussianProcessRegressor(kernel, optimizer=None), rng.normal(size=(5, 4))
    mean, deviation = theirs.fit(Z, y).predict(new, return_std=True)
    np.testing.assert_allclose(ours.predict(new), [mean, deviation**2], atol=1e-6)
    assert ours.posterior.left_out.mean[0] == pytest.approx(
        theirs.fit(Z[1:], y[1:]).predict(Z[:1])[0]
    )
    assert ours._input_factors[0] > 2 * ours._input_factors[1:].max()


def test_the_evidences_gradient_is_right(process, rng):
    loss = process[0]._negative_log_evidence(*process[1:])
    assert check_grad(lambda x: loss(x)[0], lambda x: loss(x)[1], rng.normal(size=6)) < 1e-3


def test_it_beats_trees_on_a_smooth_target_and_its_intervals_hold():
    X, y = make_friedman1(600, noise=1, random_state=0)
    model, covered, ratios = LSGCRegressor(random_state=0).prepare(X), [], []
    for rows in np.arange(360).reshape(6, 60):
        rest = ~np.isin(np.arange(600), rows)
        low, high = model.relabel(np.where(rest, np.nan, y)).intervals_[rest].T
        covered.append(np.mean((low <= y[rest]) & (y[rest] <= high)))
        trees = ExtraTreesRegressor(30, random_state=0).fit(X[rows], y[rows]).predict(X)
        ratios.append(np.std((model.transduction_ - y)[rest]) / np.std((trees - y)[rest]))
    assert 0.85 < np.mean(covered) < 0.96 and np.mean(ratios) < 0.85
    near, far = np.ptp(model.predict_interval(np.vstack([X[300], X[300] + 1])), axis=1)
    assert far > 1.5 * near > 1.5 * np.ptp(model.predict_interval(X[300:301], 0.5))


def test_the_walk_carries_a_number_along_a_spiral():
    X, y = spiral(3000, 3)
    model = LSGCRegressor(random_state=0).fit(X, first(y, 80))
    assert model.walk_share_ > 0.9 and np.std(model.transduction_ - y) < 0.08


def test_a_frame_of_prices_stays_positive_and_pickles(rng):
    frame = pd.DataFrame({"size": rng.normal(size=300), "town": rng.choice(["a", "b"], 300)})
    prices = np.exp(2 * frame["size"] + (frame["town"] == "a"))
    given = prices.astype("Float64").where(frame.index < 40, pd.NA)
    model = pickle.loads(pickle.dumps(LSGCRegressor(random_state=0).fit(frame, given)))
    assert model.intervals_.min() > 0 and (model.transduction_[:40] == prices[:40]).all()
    np.testing.assert_allclose(model.predict(frame[40:]), model.transduction_[40:], 1e-4)
    assert np.corrcoef(np.log(model.transduction_), np.log(prices))[0, 1] > 0.85


def test_minus_one_is_a_number_and_a_slip_is_suspect(rng):
    X = rng.normal(size=(100, 2))
    y = first(X[:, 0] + 0.05 * rng.normal(size=100), 40)
    y[X[:40, 0].argmax()] = -1
    model = LSGCRegressor(random_state=0).fit(X, y)
    assert model.labelled_.sum() == 40 and model.suspects_[0] == X[:40, 0].argmax()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 2, None, None], "from 3 to 5,000"),
        ([2, 2, 2, None], "every label is 2"),
        ([1, 2, 3, "n/k"], "'n/k' is not"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        LSGCRegressor().fit(np.eye(4), y)


def test_auto_is_a_column_in_regression(config, lsgc):
    methods = {"auto": {"coder": "auto"}, "kNN": {"estimator": "knn"}}
    np.savez("f.npz", **dict(zip("Xy", make_friedman1(200, random_state=0), strict=True)))
    keys = {"dataset": {"path": "f.npz"}, "labels_per_class": None, "labels": 40, "holdout": 0.3}
    lsgc("run", config(task="regression", methods=methods, seeds=2, **keys))
    table = pd.read_csv("results/small/table.csv")
    assert table["auto"][0] < 0.8 * table["kNN"][0]
