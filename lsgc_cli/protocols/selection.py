"""From runs to the cells of a table."""

from collections.abc import Mapping

import pandas as pd

from lsgc_cli.protocols.layout import Layout, Select

AVERAGE = "Avg"
"""The setting of the row that averages the others."""
Unfinished = Mapping[str, list[int]]
"""For each method that lacks any units, the seeds that they belong to."""


def chosen_runs(
    layout: Layout, runs: pd.DataFrame, unfinished: Unfinished, select: Select | None = None
) -> pd.DataFrame:
    """One run for each cell and seed. A seed counts only once all its units are done."""
    for method, seeds in unfinished.items():
        runs = runs[(runs["method"] != method) | ~runs["seed"].isin(seeds)]
    if runs.empty:
        return runs
    if layout.rule == "size":
        return _best_size(layout, runs, select or layout.select)
    return _best_point(layout, runs) if layout.rule == "point" else _reached_by_all_seeds(runs)


def _badness(layout: Layout, values: pd.Series) -> pd.Series:
    return values if layout.metrics[layout.lead].lower_is_better else -values


def _best_size(layout: Layout, runs: pd.DataFrame, select: Select) -> pd.DataFrame:
    """A dictionary size for each seed by validation, or one for each cell by test error."""
    cell = ["method", "setting"]
    if select == "test":
        means = runs.groupby([*cell, "atoms"], dropna=False)["value"].transform("mean")
        ranked = runs.assign(mean=means).sort_values(["mean", "atoms"], kind="stable")
    else:
        # Without validation, as with one label, the middle size comes first.
        sizes = runs.groupby([*cell, "seed"])["atoms"]
        aside = (sizes.rank() - 1 - sizes.transform("size") // 2).abs()
        ranked = runs.assign(aside=aside).sort_values(["cv_score", "cv_loss", "aside", "atoms"])
    return runs.loc[ranked.drop_duplicates([*cell, "seed"]).index].sort_index()


def _best_point(layout: Layout, runs: pd.DataFrame) -> pd.DataFrame:
    """One grid point for each method's whole column, and a further row that averages the others."""
    point = runs.groupby(["method", "atoms", "steps", "params"], dropna=False).ngroup()
    means = runs["value"].where(runs["metric"] == layout.lead).groupby(point).transform("mean")
    best = point[_badness(layout, means).groupby(runs["method"]).idxmin()]
    chosen = runs[point.isin(best)]
    groups = chosen.groupby(["method", "seed", "metric"], sort=False)
    average = chosen.assign(setting=AVERAGE, value=groups["value"].transform("mean"))
    average = average.drop_duplicates(["method", "seed", "metric"])
    return pd.concat([chosen, average], ignore_index=True)


def _reached_by_all_seeds(runs: pd.DataFrame) -> pd.DataFrame:
    """A mean over only the seeds that reach a dimension would not be comparable."""
    reached = runs.groupby(["method", "noise", "setting"])["seed"].transform("nunique")
    return runs[reached == runs.groupby("method")["seed"].transform("nunique")]


def summarise(layout: Layout, chosen: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, with the size and the steps that were most often chosen."""
    cells = chosen.groupby(["method", *layout.conditions, "setting", "metric"], sort=False)
    summary = cells.agg(
        mean=("value", "mean"),
        std=("value", "std"),
        seeds=("value", "size"),
        atoms=("atoms", _commonest),
        steps=("steps", _commonest),
    )
    return summary.reset_index()


def _commonest(values: pd.Series) -> float:
    return values.mode().min() if values.notna().any() else float("nan")


def table_of_means(layout: Layout, summary: pd.DataFrame) -> pd.DataFrame:
    """The paper's layout: a row for each setting, and a column for each method."""
    rows = pd.MultiIndex.from_tuples(layout.rows, names=[*layout.conditions, "setting", "metric"])
    table = summary.pivot(index=list(rows.names), columns="method", values="mean")
    table = table.reindex(index=rows, columns=list(layout.methods)).astype(float)
    return table.droplevel("metric") if len(rows.unique("metric")) == 1 else table
