"""How much each expert counts, learnt from its held-out scores.

Scores have shape (experts, rows, classes). The walks come first, shortest to longest.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.experts import METRICS

_LONGEST_WALKS = (0.7, 2.1, 2.8)
_TRUST = 0.8
_FOLDS = 5
_FLOOR = 1e-4
"""The least weight of the first Gaussian expert: it decides where no walk reaches a label."""


def temper(scores: Array) -> Array:
    """Take the root of each score vector's length: far from any label, a walk's is tiny."""
    return scores / np.sqrt(np.linalg.norm(scores, axis=2, keepdims=True) + 1e-300)


def weigh(scores: Array, counts: Array) -> Array:
    """The weights w ≥ 0 that minimise the log loss of softmax(w·scores) + ½·trust·‖w − prior‖².

    With no row to learn from, that is the prior, which favours the longest walks.
    """
    n_walks = len(scores) - len(METRICS)
    prior, least = np.zeros(len(scores)), np.zeros(len(scores))
    prior[:n_walks] = np.pad(_LONGEST_WALKS, (n_walks, 0))[-n_walks:]
    least[n_walks] = _FLOOR
    right = counts / counts.sum(axis=1, keepdims=True)

    def objective(weights: Array) -> tuple[float, Array]:
        logs, gap = log_softmax(np.tensordot(weights, scores, 1), axis=1), weights - prior
        loss = _TRUST / 2 * gap @ gap - np.sum(logs * right)
        return loss, _TRUST * gap + np.tensordot(scores, np.exp(logs) - right)

    if not len(counts):
        return prior + least
    return minimize(objective, prior + least, jac=True, bounds=[(low, None) for low in least]).x


def validated_error(scores: Array, counts: Array) -> float:
    """The share of labels missed by weights and experts that did not learn from them."""
    y = counts.argmax(axis=1)
    folds, hits = np.argsort(np.argsort(y, kind="stable")) % _FOLDS, 0
    for held in (folds == fold for fold in np.unique(folds)):
        combined = np.tensordot(weigh(scores[:, ~held], counts[~held]), scores[:, held], 1)
        hits += counts[held, combined.argmax(axis=1)].sum()
    return float(1 - hits / counts.sum()) if len(y) else np.nan
