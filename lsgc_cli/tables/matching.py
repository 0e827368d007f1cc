"""Finding the rows of one table, called `theirs`, in another, called `ours`."""

import os

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import as_text
from lsgc_cli.tables.keys import cell_hashes
from lsgc_cli.tables.pairing import pair_by_content
from lsgc_cli.tables.plausibility import counts_rows
from lsgc_cli.tables.table import Table

_MIN_SHARED_ROWS = 0.5
"""Two tables are versions of one work if over this share of the smaller one's rows are in both."""
_CELLS_TRIED = 5
"""The number of cells that must be whole numbers before a column is parsed as a counter."""


def match_rows(ours: Table, theirs: Table, their_keys: Array | None = None) -> Array:
    """Return, for each of their rows, the position of the same row in our table, or -1.

    Rows are matched by key. Those that remain are matched by their content in the columns that both
    tables have. `their_keys`, if given, are used in place of `theirs.keys`.
    """
    paired = pd.Index(ours.keys).get_indexer(theirs.keys if their_keys is None else their_keys)
    if np.sum(paired >= 0) == min(len(ours.cells), len(paired)):
        return paired
    our_hashes, their_hashes = comparable_cells(ours, theirs)
    counters = {name for name in our_hashes if name in ours.cells and _is_counter(ours.cells[name])}
    return pair_by_content(our_hashes, their_hashes, paired, counters)


def shared_columns(ours: Table, theirs: Table) -> dict[str, str]:
    """Map their name for each column that both tables have to ours, which may differ in case."""
    in_both = {*ours.cells} & {*theirs.cells}
    only_theirs = {name.casefold(): name for name in theirs.cells if name not in in_both}
    shared = {}
    for name in ours.cells:
        other = name if name in in_both else only_theirs.pop(name.casefold(), None)
        if other is not None:
            shared[other] = name
    return shared


def rows_to_add(ours: Table, theirs: Table, cells: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """Return their rows at the positions `rows`, under the names of our columns.

    `cells` holds all their cells, from `writers.cells_for`. The result has the columns of content,
    and the labels that a person gave in the other columns of labels. It has no guess.
    """
    cells = cells.iloc[rows]
    added = cells[[name for name in theirs.content_columns if name in cells]].astype(object)
    for name in set(theirs.guessed_columns) & (set(cells) - {theirs.label}):
        added[name] = cells[name].astype(object).where(theirs.given_in(name)[rows] != "", None)
    return added.rename(columns=shared_columns(ours, theirs))


def comparable_cells(ours: Table, theirs: Table) -> tuple[dict[str, Array], dict[str, Array]]:
    """Return the `cell_hashes` of our table and of theirs, both by our names for the columns.

    These are the shared columns that neither table knows to hold labels. If one table is a folder
    and both have files, only the real paths of the files are compared.
    """
    if (ours.is_folder or theirs.is_folder) and ours.has_files and theirs.has_files:
        return _path_hashes(ours), _path_hashes(theirs)
    our_content = set(ours.content_columns) - set(ours.label_columns)
    their_content = set(theirs.content_columns) - set(theirs.label_columns)
    our_hashes = {}
    their_hashes = {}
    for their_name, name in shared_columns(ours, theirs).items():
        if name not in our_content or their_name not in their_content:
            continue
        # A spreadsheet respells amounts and dates, so those are compared by their values.
        kind = _kind_of(ours, name)
        if kind in ("number", "date") and kind == _kind_of(theirs, their_name):
            our_cells, their_cells = ours.features[name], theirs.features[their_name]
        else:
            our_cells, their_cells = ours.cells[name], theirs.cells[their_name]
        our_hashes[name] = cell_hashes(name, our_cells)
        their_hashes[name] = cell_hashes(name, their_cells)
    return our_hashes, their_hashes


def are_same_work(ours: Table, paired: Array) -> bool:
    """Return whether most rows of the smaller table are matched. `paired` is from `match_rows`."""
    return bool(np.sum(paired >= 0) > _MIN_SHARED_ROWS * min(len(ours.cells), len(paired)))


def _path_hashes(table: Table) -> dict[str, Array]:
    return {"path": cell_hashes("path", table.files().map(os.path.realpath))}


def _kind_of(table: Table, name: str) -> str | None:
    """Return the kind of a column, or None if it is not in the table's schema."""
    column = table.schema.columns.get(name)
    return None if column is None else column.kind


def _is_counter(cells: pd.Series) -> bool:
    """Return whether a column only numbers the rows, or holds numbers that are called an id."""
    if not as_text(cells.iloc[:_CELLS_TRIED]).str.isdecimal().all():
        return False
    numbers = pd.to_numeric(as_text(cells), "coerce").astype(float).dropna()
    return counts_rows(numbers.rename(cells.name))
