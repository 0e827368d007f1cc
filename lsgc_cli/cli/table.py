"""``lsgc table``, which prints stored results as tables."""

from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, printing, reading
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.cli.terminal import say
from lsgc_cli.errors import InputError


@click.command(
    cls=Command,
    examples={
        "Show your figures beside the paper's.": "lsgc table results/coil20 --paper",
        "Make one LaTeX table of all datasets, at 5 labels per class.": (
            "lsgc table results/ --rows dataset --setting 5 --format latex"
        ),
    },
)
@options.result_paths
@Heading.CELLS.option("--std", is_flag=True, help="Add the standard deviation over seeds.")
@Heading.CELLS.option(
    "--paper", is_flag=True, help="Add the published figures, and the differences from them."
)
@Heading.CELLS.option(
    "--steps/--no-steps",
    default=True,
    show_default=True,
    help="Show or hide the number of steps of the walk that was chosen most often.",
)
@Heading.ARRANGEMENT.option(
    "--rows",
    metavar="KEY",
    help="Put this key down the side: method, setting, dataset, or a key under the config's "
    "`vary`.",
)
@Heading.ARRANGEMENT.option(
    "--across",
    multiple=True,
    metavar="KEY[,KEY]",
    help="Put this key along the top. If you give two, the first groups the second.",
)
@Heading.ARRANGEMENT.option(
    "--mean",
    is_flag=True,
    help="Add a column with the mean over the keys along the top. If only methods or metrics are "
    "there, add a row of means.",
)
@reading.selection_options
@printing.digits
@printing.format_options
def table(
    paths: tuple[Path, ...],
    std: bool,
    paper: bool,
    steps: bool,
    digits: int | None,
    rows: str | None,
    across: tuple[str, ...],
    mean: bool,
    **flags: Any,
) -> None:
    """Print results as text, CSV, Markdown or LaTeX tables.

    Each PATH is the folder of an experiment's results, or a folder that holds several. Each
    experiment is shown by itself, unless --rows, --across or --mean joins them all in one table.
    """
    from lsgc_cli.report.crossing import Crossing
    from lsgc_cli.report.table import Detail, build_all

    format_flags = printing.pop_format_flags(flags)
    detail = Detail(std, steps, paper, digits)
    with reading.selected_experiments(paths, **flags) as experiments:
        if rows or across or mean:
            if any(results.shows_seconds for results in experiments):
                raise InputError(
                    "a time is one figure for a whole column; `lsgc compare` lists them"
                )
            if not rows:
                rows = None if across else "method"
            tables = [Crossing.of(experiments, rows, across, paper).table(detail, mean)]
        else:
            tables = []
            for results in experiments:
                tables.extend(build_all(results, detail))
        if not tables:
            raise InputError("no row has that metric and setting")
        click.echo(printing.render(tables, **format_flags), nl=False)
        for result_table in tables:
            for advice in result_table.advice:
                say(f"note: {advice}")
