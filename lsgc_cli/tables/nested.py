"""Cells that hold objects or lists, as JSON and Parquet allow, made into plain columns."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lsgc_cli.columns.cells import as_text, folded, holds
from lsgc_cli.tables.limits import check_size
from lsgc_cli.tables.own_columns import GUESS
from lsgc_cli.tables.raw_table import RawTable


def flattened(grid: RawTable, ignored: Collection[str]) -> RawTable:
    """The grid with a column such as `data.text` for each key of an object.

    The columns that are `ignored` stay as they are.
    """
    if grid.form not in ("json", "parquet"):
        return grid
    ignored, taken = set(map(folded, ignored)), set(grid.header)
    header, columns, warnings, is_changed = [], [], list(grid.warnings), False
    for name, (_, column) in zip(grid.header, grid.cells.items(), strict=True):
        for leaf, cells in _leaves(grid, name, column, ignored):
            if leaf != name and leaf in taken:
                # lsgc has written labels from inside an object to a column of their own.
                warnings += _unused_labels(grid, leaf, cells)
                continue
            is_changed |= cells is not column
            header.append(leaf)
            columns.append(cells)
    if not is_changed:
        return replace(grid, warnings=warnings)
    frame = pd.DataFrame(dict(enumerate(columns)), grid.cells.index)
    return replace(grid, header=header, cells=frame, arrow=None, warnings=warnings)


def by_position(column: pd.Series) -> dict[str, pd.Series] | None:
    """A column for each position in its lists, or None unless they are alike and not empty."""
    try:
        lists = pa.table({"": pa.array(column)})[0]
        lengths = pc.list_value_length(lists).unique().to_pylist()
        items = pc.list_flatten(lists)
    except (pa.ArrowException, OverflowError):
        return None
    if len(lengths) != 1 or not lengths[0] or pa.types.is_nested(items.type):
        return None
    matrix = items.to_numpy().reshape(len(column), -1)
    names = [f"{column.name}[{at}]" for at in range(matrix.shape[1])]
    return dict(pd.DataFrame(matrix, column.index, names).infer_objects().items())


def _leaves(
    grid: RawTable, name: str, column: pd.Series, ignored: Collection[str]
) -> Iterator[tuple[str, pd.Series]]:
    """`pandas.json_normalize` would round long ids in a column with gaps."""
    is_nested = folded(name) not in ignored and holds(column, dict)
    objects = column.dropna().tolist() if is_nested else []
    if not any(objects) or not all(isinstance(cell, dict) for cell in objects):
        yield name, column
        return
    keys = dict.fromkeys(key for cell in objects for key in cell)
    check_size(grid.path, len(column) * (len(keys) + len(grid.header)))
    for key in keys:
        values = [cell.get(key) if isinstance(cell, dict) else None for cell in column.tolist()]
        yield from _leaves(grid, f"{name}.{key}", pd.Series(values, column.index, object), ignored)


def _unused_labels(grid: RawTable, name: str, inside: pd.Series) -> Iterator[str]:
    """A warning of the labels inside objects, where their own column has a blank or a guess."""

    def texts(cells: pd.Series) -> pd.Series:
        return as_text(cells.explode().groupby(level=0).first())

    typed, used = texts(inside), texts(grid.cells[grid.header.index(name)])
    guess = texts(grid.cells[grid.header.index(GUESS)]) if GUESS in grid.header else ""
    if (differs := (typed != "") & (typed != used) & ((used == "") | (used == guess))).any():
        yield (
            f"{differs.sum()} label(s) inside objects, as in row {differs.idxmax()}, differ from "
            f"the key {name!r} beside those. Only that key is used, so put new labels there"
        )
