"""Gaussian process regression, with hyperparameters that are fitted to the labels."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize

from lsgc_cli.arrays import Array

_MAX_TUNING_LABELS = 300
"""The hyperparameters are fitted to at most this many labels, since the time is cubic in them."""
_JITTER = 1e-6
"""A small variance that keeps matrices positive definite and predicted variances above zero."""
_NOISE_RATIOS = np.geomspace(1e-7, 10, 25)
"""The noise variances that `LinearProcess` tries, as multiples of its kernel's variance."""

_LOG_VARIANCE_MEANS = np.array([0.0, -1.0, -3.0])
"""The means of the normal priors on the log variances of the Matérn, linear and noise terms."""
_LOG_VARIANCE_DEVIATIONS = np.array([1.5, 2.0, 2.0])
"""The standard deviations of those three priors."""
_SHARED_LOG_LENGTH_MEAN = 0.4
"""All length scales start from the inputs' root mean square norm, times one shared factor. This is
the mean of the normal prior on the logarithm of that factor."""
_SHARED_LOG_LENGTH_DEVIATION = 0.7
"""The standard deviation of that prior."""
_GROUP_LOG_LENGTH_SCALE = 0.7
"""Each group's log length scale departs from the shared one by Student's t, of this scale."""
_GROUP_LOG_LENGTH_DEGREES = 4
"""The degrees of freedom of that t distribution. Its heavy tails let a few groups stand out."""
_MAX_OFFSET = 6
"""No hyperparameter may lie further from its prior's centre than this many of the prior's scale."""
_MAX_ITERATIONS = 60
"""The greatest number of L-BFGS-B iterations in the search for the Matérn hyperparameters."""


class Prediction(NamedTuple):
    """A Gaussian process's predictive distribution at some rows."""

    mean: Array
    variance: Array
    """The variance of a new label at each row, which includes the noise."""


class Posterior:
    """A Gaussian process of mean zero, conditioned on the labels y.

    `gram` is the prior covariance of the labels, including the noise, of shape (labels, labels).

    Attributes
    ----------
    duals : array of shape (labels,)
        The inverse of `gram`, times y.
    left_out : Prediction
        The leave-one-out prediction of each label from the others.
    log_evidence : float
        The log marginal likelihood, up to an additive constant.
    """

    def __init__(self, gram: Array, y: Array) -> None:
        factor = cholesky(gram, lower=True, check_finite=False)
        self.duals = cho_solve((factor, True), y, check_finite=False)
        self.log_evidence = float(-y @ self.duals / 2 - np.log(factor.diagonal()).sum())
        self._inverse_factor = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        # These are the diagonal of the inverse of `gram`.
        precisions = np.einsum("ij,ij->j", self._inverse_factor, self._inverse_factor)
        self.left_out = Prediction(y - self.duals / precisions, 1 / precisions)

    def predict(self, cross: Array, prior_variance: Array | float | None) -> Prediction:
        """Return the predictive distribution at new rows.

        `cross` is the kernel between the new rows and the labelled ones, of shape (rows, labels).
        `prior_variance` is each new row's kernel with itself, plus the noise. If it is None, the
        variance, which is the slow part, is not computed and is returned as zeros.
        """
        if prior_variance is None:
            return Prediction(cross @ self.duals, np.zeros(len(cross)))
        whitened = cross @ self._inverse_factor.T
        variance = prior_variance - np.einsum("ij,ij->i", whitened, whitened)
        return Prediction(cross @ self.duals, np.maximum(variance, _JITTER))

    def inverse_gram(self) -> Array:
        return self._inverse_factor.T @ self._inverse_factor


class MaternProcess:
    """A Gaussian process whose kernel sums a Matérn 5/2 term, a linear term, a constant and noise.

    The inputs Z, of shape (labels, inputs), and the labels y must be standardised. `length_groups`
    numbers each input's group from 0, and each group gets one length scale. The hyperparameters
    are set to the mode of their posterior.

    The methods pass the hyperparameters around in two vectors:

    - `logs` has the logarithms of the groups' length scales, followed by those of the Matérn,
      linear and noise variances.
    - `offsets`, on which the optimiser works, has each parameter's distance from the centre of its
      prior, in units of the prior's scale. Its order is that of `logs`, and one more entry at the
      end is for the factor that all length scales share.
    """

    def __init__(self, Z: Array, y: Array, length_groups: Array) -> None:
        self._Z = Z
        self._length_groups = length_groups
        self._mean_square_norm = max(float(np.mean(np.sum(Z**2, axis=1))), 1.0)
        subset = _tuning_subset(len(y))
        self._set_hyperparameters(self._posterior_mode(Z[subset], y[subset]))
        gram = self._kernel(Z)
        gram[np.diag_indices_from(gram)] += self._noise_variance
        self.posterior = Posterior(gram, y)

    def predict(self, Z: Array, with_variance: bool = True) -> Prediction:
        """Return the predictive distribution at the inputs Z, of shape (rows, inputs)."""
        linear_term = self._linear_variance * np.sum(Z**2, axis=1)
        prior_variance = self._matern_variance + linear_term + 1 + self._noise_variance
        return self.posterior.predict(self._kernel(Z), prior_variance if with_variance else None)

    def _posterior_mode(self, Z: Array, y: Array) -> Array:
        """Return the `logs` that maximise the marginal likelihood of y times their prior."""
        loss = self._negative_log_evidence(Z, y)
        degrees = _GROUP_LOG_LENGTH_DEGREES

        def objective(offsets: Array) -> tuple[float, Array]:
            """Return the negative log posterior, and its gradient with respect to `offsets`."""
            value, gradient = loss(self._logs_from_offsets(offsets))
            # The groups' lengths have Student's t for a prior, and the last four have normal ones.
            student, normal = offsets[:-4], offsets[-4:]
            value += (degrees + 1) / 2 * np.log1p(student**2 / degrees).sum() + normal @ normal / 2

            length_gradient, variance_gradient = gradient[:-3], gradient[-3:]
            student_gradient = _GROUP_LOG_LENGTH_SCALE * length_gradient
            student_gradient += (degrees + 1) * student / (degrees + student**2)
            normal_gradient = np.append(
                _LOG_VARIANCE_DEVIATIONS * variance_gradient,
                _SHARED_LOG_LENGTH_DEVIATION * length_gradient.sum(),
            )
            normal_gradient += normal
            return value, np.append(student_gradient, normal_gradient)

        start = np.zeros(count_hyperparameters(self._length_groups))
        best = minimize(
            objective,
            start,
            jac=True,
            bounds=[(-_MAX_OFFSET, _MAX_OFFSET)] * len(start),
            tol=1e-4,
            options={"maxiter": _MAX_ITERATIONS},
        )
        return self._logs_from_offsets(best.x)

    def _logs_from_offsets(self, offsets: Array) -> Array:
        of_lengths, of_variances, of_shared_length = offsets[:-4], offsets[-4:-1], offsets[-1]
        shared_log_length = (
            np.log(self._mean_square_norm) / 2
            + _SHARED_LOG_LENGTH_MEAN
            + _SHARED_LOG_LENGTH_DEVIATION * of_shared_length
        )
        log_lengths = shared_log_length + _GROUP_LOG_LENGTH_SCALE * of_lengths
        log_variances = _LOG_VARIANCE_MEANS + _LOG_VARIANCE_DEVIATIONS * of_variances
        return np.append(log_lengths, log_variances)

    def _set_hyperparameters(self, logs: Array) -> None:
        log_lengths, log_variances = logs[:-3], logs[-3:]
        # The Matérn 5/2 kernel is a function of √5 times the distance in length scales.
        self._input_factors = np.sqrt(5) * np.exp(-log_lengths)[self._length_groups]
        matern, linear, noise = np.exp(log_variances)
        self._matern_variance = matern
        self._linear_variance = linear / self._mean_square_norm
        self._noise_variance = noise + _JITTER

    def _kernel(self, Z: Array) -> Array:
        """Return the kernel, without the noise, between the inputs Z and the labelled inputs."""
        r = _distances(Z * self._input_factors, self._Z * self._input_factors)
        kernel = self._matern_variance * (1 + r * (1 + r / 3)) * np.exp(-r)
        # The constant 1 lets the labels decide the process's mean.
        kernel += (self._linear_variance * Z) @ self._Z.T + 1
        return kernel

    def _negative_log_evidence(self, Z: Array, y: Array) -> Callable[[Array], tuple[float, Array]]:
        """Return a function of `logs` that gives minus the log evidence of y, and its gradient.

        Calling that function also sets this process's hyperparameters.
        """
        dot_products = Z @ Z.T
        identity = np.eye(len(Z))

        def loss(logs: Array) -> tuple[float, Array]:
            self._set_hyperparameters(logs)
            scaled = Z * self._input_factors
            r = _distances(scaled, scaled)
            decay = self._matern_variance * np.exp(-r)
            matern = (1 + r * (1 + r / 3)) * decay
            linear = self._linear_variance * dot_products
            noise = self._noise_variance * identity
            posterior = Posterior(matern + linear + noise + 1, y)

            # The chain rule, from the gradient with respect to each entry of the Gram matrix.
            duals = posterior.duals
            gram_gradient = (posterior.inverse_gram() - np.outer(duals, duals)) / 2
            # An input's log length scale changes a Matérn entry by decay · (1 + r) / 3, times the
            # squared difference of the two rows in that scaled input. The square is expanded so
            # that no array of shape (labels, labels, inputs) is needed.
            pair_weights = gram_gradient * decay * (1 + r) / 3
            square_terms = pair_weights.sum(axis=1) @ scaled**2
            cross_terms = np.sum(scaled * (pair_weights @ scaled), axis=0)
            length_gradient = np.bincount(self._length_groups, 2 * (square_terms - cross_terms))
            variance_gradient = [np.sum(gram_gradient * term) for term in (matern, linear, noise)]
            return -posterior.log_evidence, np.append(length_gradient, variance_gradient)

        return loss


class LinearProcess:
    """A Gaussian process with a linear kernel, which is Bayesian ridge regression.

    Z has shape (labels, inputs), and the labels y must be standardised. The variances of the kernel
    and of the noise maximise the marginal likelihood.
    """

    def __init__(self, Z: Array, y: Array) -> None:
        self._Z = Z
        mean_square_norm = np.mean(np.sum(Z**2, axis=1))
        self._mean_square_norm = mean_square_norm if mean_square_norm > 0 else 1
        subset = _tuning_subset(len(y))
        self._kernel_variance, self._noise_variance = _most_likely_variances(
            self._unscaled_kernel(Z[subset])[:, subset], y[subset]
        )
        gram = self._kernel_variance * self._unscaled_kernel(Z)
        self.posterior = Posterior(gram + self._noise_variance * np.eye(len(Z)), y)

    def predict(self, Z: Array, with_variance: bool = True) -> Prediction:
        """Return the predictive distribution at the inputs Z, of shape (rows, inputs)."""
        cross = self._kernel_variance * self._unscaled_kernel(Z)
        unscaled_variance = np.sum(Z**2, axis=1) / self._mean_square_norm + 1
        prior_variance = self._kernel_variance * unscaled_variance + self._noise_variance
        return self.posterior.predict(cross, prior_variance if with_variance else None)

    def _unscaled_kernel(self, Z: Array) -> Array:
        """Return the kernel between Z and the labelled inputs, for a kernel variance of 1."""
        return Z @ self._Z.T / self._mean_square_norm + 1


def count_hyperparameters(length_groups: Array) -> int:
    """Return how many hyperparameters a `MaternProcess` fits.

    There is a length scale for each group, one factor that those share, and three variances.
    """
    n_groups = int(length_groups.max()) + 1
    return n_groups + 4


def _most_likely_variances(gram: Array, y: Array) -> tuple[float, float]:
    """Return the factor on `gram` and the noise variance that maximise the marginal likelihood.

    For each of the `_NOISE_RATIOS` the best factor has a closed form, so one eigendecomposition
    serves for the whole search.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    spectra = eigenvalues.clip(0) + _NOISE_RATIOS[:, None]
    factors = np.mean((y @ eigenvectors) ** 2 / spectra, axis=1) + _JITTER
    best = np.argmin(np.log(factors) + np.log(spectra).mean(axis=1))
    return factors[best], factors[best] * _NOISE_RATIOS[best]


def _tuning_subset(n_labels: int) -> slice:
    """Return a slice of at most `_MAX_TUNING_LABELS` evenly spaced labels."""
    return slice(None, None, ceil(n_labels / _MAX_TUNING_LABELS))


def _distances(A: Array, B: Array) -> Array:
    """Return the Euclidean distance from each row of A to each row of B."""
    squares = A @ (-2 * B.T)
    squares += np.sum(A**2, axis=1)[:, None]
    squares += np.sum(B**2, axis=1)
    squares.clip(0, out=squares)
    return np.sqrt(squares, out=squares)
