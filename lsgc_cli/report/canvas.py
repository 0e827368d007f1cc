"""The style that all plots share, and rendering a figure as a file's bytes."""

import io
import logging
import math
import warnings
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

COLUMN_WIDTH = 3.2
"""The width of one column of a two-column article, in inches."""
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "figure.titlesize": 11,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "savefig.dpi": 130,
    "svg.hashsalt": "lsgc",  # The same figure then always gives the same SVG.
    "text.parse_math": False,  # A $ in a method's name is a dollar sign.
}
"""The matplotlib settings of every plot."""
_FOR_PRINT: Any = {"axes.titlesize": 8, "font.size": 8, "legend.fontsize": 7, "savefig.dpi": 300}
"""The further settings of a plot that is meant for a paper."""
_NO_GLYPH = "the font lacks some characters of a name; set font.family in a matplotlibrc file"
"""The one warning that replaces matplotlib's warning for each missing character."""


def style(for_print: bool = False) -> AbstractContextManager[Any]:
    """Return the context within which figures must be both drawn and rendered."""
    return matplotlib.rc_context(_STYLE | (_FOR_PRINT if for_print else {}))


def figure_with_panels(count: int, width: float = 4.2, height: float = 3.2, across: int = 3) -> Any:
    """Return a figure and a list of its `count` axes, with room for a legend at the right.

    Each panel is `width` by `height` inches, and a row has at most `across` panels.
    """
    n_columns = min(count, across)
    n_rows = math.ceil(count / across)
    figure = Figure((width * n_columns + 1.2, height * n_rows))
    return figure, [figure.add_subplot(n_rows, n_columns, index + 1) for index in range(count)]


def render(figure: Figure, kind: str) -> bytes:
    """Return the figure as a file of the `kind` "png", "svg" or "pdf", without a date in it.

    Each distinct warning from matplotlib is logged once.
    """
    out = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(out, format=kind, metadata=undated.get(kind))
    messages = [str(warning.message) for warning in caught]
    for text in dict.fromkeys(_NO_GLYPH if "Glyph" in text else text for text in messages):
        logging.getLogger(__name__).warning("%s", text)
    return out.getvalue()
