"""Measures `LSGCClassifier` on given links: its error, the gain of each part, time and memory."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

from benchmarks.common import CONFIGS, DATA_DIR, Measurements, peak_gb, race
from lsgc_cli import LSGCClassifier
from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.datasets.dataset import Dataset, DatasetSpec
from lsgc_cli.experiment.config import Config
from lsgc_cli.labelling.classes import linked
from lsgc_cli.labelling.representation.features import Features
from lsgc_cli.methods.user_code import UserCode
from lsgc_cli.numerics.links import link_matrix
from lsgc_cli.protocols.shared import SharedWork
from lsgc_cli.protocols.solver import Solver

TABLES = (
    *("pima", "sonar", "ionosphere", "phoneme", "german", "banknote", "seeds", "glass"),
    *("mammography", "ljubljana", "adult", "penguins"),
)
OTHERS = ("pcmac", "isolet", "digit")
_SEEDS = 10
_LABELS_PER_CLASS = 10
_MAX_ABLATION_ROWS = 2000
"""For time, the ablation uses only the tables that have fewer rows than this."""


def random_links(n_rows: int, degree: int, rng: np.random.Generator) -> Matrix:
    """Return links between uniformly random rows, with about `degree` links at each row."""
    sources, targets = rng.integers(n_rows, size=(2, n_rows * degree // 2))
    return link_matrix(sources, targets, np.ones(len(sources)), n_rows)


def planted_links(groups: Array, degree: int, within: float, rng: np.random.Generator) -> Matrix:
    """Return random links, of which the share `within` join two rows of the same group.

    `groups` has each row's group. The other links join different groups.
    """
    sources = rng.integers(len(groups), size=len(groups) * degree // 2)
    targets = np.empty_like(sources)
    stays = rng.random(len(sources)) < within
    for group in np.unique(groups):
        for staying in (True, False):
            chosen = (groups[sources] == group) & (stays == staying)
            candidates = np.flatnonzero((groups == group) == staying)
            targets[chosen] = rng.choice(candidates, chosen.sum())
    return link_matrix(sources, targets, np.ones(len(sources)), len(groups))


def _by_a_column(data: Dataset, rng: np.random.Generator) -> Matrix:
    """Return links that follow the lower and upper half of a random column, and not the classes."""
    ranks = data.X[:, rng.integers(data.X.shape[1])].argsort(kind="stable").argsort()
    return planted_links(ranks >= len(ranks) / 2, 6, 0.95, rng)


KINDS: dict[str, Callable[[Dataset, np.random.Generator], Matrix | None]] = {
    "none": lambda data, rng: None,
    "within, degree 4": lambda data, rng: planted_links(data.y, 4, 0.75, rng),
    "within, degree 10": lambda data, rng: planted_links(data.y, 10, 0.75, rng),
    "random, degree 4": lambda data, rng: random_links(len(data.y), 4, rng),
    "random, degree 10": lambda data, rng: random_links(len(data.y), 10, rng),
    "across": lambda data, rng: planted_links(data.y, 4, 0.05, rng),
    "by a column": _by_a_column,
    "nearest rows": lambda data, rng: kneighbors_graph(Features(data.X, rng)(data.X), 3),
}
"""The kinds of generated links, each with the function that makes them for a dataset."""


def _draw_labels(y: Array, per_class: int, seed: int) -> Array:
    """Return y with all but `per_class` labels of each class blanked as -1.

    A small class gets fewer labels, so that it keeps half of its rows for testing.
    """
    rng = np.random.default_rng([seed, per_class])
    given = np.full(len(y), -1)
    for label in np.unique(y):
        members = rng.permutation(np.flatnonzero(y == label))
        given[members[: min(per_class, len(members) // 2)]] = label
    return given


def _errors(model: LSGCClassifier, y: Array, per_class: int, seed: int) -> tuple[float, float]:
    """Relabel a prepared model, and return its true and its estimated error in percent."""
    given = _draw_labels(y, per_class, seed)
    model.relabel(given)
    return 100 * np.mean((model.transduction_ != y)[given < 0]), 100 * model.estimated_error_


def _prepared(data: Dataset, kind: str, seed: int) -> LSGCClassifier:
    links = KINDS[kind](data, np.random.default_rng(seed))
    return LSGCClassifier(random_state=seed).prepare(data.X, links)


def generated(threads: int) -> Measurements:
    """Yield the error in percent with each kind of generated links. Each seed has its own links."""
    for name in (*TABLES, *OTHERS):
        data = DatasetSpec(name=name).load(DATA_DIR)
        for kind in KINDS:
            errors = [
                _errors(_prepared(data, kind, seed), data.y, _LABELS_PER_CLASS, seed)
                for seed in range(_SEEDS)
            ]
            error, estimated = np.mean(errors, axis=0)
            yield {"dataset": name, "links": kind, "error": error, "estimated": estimated}


def _variants() -> Iterator[tuple[str, dict[str, object]]]:
    """Yield each variant's name, and the attributes of the module `linked` that it replaces."""
    yield "all", {}
    for expert in ("beliefs", "smoothed_means", "smoothed_ridge", "spread_labels"):
        names = ("TABLE_PRIORS", "TEXT_PRIORS", "FEATURELESS_PRIORS")
        changes = {name: replace(getattr(linked, name), **{expert: 0}) for name in names}
        yield f"without {expert.replace('_', ' ')}", changes
    yield "links always trusted", {"_link_share": lambda homophily: 1}
    yield "the same priors for text", {"TEXT_PRIORS": linked.TABLE_PRIORS}


def _ablation_cases() -> dict[str, list[tuple[LSGCClassifier, Array, int, int]]]:
    """Return the trials of each column of the ablation. A trial is the arguments of `_errors`."""
    cora = DatasetSpec(name="cora").load(DATA_DIR)
    noise = np.random.default_rng(0).normal(size=(len(cora.y), 16))
    on_cora = LSGCClassifier(random_state=0).prepare(cora.X, cora.links)
    on_noise = LSGCClassifier(random_state=0).prepare(noise, cora.links)
    cases = {
        "Cora": [(on_cora, cora.y, count, seed) for count in (1, 5, 20) for seed in range(_SEEDS)],
        "Cora's links on noise": [(on_noise, cora.y, 5, seed) for seed in range(_SEEDS)],
    }
    tables = [DatasetSpec(name=name).load(DATA_DIR) for name in TABLES]
    small = [data for data in tables if len(data.y) < _MAX_ABLATION_ROWS]
    for kind in ("within, degree 4", "random, degree 4"):
        for count in (1, _LABELS_PER_CLASS):
            cases[f"{kind}, {count} per class"] = [
                (_prepared(data, kind, seed), data.y, count, seed)
                for data in small
                for seed in range(5)
            ]
    return cases


def ablation(threads: int) -> Measurements:
    """Yield the mean error in percent on the development data, with each part switched off."""
    cases = _ablation_cases()
    for name, changes in _variants():
        with ExitStack() as stack:
            for constant, value in changes.items():
                stack.enter_context(patch.object(linked, constant, value))
            errors = {}
            for case, trials in cases.items():
                errors[case] = np.mean([_errors(*trial)[0] for trial in trials])
        yield {"variant": name} | errors


def beside_gcn(threads: int) -> Measurements:
    """Yield the seconds that `auto` and a GCN take for the shipped config's 20 seeds on Cora.

    The times include all work that needs no labels.
    """
    import torch

    torch.set_num_threads(threads)
    config = Config.load(CONFIGS / "graphs/random-splits.yaml")
    UserCode.freeze(config.code, config.task.import_paths(), {}).activate()
    task, data = config.task, config.load_data(DATA_DIR)

    def run(name: str, rows: list[tuple[str, ...]], n_seeds: int) -> tuple[float, float]:
        """Run a method on these rows of the results table. Return its seconds and accuracy."""
        method = task.method(name)
        accuracies = []
        start = time.perf_counter()
        for draw in range(min(n_seeds, task.splitter.draws)):
            seeds = range(draw, n_seeds, task.splitter.draws)
            solver = Solver(task, data, draw, None, SharedWork())
            solved = solver.solve(method, [(seed, row) for seed in seeds for row in rows])
            accuracies += [outcomes[0].runs[0]["value"] for outcomes in solved.values()]
        return time.perf_counter() - start, float(np.mean(accuracies))

    all_rows = task.splitter.table_rows()
    for name in ("auto", "GCN"):
        run(name, all_rows[-1:], 1)  # Compiles kernels, and loads libraries.
    single_rows = [[row] for row in all_rows]
    for rows in [*single_rows, all_rows]:
        ours, accuracy = run("auto", rows, task.seeds)
        theirs, peer_accuracy = run("GCN", rows, task.seeds)
        work = f"{', '.join(row[0] for row in rows)} per class"
        accuracies = {"accuracy": accuracy, "peer_accuracy": peer_accuracy}
        yield race(work, ours, "GCN", theirs) | accuracies


def _fit_generated_graph(n_rows: int, threads: int) -> dict[str, float]:
    """Time a fit to ten Gaussian classes that overlap in 128 columns, with five links per row."""

    def fit(count: int) -> dict[str, float]:
        rng = np.random.default_rng(0)
        y = rng.integers(10, size=count)
        centres = rng.normal(0, 0.2, (10, 128)).astype(np.float32)
        X = centres[y] + rng.standard_normal((count, 128), np.float32)
        links = planted_links(y, degree=10, within=0.75, rng=rng)
        given = _draw_labels(y, per_class=20, seed=0)
        start = time.perf_counter()
        model = LSGCClassifier(random_state=0).fit(X, given, links)
        seconds = time.perf_counter() - start
        error = np.mean((model.transduction_ != y)[given < 0])
        return {"rows": count, "links": links.nnz // 2, "seconds": seconds, "error": 100 * error}

    with threadpool_limits(threads):
        fit(2000)  # Loads the kernels.
        return fit(n_rows) | {"peak_gb": peak_gb()}


def scaling(threads: int) -> Measurements:
    """Yield the time of a fit, and the peak memory of a fresh process that also holds the data."""
    for n_rows in (20_000, 200_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            yield pool.submit(_fit_generated_graph, n_rows, threads).result()
