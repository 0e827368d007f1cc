"""The format of the result files, for those who write them and those who read them."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

FORMAT = 4
QUERY_COLUMNS = ["method", "seed", "order", "row"]
_TEXT = ("method", "noise", "setting", "metric", "params")
_FORMULA = re.compile(r"\s*[=+\-@']")


def run_columns(conditions: tuple[str, ...]) -> list[str]:
    cell = ["method", *conditions, "setting"]
    return [
        *cell,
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


def typed(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.astype({column: str if column in _TEXT else float for column in runs.columns})


def as_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def to_csv(frame: pd.DataFrame) -> str:
    safe = frame.map(as_text).rename(columns=as_text)
    return safe.to_csv(index=False, float_format="%.8g", lineterminator="\n")


def read_runs(path: Path) -> pd.DataFrame:
    text = dict.fromkeys(_TEXT, str)
    runs = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    # `chosen` follows from the other columns, and depends on the rule that the reader selects.
    runs = runs.drop(columns="chosen", errors="ignore")
    return typed(runs.assign(method=runs["method"].str.removeprefix("'")))


def read_queries(path: Path) -> pd.DataFrame:
    queries = pd.read_csv(path, dtype={"method": str}, keep_default_na=False)
    return queries.assign(method=queries["method"].str.removeprefix("'"))
