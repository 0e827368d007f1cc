"""Random generators, and random subsets of rows."""

import zlib

import numpy as np
from sklearn.utils import check_random_state

from lsgc_cli.arrays import Array, Seed

_SEED_BOUND = 2**31 - 1
"""Seeds are drawn from below this number, so that they fit a signed 32-bit integer."""


def generator(random_state: Seed) -> np.random.Generator:
    """Return a numpy generator that is seeded from a scikit-learn `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(_SEED_BOUND))


def sample_rows(X: Array, size: int, rng: np.random.Generator) -> Array:
    """Return `size` random rows of X in their original order, or X itself if it has no more."""
    if len(X) <= size:
        return X
    return X[np.sort(rng.choice(len(X), size, replace=False))]


def random_for(purpose: str, *numbers: int) -> np.random.Generator:
    """Return a generator that depends only on a purpose and some numbers, such as a trial's seed.

    Each random choice, such as ``random_for("classes", seed)``, thus has a stream of its own, and
    no choice changes the draws of another.
    """
    return np.random.default_rng([zlib.crc32(purpose.encode()), *numbers])


def seed_for(purpose: str, *numbers: int) -> int:
    """Return an integer seed from the stream of `random_for`, for use as a `random_state`."""
    return int(random_for(purpose, *numbers).integers(_SEED_BOUND))
