"""The map that ``lsgc group`` draws: a scatter plot of rows, coloured by their groups."""

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from lsgc_cli.arrays import Array

# These were set by judgement, and not tuned.
MAX_ROWS = 2000
"""The most rows that a caller should pass to `draw`, which keeps t-SNE quick."""
_MAX_LEGEND_ENTRIES = 20
"""With more groups than this, the colours repeat and the map has no legend."""
_MAX_NAME_LENGTH = 60
"""The most characters of a group's name that the legend shows."""


def draw(features: Array, numbers: Array, names: list[str]) -> Figure:
    """Draw the rows so that those which are near in `features` lie near on the map.

    `features` has the shape (rows, features). `numbers` holds each row's group, counted from 1,
    and `names` describes each group. A group's number is printed on its most central row.
    """
    points = _embed_in_plane(features)
    has_legend = len(names) <= _MAX_LEGEND_ENTRIES
    figure = Figure((9.5 if has_legend else 7, 6))
    ax = figure.add_subplot()
    halo = [patheffects.withStroke(linewidth=3, foreground="white")]
    for number, name in enumerate(names, 1):
        own = points[numbers == number]
        if len(name) > _MAX_NAME_LENGTH:
            name = name[:_MAX_NAME_LENGTH] + "…"
        colour = _colour(number - 1)
        ax.scatter(own[:, 0], own[:, 1], s=8, color=colour, linewidths=0, label=f"{number}  {name}")
        if len(own):
            x, y = own[np.linalg.norm(own - np.median(own, axis=0), axis=1).argmin()]
            ax.text(x, y, str(number), ha="center", va="center", weight="bold", path_effects=halo)
    ax.set_axis_off()
    ax.set_title("Near rows are alike; long distances mean little")
    if has_legend:
        figure.legend(loc="outside right center", markerscale=2.5, fontsize=8)
    return figure


def _embed_in_plane(features: Array) -> Array:
    """Return two coordinates for each row, by t-SNE unless there are too few features or rows."""
    if features.shape[1] <= 2 or len(features) < 5:
        return np.pad(features, ((0, 0), (0, 1)))[:, :2]  # A single feature gets zeros for y.
    tsne = TSNE(perplexity=min(30, len(features) / 4), max_iter=500, random_state=0)
    return tsne.fit_transform(features)


def _colour(index: int) -> tuple[float, float, float, float]:
    """Return one of 20 colours: first the ten dark ones of "tab20", then their light partners."""
    shade, hue = divmod(index % 20, 10)
    return colormaps["tab20"](2 * hue + shade)
