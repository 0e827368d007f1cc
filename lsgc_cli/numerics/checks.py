"""Checks of an estimator's numeric parameters."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar


def check_count(value: Any, name: str, least: int = 1, most: int | None = None) -> None:
    """Raise an error unless the parameter `name` is an integer from `least` to `most` inclusive."""
    check_scalar(value, name, Integral, min_val=least, max_val=most)


def check_real(value: Any, name: str, *, allow_zero: bool = False, most: float = np.inf) -> None:
    """Raise an error unless the parameter `name` is a finite, positive number of at most `most`.

    With `allow_zero`, zero is accepted too.
    """
    boundaries = "both" if allow_zero else "right"
    check_scalar(value, name, Real, min_val=0, max_val=most, include_boundaries=boundaries)
    if not np.isfinite(value):
        raise ValueError(f"{name} == {value}, must be finite.")
