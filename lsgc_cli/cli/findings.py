"""Printing what a worksheet has found: counts, estimated errors, suspects and audits."""

import click
import numpy as np

from lsgc_cli.cli.row_view import printable
from lsgc_cli.cli.terminal import say
from lsgc_cli.columns.cells import guarded
from lsgc_cli.tables.tags import NO_TAG
from lsgc_cli.worksheet.auditing import AuditReport
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Findings, Fit

# These two keep the output short. They were set by judgement.
_SUSPECTS_SHOWN = 10
"""The most suspects that are listed. The rest are only counted."""
_ROUNDS_SHOWN = 5
"""The number of latest rounds of labelling whose estimated errors are shown."""


def print_findings(findings: Findings) -> None:
    """Print a fit's counts for each class, its estimated errors, its suspects and its warnings."""
    counts = findings.counts
    if counts is not None:
        _print_counts_line(list(counts.columns), str(counts.index.name))
        for name, n_given, n_filled, *rates in counts.itertuples():
            percentages = ["-" if np.isnan(rate) else f"{rate:.0%}" for rate in rates]
            _print_counts_line([n_given, n_filled, *percentages], printable(name))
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


def _print_counts_line(figures: list[object], name: str) -> None:
    """Print figures in aligned columns. The name comes last, since it may have any length."""
    click.echo(" ".join(f"{figure:>8}" for figure in figures) + f"  {name}")


def say_trend(sheet: Worksheet, fit: Fit) -> None:
    """Say how the estimated error has moved, which shows when more labels no longer pay.

    If some classes are seldom found, a level error is no reason to stop, so a warning replaces
    that advice.
    """
    warnings = fit.seldom_found_warnings(len(sheet))
    if rounds := sheet.history.rounds[-_ROUNDS_SHOWN:]:
        errors = ", ".join(
            f"{sheet.target.figure_text(error)} at {n_labels}" for n_labels, error in rounds
        )
        advice = "For" if warnings else "Stop when it levels off; for"
        say(
            f"Estimated error: {errors} labels. {advice} a figure to quote, run `lsgc label` and "
            "then `lsgc audit`."
        )
    for warning in warnings:
        say(f"warning: {printable(warning)}")


def say_how_to_write_tags(sheet: Worksheet) -> None:
    """If the labels are tags, say how to type them in a spreadsheet, which will give no help."""
    if tags := sheet.target.tags:
        say(
            f"Write all of a row's tags with {tags.separator!r} between them, or {NO_TAG} for none."
        )


def print_audit(report: AuditReport, sheet: Worksheet, style: str) -> None:
    """Print an audit's figures, notes and warnings. `style` is the value of ``--format``."""
    if style == "csv":
        figures = report.figures.copy()
        # A spreadsheet must not take the name of a class for a formula.
        figures["class"] = figures["class"].map(guarded, na_action="ignore")
        click.echo(figures.to_csv(index=False, lineterminator="\n"), nl=False)
        for note in report.notes:
            say(note)
    else:
        click.echo(_render_audit(report, sheet, style), nl=False)
    for warning in report.warnings:
        say(f"warning: {printable(warning)}")


def _render_audit(report: AuditReport, sheet: Worksheet, style: str) -> str:
    """Return an audit's figures and notes as a table in text, Markdown or LaTeX."""
    from lsgc_cli.cli.printing import render
    from lsgc_cli.report.cells import Cell, ResultTable

    guesses = "earlier guesses" if report.has_ended else "guesses"
    title = f"Audit of {sheet.table.path}: {report.n_checked:,} {guesses} checked"
    table = ResultTable(title, ["", "estimate", "95% from", "to"], 1, notes=report.notes, marked="")
    table.caption = f"An audit of {report.n_checked:,} guesses, with 95% intervals"
    for quantity, name, *values in report.figures.itertuples(index=False):
        heading = Cell(printable(report.name_of(quantity, name)))
        table.rows.append([heading, *(Cell(sheet.target.figure_text(value)) for value in values)])
    return render([table], style)
