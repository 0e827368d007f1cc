"""``lsgc table``, ``lsgc compare`` and ``lsgc report``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import figure, options, printing, reading
from lsgc_cli.errors import InputError, unknown

if TYPE_CHECKING:
    from lsgc_cli.report.results import Results


@click.command()
@options.result_paths
@click.option("--std", is_flag=True, help="Add the standard deviation over seeds.")
@click.option("--paper", is_flag=True, help="Add the published figures and the differences.")
@click.option("--steps/--no-steps", default=True, help="Show the steps most often chosen.")
@click.option(
    "--rows", metavar="KEY", help="Down the side: method, setting, dataset or a varied key."
)
@click.option(
    "--across",
    multiple=True,
    metavar="KEY[,KEY]",
    help="Along the top; a first key groups a second. With either, all make one table.",
)
@click.option("--mean", is_flag=True, help="Add the mean over the keys along the top.")
@reading.view
@printing.digits
@printing.layout
def table(
    paths: tuple[Path, ...],
    std: bool,
    paper: bool,
    steps: bool,
    digits: int | None,
    rows: str | None,
    across: tuple[str, ...],
    mean: bool,
    **given: Any,
) -> None:
    """Render each experiment found under the paths."""
    from lsgc_cli.report.crossing import Crossing
    from lsgc_cli.report.table import Detail, build_all

    layout = {key: given.pop(key) for key in printing.LAYOUT_KEYS}
    detail = Detail(std, steps, paper, digits)
    with reading.in_view(paths, **given) as experiments:
        if not (rows or across or mean):
            tables = [each for results in experiments for each in build_all(results, detail)]
        elif any(results.shows_seconds for results in experiments):
            raise InputError("a time is one figure for a whole column; `lsgc compare` lists them")
        else:
            rows = rows or (None if across else "method")
            tables = [Crossing.of(experiments, rows, across, paper).table(detail, mean)]
        if not tables:
            raise InputError("no row has that metric and setting")
        click.echo(printing.render(tables, **layout), nl=False)
        for advice in (text for each in tables for text in each.advice):
            options.say(f"note: {advice}")


@click.command()
@options.result_paths
@click.option("--against", metavar="METHOD", help="Compare each with this. [default: the best]")
@click.option("-o", "--output", type=options.FILE, help="Draw the critical-difference diagram.")
@reading.by
@reading.view
@printing.digits
@printing.layout
def compare(
    paths: tuple[Path, ...],
    against: str | None,
    output: Path | None,
    by: str | None,
    digits: int | None,
    **given: Any,
) -> None:
    """Rank and test methods across datasets, or give paired differences within one."""
    from lsgc_cli.report.comparison import arrange
    from lsgc_cli.report.diagram import critical_difference

    layout = {key: given.pop(key) for key in printing.LAYOUT_KEYS}
    if against and given["columns"] and not by:
        given["columns"] += (against,)
    with reading.in_view(paths, **given) as experiments:
        if by:
            experiments, against = _with_values_as_columns(experiments, by, against)
        view, names = experiments[0].view, [name for r in experiments for name in r.columns]
        if against and against not in names:
            raise unknown("column", against, dict.fromkeys(names))
        if len(view.metrics) > 1:
            raise InputError("compare takes one --metric at a time")
        comparisons, remarks = arrange(experiments, view.columns or ((against,) if against else ()))
        for remark in remarks:
            options.say(f"note: {remark}")
        if not comparisons:
            raise InputError("nothing is left to compare")
        tables = [each for c in comparisons for each in c.tables(against, digits)]
        text = printing.render(tables, **layout)
        if output:
            reading.protect(output, experiments)
            across = [c for c in comparisons if len(c.datasets) > 1]
            if not across:
                raise InputError("the diagram needs like experiments on at least two datasets")
            rankings = [(c.name if len(across) > 1 else "", c.ranking) for c in across]
            figure.save(output, lambda: critical_difference(rankings), for_print=True)
        click.echo(text, nl=False)


def _with_values_as_columns(
    experiments: list["Results"], by: str, against: str | None
) -> tuple[list["Results"], str | None]:
    """An experiment for each method, and the column of the value that `against` names."""
    from lsgc_cli.report import merging

    key = merging.varied_key(experiments, by)
    merged, untouched = merging.method_by_method(experiments, key)
    if not merged:
        raise InputError(f"{by} changes nothing for {', '.join(untouched)}")
    if untouched:
        options.say(f"note: left out where {by} changes nothing: {', '.join(untouched)}")
    return merged, against and merging.column_for(against, experiments, key)


@click.command()
@options.result_paths
@options.output
@click.option("--paper", is_flag=True, help="Add the published figures wherever they apply.")
@options.select
def report(paths: tuple[Path, ...], output: Path, paper: bool, select: str | None) -> None:
    """Write one offline HTML page of tables, comparisons, plots and provenance."""
    from lsgc_cli.files import write_text
    from lsgc_cli.report.page import to_html
    from lsgc_cli.report.results import titled_apart

    options.require_suffix(output, ".html", ".htm")
    with reading.readable(paths, lambda path: reading.read(path, select)) as (experiments, errors):
        reading.protect(output, experiments)
        write_text(output, to_html(titled_apart(experiments), paper, errors))
        options.say(f"wrote {output}")
