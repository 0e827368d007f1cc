"""How much each expert counts: a prior that needs no validation, corrected by held-out scores.

Scores have shape (variants, rows, classes).
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.experts import EXPERTS, WALKS, Expert

_LEAST_PRIOR = 0.005
"""Lets validation call on any expert."""
_WEIGHT_FOLDS = 5
_SIZE_ROUNDS = 4
_NAME_PULL, _NAME_ROUNDS = 6, 20
_CHANCE_ROWS = 4
"""A validated error starts from this many imagined rows that were labelled by chance."""


@dataclass(frozen=True)
class Recipe:
    """How the experts are pooled.

    `python -m benchmarks classifier-ablation` switches off each part, and `classifier-constants`
    searches for better numbers. A walk's *margin* is the median lead of a row's best class. It
    nears 1 if most rows lie in a region that the labels of one class have to themselves.
    """

    experts: tuple[Expert, ...] = EXPERTS
    decisive_margin: float = 0.85
    """At this margin, the walks take half of the prior from the other experts."""
    decisive_weight: float = 2.8
    """The walks' prior where they have taken it all."""
    stray_allowance: float = 0.3
    """Over the labels per class, how much less margin will do: one stray label costs a region.

    Text gets no allowance, since its other experts use the graph too.
    """
    margin_odds: float = 9
    """Log odds between two walks, for each unit by which their margins differ."""
    size_trust: float = 1.2
    """Over the number of classes, how far `size_offsets` follows the predicted sizes."""
    evening_margin: float = 0.8
    """From this margin on, classes of equal size are tried; see `even_sizes`."""
    validates: bool = True
    """Whether held-out labels correct the prior."""


def rescale_scores(scores: Array) -> Array:
    """Take the root of each score vector's length: far from any label, a walk's is tiny."""
    scores = scores.astype(np.float32, copy=False)
    squares = np.einsum("erc,erc->er", scores, scores)
    return scores / np.sqrt(np.sqrt(squares + np.float32(1e-36)))[:, :, None]


def best_margin(recipe: Recipe, margins: Array, labels_per_class: float, embedded: bool) -> float:
    """That of the most decisive walk, with the allowance for a stray label."""
    return float(margins.max()) + (0 if embedded else recipe.stray_allowance / labels_per_class)


def prior_weights(
    recipe: Recipe, margins: Array, labels_per_class: float, embedded: bool
) -> dict[str, Array]:
    """The weights of each expert's variants before validation, given each walk's margin."""
    best = best_margin(recipe, margins, labels_per_class, embedded)
    clustered = expit(2 * recipe.margin_odds * (best - recipe.decisive_margin))
    weights = {}
    for expert in recipe.experts:
        weight = np.array([(1 - clustered) * (expert.text_prior if embedded else expert.prior)])
        if expert.name == WALKS:
            weight = (weight + clustered * recipe.decisive_weight) * softmax(
                recipe.margin_odds * margins
            )
        weights[expert.name] = weight + _LEAST_PRIOR
    return weights


def pool(weights: Array, scores: Array) -> Array:
    """Logits of shape (rows, classes). To stand out among more classes takes a larger one."""
    return np.tensordot((logit_scale(scores) * weights).astype(scores.dtype), scores, 1)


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
        slopes = ratios + logit_scale(scores) * np.tensordot(scores, np.exp(logs) - shares)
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


def size_offsets(logits: Array, label_counts: Array, trust: float) -> Array:
    """What to add to these rows' logits, to correct the sizes that they give the classes.

    Users often label as many rows of a rare class as of a common one. So a class that is predicted
    more often than it is labelled gains: the EM algorithm of Saerens, Latinne and Decaestecker
    (2002), damped.
    """
    offsets = np.zeros(len(label_counts))
    for _ in range(_SIZE_ROUNDS):
        sizes = softmax(logits + offsets, axis=1).mean(axis=0) + 1e-4
        offsets = trust / len(label_counts) * np.log(sizes * label_counts.sum() / label_counts)
    return offsets.astype(np.float32)


def name_offsets(logits: Array, label_counts: Array) -> Array:
    """The opposite pull, where names stand for labels: how many rows one draws is mostly chance."""
    offsets, pull = np.zeros(len(label_counts)), _NAME_PULL / label_counts.mean()
    for _ in range(_NAME_ROUNDS):
        sizes = softmax(logits + offsets, axis=1).mean(axis=0) * len(offsets) + 1e-3
        offsets -= (pull * np.log(sizes) + offsets) / (1 + pull)
    return offsets.astype(np.float32)


def assumed_sizes(held_out: Array, label_counts: Array) -> Array:
    """The classes' shares that the pool has learnt: its mean probabilities on held-out rows.

    The labels' own shares count as two more rows, for when few can be held out.
    """
    total = softmax(held_out, axis=1).sum(axis=0) + 2 * label_counts / label_counts.sum()
    return total / total.sum()


def logit_scale(scores: Array) -> float:
    return float(1 + np.log(scores.shape[2] / 2))
