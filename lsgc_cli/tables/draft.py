"""A table that is about to be written: its cells, the changes to them, and their types."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from lsgc_cli.columns.cells import TEXT, as_text, cell_text, holds
from lsgc_cli.errors import first_few
from lsgc_cli.tables.column_names import distinct_names
from lsgc_cli.tables.label_lists import as_lists
from lsgc_cli.tables.own_columns import is_own
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.record_import import label_texts
from lsgc_cli.tables.table import Table
from lsgc_cli.tables.tags import TagFormat

_CHUNK_CELLS = 500_000
"""The number of cells that are held as Python objects at a time, which bounds the memory."""
_SAFE_DIGITS = 15
"""A float64, and so a spreadsheet, keeps every number of up to this many digits exactly."""


class RowChanges(NamedTuple):
    """Rows to take out of a table, and rows to add at its end."""

    dropped: Sequence[int]
    """The numbers of the rows to take out."""
    added: pd.DataFrame
    """The cells of the new rows, by their columns' names. A column that the table lacks is ignored.
    """


@dataclass
class Draft:
    """A raw table with some cells changed, and some columns added at the right.

    Columns are identified by their positions in `header`, which the methods call `at`. The writers
    also note here what their format could not keep.
    """

    raw: RawTable
    header: list[str]
    """The header of `raw`, followed by the names of the added columns."""
    names: list[str] = field(default_factory=list)
    """The same columns under the distinct names that `Table` gives them."""
    changes: dict[int, pd.Series] = field(default_factory=dict)
    """For a column's position, its new cells by row number. None empties a cell."""
    decimal: str | None = None
    """The decimal mark with which floats are written as text. None means a point."""
    quantities: set[int] = field(default_factory=set)
    """The positions of the columns in which a number's value matters, and not its spelling."""
    hidden: dict[int, bool] = field(default_factory=dict)
    """For a column's position, whether to hide it or to show it again, where the format can."""
    dropped: list[int] | None = None
    """The numbers of the rows that were taken out, or None if `change_rows` was never called."""
    losses: dict[str, list[str]] = field(default_factory=dict)
    """Each thing that the output could not keep, with the quoted names of the affected columns."""

    @classmethod
    def of(
        cls,
        table: Table,
        columns: Mapping[str, Any],
        keeps_nesting: bool = False,
        are_tags: bool = False,
    ) -> Self:
        """Return the draft of a table with new values in some columns.

        `columns` is as for `write_table`. `keeps_nesting` says that the output can hold objects and
        lists, as the input may. `are_tags` says that each label is a set of tags.
        """
        raw = table.nested_raw if keeps_nesting else table.raw
        names = distinct_names(raw.header)
        added = [name for name in columns if name not in names]
        draft = cls(raw, [*raw.header, *added], [*names, *added], decimal=table.decimal)
        for name, values in columns.items():
            at = draft.names.index(name)
            cells = pd.Series(values, table.cells.index, object)
            if name in added and name in table.cells:  # The labels came from inside an object.
                cells = cells.where(cells.notna(), table.cells[name])
            cells = cells.dropna()
            if not all(isinstance(cell, str) for cell in cells):
                draft.quantities.add(at)
            elif (
                name in (table.label, table.record_columns.names.guess)
                and table.label in table.cells
            ):
                cells = _spelt_as_in_column(cells, table.cells[table.label])
            cells = cells.mask(cells == "", None)
            if name == table.label and at in raw.cells and holds(raw.cells[at], list):
                cells = cells.map(partial(_among_lists, are_tags=are_tags))
            draft.changes[at] = cells
        quantities = _quantity_columns(table, draft.names)
        draft.quantities |= {at for at, name in enumerate(draft.names) if name in quantities}
        return draft

    def change_rows(self, changes: RowChanges) -> None:
        """Take rows out, and add others at the end."""
        start = self.raw.cells.index.max() + 1
        new_numbers = pd.RangeIndex(start, start + len(changes.added))
        self.raw = _with_rows_changed(self.raw, changes.dropped, new_numbers)
        self.dropped = list(changes.dropped)
        # The new rows are empty in `raw`, so their cells are entered as changes.
        for at, name in enumerate(self.names):
            changed = self.changes.get(at, pd.Series(dtype=object))
            changed = changed[~changed.index.isin(changes.dropped)]
            if name in changes.added and len(new_numbers):
                added = changes.added[name].astype(object).set_axis(new_numbers)
                added = added[added.notna()]
                changed = pd.concat([changed, added]) if len(changed) else added
            if len(changed) or at in self.changes:
                self.changes[at] = changed

    def put_in_lists(self, names: Collection[str], tags: TagFormat) -> None:
        """Make each label in these columns a list of its tags."""
        for at, name in enumerate(self.names):
            if name in names:
                self.changes[at] = as_lists(self.merged(at), tags)

    def note_loss(self, what: str, at: int | None = None) -> None:
        """Note something that the output cannot keep, and the column that it concerns, if any."""
        columns = self.losses.setdefault(what, [])
        if at is not None and repr(self.header[at]) not in columns:
            columns.append(repr(self.header[at]))

    def describe_losses(self) -> str:
        """Return one line on all that could not be kept, or "" if nothing was lost."""

        def where(columns: list[str]) -> str:
            return f" (in {first_few(columns, 3)})" if columns else ""

        return "; ".join(what + where(columns) for what, columns in self.losses.items())

    def unique_header(self) -> list[str]:
        """Return the header for a format in which no two columns may have the same name.

        A name that repeats gets its column's number, so "a", "b", "a" becomes "a", "b", "a_3".
        """
        names = []
        seen = set()
        for at, name in enumerate(self.header):
            names.append(f"{name}_{at + 1}" if name in seen else name)
            if name and name in seen:
                self.note_loss("a column's name that repeats gets a number")
            seen.add(name)
        return names

    def merged(self, at: int) -> pd.Series:
        """Return a column with its changes applied. Each cell keeps the type that it has."""
        column = self.raw.cells.get(at, pd.Series(None, self.raw.cells.index, object))
        if at in self.changes:
            column = pd.Series(column.tolist(), column.index, object)
            column[self.changes[at].index] = self.changes[at]
        return column

    def as_text_column(self, at: int) -> pd.Series:
        """Return a column, with its changes, for a text file. Floats get the decimal mark."""
        column = self.merged(at)
        if isinstance(column.dtype, pd.StringDtype):
            return column.fillna("")
        mark = self.decimal or "."

        def to_text(cell: Any) -> str:
            text = cell_text(cell)
            return text.replace(".", mark) if isinstance(cell, float) else text

        return pd.Series(map(to_text, column.tolist()), column.index, TEXT)

    def as_typed_column(self, at: int) -> pd.Series:
        """Return a column, with its changes, for a format whose cells have types.

        A text file's column becomes numbers only if every cell reads back as it was written, so
        "007" stays text. In one of the `quantities` it is enough that each value is kept.
        """
        if self.raw.form != "text" or (at in self.changes and holds(self.changes[at], list)):
            return self.merged(at)
        column = self.as_text_column(at)
        text = as_text(column)
        is_quantity = at in self.quantities
        decimal = self.decimal if is_quantity and self.decimal else "."
        numbers = _as_numbers(text, decimal, by_value=is_quantity)
        if numbers is None:
            return column.mask(column == "", None)
        # The pattern finds a fraction that ends in a zero, as in "1.50", or an exponent.
        if is_quantity and text.str.contains(r"[.,]\d+0$|[eE]").any():
            spellings = text.str.replace(",", ".").str.removesuffix(".0")
            if (spellings != as_text(numbers)).any():
                self.note_loss("numbers keep their values, but not spellings such as 1.50", at)
        return numbers


def rows_of(columns: list[pd.Series]) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of these columns, with only a chunk at a time held as Python objects."""
    step = 1 + _CHUNK_CELLS // len(columns)
    for start in range(0, len(columns[0]), step):
        chunks = [column.iloc[start : start + step].tolist() for column in columns]
        yield from zip(*chunks, strict=True)


def _among_lists(label: Any, are_tags: bool) -> Any:
    """Return a new label as a cell of a column of lists. None, for no label, becomes []."""
    if label is None:
        return []
    return label if are_tags else [label]  # Tags become a list later, in `put_in_lists`.


def _quantity_columns(table: Table, names: list[str]) -> set[str]:
    """Return the features that are numbers, and those of `names` in which lsgc keeps numbers."""
    quantities = {*table.schema.names("number"), *filter(is_own, names)}
    guesses = {name for name in quantities if is_own(name) and name.endswith("_guess")}
    # A user's column may have the name of an interval's end without being one.
    bound_names = {table.record_columns.names.low, table.record_columns.names.high}
    lookalikes = (bound_names & set(table.names)) - set(table.record_columns.bounds)
    return quantities - {table.label, table.key_column} - guesses - lookalikes


def _with_rows_changed(raw: RawTable, dropped: Sequence[int], added: pd.Index) -> RawTable:
    """Return a raw table without the `dropped` rows, and with empty rows of the `added` numbers."""
    is_kept = ~raw.cells.index.isin(dropped)
    arrow = raw.arrow
    if arrow is not None:
        positions = [*np.flatnonzero(is_kept).tolist(), *[None] * len(added)]
        arrow = arrow.take(pa.array(positions, pa.int64()))
    # Integers and booleans become objects, since the gaps of the new rows would change their type.
    as_objects = {at: object for at, column in raw.cells.items() if column.dtype.kind in "iub"}
    cells = raw.cells.astype(as_objects).reindex(raw.cells.index[is_kept].append(added))
    return replace(raw, cells=cells, arrow=arrow)


def _spelt_as_in_column(labels: pd.Series, column: pd.Series) -> pd.Series:
    """Return labels, which are text, in the type and the spelling that they have in a column.

    For example, "3" becomes the integer 3 in a column of integers.
    """
    # These are reversed so that, of two spellings of one label, the first is left in the dict.
    distinct = column[~as_text(column).duplicated()][::-1]
    cells = [cell.strip() if isinstance(cell, str) else cell for cell in distinct.tolist()]
    cell_of = dict(zip(label_texts(distinct), cells, strict=True))
    if column.dtype.kind in "iuf":
        for label in set(labels) - set(cell_of):
            number = _as_numbers(pd.Series([label], dtype=TEXT), ".", by_value=False)
            if number is not None:
                cell_of[label] = number.iloc[0]
    spelt = [cell_of.get(label, label) if label else label for label in labels]
    return pd.Series(spelt, labels.index, object)


def _as_numbers(text: pd.Series, decimal: str, by_value: bool) -> pd.Series | None:
    """Return the cells as numbers if nothing is lost by that, and otherwise None.

    Each cell must keep its spelling or, with `by_value`, only its exact value.
    """
    # A cell is empty, or is a number such as "-12.5e3", without leading zeros or too many digits.
    whole_part = rf"-?(0|[1-9]\d{{0,{_SAFE_DIGITS - 1}}})"
    if not text.str.fullmatch(rf"({whole_part}([{decimal}]\d+)?([eE][+-]?\d\d?)?)?").all():
        return None
    are_whole = text.str.fullmatch(r"-?\d*").all()
    text = text.str.replace(",", ".")
    numbers = text.mask(text == "").astype("int64[pyarrow]" if are_whole else "float64[pyarrow]")
    if not by_value:
        return numbers if as_text(numbers).equals(text) else None
    long_cells = text[text.str.len() > _SAFE_DIGITS]
    return numbers if all(map(_is_printed_float, long_cells)) else None


def _is_printed_float(text: str) -> bool:
    """Return whether a number is a float64, printed in its shortest form or to 17 digits."""
    value = float(text)
    return Decimal(text) in (Decimal(repr(value)), Decimal(f"{value:.17g}"))
