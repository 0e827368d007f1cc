"""``lsgc label``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options
from lsgc_cli.cli.options import say
from lsgc_cli.errors import InputError

if TYPE_CHECKING:
    from lsgc_cli.datasets.dataset import Dataset
    from lsgc_cli.labelling.classifier import LSGCClassifier

_ENOUGH_IN_ALL = 30
_ENOUGH_PER_CLASS = 3


@click.command()
@click.argument("path", type=options.FILE, metavar="DATA")
@options.table_format
@options.output
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
def label(path: Path, output: Path, seed: int, **layout: Any) -> None:
    """Fill in the blank labels of a CSV or TSV table, and write it to a new file."""
    import numpy as np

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
    _summarise(data, model)
    say(f"wrote {output}")


def _summarise(data: "Dataset", model: "LSGCClassifier") -> None:
    import numpy as np
    from scipy.stats import binomtest

    classes, n_checked = data.classes or [], model.n_validated_
    given = np.bincount(data.y[data.labelled])
    filled = np.bincount(model.transduction_) - given
    click.echo(f"{'given':>8} {'filled':>8}  class")
    for name, n_given, n_filled in zip(classes, given, filled, strict=True):
        click.echo(f"{n_given:8} {n_filled:8}  {name}")
    if n_checked:
        low, high = binomtest(round(model.validation_error_ * n_checked), n_checked).proportion_ci()
        click.echo(
            f"Validated error: {model.validation_error_:.1%} on {n_checked} held-out labels "
            f"(95% interval {low:.1%} to {high:.1%})."
        )
    else:
        click.echo("Validated error: unknown, since no class has a second label to check against.")
    if n_checked < _ENOUGH_IN_ALL or given.min() < _ENOUGH_PER_CLASS:
        say(
            "warning: too few labels to trust the validated error or the confidence; give "
            f"{_ENOUGH_IN_ALL} or more, and {_ENOUGH_PER_CLASS} or more of each class"
        )
    if not filled.any():
        say("warning: no label was blank; if a word such as NA marks none, name it with --blank")
