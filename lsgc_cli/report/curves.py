"""The numbers of a plot: a metric against a setting, a parameter or time."""

import pandas as pd

from lsgc_cli.errors import InputError, unknown
from lsgc_cli.protocols.selection import summarise
from lsgc_cli.report import timings
from lsgc_cli.report.columns import grids, is_number, values_of
from lsgc_cli.report.results import Results, key_called

SETTING, SECONDS = "setting", "seconds"


def axis_for(experiments: list[Results], name: str) -> str:
    """What `name` means as an x axis. The setting also goes by its own name."""
    keys = [key for results in experiments for key in swept_keys(results)]
    settings = {results.layout.setting for results in experiments}
    varied = [key for results in experiments for key in results.varied]
    if name in (SETTING, SECONDS):
        return name
    if found := key_called(name, varied) or (name in keys and name):
        return found
    if name.replace("_", " ") in settings | {setting.split()[0] for setting in settings}:
        return SETTING
    for results in experiments:
        for column in results.columns:
            if name in grids(results.layout.methods[column]) and name != "atoms":
                raise InputError(
                    f"only the chosen value of {name} was kept; give {column} a list of values "
                    f"and `sweep: {name}`, and run its config again"
                )
    raise unknown("x axis", name, dict.fromkeys([SETTING, SECONDS, *keys, *varied]))


def swept_keys(results: Results) -> dict[str, list[str]]:
    """Each key of which several values have results, with the columns in view that vary it."""
    varied: dict[str, list[str]] = {}
    for name in results.columns:
        keys, runs = results.layout.methods[name], results.runs[results.runs["method"] == name]
        # Clustering keeps every grid point, and every task keeps every dictionary size.
        kept = list(grids(keys)) if results.layout.rule == "point" else [keys.get("sweep")]
        for key in dict.fromkeys(filter(None, [*kept, "atoms"])):
            if values_of(results.layout, runs, key).astype(str).nunique() > 1:
                varied.setdefault(key, []).append(name)
    return varied


def points(results: Results, axis: str) -> pd.DataFrame:
    """The summary's cells in view, each with an `x`: None where it does not depend on the axis."""
    cells = results.summary
    if axis in results.varied:
        return cells.assign(x=results.varied[axis])
    if axis == SETTING:
        x = pd.to_numeric(cells["setting"], errors="coerce")
        x = x if x.notna().any() else cells["setting"]
        if x.dtype.kind in "if" and x.between(0, 1, "neither").any():
            x = cells["setting"].map(results.layout.counts)  # Shares, as counts.
        return cells.assign(x=x).dropna(subset="x")
    if axis == SECONDS:
        spent = timings.seconds(results)["total"]
        return cells.assign(x=cells["method"].map(spent)).dropna(subset="x")
    names = swept_keys(results).get(axis, [])
    level = cells[~cells["method"].isin(names)].assign(x=None)
    return pd.concat([along(results, axis, names), level]) if names else level[:0]


def along(results: Results, key: str, names: list[str]) -> pd.DataFrame:
    """The cells of some columns, as they would be if `key` had only the value `x`."""
    runs = results.runs[results.runs["method"].isin(names)]
    values = values_of(results.layout, runs, key).map(
        lambda value: value if is_number(value) else _word(value)
    )
    cells = [
        summarise(results.layout, results.choose(part)).assign(x=value)
        for value, part in runs.groupby(values, sort=False)
    ]
    return pd.concat(cells, ignore_index=True)


def _word(value: object) -> str:
    return "null" if value is None or value != value else str(value)
