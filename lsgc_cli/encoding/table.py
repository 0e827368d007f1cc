"""`TableEncoder`, which encodes a whole table, and the helpers through which commands use it."""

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
from sklearn.utils.validation import check_is_fitted

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column, DateOrder, Hints
from lsgc_cli.columns.cells import without_gaps
from lsgc_cli.columns.picture import Picture
from lsgc_cli.columns.picture_files import UnreadablePicture
from lsgc_cli.columns.schema import NAMED_KINDS, Schema, infer_schema
from lsgc_cli.columns.text import Text
from lsgc_cli.encoding import pretrained
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.encoding.embedded import EmbeddedColumn
from lsgc_cli.encoding.joining import is_mixed, join
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.tables.limits import LIMITS

if TYPE_CHECKING:
    from lsgc_cli.tables.table import Table

VERSION = 1
"""Raise this whenever the features change, so that results stored for encoded data are renewed."""
MAX_VALUES = LIMITS["values"]
"""The limit on rows × features, which bounds memory. It is the limit on the values of a file."""

_ASSUMED_MODEL_WIDTH = 384
"""A model's number of features is unknown before it runs, but few models give fewer than this."""
_NAMES_SHOWN = 6
"""The most columns or files that a list in a message names, so that it stays readable."""


class Encoded(NamedTuple):
    """A table's features, and the pictures that could not be read."""

    block: Block
    unreadable: dict[int, UnreadablePicture]
    """The error for each row whose picture cannot be read, by position.

    Such a picture is encoded as zeros.
    """

    def require_readable(self) -> Block:
        """Return the block, or raise an InputError if any picture could not be read."""
        if not self.unreadable:
            return self.block
        first, *others = self.unreadable.values()
        if not others:
            raise InputError(str(first))
        raise InputError(f"{first}; nor can {_short_list([error.path for error in others])}")


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turns a DataFrame of numbers, categories, dates, text and pictures into a dense array.

    Numbers keep their units, dates become days, and each frequent category is a feature of 0 or
    1. Empty cells are filled. Text becomes tf-idf and pictures become pixels, unless `embed` is
    given. A table is *mixed* if text or pictures stand beside other columns. In a mixed table the
    numbers are standardised and each row is scaled to unit length, so that every column has a
    fair share in distances.

    `fit` decides how each column is written: its kind, decimal mark, unit and order of day and
    month. `transform` reads every later cell in that way, and raises a ValueError that names any
    cell which does not fit. So a row's features never depend on the other rows of its batch.

    Parameters
    ----------
    number, date, category, text, image : sequence of column names, default=()
        The columns that have this kind. The kinds of all other columns are detected. An image
        column holds the paths of pictures.
    embed : str or None, default=None
        A pretrained model, as a name on the Hugging Face hub or a folder. It embeds the pictures
        or, if there are none, the text. This needs the extra `pretrained`.
    dates : {"day-first", "month-first"} or None, default=None
        How to read a date such as 03/04/2024, if no other date in its column settles the order.
    prompt : str or None, default=None
        Text that the model expects before each input, such as "query: " for the e5 models.

    Attributes
    ----------
    schema_ : Schema
        How each column is read.
    kinds_ : dict from column name to str
        Each column's kind: number, date, boolean, category, text or image. A column that is left
        out has the reason instead: empty, constant, identifier, remarks (text that most rows
        lack), "text files" or "pictures not found".
    feature_columns_ : ndarray of shape (features,)
        The column that each feature comes from. The last feature of a mixed table preserves the
        row's length before scaling, and has None here.
    feature_kinds_ : ndarray of shape (features,)
        The kind of each feature's column, or "length" for that last feature.
    n_features_in_ : int
        The number of columns seen in `fit`, including those that are left out.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. This is set only if all names are strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from lsgc_cli.encoding import TableEncoder
    >>> parcels = pd.DataFrame(
    ...     {
    ...         "weight": ["1.5 kg", "2 kg", None, "4 kg"],
    ...         "colour": ["red", "blue", "red", "blue"],
    ...     }
    ... )
    >>> encoder = TableEncoder().fit(parcels)
    >>> encoder.kinds_
    {'weight': 'number', 'colour': 'category'}
    >>> encoder.get_feature_names_out().tolist()
    ['weight', 'colour_blue', 'colour_red']
    >>> encoder.transform(parcels)  # The missing weight gets the median.
    array([[1.5, 0. , 1. ],
           [2. , 1. , 0. ],
           [2. , 0. , 1. ],
           [4. , 1. , 0. ]])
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
        """Learn each column's kind, and its median, categories or vocabulary.

        Parameters
        ----------
        X : DataFrame, or array-like of shape (rows, columns)
            The table. Its cells may be typed values, or text as a person would write them.
        y : ignored

        Returns
        -------
        self
        """
        frame = _as_frame(X)
        hints = Hints(self._named_kinds(frame), dates=self.dates)
        schema, values, _ = infer_schema(dict(frame.items()), hints)
        return self.fit_values(values, schema)

    def transform(self, X: Any) -> Array:
        """Encode a table's rows.

        Parameters
        ----------
        X : DataFrame, or array-like of shape (rows, columns)
            A table with every fitted column that is not left out.

        Returns
        -------
        features : ndarray of shape (rows, features)
            They are float32 if the table has text or pictures, and otherwise float64.
        """
        return self.to_block(X).values

    def to_block(self, X: Any) -> Block:
        """Encode a table's rows as `transform` does, and keep what is known about the features.

        Parameters
        ----------
        X : DataFrame, or array-like of shape (rows, columns)
            A table with every fitted column that is not left out.

        Returns
        -------
        block : Block
            The features with their kind and, for a mixed table, each kind of feature apart.
        """
        check_is_fitted(self)
        return self.encode_values(self.schema_.parse(_as_frame(X))).require_readable()

    def fit_values(self, values: pd.DataFrame, schema: Schema) -> Self:
        """Fit to a table whose cells have been parsed already.

        Parameters
        ----------
        values : DataFrame
            The parsed values.
        schema : Schema
            The schema that parsed them.

        Returns
        -------
        self
        """
        schema = _ensure_usable_column(schema, values)
        self.schema_ = schema
        self.kinds_ = {name: column.kind for name, column in schema.columns.items()}
        self.n_features_in_ = len(self.kinds_)
        if all(isinstance(name, str) for name in self.kinds_):
            self.feature_names_in_ = np.array(list(self.kinds_), object)
        # Fitting changes a column, and other encoders may share the schema.
        columns = {name: copy(column) for name, column in schema.used.items()}
        if self.embed:
            for name in _columns_to_embed(schema):
                columns[name] = EmbeddedColumn(columns[name], str(self.embed), self.prompt or "")
        self._columns = {name: column.fit(values[name]) for name, column in columns.items()}
        return self

    def encode_values(self, values: pd.DataFrame) -> Encoded:
        """Encode rows whose cells have been parsed already, and allow unreadable pictures.

        Parameters
        ----------
        values : DataFrame
            The values that `schema_` has parsed.

        Returns
        -------
        encoded : Encoded
            Its `block` has the features, and `unreadable` lists the rows with such a picture.
        """
        self._check_size(len(values))
        features: dict[Hashable, Array] = {}
        unreadable: dict[int, UnreadablePicture] = {}
        for name, column in self._columns.items():
            features[name] = column.encode(values[name])
            if column.kind == "image":
                rows = np.flatnonzero(np.isnan(features[name][:, 0]))
                unreadable |= {int(row): UnreadablePicture(values[name].iloc[row]) for row in rows}
                features[name][rows] = 0
        block = join(self._columns, features)
        texts = [without_gaps(values[name]) for name in self.schema_.names("text")]
        if texts:
            block = replace(block, texts=reduce(lambda left, right: left + " " + right, texts))
        return Encoded(block, unreadable)

    def transform_texts(self, texts: Sequence[str]) -> Array | None:
        """Encode bare texts, such as the names of classes, if a pretrained model embeds the text.

        Parameters
        ----------
        texts : sequence of str
            Each text makes a row. It fills every text column, and the other cells are empty.

        Returns
        -------
        features : ndarray of shape (texts, features), or None
            None if `embeds_text` is false.
        """
        return self.block_of_texts(texts).values if self.embeds_text else None

    def block_of_texts(self, texts: Sequence[str]) -> Block:
        """Encode bare texts, such as the names of classes, as `to_block` does.

        Parameters
        ----------
        texts : sequence of str
            Each text makes a row. It fills every text column, and the other cells are empty.

        Returns
        -------
        block : Block
        """
        cells = {
            name: list(texts) if self.kinds_[name] == "text" else np.nan for name in self._columns
        }
        return self.to_block(pd.DataFrame(cells))

    @property
    def embeds_text(self) -> bool:
        """Whether a pretrained model embeds the text. With pictures, it embeds those instead."""
        return bool(self.embed) and "image" not in self.kinds_.values()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the features, such as "weight", "colour_red" and "remark_0".

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        names : ndarray of shape (features,)
        """
        names = [
            "length" if column is None else f"{column}{suffix}"
            for column, suffix in self._feature_sources()
        ]
        return np.array(names, object)

    @property
    def feature_columns_(self) -> Array:
        return np.fromiter((column for column, _ in self._feature_sources()), object)

    @property
    def feature_kinds_(self) -> Array:
        kinds = [self.kinds_.get(column, "length") for column, _ in self._feature_sources()]
        return np.array(kinds, object)

    def summary(self) -> str:
        """Describe how the columns were read.

        Returns
        -------
        summary : str
            A line for each kind of column, which names the columns of that kind. The columns that
            are left out come last, followed by any advice.
        """
        check_is_fitted(self)
        names_by_heading = defaultdict(list)
        for name, column in fitted_columns(self).items():
            heading, remark = column.describe()
            names_by_heading[heading].append(f"{name} ({remark})" if remark else str(name))
        headings = sorted(names_by_heading, key=lambda heading: "left out" in heading)
        lines = [f"{heading}: {_short_list(names_by_heading[heading])}" for heading in headings]
        return "\n".join([*lines, *advice(self)])

    def fingerprint(self, X: Any) -> str:
        """Return a checksum of everything that decides the features of a table.

        The features of text and pictures differ in their last bits between processors, but this
        checksum does not. It does not cover what `fit` learnt, so the fitted rows must be in X.

        Parameters
        ----------
        X : DataFrame, or array-like of shape (rows, columns)
            A table with every fitted column that is not left out.

        Returns
        -------
        checksum : str
            A SHA-256 checksum in hexadecimal digits.
        """
        check_is_fitted(self)
        frame = _as_frame(X)
        model = self.embed
        if model:
            model = pretrained.identity(str(model), pictures=not self.embeds_text)
        checksum = hashlib.sha256(f"{VERSION} {model} {self.dates}".encode())
        for name, column in self._columns.items():
            description, cells = column.identity(frame[name])
            if column.kind == "image":
                cells = cells.map(
                    lambda path: pretrained.short_file_checksum(path) if path else path
                )
                if self.embed or is_mixed(self._columns):
                    # The method `auto` treats features by their kind, which their values alone
                    # may not show.
                    description += column.feature_kind
            checksum.update(description.encode())
            checksum.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
        return checksum.hexdigest()

    def _feature_sources(self) -> list[tuple[Hashable, str]]:
        """Return each feature's column, and the suffix that its name adds to the column's."""
        check_is_fitted(self)
        sources: list[tuple[Hashable, str]] = []
        for name, column in self._columns.items():
            sources += [(name, suffix) for suffix in column.suffixes()]
        if is_mixed(self._columns):
            sources.append((None, ""))
        return sources

    def _named_kinds(self, frame: pd.DataFrame) -> dict[Hashable, str]:
        """Return the kind of each column that a parameter such as `number` or `text` names."""
        named: dict[Hashable, str] = {}
        for kind in NAMED_KINDS:
            names = getattr(self, kind)
            if isinstance(names, str):
                names = [names]
            for name in names:
                if name not in frame:
                    raise unknown_name_error("column", name, map(str, frame))
                if named.setdefault(name, kind) != kind:
                    raise InputError(f"the column {name!r} is named as {named[name]} and as {kind}")
        return named

    def _check_size(self, n_rows: int) -> None:
        """Raise an InputError if this many rows would have more than `MAX_VALUES` values."""
        width = sum(column.width or _ASSUMED_MODEL_WIDTH for column in self._columns.values())
        if n_rows * width > MAX_VALUES:
            raise InputError(
                f"{n_rows:,} rows of {width:,} features are over the limit of {MAX_VALUES:,} "
                "values; use fewer rows, or ignore some columns"
            )


def encoder_for(table: "Table", values: pd.DataFrame | None = None) -> TableEncoder:
    """Return an encoder with a table's settings and schema, fitted to its features or `values`."""
    layout = table.layout
    encoder = TableEncoder(embed=layout.embed, dates=layout.dates, prompt=layout.prompt)
    return encoder.fit_values(table.features if values is None else values, table.schema)


def fitted_columns(encoder: TableEncoder) -> dict[Any, Column]:
    """Return every column by name: as the encoder has fitted it, or as left out by the schema."""
    return encoder.schema_.columns | encoder._columns


def advice(encoder: TableEncoder) -> list[str]:
    """Return advice for the user on how to get better features, if there is any."""
    columns = encoder._columns.values()
    if any(isinstance(column, Picture) and column.has_photos for column in columns):
        return [
            "Pixels tell little about photographs. A pretrained model needs far fewer labels: "
            "--embed facebook/dinov2-small"
        ]
    return []


def column_summary(encoder: TableEncoder, counters: list[str]) -> str:
    """Return the encoder's summary, and a line for each column left out as a mere row counter."""
    left_out = (f"left out: {name}, which counts the rows; --number keeps it" for name in counters)
    return "\n".join([encoder.summary(), *left_out])


def _short_list(names: list[str]) -> str:
    """Join the first few names by commas, and say how many more there are."""
    shown = ", ".join(names[:_NAMES_SHOWN])
    n_more = len(names) - _NAMES_SHOWN
    return f"{shown}, and {n_more} more" if n_more > 0 else shown


def _columns_to_embed(schema: Schema) -> Sequence[Hashable]:
    """Return the names of the columns of pictures or, if there are none, of those of text."""
    for kind in ("image", "text"):
        if names := schema.names(kind):
            return names
    raise InputError("no column holds text or pictures to embed; give --text or --image")


def _ensure_usable_column(schema: Schema, values: pd.DataFrame) -> Schema:
    """Return a schema that uses at least one column, or raise an InputError.

    If `schema` leaves every column out, its identifiers and remarks are read as text after all.
    """
    if schema.used:
        return schema
    lost_pictures = schema.names("pictures not found")
    if lost_pictures:
        name = lost_pictures[0]
        example = values[name].dropna().iloc[0]
        raise InputError(
            f"column {name!r}: {UnreadablePicture(str(example))}; --image-folder says where the "
            "paths start"
        )
    names = schema.names("identifier", "remarks")
    if not names:
        raise InputError("no column is left to use as a feature")
    texts: dict[Any, Column] = dict.fromkeys(names, Text())
    return Schema(schema.columns | texts)


def _as_frame(X: Any) -> pd.DataFrame:
    """Return X as a DataFrame, after checking that it has rows and no repeated column name."""
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects()
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"two columns are called {repeated!r}; rename one")
    if not len(frame):
        raise InputError("the table has no rows")
    return frame
