"""Kernel ridge regression for all tags at once, and the probabilities that its scores give."""

from math import ceil

import numpy as np
from scipy.linalg import inv

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.tags.calibration import LogisticCalibration
from lsgc_cli.labelling.tags.kernels import Kernel, covariance, fit_weights, intercepts

_MAX_BATCH_ROWS = 2000
"""More labelled rows than this are split into batches, whose scores are averaged. The time of one
batch is cubic in its rows."""
_MAX_TUNING_ROWS = 300
"""The kernels' weights are fitted to at most this many labelled rows, which bounds the time."""
_DEVIATION_OFFSET = 0.03
"""This is added to the standard deviation of a tag's scores before they are divided by it, so that
scores which hardly vary are not magnified."""
_PRIOR_CALIBRATION = LogisticCalibration(np.array([-4.5, 7.0, 0.6]))
"""The prior means of the intercept, the slope on a tag's score, and the slope on its standardised
score. They are about what 200 labels give on the development sets."""
_PRIOR_DEVIATIONS = np.array([1.5, 3.0, 0.4])
"""The prior standard deviations of those three coefficients."""


class TagScores:
    """A fitted model of the probability of each tag, at any row.

    Ridge regression shrinks a rare tag's scores most, so each score is also standardised by that
    tag's standard deviation over all rows. One logistic calibration, which all tags share, turns
    the plain and the standardised score into a probability. It is fitted to leave-one-out scores.

    Parameters
    ----------
    kernels : list of Kernel
    labelled : list of matrices
        For each kernel, the features of the distinct labelled rows.
    sample : list of matrices
        For each kernel, the features of a sample of all rows.
    targets : array of shape (labelled rows, tags)
        The share of each row's labels that has the tag. It is 0 or 1 unless copies disagree.
    validated : boolean array of shape (labelled rows,)
        The rows to which the calibration is fitted.

    Attributes
    ----------
    held_out : array of shape (labelled rows, tags)
        The probabilities at each labelled row, from a regression that did not learn from that row.
    weights : array of shape (kernels,)
        The kernels' weights, which sum to 1.
    """

    def __init__(
        self,
        kernels: list[Kernel],
        labelled: list[Matrix],
        sample: list[Matrix],
        targets: Array,
        validated: Array,
    ) -> None:
        self._kernels = kernels
        self._labelled = labelled
        n_rows = len(targets)

        subset = np.arange(0, n_rows, ceil(n_rows / _MAX_TUNING_ROWS))
        kinds = [kernel.kind for kernel in kernels]
        self.weights, self._noise = fit_weights(self._grams(subset), kinds, targets[subset])

        n_batches = ceil(n_rows / _MAX_BATCH_ROWS)
        duals = np.zeros(targets.shape)
        left_out_scores = np.zeros(targets.shape)
        left_out_deviations = np.zeros(targets.shape)
        for first in range(n_batches):
            batch = np.arange(first, n_rows, n_batches)
            solution = self._solve(batch, targets, sample)
            duals[batch], left_out_scores[batch], left_out_deviations[batch] = solution
        self._intercepts = (intercepts(duals) / n_batches).astype(np.float32)
        self._duals = (duals / n_batches).astype(np.float32)
        self._shares = smoothed_shares(targets.sum(axis=0), n_rows).astype(np.float32)
        self._deviations = self._scores(sample).std(axis=0)

        left_out_shares = smoothed_shares(targets.sum(axis=0) - targets, n_rows - 1)
        left_out = _plain_and_standardised(left_out_scores, left_out_shares, left_out_deviations)
        self._calibration = _PRIOR_CALIBRATION.fitted_to(
            [scores[validated] for scores in left_out], targets[validated], _PRIOR_DEVIATIONS
        )
        self.held_out = self._calibration(left_out)

    def __call__(self, features: list[Matrix]) -> Array:
        """Return the probabilities, of shape (rows, tags), from each kernel's features of rows."""
        scores = self._scores(features)
        return self._calibration(_plain_and_standardised(scores, self._shares, self._deviations))

    def _scores(self, features: list[Matrix]) -> Array:
        """Return the regression's scores, of shape (rows, tags), from each kernel's features."""
        terms = zip(self.weights.tolist(), self._kernels, features, self._labelled, strict=True)
        return self._intercepts + sum(
            weight * kernel.times(rows, labelled, self._duals)
            for weight, kernel, rows, labelled in terms
        )

    def _grams(self, indices: Array) -> list[Array]:
        """Return each kernel's Gram matrix on the labelled rows that have these indices."""
        features = (labelled[indices].astype(np.float64) for labelled in self._labelled)
        return [kernel.between(X, X) for kernel, X in zip(self._kernels, features, strict=True)]

    def _solve(
        self, batch: Array, targets: Array, sample: list[Matrix]
    ) -> tuple[Array, Array, Array]:
        """Solve the regression on the labelled rows whose indices are in `batch`.

        Three arrays of shape (batch, tags) are returned. The first has the dual coefficients. Row i
        of the others describes the regression without row i: its scores at row i, and the standard
        deviation of its scores over the `sample`.

        Leaving out row i lowers the score of any row by that row's entry i in the smoother matrix,
        times the leave-one-out residual of row i. So everything follows from one inverse.
        """
        inverse = inv(covariance(self._grams(batch), self.weights, self._noise))
        duals = inverse @ targets[batch]
        residuals = duals / inverse.diagonal()[:, None]

        terms = zip(self.weights, self._kernels, sample, self._labelled, strict=True)
        weighted_kernels = [
            weight * kernel.between(sampled, labelled[batch])
            for weight, kernel, sampled, labelled in terms
        ]
        cross = np.sum(weighted_kernels, axis=0)
        # Centring the kernel over the sample centres the smoother's columns and the scores too.
        smoother = (cross - cross.mean(axis=0)) @ inverse
        scores = smoother @ targets[batch]
        # The variance of scores - residual × smoother, expanded, for each left-out row and tag.
        variances = (
            scores.var(axis=0)
            - 2 * residuals * (smoother.T @ scores) / len(scores)
            + residuals**2 * smoother.var(axis=0)[:, None]
        )
        return duals, targets[batch] - residuals, np.sqrt(variances.clip(0))


def smoothed_shares(counts: Array, n_rows: int) -> Array:
    """Return the share of rows that have each tag, under Jeffreys' prior, so never 0 or 1."""
    return (counts + 0.5) / (n_rows + 1)


def best_threshold(probabilities: Array) -> float:
    """Return the least probability at which to give a tag, for the greatest expected micro F1.

    `probabilities` has shape (rows, tags).
    """
    descending = np.sort(probabilities, axis=None)[::-1].astype(np.float64)
    n_given = np.arange(1, len(descending) + 1)
    expected_f1 = 2 * np.cumsum(descending) / (n_given + descending.sum())
    # At the optimum, a tag pays if its probability is over half of the F1 (Lipton et al., 2014).
    return float(expected_f1.max(initial=0) / 2)


def _plain_and_standardised(scores: Array, shares: Array, deviations: Array) -> list[Array]:
    """Return the calibration's two inputs: the scores, and the scores standardised for each tag."""
    return [scores, (scores - shares) / (deviations + _DEVIATION_OFFSET)]
