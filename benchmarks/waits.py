"""The waits that users feel: a fit beside the last release's, and whole commands."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
from sklearn.datasets import load_wine

from benchmarks.common import CONFIGS, DATA_DIR, RELEASE, Measurements, command, race, release

_UNFORKED = "import numpy, lsgc_cli.cli; lsgc_cli.cli.main()"
"""A process that has loaded numpy is not forked."""
_FITTING = """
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
    X, y = preprocess(data.X, ["range"]), np.full(len(data.y), -1)
    y[rows] = data.y[rows := draw_per_class(data.y, 5, 0)]
    times = {1: [], 2: []}
    for threads in (1, 2) * (2 if name == "mnist" else 4):
        with threadpool_limits(threads):
            start = time.perf_counter()
            LSGCClassifier(random_state=0).fit(X, y)
            times[threads].append(time.perf_counter() - start)
    print(json.dumps([name, min(times[1]), min(times[2])]))
"""


def fits(threads: int) -> Measurements:
    """Seconds for 5 labels per class, on one thread and on two."""
    with release(RELEASE) as earlier:
        for code, source in (("lsgc", CONFIGS.parent), (RELEASE, earlier)):
            script = [sys.executable, "-c", _FITTING, str(DATA_DIR.resolve())]
            for line in subprocess.check_output(script, cwd=source).splitlines():
                yield {"code": code} | dict(
                    zip(("data", "one", "two"), json.loads(line), strict=True)
                )


def commands(threads: int) -> Measurements:
    """Seconds with no kernel compiled, and again; and those of what a command is compared with."""
    frame = load_wine(as_frame=True).frame.rename(columns={"target": "label"})
    with TemporaryDirectory() as folder:
        frame.assign(label=frame["label"].where(frame.index % 6 == 0)).to_csv(
            table := Path(folder, "wine.csv"), index=False
        )
        label = ["label", str(table), "-o", str(table.with_name("filled.csv"))]
        quickstart = ["run", str(CONFIGS / "quickstart.yaml")]
        peers = {
            "importing pandas and sklearn.ensemble": ["import pandas, sklearn.ensemble"],
            "with workers that are not forked": [_UNFORKED, *quickstart],
        }
        for arguments, (peer, script) in zip((label, quickstart), peers.items(), strict=True):
            run = partial(_run_afresh, folder, Path(folder, arguments[0]))
            first, sides = (
                run(command(*arguments)),
                (command(*arguments), [sys.executable, "-c", *script]),
            )
            # In turns, since this is a close race and the machine's pace drifts.
            again, theirs = np.min([[run(side) for side in sides] for _ in range(3)], axis=0)
            yield race(arguments[0], again, peer, theirs) | {"first_seconds": first}


def _run_afresh(folder: str, kernels: Path, arguments: list[str]) -> float:
    """Its seconds, in a new subfolder, where it finds no stored results."""
    start = time.perf_counter()
    variables = os.environ | {"NUMBA_CACHE_DIR": str(kernels)}
    subprocess.run(
        arguments, check=True, env=variables, cwd=mkdtemp(dir=folder), capture_output=True
    )
    return time.perf_counter() - start
