"""The diffusion kernel that LSGC approximates, for checking the paper's Lemma 1 and Theorem 1."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from lsgc_cli.arrays import Array
from lsgc_cli.coding.sac import SoftAssignment
from lsgc_cli.coding.walk import LSGC


def diffusion_kernel(atoms: Array, pair: Array, bandwidth: float, steps: int) -> float:
    """Return the exact diffusion kernel p̃²ᵗ(x, y), the left side of equation 11, for t = `steps`.

    x and y are the two rows of `pair`. The graph joins them and all the atoms by Gaussian weights.
    """
    squares = pdist(np.vstack([pair, atoms]), "sqeuclidean")
    weights = squareform(np.exp(-squares / (2 * bandwidth**2)))
    root_degrees = np.sqrt(weights.sum(axis=1))
    transition = weights / np.outer(root_degrees, root_degrees)
    return float(np.linalg.matrix_power(transition, 2 * steps)[0, 1])


def relative_residual(X: Array, atoms: Array, pair: Array, sigma: float, steps: int) -> float:
    """Return r²ᵗ / p̃²ᵗ, the share of the diffusion kernel that LSGC misses in equation 11.

    The rows X set the unit of `sigma`, so that the bandwidth is the same for any atoms. The result
    can be negative, because the pair adds to the atoms' degrees, which the lemma ignores.
    """
    model = LSGC(SoftAssignment(sigma=sigma, dictionary=atoms), steps, normalize=False).fit(X)
    x_code, y_code = model.transform(pair).astype(np.float64)
    return 1 - x_code @ y_code / diffusion_kernel(atoms, pair, model.coder_.bandwidth_, steps)
