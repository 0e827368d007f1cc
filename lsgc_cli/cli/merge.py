"""``lsgc merge``, which joins the labels from several copies of a table."""

import math
import shlex
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.help_layout import Command
from lsgc_cli.cli.terminal import say


@click.command(
    cls=Command,
    examples={
        "Join the labels of two people, and see how far they agree.": (
            "lsgc merge mine.xlsx theirs.xlsx -o merged.xlsx"
        ),
    },
)
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="A B...")
@options.table_output
@table_options.table_format
@table_options.label_kind
def merge(paths: tuple[Path, ...], output: Path, **flags: Any) -> None:
    """Join the labels that people gave in copies of one table.

    A, B and any further files are the copies. The command prints how far they agree.

    A row gets a label if all who labelled it agree. A disputed row is left blank and numbered in
    the column `label_next`, and `label_votes` shows who said what. Guesses are never merged.
    """
    from lsgc_cli.cli.row_view import printable
    from lsgc_cli.worksheet import merge_inputs, merging

    if len(paths) < 2:
        raise click.UsageError("name two or more copies of a table")
    settings, use_saved = table_options.settings_from_flags(flags)
    sheets = merge_inputs.open_copies(paths, settings, use_saved)
    for sheet in sheets:
        table_options.say_reading_notes(sheet)
    agreement, messages = merging.merge(sheets, output)

    counts = [f"{n:,} in {path}" for path, n in zip(paths, agreement.n_labels, strict=True)]
    click.echo(f"Labels: {', '.join(counts)}.")
    click.echo(
        f"Overlap: {agreement.n_shared:,} of {agreement.n_labelled:,} rows were labelled more than "
        "once."
    )
    if agreement.n_shared:
        _print_agreement(agreement.n_shared, agreement.n_disputed, agreement.alpha)
    if agreement.confusions:
        click.echo("Most often disputed:" if sheets[0].target.tags else "Most often confused:")
    for confused_names, count in agreement.confusions:
        click.echo(f"{count:8}  {printable(' and '.join(confused_names))}")

    for message in [*messages, f"wrote {output}"]:
        say(message)
    if agreement.n_unsettled:
        names = sheets[0].table.record_columns.names
        say(
            f"Next: settle the {agreement.n_unsettled} rows numbered in {names.next}, whose votes "
            f"are in {names.votes}. Type their labels into the table, or run `lsgc web "
            f"{shlex.quote(str(output))} -o OUT`, which asks about them first."
        )


def _print_agreement(n_shared: int, n_disputed: int, alpha: float) -> None:
    """Print the agreement and Krippendorff's alpha on the rows that several people labelled."""
    n_agreed = n_shared - n_disputed
    click.echo(f"Agreement: {n_agreed / n_shared:.1%}, on {n_agreed:,} of those rows.")
    alpha_text = "undefined, as all those labels are equal" if math.isnan(alpha) else f"{alpha:.3f}"
    click.echo(f"Krippendorff's alpha: {alpha_text}.")
    say("Labels that the table had before it was copied count as agreed, and raise both.")
