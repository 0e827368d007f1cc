"""Features that know what kind they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.columns.base import FeatureKind


@dataclass(frozen=True)
class Block:
    """A matrix of features, and what is known of them.

    Attributes
    ----------
    values : array or CSR matrix of shape (rows, features)
    kind : "numbers", "embedding" or "pixels"
        An embedding is tf-idf along its main directions, or a pretrained model's vectors. Numbers
        are a bare array, or a table's measurements and categories; they may be anything.
    parts : mapping of Block
        Where text or pictures stand beside other columns, the same rows in a block for each of
        "text", "pictures" and "other columns". `values` then joins them all with fixed weights.
    positions : array or None
        Of a part, where its features stand in the joined `values`.
    texts : Series or None
        What each row's columns of text say, if it has any.
    """

    values: Matrix
    kind: FeatureKind = "numbers"
    parts: Mapping[str, "Block"] = field(default_factory=dict)
    positions: Array | None = None
    texts: pd.Series | None = None

    @classmethod
    def of(cls, X: "Matrix | Block") -> "Block":
        return X if isinstance(X, Block) else cls(X)

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def __getitem__(self, rows: Array | slice) -> "Block":
        parts = {name: part[rows] for name, part in self.parts.items()}
        texts = None if self.texts is None else self.texts.iloc[rows]
        return Block(self.values[rows], self.kind, parts, self.positions, texts)

    def like(self, X: Matrix) -> "Block":
        """A bare array of other rows from the same encoder, as a block with the same parts.

        The last joined feature is a constant, and so shows by how much each row was scaled.
        """
        parts = {}
        for name, part in self.parts.items():
            values = X[:, part.positions] / X[:, -1:]
            if part.kind == "numbers":
                fitted = self.values[:, part.positions] / self.values[:, -1:]
                values *= np.linalg.norm(part.values) / (np.linalg.norm(fitted) or 1)
            parts[name] = Block(values if part.kind == "numbers" else normalize(values), part.kind)
        return Block(X, self.kind, parts)
