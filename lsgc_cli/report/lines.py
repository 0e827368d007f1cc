"""Line plots of a metric against the setting, a hyperparameter, a varied key or time."""

import math
import textwrap
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, LogLocator

from lsgc_cli.errors import InputError
from lsgc_cli.report import curves, joint_notes, timings, x_axis
from lsgc_cli.report.canvas import COLUMN_WIDTH
from lsgc_cli.report.key_names import in_words, short_names
from lsgc_cli.report.line_styles import Style, styles_for
from lsgc_cli.report.results import Results

_LEGEND_BELOW: Any = "outside lower center"
"""The legend's location. It is typed as Any because matplotlib's annotations lack this value."""
_SETTING_KEYS = {"labels_per_class", "labels", "clusters", "dimensions"}
"""The config keys that list a table's settings, in one task or another."""
_POINTS_PER_INCH = 72

# These, and the sizes in the functions below, were set by judgement, and not tuned.
_MAX_PANELS = 36
"""The most panels in a figure."""
_NOTE_POINTS = 6
"""The size of a note's type, in points."""
_NOTE_LETTERS_PER_INCH = 21
"""How many letters of a note fit in an inch."""


class Panel(NamedTuple):
    """What one pair of axes shows."""

    results: Results
    """An experiment that supplies the panel's axis labels."""
    title: str
    cells: pd.DataFrame
    """The points of one metric, as `curves.points` gives them."""


def plot(experiments: list[Results], axis: str, width: float = COLUMN_WIDTH) -> Figure | None:
    """Plot the means over seeds, with bands or bars of one standard deviation.

    `axis` is the x axis, as `curves.axis_for` returns it. A single panel is `width` inches wide,
    and several share twice that. Return None if there is nothing to plot.
    """
    panels = _all_panels(experiments, axis)
    if not panels:
        return None
    if len(panels) > _MAX_PANELS:
        raise InputError(f"that would be {len(panels)} panels; name fewer folders, or --setting")
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    width *= min(across, 2)
    figure = Figure()
    styles = styles_for(experiments)
    handles: dict[str, Any] = {}
    for number, panel in enumerate(panels, 1):
        handles |= draw_panel(figure.add_subplot(down, across, number), panel, axis, styles)
    in_order = {name: handles[name] for name in styles if name in handles}
    height = down * max(2.0, 0.7 * width / across) + _add_legend(figure, in_order, width)
    figure.set_size_inches(width, height + _add_cautions(figure, experiments, width))
    return figure


def _add_legend(figure: Figure, handles: dict[str, Any], width: float) -> float:
    """Put a legend below the panels, and return its height. Lengths are in inches."""
    if not handles:
        return 0.0
    entry_width = 0.45 + 0.06 * max(map(len, handles))
    n_rows = math.ceil(len(handles) / max(1, int(width / entry_width)))
    figure.legend(
        list(handles.values()),
        list(handles),
        loc=_LEGEND_BELOW,
        ncols=math.ceil(len(handles) / n_rows),
        handlelength=2.6,
        columnspacing=1,
        handletextpad=0.5,
    )
    return 0.1 + 0.15 * n_rows


def _add_cautions(figure: Figure, experiments: list[Results], width: float) -> float:
    """Write the experiments' cautions above the panels, and return their height in inches."""
    cautions = " ".join(joint_notes.merge(experiments, lambda results: results.cautions))
    lines = textwrap.wrap(cautions, int(width * _NOTE_LETTERS_PER_INCH))
    if lines:
        figure.suptitle("\n".join(lines), fontsize=_NOTE_POINTS)
    return len(lines) * 1.3 * _NOTE_POINTS / _POINTS_PER_INCH


def _all_panels(experiments: list[Results], axis: str) -> list[Panel]:
    """Return the panels. Experiments that differ only along the x axis share theirs."""
    is_one_config = len({results.folder.resolve().parent for results in experiments}) == 1
    groups: dict[str, list[Results]] = {}
    for results in experiments:
        groups.setdefault(_group_name(results, axis, is_one_config), []).append(results)
    panels = []
    for name, members in groups.items():
        panels += _panels_of_group(members, axis, name if len(groups) > 1 else "")
    return panels


def _varied_keys_on_axis(results: Results, axis: str) -> set[str]:
    """Return the experiment's varied keys whose values lie along the x axis."""
    return results.varied.keys() & (_SETTING_KEYS if axis == curves.SETTING else {axis})


def _group_name(results: Results, axis: str, is_one_config: bool) -> str:
    """Return a name for the experiment that leaves out any varied key on the x axis."""
    if not results.combination:
        return results.config["name"]
    on_axis = _varied_keys_on_axis(results, axis)
    others = {key: value for key, value in results.varied.items() if key not in on_axis}
    if is_one_config:
        dataset_keys = results.combination.dataset_keys
        datasets = [str(others[key]) for key in dataset_keys if key in others]
        rest = {key: value for key, value in others.items() if key not in dataset_keys}
        return ", ".join(filter(None, [*datasets, in_words(rest)]))
    if not on_axis:
        return results.title
    return f"{results.combination.family}: {in_words(others)}".removesuffix(": ")


def _panels_of_group(members: list[Results], axis: str, name: str) -> list[Panel]:
    """Return a panel for each row of the members' tables.

    If the setting is on the x axis, rows that differ only in their setting share a panel.
    """
    first = members[0]
    if len(members) > 1 and not _varied_keys_on_axis(first, axis):
        # They only happen to have one name, so each gets its own panels.
        return [panel for r in members for panel in _panels_of_group([r], axis, r.title)]
    cells = pd.concat([curves.points(results, axis) for results in members], ignore_index=True)
    rows = list(dict.fromkeys(row for results in members for row in results.rows))
    row_numbers = pd.MultiIndex.from_frame(cells[first.row_keys]).map(rows.index)
    cells = cells.iloc[np.argsort(row_numbers, kind="stable")]

    setting_is_on_axis = axis == curves.SETTING or (
        axis in _SETTING_KEYS and first.layout.setting == axis.replace("_", " ")
    )
    keys = [key for key in first.row_keys if not (key == "setting" and setting_is_on_axis)]
    state = "INCOMPLETE " if any(results.unfinished for results in members) else ""
    heading = f"{state}{name}".strip()
    panels = []
    for (*values, metric), part in cells.groupby(keys, sort=False):
        if part["x"].isna().all():
            continue
        which_row = ", ".join(
            f"{first.layout.setting if key == 'setting' else key}: {value}"
            for key, value in zip(keys[:-1], values, strict=True)
        )
        with_metric = next(results for results in members if metric in results.layout.metrics)
        panels.append(Panel(with_metric, f"{heading}\n{which_row}".strip(), part))
    return panels


def draw_panel(ax: Axes, panel: Panel, axis: str, styles: dict[str, Style]) -> dict[str, Any]:
    """Draw one panel, and return each column's handle for the legend."""
    results, cells = panel.results, panel.cells
    measure = results.layout.metrics[cells["metric"].iloc[0]]
    ax.set_title(panel.title)
    if axis == curves.SETTING and cells["x"].nunique() == 1:
        # One setting gives no line, so list the methods down the side, each with an error bar.
        ax.errorbar(cells["mean"], range(len(cells)), xerr=cells["std"], fmt="o", ms=4, capsize=2)
        ax.set_yticks(range(len(cells)), cells["method"])
        ax.set_xlabel(f"{measure.label} at {cells['setting'].iloc[0]} {results.layout.setting}")
        ax.set_ylim(len(cells) - 0.5, -0.5)
        return {}
    ax.set(xlabel=_axis_label(results, axis), ylabel=measure.label)
    cells = cells.assign(x=x_axis.lay_out(ax, cells["x"], tick_each_value=axis != curves.SECONDS))
    # The band around a percentage stops at 0 and 100.
    limits = (0, 100) if measure.is_bounded and cells["mean"].max() <= 100 else (None, None)
    handles = {}
    for name, line in cells.sort_values("x", kind="stable").groupby("method", sort=False):
        style = styles[name]
        if line["x"].isna().all():
            # The method does not vary this key, so it gets a dotted level line across the panel.
            line = pd.concat([line.assign(x=end) for end in (cells["x"].min(), cells["x"].max())])
            style = style | {"linestyle": ":"}
        low = (line["mean"] - line["std"]).clip(*limits)
        high = (line["mean"] + line["std"]).clip(*limits)
        if len(line) == 1:
            ax.vlines(line["x"], low, high, color=style["color"], lw=0.8)
            style = style | {"linestyle": "", "markersize": 5}
        else:
            ax.fill_between(line["x"], low, high, color=style["color"], alpha=0.12, lw=0)
        (handles[name],) = ax.plot(line["x"], line["mean"], label=name, **style)
    return handles


def _axis_label(results: Results, axis: str) -> str:
    if axis == curves.SECONDS:
        remark = ", including shared work" if timings.has_format_1_times(results) else ""
        return f"processor seconds{remark}"
    if axis == curves.SETTING:
        return results.layout.setting
    return short_names(results.varied).get(axis, axis)


def adjust(figure: Figure, logs: Collection[str], labels: dict[str, str | None]) -> None:
    """Apply the user's choices to every panel of a figure.

    `logs` names the axes to make logarithmic, "x" or "y". `labels` maps those names to new labels,
    or to None to keep a label.
    """
    for ax in figure.axes:
        for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
            if labels.get(name) is not None:
                axis.set_label_text(str(labels[name]))
            if name not in logs or axis.get_scale() == "log":
                continue
            drawn = [line.get_xdata() if name == "x" else line.get_ydata() for line in ax.lines]
            if np.nanmin(np.concatenate(drawn).astype(float)) <= 0:
                raise InputError(f"the {name} axis has a value of 0 or less, so it cannot be a log")
            ticks = list(axis.get_ticklocs())
            ax.set(**{f"{name}scale": "log"})
            axis.set_major_locator(
                FixedLocator(ticks) if name == "x" else LogLocator(subs=(1, 2, 5))
            )
            axis.set_major_formatter("{x:g}")
            ax.minorticks_off()
