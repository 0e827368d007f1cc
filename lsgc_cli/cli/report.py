"""``lsgc report``, which gathers stored results on one HTML page."""

from functools import partial
from pathlib import Path

import click

from lsgc_cli.cli import options, reading
from lsgc_cli.cli.help_layout import Command
from lsgc_cli.cli.terminal import say


@click.command(
    cls=Command,
    examples={"Gather all of your results on one page.": "lsgc report results/ -o report.html"},
)
@options.result_paths
@options.output("Write the page to this file, whose name ends in .html or .htm.")
@click.option("--paper", is_flag=True, help="Add the published figures wherever they apply.")
@options.select
def report(paths: tuple[Path, ...], output: Path, paper: bool, select: str | None) -> None:
    """Write tables, comparisons and plots on one HTML page.

    Each PATH is the folder of an experiment's results, or a folder that holds several. The page
    also says how each result was made. It is a single file, and works offline.
    """
    from lsgc_cli.files import write_text
    from lsgc_cli.report.page import to_html
    from lsgc_cli.report.results import with_distinct_titles

    options.require_suffix(output, ".html", ".htm")
    read = partial(reading.read_results, select=select)
    with reading.readable_experiments(paths, read) as (experiments, errors):
        reading.refuse_overwriting_results(output, experiments)
        write_text(output, to_html(with_distinct_titles(experiments), paper, errors))
        say(f"wrote {output}")
