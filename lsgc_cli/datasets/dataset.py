"""Rows with their labels, and the config section that says where they come from."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator
from sklearn.base import clone

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.columns.schema import NAMED_KINDS
from lsgc_cli.datasets import catalogue
from lsgc_cli.datasets.link_files import (
    LINK_ARRAYS,
    link_warnings,
    read_link_arrays,
    read_link_table,
    refuse_skipped_rows,
)
from lsgc_cli.datasets.matrices import read_matrices
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.encoding.table import TableEncoder, encoder_for
from lsgc_cli.errors import InputError
from lsgc_cli.files import relative_path
from lsgc_cli.schema import Positive
from lsgc_cli.tables import plausibility
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.readers import is_table
from lsgc_cli.tables.sources import naming
from lsgc_cli.tables.table import Table

log = logging.getLogger(__name__)

LINKS_NEED_SPLITS = "methods see every row of a graph, so name the rows to score in `splits`"


@dataclass(frozen=True)
class Dataset:
    """Rows X and targets y.

    With `classes`, y indexes them and is -1 where a row has no label. Without, y is real, and
    NaN where it is missing.
    """

    X: Array
    y: Array
    classes: list[str] | None
    n_test: int = 0
    """How many rows at the end are a test set, which nothing may be fitted to."""
    groups: Array | None = None
    """Each row's group, as an index from 0. No split may divide a group."""
    encoder: TableEncoder | None = None
    """What made X from a table. It was fitted to the rows before the test set."""
    frame: pd.DataFrame | None = field(default=None, repr=False)
    """The table's parsed values, unless X simply holds its numbers."""
    block: Block | None = field(default=None, repr=False)
    """X with its kind and its parts, if there is a `frame`."""
    fingerprint: str = ""
    """Of the cells of a whole table that has a `frame`. It stands for X in the checksum."""
    links: Matrix | None = field(default=None, repr=False)
    """The symmetric weights of the given links between rows. Such data has no test set."""

    @classmethod
    def from_labels(cls, X: Array, labels: Array) -> Self:
        """`labels` are numbers or text; NaN or empty text marks a row without one."""
        known = labels != "" if labels.dtype.kind in "UO" else ~np.isnan(labels)
        names, class_index = np.unique(labels[known], return_inverse=True)
        classes = [f"{name:.15g}" if isinstance(name, float) else str(name) for name in names]
        y = np.full(len(X), -1)
        y[known] = class_index
        return cls(X, y, classes)

    def holding_out(self, held: Array) -> Self:
        """The data with the rows of this mask moved to the end, as its test set.

        A table is encoded afresh, with what the other rows alone can teach.
        """
        order, n_test = np.argsort(held, kind="stable"), int(held.sum())
        groups = None if self.groups is None else self.groups[order]
        moved = replace(self, y=self.y[order], n_test=n_test, groups=groups)
        if self.frame is None:
            return replace(moved, X=self.X[order])
        frame = self.frame.iloc[order]
        assert self.encoder
        encoder = clone(self.encoder).fit_values(frame[: len(frame) - n_test], self.encoder.schema_)
        block = encoder.encode_values(frame).complete()
        return replace(
            moved, X=block.values, encoder=encoder, frame=frame, block=block, fingerprint=""
        )

    @property
    def labelled(self) -> Array:
        return ~np.isnan(self.y) if self.classes is None else self.y >= 0

    @cached_property
    def checksum(self) -> str:
        digest = hashlib.sha256(f"{self.X.shape} {self.X.dtype.name}".encode())
        digest.update(self.fingerprint.encode() or np.ascontiguousarray(self.X).data)
        digest.update(self.y.astype(np.float64).data)
        if self.n_test:
            digest.update(f"test {self.n_test}".encode())
        if self.groups is not None:
            digest.update(b"groups" + self.groups.astype(np.int64).tobytes())
        if self.links is not None:
            links = self.links.tocoo()
            digest.update(b"links" + np.array([links.row, links.col, links.data], float).tobytes())
        return digest.hexdigest()


class DatasetSpec(TableFormat):
    """A name from the catalogue, or the path of a user's file or folder."""

    name: str | None = None
    path: Path | None = None
    test: Path | None = None
    links: Path | None = None
    part: Literal["train", "test"] | None = None
    """Takes just one file of a named dataset that has a fixed split."""
    turns: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.name is None) == (self.path is None):
            raise InputError("give a dataset's name, or {path: FILE, label: COLUMN}")
        source = None
        if self.name is not None:
            if Path(self.name).suffix:
                raise InputError(f"write a file as {{path: {self.name}, label: COLUMN}}")
            source = catalogue.source(self.name)
            allowed = {
                "name",
                "turns",
                "part",
                "links",
                *(["embed", "prompt"] if "text" in source.layout else []),
            }
            if stray := self.model_fields_set - allowed:
                raise InputError(f"{min(stray)} applies only to a dataset with a path")
        if self.part and not (source and source.layout and len(source.files) == 2):
            raise InputError("part applies only to a named dataset with a fixed split")
        if self.turns is not None and self.name != "spiral":
            raise InputError("turns applies only to the spiral")
        has_test_set = self.test or (source and source.layout and len(source.files) == 2)
        if self.links and has_test_set and not self.part:
            raise InputError(f"links cannot go with a test set: {LINKS_NEED_SPLITS}")
        return self

    @property
    def names_links(self) -> bool:
        """Whether the config itself asks for links, by the key or by the name of a graph."""
        return bool(self.links or (self.name and catalogue.source(self.name).read_links))

    def anchored(self, folder: Path) -> Self:
        """With absolute paths, for those that start from `folder`. A model may be such a path."""
        return self._with_paths(folder, lambda path: path)

    def relative_to(self, folder: Path) -> dict[str, Any]:
        """Plain values that `anchored` turns back into this, from `folder`."""
        start = folder.resolve()
        spec = self._with_paths(Path(), partial(relative_path, start=start))
        values = spec.model_dump(exclude_defaults=True)
        return {key: v.as_posix() if isinstance(v, Path) else v for key, v in values.items()}

    def _with_paths(self, folder: Path, convert: Callable[[Path], Path]) -> Self:
        paths = {
            key: (folder / Path(value).expanduser()).resolve()
            for key in ("path", "test", "links", "image_folder", "embed")
            if (value := getattr(self, key))
        }
        changes: dict[str, Any] = {key: convert(path) for key, path in paths.items()}
        if self.embed:
            changes["embed"] = (
                changes["embed"].as_posix() if paths["embed"].is_dir() else self.embed
            )
        return self.model_copy(update=changes)

    def load(self, data_dir: Path, real_target: bool = False, holds_out: bool = False) -> Dataset:
        """Read the data, and log a warning of whatever is doubtful in a user's.

        If the task `holds_out` rows, or there is a test file, an .npz file's links are not read.
        """
        is_npz = self.path is not None and self.path.suffix.lower() == ".npz"
        takes_arrays = is_npz and not (self.links or self.test or holds_out)
        data = self._load_rows(data_dir, real_target, LINK_ARRAYS if takes_arrays else ())
        if self.links:
            source, links = self.links, read_link_table(self.links, len(data.y))
        elif takes_arrays and self.path:
            source, links = self.path, read_link_arrays(self.path, len(data.y))
        else:
            return data
        if links is not None and not real_target:
            warn(source, link_warnings(links, data.y))
        return replace(data, links=links)

    def _load_rows(self, data_dir: Path, real_target: bool, also_used: Sequence[str]) -> Dataset:
        if self.path is None:
            return self._load_named(data_dir, real_target)
        paths = [self.path, *filter(None, [self.test])]
        if self.test and self.test.resolve() == self.path.resolve():
            raise InputError(f"{self.test} is both the training and the test file")
        if is_table(self.path, self):
            tables = read_tables(paths, self)
            if self.links:
                refuse_skipped_rows(tables[0])
            return from_users_tables(tables, real_target)
        given = self.model_dump(exclude_defaults=True)
        if stray := given.keys() & {"ignore", "blank", "group", "embed", "sheet", *NAMED_KINDS}:
            raise InputError(f"{self.path}: `{min(stray)}` applies only to a table")
        parts = read_matrices(paths, also_used)
        for path, (X, _) in zip(paths, parts, strict=True):
            warn(path, plausibility.outlying(X, np.arange(1, len(X) + 1)))
        return _joined(self.path, parts, real_target)

    def _load_named(self, data_dir: Path, real_target: bool) -> Dataset:
        name = str(self.name)
        source, paths = catalogue.source(name), catalogue.fetch(name, data_dir)
        if source.read is not None:
            options = {} if self.turns is None else {"turns": self.turns}
            data = _joined(name, [source.read(*paths, **options)], real_target)
            return replace(data, links=source.read_links(*paths)) if source.read_links else data
        if self.part:
            paths = [paths[self.part == "test"]]
        layout = TableFormat(**source.layout, embed=self.embed, prompt=self.prompt)
        return from_tables(read_tables(paths, layout), real_target)


def read_tables(paths: Sequence[Path], layout: TableFormat) -> list[Table]:
    """The training table and, if there is a second path, the test table."""
    train = Table(paths[0], layout)
    return [train, *(Table(path, layout, like=train) for path in paths[1:])]


def from_tables(tables: Sequence[Table], real_target: bool) -> Dataset:
    """Encode a training table, and perhaps a test table, with what the first alone can teach."""
    train, frame = tables[0], pd.concat([table.features for table in tables], ignore_index=True)
    with naming(train.path):
        encoder = encoder_for(train)
        block = encoder.encode_values(frame).complete()
    labels = np.concatenate([t.targets() if real_target else t.labels for t in tables])
    data = _joined(train.path, [(block.values, labels)], real_target)
    data = replace(data, n_test=len(frame) - len(train.features), encoder=encoder)
    if train.layout.group is not None:
        names = np.concatenate([table.groups() for table in tables])
        data = replace(data, groups=pd.factorize(names)[0])
    if set(encoder.kinds_.values()) == {"number"} and not frame.isna().any(axis=None):
        return data
    # The keys of stored results hold dates as they are written, and all else as it is parsed.
    dates = train.schema.names("date")
    written = pd.concat([t.features.assign(**{n: t.unparsed[n] for n in dates}) for t in tables])
    return replace(data, frame=frame, block=block, fingerprint=encoder.fingerprint(written))


def from_users_tables(tables: Sequence[Table], real_target: bool) -> Dataset:
    """As `from_tables`, with a warning of whatever is doubtful."""
    for table in tables:
        warn(table.path, table.warnings())
        if n_guesses := table.record.guessed.sum():
            warn(table.path, [f"{n_guesses} labels are guesses of lsgc, and count as blank"])
    train = tables[0]
    for name in train.counters():
        warn(train.path, [f"column {name!r} counts the rows; ignore it if it is an id"])
    if not real_target:
        labels = np.concatenate([table.labels for table in tables])
        warn(train.path, plausibility.label_warnings(labels))
    return from_tables(tables, real_target)


def warn(path: Path, warnings: Iterable[str]) -> None:
    """Warnings go through logging, so that workers, which load the data again, can be quiet."""
    for warning in warnings:
        log.warning("%s: %s", path, warning)


def _joined(name: Path | str, parts: Sequence[tuple[Array, Array]], real_target: bool) -> Dataset:
    """The dataset of a training part, and perhaps a test part."""
    rows, labels = zip(*parts, strict=True)
    X = np.ascontiguousarray(np.vstack(rows) if rows[1:] else rows[0])
    y, n_test = np.concatenate(labels), len(X) - len(rows[0])
    if not real_target:
        return replace(Dataset.from_labels(X, y), n_test=n_test)
    if y.dtype.kind not in "biuf":
        raise InputError(f"{name}: regression needs a numeric target")
    return Dataset(X, y.astype(np.float64), None, n_test)
