"""Published figures: the LSGC paper's Tables II to VIII, and those that a config names."""

from functools import cache
from pathlib import Path

import pandas as pd

from lsgc_cli.protocols.selection import AVERAGE
from lsgc_cli.report.columns import Keys
from lsgc_cli.report.results import Results

MARK = "(published)"
_DEPARTURES = {"label_noise": "label noise", "holdout": "held-out rows"}
_CODERS = {"OR": "raw", "Kmeans": "raw", "NCUT": "raw", "SP": "sc", "RSP": "rsc"}


@cache
def _figures() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("paper.csv"), dtype={"setting": str})


def _table_for(results: Results) -> pd.DataFrame:
    """The paper's figures for the same dataset, task and kind of row."""
    figures = _figures()
    alike = (figures["dataset"] == str(results.config["dataset"])) & (
        figures["task"] == results.config["task"]
    )
    return figures[alike & (results.layout.setting in ("labels per class", "clusters"))]


def _has_the_papers_coder(name: str, keys: Keys) -> bool:
    """Whether a column with one of the paper's names also has that column's coder."""
    base = name.removeprefix("LSGC+")
    return (
        keys.get("coder") == _CODERS.get(base, base.lower())
        and ("steps" in keys) == (base != name)
        and (keys.get("clusterer") == ["ncut"]) == (name == "NCUT")
    )


def published(results: Results) -> pd.DataFrame:
    """The paper's rows whose dataset, task, method and setting are those of the results."""
    figures, layout = _table_for(results), results.layout
    methods = [name for name, keys in layout.methods.items() if _has_the_papers_coder(name, keys)]
    settings = {row[-2] for row in layout.rows}
    return figures[figures["method"].isin(methods) & figures["setting"].isin(settings)]


def is_reproduced_by(results: Results) -> bool:
    """Whether the experiment has all of one of the paper's tables, no more, and its protocol."""
    whole, layout = _table_for(results), results.layout
    return (
        set(layout.methods) == set(whole["method"])
        and {row[-2] for row in layout.rows} - {AVERAGE} == set(whole["setting"])
        and len(published(results)) == len(whole)
        and not departures(results)
    )


def departures(results: Results) -> list[str]:
    """How the experiment's trials differ from the paper's, so that no difference can be claimed."""
    return [words for key, words in _DEPARTURES.items() if results.config.get(key)]


def comparison(results: Results) -> pd.DataFrame:
    """The summary's cells that the paper has too, with its figure and our difference from it."""
    figures = published(results)[["table", "method", "setting", "metric", "value"]]
    cells = results.summary.merge(figures.rename(columns={"value": "paper"}))
    return cells.assign(difference=cells["mean"] - cells["paper"])


def cited(results: Results) -> pd.DataFrame:
    """The figures in view that the config's `published` has. Each method's name is marked."""
    columns = ["method", "setting", "metric", "mean", "std"]
    cells = pd.DataFrame(results.layout.published, columns=columns).astype({"std": float})
    shown = {row[-2:] for row in results.rows}
    cells = cells.loc[
        [pair in shown for pair in zip(cells["setting"], cells["metric"], strict=True)]
    ]
    return cells.assign(method=[f"{name} {MARK}" for name in cells["method"]])
