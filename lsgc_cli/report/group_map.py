"""A map of some rows, coloured by their groups."""

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from lsgc_cli.arrays import Array

MOST_ROWS = 2000
_MOST_NAMED, _LONGEST_NAME = 20, 60


def draw(features: Array, numbers: Array, names: list[str]) -> Figure:
    """Rows that are near in `features` lie near on the map. Groups are numbered from 1."""
    if features.shape[1] <= 2 or len(features) < 5:
        places = np.pad(features, ((0, 0), (0, 1)))[:, :2]
    else:
        places = TSNE(
            perplexity=min(30, len(features) / 4), max_iter=500, random_state=0
        ).fit_transform(features)
    figure = Figure((9.5 if len(names) <= _MOST_NAMED else 7, 6))
    ax, halo = figure.add_subplot(), [patheffects.withStroke(linewidth=3, foreground="white")]
    for number, name in enumerate(names, 1):
        own = places[numbers == number]
        colour = colormaps["tab20"]((2 * (number - 1) + (number - 1) // 10 % 2) % 20)
        label = f"{number}  {name[:_LONGEST_NAME]}{'…' * (len(name) > _LONGEST_NAME)}"
        ax.scatter(own[:, 0], own[:, 1], s=8, color=colour, linewidths=0, label=label)
        if len(own):
            x, y = own[np.linalg.norm(own - np.median(own, axis=0), axis=1).argmin()]
            ax.text(x, y, str(number), ha="center", va="center", weight="bold", path_effects=halo)
    ax.set_axis_off()
    ax.set_title("Near rows are alike; long distances mean little")
    if len(names) <= _MOST_NAMED:
        figure.legend(loc="outside right center", markerscale=2.5, fontsize=8)
    return figure
