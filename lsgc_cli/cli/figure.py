"""``lsgc figure``, which draws the paper's figures, and the saving of any command's figure."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, reading
from lsgc_cli.cli.help_layout import Group
from lsgc_cli.cli.terminal import say
from lsgc_cli.errors import InputError


def save_figure(output: Path, draw: Callable[[], Any], for_print: bool = False) -> None:
    """Write the matplotlib figure that `draw` returns, in the format of the output's suffix.

    `draw` is called only once the suffix is checked and the style is set. `for_print` chooses the
    style for figures that go into a paper.
    """
    from lsgc_cli.files import replacing
    from lsgc_cli.report import canvas

    options.require_suffix(output, *options.FIGURE_SUFFIXES)
    with canvas.style(for_print):
        content = canvas.render(draw(), output.suffix.lower()[1:])
    with replacing(output) as temporary:
        temporary.write_bytes(content)
    say(f"wrote {output}")


@click.group(cls=Group, examples={"Draw Figure 2.": "lsgc figure spiral -o spiral.png"})
def figure() -> None:
    """Draw one of the paper's figures.

    COMMAND names the figure, which is written as PNG, SVG or PDF. For its flags, run `lsgc figure
    COMMAND --help`.
    """


@figure.command(
    examples={
        "Draw the figure for the bundled digits.": "lsgc figure retrieval -o retrieval.png",
        "Draw it for the first image of COIL20.": (
            "lsgc figure retrieval --dataset coil20 --query 0 -o retrieval.png"
        ),
    },
)
@options.figure_output
@click.option(
    "--dataset",
    type=click.Choice(["digit", "usps", "mnist", "coil20"]),
    default="digit",
    show_default=True,
    metavar="NAME",
    help="Take the images from digit, usps, mnist or coil20.",
)
@click.option(
    "--query",
    type=click.IntRange(0),
    metavar="ROW",
    help="Show the neighbours of this row, counting from 0. [default: four rows on which the two "
    "coders differ]",
)
@options.data_dir
def retrieval(output: Path, dataset: str, query: int | None, data_dir: Path) -> None:
    """Draw Figure 1: the nearest images under LLC and LSGC."""
    from lsgc_cli import figures
    from lsgc_cli.datasets.dataset import DatasetSpec

    def draw() -> Any:
        data = DatasetSpec(name=dataset).load(data_dir)
        side = math.isqrt(data.X.shape[1])
        # COIL20 comes from MATLAB, which stores an image column by column.
        images = data.X.reshape(-1, side, side, order="F" if dataset == "coil20" else "C")
        return figures.retrieval(images, data.y, query)

    save_figure(output, draw)


@figure.command(examples={"Draw the figure as a PDF.": "lsgc figure spiral -o spiral.pdf"})
@options.figure_output
def spiral(output: Path) -> None:
    """Draw Figure 2: regression on a spiral."""
    from lsgc_cli import figures
    from lsgc_cli.experiment import starter
    from lsgc_cli.experiment.config import Config

    config = Config.load(starter.shipped_folder() / "spiral.yaml")
    data = config.dataset.load(Path(), real_target=True)
    save_figure(output, lambda: figures.spiral(config.task, data))


@figure.command(examples={"Draw the figure as a PDF.": "lsgc figure contributions -o code.pdf"})
@options.figure_output
def contributions(output: Path) -> None:
    """Draw Figure 3: one sample's code on the atoms."""
    from lsgc_cli import figures

    save_figure(output, figures.contributions)


@figure.command(
    examples={"Draw the figure from ./results.": "lsgc figure sensitivity -o sensitivity.pdf"}
)
@options.figure_output
@click.option(
    "--results",
    type=options.FOLDER,
    default="results",
    show_default=True,
    metavar="DIR",
    help="Look for the results in this folder, and then in its subfolders sensitivity and "
    "reference/sensitivity.",
)
def sensitivity(output: Path, results: Path) -> None:
    """Draw Figure 4: the sensitivity to the parameters.

    It needs the results of `lsgc run configs/sensitivity.yaml`, which a checkout already has.
    """
    from lsgc_cli import figures

    candidates = (results, results / "sensitivity", results / "reference" / "sensitivity")
    folders = [folder for folder in candidates if (folder / "runs.csv").is_file()]
    if not folders:
        raise InputError(f"{results} lacks its results; first `lsgc run configs/sensitivity.yaml`")
    experiment = reading.read_results(folders[0])
    reading.refuse_overwriting_results(output, [experiment])
    save_figure(output, lambda: figures.sensitivity(experiment), for_print=True)


@figure.command(examples={"Draw the figure as a PDF.": "lsgc figure theorem -o theorem.pdf"})
@options.figure_output
def theorem(output: Path) -> None:
    """Plot Theorem 1's residual against the number of atoms."""
    from lsgc_cli import figures

    save_figure(output, figures.theorem)
