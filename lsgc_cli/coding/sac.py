"""Soft-assignment coding."""

import numpy as np
from numpy.typing import ArrayLike

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import MAX_SAMPLES, Coder
from lsgc_cli.numerics.checks import check_count, check_real
from lsgc_cli.numerics.neighbors import Index, nearest_others
from lsgc_cli.numerics.rows import NEGLIGIBLE, as_floats, scatter, total_variance


class SoftAssignment(Coder):
    """Soft-assignment coding (SAC), whose code has a Gaussian weight on each atom.

    The weight of a row x on an atom b is exp(−‖x − b‖² / 2σ²), and a row's weights are scaled to
    sum to 1. This is the paper's equation 1.

    Parameters
    ----------
    n_atoms : int, default=256
        The number of atoms that k-means finds, at most 8192. With fewer rows than this to learn
        from, there are as many atoms as rows.
    sigma : float, default=0.3
        The bandwidth σ, in units of the square root of the fitted rows' total variance.
    n_neighbors : int or None, default=None
        If given, only this many nearest atoms get a weight, and the codes are a CSR matrix. With
        None, all atoms get one, and the codes are an array.
    dictionary : array-like of shape (atoms, features), default=None
        Atoms to use instead of those from k-means. `n_atoms` then has no effect.
    max_samples : int, default=20000
        The dictionary is learnt from at most this many rows, drawn at random.
    random_state : int, RandomState or None, default=None
        Seeds the draw of those rows, and k-means.

    Attributes
    ----------
    components_ : ndarray of shape (atoms, features)
        The atoms.
    bandwidth_ : float
        The bandwidth σ in the units of X.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from lsgc_cli import SoftAssignment
    >>> X, y = load_digits(return_X_y=True)
    >>> codes = SoftAssignment(n_atoms=64, sigma=0.3, random_state=0).fit_transform(X)
    >>> codes.shape
    (1797, 64)
    >>> round(float(codes[0].sum()), 4)
    1.0
    """

    def __init__(
        self,
        n_atoms: int = 256,
        *,
        sigma: float = 0.3,
        n_neighbors: int | None = None,
        dictionary: ArrayLike | None = None,
        max_samples: int = MAX_SAMPLES,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_atoms, dictionary, max_samples, random_state)
        self.sigma = sigma
        self.n_neighbors = n_neighbors

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_real(self.sigma, "sigma")
        if self.n_neighbors is not None:
            check_count(self.n_neighbors, "n_neighbors")

    def _finish_fit(self, X: Array) -> None:
        self._index = Index(self.components_)
        deviation = float(np.sqrt(total_variance(as_floats(X))))
        self.bandwidth_ = self.sigma * (deviation if deviation != 0 else 1.0)

    def _has_dense_codes(self) -> bool:
        return self.n_neighbors is None

    def code(self, X: Array) -> Matrix:
        """Return the Gaussian weights, scaled to sum to 1 (equation 1)."""
        found, squares = self._nearest_atoms(X)
        # This shift cancels in the scaling. It keeps a small sigma from making every weight zero.
        squares -= squares.min(axis=1, keepdims=True)
        weights = self._gaussian(squares)
        weights *= weights > NEGLIGIBLE  # This is faster than assigning zero through the mask.
        weights /= weights.sum(axis=1, keepdims=True)
        return self._as_codes(found, weights.astype(np.float32))

    def local(self, X: Array) -> Matrix:
        """Return the Gaussian weights unscaled, in float64, since equation 10 uses their scale."""
        found, squares = self._nearest_atoms(X)
        return self._as_codes(found, self._gaussian(squares))

    def relation(self) -> Matrix:
        """Return the Gaussian weights between atoms (equation 12), with a diagonal of zero."""
        if self.n_neighbors is None:
            off_diagonal = 1 - np.eye(len(self.components_))
            return self.local(self.components_) * off_diagonal
        found, squares = nearest_others(self.components_, self.n_neighbors)
        return self._as_codes(found, self._gaussian(squares))

    def _nearest_atoms(self, X: Array) -> tuple[Array | None, Array]:
        """Return the atoms that each row uses, or None for all, and their squared distances."""
        if self.n_neighbors is None:
            return None, self._index.distances(X)
        return self._index.nearest(X, min(self.n_neighbors, len(self.components_)))

    def _gaussian(self, squares: Array) -> Array:
        """Return the Gaussian kernel of equations 1 and 12, from squared distances."""
        return np.exp(squares * (-0.5 / self.bandwidth_**2))

    def _as_codes(self, found: Array | None, weights: Array) -> Matrix:
        """Put the weights of the atoms in `found` into a matrix with a column for every atom."""
        return weights if found is None else scatter(found, weights, len(self.components_))
