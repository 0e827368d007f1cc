"""The figures that the LSGC paper published in its Tables II to VIII."""

from functools import cache
from pathlib import Path

import pandas as pd

from lsgc_cli.report.results import Results

_CODERS = {"OR": "raw", "Kmeans": "raw", "NCUT": "raw", "SP": "sc", "RSP": "rsc"}


@cache
def _figures() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("paper.csv"), dtype={"setting": str})


def _is_the_papers(name: str, method: dict[str, object]) -> bool:
    """Whether a column with one of the paper's names also has that column's coder."""
    base = name.removeprefix("LSGC+")
    return (
        method["coder"] == _CODERS.get(base, base.lower())
        and ("steps" in method) == (base != name)
        and (method.get("clusterer") == ["ncut"]) == (name == "NCUT")
    )


def published(results: Results) -> pd.DataFrame:
    """The paper's rows whose dataset, task, method and setting are those of the results."""
    figures, config, layout = _figures(), results.config, results.layout
    methods = [name for name, method in layout.methods.items() if _is_the_papers(name, method)]
    figures = figures[
        (figures["dataset"] == str(config["dataset"]))
        & (figures["task"] == config["task"])
        & figures["method"].isin(methods)
    ]
    settings = {row[-2] for row in layout.rows}
    if settings != set(figures["setting"]):
        settings.discard("Avg")  # An average over other rows is another figure.
    return figures[figures["setting"].isin(settings)]


def comparison(results: Results) -> pd.DataFrame:
    """The summary's cells that the paper has too, with its figure and our difference from it."""
    figures = published(results)[["table", "method", "setting", "metric", "value"]]
    cells = results.summary.merge(figures.rename(columns={"value": "paper"}))
    return cells.assign(difference=cells["mean"] - cells["paper"])
