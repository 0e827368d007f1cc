"""What can be told of a table's columns from their recorded keys."""

import json
from numbers import Real
from typing import Any

import pandas as pd

from lsgc_cli.protocols.layout import Layout

Keys = dict[str, Any]


def family(keys: Keys) -> str:
    """The coder or estimator that a column names."""
    return keys.get("coder") or keys["estimator"]


def grids(keys: Keys) -> dict[str, list[Any]]:
    """The values that each of a column's parameters may take."""
    own = {key: v for key, v in keys.items() if isinstance(v, list) and key != "preprocess"}
    return keys.get("params", {}) | own


def base_of(layout: Layout, name: str) -> str | None:
    """The column with the same coder and query, and no steps; of several, the name's own ending."""
    methods = layout.methods
    if "steps" not in methods[name]:
        return None
    alike = [other for other, keys in methods.items() if family(keys) == family(methods[name])]
    alike = [other for other in alike if methods[other].get("query") == methods[name].get("query")]
    plain = [other for other in alike if "steps" not in methods[other]]
    return max(plain, key=name.endswith, default=None)


def values_of(layout: Layout, runs: pd.DataFrame, key: str) -> pd.Series:
    """The value that a parameter has in each run; None or NaN where it has none."""
    # In clustering, each row of the table has other data, so a share is no one count.
    counts = {} if layout.rule == "point" else layout.atom_counts
    runs = runs.assign(atoms=runs["atoms"].map(lambda size: counts.get(size, size)))
    found = {text: json.loads(text).get(key) for text in runs["params"].unique()}
    values = pd.Series([found[text] for text in runs["params"]], runs.index, object)
    return values.where(values.notna(), runs[key]) if key in ("steps", "atoms") else values


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value
