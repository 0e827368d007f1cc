"""A column of texts or pictures whose features come from a pretrained model."""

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

_N_EXAMPLES = 10
"""The number of fitted values that are kept to find the model's width. Some may be unreadable."""


@dataclass
class EmbeddedColumn(Column):
    """Wraps a column of texts or pictures, and encodes its values as a model's unit vectors.

    An empty cell gives zeros, and a picture that cannot be read gives NaN. `width` is 0 until the
    model has been called.
    """

    feature_kind = "embedding"

    column: Column
    model: str
    """A name on the Hugging Face hub, or a folder."""
    prompt: str
    """This is put before each text."""

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.column.kind

    def fit(self, values: pd.Series) -> Self:
        items = without_gaps(values)
        self.width = 0
        self._examples = items[items != ""].iloc[:_N_EXAMPLES]
        self._depth = common_depth(items) if self.kind == "image" else None
        self._n_truncated = 0
        """How many texts in the last call of `encode` were longer than the model reads."""
        return self

    def encode(self, values: pd.Series) -> Array:
        items = without_gaps(values)
        is_present = (items != "").to_numpy(bool)
        if not is_present.any():
            return np.zeros((len(items), len(self.suffixes())), np.float32)
        are_pictures = self.kind == "image"
        items = items[is_present] if are_pictures else self.prompt + items[is_present]
        vectors, truncated = pretrained.embed(
            items.tolist(), self.model, pictures=are_pictures, depth=self._depth
        )
        self.width = vectors.shape[1]
        self._n_truncated = int(truncated.sum())
        is_readable = ~np.isnan(vectors[:, 0])
        vectors[is_readable] = normalize(vectors[is_readable], copy=False)
        features = np.zeros((len(values), self.width), np.float32)
        features[is_present] = vectors
        return features

    def suffixes(self) -> list[str]:
        if not self.width and len(self._examples):
            self.encode(self._examples)  # This sets `width`.
        return super().suffixes()

    def describe(self) -> tuple[str, str]:
        remark = ""
        if self._n_truncated:
            remark = f"{self._n_truncated} too long for the model, which read only their start"
        return f"{self.kind}, by {self.model}", remark

    def identity(self, cells: pd.Series) -> tuple[str, pd.Series]:
        kind, rows = super().identity(cells)
        if self.kind == "image":
            return f"{kind}{pretrained.PICTURE_VERSION} {self._depth}", rows
        return kind + self.prompt, rows
