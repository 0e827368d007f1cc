"""How fast a walk mixes on a coarse graph of the rows, which shows how separate the groups are."""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.representation.graph import AtomGraph, learn_atoms
from lsgc_cli.labelling.representation.space import Space

FEW_DIMENSIONS = 12
"""Rows with at most this many features are low-dimensional. There, chance gaps split the many atoms
of a single cloud, so a coarser graph than the space's must decide the groups."""
ROWS_PER_COARSE_ATOM = 4
"""A coarse graph has one atom for this many rows."""
_MAX_ROWS = 1500
"""Mixing rates are measured on at most this many rows, since they need a dense eigensolver."""
_RATE_FLOOR = 1e-4
"""This is added to every mixing rate, so that ratios of rates near 0 stay finite."""
_N_REFERENCE_CLOUDS = 3
"""The number of Gaussian clouds with which the rows are compared. The slowest to mix counts."""


def separation(space: Space, n_groups: int, rng: np.random.Generator) -> float:
    """Return how many times more slowly a walk mixes on the rows than on a Gaussian cloud.

    The cloud has the rows' covariance. The speed is the mean of the `n_groups - 1` slowest mixing
    rates after the trivial first one. For a single group, it is the one slowest of those.
    """

    def mean_rate(Z: Array) -> float:
        return mixing_rates(Z, rng)[1 : max(2, n_groups)].mean()

    rows = centred_sample(space, rng)
    n_rows = len(rows)
    # Combinations of the centred rows, with normal weights, are Gaussian with the rows' covariance.
    clouds = [
        rng.normal(size=(n_rows, n_rows)) @ rows / np.sqrt(n_rows)
        for _ in range(_N_REFERENCE_CLOUDS)
    ]
    rate_on_rows = mean_rate(rows)
    rate_on_clouds = min(mean_rate(cloud) for cloud in clouds)
    return float(rate_on_clouds / rate_on_rows)


def mixing_rates(Z: Array, rng: np.random.Generator) -> Array:
    """Return the eigenvalues of the normalised Laplacian of a coarse graph on Z, in rising order.

    There is one eigenvalue near 0 for each separate group of rows.
    """
    graph = coarse_graph(Z, rng)
    transition = graph.advance(np.eye(len(graph.atoms), dtype=np.float32), 1)
    return (1 - np.linalg.eigvalsh(transition)[::-1]).clip(0) + _RATE_FLOOR


def coarse_graph(Z: Array, rng: np.random.Generator) -> AtomGraph:
    """Return a graph on the rows Z that has one atom for every few rows."""
    Z = Z.astype(np.float32)
    n_atoms = max(2, len(Z) // ROWS_PER_COARSE_ATOM)
    return AtomGraph(Z, learn_atoms(Z, n_atoms, rng), rng)


def centred_sample(space: Space, rng: np.random.Generator) -> Array:
    """Return the distance features of up to `_MAX_ROWS` random rows, with their mean removed."""
    rows = rng.permutation(space.sample.distance_features)[:_MAX_ROWS].astype(np.float64)
    return rows - rows.mean(axis=0)
