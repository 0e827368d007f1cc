"""``lsgc data``, which lists, downloads and exports the named datasets."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lsgc_cli.cli import options
from lsgc_cli.cli.help_layout import Group
from lsgc_cli.cli.terminal import say
from lsgc_cli.files import refuse_overwriting

if TYPE_CHECKING:
    import pandas as pd


@click.group(cls=Group, examples={"See which datasets there are.": "lsgc data list"})
def data() -> None:
    """List, download and export the named datasets.

    A config can name any of these as its `dataset`. For the arguments and flags of a command, run
    `lsgc data COMMAND --help`.
    """


@data.command(
    "list",
    examples={
        "See which datasets a shared folder already holds.": (
            "lsgc data list --data-dir /scratch/data"
        ),
    },
)
@options.data_dir
def list_datasets(data_dir: Path) -> None:
    """Show each dataset's size and credit, and whether it is here."""
    from lsgc_cli.datasets.catalogue import CATALOGUE, availability

    for name, source in CATALOGUE.items():
        click.echo(f"{name:12} {availability(name, data_dir):9} {source.size:25} {source.credit}")


@data.command(examples={"Download two datasets.": "lsgc data fetch coil20 usps"})
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@options.data_dir
def fetch(names: tuple[str, ...], data_dir: Path) -> None:
    """Download datasets, and verify their checksums.

    Each NAME is one that `lsgc data list` shows. Other commands download a dataset when they first
    need it. Use this one before you run them without a network, as on a cluster's compute nodes.
    """
    from lsgc_cli.datasets import catalogue

    for name in names:
        catalogue.source(name)  # Refuses an unknown name before anything is downloaded.
    for name in names:
        catalogue.fetch(name, data_dir)
        say(f"{name}: {catalogue.availability(name, data_dir)}")


@data.command(
    examples={
        "Write the handwritten digits without labels, to practise labelling.": (
            "lsgc data export digit --no-labels -o digits.csv"
        ),
    },
)
@click.argument("name")
@options.table_output
@click.option(
    "--no-labels",
    is_flag=True,
    help="Leave the labels blank, so that you can try `lsgc web` or `lsgc suggest` on the table.",
)
@options.data_dir
def export(name: str, output: Path, no_labels: bool, data_dir: Path) -> None:
    """Write a dataset as a table.

    NAME is one that `lsgc data list` shows. The table's first column is called `label`. The links
    of a graph are not written.
    """
    from lsgc_cli.datasets import catalogue
    from lsgc_cli.tables import writers

    options.require_suffix(output, *writers.SUFFIXES)
    paths = catalogue.fetch(name, data_dir)
    refuse_overwriting(output, paths)
    frame = _read_as_frame(name, paths)
    writers.write_frame(frame.assign(label=None) if no_labels else frame, output)
    source = catalogue.source(name)
    omitted = " without their links" if source.read_links else ""
    say(f"wrote {output}, {len(frame):,} rows{omitted}. Credit: {source.credit}")


def _read_as_frame(name: str, paths: list[Path]) -> "pd.DataFrame":
    """Return the labels and features in a dataset's files. Unnamed features become x1, x2, …."""
    import pandas as pd

    from lsgc_cli.datasets import catalogue
    from lsgc_cli.datasets.dataset import read_tables
    from lsgc_cli.tables.layout import TableFormat

    source = catalogue.source(name)
    if source.read is None:  # A dataset without a reader of its own is an ordinary table.
        tables = read_tables(paths, TableFormat(**source.layout))
        features = pd.concat([table.features for table in tables], ignore_index=True)
        if not tables[0].layout.header:
            features = features.add_prefix("x")
        labels = [label for table in tables for label in table.labels]
    else:
        X, y = source.read(*paths)
        features = pd.DataFrame(X, columns=range(1, X.shape[1] + 1)).add_prefix("x")
        labels = y.tolist()
    # Converting the types lets whole numbers be written without a decimal point.
    return pd.concat([pd.Series(labels, name="label"), features], axis=1).convert_dtypes()
