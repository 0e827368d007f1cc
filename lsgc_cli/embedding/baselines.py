"""The graph embeddings with which SDCR-DAGE is compared: DNE, DAG-DNE and MFA."""

import numpy as np
from scipy.linalg import eigh

from lsgc_cli.arrays import Array
from lsgc_cli.embedding import graphs
from lsgc_cli.embedding.base import LinearEmbedding
from lsgc_cli.numerics.checks import check_count, check_real

# These two shares only guard against rounding and singular matrices, and were set by judgement.
_MIN_EIGENVALUE_SHARE = 1e-10
"""An eigenvalue counts as positive if it exceeds this share of the largest in magnitude."""
_MFA_RIDGE_SHARE = 1e-6
"""The ridge on MFA's within-class scatter, as a share of the total scatter per dimension."""


def _positive_eigenvectors(A: Array, B: Array | None = None) -> Array:
    """Return as columns the solutions of Av = λBv with λ > 0, largest λ first.

    B is the identity by default. If no eigenvalue is positive, the largest one's vector is kept.
    """
    values, vectors = eigh(A, B)
    count = np.count_nonzero(values > _MIN_EIGENVALUE_SHARE * np.abs(values).max())
    return vectors[:, ::-1][:, : max(1, count)]


class DNE(LinearEmbedding):
    """Discriminant neighbourhood embedding (DNE), a supervised linear projection.

    One graph joins each row to its nearest rows. An edge weighs +1 within a class and −1 between
    classes. With L the Laplacian of that graph, the orthonormal directions W minimise
    tr(WᵀXᵀLXW), so they are the eigenvectors of XᵀLX with negative eigenvalues. At least one
    direction is always kept.

    Parameters
    ----------
    n_components : int or None, default=None
        The most dimensions to keep. None keeps all that the method finds.
    n_neighbors : int, default=5
        Each row is joined to this many nearest rows, whatever their class.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, features)
        The directions of the projection, most useful first.
    mean_ : ndarray of shape (features,)
        The mean of the training rows, which is subtracted before projecting.
    n_components_ : int
        The number of dimensions that are kept.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from lsgc_cli import DNE
    >>> X, y = load_digits(return_X_y=True)
    >>> model = DNE(n_components=2, n_neighbors=10).fit(X[:100], y[:100])
    >>> model.transform(X[100:]).shape
    (1697, 2)
    """

    def _find_directions(self, X: Array, y: Array, basis: Array) -> Array:
        same = graphs.same_class(y)
        all_pairs = np.ones_like(same)
        edges = graphs.neighbor_graph(graphs.squared_distances(X), all_pairs, self.n_neighbors)
        signed_edges = np.where(same, edges, -edges)
        return _positive_eigenvectors(-X.T @ graphs.laplacian(signed_edges) @ X)


class DAGDNE(LinearEmbedding):
    """DNE with double adjacency graphs (DAG-DNE), a supervised linear projection.

    One graph joins each row to its nearest rows of the same class, and another to its nearest rows
    of different classes. With L_S and L_D their Laplacians, the orthonormal directions W maximise
    tr(WᵀXᵀ(L_D − L_S)XW), so they are the eigenvectors of Xᵀ(L_D − L_S)X with positive
    eigenvalues. At least one direction is always kept.

    Parameters
    ----------
    n_components : int or None, default=None
        The most dimensions to keep. None keeps all that the method finds.
    n_neighbors : int, default=5
        Each row is joined to this many nearest rows of its own class, and as many of other classes.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, features)
        The directions of the projection, most useful first.
    mean_ : ndarray of shape (features,)
        The mean of the training rows, which is subtracted before projecting.
    n_components_ : int
        The number of dimensions that are kept.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from lsgc_cli import DAGDNE
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = DAGDNE(n_components=2).fit(X[::2], y[::2])
    >>> model.transform(X[1::2]).shape
    (89, 2)
    """

    def _find_directions(self, X: Array, y: Array, basis: Array) -> Array:
        within, between = graphs.class_laplacians(X, y, self.n_neighbors)
        return _positive_eigenvectors(X.T @ (between - within) @ X)


class MFA(LinearEmbedding):
    """Marginal Fisher analysis (MFA), a supervised linear projection.

    The rows are first reduced by PCA. One graph then joins each row to its nearest rows of the
    same class, and a penalty graph joins the closest pairs from different classes. With L_S and
    L_p their Laplacians, each direction w maximises wᵀXᵀL_pXw / wᵀXᵀL_SXw. So the directions are
    the leading generalised eigenvectors of XᵀL_pX and XᵀL_SX, and are scaled to unit length.

    Parameters
    ----------
    n_components : int or None, default=None
        The most dimensions to keep. None keeps all that the method finds.
    n_neighbors : int, default=5
        Each row is joined to this many nearest rows of its own class.
    n_pairs : int, default=80
        The penalty graph joins this many of each class's closest pairs with other classes.
    variance : float, default=0.9
        The share of the variance that PCA keeps, above 0 and at most 1.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, features)
        The directions of the projection, most useful first.
    mean_ : ndarray of shape (features,)
        The mean of the training rows, which is subtracted before projecting.
    n_components_ : int
        The number of dimensions that are kept.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from lsgc_cli import MFA
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = MFA(n_components=2, n_pairs=40).fit(X[::2], y[::2])
    >>> model.transform(X[1::2]).shape
    (89, 2)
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

    def _find_directions(self, X: Array, y: Array, basis: Array) -> Array:
        # The columns of X are principal components already, so PCA only drops the last ones.
        cumulative_scatter = np.cumsum(np.square(X).sum(axis=0))
        total_scatter = cumulative_scatter[-1]
        X = X[:, : np.searchsorted(cumulative_scatter, self.variance * total_scatter) + 1]
        n_kept = X.shape[1]

        squares = graphs.squared_distances(X)
        within = graphs.neighbor_graph(squares, graphs.same_class(y), self.n_neighbors)
        between = graphs.closest_pairs_graph(squares, y, self.n_pairs)
        within_scatter = X.T @ graphs.laplacian(within) @ X
        between_scatter = X.T @ graphs.laplacian(between) @ X
        # The ridge keeps the problem defined where PCA leaves more dimensions than L_S has rank.
        within_scatter += _MFA_RIDGE_SHARE * total_scatter / n_kept * np.eye(n_kept)

        directions = _positive_eigenvectors(between_scatter, within_scatter)
        directions = directions / np.linalg.norm(directions, axis=0)
        n_dropped = len(basis) - n_kept
        return np.pad(directions, ((0, n_dropped), (0, 0)))
