"""How much each expert counts: a prior that needs no validation, corrected by held-out scores.

Scores have shape (experts, rows, classes). The walks come first, shortest to longest, and the
other experts follow in the order of `_PRIOR_WEIGHTS`. The constants were chosen together, on the
test error and calibration over the development sets that docs/classifier.md lists.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from lsgc_cli.arrays import Array

_PRIOR_WEIGHTS = {
    # Each expert's weight where the walks are not decisive: (as a rule, for text and embeddings).
    "all walks": (0.5, 0.6),
    "plain Gaussian": (0.15, 0.2),
    "half-whitened Gaussian": (0.2, 0.3),
    "whitened Gaussian": (0.1, 0.1),
    "trees": (0.6, 0.2),
    "ridge": (0.15, 0.15),
    "ridge's pupil": (1.2, 0.15),
    "smoothed ridge": (0.1, 0.7),
    "smoothed ridge's pupil": (0.05, 2.0),
    "class sizes": (0.25, 0.2),
}
_DECISIVE_WALKS_WEIGHT = 2.8
_DECISIVE_MARGIN = 0.8
"""At this margin, the walks take half of the prior from the other experts."""
_MARGIN_SHARPNESS = 9
"""Log odds between two walks, for each unit by which their margins differ."""
_LEAST_PRIOR = 0.005
"""Lets validation call on any expert."""
_CHANCE_ROWS = 4
"""A validated error starts from this many imagined rows that were labelled by chance."""


def rescale_scores(scores: Array) -> Array:
    """Take the root of each score vector's length: far from any label, a walk's is tiny."""
    scores = scores.astype(np.float32, copy=False)
    squares = np.einsum("erc,erc->er", scores, scores)
    return scores / np.sqrt(np.sqrt(squares + np.float32(1e-36)))[:, :, None]


def prior_weights(margins: Array, embedded: bool) -> Array:
    """The weights before validation, given how decisive each walk is.

    A margin nears 1 if most rows lie in a region that the labels of one class have to themselves.
    That marks data with clusters, and the length of walk that fills them without spilling over.
    """
    on_walks, *others = (weights[embedded] for weights in _PRIOR_WEIGHTS.values())
    clustered = expit(2 * _MARGIN_SHARPNESS * (margins.max() - _DECISIVE_MARGIN))
    on_walks += clustered * (_DECISIVE_WALKS_WEIGHT - on_walks)
    walks = on_walks * softmax(_MARGIN_SHARPNESS * margins)
    return np.append(walks, (1 - clustered) * np.array(others)) + _LEAST_PRIOR


def pool(weights: Array, scores: Array) -> Array:
    """Logits of shape (rows, classes). To stand out among more classes takes a larger one."""
    return np.tensordot((_logit_scale(scores) * weights).astype(scores.dtype), scores, 1)


def weigh(scores: Array, shares: Array, prior: Array) -> Array:
    """The weights w > 0 that minimise the pool's log loss + Σ w·log(w / prior) − w + prior.

    `shares` has each class's share of each row's labels.
    """
    scores = scores.astype(np.float64)

    def objective(roots: Array) -> tuple[float, Array]:
        # In the roots of the weights, the penalty is about equally curved everywhere.
        weights = roots**2
        logs, ratios = log_softmax(pool(weights, scores), axis=1), np.log(weights / prior)
        loss = weights @ ratios - weights.sum() - np.sum(logs * shares)
        slopes = ratios + _logit_scale(scores) * np.tensordot(scores, np.exp(logs) - shares)
        return loss, 2 * roots * slopes

    if not len(shares):
        return prior
    bounds = [(1e-4, None)] * len(prior)
    return minimize(objective, np.sqrt(prior), jac=True, bounds=bounds, tol=1e-7).x ** 2


def caution(logits: Array, shares: Array) -> float:
    """What to divide the pool's logits by, given those of the held-out rows.

    Few labels leave the weights near a prior that suits data of middling difficulty. Where
    validation does little better than chance, that is too sure, most of all among few classes.
    """
    n_rows, n_classes = shares.shape
    misses = n_rows - shares[np.arange(n_rows), logits.argmax(axis=1)].sum()
    share_of_chance = (misses / (1 - 1 / n_classes) + _CHANCE_ROWS) / (n_rows + _CHANCE_ROWS)
    return float(1 + 2 * share_of_chance**2 * np.sqrt(2 / n_classes))


def _logit_scale(scores: Array) -> float:
    return float(1 + np.log(scores.shape[2] / 2))
