"""``lsgc suggest``, which chooses the rows that are most worth labelling."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.cli.terminal import say

if TYPE_CHECKING:
    from lsgc_cli.worksheet.output import Output
    from lsgc_cli.worksheet.sheet import Worksheet
    from lsgc_cli.worksheet.target import Fit


@click.command(
    cls=Command,
    examples={
        "Number 20 rows in a workbook, to label them in a spreadsheet.": (
            "lsgc suggest birds.csv --label species -n 20 -o round1.xlsx"
        ),
        "Label 30 rows here in the terminal.": (
            "lsgc suggest tickets.csv --ask -n 30 -o labelled.csv"
        ),
    },
)
@click.argument("path", type=options.PATH, metavar="DATA")
@options.table_output
@Heading.QUESTIONS.option(
    "-n",
    "count",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    metavar="N",
    help="Choose this many rows.",
)
@Heading.QUESTIONS.option(
    "--ask", is_flag=True, help="Ask for the labels in the terminal, one row at a time."
)
@table_options.table_format
@table_options.learning
def suggest(path: Path, output: Path, count: int, ask: bool, **flags: Any) -> None:
    """Choose the rows that are most worth labelling.

    DATA is a table, or a folder of pictures or texts. Its column of labels may be empty or absent.

    The output is the same table with a column `label_next`, which numbers the chosen rows. Sort by
    that column, type their labels and save. Then give that file to `lsgc suggest` for more rows, or
    to `lsgc label` to fill in the rest.
    """
    table_options.warm_up()
    from lsgc_cli.cli.ask import Interview
    from lsgc_cli.tables.writers import SUFFIXES
    from lsgc_cli.worksheet.locks_and_backups import claimed
    from lsgc_cli.worksheet.output import Output

    options.require_suffix(output, *SUFFIXES)
    sheet = table_options.open_sheet(path, flags, label_optional=True)
    if ask:
        click.get_current_context().with_resource(claimed(output))
    destination = Output(sheet, output, is_claimed=ask)
    say(sheet.describe_columns())
    sheet.keeper.start_round()
    n_skipped = (sheet.record.skipped & (sheet.record.given == "")).sum()
    if n_skipped:
        column = sheet.table.record_columns.names.skipped
        say(f"{n_skipped} skipped row(s) will not be suggested again; see {column}")
    for message in sheet.no_blank_warnings():
        say(message)

    fit = sheet.fit()
    sheet.note_error(fit)
    if ask:
        Interview(sheet, destination, fit).ask_suggested(count)
        say("Next: give it to `lsgc suggest` for more, or to `lsgc label` to fill the rest.")
    else:
        _write_suggestions(sheet, fit, count, destination, output)


def _write_suggestions(
    sheet: "Worksheet", fit: "Fit", count: int, destination: "Output", path: Path
) -> None:
    """Number up to `count` rows, save the table, and say what to do next.

    `path` is the destination as the user typed it.
    """
    from lsgc_cli.cli.findings import say_how_to_write_tags, say_trend

    chosen = sheet.choose(count, fit)
    sheet.keeper.number(chosen)
    sheet.remember(chosen=True)
    for message in destination.save():
        say(message)
    if len(chosen) < count:
        say(f"warning: {len(chosen)} row(s) are left; the others are labelled, skipped or copies")
    say(f"wrote {path}; {(sheet.labels() != '').sum()} label(s) have been given so far")
    say_trend(sheet, fit)
    if len(chosen):
        say_how_to_write_tags(sheet)
        say(
            f"Next: sort it by {sheet.table.record_columns.names.next}, "
            f"fill in {sheet.table.label!r} for the {len(chosen)} numbered rows, "
            "and give it to `lsgc suggest` for more, or to "
            "`lsgc label` to finish."
        )
