"""``lsgc merge``."""

import math
import shlex
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.options import say


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="A B...")
@options.output
@table_options.table_format
@table_options.take_as
def merge(paths: tuple[Path, ...], output: Path, **flags: Any) -> None:
    """Join the labels that people gave in copies of one table, and say how far they agree.

    A row gets the label on which all who labelled it agree. The others are left blank and
    numbered in `label_next`, and `label_votes` shows who said what. Guesses are never merged.
    """
    from lsgc_cli.cli.row_view import printable
    from lsgc_cli.worksheet import copies, merging

    if len(paths) < 2:
        raise click.UsageError("name two or more copies of a table")
    keys = table_options.setting_keys(flags)
    use_saved = keys.pop("settings", True)
    sheets = copies.open_copies(paths, keys, use_saved)
    for sheet in sheets:
        table_options.say_how_taken(sheet)
    found, messages = merging.merge(sheets, output)
    counts = ", ".join(f"{n:,} in {path}" for path, n in zip(paths, found.n_labels, strict=True))
    click.echo(f"Labels: {counts}.")
    click.echo(
        f"Overlap: {found.n_shared:,} of {found.n_labelled:,} rows were labelled more than once."
    )
    if found.n_shared:
        n_agreed = found.n_shared - found.n_disputed
        click.echo(f"Agreement: {n_agreed / found.n_shared:.1%}, on {n_agreed:,} of those rows.")
        alpha = (
            "undefined, as all those labels are equal"
            if math.isnan(found.alpha)
            else f"{found.alpha:.3f}"
        )
        click.echo(f"Krippendorff's alpha: {alpha}.")
        say("Labels that the table had before it was copied count as agreed, and raise both.")
    if found.confusions:
        click.echo("Most often disputed:" if sheets[0].target.tags else "Most often confused:")
    for names_confused, count in found.confusions:
        click.echo(f"{count:8}  {printable(' and '.join(names_confused))}")
    for message in [*messages, f"wrote {output}"]:
        say(message)
    if found.n_unsettled:
        names, written = sheets[0].table.own.names, shlex.quote(str(output))
        say(
            f"Next: settle the {found.n_unsettled} rows numbered in {names.next}, whose votes are "
            f"in {names.votes}. Type their labels into the table, or run `lsgc web {written} -o "
            "OUT`, which asks about them first."
        )
