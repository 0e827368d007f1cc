"""Comparing the columns of one experiment by their differences, paired seed by seed."""

from collections.abc import Iterable
from itertools import combinations

import pandas as pd

from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report.cells import Cell, ResultTable, capitalised, format_figure
from lsgc_cli.report.results import Results
from lsgc_cli.report.statistics import LEVEL, Difference, holm, paired_difference


def differences(results: Results, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """Return the first column of each pair less the second, in each row in view.

    The frame has the columns `method` and `other` for the pair, those that name the row, and the
    fields of a `Difference`. A pair is skipped if one of its columns has no runs.
    """
    keys = results.row_keys
    runs_of = dict(list(results.chosen.groupby("method")))
    lines = []
    for method, other in pairs:
        if method not in runs_of or other not in runs_of:
            continue
        both = runs_of[method].merge(runs_of[other], on=[*keys, "seed"], suffixes=("", "_other"))
        # A seed without a draw is independent of the rest. Where the two columns group their seeds
        # differently, the one with fewer draws decides.
        draws = [both[column].fillna(both["seed"]) for column in ("draw", "draw_other")]
        both["draw"] = min(draws, key=pd.Series.nunique)
        for row, runs in both.groupby(keys, sort=False):
            by_seed = runs["value"] - runs["value_other"]
            difference = paired_difference(by_seed, _independent_draws(results, runs))
            lines.append((method, other, *row, *difference))
    return pd.DataFrame(lines, columns=["method", "other", *keys, *Difference._fields])


def _independent_draws(results: Results, runs: pd.DataFrame) -> pd.Series:
    """Return the number of the independent draw that each pair of runs belongs to.

    The repeats of one split are one draw. In active learning, all seeds are one draw if both
    strategies are deterministic, and so give the same result under every seed.
    """
    if results.layout.repeats > 1:
        return runs["seed"] // results.layout.repeats
    if "active" in results.config and len(runs[["value", "value_other"]].drop_duplicates()) == 1:
        return pd.Series(0, runs.index)
    return runs["draw"]


def tested_differences(results: Results, against: str, is_given: bool) -> pd.DataFrame:
    """Return the `differences` of all columns from one, with a column `differs` of test results.

    Holm's correction runs over all rows and tested pairs. `is_given` says that the user named
    `against`. Otherwise it was picked for its results and could have been any column, so all pairs
    of columns count as tested.
    """
    others = [name for name in results.columns if name != against]
    pairs = [(name, against) for name in others]
    if not is_given:
        pairs += combinations(others, 2)
    tested = differences(results, pairs)
    tested["differs"] = holm(tested["p"].to_numpy(float)) < LEVEL
    return tested[tested["other"] == against]


def build(
    experiments: list[Results], against: str, is_given: bool, digits: int | None
) -> ResultTable:
    """Return the table of each column's difference from `against`, with its confidence interval.

    The experiments have the same columns and one metric in view. Each is tested by itself.
    `is_given` is as for `tested_differences`.
    """
    first = experiments[0]
    has_several = len(experiments) > 1
    measure = first.measures[first.metrics[0]]
    others = [name for name in first.columns if name != against]
    settings = dict.fromkeys(results.layout.setting for results in experiments)
    headings = [*first.layout.conditions, " or ".join(settings)]
    paired_by = "split" if first.layout.repeats > 1 else first.layout.seed_noun
    title = f"{measure.label} less that of {against}, paired by {paired_by}"
    caption = capitalised(title)
    if has_several:
        headings.insert(0, "experiment")
    else:
        title = f"{first.title}: {title}"
        caption += f", on {first.dataset_name}"
    table = ResultTable(title, headings + others, n_labels=len(headings), caption=caption)

    def show(line: pd.Series) -> Cell:
        margin = f" ± {format_figure(line['margin'], measure, digits)}" if line["draws"] > 1 else ""
        mean = format_figure(line["mean"], measure, digits, signed=True)
        return Cell(mean, margin, line["differs"])

    parts = [tested_differences(results, against, is_given) for results in experiments]
    for results, name, part in zip(experiments, _distinct_names(experiments), parts, strict=True):
        lines_of = dict(list(part.groupby(results.row_keys)))
        for row in results.rows:
            if row not in lines_of:
                continue
            cells = {line["method"]: show(line) for _, line in lines_of[row].iterrows()}
            names = [name, *row[:-1]] if has_several else row[:-1]
            table.rows.append([*map(Cell, names), *(cells.get(other, Cell()) for other in others)])

    tested = pd.concat(parts)
    if len(table.rows) > 1:
        table.footer = [_tally(tested, others, len(headings), measure.lower_is_better)]
    table.marked = (
        f"a difference at the {LEVEL:.0%} level, with Holm's correction over an experiment's rows "
        f"and {'columns' if is_given else 'pairs of columns'}"
    )
    better = "Negative" if measure.lower_is_better else "Positive"
    picked = "" if is_given else ", the best column"
    table.notes = [f"{better} is better than {against}{picked}."]
    table.notes += _notes_on_draws(experiments, tested["draws"])
    return table


def _distinct_names(experiments: list[Results]) -> list[str]:
    """Return the configs' names or, if two of those are the same, the experiments' titles."""
    names = [results.config["name"] for results in experiments]
    return names if len(set(names)) == len(names) else [results.title for results in experiments]


def _tally(
    tested: pd.DataFrame, methods: list[str], n_labels: int, lower_is_better: bool
) -> list[Cell]:
    """Return a footer that counts each method's significantly better, unclear and worse rows."""
    footer = [Cell("better/unclear/worse"), *[Cell()] * (n_labels - 1)]
    for method in methods:
        lines = tested[(tested["method"] == method) & (tested["setting"] != AVERAGE)]
        significant = lines.loc[lines["differs"], "mean"]
        n_lower = int((significant < 0).sum())
        n_better = n_lower if lower_is_better else len(significant) - n_lower
        n_unclear = len(lines) - len(significant)
        footer.append(Cell(f"{n_better}/{n_unclear}/{len(significant) - n_better}"))
    return footer


def _notes_on_draws(experiments: list[Results], draws: pd.Series) -> list[str]:
    """Return the notes on what the intervals rest on, given each cell's number of draws."""
    notes = []
    enough = draws[draws > 1]
    if len(enough):
        count = " to ".join(map(str, dict.fromkeys([enough.min(), enough.max()])))
        notes.append(
            f"± is one cell's 95% confidence interval, from {count} independent draws; seeds that "
            "share a dictionary or a test set count as one. It holds for that dataset alone."
        )
    if any(results.layout.repeats > 1 for results in experiments):
        notes.append(
            "A split's repeats are averaged, and count as one draw. An interval or a test needs at "
            "least two splits."
        )
    elif len(enough) < len(draws):
        notes.append(
            "One draw is too few for an interval or a test: both `seeds` and `dictionary.draws` "
            "must be at least 2."
        )
    if (draws == 1).any() and any("active" in results.config for results in experiments):
        notes.append(
            "Seeds in which both columns repeat one result count as one draw. A random "
            "`active.start` or a `holdout` makes them differ."
        )
    if any(results.layout.seed_noun != "seed" for results in experiments):
        notes.append(
            "Splits from a file take the seeds' place. If they were not drawn independently, as "
            "the folds of one partition are not, the intervals are too narrow."
        )
    return notes
