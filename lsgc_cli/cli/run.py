"""``lsgc run``."""

import shlex
import sys
import time
from pathlib import Path

import click

from lsgc_cli.cli import options
from lsgc_cli.cli.options import say
from lsgc_cli.startup import preload


@click.command()
@options.work
@click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    help="Worker processes. [default: the cores this process may use]",
)
def run(
    configs: tuple[Path, ...],
    results: Path,
    data_dir: Path,
    overrides: tuple[str, ...],
    only: tuple[str, ...],
    shard: tuple[int, int],
    force: bool,
    dry_run: bool,
    jobs: int | None,
) -> None:
    """Compute what is missing, write the CSVs and print the table."""
    from lsgc_cli.experiment.workers import Workers

    workers = Workers() if dry_run else Workers.with_head_start(jobs)
    click.get_current_context().with_resource(workers)
    preload("lsgc_cli.cli.progress")
    from lsgc_cli.cli import progress
    from lsgc_cli.experiment.config import Config
    from lsgc_cli.experiment.experiment import prepare_all
    from lsgc_cli.experiment.running import begin_families, compute

    loaded = [(path, Config.load_all(path, overrides)) for path in configs]
    experiments, work = prepare_all(loaded, only, shard, results, data_dir), []
    for experiment in experiments:
        selected = experiment.select(only, shard)
        work.append((experiment, selected, selected if force else experiment.missing(selected)))
    if not dry_run:
        begin_families(experiments)
    failed = False
    for experiment, selected, todo in work:
        progress.introduce(experiment, selected, todo, dry_run)
        if dry_run:
            continue
        experiment.begin(redo=todo if force else ())
        title, start = experiment.plan.config.title, time.perf_counter()
        compute(experiment, todo, jobs, workers)
        failed |= not progress.conclude(experiment, todo)
        folder = experiment.store.experiment
        say(f"{title}: {time.perf_counter() - start:.0f} s; results are in {folder}")
        combination = experiment.plan.config.combination
        if combination and combination == experiment.siblings[-1]:
            first = experiment.siblings[0].values
            changing = [key for key, value in combination.values.items() if value != first[key]]
            words = ["lsgc", "table", str(folder.parent), "--across", [*changing, *first][0]]
            say(f"For one table of them all: {shlex.join(words)}")
    sys.exit(int(failed))
