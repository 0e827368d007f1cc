"""The points of a plot: a metric against the setting, a hyperparameter, a varied key or time."""

import pandas as pd

from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.protocols.selection import summarise
from lsgc_cli.report import timings
from lsgc_cli.report.columns import grids, is_number, values_of
from lsgc_cli.report.key_names import find_key
from lsgc_cli.report.results import Results

SETTING = "setting"
"""The x axis that runs over the rows of the results table."""
SECONDS = "seconds"
"""The x axis of processor time."""


def axis_for(experiments: list[Results], name: str) -> str:
    """Return the x axis that the user's `name` means: SETTING, SECONDS, or a varied or swept key.

    The setting may also be called by what it counts, such as "labels" or "labels_per_class".
    """
    swept = [key for results in experiments for key in swept_keys(results)]
    settings = {results.layout.setting for results in experiments}
    varied = [key for results in experiments for key in results.varied]
    if name in (SETTING, SECONDS):
        return name
    if key := find_key(name, varied):
        return key
    if name in swept:
        return name
    if name.replace("_", " ") in settings | {setting.split()[0] for setting in settings}:
        return SETTING
    for results in experiments:
        for column in results.columns:
            if name in grids(results.layout.methods[column]) and name != "atoms":
                raise InputError(
                    f"only the chosen value of {name} was kept; give {column} a list of values "
                    f"and `sweep: {name}`, and run its config again"
                )
    raise unknown_name_error("x axis", name, dict.fromkeys([SETTING, SECONDS, *swept, *varied]))


def swept_keys(results: Results) -> dict[str, list[str]]:
    """Map each hyperparameter that has runs for several values to the columns with such runs."""
    columns_by_key: dict[str, list[str]] = {}
    for name in results.columns:
        keys = results.layout.methods[name]
        runs = results.runs[results.runs["method"] == name]
        # Clustering keeps every grid point, and every task keeps every dictionary size.
        kept = list(grids(keys)) if results.layout.rule == "point" else [keys.get("sweep")]
        for key in dict.fromkeys(filter(None, [*kept, "atoms"])):
            if values_of(results.layout, runs, key).astype(str).nunique() > 1:
                columns_by_key.setdefault(key, []).append(name)
    return columns_by_key


def points(results: Results, axis: str) -> pd.DataFrame:
    """Return the cells to plot: lines of a summary, each with its value `x` on the axis.

    `x` is None for a method that does not vary the hyperparameter on the axis.
    """
    cells = results.summary
    if axis in results.varied:
        return cells.assign(x=results.varied[axis])
    if axis == SETTING:
        return cells.assign(x=_settings_as_x(results)).dropna(subset="x")
    if axis == SECONDS:
        seconds = timings.seconds(results)["total"]
        return cells.assign(x=cells["method"].map(seconds)).dropna(subset="x")
    sweeping = swept_keys(results).get(axis, [])
    constant = cells[~cells["method"].isin(sweeping)].assign(x=None)
    if not sweeping:
        return constant[:0]
    return pd.concat([summary_by_value(results, axis, sweeping), constant])


def _settings_as_x(results: Results) -> pd.Series:
    """Return each cell's setting as a number, or as text if no setting is a number.

    Shares of the rows become counts. Beside numbers, text such as "Avg" becomes NaN.
    """
    settings = results.summary["setting"]
    numbers = pd.to_numeric(settings, errors="coerce")
    if numbers.isna().all():
        return settings
    has_shares = numbers.dtype.kind in "if" and numbers.between(0, 1, "neither").any()
    return settings.map(results.layout.counts) if has_shares else numbers


def summary_by_value(results: Results, key: str, methods: list[str]) -> pd.DataFrame:
    """Return the methods' cells for each value `x` of a hyperparameter.

    Each cell is chosen among the runs with that value alone.
    """
    runs = results.runs[results.runs["method"].isin(methods)]
    values = values_of(results.layout, runs, key).map(_number_or_text)
    cells = [
        summarise(results.layout, results.choose(part)).assign(x=value)
        for value, part in runs.groupby(values, sort=False)
    ]
    return pd.concat(cells, ignore_index=True)


def _number_or_text(value: object) -> object:
    """Return a number as it is, None or NaN as "null", and anything else as text."""
    if is_number(value):
        return value
    is_nan = value != value
    return "null" if value is None or is_nan else str(value)
