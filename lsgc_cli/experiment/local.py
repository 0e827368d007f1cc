"""Running units on this machine's cores."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from joblib.externals.loky import BrokenProcessPool

from lsgc_cli.experiment.batch import Job, run_batch
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, batches, pieces
from lsgc_cli.experiment.workers import WorkerProcess, Workers

_TICK_SECONDS = 0.5
"""The longest wait between two updates of the progress bar."""


def execute(
    job: Job,
    units: list[Unit],
    jobs: int,
    tick: Callable[[], None] = lambda: None,
    source: Workers | None = None,
) -> None:
    """Compute and store the units on up to `jobs` worker processes of one thread each.

    `tick` is called at least twice a second. The workers come from `source` and return to it, or
    are started for this call alone if it is None. A worker that dies is replaced.
    """
    if source is None:
        with Workers() as source:
            return execute(job, units, jobs, tick, source)
    store = Store(job.folder)
    waiting = deque(batches(units, jobs))
    store.discard("failed", (unit.key for unit in units))
    workers = source.take(min(jobs, len(waiting)))
    # For each batch in flight: the index of its worker, and its units.
    running: dict[Future[None], tuple[int, list[Unit]]] = {}
    try:
        while waiting or running:
            busy = {index for index, _ in running.values()}
            idle = [index for index in range(len(workers)) if index not in busy]
            for index in idle[: len(waiting)]:
                batch = waiting.popleft()
                running[_submit(workers[index], job, batch)] = (index, batch)
            for future in wait(running, timeout=_TICK_SECONDS, return_when=FIRST_COMPLETED).done:
                index, batch = running.pop(future)
                try:
                    future.result()
                except BrokenProcessPool:
                    workers[index].shutdown(kill_workers=True)
                    (workers[index],) = source.take(1)
                    if rest := _fail_interrupted_piece(batch, store):
                        waiting.append(rest)
            tick()
    except BaseException:
        for worker in workers:
            worker.shutdown(kill_workers=True)
        raise
    source.give_back(workers)


def _submit(worker: WorkerProcess, job: Job, batch: list[Unit]) -> Future[None]:
    """Give a batch to a worker. If it died while idle, the future fails as if it had died later."""
    try:
        return worker.submit(run_batch, job, batch)
    except BrokenProcessPool as error:
        future: Future[None] = Future()
        future.set_exception(error)
        return future


def _fail_interrupted_piece(batch: list[Unit], store: Store) -> list[Unit]:
    """Mark as failed the units that a dead worker was computing, and return those it never began.

    A worker takes a batch's `pieces` in order, so it died in the first that is not finished.
    """
    keys = [unit.key for unit in batch]
    settled = store.done(keys) | store.failures(keys).keys()
    remainders = [[unit for unit in piece if unit.key not in settled] for piece in pieces(batch)]
    unfinished = [piece for piece in remainders if piece]
    if not unfinished:
        return []
    interrupted, *not_begun = unfinished
    for unit in interrupted:
        store.save_failure(unit.key, "its worker was killed, perhaps for lack of memory")
    return [unit for piece in not_begun for unit in piece]
