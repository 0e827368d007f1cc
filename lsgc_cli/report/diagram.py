"""The critical-difference diagram: methods on an axis of mean rank."""

import math
import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lsgc_cli.report.canvas import COLUMN_WIDTH
from lsgc_cli.report.ranking import Pair, Ranking
from lsgc_cli.report.statistics import LEVEL, cliques

_LINE = 0.15
"""The height of a line of text in inches, and the unit of the vertical axis."""
_BAR = 0.45
"""The room for one bar, in lines."""


def critical_difference(rankings: list[tuple[str, Ranking]], width: float = COLUMN_WIDTH) -> Figure:
    """A panel for each titled ranking. A bar joins methods that the tests do not tell apart."""
    figure = Figure()
    grid = figure.add_gridspec(len(rankings), 1)
    heights = [
        _draw(figure.add_subplot(grid[number]), title, ranking)
        for number, (title, ranking) in enumerate(rankings)
    ]
    grid.set_height_ratios(heights)
    longest = max(len(name) for _, ranking in rankings for name in ranking.ranks.index)
    width = max(width, 1.7 + 0.14 * longest)  # The axis keeps room between long names.
    figure.set_size_inches(width, _LINE * sum(heights) + 0.95 * len(rankings))
    return figure


def _draw(ax: Axes, title: str, ranking: Ranking) -> float:
    """Draw one ranking, and return its height in lines."""
    ranks, pairs = ranking.ranks, ranking.pairs()
    too_few = ranking.too_few(pairs)
    differing = set() if too_few else ranking.differing(ranking.p_values(pairs))
    bars = cliques(list(ranks.index), lambda *names: Pair(names) in differing)
    for number, names in enumerate(bars, 1):
        ends = ranks[[names[0], names[-1]]]
        ax.plot(
            ends, [number * _BAR] * 2, "k", lw=2.5, solid_capstyle="round", clip_on=False, zorder=3
        )
    top, count, half = len(bars) * _BAR + 0.8, len(ranks), math.ceil(len(ranks) / 2)
    for number, (name, rank) in enumerate(ranks.items()):
        is_left = number < half
        edge, depth = (1, top + number) if is_left else (count, top + count - 1 - number)
        ax.plot([rank, rank, edge], [0, depth, depth], color="0.4", lw=0.7, clip_on=False)
        ax.annotate(
            f"{name}  {rank:.2f}" if is_left else f"{rank:.2f}  {name}",
            (edge, depth),
            (-3 if is_left else 3, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            annotation_clip=False,
        )
    height = top + half - 0.5
    ax.set(xlim=(1, count), ylim=(height, 0), yticks=[])
    ax.set_xticks(range(1, count + 1, math.ceil(count / 7)))
    ax.set_xticks(range(1, count + 1), minor=True)
    ax.xaxis.tick_top()
    ax.spines[:].set_visible(False)
    ax.spines["top"].set_visible(True)
    heading = f"Mean rank by {ranking.measure.label} on {len(ranking.scores)} datasets"
    ax.set_title(f"{textwrap.fill(title, 46)}\n{heading}".strip(), fontsize="medium")
    key = too_few or (
        "A bar joins methods that Wilcoxon's test with Holm's correction does not tell apart at "
        f"the {LEVEL:.0%} level."
    )
    ax.set_xlabel(textwrap.fill(key, 56), fontsize="small")
    return height
