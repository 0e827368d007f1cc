"""``lsgc init`` and ``lsgc data``."""

import shlex
from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.options import say


@click.command()
@click.argument("folder", type=options.FOLDER, default=".", metavar="[DIR]")
@click.option("--data", type=options.PATH, help="Write one config for this file or folder instead.")
@click.option(
    "--task",
    type=click.Choice(["classification", "clustering", "regression", "embedding"]),
    default="classification",
    show_default=True,
    help="The task of the config for --data.",
)
@click.option("--test", type=options.PATH, help="A second file, which alone is scored.")
@click.option("--group", metavar="COLUMN", help="A column whose groups no split may divide.")
@table_options.table_format
def init(folder: Path, data: Path | None, task: str, **flags: Any) -> None:
    """Write the shipped configs to DIR/configs. Existing files are kept."""
    from lsgc_cli.experiment import starter
    from lsgc_cli.files import write_text

    folder = folder / "configs"
    given = options.given(flags)
    if data is None and (given or task != "classification"):
        raise click.UsageError(f"--{min(given, default='task').replace('_', '-')} needs --data")
    if data is None:
        configs = starter.shipped()
    else:
        from lsgc_cli.worksheet.resolving import layout_of

        keys = table_options.setting_keys(flags)
        layout, notes = layout_of(data, keys, keys.pop("settings", True))
        for note in notes:
            say(note)
        configs, summary = starter.fitting(data, layout, task, folder)
        if summary:
            say(summary)
    for name, text in configs.items():
        path = folder / name
        if not path.exists():
            write_text(path, text)
        elif path.read_bytes() != text.encode():
            say(f"kept {path}, which differs; delete it to have it written afresh")
    first = "quickstart.yaml" if data is None else next(iter(configs))
    say(f"Next: lsgc run {shlex.quote(str(folder / first))}")


@click.group()
def data() -> None:
    """List and download the datasets."""


@data.command("list")
@options.data_dir
def list_datasets(data_dir: Path) -> None:
    """Show each dataset's size and credit, and whether it is here."""
    from lsgc_cli.datasets.catalogue import CATALOGUE, availability

    for name, source in CATALOGUE.items():
        click.echo(f"{name:12} {availability(name, data_dir):9} {source.size:25} {source.credit}")


@data.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@options.data_dir
def fetch(names: tuple[str, ...], data_dir: Path) -> None:
    """Download datasets and check them, as before a cluster run."""
    from lsgc_cli.datasets import catalogue

    for name in names:
        catalogue.source(name)
    for name in names:
        catalogue.fetch(name, data_dir)
        say(f"{name}: {catalogue.availability(name, data_dir)}")
