"""Data and clocks."""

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
CONFIGS = Path(__file__).parents[1] / "configs"
RELEASE = "67e2f80"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DATA_DIR = Path(os.environ.get("LSGC_DATA_DIR", "data"))


@cache
def load(name: str) -> Dataset:
    """A dataset as the paper's configs preprocess it, in float32."""
    data = DatasetSpec(name=name).load(DATA_DIR)
    return Dataset(preprocess(data.X, ["range"]), data.y, data.classes)


def timed(work: Callable[..., T], *arguments: Any, **options: Any) -> tuple[float, T]:
    """The least time of up to five calls, and the result.

    Calls stop after 3 seconds in all. The first may compile, so it is repeated if under 20.
    """
    times: list[float] = []
    while len(times) < 5 and sum(times) < (3 if len(times) > 1 else 20):
        start = time.perf_counter()
        result = work(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times), result


def race(work: str, ours: float, peer: str, theirs: float) -> dict[str, Any]:
    return {
        "work": work,
        "seconds": ours,
        "peer": peer,
        "peer_seconds": theirs,
        "ratio": theirs / ours,
    }


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "lsgc_cli", *map(str, arguments)]


def lsgc(*arguments: object) -> float:
    """Run the command line, and return its seconds."""
    start = time.perf_counter()
    subprocess.run(command(*arguments), check=True, capture_output=True)
    return time.perf_counter() - start


def peak_gb() -> float:
    """This process's peak memory, on Linux. Unlike getrusage, it does not start at the parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def processor_seconds(work: Callable[..., T], *arguments: Any) -> tuple[float, T]:
    """Of one call, and its result."""
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


@contextmanager
def release(commit: str) -> Iterator[Path]:
    """A folder with the source of an earlier commit, to put on PYTHONPATH."""
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=CONFIGS.parent)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)
