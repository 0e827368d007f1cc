"""One encoder for each kind of column. Each is fitted as it is made, then called on cells."""

import unicodedata
from typing import Protocol

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import TEXT, without_gaps
from lsgc_cli.columns.picture_files import common_depth, open_picture, read_ahead
from lsgc_cli.encoding import pretrained
from lsgc_cli.numerics.columns import moments, principal_axes
from lsgc_cli.progress import counting
from lsgc_cli.tables.dates import DateOrder, date_order, to_days
from lsgc_cli.tables.kinds import MAX_CATEGORIES
from lsgc_cli.tables.numbers import to_numbers

_TEXT_WIDTH = 128
_TEXT_SAMPLE = 20_000
"""The vocabulary and its main directions are learnt from at most this many texts."""
_VOCABULARY = 30_000
_WIDE_SCRIPTS = "[\u3040-\u9fff\uac00-\ud7af]"
"""Chinese, Japanese and Korean."""
_SCRIPT_SAMPLE = 2000
_PICTURE_SIDE = 32
_PICTURE_SAMPLE = 200
_PICTURES_AT_ONCE = 64
_BLOCK_ROWS = 20_000


class ColumnEncoder(Protocol):
    width: int
    """The number of features. A pretrained model's is 0 until it has been called."""

    def __call__(self, column: pd.Series) -> Array:
        """Features of shape (rows, width)."""

    def suffixes(self) -> list[str]:
        """What each feature adds to the column's name."""


class Numbers:
    """A number as it is, and the median in place of a gap."""

    width = 1

    def __init__(self, column: pd.Series) -> None:
        values = self._values(column)
        known = values[~np.isnan(values)]
        self.n_gaps = len(values) - len(known)
        self._median = np.median(known) if len(known) else 0.0
        # Without the outer hundredths, so that a few wild values do not set the scale.
        low, high = np.percentile(known if len(known) else 0, [1, 99], method="nearest")
        core = np.nan_to_num(values, nan=self._median)
        core = core.clip(low, high) if high > low else core
        (self.mean,), (spread,) = moments(core[:, None])
        self.spread = spread or 1.0

    def _values(self, column: pd.Series) -> Array:
        return to_numbers(column)

    def __call__(self, column: pd.Series) -> Array:
        return np.nan_to_num(self._values(column), nan=self._median)[:, None]

    def suffixes(self) -> list[str]:
        return [""]


class Dates(Numbers):
    """A date as a number of days."""

    def __init__(self, column: pd.Series, order: DateOrder | None) -> None:
        self._order = order or ("day-first" if column.dtype.kind in "Mm" else date_order(column))
        super().__init__(column)

    def _values(self, column: pd.Series) -> Array:
        return to_days(column, self._order)


class Categories:
    """A feature of 0 or 1 for each frequent value. A gap is a value, and a new value has none."""

    def __init__(self, column: pd.Series, synonyms: dict[str, str] | None = None) -> None:
        self._synonyms = synonyms or {}
        counts = self._keys(column).value_counts().sort_index()
        self.n_values = len(counts)
        frequent = counts.sort_values(ascending=False, kind="stable").index[:MAX_CATEGORIES]
        self._values = frequent.sort_values()
        self.width = len(self._values)

    def _keys(self, column: pd.Series) -> pd.Series:
        index, distinct = pd.factorize(without_gaps(column))
        return pd.Series([self._key(value) for value in distinct], dtype=TEXT).take(index)

    def _key(self, value: str) -> str:
        value = " ".join(unicodedata.normalize("NFKC", value).split())
        # Single letters may well differ by case alone.
        return self._synonyms.get(value.lower(), value.casefold() if len(value) > 1 else value)

    def __call__(self, column: pd.Series) -> Array:
        return self._values.get_indexer(self._keys(column))[:, None] == np.arange(self.width)

    def suffixes(self) -> list[str]:
        return [f"_{value}" for value in self._values]


class _Vectors:
    """Features that have only their positions for names."""

    width: int

    def suffixes(self) -> list[str]:
        return [f"_{at}" for at in range(self.width)]


class Words(_Vectors):
    """Text as tf-idf of pieces of words, along its main directions, in rows of unit length.

    Pieces of a few characters need no knowledge of the language, and forgive typos. Where a
    script has so many characters that one or two make a word, as Chinese has, they are shorter.
    """

    def __init__(self, column: pd.Series) -> None:
        text = without_gaps(column)
        text = text[text != ""]
        # The two made-up texts keep the vocabulary from being empty.
        sample = [*text.iloc[:: 1 + len(text) // _TEXT_SAMPLE], "0", "1"]
        n_wide = pd.Series(sample[:_SCRIPT_SAMPLE], dtype=object).str.contains(_WIDE_SCRIPTS).sum()
        self.lengths = (1, 3) if n_wide > min(len(sample), _SCRIPT_SAMPLE) / 10 else (3, 5)
        self._tfidf = TfidfVectorizer(
            analyzer="char_wb",
            ngram_range=self.lengths,
            sublinear_tf=True,
            max_features=_VOCABULARY,
            dtype=np.float32,
        )
        self._directions = principal_axes(self._tfidf.fit_transform(sample), _TEXT_WIDTH, rounds=5)
        self.width = self._directions.shape[1]

    def __call__(self, column: pd.Series) -> Array:
        index, distinct = pd.factorize(without_gaps(column))
        blocks = [
            self._tfidf.transform(distinct[start : start + _BLOCK_ROWS].tolist()) @ self._directions
            for start in range(0, len(distinct), _BLOCK_ROWS)
        ]
        return normalize(np.vstack(blocks), copy=False)[index]


class Pixels(_Vectors):
    """Pictures as pixels from 0 to 1, at a small common size, and grey if the fitted ones are."""

    def __init__(self, column: pd.Series) -> None:
        paths = without_gaps(column)
        paths = paths[paths != ""]
        self.side, self.grey, self.depth = 1, True, common_depth(paths)
        self.has_photos = False
        for path in paths.iloc[:: 1 + len(paths) // _PICTURE_SAMPLE]:
            picture = open_picture(path, 2 * _PICTURE_SIDE, self.depth)
            self.has_photos |= min(picture.size) > _PICTURE_SIDE
            self.side = min(_PICTURE_SIDE, max(self.side, *picture.size))
            self.grey &= not np.ptp(np.asarray(picture.resize((16, 16))), axis=2).any()
        self.width = self.side**2 * (1 if self.grey else 3)

    def __call__(self, column: pd.Series) -> Array:
        paths, pixels = (
            without_gaps(column).tolist(),
            np.zeros((len(column), self.width), np.float32),
        )

        def read(start: int) -> Array:
            for row, path in enumerate(paths[start : start + _PICTURES_AT_ONCE], start):
                if path:
                    small = open_picture(path, 2 * _PICTURE_SIDE, self.depth).resize(
                        (self.side,) * 2
                    )
                    pixels[row] = (
                        np.asarray(small.convert("L") if self.grey else small).ravel() / 255
                    )
            return pixels[start : start + _PICTURES_AT_ONCE]

        with counting("reading pictures", len(paths)) as advance:
            for block in read_ahead(read, range(0, len(paths), _PICTURES_AT_ONCE)):
                advance(len(block))
        return pixels


class Pretrained(_Vectors):
    """Texts or pictures as a pretrained model's vectors, of unit length. A gap is all zeros."""

    def __init__(self, column: pd.Series, model: str, prompt: str, *, pictures: bool) -> None:
        items = without_gaps(column)
        self.model, self.pictures, self.width = model, pictures, 0
        self.prompt, self._example = "" if pictures else prompt, items[items != ""].iloc[:1]
        self.depth = common_depth(items) if pictures else None
        self.n_cut = 0
        """How many texts of the last call were longer than the model reads."""

    def __call__(self, column: pd.Series) -> Array:
        items = without_gaps(column)
        present = (items != "").to_numpy(bool)
        if not present.any():
            return np.zeros((len(items), self.width), np.float32)
        found, cut = pretrained.embed(
            (self.prompt + items[present]).tolist(),
            self.model,
            pictures=self.pictures,
            depth=self.depth,
        )
        self.width, self.n_cut = found.shape[1], int(cut.sum())
        vectors = np.zeros((len(items), self.width), np.float32)
        vectors[present] = normalize(found, copy=False)
        return vectors

    def suffixes(self) -> list[str]:
        if not self.width:
            self(self._example)
        return super().suffixes()
