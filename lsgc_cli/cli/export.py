"""``lsgc data export``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lsgc_cli.cli import options
from lsgc_cli.cli.options import say
from lsgc_cli.files import refuse_overwriting

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@click.argument("name")
@options.output
@click.option("--no-labels", is_flag=True, help="Leave the labels blank, to try `lsgc suggest`.")
@options.data_dir
def export(name: str, output: Path, no_labels: bool, data_dir: Path) -> None:
    """Write a dataset as a table, whose first column is called `label`."""
    from lsgc_cli.datasets import catalogue
    from lsgc_cli.tables import writers

    options.require_suffix(output, *writers.SUFFIXES)
    paths = catalogue.fetch(name, data_dir)
    refuse_overwriting(output, paths)
    frame = _as_frame(name, paths)
    writers.write_frame(frame.assign(label=None) if no_labels else frame, output)
    source = catalogue.source(name)
    omitted = " without their links" if source.read_links else ""
    say(f"wrote {output}, {len(frame):,} rows{omitted}. Credit: {source.credit}")


def _as_frame(name: str, paths: list[Path]) -> "pd.DataFrame":
    import pandas as pd

    from lsgc_cli.datasets import catalogue
    from lsgc_cli.datasets.dataset import read_tables
    from lsgc_cli.tables.layout import TableFormat

    source = catalogue.source(name)
    if source.read is None:
        tables = read_tables(paths, TableFormat(**source.layout))
        frame = pd.concat([table.features for table in tables], ignore_index=True)
        frame = frame if tables[0].layout.header else frame.add_prefix("x")
        labels = [label for table in tables for label in table.labels]
    else:
        X, y = source.read(*paths)
        frame, labels = (
            pd.DataFrame(X, columns=range(1, X.shape[1] + 1)).add_prefix("x"),
            y.tolist(),
        )
    # This lets whole numbers be written without a decimal point.
    return pd.concat([pd.Series(labels, name="label"), frame], axis=1).convert_dtypes()
