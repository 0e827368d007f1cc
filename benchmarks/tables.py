"""The time of the paper's Tables II to VIII, beside earlier commits. It needs the git history."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.common import CONFIGS, DATA_DIR, Measurements, race, release

_FIRST_RELEASE = "a0bd2a3"
"""The commit that stands for the first release."""
_FIRST_LANES = "ba56931"
"""This commit put the SVM's solver on lanes and panels, and changed nothing else."""
_CLASSIFICATION = ("coil20", "digit", "letter", "mnist", "usps")
"""The configs of Tables II to VI."""
_CLUSTERING = ("coil20-clustering", "digit-clustering")
"""The configs of Tables VII and VIII."""
_MAX_COLUMN_GAP = 0.5
"""The two sides agree if no method's mean differs by more than this many points."""


def against_first_release(threads: int) -> Measurements:
    """Time this checkout beside the first release, on that release's configs with fewer seeds.

    The times include start-up, but not compilation.
    """
    current = CONFIGS.parent
    with release(_FIRST_RELEASE) as first:
        for source in (current, first):  # A short run compiles the kernels.
            _run(source, first / "configs/digit.yaml", threads, "seeds=1", "dictionary.sizes=128")
        rows = []
        for name in _CLASSIFICATION + _CLUSTERING:
            overrides = ["seeds=4"] if name in _CLUSTERING else ["seeds=2", "dictionary.draws=1"]
            config = first / f"configs/{name}.yaml"
            seconds, values = _run(current, config, threads, *overrides)
            old_seconds, old_values = _run(first, config, threads, *overrides)
            gap = (values - old_values).groupby("method").mean().abs().max()
            row = race(name, seconds, _FIRST_RELEASE, old_seconds)
            rows.append(row)
            yield row | {"largest_column_gap": gap, "agree": gap <= _MAX_COLUMN_GAP}
        totals = pd.DataFrame(rows)[["seconds", "peer_seconds"]].sum()
        yield race("all seven", totals["seconds"], _FIRST_RELEASE, totals["peer_seconds"])


def lanes(threads: int) -> Measurements:
    """Time a whole run just after the SVM's solver was put on lanes, beside one just before."""
    with release(_FIRST_LANES) as after, release(f"{_FIRST_LANES}^") as before:
        config = after / "configs/letter.yaml"
        overrides = ["dictionary.draws=1", "dictionary.sizes=128"]
        for source in (after, before):  # A short run compiles the kernels.
            _run(source, config, threads, *overrides, "seeds=1", "labels_per_class=[5, 30]")
        seconds_after, _ = _run(after, config, threads, *overrides, "seeds=4")
        seconds_before, _ = _run(before, config, threads, *overrides, "seeds=4")
    yield race("letter, 128 atoms", seconds_after, "plain loops", seconds_before)


def _run(source: Path, config: Path, jobs: int, *overrides: str) -> tuple[float, pd.Series]:
    """Run a config with the lsgc in the folder `source`, and return the seconds and the results.

    The process starts in that folder, so Python imports the package from there.
    """
    with TemporaryDirectory() as results:
        command = [sys.executable, "-m", "lsgc_cli", "run", str(config), f"--jobs={jobs}"]
        command += [f"--results={results}", f"--data-dir={DATA_DIR.resolve()}"]
        command += [f"--set={override}" for override in overrides]
        start = time.perf_counter()
        subprocess.run(command, cwd=source, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        runs = pd.read_csv(Path(results, config.stem, "runs.csv")).fillna({"atoms": 0})
    return seconds, runs.set_index(["method", "setting", "seed", "atoms", "metric"])["value"]
