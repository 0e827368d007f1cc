"""Plots of a metric against a setting, a parameter or time."""

import math
import textwrap
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, LogLocator

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.report import curves, joint_notes, timings
from lsgc_cli.report.canvas import COLUMN_WIDTH
from lsgc_cli.report.columns import base_of, is_number
from lsgc_cli.report.merging import Merged
from lsgc_cli.report.results import Results, in_words, short_names

Look = dict[str, Any]

_MARKERS = "os^DvXP<>*ph"
_DASHES = ("-", "--", ":", "-.")
_BELOW: Any = "outside lower center"  # matplotlib's annotations lack it.
_SETTING_KEYS = {"labels_per_class", "labels", "clusters", "dimensions"}
_MOST_PANELS = 36
_DIGITS_ACROSS = 72
"""How many digits fit side by side under the panels of a figure two columns wide."""
_NOTE_POINTS, _NOTE_LETTERS = 6, 21
"""The size of a note's type, and how many of its letters fit in an inch."""
_LOG_SPAN = 8
"""An axis may be logarithmic if its largest value is at least this many times its least."""


class Panel(NamedTuple):
    results: Results
    title: str
    cells: pd.DataFrame


def looks(experiments: list[Results]) -> dict[str, Look]:
    """Each column has its own marker, so that grey print tells them apart.

    A base coder takes that of its LSGC form, hollow and on a dashed line.
    """
    form_of: dict[str, str] = {}
    for results in experiments:
        for name in results.columns:
            if (base := base_of(results.layout, name)) in results.columns:
                form_of.setdefault(str(base), name)
    names = dict.fromkeys(name for results in experiments for name in results.columns)
    order = list(dict.fromkeys(form_of.get(name, name) for name in names))
    numbers = {name: order.index(form_of.get(name, name)) for name in names}
    styles = {
        name: {
            "color": f"C{number % 10}",
            "marker": _MARKERS[number % len(_MARKERS)],
            "markersize": 4.5,
            "markerfacecolor": "white" if name in form_of else None,
            "linestyle": "--" if name in form_of else "-",
            "linewidth": 1.1,
        }
        for name, number in numbers.items()
    }
    by_value = _looks_by_value(experiments)
    return {name: style | by_value.get(name, {}) for name, style in styles.items()}


def _looks_by_value(experiments: list[Results]) -> dict[str, Look]:
    """Under `--by`, each of several methods keeps its colour and marker, and a value its dashes."""
    names_of: dict[str, dict[str, None]] = {}
    for results in experiments:
        for name, column in results.sources.items() if isinstance(results, Merged) else ():
            names_of.setdefault(column.method, {})[name] = None
    if len(names_of) < 2 or max(map(len, names_of.values())) > len(_DASHES):
        return {}
    return {
        name: {"color": f"C{n % 10}", "marker": _MARKERS[n % len(_MARKERS)], "linestyle": dashes}
        for n, names in enumerate(names_of.values())
        for name, dashes in zip(names, _DASHES, strict=False)
    }


def plot(experiments: list[Results], axis: str, width: float = COLUMN_WIDTH) -> Figure | None:
    """Means over the seeds, with bands or bars of one standard deviation; None if there are none.

    A single panel is `width` inches wide, and several share twice that.
    """
    joined: dict[str, list[Results]] = {}
    is_one_config = len({results.folder.resolve().parent for results in experiments}) == 1
    for results in experiments:
        joined.setdefault(_name_without(results, axis, is_one_config), []).append(results)
    panels = [
        panel
        for name, members in joined.items()
        for panel in _panels(members, axis, name if len(joined) > 1 else "")
    ]
    if not panels:
        return None
    if len(panels) > _MOST_PANELS:
        raise InputError(f"that would be {len(panels)} panels; name fewer folders, or --setting")
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down, width = math.ceil(len(panels) / across), width * min(across, 2)
    figure, styles = Figure(), looks(experiments)
    handles: dict[str, Any] = {}
    for number, panel in enumerate(panels, 1):
        handles |= draw(figure.add_subplot(down, across, number), panel, axis, styles)
    names = [name for name in styles if name in handles]
    legend_height = 0.0
    if names:
        entry_width = 0.45 + 0.06 * max(map(len, names))
        legend_rows = math.ceil(len(names) / max(1, int(width / entry_width)))
        figure.legend(
            [handles[name] for name in names],
            names,
            loc=_BELOW,
            ncols=math.ceil(len(names) / legend_rows),
            handlelength=2.6,
            columnspacing=1,
            handletextpad=0.5,
        )
        legend_height = 0.1 + 0.15 * legend_rows
    height = down * max(2.0, 0.7 * width / across) + legend_height
    figure.set_size_inches(width, height + _add_cautions(figure, experiments, width))
    return figure


def _add_cautions(figure: Figure, experiments: list[Results], width: float) -> float:
    """Write above the panels what they would mislead without. Returns its height in inches."""
    cautions = " ".join(joint_notes.joined(experiments, lambda results: results.cautions))
    lines = textwrap.wrap(cautions, int(width * _NOTE_LETTERS))
    if lines:
        figure.suptitle("\n".join(lines), fontsize=_NOTE_POINTS)
    return len(lines) * 1.3 * _NOTE_POINTS / 72


def _varied_along(results: Results, axis: str) -> set[str]:
    return results.varied.keys() & (_SETTING_KEYS if axis == curves.SETTING else {axis})


def _name_without(results: Results, axis: str, is_one_config: bool) -> str:
    """Experiments that differ only in the varied key on the axis share a name, and so a panel."""
    if not results.combination:
        return results.config["name"]
    along = _varied_along(results, axis)
    others = {key: value for key, value in results.varied.items() if key not in along}
    if is_one_config:
        of_data = [str(others.pop(k)) for k in results.combination.dataset_keys if k in others]
        return ", ".join(filter(None, [*of_data, in_words(others)]))
    if not along:
        return results.title
    return f"{results.combination.family}: {in_words(others)}".removesuffix(": ")


def _panels(members: list[Results], axis: str, name: str) -> list[Panel]:
    if not _varied_along(members[0], axis) and len(members) > 1:
        return [panel for each in members for panel in _panels([each], axis, each.title)]
    results, layout = members[0], members[0].layout
    cells = pd.concat([curves.points(each, axis) for each in members], ignore_index=True)
    rows = list(dict.fromkeys(row for each in members for row in each.rows))
    is_setting = axis == curves.SETTING or (
        axis in _SETTING_KEYS and results.layout.setting == axis.replace("_", " ")
    )
    keys = [key for key in results.row_keys if not (key == curves.SETTING and is_setting)]
    places = pd.MultiIndex.from_frame(cells[results.row_keys]).map(rows.index)
    panels = []
    for row, part in cells.iloc[np.argsort(places, kind="stable")].groupby(keys, sort=False):
        words = ["INCOMPLETE"] * any(each.unfinished for each in members) + [name]
        place = [
            f"{layout.setting if key == 'setting' else key}: {value}"
            for key, value in zip(keys[:-1], row, strict=False)
        ]
        if part["x"].notna().any():
            title = f"{' '.join(words).strip()}\n{', '.join(place)}".strip()
            having = next(each for each in members if row[-1] in each.layout.metrics)
            panels.append(Panel(having, title, part))
    return panels


def draw(ax: Axes, panel: Panel, axis: str, styles: dict[str, Look]) -> dict[str, Any]:
    """Draw one panel, and return what the legend shows for each column."""
    results, cells = panel.results, panel.cells
    measure = results.layout.metrics[cells["metric"].iloc[0]]
    ax.set_title(panel.title)
    if axis == curves.SETTING and cells["x"].nunique() == 1:
        ax.errorbar(cells["mean"], range(len(cells)), xerr=cells["std"], fmt="o", ms=4, capsize=2)
        ax.set_yticks(range(len(cells)), cells["method"])
        ax.set_xlabel(f"{measure.label} at {cells['setting'].iloc[0]} {results.layout.setting}")
        ax.set_ylim(len(cells) - 0.5, -0.5)
        return {}
    ax.set(xlabel=_axis_label(results, axis), ylabel=measure.label)
    cells = cells.assign(x=_lay_out(ax, cells["x"], are_chosen=axis != curves.SECONDS))
    limits = (0, 100) if measure.is_bounded and cells["mean"].max() <= 100 else (None, None)
    handles = {}
    for name, line in cells.sort_values("x", kind="stable").groupby("method", sort=False):
        look = styles[name]
        if line["x"].isna().all():
            line = pd.concat([line.assign(x=end) for end in (cells["x"].min(), cells["x"].max())])
            look = look | {"linestyle": ":"}
        low, high = ((line["mean"] + sign * line["std"]).clip(*limits) for sign in (-1, 1))
        if len(line) == 1:
            ax.vlines(line["x"], low, high, color=look["color"], lw=0.8)
            look = look | {"linestyle": "", "markersize": 5}
        else:
            ax.fill_between(line["x"], low, high, color=look["color"], alpha=0.12, lw=0)
        (handles[name],) = ax.plot(line["x"], line["mean"], label=name, **look)
    return handles


def _axis_label(results: Results, axis: str) -> str:
    if axis == curves.SECONDS:
        is_older = timings.seconds(results)["shared"].isna().any()
        return "processor seconds" + (", including shared work" if is_older else "")
    return (
        results.layout.setting
        if axis == curves.SETTING
        else short_names(results.varied).get(axis, axis)
    )


def _lay_out(ax: Axes, x: pd.Series, are_chosen: bool) -> pd.Series:
    """Set the x axis for these values, and return their positions on it.

    Values that a user has chosen, unlike times, get a tick each where there is room.
    """
    values = sorted(x.dropna().unique(), key=lambda v: (0, v) if is_number(v) else (1, 0))
    if not all(map(is_number, values)):
        ax.set_xticks(range(len(values)), [f"{v:g}" if is_number(v) else v for v in values])
        return x.map({value: place for place, value in enumerate(values)}).astype(float)
    places = np.array(values, dtype=float)
    if values[0] > 0 and values[-1] >= _LOG_SPAN * values[0]:
        logs = np.log(places)
        if not are_chosen or _widest_gap(logs) < _widest_gap(places):
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if np.ptp(logs) < 7 else (1,)))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.minorticks_off()
            places = logs
    if are_chosen:
        ticks, free = [], -np.inf
        room = _DIGITS_ACROSS / max(2, getattr(ax.get_gridspec(), "ncols", 1))
        for value, place in zip(values, places, strict=True):
            reach = np.ptp(places) * (len(f"{value:g}") + 0.5) / room / 2
            if place - reach >= free:
                ticks.append(value)
                free = place + reach
        ax.set_xticks(ticks, [f"{value:g}" for value in ticks])
    return x.astype(float)


def adjust(figure: Figure, logs: Collection[str], labels: dict[str, str | None]) -> None:
    """Make the axes in `logs`, "x" or "y", logarithmic, and give axes the user's own labels."""
    for ax in figure.axes:
        for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
            if labels.get(name) is not None:
                axis.set_label_text(str(labels[name]))
            if name not in logs or axis.get_scale() == "log":
                continue
            drawn = [getattr(line, f"get_{name}data")() for line in ax.lines]
            if np.nanmin(np.concatenate(drawn).astype(float)) <= 0:
                raise InputError(f"the {name} axis has a value of 0 or less, so it cannot be a log")
            ticks = list(axis.get_ticklocs())
            ax.set(**{f"{name}scale": "log"})
            axis.set_major_locator(
                FixedLocator(ticks) if name == "x" else LogLocator(subs=(1, 2, 5))
            )
            axis.set_major_formatter("{x:g}")
            ax.minorticks_off()


def _widest_gap(rising: Array) -> float:
    return float(np.diff(rising).max() / np.ptp(rising))
