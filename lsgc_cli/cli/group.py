"""``lsgc group``, which clusters the rows of a table."""

import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.figure import save_figure
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.cli.terminal import say

if TYPE_CHECKING:
    from lsgc_cli.worksheet.groups import Groups
    from lsgc_cli.worksheet.sheet import Worksheet

_TYPICAL_ROWS = 3
"""The number of typical rows that are printed for each group. It was set by judgement."""


@click.command(
    cls=Command,
    examples={
        "Find groups, and draw a map of them.": "lsgc group birds.csv -o groups.csv --plot map.png",
        "Split the rows into 12 groups.": "lsgc group tickets.csv --groups 12 -o groups.csv",
    },
)
@click.argument("path", type=options.PATH, metavar="DATA")
@options.table_output
@Heading.GROUPS.option(
    "--groups",
    "count",
    type=click.IntRange(1),
    metavar="N",
    help="Find this many groups. [default: chosen to suit the data]",
)
@Heading.OUTPUT.option(
    "--plot",
    type=options.FILE,
    help="Also draw a t-SNE map of the groups in this file, whose name ends in .png, .svg or .pdf.",
)
@table_options.table_format
@table_options.seed
def group(path: Path, output: Path, count: int | None, plot: Path | None, **flags: Any) -> None:
    """Find groups of similar rows, without labels.

    DATA is a table, or a folder of pictures or texts. If it has a column of labels, that column is
    kept but not used.

    The output is the same table with a column `label_group`, in which 1 is the largest group. The
    command prints each group's size, what sets it apart, and some typical rows.
    """
    table_options.warm_up()
    from lsgc_cli.files import refuse_overwriting
    from lsgc_cli.worksheet.groups import find_groups
    from lsgc_cli.worksheet.output import Output

    if plot:
        options.require_suffix(plot, *options.FIGURE_SUFFIXES)
        refuse_overwriting(plot, [path])
    if flags["no_header"] and not flags["label"]:
        # Otherwise the last column would be taken for the labels, and here it is a feature.
        flags["label"] = "label"
    sheet = table_options.open_sheet(
        path, flags, label_optional=True, adds_labels=False, uses_labels=False
    )
    destination = Output(sheet, output)
    say(sheet.describe_columns())

    grouping = find_groups(sheet, count, _TYPICAL_ROWS)
    messages = destination.save(groups=grouping.numbers)
    _print_groups(sheet, grouping)
    for message in [*messages, f"wrote {output}"]:
        say(message)
    if plot:
        _save_map(sheet, grouping, plot)
    written = shlex.quote(str(destination.path))
    say(f"To see the groups and name them: lsgc web {written} -o labelled.csv")


def _print_groups(sheet: "Worksheet", grouping: "Groups") -> None:
    """Describe each group, and offer the nearest other numbers of groups that suit the data."""
    from lsgc_cli.cli.row_view import printable

    for number, found in enumerate(grouping.groups, 1):
        click.echo(f"Group {number}: {found.size:,} rows ({found.size / len(sheet):.0%})")
        for trait in found.traits:
            click.echo(f"  {printable(trait)}")
        click.echo("  typical: " + printable("; ".join(map(sheet.describe, found.typical))))
    if not grouping.is_clear and len(grouping.groups) > 1:
        click.echo("The data has no clear groups: these are parts of what may be one cloud.")
    other_counts = {"Coarser": grouping.coarser, "Finer": grouping.finer}
    offers = [f"{name}: --groups {count}" for name, count in other_counts.items() if count]
    if offers:
        click.echo(". ".join(offers))


def _save_map(sheet: "Worksheet", grouping: "Groups", path: Path) -> None:
    """Draw a map of an evenly spaced sample of the rows. Each group is named by its first trait."""
    from lsgc_cli.cli.row_view import printable
    from lsgc_cli.report import group_map

    rows = sheet.space.sampled[sheet.space.sampled < len(sheet)]
    stride = math.ceil(len(rows) / group_map.MAX_ROWS)
    rows = rows[::stride]
    names = [printable(found.traits[0]) if found.traits else "" for found in grouping.groups]

    def draw() -> Any:
        features = sheet.space.rows.distance_features[rows]
        return group_map.draw(features, grouping.numbers[rows], names)

    save_figure(path, draw)
