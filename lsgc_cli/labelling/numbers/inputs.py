"""The standardised features that the regressor's Gaussian processes and trees take as inputs."""

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.columns import moments, principal_axes
from lsgc_cli.numerics.rows import dense

_MAX_MEASUREMENTS = 40
"""A table with more measurement columns than this is reduced to principal components."""
_MAX_COMPONENTS = 64
"""The greatest number of principal components that are kept."""
_COMPONENT_EXPONENT = 0.5
"""A component is rescaled so that its standard deviation, relative to that of the first component,
is raised to this power. This partial whitening lets components of low variance matter too."""
_MIN_RELATIVE_DEVIATION = 1e-6
"""The floor on that relative standard deviation, which keeps the rescaling finite."""
_MAX_Z_SCORE = 6
"""A standardised measurement is clipped to this many standard deviations."""
_MAX_MAGNITUDE = 1e6
"""A value is clipped to this multiple of its column's largest, so that it cannot overflow."""


class Inputs:
    """Turns rows into standardised inputs. It is learnt from a space, and needs no labels.

    The Matérn kernel fits one length scale to each group of inputs. Each measurement is a group of
    its own, and all binary columns, which encode categories, form one group. Principal components
    are grouped in bands that double in width: 1, 2, 3 to 4, 5 to 8, and so on. If the space has
    parts, such as text beside other columns, each part has its own inputs and groups.

    Attributes
    ----------
    length_groups : array of shape (inputs,)
        The number of each input's group, counted from 0.
    """

    def __init__(self, space: Space) -> None:
        spaces = space.parts.values() if space.parts else [space]
        self._parts = [_PartInputs(part) for part in spaces]
        groups: list[int] = []
        for part in self._parts:
            first_unused = max(groups, default=-1) + 1
            groups += (first_unused + part.length_groups).tolist()
        self.length_groups = np.array(groups)

    def __call__(self, rows: PlacedRows) -> Array:
        """Return the inputs of these rows, as an array of shape (rows, inputs)."""
        row_parts = rows.parts if rows.parts else [rows]
        pairs = zip(self._parts, row_parts, strict=True)
        return np.hstack([inputs_of(part) for inputs_of, part in pairs])


class _PartInputs:
    """The inputs that come from one part of a space: its columns, or their principal components.

    Texts, pictures and other rows that are compared by direction always become components, of the
    space's linear features. A table keeps its own columns unless it has too many measurements.
    """

    def __init__(self, space: Space) -> None:
        self._uses_linear_features = space.features.by_direction or space.block.kind != "numbers"
        X = self._columns(space.sample)
        self._magnitudes = np.where(X.any(axis=0), abs(X).max(axis=0), 1)
        X = X / self._magnitudes
        self._means, deviations = moments(X)
        # Binary and constant columns are centred, but not divided by their standard deviation.
        is_binary_or_constant = np.isin(X, (0, 1)).all(axis=0) | (deviations == 0)
        self._is_measurement = ~is_binary_or_constant
        if self._uses_linear_features:
            # Linear features already share one unit, which this divisor restores.
            self._divisors = 1 / self._magnitudes
        else:
            self._divisors = np.where(self._is_measurement, deviations, 1)

        self._projection: Array | None = None
        if self._uses_linear_features or np.sum(self._is_measurement) > _MAX_MEASUREMENTS:
            self._projection = _partly_whitened_axes((X - self._means) / self._divisors)
            component_numbers = np.arange(self._projection.shape[1]) + 1
            self.length_groups = np.ceil(np.log2(component_numbers)).astype(int)
        else:
            self._sorted_measurements = np.sort(X[:, self._is_measurement], axis=0)
            # Measurements are numbered from 1, and all other columns share the number 0.
            numbers = np.where(self._is_measurement, np.cumsum(self._is_measurement), 0)
            self.length_groups = np.unique(numbers, return_inverse=True)[1]

    def __call__(self, rows: PlacedRows) -> Array:
        """Return this part's inputs of the rows, as an array of shape (rows, inputs)."""
        X = (self._columns(rows) / self._magnitudes).clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
        Z = (X - self._means) / self._divisors
        if self._projection is not None:
            return Z @ self._projection
        Z = Z.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
        # Averaging a z-score with a rank tells apart the small values of a skewed column too.
        measurements = np.flatnonzero(self._is_measurement)
        for column, reference in zip(measurements, self._sorted_measurements.T, strict=True):
            Z[:, column] = (Z[:, column] + _standardised_ranks(X[:, column], reference)) / 2
        return Z

    def _columns(self, rows: PlacedRows) -> Matrix:
        """Return the columns from which the inputs are made, in float64."""
        columns = rows.linear_features if self._uses_linear_features else dense(rows.raw)
        return columns.astype(np.float64)


def _partly_whitened_axes(Z: Array) -> Array:
    """Return the matrix that projects the centred rows Z onto their rescaled principal components.

    The first component gets a standard deviation of 1, and `_COMPONENT_EXPONENT` sets the others.
    """
    axes = principal_axes(Z, _MAX_COMPONENTS, rounds=7)
    deviations = moments(Z @ axes)[1]
    largest = deviations[0] if deviations[0] > 0 else 1
    relative = np.maximum(deviations / largest, _MIN_RELATIVE_DEVIATION)
    return axes * relative ** (_COMPONENT_EXPONENT - 1) / largest


def _standardised_ranks(values: Array, reference: Array) -> Array:
    """Return the values' mid-ranks in the sorted `reference`, scaled to the range -√3 to √3.

    A uniform distribution on that range has a mean of 0 and a variance of 1.
    """
    n_below = np.searchsorted(reference, values, "left")
    n_at_or_below = np.searchsorted(reference, values, "right")
    return np.sqrt(3) * ((n_below + n_at_or_below) / len(reference) - 1)
