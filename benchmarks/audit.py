"""The coverage and the width of an audit's confidence intervals, over many simulated audits."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import norm

from benchmarks.common import DATA_DIR, MINILM, Measurements
from lsgc_cli import LSGCClassifier, LSGCRegressor, audit
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.labelling.audit.intervals import audit_numbers
from lsgc_cli.protocols.splits import draw_per_class

_N_AUDITS = 1000
"""The number of audits that are simulated for each dataset and sample size."""
_N_PEER_AUDITS = 100
"""ppi-python is run on only this many of them."""
_SAMPLE_SIZES = (50, 100, 300)
"""The numbers of guesses that an audit checks. Numbers are audited with the first two."""


def classes(threads: int) -> Measurements:
    """Yield the coverage in percent of the error's and the shares' intervals, beside ppi-python's.

    The shares' mean width is given as a multiple of that of Wilson's interval, which uses only the
    answers and ignores the guesses.
    """
    for name, guesses, truth in _guessed_classes():
        true_error = np.mean(guesses != truth)
        true_shares = np.bincount(truth) / len(truth)
        for size in _SAMPLE_SIZES:
            intervals, peer_intervals, wilson_widths = [], [], []
            for number, rows in enumerate(_samples(len(truth), size)):
                table = audit(guesses, _answers(truth, rows, blank=-1))
                intervals.append(table[["low", "high"]].to_numpy())
                sample_shares = np.bincount(truth[rows], minlength=len(true_shares)) / size
                wilson_widths.append(_wilson_width(sample_shares, size).mean())
                if number < _N_PEER_AUDITS:
                    peer_intervals.append(_ppi_intervals(guesses, truth, rows))
            # In an audit's table the error comes first, and then the shares.
            coverage = _coverage(np.array(intervals), np.append(true_error, true_shares))
            peer_coverage = _coverage(np.array(peer_intervals), true_shares)
            wilson_width = np.mean(wilson_widths)
            yield {
                "dataset": name,
                "checks": size,
                "error": 100 * true_error,
                "error_coverage": coverage[0],
                "share_coverage": coverage[1:].mean(),
                "least_coverage": coverage[1:].min(),
                "width": np.ptp(intervals, axis=2)[:, 1:].mean() / wilson_width,
                "ppi_coverage": peer_coverage.mean(),
                "ppi_least_coverage": peer_coverage.min(),
                "ppi_width": np.nanmean(np.ptp(peer_intervals, axis=2)) / wilson_width,
            }


def per_class(threads: int) -> Measurements:
    """Yield the coverage in percent of recall and precision, over all classes and for the rarest.

    An interval from 0 to 1, which no checked row informs, always holds, and so is left out.
    """
    for name, guesses, truth in [*_guessed_classes(), _rare_class()]:
        n_right = np.bincount(truth[guesses == truth], minlength=truth.max() + 1)
        class_sizes = np.bincount(truth)
        true_rates = {"recall": n_right / class_sizes, "precision": n_right / np.bincount(guesses)}
        rarest = class_sizes.argmin()
        for size in _SAMPLE_SIZES:
            tables = [
                audit(guesses, _answers(truth, rows, blank=-1), per_class=True)
                for rows in _samples(len(truth), size)
            ]
            for quantity, rates in true_rates.items():
                intervals = np.array(
                    [table.loc[table["quantity"] == quantity, ["low", "high"]] for table in tables]
                )
                widths = np.ptp(intervals, axis=2)
                is_informed = widths < 1
                coverage = 100 * np.average(_holds(intervals, rates), axis=0, weights=is_informed)
                yield {
                    "dataset": name,
                    "checks": size,
                    "quantity": quantity,
                    "coverage": coverage.mean(),
                    "least_coverage": coverage.min(),
                    "rarest_share": 100 * class_sizes[rarest] / len(truth),
                    "rarest_coverage": coverage[rarest],
                    "rarest_width": 100 * widths[:, rarest].mean(),
                }


def numbers(threads: int) -> Measurements:
    """Yield the coverage in percent of the intervals of the mean absolute error and of the mean."""
    for name, guesses, truth in _guessed_numbers():
        true_values = np.array([abs(guesses - truth).mean(), truth.mean()])
        for size in _SAMPLE_SIZES[:2]:
            intervals = []
            for rows in _samples(len(truth), size):
                table = audit_numbers(guesses, _answers(truth, rows, blank=np.nan), np.zeros(0))
                intervals.append(table[["low", "high"]])
            error, mean = _coverage(np.array(intervals), true_values)
            yield {"dataset": name, "checks": size, "error_coverage": error, "mean_coverage": mean}


def _guessed_classes() -> Iterator[tuple[str, Array, Array]]:
    """Yield each dataset's name, its guesses from 5 labels per class, and their true classes."""
    for name in ("digit", "banking77", "pcmac", "mammography"):
        options = {"part": "test", "embed": MINILM} if name == "banking77" else {}
        data = DatasetSpec(name=name, **options).load(DATA_DIR)
        blank = ~np.isin(np.arange(len(data.y)), draw_per_class(data.y, 5, 0))
        model = LSGCClassifier(random_state=0).fit(data.X, np.where(blank, -1, data.y))
        yield name, model.transduction_[blank], data.y[blank]


def _rare_class() -> tuple[str, Array, Array]:
    """Return a name, guesses and true classes for 10,000 generated rows, of which 3% are class 2.

    The guesses miss 42% of class 2, and are right on 95% of the other rows.
    """
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [4850, 4850, 300])
    is_rare = truth == 2
    is_wrong = rng.random(len(truth)) < np.where(is_rare, 0.42, 0.05)
    # A common class is mistaken for the other common one, or one time in ten for the rare one.
    wrong_guesses = np.where(rng.random(len(truth)) < 0.1, 2, 1 - truth)
    wrong_guesses[is_rare] = 0
    return "generated", np.where(is_wrong, wrong_guesses, truth), truth


def _guessed_numbers() -> Iterator[tuple[str, Array, Array]]:
    """Yield each dataset's name, its guesses, and their true values.

    The real datasets are guessed from 60 labels. Generated ratings are mostly guessed exactly.
    """
    for name in ("concrete", "abalone", "diamonds"):
        data = DatasetSpec(name=name).load(DATA_DIR, real_target=True)
        blank = np.random.default_rng(0).permutation(len(data.y)) >= 60
        model = LSGCRegressor(random_state=0).fit(data.X, np.where(blank, np.nan, data.y))
        yield name, model.transduction_[blank], data.y[blank]
    rng = np.random.default_rng(0)
    ratings = rng.integers(1, 6, 5000).astype(float)
    for percent in (80, 97):
        errors = rng.choice([-1, 1, 2], len(ratings))
        is_wrong = 100 * rng.random(len(ratings)) > percent
        yield f"ratings, {percent}% exact", ratings + np.where(is_wrong, errors, 0), ratings


def _samples(n_rows: int, size: int) -> Iterator[Array]:
    """Yield the positions of the rows that each simulated audit checks."""
    rng = np.random.default_rng(size)
    for _ in range(_N_AUDITS):
        yield rng.choice(n_rows, size, replace=False)


def _answers(truth: Array, checked: Array, blank: float) -> Array:
    """Return the truth at the `checked` positions, and `blank` at all others."""
    answers = np.full(len(truth), blank)
    answers[checked] = truth[checked]
    return answers


def _holds(intervals: Array, true_values: Array) -> Array:
    """Return which of the intervals, of shape (audits, figures, 2), contain the true value."""
    return (intervals[..., 0] <= true_values) & (true_values <= intervals[..., 1])


def _coverage(intervals: Array, true_values: Array) -> Array:
    """Return, for each figure, the percentage of audits whose interval contains the true value."""
    return 100 * np.mean(_holds(intervals, true_values), axis=0)


def _wilson_width(shares: Array, n: int) -> Array:
    """Return the width of Wilson's 95% interval for each of these shares of a sample of n."""
    z = norm.isf(0.025)
    return 2 * z * np.sqrt(shares * (1 - shares) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)


def _ppi_intervals(guesses: Array, truth: Array, checked: Array) -> Array:
    """Return ppi-python's interval for each class's share, with its power tuning."""
    from ppi_py import ppi_mean_ci

    unchecked_guesses = np.delete(guesses, checked)
    intervals = []
    for indicator in np.eye(truth.max() + 1):
        interval = ppi_mean_ci(
            indicator[truth[checked]],
            indicator[guesses[checked]],
            indicator[unchecked_guesses],
            alpha=0.05,
        )
        intervals.append(np.ravel(interval))
    return np.array(intervals)
