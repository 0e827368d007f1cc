"""Choosing the rows to label next, by greedy reduction of a Gaussian process's variance.

A class's indicator is modelled as a Gaussian process over the rows, whose kernel comes mostly from
the walk. Each suggestion is the row whose label would remove the most variance, summed over the
rows and weighted by the model's uncertainty at each. That variance depends only on where the
labels are, so a whole batch can be chosen before any of its labels is known.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.metrics.pairwise import rbf_kernel

from lsgc_cli.arrays import Array, Seed
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.numerics.rows import unit_rows
from lsgc_cli.numerics.sampling import generator, sample_rows

# The kernel and the noise were chosen on the datasets that docs/measurements.md names under
# "Suggestions".
_WALK_LENGTHS = (8, 32, 128, 512)
"""The numbers of steps of the walks whose kernels are averaged. Long walks cover whole clusters."""
_GAUSSIAN_SHARE = 1 / 3
"""The share of the kernel that is Gaussian. It needs no walk, and serves data without clusters."""
_BANDWIDTH = 0.25
"""The Gaussian kernel is 1/e at this share of the mean squared distance between rows."""
_LABEL_NOISE = 0.1
"""The noise variance of a label, where the process has a prior variance of 1."""
_SKIP_NOISE = 1.0
"""The noise variance of a skipped row. It counts as a vague label, so that a region of unusable
rows is soon left alone."""

_BASE_UNCERTAINTY = 1e-3
"""This is added to every row's uncertainty. A model knows nothing of a class without labels, so
regions of which it is sure must stay in play. The value was set by judgement."""
_MAX_SAMPLE_ROWS = 2000
"""The process is computed on at most this many candidates, and at most this many labelled or
skipped rows. That bounds the time and the memory."""
_MAX_BATCH = 500
"""The greatest number of suggestions that are taken from one sample of candidates."""


class Suggester:
    """Suggests rows of one space, round after round, without computing its walks again."""

    def __init__(self, space: Space, random_state: Seed) -> None:
        self._rows = space.rows
        self._outlying = space.set_aside
        self._rng = generator(random_state)
        self._sketches = [space.graph.sketch(steps) for steps in _WALK_LENGTHS]
        total_variance = space.sample.distance_features.var(axis=0, dtype=np.float64).sum()
        mean_square_distance = 2 * total_variance
        bandwidth = _BANDWIDTH * mean_square_distance
        self._gamma = 1 / bandwidth if bandwidth > 0 else 1.0
        self._shuffled = self._rng.permutation(len(self._rows))

    def choose(
        self,
        n: int,
        labelled: Array,
        uncertainty: Array,
        skipped: Array | None = None,
        among: Array | None = None,
    ) -> Array:
        """Return the positions of up to n rows to label, best first.

        No labelled, skipped or already chosen row is suggested, and nor is a copy of one.

        Parameters
        ----------
        n : int
            The number of rows to choose.
        labelled : boolean array of shape (rows,)
            The rows that have a label.
        uncertainty : array of shape (rows,)
            How uncertain the model is at each row, on a scale of about 0 to 1. It may come from a
            model that has not yet seen the last few labels.
        skipped : boolean array of shape (rows,) or None
            The rows that could not be labelled.
        among : boolean array of shape (rows,) or None
            The rows that may be suggested. With None, all may be.
        """
        hashes = self._rows.hashes
        weights = uncertainty + _BASE_UNCERTAINTY
        # The process is observed at the rows whose noise variance is not 0.
        noise = np.where(labelled, _LABEL_NOISE, 0)
        if skipped is not None:
            noise[skipped & ~labelled] = _SKIP_NOISE
        candidates = self._shuffled
        if among is not None:
            candidates = candidates[among[candidates]]

        chosen: list[int] = []
        while len(chosen) < n:
            observed = np.flatnonzero(noise)
            candidates = candidates[~np.isin(hashes[candidates], hashes[observed])]
            if len(candidates) == 0:
                break
            sample = candidates[:_MAX_SAMPLE_ROWS]
            observed = sample_rows(observed, _MAX_SAMPLE_ROWS, self._rng)
            covariance = self._posterior_covariance(sample, observed, noise[observed])
            batch_size = min(n - len(chosen), _MAX_BATCH)
            batch = sample[reduce_variance(covariance, weights[sample], hashes[sample], batch_size)]
            noise[batch] = _LABEL_NOISE
            chosen += batch.tolist()
        return np.array(chosen, int)

    def _posterior_covariance(self, positions: Array, observed: Array, noise: Array) -> Array:
        """Return the process's covariance among the rows at `positions`, given observations.

        `observed` has the positions of the observed rows, and `noise` their noise variances.
        """
        n = len(observed)
        kernel = self._kernel(np.concatenate([observed, positions]))
        if n == 0:
            return kernel
        factor = cholesky(kernel[:n, :n] + np.diag(noise), lower=True)
        whitened = solve_triangular(factor, kernel[:n, n:], lower=True).astype(np.float32)
        return kernel[n:, n:] - whitened.T @ whitened

    def _kernel(self, positions: Array) -> Array:
        """Return the process's prior covariance among the rows at these positions."""
        first_step = self._rows.first_step[positions]
        codes = np.hstack([unit_rows(first_step @ sketch) for sketch in self._sketches])
        kernel = codes @ codes.T
        # An outlying row has nearest atoms like any other, but a label on an ordinary row that
        # shares those atoms says nothing about it.
        is_outlying = self._outlying[positions]
        kernel[is_outlying[:, None] != is_outlying] = 0
        kernel *= (1 - _GAUSSIAN_SHARE) / len(_WALK_LENGTHS)
        features = self._rows.distance_features[positions].astype(np.float64)
        kernel += _GAUSSIAN_SHARE * rbf_kernel(features, gamma=self._gamma)
        return kernel


def reduce_variance(covariance: Array, weights: Array, hashes: Array, n: int) -> list[int]:
    """Greedily choose up to n rows whose labels would remove the most weighted variance.

    `covariance` has shape (rows, rows), and the result has indices into it. Of rows that have
    equal `hashes`, at most one is chosen.

    Call the covariance C and the weights w. Observing row c lowers Σᵢ wᵢ·C[i, i] by
    Σᵢ wᵢ·C[i, c]² / (C[c, c] + noise). Each round takes the row for which that is greatest, and
    conditions C on it. To save time, C is never rewritten. It is `covariance` less the outer
    product of each row of `updates` with itself, and only the two parts of the ratio are updated.
    """
    weights = weights.astype(covariance.dtype)
    numerators = np.einsum("ci,ci,i->c", covariance, covariance, weights)
    denominators = covariance.diagonal() + _LABEL_NOISE
    updates = np.zeros((n, len(weights)), covariance.dtype)
    is_available = np.ones(len(weights), bool)
    chosen: list[int] = []
    while len(chosen) < n and is_available.any():
        best = int(np.where(is_available, numerators / denominators, -np.inf).argmax())
        earlier = updates[: len(chosen)]
        covariance_with_best = covariance[best] - earlier[:, best] @ earlier
        update = covariance_with_best / np.sqrt(denominators[best])

        # C becomes C - u·uᵀ for this update u. Expanding the square in the numerator of row c
        # gives the change u[c] · (u[c] · Σᵢ wᵢ·u[i]² - 2 · Σᵢ C[c, i]·wᵢ·u[i]).
        weighted = weights * update
        cross_terms = covariance @ weighted - (earlier @ weighted) @ earlier
        numerators += update * (update * (update @ weighted) - 2 * cross_terms)
        denominators -= update**2

        updates[len(chosen)] = update
        is_available &= hashes != hashes[best]
        chosen.append(best)
    return chosen
