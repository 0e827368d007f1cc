"""``lsgc plot`` and ``lsgc figure``."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, reading
from lsgc_cli.errors import InputError


def save(output: Path, draw: Callable[[], Any], for_print: bool = False) -> None:
    """Write the figure that `draw` gives, in the format that the name ends with."""
    from lsgc_cli.files import replacing
    from lsgc_cli.report import canvas

    options.require_suffix(output, ".png", ".svg", ".pdf")
    with canvas.style(for_print):
        picture = canvas.render(draw(), output.suffix.lower()[1:])
    with replacing(output) as temporary:
        temporary.write_bytes(picture)
    options.say(f"wrote {output}")


@click.command()
@options.result_paths
@click.option(
    "--x",
    "name",
    default="setting",
    show_default=True,
    metavar="NAME",
    help="setting, atoms, seconds, or a key that is varied or swept.",
)
@click.option("--log", "logs", type=click.Choice(["x", "y"]), multiple=True, help="A log axis.")
@click.option("--xlabel", help="In place of the x axis's label.")
@click.option("--ylabel", help="In place of the y axis's label.")
@options.output
@reading.by
@reading.view
def plot(
    paths: tuple[Path, ...],
    name: str,
    logs: tuple[str, ...],
    xlabel: str | None,
    ylabel: str | None,
    output: Path,
    by: str | None,
    **view: Any,
) -> None:
    """Plot a metric, with its spread over seeds, as PDF, SVG or PNG."""
    from lsgc_cli.report import curves, lines, merging

    with reading.in_view(paths, **view) as experiments:
        reading.protect(output, experiments)
        if any(results.shows_seconds for results in experiments):
            raise InputError("a time is one figure for a whole column; plot it with --x seconds")
        axis = curves.axis_for(experiments, name)
        if by and (key := merging.varied_key(experiments, by)) == axis:
            raise InputError(f"--by and --x are both {by}; name two keys")
        shown = merging.in_one_panel(experiments, key) if by else experiments

        def draw() -> Any:
            if (drawn := lines.plot(shown, axis)) is None:
                raise InputError(f"no finished row has a number for {name}")
            lines.adjust(drawn, logs, {"x": xlabel, "y": ylabel})
            return drawn

        save(output, draw, for_print=True)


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

    save(output, draw)


@figure.command()
@options.output
def spiral(output: Path) -> None:
    """Figure 2: regression on a spiral."""
    from lsgc_cli import figures
    from lsgc_cli.experiment import starter
    from lsgc_cli.experiment.config import Config

    config = Config.load(starter.shipped_folder() / "spiral.yaml")
    data = config.dataset.load(Path(), real_target=True)
    save(output, lambda: figures.spiral(config.task, data))


@figure.command()
@options.output
def contributions(output: Path) -> None:
    """Figure 3: one sample's code on the atoms."""
    from lsgc_cli import figures

    save(output, figures.contributions)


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
    experiment = reading.read(found[0])
    reading.protect(output, [experiment])
    save(output, lambda: figures.sensitivity(experiment), for_print=True)


@figure.command()
@options.output
def theorem(output: Path) -> None:
    """Theorem 1: the residual against the number of atoms."""
    from lsgc_cli import figures

    save(output, figures.theorem)
