"""Whole runs of the command line, start-up included."""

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
"""The sweep leaves out LSGC+SAC's dense codes, on both sides."""


def _run(config: str, jobs: int, *options: str) -> tuple[float, pd.DataFrame]:
    with TemporaryDirectory() as folder:
        path = CONFIGS / f"{config}.yaml"
        seconds = lsgc("run", path, f"--results={folder}", f"--jobs={jobs}", *options)
        return seconds, pd.read_csv(Path(folder, config, "runs.csv"))


def sweep(threads: int) -> Measurements:
    """The three LSGC columns of digit.yaml on two seeds: with its sizes, then the two smallest."""
    task = cast(Classification, Config.load(CONFIGS / "digit.yaml", [_FIVE_ATOMS]).task)
    sizes = sorted(task.dictionary.sizes, reverse=True)
    return (_sweep(task, chosen, threads) for chosen in (sizes, sizes[-2:]))


def _sweep(task: Classification, sizes: list[int], threads: int) -> dict[str, Any]:
    methods = {name: grid for name, grid in task.methods.items() if "steps" in grid}
    options = ["--set=seeds=2", f"--set={_FIVE_ATOMS}", f"--set=dictionary.sizes={sizes}"]
    options += [f"--only={name}" for name in methods]
    seconds, ours = min((_run("digit", threads, *options) for _ in range(2)), key=lambda r: r[0])
    calls, data = [], load("digit")
    for size, (name, grid), seed in product(sizes, reversed(methods.items()), range(2)):
        kind = SparseCoding if grid["coder"] == "sc" else LLC
        trials = task.splitter.trials(data, seed)
        atoms = kind(size, random_state=seed_for("dictionary", seed)).initial_atoms(data.X)
        calls.append(delayed(plain.errors)(data.X, data.y, name, grid, trials, atoms))
    with parallel_config("loky", inner_max_num_threads=1):
        theirs, parts = timed(Parallel(threads), calls)
    columns = ["method", "setting", "seed", "atoms", "plain"]
    both = ours.merge(pd.DataFrame([row for part in parts for row in part], columns=columns))
    means = both.groupby(["method", "setting", "atoms"])[["value", "plain"]].mean()
    cells = means.groupby(["method", "setting"]).min()
    gap = (cells["value"] - cells["plain"]).abs().max()
    row = race(f"digit, {sizes[-1]} to {sizes[0]} atoms", seconds, "plain scikit-learn", theirs)
    return row | {"largest_cell_gap": gap, "agree": gap <= 0.3}


def jobs(threads: int) -> Measurements:
    (seconds, ours), (theirs, alone) = _run("coil20", threads), _run("coil20", 1)
    yield race("coil20.yaml", seconds, "--jobs 1", theirs) | {"agree": ours.equals(alone)}
