"""The HTML report: one page that loads nothing else."""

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
from lsgc_cli.report.view import View

_PLOT_WIDTH = 4.8
"""In inches."""
_SPREAD = "Bands and bars reach one standard deviation over seeds."


def to_html(experiments: list[Results], with_paper: bool, unread: list[str]) -> str:
    """`with_paper` shows the paper's figures beside any experiment, and not only its own."""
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
                *_families(experiments),
                *(_comparison(c) for c in comparisons if len(c.experiments) > 1),
            ],
            sections=[_section(results, with_paper) for results in experiments],
        )


def _families(experiments: list[Results]) -> Iterator[dict[str, Any]]:
    """For each config with `vary`: one table of it all, and a plot against each varied number."""
    families: dict[Path, list[Results]] = {}
    for results in filter(lambda results: results.varied and len(results.summary), experiments):
        families.setdefault(results.folder.resolve().parent, []).append(results)
    for members in families.values():
        keys, figures = list(members[0].varied), []
        for key in keys:
            if all(is_number(results.varied[key]) for results in members):
                with suppress(InputError):  # There would be too many panels.
                    figures.append((lines.plot(members, key, _PLOT_WIDTH), f"By {key}. {_SPREAD}"))
        table = Crossing.of(members, keys[-1], ["method"], True).table(Detail(std=True, paper=True))
        yield {"tables": [table], "pictures": _pictures(figures)}


def _comparison(comparison: Comparison) -> dict[str, Any]:
    is_across = len(comparison.datasets) > 1
    diagram = critical_difference([("", comparison.ranking)], _PLOT_WIDTH) if is_across else None
    return {
        "tables": comparison.tables(),
        "pictures": _pictures([(diagram, "The critical-difference diagram; left is better.")]),
    }


def _section(results: Results, with_paper: bool) -> dict[str, Any]:
    with_paper = (with_paper or paper.is_reproduced_by(results)) and not paper.comparison(
        results
    ).empty
    swept = [key for key in curves.swept_keys(results) if _is_swept(results, key)]
    figures = [
        (lines.plot([results], curves.SETTING, _PLOT_WIDTH), f"Means. {_SPREAD}"),
        *((_sweep(results, key), f"The sweep of {key}. {_SPREAD}") for key in swept),
        (
            plots.against_paper(results) if with_paper else None,
            "Each cell against the paper's figure. On the line, they agree.",
        ),
        (plots.steps_chosen(results), "How many seeds chose each number of steps."),
    ]
    further = [
        results.showing(View((m,))) for m in results.layout.metrics if m not in results.metrics
    ]
    tables = [build(shown, Detail(std=True)) for shown in (results, *further)]
    return {
        "name": results.title,
        "tables": tables,
        "paper": build(results, Detail(paper=True))
        if with_paper or results.layout.published
        else None,
        "gains": gains.build(results),
        "times": timings.build(results),
        "pictures": _pictures(figures),
        "provenance": _provenance(results.provenance),
    }


def _is_swept(results: Results, key: str) -> bool:
    return any(keys.get("sweep") == key for keys in results.layout.methods.values())


def _sweep(results: Results, key: str) -> Figure | None:
    """Only the columns that vary the key, by the first metric, in at most six rows."""
    settings = tuple(dict.fromkeys(row[-2] for row in results.rows))[:6]
    view = View((results.layout.lead,), tuple(curves.swept_keys(results)[key]), settings)
    return lines.plot([results.showing(view)], key, _PLOT_WIDTH)


def _pictures(figures: list[tuple[Figure | None, str]]) -> list[tuple[str, str]]:
    return [
        (base64.b64encode(canvas.render(figure, "svg")).decode(), caption)
        for figure, caption in figures
        if figure
    ]


def _provenance(record: dict[str, Any]) -> dict[str, Any]:
    return {
        "Versions": ", ".join(f"{name} {version}" for name, version in record["versions"].items()),
        "Commit": record["commit"] or "unknown",
        "Data sha256": record["data_sha256"],
        "Processor": f"{record['cpu']}; {record['blas']}",
        "Processor time": f"{record['seconds']:.0f} s",
        "Format": record["format"],
    }
