"""Sparse coding."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import SAMPLE, Coder
from lsgc_cli.coding.lasso import BARRED, Lasso
from lsgc_cli.coding.refine import update_atoms
from lsgc_cli.numerics.checks import check_count, check_real
from lsgc_cli.numerics.compute import map_blocks
from lsgc_cli.numerics.rows import unit_rows
from lsgc_cli.numerics.sampling import generator


class LassoCoder(Coder):
    """A coder that solves a lasso for each row, scaled to unit length.

    Parameters
    ----------
    alpha : float
        The weight λ of the L1 penalty.
    passes : int
        How often to code the sampled rows and refit the atoms to those codes. The passes start
        from `dictionary`, if one is given.

    The other parameters are those of `Coder`.
    """

    unit_length = True

    def __init__(
        self,
        n_atoms: int = 256,
        *,
        alpha: float = 0.3,
        passes: int = 0,
        dictionary: ArrayLike | None = None,
        max_samples: int = SAMPLE,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_atoms, dictionary, max_samples, random_state)
        self.alpha = alpha
        self.passes = passes

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_real(self.alpha, "alpha")
        check_count(self.passes, "passes", least=0)

    def _prepare(self, X: Array) -> None:
        self._use(self.components_)
        if self.passes:
            rows, codes = self._sample(X, generator(self.random_state)), None
            for _ in range(self.passes):
                codes = self._solve_all(rows, codes)
                self._use(self._better_atoms(rows, codes))

    def _use(self, atoms: Array) -> None:
        self.components_, self._lasso = atoms, Lasso(atoms)

    def code(self, X: Array) -> Matrix:
        return self._solve(unit_rows(X))

    def _solve(self, rows: Array, start: Matrix | None = None) -> Matrix:
        return self._lasso.solve(self._lasso.correlate(rows), self.alpha, start)

    def _solve_all(self, rows: Array, start: Matrix | None) -> Matrix:
        def solve(part: slice) -> Matrix:
            return self._solve(rows[part], None if start is None else start[part])

        return sparse.vstack(map_blocks(solve, len(rows)), format="csr")

    def _better_atoms(self, rows: Array, codes: Matrix) -> Array:
        return update_atoms(self.components_, rows, codes)


class SparseCoding(LassoCoder):
    """The code c that minimises ½‖x − cB‖² + alpha·‖c‖₁ (equation 2), for x of unit length.

    The parameters are those of `LassoCoder`.
    """

    def relation(self) -> Matrix:
        """Equation 13: each atom's code on the other atoms. It keeps its signs; see `Walk`."""
        penalties = np.full(self._lasso.screen.shape, self.alpha, np.float32)
        np.fill_diagonal(penalties, BARRED)
        return self._lasso.solve(self._lasso.screen, penalties)
