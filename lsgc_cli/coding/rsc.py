"""Graph-regularised sparse coding, which the paper calls RSC."""

from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import MAX_SAMPLES
from lsgc_cli.coding.graph_lasso import Problem, solve_new_rows, sweep
from lsgc_cli.coding.sc import LassoCoder
from lsgc_cli.numerics.checks import check_count, check_real
from lsgc_cli.numerics.neighbors import Index, binary_graph, nearest_others
from lsgc_cli.numerics.rows import scatter, stack_sparse, unit_rows

MAX_ENTRIES = 250_000_000
"""The limit on rows × atoms. The fit holds a float32 correlation for each, or 1 GB in all."""
_ROW_TOLERANCE_DIVISOR = 1000
"""A sweep solves each row to an absolute tolerance of `tol` over this. It was set by judgement."""
_SAME_ROW_SQUARED_DISTANCE = 1e-12
"""A row of unit length this close to a fitted row is that row, up to float32's rounding."""


class _FittedRows:
    """The fitted rows. Their index is built on first use, since most fits never code a new row."""

    def __init__(self, rows: Array) -> None:
        self._rows = rows

    @cached_property
    def index(self) -> Index:
        return Index(self._rows)


class GraphSparseCoding(LassoCoder):
    """Regularised sparse coding (RSC), whose codes vary smoothly over a graph of neighbours.

    The fitted rows X are scaled to unit length. With an atom in each row of B, their codes C
    minimise

        ½‖X − CB‖² + ½·smoothness·tr(CᵀLC) + alpha·‖C‖₁.

    L is the Laplacian of the graph that joins two rows if either is among the other's nearest
    neighbours. The solver makes sweeps, each of which solves every row's code in turn with the
    other codes fixed. Rows × atoms may be at most 250 million.

    `transform` gives a fitted row its fitted code, and codes a new row against the fitted codes
    of its neighbours. The codes are a CSR matrix. `LSGC` cannot walk them.

    Parameters
    ----------
    n_atoms : int, default=256
        The number of atoms that k-means finds, at most 8192. With fewer rows than this to learn
        from, there are as many atoms as rows.
    alpha : float, default=0.3
        The weight λ of the L1 penalty, which must be positive. A config calls it `lambda`.
    smoothness : float, default=0.1
        The weight α of the graph term. A config calls it `alpha`. At zero, the objective is that
        of `SparseCoding`.
    n_neighbors : int, default=5
        The number of nearest rows to which each row is joined.
    passes : int, default=0
        The number of first sweeps that are each followed by an update of the atoms. These updates
        use all rows. With 0, the atoms are k-means centres of unit length.
    tol : float, default=1e-3
        The fit stops when a sweep lowers the objective by no more than this share of its value.
    max_sweeps : int, default=20
        The most sweeps after the passes.
    dictionary : array-like of shape (atoms, features), default=None
        Atoms to use instead of those from k-means. `n_atoms` then has no effect. These atoms are
        not scaled to unit length, and any passes start from them.
    max_samples : int, default=20000
        k-means runs on at most this many rows, drawn at random.
    random_state : int, RandomState or None, default=None
        Seeds the draw of those rows, and k-means.

    Attributes
    ----------
    components_ : ndarray of shape (atoms, features)
        The atoms.
    codes_ : CSR matrix of shape (rows, atoms)
        The codes of the fitted rows.
    objective_ : list of float
        The objective after each sweep.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from lsgc_cli import GraphSparseCoding
    >>> X, y = load_digits(return_X_y=True)
    >>> coder = GraphSparseCoding(n_atoms=64, smoothness=0.1, random_state=0).fit(X[:1500])
    >>> coder.codes_.shape
    (1500, 64)
    >>> bool(coder.objective_[-1] < coder.objective_[0])
    True
    >>> coder.transform(X[1500:]).shape
    (297, 64)
    """

    def __init__(
        self,
        n_atoms: int = 256,
        *,
        alpha: float = 0.3,
        smoothness: float = 0.1,
        n_neighbors: int = 5,
        passes: int = 0,
        tol: float = 1e-3,
        max_sweeps: int = 20,
        dictionary: ArrayLike | None = None,
        max_samples: int = MAX_SAMPLES,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            n_atoms,
            alpha=alpha,
            passes=passes,
            dictionary=dictionary,
            max_samples=max_samples,
            random_state=random_state,
        )
        self.smoothness = smoothness
        self.n_neighbors = n_neighbors
        self.tol = tol
        self.max_sweeps = max_sweeps

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_real(self.smoothness, "smoothness", allow_zero=True)
        check_real(self.tol, "tol", allow_zero=True)
        check_count(self.n_neighbors, "n_neighbors")
        check_count(self.max_sweeps, "max_sweeps")

    def find_neighbors(self, X: Array) -> Array:
        """Find each row's nearest other rows, so that several fits can share one search.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            The rows to be fitted. They are compared at unit length.

        Returns
        -------
        neighbors : ndarray of shape (rows, n_neighbors)
            Positions in X. There are fewer columns if X has too few rows.
        """
        return nearest_others(unit_rows(X), self.n_neighbors)[0]

    def fit(self, X: ArrayLike, y: object = None, neighbors: Array | None = None) -> Self:
        """Learn the atoms, and the codes of all rows of X.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Dense, finite numbers.
        y : ignored
        neighbors : ndarray of shape (rows, n_neighbors), default=None
            The result of ``find_neighbors(X)``, if it is already known.

        Returns
        -------
        self
        """
        return self._fit(X, neighbors=neighbors)

    def fit_transform(
        self, X: ArrayLike, y: object = None, neighbors: Array | None = None
    ) -> Matrix:
        """Fit to X, and return a copy of `codes_`.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Dense, finite numbers.
        y : ignored
        neighbors : ndarray of shape (rows, n_neighbors), default=None
            The result of ``find_neighbors(X)``, if it is already known.

        Returns
        -------
        codes : CSR matrix of shape (rows, atoms)
        """
        return self.fit(X, neighbors=neighbors).codes_.copy()

    def _finish_fit(self, X: Array, neighbors: Array | None = None) -> None:
        check_count(len(X) * len(self.components_), "rows × atoms", most=MAX_ENTRIES)
        graph = binary_graph(self.find_neighbors(X) if neighbors is None else neighbors)
        rows = unit_rows(X)
        self._set_atoms(self.components_)
        self.codes_ = self._minimise(rows, graph).sorted_indices()
        self._fitted_rows = _FittedRows(rows)

    def _minimise(self, rows: Array, graph: Matrix) -> Matrix:
        """Sweep until the objective settles, and return the codes.

        This also records `objective_`, and updates the atoms after each of the first sweeps.
        """
        constant_term = 0.5 * np.einsum("ij,ij->", rows, rows, dtype=np.float64)
        row_tol = self.tol / _ROW_TOLERANCE_DIVISOR
        # Zero codes would hold their neighbours back, so the start is plain sparse coding.
        correlations = self._lasso.correlate(rows)
        codes = stack_sparse(partial(self._lasso.solve, penalties=self.alpha), correlations)
        self.objective_: list[float] = []
        for number in range(self.passes + self.max_sweeps):
            codes, objective = sweep(self._problem(), correlations, codes, graph, row_tol)
            self.objective_.append(constant_term + objective)
            if number < self.passes:
                self._set_atoms(self._updated_atoms(rows, codes))
                del correlations  # Two such arrays would take more memory than the limit allows.
                correlations = self._lasso.correlate(rows)
            elif number > self.passes:  # The last two sweeps had the same atoms.
                before, after = self.objective_[-2:]
                if before - after <= self.tol * before:
                    break
        return codes

    def _problem(self) -> Problem:
        lasso = self._lasso
        return Problem.for_atoms(lasso.atoms, lasso.gram_float32, self.alpha, self.smoothness)

    def code(self, X: Array) -> Matrix:
        """Look up the codes of fitted rows, and solve new rows against their fitted neighbours."""
        rows = unit_rows(X)
        n_fitted = self.codes_.shape[0]
        found, squares = self._fitted_rows.index.nearest(rows, min(self.n_neighbors, n_fitted))
        nearest_codes = self.codes_[found[np.arange(len(X)), squares.argmin(axis=1)]]
        new = np.flatnonzero(squares.min(axis=1) > _SAME_ROW_SQUARED_DISTANCE)
        new_codes = solve_new_rows(
            self._problem(),
            self._lasso.correlate(rows[new]),
            start=self._solve(rows[new]),
            graph=scatter(found[new], np.ones(found[new].shape), n_fitted),
            fitted_codes=self.codes_,
        )
        # Stack both kinds of code, and pick each row's own from the stack.
        stacked = sparse.vstack([nearest_codes, new_codes], format="csr")
        picks = np.arange(len(X))
        picks[new] = len(X) + np.arange(len(new))
        return stacked[picks].sorted_indices()
