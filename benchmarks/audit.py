"""How often an audit's intervals hold, and how wide they are, over 1000 audits."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import norm

from benchmarks.common import DATA_DIR, MINILM, Measurements
from lsgc_cli import LSGCClassifier, LSGCRegressor, audit
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.labelling.audit.intervals import audit_numbers
from lsgc_cli.protocols.splits import draw_per_class

_AUDITS, _PEER_AUDITS, _SIZES = 1000, 100, (50, 100, 300)


def _samples(n_rows: int, size: int) -> Iterator[Array]:
    rng = np.random.default_rng(size)
    return (rng.choice(n_rows, size, replace=False) for _ in range(_AUDITS))


def _wilson_width(shares: Array, n: int) -> Array:
    z = norm.isf(0.025)
    return 2 * z * np.sqrt(shares * (1 - shares) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)


def _ppi(guesses: Array, truth: Array, rows: Array) -> Array:
    """ppi-python's interval for each class's share, with its power tuning."""
    from ppi_py import ppi_mean_ci

    one_hot = np.eye(truth.max() + 1)
    ends = []
    for is_class in one_hot:
        given = is_class[truth[rows]], is_class[guesses[rows]], is_class[np.delete(guesses, rows)]
        ends.append(np.ravel(ppi_mean_ci(*given, alpha=0.05)))
    return np.array(ends)


def _guessed_classes() -> Iterator[tuple[str, Array, Array]]:
    """Each dataset's name, its guesses from 5 labels per class, and their true classes."""
    for name in ("digit", "banking77", "pcmac", "mammography"):
        text = {"part": "test", "embed": MINILM} if name == "banking77" else {}
        data = DatasetSpec(name=name, **text).load(DATA_DIR)
        blank = ~np.isin(np.arange(len(data.y)), draw_per_class(data.y, 5, 0))
        model = LSGCClassifier(random_state=0).fit(data.X, np.where(blank, -1, data.y))
        yield name, model.transduction_[blank], data.y[blank]


def _rare_class() -> tuple[str, Array, Array]:
    """Of 10,000 rows, 3% have class 2, and 42% of those are missed. Other guesses are 95% right."""
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [4850, 4850, 300])
    is_wrong = rng.random(len(truth)) < np.where(truth == 2, 0.42, 0.05)
    wrong = np.where(rng.random(len(truth)) < 0.1, 2, 1 - truth)
    return "generated", np.where(is_wrong, np.where(truth == 2, 0, wrong), truth), truth


def classes(threads: int) -> Measurements:
    """Coverage in percent, and the shares' mean width over Wilson's from the answers alone."""
    for name, guesses, truth in _guessed_classes():
        exact = np.append(np.mean(guesses != truth), np.bincount(truth) / len(truth))
        for size in _SIZES:
            ours, theirs, wilson = [], [], []
            for number, rows in enumerate(_samples(len(truth), size)):
                answers = np.full(len(truth), -1)
                answers[rows] = truth[rows]
                ours.append(audit(guesses, answers)[["low", "high"]].to_numpy())
                seen = np.bincount(truth[rows], minlength=len(exact) - 1) / size
                wilson.append(_wilson_width(seen, size).mean())
                theirs += [_ppi(guesses, truth, rows)] if number < _PEER_AUDITS else []
            held, peer_held = _held(np.array(ours), exact), _held(np.array(theirs), exact[1:])
            yield {
                "dataset": name,
                "checks": size,
                "error": 100 * exact[0],
                "error_coverage": held[0],
                "share_coverage": held[1:].mean(),
                "least_coverage": held[1:].min(),
                "width": np.ptp(ours, axis=2)[:, 1:].mean() / np.mean(wilson),
                "ppi_coverage": peer_held.mean(),
                "ppi_least_coverage": peer_held.min(),
                "ppi_width": np.nanmean(np.ptp(theirs, axis=2)) / np.mean(wilson),
            }


def per_class(threads: int) -> Measurements:
    """Coverage in percent of recall and precision, over all classes and for the rarest.

    An interval from 0 to 1, which no checked row informs, always holds, and so is left out.
    """
    for name, guesses, truth in [*_guessed_classes(), _rare_class()]:
        hits = np.bincount(truth[guesses == truth], minlength=truth.max() + 1)
        sizes = np.bincount(truth)
        exact = {"recall": hits / sizes, "precision": hits / np.bincount(guesses)}
        rarest = sizes.argmin()
        for size in _SIZES:
            reports = []
            for rows in _samples(len(truth), size):
                answers = np.full(len(truth), -1)
                answers[rows] = truth[rows]
                reports.append(audit(guesses, answers, per_class=True))
            for quantity, rates in exact.items():
                ends = np.array(
                    [r.loc[r["quantity"] == quantity, ["low", "high"]] for r in reports]
                )
                widths = np.ptp(ends, axis=2)
                holds = (ends[..., 0] <= rates) & (rates <= ends[..., 1])
                held = 100 * np.average(holds, axis=0, weights=widths < 1)
                yield {
                    "dataset": name,
                    "checks": size,
                    "quantity": quantity,
                    "coverage": held.mean(),
                    "least_coverage": held.min(),
                    "rarest_share": 100 * sizes[rarest] / len(truth),
                    "rarest_coverage": held[rarest],
                    "rarest_width": 100 * widths[:, rarest].mean(),
                }


def _guessed_numbers() -> Iterator[tuple[str, Array, Array]]:
    """Each dataset's name, its guesses from 60 labels, and their true values."""
    for name in ("concrete", "abalone", "diamonds"):
        data = DatasetSpec(name=name).load(DATA_DIR, real_target=True)
        blank = np.random.default_rng(0).permutation(len(data.y)) >= 60
        model = LSGCRegressor(random_state=0).fit(data.X, np.where(blank, np.nan, data.y))
        yield name, model.transduction_[blank], data.y[blank]
    rng = np.random.default_rng(0)
    ratings = rng.integers(1, 6, 5000).astype(float)
    for percent in (80, 97):
        misses = rng.choice([-1, 1, 2], len(ratings)) * (100 * rng.random(len(ratings)) > percent)
        yield f"ratings, {percent}% exact", ratings + misses, ratings


def numbers(threads: int) -> Measurements:
    """Coverage in percent, of the mean absolute error and of the mean."""
    for name, guesses, truth in _guessed_numbers():
        for size in _SIZES[:2]:
            found = []
            for rows in _samples(len(truth), size):
                answers = np.full(len(truth), np.nan)
                answers[rows] = truth[rows]
                found.append(audit_numbers(guesses, answers, np.zeros(0))[["low", "high"]])
            error, mean = _held(np.array(found), [abs(guesses - truth).mean(), truth.mean()])
            yield {"dataset": name, "checks": size, "error_coverage": error, "mean_coverage": mean}


def _held(intervals: Array, exact: Array) -> Array:
    return 100 * np.mean((intervals[..., 0] <= exact) & (exact <= intervals[..., 1]), axis=0)
