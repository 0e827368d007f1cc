"""Running units as SLURM array jobs.

The store says which units are done, and ``squeue`` says which are queued, so the cluster needs no
accounting database. Each submission leaves a file in store/slurm, which lists each task's units.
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

# These three were set by judgement, and not tuned.
_MAX_TIMEOUTS = 20
"""How many times a task may reach its time limit and requeue."""
_LONGEST_PAUSE = 30
"""The most seconds between two polls of the queue. Polling less often spares the controller."""
_PATIENCE = 900
"""For how many seconds `wait` retries when ``squeue`` fails: enough for a controller to restart."""
_UNSAFE_IN_LOG_PATH = re.compile(r"""[%\\'"\n]""")
"""Matches a percent sign, backslash, quote or line break, which a log's path must not have."""


class SlurmError(OSError):
    """One of SLURM's commands failed."""


class Placement(NamedTuple):
    """The id of the array task that was given a unit, and the task's state, such as "PENDING".

    The state is None once the task has left the queue.
    """

    task: str
    state: str | None


@dataclass(frozen=True)
class _ArrayTask:
    """What one task of a job array runs.

    submitit pickles this at submission and unpickles it on the node, perhaps after lsgc has been
    upgraded. So its module, name and fields must not change.
    """

    job: Job
    units: list[Unit]
    cpus: int

    def __call__(self) -> None:
        signal.signal(signal.SIGTERM, _exit_if_job_ended)
        store = Store(self.job.folder)
        execute(self.job, store.missing(self.units), self.cpus)
        # This lists the store, which on NFS refreshes what `collect` sees of other nodes' work.
        missing = store.missing(self.units)
        # Other combinations of a `vary` may have waited for these units.
        family_folder = self.job.folder.parent
        siblings = family.members(family_folder) or ()
        collect(self.job.folder)
        for name in siblings:
            catch_up(family_folder / name)
        if missing:
            raise RuntimeError(f"{len(missing)} units failed; see `lsgc status`")

    def checkpoint(self) -> Any:
        """Tell submitit to requeue the task as it is. The store already holds its finished work."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _exit_if_job_ended(*_: object) -> None:
    """Handle SIGTERM by exiting, but only if SLURM has ended the task.

    SIGTERM also warns of preemption, and a task that exited then would not be requeued.
    """
    from submitit import JobEnvironment

    # submitit's id is ARRAY_INDEX. SLURM_JOB_ID would not do: for one of the tasks it equals the
    # array's id, and squeue would list all the tasks.
    with suppress(SlurmError):
        if _squeue("--format=%T", f"--jobs={JobEnvironment().job_id}") == ["COMPLETING"]:
            sys.exit(128 + signal.SIGTERM)


def is_available() -> bool:
    """Return whether SLURM's commands are on the PATH."""
    return all(shutil.which(name) for name in ("sbatch", "srun", "squeue", "scontrol"))


def _output_of(*command: str) -> str:
    """Run one of SLURM's commands and return its output, or raise a SlurmError."""
    # A user's SQUEUE_* variables would filter the output, and queued work would look lost.
    env = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    process = subprocess.run(command, capture_output=True, text=True, check=False, env=env)
    if process.returncode:
        raise SlurmError(f"{command[0]} failed: {' '.join(process.stderr.split())}")
    return process.stdout


def _squeue(*arguments: str) -> list[str]:
    return _output_of("squeue", "--all", "--array", "--noheader", *arguments).splitlines()


def plan_tasks(units: list[Unit], resources: Slurm) -> list[list[Unit]]:
    """Divide the units into tasks of similar cost, within `max_tasks` and the cluster's limits."""
    settings = _output_of("scontrol", "show", "config") if units and is_available() else ""
    limits = re.findall(r"(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", settings, re.IGNORECASE)
    n_tasks = min(resources.max_tasks, len(units), *map(int, limits))
    return [task for task in pack(units, max(1, n_tasks)) if task]


def placements(store: Store) -> dict[str, Placement]:
    """Return the latest task of each unit that was ever submitted, by the unit's key."""
    stored = (store.read(f"slurm/{name}") for name in store.names("slurm"))
    submissions = [submission for submission in stored if submission]
    states: dict[str, str] = {}
    if submissions and is_available():
        # Job ids are reused, and stores travel between clusters; each submission's name is unique.
        names = ",".join(submission["name"] for submission in submissions)
        states = dict(line.split() for line in _squeue("--format=%j/%i %T", f"--name={names}"))
    latest = {}
    for submission in sorted(submissions, key=lambda submission: submission["number"]):
        for task, keys in submission["tasks"].items():
            state = states.get(f"{submission['name']}/{task}")
            latest.update(dict.fromkeys(keys, Placement(task, state)))
    return latest


def unqueued(units: list[Unit], store: Store) -> list[Unit]:
    """Return the units that belong to no task that is still queued or running."""
    queued = {key for key, placement in placements(store).items() if placement.state}
    return [unit for unit in units if unit.key not in queued]


def wait(units: list[Unit], store: Store, tick: Callable[[], None]) -> None:
    """Return once none of the units is in the queue, and call `tick` meanwhile."""
    pause = 1.0
    silent_since = None  # When squeue began to fail.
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


def submission_lock(store: Store) -> AbstractContextManager[None]:
    """Return a lock that keeps two submissions from both queueing the same missing units."""
    return locked(store.folder / "slurm" / "submit.lock")


def submit(job: Job, tasks: list[list[Unit]], resources: Slurm) -> str:
    """Queue one job array, with a task for each list of units, and return the job's id."""
    import submitit

    store = Store(job.folder)
    name = f"lsgc-{uuid.uuid4().hex[:12]}"
    logs = store.folder / "slurm" / "logs"
    if _UNSAFE_IN_LOG_PATH.search(str(logs)):
        raise InputError(f"SLURM cannot log under {job.folder}: its path has %, \\ or a quote")
    executor = submitit.SlurmExecutor(logs, max_num_timeout=_MAX_TIMEOUTS)
    executor.update_parameters(
        job_name=name, array_parallelism=len(tasks), **_submitit_parameters(resources)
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
    keys = {
        task.job_id: [unit.key for unit in units] for task, units in zip(queued, tasks, strict=True)
    }
    store.write(f"slurm/{name}", {"name": name, "number": len(store.names("slurm")), "tasks": keys})
    return str(queued[0].job_id).partition("_")[0]


def _submitit_parameters(resources: Slurm) -> dict[str, Any]:
    """Translate a config's `slurm` section into parameters of submitit's executor."""
    # sbatch reads a backslash as an escape, even within the quotes that submitit adds.
    options = {key: text.replace("\\", "\\\\") for key, text in sbatch.options(resources).items()}
    # "time" is absent where a site's variable sets the limit, which then overrides the script's.
    # A short limit in the script makes submitit count every requeue as a timeout, so that a task
    # which cannot advance does end.
    minutes = int(options.pop("time", 5))
    flags = {key: True for key, text in options.items() if text == "true"}
    return {
        "time": minutes,
        "wckey": None,
        "stderr_to_stdout": True,
        "setup": resources.setup,
        "additional_parameters": {"requeue": True} | options | flags,
        # From sbatch, srun inherits --export=NONE and --ntasks but, since 22.05, not the CPUs.
        "srun_args": ["--export=ALL", "--ntasks=1", f"--cpus-per-task={resources.cpus}"],
    }
