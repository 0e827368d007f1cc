"""``lsgc audit``."""

import shlex
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.options import say

_USUAL_COUNT = 100


@click.command()
@click.argument("path", type=options.PATH, metavar="FILLED")
@click.option("-o", "--output", type=options.FILE, help="Draw guesses, and write this table.")
@click.option("-n", "count", type=click.IntRange(1), help=f"How many. [default: {_USUAL_COUNT}]")
@click.option("--ask", is_flag=True, help="Ask for the answers here, one at a time.")
@options.table_style
@table_options.table_format
@table_options.seed
def audit(
    path: Path, output: Path | None, count: int | None, ask: bool, style: str, **flags: Any
) -> None:
    """Measure the error of a filled table, by checking a random sample of its guesses.

    With -o, this draws the sample, numbers its rows in a column `label_audit`, and empties their
    labels. Answer them all and save. Given that file without -o, it prints the error and each
    class's share, with 95% intervals. A second draw adds to the first.
    """
    from lsgc_cli.cli.ask import Interview
    from lsgc_cli.cli.findings import print_audit
    from lsgc_cli.tables.own_columns import AUDIT, GUESS
    from lsgc_cli.worksheet import auditing
    from lsgc_cli.worksheet.output import Output

    if output is None and (count or ask):
        raise click.UsageError(f"{'--ask' if ask else '-n'} needs -o, the table to write")
    sheet = table_options.open_sheet(path, flags, learns=False)
    if output is None:
        print_audit(auditing.report(sheet), sheet, style)
        return
    destination = Output(sheet, output)
    if count or not (ask and len(auditing.unanswered(sheet))):
        drawn = auditing.draw(sheet, count or _USUAL_COUNT)
        say(f"drew {len(drawn)} of the {(sheet.record.guess != '').sum():,} guesses at random")
    if ask:
        Interview(sheet, destination, None).check(auditing.unanswered(sheet).tolist())
        if (sheet.record.given[sheet.record.audit > 0] != "").any():
            print_audit(auditing.report(sheet), sheet, style)
        return
    for message in [*destination.save(), f"wrote {output}"]:
        say(message)
    if output.suffix.lower() != ".xlsx":
        say(f"Hide the column {GUESS} before you answer: a guess that you see sways you.")
    say(
        f"Next: sort it by {AUDIT}, fill in {sheet.table.label!r} for all "
        f"{len(auditing.unanswered(sheet))} numbered rows that are blank, and run "
        f"`lsgc audit {shlex.quote(str(output))}`."
    )
