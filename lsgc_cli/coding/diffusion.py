"""The diffusion kernel that LSGC approximates: Lemma 1 and Theorem 1."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from lsgc_cli.arrays import Array
from lsgc_cli.coding.sac import SoftAssignment
from lsgc_cli.coding.walk import LSGC


def diffusion_kernel(atoms: Array, pair: Array, bandwidth: float, steps: int) -> float:
    """p̃²ᵗ(x, y), exactly, on the dense Gaussian graph of the atoms and the two rows of `pair`."""
    squares = pdist(np.vstack([pair, atoms]), "sqeuclidean")
    weights = squareform(np.exp(-squares / (2 * bandwidth**2)))
    roots = np.sqrt(weights.sum(axis=1))
    return float(np.linalg.matrix_power(weights / np.outer(roots, roots), 2 * steps)[0, 1])


def relative_residual(X: Array, atoms: Array, pair: Array, sigma: float, steps: int) -> float:
    """Equation 11's r²ᵗ / p̃²ᵗ. X sets the unit of `sigma`, so that it is the same for any atoms.

    The pair adds to the atoms' degrees, which the lemma ignores, so this can be negative.
    """
    model = LSGC(SoftAssignment(sigma=sigma, dictionary=atoms), steps, normalize=False).fit(X)
    first, second = model.transform(pair).astype(np.float64)
    return 1 - first @ second / diffusion_kernel(atoms, pair, model.coder_.bandwidth_, steps)
