"""``lsgc audit``, which measures the error of guesses on a random sample of them."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.cli.terminal import say

if TYPE_CHECKING:
    from lsgc_cli.worksheet.sheet import Worksheet

_DEFAULT_COUNT = 100
"""The number of guesses drawn without ``-n``. It is a round number, set by judgement."""


@click.command(
    cls=Command,
    examples={
        "Draw 100 guesses, to answer them in a spreadsheet.": (
            "lsgc audit filled.xlsx -n 100 -o audit.xlsx"
        ),
        "Once they are answered, print the error and the figures of each class.": (
            "lsgc audit audit.xlsx --per-class"
        ),
    },
)
@click.argument("path", type=options.PATH, metavar="FILLED")
@Heading.OUTPUT.option(
    "-o",
    "--output",
    type=options.FILE,
    help="Draw a sample of the guesses, and write the table to this file. Without it, the figures "
    "of an answered sample are printed.",
)
@Heading.QUESTIONS.option(
    "-n",
    "count",
    type=click.IntRange(1),
    metavar="N",
    help=f"Draw this many guesses. [default: {_DEFAULT_COUNT}, or none if --ask can finish an "
    "earlier sample]",
)
@Heading.QUESTIONS.option(
    "--ask",
    is_flag=True,
    help="Ask for the answers in the terminal, one row at a time, and then print the figures.",
)
@Heading.QUESTIONS.option(
    "--guesses",
    metavar="COLUMN",
    help="Audit the guesses in this column, which were made elsewhere, such as by rules or a "
    "language model. FILLED can then be any table.",
)
@Heading.OUTPUT.option(
    "--per-class", is_flag=True, help="Also print the recall and precision of each class or tag."
)
@options.table_style
@table_options.table_format
@table_options.label_kind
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
    """Measure the error of the guesses on a random sample of them.

    FILLED is a table that `lsgc label` or `lsgc web` has filled. An audit has two steps.

    First, with -o, the command draws the sample, numbers its rows in a column `label_audit`, and
    empties their labels. Answer all of them, and save the file. A second draw adds to the first.

    Then give that file as FILLED, without -o. The command prints the error and each class's share
    of the rows, with 95% intervals.
    """
    from lsgc_cli.cli.ask import Interview
    from lsgc_cli.cli.findings import print_audit
    from lsgc_cli.worksheet import auditing
    from lsgc_cli.worksheet.locks_and_backups import claimed
    from lsgc_cli.worksheet.output import Output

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
    guess_column = None
    if guesses:
        guess_column, notes = sheet.adopt_guesses(guesses)
        for note in notes:
            say(note)
    destination = Output(sheet, output, is_claimed=ask)
    # Without -n, --ask finishes a sample that has unanswered rows, and draws no more.
    is_resuming = ask and not count and len(auditing.unanswered(sheet)) > 0
    if not is_resuming:
        _draw_sample(sheet, path, count or _DEFAULT_COUNT, guess_column)

    if ask:
        Interview(sheet, destination, None).ask_rows(auditing.unanswered(sheet).tolist())
        if (sheet.record.given[sheet.record.audit > 0] != "").any():
            print_audit(auditing.report(sheet, per_class), sheet, style)
    else:
        for message in [*destination.save(), f"wrote {output}"]:
            say(message)
        _say_how_to_answer(sheet, output)


def _draw_sample(sheet: "Worksheet", path: Path, count: int, guess_column: str | None) -> None:
    """Draw up to `count` guesses for the audit, and say how many were drawn.

    `path` is the table's file, for errors. `guess_column` names the column that the guesses came
    from, if lsgc did not make them.
    """
    from lsgc_cli.tables.sources import errors_naming
    from lsgc_cli.worksheet import audit_sample

    n_labels_before = sheet.keeper.n_labels
    with errors_naming(path):
        drawn = sheet.keeper.draw(count, guess_column)
    say(f"drew {len(drawn)} of the {(sheet.record.guess != '').sum():,} guesses at random")
    # A drawn guess that a person had already confirmed loses its label, to be asked again.
    n_confirmed = n_labels_before - sheet.keeper.n_labels
    if n_confirmed:
        say(f"{n_confirmed} of them {audit_sample.ASKED_ANEW}")


def _say_how_to_answer(sheet: "Worksheet", output: Path) -> None:
    """Tell the user how to answer the sample in a spreadsheet, and what to run then."""
    from lsgc_cli.cli.findings import say_how_to_write_tags
    from lsgc_cli.worksheet import auditing

    names = sheet.table.record_columns.names
    if output.suffix.lower() != ".xlsx":  # A workbook is written with the guesses hidden.
        guess_column = sheet.keeper.audit.made_in if sheet.keeper.audit else None
        if guess_column and guess_column != sheet.table.label:
            columns = f"columns {names.guess} and {guess_column}"
        else:
            columns = f"column {names.guess}"
        say(f"Hide the {columns} before you answer: a guess that you see sways you.")
    say_how_to_write_tags(sheet)
    say(
        f"Next: sort it by {names.audit}, fill in {sheet.table.label!r} for all "
        f"{len(auditing.unanswered(sheet))} numbered rows that are blank, and run "
        f"`lsgc audit {shlex.quote(str(output))}`."
    )
