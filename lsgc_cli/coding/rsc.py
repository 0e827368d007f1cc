"""Graph-regularised sparse coding, which the paper calls RSC."""

from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import SAMPLE
from lsgc_cli.coding.graph_lasso import Problem, attach, sweep
from lsgc_cli.coding.sc import LassoCoder
from lsgc_cli.numerics.checks import check_count, check_real
from lsgc_cli.numerics.neighbors import Index, binary_graph, nearest_others
from lsgc_cli.numerics.rows import scatter, stack_sparse, unit_rows

MAX_ENTRIES = 250_000_000
"""The limit on rows × atoms. The fit holds a float32 correlation for each."""


class _FittedRows:
    """Indexed on first use, since most fits are never asked to code a new row."""

    def __init__(self, rows: Array) -> None:
        self._rows = rows

    @cached_property
    def index(self) -> Index:
        return Index(self._rows)


class GraphSparseCoding(LassoCoder):
    """Sparse codes that vary smoothly over a neighbour graph of the fitted rows.

    For rows X of unit length, minimises ½‖X − CB‖² + ½·smoothness·tr(CᵀLC) + alpha·‖C‖₁, where
    L is the Laplacian of the symmetrised binary neighbour graph. A sweep solves each row's code
    with the others fixed. The first `passes` sweeps are each followed by an update of the atoms.

    `transform` gives a fitted row its fitted code, and codes a new row against the fitted codes
    of its neighbours.

    Parameters
    ----------
    smoothness : float
        The weight α of the graph term. At zero this is `SparseCoding`.
    n_neighbors : int
    tol : float
        Stop when a sweep lowers the objective by less than this share.
    max_sweeps : int
        The limit on sweeps after the passes.

    The other parameters are those of `LassoCoder`.

    Attributes
    ----------
    codes_ : CSR matrix of shape (rows, atoms)
    objective_ : list of float
        The objective after each sweep.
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
        max_samples: int = SAMPLE,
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
        check_real(self.smoothness, "smoothness", zero=True)
        check_real(self.tol, "tol", zero=True)
        check_count(self.n_neighbors, "n_neighbors")
        check_count(self.max_sweeps, "max_sweeps")

    def find_neighbors(self, X: Array) -> Array:
        """Each row's neighbours, which several fits on the same rows can share."""
        return nearest_others(unit_rows(X), self.n_neighbors)[0]

    def fit(self, X: ArrayLike, y: object = None, neighbors: Array | None = None) -> Self:
        """Learn atoms and codes. `neighbors` is `find_neighbors(X)`, if already known."""
        return self._fit(X, neighbors=neighbors)

    def fit_transform(
        self, X: ArrayLike, y: object = None, neighbors: Array | None = None
    ) -> Matrix:
        return self.fit(X, neighbors=neighbors).codes_.copy()

    def _prepare(self, X: Array, neighbors: Array | None = None) -> None:
        check_count(len(X) * len(self.components_), "rows × atoms", most=MAX_ENTRIES)
        graph = binary_graph(self.find_neighbors(X) if neighbors is None else neighbors)
        rows = unit_rows(X)
        energy = 0.5 * np.einsum("ij,ij->", rows, rows, dtype=np.float64)
        self._use(self.components_)
        # Zero codes would hold their neighbours back, so the start is plain sparse coding.
        correlations = self._lasso.correlate(rows)
        codes = stack_sparse(partial(self._lasso.solve, penalties=self.alpha), correlations)
        self.objective_: list[float] = []
        for number in range(self.passes + self.max_sweeps):
            codes, objective = sweep(self._problem(), correlations, codes, graph, self.tol / 1000)
            self.objective_.append(energy + objective)
            if number < self.passes:
                self._use(self._better_atoms(rows, codes))
                del correlations  # Two would not fit in the memory that the limit allows for.
                correlations = self._lasso.correlate(rows)
            elif number > self.passes:
                before, after = self.objective_[-2:]
                if before - after <= self.tol * before:
                    break
        del correlations
        self.codes_ = codes.sorted_indices()
        self._fitted = _FittedRows(rows)

    def _problem(self) -> Problem:
        return Problem.on(self._lasso.atoms, self._lasso.screen, self.alpha, self.smoothness)

    def code(self, X: Array) -> Matrix:
        rows, n_fitted = unit_rows(X), self.codes_.shape[0]
        found, squares = self._fitted.index.nearest(rows, min(self.n_neighbors, n_fitted))
        start = self.codes_[found[np.arange(len(X)), squares.argmin(axis=1)]]
        new = np.flatnonzero(squares.min(axis=1) > 1e-12)
        graph = scatter(found[new], np.ones(found[new].shape), n_fitted)
        solved = attach(
            self._problem(),
            self._lasso.correlate(rows[new]),
            self._solve(rows[new]),
            graph,
            self.codes_,
        )
        order = np.arange(len(X))
        order[new] = len(X) + np.arange(len(new))
        return sparse.vstack([start, solved], format="csr")[order].sorted_indices()
