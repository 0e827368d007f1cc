"""Columns of categories and of booleans, whose values repeat and have no order."""

import unicodedata
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column, Hints
from lsgc_cli.columns.cells import TEXT, without_gaps
from lsgc_cli.columns.date import Date
from lsgc_cli.columns.number import Number

MAX_CATEGORIES = 50
"""This many of a column's most frequent values get a feature each, and the rest get none."""
_BOOLEAN_WORDS = {
    **dict.fromkeys(["true", "yes", "t", "y"], "true"),
    **dict.fromkeys(["false", "no", "f", "n"], "false"),
}
"""The standard spelling of each word that means true or false, by the word in lower case."""
_BOOLEAN_DIGITS = {"1": "true", "1.0": "true", "0": "false", "0.0": "false"}
"""How some programs export booleans. A column of nothing but these is detected as numbers."""


@dataclass
class Category(Column):
    """A column that is one-hot encoded, with a feature of 0 or 1 for each frequent value.

    A gap counts as a value. A value that `fit` did not see has 0 in every feature.
    """

    kind = "category"

    is_declared: bool = False
    """Whether the column's dtype says that it is a category, as a pandas Categorical's does."""

    def suits(self, cells: pd.Series, hints: Hints) -> bool:
        """Return True, unless a column of many values now holds numbers or dates."""
        is_fixed = self.is_declared or cells.name in hints.kinds
        if is_fixed or without_gaps(cells).nunique() <= MAX_CATEGORIES:
            return True
        return not (Number.find(cells) or Date.recognises(cells))

    def fit(self, values: pd.Series) -> Self:
        """Choose the most frequent values, and break ties by alphabetical order."""
        counts = self._keys(values).value_counts().sort_index()
        frequent = counts.sort_values(ascending=False, kind="stable").index[:MAX_CATEGORIES]
        self._n_values, self._frequent = len(counts), frequent.sort_values()
        self.width = len(frequent)
        return self

    def encode(self, values: pd.Series) -> Array:
        return self._frequent.get_indexer(self._keys(values))[:, None] == np.arange(self.width)

    def suffixes(self) -> list[str]:
        return [f"_{value}" for value in self._frequent]

    def describe(self) -> tuple[str, str]:
        if self._n_values == self.width:
            return self.kind, ""
        return self.kind, f"the {self.width} most frequent of {self._n_values} values"

    def _keys(self, values: pd.Series) -> pd.Series:
        """Return the standard spelling of each value, which is computed once per distinct value."""
        index, distinct = pd.factorize(without_gaps(values))
        return pd.Series([self._key(value) for value in distinct], dtype=TEXT).take(index)

    def _key(self, value: str) -> str:
        """Return one spelling for all the ways to write a value: "Dark  Red" becomes "dark red"."""
        value = " ".join(unicodedata.normalize("NFKC", value).split())
        # Single letters, such as "a" and "A", may be categories that differ by case alone.
        return value.casefold() if len(value) > 1 else value


@dataclass
class Boolean(Category):
    """A category whose values are true and false, in any of their spellings."""

    kind = "boolean"

    @classmethod
    def recognises(cls, filled: pd.Series) -> bool:
        """Return whether all these cells, which are not gaps, are words like "yes" or "False"."""
        return bool(filled.str.lower().isin(_BOOLEAN_WORDS).all())

    def _key(self, value: str) -> str:
        key = super()._key(value)
        if key.lower() in _BOOLEAN_WORDS:
            return _BOOLEAN_WORDS[key.lower()]
        return _BOOLEAN_DIGITS.get(key, key)
