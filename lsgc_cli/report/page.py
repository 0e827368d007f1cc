"""The HTML report: one page that loads nothing else. Its template is page.html."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from lsgc_cli.errors import InputError
from lsgc_cli.report import canvas, curves, gains, lines, paper, plots, timings
from lsgc_cli.report.columns import is_number
from lsgc_cli.report.comparison import Comparison, arrange
from lsgc_cli.report.crossing import Crossing
from lsgc_cli.report.diagram import critical_difference
from lsgc_cli.report.results import Results
from lsgc_cli.report.table import Detail, build
from lsgc_cli.report.view import View, setting_of

# These two were set by judgement.
_PLOT_WIDTH = 4.8
"""The width of a plot with one panel, in inches."""
_MAX_SWEEP_SETTINGS = 6
"""The most settings for which a sweep is plotted, each in a panel of its own."""

_SPREAD = "Bands and bars reach one standard deviation over seeds."


def to_html(experiments: list[Results], with_paper: bool, unread: list[str]) -> str:
    """Return the report: comparisons among the experiments, then a section on each.

    An experiment that reproduces one of the paper's tables always gets the paper's figures beside
    its own. With `with_paper`, so does any other that has a cell in common with the paper. `unread`
    holds the error messages of experiments that could not be read.
    """
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    comparisons, remarks = arrange(experiments) if len(experiments) > 1 else ([], [])
    with canvas.style():
        return environment.get_template("page.html").render(
            unread=unread,
            remarks=remarks,
            comparisons=[
                *_family_overviews(experiments),
                *(_comparison(c) for c in comparisons if len(c.experiments) > 1),
            ],
            sections=[_section(results, with_paper) for results in experiments],
        )


def _family_overviews(experiments: list[Results]) -> Iterator[dict[str, Any]]:
    """Yield, for each config with `vary`, one table of it all and a plot for each numeric key."""
    families: dict[Path, list[Results]] = {}
    for results in experiments:
        if results.varied and len(results.summary):
            families.setdefault(results.folder.resolve().parent, []).append(results)
    for members in families.values():
        keys = list(members[0].varied)
        figures = []
        for key in keys:
            if all(is_number(results.varied[key]) for results in members):
                with suppress(InputError):  # There would be too many panels.
                    figures.append((lines.plot(members, key, _PLOT_WIDTH), f"By {key}. {_SPREAD}"))
        crossing = Crossing.of(members, rows=keys[-1], across=["method"], with_paper=True)
        table = crossing.table(Detail(std=True, paper=True))
        yield {"tables": [table], "pictures": _pictures(figures)}


def _comparison(comparison: Comparison) -> dict[str, Any]:
    """Return a comparison's tables and, with several datasets, its critical-difference diagram."""
    diagram = None
    if len(comparison.datasets) > 1:
        diagram = critical_difference([("", comparison.ranking)], _PLOT_WIDTH)
    return {
        "tables": comparison.tables(),
        "pictures": _pictures([(diagram, "The critical-difference diagram; left is better.")]),
    }


def _section(results: Results, with_paper: bool) -> dict[str, Any]:
    """Return what the template shows of one experiment."""
    wants_paper = with_paper or paper.is_reproduced_by(results)
    shows_paper = wants_paper and not paper.comparison(results).empty
    tables = [build(results, Detail(std=True))]
    for metric in results.layout.metrics:
        if metric not in results.metrics:
            tables.append(build(results.showing(View(metrics=(metric,))), Detail(std=True)))
    has_published = shows_paper or results.layout.published
    return {
        "name": results.title,
        "tables": tables,
        "paper": build(results, Detail(paper=True)) if has_published else None,
        "gains": gains.build(results),
        "times": timings.build(results),
        "pictures": _pictures(_figures(results, shows_paper)),
        "provenance": _describe_provenance(results.provenance),
    }


def _figures(results: Results, shows_paper: bool) -> list[tuple[Figure | None, str]]:
    """Return an experiment's plots with their captions. A plot with nothing to show is None."""
    figures = [(lines.plot([results], curves.SETTING, _PLOT_WIDTH), f"Means. {_SPREAD}")]
    for key in curves.swept_keys(results):
        if any(keys.get("sweep") == key for keys in results.layout.methods.values()):
            figures.append((_plot_sweep(results, key), f"The sweep of {key}. {_SPREAD}"))
    if shows_paper:
        caption = "Each cell against the paper's figure. On the line, they agree."
        figures.append((plots.against_paper(results), caption))
    figures.append((plots.steps_chosen(results), "How many seeds chose each number of steps."))
    return figures


def _plot_sweep(results: Results, key: str) -> Figure | None:
    """Plot the leading metric against a swept key, for just the columns that sweep it."""
    settings = tuple(dict.fromkeys(setting_of(row) for row in results.rows))
    view = View(
        metrics=(results.layout.lead,),
        columns=tuple(curves.swept_keys(results)[key]),
        settings=settings[:_MAX_SWEEP_SETTINGS],
    )
    return lines.plot([results.showing(view)], key, _PLOT_WIDTH)


def _pictures(figures: list[tuple[Figure | None, str]]) -> list[tuple[str, str]]:
    """Return each figure that is not None as SVG in base 64, with its caption."""
    return [
        (base64.b64encode(canvas.render(figure, "svg")).decode(), caption)
        for figure, caption in figures
        if figure
    ]


def _describe_provenance(provenance: dict[str, Any]) -> dict[str, Any]:
    """Return the main entries of provenance.json, under the headings that the page shows."""
    versions = ", ".join(f"{name} {version}" for name, version in provenance["versions"].items())
    return {
        "Versions": versions,
        "Commit": provenance["commit"] or "unknown",
        "Data sha256": provenance["data_sha256"],
        "Processor": f"{provenance['cpu']}; {provenance['blas']}",
        "Processor time": f"{provenance['seconds']:.0f} s",
        "Format": provenance["format"],
    }
