"""The paper's Tables II to VIII, beside earlier commits. Needs git and the project's history."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.common import CONFIGS, DATA_DIR, Measurements, race, release

_RELEASE = "a0bd2a3"
_FIRST_LANES = "ba56931"
"""This commit put the SVM's solver on lanes and panels, and changed nothing else."""
_CLASSIFICATION = ("coil20", "digit", "letter", "mnist", "usps")
_CLUSTERING = ("coil20-clustering", "digit-clustering")


def against_first_release(threads: int) -> Measurements:
    """Both sides run that release's configs, whole but for the number of seeds.

    Times include starting, but not compiling.
    """
    with release(_RELEASE) as first:
        sides, rows = (CONFIGS.parent, first), []
        for code in sides:
            _run(code, first / "configs/digit.yaml", threads, "seeds=1", "dictionary.sizes=128")
        for name in _CLASSIFICATION + _CLUSTERING:
            cuts = ["seeds=4"] if name in _CLUSTERING else ["seeds=2", "dictionary.draws=1"]
            config = first / f"configs/{name}.yaml"
            (seconds, ours), (theirs, old) = (_run(code, config, threads, *cuts) for code in sides)
            gap = (ours - old).groupby("method").mean().abs().max()
            rows.append(race(name, seconds, _RELEASE, theirs))
            yield rows[-1] | {"largest_column_gap": gap, "agree": gap <= 0.5}
        totals = pd.DataFrame(rows)[["seconds", "peer_seconds"]].sum()
        yield race("all seven", totals["seconds"], _RELEASE, totals["peer_seconds"])


def lanes(threads: int) -> Measurements:
    """A whole run just after the SVM's solver was put on lanes, beside one just before."""
    with release(_FIRST_LANES) as after, release(f"{_FIRST_LANES}^") as before:
        config, cuts = after / "configs/letter.yaml", ["dictionary.draws=1", "dictionary.sizes=128"]
        for code in (after, before):
            _run(code, config, threads, *cuts, "seeds=1", "labels_per_class=[5, 30]")
        times = [_run(code, config, threads, *cuts, "seeds=4")[0] for code in (after, before)]
    yield race("letter, 128 atoms", times[0], "plain loops", times[1])


def _run(code: Path, config: Path, jobs: int, *overrides: str) -> tuple[float, pd.Series]:
    """The seconds and the values of a run. Python finds the package in the folder it starts in."""
    with TemporaryDirectory() as results:
        command = [sys.executable, "-m", "lsgc_cli", "run", str(config), f"--jobs={jobs}"]
        command += [f"--results={results}", f"--data-dir={DATA_DIR.resolve()}"]
        command += [f"--set={override}" for override in overrides]
        start = time.perf_counter()
        subprocess.run(command, cwd=code, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        runs = pd.read_csv(Path(results, config.stem, "runs.csv")).fillna({"atoms": 0})
    return seconds, runs.set_index(["method", "setting", "seed", "atoms", "metric"])["value"]
