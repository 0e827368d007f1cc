"""`LSGCRegressor` beside ridge regression, extra trees and scikit-learn's Gaussian process."""

import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import scale

from benchmarks.common import DATA_DIR, Measurements, peak_gb
from lsgc_cli import LSGCRegressor
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.labelling.numbers.regression import PARTS, Regression
from lsgc_cli.numerics.sampling import random_for

DEVELOPED_ON = ("concrete", "kin8nm", "yacht", "abalone", "mpg", "spiral", "spectra")
HELD_OUT = ("energy", "power", "imports", "redwine", "diamonds")
_SEEDS, _TESTED = 20, 3000


def load(name: str) -> tuple[Array, Array]:
    if name != "spectra":
        data = DatasetSpec(name=name).load(DATA_DIR, real_target=True)
        return data.X, data.y
    # Twelve overlapping peaks on a sloping baseline. The target is the amount of a weak one.
    rng, at = np.random.default_rng(0), np.linspace(0, 1, 400)
    peaks = np.exp(-(((at - rng.random((12, 1))) / rng.uniform(0.02, 0.15, (12, 1))) ** 2))
    amounts = rng.gamma(4, 1, (600, 12)) * np.geomspace(1, 0.1, 12)
    X = amounts @ peaks + rng.normal(size=(600, 2)) @ [np.ones(400), at]
    return X + rng.normal(0, 0.01, X.shape), 10 * amounts[:, 7] + rng.normal(0, 0.1, 600)


def _draw(n_rows: int, count: int, seed: int) -> tuple[Array, Array]:
    """The labelled rows of a config's seed, and rows to test."""
    order = random_for("labels", seed).permutation(n_rows)
    return order[:count], order[count : count + _TESTED]


def _peers(width: int, seed: int) -> dict[str, Any]:
    kernel = 1.0 * kernels.Matern(np.sqrt(width), nu=2.5) + kernels.WhiteKernel(0.1)
    return {
        "ridge": RidgeCV(np.logspace(-4, 3, 15)),
        "trees": ExtraTreesRegressor(100, random_state=seed),
        "process": GaussianProcessRegressor(kernel, normalize_y=True),
    }


def errors(threads: int) -> Measurements:
    """RMSE over the target's deviation, and how often the 90% intervals hold."""
    for name in (*DEVELOPED_ON, *HELD_OUT):
        X, y = load(name)
        space, Z = LSGCRegressor(random_state=0).prepare(X).space_, scale(X)
        for count in (30, 100):
            found = []
            for seed in range(_SEEDS):
                rows, tested = _draw(len(y), count, seed)
                model = Regression(space, space.rows[rows], y[rows], seed)
                means, deviations = model.predict(space.rows[tested])
                low, high = model.interval(means, deviations, 0.9).T
                with warnings.catch_warnings(action="ignore"):
                    peers = _peers(X.shape[1], seed).values()
                    guesses = [means, *(p.fit(Z[rows], y[rows]).predict(Z[tested]) for p in peers)]
                rmse = np.sqrt(np.mean((np.array(guesses) - y[tested]) ** 2, axis=1)) / y.std()
                found.append([*rmse, np.mean((low <= y[tested]) & (y[tested] <= high))])
            keys = ("lsgc", "ridge", "trees", "process", "coverage")
            row = dict(zip(keys, np.mean(found, axis=0), strict=True))
            ratio = row["lsgc"] / min(row["ridge"], row["trees"])
            about = {"dataset": name, "held_out": name in HELD_OUT, "labels": count}
            yield about | row | {"ratio": ratio, "deviation": y.std()}


def ablation(threads: int) -> Measurements:
    """RMSE without each part, over that with all, on other seeds than `errors` uses."""
    for name in DEVELOPED_ON:
        X, y = load(name)
        space, found = LSGCRegressor(random_state=1000).prepare(X).space_, []
        for count, seed in ((n, seed) for n in (30, 100) for seed in range(1000, 1008)):
            (rows, tested), rmse = _draw(len(y), count, seed), []
            for left_out in (None, *PARTS):
                parts = tuple(part for part in PARTS if part != left_out)
                model = Regression(space, space.rows[rows], y[rows], seed, parts)
                guesses = model.predict(space.rows[tested[:1000]])[0]
                rmse.append(np.sqrt(np.mean((guesses - y[tested[:1000]]) ** 2)))
            found.append(np.log(rmse[1:]) - np.log(rmse[0]))
        yield {"dataset": name} | dict(zip(PARTS, np.exp(np.mean(found, axis=0)), strict=True))


def _large(n_labels: int) -> dict[str, Any]:
    X, y = make_friedman1(100_000, 20, noise=1, random_state=0)
    start = time.process_time()
    LSGCRegressor(random_state=0).fit(X, np.where(np.arange(len(y)) < n_labels, y, np.nan))
    return {"labels": n_labels, "seconds": time.process_time() - start, "peak_gb": peak_gb()}


def size(threads: int) -> Measurements:
    """The peak memory of a fresh process that fills 100,000 rows of 20 columns."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        yield fresh.submit(_large, 3000).result()
