"""Dense neighbour graphs on labelled rows."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from lsgc_cli.arrays import Array


def distances(X: Array) -> Array:
    return squareform(pdist(X, "sqeuclidean"))


def same_class(y: Array) -> Array:
    return y[:, None] == y


def neighbor_graph(squares: Array, allowed: Array, k: int) -> Array:
    """Join each row to its k nearest among those allowed; symmetrise by OR."""
    allowed = allowed & ~np.eye(len(squares), dtype=bool)
    nearest = np.argsort(np.where(allowed, squares, np.inf), axis=1, kind="stable")[:, :k]
    edges = np.zeros_like(allowed)
    np.put_along_axis(edges, nearest, True, axis=1)
    edges &= allowed
    return (edges | edges.T).astype(np.float64)


def laplacian(weights: Array) -> Array:
    return np.diag(weights.sum(axis=1)) - weights


def class_laplacians(X: Array, y: Array, k: int) -> tuple[Array, Array]:
    """L_S and L_D: the Laplacians of the same-class and the other-class neighbour graphs."""
    squares, same = distances(X), same_class(y)
    return laplacian(neighbor_graph(squares, same, k)), laplacian(neighbor_graph(squares, ~same, k))
