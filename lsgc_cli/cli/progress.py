"""Telling the user about an experiment's planned, finished and failed work."""

import click

from lsgc_cli.cli.terminal import say
from lsgc_cli.experiment.experiment import Experiment
from lsgc_cli.experiment.running import describe_failures, describe_warnings
from lsgc_cli.experiment.units import Unit, total_cost
from lsgc_cli.report.formats import to_text
from lsgc_cli.report.results import Results
from lsgc_cli.report.table import build


def print_plan(
    experiment: Experiment, selected: list[Unit], todo: list[Unit], dry_run: bool
) -> None:
    """Say what will be computed.

    `selected` are the units that ``--only`` and ``--shard`` leave, and `todo` are those of them
    that are to be computed. In a dry run the plan is the command's result, so it goes to standard
    output and has a line for each method.
    """
    click.echo(_describe_plan(experiment, selected, todo), err=not dry_run)
    if dry_run:
        for method in dict.fromkeys(unit.method for unit in selected):
            n_selected = sum(unit.method == method for unit in selected)
            n_todo = sum(unit.method == method for unit in todo)
            click.echo(f"  {method}: {n_todo} of {n_selected} units to compute")
    if experiment.data_description:
        say(experiment.data_description)
    for advice in experiment.advice:
        say(f"warning: {advice}")


def conclude(experiment: Experiment, units: list[Unit]) -> bool:
    """Write the result files, and print the table and any failures.

    Return whether all of `units` have finished.
    """
    store = experiment.store
    missing = store.missing(units)
    collected = experiment.end()
    results = Results(
        store.experiment, collected.config, collected.layout, collected.runs, collected.provenance
    )
    table = build(results)
    click.echo(to_text(table))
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
    """Return one line with the numbers of units, and the estimated cost of those in `todo`."""
    plan = experiment.plan
    n_borrowed = len(experiment.borrowed)
    text = f"{plan.config.title}: {len(plan.units)} units"
    if n_borrowed:
        text += f", {n_borrowed} shared with an earlier combination"
    if len(selected) + n_borrowed < len(plan.units):
        text += f", {len(selected)} selected"
    text += f"; {len(selected) - len(todo)} stored, {len(todo)} to compute"
    if todo:
        minutes = total_cost(todo) / 60
        if minutes >= 1.5:  # Less would print as "1 core-minutes" or "0 core-minutes".
            text += f", roughly {minutes:.0f} core-minutes"
        else:
            text += ", a core-minute or less"
    if plan.skipped:
        text += f"; {plan.skipped} grid points cannot exist and are skipped"
    return text
