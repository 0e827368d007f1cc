"""``lsgc label``."""

import os
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.options import say
from lsgc_cli.startup import preload


@click.command()
@click.argument("path", type=options.PATH, metavar="DATA")
@click.option("-o", "--output", type=click.Path(), required=True, help="The file, or folder/.")
@table_options.table_format
@table_options.learning
@click.option("--refill", is_flag=True, help="Replace the earlier guesses too.")
def label(path: Path, output: str, refill: bool, **flags: Any) -> None:
    """Fill in the blank labels of a table or a folder of pictures, and write a new table.

    The output is CSV, TSV, xlsx, Parquet or JSON lines, as its name says. One that ends in / is a
    folder, which gets copies of the pictures, sorted by class.
    """
    table_options.warm_up()
    from lsgc_cli.cli.findings import print_findings
    from lsgc_cli.tables.writers import SUFFIXES
    from lsgc_cli.worksheet.output import Output
    from lsgc_cli.worksheet.sorting import SortedFolder

    as_folder = output.endswith(("/", os.sep))
    if not as_folder:
        options.require_suffix(Path(output), *SUFFIXES, "/")
    sheet = table_options.open_sheet(path, flags, refill=refill)
    destination = (SortedFolder if as_folder else Output)(sheet, Path(output))
    preload("lsgc_cli.labelling.suggestion")  # Only now, so that a bad table is refused sooner.
    sheet.check_labels()
    say(sheet.columns_taken())
    n_kept = 0 if refill else sheet.record.guessed.sum()
    sheet.fill(fit := sheet.fit(), refill)
    sheet.note_error(fit)
    messages = destination.save()
    print_findings(sheet.findings(fit))
    if n_kept:
        say(
            f"warning: {n_kept} labels are earlier guesses. They were kept, and not learnt from; "
            "--refill fills them afresh"
        )
    if n_disputed := ((sheet.record.votes != "") & sheet.record.guessed).sum():
        say(f"warning: {n_disputed} row(s) that are still in dispute got guesses")
    for message in [*messages, *sheet.nothing_blank(), f"wrote {output}"]:
        say(message)
    if sheet.keeper.is_auditing:
        say("The audit goes on, so its guesses and its blank rows stay; --refill ends it.")
    elif sheet.record.guessed.any():
        say("Those errors are estimates. For one that you can quote, see `lsgc audit --help`.")
