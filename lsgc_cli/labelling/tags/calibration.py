"""Turning scores into probabilities, by a logistic regression that starts from a prior."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from lsgc_cli.arrays import Array


class LogisticCalibration(NamedTuple):
    """A logistic regression from a few scores to a probability."""

    coefficients: Array
    """The intercept, followed by one slope for each score."""

    def fitted_to(
        self, scores: list[Array], outcomes: Array, prior_deviations: Array
    ) -> "LogisticCalibration":
        """Return the calibration with the most probable coefficients, given these outcomes.

        The prior is normal, with this calibration's coefficients as its means, and with the
        `prior_deviations` as its standard deviations. No slope may fall below 0. The outcomes lie
        between 0 and 1, and each array in `scores` has their shape.
        """
        X = np.column_stack([np.ones(outcomes.size), *(score.ravel() for score in scores)])
        y = outcomes.ravel()

        def objective(offsets: Array) -> tuple[float, Array]:
            """Return the negative log posterior and its gradient.

            The offsets are the coefficients' distances from their prior means, in deviations.
            """
            logits = X @ (self.coefficients + prior_deviations * offsets)
            loss = -np.sum(log_expit(logits) - (1 - y) * logits) + offsets @ offsets / 2
            return loss, prior_deviations * (X.T @ (expit(logits) - y)) + offsets

        offsets_at_zero = -self.coefficients / prior_deviations
        bounds = [(None, None), *((offset, None) for offset in offsets_at_zero[1:])]
        offsets = minimize(objective, np.zeros(X.shape[1]), jac=True, bounds=bounds, tol=1e-7).x
        return LogisticCalibration(self.coefficients + prior_deviations * offsets)

    def __call__(self, scores: list[Array]) -> Array:
        """Return the probabilities for these scores: one array for each slope, all of one shape."""
        intercept, *slopes = self.coefficients.tolist()
        terms = (slope * score for slope, score in zip(slopes, scores, strict=True))
        return expit(intercept + sum(terms))
