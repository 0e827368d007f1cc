"""Listing how each of a table's columns was taken, and finding the settings that change that."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from lsgc_cli.columns.left_out import LeftOut
from lsgc_cli.encoding.table import fitted_columns
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.worksheet.settings_resolution import COLUMN_KEYS
from lsgc_cli.worksheet.sheet import Worksheet

LEFT_OUT = "ignore"
"""The setting that leaves a column out. The other `COLUMN_KEYS` each name a kind of column."""


class ColumnUse(NamedTuple):
    """How one column is used. The page gets these fields by name."""

    name: str
    kind: str
    """A kind of column, or `LEFT_OUT`."""
    remark: str
    """How the column is encoded, or why it is left out."""


def column_uses(sheet: Worksheet) -> Iterator[ColumnUse]:
    """Yield the use of each column but the labels and lsgc's own, in the table's order."""
    fitted = fitted_columns(sheet.encoder)
    ignored = set(sheet.table.columns_named(sheet.settings.ignore))
    for name in sheet.table.content_columns:
        column = fitted.get(name)
        first_item = fitted.get(f"{name}[0]")  # A column of lists is split by position.
        if name in ignored:
            yield ColumnUse(name, LEFT_OUT, "as you asked")
        elif name in sheet.counters:
            yield ColumnUse(name, LEFT_OUT, "it counts the rows")
        elif isinstance(column, LeftOut):
            yield ColumnUse(name, LEFT_OUT, column.reason)
        elif column:
            heading, remark = column.describe()
            details = [heading.partition(", ")[2], remark]
            yield ColumnUse(name, column.kind, "; ".join(filter(None, details)))
        elif first_item:
            yield ColumnUse(name, first_item.kind, "a list, with a column for each position")
        else:
            yield ColumnUse(name, LEFT_OUT, "a table that is learnt from lacks it")


def settings_for(sheet: Worksheet, kinds: dict[str, str]) -> dict[str, Any]:
    """Return the changes to the settings that give some columns other kinds.

    `kinds` maps each of those columns to one of the `COLUMN_KEYS`. The rest stay as they are.
    """
    for name, kind in kinds.items():
        if name not in sheet.table.content_columns:
            raise unknown_name_error("column", name, sheet.table.content_columns)
        if kind not in COLUMN_KEYS:
            raise InputError(f"a column cannot be taken as {kind!r}")
    changes = {}
    for key in COLUMN_KEYS:
        current = sheet.table.columns_named(getattr(sheet.settings, key))
        kept = [name for name in current if name not in kinds]
        added = [name for name, kind in kinds.items() if kind == key]
        if kept + added != current:
            changes[key] = kept + added
    return changes
