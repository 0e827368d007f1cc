"""From runs to the cells of a table."""

from collections.abc import Mapping

import pandas as pd

from lsgc_cli.tasks.base import Select, Task

LOWER_IS_BETTER = {"error", "rmse", "dimensions"}
Unfinished = Mapping[str, list[int]]
"""For each method that lacks any units, the seeds that they belong to."""


def chosen_runs(
    task: Task, runs: pd.DataFrame, unfinished: Unfinished, select: Select | None = None
) -> pd.DataFrame:
    """The task's choice of runs. A seed counts only once all its dictionary sizes are done."""
    for method, seeds in unfinished.items():
        runs = runs[(runs["method"] != method) | ~runs["seed"].isin(seeds)]
    return task.choose(runs, select) if len(runs) else runs


def summarise(task: Task, chosen: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, with the size and the steps that were most often chosen."""
    cells = chosen.groupby(["method", *task.CONDITIONS, "setting", "metric"], sort=False)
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


def layout(task: Task, summary: pd.DataFrame, column: str) -> pd.DataFrame:
    """One column of a summary in the paper's layout: a row a setting, a column a method."""
    rows = pd.MultiIndex.from_tuples(
        task.table_rows(), names=[*task.CONDITIONS, "setting", "metric"]
    )
    table = summary.pivot(index=list(rows.names), columns="method", values=column)
    return table.reindex(index=rows, columns=list(task.methods)).astype(float)
