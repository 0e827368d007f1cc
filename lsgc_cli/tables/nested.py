"""Turning cells that hold objects or lists, as JSON and Parquet allow, into plain columns."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lsgc_cli.columns.cells import as_text, folded, holds
from lsgc_cli.tables.limits import check_size
from lsgc_cli.tables.own_columns import GUESS
from lsgc_cli.tables.raw_table import RawTable


def flattened(raw: RawTable, ignored: Collection[str]) -> RawTable:
    """Return the raw table with a column such as `data.text` for each key of an object.

    The columns that are named in `ignored` stay as they are.
    """
    if raw.form not in ("json", "parquet"):
        return raw
    ignored = set(map(folded, ignored))
    taken = set(raw.header)
    header = []
    columns = []
    warnings = list(raw.warnings)
    is_changed = False
    for name, (_, column) in zip(raw.header, raw.cells.items(), strict=True):
        for leaf, cells in _leaves(raw, name, column, ignored):
            if leaf != name and leaf in taken:
                # lsgc has written labels from inside an object to a column of their own.
                warnings += _unused_label_warnings(raw, leaf, cells)
                continue
            if cells is not column:
                is_changed = True
            header.append(leaf)
            columns.append(cells)
    if not is_changed:
        return replace(raw, warnings=warnings)
    frame = pd.DataFrame(dict(enumerate(columns)), raw.cells.index)
    return replace(raw, header=header, cells=frame, arrow=None, warnings=warnings)


def by_position(column: pd.Series) -> dict[str, pd.Series] | None:
    """Split a column of lists into a column for each position, called `name[0]` and so on.

    The result is None unless all cells are flat lists of one length, which is not zero.
    """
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
    raw: RawTable, name: str, column: pd.Series, ignored: Collection[str]
) -> Iterator[tuple[str, pd.Series]]:
    """Yield the name and cells of each key below a column of objects, or else the column itself.

    `pandas.json_normalize` is not used, because it would round long ids in a column with gaps.
    """
    is_nested = folded(name) not in ignored and holds(column, dict)
    objects = column.dropna().tolist() if is_nested else []
    if not any(objects) or not all(isinstance(cell, dict) for cell in objects):
        yield name, column
        return
    keys = dict.fromkeys(key for cell in objects for key in cell)
    check_size(raw.path, len(column) * (len(keys) + len(raw.header)))
    for key in keys:
        values = [cell.get(key) if isinstance(cell, dict) else None for cell in column.tolist()]
        yield from _leaves(raw, f"{name}.{key}", pd.Series(values, column.index, object), ignored)


def _unused_label_warnings(raw: RawTable, name: str, inside: pd.Series) -> Iterator[str]:
    """Yield a warning if labels were typed inside objects, where they are no longer read.

    `name` is a column such as `meta.label`, which lsgc wrote and now reads. `inside` holds the
    labels in the objects that it came from. They matter where that column has a blank or a guess.
    """

    def first_items(cells: pd.Series) -> pd.Series:
        return as_text(cells.explode().groupby(level=0).first())

    typed = first_items(inside)
    used = first_items(raw.cells[raw.header.index(name)])
    guess = first_items(raw.cells[raw.header.index(GUESS)]) if GUESS in raw.header else ""
    differs = (typed != "") & (typed != used) & ((used == "") | (used == guess))
    if differs.any():
        yield (
            f"{differs.sum()} label(s) inside objects, as in row {differs.idxmax()}, differ from "
            f"the key {name!r} beside those. Only that key is used, so put new labels there"
        )
