"""Running units as SLURM array jobs.

What is done comes from the store, and what is queued from ``squeue``, so accounting is not needed.
"""

import io
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stderr, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from lsgc_cli.errors import InputError
from lsgc_cli.experiment import family, sbatch
from lsgc_cli.experiment.batch import Job
from lsgc_cli.experiment.collect import catch_up, collect
from lsgc_cli.experiment.local import execute
from lsgc_cli.experiment.resources import Slurm
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, pack
from lsgc_cli.files import locked

_MAX_TIMEOUTS = 20
"""How often a task may reach its time limit and requeue."""
_LONGEST_PAUSE = 30
"""Seconds between two looks at the queue, at most. Looking less often spares the controller."""
_PATIENCE = 900
"""Seconds for which a wait outlasts a silent controller: enough for it to restart."""


class SlurmError(OSError):
    """One of SLURM's commands failed."""


class Placement(NamedTuple):
    """The array task that was given a unit, and its state in SLURM: None once it has left."""

    task: str
    state: str | None


@dataclass(frozen=True)
class _ArrayTask:
    job: Job
    units: list[Unit]
    cpus: int

    def __call__(self) -> None:
        signal.signal(signal.SIGTERM, _leave_if_ended)
        store = Store(self.job.folder)
        execute(self.job, store.missing(self.units), self.cpus)
        # This lists the store, which on NFS refreshes what `collect` sees of other nodes' work.
        missing = store.missing(self.units)
        # Other combinations of a `vary` may have waited for these units.
        siblings = family.members(above := self.job.folder.parent) or ()
        collect(self.job.folder)
        for name in siblings:
            catch_up(above / name)
        if missing:
            raise RuntimeError(f"{len(missing)} units failed; see `lsgc status`")

    def checkpoint(self) -> Any:
        """Lets submitit requeue the task. The store already holds all that it has done."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _leave_if_ended(*_: object) -> None:
    """SIGTERM also warns of preemption, and a task that left then would not be requeued."""
    from submitit import JobEnvironment

    # By array and index: one task's SLURM_JOB_ID is the array's, which would list its siblings.
    with suppress(SlurmError):
        if _squeue("--format=%T", f"--jobs={JobEnvironment().job_id}") == ["COMPLETING"]:
            sys.exit(128 + signal.SIGTERM)


def is_available() -> bool:
    return all(shutil.which(name) for name in ("sbatch", "srun", "squeue", "scontrol"))


def _ask(*command: str) -> str:
    # A user's SQUEUE_* variables would filter the answer, and queued work would look lost.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    answer = subprocess.run(command, capture_output=True, text=True, check=False, env=plain)
    if answer.returncode:
        raise SlurmError(f"{command[0]} failed: {' '.join(answer.stderr.split())}")
    return answer.stdout


def _squeue(*arguments: str) -> list[str]:
    return _ask("squeue", "--all", "--array", "--noheader", *arguments).splitlines()


def plan_tasks(units: list[Unit], resources: Slurm) -> list[list[Unit]]:
    """Tasks of similar cost, no more than the config and the cluster's array limits allow."""
    settings = _ask("scontrol", "show", "config") if units and is_available() else ""
    limits = re.findall(r"(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", settings, re.IGNORECASE)
    n_tasks = min(resources.max_tasks, len(units), *map(int, limits))
    return [task for task in pack(units, max(1, n_tasks)) if task]


def placements(store: Store) -> dict[str, Placement]:
    """The latest task for each unit that was ever submitted, by the unit's key."""
    records = [record for name in store.names("slurm") if (record := store.read(f"slurm/{name}"))]
    states: dict[str, str] = {}
    if records and is_available():
        # Job ids are reused, and stores travel between clusters; each submission's name is unique.
        names = ",".join(record["name"] for record in records)
        states = dict(line.split() for line in _squeue("--format=%j/%i %T", f"--name={names}"))
    return {
        key: Placement(task, states.get(f"{record['name']}/{task}"))
        for record in sorted(records, key=lambda record: record["number"])
        for task, keys in record["tasks"].items()
        for key in keys
    }


def unqueued(units: list[Unit], store: Store) -> list[Unit]:
    queued = {key for key, placement in placements(store).items() if placement.state}
    return [unit for unit in units if unit.key not in queued]


def wait(units: list[Unit], store: Store, tick: Callable[[], None]) -> None:
    """Return once none of the units is in the queue, and call `tick` meanwhile."""
    pause, silent_since = 1.0, None
    while True:
        try:
            if len(unqueued(units, store)) == len(units):
                return
            silent_since = None
        except SlurmError as error:
            if silent_since is None:
                silent_since = time.monotonic()
                logging.getLogger(__name__).warning("%s; trying again", error)
            elif time.monotonic() - silent_since > _PATIENCE:
                raise SlurmError(f"{error}; the jobs stay queued, see `lsgc status`") from None
        tick()
        time.sleep(pause)
        pause = min(_LONGEST_PAUSE, pause * 1.1)


def one_at_a_time(store: Store) -> AbstractContextManager[None]:
    """Keep two submissions from both finding the same work unqueued."""
    return locked(store.folder / "slurm" / "submit.lock")


def submit(job: Job, tasks: list[list[Unit]], resources: Slurm) -> str:
    """Queue one array, and return its job id."""
    import submitit

    store, name = Store(job.folder), f"lsgc-{uuid.uuid4().hex[:12]}"
    logs = store.folder / "slurm" / "logs"
    if re.search(r"""[%\\'"\n]""", str(logs)):
        raise InputError(f"SLURM cannot log under {job.folder}: its path has %, \\ or a quote")
    # sbatch reads a backslash as an escape, even within the quotes that submitit adds.
    options = {key: text.replace("\\", "\\\\") for key, text in sbatch.options(resources).items()}
    # Where a site's variable sets the limit, the script's does not apply. A short one then makes
    # submitit count every requeue as a timeout, so that a task which cannot advance does end.
    minutes = int(options.pop("time", 5))
    flags = {key: True for key, text in options.items() if text == "true"}
    executor = submitit.SlurmExecutor(logs, max_num_timeout=_MAX_TIMEOUTS)
    executor.update_parameters(
        job_name=name,
        time=minutes,
        wckey=None,
        stderr_to_stdout=True,
        setup=resources.setup,
        array_parallelism=len(tasks),
        additional_parameters={"requeue": True} | options | flags,
        # From sbatch, srun inherits --export=NONE and --ntasks but, since 22.05, not the CPUs.
        srun_args=["--export=ALL", "--ntasks=1", f"--cpus-per-task={resources.cpus}"],
    )
    store.discard("failed", (unit.key for task in tasks for unit in task))
    array = [_ArrayTask(job, task, resources.cpus) for task in tasks]
    try:
        # submitit prints a refusal as well as raising it.
        with sbatch.environment(resources), redirect_stderr(io.StringIO()):
            queued = executor.submit_array(array)
    except submitit.core.utils.FailedJobError as error:
        reason = " ".join(str(error).split())
        raise InputError(f"SLURM refused the job; check the slurm settings. {reason}") from error
    keys = {one.job_id: [u.key for u in task] for one, task in zip(queued, tasks, strict=True)}
    store.write(f"slurm/{name}", {"name": name, "number": len(store.names("slurm")), "tasks": keys})
    return str(queued[0].job_id).partition("_")[0]
