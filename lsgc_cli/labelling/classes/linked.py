"""Classifies rows that have given links, such as citations, as well as features.

Links may follow the classes, or have nothing to do with them. So the classifier on the features
alone is stacked with four experts that use the links. The links' estimated homophily sets the
weights before validation, and held-out labels correct them.
"""

from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.classes import stacking
from lsgc_cli.labelling.classes.beliefs import propagate_beliefs
from lsgc_cli.labelling.classes.feature_classifier import FeatureClassifier, fit_feature_classifier
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.classes.linear import SelfTrainedMeans, SelfTraining, TrainingRows
from lsgc_cli.labelling.representation.network import Network
from lsgc_cli.labelling.representation.space import Space

MAX_MESSAGES = 100_000_000
"""The limit on links × classes, at which belief propagation needs about 4 GB."""

# The constants below were set while developing on Cora's random splits and on generated links.
_MAX_FOLDS = 5
"""The most folds for belief propagation and for the spread labels. Each fold of belief propagation
fits the classifier on the features anew."""
_FULL_HOMOPHILY = 0.5
"""The homophily at which the link experts get their full prior. Below it, they get a share."""
_MIN_PRIOR = 0.02
"""The least prior of an expert that takes part, so that validation can still raise its weight."""
_WEAK_TEXT_ERROR = 0.3
"""If the features of a text alone are expected to err this often, it gets `TEXT_PRIORS` in full."""
_SPREAD_EVIDENCE = 0.5
"""Without features, belief propagation starts from this multiple of the spread labels' scores."""
_LABEL_NOISE = 1e-3
"""In belief propagation, the probability of each class that a labelled row was not given."""
_BELIEF_SMOOTHING = 0.05
"""The probability that is added to a row's beliefs, in equal parts for all classes. Loops in the
graph make the beliefs too certain."""
_LABEL_RESTART = 0.05
"""The restart probability of the personalised PageRank that spreads the labels."""
_SPREAD_SCALE_QUANTILE = 0.75
"""The spread labels' scores are divided by this quantile of their non-zero lengths."""
_MAX_SPREAD_SCORE = 1.5
"""The limit on a spread label's score, which would otherwise be huge next to a labelled row."""
_SELF_TRAINING = SelfTraining(rounds=10, sharpness=7, whitening_ridge=3, label_weight=8)
"""The settings of the expert that self-trains class means on the smoothed features."""


@dataclass(frozen=True)
class LinkPriors:
    """The weight of each link expert before validation, where the links count in full.

    An expert is left out if its prior is under `_MIN_PRIOR`. The priors were chosen on Cora's
    random splits and on generated links; `python -m benchmarks links-ablation` tests each.
    """

    beliefs: float
    """Belief propagation, from the probabilities that the features give."""
    smoothed_means: float
    """Self-trained class means of the smoothed features."""
    smoothed_ridge: float
    """Ridge regression on the smoothed features."""
    spread_labels: float
    """Personalised PageRank of the labels, for graphs whose features say nothing."""


TABLE_PRIORS = LinkPriors(beliefs=0.9, smoothed_means=0.3, smoothed_ridge=0.15, spread_labels=0.02)
TEXT_PRIORS = LinkPriors(beliefs=0, smoothed_means=1.8, smoothed_ridge=0.9, spread_labels=0.02)
FEATURELESS_PRIORS = LinkPriors(beliefs=0.7, smoothed_means=0, smoothed_ridge=0, spread_labels=0.2)


def check_messages(n_links: int, n_classes: int) -> None:
    """Raise an error if the messages of belief propagation would take too much memory."""
    if n_links * n_classes > MAX_MESSAGES:
        raise InputError(
            f"{n_links:,} links and {n_classes} classes are over the limit of {MAX_MESSAGES:,} "
            "links × classes"
        )


@dataclass(frozen=True)
class _Scores:
    """One expert's scores, centred over the classes."""

    fitted: Array
    """The scores of all rows of the space, with shape (rows, classes)."""
    held_out: Array
    """The scores of the labelled rows, each from a fit that did not see that row's label."""


class LinkedCommittee:
    """Stacks the classifier on the features with the experts that use the links.

    It predicts only the rows of the space, since no other row has links.

    Parameters
    ----------
    space : Space
        A space that has a `network`.
    votes : Votes
    by_features : FeatureClassifier
        The classifier that was fitted to these votes without the links.
    feature_logits : array of shape (rows, classes)
        That classifier's logits for all rows of the space.
    balanced : bool
        Whether every class is to count alike.

    Attributes
    ----------
    logits : array of shape (rows, classes)
    homophily : float
        The share of the links that join rows of one class for that reason; see `beliefs`.
    validated, held_out, held_out_linear, balance
        As for `FeatureClassifier`.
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
        self._space = space
        self._network = space.network
        self._votes = votes
        self._balanced = balanced
        check_messages(len(self._network.strengths), feature_logits.shape[1])
        # Unlike the features, the links can predict an empty row, so its label is validated too.
        self.validated = votes.folds() >= 0
        self.held_out_linear = by_features.held_out_linear

        belief_scores, self.homophily = _belief_scores(self._network, feature_logits, votes)
        link_share = _link_share(self.homophily)
        priors = [1 - link_share]
        experts = [_Scores(_as_scores(feature_logits), _as_scores(by_features.held_out))]
        for prior, scores in self._link_experts(_priors(space, feature_logits), belief_scores):
            priors.append(link_share * prior)
            experts.append(scores)
        self._stack(experts, np.maximum(priors, _MIN_PRIOR))

    def _link_experts(
        self, priors: LinkPriors, belief_scores: Array
    ) -> list[tuple[float, _Scores]]:
        """Return the prior and the scores of each link expert that takes part."""
        means, ridge = self._smoothed_feature_scores()
        experts = [
            (priors.smoothed_means, means),
            (priors.smoothed_ridge, ridge),
            (priors.spread_labels, self._spread_label_scores()),
        ]
        if priors.beliefs >= _MIN_PRIOR:  # Validating this expert is slow, so do it only if needed.
            experts.append((priors.beliefs, _Scores(belief_scores, self._held_out_beliefs())))
        return [(prior, scores) for prior, scores in experts if prior >= _MIN_PRIOR]

    def _stack(self, experts: list[_Scores], prior: Array) -> None:
        """Fit the experts' weights to the held-out labels. Set `logits`, `held_out`, `balance`."""
        votes, validated = self._votes, self.validated
        held_out_scores = np.array([expert.held_out[validated] for expert in experts])
        label_shares = votes.shares[validated]
        weights = stacking.fit_weights(held_out_scores, label_shares, prior)
        fitted_scores = np.array([expert.fitted for expert in experts], np.float32)
        self.logits = stacking.pool(weights, fitted_scores)

        folds = votes.folds()[validated]
        self.held_out = np.zeros(votes.counts.shape, np.float32)
        self.held_out[validated] = stacking.cross_validate(
            held_out_scores, label_shares, prior, folds
        )

        self.balance = np.zeros(votes.counts.shape[1])
        if self._balanced:
            label_counts = votes.counts.sum(axis=0)
            class_prior = stacking.implied_class_prior(self.held_out[validated], label_counts)
            self.balance = -np.log(class_prior)

    def _held_out_beliefs(self) -> Array:
        """Return the labelled rows' scores from belief propagation without their fold.

        The classifier on the features is fitted again too. Linked rows often look alike, so it
        would otherwise pass a held-out label to the row's neighbours, which would echo it back.
        """
        space, votes = self._space, self._votes
        held_out = np.zeros(votes.counts.shape)
        for held in votes.fold_masks(_MAX_FOLDS):
            kept = votes[~held]
            by_features = fit_feature_classifier(space, space.rows[kept.rows], kept, self._balanced)
            logits = by_features.logits(space.rows)
            logits[by_features.uninformative(space.rows)] = kept.log_class_shares
            scores, _ = _belief_scores(self._network, logits, kept)
            held_out[held] = scores[votes.rows[held]]
        return held_out

    def _smoothed_feature_scores(self) -> tuple[_Scores, _Scores]:
        """Return the scores of the self-trained class means, and of their teacher, the ridge."""
        smoothed = self._network.smoothed
        rows = TrainingRows(smoothed[self._space.sampled], smoothed[self._votes.rows])
        model = SelfTrainedMeans(rows, rows, self._votes, _SELF_TRAINING)
        fitted_means, fitted_ridge = stacking.rescale_scores(
            np.array([model.student_scores(smoothed), model.teacher_scores(smoothed)])
        )
        held_out_means, held_out_ridge = stacking.rescale_scores(
            np.array([model.held_out_student, model.held_out_teacher])
        )
        return _Scores(fitted_means, held_out_means), _Scores(fitted_ridge, held_out_ridge)

    def _spread_label_scores(self) -> _Scores:
        votes = self._votes
        held_out = np.zeros(votes.counts.shape)
        for held in votes.fold_masks(_MAX_FOLDS):
            held_out[held] = _spread_labels(self._network, votes[~held])[votes.rows[held]]
        return _Scores(_spread_labels(self._network, votes), held_out)


def _priors(space: Space, feature_logits: Array) -> LinkPriors:
    """Return the priors that suit this data, between those for tables and those for text.

    Smoothing helps most where each row is a few noisy words. But its experts are linear, and would
    throw away what the walks have found where the features suffice, or where rows have no links.
    """
    assert space.network is not None
    if not space.network.has_features:
        return FEATURELESS_PRIORS
    linked_share = float(np.mean(space.network.degrees > 0))
    text_share = 0.0
    if space.features.embedded:
        expected_error = 1 - float(softmax(feature_logits, axis=1).max(axis=1).mean())
        text_share = linked_share * min(1, expected_error / _WEAK_TEXT_ERROR)
    table, text = np.array(astuple(TABLE_PRIORS)), np.array(astuple(TEXT_PRIORS))
    mixed = LinkPriors(*(table + text_share * (text - table)))
    return replace(
        mixed,
        smoothed_means=linked_share * mixed.smoothed_means,
        smoothed_ridge=linked_share * mixed.smoothed_ridge,
    )


def _link_share(homophily: float) -> float:
    """Return the share of the prior that goes to the link experts, and not to the features."""
    return min(1, homophily / _FULL_HOMOPHILY)


def _as_scores(logits: Array) -> Array:
    """Return the centred scores that `stacking.pool`, at a weight of 1, turns into these logits."""
    return (logits - logits.mean(axis=1, keepdims=True)) / stacking.logit_scale(logits[None])


def _belief_scores(network: Network, feature_logits: Array, votes: Votes) -> tuple[Array, float]:
    """Propagate beliefs from the features and the labels. Return the scores and the homophily."""
    if network.has_features:
        evidence = log_softmax(feature_logits, axis=1)
    else:
        evidence = log_softmax(_SPREAD_EVIDENCE * _spread_labels(network, votes), axis=1)
    evidence[votes.rows] = np.log(votes.shares + _LABEL_NOISE)
    beliefs, homophily = propagate_beliefs(network, evidence)
    return _as_scores(np.log(beliefs + _BELIEF_SMOOTHING / beliefs.shape[1])), homophily


def _spread_labels(network: Network, votes: Votes) -> Array:
    """Return all rows' scores from personalised PageRank of the labels.

    Every class starts with the same total weight, however many labels it has.
    """
    class_weighted = votes.shares / votes.shares.sum(axis=0)
    sources = np.zeros((len(network.degrees), class_weighted.shape[1]))
    sources[votes.rows] = class_weighted - class_weighted.mean(axis=1, keepdims=True)
    # Dividing before and after keeps a row's number of links from inflating its score.
    root_degrees = np.sqrt(network.degrees + 1)[:, None]
    scores = network.pagerank(sources / root_degrees, _LABEL_RESTART) / root_degrees
    lengths = np.linalg.norm(scores, axis=1)
    scale = np.quantile(lengths[lengths > 0], _SPREAD_SCALE_QUANTILE)
    scores = stacking.rescale_scores(scores[None] / scale)[0]
    return scores.clip(-_MAX_SPREAD_SCORE, _MAX_SPREAD_SCORE)
