"""A user's table, with its columns sorted into features, labels and the rest."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import TEXT, as_text, cell_error, plain, unguarded, without_gaps
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.tables import doubts, numbers, rows
from lsgc_cli.tables.dates import with_serials_as_dates
from lsgc_cli.tables.kinds import PICTURE_SUFFIXES
from lsgc_cli.tables.layout import KINDS, TableFormat
from lsgc_cli.tables.own_columns import RESERVED, is_own
from lsgc_cli.tables.readers import read_grid
from lsgc_cli.tables.record import label_texts, read_record
from lsgc_cli.tables.sources import naming


class Table:
    """The rows of a file, less blank ones, in their order.

    Parameters
    ----------
    label_optional : bool
        Whether the label's column may be absent, which leaves every row without a label.
    optional : collection of str
        Columns that `layout` names, and that the table may lack.
    like : Table or None
        A table whose features this one must have too. Its other columns are not used.
    forgiving : bool
        Whether a few stray words among numbers are gaps, and not errors.
    refill : bool
        Whether the user takes the table for one that lsgc filled.

    Attributes
    ----------
    label : str
        The name of the column of labels.
    cells : DataFrame
        The named columns as they were saved. The index holds each row's number in the file.
    features : DataFrame
        The columns to encode. Numbers are float64, and pictures' paths are absolute.
    picture_columns : list of str
        The features that hold paths of pictures.
    own : RecordColumns
        Who gave each label.
    decimal : str or None
        The decimal mark of the numbers that were saved as text.
    """

    def __init__(
        self,
        path: Path,
        layout: TableFormat,
        *,
        label_optional: bool = False,
        optional: Collection[str] = (),
        like: Self | None = None,
        forgiving: bool = False,
        refill: bool = False,
    ) -> None:
        self.path, self.layout, self.grid = path, layout, read_grid(path, layout)
        self.features: pd.DataFrame
        self._warnings, self._optional = list(self.grid.warnings), optional
        self._lenient = like is not None
        self.picture_columns: list[str] = []
        self.names = _distinct([plain(name) for name in self.grid.header])
        with naming(path):
            self.label: str = self._match(like.label) if like else self._find_label()
            if self.label not in self.names and not label_optional:
                raise self._unknown(self.label)
            self._named = {kind: self._columns(getattr(layout, kind)) for kind in KINDS}
            self._named["image"] += ["path"] * self.is_folder
            self.cells = self._rows_of_data()
            theirs = [name for names in self._named.values() for name in names]
            if reserved := [name for name in (self.label, *theirs) if name in RESERVED]:
                raise InputError(f"{reserved[0]} is lsgc's own column; rename yours")
            self.own = read_record(self.cells, self.label, self._read_labels(), theirs, refill)
            self._warnings += self.own.warnings
            self._read_features(like, forgiving)

    @property
    def labels(self) -> Array:
        """A person's labels as text. Empty for a row that has none, or only a guess."""
        return self.own.record.given

    @property
    def is_folder(self) -> bool:
        return self.grid.form == "folder"

    @property
    def image_folder(self) -> Path:
        """Where the paths of pictures start."""
        return self.path if self.is_folder else self.layout.image_folder or self.path.parent

    @property
    def named_kinds(self) -> dict[str, list[str]]:
        """For each kind, the features that the user said are of it."""
        return {kind: [n for n in self._named[kind] if n in self.features] for kind in KINDS}

    def doubts(self) -> list[str]:
        """Warnings of what reads well, but is probably not meant."""
        columns = [c.to_numpy() for _, c in self.features.items() if c.dtype == np.float64]
        return [*self._warnings, *doubts.outlying_in(columns, self.features.index.to_numpy())]

    def counters(self) -> list[str]:
        """The features that only number the rows, unless they are all that there is."""
        found = [
            name
            for name, column in self.features.items()
            if name not in self._named["number"] and doubts.counts_rows(column)
        ]
        return found if len(found) < self.features.shape[1] else []

    def drop_counters(self) -> list[str]:
        """Leave the `counters` out of the features, and name them."""
        if counters := self.counters():
            self.features = self.features.drop(columns=counters)
        return counters

    def targets(self) -> Array:
        """The labels as real numbers, with NaN for none."""
        column = self.cells[self.label].mask(self.labels == "", None)
        with naming(self.path):
            return numbers.to_numbers(column, self.decimal, named=bool(self.layout.decimal))

    def groups(self) -> Array:
        """The name of each row's group."""
        with naming(self.path):
            name = self._match(str(self.layout.group))
            if name not in self.cells:
                raise self._unknown(name)
            column = as_text(self.cells[name])
            if (column == "").any():
                raise cell_error(column, column == "", "is empty, but every row needs a group")
        return column.map(plain).to_numpy(object)

    def _find_label(self) -> str:
        name = self._match(self.layout.label or ("label" if self.layout.header else "last"))
        if name == "last" and name not in self.names:
            return [name for name in self.names if name and not is_own(name)][-1]
        if f"{name} (2)" in self.names:
            raise InputError(f"two columns are called {name!r}")
        return name

    def _match(self, name: str) -> str:
        """The name as the table spells it, which may be in another letter case."""
        name = plain(name)
        if name in self.names:
            return name
        alike = [other for other in self.names if unguarded(other).casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else name

    def _unknown(self, name: str) -> InputError:
        where = f" (in the sheet {self.grid.sheet!r}; see --sheet)" if self.grid.sheet else ""
        if name == self.label and self.layout.label is None:
            return InputError(f"name the column that holds the labels, with --label{where}")
        return InputError(f"{unknown('column', name, filter(None, self.names))}{where}")

    def _columns(self, wanted: Sequence[str]) -> list[str]:
        """The columns with these names. One that no column has may be a list with commas."""
        found: list[str] = []
        for text in map(self._match, wanted):
            for name in [text] if text in self.names else map(self._match, text.split(",")):
                if name not in self.names and not (self._lenient or text in self._optional):
                    raise self._unknown(name)
                copies = re.compile(rf"{re.escape(name)}( \(\d+\))?")
                repeated = sum(plain(cell) == name for cell in self.grid.header) > 1
                found += filter(copies.fullmatch, self.names) if repeated else [name]
        return found

    def _rows_of_data(self) -> pd.DataFrame:
        cells = self.grid.cells
        for at, name in enumerate(self.names):
            if not name and (as_text(cells[at]) != "").any():
                self._warnings.append(f"column {at + 1} is not used until it is given a name")
        used, warnings = rows.rows_of_data(self.grid, self.layout.header)
        self._warnings += warnings
        if not used.any():
            raise InputError("no rows under the header")
        named = cells.set_axis(self.names, axis=1)
        named = named if all(self.names) else named.loc[:, [bool(name) for name in self.names]]
        return named if used.all() else named[used]

    def _read_labels(self) -> Array:
        if self.label not in self.cells:
            return np.full(len(self.cells), "", object)
        labels = label_texts(self.cells[self.label])
        for blank in map(plain, self.layout.blank):
            if blank not in labels and blank not in self._optional:
                self._warnings.append(f"no label is {blank!r}, which was named as blank")
            labels[labels == blank] = ""
        return labels

    def _read_features(self, like: Self | None, forgiving: bool) -> None:
        skipped = {self.label, self.own.confidence, *RESERVED}
        skipped |= {*self._columns([*self.layout.ignore, *filter(None, [self.layout.group])])}
        columns: dict[str, pd.Series] = {}
        for name, column in self.cells.items():
            columns |= {} if name in skipped else _flattened(column)
        if like:
            spelt = {self._match(name): name for name in like.features}
            columns = {spelt.get(name, name): column for name, column in columns.items()}
            if absent := [name for name in like.features if name not in columns]:
                raise InputError(f"lacks the column {absent[0]!r} of {like.path}; add or ignore it")
            for name in sorted(columns.keys() - {*like.features, *like.cells}):
                self._warnings.append(f"column {name!r} is not in {like.path}, and is not used")
            columns = {name: columns[name] for name in like.features}
        if not columns:
            raise InputError("no column is left to use as a feature")
        last_row = as_text(pd.Series(self.cells.iloc[-1:].to_numpy(object)[0], self.cells.columns))
        rows.refuse_named_total(last_row.rename(self.cells.index[-1]), columns)
        named = {name: kind for kind in KINDS for name in self._named[kind]}
        if like:
            named |= {
                n: "number" if numbers.is_numeric(c) else "" for n, c in like.features.items()
            }
        self._convert_numbers(columns, named, forgiving)
        for name, column in columns.items():
            if column.dtype.kind == "O" and name not in (
                *self._named["text"],
                *self._named["category"],
            ):
                columns[name] = self._with_absolute_paths(column)
        self.features = pd.DataFrame(columns, copy=False)
        rows.refuse_total(columns, last_row.rename(self.cells.index[-1]))

    def _convert_numbers(
        self, columns: dict[str, pd.Series], named: dict[str, str], forgiving: bool
    ) -> None:
        """Numbers are read here, not in the encoder, since one decimal mark serves a whole file."""
        written = {}
        for name, column in columns.items():
            if self.grid.form == "workbook" and not named.get(name):
                columns[name] = column = with_serials_as_dates(column)
            if named.get(name, "number") != "number" or isinstance(
                column.dtype, pd.CategoricalDtype
            ):
                continue
            if numbers.is_numeric(column):
                columns[name] = pd.Series(numbers.to_numbers(column), column.index, name=name)
            elif column.dtype.kind == "O" and (name in named or numbers.may_hold_numbers(column)):
                cells = numbers.WrittenNumbers(column)
                if name in named or cells.meant_as_numbers():
                    written[name] = cells
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        presumed = None if self.grid.separator == ";" else "."
        self.decimal = self.layout.decimal or numbers.decimal_mark(written.values(), presumed)
        for name, cells in written.items():
            self._warnings += cells.forgive_stray_words() if forgiving else []
            values = cells.values(self.decimal, named=bool(self.layout.decimal))
            columns[name] = pd.Series(values, columns[name].index, name=name, copy=False)

    def _with_absolute_paths(self, column: pd.Series) -> pd.Series:
        """A column of pictures' paths, made absolute, or any other column as it is."""
        first = without_gaps(column.iloc[:1000]).str.lower()
        found = first[first != ""].str.endswith(PICTURE_SUFFIXES)
        if column.name not in self._named["image"] and found.sum() <= len(found) / 2:
            return column
        folder = os.path.abspath(self.image_folder)
        self.picture_columns.append(str(column.name))
        if not self.is_folder:  # A path that was written on Windows has backslashes.
            column = without_gaps(column).str.replace("\\", "/").map(unguarded)
        return column.map(lambda path: path and os.path.join(folder, path)).astype(TEXT)


def _distinct(names: list[str]) -> list[str]:
    """The names, with "a (2)" for a second "a"."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return result


def _flattened(column: pd.Series) -> dict[str, pd.Series]:
    """The column by its name or, if it holds lists of one length, a column for each position."""
    kind = getattr(column.dtype, "pyarrow_dtype", pa.null())
    nested = pa.types.is_nested(kind) or pa.types.is_binary(kind)
    if not nested and not (
        column.dtype == object and any(isinstance(c, list | dict) for c in column)
    ):
        return {str(column.name): column}
    try:
        lists = pa.table({"": pa.array(column)})[0]
        lengths = pc.list_value_length(lists).unique().to_pylist()
    except pa.ArrowException:
        lengths = []
    if len(lengths) != 1 or not lengths[0]:
        raise InputError(
            f"column {column.name!r} holds neither plain values nor lists of one length; leave it "
            "out with --ignore"
        )
    matrix = pc.list_flatten(lists).to_numpy().reshape(len(column), -1)
    names = [f"{column.name}[{at}]" for at in range(matrix.shape[1])]
    return dict(pd.DataFrame(matrix, column.index, names).infer_objects().items())
