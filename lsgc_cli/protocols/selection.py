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
    if any(measure.needs for measure in layout.metrics.values()):
        runs = _scored_on_all_seeds(runs)
    if runs.empty:
        return runs
    if layout.rule == "size":
        return _best_size(layout, runs, select or layout.select)
    return _best_point(layout, runs) if layout.rule == "point" else _reached_by_all_seeds(runs)


def _scored_on_all_seeds(runs: pd.DataFrame) -> pd.DataFrame:
    """A method without probabilities still has them where a trial's labels name one class."""
    scored = runs.groupby(["method", "setting", "metric"])["seed"].transform("nunique")
    return runs[scored == runs.groupby(["method", "setting"])["seed"].transform("nunique")]


def _badness(layout: Layout, values: pd.Series, metrics: pd.Series) -> pd.Series:
    signs = {name: 1 if m.lower_is_better else -1 for name, m in layout.metrics.items()}
    return values * metrics.map(signs)


def _best_size(layout: Layout, runs: pd.DataFrame, select: Select) -> pd.DataFrame:
    """A dictionary size for each seed by validation, or one for each cell on the test rows."""
    trial = ["method", "setting", "seed"]
    # Under a sweep, a size has several runs. The one that validation ranked best comes first.
    runs = runs.drop_duplicates([*trial, "atoms", "metric"])
    # The first metric that a method can serve leads.
    place = runs["metric"].map({name: number for number, name in enumerate(layout.metrics)})
    lead = runs[place == place.groupby([runs["method"], runs["setting"]]).transform("min")]
    lead = lead.assign(count=lead["atoms"].map(lambda size: layout.atom_counts.get(size, size)))
    if select == "test":
        means = lead.groupby(["method", "setting", "atoms"], dropna=False)["value"].transform(
            "mean"
        )
        order = {"mean": _badness(layout, means, lead["metric"])}
    else:
        # Without validation, as with one label, the middle size comes first.
        sizes = lead.groupby(trial)["count"]
        aside = (sizes.rank() - 1 - sizes.transform("size") // 2).abs()
        order = {
            "score": _badness(layout, lead["cv_score"], lead["metric"]),
            "loss": lead["cv_loss"],
            "aside": aside,
        }
    best = lead.assign(**order).sort_values([*order, "count"]).drop_duplicates(trial)
    size = runs.groupby([*trial, "atoms"], dropna=False).ngroup()
    return runs[size.isin(size[best.index])]


def _best_point(layout: Layout, runs: pd.DataFrame) -> pd.DataFrame:
    """One grid point for each method's whole column, and a further row that averages the others."""
    point = runs.groupby(["method", "atoms", "steps", "params"], dropna=False).ngroup()
    means = runs["value"].where(runs["metric"] == layout.lead).groupby(point).transform("mean")
    means = means if layout.metrics[layout.lead].lower_is_better else -means
    best = point[means.groupby(runs["method"]).idxmin()]
    chosen = runs[point.isin(best)]
    groups = chosen.groupby(["method", "seed", "metric"], sort=False)
    average = chosen.assign(setting=AVERAGE, value=groups["value"].transform("mean"))
    average = average.drop_duplicates(["method", "seed", "metric"])
    # The averages are not among the runs, so they take none of their row labels.
    return pd.concat([chosen, average.set_axis(-1 - average.index)])


def _reached_by_all_seeds(runs: pd.DataFrame) -> pd.DataFrame:
    """A mean over only the seeds that reach a dimension would not be comparable."""
    runs = runs.drop_duplicates(["method", "noise", "setting", "seed", "metric"])  # See _best_size.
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
    shown = [row for row in layout.rows if row[-1] in layout.headline]
    rows = pd.MultiIndex.from_tuples(shown, names=[*layout.conditions, "setting", "metric"])
    table = summary.pivot(index=list(rows.names), columns="method", values="mean")
    table = table.reindex(index=rows, columns=list(layout.methods)).astype(float)
    return table.droplevel("metric") if len(rows.unique("metric")) == 1 else table
