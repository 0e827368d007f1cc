"""How much each LSGC form gains over its base coder, seed by seed."""

import pandas as pd

from lsgc_cli.protocols.layout import Measure
from lsgc_cli.report.cells import Cell, ResultTable, number
from lsgc_cli.report.columns import base_of, grids
from lsgc_cli.report.paired import differences
from lsgc_cli.report.results import Results


def paired_gains(results: Results) -> pd.DataFrame:
    """The mean `gain` of a `method` over its `base` in each cell, and its interval's `margin`."""
    bases = {name: base_of(results.layout, name) for name in results.columns}
    found = differences(results, [(name, base) for name, base in bases.items() if base])
    signs = [-1 if results.layout.metrics[name].lower_is_better else 1 for name in found["metric"]]
    return found.assign(gain=found["mean"] * signs).rename(columns={"other": "base"})


def build(results: Results) -> ResultTable | None:
    gains, layout = paired_gains(results), results.layout
    if gains.empty:
        return None
    pairs = dict(list(gains.groupby(["method", "base"], sort=False)))
    header = [layout.setting, "metric", *(f"{name} over {base}" for name, base in pairs)]
    table = ResultTable("The gain of each LSGC form over its base coder", header, 2)
    for setting, metric in results.rows:
        cells = [Cell(setting), Cell(layout.metrics[metric].label)]
        for column in pairs.values():
            found = column[(column["setting"] == setting) & (column["metric"] == metric)]
            cells.append(_gain(found.iloc[0], layout.metrics[metric]) if len(found) else Cell())
        table.rows.append(cells)
    table.marked = "an interval that is wholly above zero"
    table.notes = [
        "Paired by seed; positive favours the LSGC form. In brackets: the 95% confidence interval, "
        f"from the means of {gains['draws'].max()} independent dictionary draws (it needs two).",
        *(_what_differs(results, name, base) for name, base in pairs),
    ]
    return table


def _gain(row: pd.Series, measure: Measure) -> Cell:
    gain, margin = row[["gain", "margin"]]
    low, high = number(gain - margin, measure), number(gain + margin, measure)
    interval = f" [{low}, {high}]" if pd.notna(margin) else ""
    return Cell(number(gain, measure), interval, gain > margin)


def _what_differs(results: Results, name: str, base: str) -> str:
    """A gain is the walk's only if the column walks, and has its base's other keys."""
    own, plain = (
        grids(keys) | {"preprocess": keys.get("preprocess")}
        for keys in (results.layout.methods[name], results.layout.methods[base])
    )
    keys = ", ".join(
        key for key in own | plain if key != "steps" and own.get(key) != plain.get(key)
    )
    steps = results.chosen.loc[results.chosen["method"] == name, "steps"]
    if (steps == 1).mean() <= 0.5:
        return f"{name} differs from {base} in the walk{f' and in {keys}' if keys else ' alone'}."
    when = "" if (steps == 1).all() else " in most runs"
    rest = f"; it differs from {base} in {keys}" if keys else ""
    return f"{name} takes one step{when}, which is no walk{rest}."
