"""The plots of one experiment's results. Each gives None where it has nothing to show."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lsgc_cli.report import paper
from lsgc_cli.report.canvas import panels
from lsgc_cli.report.gains import base_of
from lsgc_cli.report.results import Results

_MARKERS = "osD^vP"


def _looks(results: Results) -> dict[str, dict[str, Any]]:
    """An LSGC form has the colour of its base coder, whose line is dashed."""
    bases = {name: base_of(results, name) for name in results.layout.methods}
    colours = list(dict.fromkeys(base or name for name, base in bases.items()))
    dashed = any(bases.values())
    return {
        name: {
            "color": f"C{colours.index(base or name) % 10}",
            "marker": _MARKERS[number % len(_MARKERS)],
            "markersize": 4,
            "markerfacecolor": "white" if dashed and not base else None,
            "linestyle": "--" if dashed and not base else "-",
        }
        for number, (name, base) in enumerate(bases.items())
    }


def _numbered(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells whose setting is a number, in its order."""
    numbers = pd.to_numeric(cells["setting"], errors="coerce")
    return cells.assign(x=numbers).dropna(subset="x").sort_values("x", kind="stable")


def _legend(figure: Figure, lines: dict[str, Any], order: Any) -> None:
    names = [name for name in order if name in lines]
    figure.legend([lines[name] for name in names], names, loc="outside right upper")


def curves(results: Results) -> Figure | None:
    """The mean for each setting; bands and bars reach one standard deviation over seeds."""
    layout, cells, looks = results.layout, _numbered(results.summary), _looks(results)
    if cells.empty:
        return None
    groups = cells.groupby([*layout.conditions, "metric"], sort=False)
    figure, axes = panels(len(groups), *((6.0, 4.0) if len(groups) == 1 else (3.6, 3.2)))
    lines = {}
    for ax, (key, panel) in zip(axes, groups, strict=True):
        name = results.layout.metrics[key[-1]].label
        ax.set_title(", ".join(map(": ".join, zip(layout.conditions, key, strict=False))))
        if cells["x"].nunique() == 1:
            ax.errorbar(panel["mean"], range(len(panel)), xerr=panel["std"], fmt="o", capsize=3)
            ax.set_yticks(range(len(panel)), panel["method"])
            ax.set(xlabel=f"{name} at {panel['setting'].iloc[0]} {layout.setting}")
            ax.set(xlim=(0, None), ylim=(len(panel) - 0.5, -0.5))
            continue
        for method, line in panel.groupby("method", sort=False):
            (lines[method],) = ax.plot(line["x"], line["mean"], **looks[method])
            most = 100 if layout.metrics[key[-1]].is_bounded else np.inf
            low, high = ((line["mean"] + sign * line["std"]).clip(0, most) for sign in (-1, 1))
            ax.fill_between(line["x"], low, high, color=looks[method]["color"], alpha=0.1, lw=0)
        ax.set(xlabel=layout.setting, ylabel=name)
        ax.set_xscale("log" if panel["x"].max() >= 15 * panel["x"].min() else "linear")
        ax.set_xticks(panel["x"].unique(), panel["setting"].unique())
        ax.minorticks_off()
    if lines:
        _legend(figure, lines, layout.methods)
    return figure


def against_paper(results: Results) -> Figure | None:
    """Each cell against the figure that the paper published. On the line, they agree."""
    cells, looks = paper.comparison(results), _looks(results)
    if cells.empty:
        return None
    groups = cells.groupby("metric", sort=False)
    (figure, axes), lines = panels(len(groups), 4.0, 3.8), {}
    for ax, (metric, panel) in zip(axes, groups, strict=True):
        ends = panel[["paper", "mean"]].to_numpy()
        ax.plot(*[[ends.min(), ends.max()]] * 2, color="0.7", lw=1)
        for method, points in panel.groupby("method", sort=False):
            look = looks[method] | {"linestyle": "", "markersize": 5}
            (lines[method],) = ax.plot(points["paper"], points["mean"], **look)
        ax.set(xlabel=f"the paper's {results.layout.metrics[metric].label}", ylabel="ours")
    _legend(figure, lines, results.layout.methods)
    return figure


def steps_chosen(results: Results) -> Figure | None:
    """How many seeds chose each number of steps."""
    runs = _numbered(results.chosen.dropna(subset="steps"))
    methods = results.layout.methods
    names = [name for name in methods if len(methods[name].get("steps", [0, 0])) > 1]
    names = [name for name in names if (runs["method"] == name).any()]
    if not names:
        return None
    wide = runs["x"].nunique() > 1
    figure, axes = panels(len(names), 3.0 if wide else 1.5, 2.8, across=3 if wide else 6)
    for ax, name in zip(axes, names, strict=True):
        own = runs[runs["method"] == name].drop_duplicates(["x", "seed"])
        counts = pd.crosstab(own["steps"].astype(int), own["x"].astype(int))
        counts = counts.reindex(methods[name].get("steps", counts.index), fill_value=0)
        seeds = own["seed"].nunique()
        ax.imshow(counts, cmap="Blues", origin="lower", aspect="auto", vmin=0, vmax=1.6 * seeds)
        for (row, column), count in np.ndenumerate(counts):
            ax.text(column, row, count or "", ha="center", va="center")
        ax.set_xticks(range(counts.shape[1]), counts.columns)
        ax.set_yticks(range(len(counts)), counts.index)
        ax.set(title=name, xlabel=results.layout.setting, ylabel="steps")
    return figure
