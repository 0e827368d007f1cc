"""A column of texts or pictures, encoded by a pretrained model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column
from lsgc_cli.columns.cells import without_gaps
from lsgc_cli.columns.picture_files import common_depth
from lsgc_cli.encoding import pretrained


@dataclass
class Embedded(Column):
    """Encodes a column's values as the model's vectors, of unit length.

    A gap is all zeros, and a picture that cannot be read is NaN. `width` is 0 until the model has
    been called.
    """

    feature_kind = "embedding"

    column: Column
    model: str
    prompt: str

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.column.kind

    def fit(self, values: pd.Series) -> Self:
        items = without_gaps(values)
        self.width, self._examples = 0, items[items != ""].iloc[:10]
        self._depth = common_depth(items) if self.kind == "image" else None
        self._n_cut = 0
        """How many texts of the last call were longer than the model reads."""
        return self

    def encode(self, values: pd.Series) -> Array:
        items, are_pictures = without_gaps(values), self.kind == "image"
        present = (items != "").to_numpy(bool)
        if not present.any():
            return np.zeros((len(items), len(self.suffixes())), np.float32)
        items = items[present] if are_pictures else self.prompt + items[present]
        found, cut = pretrained.embed(
            items.tolist(), self.model, pictures=are_pictures, depth=self._depth
        )
        self.width, self._n_cut = found.shape[1], int(cut.sum())
        vectors, is_read = np.zeros((len(values), self.width), np.float32), ~np.isnan(found[:, 0])
        found[is_read] = normalize(found[is_read], copy=False)
        vectors[present] = found
        return vectors

    def suffixes(self) -> list[str]:
        if not self.width and len(self._examples):
            self.encode(self._examples)
        return super().suffixes()

    def describe(self) -> tuple[str, str]:
        cut = f"{self._n_cut} too long for the model, which read only their start"
        return f"{self.kind}, by {self.model}", cut if self._n_cut else ""

    def identity(self, cells: pd.Series) -> tuple[str, pd.Series]:
        kind, rows = super().identity(cells)
        if self.kind == "image":
            return f"{kind}{pretrained.PICTURE_VERSION} {self._depth}", rows
        return kind + self.prompt, rows
