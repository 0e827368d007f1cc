"""The few-label regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from lsgc_cli.arrays import Array, Seed
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.numbers.regression import Regression
from lsgc_cli.labelling.representation.estimator import SpaceEstimator
from lsgc_cli.labelling.representation.space import PlacedRows
from lsgc_cli.numerics.compute import threads_by_blocks
from lsgc_cli.numerics.sampling import generator

VERSION = 2
"""Raise this whenever the predictions change, so that stored `auto` columns are computed again."""
FEWEST_LABELS, MAX_LABELS = 3, 5000
LEVEL = 0.9
_SUSPECT_SURPRISE = 4
"""A label is suspect if it lies this many typical deviations from what the others predict."""


class LSGCRegressor(RegressorMixin, SpaceEstimator):
    """A regressor for few labels that needs no tuning, and gives intervals.

    X is as for `LSGCClassifier`. In y, a row without a label has NaN, None or `pd.NA`; -1 is a
    number. It takes from 3 to 5000 labels.

    Parameters
    ----------
    random_state : int, RandomState or None
    embed : str or None
        A pretrained model for the text or the pictures, as for `TableEncoder`.

    Attributes
    ----------
    labelled_ : boolean array of shape (rows,)
    transduction_ : array of shape (rows,)
        The given label of each fitted row, or else the predicted one.
    intervals_ : array of shape (rows, 2)
        A 90% interval for each fitted row's label, be it given or not.
    expected_errors_ : array of shape (rows,)
        The mean absolute error that goes with each of those intervals.
    validation_error_, baseline_error_ : float
        The mean absolute error on labels left out one by one, and that of guessing their mean.
    suspects_ : array
        The positions of given labels that lie far from what the others predict, worst first.
    likelier_ : array
        Those predictions.
    walk_share_ : float
        The walk's share of the weight. It is low where the walk does not help.
    encoder_, space_
        As for `LSGCClassifier`.
    """

    def __init__(self, random_state: Seed = None, embed: str | None = None) -> None:
        self.random_state = random_state
        self.embed = embed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from all rows of X, of shape (rows, features), and the labels that y has."""
        if y is None:
            raise InputError("LSGCRegressor requires y to be passed, but the target y is None")
        rows = self._read_first(X)
        values = _checked(y, len(rows))  # Refuses bad labels before the slow part.
        return self._make_space(rows)._learn(values)

    def relabel(self, y: ArrayLike) -> Self:
        """Fit to other labels of the same rows. This equals `fit`, but reuses the graph."""
        check_is_fitted(self, "space_")
        return self._learn(_checked(y, len(self.space_.rows)))

    def predict(self, X: ArrayLike | Block) -> Array:
        rows = self._place(X)
        return self._model.predict(rows)[0]

    def predict_interval(self, X: ArrayLike, level: float = LEVEL) -> Array:
        """Of shape (rows, 2). It holds for rows of which the labelled ones are a fair sample."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.9 (got {level!r})")
        rows = self._place(X)
        return self._model.interval(*self._model.predict(rows), level)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² on the rows that have a label."""
        known = ~np.isnan(values := real_labels(y))
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(values[known], self.predict(X)[known], sample_weight=weights))

    def _place(self, X: ArrayLike | Block) -> PlacedRows:
        check_is_fitted(self)
        return self.space_.place(self._read(X))

    @threads_by_blocks()
    def _learn(self, y: Array) -> Self:
        space, self.labelled_ = self.space_, ~np.isnan(y)
        labelled = np.flatnonzero(self.labelled_)
        seed = int(generator(self.random_state).integers(2**31))
        self._model = model = Regression(space, space.rows[labelled], y[labelled], seed)
        means, deviations = model.predict(space.rows)
        self.transduction_ = np.where(self.labelled_, y, means)
        self.intervals_, self.walk_share_ = (
            model.interval(means, deviations, LEVEL),
            model.walk_share,
        )
        y, n = y[labelled], len(labelled)
        self.validation_error_ = float(abs(model.left_out - y).mean())
        widths = np.ptp(self.intervals_, axis=1)
        self.expected_errors_ = widths * model.error_per_width(LEVEL)
        self.baseline_error_ = float(abs(y - y.mean()).mean() * n / (n - 1))
        typical = np.median(model.surprises) / 0.6745  # As a normal distribution's deviation.
        worst = np.argsort(-model.surprises, kind="stable")
        worst = worst[model.surprises[worst] > _SUSPECT_SURPRISE * max(typical, 0.5)]
        self.suspects_, self.likelier_ = labelled[worst], model.left_out[worst]
        return self


def real_labels(y: Any) -> Array:
    """As floats, with NaN for none."""
    typed = isinstance(getattr(y, "dtype", None), np.dtype)
    values = column_or_1d(np.asarray(y, None if typed else object), warn=True)
    if values.dtype.kind not in "biuf":
        given = pd.Series(values, dtype=object).replace("", None)
        values = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
        if (words := np.isnan(values) & given.notna()).any():
            raise InputError(f"the label {given[words].iloc[0]!r} is not a number")
    if np.isinf(values).any():
        raise InputError("Input y contains infinity")
    return values.astype(float)


def check_values(values: Array) -> None:
    """Refuse labels from which no number can be predicted."""
    if not FEWEST_LABELS <= len(values) <= MAX_LABELS:
        raise InputError(
            f"{len(values):,} sample(s) have a label; numbers need from {FEWEST_LABELS} to "
            f"{MAX_LABELS:,}"
        )
    if values.min() == values.max():
        raise InputError(f"every label is {values[0]:g}; label rows whose numbers differ")


def _checked(y: Any, n_rows: int) -> Array:
    values = real_labels(y)
    check_consistent_length(range(n_rows), values)
    check_values(values[~np.isnan(values)])
    return values
