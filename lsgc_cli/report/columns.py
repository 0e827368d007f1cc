"""Interpreting the config keys that the layout records for each column of a results table."""

import json
from numbers import Real
from typing import Any

import pandas as pd

from lsgc_cli.protocols.layout import Layout

Keys = dict[str, Any]
"""One method's keys from the config, in which every hyperparameter has a list of values."""


def coder_or_estimator(keys: Keys) -> str:
    """Return the name of the coder or estimator that a method runs."""
    return keys.get("coder") or keys["estimator"]


def grids(keys: Keys) -> dict[str, list[Any]]:
    """Return the grid of values of each of a method's hyperparameters."""
    own = {key: v for key, v in keys.items() if isinstance(v, list) and key != "preprocess"}
    return keys.get("params", {}) | own


def base_of(layout: Layout, name: str) -> str | None:
    """Return the column that is this method without the walk, such as LLC for LSGC+LLC, if any.

    That column has the same coder and query, and no `steps`. Among several, the one whose name ends
    this method's name is preferred.
    """
    own = layout.methods[name]
    if "steps" not in own:
        return None
    candidates = [
        other
        for other, keys in layout.methods.items()
        if coder_or_estimator(keys) == coder_or_estimator(own)
        and keys.get("query") == own.get("query")
        and "steps" not in keys
    ]
    return max(candidates, key=name.endswith, default=None)


def values_of(layout: Layout, runs: pd.DataFrame, key: str) -> pd.Series:
    """Return the value of a hyperparameter in each run, or None or NaN where it has none.

    A dictionary size that is a share of the rows is turned into a number of atoms.
    """
    # In clustering, each row of the table has other data, so a share gives no single number.
    counts = {} if layout.rule == "point" else layout.atom_counts
    runs = runs.assign(atoms=runs["atoms"].map(lambda size: counts.get(size, size)))
    parsed = {text: json.loads(text).get(key) for text in runs["params"].unique()}
    values = pd.Series([parsed[text] for text in runs["params"]], index=runs.index, dtype=object)
    if key in ("steps", "atoms"):  # These usually have a column of their own, outside `params`.
        return values.where(values.notna(), runs[key])
    return values


def is_number(value: Any) -> bool:
    """Return whether a value is a real number, and neither a boolean nor NaN."""
    return isinstance(value, Real) and not isinstance(value, bool) and not pd.isna(value)
