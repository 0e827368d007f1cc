"""How long a user waits for the classifier's fit, and for whole commands."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
from sklearn.datasets import load_wine

from benchmarks.common import CONFIGS, DATA_DIR, RELEASE, Measurements, command, race, release

_UNFORKED_SCRIPT = "import numpy, lsgc_cli.cli; lsgc_cli.cli.main()"
"""A script that runs lsgc without forked workers. lsgc does not fork if numpy is already loaded."""
_FIT_SCRIPT = """
import json, sys, time
from pathlib import Path
from threadpoolctl import threadpool_limits
import numpy as np
from lsgc_cli import LSGCClassifier
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.methods.preprocess import preprocess
from lsgc_cli.protocols.splits import draw_per_class

for name in ("banknote", "phoneme", "coil20", "digit", "usps", "mnist"):
    data = DatasetSpec(name=name).load(Path(sys.argv[1]))
    X = preprocess(data.X, ["range"])
    labelled = draw_per_class(data.y, 5, 0)
    y = np.full(len(data.y), -1)
    y[labelled] = data.y[labelled]
    times = {1: [], 2: []}
    for threads in (1, 2) * (2 if name == "mnist" else 4):
        with threadpool_limits(threads):
            start = time.perf_counter()
            LSGCClassifier(random_state=0).fit(X, y)
            times[threads].append(time.perf_counter() - start)
    print(json.dumps([name, min(times[1]), min(times[2])]))
"""
"""A script that prints, for each dataset, the best seconds of a fit on one thread and on two."""
_ROUNDS = 3
"""A command and its peer take turns this many times, and each one's best time counts."""


def fits(threads: int) -> Measurements:
    """Time a fit to 5 labels per class, in this checkout and in an earlier release.

    The columns `one` and `two` are the seconds on one thread and on two.
    """
    with release(RELEASE) as earlier:
        for version, source in (("lsgc", CONFIGS.parent), (RELEASE, earlier)):
            script = [sys.executable, "-c", _FIT_SCRIPT, str(DATA_DIR.resolve())]
            for line in subprocess.check_output(script, cwd=source).splitlines():
                data, one, two = json.loads(line)
                yield {"code": version, "data": data, "one": one, "two": two}


def commands(threads: int) -> Measurements:
    """Time `lsgc label` on a small table and the quickstart, before and after kernels are cached.

    `lsgc label` is compared with merely importing its libraries, and the quickstart with the same
    run on workers that are not forked.
    """
    frame = load_wine(as_frame=True).frame.rename(columns={"target": "label"})
    frame["label"] = frame["label"].where(frame.index % 6 == 0)
    with TemporaryDirectory() as folder:
        table = Path(folder, "wine.csv")
        frame.to_csv(table, index=False)
        label = ["label", str(table), "-o", str(table.with_name("filled.csv"))]
        imports = ["import pandas, sklearn.ensemble"]
        yield _compare(folder, label, "importing pandas and sklearn.ensemble", imports)
        quickstart = ["run", str(CONFIGS / "quickstart.yaml")]
        unforked = [_UNFORKED_SCRIPT, *quickstart]
        yield _compare(folder, quickstart, "with workers that are not forked", unforked)


def _compare(folder: str, arguments: list[str], peer: str, script: list[str]) -> dict[str, Any]:
    """Time an lsgc command from an empty kernel cache, and then beside ``python -c script``."""
    name = arguments[0]
    run = partial(_run_afresh, folder, Path(folder, name))
    ours, theirs = command(*arguments), [sys.executable, "-c", *script]
    first_seconds = run(ours)
    # The sides take turns, since this is a close race and the machine's pace drifts.
    seconds, peer_seconds = np.min([[run(ours), run(theirs)] for _ in range(_ROUNDS)], axis=0)
    return race(name, seconds, peer, peer_seconds) | {"first_seconds": first_seconds}


def _run_afresh(folder: str, kernels: Path, arguments: list[str]) -> float:
    """Run a command in a new subfolder, which has no stored results, and return its seconds.

    `kernels` is the folder in which the command caches its compiled kernels.
    """
    start = time.perf_counter()
    variables = os.environ | {"NUMBA_CACHE_DIR": str(kernels)}
    subprocess.run(
        arguments, check=True, env=variables, cwd=mkdtemp(dir=folder), capture_output=True
    )
    return time.perf_counter() - start
