"""``lsgc run``, which computes experiments on this machine."""

import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lsgc_cli.cli import options
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.cli.terminal import say
from lsgc_cli.startup import preload

if TYPE_CHECKING:
    from lsgc_cli.experiment.experiment import Experiment


@click.command(
    cls=Command,
    examples={
        "Run a first experiment, on bundled data.": "lsgc run configs/quickstart.yaml",
        "Try one method with two seeds.": "lsgc run configs/digit.yaml --only LLC --set seeds=2",
    },
)
@options.experiment_options
@Heading.RUNNING.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Use this many worker processes. [default: one for each core that lsgc may use]",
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
    """Run experiments on this machine, and print their tables.

    Each CONFIG is a YAML file that describes an experiment, such as those that `lsgc init` writes.
    The results are also written as CSV files. Finished work is stored, so running the command again
    computes only what is missing. It exits with status 1 if some work fails.
    """
    from lsgc_cli.experiment.workers import Workers

    # The workers start before any config is read, so they inherit no data and no user's code.
    workers = Workers() if dry_run else Workers.with_head_start(jobs)
    click.get_current_context().with_resource(workers)
    preload("lsgc_cli.cli.progress")
    from lsgc_cli.cli import progress
    from lsgc_cli.experiment.config import Config
    from lsgc_cli.experiment.experiment import prepare_all
    from lsgc_cli.experiment.running import begin_families, compute

    loaded = [(path, Config.load_all(path, overrides)) for path in configs]
    experiments = prepare_all(loaded, only, shard, results, data_dir)
    work = []
    for experiment in experiments:
        selected = experiment.select(only, shard)
        todo = selected if force else experiment.missing(selected)
        work.append((experiment, selected, todo))
    if not dry_run:
        begin_families(experiments)

    has_failed = False
    for experiment, selected, todo in work:
        progress.print_plan(experiment, selected, todo, dry_run)
        if dry_run:
            continue
        experiment.begin(redo=todo if force else ())
        start = time.perf_counter()
        compute(experiment, todo, jobs, workers)
        if not progress.conclude(experiment, todo):
            has_failed = True
        seconds = time.perf_counter() - start
        title = experiment.plan.config.title
        say(f"{title}: {seconds:.0f} s; results are in {experiment.store.experiment}")
        _suggest_joint_table(experiment)
    sys.exit(1 if has_failed else 0)


def _suggest_joint_table(experiment: "Experiment") -> None:
    """After the last combination of a config's `vary`, name the command that shows them all."""
    combination = experiment.plan.config.combination
    if not combination or combination != experiment.siblings[-1]:
        return
    first_values = experiment.siblings[0].values
    changing = [key for key, value in combination.values.items() if value != first_values[key]]
    across = changing[0] if changing else next(iter(first_values))
    words = ["lsgc", "table", str(experiment.store.experiment.parent), "--across", across]
    say(f"For one table of them all: {shlex.join(words)}")
