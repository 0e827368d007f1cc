"""The encoder of a whole table."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import without_gaps
from lsgc_cli.encoding import columns, pretrained
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.tables.dates import DateOrder
from lsgc_cli.tables.kinds import LEFT_OUT, TRUTH, detect_kind
from lsgc_cli.tables.limits import LIMITS

if TYPE_CHECKING:
    from lsgc_cli.tables.table import Table

VERSION = 1
"""Raise this whenever the features change, so that results stored for encoded data are renewed."""
MAX_VALUES = LIMITS["values"]
"""The limit on rows × features."""

_RICH = ("text", "image")
_RICH_WEIGHT = 3.0
"""Beside other columns, a text or a picture counts as much as this many standardised numbers."""
_MAX_SCORE = 10.0
"""Standardised numbers are clipped to this many deviations."""
_NAMES_SHOWN = 6


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turns a DataFrame of numbers, categories, dates, text and pictures into a dense array.

    Numbers keep their units, dates become days, and each frequent category is a feature of 0 or
    1. Gaps are filled. Text becomes tf-idf and pictures become pixels, unless `embed` is given.
    Where text or pictures stand beside other columns, the numbers are standardised and each row
    is scaled to unit length, so that every column has a fair share in distances.

    Parameters
    ----------
    number, category, text, image : sequence of column names
        Columns whose kind is not to be detected. An image column holds paths.
    embed : str or None
        A pretrained model for the pictures, or else for the text: a hub name or a folder.
    dates : "day-first", "month-first" or None
        How to read 03/04/2024, if no other date of its column shows it.
    prompt : str or None
        What the model wants before each text, such as "query: " for the e5 models.

    Attributes
    ----------
    kinds_ : dict
        Each column's kind: number, date, boolean, category, text or image; or, for one that is
        left out, empty, constant, identifier, remarks (text that most rows lack) or
        "pictures not found".
    feature_columns_, feature_kinds_ : arrays of shape (features,)
        The column that each feature comes from, and that column's kind. Where text or pictures
        stand beside other columns, the last feature has no column, and the kind "length".
    """

    def __init__(
        self,
        *,
        number: Sequence[Hashable] = (),
        category: Sequence[Hashable] = (),
        text: Sequence[Hashable] = (),
        image: Sequence[Hashable] = (),
        embed: str | None = None,
        dates: DateOrder | None = None,
        prompt: str | None = None,
    ) -> None:
        self.number = number
        self.category = category
        self.text = text
        self.image = image
        self.embed = embed
        self.dates = dates
        self.prompt = prompt

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind, and its median, categories or vocabulary. Ignores `y`."""
        frame = _as_frame(X)
        self.kinds_ = self._find_kinds(frame)
        self.n_features_in_ = len(self.kinds_)
        if all(isinstance(name, str) for name in frame):
            self.feature_names_in_ = np.array(frame.columns, object)
        self._encoders = {
            name: self._fit_column(frame[name], kind)
            for name, kind in self.kinds_.items()
            if kind not in LEFT_OUT
        }
        return self

    def transform(self, X: Any) -> Array:
        """Features of shape (rows, features): float64, or float32 with text or pictures."""
        check_is_fitted(self)
        frame = _as_frame(X)
        for name in self._encoders:
            if name not in frame:
                raise InputError(f"the column {name!r} is missing")
        self._check_size(len(frame))
        blocks = [encode(frame[name]) for name, encode in self._encoders.items()]
        if not any(self.kinds_[name] in _RICH for name in self._encoders):
            return np.hstack(blocks, dtype=np.float64)
        if len(blocks) == 1:
            return blocks[0]
        weighed = [self._weigh(*pair) for pair in zip(self._encoders, blocks, strict=True)]
        # A constant feature keeps a trace of each row's length, which the scaling would erase.
        weighed.append(np.full((len(frame), 1), 2 * np.sqrt(len(blocks))))
        return normalize(np.hstack(weighed, dtype=np.float32), copy=False)

    def transform_texts(self, texts: Sequence[str]) -> Array | None:
        """Features of rows that have these texts and no other cell, if a model embeds text."""
        if not self.embeds_text:
            return None
        cells = {n: list(texts) if self.kinds_[n] == "text" else np.nan for n in self._encoders}
        return self.transform(pd.DataFrame(cells))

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

    def _features(self) -> list[tuple[Hashable, str]]:
        check_is_fitted(self)
        pairs = [(name, s) for name, encoder in self._encoders.items() for s in encoder.suffixes()]
        return [*pairs, (None, "")] if self._is_mixed() else pairs

    def _is_mixed(self) -> bool:
        """Whether text or pictures stand beside other columns."""
        return len(self._encoders) > 1 and any(
            self.kinds_[name] in _RICH for name in self._encoders
        )

    def summary(self) -> str:
        """A line for each kind of column, which names the columns of that kind."""
        check_is_fitted(self)
        groups = defaultdict(list)
        for name in self.kinds_:
            heading, remark = self._describe(name)
            groups[heading].append(f"{name} ({remark})" if remark else str(name))
        lines = []
        for heading, names in sorted(groups.items(), key=lambda group: "left out" in group[0]):
            more = f", and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            lines.append(f"{heading}: {', '.join(names[:_NAMES_SHOWN])}{more}")
        if self._wants_a_model():
            lines.append(
                "Pixels tell little about photographs. A pretrained model needs far fewer labels: "
                "--embed facebook/dinov2-small"
            )
        return "\n".join(lines)

    def _wants_a_model(self) -> bool:
        return any(isinstance(e, columns.Pixels) and e.has_photos for e in self._encoders.values())

    def fingerprint(self, X: Any) -> str:
        """A digest of all that decides the features of these rows, if some of them were fitted.

        Unlike the features of text and pictures, it is the same to the last bit on any processor.
        """
        check_is_fitted(self)
        frame, model = _as_frame(X), self.embed and pretrained.identity(str(self.embed))
        digest = hashlib.sha256(f"{VERSION} {model} {self.dates}".encode())
        for name in self._encoders:
            kind, column = self.kinds_[name], frame[name]
            cells = column if column.dtype.kind == "f" else without_gaps(column)
            if kind == "image":
                cells = cells.map(lambda path: path and pretrained.file_digest(path))
            digest.update((kind + _particulars(self._encoders[name])).encode())
            digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    def _find_kinds(self, frame: pd.DataFrame) -> dict[Hashable, str]:
        named: dict[Hashable, str] = {}
        for kind in ("number", "category", "text", "image"):
            names = getattr(self, kind)
            for name in [names] if isinstance(names, str) else names:
                if name not in frame:
                    raise unknown("column", name, map(str, frame))
                if named.setdefault(name, kind) != kind:
                    raise InputError(f"the column {name!r} is named as {named[name]} and as {kind}")
        kinds = {name: named.get(name) or detect_kind(frame[name]) for name in frame}
        if set(kinds.values()) <= set(LEFT_OUT):
            # With nothing else to go by, these are the pictures or the text that is meant.
            meant = {"identifier": "text", "remarks": "text"}
            if "pictures not found" in kinds.values():
                meant = {"pictures not found": "image"}
            kinds = {name: meant.get(kind, kind) for name, kind in kinds.items()}
        if set(kinds.values()) <= set(LEFT_OUT):
            raise InputError("no column is left to use as a feature")
        if self.embed and not set(kinds.values()) & set(_RICH):
            raise InputError("no column holds text or pictures to embed; give --text or --image")
        return kinds

    def _fit_column(self, column: pd.Series, kind: str) -> columns.ColumnEncoder:
        if self.embed and kind == ("image" if "image" in self.kinds_.values() else "text"):
            return columns.Pretrained(
                column, str(self.embed), self.prompt or "", pictures=kind == "image"
            )
        match kind:
            case "number":
                return columns.Numbers(column)
            case "date":
                return columns.Dates(column, self.dates)
            case "boolean":
                return columns.Categories(column, TRUTH)
            case "category":
                return columns.Categories(column)
            case "text":
                return columns.Words(column)
        return columns.Pixels(column)

    def _check_size(self, n_rows: int) -> None:
        # A model's width is unknown before it runs, but few give under 384 numbers.
        width = sum(encoder.width or 384 for encoder in self._encoders.values())
        if n_rows * width > MAX_VALUES:
            raise InputError(
                f"{n_rows:,} rows of {width:,} features are over the limit of {MAX_VALUES:,} "
                "values; use fewer rows, or ignore some columns"
            )

    def _weigh(self, name: Hashable, block: Array) -> Array:
        encoder = self._encoders[name]
        if isinstance(encoder, columns.Numbers):
            return ((block - encoder.mean) / encoder.spread).clip(-_MAX_SCORE, _MAX_SCORE)
        if self.kinds_[name] in _RICH:
            block = normalize(block, copy=False)
            block *= np.sqrt(_RICH_WEIGHT)
        return block

    def _describe(self, name: Hashable) -> tuple[str, str]:
        """The heading under which a column is listed, and a remark on that column."""
        kind = self.kinds_[name]
        match encoder := self._encoders.get(name):
            case columns.Numbers():
                gaps = f"{encoder.n_gaps} gap{'s' * (encoder.n_gaps > 1)} filled"
                return kind, gaps if encoder.n_gaps else ""
            case columns.Categories() if encoder.n_values > encoder.width:
                return kind, f"the {encoder.width} most frequent of {encoder.n_values} values"
            case columns.Categories():
                return kind, ""
            case columns.Words():
                return "text, as tf-idf", ""
            case columns.Pixels():
                colour = "grey" if encoder.grey else "colour"
                return f"image, as {encoder.side} by {encoder.side} {colour} pixels", ""
            case columns.Pretrained():
                cut = f"{encoder.n_cut} too long for the model, which read only their start"
                return f"{kind}, by {encoder.model}", cut if encoder.n_cut else ""
        return "left out", f"{kind}; {LEFT_OUT[kind]} takes it in"


def by_kind(X: Array, kinds: Array | None) -> list[tuple[Array, Array]]:
    """The features and kinds of the text, of the pictures and of the other columns, each apart.

    The scaling of whole rows is undone. The list is empty unless two of the three are there.
    """
    if kinds is None or kinds[-1] != "length":
        return []
    masks = [kinds == "text", kinds == "image", ~np.isin(kinds, [*_RICH, "length"])]
    if sum(mask.any() for mask in masks) < 2:
        return []
    rich = [(normalize(X[:, mask]), kinds[mask]) for mask in masks[:2] if mask.any()]
    # Rounded, so that equal cells give equal features again.
    plain = (X[:, masks[2]] / X[:, -1:]).round(4)
    return rich + [(plain, kinds[masks[2]])] * bool(masks[2].any())


def encoder_for(table: "Table") -> TableEncoder:
    """An encoder for a table's features, not yet fitted."""
    layout = table.layout
    return TableEncoder(
        **table.named_kinds, embed=layout.embed, dates=layout.dates, prompt=layout.prompt
    )


def column_summary(encoder: TableEncoder, counters: list[str]) -> str:
    """How each column was taken, with those that were left out for counting the rows."""
    left_out = (f"left out: {name}, which counts the rows; --number keeps it" for name in counters)
    return "\n".join([encoder.summary(), *left_out])


def _particulars(encoder: columns.ColumnEncoder) -> str:
    """What decides a column's features, beside its cells, its kind and the model."""
    if isinstance(encoder, columns.Pretrained):
        return (
            f"{pretrained.PICTURE_VERSION} {encoder.depth}" if encoder.pictures else encoder.prompt
        )
    if isinstance(encoder, columns.Words):
        return "" if encoder.lengths == (3, 5) else str(encoder.lengths)
    return str(encoder.depth or "") if isinstance(encoder, columns.Pixels) else ""


def _as_frame(X: Any) -> pd.DataFrame:
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects()
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"two columns are called {twice!r}; rename one")
    if not len(frame):
        raise InputError("the table has no rows")
    return frame
