"""Noticing that a grid may be too short."""

from collections import defaultdict

import pandas as pd

from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report.columns import grids, is_number, values_of
from lsgc_cli.report.results import Results


def note(results: Results) -> list[str]:
    """A note of the cells in which most seeds chose the largest value of a grid, if any."""
    chosen = results.chosen[results.chosen["setting"] != AVERAGE]
    if results.layout.rule != "point":
        chosen = chosen.dropna(subset="cv_score")  # Without validation, nothing was chosen.
    found = defaultdict(list)
    for name, runs in chosen.groupby("method", sort=False):
        for key, largest in _largest(results, name).items():
            rows = [runs[column] for column in results.row_keys[:-1]]
            at_end = (values_of(results.layout, runs, key) == largest).groupby(rows).mean() > 0.5
            if at_end.any():
                part = "" if at_end.all() else f" ({at_end.sum()} of {len(at_end)} rows)"
                found[f"{key} {largest:g}"].append(name + part)
    if not found:
        return []
    ends = "; ".join(f"{end} for {', '.join(names)}" for end, names in found.items())
    return [f"A grid's largest value was mostly chosen, so a longer grid may do better: {ends}."]


def _largest(results: Results, name: str) -> dict[str, float]:
    """The largest value of each of a column's grids of numbers."""
    tried = grids(results.layout.methods[name])
    runs = results.runs[results.runs["method"] == name]
    sizes = values_of(results.layout, runs, "atoms").dropna()
    if not sizes.empty:
        tried["atoms"] = pd.unique(sizes).tolist()
    return {
        key: max(values)
        for key, values in tried.items()
        if len(values) > 1 and all(map(is_number, values))
    }
