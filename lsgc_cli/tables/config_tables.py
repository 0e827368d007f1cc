"""The tables beside the data that a config names: links, splits and published figures."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lsgc_cli.columns.cells import as_text, plain
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.raw_table import NoHeaderError
from lsgc_cli.tables.readers import read_grid

log = logging.getLogger(__name__)


def read_columns(
    path: Path, required: Sequence[str], optional: Sequence[str], allows_others: bool = False
) -> pd.DataFrame:
    """The cells as text, without blank lines. The index holds each line's number.

    Any other column is refused or, with `allows_others`, left out with a warning.
    """
    no_header = InputError(f"{path}: its first line must name the columns {', '.join(required)}")
    try:
        grid = read_grid(path, TableFormat())
    except NoHeaderError:
        raise no_header from None
    names, known = [plain(name).lower() for name in grid.header], [*required, *optional]
    if not set(names) & set(known):
        raise no_header
    # An index that pandas wrote has no name.
    if others := [name for name in names if name and name not in known]:
        if not allows_others:
            raise InputError(f"{path}: {unknown('column', others[0], known)}")
        log.warning("%s: only %s are read, and not %s", path, ", ".join(known), ", ".join(others))
    for name in known:
        if names.count(name) > 1 or (name in required and name not in names):
            raise InputError(f"{path}: it needs one column {name!r}")
    cells = pd.DataFrame(
        {name: as_text(grid.cells[at]) for at, name in enumerate(names) if name in known}
    )
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        raise InputError(f"{path}: no rows under the header")
    for name in required:
        refuse(path, cells[name] == "", f"{name} is empty")
    return cells


def refuse(path: Path, faulty: pd.Series, problem: str, values: pd.Series | None = None) -> None:
    """Name the first faulty line. Its entry of `values` takes the place of {} in `problem`."""
    if faulty.any():
        line = faulty.idxmax()
        problem = problem if values is None else problem.replace("{}", f"{values[line]!s:.40}")
        raise InputError(f"{path}, line {line}: {problem}")


def numbers(path: Path, column: pd.Series) -> pd.Series:
    """With NaN for an empty cell."""
    values = pd.to_numeric(column.str.replace(",", "."), errors="coerce").astype(float)
    refuse(path, (column != "") & ~np.isfinite(values), f"{column.name} {{}} is no number", column)
    return values


def positions(path: Path, column: pd.Series) -> pd.Series:
    """Row numbers that count from 0. They are floats, since they may still be too large."""
    values = numbers(path, column)
    problem = f"{column.name} {{}} is no position from 0"
    refuse(path, (values < 0) | (values % 1 != 0), problem, column)
    return values


def tidy_names(column: pd.Series) -> pd.Series:
    """Names in which 5.0, as a program may have written it, is 5."""
    return column.str.replace(r"^(\d+)[.,]0*$", r"\1", regex=True)
