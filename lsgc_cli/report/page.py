"""The HTML report: one page that loads nothing else."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from lsgc_cli.protocols.layout import Measure
from lsgc_cli.report import canvas, paper, plots
from lsgc_cli.report.gains import paired_gains
from lsgc_cli.report.results import Results
from lsgc_cli.report.table import Cell, Table, build, number

_PLOTS = (
    (plots.curves, "Means over the seeds. Bands and bars reach one standard deviation."),
    (plots.against_paper, "Each cell against the paper's figure. On the line, they agree."),
    (plots.steps_chosen, "How many seeds chose each number of steps."),
)


def to_html(experiments: list[Results]) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("page.html").render(sections=list(map(_section, experiments)))


def _section(results: Results) -> dict[str, Any]:
    pictures = []
    with canvas.style():
        for plot, caption in _PLOTS:
            if figure := plot(results):
                pictures.append((base64.b64encode(canvas.render(figure, "svg")).decode(), caption))
    return {
        "name": results.title,
        "table": build(results, std=True),
        "paper": build(results, with_paper=True) if len(paper.comparison(results)) else None,
        "gains": _gains(results),
        "pictures": pictures,
        "provenance": _provenance(results.provenance),
    }


def _gains(results: Results) -> Table | None:
    gains = paired_gains(results)
    if gains.empty:
        return None
    columns = {f"{m} over {b}": g for (m, b), g in gains.groupby(["method", "base"], sort=False)}
    table = Table("The walk's gain over its base coder", [results.layout.setting, "metric"], 2)
    table.header += columns
    for setting, metric in results.layout.rows:
        cells = [Cell(setting), Cell(results.layout.metrics[metric].label)]
        for column in columns.values():
            found = column[(column["setting"] == setting) & (column["metric"] == metric)]
            cells.append(
                _gain(found.iloc[0], results.layout.metrics[metric]) if len(found) else Cell()
            )
        table.rows.append(cells)
    table.notes = [
        "Paired by seed; positive favours the walk. In brackets: the 95% confidence interval, "
        f"from the means of {gains['draws'].max()} independent dictionary draws (it needs two). "
        "Bold: the whole interval is above zero."
    ]
    return table


def _gain(row: pd.Series, measure: Measure) -> Cell:
    gain, margin = row[["gain", "margin"]]
    low, high = number(gain - margin, measure), number(gain + margin, measure)
    interval = f" [{low}, {high}]" if pd.notna(margin) else ""
    return Cell(number(gain, measure), interval, gain > margin)


def _provenance(record: dict[str, Any]) -> dict[str, Any]:
    return {
        "Versions": ", ".join(f"{name} {version}" for name, version in record["versions"].items()),
        "Commit": record["commit"] or "unknown",
        "Data sha256": record["data_sha256"],
        "Processor": f"{record['cpu']}; {record['blas']}",
        "Processor time": f"{record['seconds']:.0f} s",
        "Format": record["format"],
    }
