"""Vector quantisation."""

import numpy as np
from numpy.typing import ArrayLike

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import MAX_SAMPLES, Coder
from lsgc_cli.numerics.neighbors import Index
from lsgc_cli.numerics.rows import scatter


class VectorQuantizer(Coder):
    """Vector quantisation (VQ), whose code is 1 at the nearest atom and 0 elsewhere.

    The codes are a CSR matrix. `LSGC` cannot walk them.

    Parameters
    ----------
    n_atoms : int, default=256
        The number of atoms that k-means finds, at most 8192. With fewer rows than this to learn
        from, there are as many atoms as rows.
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
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from lsgc_cli import VectorQuantizer
    >>> X, y = load_digits(return_X_y=True)
    >>> coder = VectorQuantizer(dictionary=X[:10]).fit(X)  # One example of each digit.
    >>> coder.transform(X[[3, 10]]).toarray().astype(int)
    array([[0, 0, 0, 1, 0, 0, 0, 0, 0, 0],
           [1, 0, 0, 0, 0, 0, 0, 0, 0, 0]])
    """

    def __init__(
        self,
        n_atoms: int = 256,
        *,
        dictionary: ArrayLike | None = None,
        max_samples: int = MAX_SAMPLES,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_atoms, dictionary, max_samples, random_state)

    def _finish_fit(self, X: Array) -> None:
        self._index = Index(self.components_)

    def code(self, X: Array) -> Matrix:
        """Return the one-hot code of each row's nearest atom."""
        found, _ = self._index.nearest(X, 1)
        return scatter(found, np.ones(found.shape, np.float32), len(self.components_))
