"""Noticing that a grid of hyperparameter values may be too short."""

from collections import defaultdict

import pandas as pd

from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report.columns import grids, is_number, values_of
from lsgc_cli.report.results import Results


def advice(results: Results) -> list[str]:
    """Return one remark that names each grid whose largest value most seeds chose, or no remark."""
    chosen = results.chosen[results.chosen["setting"] != AVERAGE]
    if results.layout.rule != "point":
        chosen = chosen.dropna(subset="cv_score")  # Without validation, nothing was chosen.
    methods_by_end = defaultdict(list)
    for name, runs in chosen.groupby("method", sort=False):
        rows = [runs[column] for column in (*results.layout.conditions, "setting")]
        for key, largest in _largest_values(results, name).items():
            chose_largest = values_of(results.layout, runs, key) == largest
            row_at_end = chose_largest.groupby(rows).mean() > 0.5
            if row_at_end.any():
                where = f" ({row_at_end.sum()} of {len(row_at_end)} rows)"
                text = name if row_at_end.all() else name + where
                methods_by_end[f"{key} {largest:g}"].append(text)
    if not methods_by_end:
        return []
    ends = "; ".join(f"{end} for {', '.join(names)}" for end, names in methods_by_end.items())
    return [f"A grid's largest value was mostly chosen, so a longer grid may do better: {ends}."]


def _largest_values(results: Results, name: str) -> dict[str, float]:
    """Return the largest value in each of a method's grids of numbers, dictionary sizes too."""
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
