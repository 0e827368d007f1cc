"""The format of the result files, shared by the code that writes them and that reads them."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

FORMAT = 4
"""The version of the result files and of a table's settings. docs/results.md lists the versions."""
QUERY_COLUMNS = ["method", "seed", "order", "row"]
"""The columns of queries.csv."""
_TEXT_COLUMNS = ("method", "noise", "setting", "metric", "params")
"""The columns of runs.csv that hold text. All others hold numbers."""
_FORMULA = re.compile(r"\s*[=+\-@']")
"""Matches the start of text that a spreadsheet would take for a formula, such as "=A1" or "-x".

A leading apostrophe matches too, so that a reader can always remove exactly one.
"""


def run_columns(conditions: tuple[str, ...]) -> list[str]:
    """Return the columns of runs.csv, except `chosen`.

    `conditions` are the columns that name a row of the results table together with `setting`.
    """
    return [
        "method",
        *conditions,
        "setting",
        "seed",
        "draw",
        "atoms",
        "metric",
        "value",
        "cv_score",
        "cv_loss",
        "steps",
        "params",
    ]


def with_run_dtypes(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the runs with the text columns as strings and all other columns as floats."""
    return runs.astype({name: str if name in _TEXT_COLUMNS else float for name in runs.columns})


def as_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def to_csv(frame: pd.DataFrame) -> str:
    """Return a frame as CSV text that is safe to open in a spreadsheet, with 8 digits a number."""
    safe = frame.map(as_text).rename(columns=as_text)
    return safe.to_csv(index=False, float_format="%.8g", lineterminator="\n")


def read_runs(path: Path) -> pd.DataFrame:
    """Read runs.csv, and undo `as_text` in the methods' names."""
    dtypes = dict.fromkeys(_TEXT_COLUMNS, str)
    runs = pd.read_csv(path, dtype=dtypes, keep_default_na=False, na_values=[""])
    # `chosen` follows from the other columns, and depends on the rule that the reader selects.
    runs = runs.drop(columns="chosen", errors="ignore")
    return with_run_dtypes(runs.assign(method=runs["method"].str.removeprefix("'")))


def read_queries(path: Path) -> pd.DataFrame:
    """Read queries.csv, and undo `as_text` in the methods' names."""
    queries = pd.read_csv(path, dtype={"method": str}, keep_default_na=False)
    return queries.assign(method=queries["method"].str.removeprefix("'"))
