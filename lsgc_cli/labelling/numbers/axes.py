"""The features on which the regressor's process measures lengths. They need no labels."""

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.columns import moments, principal_axes
from lsgc_cli.numerics.rows import dense

_MOST_COLUMNS = 40
"""Up to so many measurements keep their own axes. More are turned into principal components."""
_COMPONENTS = 64
_MOST_DEVIATIONS = 6
_WHITENING = 0.5
"""A component's deviation is raised to this power, so that quiet ones can matter too."""


class Axes:
    """Standardised features, in groups of which each gets one length.

    A measurement is a group. So are all the categories together, and bands of components that
    double in width.
    """

    def __init__(self, space: Space) -> None:
        self._parts = [_PartAxes(part) for part in space.parts.values() or [space]]
        groups: list[int] = []
        for axes in self._parts:
            groups += (max(groups, default=-1) + 1 + axes.groups).tolist()
        self.groups = np.array(groups)

    def __call__(self, rows: PlacedRows) -> Array:
        pairs = zip(self._parts, rows.parts or [rows], strict=True)
        return np.hstack([axes(part) for axes, part in pairs])


class _PartAxes:
    def __init__(self, space: Space) -> None:
        self._is_rich = space.features.by_direction or space.block.kind != "numbers"
        X = self._values(space.sample)
        self._unit = np.where(X.any(axis=0), abs(X).max(axis=0), 1)
        X = X / self._unit
        self._mean, spread = moments(X)
        self._flags = np.isin(X, (0, 1)).all(axis=0) | (spread == 0)
        self._spread = np.where(self._flags, 1, spread)
        self._basis: Array | None = None
        if self._is_rich or np.sum(~self._flags) > _MOST_COLUMNS:
            if self._is_rich:
                self._spread = 1 / self._unit
            Z = (X - self._mean) / self._spread
            axes = principal_axes(Z, _COMPONENTS, rounds=7)
            deviations = moments(Z @ axes)[1]
            first = deviations[0] or 1
            deviations = np.maximum(deviations / first, 1e-6)
            self._basis = axes * deviations ** (_WHITENING - 1) / first
            self.groups = np.ceil(np.log2(np.arange(len(deviations)) + 1)).astype(int)
        else:
            self._ordered = np.sort(X[:, ~self._flags], axis=0)
            self.groups = np.unique(np.cumsum(~self._flags) * ~self._flags, return_inverse=True)[1]

    def __call__(self, rows: PlacedRows) -> Array:
        X = (self._values(rows) / self._unit).clip(-1e6, 1e6)
        Z = (X - self._mean) / self._spread
        if self._basis is not None:
            return Z @ self._basis
        Z = Z.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        # Halfway to their ranks, a skewed column's small values are told apart too.
        for column, ordered in zip(np.flatnonzero(~self._flags), self._ordered.T, strict=True):
            ranks = sum(np.searchsorted(ordered, X[:, column], side) for side in ("left", "right"))
            Z[:, column] = (Z[:, column] + np.sqrt(3) * (ranks / len(ordered) - 1)) / 2
        return Z

    def _values(self, rows: PlacedRows) -> Matrix:
        return (rows.linear_features if self._is_rich else dense(rows.raw)).astype(np.float64)
