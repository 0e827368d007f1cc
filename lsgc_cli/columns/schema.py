"""A table's schema: the one place where it is decided what each column means."""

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
from lsgc_cli.columns.decimal_mark import AMBIGUOUS, decimal_mark
from lsgc_cli.columns.detection import detect, is_dated
from lsgc_cli.columns.left_out import LeftOut
from lsgc_cli.columns.number import Number
from lsgc_cli.columns.picture import Picture
from lsgc_cli.columns.text import Text
from lsgc_cli.columns.written_numbers import MARKS, WrittenNumbers
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.schema import validate

KINDS: dict[str, type[Column]] = {
    kind.kind: kind for kind in (Number, Date, Boolean, Category, Text, Picture)
}
NAMED_KINDS = ("number", "date", "category", "text", "image")
"""The kinds that a user can give a column, each by a flag, a config key and a parameter."""

_MISFITS_NAMED = 3
_MOST_SAVED_CHARACTERS = 50_000
"""Of columns' names. It keeps the settings of a very wide table within the limit on YAML files."""


@dataclass(frozen=True)
class Schema:
    """How each column of a table is read, by the column's name."""

    columns: dict[Any, Column] = field(default_factory=dict)

    def names(self, *kinds: str) -> list[Any]:
        """The columns of these kinds."""
        return [name for name, column in self.columns.items() if column.kind in kinds]

    def without(self, names: Iterable[Hashable]) -> "Schema":
        names = set(names)
        return Schema({name: each for name, each in self.columns.items() if name not in names})

    @property
    def used(self) -> dict[Any, Column]:
        """The columns that are not left out."""
        return {name: each for name, each in self.columns.items() if not isinstance(each, LeftOut)}

    @property
    def decimal(self) -> DecimalMark | None:
        """The decimal mark of most columns of numbers, if any shows one."""
        marks = [c.decimal for c in self.columns.values() if isinstance(c, Number) and c.decimal]
        return mode(marks) if marks else None

    def parse(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The values of the columns that are used. A cell that does not fit is refused."""
        values = {}
        for name, column in self.used.items():
            if name not in frame:
                raise InputError(f"the column {name!r} is missing")
            parsed = column.parse(frame[name])
            check_misfits(column, frame[name], parsed)
            values[name] = parsed.values.array
        return pd.DataFrame(values, frame.index, copy=False)

    def to_settings(self) -> list[dict[str, Any]]:
        """Plain values, with one entry for all columns that are read alike.

        Columns that are left out are judged afresh each time. So are those of a very wide table
        that there is no room for, which are bare numbers as far as possible.
        """
        entries: dict[Any, dict[str, Any]] = {}
        room, bare = _MOST_SAVED_CHARACTERS, Number(self.decimal)
        for name, column in sorted(self.used.items(), key=lambda pair: pair[1] == bare):
            if (room := room - len(repr(name))) < 0:
                break
            entry = {"kind": column.kind} | {
                each.name: getattr(column, each.name)
                for each in fields(column)
                if each.metadata.get("saved", True) and getattr(column, each.name) != each.default
            }
            entries.setdefault(tuple(entry.items()), entry | {"columns": []})["columns"].append(
                name
            )
        return list(entries.values())

    @classmethod
    def from_settings(cls, entries: Any) -> "Schema":
        columns: dict[Any, Column] = {}
        for entry in validate(list[dict[str, Any]], entries, "schema"):
            if (kind := str(entry.pop("kind", ""))) not in KINDS:
                raise unknown("kind of column", kind, KINDS)
            names = validate(list[str], entry.pop("columns", []), "schema.columns")
            columns |= dict.fromkeys(names, validate(KINDS[kind], entry, "schema"))
        return cls(columns)


class Inferred(NamedTuple):
    schema: Schema
    values: pd.DataFrame
    """Each column as it parses its cells."""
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
    known : mapping
        Columns that are to be read as before. Only the decimal mark and the order of day and month
        can change, if the cells plainly have the other one.
    more_cells : mapping
        The same columns in another file, which will be read by this schema too. They help to tell
        categories from text and ids, and the order of day and month.
    tolerance : float
        The share of a column's cells that become gaps, with a warning, if they do not fit. More
        are refused.
    """
    more_cells = more_cells or {}
    known = {**dict(_numbers_elsewhere(cells, more_cells, hints)), **(known or {})}
    numbers = _number_columns(cells, hints, known)
    earlier = Schema({name: known[name] for name in numbers if name in known}).decimal
    decimal = decimal_mark(numbers.values(), hints, earlier)
    if earlier and not hints.decimal:
        _refuse_new_marks(numbers, known, earlier)
    warnings = []
    if earlier and decimal != earlier and not hints.decimal:
        warnings.append(f"its decimal mark is {decimal!r}, and not {earlier!r} as before")

    columns: dict[Any, Column] = {}
    values = {}
    for name, own in cells.items():
        if name in numbers:
            written = numbers.pop(name)
            column = _number(written, known.get(name), decimal, earlier, hints)
            columns[name], parsed = column, column.read(written)
            if column.decimal != decimal and name not in known:
                warnings.append(f"column {name!r} alone has the decimal mark {column.decimal!r}")
        else:
            columns[name] = _other(own, more_cells.get(name), known.get(name), name, hints)
            parsed = columns[name].parse(own)
            pa.default_memory_pool().release_unused()  # The copies of a long column would add up.
        if isinstance(before := known.get(name), Date) and not hints.dates:
            order = getattr(columns[name], "order", None)
            if before.order and order != before.order:
                warnings.append(f"column {name!r} is {order}, and not {before.order} as before")
        warnings += check_misfits(columns[name], own, parsed, tolerance)
        values[name] = parsed.values.array
    index = next(iter(cells.values())).index if cells else None
    return Inferred(Schema(columns), pd.DataFrame(values, index, copy=False), warnings)


def check_misfits(
    column: Column, cells: pd.Series, parsed: Parsed, tolerance: float = 0
) -> list[str]:
    """Refuse the cells that do not fit or, if they are few enough, give a warning of them."""
    if not parsed.misfits.any():
        return []
    misfits = cells[parsed.misfits]
    if len(misfits) > tolerance * (without_gaps(cells, MEASUREMENT_GAPS) != "").sum():
        raise cell_error(cells, parsed.misfits, column.problem(misfits.iloc[0]))
    first = as_text(misfits.iloc[:_MISFITS_NAMED])
    named = ", ".join(f"{cell[:40]!r} in row {row}" for row, cell in first.items())
    more = f", and {len(misfits) - len(first)} more" if len(misfits) > len(first) else ""
    return [f"column {cells.name!r} holds {column.kind}s, so these count as gaps: {named}{more}"]


def _numbers_elsewhere(
    cells: Mapping[Any, pd.Series], more_cells: Mapping[Any, pd.Series], hints: Hints
) -> Iterator[tuple[Any, Number]]:
    """The columns that are empty here, and hold numbers in the other file."""
    for name in cells.keys() & more_cells.keys() - hints.kinds.keys():
        if filled_sample(cells[name], 10).empty and (written := Number.find(more_cells[name])):
            yield name, Number.with_units_of(written)


def _number_columns(
    cells: Mapping[Any, pd.Series], hints: Hints, known: Mapping[Any, Column]
) -> dict[Any, WrittenNumbers]:
    """They are found before any is read, since one decimal mark serves a whole file."""
    numbers = {}
    for name, own in cells.items():
        kind = known[name].kind if name in known else hints.kinds.get(name)
        if kind == Number.kind:
            numbers[name] = WrittenNumbers(own)
        elif kind is None and not is_dated(own) and (written := Number.find(own)):
            numbers[name] = written
    return numbers


def _number(
    written: WrittenNumbers,
    known: Column | None,
    decimal: DecimalMark | None,
    earlier: DecimalMark | None,
    hints: Hints,
) -> Number:
    if not isinstance(known, Number):
        column = Number.of(written, decimal, hints)
    else:
        is_unchanged = known.decimal and decimal == earlier and not hints.decimal
        column = known if is_unchanged else known.with_decimal(decimal)
        if is_unchanged and not (column.thousands or column.decimal in written.bare):
            column.refuse_doubtful_thousands(written)
    return replace(column, in_workbook=hints.is_workbook)


def _refuse_new_marks(
    numbers: Mapping[Any, WrittenNumbers], known: Mapping[Any, Column], earlier: DecimalMark
) -> None:
    """If no cell shows the decimal mark, 10,900 may come from a program of another country.

    A file that holds true numbers is exempt, since those that showed the mark have lost it there.
    """
    doubtful = []
    for name, written in numbers.items():
        votes, column = written.votes, known.get(name)
        if any(votes[mark] for mark in MARKS) or not np.isnan(written.stored).all():
            return
        if votes[None] and isinstance(column, Number) and not column.settles(written, earlier):
            doubtful.append(written)
    if doubtful:
        raise cell_error(doubtful[0].cells, doubtful[0].ambiguous, AMBIGUOUS)


def _other(
    cells: pd.Series, more: pd.Series | None, known: Column | None, name: Hashable, hints: Hints
) -> Column:
    evidence = cells
    if more is not None:
        pair = [cells, more] if cells.dtype == more.dtype else [as_text(cells), as_text(more)]
        evidence = pd.concat(pair)
    if known is not None:
        return known.adapted(cells, hints)
    if name in hints.kinds:
        return KINDS[hints.kinds[name]].infer(evidence, hints)
    return detect(evidence, hints)
