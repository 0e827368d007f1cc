"""Kernel ridge regression for all tags at once, and the probabilities that its scores give."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import inv
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.tags.kernels import Kernel, covariance, intercepts, weigh

_MOST_ROWS_SOLVED = 2000
"""More labelled rows are split into batches, whose scores are averaged."""
_MOST_ROWS_WEIGHED = 300
"""So many labelled rows decide the kernels' weights."""
_LEAST_SPREAD = 0.03
"""Is added to the standard deviation of a tag's scores, so that a flat tag is not magnified."""


class Logistic(NamedTuple):
    """A logistic regression. The first coefficient is the intercept."""

    coefficients: Array

    def fitted(self, inputs: list[Array], outcomes: Array, deviations: Array) -> "Logistic":
        """The most probable coefficients under a normal prior around these, with no slope below 0.

        The inputs and the outcomes, which lie between 0 and 1, all have one shape.
        """
        X = np.column_stack([np.ones(outcomes.size), *(each.ravel() for each in inputs)])
        y = outcomes.ravel()

        def objective(shifts: Array) -> tuple[float, Array]:
            logits = X @ (self.coefficients + deviations * shifts)
            loss = -np.sum(log_expit(logits) - (1 - y) * logits) + shifts @ shifts / 2
            return loss, deviations * (X.T @ (expit(logits) - y)) + shifts

        bounds = [(None, None), *((low, None) for low in (-self.coefficients / deviations)[1:])]
        shifts = minimize(objective, np.zeros(X.shape[1]), jac=True, bounds=bounds, tol=1e-7).x
        return Logistic(self.coefficients + deviations * shifts)

    def __call__(self, inputs: list[Array]) -> Array:
        intercept, *slopes = self.coefficients.tolist()
        return expit(intercept + sum(s * each for s, each in zip(slopes, inputs, strict=True)))


# These are about what 200 labels give on the development sets.
LINK_PRIOR = Logistic(np.array([-4.5, 7.0, 0.6]))
"""Gives a tag's probability from its score, and from that score standardised."""
_LINK_DEVIATIONS = np.array([1.5, 3.0, 0.4])


class TagScores:
    """The probability of each tag, at any row.

    Ridge regression shrinks a rare tag's scores most, so each score is also standardised by that
    tag's spread over all rows. One logistic link, which all tags share, turns the two into a
    probability. It is fitted to scores that were computed with the row left out.

    Parameters
    ----------
    kernels : list of Kernel
    labelled, sample : list of matrices
        For each kernel, the features of the distinct labelled rows, and of a sample of all rows.
    targets : array of shape (labelled rows, tags)
        The share of each row's labels that has the tag.
    validated : boolean array of shape (labelled rows,)
        The rows that the link is fitted to.

    Attributes
    ----------
    held_out : array of shape (labelled rows, tags)
        The probabilities at each labelled row, from a regression that did not learn from it.
    weights : array of shape (kernels,)
    """

    def __init__(
        self,
        kernels: list[Kernel],
        labelled: list[Matrix],
        sample: list[Matrix],
        targets: Array,
        validated: Array,
    ) -> None:
        self._kernels, self._labelled = kernels, labelled
        n_rows = len(targets)
        some = np.arange(n_rows)[:: -(-n_rows // _MOST_ROWS_WEIGHED)]
        kinds = [kernel.kind for kernel in kernels]
        self.weights, self._noise = weigh(self._grams(some), kinds, targets[some])
        n_batches = -(-n_rows // _MOST_ROWS_SOLVED)
        duals, left_out, spreads = np.zeros((3, *targets.shape))
        for first in range(n_batches):
            batch = np.arange(first, n_rows, n_batches)
            duals[batch], left_out[batch], spreads[batch] = self._solve(batch, targets, sample)
        self._intercepts = (intercepts(duals) / n_batches).astype(np.float32)
        self._duals = (duals / n_batches).astype(np.float32)
        self._shares = smoothed_shares(targets.sum(axis=0), n_rows).astype(np.float32)
        self._spreads = self._scores(sample).std(axis=0)
        shares = smoothed_shares(targets.sum(axis=0) - targets, n_rows - 1)
        inputs = _link_inputs(left_out, shares, spreads)
        self._link = LINK_PRIOR.fitted(
            [each[validated] for each in inputs], targets[validated], _LINK_DEVIATIONS
        )
        self.held_out = self._link(inputs)

    def __call__(self, features: list[Matrix]) -> Array:
        """The probabilities at rows with these features, of shape (rows, tags)."""
        return self._link(_link_inputs(self._scores(features), self._shares, self._spreads))

    def _scores(self, features: list[Matrix]) -> Array:
        terms = zip(self.weights.tolist(), self._kernels, features, self._labelled, strict=True)
        return self._intercepts + sum(
            weight * kernel.times(rows, labelled, self._duals)
            for weight, kernel, rows, labelled in terms
        )

    def _grams(self, rows: Array) -> list[Array]:
        """Each kernel's matrix on these labelled rows."""
        features = (each[rows].astype(np.float64) for each in self._labelled)
        return [kernel.between(X, X) for kernel, X in zip(self._kernels, features, strict=True)]

    def _solve(self, rows: Array, targets: Array, sample: list[Matrix]) -> tuple[Array, ...]:
        """These labelled rows' duals; and with each left out, its scores and the tags' spreads.

        Leaving out row i changes any other row's score by that row's entry i in the smoother
        matrix, times the residual at i. So all follows from one inverse.
        """
        inverse = inv(covariance(self._grams(rows), self.weights, self._noise))
        duals = inverse @ targets[rows]
        residuals = duals / inverse.diagonal()[:, None]
        terms = zip(self.weights, self._kernels, sample, self._labelled, strict=True)
        cross = np.sum([weight * kernel.between(X, Z[rows]) for weight, kernel, X, Z in terms], 0)
        smoother = (cross - cross.mean(axis=0)) @ inverse
        scores = smoother @ targets[rows]
        variances = (
            scores.var(axis=0)
            - 2 * residuals * (smoother.T @ scores) / len(scores)
            + residuals**2 * smoother.var(axis=0)[:, None]
        )
        return duals, targets[rows] - residuals, np.sqrt(variances.clip(0))


def smoothed_shares(counts: Array, n_rows: int) -> Array:
    """The share of rows that have each tag, under Jeffreys' prior, so that it is never 0 or 1."""
    return (counts + 0.5) / (n_rows + 1)


def _link_inputs(scores: Array, shares: Array, spreads: Array) -> list[Array]:
    return [scores, (scores - shares) / (spreads + _LEAST_SPREAD)]


def best_threshold(probabilities: Array) -> float:
    """The least probability at which to give a tag, for the greatest expected micro F1."""
    descending = np.sort(probabilities, axis=None)[::-1].astype(np.float64)
    n_given = np.arange(1, len(descending) + 1)
    expected_f1 = 2 * np.cumsum(descending) / (n_given + descending.sum())
    # At the optimum, a tag pays if its probability is over half of the F1 (Lipton et al., 2014).
    return float(expected_f1.max(initial=0) / 2)
