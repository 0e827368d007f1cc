"""Choosing among an experiment's runs, and summarising them into the cells of its results table.

A *run* is one line of runs.csv: one metric's value for a method, setting and seed, at one
dictionary size and grid point. A *cell* is a method at a setting, and shows a mean over the seeds.
"""

from collections.abc import Mapping

import pandas as pd

from lsgc_cli.protocols.layout import Layout, Select

AVERAGE = "Avg"
"""The setting of the row that averages all other settings, in clustering."""
Unfinished = Mapping[str, list[int]]
"""For each method whose work is not all done, the seeds that still lack a unit."""


def chosen_runs(
    layout: Layout, runs: pd.DataFrame, unfinished: Unfinished, select: Select | None = None
) -> pd.DataFrame:
    """Return one run for each cell, seed and metric, chosen by the layout's rule.

    A method's seed counts only once all its units are done. `select` overrides the layout's.
    """
    for method, seeds in unfinished.items():
        runs = runs[(runs["method"] != method) | ~runs["seed"].isin(seeds)]
    if any(measure.needs for measure in layout.metrics.values()):
        runs = _scored_on_all_seeds(runs)
    if runs.empty:
        return runs
    if layout.rule == "size":
        return _best_size(layout, runs, select or layout.select)
    if layout.rule == "point":
        return _best_point(layout, runs)
    return _reached_by_all_seeds(runs)


def _scored_on_all_seeds(runs: pd.DataFrame) -> pd.DataFrame:
    """Drop a cell's metric unless every one of the cell's seeds has it.

    Even a method without probabilities gets them in a trial whose labels are all of one class. A
    mean over just those seeds would mislead.
    """
    seeds_with_metric = runs.groupby(["method", "setting", "metric"])["seed"].transform("nunique")
    seeds_in_cell = runs.groupby(["method", "setting"])["seed"].transform("nunique")
    return runs[seeds_with_metric == seeds_in_cell]


def _as_losses(layout: Layout, values: pd.Series, metrics: pd.Series) -> pd.Series:
    """Negate the values whose metric is better when higher, so that lower is always better."""
    signs = {name: 1 if measure.lower_is_better else -1 for name, measure in layout.metrics.items()}
    return values * metrics.map(signs)


def _best_size(layout: Layout, runs: pd.DataFrame, select: Select) -> pd.DataFrame:
    """Keep the runs of the best dictionary size. Ties go to the smaller dictionary.

    With `select` as "cv", validation picks a size for each seed. With "test", the mean on the test
    rows picks one for each cell.
    """
    trial = ["method", "setting", "seed"]
    # Under a sweep, a size has several runs. The one that validation ranked best comes first.
    runs = runs.drop_duplicates([*trial, "atoms", "metric"])
    lead = _runs_of_first_metric(layout, runs)
    lead = lead.assign(n_atoms=lead["atoms"].map(lambda size: layout.atom_counts.get(size, size)))
    if select == "test":
        values = lead.groupby(["method", "setting", "atoms"], dropna=False)["value"]
        sort_keys = {"mean": _as_losses(layout, values.transform("mean"), lead["metric"])}
    else:
        # Without validation, as with one label per class, the middle size comes first.
        sizes = lead.groupby(trial)["n_atoms"]
        from_middle = (sizes.rank() - 1 - sizes.transform("size") // 2).abs()
        sort_keys = {
            "score": _as_losses(layout, lead["cv_score"], lead["metric"]),
            "loss": lead["cv_loss"],
            "from_middle": from_middle,
        }
    best = lead.assign(**sort_keys).sort_values([*sort_keys, "n_atoms"]).drop_duplicates(trial)
    # Keep the runs of all metrics that have the same trial and size as a winner.
    trial_and_size = runs.groupby([*trial, "atoms"], dropna=False).ngroup()
    return runs[trial_and_size.isin(trial_and_size[best.index])]


def _runs_of_first_metric(layout: Layout, runs: pd.DataFrame) -> pd.DataFrame:
    """Keep each cell's runs of the first metric that its method could compute."""
    position = runs["metric"].map({name: number for number, name in enumerate(layout.metrics)})
    first = position.groupby([runs["method"], runs["setting"]]).transform("min")
    return runs[position == first]


def _best_point(layout: Layout, runs: pd.DataFrame) -> pd.DataFrame:
    """Keep each method's grid point with the best mean of the lead metric over the whole table.

    The result also has runs at the setting `AVERAGE`.
    """
    point = runs.groupby(["method", "atoms", "steps", "params"], dropna=False).ngroup()
    means = runs["value"].where(runs["metric"] == layout.lead).groupby(point).transform("mean")
    losses = means if layout.metrics[layout.lead].lower_is_better else -means
    best = point[losses.groupby(runs["method"]).idxmin()]
    return _with_average(runs[point.isin(best)])


def _with_average(runs: pd.DataFrame) -> pd.DataFrame:
    """Add a run for each method, seed and metric that holds its mean over the settings."""
    groups = runs.groupby(["method", "seed", "metric"], sort=False)
    average = runs.assign(setting=AVERAGE, value=groups["value"].transform("mean"))
    average = average.drop_duplicates(["method", "seed", "metric"])
    # The averages are not lines of runs.csv, so they get a negative index that no run has.
    return pd.concat([runs, average.set_axis(-1 - average.index)])


def _reached_by_all_seeds(runs: pd.DataFrame) -> pd.DataFrame:
    """Drop each number of dimensions that a method did not reach on all its seeds.

    A mean over only the seeds that reach it would not be comparable with the others.
    """
    # Under a sweep, a trial has several runs. The one that validation ranked best comes first.
    runs = runs.drop_duplicates(["method", "noise", "setting", "seed", "metric"])
    reached = runs.groupby(["method", "noise", "setting"])["seed"].transform("nunique")
    return runs[reached == runs.groupby("method")["seed"].transform("nunique")]


def summarise(layout: Layout, chosen: pd.DataFrame) -> pd.DataFrame:
    """Summarise the chosen runs, with one row for each cell and metric.

    The columns `mean`, `std` and `seeds` describe the values. `atoms` and `steps` are those that
    were chosen most often.
    """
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
    """Return the most frequent value, the smallest if several tie, or NaN if there is none."""
    return values.mode().min() if values.notna().any() else float("nan")


def table_of_means(layout: Layout, summary: pd.DataFrame) -> pd.DataFrame:
    """Arrange a summary's means as the paper does: a row per setting, and a column per method."""
    shown = [row for row in layout.rows if row[-1] in layout.headline]
    rows = pd.MultiIndex.from_tuples(shown, names=[*layout.conditions, "setting", "metric"])
    table = summary.pivot(index=list(rows.names), columns="method", values="mean")
    table = table.reindex(index=rows, columns=list(layout.methods)).astype(float)
    return table.droplevel("metric") if len(rows.unique("metric")) == 1 else table
