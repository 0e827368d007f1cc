"""What a worker does: run one batch of units, and store each as it finishes."""

import errno
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.experiment.config import Config
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, digest, group
from lsgc_cli.protocols.shared import SharedWork
from lsgc_cli.protocols.solver import Solver

_loaded: dict[str, Dataset] = {}


@dataclass(frozen=True)
class Job:
    """A frozen config and absolute paths: all that another process needs to run its units."""

    values: dict[str, Any]
    checksum: str
    folder: Path
    data_dir: Path

    def load(self, config: Config) -> Dataset:
        if self.checksum not in _loaded:
            data = config.dataset.load(self.data_dir, config.task.REAL_TARGET)
            if data.checksum != self.checksum:
                raise InputError("the data changed after this work was planned")
            _loaded.clear()
            _loaded[self.checksum] = data
        return _loaded[self.checksum]


def run_batch(job: Job, units: list[Unit]) -> None:
    """Run units that share a dictionary. A failure is recorded, and stops no other unit."""
    config, store = Config.parse(job.values, job.folder), Store(job.folder)
    task = config.task

    def stored_array(name: str, compute: Callable[[], Array]) -> Array:
        return store.array(digest([job.checksum, name]), compute)

    @cache
    def solver() -> Solver:
        shared = SharedWork(stored_array)
        return Solver(task, job.load(config), units[0].draw, units[0].atoms, shared)

    def run(part: list[Unit]) -> None:
        start, rows = time.process_time(), task.splitter.table_rows()
        wanted = [(unit.seed, row) for unit in part for row in rows]
        runs = solver().solve(task.method(part[0].method), wanted)
        seconds = (time.process_time() - start) / len(part)
        for unit in part:
            store.save_unit(unit.key, [r for row in rows for r in runs[unit.seed, row]], seconds)

    for part in group(units, lambda unit: unit.method):
        _attempt(part, run, store)


def _attempt(units: list[Unit], run: Callable[[list[Unit]], None], store: Store) -> None:
    """Run a method's seeds together and, if that fails, one by one to find which."""
    units = [unit for unit in units if not store.unit(unit.key)]
    try:
        if units:
            run(units)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        if len(units) == 1:
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            store.save_failure(units[0].key, cause, traceback.format_exc())
            return
        for unit in units:
            _attempt([unit], run, store)
