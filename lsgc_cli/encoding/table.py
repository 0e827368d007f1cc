"""The encoder of a whole table."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column, DateOrder, FeatureKind, Hints
from lsgc_cli.columns.cells import without_gaps
from lsgc_cli.columns.picture import Picture
from lsgc_cli.columns.picture_files import UnreadablePicture
from lsgc_cli.columns.schema import NAMED_KINDS, Schema, infer_schema
from lsgc_cli.columns.text import Text
from lsgc_cli.encoding import pretrained
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.encoding.embedded import Embedded
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.tables.limits import LIMITS

if TYPE_CHECKING:
    from lsgc_cli.tables.table import Table

VERSION = 1
"""Raise this whenever the features change, so that results stored for encoded data are renewed."""
MAX_VALUES = LIMITS["values"]
"""The limit on rows × features."""

_PARTS = {"text": "text", "image": "pictures"}
"""The kinds of column that get a block of their own, and its name."""
_OTHER_PART = "other columns"
_NAMES_SHOWN = 6


class Encoded(NamedTuple):
    block: Block
    unreadable: dict[int, UnreadablePicture]
    """The positions of the rows with a picture that cannot be read, which counts as a gap."""

    def complete(self) -> Block:
        """The block, if every picture could be read."""
        if not self.unreadable:
            return self.block
        first, *others = self.unreadable.values()
        more = f", and {len(others) - _NAMES_SHOWN} more" if len(others) > _NAMES_SHOWN else ""
        named = ", ".join(error.path for error in others[:_NAMES_SHOWN])
        raise InputError(f"{first}; nor can {named}{more}" if others else str(first))


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turns a DataFrame of numbers, categories, dates, text and pictures into a dense array.

    Numbers keep their units, dates become days, and each frequent category is a feature of 0 or
    1. Gaps are filled. Text becomes tf-idf and pictures become pixels, unless `embed` is given.
    Where text or pictures stand beside other columns, the numbers are standardised and each row
    is scaled to unit length, so that every column has a fair share in distances.

    `fit` decides how each column is written: its kind, decimal mark, unit and order of day and
    month. `transform` holds every later cell to that, and raises a ValueError that names one which
    does not fit. So a row's features never depend on the other rows of its batch.

    Parameters
    ----------
    number, date, category, text, image : sequence of column names
        Columns whose kind is not to be detected. An image column holds paths.
    embed : str or None
        A pretrained model for the pictures, or else for the text: a hub name or a folder.
    dates : "day-first", "month-first" or None
        How to read 03/04/2024, if no other date of its column shows it.
    prompt : str or None
        What the model wants before each text, such as "query: " for the e5 models.

    Attributes
    ----------
    schema_ : Schema
        How each column is read.
    kinds_ : dict
        Each column's kind: number, date, boolean, category, text or image; or, for one that is
        left out, empty, constant, identifier, remarks (text that most rows lack), "text files" or
        "pictures not found".
    feature_columns_, feature_kinds_ : arrays of shape (features,)
        The column that each feature comes from, and that column's kind. Where text or pictures
        stand beside other columns, the last feature has no column, and the kind "length".
    """

    def __init__(
        self,
        *,
        number: Sequence[Hashable] = (),
        date: Sequence[Hashable] = (),
        category: Sequence[Hashable] = (),
        text: Sequence[Hashable] = (),
        image: Sequence[Hashable] = (),
        embed: str | None = None,
        dates: DateOrder | None = None,
        prompt: str | None = None,
    ) -> None:
        self.number = number
        self.date = date
        self.category = category
        self.text = text
        self.image = image
        self.embed = embed
        self.dates = dates
        self.prompt = prompt

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind, and its median, categories or vocabulary. Ignores `y`."""
        frame = _as_frame(X)
        hints = Hints(self._named_kinds(frame), dates=self.dates)
        schema, values, _ = infer_schema(dict(frame.items()), hints)
        return self.fit_values(values, schema)

    def transform(self, X: Any) -> Array:
        """Features of shape (rows, features): float64, or float32 with text or pictures."""
        return self.to_block(X).values

    def to_block(self, X: Any) -> Block:
        """As `transform`, with the features' kind, and each kind apart if there are several."""
        check_is_fitted(self)
        return self.encode_values(self.schema_.parse(_as_frame(X))).complete()

    def fit_values(self, values: pd.DataFrame, schema: Schema) -> Self:
        """As `fit`, for cells that this schema has parsed already."""
        self.schema_ = schema = _with_a_feature(schema, values)
        self.kinds_ = {name: column.kind for name, column in schema.columns.items()}
        self.n_features_in_ = len(self.kinds_)
        if all(isinstance(name, str) for name in self.kinds_):
            self.feature_names_in_ = np.array(list(self.kinds_), object)
        columns = {name: copy(column) for name, column in schema.used.items()}
        if self.embed:
            if not (names := schema.names("image") or schema.names("text")):
                raise InputError(
                    "no column holds text or pictures to embed; give --text or --image"
                )
            for name in names:
                columns[name] = Embedded(columns[name], str(self.embed), self.prompt or "")
        self._columns = {name: column.fit(values[name]) for name, column in columns.items()}
        return self

    def encode_values(self, values: pd.DataFrame) -> Encoded:
        """As `to_block`, for cells that the schema has parsed already."""
        self._check_size(len(values))
        features: dict[Hashable, Array] = {}
        unreadable: dict[int, UnreadablePicture] = {}
        for name, column in self._columns.items():
            features[name] = column.encode(values[name])
            if column.kind == "image":
                rows = np.flatnonzero(np.isnan(features[name][:, 0]))
                unreadable |= {int(row): UnreadablePicture(values[name].iloc[row]) for row in rows}
                features[name][rows] = 0
        block = self._joined(features)
        if texts := [without_gaps(values[name]) for name in self.schema_.names("text")]:
            block = replace(block, texts=reduce(lambda one, other: one + " " + other, texts))
        return Encoded(block, unreadable)

    def transform_texts(self, texts: Sequence[str]) -> Array | None:
        """Features of rows that have these texts and no other cell, if a model embeds text."""
        return self.block_of_texts(texts).values if self.embeds_text else None

    def block_of_texts(self, texts: Sequence[str]) -> Block:
        """As `to_block`, for rows that have these texts and no other cell."""
        cells = {n: list(texts) if self.kinds_[n] == "text" else np.nan for n in self._columns}
        return self.to_block(pd.DataFrame(cells))

    @property
    def embeds_text(self) -> bool:
        return bool(self.embed) and "image" not in self.kinds_.values()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Such as "weight", "colour_red" and "remark_0". Ignores `input_features`."""
        names = ["length" if c is None else f"{c}{suffix}" for c, suffix in self._features()]
        return np.array(names, object)

    @property
    def feature_columns_(self) -> Array:
        return np.fromiter((column for column, _ in self._features()), object)

    @property
    def feature_kinds_(self) -> Array:
        return np.array(
            [self.kinds_.get(column, "length") for column, _ in self._features()], object
        )

    def summary(self) -> str:
        """A line for each kind of column, which names the columns of that kind."""
        check_is_fitted(self)
        groups = defaultdict(list)
        for name, column in fitted_columns(self).items():
            heading, remark = column.describe()
            groups[heading].append(f"{name} ({remark})" if remark else str(name))
        lines = []
        for heading, names in sorted(groups.items(), key=lambda group: "left out" in group[0]):
            more = f", and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            lines.append(f"{heading}: {', '.join(names[:_NAMES_SHOWN])}{more}")
        return "\n".join([*lines, *advice(self)])

    def fingerprint(self, X: Any) -> str:
        """A digest of all that decides the features of these rows, if some of them were fitted.

        Unlike the features of text and pictures, it is the same to the last bit on any processor.
        """
        check_is_fitted(self)
        frame = _as_frame(X)
        model = self.embed and pretrained.identity(str(self.embed), pictures=not self.embeds_text)
        digest = hashlib.sha256(f"{VERSION} {model} {self.dates}".encode())
        for name, column in self._columns.items():
            particulars, cells = column.identity(frame[name])
            if column.kind == "image":
                cells = cells.map(lambda path: path and pretrained.file_digest(path))
                if self.embed or self._is_mixed():
                    # `auto` treats these by their kind, which the numbers alone may not show.
                    particulars += column.feature_kind
            digest.update(particulars.encode())
            digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    def _features(self) -> list[tuple[Hashable, str]]:
        check_is_fitted(self)
        pairs = [(name, s) for name, column in self._columns.items() for s in column.suffixes()]
        return [*pairs, (None, "")] if self._is_mixed() else pairs

    def _is_mixed(self) -> bool:
        """Whether text or pictures stand beside other columns."""
        return len(self._columns) > 1 and self._feature_kind(list(self._columns)) != "numbers"

    def _feature_kind(self, names: list[Hashable]) -> FeatureKind:
        """Of these columns together. Text and pictures have so many features that they decide."""
        kinds = {self._columns[name].feature_kind for name in names}
        if "embedding" in kinds:
            return "embedding"
        return "pixels" if "pixels" in kinds else "numbers"

    def _joined(self, features: dict[Hashable, Array]) -> Block:
        kind = self._feature_kind(list(features))
        if kind == "numbers":
            return Block(np.hstack(list(features.values()), dtype=np.float64))
        if len(features) == 1:
            return Block(next(iter(features.values())), kind)
        weighed = {name: self._columns[name].weighed(each) for name, each in features.items()}
        # A constant feature keeps a trace of each row's length, which the scaling would erase.
        length = np.full((len(next(iter(weighed.values()))), 1), 2 * np.sqrt(len(weighed)))
        joined = normalize(np.hstack([*weighed.values(), length], dtype=np.float32), copy=False)
        return Block(joined, kind, self._parts(weighed))

    def _parts(self, weighed: dict[Hashable, Array]) -> dict[str, Block]:
        """A block for the text, for the pictures and for the rest, if two of them are there."""
        part_of = {n: _PARTS.get(column.kind, _OTHER_PART) for n, column in self._columns.items()}
        if len(set(part_of.values())) < 2:
            return {}
        owners = np.repeat(list(part_of.values()), [each.shape[1] for each in weighed.values()])
        parts = {}
        for part in (*_PARTS.values(), _OTHER_PART):
            if names := [name for name in part_of if part_of[name] == part]:
                values = np.hstack([weighed[name] for name in names], dtype=np.float32)
                values = values if part == _OTHER_PART else normalize(values, copy=False)
                positions = np.flatnonzero(owners == part)
                parts[part] = Block(values, self._feature_kind(names), positions=positions)
        return parts

    def _named_kinds(self, frame: pd.DataFrame) -> dict[Hashable, str]:
        named: dict[Hashable, str] = {}
        for kind in NAMED_KINDS:
            names = getattr(self, kind)
            for name in [names] if isinstance(names, str) else names:
                if name not in frame:
                    raise unknown("column", name, map(str, frame))
                if named.setdefault(name, kind) != kind:
                    raise InputError(f"the column {name!r} is named as {named[name]} and as {kind}")
        return named

    def _check_size(self, n_rows: int) -> None:
        # A model's width is unknown before it runs, but few give under 384 numbers.
        width = sum(column.width or 384 for column in self._columns.values())
        if n_rows * width > MAX_VALUES:
            raise InputError(
                f"{n_rows:,} rows of {width:,} features are over the limit of {MAX_VALUES:,} "
                "values; use fewer rows, or ignore some columns"
            )


def encoder_for(table: "Table", values: pd.DataFrame | None = None) -> TableEncoder:
    """An encoder that is fitted to a table's features, or to these values under its schema."""
    layout = table.layout
    encoder = TableEncoder(embed=layout.embed, dates=layout.dates, prompt=layout.prompt)
    return encoder.fit_values(table.features if values is None else values, table.schema)


def fitted_columns(encoder: TableEncoder) -> dict[Any, Column]:
    """Each column as the encoder has fitted it, and those that it leaves out."""
    return encoder.schema_.columns | encoder._columns


def advice(encoder: TableEncoder) -> list[str]:
    """How the columns could be encoded to more use, if that is known."""
    if any(isinstance(each, Picture) and each.has_photos for each in encoder._columns.values()):
        return [
            "Pixels tell little about photographs. A pretrained model needs far fewer labels: "
            "--embed facebook/dinov2-small"
        ]
    return []


def column_summary(encoder: TableEncoder, counters: list[str]) -> str:
    """How each column was taken, with those that were left out for counting the rows."""
    left_out = (f"left out: {name}, which counts the rows; --number keeps it" for name in counters)
    return "\n".join([encoder.summary(), *left_out])


def _with_a_feature(schema: Schema, values: pd.DataFrame) -> Schema:
    """The schema or, if it leaves every column out, one that takes ids and remarks for text."""
    if schema.used:
        return schema
    for name in schema.names("pictures not found"):
        example = values[name].dropna().iloc[0]
        raise InputError(
            f"column {name!r}: {UnreadablePicture(str(example))}; --image-folder says where the "
            "paths start"
        )
    if not (names := schema.names("identifier", "remarks")):
        raise InputError("no column is left to use as a feature")
    texts: dict[Any, Column] = dict.fromkeys(names, Text())
    return Schema(schema.columns | texts)


def _as_frame(X: Any) -> pd.DataFrame:
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects()
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"two columns are called {twice!r}; rename one")
    if not len(frame):
        raise InputError("the table has no rows")
    return frame
