"""A table's schema, which is the one place that decides what each column means."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from lsgc_cli.columns.base import Column, DecimalMark, Hints, Parsed
from lsgc_cli.columns.category import Boolean, Category
from lsgc_cli.columns.cells import (
    MEASUREMENT_GAPS,
    as_text,
    cell_error,
    filled_sample,
    without_gaps,
)
from lsgc_cli.columns.date import Date
from lsgc_cli.columns.decimal_mark import AMBIGUOUS, find_decimal_mark
from lsgc_cli.columns.detection import detect, holds_workbook_dates
from lsgc_cli.columns.left_out import LeftOut
from lsgc_cli.columns.number import Number
from lsgc_cli.columns.picture import Picture
from lsgc_cli.columns.text import Text
from lsgc_cli.columns.written_numbers import MARKS, WrittenNumbers
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.validation import validate

KINDS: dict[str, type[Column]] = {
    kind.kind: kind for kind in (Number, Date, Boolean, Category, Text, Picture)
}
"""The class for each kind of column, by the name that the settings give that kind."""
NAMED_KINDS = ("number", "date", "category", "text", "image")
"""The kinds that a user can give a column, each by a flag, a config key and a parameter."""

_MISFITS_NAMED = 3
"""The most cells that a warning about misfits quotes."""
_MAX_SAVED_CHARACTERS = 50_000
"""The most characters of column names in a saved schema.

It keeps the settings of a very wide table within the limit on the size of YAML files.
"""


@dataclass(frozen=True)
class Schema:
    """The `Column` that reads each column of a table, by the column's name."""

    columns: dict[Any, Column] = field(default_factory=dict)

    def names(self, *kinds: str) -> list[Any]:
        """Return the names of the columns of these kinds."""
        return [name for name, column in self.columns.items() if column.kind in kinds]

    def without(self, names: Iterable[Hashable]) -> "Schema":
        """Return a schema that lacks these columns."""
        names = set(names)
        return Schema({name: column for name, column in self.columns.items() if name not in names})

    @property
    def used(self) -> dict[Any, Column]:
        """The columns that are not left out."""
        return {
            name: column for name, column in self.columns.items() if not isinstance(column, LeftOut)
        }

    @property
    def decimal(self) -> DecimalMark | None:
        """The commonest decimal mark among the columns of numbers, or None if none has one."""
        numbers = [column for column in self.columns.values() if isinstance(column, Number)]
        marks = [column.decimal for column in numbers if column.decimal]
        return mode(marks) if marks else None

    def parse(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the values of the columns that are used. A cell that does not fit is refused."""
        values = {}
        for name, column in self.used.items():
            if name not in frame:
                raise InputError(f"the column {name!r} is missing")
            parsed = column.parse(frame[name])
            check_misfits(column, frame[name], parsed)
            values[name] = parsed.values.array
        return pd.DataFrame(values, frame.index, copy=False)

    def to_settings(self) -> list[dict[str, Any]]:
        """Return the schema as plain data, with one entry for all columns that are read alike.

        An entry looks like `{"kind": "number", "after": " kg", "columns": ["net", "gross"]}`.

        Columns that are left out are not saved, so they are detected afresh each time. Nor are the
        columns of a very wide table for which there is no room. Numbers without units are the first
        to be dropped.
        """
        entries: dict[Any, dict[str, Any]] = {}
        room = _MAX_SAVED_CHARACTERS
        bare_number = Number(self.decimal)
        bare_numbers_last = sorted(self.used.items(), key=lambda item: item[1] == bare_number)
        for name, column in bare_numbers_last:
            room -= len(repr(name))
            if room < 0:
                break
            saved = _saved_fields(column)
            entry = entries.setdefault(tuple(saved.items()), saved | {"columns": []})
            entry["columns"].append(name)
        return list(entries.values())

    @classmethod
    def from_settings(cls, entries: Any) -> "Schema":
        """Validate the entries that `to_settings` wrote, and return their schema."""
        columns: dict[Any, Column] = {}
        for entry in validate(list[dict[str, Any]], entries, "schema"):
            kind = str(entry.pop("kind", ""))
            if kind not in KINDS:
                raise unknown_name_error("kind of column", kind, KINDS)
            names = validate(list[str], entry.pop("columns", []), "schema.columns")
            columns |= dict.fromkeys(names, validate(KINDS[kind], entry, "schema"))
        return cls(columns)


class Inferred(NamedTuple):
    """The result of `infer_schema`."""

    schema: Schema
    values: pd.DataFrame
    """The parsed values of every column, including those that are left out."""
    warnings: list[str]


def infer_schema(
    cells: Mapping[Any, pd.Series],
    hints: Hints,
    known: Mapping[Any, Column] | None = None,
    more_cells: Mapping[Any, pd.Series] | None = None,
    tolerance: float = 0,
) -> Inferred:
    """Decide how to read each column, and read it.

    Parameters
    ----------
    cells : mapping
        The columns by name, all with one index.
    hints : Hints
        What the user and the file's format say about the cells.
    known : mapping
        Columns that are to be read as before. Only the decimal mark and the order of day and month
        can change, if the cells plainly have the other one.
    more_cells : mapping
        The same columns in another file, which will be read by this schema too. They help to tell
        categories from text and ids, and the order of day and month.
    tolerance : float
        The share of a column's filled cells that may be misfits. They become gaps, with a warning.
        If there are more, an error is raised.
    """
    more_cells = more_cells or {}
    known = {**dict(_numbers_in_other_file(cells, more_cells, hints)), **(known or {})}
    warnings = []

    # The columns of numbers are all found before any is read, since a file has one decimal mark.
    numbers = _find_numbers(cells, hints, known)
    earlier = Schema({name: known[name] for name in numbers if name in known}).decimal
    decimal = find_decimal_mark(numbers.values(), hints, earlier)
    if earlier and not hints.decimal:
        _refuse_new_marks(numbers, known, earlier)
        if decimal != earlier:
            warnings.append(f"its decimal mark is {decimal!r}, and not {earlier!r} as before")

    columns: dict[Any, Column] = {}
    values = {}
    for name, column_cells in cells.items():
        before = known.get(name)
        if name in numbers:
            written = numbers.pop(name)  # Each column's split cells are freed once it is read.
            number = _number_column(written, before, decimal, earlier, hints)
            columns[name] = number
            parsed = number.read(written)
            if number.decimal != decimal and name not in known:
                warnings.append(f"column {name!r} alone has the decimal mark {number.decimal!r}")
        else:
            columns[name] = _other_column(column_cells, more_cells.get(name), before, name, hints)
            parsed = columns[name].parse(column_cells)
            pa.default_memory_pool().release_unused()  # The copies of a long column would add up.
        if isinstance(before, Date) and before.order and not hints.dates:
            order = getattr(columns[name], "order", None)
            if order != before.order:
                warnings.append(f"column {name!r} is {order}, and not {before.order} as before")
        warnings += check_misfits(columns[name], column_cells, parsed, tolerance)
        values[name] = parsed.values.array
    index = next(iter(cells.values())).index if cells else None
    return Inferred(Schema(columns), pd.DataFrame(values, index, copy=False), warnings)


def check_misfits(
    column: Column, cells: pd.Series, parsed: Parsed, tolerance: float = 0
) -> list[str]:
    """Return a list with one warning about the cells that do not fit, or an empty list.

    Raise an error instead if the misfits exceed the share `tolerance` of the filled cells.
    """
    if not parsed.misfits.any():
        return []
    misfits = cells[parsed.misfits]
    n_filled = (without_gaps(cells, MEASUREMENT_GAPS) != "").sum()
    if len(misfits) > tolerance * n_filled:
        raise cell_error(cells, parsed.misfits, column.problem(misfits.iloc[0]))
    first = as_text(misfits.iloc[:_MISFITS_NAMED])
    named = ", ".join(f"{cell[:40]!r} in row {row}" for row, cell in first.items())
    more = f", and {len(misfits) - len(first)} more" if len(misfits) > len(first) else ""
    return [f"column {cells.name!r} holds {column.kind}s, so these count as gaps: {named}{more}"]


def _saved_fields(column: Column) -> dict[str, Any]:
    """Return a column's kind, and those of its saved fields that differ from their defaults."""
    saved: dict[str, Any] = {"kind": column.kind}
    for spec in fields(column):
        value = getattr(column, spec.name)
        if spec.metadata.get("saved", True) and value != spec.default:
            saved[spec.name] = value
    return saved


def _numbers_in_other_file(
    cells: Mapping[Any, pd.Series], more_cells: Mapping[Any, pd.Series], hints: Hints
) -> Iterator[tuple[Any, Number]]:
    """Yield the name and `Number` of each column that is empty but has numbers in `more_cells`."""
    for name in cells.keys() & (more_cells.keys() - hints.kinds.keys()):
        if filled_sample(cells[name], 10).empty and (written := Number.find(more_cells[name])):
            yield name, Number.with_units_of(written)


def _find_numbers(
    cells: Mapping[Any, pd.Series], hints: Hints, known: Mapping[Any, Column]
) -> dict[Any, WrittenNumbers]:
    """Return the split cells of each column that is known, named or detected to hold numbers."""
    numbers = {}
    for name, column_cells in cells.items():
        kind = known[name].kind if name in known else hints.kinds.get(name)
        if kind == Number.kind:
            numbers[name] = WrittenNumbers(column_cells)
        elif (
            kind is None
            and not holds_workbook_dates(column_cells)
            and (written := Number.find(column_cells))
        ):
            numbers[name] = written
    return numbers


def _number_column(
    written: WrittenNumbers,
    known: Column | None,
    decimal: DecimalMark | None,
    earlier: DecimalMark | None,
    hints: Hints,
) -> Number:
    """Return the `Number` that reads these cells, which is based on `known` if that is one.

    `decimal` is the file's decimal mark now, and `earlier` is the mark of the known columns.
    """
    if not isinstance(known, Number):
        column = Number.of(written, decimal, hints)
    elif known.decimal and decimal == earlier and not hints.decimal:
        column = known
        if not column.thousands and column.decimal not in written.bare:
            column.refuse_suspicious_thousands(written)
    else:
        column = known.with_decimal(decimal)
    return replace(column, in_workbook=hints.is_workbook)


def _refuse_new_marks(
    numbers: Mapping[Any, WrittenNumbers], known: Mapping[Any, Column], earlier: DecimalMark
) -> None:
    """Raise an error for a cell like "10,900" in a column that had no commas before.

    This applies only if no cell of the file shows the decimal mark, since a program of another
    country may then have rewritten 10.900. A file that stores numbers as numbers is exempt, because
    the cells that showed the mark have lost it there.
    """
    unexplained = []
    for name, written in numbers.items():
        shows_mark = any(written.votes[mark] for mark in MARKS)
        if shows_mark or not np.isnan(written.stored).all():
            return
        column = known.get(name)
        if (
            written.votes[None]
            and isinstance(column, Number)
            and not column.explains_ambiguous_cells(written, earlier)
        ):
            unexplained.append(written)
    if unexplained:
        raise cell_error(unexplained[0].cells, unexplained[0].ambiguous, AMBIGUOUS)


def _other_column(
    cells: pd.Series, more: pd.Series | None, known: Column | None, name: Hashable, hints: Hints
) -> Column:
    """Return the column that reads cells which are not numbers.

    Its kind is that of `known`, or else the one that the user named, or else the one that is
    detected. `more` holds the column's cells in another file, as further evidence.
    """
    if known is not None:
        return known.adapted(cells, hints)
    evidence = cells
    if more is not None:
        pair = [cells, more] if cells.dtype == more.dtype else [as_text(cells), as_text(more)]
        evidence = pd.concat(pair)
    if name in hints.kinds:
        return KINDS[hints.kinds[name]].infer(evidence, hints)
    return detect(evidence, hints)
