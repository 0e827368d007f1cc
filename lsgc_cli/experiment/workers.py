"""Starting worker processes of one thread each.

This module imports nothing slow, not even numpy, because `Workers.with_head_start` must limit the
libraries' threads before they load.
"""

import multiprocessing
import os
import sys
from contextlib import AbstractContextManager
from typing import Any, Self

from lsgc_cli.experiment import lifeline
from lsgc_cli.startup import preload

WorkerProcess = Any
"""A loky executor with one process. A death breaks a whole executor, so each worker has its own."""

_FILES_PER_WORKER = 8
"""The file descriptors that this process holds for each worker: seven, and one to spare."""
_OTHER_FILES = 64
"""The file descriptors that are left for everything else. It was set by judgement."""


class Workers(AbstractContextManager["Workers"]):
    """A supply of worker processes, which keeps idle ones for reuse.

    Leaving the context ends the idle workers. Those that were taken and not given back are the
    taker's to end.
    """

    def __init__(self) -> None:
        self._idle: list[WorkerProcess] = []

    @classmethod
    def with_head_start(cls, jobs: int | None) -> Self:
        """Import the libraries once, then fork the first workers, which inherit those imports.

        Forking is safe only on Linux, and only in a process that has computed nothing yet.
        Otherwise nothing is forked. Workers that are started later are always fresh interpreters.
        """
        workers = cls()
        if sys.platform == "linux" and "numpy" not in sys.modules:
            preload("lsgc_cli.experiment.batch", lifeline.ONE_THREAD)
            count = _fit_to_file_limit(min(jobs or usable_cores(), usable_cores()))
            workers._idle = [_new_worker(multiprocessing.get_context("fork")) for _ in range(count)]
            for worker in workers._idle:
                worker.submit(int)  # An executor forks when it is first given work.
        return workers

    def take(self, count: int) -> list[WorkerProcess]:
        """Return `count` workers, or as many as the limit on open files allows.

        The caller must end them or give them back.
        """
        count = _fit_to_file_limit(count)
        return [self._idle.pop() if self._idle else _new_worker() for _ in range(count)]

    def give_back(self, workers: list[WorkerProcess]) -> None:
        """Keep idle workers for the next experiment."""
        self._idle += workers

    def __exit__(self, *error: object) -> None:
        while self._idle:
            self._idle.pop().shutdown(kill_workers=True)


def usable_cores() -> int:
    """Return the number of cores that this process may use, within any affinity or quota."""
    import joblib

    return joblib.cpu_count()


def _new_worker(context: Any = None) -> WorkerProcess:
    """Return an executor whose one process starts with its first task, and ends if this one dies.

    Without a multiprocessing `context`, that process is a fresh interpreter.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(
        max_workers=1,
        context=context,
        initializer=lifeline.initialise_worker,
        initargs=(os.getpid(),),
        env=lifeline.ONE_THREAD,
    )


def _fit_to_file_limit(n_workers: int) -> int:
    """Raise the soft limit on open files as far as the workers need, and return how many fit."""
    if sys.platform == "win32":
        return n_workers
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (sys.maxsize if limit == resource.RLIM_INFINITY else limit for limit in limits)
    wanted = min(hard, _OTHER_FILES + _FILES_PER_WORKER * n_workers)
    if soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, limits[1]))
    return min(n_workers, max(1, (wanted - _OTHER_FILES) // _FILES_PER_WORKER))
