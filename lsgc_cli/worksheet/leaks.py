"""Finding the columns that were filled in together with the labels.

A second coder's labels, or the outcome of a closed ticket, predict the given labels almost
perfectly, and so make validation look excellent. But they are empty wherever a guess is needed.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import without_gaps
from lsgc_cli.columns.left_out import ONLY_WHERE_LABELLED, LeftOut
from lsgc_cli.columns.schema import Schema
from lsgc_cli.errors import InputError
from lsgc_cli.tables.table import Table

_ROWS_COMPARED = 2000
"""The most rows that are looked at in each table, among those with a label and those without."""
_FEWEST_FILLED, _FEWEST_BLANK = 5, 5
"""A column must be filled on so many labelled rows, and so many rows must lack a label."""
_LOPSIDED = 10
"""Labelled rows must have the column at least this many times as often as the others."""
_NEARLY_ALL = 0.9
"""Unless this share of the labelled rows have it, that must also hold for the numbers of cells."""


def leave_out_leaks(tables: Sequence[Table]) -> None:
    """Take such columns out of the tables' schemas, unless the user has named their kind."""
    names = [name for name in tables[0].schema.used if name not in tables[0].named_kinds]
    labelled, blank = (
        pd.concat([_filled(table, names, (table.labels == "") == is_blank) for table in tables])
        for is_blank in (False, True)
    )
    if len(blank) < _FEWEST_BLANK:
        return
    n_labelled = sum(np.sum(table.labels != "") for table in tables)
    n_blank = sum(len(table.labels) for table in tables) - n_labelled
    share, blank_share = labelled.mean(), blank.mean()
    is_lopsided = (labelled.sum() >= _FEWEST_FILLED) & (share >= _LOPSIDED * blank_share)
    # People label a rare class more than its share, and so too a column that only that class has.
    is_confined = share * n_labelled >= _LOPSIDED * blank_share * n_blank
    is_leak = is_lopsided & (is_confined | (share >= _NEARLY_ALL))
    leaks = dict.fromkeys(is_leak.index[is_leak], LeftOut(ONLY_WHERE_LABELLED))
    if leaks and len(leaks) == len(tables[0].schema.used):
        raise InputError(
            f"{tables[0].path}: column {next(iter(leaks))!r} is {ONLY_WHERE_LABELLED}, and no "
            "other column is left from which to guess the rest"
        )
    for table in tables:
        table.schema = Schema(table.schema.columns | leaks)


def _filled(table: Table, names: list[str], among: Array) -> pd.DataFrame:
    """For a sample of the rows in a mask, which of these columns have a value."""
    rows = np.flatnonzero(among)
    values = table.features.iloc[rows[:: 1 + len(rows) // _ROWS_COMPARED]][names]
    filled = values.notna()
    for name in values.select_dtypes(exclude="number"):
        filled[name] = (without_gaps(values[name]) != "").astype(bool)
    return filled
