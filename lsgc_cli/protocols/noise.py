"""The noise that the embedding task adds to its rows."""

from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.sampling import random_for


def _check_noise(noise: Any) -> Any:
    """Return the noise with its level as a float, or raise an InputError."""
    if noise == "none":
        return noise
    if isinstance(noise, dict) and list(noise) in (["gaussian"], ["salt_pepper"]):
        ((kind, level),) = noise.items()
        if type(level) in (int, float) and 0 < level <= 1:
            return {kind: float(level)}
    raise InputError("write none, {gaussian: LEVEL} or {salt_pepper: LEVEL}, with 0 < LEVEL ≤ 1")


Noise = Annotated[Any, PlainValidator(_check_noise)]
"""The type of one noise: ``"none"``, ``{"gaussian": level}`` or ``{"salt_pepper": level}``."""


def noise_name(noise: Any) -> str:
    """Return the noise's name in a results table, such as "gaussian 0.1"."""
    if noise == "none":
        return noise
    ((kind, level),) = noise.items()
    return f"{kind} {level:g}"


def add_noise(X: Array, noise: Any, seed: int) -> Array:
    """Return X with the noise added.

    The level of Gaussian noise is its standard deviation. That of salt-and-pepper noise is the
    share of the values that are set to X's minimum or maximum.
    """
    rng = random_for(f"noise {noise_name(noise)}", seed)
    if noise == "none":
        return X
    if "gaussian" in noise:
        return X + rng.normal(0, noise["gaussian"], X.shape)
    extremes = np.where(rng.random(X.shape) < 0.5, X.min(), X.max())
    return np.where(rng.random(X.shape) < noise["salt_pepper"], extremes, X)
