"""Columns of free text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column
from lsgc_cli.columns.cells import without_gaps

_WIDTH = 128
"""The most features that a column of text gets, one for each principal axis of its tf-idf."""
_SAMPLE = 20_000
"""The vocabulary and the principal axes are learnt from at most this many texts."""
_VOCABULARY = 30_000
"""The most n-grams in the vocabulary. The most frequent ones are kept."""
_CJK = "[\u3040-\u9fff\uac00-\ud7af]"
"""Matches one Chinese, Japanese or Korean character."""
_SCRIPT_SAMPLE = 2000
"""The number of texts that are tested for those characters."""
_USUAL_LENGTHS = (3, 5)
"""The least and the most characters in an n-gram."""
_CJK_LENGTHS = (1, 3)
"""The lengths of n-grams in Chinese, Japanese and Korean, where a word has few characters."""
_BATCH_SIZE = 20_000
"""The number of texts that are encoded at a time, which bounds the size of the tf-idf matrix."""


def ngram_lengths(texts: list[str]) -> tuple[int, int]:
    """Return the least and the most characters in an n-gram, to suit the script of these texts."""
    first = pd.Series(texts[:_SCRIPT_SAMPLE], dtype=object)
    is_cjk = first.str.contains(_CJK).sum() > len(first) / 10
    return _CJK_LENGTHS if is_cjk else _USUAL_LENGTHS


@dataclass
class Text(Column):
    """A column of free text, encoded by the tf-idf of its character n-grams.

    The tf-idf is projected on its principal axes, and each row is scaled to unit length. Character
    n-grams need no knowledge of the language, and tolerate typing errors.
    """

    kind = "text"
    feature_kind = "embedding"

    def fit(self, values: pd.Series) -> Self:
        """Learn the vocabulary and the principal axes from a sample of the texts."""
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
        batches = [
            self._tfidf.transform(distinct[start : start + _BATCH_SIZE].tolist()) @ self._directions
            for start in range(0, len(distinct), _BATCH_SIZE)
        ]
        return normalize(np.vstack(batches), copy=False)[index]

    def describe(self) -> tuple[str, str]:
        return "text, as tf-idf", ""

    def identity(self, cells: pd.Series) -> tuple[str, pd.Series]:
        kind, rows = super().identity(cells)
        if self._lengths == _USUAL_LENGTHS:
            return kind, rows
        return f"{kind}{self._lengths}", rows
