"""``lsgc label``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.options import say
from lsgc_cli.cli.outputs import refuse_overwriting

if TYPE_CHECKING:
    from lsgc_cli.arrays import Array
    from lsgc_cli.datasets.table import Table

_SUREST_GUESS = 0.999
"""Only a given label has confidence 1, which is how a later run tells it from a guess."""


@click.command()
@click.argument("path", type=options.PATH, metavar="DATA")
@options.output
@table_options.table_format
@table_options.learn_from
@click.option("--refill", is_flag=True, help="Fill afresh the rows whose confidence is under 1.")
@click.option("--balanced", is_flag=True, help="Let rare classes count as much as common ones.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
def label(
    path: Path,
    output: Path,
    learn_from: Path | None,
    refill: bool,
    balanced: bool,
    seed: int,
    **flags: Any,
) -> None:
    """Fill in the blank labels of a table or a folder of pictures, and write a new table.

    The output is CSV, TSV, xlsx or Parquet, as its name says.
    """
    import numpy as np

    from lsgc_cli.cli.label_summary import summarise
    from lsgc_cli.datasets import writers
    from lsgc_cli.datasets.layout import TableFormat
    from lsgc_cli.datasets.partly_labelled import PartlyLabelled
    from lsgc_cli.errors import InputError
    from lsgc_cli.labelling.classifier import LSGCClassifier, check_classes
    from lsgc_cli.schema import validate

    options.require_suffix(output, *writers.SUFFIXES)
    refuse_overwriting(output, [path, learn_from])
    if learn_from and learn_from.resolve() == path.resolve():
        raise InputError(f"--learn-from names {path} itself, whose labels are used anyway")
    layout = validate(TableFormat, table_options.layout_keys(flags))
    rows = PartlyLabelled.read(path, layout, learn_from=learn_from)
    table, n_rows = rows.table, len(rows.table.cells)
    writers.check_output(table, output)
    try:
        hint = "; `lsgc suggest` chooses the rows"
        check_classes(len(rows.labels), len(set(rows.labels) - {""}), hint)
    except InputError as error:
        hint = "" if any(rows.labels) else "; `lsgc suggest` says which"
        raise InputError(f"{path}: column {table.label!r}: {error}{hint}") from None
    data = rows.encode()
    say(rows.summary(data))
    model = LSGCClassifier(random_state=seed, class_weight="balanced" if balanced else None)
    model.fit(data.X, data.y)
    guesses = np.array(data.classes, object)[model.transduction_[:n_rows]]
    writers.write_table(table, output, _filled(table, guesses, model.confidence_[:n_rows], refill))
    summarise(model, data.classes or [], rows.features.index)
    if table.guessed.any() and not refill:
        say(
            f"warning: {table.guessed.sum()} labels are earlier guesses, as their confidence is "
            "under 1. They were kept, and not learnt from; --refill fills them afresh. Set the "
            "confidence of a label that you have checked to 1."
        )
    say(f"wrote {output}")


def _filled(table: "Table", guesses: "Array", chances: "Array", refill: bool) -> dict[str, Any]:
    """The new cells of the label's and the confidence's columns, with None for one that stays."""
    from itertools import count

    import numpy as np

    given = table.labels != ""
    kept = table.guessed & (not refill)
    confidence = chances.astype(float).round(3).clip(0.001, _SUREST_GUESS).astype(object)
    confidence[given], confidence[kept] = 1.0, None
    names = ("confidence" if number == 1 else f"confidence_{number}" for number in count(1))
    unused = next(name for name in names if name not in table.names)
    return {
        table.label: np.where(given | kept, np.array(None), guesses),
        **dict.fromkeys(table.confidence_columns or [unused], confidence),
    }
