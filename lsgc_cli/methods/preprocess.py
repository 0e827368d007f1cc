"""The steps of a config's `preprocess` list.

A step is a name, such as ``"range"``, or a mapping of one key, such as ``{"pca": 50}``.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.numerics.columns import idf, moments, principal_axes
from lsgc_cli.numerics.links import propagation_matrix
from lsgc_cli.numerics.rows import product, unit_rows
from lsgc_cli.validation import OneOrMore

_PLAIN_STEPS = ("range", "standardize", "center", "unit", "log", "tfidf")
"""The steps that take no argument."""
_MAX_PROPAGATIONS = 1000
"""The limit on N in ``{propagate: N}``. It is a round number that stops a runaway config."""
_CHUNK_ROWS = 4096
"""The number of rows that are converted to float64 at once, which bounds the memory."""


def _is_propagation(step: Any) -> bool:
    return isinstance(step, dict) and list(step) == ["propagate"]


def _check_step(step: Any) -> Any:
    """Return the step, or raise an InputError if it is not written correctly."""
    if isinstance(step, dict) and list(step) == ["pca"]:
        size = step["pca"]
        if (type(size) is int and size >= 1) or (type(size) is float and 0 < size < 1):
            return step
        raise InputError("pca takes a number of components, or a share of the variance below 1")
    if _is_propagation(step):
        if type(step["propagate"]) is int and 0 <= step["propagate"] <= _MAX_PROPAGATIONS:
            return step
        raise InputError(f"propagate takes a number of steps, from 0 to {_MAX_PROPAGATIONS}")
    if step not in _PLAIN_STEPS:
        raise unknown_name_error("step", step, [*_PLAIN_STEPS, "{pca: N}", "{propagate: N}"])
    return step


Preprocessing = Annotated[
    OneOrMore[Annotated[Any, PlainValidator(_check_step)]], Field(max_length=20)
]
"""The type of a config's `preprocess`: one step, or a list of steps."""


def has_propagation(steps: Preprocessing) -> bool:
    """Return whether any of the steps propagates the rows along their links."""
    return any(_is_propagation(step) and step["propagate"] > 0 for step in steps)


def check_steps(X: Array, steps: Preprocessing, links: Matrix | None = None) -> None:
    """Raise an InputError for any fault that shows without running the steps.

    Only the first step's input is known, so only that step is checked for negative values.
    """
    if links is None and any(map(_is_propagation, steps)):
        raise InputError("preprocess: propagate needs links; name their table in dataset.links")
    if steps and steps[0] in ("tfidf", "log") and X.min() < 0:
        raise InputError(f"preprocess: {steps[0]} needs counts, but these rows go below zero")


def preprocess(
    X: Array, steps: Preprocessing, n_fitted: int | None = None, links: Matrix | None = None
) -> Array:
    """Apply the steps to X in order, and return the result as float32.

    Each step learns its statistics from the first `n_fitted` rows, or by default from all rows.
    """
    for step in steps:
        check_steps(X, [step], links)
        fitted = X[:n_fitted]
        if step == "range":
            low = float(fitted.min())
            X = _shift_and_scale(X, low, float(fitted.max()) - low)
        elif step == "standardize":
            X = _shift_and_scale(X, *moments(fitted))
        elif step == "center":
            X = _shift_and_scale(X, fitted.mean(axis=0, dtype=float), 1.0)
        elif step == "tfidf":
            X = unit_rows(_shift_and_scale(unit_rows(X), 0, 1 / idf(fitted)))
        elif step == "log":
            X = np.log1p(X, dtype=np.float32)
        elif step == "unit":
            X = unit_rows(X)
        elif _is_propagation(step):
            X = np.asarray(X, np.float32)
            matrix = propagation_matrix(links)
            for _ in range(step["propagate"]):
                X = product(matrix, X)
        else:
            X = _shift_and_scale(X, fitted.mean(axis=0, dtype=float), 1.0)
            X = X @ principal_axes(X[:n_fitted], step["pca"])
    return np.ascontiguousarray(X, np.float32)


def _shift_and_scale(X: Array, offset: Any, spread: Any) -> Array:
    """Return (X − offset) / spread as float32, where a spread of zero counts as 1.

    The arithmetic is in float64, but no float64 copy of all of X is made.
    """
    out = np.empty(X.shape, np.float32)
    for start in range(0, len(X), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        out[rows] = (X[rows].astype(float) - offset) / np.where(spread > 0, spread, 1)
    return out
