"""Peak memory, and growth with the number of rows. Linux only."""

import subprocess
import sys
import time
import tracemalloc
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.common import CONFIGS, Measurements, command, load, timed
from lsgc_cli import LLC, LSGC, SparseCoding
from lsgc_cli.arrays import Array

_PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
"""A script that runs a command and prints its peak memory in KiB.

A child's peak starts at that of the process from which it was forked, so the parent must be small.
"""
_MILLION_ROWS_SCRIPT = """
from sklearn.datasets import make_blobs
from lsgc_cli import LSGCClassifier
X, y = make_blobs(10**6, 50, centers=10, cluster_std=8, random_state=0)
given = y.copy()
given[100:] = -1
assert LSGCClassifier(random_state=0).fit(X, given).score(X, y) > 0.9
"""
"""A script that fits the classifier to a million rows."""
_FEW_ROWS = 20_000
"""The rows in a small call of `scaling`."""
_N_CALLS = 10
"""The number of small calls that together code as many rows as the large call."""


def _seconds_per_call(coder: Any, rows: Array, n_calls: int) -> float:
    """Return the mean time of a call, when `n_calls` calls code the rows and keep all codes."""

    def code_in_parts() -> None:
        _ = [coder.transform(part) for part in np.split(rows, n_calls)]

    return timed(code_in_parts)[0] / n_calls


def _extra_megabytes(coder: Any, rows: Array) -> float:
    """Return the peak memory of coding the rows, less the size of the codes themselves."""
    tracemalloc.start()
    codes = coder.transform(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    arrays = (codes.data, codes.indices, codes.indptr) if sparse.issparse(codes) else [codes]
    return (peak - sum(array.nbytes for array in arrays)) / 1e6


def scaling(threads: int) -> Measurements:
    """Compare the time and memory of coding 200,000 rows with those of coding 20,000.

    The smaller time is the mean of ten calls whose codes are all kept. Both sides then run as long
    and fill as much fresh memory. The best of several short calls would be unfairly quick, since
    it would reuse its pages and catch the machine's quiet moments.
    """
    X = load("mnist").X
    atoms = SparseCoding(1024, random_state=0).initial_atoms(X)
    many = np.tile(X[:_FEW_ROWS], (_N_CALLS, 1))
    coders = {
        "LLC": LLC(dictionary=atoms),
        "SC": SparseCoding(dictionary=atoms),
        "LSGC+SC": LSGC(SparseCoding(dictionary=atoms)),
    }
    for name, coder in coders.items():
        coder.fit(X)
        few_seconds = _seconds_per_call(coder, many, _N_CALLS)
        many_seconds = _seconds_per_call(coder, many, 1)
        yield {
            "work": f"{name}, 20,000 and 200,000 rows",
            "time_ratio": many_seconds / few_seconds,
            "extra_mb_few": _extra_megabytes(coder, many[:_FEW_ROWS]),
            "extra_mb_many": _extra_megabytes(coder, many),
        }


def peaks(threads: int) -> Measurements:
    """Measure the peak memory of the largest process in two big jobs.

    One runs all methods of mnist.yaml on its largest dictionary, and the other fits the classifier.
    """
    with TemporaryDirectory() as folder:
        options = ["--set=dictionary.sizes=1024", "--set=seeds=1", f"--jobs={threads}"]
        runs = {
            "mnist.yaml": command("run", CONFIGS / "mnist.yaml", f"--results={folder}", *options),
            "LSGCClassifier, 1,000,000 x 50 float64": [sys.executable, "-c", _MILLION_ROWS_SCRIPT],
        }
        for work, arguments in runs.items():
            start = time.perf_counter()
            kibibytes = int(
                subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *arguments])
            )
            seconds = time.perf_counter() - start
            yield {"work": work, "seconds": seconds, "peak_gb": kibibytes * 1024 / 1e9}
