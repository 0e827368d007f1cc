"""`LSGCRegressor`, which predicts numbers from few labels. Its model is in `numbers`."""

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
from lsgc_cli.labelling.numbers.ensemble import RegressionEnsemble
from lsgc_cli.labelling.representation.estimator import SpaceEstimator
from lsgc_cli.labelling.representation.space import PlacedRows
from lsgc_cli.numerics.compute import threads_by_slices
from lsgc_cli.numerics.sampling import generator

VERSION = 2
"""Raise this whenever the predictions change, so that stored `auto` columns are computed again."""
MIN_LABELS = 3
"""The least number of labels. The trees are validated on three folds, and each needs a label."""
MAX_LABELS = 5000
"""The greatest number of labels. A Gaussian process on n labels takes O(n³) time, O(n²) memory."""
INTERVAL_LEVEL = 0.9
"""The share of labels that `intervals_` should contain, and the default of `predict_interval`."""

_NORMAL_MEDIAN_ABSOLUTE = 0.6745
"""The median absolute value of a standard normal variable."""
# The next two were set by judgement.
_SUSPECT_DEVIATIONS = 4
"""A label is suspect if its leave-one-out residual is over this many robust standard deviations."""
_MIN_ROBUST_DEVIATION = 0.5
"""The floor on that standard deviation, so that a close fit does not make small errors suspect."""


class LSGCRegressor(RegressorMixin, SpaceEstimator):
    """A regressor for few labels that needs no tuning, and gives prediction intervals.

    Fit it to all rows, with or without a label. It averages Gaussian processes, one of which is on
    the rows' walked codes, and extra trees. It takes from 3 to 5000 labels. docs/models.md gives
    the equations under "Numbers".

    Parameters
    ----------
    random_state : int, RandomState or None, default None
        The seed of the graph and the trees. Pass an int for repeatable results.
    embed : str or None, default None
        The name of a pretrained model for the text or the pictures, as for `TableEncoder`.

    Attributes
    ----------
    labelled_ : boolean array of shape (rows,)
        Which of the fitted rows were given a label.
    transduction_ : array of shape (rows,)
        The given label of each fitted row, or else the predicted one.
    intervals_ : array of shape (rows, 2)
        The low and the high end of a 90% prediction interval for each fitted row, whether or not
        the row has a label.
    expected_errors_ : array of shape (rows,)
        The expected absolute error of each row's prediction. It is proportional to the width of
        the row's interval.
    validation_error_ : float
        The mean absolute error of the Gaussian processes on labels that are left out one by one.
    baseline_error_ : float
        The same error for a model that predicts the mean of the other labels.
    suspects_ : array of shape (suspects,)
        The positions of given labels that lie far from what the other labels predict, worst first.
    likelier_ : array of shape (suspects,)
        For each suspect, the number that the other labels predict.
    walk_share_ : float
        The walk's share of the Gaussian processes' weight. It is low where the walk does not help.
    encoder_ : TableEncoder or None
        The encoder that turned X into numbers, or None if X needed none.
    space_ : Space
        The features and the graph, which are learnt without labels.

    Examples
    --------
    Fill in 360 numbers from 40 labels:

    >>> import numpy as np
    >>> from sklearn.datasets import make_friedman1
    >>> from lsgc_cli import LSGCRegressor
    >>> X, truth = make_friedman1(400, n_features=5, noise=0.5, random_state=0)
    >>> y = np.where(np.arange(400) < 40, truth, np.nan)
    >>> model = LSGCRegressor(random_state=0).fit(X, y)
    >>> model.transduction_.shape, model.intervals_.shape
    ((400,), (400, 2))
    >>> model.score(X[40:], truth[40:]) > 0.8
    True
    >>> model.predict_interval(X[:3], level=0.5).shape
    (3, 2)
    """

    def __init__(self, random_state: Seed = None, embed: str | None = None) -> None:
        self.random_state = random_state
        self.embed = embed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from all rows of X, and from the labels that y has.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
            A DataFrame may have columns of any kind.
        y : array of shape (rows,)
            The labels. NaN, None or `pd.NA` marks a row without one. Unlike in `LSGCClassifier`,
            -1 is a label.

        Returns
        -------
        self
        """
        if y is None:
            raise InputError("LSGCRegressor requires y to be passed, but the target y is None")
        rows = self._start_fit(X)
        values = _read_labels(y, len(rows))  # Bad labels are refused before the slow part.
        return self._make_space(rows)._learn(values)

    def relabel(self, y: ArrayLike) -> Self:
        """Fit to other labels of the same rows. This equals `fit`, but reuses the graph.

        Parameters
        ----------
        y : array of shape (rows,)
            The labels, as for `fit`, of the rows that were given to `fit` or `prepare`.

        Returns
        -------
        self
        """
        check_is_fitted(self, "space_")
        return self._learn(_read_labels(y, len(self.space_.rows)))

    def predict(self, X: ArrayLike | Block) -> Array:
        """Predict a number for each row.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
            Rows with the same columns as the fitted ones.

        Returns
        -------
        array of shape (rows,)
        """
        rows = self._place(X)
        means, _ = self._model.predict(rows)
        return means

    def predict_interval(self, X: ArrayLike, level: float = INTERVAL_LEVEL) -> Array:
        """Return a prediction interval for each row's label.

        The intervals have their stated coverage only among rows of which the labelled ones are a
        fair sample.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
            Rows with the same columns as the fitted ones.
        level : float, default 0.9
            The share of labels that should lie within their interval, between 0 and 1.

        Returns
        -------
        array of shape (rows, 2)
            The low and the high end of each interval.
        """
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.9 (got {level!r})")
        rows = self._place(X)
        means, deviations = self._model.predict(rows)
        return self._model.interval(means, deviations, level)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the coefficient of determination, R², on the rows that have a label.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
            Rows with the same columns as the fitted ones.
        y : array of shape (rows,)
            The labels, as for `fit`. Rows without one are skipped.
        sample_weight : array of shape (rows,) or None, default None
            The weight of each row. With None, all count alike.

        Returns
        -------
        float
        """
        values = _as_floats(y)
        labelled = ~np.isnan(values)
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(r2_score(values[labelled], self.predict(X)[labelled], sample_weight=weights))

    def _place(self, X: ArrayLike | Block) -> PlacedRows:
        """Check new rows, and return them in the fitted space."""
        check_is_fitted(self)
        return self.space_.place(self._read(X))

    @threads_by_slices()
    def _learn(self, y: Array) -> Self:
        """Fit the ensemble to y, which has NaN for no label, and set the fitted attributes."""
        space = self.space_
        self.labelled_ = ~np.isnan(y)
        positions = np.flatnonzero(self.labelled_)
        labels = y[positions]
        seed = int(generator(self.random_state).integers(2**31))
        model = RegressionEnsemble(space, space.rows[positions], labels, seed)
        self._model = model
        self.walk_share_ = model.walk_share

        means, deviations = model.predict(space.rows)
        self.transduction_ = np.where(self.labelled_, y, means)
        self.intervals_ = model.interval(means, deviations, INTERVAL_LEVEL)
        self.expected_errors_ = np.ptp(self.intervals_, axis=1) * model.error_per_width(
            INTERVAL_LEVEL
        )

        self.validation_error_ = float(abs(model.left_out - labels).mean())
        # A label lies n / (n - 1) times as far from the mean of the others as from that of all.
        n = len(labels)
        self.baseline_error_ = float(abs(labels - labels.mean()).mean() * n / (n - 1))

        suspects = _find_suspects(model.residuals)
        self.suspects_ = positions[suspects]
        self.likelier_ = model.left_out[suspects]
        return self


def check_number_labels(values: Array) -> None:
    """Raise an error if these labels, which have no blanks, are too few, too many or all equal."""
    if not MIN_LABELS <= len(values) <= MAX_LABELS:
        raise InputError(
            f"{len(values):,} sample(s) have a label; numbers need from {MIN_LABELS} to "
            f"{MAX_LABELS:,}"
        )
    if values.min() == values.max():
        raise InputError(f"every label is {values[0]:g}; label rows whose numbers differ")


def _read_labels(y: Any, n_rows: int) -> Array:
    """Return y as floats with NaN for no label, or raise an error if it cannot be fitted."""
    values = _as_floats(y)
    check_consistent_length(range(n_rows), values)
    check_number_labels(values[~np.isnan(values)])
    return values


def _as_floats(y: Any) -> Array:
    """Return y as floats with NaN for no label, or raise an error if a label is not a number."""
    has_numpy_dtype = isinstance(getattr(y, "dtype", None), np.dtype)
    values = column_or_1d(np.asarray(y, None if has_numpy_dtype else object), warn=True)
    if values.dtype.kind not in "biuf":  # These are booleans, integers and floats.
        given = pd.Series(values, dtype=object).replace("", None)
        values = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
        is_unreadable = np.isnan(values) & given.notna()
        if is_unreadable.any():
            raise InputError(f"the label {given[is_unreadable].iloc[0]!r} is not a number")
    if np.isinf(values).any():
        raise InputError("Input y contains infinity")
    return values.astype(float)


def _find_suspects(residuals: Array) -> Array:
    """Return the indices of the absolute standardised residuals that are outliers, worst first."""
    robust_deviation = np.median(residuals) / _NORMAL_MEDIAN_ABSOLUTE
    limit = _SUSPECT_DEVIATIONS * max(robust_deviation, _MIN_ROBUST_DEVIATION)
    worst_first = np.argsort(-residuals, kind="stable")
    return worst_first[residuals[worst_first] > limit]
