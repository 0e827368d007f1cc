"""Published figures: the LSGC paper's Tables II to VIII, and those that a config cites.

paper.csv holds the paper's figures, with a line for each cell.
"""

from functools import cache
from pathlib import Path

import pandas as pd

from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report.columns import Keys
from lsgc_cli.report.results import Results
from lsgc_cli.report.view import metric_of, setting_of

MARK = "(published)"
"""What follows a method's name where its figures are others' and not ours."""
_DEPARTURES = {"label_noise": "label noise", "holdout": "held-out rows"}
"""The config keys that the paper's protocol lacks, each with the words that a note uses."""
_CODERS = {"OR": "raw", "Kmeans": "raw", "NCUT": "raw", "SP": "sc", "RSP": "rsc"}
"""The coder of each of the paper's columns, where it is not the column's name in lower case."""


@cache
def _all_figures() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("paper.csv"), dtype={"setting": str})


def _table_for(results: Results) -> pd.DataFrame:
    """Return the paper's figures for the experiment's dataset, task and kind of setting."""
    figures = _all_figures()
    if results.layout.setting not in ("labels per class", "clusters"):
        return figures[:0]
    same_dataset = figures["dataset"] == str(results.config["dataset"])
    return figures[same_dataset & (figures["task"] == results.config["task"])]


def _has_the_papers_coder(name: str, keys: Keys) -> bool:
    """Return whether a column has the coder, walk and clusterer that its name has in the paper."""
    base = name.removeprefix("LSGC+")
    return (
        keys.get("coder") == _CODERS.get(base, base.lower())
        and ("steps" in keys) == name.startswith("LSGC+")
        and (keys.get("clusterer") == ["ncut"]) == (name == "NCUT")
    )


def matching_figures(results: Results) -> pd.DataFrame:
    """Return the paper's figures whose dataset, task, method and setting the experiment has."""
    figures = _table_for(results)
    layout = results.layout
    methods = [name for name, keys in layout.methods.items() if _has_the_papers_coder(name, keys)]
    settings = {setting_of(row) for row in layout.rows}
    return figures[figures["method"].isin(methods) & figures["setting"].isin(settings)]


def is_reproduced_by(results: Results) -> bool:
    """Return whether the experiment has exactly the cells and the protocol of a paper's table."""
    table = _table_for(results)
    layout = results.layout
    return (
        set(layout.methods) == set(table["method"])
        and {setting_of(row) for row in layout.rows} - {AVERAGE} == set(table["setting"])
        and len(matching_figures(results)) == len(table)
        and not departures(results)
    )


def departures(results: Results) -> list[str]:
    """Return the ways in which the trials differ from the paper's. Any rules out a comparison."""
    return [words for key, words in _DEPARTURES.items() if results.config.get(key)]


def comparison(results: Results) -> pd.DataFrame:
    """Return the summary's cells that the paper also has.

    The further columns are the paper's `table`, its figure `paper`, and our `difference` from that.
    """
    figures = matching_figures(results)[["table", "method", "setting", "metric", "value"]]
    cells = results.summary.merge(figures.rename(columns={"value": "paper"}))
    return cells.assign(difference=cells["mean"] - cells["paper"])


def cited(results: Results) -> pd.DataFrame:
    """Return the config's `published` figures for the rows in view, with MARK after each method."""
    columns = ["method", "setting", "metric", "mean", "std"]
    cells = pd.DataFrame(results.layout.published, columns=columns).astype({"std": float})
    in_view = {(setting_of(row), metric_of(row)) for row in results.rows}
    is_in_view = [pair in in_view for pair in zip(cells["setting"], cells["metric"], strict=True)]
    cells = cells.loc[is_in_view]
    return cells.assign(method=[f"{name} {MARK}" for name in cells["method"]])
