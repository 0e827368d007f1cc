"""Plots that only the report has. Each gives None where it has nothing to show."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report import paper
from lsgc_cli.report.canvas import panels
from lsgc_cli.report.lines import looks
from lsgc_cli.report.results import Results


def against_paper(results: Results) -> Figure | None:
    """Each cell against the figure that the paper published. On the line, they agree."""
    cells, styles = paper.comparison(results), looks([results])
    if cells.empty or paper.departures(results):
        return None
    groups = cells.groupby("metric", sort=False)
    (figure, axes), lines = panels(len(groups), 4.0, 3.8), {}
    for ax, (metric, panel) in zip(axes, groups, strict=True):
        ends = panel[["paper", "mean"]].to_numpy()
        ax.plot(*[[ends.min(), ends.max()]] * 2, color="0.7", lw=1)
        for method, points in panel.groupby("method", sort=False):
            look = styles[method] | {"linestyle": "", "markersize": 5}
            (lines[method],) = ax.plot(points["paper"], points["mean"], **look)
        ax.set(xlabel=f"the paper's {results.layout.metrics[metric].label}", ylabel="ours")
    names = [name for name in results.columns if name in lines]
    figure.legend([lines[name] for name in names], names, loc="outside right upper")
    return figure


def steps_chosen(results: Results) -> Figure | None:
    """How many seeds chose each number of steps."""
    settings = list(dict.fromkeys(row[-2] for row in results.rows if row[-2] != AVERAGE))
    runs = results.chosen[results.chosen["setting"].isin(settings)].dropna(subset="steps")
    methods = results.layout.methods
    names = [name for name in methods if len(methods[name].get("steps", [0, 0])) > 1]
    names = [name for name in names if (runs["method"] == name).any()]
    if not names:
        return None
    wide = len(settings) > 1
    figure, axes = panels(len(names), 3.0 if wide else 1.5, 2.8, across=3 if wide else 6)
    for ax, name in zip(axes, names, strict=True):
        own = runs[runs["method"] == name].drop_duplicates(["setting", "seed"])
        counts = pd.crosstab(own["steps"].astype(int), own["setting"])
        counts = counts.reindex(
            methods[name].get("steps", counts.index), columns=settings, fill_value=0
        )
        seeds = own["seed"].nunique()
        ax.imshow(counts, cmap="Blues", origin="lower", aspect="auto", vmin=0, vmax=1.6 * seeds)
        for (row, column), count in np.ndenumerate(counts):
            ax.text(column, row, count or "", ha="center", va="center")
        ax.set_xticks(range(counts.shape[1]), settings)
        ax.set_yticks(range(len(counts)), counts.index)
        ax.set(title=name, xlabel=results.layout.setting, ylabel="steps")
    return figure
