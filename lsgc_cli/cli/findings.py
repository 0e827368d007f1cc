"""Printing what a worksheet has found."""

import click
import numpy as np

from lsgc_cli.cli.options import say
from lsgc_cli.cli.row_view import printable
from lsgc_cli.columns.cells import guarded
from lsgc_cli.tables.tags import NO_TAG
from lsgc_cli.worksheet.auditing import AuditReport
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Findings, Fit

_SUSPECTS_SHOWN = 10
_ROUNDS_SHOWN = 5


def print_findings(findings: Findings) -> None:
    if (counts := findings.counts) is not None:
        _print_line(list(counts.columns), str(counts.index.name))
        for name, n_given, n_filled, *rates in counts.itertuples():
            shown = ["-" if np.isnan(rate) else f"{rate:.0%}" for rate in rates]
            _print_line([n_given, n_filled, *shown], printable(name))
    for statement in findings.statements:
        click.echo(statement)
    if suspects := findings.suspects:
        click.echo("Given labels that the others contradict, worst first (none was changed):")
        for suspect in suspects[:_SUSPECTS_SHOWN]:
            line = f"{suspect.where}: {suspect.label}, but more like {suspect.likelier}"
            click.echo(f"  {printable(line)}")
        if len(suspects) > _SUSPECTS_SHOWN:
            click.echo(f"  and {len(suspects) - _SUSPECTS_SHOWN} more")
    for warning in findings.warnings:
        say(f"warning: {printable(warning)}")


def _print_line(figures: list[object], name: str) -> None:
    click.echo(" ".join(f"{figure:>8}" for figure in figures) + f"  {name}")


def say_trend(sheet: Worksheet, fit: Fit) -> None:
    """How the estimated error has moved, which tells when more labels no longer pay."""
    warnings = fit.seldom_found(len(sheet))
    if rounds := sheet.history.rounds[-_ROUNDS_SHOWN:]:
        steps = ", ".join(f"{sheet.target.figure_text(error)} at {n}" for n, error in rounds)
        advice = "For" if warnings else "Stop when it levels off; for"
        say(
            f"Estimated error: {steps} labels. {advice} a figure to quote, run `lsgc label` and "
            "then `lsgc audit`."
        )
    for warning in warnings:
        say(f"warning: {printable(warning)}")


def say_how_to_write_tags(sheet: Worksheet) -> None:
    """Before a person answers in a spreadsheet, which has no help of its own."""
    if tags := sheet.target.tags:
        say(
            f"Write all of a row's tags with {tags.separator!r} between them, or {NO_TAG} for none."
        )


def print_audit(report: AuditReport, sheet: Worksheet, style: str) -> None:
    from lsgc_cli.cli.printing import render
    from lsgc_cli.report.cells import Cell, ResultTable

    figures = report.figures
    if style == "csv":
        names = figures["class"].map(guarded, na_action="ignore")
        click.echo(
            figures.assign(**{"class": names}).to_csv(index=False, lineterminator="\n"), nl=False
        )
        for note in report.notes:
            say(note)
    else:
        guesses = "earlier guesses" if report.has_ended else "guesses"
        title = f"Audit of {sheet.table.path}: {report.n_checked:,} {guesses} checked"
        table = ResultTable(
            title, ["", "estimate", "95% from", "to"], 1, notes=report.notes, marked=""
        )
        table.caption = f"An audit of {report.n_checked:,} guesses, with 95% intervals"
        for quantity, name, *values in figures.itertuples(index=False):
            row = report.name_of(quantity, name)
            table.rows.append(
                [Cell(printable(row)), *(Cell(sheet.target.figure_text(v)) for v in values)]
            )
        click.echo(render([table], style), nl=False)
    for warning in report.warnings:
        say(f"warning: {printable(warning)}")
