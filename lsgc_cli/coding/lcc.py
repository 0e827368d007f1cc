"""Local coordinate coding."""

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.coding.refine import update_atoms
from lsgc_cli.coding.sc import LassoCoder


class LCC(LassoCoder):
    """The code c that minimises ½‖x − cB‖² + alpha·Σⱼ ‖x − bⱼ‖² |cⱼ|, for x of unit length.

    The parameters are those of `LassoCoder`.
    """

    def _solve(self, rows: Array) -> Matrix:
        correlations = self._lasso.correlate(rows)
        penalties = self._lasso.screen.diagonal() - 2 * correlations
        penalties += np.einsum("ij,ij->i", rows, rows)[:, None]
        penalties *= self.alpha
        return self._lasso.solve(correlations, np.maximum(penalties, 0, out=penalties))

    def _better_atoms(self, rows: Array, codes: Matrix) -> Array:
        return update_atoms(self.components_, rows, codes, locality=self.alpha)
