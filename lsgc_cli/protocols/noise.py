"""The noise that the embedding task adds to its rows."""

from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.sampling import random_for


def _check_noise(noise: Any) -> Any:
    if noise == "none":
        return noise
    if isinstance(noise, dict) and list(noise) in (["gaussian"], ["salt_pepper"]):
        ((kind, level),) = noise.items()
        if type(level) in (int, float) and 0 < level <= 1:
            return {kind: float(level)}
    raise InputError("write none, {gaussian: LEVEL} or {salt_pepper: LEVEL}, with 0 < LEVEL ≤ 1")


Noise = Annotated[Any, PlainValidator(_check_noise)]


def noise_name(noise: Any) -> str:
    return noise if noise == "none" else "{} {:g}".format(*next(iter(noise.items())))


def add_noise(X: Array, noise: Any, seed: int) -> Array:
    """Add Gaussian noise of this deviation, or set this share of the values to an extreme."""
    rng = random_for(f"noise {noise_name(noise)}", seed)
    if noise == "none":
        return X
    if "gaussian" in noise:
        return X + rng.normal(0, noise["gaussian"], X.shape)
    extremes = np.where(rng.random(X.shape) < 0.5, X.min(), X.max())
    return np.where(rng.random(X.shape) < noise["salt_pepper"], extremes, X)
