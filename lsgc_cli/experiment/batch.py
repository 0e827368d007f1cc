"""What a worker does: run one batch of units, and store each as it finishes."""

import errno
import logging
import threading
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.experiment.config import Config
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, digest, pieces
from lsgc_cli.methods.base import Method
from lsgc_cli.methods.user_code import UserCode, describe, noticing_unfollowed
from lsgc_cli.protocols.shared import SharedWork
from lsgc_cli.protocols.solver import Scored, Solver

_loaded: dict[tuple[str, bool], Dataset] = {}
_latest = threading.local()
"""The worker's last job and draw, and their shared work: its next batch may be of the same."""


@dataclass(frozen=True)
class Job:
    """Frozen config and code, and absolute paths: all that another process needs to run units."""

    values: dict[str, Any]
    checksum: str
    folder: Path
    data_dir: Path
    code: UserCode
    identities: dict[str, dict[str, Any]]
    splitter: dict[str, Any]

    def method(self, config: Config, name: str) -> Method:
        method = config.task.method(name)
        if method.recorded_identity() != self.identities[name]:
            raise InputError("its installed code changed after this work was planned")
        if config.task.splitter.identity() != self.splitter:
            raise InputError("the splits changed after this work was planned")
        return method

    def load(self, config: Config) -> Dataset:
        key = (self.checksum, config.task.REAL_TARGET)
        if key not in _loaded:
            logging.disable(logging.WARNING)  # The user saw the data's warnings at planning.
            try:
                data = config.load_data(self.data_dir)
            finally:
                logging.disable(logging.NOTSET)
            if data.checksum != self.checksum:
                raise InputError("the data changed after this work was planned")
            _loaded.clear()
            _loaded[key] = data
        return _loaded[key]


def run_batch(job: Job, units: list[Unit]) -> None:
    """Run units that share a draw. A failure is recorded, and stops no other unit."""
    config, store = Config.parse(job.values, job.folder), Store(job.folder)
    job.code.activate()
    shared = _shared_work(job, units[0].draw, store)

    @cache
    def make_solver(atoms: float | None) -> Solver:
        return Solver(config.task, job.load(config), units[0].draw, atoms, shared)

    def run(part: list[Unit]) -> None:
        solver, method = make_solver(part[0].atoms), job.method(config, part[0].method)
        wanted = [(unit.seed, unit.row) for unit in part]
        with warnings.catch_warnings(record=True) as caught, noticing_unfollowed() as unfollowed:
            # scikit-learn suspects a real target where each class has one label.
            warnings.filterwarnings("ignore", "The number of unique classes")
            found, times = shared.timing(lambda: solver.solve(method, wanted))
        common = {
            "seconds": round(times.own / len(part), 5),
            "shared": {digest(name)[:12]: round(spent, 4) for name, spent in times.shared.items()},
            "warnings": [*unfollowed, *sorted(set(map(_describe_warning, caught)))][:3],
        }
        for unit in part:
            _save(store, unit, found[unit.seed, unit.row], common)

    for part in pieces(units):
        _attempt(part, run, store)


def _shared_work(job: Job, draw: int | None, store: Store) -> SharedWork:
    if getattr(_latest, "scope", None) != (job, draw):
        _latest.scope = (job, draw)
        _latest.shared = SharedWork(
            lambda name, compute: store.array(digest([job.checksum, name]), compute)
        )
    return _latest.shared


def _save(store: Store, unit: Unit, outcomes: list[Scored], common: dict[str, Any]) -> None:
    if outcomes and (names := outcomes[0].predictions):
        arrays = {name: np.array([o.predictions[name] for o in outcomes]) for name in names}
        store.save_predictions(unit.key, arrays)
    rows = [run | {"outcome": number} for number, o in enumerate(outcomes) for run in o.runs]
    bought = {"bought": outcomes[0].bought} if outcomes and outcomes[0].bought else {}
    store.save_unit(unit.key, common | {"rows": rows} | bought)


def _describe_warning(caught: warnings.WarningMessage) -> str:
    if issubclass(caught.category, ConvergenceWarning):
        return "its solver stopped before it converged"
    return str(caught.message).strip().partition("\n")[0][:200]


def _attempt(units: list[Unit], run: Callable[[list[Unit]], None], store: Store) -> None:
    """Run a method's units together and, if that fails, one by one to find which."""
    units = [unit for unit in units if not store.unit(unit.key)]
    try:
        if units:
            run(units)
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        if len(units) == 1:
            store.save_failure(units[0].key, describe(error), traceback.format_exc())
            return
        for unit in units:
            _attempt([unit], run, store)
