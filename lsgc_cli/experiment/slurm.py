"""Running units as SLURM array jobs.

What is done comes from the store, and what is queued from ``squeue``, so accounting is not needed.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from lsgc_cli.errors import InputError
from lsgc_cli.experiment.batch import Job
from lsgc_cli.experiment.collect import collect
from lsgc_cli.experiment.local import execute
from lsgc_cli.experiment.resources import Slurm
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, pack

_MAX_TIMEOUTS = 20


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
        collect(self.job.folder)
        if missing := store.missing(self.units):
            raise RuntimeError(f"{len(missing)} units failed; see `lsgc status`")

    def checkpoint(self) -> Any:
        """Lets submitit requeue the task. The store already holds all that it has done."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _leave_if_ended(*_: object) -> None:
    """SIGTERM also warns of preemption, and a task that left then would not be requeued."""
    query = ["squeue", "--noheader", "--format=%T", f"--jobs={os.environ['SLURM_JOB_ID']}"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    if answer == ["COMPLETING"]:
        sys.exit(128 + signal.SIGTERM)


def is_available() -> bool:
    return all(shutil.which(name) for name in ("sbatch", "srun", "squeue", "scontrol"))


def _ask(*command: str) -> str:
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise OSError(f"{command[0]} failed: {answer.stderr.strip()}")
    return answer.stdout


def plan_tasks(units: list[Unit], resources: Slurm) -> list[list[Unit]]:
    """Tasks of similar cost, no more than the config and the cluster's array limit allow."""
    limit = resources.max_tasks
    if is_available():
        found = re.search(r"MaxArraySize\s*=\s*(\d+)", _ask("scontrol", "show", "config"))
        limit = min(limit, max(1, int(found[1]))) if found else limit
    return [task for task in pack(units, max(1, min(limit, len(units)))) if task]


def placements(store: Store) -> dict[str, Placement]:
    """The latest task for each unit that was ever submitted, by the unit's key."""
    records = [record for name in store.names("slurm") if (record := store.read(f"slurm/{name}"))]
    states: dict[str, str] = {}
    if records and is_available():
        # Job ids are reused, and stores travel between clusters; each submission's name is unique.
        names = ",".join(record["name"] for record in records)
        lines = _ask(
            "squeue", "--all", "--array", "--noheader", "--format=%j/%i %T", f"--name={names}"
        )
        states = dict(line.split() for line in lines.splitlines())
    return {
        key: Placement(task, states.get(f"{record['name']}/{task}"))
        for record in sorted(records, key=lambda record: record["number"])
        for task, keys in record["tasks"].items()
        for key in keys
    }


def unqueued(units: list[Unit], store: Store) -> list[Unit]:
    queued = {key for key, placement in placements(store).items() if placement.state}
    return [unit for unit in units if unit.key not in queued]


@contextmanager
def one_at_a_time(store: Store) -> Iterator[None]:
    """Keep two submissions from both finding the same work unqueued."""
    import fcntl

    (store.folder / "slurm").mkdir(parents=True, exist_ok=True)
    with (store.folder / "slurm" / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def submit(job: Job, tasks: list[list[Unit]], resources: Slurm) -> str:
    """Queue one array, and return its job id."""
    import submitit

    store, name = Store(job.folder), f"lsgc-{uuid.uuid4().hex[:12]}"
    logs = store.folder / "slurm" / "logs"
    if re.search(r"""[%\\'"\n]""", str(logs)):
        raise InputError(f"SLURM cannot log under {job.folder}: its path has %, \\ or a quote")
    executor = submitit.AutoExecutor(logs, cluster="slurm", slurm_max_num_timeout=_MAX_TIMEOUTS)
    executor.update_parameters(
        name=name,
        timeout_min=resources.time,
        cpus_per_task=resources.cpus,
        stderr_to_stdout=True,
        slurm_mem=f"{max(1, round(resources.mem_gb * 1024))}MB",
        slurm_partition=resources.partition,
        slurm_account=resources.account,
        slurm_qos=resources.qos,
        slurm_setup=resources.setup,
        slurm_array_parallelism=len(tasks),
        slurm_additional_parameters={"requeue": True},
        # Since SLURM 22.05, srun does not inherit this from sbatch.
        slurm_srun_args=[f"--cpus-per-task={resources.cpus}"],
    )
    store.discard("failed", (unit.key for task in tasks for unit in task))
    try:
        queued = executor.submit_array([_ArrayTask(job, task, resources.cpus) for task in tasks])
    except submitit.core.utils.FailedJobError as error:
        reason = " ".join(str(error).split())
        raise InputError(f"SLURM refused the job; check the slurm settings. {reason}") from error
    keys = {one.job_id: [u.key for u in task] for one, task in zip(queued, tasks, strict=True)}
    store.write(f"slurm/{name}", {"name": name, "number": len(store.names("slurm")), "tasks": keys})
    return str(queued[0].job_id).partition("_")[0]
