"""Local coordinate coding."""

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.refine import update_atoms
from lsgc_cli.coding.sc import LassoCoder
from lsgc_cli.numerics.compute import kernel


class LCC(LassoCoder):
    """Local coordinate coding (LCC), a sparse code in which distant atoms cost more.

    Each row x is scaled to unit length. With the atoms bⱼ as the rows of B, its code c minimises

        ½‖x − cB‖² + alpha·Σⱼ ‖x − bⱼ‖² |cⱼ|.

    The codes are a CSR matrix, and may have negative entries. `LSGC` cannot walk them.

    Parameters
    ----------
    n_atoms : int, default=256
        The number of atoms that k-means finds, at most 8192. With fewer rows than this to learn
        from, there are as many atoms as rows.
    alpha : float, default=0.3
        The weight λ of the penalty, which must be positive. A larger one gives more local codes.
    passes : int, default=0
        The number of passes of dictionary learning. Each codes up to `max_samples` rows, and then
        fits the atoms to those codes. With 0, the atoms are k-means centres of unit length.
    dictionary : array-like of shape (atoms, features), default=None
        Atoms to use instead of those from k-means. `n_atoms` then has no effect. These atoms are
        not scaled to unit length, and any passes start from them.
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
    >>> from lsgc_cli import LCC
    >>> X, y = load_digits(return_X_y=True)
    >>> coder = LCC(n_atoms=64, alpha=0.1, passes=1, random_state=0).fit(X)
    >>> coder.components_.shape
    (64, 64)
    >>> coder.transform(X[:5]).shape
    (5, 64)
    """

    def _solve(self, rows: Array, start: Matrix | None = None) -> Matrix:
        """Minimise ½‖x − cB‖² + alpha·Σⱼ ‖x − bⱼ‖² |cⱼ| for each row x, as a weighted lasso."""
        correlations = self._lasso.correlate(rows)
        row_squares = np.einsum("ij,ij->i", rows, rows)
        atom_squares = self._lasso.gram_float32.diagonal().copy()
        penalties = _penalties(row_squares, atom_squares, correlations, np.float32(self.alpha))
        return self._lasso.solve(correlations, penalties, start)

    def _updated_atoms(self, rows: Array, codes: Matrix) -> Array:
        return update_atoms(self.components_, rows, codes, locality=self.alpha)


@kernel
def _penalties(row_squares: Array, atom_squares: Array, correlations: Array, alpha: float) -> Array:
    """Return alpha·‖x − b‖² for each row x and atom b, from ‖x‖², ‖b‖² and the products x·b."""
    penalties = np.empty_like(correlations)
    for i in range(len(row_squares)):
        for j in range(len(atom_squares)):
            squared_distance = atom_squares[j] - np.float32(2) * correlations[i, j] + row_squares[i]
            penalties[i, j] = max(alpha * squared_distance, np.float32(0))
    return penalties
