"""What a worker does: run one batch of units, and store each unit as it finishes."""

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
from lsgc_cli.methods.user_code import UserCode, describe_error, warn_of_untracked_modules
from lsgc_cli.protocols.shared import SharedWork
from lsgc_cli.protocols.solver import Scored, Solver

# These two keep a unit's file small, and were set by judgement.
_MAX_WARNINGS = 3
"""The most warnings that are stored with a unit."""
_MAX_WARNING_LENGTH = 200
"""The most characters that are kept of a warning."""

_loaded: dict[tuple[str, bool], Dataset] = {}
"""The dataset that this process loaded last, by its checksum and whether its target is numeric."""
_latest = threading.local()
"""The job and draw of this worker's last batch, and their `SharedWork`, for the next to reuse."""


@dataclass(frozen=True)
class Job:
    """Everything that another process needs to run an experiment's units.

    The config and the user's code are frozen at planning, and the paths are absolute. A queued
    SLURM task unpickles this class, so its module, name and fields must not change.

    Attributes
    ----------
    values : dict
        The config as plain values, with paths relative to `folder`.
    checksum : str
        The data's checksum at planning.
    folder : Path
        The experiment's folder of results.
    data_dir : Path
        The folder of downloaded datasets.
    code : UserCode
        The user's own modules, as they were at planning.
    identities : dict
        For each method, what identified its code at planning, such as its version.
    splitter : dict
        What identified the splits at planning.
    """

    values: dict[str, Any]
    checksum: str
    folder: Path
    data_dir: Path
    code: UserCode
    identities: dict[str, dict[str, Any]]
    splitter: dict[str, Any]

    def method(self, config: Config, name: str) -> Method:
        """Build a method. Raise an error if its code or the splits changed since planning."""
        method = config.task.method(name)
        if method.recorded_identity() != self.identities[name]:
            raise InputError("its installed code changed after this work was planned")
        if config.task.splitter.identity() != self.splitter:
            raise InputError("the splits changed after this work was planned")
        return method

    def load(self, config: Config) -> Dataset:
        """Return the data, loading it if need be. Raise an error if it changed since planning."""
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
    """Compute and store units that share a draw. A failure is stored, and stops no other unit."""
    config = Config.parse(job.values, job.folder)
    store = Store(job.folder)
    job.code.activate()
    draw = units[0].draw
    shared = _shared_work(job, draw, store)

    @cache
    def make_solver(atoms: float | None) -> Solver:
        return Solver(config.task, job.load(config), draw, atoms, shared)

    def run_piece(piece: list[Unit]) -> None:
        solver = make_solver(piece[0].atoms)
        method = job.method(config, piece[0].method)
        trials = [(unit.seed, unit.row) for unit in piece]
        with (
            warnings.catch_warnings(record=True) as caught,
            warn_of_untracked_modules() as untracked_warnings,
        ):
            # Where each class has one label, scikit-learn warns that the target may be numeric.
            warnings.filterwarnings("ignore", "The number of unique classes")
            outcomes, times = shared.timing(lambda: solver.solve(method, trials))
        messages = [*untracked_warnings, *sorted(set(map(_describe_warning, caught)))]
        diagnostics = {
            "seconds": round(times.own / len(piece), 5),
            "shared": {digest(name)[:12]: round(spent, 4) for name, spent in times.shared.items()},
            "warnings": messages[:_MAX_WARNINGS],
        }
        for unit in piece:
            _save(store, unit, outcomes[unit.seed, unit.row], diagnostics)

    for piece in pieces(units):
        _attempt(piece, run_piece, store)


def _shared_work(job: Job, draw: int | None, store: Store) -> SharedWork:
    """Return the cache of what a draw's methods share, reusing the last batch's if it fits."""
    if getattr(_latest, "scope", None) != (job, draw):
        _latest.scope = (job, draw)
        _latest.shared = SharedWork(
            lambda name, compute: store.array(digest([job.checksum, name]), compute)
        )
    return _latest.shared


def _save(store: Store, unit: Unit, outcomes: list[Scored], diagnostics: dict[str, Any]) -> None:
    """Store a finished unit: its runs, its times and warnings, and any predictions.

    A unit has several outcomes if it keeps several grid points, as a sweep does. The predictions
    are written first, because the unit counts as done once its own file exists.
    """
    if outcomes and outcomes[0].predictions:
        arrays = {
            name: np.array([outcome.predictions[name] for outcome in outcomes])
            for name in outcomes[0].predictions
        }
        store.save_predictions(unit.key, arrays)
    runs = [
        run | {"outcome": number} for number, outcome in enumerate(outcomes) for run in outcome.runs
    ]
    content = diagnostics | {"rows": runs}
    if outcomes and outcomes[0].bought:
        content["bought"] = outcomes[0].bought
    store.save_unit(unit.key, content)


def _describe_warning(caught: warnings.WarningMessage) -> str:
    """Return a method's warning as one short line."""
    if issubclass(caught.category, ConvergenceWarning):
        return "its solver stopped before it converged"
    return str(caught.message).strip().partition("\n")[0][:_MAX_WARNING_LENGTH]


def _attempt(units: list[Unit], run: Callable[[list[Unit]], None], store: Store) -> None:
    """Run the unfinished units together. If that fails, run them one by one to find which fail.

    A full disk is not a unit's failure, so that error is raised and not stored.
    """
    units = [unit for unit in units if not store.unit(unit.key)]
    try:
        if units:
            run(units)
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        if len(units) == 1:
            store.save_failure(units[0].key, describe_error(error), traceback.format_exc())
            return
        for unit in units:
            _attempt([unit], run, store)
