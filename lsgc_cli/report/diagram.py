"""The critical-difference diagram: methods on an axis of mean rank.

Its sizes were set by judgement, and not tuned.
"""

import math
import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lsgc_cli.report.canvas import COLUMN_WIDTH
from lsgc_cli.report.ranking import Pair, Ranking
from lsgc_cli.report.statistics import LEVEL, cliques

_LINE_INCHES = 0.15
"""The height of a line of text, which is also the unit of the vertical axis."""
_BAR_LINES = 0.45
"""The vertical room for one bar, in lines."""
_MARGIN_INCHES = 0.95
"""The height allowed for each panel's title, ticks and explanation."""


def critical_difference(rankings: list[tuple[str, Ranking]], width: float = COLUMN_WIDTH) -> Figure:
    """Draw a panel for each pair of a title and a ranking, at least `width` inches wide.

    A bar joins methods that the tests do not tell apart.
    """
    figure = Figure()
    gridspec = figure.add_gridspec(len(rankings), 1)
    heights = [
        _draw_panel(figure.add_subplot(gridspec[index]), title, ranking)
        for index, (title, ranking) in enumerate(rankings)
    ]
    gridspec.set_height_ratios(heights)
    longest_name = max(len(name) for _, ranking in rankings for name in ranking.ranks.index)
    width = max(width, 1.7 + 0.14 * longest_name)  # Keep room for the axis between long names.
    figure.set_size_inches(width, _LINE_INCHES * sum(heights) + _MARGIN_INCHES * len(rankings))
    return figure


def _draw_panel(ax: Axes, title: str, ranking: Ranking) -> float:
    """Draw one ranking, and return its height in lines. The axis of ranks is at the top."""
    ranks = ranking.ranks
    pairs = ranking.pairs()
    too_few_note = ranking.note_if_too_few(pairs)
    differing = set() if too_few_note else ranking.differing(ranking.p_values(pairs))
    bars = cliques(list(ranks.index), lambda *names: Pair(names) in differing)
    for number, names in enumerate(bars, 1):
        ends = ranks[[names[0], names[-1]]]
        depths = [number * _BAR_LINES] * 2
        ax.plot(ends, depths, "k", lw=2.5, solid_capstyle="round", clip_on=False, zorder=3)
    height = _draw_names(ax, ranks, first_depth=len(bars) * _BAR_LINES + 0.8)

    count = len(ranks)
    ax.set(xlim=(1, count), ylim=(height, 0), yticks=[])
    ax.set_xticks(range(1, count + 1, math.ceil(count / 7)))
    ax.set_xticks(range(1, count + 1), minor=True)
    ax.xaxis.tick_top()
    ax.spines[:].set_visible(False)
    ax.spines["top"].set_visible(True)
    heading = f"Mean rank by {ranking.measure.label} on {len(ranking.scores)} datasets"
    ax.set_title(f"{textwrap.fill(title, 46)}\n{heading}".strip(), fontsize="medium")
    explanation = too_few_note or (
        "A bar joins methods that Wilcoxon's test with Holm's correction does not tell apart at "
        f"the {LEVEL:.0%} level."
    )
    ax.set_xlabel(textwrap.fill(explanation, 56), fontsize="small")
    return height


def _draw_names(ax: Axes, ranks: pd.Series, first_depth: float) -> float:
    """Join each method's rank to its name, with the better half at the left and the rest at right.

    The names start `first_depth` lines below the axis. Return the depth at which they end.
    """
    count = len(ranks)
    n_left = math.ceil(count / 2)
    for index, (name, rank) in enumerate(ranks.items()):
        is_left = index < n_left
        edge = 1 if is_left else count
        depth = first_depth + index if is_left else first_depth + count - 1 - index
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
    return first_depth + n_left - 0.5
