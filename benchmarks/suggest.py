"""How soon `suggest` finds every class, what it costs, and how well `suspects_` finds errors."""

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

from benchmarks.common import DATA_DIR, MINILM, Measurements, command, lsgc, processor_seconds
from lsgc_cli import LSGCClassifier, run, suggest
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.labelling.suggestion.suggester import Suggester
from lsgc_cli.labelling.suggestion.uncertainty import class_uncertainty
from lsgc_cli.numerics.sampling import sample_rows

SIGNALS = ("coil20", "digit", "usps", "mnist", "letter", "isolet", "pcmac", "banking77")
"""The datasets of pictures, signals and text."""
TABLES = (
    *("pima", "sonar", "ionosphere", "phoneme", "german", "banknote"),
    *("seeds", "glass", "mammography", "ljubljana", "adult", "penguins"),
)
"""The everyday tables."""
_SEEDS = range(10)
"""The seeds over which `discovery` and `suspects` average."""
_MAX_ROWS = 6000
"""Unless a benchmark asks for more, a dataset is cut to a random sample of this many rows."""
_LABELS_PER_CLASS = 5
"""The usual budget of labels for each class."""
_ROUNDS_PER_BUDGET = 4
"""`discovery` asks for batches of the size that would spend that budget in this many rounds."""
_N_TIMED_ROUNDS = 10
"""The number of further rounds over which `rounds` averages the time."""
_N_LABELS = 100
"""The number of random labels that `suspects` gives."""
_N_WRONG = 10
"""The number of those labels that it makes wrong."""
_N_QUESTIONS = 30
"""The number of questions that `waits` answers."""


def discovery(threads: int, seeds: Iterable[int] = _SEEDS) -> Measurements:
    """Yield how many suggested rows, and how many random ones, it takes to see every class."""
    for name in ("coil20", "digit"):
        X, y = _load(name)
        suggested_counts, random_counts = [], []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            kept = _thin_five_classes(y, rng) if name == "digit" else np.ones(len(y), bool)
            truth = y[kept]
            rows = _suggest_until_all_classes(X[kept], truth, seed)
            suggested_counts.append(_count_until_all_classes(truth[rows]))
            shuffled = (rng.permutation(truth) for _ in range(100))
            random_counts.append(np.mean([_count_until_all_classes(order) for order in shuffled]))
        yield {
            "dataset": name,
            "lsgc": np.mean(suggested_counts),
            "lsgc_worst": max(suggested_counts),
            "random": np.mean(random_counts),
        }


def _thin_five_classes(y: Array, rng: np.random.Generator) -> Array:
    """Return a mask that keeps only a tenth of the rows in five random classes out of ten."""
    kept = np.ones(len(y), bool)
    for label in rng.choice(10, 5, replace=False):
        members = np.flatnonzero(y == label)
        kept[rng.permutation(members)[len(members) // 10 :]] = False
    return kept


def _suggest_until_all_classes(X: Array, y: Array, seed: int) -> Array:
    """Return the rows that are suggested, round after round, until they include every class."""
    model = LSGCClassifier(random_state=seed).prepare(X)
    suggester = Suggester(model.space_, seed)
    labels_per_round = _LABELS_PER_CLASS * (y.max() + 1) / _ROUNDS_PER_BUDGET
    given = np.full(len(y), -1)
    rows = np.zeros(0, int)
    n_rounds = 0
    while set(y[rows]) != set(y):
        can_fit = len(set(y[rows])) > 1
        uncertainty = class_uncertainty(model.relabel(given)) if can_fit else np.ones(len(y))
        n_rounds += 1
        batch_size = int(np.ceil(labels_per_round * n_rounds)) - len(rows)
        rows = np.append(rows, suggester.choose(batch_size, given >= 0, uncertainty))
        given[rows] = y[rows]
    return rows


def _count_until_all_classes(labels: Array) -> int:
    """Return the length of the shortest start of `labels` that has every class among them."""
    _, first_positions = np.unique(labels, return_index=True)
    return int(first_positions.max()) + 1


def suspects(threads: int, seeds: Iterable[int] = _SEEDS) -> Measurements:
    """Yield the F1 with which lsgc and cleanlab find the labels that were made wrong.

    Datasets that would have fewer than five labels for each class are skipped.
    """
    for name in (*SIGNALS, *TABLES):
        X, y = _load(name)
        n_classes = y.max() + 1
        if n_classes > _N_LABELS / _LABELS_PER_CLASS:
            continue
        model = LSGCClassifier(random_state=0).prepare(X)
        features = model.space_.rows.linear_features
        centred = features - features.mean(axis=0)
        peer_features = {
            "standardised": scale(X.astype(float)),
            "our_features": centred / centred.std(),
        }
        is_wrong = np.arange(_N_LABELS) < _N_WRONG
        f1_scores = defaultdict(list)
        for seed in seeds:
            rng = np.random.default_rng(seed)
            rows = rng.choice(len(y), _N_LABELS, replace=False)
            other_classes = (y[rows] + rng.integers(1, n_classes, _N_LABELS)) % n_classes
            given = np.full(len(y), -1)
            given[rows] = np.where(is_wrong, other_classes, y[rows])
            flagged = {"lsgc": np.isin(rows, model.relabel(given).suspects_)}
            for kind, Z in peer_features.items():
                flagged[f"cleanlab_{kind}"] = _cleanlab_issues(Z[rows], given[rows])
            for method, mask in flagged.items():
                f1_scores[method].append(f1_score(is_wrong, mask))
        yield {"dataset": name} | {method: np.mean(f1) for method, f1 in f1_scores.items()}


def _cleanlab_issues(Z: Array, labels: Array) -> Array:
    """Return a mask of the labels that cleanlab flags, from cross-validated logistic regression."""
    _, class_indices = np.unique(labels, return_inverse=True)
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(max_iter=1000)
        probabilities = cross_val_predict(model, Z, class_indices, method="predict_proba")
        return find_label_issues(class_indices, probabilities, n_jobs=1)


def cost(threads: int) -> Measurements:
    """Yield the processor time and peak memory of 20 suggestions, beside the time of one fit.

    The data is ever more rows of MNIST, with 50 labels.
    """
    X, y = _load("mnist", 70_000)
    y[50:] = -1
    suggest(X[:1000], y[:1000])  # This compiles the kernels, so that compiling is not timed.
    fit = LSGCClassifier(random_state=0).fit
    for n_rows in (17_500, 35_000, 70_000):
        arguments = X[:n_rows], y[:n_rows]
        suggest_seconds = _seconds(suggest, *arguments)
        fit_seconds = _seconds(fit, *arguments)
        tracemalloc.start()
        suggest(*arguments)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        yield {
            "rows": n_rows,
            "seconds": suggest_seconds,
            "fit_seconds": fit_seconds,
            "fits": suggest_seconds / fit_seconds,
            "peak_mb": peak_bytes / 1e6,
        }


def rounds(threads: int) -> Measurements:
    """Yield the time of a further round of active learning in the runner, and of a fresh `suggest`.

    The runner is timed with one round after its start, and with more, and the difference is shared
    among the further rounds. Both sides ask for 5 rows of USPS from about 75 labels, and times are
    the processor's. `suggest` fits a classifier itself. "both" is `suggest` and one more fresh fit,
    which is what a loop that scores each round would need.
    """
    X, y = _load("usps", 10_000)
    n_start, batch_size = 50, 5

    def runner_seconds(n_rounds: int) -> float:
        """Return the runner's seconds for one seed, with this many rounds after the start."""
        config = {
            "task": "classification",
            "dataset": "usps",
            "preprocess": [],
            "seeds": 5,
            "labels": n_start + batch_size * n_rounds,
            "active": {"start": n_start, "batch": batch_size},
            "methods": {"Suggest": {"coder": "auto", "query": "suggest"}},
        }
        with TemporaryDirectory() as folder:
            run(config, folder, jobs=1, data_dir=DATA_DIR, progress=False)
            provenance = json.loads(Path(folder, "experiment", "provenance.json").read_bytes())
        return provenance["seconds_by_method"]["Suggest"] / config["seeds"]

    n_labels_midway = n_start + batch_size * _N_TIMED_ROUNDS // 2
    y[np.random.default_rng(0).permutation(len(y))[n_labels_midway:]] = -1
    suggest_seconds = min(_seconds(suggest, X, y, batch_size) for _ in range(5))
    round_seconds = (runner_seconds(1 + _N_TIMED_ROUNDS) - runner_seconds(1)) / _N_TIMED_ROUNDS
    fit_seconds = min(_seconds(LSGCClassifier(random_state=0).fit, X, y) for _ in range(5))
    yield {
        "round_seconds": round_seconds,
        "suggest_seconds": suggest_seconds,
        "fit_seconds": fit_seconds,
        "share_of_suggest": round_seconds / suggest_seconds,
        "share_of_both": round_seconds / (suggest_seconds + fit_seconds),
    }


def waits(threads: int) -> Measurements:
    """Yield the seconds from an answer to the next question of `--ask`, on Letter."""
    _, y = _load("letter", 20_000)
    with TemporaryDirectory() as folder:
        table = Path(folder, "letter.csv")
        lsgc("data", "export", "letter", "--no-labels", "-o", table)
        for suffix in ("csv", "xlsx"):
            first, *later = _time_questions(table, Path(folder, f"asked.{suffix}"), y)
            yield {
                "output": suffix,
                "start": first,
                "median": np.median(later),
                "longest": max(later),
            }


def _time_questions(table: Path, output: Path, y: Array) -> list[float]:
    """Run `lsgc suggest --ask`, answer each question at once from y, and return each wait."""
    arguments = command("suggest", table, "--ask", "-n", _N_QUESTIONS, "-o", output)
    pipe = subprocess.PIPE
    seconds = []
    with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        for _ in range(_N_QUESTIONS):
            start = time.perf_counter()
            shown = b""
            while not shown.endswith(b"label> "):
                chunk = process.stdout.read1()
                assert chunk, process.stderr.read()
                shown += chunk
            seconds.append(time.perf_counter() - start)
            # Rows are numbered as in a spreadsheet, where the first after the header is row 2.
            row_number = int(shown.split(b"Row ")[1].split(b",")[0])
            os.write(process.stdin.fileno(), f"{y[row_number - 2]}\n".encode())
        process.communicate()
    return seconds


def _load(name: str, max_rows: int = _MAX_ROWS) -> tuple[Array, Array]:
    """Return a random sample of at most `max_rows` of a dataset's rows, and their classes."""
    options = {"embed": MINILM, "part": "test"} if name == "banking77" else {}
    data = DatasetSpec(name=name, **options).load(DATA_DIR)
    rows = sample_rows(np.arange(len(data.y)), max_rows, np.random.default_rng(0))
    return data.X[rows], data.y[rows]


def _seconds(work: Callable[..., Any], *arguments: Any) -> float:
    """Return the processor time of one call."""
    return processor_seconds(work, *arguments)[0]
