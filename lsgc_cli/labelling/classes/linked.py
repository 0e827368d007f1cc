"""Classifying rows that have given links, as well as features.

Links may follow the classes, or have nothing to do with them. So the classifier on the features
alone is pooled with experts that use the links. The links' estimated homophily sets the weights
before validation, and held-out labels correct them.
"""

from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.classes import stacking
from lsgc_cli.labelling.classes.beliefs import propagate_beliefs
from lsgc_cli.labelling.classes.committees import FeatureClassifier, fit_committee
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.classes.linear import SelfTrainedMeans, SelfTraining
from lsgc_cli.labelling.representation.network import Network
from lsgc_cli.labelling.representation.space import Space

MAX_MESSAGES = 100_000_000
"""The limit on links × classes, for which belief propagation needs about 4 GB."""
_FOLDS = 5
"""The most folds for belief propagation, each of which fits the classifier on the features anew."""
_FULL_HOMOPHILY = 0.5
"""The homophily at which the links get their full prior. Below it, they get a part."""
_LEAST_PRIOR = 0.02
"""An expert that is not left out has at least this prior, so that validation can call on it."""
_WEAK_TEXT_ERROR = 0.3
"""If text alone is expected to err this often, it gets `TEXT_PRIORS` in full."""
_SPREAD_EVIDENCE = 0.5
"""Without features, belief propagation starts from this multiple of the spread labels' scores."""
_LABEL_DOUBT = 1e-3
"""In belief propagation, the probability of each class that a labelled row was not given."""
_BELIEF_FLOOR = 0.05
"""This much probability is shared among the classes, since loops make beliefs too certain."""
_LABEL_RESTART = 0.05
"""The restart probability with which labels are spread."""
_LONGEST_SPREAD_SCORE = 1.5
"""The limit on a spread label's score, which would otherwise be huge next to a labelled row."""
_SELF_TRAINING = SelfTraining(rounds=10, sharpness=7, whitening_ridge=3, label_weight=8)


@dataclass(frozen=True)
class Priors:
    """The weight of each expert before validation, where the links are fully trusted.

    An expert is left out if its prior is under `_LEAST_PRIOR`. These were chosen on Cora's random
    splits and on generated links; `python -m benchmarks links-ablation` tests each.
    """

    beliefs: float
    """Belief propagation, from the probabilities that the features give."""
    smoothed_means: float
    """Self-trained class means of the smoothed features."""
    smoothed_ridge: float
    """Ridge regression on the smoothed features."""
    spread_labels: float
    """Personalised PageRank of the labels, for graphs whose features say nothing."""


TABLE_PRIORS = Priors(beliefs=0.9, smoothed_means=0.3, smoothed_ridge=0.15, spread_labels=0.02)
TEXT_PRIORS = Priors(beliefs=0, smoothed_means=1.8, smoothed_ridge=0.9, spread_labels=0.02)
FEATURELESS_PRIORS = Priors(beliefs=0.7, smoothed_means=0, smoothed_ridge=0, spread_labels=0.2)


def check_messages(n_links: int, n_classes: int) -> None:
    if n_links * n_classes > MAX_MESSAGES:
        raise InputError(
            f"{n_links:,} links and {n_classes} classes are over the limit of {MAX_MESSAGES:,} "
            "links × classes"
        )


@dataclass(frozen=True)
class _Scores:
    """An expert's scores, centred over the classes."""

    fitted: Array
    """Of shape (rows, classes), for all rows of the space."""
    held_out: Array
    """Of shape (labelled rows, classes), each from a fit that did not see that row's label."""


class LinkedCommittee:
    """Pools the classifier on the features with the experts that use the links.

    Attributes
    ----------
    logits : array of shape (rows, classes)
        For the rows of the space, which are the only ones that have links.
    homophily : float
        As `propagate_beliefs` estimates it.
    validated, held_out, held_out_linear, balance
        As for `Committee`.
    """

    def __init__(
        self,
        space: Space,
        votes: Votes,
        by_features: FeatureClassifier,
        feature_logits: Array,
        balanced: bool,
    ) -> None:
        assert space.network is not None
        self._space, self._network = space, space.network
        self._votes, self._balanced = votes, balanced
        check_messages(len(self._network.strengths), feature_logits.shape[1])
        beliefs, self.homophily = _beliefs(self._network, feature_logits, votes)
        priors, trust = _priors(space, feature_logits), _trust(self.homophily)
        own = _Scores(_as_scores(feature_logits), _as_scores(by_features.held_out))
        experts = [(1 - trust, own), *self._link_experts(priors, beliefs, trust)]
        # Unlike the features, the links can predict an empty row, so its label is validated too.
        self.validated, self.held_out_linear = votes.folds() >= 0, by_features.held_out_linear
        prior = np.array([max(weight, _LEAST_PRIOR) for weight, _ in experts])
        self._pool([scores for _, scores in experts], prior)

    def _link_experts(
        self, priors: Priors, beliefs: Array, trust: float
    ) -> list[tuple[float, _Scores]]:
        """The experts that use the links, each with its prior."""
        means, ridge = self._smoothed_features()
        experts = [
            (priors.smoothed_means, means),
            (priors.smoothed_ridge, ridge),
            (priors.spread_labels, self._spread_labels()),
        ]
        if priors.beliefs >= _LEAST_PRIOR:
            experts.append((priors.beliefs, _Scores(beliefs, self._held_out_beliefs())))
        return [(trust * prior, scores) for prior, scores in experts if prior >= _LEAST_PRIOR]

    def _pool(self, experts: list[_Scores], prior: Array) -> None:
        held, votes = self.validated, self._votes
        scores, shares = np.array([expert.held_out[held] for expert in experts]), votes.shares[held]
        weights = stacking.weigh(scores, shares, prior)
        self.logits = stacking.pool(weights, np.array([expert.fitted for expert in experts], "f4"))
        self.held_out = np.zeros(votes.counts.shape, np.float32)
        self.held_out[held] = stacking.cross_validate(scores, shares, prior, votes.folds()[held])
        self.balance = np.zeros(votes.counts.shape[1])
        if self._balanced:
            sizes = stacking.assumed_sizes(self.held_out[held], votes.counts.sum(axis=0))
            self.balance = -np.log(sizes)

    def _held_out_beliefs(self) -> Array:
        """Linked rows often look alike, so a label must be hidden from the features' side too."""
        space, votes = self._space, self._votes
        held_out = np.zeros(votes.counts.shape)
        for held in votes.held_rows(_FOLDS):
            kept = votes[~held]
            by_features = fit_committee(space, space.rows[kept.rows], kept, self._balanced)
            logits = by_features.logits(space.rows)
            logits[by_features.uninformative(space.rows)] = kept.log_class_shares
            beliefs, _ = _beliefs(self._network, logits, kept)
            held_out[held] = beliefs[votes.rows[held]]
        return held_out

    def _smoothed_features(self) -> tuple[_Scores, _Scores]:
        """The scores of the self-trained class means, and of their teacher, ridge regression."""
        smoothed, votes = self._network.smoothed, self._votes
        sample, labelled = smoothed[self._space.sampled], smoothed[votes.rows]
        model = SelfTrainedMeans((sample, labelled), (sample, labelled), votes, _SELF_TRAINING)
        fitted = np.array([model.pupil_scores(smoothed), model.teacher_scores(smoothed)])
        held_out = np.array([model.held_out_pupil, model.held_out_teacher])
        fitted, held_out = stacking.rescale_scores(fitted), stacking.rescale_scores(held_out)
        return _Scores(fitted[0], held_out[0]), _Scores(fitted[1], held_out[1])

    def _spread_labels(self) -> _Scores:
        votes = self._votes
        held_out = np.zeros(votes.counts.shape)
        for held in votes.held_rows(_FOLDS):
            held_out[held] = _spread(self._network, votes[~held])[votes.rows[held]]
        return _Scores(_spread(self._network, votes), held_out)


def _priors(space: Space, feature_logits: Array) -> Priors:
    """The priors that suit this data.

    Smoothing helps most where each row is a few noisy words. But its experts are linear, and would
    throw away what the walks have found where the features suffice, or where rows have no links.
    """
    assert space.network is not None
    if not space.network.has_features:
        return FEATURELESS_PRIORS
    linked_share, as_text = float(np.mean(space.network.degrees > 0)), 0.0
    if space.features.embedded:
        expected_error = 1 - float(softmax(feature_logits, axis=1).max(axis=1).mean())
        as_text = linked_share * min(1, expected_error / _WEAK_TEXT_ERROR)
    table, text = np.array(astuple(TABLE_PRIORS)), np.array(astuple(TEXT_PRIORS))
    mixed = Priors(*(table + as_text * (text - table)))
    return replace(
        mixed,
        smoothed_means=linked_share * mixed.smoothed_means,
        smoothed_ridge=linked_share * mixed.smoothed_ridge,
    )


def _trust(homophily: float) -> float:
    """The share of the prior that goes to the links, and not to the features alone."""
    return min(1, homophily / _FULL_HOMOPHILY)


def _as_scores(logits: Array) -> Array:
    """The centred scores that `stacking.pool` turns back into these logits, given a weight of 1."""
    return (logits - logits.mean(axis=1, keepdims=True)) / stacking.logit_scale(logits[None])


def _beliefs(network: Network, feature_logits: Array, votes: Votes) -> tuple[Array, float]:
    """The scores of belief propagation from the features and the labels, and the homophily."""
    own = feature_logits if network.has_features else _SPREAD_EVIDENCE * _spread(network, votes)
    evidence = log_softmax(own, axis=1)
    evidence[votes.rows] = np.log(votes.shares + _LABEL_DOUBT)
    beliefs, homophily = propagate_beliefs(network, evidence)
    return _as_scores(np.log(beliefs + _BELIEF_FLOOR / beliefs.shape[1])), homophily


def _spread(network: Network, votes: Votes) -> Array:
    """Scores from spreading the labels, in which every class has the same total weight."""
    shares, roots = votes.shares / votes.shares.sum(axis=0), np.sqrt(network.degrees + 1)[:, None]
    sources = np.zeros((len(roots), shares.shape[1]))
    sources[votes.rows] = shares - shares.mean(axis=1, keepdims=True)
    scores = network.pagerank(sources / roots, _LABEL_RESTART) / roots
    lengths = np.linalg.norm(scores, axis=1)
    scores = stacking.rescale_scores(scores[None] / np.quantile(lengths[lengths > 0], 0.75))[0]
    return scores.clip(-_LONGEST_SPREAD_SCORE, _LONGEST_SPREAD_SCORE)
