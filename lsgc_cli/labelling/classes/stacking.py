"""The arithmetic of stacking: how much each expert counts, and the corrections to their pool.

The weights start from a prior that needs no validation, and held-out labels correct them.

Throughout, `scores` have shape (variants, rows, classes), where each length of walk and each other
expert is one variant. `label_shares` have shape (rows, classes), and hold each class's share of a
row's labels. `label_counts` has the number of labels of each class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.experts import EXPERTS, WALKS, Expert

_PRIOR_FLOOR = 0.005
"""This is added to every prior weight, so that validation can raise the weight of any expert."""
_MAX_WEIGHT_FOLDS = 5
"""The most folds for cross-validating the weights. The experts' folds are merged to this many."""
_SIZE_ITERATIONS = 4
"""The number of EM iterations in `size_offsets`."""
_NAME_PULL = 6
"""How strongly `name_offsets` evens out the classes' sizes, at one label or name per class."""
_NAME_ITERATIONS = 20
"""The number of fixed-point iterations in `name_offsets`."""
_CHANCE_PSEUDO_ROWS = 4
"""The `temperature` counts this many imagined held-out rows, with the error of random guessing."""
_LABEL_PSEUDO_ROWS = 2
"""`implied_class_prior` counts the labels' own shares as this many held-out rows."""


@dataclass(frozen=True)
class StackingSettings:
    """The settings by which a committee combines its experts. Only ablations change them.

    `python -m benchmarks classifier-ablation` switches off each part, and `classifier-constants`
    searches for better numbers. A walk's *margin* is the median lead of a row's best class over its
    second. It nears 1 if most rows lie in a region that the labels of one class have to themselves.
    """

    experts: tuple[Expert, ...] = EXPERTS
    """The experts that take part, with their priors."""
    decisive_margin: float = 0.85
    """The best margin at which the other experts' priors are halved in favour of the walks."""
    decisive_weight: float = 2.8
    """The walks' total prior where their margin is so high that the other experts get none."""
    stray_allowance: float = 0.3
    """Divided by the labels per class, this is added to the best margin.

    With few labels, a single stray one costs the walk a whole region. Text gets no allowance, since
    its other experts use the graph too.
    """
    margin_odds: float = 9
    """The log ratio of two walks' priors, for each unit by which their margins differ.

    Twice this number is also the slope of the logistic function by which weight moves to the walks
    around `decisive_margin`.
    """
    size_strength: float = 1.2
    """The `strength` with which `size_offsets` follows the predicted sizes of the classes."""
    equal_size_margin: float = 0.8
    """The best margin from which classes of equal size are tried; see `equal_sizes`."""
    validates: bool = True
    """Whether held-out labels correct the prior weights."""


def rescale_scores(scores: Array) -> Array:
    """Scale each row's vector of scores, so that its length becomes the square root of what it was.

    Far from any label, a walk's scores are tiny, and would otherwise count for nothing.
    """
    scores = scores.astype(np.float32, copy=False)
    squared_lengths = np.einsum("erc,erc->er", scores, scores)
    return scores / np.sqrt(np.sqrt(squared_lengths + np.float32(1e-36)))[:, :, None]


def best_margin(
    settings: StackingSettings, margins: Array, labels_per_class: float, embedded: bool
) -> float:
    """Return the largest of the walks' margins, plus the allowance for a stray label."""
    allowance = 0 if embedded else settings.stray_allowance / labels_per_class
    return float(margins.max()) + allowance


def prior_weights(
    settings: StackingSettings, margins: Array, best_margin: float, embedded: bool
) -> dict[str, Array]:
    """Return the weights of each expert's variants before validation, by the expert's name.

    The higher the best margin, the more weight moves from the other experts to the walks. The walks
    share their weight by a softmax of their `margins`.
    """
    decisiveness = expit(2 * settings.margin_odds * (best_margin - settings.decisive_margin))
    weights = {}
    for expert in settings.experts:
        prior = expert.text_prior if embedded else expert.prior
        weight = np.array([(1 - decisiveness) * prior])
        if expert.name == WALKS:
            total = weight + decisiveness * settings.decisive_weight
            weight = total * softmax(settings.margin_odds * margins)
        weights[expert.name] = weight + _PRIOR_FLOOR
    return weights


def logit_scale(scores: Array) -> float:
    """Return the factor from scores to logits. It takes more to stand out among more classes."""
    n_classes = scores.shape[2]
    return float(1 + np.log(n_classes / 2))


def pool(weights: Array, scores: Array) -> Array:
    """Return logits of shape (rows, classes): the weighted sum of the scores, times their scale."""
    return np.tensordot((logit_scale(scores) * weights).astype(scores.dtype), scores, 1)


def fit_weights(scores: Array, label_shares: Array, prior: Array) -> Array:
    """Return the weights w > 0 that minimise the pool's log loss + Σ (w log(w / prior) − w).

    The loss is summed over the held-out rows. Up to a constant, the penalty is the generalised
    Kullback–Leibler divergence from the prior, so without any rows the result is the prior.
    """
    if not len(label_shares):
        return prior
    scores = scores.astype(np.float64)

    def loss_and_gradient(root_weights: Array) -> tuple[float, Array]:
        weights = root_weights**2
        log_probabilities = log_softmax(pool(weights, scores), axis=1)
        log_ratios = np.log(weights / prior)
        loss = weights @ log_ratios - weights.sum() - np.sum(log_probabilities * label_shares)
        residuals = np.exp(log_probabilities) - label_shares
        gradient = log_ratios + logit_scale(scores) * np.tensordot(scores, residuals)
        return loss, 2 * root_weights * gradient

    # The search is over the weights' square roots, in which the penalty is about equally curved
    # everywhere.
    bounds = [(1e-4, None)] * len(prior)
    return minimize(loss_and_gradient, np.sqrt(prior), jac=True, bounds=bounds, tol=1e-7).x ** 2


def cross_validate(scores: Array, label_shares: Array, prior: Array, folds: Array) -> Array:
    """Return each row's pooled logits, under weights that were fitted without the row's fold."""
    folds = folds % _MAX_WEIGHT_FOLDS
    logits = np.zeros(label_shares.shape)
    for fold in np.unique(folds):
        held = folds == fold
        weights = fit_weights(scores[:, ~held], label_shares[~held], prior)
        logits[held] = pool(weights, scores[:, held])
    return logits


def temperature(held_out_logits: Array, label_shares: Array) -> float:
    """Return the divisor of the pool's logits, which grows from 1 with the held-out error.

    Few labels leave the weights near a prior that suits data of middling difficulty. Where
    validation does little better than chance, that is too sure, most of all among few classes.
    """
    n_rows, n_classes = label_shares.shape
    n_errors = n_rows - label_shares[np.arange(n_rows), held_out_logits.argmax(axis=1)].sum()
    chance_error = 1 - 1 / n_classes
    # The relative error nears 0 for many rows without an error, and is 1 for random guessing.
    n_random_guesses = n_errors / chance_error + _CHANCE_PSEUDO_ROWS
    relative_error = n_random_guesses / (n_rows + _CHANCE_PSEUDO_ROWS)
    return float(1 + 2 * relative_error**2 * np.sqrt(2 / n_classes))


def size_offsets(logits: Array, label_counts: Array, strength: float) -> Array:
    """Return offsets to the logits that move the class prior towards the predicted class sizes.

    Users often label as many rows of a rare class as of a common one. So a class gains if its share
    of the predictions in `logits` exceeds its share of the labels. This is the EM algorithm of
    Saerens, Latinne and Decaestecker (2002), damped by the factor `strength` / classes.
    """
    n_classes = len(label_counts)
    offsets = np.zeros(n_classes)
    for _ in range(_SIZE_ITERATIONS):
        predicted_shares = softmax(logits + offsets, axis=1).mean(axis=0) + 1e-4
        log_ratios = np.log(predicted_shares * label_counts.sum() / label_counts)
        offsets = strength / n_classes * log_ratios
    return offsets.astype(np.float32)


def name_offsets(logits: Array, label_counts: Array) -> Array:
    """Return offsets to the logits that move the predicted class sizes towards being equal.

    This replaces `size_offsets` where the classes' names stand for labels, because how many rows a
    name attracts is mostly chance. The pull weakens as real labels are added.
    """
    n_classes = len(label_counts)
    pull = _NAME_PULL / label_counts.mean()
    offsets = np.zeros(n_classes)
    # This is a damped iteration towards offsets = −pull · log(relative_sizes).
    for _ in range(_NAME_ITERATIONS):
        relative_sizes = softmax(logits + offsets, axis=1).mean(axis=0) * n_classes + 1e-3
        offsets -= (pull * np.log(relative_sizes) + offsets) / (1 + pull)
    return offsets.astype(np.float32)


def implied_class_prior(held_out_logits: Array, label_counts: Array) -> Array:
    """Return the class shares that the pool has learnt: its mean probabilities on held-out rows.

    The labels' own shares count as a few more rows, for when few or none can be held out.
    """
    pseudo_counts = _LABEL_PSEUDO_ROWS * label_counts / label_counts.sum()
    totals = softmax(held_out_logits, axis=1).sum(axis=0) + pseudo_counts
    return totals / totals.sum()
