"""Gaussian processes, with their hyperparameters at the mode of the posterior."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize

from lsgc_cli.arrays import Array

_TUNING_ROWS = 300
"""The hyperparameters are fitted to at most so many labels."""
_ITERATIONS = 60
_NOISES = np.geomspace(1e-7, 10, 25)
"""Those that `Linear` tries, as shares of its kernel's size."""
_JITTER = 1e-6
_LOG_SIZES = (np.array([0.0, -1.0, -3.0]), np.array([1.5, 2.0, 2.0]))
"""The prior means and deviations of the log variances: Matérn, linear and noise."""
_COMMON_LENGTH = (0.4, 0.7)
"""The same for the log of a factor on all lengths, which start from the rows' typical length."""
_LENGTH_SPREAD, _LENGTH_TAILS = 0.7, 4
"""Each log length departs from that by Student's t, of this scale and degrees of freedom."""


class Forecast(NamedTuple):
    mean: Array
    variance: Array
    """Of a new label, and so with the noise."""


class Posterior:
    """A process of mean zero, given labels. `gram` includes the noise.

    Attributes
    ----------
    left_out : Forecast
        Of each label, from the others.
    evidence : float
        The log marginal likelihood, less a constant.
    """

    def __init__(self, gram: Array, y: Array) -> None:
        factor = cholesky(gram, lower=True, check_finite=False)
        self._duals = cho_solve((factor, True), y, check_finite=False)
        self.evidence = float(-y @ self._duals / 2 - np.log(factor.diagonal()).sum())
        self._whitening = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        precisions = np.einsum("ij,ij->j", self._whitening, self._whitening)
        self.left_out = Forecast(y - self._duals / precisions, 1 / precisions)

    def forecast(self, cross: Array, own: Array | float | None) -> Forecast:
        """From new rows' kernel with the labelled ones and, for a variance, with themselves."""
        if own is None:
            return Forecast(cross @ self._duals, np.zeros(len(cross)))
        explained = cross @ self._whitening.T
        left = own - np.einsum("ij,ij->i", explained, explained)
        return Forecast(cross @ self._duals, np.maximum(left, _JITTER))

    def inverse(self) -> tuple[Array, Array]:
        """The duals, and the inverse of the Gram matrix."""
        return self._duals, self._whitening.T @ self._whitening


class Matern:
    """A Matérn 5/2 kernel with a length for each group of features, plus a linear one and noise.

    The features and the labels are standardised. `groups` numbers the features' groups from 0.
    """

    def __init__(self, Z: Array, y: Array, groups: Array) -> None:
        self._Z, self._groups, n_groups = Z, groups, groups.max() + 1
        self._total = max(float(np.mean(np.sum(Z**2, axis=1))), 1.0)
        some = slice(None, None, -(-len(y) // _TUNING_ROWS))
        loss = self._loss(Z[some], y[some])

        def logs_of(scores: Array) -> Array:
            """The scores are the groups' lengths, the three variances and the common length."""
            common = np.log(self._total) / 2 + _COMMON_LENGTH[0] + _COMMON_LENGTH[1] * scores[-1]
            sizes = _LOG_SIZES[0] + _LOG_SIZES[1] * scores[-4:-1]
            return np.append(common + _LENGTH_SPREAD * scores[:-4], sizes)

        def objective(scores: Array) -> tuple[float, Array]:
            value, slopes = loss(logs_of(scores))
            own, rest, tails = scores[:-4], scores[-4:], _LENGTH_TAILS
            value += (tails + 1) / 2 * np.log1p(own**2 / tails).sum() + rest @ rest / 2
            by_own = _LENGTH_SPREAD * slopes[:-3] + (tails + 1) * own / (tails + own**2)
            by_rest = np.append(_LOG_SIZES[1] * slopes[-3:], _COMMON_LENGTH[1] * slopes[:-3].sum())
            return value, np.append(by_own, by_rest + rest)

        start = np.zeros(n_groups + 4)
        bounds, limit = [(-6, 6)] * len(start), {"maxiter": _ITERATIONS}
        best = minimize(objective, start, jac=True, bounds=bounds, tol=1e-4, options=limit)
        self._set(logs_of(best.x))
        gram = self._kernel(Z)
        gram.flat[:: len(Z) + 1] += self._noise
        self.posterior = Posterior(gram, y)

    def forecast(self, Z: Array, with_variance: bool = True) -> Forecast:
        own = self._size + self._linear * np.sum(Z**2, axis=1) + 1 + self._noise
        return self.posterior.forecast(self._kernel(Z), own if with_variance else None)

    def _set(self, logs: Array) -> None:
        self._scales = np.sqrt(5) * np.exp(-logs[:-3])[self._groups]
        self._size, linear, noise = np.exp(logs[-3:])
        self._linear, self._noise = linear / self._total, noise + _JITTER

    def _kernel(self, Z: Array) -> Array:
        r = _distances(Z * self._scales, self._Z * self._scales)
        kernel = self._size * (1 + r * (1 + r / 3)) * np.exp(-r)
        kernel += (self._linear * Z) @ self._Z.T + 1  # The constant leaves the mean to the labels.
        return kernel

    def _loss(self, Z: Array, y: Array) -> Callable[[Array], tuple[float, Array]]:
        """Minus the evidence, and its gradient by the logs of the hyperparameters."""
        products, identity = Z @ Z.T, np.eye(len(Z))

        def loss(logs: Array) -> tuple[float, Array]:
            self._set(logs)
            scaled = Z * self._scales
            r = _distances(scaled, scaled)
            decay = self._size * np.exp(-r)
            parts = ((1 + r * (1 + r / 3)) * decay, self._linear * products, self._noise * identity)
            posterior = Posterior(parts[0] + parts[1] + parts[2] + 1, y)
            duals, inverse = posterior.inverse()
            slope = (inverse - np.outer(duals, duals)) / 2
            by_square = slope * decay * (1 + r) / 3
            by_feature = 2 * (
                by_square.sum(axis=1) @ scaled**2 - np.sum(scaled * (by_square @ scaled), axis=0)
            )
            by_size = [np.sum(slope * part) for part in parts]
            return -posterior.evidence, np.append(np.bincount(self._groups, by_feature), by_size)

        return loss


class Linear:
    """A linear kernel, with the size and the noise that the evidence prefers."""

    def __init__(self, Z: Array, y: Array) -> None:
        some, self._unit = slice(None, None, -(-len(y) // _TUNING_ROWS)), np.mean(np.sum(Z**2, 1))
        self._Z, self._size = Z, 1.0
        values, vectors = np.linalg.eigh(self._kernel(Z[some])[:, some])
        variances = values.clip(0) + _NOISES[:, None]
        sizes = np.mean((y[some] @ vectors) ** 2 / variances, axis=1) + _JITTER
        best = np.argmin(np.log(sizes) + np.log(variances).mean(axis=1))
        self._size, self._noise = sizes[best], sizes[best] * _NOISES[best]
        self.posterior = Posterior(self._kernel(Z) + self._noise * np.eye(len(Z)), y)

    def forecast(self, Z: Array, with_variance: bool = True) -> Forecast:
        own = self._size * (np.sum(Z**2, axis=1) / (self._unit or 1) + 1) + self._noise
        return self.posterior.forecast(self._kernel(Z), own if with_variance else None)

    def _kernel(self, Z: Array) -> Array:
        return self._size * (Z @ self._Z.T / (self._unit or 1) + 1)


def _distances(A: Array, B: Array) -> Array:
    squares = A @ (-2 * B.T)
    squares += np.sum(A**2, axis=1)[:, None]
    squares += np.sum(B**2, axis=1)
    return np.sqrt(squares.clip(0, out=squares), out=squares)
