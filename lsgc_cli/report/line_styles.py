"""Choosing each method's colour, marker and dashes in a plot."""

from typing import Any

from lsgc_cli.report.columns import base_of
from lsgc_cli.report.merging import Merged
from lsgc_cli.report.results import Results

Style = dict[str, Any]
"""Keyword arguments for matplotlib's `Axes.plot`."""

_MARKERS = "os^DvXP<>*ph"
"""matplotlib's codes for the markers, in the order in which methods get them."""
_DASHES = ("-", "--", ":", "-.")
"""The line styles that tell the values of a varied key apart."""
_N_COLOURS = 10
"""The length of matplotlib's default cycle of colours."""


def styles_for(experiments: list[Results]) -> dict[str, Style]:
    """Return a style for each column. Markers differ as well as colours, for printing in grey.

    A base coder shares the colour and marker of its LSGC form, but is hollow and dashed.
    """
    lsgc_form_of: dict[str, str] = {}
    for results in experiments:
        for name in results.columns:
            base = base_of(results.layout, name)
            if base is not None and base in results.columns:
                lsgc_form_of.setdefault(base, name)
    names = dict.fromkeys(name for results in experiments for name in results.columns)
    order = list(dict.fromkeys(lsgc_form_of.get(name, name) for name in names))
    by_value = _styles_by_value(experiments)
    styles = {}
    for name in names:
        is_base = name in lsgc_form_of
        styles[name] = {
            **_colour_and_marker(order.index(lsgc_form_of.get(name, name))),
            "markersize": 4.5,
            "markerfacecolor": "white" if is_base else None,
            "linestyle": "--" if is_base else "-",
            "linewidth": 1.1,
            **by_value.get(name, {}),
        }
    return styles


def _styles_by_value(experiments: list[Results]) -> dict[str, Style]:
    """Return styles for `--by`, in which colour and marker show the method, and dashes the value.

    The result is empty unless there are several methods, and enough kinds of dashes.
    """
    columns_of: dict[str, list[str]] = {}
    for results in experiments:
        if isinstance(results, Merged):
            for name, source in results.sources.items():
                columns = columns_of.setdefault(source.method, [])
                if name not in columns:
                    columns.append(name)
    if len(columns_of) < 2 or max(map(len, columns_of.values())) > len(_DASHES):
        return {}
    return {
        name: _colour_and_marker(index) | {"linestyle": dashes}
        for index, columns in enumerate(columns_of.values())
        for name, dashes in zip(columns, _DASHES, strict=False)
    }


def _colour_and_marker(index: int) -> Style:
    return {"color": f"C{index % _N_COLOURS}", "marker": _MARKERS[index % len(_MARKERS)]}
