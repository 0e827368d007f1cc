"""``lsgc group``."""

import shlex
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import figure, options, table_options
from lsgc_cli.cli.options import say

_TYPICAL = 3


@click.command()
@click.argument("path", type=options.PATH, metavar="DATA")
@options.output
@click.option("--groups", "count", type=click.IntRange(1), help="How many. [default: chosen]")
@click.option("--plot", type=options.FILE, help="Draw a map of the groups, as PNG, SVG or PDF.")
@table_options.table_format
@table_options.seed
def group(path: Path, output: Path, count: int | None, plot: Path | None, **flags: Any) -> None:
    """Find groups in a table or a folder of pictures, without labels.

    The output is the same table with a column `label_group`, in which 1 is the largest group. A
    column of labels, if there is one, is kept and not used.
    """
    table_options.warm_up()
    from lsgc_cli.cli.row_view import printable
    from lsgc_cli.files import refuse_overwriting
    from lsgc_cli.worksheet.groups import find_groups
    from lsgc_cli.worksheet.output import Output

    if plot:
        options.require_suffix(plot, ".png", ".svg", ".pdf")
        refuse_overwriting(plot, [path])
    if flags["no_header"]:
        flags["label"] = flags["label"] or "label"  # The last column is a feature too.
    sheet = table_options.open_sheet(
        path, flags, label_optional=True, adds_labels=False, uses_labels=False
    )
    destination = Output(sheet, output)
    say(sheet.columns_taken())
    found = find_groups(sheet, count, _TYPICAL)
    messages = destination.save(groups=found.numbers)
    for number, each in enumerate(found.groups, 1):
        click.echo(f"Group {number}: {each.size:,} rows ({each.size / len(sheet):.0%})")
        for trait in each.traits:
            click.echo(f"  {printable(trait)}")
        click.echo("  typical: " + printable("; ".join(map(sheet.describe, each.typical))))
    if not found.is_clear and len(found.groups) > 1:
        click.echo("The data has no clear groups: these are parts of what may be one cloud.")
    others = {"Coarser": found.coarser, "Finer": found.finer}
    if offers := [f"{name}: --groups {number}" for name, number in others.items() if number]:
        click.echo(". ".join(offers))
    for message in [*messages, f"wrote {output}"]:
        say(message)
    if plot:
        from lsgc_cli.report import group_map

        rows = sheet.space.sampled[sheet.space.sampled < len(sheet)]
        rows = rows[:: -(-len(rows) // group_map.MOST_ROWS)]
        names = [printable(each.traits[0]) if each.traits else "" for each in found.groups]
        figure.save(
            plot,
            lambda: group_map.draw(
                sheet.space.rows.distance_features[rows], found.numbers[rows], names
            ),
        )
    written = shlex.quote(str(destination.path))
    say(f"To see the groups and name them: lsgc web {written} -o labelled.csv")
