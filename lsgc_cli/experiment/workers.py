"""Worker processes of one thread each. This module imports nothing slow, not even numpy."""

import multiprocessing
import os
import sys
from contextlib import AbstractContextManager
from typing import Any, Self

from lsgc_cli.experiment import lifeline
from lsgc_cli.startup import preload

Worker = Any
"""A pool of one process, so that its death costs no other worker's batch."""

_FILES_PER_WORKER = 8
"""The descriptors that this process holds for each worker: seven, and one to spare."""
_OTHER_FILES = 64
"""The descriptors left for all else."""


class Workers(AbstractContextManager["Workers"]):
    """Where workers come from. Leaving its context ends those that nobody took."""

    def __init__(self) -> None:
        self._spare: list[Worker] = []

    @classmethod
    def with_head_start(cls, jobs: int | None) -> Self:
        """Import the libraries, and fork this process, so that workers need not import them too.

        A copy is safe only on Linux, and only of a process that has computed nothing yet. Later
        workers, and all those of any other process, start afresh.
        """
        workers = cls()
        if sys.platform == "linux" and "numpy" not in sys.modules:
            preload("lsgc_cli.experiment.batch", lifeline.ONE_THREAD)
            count = _make_room(min(jobs or usable_cores(), usable_cores()))
            workers._spare = [_worker(multiprocessing.get_context("fork")) for _ in range(count)]
            for worker in workers._spare:
                worker.submit(int)  # A pool forks when it is first given work.
        return workers

    def take(self, count: int) -> list[Worker]:
        """That many, or as many as the limit on open files admits. The caller ends them."""
        return [self._spare.pop() if self._spare else _worker() for _ in range(_make_room(count))]

    def give_back(self, workers: list[Worker]) -> None:
        """Keep idle workers for the next experiment."""
        self._spare += workers

    def __exit__(self, *error: object) -> None:
        while self._spare:
            self._spare.pop().shutdown(kill_workers=True)


def usable_cores() -> int:
    import joblib

    return joblib.cpu_count()


def _worker(context: Any = None) -> Worker:
    from joblib.externals.loky import ProcessPoolExecutor

    start = {"initializer": lifeline.follow, "initargs": (os.getpid(),), "env": lifeline.ONE_THREAD}
    return ProcessPoolExecutor(max_workers=1, context=context, **start)


def _make_room(n_workers: int) -> int:
    """Raise the limit on open files as far as the workers need, and return how many it admits."""
    if sys.platform == "win32":
        return n_workers
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (sys.maxsize if limit == resource.RLIM_INFINITY else limit for limit in limits)
    wanted = min(hard, _OTHER_FILES + _FILES_PER_WORKER * n_workers)
    if soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, limits[1]))
    return min(n_workers, max(1, (wanted - _OTHER_FILES) // _FILES_PER_WORKER))
