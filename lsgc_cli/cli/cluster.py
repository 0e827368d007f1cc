"""``lsgc submit`` and ``lsgc status``, which run experiments on a SLURM cluster."""

import json
import os
import shlex
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options, reading
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.cli.terminal import say
from lsgc_cli.errors import InputError

if TYPE_CHECKING:
    from lsgc_cli.experiment.experiment import Experiment
    from lsgc_cli.experiment.units import Unit


@click.command(
    cls=Command,
    examples={
        "See the tasks and their resources, without submitting them.": (
            "lsgc submit configs/mnist.yaml --partition short --dry-run"
        ),
        "Submit tasks of 4 CPUs, wait for them, and print the table.": (
            "lsgc submit configs/mnist.yaml --cpus 4 --mem-gb 8 --wait"
        ),
    },
)
@options.experiment_options
@Heading.RUNNING.option(
    "--wait", is_flag=True, help="Show progress until the jobs end, and then print the table."
)
@Heading.RESOURCES.option(
    "--partition", metavar="NAME", help="Submit to this partition. [default: the cluster's]"
)
@Heading.RESOURCES.option(
    "--account", metavar="NAME", help="Charge this account. [default: the cluster's]"
)
@Heading.RESOURCES.option(
    "--qos", metavar="NAME", help="Ask for this quality of service. [default: the cluster's]"
)
@Heading.RESOURCES.option(
    "--time",
    metavar="TIME",
    help="Limit each task to this time, given as minutes, HH:MM:SS or DAYS-HH:MM:SS. A task that "
    "nears its limit queues itself again. [default: 120]",
)
@Heading.RESOURCES.option(
    "--mem-gb",
    type=float,
    metavar="GB",
    help="Give each task this many gigabytes of memory. [default: 4]",
)
@Heading.RESOURCES.option(
    "--cpus",
    "--jobs",
    type=int,
    metavar="N",
    help="Give each task this many CPUs, with a worker on each. [default: 1]",
)
@Heading.RESOURCES.option(
    "--max-tasks",
    type=int,
    metavar="N",
    help="Use at most this many array tasks for each experiment. Each combination of a `vary` "
    "is one experiment. [default: 100]",
)
def submit(
    configs: tuple[Path, ...],
    results: Path,
    data_dir: Path,
    overrides: tuple[str, ...],
    only: tuple[str, ...],
    shard: tuple[int, int],
    force: bool,
    dry_run: bool,
    wait: bool,
    **resources: Any,
) -> None:
    """Queue experiments on a SLURM cluster, as array jobs.

    Each CONFIG is a YAML file that describes an experiment, as for `lsgc run`. Only the work that
    is neither stored nor already queued is submitted. Follow it with `lsgc status`.
    """
    from lsgc_cli.cli import progress
    from lsgc_cli.experiment import slurm
    from lsgc_cli.experiment.config import Config
    from lsgc_cli.experiment.experiment import prepare_all

    if not dry_run and not slurm.is_available():
        raise InputError(
            "SLURM's commands are not on the PATH. With another scheduler, have job I of N "
            "call `lsgc run CONFIG --shard I/N`."
        )
    overrides += tuple(
        _as_override(key, value) for key, value in resources.items() if value is not None
    )
    loaded = [(path, Config.load_all(path, overrides)) for path in configs]
    experiments = prepare_all(loaded, only, shard, results, data_dir)
    selections = [experiment.select(only, shard) for experiment in experiments]
    for experiment, selected in zip(experiments, selections, strict=True):
        with nullcontext() if dry_run else slurm.submission_lock(experiment.store):
            _submit_experiment(experiment, selected, force, dry_run)
    if dry_run:
        return
    if not wait:
        folders = [str(experiment.store.folder.parent) for experiment in experiments]
        arguments = shlex.join(dict.fromkeys(folders))
        say(f"Next: `lsgc status {arguments}`, and when all is done `lsgc table {arguments}`")
        return
    finished = []
    for experiment, selected in zip(experiments, selections, strict=True):
        _wait_for_units(experiment, experiment.store.missing(selected))
        finished.append(progress.conclude(experiment, selected))
    sys.exit(0 if all(finished) else 1)


def _as_override(key: str, value: Any) -> str:
    """Return a resource flag in the form that ``--set`` takes, such as "slurm.cpus=4".

    Names are quoted, so that YAML leaves an account such as 2024_017 or null as it was typed.
    """
    if key in ("partition", "account", "qos"):
        value = json.dumps(value, ensure_ascii=False)
    return f"slurm.{key}={value}"


def _submit_experiment(
    experiment: "Experiment", selected: list["Unit"], force: bool, dry_run: bool
) -> None:
    """Submit the selected units that are neither queued nor, without `force`, stored.

    A dry run only describes the tasks.
    """
    from lsgc_cli.cli import progress
    from lsgc_cli.experiment import sbatch, slurm
    from lsgc_cli.experiment.units import total_cost

    config = experiment.plan.config
    unqueued = slurm.unqueued(selected, experiment.store)
    if force:
        todo = unqueued
        still_queued = []
    else:
        todo = experiment.missing(unqueued)
        still_queued = experiment.missing(list(set(selected) - set(unqueued)))
    progress.print_plan(experiment, selected, todo + still_queued, dry_run)
    n_queued = len(selected) - len(unqueued)
    if n_queued > 0:
        say(f"{config.title}: {n_queued} units belong to jobs still in the queue")
    tasks = slurm.plan_tasks(todo, config.slurm)
    if dry_run:
        minutes = max(map(total_cost, tasks), default=0) / 60 / config.slurm.cpus
        click.echo(
            f"  {len(tasks)} array tasks, the longest of roughly {max(minutes, 0.1):.1f} minutes; "
            f"each asks for {sbatch.describe(config.slurm)}"
        )
        return
    experiment.begin(redo=todo if force else ())
    if tasks:
        job_id = slurm.submit(experiment.job, tasks, config.slurm)
        click.echo(
            f"{config.title}: submitted job {job_id}, {len(todo)} units in {len(tasks)} tasks"
        )
    else:
        click.echo(f"{config.title}: nothing new to submit")


def _wait_for_units(experiment: "Experiment", units: list["Unit"]) -> None:
    """Show progress until the jobs that hold these units have ended."""
    from lsgc_cli.experiment import slurm
    from lsgc_cli.experiment.running import progress

    with progress(experiment.plan.config.title, experiment.store, units) as update_progress:
        try:
            slurm.wait(units, experiment.store, update_progress)
        except KeyboardInterrupt:
            say("\nThe jobs stay in the queue; `scancel` ends them.")
            raise
        update_progress()


@click.command(
    cls=Command,
    examples={"See how far one experiment has come.": "lsgc status results/mnist"},
)
@options.result_paths
def status(paths: tuple[Path, ...]) -> None:
    """Show what is done, running, queued, failed and missing.

    Each PATH is the folder of an experiment's results, or a folder that holds several. The command
    gives the cause of each failure, and exits with status 1 if anything has failed.
    """
    with reading.readable_experiments(paths, _describe_status) as (descriptions, _):
        for lines, _has_failed in descriptions:
            click.echo("\n".join(lines))
    sys.exit(1 if any(has_failed for _lines, has_failed in descriptions) else 0)


def _describe_status(folder: Path) -> tuple[list[str], bool]:
    """Return lines that describe an experiment's state, and whether any of its units failed.

    If the folder can be written to, its result files are also brought up to date.
    """
    from lsgc_cli.experiment.collect import catch_up, planned_units
    from lsgc_cli.experiment.running import describe_failures
    from lsgc_cli.experiment.status import survey
    from lsgc_cli.experiment.store import Store
    from lsgc_cli.report.results import Results

    store = Store(folder)
    units = planned_units(store)
    if units is None:
        unfinished = ", ".join(Results.read(folder).unfinished)
        summary = f"missing units of {unfinished}" if unfinished else "done"
        return [f"{folder}: {summary} (no store)"], False
    by_state, lost_tasks = survey(units, store)
    if os.access(folder, os.W_OK):
        catch_up(folder)  # On NFS, the last task may not have seen all of its siblings' work.
    counts = ", ".join(f"{len(members)} {state}" for state, members in by_state.items())
    lines = [f"{folder}: {len(units)} units: {counts}"]
    lines += describe_failures(units, store.failures(unit.key for unit in by_state["failed"]))
    missing = Counter(unit.method for unit in by_state["missing"])
    if missing:
        lines.append("  missing: " + ", ".join(f"{name} ({n})" for name, n in missing.items()))
    if lost_tasks:
        logs = store.folder / "slurm" / "logs"
        lines.append(
            f"  cancelled or killed: tasks {', '.join(lost_tasks)}; their logs are in {logs}"
        )
    return lines, bool(by_state["failed"])
