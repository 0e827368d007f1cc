"""The experts, fitted to one set of labels and weighed."""

import numpy as np
from scipy.special import softmax

from lsgc_cli.arrays import Array
from lsgc_cli.labelling import experts, stacking
from lsgc_cli.labelling.graph import LENGTHS
from lsgc_cli.labelling.labels import Votes
from lsgc_cli.labelling.linear import LinearExperts, SmoothedExperts
from lsgc_cli.labelling.space import Rows, Space
from lsgc_cli.numerics.compute import map_blocks
from lsgc_cli.numerics.neighbors import Index, nearest_others

_GROUP = 2000
"""The most labelled rows in one kernel solve."""
_WEIGHT_FOLDS = 5
_SIZE_TRUST = 1.2
"""Over the number of classes, how far the classes' estimated sizes replace the labels' own."""
_SIZE_ROUNDS = 4
FAINT_REACH = 0.25
USUAL_DISTANCE = 0.75


class Committee:
    """Pools the experts' scores into logits.

    Attributes
    ----------
    validated : Votes
        The labelled rows that could be held out.
    held_out : array of shape (validated rows, classes)
        Their logits, from experts and weights that did not learn from them.
    held_out_linear : array of shape (validated rows, classes)
        The same for ridge regression alone.
    steps : int
        The length of walk that counts most.
    walk_share : float
    """

    held_out: Array

    def __init__(self, space: Space, votes: Votes) -> None:
        n_classes = votes.counts.shape[1]
        code_norms = space.graph.code_norms(n_classes, len(votes.rows))
        groups = _groups(votes.majority)
        self._panels = [_fit_experts(space, code_norms, votes[group]) for group in groups]
        log_sizes = np.log(votes.counts.sum(axis=0) + 1)
        self._log_sizes = (log_sizes - log_sizes.mean()).astype(np.float32)

        sample = space.sample
        margins = self._panels[0][0].margins(sample)
        prior = stacking.prior_weights(margins, space.features.embedded)
        self._weigh(votes, groups, prior)
        on_walks = self._weights[: len(margins)]
        self.steps = LENGTHS[on_walks.argmax()]
        self.walk_share = float(on_walks.sum() / self._weights[:-1].sum())

        labelled = space.rows.near[votes.rows]
        self._labelled, self._faint_reach = (
            Index(labelled),
            FAINT_REACH * np.median(self._reach(sample)),
        )
        squares = nearest_others(labelled, 1)[1] if len(labelled) > 1 else np.inf
        self._usual_square = np.quantile(squares, USUAL_DISTANCE, method="lower")

        self._offsets = np.zeros(n_classes, np.float32)
        if not space.features.embedded:
            self._offsets = _size_offsets(self._pool(sample), votes.counts.sum(axis=0))
        self.held_out = (self.held_out + self._offsets) / self._caution

    def logits(self, rows: Rows) -> Array:
        """Of shape (rows, classes). Their softmax is calibrated."""
        return (self._pool(rows) + self._offsets) / self._caution

    def far(self, rows: Rows) -> Array:
        """Which rows have no label near them, either along the graph or in a straight line."""
        far = self._reach(rows) < self._faint_reach
        if far.any():
            far[far] = self._labelled.search(rows.near[far], 1)[1][:, 0] > self._usual_square
        return far

    def _reach(self, rows: Rows) -> Array:
        walks = [panel[0] for panel in self._panels]
        parts = map_blocks(
            lambda block: np.max([w.reach(rows[block]) for w in walks], 0), len(rows)
        )
        return np.concatenate(parts)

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

    def _weigh(self, votes: Votes, groups: list[Array], prior: Array) -> None:
        """The first group is enough to learn the weights from, and the others are new to them."""
        parts: list[tuple[Array, Array, Array]] = []
        for group, panel in zip(groups, self._panels, strict=True):
            folds = votes[group].folds()
            held = folds >= 0
            scores = self._complete(np.concatenate([e.held_out[:, held] for e in panel]))
            if not parts:
                logits = self._fit_weights(scores, votes[group[held]].shares, folds[held], prior)
            else:
                logits = stacking.pool(self._weights, scores)
            parts.append((group[held], logits, panel[3].held_out[0, held]))
        positions, logits, linear = (np.concatenate(part) for part in zip(*parts, strict=True))
        positions, once = np.unique(positions, return_index=True)
        self.validated, self.held_out, self.held_out_linear = (
            votes[positions],
            logits[once],
            linear[once],
        )

    def _fit_weights(self, scores: Array, shares: Array, folds: Array, prior: Array) -> Array:
        """Returns each row's logits under weights that were fitted without it."""
        self._weights = stacking.weigh(scores, shares, prior)
        self._caution = stacking.caution(stacking.pool(self._weights, scores), shares)
        logits, folds = np.zeros(shares.shape, np.float32), folds % _WEIGHT_FOLDS
        for held in (folds == fold for fold in np.unique(folds)):
            weights = stacking.weigh(scores[:, ~held], shares[~held], prior)
            logits[held] = stacking.pool(weights, scores[:, held])
        return logits


Panel = tuple[experts.WalkExperts, experts.Experts, experts.Experts, LinearExperts, SmoothedExperts]


def _fit_experts(space: Space, code_norms: Array, votes: Votes) -> Panel:
    rows = space.rows[votes.rows]
    return (
        experts.WalkExperts(space.graph, code_norms, rows.first_step, votes),
        experts.GaussianExperts(rows, votes),
        experts.TreeExpert(rows, votes),
        LinearExperts(space, rows, votes),
        SmoothedExperts(space, rows, votes),
    )


def _size_offsets(logits: Array, label_counts: Array) -> Array:
    """Shift the logits part of the way to the classes' sizes among all rows.

    Users often label as many rows of a rare class as of a common one. This is the EM algorithm of
    Saerens, Latinne and Decaestecker (2002), damped, since the probabilities are rough.
    """
    offsets, trust = np.zeros(len(label_counts)), _SIZE_TRUST / len(label_counts)
    for _ in range(_SIZE_ROUNDS):
        sizes = softmax(logits + offsets, axis=1).mean(axis=0) + 1e-4
        offsets = trust * np.log(sizes * label_counts.sum() / np.maximum(label_counts, 1))
    return offsets.astype(np.float32)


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
