"""Telling the user about planned, running and failed work."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import click
from tqdm import tqdm

from lsgc_cli.cli.options import say
from lsgc_cli.experiment.experiment import Experiment
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, total_cost
from lsgc_cli.report.formats import to_text
from lsgc_cli.report.results import Results
from lsgc_cli.report.table import build


def introduce(
    experiment: Experiment, selected: list[Unit], todo: list[Unit], dry_run: bool
) -> None:
    """Say what will be computed. In a dry run that is the output, and goes method by method."""
    click.echo(_describe_plan(experiment, selected, todo), err=not dry_run)
    for method in dict.fromkeys(unit.method for unit in selected) if dry_run else ():
        total, left = (sum(unit.method == method for unit in units) for units in (selected, todo))
        click.echo(f"  {method}: {left} of {total} units to compute")
    if experiment.columns:
        say(experiment.columns)
    for advice in experiment.advice:
        say(f"warning: {advice}")


def conclude(experiment: Experiment, units: list[Unit]) -> bool:
    """Write the result files, print the table and any failures, and return whether all is done."""
    store, missing, found = experiment.store, experiment.store.missing(units), experiment.end()
    results = Results(store.experiment, found.config, found.layout, found.runs, found.provenance)
    click.echo(to_text(build(results)))
    stored = ((unit.method, store.unit(unit.key) or {}) for unit in units)
    warned = {(method, text) for method, unit in stored for text in unit.get("warnings", ())}
    for method, text in sorted(warned)[:20]:
        say(f"warning: {method}: {text}")
    if missing:
        say(f"{len(missing)} units did not finish; the same command tries them again")
    for line in describe_failures(missing, store.failures(unit.key for unit in missing)):
        say(line)
    return not missing


def _describe_plan(experiment: Experiment, selected: list[Unit], todo: list[Unit]) -> str:
    plan = experiment.plan
    part = f", {len(selected)} selected" if len(selected) < len(plan.units) else ""
    text = (
        f"{plan.config.name}: {len(plan.units)} units{part}; {len(selected) - len(todo)} stored, "
        f"{len(todo)} to compute"
    )
    if todo:
        minutes = total_cost(todo) / 60
        effort = (
            f"roughly {minutes:.0f} core-minutes" if minutes >= 1.5 else "a core-minute or less"
        )
        text += f", {effort}"
    if plan.skipped:
        text += f"; {plan.skipped} grid points cannot exist and are skipped"
    return text


def describe_failures(units: list[Unit], causes: Mapping[str, str]) -> Iterator[str]:
    seeds = defaultdict(list)
    for unit in units:
        if unit.key in causes:
            seeds[unit.method, unit.atoms, causes[unit.key]].append(str(unit.seed))
    for (method, atoms, cause), numbers in seeds.items():
        size = f", {atoms} atoms" if atoms else ""
        yield f"  failed: {method}{size}, seed {', '.join(dict.fromkeys(numbers))}: {cause}"


@contextmanager
def progress(name: str, store: Store, units: list[Unit]) -> Iterator[Callable[[], None]]:
    """A bar weighted by the units' costs. Yields the function that updates it from the store."""
    left = {unit.key: unit.cost for unit in units}
    count, total = len(left), sum(left.values())
    style = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    quiet = None if units else True
    with tqdm(desc=name, total=total, bar_format=style, smoothing=0, disable=quiet) as bar:

        def tick() -> None:
            if not bar.disable:
                for key in store.done(left) | store.failures(left).keys():
                    del left[key]
                bar.n = total - sum(left.values())
                bar.set_postfix_str(f"{count - len(left)}/{count} units")

        yield tick
