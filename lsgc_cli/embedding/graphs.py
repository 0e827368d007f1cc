"""Neighbour graphs on labelled rows, as dense matrices of shape (rows, rows)."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from lsgc_cli.arrays import Array


def squared_distances(X: Array) -> Array:
    return squareform(pdist(X, "sqeuclidean"))


def same_class(y: Array) -> Array:
    """Return a mask of the pairs of rows that have the same label."""
    return y[:, None] == y


def neighbor_graph(squares: Array, allowed: Array, k: int) -> Array:
    """Return the adjacency matrix that joins two rows if either is among the other's k nearest.

    `squares` holds the squared distances. Only pairs in the mask `allowed` count as neighbours.
    """
    allowed = allowed & ~np.eye(len(squares), dtype=bool)
    nearest = np.argsort(np.where(allowed, squares, np.inf), axis=1, kind="stable")[:, :k]
    edges = np.zeros_like(allowed)
    np.put_along_axis(edges, nearest, True, axis=1)
    edges &= allowed  # A row may have fewer than k allowed neighbours.
    return (edges | edges.T).astype(np.float64)


def closest_pairs_graph(squares: Array, y: Array, n_pairs: int) -> Array:
    """Return the adjacency matrix of each class's `n_pairs` closest pairs with other classes.

    `squares` holds the squared distances, and `y` numbers the classes from 0.
    """
    edges = np.zeros(squares.shape)
    for label in range(y.max() + 1):
        inside, outside = np.flatnonzero(y == label), np.flatnonzero(y != label)
        closest = np.argsort(squares[np.ix_(inside, outside)], axis=None, kind="stable")
        rows, columns = np.divmod(closest[:n_pairs], len(outside))
        edges[inside[rows], outside[columns]] = 1
        edges[outside[columns], inside[rows]] = 1
    return edges


def laplacian(weights: Array) -> Array:
    """Return D − W, where the diagonal matrix D holds the row sums of the weights W."""
    return np.diag(weights.sum(axis=1)) - weights


def class_laplacians(X: Array, y: Array, k: int) -> tuple[Array, Array]:
    """Return L_S and L_D, the Laplacians of the same-class and different-class neighbour graphs."""
    squares, same = squared_distances(X), same_class(y)
    within = neighbor_graph(squares, same, k)
    between = neighbor_graph(squares, ~same, k)
    return laplacian(within), laplacian(between)
