"""Labels that JSON and Parquet hold as lists: reading them as text, and writing them back."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from lsgc_cli.columns.cells import cell_error, cell_text, folded, holds
from lsgc_cli.tables.layout import LabelledTableFormat, TableFormat
from lsgc_cli.tables.own_columns import GUESS, OwnNames
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.tags import DEFAULT_SEPARATOR, NO_TAG, TagFormat

_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}")


def holds_lists(grid: RawTable, label: str) -> bool:
    """Whether the column of labels holds lists."""
    return bool(_list_columns(grid, [label]))


def tag_format_of(grid: RawTable, label: str, layout: TableFormat) -> TagFormat | None:
    """How the labels hold tags, if the user says that they do, or some list has several items."""
    if not isinstance(layout, LabelledTableFormat) or layout.take_as not in (None, "tags"):
        return None
    has_several = any(any(_are_several(grid.cells[at])) for at in _list_columns(grid, [label]))
    if layout.take_as or layout.tag_separator or has_several:
        return TagFormat(layout.tag_separator or DEFAULT_SEPARATOR)
    return None


def empty_list_warnings(grid: RawTable, label: str) -> list[str]:
    """A warning if some rows have an empty list and others nothing, as if the two differed."""
    for at in _list_columns(grid, [label]):
        column = grid.cells[at]
        n_empty = sum(isinstance(cell, list) and not cell for cell in column.tolist())
        if n_empty and column.isna().any():
            return [f'{n_empty} empty list(s) count as no label; for no tag, write ["{NO_TAG}"]']
    return []


def with_plain_labels(
    grid: RawTable, formats: Mapping[str, TagFormat | None], first: str
) -> RawTable:
    """The grid with one plain value in place of each list of labels, or of guessed tags.

    `formats` says for each column of labels how it holds tags, if it does. The guesses of the
    column `first` are in `label_guess`.
    """
    changes = {}
    for label, tags in formats.items():
        guess = GUESS if folded(label) == folded(first) else OwnNames.further(label).guess
        for at in _list_columns(grid, [label, guess] if tags else [label]):
            changes[at] = as_labels(grid.cells[at].rename(grid.header[at]), tags)
    if not changes:
        return grid
    cells = pd.DataFrame(dict(grid.cells.items()) | changes)
    return replace(grid, cells=cells, arrow=None)


def as_labels(column: pd.Series, tags: TagFormat | None) -> pd.Series:
    """A column with one plain value in place of each list.

    An empty list is no label. Without `tags`, a list may have only one item.
    """
    if not holds(column, list):
        return column
    return _joined(column, tags) if tags else _single_labels(column)


def as_lists(column: pd.Series, tags: TagFormat) -> pd.Series:
    """A column with a list for each label in it. Lists that it has already keep their order.

    Parquet needs one type for all items. They stay whole numbers if some are, and all can be.
    """

    def items_of(cell: Any) -> list[Any] | None:
        if isinstance(cell, list):
            return cell
        text = cell_text(cell)
        return list(tags.split(text) or [NO_TAG]) if tags.standard(text) else None

    lists = [items_of(cell) for cell in column.tolist()]
    items = [item for each in lists for item in each or () if item is not None]
    are_numbers = any(type(item) is int for item in items)
    are_numbers &= all(_WHOLE_NUMBER.fullmatch(cell_text(item)) for item in items)
    convert = int if are_numbers else cell_text
    typed = [each and [convert(item) for item in each if item is not None] for each in lists]
    return pd.Series(typed, column.index, object)


def _list_columns(grid: RawTable, names: list[str]) -> list[int]:
    """The positions of those of these columns that hold lists."""
    wanted = set(map(folded, names))
    named = (at for at, name in enumerate(grid.header) if folded(name) in wanted)
    return [at for at in named if holds(grid.cells[at], list)]


def _are_several(column: pd.Series) -> list[bool]:
    return [isinstance(cell, list) and len(cell) > 1 for cell in column.tolist()]


def _single_labels(column: pd.Series) -> pd.Series:
    def single(cell: Any) -> Any:
        return next(iter(cell), None) if isinstance(cell, list) else cell

    if any(several := _are_several(column)):
        raise cell_error(
            column,
            several,
            "is several labels, and a row can have only one, except under --as tags",
        )
    return pd.Series(map(single, column.tolist()), column.index, object)


def _joined(column: pd.Series, tags: TagFormat) -> pd.Series:
    lists = [cell if isinstance(cell, list) else [] for cell in column.tolist()]
    are_nested = [any(isinstance(item, list | dict) for item in items) for items in lists]
    if any(are_nested):
        raise cell_error(column, are_nested, "is no list of tags, each of which is a name")
    texts = [[cell_text(item).strip() for item in items] for items in lists]
    have_separator = [any(tags.separator in text for text in each) for each in texts]
    if any(have_separator):
        problem = f"has a tag with {tags.separator!r} in it; give another --tag-separator"
        raise cell_error(column, have_separator, problem)
    cells = [
        tags.separator.join(each) if isinstance(cell, list) else cell
        for cell, each in zip(column.tolist(), texts, strict=True)
    ]
    return pd.Series(cells, column.index, object)
