"""A dataset of rows and labels, and the section of a config that says where it comes from."""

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
from lsgc_cli.tables import plausibility
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.readers import is_table
from lsgc_cli.tables.sources import errors_naming
from lsgc_cli.tables.table import Table
from lsgc_cli.validation import Positive

log = logging.getLogger(__name__)

LINKS_NEED_SPLITS = "methods see every row of a graph, so name the rows to score in `splits`"
"""The reason that messages give when they refuse links beside a test set or a holdout."""


@dataclass(frozen=True)
class Dataset:
    """The features X, of shape (rows, columns), and the labels y of an experiment.

    If there are `classes`, y holds indices into them, with -1 for a row without a label. Otherwise
    y holds numbers, with NaN for a row without a label.
    """

    X: Array
    y: Array
    classes: list[str] | None
    n_test: int = 0
    """The number of rows at the end that are a test set, which nothing may be fitted to."""
    groups: Array | None = None
    """Each row's group, as an index from 0. No split may divide a group."""
    encoder: TableEncoder | None = None
    """The encoder that made X from a table. It was fitted to the rows before the test set."""
    frame: pd.DataFrame | None = field(default=None, repr=False)
    """The table's parsed values. It is None if there is no table, or X just holds its numbers."""
    block: Block | None = field(default=None, repr=False)
    """X as a block, with its kind and its parts. It is present whenever `frame` is."""
    fingerprint: str = ""
    """A hash of the table's cells, which stands for X in the checksum if there is a `frame`.

    Unlike encoded text or pictures, it is the same on every processor. `holding_out` clears it.
    """
    links: Matrix | None = field(default=None, repr=False)
    """The symmetric weights of the given links between rows. Data with links has no test set."""

    @classmethod
    def from_labels(cls, X: Array, labels: Array) -> Self:
        """Return a dataset whose classes are the distinct `labels`, in sorted order.

        The labels are numbers or text. NaN or empty text marks a row without a label.
        """
        known = labels != "" if labels.dtype.kind in "UO" else ~np.isnan(labels)
        names, class_index = np.unique(labels[known], return_inverse=True)
        classes = [f"{name:.15g}" if isinstance(name, float) else str(name) for name in names]
        y = np.full(len(X), -1)
        y[known] = class_index
        return cls(X, y, classes)

    def holding_out(self, held: Array) -> Self:
        """Return the data with the rows of the mask `held` moved to the end, as its test set.

        A table is encoded afresh, by an encoder that is fitted to the other rows alone.
        """
        order = np.argsort(held, kind="stable")
        n_test = int(held.sum())
        groups = None if self.groups is None else self.groups[order]
        moved = replace(self, y=self.y[order], n_test=n_test, groups=groups)
        if self.frame is None:
            return replace(moved, X=self.X[order])
        frame = self.frame.iloc[order]
        assert self.encoder
        encoder = clone(self.encoder).fit_values(frame[: len(frame) - n_test], self.encoder.schema_)
        block = encoder.encode_values(frame).require_readable()
        return replace(
            moved, X=block.values, encoder=encoder, frame=frame, block=block, fingerprint=""
        )

    @property
    def labelled(self) -> Array:
        """A new mask of the rows that have a label."""
        return ~np.isnan(self.y) if self.classes is None else self.y >= 0

    @cached_property
    def checksum(self) -> str:
        """A hash of the rows, labels, test set, groups and links. It enters every unit's key.

        A part that the data lacks adds nothing to the hash, so that older stores stay valid.
        """
        digest = hashlib.sha256(f"{self.X.shape} {self.X.dtype.name}".encode())
        if self.fingerprint:
            digest.update(self.fingerprint.encode())
        else:
            digest.update(np.ascontiguousarray(self.X).data)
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
    """A config's `dataset`: a name from the catalogue, or the path of a user's file or folder.

    A bare name is short for ``{name: ...}``. The inherited keys say how a table is read.
    """

    name: str | None = None
    path: Path | None = None
    test: Path | None = None
    """A second file, which is the test set."""
    links: Path | None = None
    """A table of links between the rows."""
    part: Literal["train", "test"] | None = None
    """The one file to take, of a named dataset that has a fixed split."""
    turns: Positive | None = None
    """The number of turns of the dataset `spiral`."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Refuse keys that contradict each other, or that do not apply to this dataset."""
        if (self.name is None) == (self.path is None):
            raise InputError("give a dataset's name, or {path: FILE, label: COLUMN}")
        has_fixed_split = False
        if self.name is not None:
            if Path(self.name).suffix:
                raise InputError(f"write a file as {{path: {self.name}, label: COLUMN}}")
            source = catalogue.source(self.name)
            has_fixed_split = source.has_test_table
            allowed = {"name", "turns", "part", "links"}
            if "text" in source.layout:
                allowed |= {"embed", "prompt"}
            stray_keys = self.model_fields_set - allowed
            if stray_keys:
                raise InputError(f"{min(stray_keys)} applies only to a dataset with a path")
        if self.part and not has_fixed_split:
            raise InputError("part applies only to a named dataset with a fixed split")
        if self.turns is not None and self.name != "spiral":
            raise InputError("turns applies only to the spiral")
        if self.links and (self.test or has_fixed_split) and not self.part:
            raise InputError(f"links cannot go with a test set: {LINKS_NEED_SPLITS}")
        return self

    @property
    def names_links(self) -> bool:
        """Whether the config itself asks for links, by the key or by the name of a graph."""
        return bool(self.links or (self.name and catalogue.source(self.name).read_links))

    def anchored(self, folder: Path) -> Self:
        """Return a copy with absolute paths, taking relative ones to start from `folder`."""
        return self._with_paths(folder, lambda path: path)

    def relative_to(self, folder: Path) -> dict[str, Any]:
        """Return the keys as plain values, with paths relative to `folder`, for `anchored`."""
        start = folder.resolve()
        spec = self._with_paths(Path(), partial(relative_path, start=start))
        values = spec.model_dump(exclude_defaults=True)
        return {
            key: value.as_posix() if isinstance(value, Path) else value
            for key, value in values.items()
        }

    def _with_paths(self, folder: Path, convert: Callable[[Path], Path]) -> Self:
        """Return a copy in which each path is resolved from `folder`, and then converted."""

        def resolve(path: Path | str) -> Path:
            return (folder / Path(path).expanduser()).resolve()

        changes: dict[str, Any] = {}
        for key in ("path", "test", "links", "image_folder"):
            if getattr(self, key):
                changes[key] = convert(resolve(getattr(self, key)))
        if self.embed:
            # `embed` is a path only if there is such a folder. Otherwise it is a model's name.
            model = resolve(self.embed)
            changes["embed"] = convert(model).as_posix() if model.is_dir() else self.embed
        return self.model_copy(update=changes)

    def load(self, data_dir: Path, real_target: bool = False, holds_out: bool = False) -> Dataset:
        """Read the data, and log a warning for anything suspicious in a user's files.

        Named datasets are downloaded to `data_dir`. With `real_target`, the labels are numbers and
        not classes. `holds_out` says that the task will hold rows out. Then, as with a test file,
        the links in an .npz file are not read.
        """
        is_npz = self.path is not None and self.path.suffix.lower() == ".npz"
        reads_npz_links = is_npz and not (self.links or self.test or holds_out)
        data = self._load_rows(data_dir, real_target, LINK_ARRAYS if reads_npz_links else ())
        if self.links:
            links_path = self.links
            links = read_link_table(links_path, len(data.y))
        elif reads_npz_links and self.path:
            links_path = self.path
            links = read_link_arrays(links_path, len(data.y))
        else:
            return data
        if links is not None and not real_target:
            warn(links_path, link_warnings(links, data.y))
        return replace(data, links=links)

    def _load_rows(self, data_dir: Path, real_target: bool, also_used: Sequence[str]) -> Dataset:
        """Read all but a user's links. `also_used` is as for `read_matrices`."""
        if self.path is None:
            return self._load_named(data_dir, real_target)
        paths = [self.path, self.test] if self.test else [self.path]
        if self.test and self.test.resolve() == self.path.resolve():
            raise InputError(f"{self.test} is both the training and the test file")
        if is_table(self.path, self):
            tables = read_tables(paths, self)
            if self.links:
                refuse_skipped_rows(tables[0])
            return from_users_tables(tables, real_target)
        given = self.model_dump(exclude_defaults=True)
        stray_keys = given.keys() & {"ignore", "blank", "group", "embed", "sheet", *NAMED_KINDS}
        if stray_keys:
            raise InputError(f"{self.path}: `{min(stray_keys)}` applies only to a table")
        parts = read_matrices(paths, also_used)
        for path, (X, _) in zip(paths, parts, strict=True):
            warn(path, plausibility.outlier_warnings(X, np.arange(1, len(X) + 1)))
        return _from_parts(self.path, parts, real_target)

    def _load_named(self, data_dir: Path, real_target: bool) -> Dataset:
        """Read a dataset of the catalogue, with its own links if it has any."""
        name = str(self.name)
        source = catalogue.source(name)
        paths = catalogue.fetch(name, data_dir)
        if source.read is not None:
            options = {} if self.turns is None else {"turns": self.turns}
            data = _from_parts(name, [source.read(*paths, **options)], real_target)
            return replace(data, links=source.read_links(*paths)) if source.read_links else data
        if self.part:
            training_path, test_path = paths
            paths = [test_path if self.part == "test" else training_path]
        layout = TableFormat(**source.layout, embed=self.embed, prompt=self.prompt)
        return from_tables(read_tables(paths, layout), real_target)


def read_tables(paths: Sequence[Path], layout: TableFormat) -> list[Table]:
    """Read the training table and, if there is a second path, the test table."""
    train = Table(paths[0], layout)
    return [train, *(Table(path, layout, like=train) for path in paths[1:])]


def from_tables(tables: Sequence[Table], real_target: bool) -> Dataset:
    """Return the dataset of a training table, and perhaps a test table.

    The encoder is fitted to the training table alone.
    """
    train = tables[0]
    frame = pd.concat([table.features for table in tables], ignore_index=True)
    with errors_naming(train.path):
        encoder = encoder_for(train)
        block = encoder.encode_values(frame).require_readable()
    labels = np.concatenate(
        [table.numeric_labels() if real_target else table.labels for table in tables]
    )
    data = _from_parts(train.path, [(block.values, labels)], real_target)
    data = replace(data, n_test=len(frame) - len(train.features), encoder=encoder)
    if train.layout.group is not None:
        names = np.concatenate([table.groups() for table in tables])
        data = replace(data, groups=pd.factorize(names)[0])
    if set(encoder.kinds_.values()) == {"number"} and not frame.isna().any(axis=None):
        return data  # X holds the table's own numbers, so it needs no frame or fingerprint.
    # The keys of stored results hold dates as they are written, and all else as it is parsed.
    dates = train.schema.names("date")
    written = pd.concat([_with_unparsed(table, dates) for table in tables])
    return replace(data, frame=frame, block=block, fingerprint=encoder.fingerprint(written))


def _with_unparsed(table: Table, columns: Iterable[str]) -> pd.DataFrame:
    """Return the table's features, with these columns as they are written in the file."""
    return table.features.assign(**{name: table.unparsed[name] for name in columns})


def from_users_tables(tables: Sequence[Table], real_target: bool) -> Dataset:
    """Do as `from_tables` does, and log a warning for anything suspicious in the tables."""
    for table in tables:
        warn(table.path, table.warnings())
        n_guesses = table.record.guessed.sum()
        if n_guesses:
            warn(table.path, [f"{n_guesses} labels are guesses of lsgc, and count as blank"])
    train = tables[0]
    for name in train.counters():
        warn(train.path, [f"column {name!r} counts the rows; ignore it if it is an id"])
    if not real_target:
        labels = np.concatenate([table.labels for table in tables])
        warn(train.path, plausibility.label_warnings(labels))
    return from_tables(tables, real_target)


def warn(path: Path, warnings: Iterable[str]) -> None:
    """Log warnings about a file.

    They go through `logging` so that workers, which load the data again, can silence them.
    """
    for warning in warnings:
        log.warning("%s: %s", path, warning)


def _from_parts(
    name: Path | str, parts: Sequence[tuple[Array, Array]], real_target: bool
) -> Dataset:
    """Return the dataset of a training part, and perhaps a test part, each given as (X, labels).

    `name` stands for the data in messages.
    """
    rows, labels = zip(*parts, strict=True)
    X = np.ascontiguousarray(np.vstack(rows) if len(rows) > 1 else rows[0])
    y = np.concatenate(labels)
    n_test = len(X) - len(rows[0])
    if not real_target:
        return replace(Dataset.from_labels(X, y), n_test=n_test)
    if y.dtype.kind not in "biuf":
        raise InputError(f"{name}: regression needs a numeric target")
    return Dataset(X, y.astype(np.float64), None, n_test)
