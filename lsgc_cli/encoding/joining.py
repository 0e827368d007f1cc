"""Joining the features of a table's columns into one `Block`."""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column, FeatureKind
from lsgc_cli.encoding.blocks import Block

_PART_OF_KIND = {"text": "text", "image": "pictures"}
"""The kinds of column that get a part of their own in a block, and the name of that part."""
_OTHER_PART = "other columns"
"""The name of the part that holds all remaining columns."""
_LENGTH_WEIGHT = 2
"""The constant feature of a mixed table is this times √columns. It was set by judgement."""


def feature_kind(columns: Iterable[Column]) -> FeatureKind:
    """Return the kind of these columns' joined features.

    Text and pictures have so many features that their kind prevails over that of other columns.
    """
    kinds = {column.feature_kind for column in columns}
    if "embedding" in kinds:
        return "embedding"
    return "pixels" if "pixels" in kinds else "numbers"


def is_mixed(columns: Mapping[Hashable, Column]) -> bool:
    """Return whether a column of text or pictures stands beside any other column."""
    return len(columns) > 1 and feature_kind(columns.values()) != "numbers"


def join(columns: Mapping[Hashable, Column], features: Mapping[Hashable, Array]) -> Block:
    """Join each fitted column's features, of shape (rows, width), into one block.

    Unless the table is mixed, the features keep their values. In a mixed table, each column is
    weighted to have a fair share in distances, and each row is then scaled to unit length.
    """
    kind = feature_kind(columns.values())
    if kind == "numbers":
        return Block(np.hstack(list(features.values()), dtype=np.float64))
    first = next(iter(features.values()))
    if len(features) == 1:
        return Block(first, kind)
    weighted = {name: columns[name].weighted(values) for name, values in features.items()}
    # Scaling would erase a row's length. A constant feature, scaled along with it, preserves it.
    constant = np.full((len(first), 1), _LENGTH_WEIGHT * np.sqrt(len(weighted)))
    joined = normalize(np.hstack([*weighted.values(), constant], dtype=np.float32), copy=False)
    return Block(joined, kind, _parts(columns, weighted))


def _parts(
    columns: Mapping[Hashable, Column], weighted: Mapping[Hashable, Array]
) -> dict[str, Block]:
    """Return separate blocks for the text, the pictures and the other columns.

    The result is empty unless the table has at least two of those three.
    """
    part_of_column = {
        name: _PART_OF_KIND.get(column.kind, _OTHER_PART) for name, column in columns.items()
    }
    if len(set(part_of_column.values())) < 2:
        return {}
    widths = [values.shape[1] for values in weighted.values()]
    part_of_feature = np.repeat(list(part_of_column.values()), widths)
    parts = {}
    for part in (*_PART_OF_KIND.values(), _OTHER_PART):
        names = [name for name in columns if part_of_column[name] == part]
        if not names:
            continue
        values = np.hstack([weighted[name] for name in names], dtype=np.float32)
        if part != _OTHER_PART:
            values = normalize(values, copy=False)
        kind = feature_kind(columns[name] for name in names)
        parts[part] = Block(values, kind, positions=np.flatnonzero(part_of_feature == part))
    return parts
