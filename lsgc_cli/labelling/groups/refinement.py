"""Refining the spectral groups by self-training, with a preference for groups of one size."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from scipy.stats import entropy

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.groups.mixing import FEW_DIMENSIONS
from lsgc_cli.labelling.groups.spectral import atom_means
from lsgc_cli.labelling.representation.balancing import SPREAD_STEPS, scale_to_equal_sizes
from lsgc_cli.labelling.representation.graph import AtomGraph
from lsgc_cli.labelling.representation.space import Space

_SHRINKAGE = 0.7
"""The share of the discriminant's covariance that is replaced by a multiple of the identity."""
_CUT_FLOOR = 1e-4
"""This is added to a normalised cut, so that rounding does not decide between cuts near 0."""


@dataclass(frozen=True)
class Refinement:
    """The settings of `refine`: how the spectral groups are refined, and when the result is kept.

    The estimator uses the defaults. The benchmark `groups-ablation` changes one part at a time.

    Attributes
    ----------
    graph_weight : float
        What is added to an atom's logit for a group, if all walks from the atom end in that group.
    discriminant_weight : float
        The log odds by which the linear discriminant prefers its first choice to its second, at
        the median atom.
    even_rounds : int
        The number of rounds in which all groups are held to one size.
    free_rounds : int
        The number of rounds that follow, in which the sizes may change.
    balance_exponent : float
        Groupings are compared by their normalised cut, divided by this power of their effective
        number of groups. At 0, the cut alone decides.
    few_dimensions_exponent : float
        The power that replaces `balance_exponent` for low-dimensional rows. There, even a cut
        through the middle of a cloud is small, so balance would nearly always win.
    refines_mixed_units : bool
        Whether tables with columns in mixed units are refined too. Their groups are seldom of one
        size, and their categories offer clean cuts that mean little.
    """

    graph_weight: float = 3
    discriminant_weight: float = 3
    even_rounds: int = 12
    free_rounds: int = 8
    balance_exponent: float = 5
    few_dimensions_exponent: float = 0
    refines_mixed_units: bool = False


def refine(space: Space, spectral: Array, settings: Refinement) -> Array:
    """Return each atom's shares in the refined groups, or `spectral` if those are no better.

    Both `spectral` and the result have shape (atoms, groups).

    The cleanest cuts of a graph often split off small cliques, such as one speaker's recordings or
    one thread's messages, and leave several classes in one group. Holding the groups to one size
    undoes that, but it also splits a class that really is large. So the refined groups are kept
    only if none is empty and their cost is lower.
    """
    if space.features.standardized and not settings.refines_mixed_units:
        return spectral
    graph = space.graph
    rows_per_atom = graph.rows_per_atom()
    features = atom_means(graph, space.rows.linear_features[~space.set_aside])
    refined = _self_train(graph, features, rows_per_atom, spectral, settings)
    if len(np.unique(refined.argmax(axis=1))) < spectral.shape[1]:
        return spectral
    has_few_dimensions = features.shape[1] <= FEW_DIMENSIONS
    exponent = settings.few_dimensions_exponent if has_few_dimensions else settings.balance_exponent
    spectral_cost = _log_cost(graph, spectral, rows_per_atom, exponent)
    refined_cost = _log_cost(graph, refined, rows_per_atom, exponent)
    return refined if refined_cost < spectral_cost else spectral


def _self_train(
    graph: AtomGraph, features: Array, rows_per_atom: Array, shares: Array, settings: Refinement
) -> Array:
    """Reassign the atoms round after round, starting from `shares`, and return the last shares.

    An atom is drawn to the groups in which walks from it end, and to those that a linear
    discriminant on the atoms' `features` prefers. Without the discriminant, this is the scheme of
    `classes/equal_sizes.py`. That cannot move a clique, since walks from a clique end within it.
    """
    discriminant = _Discriminant(features, rows_per_atom)
    for round_number in range(settings.even_rounds + settings.free_rounds):
        logits = settings.graph_weight * graph.average(shares, SPREAD_STEPS)
        logits += settings.discriminant_weight * discriminant.scores(shares)
        shares = softmax(logits, axis=1) + 1e-12
        if round_number < settings.even_rounds:
            shares = scale_to_equal_sizes(shares, rows_per_atom)
    return shares


class _Discriminant:
    """Linear discriminant analysis of weighted points, with a shrunk covariance and equal priors.

    The points, of shape (points, features), and their weights are fixed. Only their groups change.
    """

    def __init__(self, points: Array, weights: Array) -> None:
        self._weights = weights.astype(np.float64) / weights.sum()
        self._points = points - self._weights @ points
        self._total_covariance = (self._points.T * self._weights) @ self._points

    def scores(self, shares: Array) -> Array:
        """Fit to the points' `shares` in the groups, and return each point's score for each group.

        Both arrays have shape (points, groups). The scores are divided by the median margin between
        a point's two highest scores. So they weigh as much against the graph however far apart the
        groups are.
        """
        memberships = shares.T * self._weights
        sizes = memberships.sum(axis=1) + 1e-12
        means = memberships @ self._points / sizes[:, None]
        within_covariance = self._total_covariance - (means.T * sizes) @ means
        directions = np.linalg.solve(self._shrink(within_covariance), means.T)
        scores = self._points @ directions - np.sum(means.T * directions, axis=0) / 2
        two_highest = np.partition(scores, -2, axis=1)[:, -2:]
        median_margin = np.median(np.diff(two_highest))
        return (scores / (median_margin + 1e-9)).astype(np.float32)

    def _shrink(self, covariance: Array) -> Array:
        """Return the covariance, shrunk towards the identity times its mean variance."""
        n_features = len(covariance)
        # The second term keeps the matrix invertible where each group is copies of one row.
        variance = (np.trace(covariance) + 1e-6 * np.trace(self._total_covariance)) / n_features
        if variance == 0:
            variance = 1
        return (1 - _SHRINKAGE) * covariance + _SHRINKAGE * variance * np.eye(n_features)


def _log_cost(graph: AtomGraph, shares: Array, rows_per_atom: Array, exponent: float) -> float:
    """Return the logarithm of the normalised cut over a power of the effective number of groups.

    The effective number of groups is the exponential of the entropy of the groups' sizes.
    """
    groups = shares.argmax(axis=1)
    n_groups = shares.shape[1]
    normalised_cut = max(0, graph.normalised_cut(groups, n_groups, SPREAD_STEPS)) + _CUT_FLOOR
    sizes = np.bincount(groups, rows_per_atom)
    return float(np.log(normalised_cut) - exponent * entropy(sizes))
