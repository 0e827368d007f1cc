"""Finding the rows of one table in another."""

import os

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import as_text
from lsgc_cli.tables.keys import cell_hashes
from lsgc_cli.tables.pairing import pair_by_content
from lsgc_cli.tables.plausibility import counts_rows
from lsgc_cli.tables.table import Table

_SAME_WORK = 0.5
"""Two tables are of the same work if over this share of the smaller one's rows are in both."""
_CELLS_TRIED = 5


def match_rows(ours: Table, theirs: Table, their_keys: Array | None = None) -> Array:
    """For each of their rows, the position of the same row in ours, or -1.

    Rows are matched by key, and those that are left by their content in the columns that both
    tables have. `their_keys` stand in for those of that table.
    """
    paired = pd.Index(ours.keys).get_indexer(theirs.keys if their_keys is None else their_keys)
    if np.sum(paired >= 0) == min(len(ours.cells), len(paired)):
        return paired
    our_hashes, their_hashes = comparable_cells(ours, theirs)
    counters = {name for name in our_hashes if name in ours.cells and _counts(ours.cells[name])}
    return pair_by_content(our_hashes, their_hashes, paired, counters)


def shared_columns(ours: Table, theirs: Table) -> dict[str, str]:
    """Our name for each of their columns that we have too, though perhaps in another case."""
    in_both = {*ours.cells} & {*theirs.cells}
    only_theirs = {name.casefold(): name for name in theirs.cells if name not in in_both}
    shared = {}
    for name in ours.cells:
        other = name if name in in_both else only_theirs.pop(name.casefold(), None)
        if other is not None:
            shared[other] = name
    return shared


def rows_to_add(ours: Table, theirs: Table, cells: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """Some of their rows under our columns' names. `cells` are theirs, from `writers.cells_for`.

    They have their content and the labels that a person gave in other columns, and no guess.
    """
    cells = cells.iloc[rows]
    added = cells[[name for name in theirs.content_columns if name in cells]].astype(object)
    for name in {*theirs.guessed_columns} & {*cells} - {theirs.label}:
        added[name] = cells[name].astype(object).where(theirs.given_in(name)[rows] != "", None)
    return added.rename(columns=shared_columns(ours, theirs))


def comparable_cells(ours: Table, theirs: Table) -> tuple[dict[str, Array], dict[str, Array]]:
    """The `cell_hashes` of each table, in the shared columns that neither knows to hold labels."""
    tables = ours, theirs
    if (ours.is_folder or theirs.is_folder) and ours.has_files and theirs.has_files:
        paths = [table.files().map(os.path.realpath) for table in tables]
        return {"path": cell_hashes("path", paths[0])}, {"path": cell_hashes("path", paths[1])}
    hashes: tuple[dict[str, Array], dict[str, Array]] = {}, {}
    our_content, their_content = ({*t.content_columns} - {*t.label_columns} for t in tables)
    for other, name in shared_columns(ours, theirs).items():
        if name not in our_content or other not in their_content:
            continue
        # A spreadsheet respells amounts and dates, so those are compared by their values.
        columns = (ours, name), (theirs, other)
        kinds = {getattr(table.schema.columns.get(n), "kind", None) for table, n in columns}
        by_value = kinds in ({"number"}, {"date"})
        for (table, its_name), own in zip(columns, hashes, strict=True):
            own[name] = cell_hashes(name, (table.features if by_value else table.cells)[its_name])
    return hashes


def are_same_work(ours: Table, paired: Array) -> bool:
    return bool(np.sum(paired >= 0) > _SAME_WORK * min(len(ours.cells), len(paired)))


def _counts(cells: pd.Series) -> bool:
    if not as_text(cells.iloc[:_CELLS_TRIED]).str.isdecimal().all():
        return False
    numbers = pd.to_numeric(as_text(cells), "coerce").astype(float).dropna()
    return counts_rows(numbers.rename(cells.name))
