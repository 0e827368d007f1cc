"""``lsgc submit`` and ``lsgc status``."""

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
from lsgc_cli.cli.options import say
from lsgc_cli.errors import InputError

if TYPE_CHECKING:
    from lsgc_cli.experiment.experiment import Experiment
    from lsgc_cli.experiment.units import Unit


@click.command()
@options.work
@click.option("--wait", is_flag=True, help="Show progress until the jobs end, then the table.")
@click.option("--partition")
@click.option("--account")
@click.option("--qos")
@click.option("--time", help="Each task's limit: minutes, or HH:MM:SS.")
@click.option("--mem-gb", type=float, help="Each task's memory.")
@click.option("--cpus", "--jobs", type=int, help="Each task's workers.")
@click.option("--max-tasks", type=int, help="The most array tasks to use.")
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
    """Queue what is missing as SLURM array jobs."""
    from lsgc_cli.cli import progress
    from lsgc_cli.experiment import slurm
    from lsgc_cli.experiment.config import Config
    from lsgc_cli.experiment.experiment import prepare_all

    if not dry_run and not slurm.is_available():
        raise InputError(
            "SLURM's commands are not on the PATH. With another scheduler, have job I of N "
            "call `lsgc run CONFIG --shard I/N`."
        )
    overrides += tuple(_as_override(key, v) for key, v in resources.items() if v is not None)
    loaded = [(path, Config.load_all(path, overrides)) for path in configs]
    experiments = prepare_all(loaded, only, shard, results, data_dir)
    selections = [experiment.select(only, shard) for experiment in experiments]
    for experiment, selected in zip(experiments, selections, strict=True):
        with nullcontext() if dry_run else slurm.one_at_a_time(experiment.store):
            _submit(experiment, selected, force, dry_run)
    if dry_run:
        return
    if not wait:
        folders = shlex.join(dict.fromkeys(str(each.store.folder.parent) for each in experiments))
        say(f"Next: `lsgc status {folders}`, and when all is done `lsgc table {folders}`")
        return
    finished = []
    for experiment, selected in zip(experiments, selections, strict=True):
        _wait(experiment, experiment.store.missing(selected))
        finished.append(progress.conclude(experiment, selected))
    sys.exit(int(not all(finished)))


def _as_override(key: str, value: Any) -> str:
    """Names are quoted, so that YAML leaves an account such as 2024_017 or null as typed."""
    is_name = key in ("partition", "account", "qos")
    return f"slurm.{key}={json.dumps(value, ensure_ascii=False) if is_name else value}"


def _submit(experiment: "Experiment", selected: list["Unit"], force: bool, dry_run: bool) -> None:
    from lsgc_cli.cli import progress
    from lsgc_cli.experiment import sbatch, slurm
    from lsgc_cli.experiment.units import total_cost

    store, config = experiment.store, experiment.plan.config
    free = slurm.unqueued(selected, store)
    todo = free if force else experiment.missing(free)
    queued = [] if force else experiment.missing(list(set(selected) - set(free)))
    progress.introduce(experiment, selected, todo + queued, dry_run)
    if len(free) < len(selected):
        say(f"{config.title}: {len(selected) - len(free)} units belong to jobs still in the queue")
    tasks = slurm.plan_tasks(todo, config.slurm)
    if dry_run:
        longest = max(map(total_cost, tasks), default=0) / 60 / config.slurm.cpus
        click.echo(
            f"  {len(tasks)} array tasks, the longest of roughly {max(longest, 0.1):.1f} minutes; "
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


def _wait(experiment: "Experiment", units: list["Unit"]) -> None:
    from lsgc_cli.experiment import slurm
    from lsgc_cli.experiment.running import progress

    with progress(experiment.plan.config.title, experiment.store, units) as tick:
        try:
            slurm.wait(units, experiment.store, tick)
        except KeyboardInterrupt:
            say("\nThe jobs stay in the queue; `scancel` ends them.")
            raise
        tick()


@click.command()
@options.result_paths
def status(paths: tuple[Path, ...]) -> None:
    """Show what is done, running, queued, failed and missing. Exits 1 if anything failed."""
    with reading.readable(paths, _describe) as (descriptions, _):
        for lines, _failed in descriptions:
            click.echo("\n".join(lines))
    sys.exit(int(any(failed for _lines, failed in descriptions)))


def _describe(folder: Path) -> tuple[list[str], bool]:
    """An experiment's state in words, and whether any of its units failed."""
    from lsgc_cli.experiment.collect import catch_up, planned_units
    from lsgc_cli.experiment.running import describe_failures
    from lsgc_cli.experiment.status import survey
    from lsgc_cli.experiment.store import Store
    from lsgc_cli.report.results import Results

    store = Store(folder)
    units = planned_units(store)
    if units is None:
        gaps = ", ".join(Results.read(folder).unfinished)
        return [f"{folder}: {f'missing units of {gaps}' if gaps else 'done'} (no store)"], False
    states, lost = survey(units, store)
    if os.access(folder, os.W_OK):
        catch_up(folder)  # On NFS, the last task may not have seen all of its siblings' work.
    counts = ", ".join(f"{len(members)} {state}" for state, members in states.items())
    lines = [f"{folder}: {len(units)} units: {counts}"]
    lines += describe_failures(units, store.failures(unit.key for unit in states["failed"]))
    if missing := Counter(unit.method for unit in states["missing"]):
        lines.append("  missing: " + ", ".join(f"{name} ({n})" for name, n in missing.items()))
    if lost:
        logs = store.folder / "slurm" / "logs"
        lines.append(f"  cancelled or killed: tasks {', '.join(lost)}; their logs are in {logs}")
    return lines, bool(states["failed"])
