"""``lsgc suggest``."""

from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.options import say
from lsgc_cli.cli.outputs import refuse_overwriting

if TYPE_CHECKING:
    from lsgc_cli.datasets.table import Table


@click.command()
@click.argument("path", type=options.PATH, metavar="DATA")
@options.output
@click.option(
    "-n", "count", type=click.IntRange(1), default=20, show_default=True, help="How many rows."
)
@click.option("--ask", is_flag=True, help="Ask for their labels here, one at a time.")
@table_options.table_format
@table_options.learn_from
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
def suggest(
    path: Path,
    output: Path,
    count: int,
    ask: bool,
    learn_from: Path | None,
    seed: int,
    **flags: Any,
) -> None:
    """Choose the rows of a table or a folder of pictures that are most worth labelling.

    The output is the same table with a column `label_next`, which numbers them. Sort by it, type
    their labels, save, and give that file to `lsgc suggest` again or to `lsgc label`. The column
    of labels may be empty or absent.
    """
    from lsgc_cli.cli.ask import Interview
    from lsgc_cli.datasets import writers
    from lsgc_cli.datasets.layout import TableFormat
    from lsgc_cli.datasets.partly_labelled import PartlyLabelled
    from lsgc_cli.datasets.table import naming
    from lsgc_cli.datasets.worksheet import NEXT, SKIPPED, Worksheet
    from lsgc_cli.errors import InputError
    from lsgc_cli.labelling.classifier import LSGCClassifier
    from lsgc_cli.labelling.suggestion import Suggester
    from lsgc_cli.schema import validate

    options.require_suffix(output, *writers.SUFFIXES)
    refuse_overwriting(output, [path, learn_from])
    layout = validate(TableFormat, table_options.layout_keys(flags))
    rows = PartlyLabelled.read(path, layout, learn_from=learn_from, label_optional=True)
    sheet = Worksheet(rows)
    writers.check_output(rows.table, output)
    sheet.refuse_losing_labels(output)
    data = rows.encode()
    say(rows.summary(data))
    _mention_new_column(rows.table)
    if sheet.skipped.any():
        say(f"{sheet.skipped.sum()} skipped row(s) will not be suggested again; see {SKIPPED}")
    with naming(path):
        if len(data.X) < 2:
            raise InputError("there is only one row to choose from")
        suggester = Suggester(LSGCClassifier(random_state=seed).prepare(data.X))
        chances = suggester.chances(data.y)
    if ask:
        kinds = data.encoder.kinds_ if data.encoder else {}
        Interview(sheet, kinds, suggester, chances, output).run(count)
        return
    chosen = suggester.choose(count, data.labelled, chances, sheet.skipped, sheet.own_rows)
    sheet.write(output, numbered=chosen)
    if len(chosen) < count:
        say(f"warning: {len(chosen)} row(s) are left; the others are labelled, skipped or copies")
    say(f"wrote {output}; {data.labelled.sum()} label(s) have been given so far")
    if len(chosen):
        say(
            f"Next: sort it by {NEXT}, fill in {rows.table.label!r} for the {len(chosen)} numbered "
            "rows, and give it to `lsgc suggest` for more or to `lsgc label` to fill the rest."
        )


def _mention_new_column(table: "Table") -> None:
    """A mistyped name would silently make a feature of the real labels."""
    if table.label not in table.cells:
        names = {name.casefold(): name for name in table.cells}
        similar = get_close_matches(table.label.casefold(), names, 1, cutoff=0.8)
        doubt = f"; did you mean --label {names[similar[0]]!r}?" if similar else ""
        say(f"added the column {table.label!r} for the labels{doubt}")
