"""A graph that the user gives, held as a symmetric sparse matrix of the links between rows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.errors import InputError

MAX_LINKS = 20_000_000
"""The most links that may be listed, repeats included. The limit bounds memory."""
_MAX_WEIGHT_RATIO = 1e6
"""A rescaled weight stays within this factor of the median, so that solvers can handle it.

The factor was set by judgement.
"""


def check_link_count(count: int) -> None:
    """Raise an InputError if there are more than `MAX_LINKS` links."""
    if count > MAX_LINKS:
        raise InputError(f"{count:,} links are over the limit of {MAX_LINKS:,}")


def link_matrix(sources: Array, targets: Array, weights: Array, n_rows: int) -> Matrix:
    """Return the symmetric CSR matrix with a link between each source row and its target row.

    The order and direction of the links do not matter. Many files list each link in both
    directions, so a repeated link counts once, with the greatest of its weights. A link from a row
    to itself, or of weight zero, is left out.
    """
    kept = (sources != targets) & (weights > 0)
    sources, targets, weights = sources[kept], targets[kept], weights[kept]
    # Identify each link by its flat position in the matrix's upper triangle.
    pairs = np.minimum(sources, targets).astype(np.int64) * n_rows + np.maximum(sources, targets)
    distinct_pairs, pair_of_link = np.unique(pairs, return_inverse=True)
    pair_weights = np.zeros(len(distinct_pairs))
    np.maximum.at(pair_weights, pair_of_link, weights)
    upper = sparse.csr_matrix((pair_weights, np.divmod(distinct_pairs, n_rows)), (n_rows, n_rows))
    return upper + upper.T


def as_links(links: Any, n_rows: int) -> Matrix:
    """Validate a user's adjacency matrix, dense or sparse, and return it as `link_matrix` would."""
    if np.shape(links) != (n_rows, n_rows):
        raise InputError(
            f"links must be an adjacency matrix of shape ({n_rows}, {n_rows}), with a row and a "
            f"column for each row of X; it has shape {np.shape(links)}"
        )
    checked = check_array(links, accept_sparse="coo", dtype=float, input_name="links")
    entries = sparse.coo_matrix(checked, copy=True)
    n_above_diagonal = np.sum(entries.row < entries.col)
    n_below_diagonal = np.sum(entries.row > entries.col)
    check_link_count(max(n_above_diagonal, n_below_diagonal))
    entries.sum_duplicates()  # In SciPy, repeated entries of a matrix stand for their sum.
    negative = entries.data < 0
    if negative.any():
        row, column = entries.row[negative][0], entries.col[negative][0]
        raise InputError(f"links[{row}, {column}] is negative; a weight must be zero or more")
    return link_matrix(entries.row, entries.col, entries.data, n_rows)


def rescaled(links: Matrix) -> Matrix:
    """Return the links scaled to a median weight of 1, so that the weights' unit does not matter.

    The mean would not do. Weights such as counts of messages or payments have a long tail, and
    dividing by their mean would make most links negligible.
    """
    with np.errstate(over="ignore"):
        weights = links.data / np.quantile(links.data, 0.5, method="higher")
    weights = weights.clip(1 / _MAX_WEIGHT_RATIO, _MAX_WEIGHT_RATIO)
    return sparse.csr_matrix((weights, links.indices, links.indptr), links.shape)


def degrees(links: Matrix) -> Array:
    """Return the total weight of each row's links."""
    return np.asarray(links.sum(axis=1)).ravel()


def propagation_matrix(links: Matrix) -> Matrix:
    """Return D^-½ (A + I) D^-½ in float32, as in Kipf and Welling (2017).

    A is the matrix of links, and the diagonal matrix D holds the degrees of A + I.
    """
    with_self_loops = links + sparse.identity(links.shape[0], format="csr")
    scale = sparse.diags(degrees(with_self_loops) ** -0.5)
    return sparse.csr_matrix(scale @ with_self_loops @ scale, dtype=np.float32)
