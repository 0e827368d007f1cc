"""``lsgc suggest``."""

from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.options import say


@click.command()
@click.argument("path", type=options.PATH, metavar="DATA")
@options.output
@click.option(
    "-n", "count", type=click.IntRange(1), default=20, show_default=True, help="How many rows."
)
@click.option("--ask", is_flag=True, help="Ask for their labels here, one at a time.")
@table_options.table_format
@table_options.learning
def suggest(path: Path, output: Path, count: int, ask: bool, **flags: Any) -> None:
    """Choose the rows of a table or a folder of pictures that are most worth labelling.

    The output is the same table with a column `label_next`, which numbers them. Sort by it, type
    their labels, save, and give that file to `lsgc suggest` again or to `lsgc label`. The column
    of labels may be empty or absent.
    """
    table_options.warm_up()
    from lsgc_cli.cli.ask import Interview
    from lsgc_cli.cli.findings import say_how_to_write_tags, say_trend
    from lsgc_cli.tables.writers import SUFFIXES
    from lsgc_cli.worksheet.output import Output
    from lsgc_cli.worksheet.replacing import claimed

    options.require_suffix(output, *SUFFIXES)
    sheet = table_options.open_sheet(path, flags, label_optional=True)
    if ask:
        click.get_current_context().with_resource(claimed(output))
    destination, names = Output(sheet, output, is_claimed=ask), sheet.table.own.names
    say(sheet.columns_taken())
    sheet.keeper.start_round()
    if n_skipped := (sheet.record.skipped & (sheet.record.given == "")).sum():
        say(f"{n_skipped} skipped row(s) will not be suggested again; see {names.skipped}")
    for message in sheet.nothing_blank():
        say(message)
    sheet.note_error(fit := sheet.fit())
    if ask:
        Interview(sheet, destination, fit).suggest(count)
        say("Next: give it to `lsgc suggest` for more, or to `lsgc label` to fill the rest.")
        return
    sheet.keeper.number(chosen := sheet.choose(count, fit))
    sheet.remember(chosen=True)
    for message in destination.save():
        say(message)
    if len(chosen) < count:
        say(f"warning: {len(chosen)} row(s) are left; the others are labelled, skipped or copies")
    say(f"wrote {output}; {(sheet.labels() != '').sum()} label(s) have been given so far")
    say_trend(sheet, fit)
    if len(chosen):
        say_how_to_write_tags(sheet)
        say(
            f"Next: sort it by {names.next}, fill in {sheet.table.label!r} for the {len(chosen)} "
            "numbered rows, and give it to `lsgc suggest` for more, or to `lsgc label` to finish."
        )
