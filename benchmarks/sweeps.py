"""The time of whole runs of `lsgc run`, start-up included."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import pandas as pd
from joblib import Parallel, delayed, parallel_config

from benchmarks import plain
from benchmarks.common import CONFIGS, Measurements, load, lsgc, race, timed
from lsgc_cli import LLC, SparseCoding
from lsgc_cli.experiment.config import Config
from lsgc_cli.numerics.sampling import seed_for
from lsgc_cli.protocols.classification import Classification

_FIVE_ATOMS = "methods.LSGC+SAC.neighbors=5"
"""An override that leaves LSGC+SAC's dense codes out of the grid, for both sides."""
_N_SEEDS = 2
"""The number of seeds in the sweep. It is small because the peer is slow."""
_MAX_CELL_GAP = 0.3
"""The two sides agree if no cell of the table differs by more than this many points of error."""


def _run(config: str, jobs: int, *options: str) -> tuple[float, pd.DataFrame]:
    """Run a shipped config into an empty folder, and return the seconds taken and its runs.csv."""
    with TemporaryDirectory() as folder:
        path = CONFIGS / f"{config}.yaml"
        seconds = lsgc("run", path, f"--results={folder}", f"--jobs={jobs}", *options)
        return seconds, pd.read_csv(Path(folder, config, "runs.csv"))


def sweep(threads: int) -> Measurements:
    """Time the three LSGC methods of digit.yaml, beside the same protocol in plain scikit-learn.

    They run once with all the config's dictionary sizes, and once with the two smallest.
    """
    task = cast(Classification, Config.load(CONFIGS / "digit.yaml", [_FIVE_ATOMS]).task)
    sizes = sorted(task.dictionary.sizes, reverse=True)
    yield _compare(task, sizes, threads)
    yield _compare(task, sizes[-2:], threads)


def _compare(task: Classification, sizes: list[int], threads: int) -> dict[str, Any]:
    """Run both sides on these dictionary sizes, largest first, and compare times and errors."""
    methods = {name: grid for name, grid in task.methods.items() if "steps" in grid}
    options = [f"--set=seeds={_N_SEEDS}", f"--set={_FIVE_ATOMS}", f"--set=dictionary.sizes={sizes}"]
    options += [f"--only={name}" for name in methods]
    two_runs = [_run("digit", threads, *options) for _ in range(2)]
    seconds, ours = min(two_runs, key=lambda run: run[0])
    peer_seconds, theirs = _run_plain(task, methods, sizes, threads)

    # As in the paper, a cell of the table has the mean error at the best dictionary size.
    means = ours.merge(theirs).groupby(["method", "setting", "atoms"])[["value", "plain"]].mean()
    cells = means.groupby(["method", "setting"]).min()
    gap = (cells["value"] - cells["plain"]).abs().max()
    work = f"digit, {sizes[-1]} to {sizes[0]} atoms"
    row = race(work, seconds, "plain scikit-learn", peer_seconds)
    return row | {"largest_cell_gap": gap, "agree": gap <= _MAX_CELL_GAP}


def _run_plain(
    task: Classification, methods: dict[str, plain.Grid], sizes: list[int], threads: int
) -> tuple[float, pd.DataFrame]:
    """Run the peer on lsgc's trials and atoms, and return the seconds taken and its errors."""
    data = load("digit")
    calls = []
    for size, (name, grid), seed in product(sizes, reversed(methods.items()), range(_N_SEEDS)):
        coder = SparseCoding if grid["coder"] == "sc" else LLC
        trials = task.splitter.trials(data, seed)
        atoms = coder(size, random_state=seed_for("dictionary", seed)).initial_atoms(data.X)
        calls.append(delayed(plain.errors)(data.X, data.y, name, grid, trials, atoms))
    with parallel_config("loky", inner_max_num_threads=1):
        seconds, results = timed(Parallel(threads), calls)
    rows = [row for result in results for row in result]
    return seconds, pd.DataFrame(rows, columns=["method", "setting", "seed", "atoms", "plain"])


def jobs(threads: int) -> Measurements:
    """Time coil20.yaml on several workers beside one, and check that the results are equal."""
    seconds, runs = _run("coil20", threads)
    serial_seconds, serial_runs = _run("coil20", 1)
    row = race("coil20.yaml", seconds, "--jobs 1", serial_seconds)
    yield row | {"agree": runs.equals(serial_runs)}
