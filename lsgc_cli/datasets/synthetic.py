"""Generated datasets.

Values are rounded, so that processors which differ in the last bit agree on the data's checksum.
"""

import numpy as np

from lsgc_cli.arrays import Array


def spiral(rows: int = 10_000, turns: float = 4.0) -> tuple[Array, Array]:
    """Return noisy points on a rolled-up sheet, of shape (rows, 3), and a number for each.

    The points are uniform along the sheet's length. The target is two periods of a sine along it.
    """
    rng = np.random.default_rng(0)
    # Tabulate the arc length of the spiral r = θ, in order to turn a length into an angle.
    angles = np.linspace(np.pi, np.pi * (1 + 2 * turns), 100_000)
    lengths = (angles * np.hypot(1, angles) + np.arcsinh(angles)) / 2
    along = rng.random(rows)
    angle = np.interp(along, (lengths - lengths[0]) / (lengths[-1] - lengths[0]), angles)
    X = np.column_stack([angle * np.cos(angle), angle * np.sin(angle), 5 * rng.random(rows)])
    X = X + rng.normal(0, 0.1, X.shape)
    return X.round(4), np.sin(4 * np.pi * along).round(4)


def ring_of_classes(rows: int = 1000) -> tuple[Array, Array]:
    """Return points of shape (rows, 50), and their five classes.

    The classes' means lie on a circle in two dimensions. Of the other dimensions, 5 hold noise of a
    high variance and 43 hold noise of a low one. A random rotation then mixes all 50.
    """
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 5
    X = rng.normal(size=(rows, 50)) * np.repeat([0.7, 4.0, 1.0], [2, 5, 43])
    X[:, 0] += 3 * np.cos(2 * np.pi * y / 5)
    X[:, 1] += 3 * np.sin(2 * np.pi * y / 5)
    rotation, _ = np.linalg.qr(rng.normal(size=(50, 50)))
    return (X @ rotation).round(4), y
