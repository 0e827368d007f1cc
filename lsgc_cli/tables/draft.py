"""A table that is about to be written: its cells, the changes, and the types that they may take."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from lsgc_cli.columns.cells import TEXT, as_text, cell_text, holds
from lsgc_cli.errors import first_few
from lsgc_cli.tables.label_lists import as_lists
from lsgc_cli.tables.own_columns import is_own
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.record_import import label_texts
from lsgc_cli.tables.table import Table, distinct_names
from lsgc_cli.tables.tags import TagFormat

_CHUNK_VALUES = 500_000
_SAFE_DIGITS = 15
"""A float64, and so a spreadsheet, keeps every number of no more digits than this."""


class RowChanges(NamedTuple):
    dropped: Sequence[int]
    """The numbers of rows."""
    added: pd.DataFrame
    """Cells by the name of their column. A column that the table lacks is passed over."""


@dataclass
class Draft:
    """A grid with some cells changed, and some columns added at the right."""

    grid: RawTable
    header: list[str]
    names: list[str] = field(default_factory=list)
    """The header as `Table` names its columns."""
    changes: dict[int, pd.Series] = field(default_factory=dict)
    """For a column's position, its new cells by row number. None empties a cell."""
    decimal: str | None = None
    quantities: set[int] = field(default_factory=set)
    """The positions of the columns in which a number's value matters, and not its spelling."""
    hidden: dict[int, bool] = field(default_factory=dict)
    """Columns to hide or to show again, where the format can."""
    dropped: list[int] | None = None
    """The numbers of the rows that were taken out, if any were taken out or added."""
    losses: dict[str, list[str]] = field(default_factory=dict)
    """What the output could not keep, and in which columns."""

    @classmethod
    def of(
        cls,
        table: Table,
        columns: Mapping[str, Any],
        keeps_nesting: bool = False,
        are_tags: bool = False,
    ) -> Self:
        """`keeps_nesting` says that the output can hold objects and lists, as the input may."""
        own = table.own.names
        grid = table.nested_grid if keeps_nesting else table.grid
        names = distinct_names(grid.header)
        added = [name for name in columns if name not in names]
        draft = cls(grid, [*grid.header, *added], [*names, *added], decimal=table.decimal)
        for name, values in columns.items():
            at, cells = draft.names.index(name), pd.Series(values, table.cells.index, object)
            if name in added and name in table.cells:  # The labels came from inside an object.
                cells = cells.where(cells.notna(), table.cells[name])
            cells = cells.dropna()
            if not all(isinstance(cell, str) for cell in cells):
                draft.quantities.add(at)
            elif name in (table.label, own.guess) and table.label in table.cells:
                cells = _as_in_column(cells, table.cells[table.label])
            cells = cells.mask(cells == "", None)
            if name == table.label and at in grid.cells and holds(grid.cells[at], list):
                # A label of tags becomes a list in `put_in_lists`.
                cells = cells.map(
                    lambda label: [] if label is None else label if are_tags else [label]
                )
            draft.changes[at] = cells
        numeric = {*table.schema.names("number"), *filter(is_own, draft.names)}
        numeric -= {table.label, table.key_column}
        numeric -= {name for name in filter(is_own, numeric) if name.endswith("_guess")}
        numeric -= {own.low, own.high} & {*table.names} - {*table.own.bounds}
        draft.quantities |= {at for at, name in enumerate(draft.names) if name in numeric}
        return draft

    def change_rows(self, changes: RowChanges) -> None:
        """Take rows out, and add others at the end."""
        grid, new = self.grid, changes.added
        is_kept = ~grid.cells.index.isin(changes.dropped)
        start = grid.cells.index.max() + 1
        numbers = pd.RangeIndex(start, start + len(new))
        arrow = grid.arrow
        if arrow is not None:
            positions = [*np.flatnonzero(is_kept).tolist(), *[None] * len(new)]
            arrow = arrow.take(pa.array(positions, pa.int64()))
        cells = grid.cells.astype(
            {at: object for at, c in grid.cells.items() if c.dtype.kind in "iub"}
        )
        cells = cells.reindex(grid.cells.index[is_kept].append(numbers))
        self.grid, self.dropped = replace(grid, cells=cells, arrow=arrow), list(changes.dropped)
        for at, name in enumerate(self.names):
            own = self.changes.get(at, pd.Series(dtype=object))
            own = own[~own.index.isin(changes.dropped)]
            if name in new and len(new):
                added = new[name].astype(object).set_axis(numbers)
                own = pd.concat([own, added[added.notna()]]) if len(own) else added[added.notna()]
            if len(own) or at in self.changes:
                self.changes[at] = own

    def put_in_lists(self, names: Collection[str], tags: TagFormat) -> None:
        """Make each label in these columns a list of its tags."""
        for at, name in enumerate(self.names):
            if name in names:
                self.changes[at] = as_lists(self.merged(at), tags)

    def lose(self, what: str, at: int | None = None) -> None:
        columns = self.losses.setdefault(what, [])
        if at is not None and repr(self.header[at]) not in columns:
            columns.append(repr(self.header[at]))

    def loss(self) -> str:
        """What could not be kept, in one line; or empty."""

        def where(columns: list[str]) -> str:
            return f" (in {first_few(columns, 3)})" if columns else ""

        return "; ".join(what + where(columns) for what, columns in self.losses.items())

    def distinct_names(self) -> list[str]:
        """The header, for a format in which no two columns may have one name."""
        first = {name: at for at, name in reversed(list(enumerate(self.header)))}
        names = [n if first[n] == at else f"{n}_{at + 1}" for at, n in enumerate(self.header)]
        if any(name and first[name] != at for at, name in enumerate(self.header)):
            self.lose("a column's name that repeats gets a number")
        return names

    def merged(self, at: int) -> pd.Series:
        """A column with its changes, each cell in the type that it has."""
        column = self.grid.cells.get(at, pd.Series(None, self.grid.cells.index, object))
        if at in self.changes:
            column = pd.Series(column.tolist(), column.index, object)
            column[self.changes[at].index] = self.changes[at]
        return column

    def printed(self, at: int) -> pd.Series:
        """A column as text."""

        def text(cell: Any) -> str:
            return (
                cell_text(cell).replace(".", mark) if isinstance(cell, float) else cell_text(cell)
            )

        column, mark = self.merged(at), self.decimal or "."
        if isinstance(column.dtype, pd.StringDtype):
            return column.fillna("")
        return pd.Series(map(text, column.tolist()), column.index, TEXT)

    def typed(self, at: int) -> pd.Series:
        """A column for a format that has types.

        A text file's column becomes numbers only if every cell reads back as it was typed. In a
        column of quantities, the value is enough.
        """
        if self.grid.form != "text" or (at in self.changes and holds(self.changes[at], list)):
            return self.merged(at)
        column, quantity = self.printed(at), at in self.quantities
        numbers = _as_numbers(as_text(column), (self.decimal or ".") if quantity else ".", quantity)
        if numbers is None:
            return column.mask(column == "", None)
        if as_text(column).str.contains(r"[.,]\d+0$|[eE]").any() and quantity:
            spelt = as_text(column).str.replace(",", ".").str.removesuffix(".0")
            if (spelt != as_text(numbers)).any():
                self.lose("numbers keep their values, but not spellings such as 1.50", at)
        return numbers


def rows_of(columns: list[pd.Series]) -> Iterator[tuple[Any, ...]]:
    """Only a chunk at a time is held as Python objects."""
    step = 1 + _CHUNK_VALUES // len(columns)
    for start in range(0, len(columns[0]), step):
        yield from zip(*(c.iloc[start : start + step].tolist() for c in columns), strict=True)


def _as_in_column(labels: pd.Series, column: pd.Series) -> pd.Series:
    """Labels in the type and the spelling that they have in a column."""
    first = column[~as_text(column).duplicated()][::-1]
    cells = [cell.strip() if isinstance(cell, str) else cell for cell in first.tolist()]
    known = dict(zip(label_texts(first), cells, strict=True))
    for new in set(labels) - set(known) if column.dtype.kind in "iuf" else ():
        if (number := _as_numbers(pd.Series([new], dtype=TEXT), ".", False)) is not None:
            known[new] = number.iloc[0]
    return pd.Series([label and known.get(label, label) for label in labels], labels.index, object)


def _as_numbers(text: pd.Series, decimal: str, by_value: bool) -> pd.Series | None:
    """The cells as numbers, if each keeps its spelling or, with `by_value`, its exact value."""
    digits = rf"-?(0|[1-9]\d{{0,{_SAFE_DIGITS - 1}}})"
    if not text.str.fullmatch(rf"({digits}([{decimal}]\d+)?([eE][+-]?\d\d?)?)?").all():
        return None
    whole = text.str.fullmatch(r"-?\d*").all()
    text = text.str.replace(",", ".")
    numbers = text.mask(text == "").astype("int64[pyarrow]" if whole else "float64[pyarrow]")
    if not by_value:
        return numbers if as_text(numbers).equals(text) else None
    long = text[text.str.len() > _SAFE_DIGITS]
    # Programs print a float with up to 17 digits, of which not all may be needed.
    exact = (
        Decimal(cell) in {Decimal(f"{float(cell):{form}}") for form in ("", ".17g")}
        for cell in long
    )
    return numbers if all(exact) else None
