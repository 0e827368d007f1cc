"""`Block`, a matrix of features that is passed around together with their kind."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.columns.base import FeatureKind


@dataclass(frozen=True)
class Block:
    """A matrix of features, and what the models need to know about them.

    Attributes
    ----------
    values : array or CSR matrix of shape (rows, features)
    kind : "numbers", "embedding" or "pixels"
        An embedding is tf-idf along its principal axes, or a pretrained model's vectors. Numbers
        are a table's measurements and categories, or a plain array about which nothing is known.
    parts : mapping from str to Block
        If a table has at least two of "text", "pictures" and "other columns", this has a block of
        the same rows under each of those names. `values` then joins the parts with fixed weights.
        Otherwise it is empty.
    positions : array or None
        In a block that is a part of another, the columns of that other's `values` that it covers.
    texts : Series or None
        Each row's text columns joined by spaces, if the table has any.
    """

    values: Matrix
    kind: FeatureKind = "numbers"
    parts: Mapping[str, "Block"] = field(default_factory=dict)
    positions: Array | None = None
    texts: pd.Series | None = None

    @classmethod
    def of(cls, X: "Matrix | Block") -> "Block":
        """Wrap a matrix as a block of numbers, or return a block as it is."""
        return X if isinstance(X, Block) else cls(X)

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def __getitem__(self, rows: Array | slice) -> "Block":
        """Return the block of these rows."""
        parts = {name: part[rows] for name, part in self.parts.items()}
        texts = None if self.texts is None else self.texts.iloc[rows]
        return Block(self.values[rows], self.kind, parts, self.positions, texts)

    def split_like(self, X: Matrix) -> "Block":
        """Split a plain array of new rows into the same parts as this block has.

        X must come from the encoder that made this block.
        """
        parts = {}
        for name, part in self.parts.items():
            values = _unscaled(X, part.positions)
            if part.kind == "numbers":
                # Multiply by the constant feature's value, which this block's own rows reveal.
                own_values = _unscaled(self.values, part.positions)
                values *= np.linalg.norm(part.values) / (np.linalg.norm(own_values) or 1)
            else:
                values = normalize(values)
            parts[name] = Block(values, part.kind)
        return Block(X, self.kind, parts)


def _unscaled(joined: Array, positions: Array | None) -> Array:
    """Return some of the joined features, with each row's scaling to unit length undone.

    The last feature was a constant before that scaling. So dividing by it restores the features,
    up to a factor that all rows share.
    """
    return joined[:, positions] / joined[:, -1:]
