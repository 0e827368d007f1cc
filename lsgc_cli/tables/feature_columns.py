"""Preparing the columns that may be features, before a schema parses them."""

import os
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from lsgc_cli.columns.base import Column, Hints
from lsgc_cli.columns.cells import holds
from lsgc_cli.columns.left_out import LeftOut
from lsgc_cli.columns.schema import Schema
from lsgc_cli.tables.nested import by_position


def feature_cells(
    cells: pd.DataFrame, skipped: Collection[str], named_kinds: Collection[str], folder: Path | None
) -> tuple[dict[str, pd.Series], dict[str, LeftOut]]:
    """Return the cells of the columns that are not `skipped`, and why any of them is unusable.

    A column of lists of one length is split into a column for each position, unless it is in
    `named_kinds`. `folder` is the table's path if the table is a folder. Its column `path` is then
    made absolute.
    """
    columns: dict[str, pd.Series] = {}
    unusable: dict[str, LeftOut] = {}
    for name, column in cells.items():
        if name in skipped:
            continue
        if folder is not None and name == "path":
            column = column.map(partial(os.path.join, os.path.abspath(folder))).astype(column.dtype)
            if name not in named_kinds:
                unusable[name] = LeftOut("text files")
        if name in named_kinds or not holds(column, list | dict | bytes):
            columns[name] = column
        elif positions := by_position(column):
            columns |= positions
        else:
            columns[name] = column
            unusable[name] = LeftOut("not plain")
    return columns, unusable


def known_columns(
    cells: Mapping[str, pd.Series], unusable: Mapping[str, LeftOut], saved: Schema, hints: Hints
) -> tuple[dict[str, Column], list[str]]:
    """Return the columns whose kind need not be detected, and warnings.

    Those are the `unusable` columns, and the columns of the `saved` schema. A saved column is
    dropped if the user now names another kind for it. It is also dropped, with a warning, if most
    of its cells no longer fit.
    """
    known: dict[str, Column] = {}
    warnings = []
    for name, column_cells in cells.items():
        column = saved.columns.get(name)
        if name in unusable:
            known[name] = unusable[name]
        elif column is None or hints.kinds.get(name, column.kind) != column.kind:
            continue
        elif column.suits(column_cells, hints):
            known[name] = column
        else:
            warnings.append(
                f"column {name!r} is no longer written as its settings say, and is read afresh"
            )
    return known, warnings
