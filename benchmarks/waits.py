"""The waits of someone with a small table: a fit beside the last release's, and a whole command."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.datasets import load_wine

from benchmarks.common import CONFIGS, DATA_DIR, RELEASE, Rows, command, release, timed

_FITTING = """
import json, sys, time
from pathlib import Path
from threadpoolctl import threadpool_limits
import numpy as np
from lsgc_cli import LSGCClassifier
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.methods.preprocess import preprocess
from lsgc_cli.protocols.splits import draw_per_class

for name in ("coil20", "digit", "usps", "mnist"):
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


def fits(threads: int) -> Rows:
    """Seconds for 5 labels per class, on one thread and on two."""
    with release(RELEASE) as earlier:
        for code, source in (("lsgc", CONFIGS.parent), (RELEASE, earlier)):
            script = [sys.executable, "-c", _FITTING, str(DATA_DIR.resolve())]
            for line in subprocess.check_output(script, cwd=source).splitlines():
                yield {"code": code} | dict(
                    zip(("data", "one", "two"), json.loads(line), strict=True)
                )


def commands(threads: int) -> Rows:
    """Seconds of `lsgc label` on 178 rows: with no kernel compiled, and again."""
    frame = load_wine(as_frame=True).frame.rename(columns={"target": "label"})
    with TemporaryDirectory() as folder:
        frame.assign(label=frame["label"].where(frame.index % 6 == 0)).to_csv(
            table := Path(folder, "wine.csv"), index=False
        )
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "capture_output": True}
        label = command("label", table, "-o", table.with_name("filled.csv"))
        start = os.times().elapsed
        subprocess.run(label, check=True, **options)
        first = os.times().elapsed - start
        again = timed(subprocess.run, label, check=True, **options)[0]
        imports = timed(subprocess.run, [sys.executable, "-c", "import pandas, sklearn.ensemble"])[
            0
        ]
    yield {"first": first, "again": again, "imports": imports}
