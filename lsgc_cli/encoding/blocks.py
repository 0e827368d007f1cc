"""Features that know what kind they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field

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
    """

    values: Matrix
    kind: FeatureKind = "numbers"
    parts: Mapping[str, "Block"] = field(default_factory=dict)

    @classmethod
    def of(cls, X: "Matrix | Block") -> "Block":
        return X if isinstance(X, Block) else cls(X)

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def __getitem__(self, rows: Array | slice) -> "Block":
        parts = {name: part[rows] for name, part in self.parts.items()}
        return Block(self.values[rows], self.kind, parts)
