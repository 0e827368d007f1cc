"""Finding the columns that leak the labels, because they were filled in together with them.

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

# These limits were set by judgement and not tuned.
_MAX_SAMPLED_ROWS = 2000
"""The most labelled rows, and the most unlabelled rows, that are looked at in each table."""
_MIN_FILLED_CELLS = 5
"""A leaky column has a value on at least this many of the sampled labelled rows."""
_MIN_UNLABELLED_ROWS = 5
"""With fewer unlabelled rows than this, no column is taken for a leak."""
_LEAK_RATIO = 10
"""The share of filled cells is at least this many times as large on labelled rows as on others."""
_NEARLY_ALL = 0.9
"""Unless this share of labelled rows have a value, the ratio must hold for numbers of cells too."""


def leave_out_leaky_columns(tables: Sequence[Table]) -> None:
    """Mark the leaky columns as left out in every table's schema.

    A column stays if the user has named its kind. Raise an `InputError` if no column is left.
    """
    names = [name for name in tables[0].schema.used if name not in tables[0].named_kinds]
    on_labelled = pd.concat([_sample_filled(table, names, table.labels != "") for table in tables])
    on_blank = pd.concat([_sample_filled(table, names, table.labels == "") for table in tables])
    if len(on_blank) < _MIN_UNLABELLED_ROWS:
        return
    n_labelled = sum(np.sum(table.labels != "") for table in tables)
    n_blank = sum(len(table.labels) for table in tables) - n_labelled
    labelled_share = on_labelled.mean()
    blank_share = on_blank.mean()
    has_enough_cells = on_labelled.sum() >= _MIN_FILLED_CELLS
    has_higher_share = labelled_share >= _LEAK_RATIO * blank_share
    # Shares alone would mislead. People label a rare class more often than its share, and so a
    # column that only that class has would look like a leak.
    has_more_cells = labelled_share * n_labelled >= _LEAK_RATIO * blank_share * n_blank
    is_nearly_full = labelled_share >= _NEARLY_ALL
    is_leak = has_enough_cells & has_higher_share & (has_more_cells | is_nearly_full)
    leaks = dict.fromkeys(is_leak.index[is_leak], LeftOut(ONLY_WHERE_LABELLED))
    if leaks and len(leaks) == len(tables[0].schema.used):
        raise InputError(
            f"{tables[0].path}: column {next(iter(leaks))!r} is {ONLY_WHERE_LABELLED}, and no "
            "other column is left from which to guess the rest"
        )
    for table in tables:
        table.schema = Schema(table.schema.columns | leaks)


def _sample_filled(table: Table, names: list[str], among: Array) -> pd.DataFrame:
    """Return which of these columns have a value, on evenly spaced rows of the mask `among`."""
    rows = np.flatnonzero(among)
    stride = 1 + len(rows) // _MAX_SAMPLED_ROWS
    values = table.features.iloc[rows[::stride]][names]
    is_filled = values.notna()
    for name in values.select_dtypes(exclude="number"):
        is_filled[name] = (without_gaps(values[name]) != "").astype(bool)
    return is_filled
