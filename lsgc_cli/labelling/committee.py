"""The experts, fitted to one set of labels and weighed."""

from typing import NamedTuple

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.labelling import stacking
from lsgc_cli.labelling.experts import GaussianExperts, TreeExpert, WalkExperts
from lsgc_cli.labelling.graph import LENGTHS
from lsgc_cli.labelling.labels import Votes
from lsgc_cli.labelling.linear import LinearExperts, SmoothedExperts
from lsgc_cli.labelling.space import Rows, Space
from lsgc_cli.numerics.compute import map_blocks
from lsgc_cli.numerics.neighbors import Index, nearest_others

_GROUP = 2000
"""The most labelled rows in one kernel solve."""
_NEARLY_AS_DECISIVE = 0.8
"""The shortest walk with this share of the best margin measures reach: longer ones leak."""
_FAINT_REACH = 0.2
"""A row is far only if that walk reaches it under this share as strongly as the median row."""
_USUAL_DISTANCE = 0.9
"""And only if this share of the labelled rows have a nearer labelled neighbour than it has."""


class _Panel(NamedTuple):
    """Every expert, fitted to one group of the labelled rows."""

    walks: WalkExperts
    gaussians: GaussianExperts
    trees: TreeExpert
    linear: LinearExperts
    smoothed: SmoothedExperts


class Committee:
    """Pools the experts' scores into logits, whose softmax is calibrated.

    Attributes
    ----------
    validated : boolean array of shape (distinct labelled rows,)
        Those that could be held out.
    held_out : array of shape (distinct labelled rows, classes)
        Their logits, from experts and weights that did not learn from them; zeros for the others.
    held_out_linear : array of shape (distinct labelled rows, classes)
        The same for ridge regression alone.
    balance : array of shape (classes,)
        If `balanced`, what to add to the logits so that every class counts alike; else zeros.
    steps : int
        The length of walk that counts most.
    walk_share : float
    """

    def __init__(self, space: Space, votes: Votes, balanced: bool) -> None:
        sizes = votes.counts.sum(axis=0)
        self._log_sizes = (np.log(sizes + 1) - np.log(sizes + 1).mean()).astype(np.float32)
        code_norms = space.graph.code_norms(len(sizes), len(votes.rows))
        groups = _groups(votes.majority)
        self._panels = [_fit_panel(space, code_norms, votes[group]) for group in groups]

        margins = self._panels[0].walks.margins(space.sample)
        per_class, embedded = len(groups[0]) / len(sizes), space.features.embedded
        prior = stacking.prior_weights(margins, per_class, embedded, balanced)
        held_out = self._weigh(votes, groups, prior)
        on_walks = self._weights[: len(margins)]
        self.steps = LENGTHS[on_walks.argmax()]
        self.walk_share = float(on_walks.sum() / self._weights[:-1].sum())

        self._offsets: Array = np.zeros(len(sizes), np.float32)
        self.balance: Array = np.zeros(len(sizes))
        if balanced:
            self.balance = (
                -np.log(stacking.assumed_sizes(held_out[self.validated], sizes)) / self._caution
            )
        else:
            self._offsets = stacking.size_offsets(self._pool(space.sample), sizes, embedded)
        self.held_out = (held_out + self._offsets) * self.validated[:, None] / self._caution
        self._reaching_walk = int(np.argmax(margins >= _NEARLY_AS_DECISIVE * margins.max()))
        self._find_usual_distances(space.sample, space.rows.near[votes.rows])

    def logits(self, rows: Rows) -> Array:
        """Of shape (rows, classes)."""
        return (self._pool(rows) + self._offsets) / self._caution

    def far(self, rows: Rows) -> Array:
        """Which rows have no label near them, either along the graph or in a straight line."""
        far = self._reach(rows) < self._faint_reach
        if far.any():
            far[far] = self._labelled.search(rows.near[far], 1)[1][:, 0] > self._usual_square
        return far

    def _find_usual_distances(self, sample: Rows, labelled: Array) -> None:
        self._labelled = Index(labelled)
        self._faint_reach = _FAINT_REACH * np.median(self._reach(sample))
        squares = nearest_others(labelled, 1)[1] if len(labelled) > 1 else [0.0]
        self._usual_square = np.quantile(squares, _USUAL_DISTANCE)

    def _reach(self, rows: Rows) -> Array:
        walks = [panel.walks for panel in self._panels]
        return np.max([walk.reach(rows.first_step, self._reaching_walk) for walk in walks], axis=0)

    def _pool(self, rows: Rows) -> Array:
        def pool_block(block: slice) -> Array:
            part = rows[block]
            scores = [np.concatenate([e.scores(part) for e in panel]) for panel in self._panels]
            return stacking.pool(self._weights, self._complete(np.mean(scores, axis=0)))

        return np.vstack(map_blocks(pool_block, len(rows)))

    def _complete(self, scores: Array) -> Array:
        """Rescale the experts' scores, and add the one that knows only the classes' sizes."""
        sizes = np.broadcast_to(self._log_sizes, (1, *scores.shape[1:]))
        return np.concatenate([stacking.rescale_scores(scores), sizes])

    def _weigh(self, votes: Votes, groups: list[Array], prior: Array) -> Array:
        """Learn the weights, from the first group alone. Returns the held-out logits."""
        logits, linear = np.zeros((2, *votes.counts.shape), np.float32)
        validated = np.zeros(len(logits), bool)
        for group, panel in zip(groups, self._panels, strict=True):
            folds = votes[group].folds()
            held, rows = folds >= 0, group[folds >= 0]
            scores = self._complete(np.concatenate([e.held_out[:, held] for e in panel]))
            if panel is self._panels[0]:
                shares = votes.shares[rows]
                self._weights = stacking.weigh(scores, shares, prior)
                self._caution = stacking.caution(stacking.pool(self._weights, scores), shares)
                logits[rows] = stacking.cross_validate(scores, shares, prior, folds[held])
            else:
                logits[rows] = stacking.pool(self._weights, scores)
            linear[rows], validated[rows] = panel.linear.held_out[0, held], True
        self.validated, self.held_out_linear = validated, linear
        return logits


def _fit_panel(space: Space, code_norms: Array, votes: Votes) -> _Panel:
    rows = space.rows[votes.rows]
    return _Panel(
        WalkExperts(space.graph, code_norms, rows.first_step, votes),
        GaussianExperts(rows, votes),
        TreeExpert(rows, votes),
        LinearExperts(space, rows, votes),
        SmoothedExperts(space, rows, votes),
    )


def _groups(y: Array) -> list[Array]:
    """The labelled rows, in groups small enough for a kernel solve. Each has every class."""
    count = -(-len(y) // _GROUP)
    members = [np.flatnonzero(y == label) for label in range(y.max() + 1)]
    # A class too small to share out gives two of its rows to each group, in turn.
    return [
        np.concatenate(
            [m[g::count] if len(m) >= 2 * count else np.roll(m, -2 * g)[:2] for m in members]
        )
        for g in range(count)
    ]
