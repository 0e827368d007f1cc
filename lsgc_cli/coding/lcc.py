"""Local coordinate coding."""

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.refine import update_atoms
from lsgc_cli.coding.sc import LassoCoder
from lsgc_cli.numerics.compute import kernel


class LCC(LassoCoder):
    """The code c that minimises ½‖x − cB‖² + alpha·Σⱼ ‖x − bⱼ‖² |cⱼ|, for x of unit length.

    The parameters are those of `LassoCoder`.
    """

    def _solve(self, rows: Array, start: Matrix | None = None) -> Matrix:
        correlations = self._lasso.correlate(rows)
        squares = np.einsum("ij,ij->i", rows, rows), self._lasso.screen.diagonal().copy()
        penalties = _penalties(*squares, correlations, np.float32(self.alpha))
        return self._lasso.solve(correlations, penalties, start)

    def _better_atoms(self, rows: Array, codes: Matrix) -> Array:
        return update_atoms(self.components_, rows, codes, locality=self.alpha)


@kernel
def _penalties(row_squares: Array, atom_squares: Array, correlations: Array, alpha: float) -> Array:
    """`alpha` times each squared distance."""
    penalties = np.empty_like(correlations)
    for i in range(len(row_squares)):
        for j in range(len(atom_squares)):
            square = atom_squares[j] - np.float32(2) * correlations[i, j] + row_squares[i]
            penalties[i, j] = max(alpha * square, np.float32(0))
    return penalties
