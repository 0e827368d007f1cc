"""queries.csv: the rows whose labels each method bought, in order."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from lsgc_cli.experiment.units import Unit
from lsgc_cli.result_files import QUERY_COLUMNS

FILE = "queries.csv"


def table_of(bought: Iterable[tuple[Unit, list[int]]]) -> pd.DataFrame:
    """Each method's and seed's longest sequence. Those of its smaller budgets are its start."""
    longest: dict[tuple[str, int], list[int]] = {}
    for unit, rows in bought:
        key = unit.method, unit.seed
        longest[key] = max(longest.get(key, []), rows, key=len)
    lines = [(*key, order, row) for key, rows in longest.items() for order, row in enumerate(rows)]
    return pd.DataFrame(lines, columns=QUERY_COLUMNS)


def remove_outdated(folder: Path) -> None:
    """An earlier plan's file would not match the table. A user's own is known by its header."""
    path, header = folder / FILE, ",".join(QUERY_COLUMNS).encode() + b"\n"
    if path.is_file() and path.read_bytes().startswith(header):
        path.unlink(missing_ok=True)
