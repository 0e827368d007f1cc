"""CSV and TSV tables, as people and spreadsheets save them."""

import csv
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal, TextIO

import numpy as np
from pydantic import BeforeValidator, Field

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.slips import check_features, check_labels
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.schema import OneOrMore, Section

MAX_VALUES = 200_000_000
_HEADER_LINES = 30
_CHUNK_VALUES = 500_000
# A number such as 1,234 or 1.234, whose mark may be decimal or may group thousands.
_GROUPED = {mark: re.compile(rf"\s*[+-]?[1-9]\d?\d?[{mark}]\d\d\d\s*") for mark in ".,"}

log = logging.getLogger(__name__)

Name = Annotated[str, Field(coerce_numbers_to_str=True)]
Separator = Annotated[
    str, Field(min_length=1, max_length=1), BeforeValidator(lambda v: "\t" if v == r"\t" else v)
]
Record = tuple[int, list[str]]
"""A line number and the cells of the row that ends there."""


def check_size(path: Path, values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(f"{path}: over the limit of {MAX_VALUES:,} values")


class TableFormat(Section):
    label: Name | None = None
    ignore: OneOrMore[Name] = Field(default_factory=list)
    blank: OneOrMore[Name] = Field(default_factory=list)
    encoding: str | None = None
    separator: Separator | None = None
    decimal: Literal[".", ","] | None = None


class Table:
    """A table whose header is the first line that names the label column."""

    def __init__(self, path: Path, layout: TableFormat) -> None:
        if layout.label is None:
            raise InputError(f"{path}: name the column that holds the labels")
        self.path, self.layout, self.label = path, layout, layout.label.strip()
        self.decimal: str | None = layout.decimal
        self._doubt: tuple[int, int, str] | None = None
        self._find_header()
        names = [cell.strip() for cell in self.header]
        if names.count(self.label) > 1:
            raise InputError(f"{path}: two columns are called {self.label!r}")
        for name in layout.ignore:
            if name not in names:
                raise InputError(f"{path}: {unknown('column', name, names)}")
        self.label_column = names.index(self.label)
        skipped = {"", self.label, *layout.ignore}
        self.features = [column for column, name in enumerate(names) if name not in skipped]
        if not self.features:
            raise InputError(f"{path}: no column is left to use as a feature")

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        encoding = self.layout.encoding
        try:
            with self.path.open(encoding=encoding or "utf-8", newline="") as file:
                yield file
        except UnicodeError as error:
            raise InputError(
                f"{self.path} is not {encoding or 'UTF-8'} text; name its encoding, such as "
                "cp1252 or utf-16, or save it as UTF-8"
            ) from error
        except (LookupError, OSError) as error:
            raise InputError(f"{self.path}: {error}") from error

    def _find_header(self) -> None:
        with self._open() as file:
            lines = [file.readline(2**22) for _ in range(_HEADER_LINES)]
        _, self.mark, lines[0] = lines[0].rpartition("\ufeff")
        widest: list[str] = []
        for number, line in enumerate(lines):
            # Commas within the names mislead the sniffer, unless it also sees some rows.
            for sample in (line, "".join(lines[number : number + 5])):
                with suppress(csv.Error):
                    sniffed = self.layout.separator or _sniff(sample)
                    reader = csv.reader(lines[number:], delimiter=sniffed, skipinitialspace=True)
                    cells = next(reader)
                    names = [cell.strip() for cell in cells if cell.strip()]
                    if self.label in names and len(names) > 1:
                        self.separator, self.header, self.titles = sniffed, cells, lines[:number]
                        self._above = number + reader.line_num
                        return
                    widest = max(widest, names, key=len)
        if len(widest) < 2:
            raise InputError(f"{self.path}: found no header row with a column {self.label!r}")
        raise InputError(f"{self.path}: {unknown('column', self.label, widest)}")

    def records(self) -> Iterator[Record]:
        """Every row under the header, blank ones too, padded to the header's width."""
        above, width = self._above, len(self.header)
        with self._open() as file:
            lines = islice(file, above, None)
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
            try:
                line = above
                for cells in reader:
                    first, line = line + 1, above + reader.line_num
                    if any(map(self._holds_a_row, cells if line > first else ())):
                        raise InputError(
                            f"{self.path}: row {first}: a stray quote swallows the rows after it"
                        )
                    if "".join(cells[width:]).strip():
                        raise InputError(
                            f"{self.path}: row {line} has {len(cells)} cells, the header {width}; "
                            "name every column, and quote a cell that holds the separator"
                        )
                    yield line, cells[:width] + [""] * (width - len(cells))
            except csv.Error as error:
                raise InputError(f"{self.path}: row {above + reader.line_num}: {error}") from error

    def _holds_a_row(self, cell: str) -> bool:
        parts = cell.replace("\n", self.separator).split(self.separator)
        numbers = np.isfinite([_number_or_nan(part.replace(",", ".")) for part in parts]).sum()
        return "\n" in cell and len(parts) > len(self.header) and numbers >= len(self.features)

    def read(self, real_target: bool = False) -> tuple[Array, Array]:
        """The features, and the labels as text or, if `real_target`, as numbers."""
        records = (record for record in self.records() if not is_blank(record[1]))
        unnamed = {column for column, name in enumerate(self.header) if not name.strip()}
        parts, labels, dropped = [], [], set()
        while chunk := list(islice(records, 1 + _CHUNK_VALUES // len(self.header))):
            parts.append(self._numbers(chunk, self.features))
            text = np.array([cells[self.label_column].strip() for _, cells in chunk], object)
            text[np.isin(text, self.layout.blank)] = ""
            labels.append(self._targets(chunk, text) if real_target else text)
            dropped |= {c for c in unnamed if any(cells[c].strip() for _, cells in chunk)}
            check_size(self.path, sum(part.size for part in parts))
        if not parts:
            raise InputError(f"{self.path}: no rows under the header")
        if self._doubt and not self.decimal:
            raise self._error(
                *self._doubt, "may have a decimal or a thousands mark; name the decimal mark"
            )
        for column in sorted(dropped):
            log.warning("%s: column %d has no name and is not used", self.path, column + 1)
        X, y = np.vstack(parts), np.concatenate(labels)
        check_features(self.path, X, [self.header[column].strip() for column in self.features])
        if not real_target:
            check_labels(self.path, set(y))
        return X, y

    def _targets(self, chunk: list[Record], text: Array) -> Array:
        values, known = np.full(len(chunk), np.nan), np.flatnonzero(text != "")
        values[known] = self._numbers([chunk[i] for i in known], [self.label_column]).ravel()
        return values

    def _numbers(self, chunk: list[Record], columns: list[int]) -> Array:
        text = [cells[column] for _, cells in chunk for column in columns]

        def place(index: int) -> tuple[int, int, str]:
            return chunk[index // len(columns)][0], columns[index % len(columns)], text[index]

        joined = "".join(text)
        plain = text
        if "," in joined or not joined.isascii():
            plain = [cell.replace(",", ".").replace("\u2212", "-") for cell in text]
        try:
            values = np.array(plain, np.float64)
        except ValueError:
            values = np.array([_number_or_nan(cell) for cell in plain])
        if not np.isfinite(values).all():
            line, column, cell = place(int(np.argmin(np.isfinite(values))))
            problem = "is not a number" if cell.strip() else "is empty"
            remedy = "name it as `blank`" if column == self.label_column else "ignore the column"
            raise self._error(line, column, cell, f"{problem}; correct it or {remedy}")
        for mark in (mark for mark in ".," if mark in joined and mark != self.decimal):
            marked = [index for index, cell in enumerate(text) if mark in cell]
            sure = any(not _GROUPED[mark].fullmatch(text[index]) for index in marked)
            rival = self.decimal or (self._doubt and ("." if "." in self._doubt[2] else ","))
            if rival and rival != mark:
                problem = f"has {mark!r}, but the decimal mark is {rival!r}; remove thousands marks"
                raise self._error(*place(marked[0]), problem)
            if sure or (mark == "." and self.separator != ";"):
                self.decimal = mark
            else:
                self._doubt = self._doubt or place(marked[0])
        return values.reshape(len(chunk), len(columns))

    def _error(self, line: int, column: int, cell: str, problem: str) -> InputError:
        shown = repr(cell.strip()[:40]) if cell.strip() else "the cell"
        name = self.header[column].strip()
        return InputError(f"{self.path}: row {line}, column {name!r}: {shown} {problem}")


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def _sniff(sample: str) -> str:
    sniffer = csv.Sniffer()
    # In a tie the comma is the least likely, since it also occurs in names and numbers.
    sniffer.preferred = list("\t;|,")
    return sniffer.sniff(sample[:20_000], delimiters="\t;|,").delimiter


def _number_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
