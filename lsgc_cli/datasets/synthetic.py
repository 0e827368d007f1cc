"""Generated datasets.

Values are rounded, so that processors which differ in the last bit agree on the data's checksum.
"""

import numpy as np

from lsgc_cli.arrays import Array


def spiral(rows: int = 10_000, turns: float = 4.0) -> tuple[Array, Array]:
    """A rolled sheet, uniform along its length; the target is two periods of a sine along it."""
    rng = np.random.default_rng(0)
    grid = np.linspace(np.pi, np.pi * (1 + 2 * turns), 100_000)
    length = (grid * np.hypot(1, grid) + np.arcsinh(grid)) / 2
    along = rng.random(rows)
    angle = np.interp(along, (length - length[0]) / (length[-1] - length[0]), grid)
    X = np.column_stack([angle * np.cos(angle), angle * np.sin(angle), 5 * rng.random(rows)])
    return (X + rng.normal(0, 0.1, X.shape)).round(4), np.sin(4 * np.pi * along).round(4)


def ring_of_classes(rows: int = 1000) -> tuple[Array, Array]:
    """Five classes on a circle, hidden among 5 loud and 43 quiet directions, then rotated."""
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 5
    X = rng.normal(size=(rows, 50)) * np.repeat([0.7, 4.0, 1.0], [2, 5, 43])
    X[:, 0] += 3 * np.cos(2 * np.pi * y / 5)
    X[:, 1] += 3 * np.sin(2 * np.pi * y / 5)
    return (X @ np.linalg.qr(rng.normal(size=(50, 50)))[0]).round(4), y
