"""Plots that only the HTML report has. Each function returns None if it has nothing to show."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report import paper
from lsgc_cli.report.canvas import figure_with_panels
from lsgc_cli.report.line_styles import styles_for
from lsgc_cli.report.results import Results
from lsgc_cli.report.view import setting_of


def against_paper(results: Results) -> Figure | None:
    """Plot each cell against the paper's figure for it. On the diagonal, the two agree."""
    cells = paper.comparison(results)
    if cells.empty or paper.departures(results):
        return None
    styles = styles_for([results])
    by_metric = cells.groupby("metric", sort=False)
    figure, axes = figure_with_panels(len(by_metric), 4.0, 3.8)
    handles = {}
    for ax, (metric, panel) in zip(axes, by_metric, strict=True):
        values = panel[["paper", "mean"]].to_numpy()
        ends = [values.min(), values.max()]
        ax.plot(ends, ends, color="0.7", lw=1)
        for method, points in panel.groupby("method", sort=False):
            style = styles[method] | {"linestyle": "", "markersize": 5}
            (handles[method],) = ax.plot(points["paper"], points["mean"], **style)
        ax.set(xlabel=f"the paper's {results.layout.metrics[metric].label}", ylabel="ours")
    names = [name for name in results.columns if name in handles]
    figure.legend([handles[name] for name in names], names, loc="outside right upper")
    return figure


def steps_chosen(results: Results) -> Figure | None:
    """Draw a heat map for each method, of how many seeds chose each number of steps."""
    settings = [s for s in dict.fromkeys(map(setting_of, results.rows)) if s != AVERAGE]
    runs = results.chosen[results.chosen["setting"].isin(settings)].dropna(subset="steps")
    methods = results.layout.methods
    # A method such as `auto` chooses its steps without a grid. A grid of one value is no choice.
    names = [
        name
        for name, keys in methods.items()
        if ("steps" not in keys or len(keys["steps"]) > 1) and (runs["method"] == name).any()
    ]
    if not names:
        return None
    width, across = (3.0, 3) if len(settings) > 1 else (1.5, 6)
    figure, axes = figure_with_panels(len(names), width, 2.8, across)
    for ax, name in zip(axes, names, strict=True):
        own = runs[runs["method"] == name].drop_duplicates(["setting", "seed"])
        counts = pd.crosstab(own["steps"].astype(int), own["setting"])
        steps = methods[name].get("steps", counts.index)
        counts = counts.reindex(steps, columns=settings, fill_value=0)
        darkest = 1.6 * own["seed"].nunique()  # No count gets this dark, so black text is legible.
        ax.imshow(counts, cmap="Blues", origin="lower", aspect="auto", vmin=0, vmax=darkest)
        for (row, column), count in np.ndenumerate(counts):
            ax.text(column, row, count if count else "", ha="center", va="center")
        ax.set_xticks(range(counts.shape[1]), settings)
        ax.set_yticks(range(len(counts)), counts.index)
        ax.set(title=name, xlabel=results.layout.setting, ylabel="steps")
    return figure
