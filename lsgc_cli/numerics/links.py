"""A given graph, as a symmetric sparse matrix of the links between rows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.errors import InputError

MAX_LINKS = 20_000_000
"""The limit on the links that are listed, however many of them are repeated."""
_WIDEST_RATIO = 1e6
"""A rescaled weight stays within this factor of the median, so that solvers can handle it."""


def check_link_count(count: int) -> None:
    if count > MAX_LINKS:
        raise InputError(f"{count:,} links are over the limit of {MAX_LINKS:,}")


def link_matrix(sources: Array, targets: Array, weights: Array, n_rows: int) -> Matrix:
    """The symmetric CSR matrix of some links, which is the same however they are listed.

    Many files list each link in both directions. So a repeated link counts once, with the greatest
    of its weights. A link from a row to itself, or of weight zero, is left out.
    """
    kept = (sources != targets) & (weights > 0)
    sources, targets, weights = sources[kept], targets[kept], weights[kept]
    pairs = np.minimum(sources, targets).astype(np.int64) * n_rows + np.maximum(sources, targets)
    distinct, pair_of_link = np.unique(pairs, return_inverse=True)
    greatest = np.zeros(len(distinct))
    np.maximum.at(greatest, pair_of_link, weights)
    upper = sparse.csr_matrix((greatest, np.divmod(distinct, n_rows)), (n_rows, n_rows))
    return upper + upper.T


def as_links(links: Any, n_rows: int) -> Matrix:
    """A caller's matrix of weights, checked and in the form of `link_matrix`."""
    if np.shape(links) != (n_rows, n_rows):
        raise InputError(
            f"links must be an adjacency matrix of shape ({n_rows}, {n_rows}), with a row and a "
            f"column for each row of X; it has shape {np.shape(links)}"
        )
    checked = check_array(links, accept_sparse="coo", dtype=float, input_name="links")
    entries = sparse.coo_matrix(checked, copy=True)
    check_link_count(max(np.sum(entries.row < entries.col), np.sum(entries.row > entries.col)))
    entries.sum_duplicates()  # That is what repeated entries mean in SciPy.
    if np.any(negative := entries.data < 0):
        row, column = entries.row[negative][0], entries.col[negative][0]
        raise InputError(f"links[{row}, {column}] is negative; a weight must be zero or more")
    return link_matrix(entries.row, entries.col, entries.data, n_rows)


def rescaled(links: Matrix) -> Matrix:
    """The links with a median weight of 1, so that the weights' unit does not matter.

    Counts of messages or payments have a long tail, beside whose mean most links would vanish.
    """
    with np.errstate(over="ignore"):
        weights = links.data / np.quantile(links.data, 0.5, method="higher")
    weights = weights.clip(1 / _WIDEST_RATIO, _WIDEST_RATIO)
    return sparse.csr_matrix((weights, links.indices, links.indptr), links.shape)


def degrees(links: Matrix) -> Array:
    """The total weight of each row's links."""
    return np.asarray(links.sum(axis=1)).ravel()


def propagation_matrix(links: Matrix) -> Matrix:
    """D^-½ (A + I) D^-½ in float32, where D holds the degrees of A + I (Kipf and Welling, 2017)."""
    looped = links + sparse.identity(links.shape[0], format="csr")
    scale = sparse.diags(degrees(looped) ** -0.5)
    return sparse.csr_matrix(scale @ looped @ scale, dtype=np.float32)
