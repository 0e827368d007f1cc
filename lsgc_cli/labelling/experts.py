"""The kernel ridge classifiers that `LSGCClassifier` weighs.

Each is fitted to labelled rows and their centred one-hot targets. Its `held_out` scores, of shape
(experts, rows, classes), come for each row from a model that did not see that row's label.
"""

import numpy as np
from scipy.linalg import inv, solve

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.labelling.graph import LENGTHS, AtomGraph
from lsgc_cli.numerics.rows import unit_rows

_WALK_RIDGE = 0.3
_GAUSSIAN_RIDGE = 0.1
_FOLDS = 10
METRICS = ((1.0, 0.5), (0.5, 0.5), (0.1, 2.0))
"""For each Gaussian expert: the shrinkage of its metric, and its squared bandwidth."""


class WalkExperts:
    """An expert for each length of walk. Only the labelled rows' codes are ever walked."""

    def __init__(self, graph: AtomGraph, norms: Array, first: Matrix, targets: Array) -> None:
        self._norms, lengths = norms, LENGTHS[: norms.shape[1]]
        self.held_out = np.zeros((len(lengths), *targets.shape))
        self._votes = np.zeros((len(lengths), first.shape[1], targets.shape[1]), np.float32)
        walked = first.T.toarray()
        for e, steps in enumerate(np.diff((0, *lengths)).tolist()):
            walked = graph.advance(walked, steps)
            codes = unit_rows(walked.T)
            inverse = inv(codes @ codes.T + _WALK_RIDGE * np.eye(len(targets)))
            duals = inverse @ targets
            self.held_out[e] = targets - duals / inverse.diagonal()[:, None]
            # P is symmetric, so walking the weights is as good as walking each row's code.
            self._votes[e] = graph.advance(codes.T @ duals.astype(np.float32), lengths[e])

    def scores(self, first: Matrix) -> Array:
        norms = np.maximum(first @ self._norms, 1e-30).T
        return np.array([first @ votes for votes in self._votes], np.float64) / norms[:, :, None]


class GaussianExperts:
    """Experts that need no walk: Gaussian kernels in a metric that evens out within-class scatter.

    They carry the prediction where the classes do not follow the graph, or the graph follows
    directions that have nothing to do with the classes.
    """

    def __init__(self, Z: Array, targets: Array) -> None:
        self._rows = Z = Z.astype(np.float64)
        y = targets.argmax(axis=1)
        folds = np.empty(len(y), int)
        folds[np.argsort(y, kind="stable")] = np.arange(len(y)) % (_FOLDS if len(y) < 500 else 3)
        self.held_out = np.zeros((len(METRICS), *targets.shape))
        for held in (folds == fold for fold in np.unique(folds)):
            models = _fit_gaussians(Z[~held], targets[~held])
            self.held_out[:, held] = _gaussian_scores(models, Z[~held], Z[held])
        self._models = _fit_gaussians(Z, targets)

    def scores(self, Z: Array) -> Array:
        return _gaussian_scores(self._models, self._rows, Z)


def _fit_gaussians(Z: Array, targets: Array) -> list[tuple[Array, Array]]:
    """For each metric, the map into it and the dual coefficients."""
    members = (targets > 0).astype(np.float64)
    residuals = Z - members @ (members.T @ Z / np.maximum(members.sum(axis=0), 1)[:, None])
    scatter, axes = np.linalg.eigh(residuals.T @ residuals)
    scatter = scatter / scatter.mean() if scatter.mean() > 1e-20 else np.ones_like(scatter)
    models = []
    for shrinkage, bandwidth in METRICS:
        metric = axes / np.sqrt((1 - shrinkage) * scatter + shrinkage)
        metric /= np.sqrt(2 * bandwidth * (Z @ metric).var(axis=0).sum()) or 1.0
        gram = _gaussian(Z @ metric, Z @ metric)
        duals = solve(gram + _GAUSSIAN_RIDGE * np.eye(len(Z)), targets, assume_a="pos")
        models.append((metric, duals))
    return models


def _gaussian_scores(models: list[tuple[Array, Array]], fitted: Array, Z: Array) -> Array:
    return np.array([_gaussian(Z @ metric, fitted @ metric) @ duals for metric, duals in models])


def _gaussian(rows: Array, others: Array) -> Array:
    exponents = rows @ (2 * others.T)
    exponents -= np.einsum("ij,ij->i", rows, rows)[:, None]
    exponents -= np.einsum("ij,ij->i", others, others)
    return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)
