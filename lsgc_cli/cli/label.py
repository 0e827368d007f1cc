"""``lsgc label``, which fills in the blank labels of a table."""

import os
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.cli.terminal import say
from lsgc_cli.startup import preload


@click.command(
    cls=Command,
    examples={
        "Fill in the blanks of the column `species`.": (
            "lsgc label birds.csv --label species -o filled.csv"
        ),
        "Sort copies of pictures into a folder for each class.": "lsgc label photos/ -o sorted/",
    },
)
@click.argument("path", type=options.PATH, metavar="DATA")
@Heading.OUTPUT.option(
    "-o",
    "--output",
    type=click.Path(),
    required=True,
    help="Write the table to this file. Its name sets the format, such as .csv, .tsv, .xlsx, "
    ".parquet or .jsonl. A name that ends in / is a folder, which gets copies of the pictures or "
    "text files, sorted by class.",
)
@table_options.table_format
@table_options.learning
@Heading.OUTPUT.option(
    "--refill",
    is_flag=True,
    help="Replace earlier guesses as well as blanks. This ends any audit that is under way.",
)
def label(path: Path, output: str, refill: bool, **flags: Any) -> None:
    """Fill in the blank labels of a table with guesses.

    DATA is a table, or a folder of pictures or texts, in which some rows have labels. It is never
    changed. The output marks each guess in a column `label_guess`, and the command prints an
    estimate of their error.
    """
    table_options.warm_up()
    from lsgc_cli.cli.findings import print_findings
    from lsgc_cli.tables.writers import SUFFIXES
    from lsgc_cli.worksheet.class_folders import SortedFolder
    from lsgc_cli.worksheet.output import Output

    as_folder = output.endswith(("/", os.sep))
    if not as_folder:
        options.require_suffix(Path(output), *SUFFIXES, "/")
    sheet = table_options.open_sheet(path, flags, refill=refill)
    destination = SortedFolder(sheet, Path(output)) if as_folder else Output(sheet, Path(output))
    # The models are imported only now, so that a bad table is refused sooner.
    preload("lsgc_cli.labelling.suggestion")
    sheet.check_labels()
    say(sheet.describe_columns())

    n_kept_guesses = 0 if refill else sheet.record.guessed.sum()
    fit = sheet.fit()
    sheet.fill(fit, refill)
    sheet.note_error(fit)
    messages = destination.save()

    print_findings(sheet.findings(fit))
    if n_kept_guesses:
        say(
            f"warning: {n_kept_guesses} labels are earlier guesses. They were kept, and not learnt "
            "from; --refill fills them afresh"
        )
    n_disputed = ((sheet.record.votes != "") & sheet.record.guessed).sum()
    if n_disputed:
        say(f"warning: {n_disputed} row(s) that are still in dispute got guesses")
    for message in [*messages, *sheet.no_blank_warnings(), f"wrote {output}"]:
        say(message)
    if sheet.keeper.is_auditing:
        say("The audit goes on, so its guesses and its blank rows stay; --refill ends it.")
    elif sheet.record.guessed.any():
        say("Those errors are estimates. For one that you can quote, see `lsgc audit --help`.")
