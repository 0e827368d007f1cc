"""The look that all plots share, and their way to a file."""

import io
import math
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "figure.titlesize": 11,
    "font.size": 9,
    "legend.frameon": False,
    "savefig.dpi": 130,
    "svg.hashsalt": "lsgc",
    "text.parse_math": False,  # A $ in a method's name is a dollar sign.
}


def style() -> AbstractContextManager[Any]:
    """Figures are drawn and rendered inside this context."""
    return matplotlib.rc_context(_STYLE)


def panels(count: int, width: float = 4.2, height: float = 3.2, across: int = 3) -> Any:
    """A figure and a list of `count` axes, with room for a legend at the right."""
    columns, rows = min(count, across), math.ceil(count / across)
    figure = Figure((width * columns + 1.2, height * rows))
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def render(figure: Figure, kind: str) -> bytes:
    """The figure as PNG, SVG or PDF."""
    out = io.BytesIO()
    figure.savefig(out, format=kind, metadata={"Date": None} if kind == "svg" else None)
    return out.getvalue()
