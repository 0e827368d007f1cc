"""What a table says, whatever its format."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lsgc_cli.protocols.layout import Measure
from lsgc_cli.report import paper
from lsgc_cli.report.results import Results


@dataclass(frozen=True)
class Cell:
    """A figure and what follows it, such as its deviation and steps."""

    figure: str = ""
    suffix: str = ""
    best: bool = False


@dataclass
class Table:
    title: str
    header: list[str]
    n_labels: int
    """How many leading columns name the row."""
    rows: list[list[Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def number(value: float, measure: Measure) -> str:
    if measure.is_bounded or abs(value) >= 100:
        return f"{value:.2f}"
    return f"{value:#.3g}".rstrip(".")


def build(results: Results, std: bool = False, with_paper: bool = False) -> Table:
    layout, summary = results.layout, results.summary
    metrics = layout.headline
    labels = [*layout.conditions, layout.setting, *(["metric"] if len(metrics) > 1 else [])]
    compared = paper.comparison(results) if with_paper else summary[:0]
    if len(compared):
        labels.append("source")
    table = Table(_title(results, metrics), [*labels, *layout.methods], len(labels))
    keys = [*layout.conditions, "setting", "metric"]
    ours, theirs = (_by_row(frame, keys) for frame in (summary, compared))
    for key in (row for row in layout.rows if row[-1] in metrics):
        names = [Cell(text) for text in key[:-1]]
        names += [Cell(results.layout.metrics[key[-1]].label)] if len(metrics) > 1 else []
        figures = _figures(results, ours.get(key, {}), key[-1], std)
        if any(cell.figure for cell in figures):
            table.rows.append([*names, *([Cell("ours")] if len(compared) else []), *figures])
        if key in theirs:
            table.rows += _paper_rows(results, names, theirs[key])
    table.notes = _notes(results, std) + (_verdict(results, compared) if len(compared) else [])
    return table


def _by_row(cells: pd.DataFrame, keys: list[str]) -> dict[Any, dict[str, Any]]:
    return {
        key: {cell["method"]: cell for cell in group.to_dict("records")}
        for key, group in cells.groupby(keys)
    }


def _title(results: Results, metrics: list[str]) -> str:
    what = " and ".join(results.layout.metrics[metric].label for metric in metrics)
    numbers = paper.published(results)["table"].unique()
    like = f", laid out as the paper's Table {numbers[0]}" if len(numbers) else ""
    state = "INCOMPLETE " if results.unfinished else ""
    seeds = results.layout.seeds
    return f"{state}{results.title}: {what}, mean of {seeds} seed{'s' * (seeds > 1)}{like}"


def _figures(results: Results, cells: dict[str, Any], metric: str, std: bool) -> list[Cell]:
    whole = [cell["mean"] for name, cell in cells.items() if name not in results.unfinished]
    measure = results.layout.metrics[metric]
    best = (min if measure.lower_is_better else max)(whole, default=None)
    figures = []
    for name in results.layout.methods:
        if name not in cells:
            figures.append(Cell("missing" if name in results.unfinished else ""))
            continue
        cell, suffix = cells[name], ""
        if std and pd.notna(cell["std"]):
            suffix += f" ± {number(cell['std'], measure)}"
        if pd.notna(cell["steps"]):
            suffix += f" ({cell['steps']:.0f})"
        figure = number(cell["mean"], measure)
        if name in results.unfinished:
            figures.append(Cell(figure, f"{suffix} [{cell['seeds']}/{results.layout.seeds}]"))
        else:
            figures.append(
                Cell(figure, suffix, best is not None and figure == number(best, measure))
            )
    return figures


def _paper_rows(results: Results, names: list[Cell], cells: dict[str, Any]) -> list[list[Cell]]:
    return [
        [
            *names,
            Cell(column),
            *(
                Cell(format(cells[name][column], style) if name in cells else "")
                for name in results.layout.methods
            ),
        ]
        for column, style in (("paper", ".2f"), ("difference", "+.2f"))
    ]


def _notes(results: Results, std: bool) -> list[str]:
    notes = []
    if results.unfinished:
        notes.append(
            "INCOMPLETE: [n/N] marks a mean over n of N seeds, which never counts as a row's best. "
            "`lsgc status` says what is missing."
        )
    if results.summary["steps"].notna().any():
        notes.append("In brackets: the steps of the walk most often chosen.")
    if std:
        notes.append("± is the standard deviation over seeds.")
    return notes + results.notes


def _verdict(results: Results, compared: pd.DataFrame) -> list[str]:
    compared = compared[compared["setting"] != "Avg"]
    notes = []
    for metric, cells in compared.groupby("metric", sort=False):
        means = cells.groupby("method", sort=False)["difference"].mean()
        gaps = cells["difference"] * (1 if results.layout.metrics[metric].lower_is_better else -1)
        notes.append(
            f"Ours less the paper's {results.layout.metrics[metric].label}, mean over rows: "
            + ", ".join(f"{method} {mean:+.2f}" for method, mean in means.items())
            + f". Of {len(cells)} cells, {(gaps < -1).sum()} are over 1 point better and "
            f"{(gaps > 1).sum()} over 1 point worse."
        )
    return notes
