"""Running units on this machine's cores."""

import os
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from lsgc_cli.experiment import lifeline
from lsgc_cli.experiment.batch import Job, run_batch
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, batches, pieces

_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _LIBRARIES} | {"VECLIB_MAXIMUM_THREADS": "1"}
_FILES_PER_WORKER = 8
"""The descriptors that this process holds for each worker: seven, and one to spare."""
_OTHER_FILES = 64
"""The descriptors left for all else."""


def execute(
    job: Job, units: list[Unit], jobs: int, tick: Callable[[], None] = lambda: None
) -> None:
    """Run the units on `jobs` workers of one thread each, and call `tick` twice a second.

    Each worker is a pool of its own, so that its death costs no other worker's batch.
    """
    store, waiting = Store(job.folder), deque(batches(units, jobs))
    store.discard("failed", (unit.key for unit in units))
    workers = [_worker() for _ in range(_make_room(min(jobs, len(waiting))))]
    running: dict[Future[None], tuple[int, list[Unit]]] = {}
    try:
        while waiting or running:
            busy = {number for number, _ in running.values()}
            for number in [n for n in range(len(workers)) if n not in busy][: len(waiting)]:
                batch = waiting.popleft()
                running[_submit(workers[number], job, batch)] = (number, batch)
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                number, batch = running.pop(future)
                try:
                    future.result()
                except BrokenProcessPool:
                    workers[number].shutdown(kill_workers=True)
                    workers[number] = _worker()
                    waiting.extend(_after_death(batch, store))
            tick()
    finally:
        for worker in workers:
            worker.shutdown(kill_workers=True)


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


def _worker() -> Any:
    return ProcessPoolExecutor(
        max_workers=1, initializer=lifeline.follow, initargs=(os.getpid(),), env=_ONE_THREAD
    )


def _submit(worker: Any, job: Job, batch: list[Unit]) -> Future[None]:
    """A worker that died while idle fails its next batch like any other death."""
    try:
        return worker.submit(run_batch, job, batch)
    except BrokenProcessPool as error:
        future: Future[None] = Future()
        future.set_exception(error)
        return future


def _after_death(batch: list[Unit], store: Store) -> list[list[Unit]]:
    """Fail the method that was in flight, and return what remains of the batch."""
    keys = [unit.key for unit in batch]
    settled = store.done(keys) | store.failures(keys).keys()
    parts = [left for part in pieces(batch) if (left := [u for u in part if u.key not in settled])]
    for unit in parts[0] if parts else ():
        store.save_failure(unit.key, "its worker was killed, perhaps for lack of memory")
    return [[unit for part in parts[1:] for unit in part]] if len(parts) > 1 else []
