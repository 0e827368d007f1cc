"""``lsgc run``."""

import sys
import time
from contextlib import suppress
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
    from lsgc_cli.experiment.workers import Workers, usable_cores

    workers = Workers() if dry_run else Workers.with_head_start(jobs)
    click.get_current_context().with_resource(workers)
    preload("lsgc_cli.cli.progress")
    from lsgc_cli.cli import progress
    from lsgc_cli.experiment.collect import collect
    from lsgc_cli.experiment.experiment import prepare_all
    from lsgc_cli.experiment.local import execute

    failed = False
    for experiment in prepare_all(configs, overrides, only, shard, results, data_dir):
        store, selected = experiment.store, experiment.select(only, shard)
        todo = selected if force else experiment.missing(selected)
        progress.introduce(experiment, selected, todo, dry_run)
        if dry_run:
            continue
        experiment.begin(redo=todo if force else ())
        name, start = experiment.plan.config.name, time.perf_counter()
        try:
            with progress.progress(name, store, todo) as tick:
                execute(experiment.job, todo, jobs or usable_cores(), tick, workers)
        except BaseException:
            with suppress(OSError):
                collect(store.experiment)
            raise
        failed |= not progress.conclude(experiment, todo)
        say(f"{name}: {time.perf_counter() - start:.0f} s; results are in {store.experiment}")
    sys.exit(int(failed))
