"""Columns whose values repeat, and have no order."""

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
"""A column's most frequent values get a feature each, and the rest get none."""
_TRUTH = {
    **dict.fromkeys(["true", "yes", "t", "y"], "true"),
    **dict.fromkeys(["false", "no", "f", "n"], "false"),
}
_TRUTH_AS_DIGITS = {"1": "true", "1.0": "true", "0": "false", "0.0": "false"}
"""Some programs export truth so. A column of nothing but these is read as numbers."""


@dataclass
class Category(Column):
    """A feature of 0 or 1 for each frequent value. A gap is a value, and a new value has none."""

    kind = "category"

    is_declared: bool = False
    """Whether the column's type said so, as that of a pandas Categorical does."""

    def suits(self, cells: pd.Series, hints: Hints) -> bool:
        """It does not once a column with too many values has been cleaned to numbers or dates."""
        is_settled = self.is_declared or cells.name in hints.kinds
        if is_settled or without_gaps(cells).nunique() <= MAX_CATEGORIES:
            return True
        return not (Number.find(cells) or Date.recognises(cells))

    def fit(self, values: pd.Series) -> Self:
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
        index, distinct = pd.factorize(without_gaps(values))
        return pd.Series([self._key(value) for value in distinct], dtype=TEXT).take(index)

    def _key(self, value: str) -> str:
        """One spelling for all the ways to write a value."""
        value = " ".join(unicodedata.normalize("NFKC", value).split())
        return value.casefold() if len(value) > 1 else value  # Letters may differ by case alone.


@dataclass
class Boolean(Category):
    """A category whose values are true and false, in any of their spellings."""

    kind = "boolean"

    @classmethod
    def recognises(cls, filled: pd.Series) -> bool:
        return bool(filled.str.lower().isin(_TRUTH).all())

    def _key(self, value: str) -> str:
        key = super()._key(value)
        return _TRUTH.get(key.lower()) or _TRUTH_AS_DIGITS.get(key, key)
