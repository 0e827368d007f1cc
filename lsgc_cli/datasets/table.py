"""A user's table, with its columns sorted into features, labels and the rest."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from lsgc_cli.arrays import Array
from lsgc_cli.datasets import sanity_checks
from lsgc_cli.datasets.grid import OWN_COLUMN, plain
from lsgc_cli.datasets.layout import KINDS, TableFormat
from lsgc_cli.datasets.readers import read_grid
from lsgc_cli.encoding import TableEncoder, numbers, pictures
from lsgc_cli.encoding.cells import TEXT, as_text, cell_error, without_gaps
from lsgc_cli.errors import InputError, unknown


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts a file's name before the errors about its rows and columns."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class Table:
    """The rows of a file, less blank ones, in their order.

    Parameters
    ----------
    label_optional : bool
        Whether the label's column may be absent, which leaves every row without a label.
    like : Table or None
        A table whose features this one must have too. Its other columns are not used.

    Attributes
    ----------
    label : str
        The name of the column of labels.
    cells : DataFrame
        The named columns as they were saved. The index holds each row's number in the file.
    features : DataFrame
        The columns to encode. Numbers are float64, and pictures' paths are absolute.
    labels : array of str
        Empty for a row that has no label, or only a guess.
    guessed : array of bool
        The rows whose label `lsgc label` filled in, as a confidence under 1 shows.
    confidence_columns : list of str
        The columns of confidence that `lsgc label` added.
    decimal : str or None
        The decimal mark of the numbers that were saved as text.
    """

    def __init__(
        self,
        path: Path,
        layout: TableFormat,
        *,
        label_optional: bool = False,
        like: Self | None = None,
    ) -> None:
        self.path, self.layout, self.grid = path, layout, read_grid(path, layout)
        self.features: pd.DataFrame
        self._warnings: list[str] = []
        self.names = _distinct([plain(name) for name in self.grid.header])
        with naming(path):
            self.label: str = self._match(like.label) if like else self._find_label()
            if self.label not in self.names and not label_optional:
                raise self._unknown(self.label)
            self.cells = self._rows_of_data()
            self._read_labels()
            self._read_features(like)

    def encoder(self) -> TableEncoder:
        """An encoder for `features`, not yet fitted."""
        named = {kind: [n for n in self._kinds[kind] if n in self.features] for kind in KINDS}
        return TableEncoder(**named, embed=self.layout.embed, dates=self.layout.dates)

    def doubts(self) -> list[str]:
        """Warnings of what reads well, but is probably not meant."""
        values = self.features.select_dtypes(np.float64)
        values = values.fillna(values.median()) if values.isna().any(axis=None) else values
        return [
            *self._warnings,
            *sanity_checks.outlying(values.to_numpy(), values.index.to_numpy()),
        ]

    def counters(self) -> list[str]:
        """The features that only number the rows, unless they are all that there is."""
        found = [
            name
            for name, column in self.features.items()
            if name not in self._kinds["number"] and sanity_checks.counts_rows(column)
        ]
        return found if len(found) < self.features.shape[1] else []

    def drop_counters(self) -> list[str]:
        """Leave the `counters` out of the features, and name them."""
        counters = self.counters()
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
            column = as_text(self.cells[self._columns([str(self.layout.group)])[0]])
            if (column == "").any():
                raise cell_error(column, column == "", "is empty, but every row needs a group")
        return column.map(plain).to_numpy(object)

    def _find_label(self) -> str:
        name = self._match(self.layout.label or ("label" if self.layout.header else "last"))
        if name == "last" and name not in self.names:
            return [name for name in self.names if name and not OWN_COLUMN.fullmatch(name)][-1]
        if f"{name} (2)" in self.names:
            raise InputError(f"two columns are called {name!r}")
        return name

    def _match(self, name: str) -> str:
        """The name as the table spells it, which may be in another letter case."""
        name = plain(name)
        alike = [other for other in self.names if other.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else name

    def _unknown(self, name: str) -> InputError:
        where = f" (in the sheet {self.grid.sheet!r}; see --sheet)" if self.grid.sheet else ""
        if name == self.label and self.layout.label is None:
            return InputError(f"name the column that holds the labels, with --label{where}")
        return InputError(f"{unknown('column', name, filter(None, self.names))}{where}")

    def _columns(self, wanted: Sequence[str], lenient: bool = False) -> list[str]:
        """The columns with these names. One that no column has may be a list with commas."""
        found: list[str] = []
        for text in map(self._match, wanted):
            for name in [text] if text in self.names else map(self._match, text.split(",")):
                if name not in self.names and not lenient:
                    raise self._unknown(name)
                copies = re.compile(rf"{re.escape(name)}( \(\d+\))?")
                repeated = sum(plain(cell) == name for cell in self.grid.header) > 1
                found += filter(copies.fullmatch, self.names) if repeated else [name]
        return found

    def _rows_of_data(self) -> pd.DataFrame:
        """The named columns, less blank rows, repeats of the header, and notes at the end."""
        cells = self.grid.cells
        n_filled, n_names = np.zeros((2, len(cells)), int)
        for at, name in enumerate(self.grid.header):
            column = cells[at]
            text = as_text(column) if column.dtype.kind == "O" else None
            filled = (column.notna() if text is None else text != "").to_numpy(bool)
            n_filled += filled
            if text is not None and self.layout.header:
                n_names += filled & (text == name.strip()).to_numpy(bool)
            if not self.names[at] and filled.any():
                self._warnings.append(f"column {at + 1} has no name and is not used")
        used = (n_filled > 0) & ((n_names < n_filled) | (n_filled == 1))
        for at in np.flatnonzero(used)[::-1]:
            if not (n_filled[at] == 1 and sanity_checks.is_note(cells, at)):
                break
            used[at] = False
            self._warnings.append(f"row {cells.index[at]} looks like a note, and is not used")
        if not used.any():
            raise InputError("no rows under the header")
        if skipped := self.grid.skipped:
            self._warnings.append(f"skipped {len(skipped)} other file(s), such as {skipped[0]}")
        named = cells.set_axis(self.names, axis=1).loc[:, [bool(name) for name in self.names]]
        return named if used.all() else named[used]

    def _read_labels(self) -> None:
        column = self.cells.get(self.label, pd.Series("", self.cells.index))
        index, distinct = pd.factorize(as_text(column))
        names = np.array([plain(name) for name in distinct], object)
        for blank in map(plain, self.layout.blank):
            if blank not in names and self.label in self.cells:
                self._warnings.append(f"no label is {blank!r}, which was named as blank")
            names[names == blank] = ""
        self.labels, self.guessed = names[index], np.zeros(len(index), bool)
        self.confidence_columns = []
        for name in self.cells.filter(regex=r"^confidence(_\d+)?$"):
            values = pd.to_numeric(as_text(self.cells[name]).str.replace(",", "."), "coerce")
            confidence = values.to_numpy(float, na_value=np.nan)
            if name != self.label and _is_our_confidence(confidence, self.labels != ""):
                self.confidence_columns.append(name)
                self.guessed |= (confidence < 1) & (self.labels != "")
        self.labels[self.guessed] = ""

    def _read_features(self, like: Self | None) -> None:
        layout, lenient = self.layout, like is not None
        self._kinds = {kind: self._columns(getattr(layout, kind), lenient) for kind in KINDS}
        if self.path.is_dir():
            self._kinds["image"] = ["path"]
        skipped = {self.label, "label_next", "label_skipped", *self.confidence_columns}
        skipped |= {*self._columns([*layout.ignore, *filter(None, [layout.group])], lenient)}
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
        last_row = as_text(self.cells.iloc[-1])
        sanity_checks.refuse_named_total(last_row, columns)
        self._convert_numbers(columns, like)
        for name, column in columns.items():
            if column.dtype.kind == "O" and name not in self._kinds["text"]:
                columns[name] = self._with_absolute_paths(column)
        self.features = pd.DataFrame(columns, copy=False)
        sanity_checks.refuse_total(self.features, last_row)

    def _convert_numbers(self, columns: dict[str, pd.Series], like: Self | None) -> None:
        """Numbers are read here, not in the encoder, since one decimal mark serves a whole file."""
        named = {name: kind for kind in KINDS for name in self._kinds[kind]}
        texts = {}
        for name, column in columns.items():
            if like:
                named[name] = "number" if numbers.is_numeric(like.features[name]) else "other"
            if named.get(name, "number") != "number" or column.dtype == "category":
                continue
            if numbers.is_numeric(column):
                columns[name] = pd.Series(numbers.to_numbers(column), column.index, name=name)
            elif column.dtype.kind == "O":
                text = numbers.number_text(column)
                if name in named or numbers.holds_numbers(text):
                    texts[name] = text
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        presumed = None if self.grid.separator == ";" else "."
        self.decimal = self.layout.decimal or numbers.decimal_mark(texts.values(), presumed)
        for name, text in texts.items():
            column, named_mark = columns[name], bool(self.layout.decimal)
            values = numbers.to_numbers(column, self.decimal, named=named_mark, text=text)
            columns[name] = pd.Series(values, column.index, name=name)

    def _with_absolute_paths(self, column: pd.Series) -> pd.Series:
        """A column of pictures' paths, which start from the table's folder, or any other as is."""
        first = without_gaps(column.iloc[:1000]).str.lower()
        found = first[first != ""].str.endswith(pictures.SUFFIXES)
        if column.name not in self._kinds["image"] and found.sum() <= len(found) / 2:
            return column
        folder = os.path.abspath(self.path if self.path.is_dir() else self.path.parent)
        # A path that was written on Windows has backslashes.
        paths = column if self.path.is_dir() else without_gaps(column).str.replace("\\", "/")
        return paths.map(lambda path: path and os.path.join(folder, path)).astype(TEXT)


def _distinct(names: list[str]) -> list[str]:
    """The names, with "a (2)" for a second "a"."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return result


def _is_our_confidence(values: Array, labelled: Array) -> bool:
    """Ours has three decimals, lies above 0, and is 1 just where the user gave a label."""
    known = values[~np.isnan(values)]
    in_form = ((known > 0) & (known <= 1) & np.isclose(known, known.round(3), 0, 1e-6)).all()
    return bool(in_form and np.sum(known == 1) >= 2 and labelled[values == 1].mean() >= 0.9)


def _flattened(column: pd.Series) -> dict[str, pd.Series]:
    """The column by its name or, if it holds lists, as Parquet can, a column for each position."""
    kind = getattr(column.dtype, "pyarrow_dtype", pa.null())
    if not pa.types.is_nested(kind) and not pa.types.is_binary(kind):
        return {str(column.name): column}
    if not hasattr(kind, "value_type") or column.list.len().nunique(dropna=False) > 1:
        raise InputError(f"column {column.name!r} holds {kind}, which cannot be used; ignore it")
    matrix = column.list.flatten().to_numpy().reshape(len(column), -1)
    names = [f"{column.name}[{at}]" for at in range(matrix.shape[1])]
    return dict(pd.DataFrame(matrix, column.index, names).infer_objects().items())
