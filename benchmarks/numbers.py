"""`LSGCRegressor` compared with ridge, extra trees and scikit-learn's Gaussian process."""

import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product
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
from lsgc_cli.labelling.numbers.ensemble import OPTIONAL_MODELS, RegressionEnsemble
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.numerics.sampling import random_for

DEVELOPED_ON = ("concrete", "kin8nm", "yacht", "abalone", "mpg", "spiral", "spectra")
"""The datasets on which the regressor was developed."""
HELD_OUT = ("energy", "power", "imports", "redwine", "diamonds")
"""The datasets that played no part in its development."""
_LABEL_COUNTS = (30, 100)
"""The numbers of random labels that are tried."""
_SEEDS = range(20)
"""The seeds over which `errors` averages."""
_ABLATION_SEEDS = range(1000, 1008)
"""The seeds of `ablation`, which are apart from those of `errors`."""
_MAX_TEST_ROWS = 3000
"""The greatest number of rows on which one fit is scored."""
_MAX_ABLATION_TEST_ROWS = 1000
"""The greatest number of scored rows in `ablation`, which makes five fits for each draw."""


def errors(threads: int) -> Measurements:
    """Yield each model's RMSE over the target's standard deviation, and the intervals' coverage."""
    for name in (*DEVELOPED_ON, *HELD_OUT):
        X, y = _load(name)
        space = LSGCRegressor(random_state=0).prepare(X).space_
        standardised = scale(X)
        for n_labels in _LABEL_COUNTS:
            trials = [_score_models(space, standardised, y, n_labels, seed) for seed in _SEEDS]
            keys = ("lsgc", "ridge", "trees", "process", "coverage")
            means = dict(zip(keys, np.mean(trials, axis=0), strict=True))
            ratio = means["lsgc"] / min(means["ridge"], means["trees"])
            about = {"dataset": name, "held_out": name in HELD_OUT, "labels": n_labels}
            yield about | means | {"ratio": ratio, "deviation": y.std()}


def _score_models(space: Space, Z: Array, y: Array, n_labels: int, seed: int) -> list[float]:
    """Return the relative RMSE of lsgc and of each peer, and the coverage of the 90% intervals.

    The peers get the standardised columns Z.
    """
    labelled, tested = _split(len(y), n_labels, seed)
    model = RegressionEnsemble(space, space.rows[labelled], y[labelled], seed)
    means, deviations = model.predict(space.rows[tested])
    low, high = model.interval(means, deviations, 0.9).T
    guesses = [means]
    with warnings.catch_warnings(action="ignore"):
        for peer in _peers(Z.shape[1], seed):
            guesses.append(peer.fit(Z[labelled], y[labelled]).predict(Z[tested]))
    rmse = np.sqrt(np.mean((np.array(guesses) - y[tested]) ** 2, axis=1)) / y.std()
    coverage = np.mean((low <= y[tested]) & (y[tested] <= high))
    return [*rmse, coverage]


def _peers(n_columns: int, seed: int) -> list[Any]:
    """Return unfitted ridge regression, extra trees and a Gaussian process, in that order."""
    kernel = 1.0 * kernels.Matern(np.sqrt(n_columns), nu=2.5) + kernels.WhiteKernel(0.1)
    return [
        RidgeCV(np.logspace(-4, 3, 15)),
        ExtraTreesRegressor(100, random_state=seed),
        GaussianProcessRegressor(kernel, normalize_y=True),
    ]


def ablation(threads: int) -> Measurements:
    """Yield the RMSE without each optional model over that with all, as a geometric mean."""
    for name in DEVELOPED_ON:
        X, y = _load(name)
        space = LSGCRegressor(random_state=1000).prepare(X).space_
        log_ratios = [
            _log_ratios_without_each(space, y, n_labels, seed)
            for n_labels, seed in product(_LABEL_COUNTS, _ABLATION_SEEDS)
        ]
        ratios = np.exp(np.mean(log_ratios, axis=0))
        yield {"dataset": name} | dict(zip(OPTIONAL_MODELS, ratios, strict=True))


def _log_ratios_without_each(space: Space, y: Array, n_labels: int, seed: int) -> Array:
    """Return the log of the factor by which the RMSE grows without each optional model."""
    labelled, tested = _split(len(y), n_labels, seed)
    tested = tested[:_MAX_ABLATION_TEST_ROWS]

    def rmse_without(omitted: str | None) -> float:
        models = tuple(name for name in OPTIONAL_MODELS if name != omitted)
        ensemble = RegressionEnsemble(space, space.rows[labelled], y[labelled], seed, models)
        guesses, _ = ensemble.predict(space.rows[tested])
        return np.sqrt(np.mean((guesses - y[tested]) ** 2))

    with_all = rmse_without(None)
    return np.log([rmse_without(name) for name in OPTIONAL_MODELS]) - np.log(with_all)


def size(threads: int) -> Measurements:
    """Yield the time and the peak memory of a fresh process that fills in 100,000 rows."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
        yield fresh_process.submit(_fit_large_table, 3000).result()


def _fit_large_table(n_labels: int) -> dict[str, Any]:
    """Fit to a generated table of 20 columns, and return the processor time and the peak memory."""
    X, y = make_friedman1(100_000, 20, noise=1, random_state=0)
    start = time.process_time()
    LSGCRegressor(random_state=0).fit(X, np.where(np.arange(len(y)) < n_labels, y, np.nan))
    return {"labels": n_labels, "seconds": time.process_time() - start, "peak_gb": peak_gb()}


def _load(name: str) -> tuple[Array, Array]:
    """Return a dataset's rows and their true numbers."""
    if name == "spectra":
        return _make_spectra()
    data = DatasetSpec(name=name).load(DATA_DIR, real_target=True)
    return data.X, data.y


def _make_spectra() -> tuple[Array, Array]:
    """Generate spectra of twelve overlapping peaks on a sloping baseline.

    The target is the amount of one weak peak.
    """
    n_rows, n_columns, n_peaks = 600, 400, 12
    rng = np.random.default_rng(0)
    wavelengths = np.linspace(0, 1, n_columns)
    centres = rng.random((n_peaks, 1))
    widths = rng.uniform(0.02, 0.15, (n_peaks, 1))
    peaks = np.exp(-(((wavelengths - centres) / widths) ** 2))
    amounts = rng.gamma(4, 1, (n_rows, n_peaks)) * np.geomspace(1, 0.1, n_peaks)
    baselines = rng.normal(size=(n_rows, 2)) @ [np.ones(n_columns), wavelengths]
    X = amounts @ peaks + baselines + rng.normal(0, 0.01, (n_rows, n_columns))
    y = 10 * amounts[:, 7] + rng.normal(0, 0.1, n_rows)
    return X, y


def _split(n_rows: int, n_labels: int, seed: int) -> tuple[Array, Array]:
    """Return the positions of the rows that a config labels with this seed, and of rows to test."""
    order = random_for("labels", seed).permutation(n_rows)
    return order[:n_labels], order[n_labels : n_labels + _MAX_TEST_ROWS]
