"""Telling the user about planned, running and failed work."""

import click

from lsgc_cli.cli.options import say
from lsgc_cli.experiment.experiment import Experiment
from lsgc_cli.experiment.running import describe_failures, describe_warnings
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
    click.echo(to_text(table := build(results)))
    for advice in table.advice:
        say(f"note: {advice}")
    for text in describe_warnings(store, units):
        say(f"warning: {text}")
    if missing:
        say(f"{len(missing)} units did not finish; the same command tries them again")
    for line in describe_failures(missing, store.failures(unit.key for unit in missing)):
        say(line)
    return not missing


def _describe_plan(experiment: Experiment, selected: list[Unit], todo: list[Unit]) -> str:
    plan = experiment.plan
    n_borrowed = len(experiment.borrowed)
    part = f", {n_borrowed} shared with an earlier combination" if n_borrowed else ""
    part += f", {len(selected)} selected" if len(selected) + n_borrowed < len(plan.units) else ""
    text = (
        f"{plan.config.title}: {len(plan.units)} units{part}; {len(selected) - len(todo)} stored, "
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
