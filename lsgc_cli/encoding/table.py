"""The encoder of a whole table."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from lsgc_cli.arrays import Array
from lsgc_cli.encoding import columns, pretrained
from lsgc_cli.encoding.cells import without_gaps
from lsgc_cli.encoding.dates import DateOrder
from lsgc_cli.encoding.kinds import LEFT_OUT, detect_kind
from lsgc_cli.errors import InputError, unknown

VERSION = 1
"""Raise this whenever the features change, so that results stored for encoded data are renewed."""
MAX_VALUES = 200_000_000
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

    Attributes
    ----------
    kinds_ : dict
        Each column's kind: number, date, boolean, category, text or image; or, for one that is
        left out, empty, constant, identifier, remarks (text that most rows lack) or
        "pictures not found".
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
    ) -> None:
        self.number = number
        self.category = category
        self.text = text
        self.image = image
        self.embed = embed
        self.dates = dates

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind, and its median, categories or vocabulary. Ignores `y`."""
        frame = _as_frame(X)
        self.kinds_ = self._find_kinds(frame)
        self.n_features_in_ = len(self.kinds_)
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
        return "\n".join(lines)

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
            digest.update(kind.encode())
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
            return columns.Pretrained(str(self.embed), pictures=kind == "image")
        match kind:
            case "number":
                return columns.Numbers(column)
            case "date":
                return columns.Dates(column, self.dates)
            case "boolean":
                return columns.Categories(column, columns.TRUTH)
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
                return f"{kind}, by {encoder.model}", ""
        return "left out", kind


def _as_frame(X: Any) -> pd.DataFrame:
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects()
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"two columns are called {twice!r}; rename one")
    if not len(frame):
        raise InputError("the table has no rows")
    return frame
