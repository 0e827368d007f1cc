"""Columns of free text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column
from lsgc_cli.columns.cells import without_gaps

_WIDTH = 128
_SAMPLE = 20_000
"""The vocabulary and its main directions are learnt from at most this many texts."""
_VOCABULARY = 30_000
_WIDE_SCRIPTS = "[\u3040-\u9fff\uac00-\ud7af]"
"""Chinese, Japanese and Korean."""
_SCRIPT_SAMPLE = 2000
_USUAL_LENGTHS, _WIDE_SCRIPT_LENGTHS = (3, 5), (1, 3)
_BLOCK_ROWS = 20_000


def ngram_lengths(texts: list[str]) -> tuple[int, int]:
    """The least and the most characters in a piece of a word, as suits the texts' script."""
    first = pd.Series(texts[:_SCRIPT_SAMPLE], dtype=object)
    is_wide = first.str.contains(_WIDE_SCRIPTS).sum() > len(first) / 10
    return _WIDE_SCRIPT_LENGTHS if is_wide else _USUAL_LENGTHS


@dataclass
class Text(Column):
    """Text as tf-idf of pieces of words, along its main directions, in rows of unit length.

    Pieces of a few characters need no knowledge of the language, and forgive typos. Where a
    script has so many characters that one or two make a word, as Chinese has, they are shorter.
    """

    kind = "text"
    feature_kind = "embedding"

    def fit(self, values: pd.Series) -> Self:
        # Imported here, so that a table is read, or refused, without waiting for scikit-learn.
        from sklearn.feature_extraction.text import TfidfVectorizer

        from lsgc_cli.numerics.columns import principal_axes

        text = without_gaps(values)
        text = text[text != ""]
        # The two made-up texts keep the vocabulary from being empty.
        sample = [*text.iloc[:: 1 + len(text) // _SAMPLE], "0", "1"]
        self._lengths = ngram_lengths(sample)
        self._tfidf = TfidfVectorizer(
            analyzer="char_wb",
            ngram_range=self._lengths,
            sublinear_tf=True,
            max_features=_VOCABULARY,
            dtype=np.float32,
        )
        self._directions = principal_axes(self._tfidf.fit_transform(sample), _WIDTH, rounds=5)
        self.width = self._directions.shape[1]
        return self

    def encode(self, values: pd.Series) -> Array:
        from sklearn.preprocessing import normalize

        index, distinct = pd.factorize(without_gaps(values))
        blocks = [
            self._tfidf.transform(distinct[start : start + _BLOCK_ROWS].tolist()) @ self._directions
            for start in range(0, len(distinct), _BLOCK_ROWS)
        ]
        return normalize(np.vstack(blocks), copy=False)[index]

    def describe(self) -> tuple[str, str]:
        return "text, as tf-idf", ""

    def identity(self, cells: pd.Series) -> tuple[str, pd.Series]:
        kind, rows = super().identity(cells)
        return kind if self._lengths == _USUAL_LENGTHS else f"{kind}{self._lengths}", rows
