"""The content of queries.csv: the rows whose labels each method bought in active learning."""

from pathlib import Path

import pandas as pd

from lsgc_cli.experiment.units import Unit
from lsgc_cli.result_files import QUERY_COLUMNS

FILE = "queries.csv"
Sequences = list[tuple[Unit, list[int]]]
"""The finished units of active learning, each with its labelled rows in order."""


def to_frame(bought: Sequences) -> pd.DataFrame:
    """Return the lines of queries.csv: the longest sequence of each method and seed.

    The sequence of a smaller budget is the start of the longest, and so needs no lines of its own.
    """
    lines = [
        (method, seed, order, row)
        for (method, seed), rows in _longest(bought).items()
        for order, row in enumerate(rows)
    ]
    return pd.DataFrame(lines, columns=QUERY_COLUMNS)


def irreproducible_methods(bought: Sequences) -> list[str]:
    """Return the methods for which some budget's rows are not the start of the longest sequence."""
    longest = _longest(bought)
    names = (u.method for u, rows in bought if rows != longest[u.method, u.seed][: len(rows)])
    return list(dict.fromkeys(names))


def _longest(bought: Sequences) -> dict[tuple[str, int], list[int]]:
    """Return the longest sequence of rows for each method and seed."""
    longest: dict[tuple[str, int], list[int]] = {}
    for unit, rows in bought:
        key = unit.method, unit.seed
        longest[key] = max(longest.get(key, []), rows, key=len)
    return longest


def remove_outdated(folder: Path) -> None:
    """Delete an earlier plan's queries.csv, which would not match the other result files.

    A file of that name with another header is the user's own, and stays.
    """
    path = folder / FILE
    header = ",".join(QUERY_COLUMNS).encode() + b"\n"
    if path.is_file() and path.read_bytes().startswith(header):
        path.unlink(missing_ok=True)
