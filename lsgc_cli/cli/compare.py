"""``lsgc compare``, which tests the differences between methods."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options, printing, reading
from lsgc_cli.cli.figure import save_figure
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.cli.terminal import say
from lsgc_cli.errors import InputError, unknown_name_error

if TYPE_CHECKING:
    from lsgc_cli.report.comparison import Comparison
    from lsgc_cli.report.results import Results


@click.command(
    cls=Command,
    examples={
        "Test each method's difference from LLC on one dataset.": (
            "lsgc compare results/coil20 --against LLC"
        ),
        "Rank the methods across datasets, and draw the diagram.": (
            "lsgc compare results/ --setting 5 -o ranks.pdf"
        ),
    },
)
@options.result_paths
@Heading.COMPARISON.option(
    "--against",
    metavar="METHOD",
    help="Compare each method with this one. [default: the best within a dataset, and all pairs "
    "across datasets]",
)
@Heading.OUTPUT.option(
    "-o",
    "--output",
    type=options.FILE,
    help="Also draw the critical-difference diagram in this file, whose name ends in .png, .svg "
    "or .pdf. It needs two or more datasets.",
)
@Heading.COMPARISON.option(
    "--by",
    metavar="KEY",
    help="Compare the values of this varied key, for each method that it changes. Then --against "
    "names one of those values.",
)
@reading.selection_options
@printing.digits
@printing.format_options
def compare(
    paths: tuple[Path, ...],
    against: str | None,
    output: Path | None,
    by: str | None,
    digits: int | None,
    **flags: Any,
) -> None:
    """Test the differences between methods, and rank them.

    Each PATH is the folder of an experiment's results, or a folder that holds several.

    Within one dataset, the command gives differences that are paired by seed, with 95% intervals.
    Across datasets, it gives mean ranks, with Friedman's and Wilcoxon's tests.
    """
    from lsgc_cli.report.comparison import arrange

    format_flags = printing.pop_format_flags(flags)
    if against and flags["columns"] and not by:
        flags["columns"] += (against,)  # The baseline is needed even if --columns omits it.
    with reading.selected_experiments(paths, **flags) as experiments:
        if by:
            experiments, against = _with_values_as_columns(experiments, by, against)
        view = experiments[0].view
        names = [name for results in experiments for name in results.columns]
        if against and against not in names:
            raise unknown_name_error("column", against, dict.fromkeys(names))
        if len(view.metrics) > 1:
            raise InputError("compare takes one --metric at a time")

        required_columns = view.columns
        if against and not required_columns:
            required_columns = (against,)
        comparisons, remarks = arrange(experiments, required_columns)
        for remark in remarks:
            say(f"note: {remark}")
        if not comparisons:
            raise InputError("nothing is left to compare")

        tables = [
            table for comparison in comparisons for table in comparison.tables(against, digits)
        ]
        text = printing.render(tables, **format_flags)
        if output:
            reading.refuse_overwriting_results(output, experiments)
            _save_diagram(comparisons, output)
        click.echo(text, nl=False)


def _with_values_as_columns(
    experiments: list["Results"], by: str, against: str | None
) -> tuple[list["Results"], str | None]:
    """Rearrange the results so that the values of the varied key `by` become the columns.

    Return one experiment for each method that the key changes. Also return the name of the column
    for the value `against`, if one was given.
    """
    from lsgc_cli.report import merging

    key = merging.varied_key(experiments, by)
    merged, unchanged = merging.method_by_method(experiments, key)
    if not merged:
        raise InputError(f"{by} changes nothing for {', '.join(unchanged)}")
    if unchanged:
        say(f"note: left out where {by} changes nothing: {', '.join(unchanged)}")
    if against:
        against = merging.column_for(against, experiments, key)
    return merged, against


def _save_diagram(comparisons: list["Comparison"], output: Path) -> None:
    """Draw a critical-difference diagram for each comparison that covers several datasets."""
    from lsgc_cli.report.diagram import critical_difference

    across = [comparison for comparison in comparisons if len(comparison.datasets) > 1]
    if not across:
        raise InputError("the diagram needs like experiments on at least two datasets")
    needs_titles = len(across) > 1
    rankings = [
        (comparison.name if needs_titles else "", comparison.ranking) for comparison in across
    ]
    save_figure(output, lambda: critical_difference(rankings), for_print=True)
