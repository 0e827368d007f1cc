"""Averages each row's features with those of the rows that share its atoms."""

import numpy as np
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.rows import product, unit_rows


class Smoother:
    """Averages of the linear features over a row's neighbourhood, for fitted rows and new ones.

    One *round* gives each atom the mean of its rows, and then each row the mean of its atoms. Only
    the atoms' means are stored. The last half round is done for whichever rows are asked for.

    Parameters
    ----------
    first_step : CSR matrix of shape (rows, atoms)
        The weights between the fitted rows and their atoms.
    linear_features : array of shape (rows, dimensions)
    """

    def __init__(self, first_step: Matrix, linear_features: Array) -> None:
        mean_of_atoms = normalize(first_step, "l1")
        mean_of_rows = normalize(first_step.T, "l1")
        one_round = mean_of_rows @ mean_of_atoms
        atom_means = {1: product(mean_of_rows, linear_features)}
        for rounds in (2, 3, 4):
            atom_means[rounds] = product(one_round, atom_means[rounds - 1])
        self._close_means = atom_means[1] + atom_means[2]
        self._wide_means = atom_means[2] + atom_means[4]

    def blended(self, first_step: Matrix, linear_features: Array) -> Array:
        """Return each row plus its averages after one round and after two, at unit length."""
        return unit_rows(linear_features + _weighted_mean(first_step, self._close_means))

    def smoothed(self, first_step: Matrix) -> Array:
        """Return the sum of each row's averages after two rounds and after four, at unit length."""
        return unit_rows(_weighted_mean(first_step, self._wide_means))


def _weighted_mean(weights: Matrix, values: Array) -> Array:
    totals = weights @ np.ones((len(values), 1), np.float32)
    return product(weights, values) / np.maximum(totals, 1e-30)
