"""``lsgc table``, ``lsgc report`` and ``lsgc figure``."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options

if TYPE_CHECKING:
    from lsgc_cli.report.results import Results


def _read(paths: tuple[Path, ...], select: Any = None) -> list["Results"]:
    """Read each experiment, first taking in what its store has gained."""
    from lsgc_cli.experiment.collect import collect
    from lsgc_cli.report.results import Results, find

    folders = find(paths)
    for folder in folders:
        if os.access(folder, os.W_OK):
            collect(folder)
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
