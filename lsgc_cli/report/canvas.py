"""The look that all plots share, and their way to a file."""

import io
import logging
import math
import warnings
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

COLUMN_WIDTH = 3.2
"""One column of a two-column article, in inches."""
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
    "svg.hashsalt": "lsgc",
    "text.parse_math": False,  # A $ in a method's name is a dollar sign.
}
_NO_GLYPH = "the font lacks some characters of a name; set font.family in a matplotlibrc file"
_FOR_PRINT: Any = {"axes.titlesize": 8, "font.size": 8, "legend.fontsize": 7, "savefig.dpi": 300}


def style(for_print: bool = False) -> AbstractContextManager[Any]:
    """Figures are drawn and rendered inside this context."""
    return matplotlib.rc_context(_STYLE | (_FOR_PRINT if for_print else {}))


def panels(count: int, width: float = 4.2, height: float = 3.2, across: int = 3) -> Any:
    """A figure and a list of `count` axes, with room for a legend at the right."""
    columns, rows = min(count, across), math.ceil(count / across)
    figure = Figure((width * columns + 1.2, height * rows))
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def render(figure: Figure, kind: str) -> bytes:
    """The figure as PNG, SVG or PDF."""
    out = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(out, format=kind, metadata=undated.get(kind))
    for text in dict.fromkeys(
        _NO_GLYPH if "Glyph" in str(w.message) else str(w.message) for w in caught
    ):
        logging.getLogger(__name__).warning("%s", text)
    return out.getvalue()
