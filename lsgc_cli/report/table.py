"""Building one experiment's table of means, optionally beside published figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lsgc_cli.protocols.layout import Measure
from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report import grid_ends, paper, timings
from lsgc_cli.report.cells import Cell, ResultTable, best_of, capitalised, counted, format_figure
from lsgc_cli.report.results import Results
from lsgc_cli.report.view import metric_of, setting_of

Summary = dict[str, Any]
"""One line of an experiment's summary: a cell's method, row, mean, std, seeds and steps."""


@dataclass(frozen=True)
class Detail:
    """How much a table shows."""

    std: bool = False
    """Whether a cell has the standard deviation over seeds."""
    steps: bool = True
    """Whether a cell has the number of steps that was most often chosen."""
    paper: bool = False
    """Whether published figures are added."""
    digits: int | None = None
    """The number of decimals, or None for the default of `format_figure`."""


def build_all(results: Results, detail: Detail) -> list[ResultTable]:
    """Return the table of means and the table of times, each only if it is in view."""
    tables = []
    if results.rows:
        tables.append(build(results, detail))
    if results.shows_seconds:
        tables.append(timings.build(results, detail.digits))
    return tables


def build(results: Results, detail: Detail | None = None) -> ResultTable:
    """Return the table of means, with a row for each setting and a column for each method.

    With `detail.paper`, the LSGC paper's figures are added as rows below ours, and the figures that
    the config cites as further columns.
    """
    detail = detail or Detail()
    layout = results.layout
    metrics = list(dict.fromkeys(metric_of(row) for row in results.rows))
    no_cells = results.summary[:0]
    compared = paper.comparison(results) if detail.paper else no_cells
    cited = paper.cited(results) if detail.paper else no_cells
    has_paper_rows = len(compared) > 0
    cited_names = list(dict.fromkeys(cited["method"]))

    headings = [*layout.conditions, layout.setting]
    if len(metrics) > 1:
        headings.append("metric")
    if has_paper_rows:
        headings.append("source")
    title, caption = _title_and_caption(results, metrics, has_paper_rows)
    header = [*headings, *results.columns, *cited_names]
    table = ResultTable(title, header, n_labels=len(headings), caption=caption)

    our_cells = _by_row_and_method(results.summary, results.row_keys)
    paper_cells = _by_row_and_method(compared, results.row_keys)
    cited_cells = _by_row_and_method(cited, ["setting", "metric"])
    for row in results.rows:
        measure = layout.metrics[metric_of(row)]
        names = [Cell(text) for text in row[:-1]]
        if len(metrics) > 1:
            names.append(Cell(measure.label))
        figures = _our_figures(results, our_cells.get(row, {}), measure, detail)
        cited_here = cited_cells.get((setting_of(row), metric_of(row)), {})
        figures += [
            cell_of(cited_here[name], measure, detail) if name in cited_here else Cell()
            for name in cited_names
        ]
        section = table.footer if setting_of(row) == AVERAGE else table.rows
        if any(cell.figure for cell in figures):
            source = [Cell("ours")] if has_paper_rows else []
            section.append([*names, *source, *figures])
        if row in paper_cells:
            for line in _paper_rows(results, paper_cells[row], measure, detail.digits):
                section.append([*names, *line, *[Cell()] * len(cited_names)])

    table.notes = notes_of(results, detail) + _paper_verdict(results, compared)
    table.advice = grid_ends.advice(results)
    if detail.paper and not has_paper_rows and not cited_names:
        table.advice.append(f"{results.title}: no published figure matches; a config can name some")
    return table


def _by_row_and_method(cells: pd.DataFrame, row_keys: list[str]) -> dict[Any, dict[str, Summary]]:
    return {
        row: {cell["method"]: cell for cell in group.to_dict("records")}
        for row, group in cells.groupby(row_keys)
    }


def _title_and_caption(results: Results, metrics: list[str], beside_paper: bool) -> tuple[str, str]:
    """Return the title, which names the folder, and the caption, which names the dataset."""
    what = " and ".join(results.layout.metrics[metric].label for metric in metrics)
    state = "INCOMPLETE " if results.unfinished else ""
    how = f"mean of {counted(results.layout.seeds, results.layout.seed_noun)}"
    where = ", ".join(filter(None, [results.dataset_name, results.varied_in_words]))
    caption = f"{state}{capitalised(what)} on {where}, {how}"
    is_reproduction = paper.is_reproduced_by(results)
    if is_reproduction or beside_paper:
        numeral = paper.matching_figures(results)["table"].iloc[0]
        how += f", {'laid out as' if is_reproduction else 'beside'} the paper's Table {numeral}"
    return f"{state}{results.title}: {what}, {how}", caption


def _our_figures(
    results: Results, cells: dict[str, Summary], measure: Measure, detail: Detail
) -> list[Cell]:
    """Return one row's cell for each method in view. Only a finished one can be marked best."""
    finished = [cell["mean"] for name, cell in cells.items() if name not in results.unfinished]
    figures = []
    for name in results.columns:
        if name not in cells:
            figures.append(Cell("missing" if name in results.unfinished else ""))
        elif name in results.unfinished:
            figures.append(cell_of(cells[name], measure, detail, of_seeds=results.layout.seeds))
        else:
            figures.append(cell_of(cells[name], measure, detail, rivals=finished))
    return figures


def cell_of(
    summary: Summary,
    measure: Measure,
    detail: Detail,
    rivals: Sequence[float] = (),
    of_seeds: int = 0,
) -> Cell:
    """Format one line of a summary as a cell, such as "2.64 ± 0.81 (8)".

    `rivals` are the means that compete for the mark of the best, this cell's own included. The cell
    is marked if it prints the same as the best of them. For an unfinished cell, `of_seeds` is the
    number of seeds that it should have, which adds a count such as "[3/20]".
    """

    def show(value: float) -> str:
        return format_figure(value, measure, detail.digits)

    suffix = f" ± {show(summary['std'])}" if detail.std and pd.notna(summary["std"]) else ""
    if detail.steps and pd.notna(summary.get("steps")):
        suffix += f" ({summary['steps']:.0f})"
    if of_seeds:
        suffix += f" [{summary['seeds']:.0f}/{of_seeds}]"
    figure = show(summary["mean"])
    is_best = len(rivals) > 0 and figure == show(best_of(rivals, measure))
    return Cell(figure, suffix, is_best)


def _paper_rows(
    results: Results, cells: dict[str, Summary], measure: Measure, digits: int | None
) -> list[list[Cell]]:
    """Return the paper's figures for one row and, if comparable, our differences from them."""

    def show(name: str, source: str) -> Cell:
        if name not in cells:
            return Cell()
        signed = source == "difference"
        return Cell(format_figure(cells[name][source], measure, digits, signed))

    sources = ["paper"] if paper.departures(results) else ["paper", "difference"]
    return [[Cell(source), *(show(name, source) for name in results.columns)] for source in sources]


def notes_of(results: Results, detail: Detail) -> list[str]:
    """Return the footnotes that explain the table's notation, and then the experiment's own."""
    notes = []
    if results.unfinished:
        notes.append(
            "INCOMPLETE: [n/N] marks a mean over n of N seeds, which never counts as a row's best. "
            "`lsgc status` says what is missing."
        )
    if detail.steps and results.summary["steps"].notna().any():
        notes.append("In brackets: the steps of the walk most often chosen.")
    if detail.std:
        notes.append(f"± is the standard deviation over {results.layout.seed_noun}s.")
    for metric in results.metrics:
        measure = results.measures[metric]
        if lacking := [name for name in results.columns if results.lacks(name, metric)]:
            notes.append(f"{measure.label} is blank without {measure.needs}: {', '.join(lacking)}.")
    if detail.paper:
        notes += _notes_on_published(results)
    return notes + results.notes


def _notes_on_published(results: Results) -> list[str]:
    """Return the footnotes on how far published figures can be compared with ours."""
    notes = []
    if len(paper.cited(results)):
        notes.append(f"Figures marked {paper.MARK} are others', and never count as the best.")
        if results.varied_in_words:
            notes.append("They do not follow the varied keys.")
        if results.layout.published_note:
            notes.append(results.layout.published_note)
    departures = " or ".join(paper.departures(results))
    if departures and len(paper.comparison(results)):
        notes.append(f"The paper's figures are without {departures}, and not comparable.")
    return notes


def _paper_verdict(results: Results, compared: pd.DataFrame) -> list[str]:
    """Return a note for each metric that sums up our differences from the paper's figures."""
    if compared.empty or paper.departures(results):
        return []
    notes = []
    for metric, cells in compared.groupby("metric", sort=False):
        measure = results.layout.metrics[metric]
        means = cells.groupby("method", sort=False)["difference"].mean()
        worse_by = cells["difference"] if measure.lower_is_better else -cells["difference"]
        notes.append(
            f"Ours less the paper's {measure.label}, mean over rows: "
            + ", ".join(f"{method} {mean:+.2f}" for method, mean in means.items())
            + f". Of {len(cells)} cells, {(worse_by < -1).sum()} are over 1 point better and "
            f"{(worse_by > 1).sum()} over 1 point worse."
        )
    return notes
