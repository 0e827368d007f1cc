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

# A small parent, since a child's peak starts at that of the process it was forked from.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_MILLION = """
from sklearn.datasets import make_blobs
from lsgc_cli import LSGCClassifier
X, y = make_blobs(10**6, 50, centers=10, cluster_std=8, random_state=0)
given = y.copy()
given[100:] = -1
assert LSGCClassifier(random_state=0).fit(X, given).score(X, y) > 0.9
"""


def _in_parts(coder: Any, rows: Array, n_parts: int) -> None:
    _ = [coder.transform(part) for part in np.split(rows, n_parts)]


def scaling(threads: int) -> Measurements:
    """One call on 200,000 rows, over the mean of ten calls on 20,000 whose codes are all kept.

    Both sides then run as long and fill as much fresh memory. One short call, repeated, would
    reuse its pages and catch the machine's quiet moments.
    """
    X = load("mnist").X
    atoms = SparseCoding(1024, random_state=0).initial_atoms(X)
    many = np.tile(X[:20_000], (10, 1))
    coders = {"LLC": LLC(dictionary=atoms), "SC": SparseCoding(dictionary=atoms)}
    for name, coder in (coders | {"LSGC+SC": LSGC(coders["SC"])}).items():
        coder.fit(X)
        seconds, extra = [timed(_in_parts, coder, many, n)[0] / n for n in (10, 1)], []
        for rows in (many[:20_000], many):
            tracemalloc.start()
            codes, (_, peak) = coder.transform(rows), tracemalloc.get_traced_memory()
            tracemalloc.stop()
            parts = (codes.data, codes.indices, codes.indptr) if sparse.issparse(codes) else [codes]
            extra.append((peak - sum(part.nbytes for part in parts)) / 1e6)
        row = {"work": f"{name}, 20,000 and 200,000 rows", "time_ratio": seconds[1] / seconds[0]}
        yield row | {"extra_mb_few": extra[0], "extra_mb_many": extra[1]}


def peaks(threads: int) -> Measurements:
    """The largest process of each run. MNIST has all columns, at the largest dictionary."""
    with TemporaryDirectory() as folder:
        trial = ["--set=dictionary.sizes=1024", "--set=seeds=1", f"--jobs={threads}"]
        runs = {
            "mnist.yaml": command("run", CONFIGS / "mnist.yaml", f"--results={folder}", *trial),
            "LSGCClassifier, 1,000,000 x 50 float64": [sys.executable, "-c", _MILLION],
        }
        for work, arguments in runs.items():
            start = time.perf_counter()
            kilobytes = int(subprocess.check_output([sys.executable, "-c", _PEAK, *arguments]))
            seconds = time.perf_counter() - start
            yield {"work": work, "seconds": seconds, "peak_gb": kilobytes * 1024 / 1e9}
