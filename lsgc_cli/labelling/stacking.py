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
_DECISIVE_MARGIN = 0.85
"""At this margin, the walks take half of the prior from the other experts."""
_STRAY_LABEL_ALLOWANCE = 0.3
"""Over the labels per class, how much less will do: one stray label can cost a class its region.

Text gets no allowance, since its other experts use the graph too.
"""
_MARGIN_SHARPNESS = 9
"""Log odds between two walks, for each unit by which their margins differ."""
_LEAST_PRIOR = 0.005
"""Lets validation call on any expert."""
_WEIGHT_FOLDS = 5
_SIZE_TRUST = 1.2
"""Divided by the number of classes, the damping of `size_offsets`; 1 would be none."""
_TEXT_EVENING = 3.0
"""Divided by the squared labels per class, the strength of the opposite pull."""
_SIZE_ROUNDS = 4
_CHANCE_ROWS = 4
"""A validated error starts from this many imagined rows that were labelled by chance."""


def rescale_scores(scores: Array) -> Array:
    """Take the root of each score vector's length: far from any label, a walk's is tiny."""
    scores = scores.astype(np.float32, copy=False)
    squares = np.einsum("erc,erc->er", scores, scores)
    return scores / np.sqrt(np.sqrt(squares + np.float32(1e-36)))[:, :, None]


def prior_weights(margins: Array, labels_per_class: float, embedded: bool, balanced: bool) -> Array:
    """The weights before validation, given how decisive each walk is.

    A margin nears 1 if most rows lie in a region that the labels of one class have to themselves.
    That marks data with clusters, and the length of walk that fills them without spilling over.
    """
    prior = {name: weights[embedded] for name, weights in _PRIOR_WEIGHTS.items()}
    if balanced:
        # A pupil moves the border towards the middle of the rows, which blurs a rare class.
        for teacher in ("ridge", "smoothed ridge"):
            prior[teacher] += prior[f"{teacher}'s pupil"]
            prior[f"{teacher}'s pupil"] = 0
    on_walks, *others = prior.values()
    decisive = _DECISIVE_MARGIN - (0 if embedded else _STRAY_LABEL_ALLOWANCE / labels_per_class)
    clustered = expit(2 * _MARGIN_SHARPNESS * (margins.max() - decisive))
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


def cross_validate(scores: Array, shares: Array, prior: Array, folds: Array) -> Array:
    """Each row's logits, under weights that were fitted without its fold."""
    logits, folds = np.zeros(shares.shape), folds % _WEIGHT_FOLDS
    for held in (folds == fold for fold in np.unique(folds)):
        logits[held] = pool(weigh(scores[:, ~held], shares[~held], prior), scores[:, held])
    return logits


def caution(logits: Array, shares: Array) -> float:
    """What to divide the pool's logits by, given those of the held-out rows.

    Few labels leave the weights near a prior that suits data of middling difficulty. Where
    validation does little better than chance, that is too sure, most of all among few classes.
    """
    n_rows, n_classes = shares.shape
    misses = n_rows - shares[np.arange(n_rows), logits.argmax(axis=1)].sum()
    share_of_chance = (misses / (1 - 1 / n_classes) + _CHANCE_ROWS) / (n_rows + _CHANCE_ROWS)
    return float(1 + 2 * share_of_chance**2 * np.sqrt(2 / n_classes))


def size_offsets(logits: Array, label_counts: Array, embedded: bool) -> Array:
    """What to add to these rows' logits, to correct the sizes that they give the classes.

    Users often label as many rows of a rare class as of a common one. So as a rule a class that is
    predicted more often than it is labelled gains: the EM algorithm of Saerens, Latinne and
    Decaestecker (2002), damped. Among texts with a label or two each, a class's predicted size
    tells more of how typical its labels happen to be, and is pulled the other way.
    """
    gain = (
        -_TEXT_EVENING / label_counts.mean() ** 2 if embedded else _SIZE_TRUST / len(label_counts)
    )
    offsets = np.zeros(len(label_counts))
    for _ in range(_SIZE_ROUNDS):
        sizes = softmax(logits + offsets, axis=1).mean(axis=0) + 1e-4
        wanted = gain * np.log(sizes * label_counts.sum() / label_counts)
        offsets += (wanted - offsets) / max(1, 1 - gain)
    return offsets.astype(np.float32)


def assumed_sizes(held_out: Array, label_counts: Array) -> Array:
    """The classes' shares that the pool has learnt: its mean probabilities on held-out rows.

    The labels' own shares count as two more rows, for when few can be held out.
    """
    total = softmax(held_out, axis=1).sum(axis=0) + 2 * label_counts / label_counts.sum()
    return total / total.sum()


def _logit_scale(scores: Array) -> float:
    return float(1 + np.log(scores.shape[2] / 2))
