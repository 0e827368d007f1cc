"""The steps of a config's `preprocess` list."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.numerics.columns import idf, moments, principal_axes
from lsgc_cli.numerics.links import propagation_matrix
from lsgc_cli.numerics.rows import product, unit_rows
from lsgc_cli.schema import OneOrMore

_NAMES = ("range", "standardize", "center", "unit", "log", "tfidf")
_MOST_PROPAGATIONS = 1000


def _propagates(step: Any) -> bool:
    return isinstance(step, dict) and list(step) == ["propagate"]


def _check_step(step: Any) -> Any:
    if isinstance(step, dict) and list(step) == ["pca"]:
        size = step["pca"]
        if (type(size) is int and size >= 1) or (type(size) is float and 0 < size < 1):
            return step
        raise InputError("pca takes a number of components, or a share of the variance below 1")
    if _propagates(step):
        if type(step["propagate"]) is int and 0 <= step["propagate"] <= _MOST_PROPAGATIONS:
            return step
        raise InputError(f"propagate takes a number of steps, from 0 to {_MOST_PROPAGATIONS}")
    if step not in _NAMES:
        raise unknown("step", step, [*_NAMES, "{pca: N}", "{propagate: N}"])
    return step


Steps = Annotated[OneOrMore[Annotated[Any, PlainValidator(_check_step)]], Field(max_length=20)]


def has_propagation(steps: Steps) -> bool:
    return any(_propagates(step) and step["propagate"] > 0 for step in steps)


def check_steps(X: Array, steps: Steps, links: Matrix | None = None) -> None:
    """Refuse what can be seen to fail without running the steps."""
    if links is None and any(map(_propagates, steps)):
        raise InputError("preprocess: propagate needs links; name their table in dataset.links")
    if steps[:1] in (["tfidf"], ["log"]) and X.min() < 0:
        raise InputError(f"preprocess: {steps[0]} needs counts, but these rows go below zero")


def preprocess(
    X: Array, steps: Steps, n_fitted: int | None = None, links: Matrix | None = None
) -> Array:
    """Apply the steps in order, learning each from the first `n_fitted` rows. Returns float32."""
    for step in steps:
        fitted = X[:n_fitted]
        if step == "range":
            low = float(fitted.min())
            X = _affine(X, low, float(fitted.max()) - low)
        elif step == "standardize":
            X = _affine(X, *moments(fitted))
        elif step == "center":
            X = _affine(X, fitted.mean(axis=0, dtype=float), 1.0)
        elif step == "tfidf":
            check_steps(X, [step])
            X = unit_rows(_affine(unit_rows(X), 0, 1 / idf(fitted)))
        elif step == "log":
            check_steps(X, [step])
            X = np.log1p(X, dtype=np.float32)
        elif step == "unit":
            X = unit_rows(X)
        elif _propagates(step):
            check_steps(X, [step], links)
            X, matrix = np.asarray(X, np.float32), propagation_matrix(links)
            for _ in range(step["propagate"]):
                X = product(matrix, X)
        else:
            X = _affine(X, fitted.mean(axis=0, dtype=float), 1.0)
            X = X @ principal_axes(X[:n_fitted], step["pca"])
    return np.ascontiguousarray(X, np.float32)


def _affine(X: Array, offset: Any, spread: Any) -> Array:
    """(X − offset) / spread, in float64 but without a float64 copy of X."""
    out = np.empty(X.shape, np.float32)
    for start in range(0, len(X), 4096):
        rows = slice(start, start + 4096)
        out[rows] = (X[rows].astype(float) - offset) / np.where(spread > 0, spread, 1)
    return out
