"""Running units on this machine's cores."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from joblib.externals.loky import BrokenProcessPool

from lsgc_cli.experiment.batch import Job, run_batch
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, batches, pieces
from lsgc_cli.experiment.workers import Worker, Workers


def execute(
    job: Job,
    units: list[Unit],
    jobs: int,
    tick: Callable[[], None] = lambda: None,
    source: Workers | None = None,
) -> None:
    """Run the units on `jobs` workers of one thread each, and call `tick` twice a second."""
    if source is None:
        with Workers() as source:
            return execute(job, units, jobs, tick, source)
    store, waiting = Store(job.folder), deque(batches(units, jobs))
    store.discard("failed", (unit.key for unit in units))
    workers = source.take(min(jobs, len(waiting)))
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
                    (workers[number],) = source.take(1)
                    waiting.extend(_after_death(batch, store))
            tick()
    except BaseException:
        for worker in workers:
            worker.shutdown(kill_workers=True)
        raise
    source.give_back(workers)


def _submit(worker: Worker, job: Job, batch: list[Unit]) -> Future[None]:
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
