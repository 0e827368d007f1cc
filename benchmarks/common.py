"""What the benchmarks share: datasets, timers, and ways to run lsgc or an earlier commit of it."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from lsgc_cli.datasets.dataset import Dataset, DatasetSpec
from lsgc_cli.methods.preprocess import preprocess

T = TypeVar("T")
Measurements = Iterator[dict[str, Any]]
"""What a benchmark yields: the rows of its CSV file."""

CONFIGS = Path(__file__).parents[1] / "configs"
"""The checkout's folder of configs."""
RELEASE = "67e2f80"
"""The commit of an earlier release, with which the time of a fit is compared."""
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
"""The pretrained model that embeds text in all benchmarks."""
DATA_DIR = Path(os.environ.get("LSGC_DATA_DIR", "data"))
"""The folder of downloaded datasets."""

# These limits keep the benchmarks short. They were set by judgement.
_MAX_CALLS = 5
"""The most calls that `timed` makes."""
_ENOUGH_SECONDS = 3
"""After two calls, `timed` stops once the calls have taken this many seconds in all."""
_LONG_CALL_SECONDS = 20
"""A first call may include compilation, so it is repeated unless it takes this many seconds."""


@cache
def load(name: str) -> Dataset:
    """Load a dataset as the paper's configs preprocess it, in float32."""
    data = DatasetSpec(name=name).load(DATA_DIR)
    return Dataset(preprocess(data.X, ["range"]), data.y, data.classes)


def timed(work: Callable[..., T], *arguments: Any, **options: Any) -> tuple[float, T]:
    """Call `work` a few times, and return the least time in seconds and the last result."""
    times: list[float] = []
    for _ in range(_MAX_CALLS):
        start = time.perf_counter()
        result = work(*arguments, **options)
        times.append(time.perf_counter() - start)
        budget = _LONG_CALL_SECONDS if len(times) == 1 else _ENOUGH_SECONDS
        if sum(times) >= budget:
            break
    return min(times), result


def race(work: str, ours: float, peer: str, theirs: float) -> dict[str, Any]:
    """Return a row that compares our seconds with a peer's. A ratio above 1 favours lsgc."""
    return {
        "work": work,
        "seconds": ours,
        "peer": peer,
        "peer_seconds": theirs,
        "ratio": theirs / ours,
    }


def command(*arguments: object) -> list[str]:
    """Return the command line that runs lsgc with these arguments."""
    return [sys.executable, "-m", "lsgc_cli", *map(str, arguments)]


def lsgc(*arguments: object) -> float:
    """Run the command line, and return how many seconds it took."""
    start = time.perf_counter()
    subprocess.run(command(*arguments), check=True, capture_output=True)
    return time.perf_counter() - start


def peak_gb() -> float:
    """Return this process's peak memory in GB. This works only on Linux.

    It does not use getrusage, whose peak for a child process starts at that of the parent.
    """
    status = Path("/proc/self/status").read_text()
    kibibytes = int(status.split("VmHWM:")[1].split()[0])
    return kibibytes * 1024 / 1e9


def processor_seconds(work: Callable[..., T], *arguments: Any) -> tuple[float, T]:
    """Call `work` once, and return the processor seconds that it took and its result."""
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


@contextmanager
def release(commit: str) -> Iterator[Path]:
    """Provide a temporary folder with the source of an earlier commit, to run or import."""
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=CONFIGS.parent)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)
