"""The regressor's model: Gaussian processes and extra trees, averaged.

Matérn processes are on the labels and, if those are positive, on their roots. Linear ones are on
the features and on the walked codes. Each counts by how well it predicts every label from the
others.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import KFold, cross_val_predict

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.numbers.axes import Axes
from lsgc_cli.labelling.numbers.process import Linear, Matern
from lsgc_cli.labelling.numbers.smooth_walks import smooth_walks
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.compute import map_blocks

PARTS = ("root", "linear", "walk", "trees")
_TREES, _TREE_SHARE = 100, 0.3
_TREE_ALLOWANCE = 2
"""The trees lose their share as their squared error passes this many times the processes'."""
_ERROR_POWER = 4
"""A process's weight falls as this power of its mean squared error on labels left out."""
_WALK_PRIOR = 0.2
_ROOT_SPAN = 3
"""Roots are tried if the largest label is this many times the least."""
_CHOOSING_LABELS = 300
_NORMAL_LABELS = 20
"""An interval's width starts from so many imagined errors, of a normal distribution."""
_TUNING_ALLOWANCE = 0.6
"""Errors on labels left out are too small, since the hyperparameters were fitted to all labels.

They are raised by this share for each hyperparameter per label.
"""


class _Scale(NamedTuple):
    """A power of the labels, standardised."""

    power: float
    mean: float
    spread: float

    @classmethod
    def of(cls, y: Array, power: float) -> "_Scale":
        return cls(power, float(np.mean(y**power)), float(np.std(y**power)))

    def forward(self, y: Array) -> Array:
        return ((y if self.power == 1 else y.clip(0) ** self.power) - self.mean) / self.spread

    def back(self, z: Array) -> Array:
        raised = z * self.spread + self.mean
        return raised if self.power == 1 else raised.clip(0) ** (1 / self.power)


class _Member(NamedTuple):
    process: Matern | Linear
    scale: _Scale
    features: Callable[[PlacedRows], Array]

    @property
    def left_out(self) -> Array:
        return self.scale.back(self.process.posterior.left_out.mean)


class Regression:
    """Fitted to the labels y of some rows. `parts` is for ablations.

    Attributes
    ----------
    left_out : array of shape (labels,)
        What the processes predict for each label from the others.
    surprises : array of shape (labels,)
        How far each label lies from that, in its expected deviations.
    allowance : float
        What errors on the labels left out are multiplied by, to speak for other rows.
    walk_share : float
    """

    def __init__(
        self,
        space: Space,
        rows: PlacedRows,
        y: Array,
        seed: int,
        parts: tuple[str, ...] = PARTS,
    ) -> None:
        self._unit, self._axes = _, axes = float(abs(y).max()), space.cached(Axes)
        self._y = y = y / self._unit
        Z, members = axes(rows), {}
        is_skewable = y.min() >= 0 and y.max() > _ROOT_SPAN * y.min()
        for name, power in {"plain": 1, "root": 0.5}.items():
            if power == 1 or (name in parts and is_skewable):
                scale = _Scale.of(y, power)
                members[name] = _Member(Matern(Z, scale.forward(y), axes.groups), scale, axes)
        if "linear" in parts:
            scale = _Scale.of(y, 1)
            members["linear"] = _Member(Linear(Z, scale.forward(y)), scale, axes)
        if "walk" in parts:
            members["walk"] = self._best_walk(space, rows)
        self._members, on_walk = list(members.values()), np.array([*members]) == "walk"
        logs = -_ERROR_POWER * np.log([self._error(member) for member in self._members])
        self._weights = softmax(logs + on_walk * np.log(_WALK_PRIOR))
        self.walk_share = float(self._weights @ on_walk)
        self._trees = ExtraTreesRegressor(_TREES, random_state=seed).fit(Z, y)
        self._leader = leader = self._members[self._weights.argmax()]
        left_out = self._weights @ np.array([member.left_out for member in self._members])
        self.left_out = left_out * self._unit
        as_good = np.mean((left_out - y) ** 2) / _tree_error(Z, y, seed) * _TREE_ALLOWANCE
        self._tree_share = _TREE_SHARE * min(1, as_good) * ("trees" in parts)
        deviations = np.sqrt(leader.process.posterior.left_out.variance)
        self.surprises = abs(leader.scale.forward(y) - leader.scale.forward(left_out)) / deviations
        self.allowance = 1 + _TUNING_ALLOWANCE * (axes.groups.max() + 5) / len(y)

    def predict(self, rows: PlacedRows) -> tuple[Array, Array]:
        """The predictions, and their deviations on the scale that `interval` takes."""
        found = map_blocks(lambda block: self._predict(rows[block]), len(rows))
        means, deviations = map(np.concatenate, zip(*found, strict=True))
        return means * self._unit, deviations

    def interval(self, means: Array, deviations: Array, level: float) -> Array:
        """Of shape (rows, 2). Its width comes from the errors on the labels left out."""
        n, scale = len(self.surprises), self._leader.scale
        seen = np.quantile(self.surprises, min(1, level * (n + 1) / n))
        normal = ndtri((1 + level) / 2) * np.sqrt(np.mean(self.surprises**2))
        reach = self.allowance * (n * seen + _NORMAL_LABELS * normal) / (n + _NORMAL_LABELS)
        if level * (n + 1) > n:  # The labels are too few to show so rare an error.
            reach = max(reach, self.allowance * normal)
        centres = scale.forward(means / self._unit)[:, None]
        ends = scale.back(centres + reach * deviations[:, None] * [-1, 1])
        ends = np.maximum(ends, self._floor()) * self._unit
        return np.column_stack([np.minimum(ends[:, 0], means), np.maximum(ends[:, 1], means)])

    def error_per_width(self, level: float) -> float:
        """The mean absolute error, as a share of the mean width of the intervals."""
        deviations = np.sqrt(self._leader.process.posterior.left_out.variance)
        widths = np.ptp(self.interval(self.left_out, deviations, level), axis=1)
        misses = abs(self.left_out - self._y * self._unit)
        return float(self.allowance * misses.mean() / (widths.mean() or 1))

    def _predict(self, rows: PlacedRows) -> tuple[Array, Array]:
        Z, mean = self._axes(rows), np.zeros(len(rows))
        for member, weight in zip(self._members, self._weights, strict=True):
            features = Z if member.features is self._axes else member.features(rows)
            forecast = member.process.forecast(features, member is self._leader)
            mean += weight * member.scale.back(forecast.mean)
            if member is self._leader:
                deviations = np.sqrt(forecast.variance)
        mean = np.maximum(mean, self._floor())
        return mean + self._tree_share * (self._trees.predict(Z) - mean), deviations

    def _floor(self) -> float:
        """Labels that are all positive stay so."""
        return float(self._y.min() / 10 if self._y.min() >= 0 else -np.inf)

    def _error(self, member: _Member) -> float:
        return float(np.mean((member.left_out - self._y) ** 2)) + 1e-30

    def _best_walk(self, space: Space, rows: PlacedRows) -> _Member:
        """Chosen on some of the labels, if they are many."""
        scale, some = _Scale.of(self._y, 1), slice(None, None, -(-len(rows) // _CHOOSING_LABELS))
        z, few = scale.forward(self._y), rows[some]

        def error(features: Callable[[PlacedRows], Array]) -> float:
            left_out = Linear(features(few), z[some]).posterior.left_out
            return float(np.mean((left_out.mean - z[some]) ** 2))

        walks = space.cached(smooth_walks)
        best = min((partial(w.codes, sketches=s) for w in walks for s in w.sketches), key=error)
        return _Member(Linear(best(rows), z), scale, best)


def _tree_error(Z: Array, y: Array, seed: int) -> float:
    """The trees' mean squared error, over three folds."""
    trees = ExtraTreesRegressor(_TREES // 10, random_state=seed)
    held_out = cross_val_predict(trees, Z, y, cv=KFold(3, shuffle=True, random_state=seed))
    return float(np.mean((held_out - y) ** 2)) + 1e-30
