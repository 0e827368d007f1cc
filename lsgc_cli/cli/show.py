"""``lsgc table``, ``lsgc report`` and ``lsgc figure``."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options
from lsgc_cli.errors import InputError

if TYPE_CHECKING:
    from lsgc_cli.report.results import Results


def _read(paths: tuple[Path, ...], select: Any = None) -> list["Results"]:
    """Read each experiment, first taking in what its store has gained."""
    from lsgc_cli.experiment.collect import catch_up
    from lsgc_cli.report.results import Results, find

    folders = find(paths)
    for folder in folders:
        if os.access(folder, os.W_OK):
            catch_up(folder)
    return [Results.read(folder, select) for folder in folders]


@click.command()
@options.result_paths
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "csv", "markdown", "latex"]),
    default="text",
    show_default=True,
)
@click.option("--std", is_flag=True, help="Add the standard deviation over seeds.")
@click.option("--paper", is_flag=True, help="Add the published figures and the differences.")
@options.select
def table(paths: tuple[Path, ...], style: str, std: bool, paper: bool, select: str | None) -> None:
    """Render each experiment found under the paths."""
    from lsgc_cli.report.formats import FORMATS
    from lsgc_cli.report.table import build

    tables = [FORMATS[style](build(results, std, paper)) for results in _read(paths, select)]
    click.echo("\n".join(tables), nl=False)


@click.command()
@options.result_paths
@options.output
@options.select
def report(paths: tuple[Path, ...], output: Path, select: str | None) -> None:
    """Write one offline HTML page of tables, plots and provenance."""
    from lsgc_cli.files import write_text
    from lsgc_cli.report.page import to_html

    options.require_suffix(output, ".html", ".htm")
    write_text(output, to_html(_read(paths, select)))
    options.say(f"wrote {output}")


def _save(output: Path, draw: Callable[[], Any]) -> None:
    from lsgc_cli.files import replacing
    from lsgc_cli.report import canvas

    options.require_suffix(output, ".png", ".svg", ".pdf")
    with canvas.style(), replacing(output) as temporary:
        temporary.write_bytes(canvas.render(draw(), output.suffix.lower()[1:]))
    options.say(f"wrote {output}")


@click.group()
def figure() -> None:
    """Draw one of the paper's figures, as PNG, SVG or PDF."""


@figure.command()
@options.output
@click.option(
    "--dataset",
    type=click.Choice(["digit", "usps", "mnist", "coil20"]),
    default="digit",
    show_default=True,
)
@click.option("--query", type=click.IntRange(0), help="A row. [default: four where the two differ]")
@options.data_dir
def retrieval(output: Path, dataset: str, query: int | None, data_dir: Path) -> None:
    """Figure 1: a query's nearest images under LLC and LSGC."""
    from lsgc_cli import figures
    from lsgc_cli.datasets.dataset import DatasetSpec

    def draw() -> Any:
        data = DatasetSpec(name=dataset).load(data_dir)
        side = math.isqrt(data.X.shape[1])
        # MATLAB stores an image column by column.
        images = data.X.reshape(-1, side, side, order="F" if dataset == "coil20" else "C")
        return figures.retrieval(images, data.y, query)

    _save(output, draw)


@figure.command()
@options.output
def spiral(output: Path) -> None:
    """Figure 2: regression on a spiral."""
    from lsgc_cli import figures
    from lsgc_cli.experiment import starter
    from lsgc_cli.experiment.config import Config

    config = Config.load(starter.shipped_folder() / "spiral.yaml")
    data = config.dataset.load(Path(), real_target=True)
    _save(output, lambda: figures.spiral(config.task, data))


@figure.command()
@options.output
def contributions(output: Path) -> None:
    """Figure 3: one sample's code on the atoms."""
    from lsgc_cli import figures

    _save(output, figures.contributions)


@figure.command()
@options.output
@click.option("--results", type=options.FOLDER, default="results", show_default=True)
def sensitivity(output: Path, results: Path) -> None:
    """Figure 4, from the results of configs/sensitivity.yaml."""
    from lsgc_cli import figures

    folders = (results, results / "sensitivity", results / "reference" / "sensitivity")
    found = [folder for folder in folders if (folder / "runs.csv").is_file()]
    if not found:
        raise InputError(f"{results} lacks its results; first `lsgc run configs/sensitivity.yaml`")
    _save(output, lambda: figures.sensitivity(_read((found[0],))[0]))


@figure.command()
@options.output
def theorem(output: Path) -> None:
    """Theorem 1: the residual against the number of atoms."""
    from lsgc_cli import figures

    _save(output, figures.theorem)
