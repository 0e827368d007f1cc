"""Choosing the scale and the ticks of a plot's x axis."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from lsgc_cli.arrays import Array
from lsgc_cli.report.columns import is_number

# These were set by judgement, and not tuned.
_DIGITS_ACROSS = 72
"""How many digits fit side by side under the panels of a figure that is two columns wide."""
_MIN_LOG_RATIO = 8
"""An axis may be logarithmic if its largest value is at least this many times its smallest."""
_WIDE_LOG_RANGE = 7
"""From this range of natural logarithms on, about three decades, only powers of ten get ticks."""


def lay_out(ax: Axes, x: pd.Series, tick_each_value: bool) -> pd.Series:
    """Set up the x axis for these values, and return their coordinates on it.

    If some value is text, all are spaced evenly. Numbers that span a wide range get a logarithmic
    axis. `tick_each_value` is for values that the user chose, unlike times: each gets a tick where
    there is room, and the axis is logarithmic only if that spreads them more evenly.
    """
    # Numbers come first, by size. Text keeps its order.
    values = sorted(x.dropna().unique(), key=lambda v: (0, v) if is_number(v) else (1, 0))
    if not all(map(is_number, values)):
        ax.set_xticks(range(len(values)), [f"{v:g}" if is_number(v) else v for v in values])
        return x.map({value: index for index, value in enumerate(values)}).astype(float)
    positions = np.array(values, dtype=float)
    if values[0] > 0 and values[-1] >= _MIN_LOG_RATIO * values[0]:
        logs = np.log(positions)
        if not tick_each_value or _widest_gap(logs) < _widest_gap(positions):
            ax.set_xscale("log")
            multiples = (1, 3) if np.ptp(logs) < _WIDE_LOG_RANGE else (1,)
            ax.xaxis.set_major_locator(LogLocator(subs=multiples))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.minorticks_off()
            positions = logs
    if tick_each_value:
        digits_per_panel = _DIGITS_ACROSS / max(2, getattr(ax.get_gridspec(), "ncols", 1))
        ticks = _ticks_that_fit(values, positions, digits_per_panel)
        ax.set_xticks(ticks, [f"{value:g}" for value in ticks])
    return x.astype(float)


def _ticks_that_fit(values: list[Any], positions: Array, n_digits: float) -> list[Any]:
    """Return the values, from the left, whose labels do not overlap on an axis `n_digits` wide."""
    ticks = []
    occupied_until = -np.inf
    for value, position in zip(values, positions, strict=True):
        half_width = np.ptp(positions) * (len(f"{value:g}") + 0.5) / n_digits / 2
        if position - half_width >= occupied_until:
            ticks.append(value)
            occupied_until = position + half_width
    return ticks


def _widest_gap(rising: Array) -> float:
    """Return the widest gap between neighbouring values, as a share of their range."""
    return float(np.diff(rising).max() / np.ptp(rising))
