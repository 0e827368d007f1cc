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
"""Matches an integer of up to 15 digits as Python writes it, such as "-12" but not "012"."""


def holds_lists(raw: RawTable, label: str) -> bool:
    """Return whether the column of labels holds lists."""
    return bool(_list_columns(raw, [label]))


def tag_format_of(raw: RawTable, label: str, layout: TableFormat) -> TagFormat | None:
    """Return how the labels hold tags, or None if they are not tags.

    They are tags if the user says so, or names a separator of tags, or if any list has several
    items. Only the labelling commands take labels for tags.
    """
    if not isinstance(layout, LabelledTableFormat) or layout.take_as not in (None, "tags"):
        return None
    columns = (raw.cells[at] for at in _list_columns(raw, [label]))
    has_several = any(any(_have_several_items(column)) for column in columns)
    if layout.take_as or layout.tag_separator or has_several:
        return TagFormat(layout.tag_separator or DEFAULT_SEPARATOR)
    return None


def empty_list_warnings(raw: RawTable, label: str) -> list[str]:
    """Return a list with a warning if some labels are empty lists and others are null.

    The file then seems to mean "no tag applies" by an empty list, but both count as no label.
    """
    for at in _list_columns(raw, [label]):
        column = raw.cells[at]
        n_empty = sum(isinstance(cell, list) and not cell for cell in column.tolist())
        if n_empty and column.isna().any():
            return [f'{n_empty} empty list(s) count as no label; for no tag, write ["{NO_TAG}"]']
    return []


def with_plain_labels(
    raw: RawTable, formats: Mapping[str, TagFormat | None], first: str
) -> RawTable:
    """Return the raw table with one plain value in place of each list of labels or guessed tags.

    `formats` has the `TagFormat` of each column of labels, or None if it holds no tags. `first`
    names the column of labels whose guesses are in `label_guess`.
    """
    changes = {}
    for label, tags in formats.items():
        guess = GUESS if folded(label) == folded(first) else OwnNames.further(label).guess
        for at in _list_columns(raw, [label, guess] if tags else [label]):
            changes[at] = as_labels(raw.cells[at].rename(raw.header[at]), tags)
    if not changes:
        return raw
    cells = pd.DataFrame(dict(raw.cells.items()) | changes)
    return replace(raw, cells=cells, arrow=None)


def as_labels(column: pd.Series, tags: TagFormat | None) -> pd.Series:
    """Return a column with one plain value in place of each list: ["a", "b"] becomes "a;b".

    An empty list is no label. Without `tags`, a list may have only one item.
    """
    if not holds(column, list):
        return column
    return _joined_tags(column, tags) if tags else _single_labels(column)


def as_lists(column: pd.Series, tags: TagFormat) -> pd.Series:
    """Return a column with a list of tags for each label, and None for a blank.

    Cells that are lists already keep their order. Parquet needs one type for all items, so they
    become text, unless some are integers and all can be.
    """

    def items_of(cell: Any) -> list[Any] | None:
        if isinstance(cell, list):
            return [item for item in cell if item is not None]
        text = cell_text(cell)
        if not tags.standard(text):
            return None
        return list(tags.split(text)) or [NO_TAG]

    lists = [items_of(cell) for cell in column.tolist()]
    all_items = [item for items in lists if items for item in items]
    has_integers = any(type(item) is int for item in all_items)
    can_be_integers = all(_WHOLE_NUMBER.fullmatch(cell_text(item)) for item in all_items)
    convert = int if has_integers and can_be_integers else cell_text
    typed = [None if items is None else [convert(item) for item in items] for items in lists]
    return pd.Series(typed, column.index, object)


def _list_columns(raw: RawTable, names: list[str]) -> list[int]:
    """Return the positions of the columns that have one of these names and hold lists."""
    wanted = set(map(folded, names))
    named = (at for at, name in enumerate(raw.header) if folded(name) in wanted)
    return [at for at in named if holds(raw.cells[at], list)]


def _have_several_items(column: pd.Series) -> list[bool]:
    return [isinstance(cell, list) and len(cell) > 1 for cell in column.tolist()]


def _single_labels(column: pd.Series) -> pd.Series:
    """Replace each list by its only item, or by None if it is empty. Refuse a longer list."""

    def single(cell: Any) -> Any:
        return next(iter(cell), None) if isinstance(cell, list) else cell

    have_several = _have_several_items(column)
    if any(have_several):
        problem = "is several labels, and a row can have only one, except under --as tags"
        raise cell_error(column, have_several, problem)
    return pd.Series(map(single, column.tolist()), column.index, object)


def _joined_tags(column: pd.Series, tags: TagFormat) -> pd.Series:
    """Join each list's items by the separator. Refuse an item that is nested or contains it."""
    lists = [cell if isinstance(cell, list) else [] for cell in column.tolist()]
    are_nested = [any(isinstance(item, list | dict) for item in items) for items in lists]
    if any(are_nested):
        raise cell_error(column, are_nested, "is no list of tags, each of which is a name")
    names_by_row = [[cell_text(item).strip() for item in items] for items in lists]
    have_separator = [any(tags.separator in name for name in names) for names in names_by_row]
    if any(have_separator):
        problem = f"has a tag with {tags.separator!r} in it; give another --tag-separator"
        raise cell_error(column, have_separator, problem)
    cells = [
        tags.separator.join(names) if isinstance(cell, list) else cell
        for cell, names in zip(column.tolist(), names_by_row, strict=True)
    ]
    return pd.Series(cells, column.index, object)
