"""One experiment's table of means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lsgc_cli.protocols.layout import Measure
from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report import grid_ends, paper, timings
from lsgc_cli.report.cells import Cell, ResultTable, counted, number
from lsgc_cli.report.results import Results


@dataclass(frozen=True)
class Detail:
    """How much a table says of each cell."""

    std: bool = False
    steps: bool = True
    paper: bool = False
    digits: int | None = None


def build_all(results: Results, detail: Detail) -> list[ResultTable]:
    """A table of the metrics in view that runs have, and one of times if they are in view."""
    means = [build(results, detail)] if results.rows else []
    return means + ([timings.build(results, detail.digits)] if results.shows_seconds else [])


def build(results: Results, detail: Detail | None = None) -> ResultTable:
    layout, detail = results.layout, detail or Detail()
    metrics = list(dict.fromkeys(row[-1] for row in results.rows))
    labels = [*layout.conditions, layout.setting, *(["metric"] if len(metrics) > 1 else [])]
    compared = paper.comparison(results) if detail.paper else results.summary[:0]
    if len(compared):
        labels.append("source")
    cited = paper.cited(results) if detail.paper else results.summary[:0]
    cited_names = list(dict.fromkeys(cited["method"]))
    table = ResultTable("", [*labels, *results.columns, *cited_names], len(labels))
    table.title, table.caption = _titles(results, metrics, beside_paper=len(compared) > 0)
    ours, theirs = (_by_row(frame, results.row_keys) for frame in (results.summary, compared))
    others = _by_row(cited, ["setting", "metric"])
    for key in results.rows:
        names = [Cell(text) for text in key[:-1]]
        names += [Cell(layout.metrics[key[-1]].label)] if len(metrics) > 1 else []
        figures = _figures(results, ours.get(key, {}), key[-1], detail)
        found = others.get(key[-2:], {})
        measure = layout.metrics[key[-1]]
        figures += [
            cell_of(found[n], measure, detail) if n in found else Cell() for n in cited_names
        ]
        rows = table.footer if key[-2] == AVERAGE else table.rows
        if any(cell.figure for cell in figures):
            rows.append([*names, *([Cell("ours")] if len(compared) else []), *figures])
        if key in theirs:
            added = _paper_rows(results, names, theirs[key], detail.digits)
            rows += [row + [Cell()] * len(cited_names) for row in added]
    table.notes = notes_of(results, detail) + _verdict(results, compared)
    table.advice = grid_ends.note(results)
    if detail.paper and not (len(compared) or len(cited)):
        table.advice.append(f"{results.title}: no published figure matches; a config can name some")
    return table


def _by_row(cells: pd.DataFrame, keys: list[str]) -> dict[Any, dict[str, Any]]:
    return {
        key: {cell["method"]: cell for cell in group.to_dict("records")}
        for key, group in cells.groupby(keys)
    }


def _titles(results: Results, metrics: list[str], beside_paper: bool) -> tuple[str, str]:
    """The title, which names the folder, and the caption, which names the dataset."""
    what = " and ".join(results.layout.metrics[metric].label for metric in metrics)
    state = "INCOMPLETE " if results.unfinished else ""
    how = f"mean of {counted(results.layout.seeds, results.layout.seed_noun)}"
    where = ", ".join(filter(None, [results.dataset_name, results.conditions]))
    caption = f"{state}{what[0].upper()}{what[1:]} on {where}, {how}"
    if (is_whole := paper.is_reproduced_by(results)) or beside_paper:
        numeral = paper.published(results)["table"].iloc[0]
        how += f", {'laid out as' if is_whole else 'beside'} the paper's Table {numeral}"
    return f"{state}{results.title}: {what}, {how}", caption


def _figures(results: Results, cells: dict[str, Any], metric: str, detail: Detail) -> list[Cell]:
    measure = results.layout.metrics[metric]
    whole = [cell["mean"] for name, cell in cells.items() if name not in results.unfinished]
    figures = []
    for name in results.columns:
        if name not in cells:
            figures.append(Cell("missing" if name in results.unfinished else ""))
        elif name in results.unfinished:
            figures.append(cell_of(cells[name], measure, detail, of_seeds=results.layout.seeds))
        else:
            figures.append(cell_of(cells[name], measure, detail, rivals=whole))
    return figures


def cell_of(
    cell: dict[str, Any],
    measure: Measure,
    detail: Detail,
    rivals: Sequence[float] = (),
    of_seeds: int = 0,
) -> Cell:
    """A row of the summary. It is marked if it looks the same as the best of `rivals`.

    `of_seeds` is how many seeds an unfinished cell should have.
    """

    def show(value: float) -> str:
        return number(value, measure, detail.digits)

    suffix = f" ± {show(cell['std'])}" if detail.std and pd.notna(cell["std"]) else ""
    if detail.steps and pd.notna(cell.get("steps")):
        suffix += f" ({cell['steps']:.0f})"
    if of_seeds:
        suffix += f" [{cell['seeds']:.0f}/{of_seeds}]"
    best = show((min if measure.lower_is_better else max)(rivals)) if len(rivals) else None
    return Cell(show(cell["mean"]), suffix, show(cell["mean"]) == best)


def _paper_rows(
    results: Results, names: list[Cell], cells: dict[str, Any], digits: int | None
) -> list[list[Cell]]:
    def show(name: str, source: str) -> Cell:
        if name not in cells:
            return Cell()
        measure = results.layout.metrics[cells[name]["metric"]]
        return Cell(number(cells[name][source], measure, digits, signed=source == "difference"))

    return [
        [*names, Cell(source), *(show(name, source) for name in results.columns)]
        for source in (["paper"] if paper.departures(results) else ["paper", "difference"])
    ]


def notes_of(results: Results, detail: Detail) -> list[str]:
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
        if measure.needs and (lacking := [n for n in results.columns if results.lacks(n, metric)]):
            notes.append(f"{measure.label} is blank without {measure.needs}: {', '.join(lacking)}.")
    if detail.paper and len(paper.cited(results)):
        notes.append(f"Figures marked {paper.MARK} are others', and never count as the best.")
        notes += ["They do not follow the varied keys."] * bool(results.conditions)
        notes += filter(None, [results.layout.published_note])
    if detail.paper and (unlike := paper.departures(results)) and len(paper.comparison(results)):
        notes.append(f"The paper's figures are without {' or '.join(unlike)}, and not comparable.")
    return notes + results.notes


def _verdict(results: Results, compared: pd.DataFrame) -> list[str]:
    notes: list[str] = []
    if compared.empty or paper.departures(results):
        return notes
    for metric, cells in compared.groupby("metric", sort=False):
        measure = results.layout.metrics[metric]
        means = cells.groupby("method", sort=False)["difference"].mean()
        gaps = cells["difference"] * (1 if measure.lower_is_better else -1)
        notes.append(
            f"Ours less the paper's {measure.label}, mean over rows: "
            + ", ".join(f"{method} {mean:+.2f}" for method, mean in means.items())
            + f". Of {len(cells)} cells, {(gaps < -1).sum()} are over 1 point better and "
            f"{(gaps > 1).sum()} over 1 point worse."
        )
    return notes
