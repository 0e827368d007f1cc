"""The regressor's ensemble: up to four Gaussian processes and extra trees, averaged.

One Matérn process is fitted to the labels. If the labels are non-negative and span a wide range, a
second is fitted to their square roots. Two linear processes are fitted to the inputs and to the
walked codes. Each process is weighted by how well it predicts every label from the others.
"""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import KFold, cross_val_predict

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.numbers.inputs import Inputs
from lsgc_cli.labelling.numbers.process import LinearProcess, MaternProcess, count_hyperparameters
from lsgc_cli.labelling.numbers.smooth_walks import smooth_walks
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.compute import map_slices

OPTIONAL_MODELS = ("root", "linear", "walk", "trees")
"""The models that the benchmark `numbers-ablation` switches off, one at a time."""
_MIN_RANGE_FOR_ROOTS = 3
"""Square roots are tried if the largest label is over this many times the smallest."""
_MAX_LABELS_TO_CHOOSE_WALK = 300
"""The walk's graph and length are chosen on at most this many labels, which bounds the time."""
_ERROR_EXPONENT = 4
"""A process's weight is inversely proportional to this power of its leave-one-out squared error."""
_WALK_PRIOR_WEIGHT = 0.2
"""The prior weight of the process on walked codes, where that of each other process is 1."""
_TINY_ERROR = 1e-30
"""This is added to a mean squared error, so that a perfect fit has a logarithm and a reciprocal."""

_N_TREES = 100
"""The number of extra trees in the ensemble."""
_N_VALIDATION_TREES = 10
"""The number of extra trees in each fold of the cross-validation that measures their error."""
_MAX_TREE_SHARE = 0.3
"""The greatest share of a prediction that comes from the trees."""
_TREE_ERROR_TOLERANCE = 2
"""The trees keep their whole share up to this many times the processes' mean squared error. Beyond
that, the share is inversely proportional to the trees' error."""

_NORMAL_PSEUDO_LABELS = 20
"""An interval averages the residuals' empirical quantile with that of a normal distribution. The
normal one counts as much as this many labels."""
_INFLATION_PER_HYPERPARAMETER = 0.6
"""Leave-one-out errors are too small, because the hyperparameters were fitted to all labels. They
are multiplied by 1 plus this constant times the ratio of hyperparameters to labels."""


class _PowerTransform(NamedTuple):
    """Raises labels to a power, and then standardises them."""

    power: float
    mean: float
    deviation: float

    @classmethod
    def of(cls, y: Array, power: float) -> "_PowerTransform":
        """Return the transform that gives the labels y a mean of 0 and a variance of 1."""
        return cls(power, float(np.mean(y**power)), float(np.std(y**power)))

    def forward(self, y: Array) -> Array:
        raised = y if self.power == 1 else y.clip(0) ** self.power
        return (raised - self.mean) / self.deviation

    def inverse(self, z: Array) -> Array:
        raised = z * self.deviation + self.mean
        return raised if self.power == 1 else raised.clip(0) ** (1 / self.power)


class _Member(NamedTuple):
    """A process of the ensemble, with the transform of its labels and the source of its inputs."""

    process: MaternProcess | LinearProcess
    transform: _PowerTransform
    inputs_of: Callable[[PlacedRows], Array]

    @property
    def left_out(self) -> Array:
        """The leave-one-out prediction of each label, with the transform undone."""
        return self.transform.inverse(self.process.posterior.left_out.mean)


class RegressionEnsemble:
    """Gaussian processes and extra trees, fitted to the labels y of the given `rows` of a space.

    The process with the largest weight is called the leader. It alone supplies the predictive
    standard deviations, which are on the scale of its transformed labels.

    `seed` is for the trees. `models` lists those of the `OPTIONAL_MODELS` that take part.

    Attributes
    ----------
    left_out : array of shape (labels,)
        The processes' weighted prediction of each label from the other labels.
    residuals : array of shape (labels,)
        The absolute difference between each label and that prediction, in units of the leader's
        leave-one-out standard deviation.
    walk_share : float
        The share of the processes' weight that the one on walked codes has.
    """

    def __init__(
        self,
        space: Space,
        rows: PlacedRows,
        y: Array,
        seed: int,
        models: tuple[str, ...] = OPTIONAL_MODELS,
    ) -> None:
        # All the models see labels between -1 and 1, whatever their unit.
        self._label_unit = float(abs(y).max())
        self._y = y / self._label_unit
        self._inputs = space.cached(Inputs)
        Z = self._inputs(rows)

        members = self._fit_processes(space, rows, Z, models)
        self._members = list(members.values())
        is_walk = np.array([name == "walk" for name in members])
        self._weights = self._weigh_processes(is_walk)
        self.walk_share = float(self._weights[is_walk].sum())
        self._leader = self._members[self._weights.argmax()]
        left_out = self._weights @ np.array([member.left_out for member in self._members])
        self.left_out = left_out * self._label_unit

        self._trees = ExtraTreesRegressor(_N_TREES, random_state=seed).fit(Z, self._y)
        self._tree_share = _tree_share(Z, self._y, left_out, seed) if "trees" in models else 0.0

        transform = self._leader.transform
        differences = transform.forward(self._y) - transform.forward(left_out)
        self.residuals = abs(differences) / self._left_out_deviations()
        n_hyperparameters = count_hyperparameters(self._inputs.length_groups)
        self._inflation = 1 + _INFLATION_PER_HYPERPARAMETER * n_hyperparameters / len(y)

    def predict(self, rows: PlacedRows) -> tuple[Array, Array]:
        """Return the rows' predictions, and the standard deviations that `interval` takes."""
        parts = map_slices(lambda part: self._predict_slice(rows[part]), len(rows))
        means, deviations = zip(*parts, strict=True)
        return np.concatenate(means) * self._label_unit, np.concatenate(deviations)

    def interval(self, means: Array, deviations: Array, level: float) -> Array:
        """Return each row's low and high end, of shape (rows, 2), from the results of `predict`.

        `level` is the share of labels that should lie within their interval. An interval is
        symmetric on the leader's transformed scale, and always contains its prediction.
        """
        transform = self._leader.transform
        centres = transform.forward(means / self._label_unit)[:, None]
        half_widths = self._critical_value(level) * deviations[:, None]
        ends = transform.inverse(centres + half_widths * [-1, 1])
        low, high = (np.maximum(ends, self._lower_bound()) * self._label_unit).T
        return np.column_stack([np.minimum(low, means), np.maximum(high, means)])

    def error_per_width(self, level: float) -> float:
        """Return the ratio of the mean absolute error to the mean width of intervals at `level`.

        Both are measured on the labels left out one by one, and the error is inflated as the
        intervals are. The ratio turns any row's interval into its expected error.
        """
        intervals = self.interval(self.left_out, self._left_out_deviations(), level)
        mean_width = np.ptp(intervals, axis=1).mean()
        errors = abs(self.left_out - self._y * self._label_unit)
        mean_error = self._inflation * errors.mean()
        return float(mean_error / mean_width if mean_width > 0 else mean_error)

    def _fit_processes(
        self, space: Space, rows: PlacedRows, Z: Array, models: tuple[str, ...]
    ) -> dict[str, _Member]:
        """Fit each process to the labelled `rows`, whose inputs are Z, and return them by name."""
        y, inputs = self._y, self._inputs

        def fit_matern(transform: _PowerTransform) -> _Member:
            process = MaternProcess(Z, transform.forward(y), inputs.length_groups)
            return _Member(process, transform, inputs)

        standardise = _PowerTransform.of(y, 1)
        members = {"plain": fit_matern(standardise)}
        if "root" in models and y.min() >= 0 and y.max() > _MIN_RANGE_FOR_ROOTS * y.min():
            members["root"] = fit_matern(_PowerTransform.of(y, 0.5))
        standardised = standardise.forward(y)
        if "linear" in models:
            members["linear"] = _Member(LinearProcess(Z, standardised), standardise, inputs)
        if "walk" in models:
            codes_of = _choose_walk(space, rows, standardised)
            process = LinearProcess(codes_of(rows), standardised)
            members["walk"] = _Member(process, standardise, codes_of)
        return members

    def _weigh_processes(self, is_walk: Array) -> Array:
        """Return the processes' weights, which sum to 1. `is_walk` marks the walk's process."""
        errors = [
            _mean_squared_error(member.left_out, self._y) + _TINY_ERROR for member in self._members
        ]
        log_weights = -_ERROR_EXPONENT * np.log(errors)
        log_weights[is_walk] += np.log(_WALK_PRIOR_WEIGHT)
        return softmax(log_weights)

    def _predict_slice(self, rows: PlacedRows) -> tuple[Array, Array]:
        """Do the work of `predict`, but return the predictions in units of `_label_unit`."""
        Z = self._inputs(rows)
        means = np.zeros(len(rows))
        for member, weight in zip(self._members, self._weights, strict=True):
            is_leader = member is self._leader
            inputs = Z if member.inputs_of is self._inputs else member.inputs_of(rows)
            prediction = member.process.predict(inputs, with_variance=is_leader)
            means += weight * member.transform.inverse(prediction.mean)
            if is_leader:
                deviations = np.sqrt(prediction.variance)
        means = np.maximum(means, self._lower_bound())
        return means + self._tree_share * (self._trees.predict(Z) - means), deviations

    def _critical_value(self, level: float) -> float:
        """Return the half-width of an interval at `level`, in predictive standard deviations."""
        n = len(self.residuals)
        empirical = np.quantile(self.residuals, min(1, level * (n + 1) / n))
        normal = ndtri((1 + level) / 2) * np.sqrt(np.mean(self.residuals**2))
        weighted_sum = n * empirical + _NORMAL_PSEUDO_LABELS * normal
        value = self._inflation * weighted_sum / (n + _NORMAL_PSEUDO_LABELS)
        if level * (n + 1) > n:  # The labels are too few to show so rare an error.
            value = max(value, self._inflation * normal)
        return value

    def _left_out_deviations(self) -> Array:
        """Return the leader's leave-one-out standard deviation at each label."""
        return np.sqrt(self._leader.process.posterior.left_out.variance)

    def _lower_bound(self) -> float:
        """Return the least value that may be predicted, in units of `_label_unit`.

        If no label is negative, no prediction is: the bound is a tenth of the smallest label.
        """
        smallest = self._y.min()
        return float(smallest / 10 if smallest >= 0 else -np.inf)


def _choose_walk(space: Space, rows: PlacedRows, y: Array) -> Callable[[PlacedRows], Array]:
    """Return the function that codes rows by the walk that best predicts the labels y of `rows`.

    Every graph and length is tried, and scored by a linear process's leave-one-out error.
    """
    subset = slice(None, None, ceil(len(rows) / _MAX_LABELS_TO_CHOOSE_WALK))
    rows, y = rows[subset], y[subset]

    def left_out_error(codes_of: Callable[[PlacedRows], Array]) -> float:
        return _mean_squared_error(LinearProcess(codes_of(rows), y).posterior.left_out.mean, y)

    candidates = [
        partial(walk.codes, sketch_pair=pair)
        for walk in space.cached(smooth_walks)
        for pair in walk.sketch_pairs
    ]
    return min(candidates, key=left_out_error)


def _tree_share(Z: Array, y: Array, left_out: Array, seed: int) -> float:
    """Return the trees' share of a prediction, from their error over three folds.

    `left_out` has the processes' leave-one-out predictions of the labels y, whose inputs are Z.
    """
    trees = ExtraTreesRegressor(_N_VALIDATION_TREES, random_state=seed)
    held_out = cross_val_predict(trees, Z, y, cv=KFold(3, shuffle=True, random_state=seed))
    tree_error = _mean_squared_error(held_out, y) + _TINY_ERROR
    error_ratio = _mean_squared_error(left_out, y) / tree_error
    return _MAX_TREE_SHARE * min(1, error_ratio * _TREE_ERROR_TOLERANCE)


def _mean_squared_error(predictions: Array, y: Array) -> float:
    return float(np.mean((predictions - y) ** 2))
