"""What `suggest` finds and costs, and `suspects_`. docs/measurements.md states the protocols."""

import json
import os
import subprocess
import time
import tracemalloc
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from benchmarks.common import DATA_DIR, Measurements, command, lsgc
from lsgc_cli import LSGCClassifier, run, suggest
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.labelling.suggestion.suggester import Suggester, class_uncertainty
from lsgc_cli.numerics.sampling import sample_rows

SIGNALS = ("coil20", "digit", "usps", "mnist", "letter", "isolet", "pcmac", "banking77")
"""Pictures, signals and text."""
TABLES = (
    *("pima", "sonar", "ionosphere", "phoneme", "german", "banknote"),
    *("seeds", "glass", "mammography", "ljubljana", "adult", "penguins"),
)
SEEDS = range(10)
MOST_ROWS = 6000
LABELS_PER_CLASS, ROUNDS = 5, 4
_ROUNDS_TIMED = 10
_N_CHECKED, _N_WRONG = 100, 10
_N_QUESTIONS = 30


def load(name: str, most_rows: int = MOST_ROWS) -> tuple[Array, Array]:
    text = {"embed": "sentence-transformers/all-MiniLM-L6-v2", "part": "test"}
    spec = DatasetSpec(name=name, **(text if name == "banking77" else {}))
    data = spec.load(DATA_DIR)
    rows = sample_rows(np.arange(len(data.y)), most_rows, np.random.default_rng(0))
    return data.X[rows], data.y[rows]


def discovery(threads: int, seeds: Iterable[int] = SEEDS) -> Measurements:
    """How many rows are labelled until every class has turned up."""
    for name in ("coil20", "digit"):
        X, y = load(name)
        counts = []
        for seed in seeds:
            rng, kept = np.random.default_rng(seed), np.ones(len(y), bool)
            for label in rng.choice(10, 5, replace=False) if name == "digit" else []:
                members = np.flatnonzero(y == label)
                kept[rng.permutation(members)[len(members) // 10 :]] = False
            truth = y[kept]
            rows = _suggested_until_all(X[kept], truth, seed)
            at_random = np.mean([_until_all(rng.permutation(truth)) for _ in range(100)])
            counts.append((_until_all(truth[rows]), at_random))
        (ours, theirs), worst = np.mean(counts, axis=0), max(counts)[0]
        yield {"dataset": name, "lsgc": ours, "lsgc_worst": worst, "random": theirs}


def _suggested_until_all(X: Array, y: Array, seed: int) -> Array:
    """The rows that are suggested, round after round, until they have every class."""
    model = LSGCClassifier(random_state=seed).prepare(X)
    suggester, given, rows = Suggester(model.space_, seed), np.full(len(y), -1), np.zeros(0, int)
    per_round, n_rounds = LABELS_PER_CLASS * (y.max() + 1) / ROUNDS, 0
    while set(y[rows]) != set(y):
        uncertainty = (
            class_uncertainty(model.relabel(given)) if len(set(y[rows])) > 1 else np.ones(len(y))
        )
        n_rounds += 1
        count = int(np.ceil(per_round * n_rounds)) - len(rows)
        rows = np.append(rows, suggester.choose(count, given >= 0, uncertainty))
        given[rows] = y[rows]
    return rows


def _until_all(labels: Array) -> int:
    return int(np.unique(labels, return_index=True)[1].max()) + 1


def suspects(threads: int, seeds: Iterable[int] = SEEDS) -> Measurements:
    """The F1 of finding the wrong labels, on the sets with five labels or more to a class."""
    for name in (*SIGNALS, *TABLES):
        X, y = load(name)
        if y.max() + 1 > _N_CHECKED / LABELS_PER_CLASS:
            continue
        model = LSGCClassifier(random_state=0).prepare(X)
        ours = model.space_.rows.linear_features - model.space_.rows.linear_features.mean(axis=0)
        views = {"standardised": scale(X.astype(float)), "our_features": ours / ours.std()}
        found = defaultdict(list)
        for seed in seeds:
            rng = np.random.default_rng(seed)
            rows, given = rng.choice(len(y), _N_CHECKED, replace=False), np.full(len(y), -1)
            shifts = rng.integers(1, y.max() + 1, _N_CHECKED) * (np.arange(_N_CHECKED) < _N_WRONG)
            given[rows] = (y[rows] + shifts) % (y.max() + 1)
            flagged = {"lsgc": np.isin(rows, model.relabel(given).suspects_)}
            for view, Z in views.items():
                flagged[f"cleanlab_{view}"] = _cleanlab(Z[rows], given[rows])
            for method, mask in flagged.items():
                found[method].append(f1_score(shifts > 0, mask))
        yield {"dataset": name} | {method: np.mean(scores) for method, scores in found.items()}


def _cleanlab(Z: Array, labels: Array) -> Array:
    labels = np.unique(labels, return_inverse=True)[1]
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(max_iter=1000)
        chances = cross_val_predict(model, Z, labels, method="predict_proba")
        return find_label_issues(labels, chances, n_jobs=1)


def cost(threads: int) -> Measurements:
    """Processor time and peak memory of 20 suggestions beside one fit, with 50 labels on MNIST."""
    X, y = load("mnist", 70_000)
    y[50:] = -1
    suggest(X[:1000], y[:1000])  # Compiles.
    fit = LSGCClassifier(random_state=0).fit
    for n_rows in (17_500, 35_000, 70_000):
        arguments = X[:n_rows], y[:n_rows]
        ours, one_fit = _seconds(suggest, *arguments), _seconds(fit, *arguments)
        tracemalloc.start()
        suggest(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        row = {"rows": n_rows, "seconds": ours, "fit_seconds": one_fit, "fits": ours / one_fit}
        yield row | {"peak_mb": peak / 1e6}


def rounds(threads: int) -> Measurements:
    """A further round of `auto` with `suggest` in the runner, beside `suggest` from the start.

    The runner is timed with one round after its start, and with more. Both sides ask for 5 rows of
    USPS from about 75 labels, and times are the processor's. `suggest` fits a classifier itself;
    "both" is that and a further fresh fit, as a loop that scores each round would make.
    """
    X, y = load("usps", 10_000)
    start, batch = 50, 5

    def in_runner(n_rounds: int) -> float:
        config = {
            "task": "classification",
            "dataset": "usps",
            "preprocess": [],
            "seeds": 5,
            "labels": start + batch * n_rounds,
            "active": {"start": start, "batch": batch},
            "methods": {"Suggest": {"coder": "auto", "query": "suggest"}},
        }
        with TemporaryDirectory() as folder:
            run(config, folder, jobs=1, data_dir=DATA_DIR, progress=False)
            record = json.loads(Path(folder, "experiment", "provenance.json").read_bytes())
        return record["seconds_by_method"]["Suggest"] / config["seeds"]

    y[np.random.default_rng(0).permutation(len(y))[start + batch * _ROUNDS_TIMED // 2 :]] = -1
    fresh = min(_seconds(suggest, X, y, batch) for _ in range(5))
    further = (in_runner(1 + _ROUNDS_TIMED) - in_runner(1)) / _ROUNDS_TIMED
    fit = min(_seconds(LSGCClassifier(random_state=0).fit, X, y) for _ in range(5))
    times = {"round_seconds": further, "suggest_seconds": fresh, "fit_seconds": fit}
    yield times | {"share_of_suggest": further / fresh, "share_of_both": further / (fresh + fit)}


def _seconds(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def waits(threads: int) -> Measurements:
    """Seconds from an answer to the next question of `--ask`, on Letter, answering at once."""
    y = load("letter", 20_000)[1]
    with TemporaryDirectory() as folder:
        lsgc("data", "export", "letter", "--no-labels", "-o", table := Path(folder, "letter.csv"))
        for suffix in ("csv", "xlsx"):
            output = Path(folder, f"asked.{suffix}")
            arguments = command("suggest", table, "--ask", "-n", _N_QUESTIONS, "-o", output)
            pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            times = []
            with subprocess.Popen(arguments, **pipes) as process:
                for _ in range(_N_QUESTIONS):
                    start, shown = time.perf_counter(), b""
                    while not shown.endswith(b"label> "):
                        shown += (more := process.stdout.read1())
                        assert more, process.stderr.read()
                    times.append(time.perf_counter() - start)
                    row = int(shown.split(b"Row ")[1].split(b",")[0])
                    os.write(process.stdin.fileno(), f"{y[row - 2]}\n".encode())
                process.communicate()
            row = {"output": suffix, "start": times[0]}
            yield row | {"median": np.median(times[1:]), "longest": max(times[1:])}
