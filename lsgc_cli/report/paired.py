"""Differences between the columns of one experiment, seed by seed."""

from collections.abc import Iterable
from itertools import combinations

import pandas as pd

from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report.cells import Cell, ResultTable, number
from lsgc_cli.report.results import Results
from lsgc_cli.report.statistics import LEVEL, Difference, holm, paired_difference


def differences(results: Results, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """Each pair's `method` less its `other`, in each row in view, with a `Difference`'s fields."""
    keys, found = results.row_keys, []
    runs = dict(list(results.chosen.groupby("method")))
    for method, other in pairs:
        if method not in runs or other not in runs:
            continue
        both = runs[method].merge(runs[other], on=[*keys, "seed"], suffixes=("", "_other"))
        # A seed without a draw stands alone. Of two columns, the one with fewer draws decides.
        draws = [both[column].fillna(both["seed"]) for column in ("draw", "draw_other")]
        both["draw"] = min(draws, key=pd.Series.nunique)
        for row, cell in both.groupby(keys, sort=False):
            difference = paired_difference(
                cell["value"] - cell["value_other"], _draws(results, cell)
            )
            found.append((method, other, *row, *difference))
    return pd.DataFrame(found, columns=["method", "other", *keys, *Difference._fields])


def _draws(results: Results, cell: pd.DataFrame) -> pd.Series:
    """The independent draw that each run belongs to.

    A split's repeats are one draw. So are all seeds of two strategies without chance, which repeat
    one run.
    """
    if results.layout.repeats > 1:
        return cell["seed"] // results.layout.repeats
    repeats = (
        "active" in results.config and len(cell[["value", "value_other"]].drop_duplicates()) == 1
    )
    return pd.Series(0, cell.index) if repeats else cell["draw"]


def tested(results: Results, against: str, is_given: bool) -> pd.DataFrame:
    """The differences to one column, and whether each `differs` after Holm's correction.

    A column that was not given, but picked for its results, could have been any. Then all pairs
    of columns count as tested.
    """
    others = [name for name in results.columns if name != against]
    pairs = [(name, against) for name in others]
    found = differences(results, pairs + ([] if is_given else list(combinations(others, 2))))
    found["differs"] = holm(found["p"].to_numpy(float)) < LEVEL
    return found[found["other"] == against]


def build(
    experiments: list[Results], against: str, is_given: bool, digits: int | None
) -> ResultTable:
    """The differences to one column in experiments that have the same columns and one metric."""
    first, several = experiments[0], len(experiments) > 1
    measure = first.measures[first.metrics[0]]
    others = [name for name in first.columns if name != against]
    settings = dict.fromkeys(results.layout.setting for results in experiments)
    labels = ["experiment"] * several + [*first.layout.conditions, " or ".join(settings)]
    unit = "split" if first.layout.repeats > 1 else first.layout.seed_noun
    what = f"{measure.label} less that of {against}, paired by {unit}"
    table = ResultTable(what if several else f"{first.title}: {what}", labels + others, len(labels))
    table.caption = what[0].upper() + what[1:] + ("" if several else f", on {first.dataset_name}")

    def show(cell: pd.Series) -> Cell:
        margin = f" ± {number(cell['margin'], measure, digits)}" if cell["draws"] > 1 else ""
        return Cell(number(cell["mean"], measure, digits, signed=True), margin, cell["differs"])

    parts = [tested(results, against, is_given) for results in experiments]
    titles = [results.config["name"] for results in experiments]
    if len(set(titles)) < len(titles):
        titles = [results.title for results in experiments]
    for results, title, part in zip(experiments, titles, parts, strict=True):
        rows = dict(list(part.groupby(results.row_keys)))
        for key in filter(rows.__contains__, results.rows):
            cells = {cell["method"]: show(cell) for _, cell in rows[key].iterrows()}
            names = [title] * several + list(key[:-1])
            table.rows.append([*map(Cell, names), *(cells.get(name, Cell()) for name in others)])
    found = pd.concat(parts)
    if len(table.rows) > 1:
        table.footer = [_tally(found, others, len(labels), measure.lower_is_better)]
    table.marked = (
        f"a difference at the {LEVEL:.0%} level, with Holm's correction over an experiment's rows "
        f"and {'columns' if is_given else 'pairs of columns'}"
    )
    is_repeated = any(results.layout.repeats > 1 for results in experiments)
    table.notes = _notes(found, against, is_given, measure.lower_is_better, is_repeated)
    if (found["draws"] == 1).any() and any("active" in results.config for results in experiments):
        table.notes.append(
            "Seeds in which both columns repeat one result count as one draw. A random "
            "`active.start` or a `holdout` makes them differ."
        )
    if any(results.layout.seed_noun != "seed" for results in experiments):
        table.notes.append(
            "Splits from a file take the seeds' place. If they were not drawn independently, as "
            "the folds of one partition are not, the intervals are too narrow."
        )
    return table


def _tally(found: pd.DataFrame, names: list[str], n_labels: int, lower_wins: bool) -> list[Cell]:
    row = [Cell("better/unclear/worse"), *[Cell()] * (n_labels - 1)]
    for name in names:
        cells = found[(found["method"] == name) & (found["setting"] != AVERAGE)]
        clear = cells.loc[cells["differs"], "mean"]
        better = int(((clear < 0) == lower_wins).sum())
        row.append(Cell(f"{better}/{len(cells) - len(clear)}/{len(clear) - better}"))
    return row


def _notes(
    found: pd.DataFrame, against: str, is_given: bool, lower_wins: bool, is_repeated: bool
) -> list[str]:
    picked = "" if is_given else ", the best column"
    notes = [f"{'Negative' if lower_wins else 'Positive'} is better than {against}{picked}."]
    draws = found.loc[found["draws"] > 1, "draws"]
    if len(draws):
        count = " to ".join(map(str, dict.fromkeys([draws.min(), draws.max()])))
        notes.append(
            f"± is one cell's 95% confidence interval, from {count} independent draws; seeds that "
            "share a dictionary or a test set count as one. It holds for that dataset alone."
        )
    if is_repeated:
        notes.append(
            "A split's repeats are averaged, and count as one draw. An interval or a test needs at "
            "least two splits."
        )
    elif len(draws) < len(found):
        notes.append(
            "One draw is too few for an interval or a test: both `seeds` and `dictionary.draws` "
            "must be at least 2."
        )
    return notes
