"""Random generators, and random subsets of rows."""

import zlib

import numpy as np
from sklearn.utils import check_random_state

from lsgc_cli.arrays import Array, Seed


def generator(random_state: Seed) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def sample_rows(X: Array, size: int, rng: np.random.Generator) -> Array:
    return X if len(X) <= size else X[np.sort(rng.choice(len(X), size, replace=False))]


def random_for(purpose: str, *numbers: int) -> np.random.Generator:
    """The generator for one random choice, so that no choice disturbs another."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), *numbers])


def seed_for(purpose: str, *numbers: int) -> int:
    return int(random_for(purpose, *numbers).integers(2**31 - 1))
