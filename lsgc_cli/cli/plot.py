"""``lsgc plot``, which draws stored results as curves."""

from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, reading
from lsgc_cli.cli.figure import save_figure
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.errors import InputError


@click.command(
    cls=Command,
    examples={
        "Plot the error against the number of labels.": "lsgc plot results/coil20 -o error.pdf",
        "Plot it against the dictionary size, at 5 labels per class.": (
            "lsgc plot results/coil20 --x atoms --setting 5 --log x -o atoms.pdf"
        ),
    },
)
@options.result_paths
@Heading.AXES.option(
    "--x",
    "x_name",
    default="setting",
    show_default=True,
    metavar="NAME",
    help="Put this on the x axis: setting (the table's rows), atoms, seconds, or a key that the "
    "config has under `vary` or `sweep`.",
)
@Heading.AXES.option(
    "--log",
    "log_axes",
    type=click.Choice(["x", "y"]),
    multiple=True,
    help="Make this axis logarithmic. Repeat it for both.",
)
@Heading.AXES.option("--xlabel", help="Use this text as the label of the x axis.")
@Heading.AXES.option("--ylabel", help="Use this text as the label of the y axis.")
@options.figure_output
@Heading.AXES.option(
    "--by",
    metavar="KEY",
    help="Draw the values of this varied key as further lines in one panel, and not in a panel "
    "each.",
)
@reading.selection_options
def plot(
    paths: tuple[Path, ...],
    x_name: str,
    log_axes: tuple[str, ...],
    xlabel: str | None,
    ylabel: str | None,
    output: Path,
    by: str | None,
    **selection: Any,
) -> None:
    """Plot a metric, with its spread over seeds.

    Each PATH is the folder of an experiment's results, or a folder that holds several. Each method
    is a line, and its spread is one standard deviation.
    """
    from lsgc_cli.report import curves, lines, merging

    with reading.selected_experiments(paths, **selection) as experiments:
        reading.refuse_overwriting_results(output, experiments)
        if any(results.shows_seconds for results in experiments):
            raise InputError("a time is one figure for a whole column; plot it with --x seconds")
        axis = curves.axis_for(experiments, x_name)
        panels = experiments
        if by:
            key = merging.varied_key(experiments, by)
            if key == axis:
                raise InputError(f"--by and --x are both {by}; name two keys")
            panels = merging.in_one_panel(experiments, key)

        def draw() -> Any:
            figure = lines.plot(panels, axis)
            if figure is None:
                raise InputError(f"no finished row has a number for {x_name}")
            lines.adjust(figure, log_axes, {"x": xlabel, "y": ylabel})
            return figure

        save_figure(output, draw, for_print=True)
