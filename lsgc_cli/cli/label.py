"""``lsgc label``."""

from pathlib import Path
from typing import Any

import click

from lsgc_cli.cli import options
from lsgc_cli.cli.options import say
from lsgc_cli.errors import InputError


@click.command()
@click.argument("path", type=options.FILE, metavar="DATA")
@options.table_format
@options.output
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
def label(path: Path, output: Path, seed: int, **layout: Any) -> None:
    """Fill in the blank labels of a CSV or TSV table, and write it to a new file."""
    import numpy as np

    from lsgc_cli.cli.label_summary import summarise
    from lsgc_cli.datasets.dataset import Dataset
    from lsgc_cli.datasets.delimited import TableFormat
    from lsgc_cli.datasets.filled import write_filled
    from lsgc_cli.datasets.readers import open_table
    from lsgc_cli.labelling.classifier import LSGCClassifier
    from lsgc_cli.schema import validate

    options.require_suffix(output, ".csv", ".tsv", ".tab", ".txt")
    table = open_table(path, validate(TableFormat, options.given(layout)))
    if output.exists() and output.samefile(path):
        raise InputError(f"{output} is the input, which is never overwritten; name another file")
    data = Dataset.from_labels(*table.read())
    try:
        model = LSGCClassifier(random_state=seed).fit(data.X, data.y)
    except InputError as error:
        raise InputError(f"{path}: column {table.label!r}: {error}") from None
    names = np.array(data.classes, object)[model.transduction_]
    rows = zip(data.labelled, names, model.confidence_, strict=True)
    write_filled(table, (None if given else (name, sure) for given, name, sure in rows), output)
    summarise(model, data.classes or [], np.arange(len(data.y)) + 1)
    say(f"wrote {output}")
