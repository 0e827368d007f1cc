"""Holding classes or groups of atoms to equal sizes, while they are spread over the graph."""

import numpy as np

from lsgc_cli.arrays import Array

SPREAD_STEPS = 8
"""The length of the walk that spreads the predictions in each round, and that measures a cut."""
_SINKHORN_ITERATIONS = 10
"""The number of iterations with which `scale_to_equal_sizes` approaches equal sizes."""


def scale_to_equal_sizes(shares: Array, rows_per_atom: Array) -> Array:
    """Rescale the classes by Sinkhorn's algorithm, towards an equal number of rows in each.

    `shares` has shape (atoms, classes), and so has the result, whose rows sum to 1.
    """
    factors: Array = np.ones(shares.shape[1], np.float32)
    for _ in range(_SINKHORN_ITERATIONS):
        factors = 1 / (shares.T @ (rows_per_atom / (shares @ factors)) + 1e-20)
        factors /= factors.mean()
    return shares * factors / (shares @ factors)[:, None]
