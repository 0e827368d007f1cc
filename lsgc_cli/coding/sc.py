"""Sparse coding, and the dictionary learning that it shares with the other lasso coders."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import MAX_SAMPLES, Coder
from lsgc_cli.coding.lasso import INFINITY, Lasso
from lsgc_cli.coding.refine import update_atoms
from lsgc_cli.numerics.checks import check_count, check_real
from lsgc_cli.numerics.compute import map_slices
from lsgc_cli.numerics.rows import unit_rows
from lsgc_cli.numerics.sampling import generator


class LassoCoder(Coder):
    """The base class of coders that solve a lasso for each row, scaled to unit length.

    `alpha` is the weight λ of the L1 penalty. Each of the `passes` of dictionary learning codes a
    sample of the rows, and then fits the atoms to those codes. A subclass changes the objective by
    overriding `_solve` and `_updated_atoms`.
    """

    unit_length = True

    def __init__(
        self,
        n_atoms: int = 256,
        *,
        alpha: float = 0.3,
        passes: int = 0,
        dictionary: ArrayLike | None = None,
        max_samples: int = MAX_SAMPLES,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_atoms, dictionary, max_samples, random_state)
        self.alpha = alpha
        self.passes = passes

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_real(self.alpha, "alpha")
        check_count(self.passes, "passes", least=0)

    def _finish_fit(self, X: Array) -> None:
        """Refine the atoms. Each pass starts its lasso from the codes of the pass before."""
        self._set_atoms(self.components_)
        if not self.passes:
            return
        rows = self._sample(X, generator(self.random_state))
        codes = None
        for _ in range(self.passes):
            codes = self._solve_on_threads(rows, codes)
            self._set_atoms(self._updated_atoms(rows, codes))

    def _set_atoms(self, atoms: Array) -> None:
        self.components_ = atoms
        self._lasso = Lasso(atoms)

    def code(self, X: Array) -> Matrix:
        """Scale the rows to unit length, and return their codes."""
        return self._solve(unit_rows(X))

    def _solve(self, rows: Array, start: Matrix | None = None) -> Matrix:
        """Minimise ½‖x − cB‖² + alpha·‖c‖₁ (equation 2) for each row x of unit length.

        `start` is an optional warm start, as in `Lasso.solve`.
        """
        return self._lasso.solve(self._lasso.correlate(rows), self.alpha, start)

    def _solve_on_threads(self, rows: Array, start: Matrix | None) -> Matrix:
        """Call `_solve` on slices of the rows, and stack the codes."""

        def solve(part: slice) -> Matrix:
            return self._solve(rows[part], None if start is None else start[part])

        return sparse.vstack(map_slices(solve, len(rows)), format="csr")

    def _updated_atoms(self, rows: Array, codes: Matrix) -> Array:
        """Return atoms that lower the objective for these fixed codes."""
        return update_atoms(self.components_, rows, codes)


class SparseCoding(LassoCoder):
    """Sparse coding (SC), which rebuilds a row from a few atoms that the lasso selects.

    Each row x is scaled to unit length. With an atom in each row of B, its code c minimises

        ½‖x − cB‖² + alpha·‖c‖₁.

    This is the paper's equation 2 for p = 1, but with the squared error halved, as it is in
    scikit-learn and SPAMS. The codes are a CSR matrix, and may have negative entries.

    Parameters
    ----------
    n_atoms : int, default=256
        The number of atoms that k-means finds, at most 8192. With fewer rows than this to learn
        from, there are as many atoms as rows.
    alpha : float, default=0.3
        The weight λ of the L1 penalty, which must be positive. A larger one gives sparser codes.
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
    >>> from lsgc_cli import SparseCoding
    >>> X, y = load_digits(return_X_y=True)
    >>> codes = SparseCoding(n_atoms=64, alpha=0.3, random_state=0).fit_transform(X)
    >>> codes.shape
    (1797, 64)

    A smaller penalty lets more atoms into each code.

    >>> SparseCoding(n_atoms=64, alpha=0.01, random_state=0).fit_transform(X).nnz > codes.nnz
    True
    """

    def relation(self) -> Matrix:
        """Return each atom's sparse code on the other atoms (equation 13).

        The codes keep their signs, which `Walk` handles as equation 14 does.
        """
        correlations = self._lasso.gram_float32  # The rows to be coded are the atoms themselves.
        penalties = np.full(correlations.shape, self.alpha, np.float32)
        np.fill_diagonal(penalties, INFINITY)
        return self._lasso.solve(correlations, penalties)
