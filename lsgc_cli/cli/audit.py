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
@click.option(
    "--guesses", metavar="COLUMN", help="Audit this column's labels, which were made elsewhere."
)
@click.option("--per-class", is_flag=True, help="Add each class's or tag's recall and precision.")
@options.table_style
@table_options.table_format
@table_options.take_as
@table_options.seed
def audit(
    path: Path,
    output: Path | None,
    count: int | None,
    ask: bool,
    guesses: str | None,
    per_class: bool,
    style: str,
    **flags: Any,
) -> None:
    """Measure the error of a filled table, by checking a random sample of its guesses.

    With -o, this draws the sample, numbers its rows in a column `label_audit`, and empties their
    labels. Answer them all and save. Given that file without -o, it prints the error and each
    class's share, with 95% intervals. A second draw adds to the first.

    With --guesses, it audits labels that rules or a language model have put in any table.
    """
    from lsgc_cli.cli.ask import Interview
    from lsgc_cli.cli.findings import print_audit, say_how_to_write_tags
    from lsgc_cli.tables.sources import naming
    from lsgc_cli.worksheet import auditing, sampling
    from lsgc_cli.worksheet.output import Output
    from lsgc_cli.worksheet.replacing import claimed

    for flag, value in {"--ask": ask, "-n": count, "--guesses": guesses}.items():
        if value and output is None:
            raise click.UsageError(f"{flag} needs -o, the table to write")
    if per_class and output and not ask:
        raise click.UsageError("--per-class is for the figures, which come without -o")
    sheet = table_options.open_sheet(path, flags, learns=False, label_optional=bool(guesses))
    if output is None:
        print_audit(auditing.report(sheet, per_class), sheet, style)
        return
    if ask:
        click.get_current_context().with_resource(claimed(output))
    made_in, notes = sheet.adopt_guesses(guesses) if guesses else (None, [])
    for note in notes:
        say(note)
    destination = Output(sheet, output, is_claimed=ask)
    if count or not (ask and len(auditing.unanswered(sheet))):
        n_labels = sheet.keeper.n_labels
        with naming(path):
            drawn = sheet.keeper.draw(count or _USUAL_COUNT, made_in)
        say(f"drew {len(drawn)} of the {(sheet.record.guess != '').sum():,} guesses at random")
        if n_confirmed := n_labels - sheet.keeper.n_labels:
            say(f"{n_confirmed} of them {sampling.ASKED_ANEW}")
    if ask:
        Interview(sheet, destination, None).check(auditing.unanswered(sheet).tolist())
        if (sheet.record.given[sheet.record.audit > 0] != "").any():
            print_audit(auditing.report(sheet, per_class), sheet, style)
        return
    for message in [*destination.save(), f"wrote {output}"]:
        say(message)
    names, record = sheet.table.own.names, sheet.keeper.audit
    if output.suffix.lower() != ".xlsx":
        source = record.made_in if record and record.made_in != sheet.table.label else None
        columns = f"columns {names.guess} and {source}" if source else f"column {names.guess}"
        say(f"Hide the {columns} before you answer: a guess that you see sways you.")
    say_how_to_write_tags(sheet)
    say(
        f"Next: sort it by {names.audit}, fill in {sheet.table.label!r} for all "
        f"{len(auditing.unanswered(sheet))} numbered rows that are blank, and run "
        f"`lsgc audit {shlex.quote(str(output))}`."
    )
