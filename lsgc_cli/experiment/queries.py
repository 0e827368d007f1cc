"""queries.csv: the rows whose labels each method bought, in order."""

from pathlib import Path

import pandas as pd

from lsgc_cli.experiment.units import Unit
from lsgc_cli.result_files import QUERY_COLUMNS

FILE = "queries.csv"
Sequences = list[tuple[Unit, list[int]]]
"""The finished units of active learning, each with its labelled rows in order."""


def table_of(bought: Sequences) -> pd.DataFrame:
    """Each method's and seed's longest sequence. Those of its smaller budgets are its start."""
    sequences = _longest(bought).items()
    lines = [(*key, order, row) for key, rows in sequences for order, row in enumerate(rows)]
    return pd.DataFrame(lines, columns=QUERY_COLUMNS)


def irreproducible(bought: Sequences) -> list[str]:
    """The methods of which some budget has other rows than the start of a larger one."""
    longest = _longest(bought)
    names = (u.method for u, rows in bought if rows != longest[u.method, u.seed][: len(rows)])
    return list(dict.fromkeys(names))


def _longest(bought: Sequences) -> dict[tuple[str, int], list[int]]:
    longest: dict[tuple[str, int], list[int]] = {}
    for unit, rows in bought:
        key = unit.method, unit.seed
        longest[key] = max(longest.get(key, []), rows, key=len)
    return longest


def remove_outdated(folder: Path) -> None:
    """An earlier plan's file would not match the table. A user's own is known by its header."""
    path, header = folder / FILE, ",".join(QUERY_COLUMNS).encode() + b"\n"
    if path.is_file() and path.read_bytes().startswith(header):
        path.unlink(missing_ok=True)
