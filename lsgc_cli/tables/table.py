"""A user's table, with its columns sorted into features, labels and the rest."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column, DecimalMark, Hints
from lsgc_cli.columns.cells import as_text, cell_error, holds, paths_from, plain, unguarded
from lsgc_cli.columns.left_out import LeftOut
from lsgc_cli.columns.schema import NAMED_KINDS, Inferred, Schema, infer_schema
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.tables import keys, label_lists, nested, own_columns, plausibility, rows
from lsgc_cli.tables.journal_reading import read_journal
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.lists_of_texts import header_warnings
from lsgc_cli.tables.own_columns import FirstLabels, further_labels, is_own, is_reserved
from lsgc_cli.tables.readers import read_grid
from lsgc_cli.tables.record import RecordColumns
from lsgc_cli.tables.record_import import label_texts, read_record
from lsgc_cli.tables.sources import naming
from lsgc_cli.tables.tags import NO_TAG, TagFormat


class Table:
    """The rows of a file, less blank ones, in their order.

    Parameters
    ----------
    label_optional : bool
        Whether the label's column may be absent, which leaves every row without a label.
    optional : collection of str
        Columns that `layout` names, and that the table may lack.
    like : Table or None
        A table whose features this one must have too, and by whose schema they are read. Its other
        columns are not used.
    refill : bool
        Whether the user takes the table for one that lsgc filled.
    parse : bool
        Whether to call `parse_features` at once, with its defaults.
    first, worked_on, n_received
        What the settings say: whose lsgc's plain names are, which other columns hold labels, and
        how they hold tags if they do; and how many of the journal's entries the table has
        received.

    Attributes
    ----------
    label : str
        The name of the column of labels.
    grid, nested_grid : Grid
        All cells of the file, with objects flattened and as they were saved.
    tags : TagFormat or None
        How a label holds several tags, if it does. Labels and guesses then have their standard
        spelling.
    other_tags : dict of TagFormat
        The same for the other columns of labels that hold tags.
    has_label_lists : bool
        Whether the file holds its labels as lists.
    named_kinds : dict
        The kind of each column for which the user, or the form of a folder, has named one.
    cells : DataFrame
        The named columns as they were saved. The index holds each row's number in the file.
    own : RecordColumns
        Who gave each label, as the file alone says.
    journalled : JournalReading
        What its journal adds to that.
    record : Record
        Who gave each label, with the journal's answers that the file lacks.
    unparsed : dict of Series
        The cells of the columns that may be features.
    schema : Schema
        How those are read.
    features : DataFrame
        Their values. Numbers and dates are float64, and pictures' paths are absolute.
    """

    def __init__(
        self,
        path: Path,
        layout: TableFormat,
        *,
        label_optional: bool = False,
        optional: Collection[str] = (),
        like: Self | None = None,
        refill: bool = False,
        parse: bool = True,
        first: FirstLabels | None = None,
        worked_on: Mapping[str, TagFormat | None] | None = None,
        n_received: int | None = None,
    ) -> None:
        self.path, self.layout, self.nested_grid = path, layout, read_grid(path, layout)
        self._optional, self._worked_on = optional, worked_on or {}
        self.other_tags = {name: tags for name, tags in self._worked_on.items() if tags}
        self.schema: Schema
        self._like: Table | None = like
        with naming(path):
            ignored = [name for text in layout.ignore for name in (text, *text.split(","))]
            label = like.label if like else layout.label or "label"
            grid = nested.flattened(self.nested_grid, ignored)
            self.has_label_lists = label_lists.holds_lists(grid, label)
            self.tags: TagFormat | None = label_lists.tag_format_of(grid, label, layout)
            formats = {**self.other_tags, label: self.tags}
            filled = (first and first.filled) or label
            self.grid = label_lists.with_plain_labels(grid, formats, filled)
            self._warnings = list(self.grid.warnings)
            if self.tags:
                self._warnings += label_lists.empty_list_warnings(grid, label)
            self.names = distinct_names(self.grid.header)
            self.label: str = self._match(like.label) if like else self._find_label()
            if self.label not in self.names and not label_optional:
                raise self._unknown(self.label)
            self.named_kinds = self._named_kinds()
            self.cells = self._rows_of_data()
            if reserved := [name for name in (self.label, *self.named_kinds) if is_reserved(name)]:
                raise InputError(f"{reserved[0]} is lsgc's own column; rename yours")
            self.first = (first or FirstLabels()).checked(self.cells, self.label)
            self.own = self._own_columns(self.label, self._read_labels(), refill, self.tags)
            self.journalled = read_journal(
                path, self.cells, self.own, lambda: self.keys, self._other_labels, n_received
            )
            in_input = (self.journalled.journal.data or {}).get("columns", self.content_columns)
            keys.refuse_misplaced(self.cells, self.key_column, in_input)
            self.record = self.journalled.differences.applied(self.own.record)
            self._warnings += [*self.own.warnings, *self.journalled.warnings]
            self.unparsed, self._not_plain = self._feature_cells()
        if parse:
            self.parse_features()

    def parse_features(
        self, saved: Schema | None = None, beside: "Table | None" = None, tolerance: float = 0
    ) -> None:
        """Set `schema` and `features`.

        `saved` is how the table was read before. `beside` is a table that is going to be read like
        this one. `tolerance` is as for `infer_schema`.
        """
        with naming(self.path):
            hints = self._hints()
            if self._like:
                self.unparsed, known = self._columns_like(self._like), self._like.schema.columns
            else:
                known = dict(self._still_true(saved or Schema(), hints))
            if not self.unparsed and tolerance < 1:
                raise InputError("no column is left to use as a feature")
            last_row = pd.Series(self.cells.iloc[-1:].to_numpy(object)[0], self.cells.columns)
            last_row = as_text(last_row).rename(self.cells.index[-1])
            rows.refuse_named_total(last_row, self.unparsed)
            more = beside._spelt_as(self) if beside else None
            self.schema, self.features, warnings = infer_schema(
                self.unparsed, hints, known, more, tolerance
            )
            self._warnings += warnings
            rows.refuse_total(self._numbers(), last_row)

    @property
    def labels(self) -> Array:
        """A person's labels as text. Empty for a row that has none, or only a guess."""
        return self.record.given

    @cached_property
    def guessed_columns(self) -> list[str]:
        """The columns of labels that hold guesses, and so are never features."""
        return [*filter(None, [self.first.filled]), *further_labels(self.names)]

    @cached_property
    def label_columns(self) -> list[str]:
        """The columns that lsgc has worked on as labels. One without guesses is content too."""
        answered = {entry.column for entry in self.journalled.journal.entries}
        worked_on = map(self._match, {*self._worked_on, *answered})
        known = {self.label, *self.guessed_columns, *worked_on}
        return [name for name in self.cells if name in known]

    def given_in(self, label: str) -> Array:
        """As `labels`, for any column of labels, as far as the file itself says."""
        return self._other_labels(label).record.given

    @cached_property
    def content_columns(self) -> list[str]:
        """The columns that are neither labels nor lsgc's own."""
        skipped = {self.label, *self.guessed_columns, *self._confidences}
        skipped |= {self.key_column, own_columns.votes_column(self.cells)}
        return [name for name in self.cells if name not in skipped and not is_reserved(name)]

    @cached_property
    def key_column(self) -> str:
        return own_columns.key_column(self.cells)

    @cached_property
    def keys(self) -> Array:
        """Each row's key: as it is written or, for a row that has none, made from its content."""
        return self.keys_from(self.content_columns)

    def keys_from(self, columns: Sequence[str]) -> Array:
        """As `keys`, if these were the columns of content."""
        return keys.keys_of(self.cells, self.key_column, ["path"] if self.is_folder else columns)

    @property
    def is_folder(self) -> bool:
        return self.grid.form == "folder"

    @cached_property
    def lists_files(self) -> bool:
        """Whether each row stands for the file in its `path`, as in a folder or its output."""
        return self.is_folder or "path" in self.schema.names("image", "text files")

    @property
    def image_folder(self) -> Path:
        """Where the paths of pictures start."""
        return self.path if self.is_folder else self.layout.image_folder or self.path.parent

    @property
    def picture_columns(self) -> list[str]:
        return self.schema.names("image")

    @property
    def has_files(self) -> bool:
        """Whether a column holds paths of pictures or of text files."""
        return bool(self.schema.names("image", "text files"))

    def files(self) -> pd.Series:
        """The absolute path of each row's picture or else its text file, or empty text."""
        if self.picture_columns:
            return self.features[self.picture_columns[0]]
        return paths_from(self._hints().folder, self.features[self.schema.names("text files")[0]])

    @property
    def decimal(self) -> DecimalMark | None:
        """The decimal mark of the numbers that were saved as text."""
        return self.layout.decimal or self.schema.decimal

    def title(self, row: int) -> str:
        """What a person knows the row at this position by."""
        if self.lists_files:
            return str(self.cells["path"].iloc[row])
        return f"Row {self.cells.index[row]}"

    def warnings(self) -> list[str]:
        """Warnings of what reads well, but is probably not meant."""
        columns = [column.to_numpy() for column in self._numbers().values()]
        return [*self._warnings, *plausibility.outlying_in(columns, self.features.index.to_numpy())]

    def counters(self) -> list[str]:
        """The features that only number the rows, unless they are all that there is."""
        found = [
            name
            for name, column in self._numbers().items()
            if name not in self.named_kinds and plausibility.counts_rows(column)
        ]
        return found if len(found) < self.features.shape[1] else []

    def drop_counters(self) -> list[str]:
        """Leave the `counters` out of the features, and name them."""
        if counters := self.counters():
            self.features = self.features.drop(columns=counters)
            self.schema = self.schema.without(counters)
        return counters

    def labels_in(self, column: str, tags: TagFormat | None = None) -> tuple[str, Array]:
        """A column's name as the table spells it, and its cells as a model's guesses.

        Among those, an empty list says that no tag applies.
        """
        with naming(self.path):
            if (name := self._match(column)) not in self.cells:
                raise self._unknown(name)
            labels = label_texts(label_lists.as_labels(self.cells[name], tags), tags)
        if tags:
            are_lists = np.array([isinstance(cell, list) for cell in self.cells[name].tolist()])
            labels[are_lists & (labels == "")] = NO_TAG
        return name, np.where(np.isin(labels, list(map(plain, self.layout.blank))), "", labels)

    def targets(self) -> Array:
        """The labels as real numbers, with NaN for none."""
        return self._parsed_labels().values[self.label].to_numpy()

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
            theirs = [name for name in self.names if name and not is_own(name)]
            return theirs[-1] if len(theirs) > 1 else "label"  # A list of texts has no labels yet.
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
            causes = [f"name the column that holds the labels, with --label{where}"]
            return InputError("; ".join([*causes, *header_warnings(self.grid.header)]))
        return InputError(f"{unknown('column', name, filter(None, self.names))}{where}")

    def columns_named(self, wanted: Sequence[str]) -> list[str]:
        """The columns with these names. One that no column has may be a list with commas."""
        found: list[str] = []
        for text in map(self._match, wanted):
            for name in [text] if text in self.names else map(self._match, text.split(",")):
                if name not in self.names and not (self._like or text in self._optional):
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
        labels = label_texts(self.cells[self.label], self.tags)
        for blank in map(plain, self.layout.blank):
            if blank not in labels and blank not in self._optional:
                self._warnings.append(f"no label is {blank!r}, which was named as blank")
            labels[labels == blank] = ""
        return labels

    def _own_columns(
        self, label: str, labels: Array, refill: bool = False, tags: TagFormat | None = None
    ) -> RecordColumns:
        names = self.first.names_for(label, self.cells)
        return read_record(self.cells, label, labels, names, self.named_kinds, refill, tags)

    def _other_labels(self, label: str) -> RecordColumns:
        tags = self.other_tags.get(label)
        return self._own_columns(label, label_texts(self.cells[label], tags), tags=tags)

    @cached_property
    def _confidences(self) -> list[str | None]:
        """Whichever column of labels is worked on, the first one's confidence is lsgc's."""
        if self.first.filled in (None, self.label):
            return [self.own.confidence]
        return [self.own.confidence, self._other_labels(str(self.first.filled)).confidence]

    def _named_kinds(self) -> dict[str, str]:
        kinds: dict[str, str] = {}
        for kind in NAMED_KINDS:
            for name in self.columns_named(getattr(self.layout, kind)):
                if kinds.setdefault(name, kind) != kind:
                    raise InputError(f"the column {name!r} is named as {kinds[name]} and as {kind}")
        if self.is_folder:
            kinds |= {"text": "text"} if "text" in self.names[:2] else {"path": "image"}
        return kinds

    def _feature_cells(self) -> tuple[dict[str, pd.Series], list[str]]:
        """The columns that may be features, and the names of those whose cells are not plain."""
        skipped = {*self.cells} - {*self.content_columns}
        skipped |= {*self.columns_named([*self.layout.ignore, *filter(None, [self.layout.group])])}
        columns: dict[str, pd.Series] = {}
        not_plain = []
        for name, column in self.cells.items():
            if name in skipped:
                continue
            if self.is_folder and name == "path":
                folder = os.path.abspath(self.path)
                column = column.map(partial(os.path.join, folder)).astype(column.dtype)
            is_plain = name in self.named_kinds or not holds(column, list | dict | bytes)
            by_position = None if is_plain else nested.by_position(column)
            columns |= by_position or {name: column}
            if not (is_plain or by_position):
                not_plain.append(name)
        return columns, not_plain

    def _hints(self) -> Hints:
        return Hints(
            self.named_kinds,
            self.layout.decimal,
            # Semicolons are what spreadsheets write where the comma is the decimal mark.
            presumes_point=self.grid.separator != ";",
            is_workbook=self.grid.form == "workbook",
            dates=self.layout.dates,
            folder="" if self.is_folder else os.path.abspath(self.image_folder),
        )

    def _still_true(self, saved: Schema, hints: Hints) -> Iterator[tuple[str, Column]]:
        """The columns whose kind is known, unless the user names another or has rewritten them."""
        for name, cells in self.unparsed.items():
            column = saved.columns.get(name)
            if name in self._not_plain:
                yield name, LeftOut("not plain")
            elif self.is_folder and name == "path" and name not in self.named_kinds:
                yield name, LeftOut("text files")
            elif column is None or self.named_kinds.get(name, column.kind) != column.kind:
                continue
            elif column.suits(cells, hints):
                yield name, column
            else:
                self._warnings.append(
                    f"column {name!r} is no longer written as its settings say, and is read afresh"
                )

    def _spelt_as(self, other: "Table") -> dict[str, pd.Series]:
        """`unparsed`, with the names as another table spells them."""
        spelt = {self._match(name): name for name in other.unparsed}
        return {spelt.get(name, name): column for name, column in self.unparsed.items()}

    def _columns_like(self, other: "Table") -> dict[str, pd.Series]:
        columns, wanted = self._spelt_as(other), other.schema.columns
        if absent := [name for name in wanted if name not in columns]:
            raise InputError(f"lacks the column {absent[0]!r} of {other.path}; add or ignore it")
        for name in sorted(columns.keys() - {*wanted, *other.cells}):
            self._warnings.append(f"column {name!r} is not in {other.path}, and is not used")
        return {name: columns[name].rename(name) for name in wanted}

    def _parsed_labels(self) -> Inferred:
        """A test file's labels are read as the training file's are."""
        known = {}
        if self._like:
            known[self.label] = self._like._parsed_labels().schema.columns[self._like.label]
        cells = {self.label: self.cells[self.label].mask(self.labels == "", None)}
        hints = replace(self._hints(), kinds={self.label: "number"}, decimal=self.decimal)
        with naming(self.path):
            return infer_schema(cells, hints, known)

    def _numbers(self) -> dict[str, pd.Series]:
        return {name: self.features[name] for name in self.schema.names("number")}


def distinct_names(header: list[str]) -> list[str]:
    """The names of a header's columns, with "a (2)" for a second "a"."""
    seen: Counter[str] = Counter()
    result = []
    for name in map(plain, header):
        seen[name] += 1
        result.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return result
