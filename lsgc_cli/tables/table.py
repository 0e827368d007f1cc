"""A user's table, with its columns sorted into features, labels and the rest."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import DecimalMark, Hints
from lsgc_cli.columns.cells import as_text, cell_error, paths_from, plain
from lsgc_cli.columns.schema import Inferred, Schema, infer_schema
from lsgc_cli.errors import InputError
from lsgc_cli.tables import keys, label_lists, nested, own_columns, plausibility, rows
from lsgc_cli.tables.column_names import ColumnNames
from lsgc_cli.tables.feature_columns import feature_cells, known_columns
from lsgc_cli.tables.journal_reading import read_journal
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.own_columns import FirstLabels, further_labels, is_reserved
from lsgc_cli.tables.readers import read_raw_table
from lsgc_cli.tables.record import RecordColumns
from lsgc_cli.tables.record_import import label_texts, read_record
from lsgc_cli.tables.sources import errors_naming
from lsgc_cli.tables.tags import NO_TAG, TagFormat


class Table:
    """A user's file, read into labels and features. It has the file's rows of data, in order.

    Parameters
    ----------
    path : Path
        The file or folder.
    layout : TableFormat
        The user's options for reading it.
    label_optional : bool
        Whether the column of labels may be absent, which leaves every row without a label.
    optional : collection of str
        The columns and `blank` labels that `layout` names, and that the table may lack.
    like : Table or None
        A table whose features this one must have too, and by whose schema they are read. The other
        columns of this one are not used.
    refill : bool
        Whether the user says that lsgc filled this table.
    parse : bool
        Whether to call `parse_features` at once, with its defaults.
    first : FirstLabels or None
        From the settings: the column of labels to which `label_guess` and its like belong.
    worked_on : mapping or None
        From the settings: the other columns of labels, each with its `TagFormat` or None.
    n_received : int or None
        From the settings: how many entries the journal had when lsgc last wrote the table.

    Attributes
    ----------
    raw : RawTable
        All cells of the file, with objects flattened into columns and lists of labels as text.
    nested_raw : RawTable
        All cells of the file as they were saved.
    names : list of str
        A distinct name for each column of `raw`, or "" if it has none.
    cells : DataFrame
        The rows of data in the named columns of `raw`. The index holds each row's number.
    label : str
        The name of the column of labels.
    tags : TagFormat or None
        How a label holds several tags, if it does. Labels and guesses then have their standard
        spelling.
    other_tags : dict of TagFormat
        The same for the other columns of labels that hold tags.
    has_label_lists : bool
        Whether the file holds its labels as lists.
    first : FirstLabels
        The argument `first`, checked against the cells and completed from them.
    record_columns : RecordColumns
        Who gave each label according to the file alone, and which columns hold that record.
    journalled : JournalReading
        The journal, and how it differs from the file.
    record : Record
        Who gave each label, including the journal's answers that the file lacks.
    named_kinds : dict
        The kind of each column for which the user, or the form of a folder, has named one.
    unparsed : dict of Series
        The cells of the columns that may be features.
    schema : Schema
        How those columns are read. It is set by `parse_features`, as is `features`.
    features : DataFrame
        Their values. Numbers and dates are float64, and the paths of pictures are absolute.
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
        self.path = path
        self.layout = layout
        self.schema: Schema
        self._like: Table | None = like
        self._optional = optional
        self._worked_on = worked_on or {}
        self.other_tags = {name: tags for name, tags in self._worked_on.items() if tags}
        self.nested_raw = read_raw_table(path, layout)
        first = first or FirstLabels()
        with errors_naming(path):
            self._flatten(first)
            self._select_cells(label_optional)
            self._read_record(first, refill, n_received)
            self._select_features()
        if parse:
            self.parse_features()

    def _flatten(self, first: FirstLabels) -> None:
        """Set `raw` and `tags`, by turning objects into columns and lists of labels into text."""
        layout = self.layout
        ignored = [name for entry in layout.ignore for name in (entry, *entry.split(","))]
        raw = nested.flattened(self.nested_raw, ignored)
        label = self._like.label if self._like else (layout.label or "label")
        self.has_label_lists = label_lists.holds_lists(raw, label)
        self.tags: TagFormat | None = label_lists.tag_format_of(raw, label, layout)
        formats = {**self.other_tags, label: self.tags}
        self.raw = label_lists.with_plain_labels(raw, formats, first.filled or label)
        self._warnings = list(self.raw.warnings)
        if self.tags:
            self._warnings += label_lists.empty_list_warnings(raw, label)

    def _select_cells(self, label_optional: bool) -> None:
        """Find the columns that the layout names, and set `cells` to the rows of data."""
        leading_label = self._like.label if self._like else None
        self._columns: ColumnNames = ColumnNames(
            self.raw, self.layout, self._optional, leading_label
        )
        self.names = self._columns.names
        self.label: str = self._columns.label
        if self.label not in self.names and not label_optional:
            raise self._columns.unknown_error(self.label)
        self.named_kinds = self._columns.named_kinds()
        self.cells, warnings = rows.data_cells(self.raw, self.names, self.layout.header)
        self._warnings += warnings
        if reserved := [name for name in (self.label, *self.named_kinds) if is_reserved(name)]:
            raise InputError(f"{reserved[0]} is lsgc's own column; rename yours")

    def _read_record(self, first: FirstLabels, refill: bool, n_received: int | None) -> None:
        """Set `record`, which says who gave each label, from the cells and then the journal."""
        self.first = first.checked(self.cells, self.label)
        self.record_columns = self._record_columns(
            self.label, self._read_labels(), refill, self.tags
        )
        self.journalled = read_journal(
            self.path,
            self.cells,
            self.record_columns,
            lambda: self.keys,
            self._other_record,
            n_received,
        )
        data_event = self.journalled.journal.data or {}
        input_columns = data_event.get("columns", self.content_columns)
        keys.refuse_misplaced(self.cells, self.key_column, input_columns)
        self.record = self.journalled.differences.applied(self.record_columns.record)
        self._warnings += [*self.record_columns.warnings, *self.journalled.warnings]

    def _select_features(self) -> None:
        """Set `unparsed` to the columns of content that are neither ignored nor the group."""
        unwanted = list(self.layout.ignore)
        if self.layout.group:
            unwanted.append(self.layout.group)
        skipped = (set(self.cells) - set(self.content_columns)) | set(self.columns_named(unwanted))
        folder = self.path if self.is_folder else None
        self.unparsed, self._unusable = feature_cells(self.cells, skipped, self.named_kinds, folder)

    def parse_features(
        self, saved: Schema | None = None, beside: "Table | None" = None, tolerance: float = 0
    ) -> None:
        """Set `schema` and `features`, and refuse a last row of totals.

        `saved` is the schema by which the table was read before. `beside` is a table that will be
        read like this one, so its cells help to decide the kinds. `tolerance` is the share of a
        column's cells that may be misfits. If it is 1, the table may also have no feature at all.
        """
        with errors_naming(self.path):
            hints = self._hints()
            if self._like:
                self.unparsed = self._columns_like(self._like)
                known = self._like.schema.columns
            else:
                saved = saved or Schema()
                known, warnings = known_columns(self.unparsed, self._unusable, saved, hints)
                self._warnings += warnings
            if not self.unparsed and tolerance < 1:
                raise InputError("no column is left to use as a feature")
            last_row = pd.Series(self.cells.iloc[-1:].to_numpy(object)[0], self.cells.columns)
            last_row = as_text(last_row).rename(self.cells.index[-1])
            rows.refuse_named_total(last_row, self.unparsed)
            more_cells = beside._unparsed_named_as(self) if beside else None
            self.schema, self.features, warnings = infer_schema(
                self.unparsed, hints, known, more_cells, tolerance
            )
            self._warnings += warnings
            rows.refuse_total(self._numbers(), last_row)

    @property
    def labels(self) -> Array:
        """The label that a person gave each row, as text, or "" if it has none or only a guess."""
        return self.record.given

    @cached_property
    def guessed_columns(self) -> list[str]:
        """The columns of labels that hold guesses, and so are never features."""
        first = [self.first.filled] if self.first.filled else []
        return [*first, *further_labels(self.names)]

    @cached_property
    def label_columns(self) -> list[str]:
        """The columns that lsgc has worked on as labels.

        Any other than `label` that holds no guesses is also among the `content_columns`.
        """
        answered = {entry.column for entry in self.journalled.journal.entries}
        worked_on = map(self._columns.match, {*self._worked_on, *answered})
        known = {self.label, *self.guessed_columns, *worked_on}
        return [name for name in self.cells if name in known]

    def given_in(self, label: str) -> Array:
        """Return the labels that a person gave in any column of labels, ignoring the journal."""
        return self._other_record(label).record.given

    @cached_property
    def content_columns(self) -> list[str]:
        """The columns that describe a row: all but `label`, those with guesses, and lsgc's own."""
        skipped = {self.label, *self.guessed_columns, *self._confidence_columns}
        skipped |= {self.key_column, own_columns.votes_column(self.cells)}
        return [name for name in self.cells if name not in skipped and not is_reserved(name)]

    @cached_property
    def key_column(self) -> str:
        """The name of the column that holds the rows' keys, or will once the table is written."""
        return own_columns.key_column(self.cells)

    @cached_property
    def keys(self) -> Array:
        """Each row's key: as it is written or, for a row that has none, made from its content."""
        return self.keys_from(self.content_columns)

    def keys_from(self, columns: Sequence[str]) -> Array:
        """Return each row's key as `keys` does, but make any missing key from these columns."""
        return keys.keys_of(self.cells, self.key_column, ["path"] if self.is_folder else columns)

    @property
    def is_folder(self) -> bool:
        return self.raw.form == "folder"

    @cached_property
    def lists_files(self) -> bool:
        """Whether each row stands for the file in its `path`, as in a folder or its output."""
        return self.is_folder or "path" in self.schema.names("image", "text files")

    @property
    def image_folder(self) -> Path:
        """The folder that the paths of pictures are relative to."""
        if self.is_folder:
            return self.path
        return self.layout.image_folder or self.path.parent

    @property
    def picture_columns(self) -> list[str]:
        return self.schema.names("image")

    @property
    def has_files(self) -> bool:
        """Whether a column holds paths of pictures or of text files."""
        return bool(self.schema.names("image", "text files"))

    def files(self) -> pd.Series:
        """Return the absolute path of each row's picture or else its text file, or "" for a gap."""
        if self.picture_columns:
            return self.features[self.picture_columns[0]]
        return paths_from(self._hints().folder, self.features[self.schema.names("text files")[0]])

    @property
    def decimal(self) -> DecimalMark | None:
        """The decimal mark of the numbers that were saved as text, or None if it is unknown."""
        return self.layout.decimal or self.schema.decimal

    def title(self, row: int) -> str:
        """Return what a person knows the row at this position by: its file's path, or "Row 12"."""
        if self.lists_files:
            return str(self.cells["path"].iloc[row])
        return f"Row {self.cells.index[row]}"

    def warnings(self) -> list[str]:
        """Return the warnings of what could be read but is suspicious, including outliers."""
        columns = [column.to_numpy() for column in self._numbers().values()]
        return [
            *self._warnings,
            *plausibility.outlier_warnings_with_gaps(columns, self.features.index.to_numpy()),
        ]

    def counters(self) -> list[str]:
        """Return the features that only number the rows, or none if there is no other feature."""
        found = [
            name
            for name, column in self._numbers().items()
            if name not in self.named_kinds and plausibility.counts_rows(column)
        ]
        return found if len(found) < self.features.shape[1] else []

    def drop_counters(self) -> list[str]:
        """Remove the `counters` from the features and the schema, and return their names."""
        if counters := self.counters():
            self.features = self.features.drop(columns=counters)
            self.schema = self.schema.without(counters)
        return counters

    def labels_in(self, column: str, tags: TagFormat | None = None) -> tuple[str, Array]:
        """Read a column that holds some model's guesses. Return its name and its cells as labels.

        The name is as the table spells it. With `tags`, an empty list says that no tag applies,
        whereas among a person's labels it means that the row is not labelled.
        """
        with errors_naming(self.path):
            name = self._existing_column(column)
            labels = label_texts(label_lists.as_labels(self.cells[name], tags), tags)
        if tags:
            are_lists = np.array([isinstance(cell, list) for cell in self.cells[name].tolist()])
            labels[are_lists & (labels == "")] = NO_TAG
        is_blank = np.isin(labels, list(map(plain, self.layout.blank)))
        return name, np.where(is_blank, "", labels)

    def numeric_labels(self) -> Array:
        """Return the labels as real numbers, with NaN for a row that has none."""
        return self._parsed_labels().values[self.label].to_numpy()

    def groups(self) -> Array:
        """Return the name of each row's group, from the column that the layout's `group` names."""
        with errors_naming(self.path):
            column = as_text(self.cells[self._existing_column(str(self.layout.group))])
            if (column == "").any():
                raise cell_error(column, column == "", "is empty, but every row needs a group")
        return column.map(plain).to_numpy(object)

    def columns_named(self, wanted: Sequence[str]) -> list[str]:
        """Return the columns that the user means by these names, as `ColumnNames` finds them."""
        return self._columns.match_all(wanted)

    def _existing_column(self, name: str) -> str:
        """Return a column's name as the table spells it, or raise an error if it is absent."""
        name = self._columns.match(name)
        if name not in self.cells:
            raise self._columns.unknown_error(name)
        return name

    def _read_labels(self) -> Array:
        """Return the label cells as text, including guesses, with "" for the `blank` labels."""
        if self.label not in self.cells:
            return np.full(len(self.cells), "", object)
        labels = label_texts(self.cells[self.label], self.tags)
        for blank in map(plain, self.layout.blank):
            if blank not in labels and blank not in self._optional:
                self._warnings.append(f"no label is {blank!r}, which was named as blank")
            labels[labels == blank] = ""
        return labels

    def _record_columns(
        self, label: str, labels: Array, refill: bool = False, tags: TagFormat | None = None
    ) -> RecordColumns:
        """Return the record of the column `label`, given its cells as text in `labels`."""
        names = self.first.names_for(label, self.cells)
        return read_record(self.cells, label, labels, names, self.named_kinds, refill, tags)

    def _other_record(self, label: str) -> RecordColumns:
        """Return the record of any column of labels, as the file alone has it."""
        tags = self.other_tags.get(label)
        return self._record_columns(label, label_texts(self.cells[label], tags), tags=tags)

    @cached_property
    def _confidence_columns(self) -> list[str | None]:
        """The names of lsgc's columns of confidence for `label` and for the first column of labels.

        An entry is None if the table has no such column.
        """
        if self.first.filled in (None, self.label):
            return [self.record_columns.confidence]
        return [
            self.record_columns.confidence,
            self._other_record(str(self.first.filled)).confidence,
        ]

    def _hints(self) -> Hints:
        """Return what the layout and the file's format say about how to parse the cells."""
        return Hints(
            self.named_kinds,
            self.layout.decimal,
            # Semicolons are what spreadsheets write where the comma is the decimal mark.
            presumes_point=self.raw.separator != ";",
            is_workbook=self.raw.form == "workbook",
            dates=self.layout.dates,
            folder="" if self.is_folder else os.path.abspath(self.image_folder),
        )

    def _unparsed_named_as(self, other: "Table") -> dict[str, pd.Series]:
        """Return `unparsed`, with the columns' names as another table spells them."""
        spellings = {self._columns.match(name): name for name in other.unparsed}
        return {spellings.get(name, name): column for name, column in self.unparsed.items()}

    def _columns_like(self, other: "Table") -> dict[str, pd.Series]:
        """Return the cells of the columns in another table's schema, which must all be here."""
        columns = self._unparsed_named_as(other)
        wanted = other.schema.columns
        if absent := [name for name in wanted if name not in columns]:
            raise InputError(f"lacks the column {absent[0]!r} of {other.path}; add or ignore it")
        for name in sorted(columns.keys() - {*wanted, *other.cells}):
            self._warnings.append(f"column {name!r} is not in {other.path}, and is not used")
        return {name: columns[name].rename(name) for name in wanted}

    def _parsed_labels(self) -> Inferred:
        """Parse the labels as numbers. A test file's labels are read as the training file's are."""
        known = {}
        if self._like:
            known[self.label] = self._like._parsed_labels().schema.columns[self._like.label]
        cells = {self.label: self.cells[self.label].mask(self.labels == "", None)}
        hints = replace(self._hints(), kinds={self.label: "number"}, decimal=self.decimal)
        with errors_naming(self.path):
            return infer_schema(cells, hints, known)

    def _numbers(self) -> dict[str, pd.Series]:
        """Return the values of each feature that is a column of numbers."""
        return {name: self.features[name] for name in self.schema.names("number")}
