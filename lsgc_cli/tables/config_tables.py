"""Reading the small tables that a config names beside the data: links, splits and figures."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lsgc_cli.columns.cells import as_text, plain
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.raw_table import NoHeaderError
from lsgc_cli.tables.readers import read_raw_table

log = logging.getLogger(__name__)


def read_columns(
    path: Path, required: Sequence[str], optional: Sequence[str], allows_others: bool = False
) -> pd.DataFrame:
    """Return the named columns as text, without blank lines. The index holds each line's number.

    The names are in lower case, and match a header in any case. Each `required` column must be
    present and filled. A column that is neither `required` nor `optional` is refused or, with
    `allows_others`, left out with a warning.
    """
    no_header = InputError(f"{path}: its first line must name the columns {', '.join(required)}")
    try:
        raw = read_raw_table(path, TableFormat())
    except NoHeaderError:
        raise no_header from None
    names = [plain(name).lower() for name in raw.header]
    known = [*required, *optional]
    if not set(names) & set(known):
        raise no_header
    # A column without a name is ignored, since pandas writes its index so.
    if others := [name for name in names if name and name not in known]:
        if not allows_others:
            raise InputError(f"{path}: {unknown_name_error('column', others[0], known)}")
        log.warning("%s: only %s are read, and not %s", path, ", ".join(known), ", ".join(others))
    for name in known:
        if names.count(name) > 1 or (name in required and name not in names):
            raise InputError(f"{path}: it needs one column {name!r}")
    cells = pd.DataFrame(
        {name: as_text(raw.cells[at]) for at, name in enumerate(names) if name in known}
    )
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        raise InputError(f"{path}: no rows under the header")
    for name in required:
        refuse(path, cells[name] == "", f"{name} is empty")
    return cells


def refuse(path: Path, faulty: pd.Series, problem: str, values: pd.Series | None = None) -> None:
    """Raise an error that names the first line in the mask `faulty`, if there is any.

    If `values` is given, its entry for that line takes the place of "{}" in `problem`.
    """
    if not faulty.any():
        return
    line = faulty.idxmax()
    if values is not None:
        problem = problem.replace("{}", f"{values[line]!s:.40}")
    raise InputError(f"{path}, line {line}: {problem}")


def numbers(path: Path, column: pd.Series) -> pd.Series:
    """Parse a column of numbers with either decimal mark. An empty cell becomes NaN."""
    values = pd.to_numeric(column.str.replace(",", "."), errors="coerce").astype(float)
    refuse(path, (column != "") & ~np.isfinite(values), f"{column.name} {{}} is no number", column)
    return values


def positions(path: Path, column: pd.Series) -> pd.Series:
    """Parse a column of positions of rows, which count from 0.

    They are returned as floats, since some may be too large for an integer type.
    """
    values = numbers(path, column)
    problem = f"{column.name} {{}} is no position from 0"
    refuse(path, (values < 0) | (values % 1 != 0), problem, column)
    return values


def tidy_names(column: pd.Series) -> pd.Series:
    """Return names with "5" in place of "5.0" or "5,0", which a program may have written for it."""
    return column.str.replace(r"^(\d+)[.,]0*$", r"\1", regex=True)
