"""What the walk gains: each LSGC form, such as LSGC+LLC, against its base coder, such as LLC."""

import pandas as pd

from lsgc_cli.protocols.layout import Measure
from lsgc_cli.report.cells import Cell, ResultTable, format_figure
from lsgc_cli.report.columns import Keys, base_of, grids
from lsgc_cli.report.paired import differences
from lsgc_cli.report.results import Results


def paired_gains(results: Results) -> pd.DataFrame:
    """Return the paired `differences` of each LSGC form (`method`) from its coder (`base`).

    The further column `gain` is the mean difference, signed so that positive favours the LSGC form.
    """
    bases = {name: base_of(results.layout, name) for name in results.columns}
    lines = differences(results, [(name, base) for name, base in bases.items() if base])
    signs = [-1 if results.layout.metrics[name].lower_is_better else 1 for name in lines["metric"]]
    return lines.assign(gain=lines["mean"] * signs).rename(columns={"other": "base"})


def build(results: Results) -> ResultTable | None:
    """Return the table of gains, or None if no column has its base coder beside it."""
    gains = paired_gains(results)
    if gains.empty:
        return None
    layout = results.layout
    by_pair = dict(list(gains.groupby(["method", "base"], sort=False)))
    header = [layout.setting, "metric", *(f"{name} over {base}" for name, base in by_pair)]
    table = ResultTable("The gain of each LSGC form over its base coder", header, n_labels=2)
    for setting, metric in results.rows:
        measure = layout.metrics[metric]
        cells = [Cell(setting), Cell(measure.label)]
        for lines in by_pair.values():
            in_row = lines[(lines["setting"] == setting) & (lines["metric"] == metric)]
            cells.append(_gain_cell(in_row.iloc[0], measure) if len(in_row) else Cell())
        table.rows.append(cells)
    table.marked = "an interval that is wholly above zero"
    table.notes = [
        "Paired by seed; positive favours the LSGC form. In brackets: the 95% confidence interval, "
        f"from the means of {gains['draws'].max()} independent dictionary draws (it needs two).",
        *(_note_on_what_differs(results, name, base) for name, base in by_pair),
    ]
    return table


def _gain_cell(line: pd.Series, measure: Measure) -> Cell:
    """Return a gain with its confidence interval, marked if all of the interval is positive."""
    gain, margin = line[["gain", "margin"]]
    low = format_figure(gain - margin, measure)
    high = format_figure(gain + margin, measure)
    interval = f" [{low}, {high}]" if pd.notna(margin) else ""
    return Cell(format_figure(gain, measure), interval, gain > margin)


def _note_on_what_differs(results: Results, name: str, base: str) -> str:
    """Return a note on how an LSGC form differs from its base coder.

    A gain is due to the walk alone only if the form mostly takes more than one step, and has the
    same other keys as its base.
    """
    methods = results.layout.methods
    keys = ", ".join(_differing_keys(methods[name], methods[base]))
    takes_one_step = results.chosen.loc[results.chosen["method"] == name, "steps"] == 1
    if takes_one_step.mean() <= 0.5:
        rest = f" and in {keys}" if keys else " alone"
        return f"{name} differs from {base} in the walk{rest}."
    when = "" if takes_one_step.all() else " in most runs"
    rest = f"; it differs from {base} in {keys}" if keys else ""
    return f"{name} takes one step{when}, which is no walk{rest}."


def _differing_keys(form: Keys, base: Keys) -> list[str]:
    """Return the keys other than `steps` in which two methods' grids or preprocessing differ."""
    first = grids(form) | {"preprocess": form.get("preprocess")}
    second = grids(base) | {"preprocess": base.get("preprocess")}
    return [key for key in first | second if key != "steps" and first.get(key) != second.get(key)]
