"""MFA, DNE and DAG-DNE."""

import numpy as np
from scipy.linalg import eigh

from lsgc_cli.arrays import Array
from lsgc_cli.embedding import graphs
from lsgc_cli.embedding.base import LinearEmbedding
from lsgc_cli.numerics.checks import check_count, check_real


def _positive_directions(scatter: Array, metric: Array | None = None) -> Array:
    """The eigenvectors with positive eigenvalues, largest first; always at least one."""
    values, vectors = eigh(scatter, metric)
    count = np.count_nonzero(values > 1e-10 * np.abs(values).max())
    return vectors[:, ::-1][:, : max(1, count)]


class DNE(LinearEmbedding):
    """Discriminant neighbourhood embedding.

    One neighbour graph weighs an edge +1 within a class and −1 between classes. The directions
    are the eigenvectors of XᵀLX with negative eigenvalues. See `LinearEmbedding`.
    """

    def _directions(self, X: Array, y: Array, basis: Array) -> Array:
        same = graphs.same_class(y)
        edges = graphs.neighbor_graph(graphs.distances(X), np.ones_like(same), self.n_neighbors)
        return _positive_directions(-X.T @ graphs.laplacian(np.where(same, edges, -edges)) @ X)


class DAGDNE(LinearEmbedding):
    """DNE with double adjacency graphs.

    The directions are the eigenvectors of Xᵀ(L_D − L_S)X with positive eigenvalues. See
    `LinearEmbedding`.
    """

    def _directions(self, X: Array, y: Array, basis: Array) -> Array:
        within, between = graphs.class_laplacians(X, y, self.n_neighbors)
        return _positive_directions(X.T @ (between - within) @ X)


class MFA(LinearEmbedding):
    """Marginal Fisher analysis: the top generalised eigenvectors of (XᵀL_pX, XᵀL_SX), after PCA.

    Parameters
    ----------
    n_pairs : int
        L_p joins this many of each class's closest pairs with other classes.
    variance : float
        The share of the variance that PCA keeps.

    The other parameters are those of `LinearEmbedding`.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 5,
        n_pairs: int = 80,
        variance: float = 0.9,
    ) -> None:
        super().__init__(n_components, n_neighbors=n_neighbors)
        self.n_pairs = n_pairs
        self.variance = variance

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count(self.n_pairs, "n_pairs")
        check_real(self.variance, "variance", most=1)

    def _directions(self, X: Array, y: Array, basis: Array) -> Array:
        energy = np.cumsum(np.square(X).sum(axis=0))
        X = X[:, : np.searchsorted(energy, self.variance * energy[-1]) + 1]
        squares, penalty = graphs.distances(X), np.zeros((len(X), len(X)))
        for label in range(y.max() + 1):
            inside, outside = np.flatnonzero(y == label), np.flatnonzero(y != label)
            closest = np.argsort(squares[np.ix_(inside, outside)], axis=None, kind="stable")
            rows, columns = np.divmod(closest[: self.n_pairs], len(outside))
            penalty[inside[rows], outside[columns]] = penalty[outside[columns], inside[rows]] = 1
        within = graphs.neighbor_graph(squares, graphs.same_class(y), self.n_neighbors)
        # The floor keeps the problem defined where PCA leaves more dimensions than L_S has rank.
        compactness = X.T @ graphs.laplacian(within) @ X
        compactness += 1e-6 * energy[-1] / X.shape[1] * np.eye(X.shape[1])
        directions = _positive_directions(X.T @ graphs.laplacian(penalty) @ X, compactness)
        directions = directions / np.linalg.norm(directions, axis=0)
        return np.pad(directions, ((0, len(basis) - X.shape[1]), (0, 0)))
