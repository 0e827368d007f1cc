"""The experts, fitted to one set of labels and weighed."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes import stacking
from lsgc_cli.labelling.classes.even_sizes import even_sizes
from lsgc_cli.labelling.classes.experts import LINEAR, WALKS, experts_for
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.classes.stacking import Recipe
from lsgc_cli.labelling.representation.graph import LENGTHS
from lsgc_cli.labelling.representation.overlap import Overlap, StockClasses
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.compute import map_blocks
from lsgc_cli.numerics.neighbors import Index, nearest_others

_GROUP = 2000
"""The most labelled rows in one kernel solve."""
_BLOCK = 2048
_NEARLY_AS_DECISIVE = 0.8
"""The shortest walk with this share of the best margin measures reach: longer ones leak."""
_FAINT_REACH = 0.2
"""A row is far only if that walk reaches it under this share as strongly as the median row."""
_USUAL_DISTANCE = 0.9
"""And only if this share of the labelled rows have a nearer labelled neighbour than it has."""
_EVEN_SHARE = 0.65
"""Where classes of even size are found, they make this share of each probability."""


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
    held_out_far : float
        The share of the labelled rows that are far from the other labels when they are held out.
    """

    def __init__(self, space: Space, labelled: PlacedRows, votes: Votes, balanced: bool) -> None:
        self._space, self._labelled, self._votes, self._balanced = space, labelled, votes, balanced
        self._groups = _groups(votes.majority)
        experts = experts_for(space)
        self._fitted: list[dict[str, Any]] = [
            {e.name: e.fit(space, labelled[group], votes[group], balanced) for e in experts}
            for group in self._groups
        ]
        self._margins = margins = self._fitted[0][WALKS].margins(space.sample)
        self._sample_scores = self._scores(space.sample)
        self._reaching_walk = int(np.argmax(margins >= _NEARLY_AS_DECISIVE * margins.max()))
        self._index = Index(labelled.distance_features)
        self._median_reach = max(np.median(self._reach(space.sample)), np.float32(1e-30))
        self._overlap = Overlap(space, labelled, votes.rows < 0) if space.features.is_text else None
        self._stock_classes = StockClasses(space, labelled, votes)
        squares = (
            nearest_others(labelled.distance_features, 1)[1][:, 0]
            if len(labelled) > 1
            else np.zeros(1)
        )
        self._usual_square = np.quantile(squares, _USUAL_DISTANCE)
        self.weigh(Recipe(experts))
        self.held_out_far = self._held_out_far(squares)

    def weigh(self, recipe: Recipe) -> Array:
        """Pool the fitted experts by this recipe. Returns the logits of the space's sample."""
        space, sizes = self._space, self._votes.counts.sum(axis=0)
        per_class, embedded = len(self._groups[0]) / len(sizes), space.features.embedded
        priors = stacking.prior_weights(recipe, self._margins, per_class, embedded)
        self._names = list(priors)
        held_out = self._validate(np.concatenate(list(priors.values())), recipe.validates)
        is_walk = np.repeat(self._names, [len(prior) for prior in priors.values()]) == WALKS
        self.steps = LENGTHS[np.argmax(self._weights * is_walk) - is_walk.argmax()]
        self.walk_share = float(self._weights[is_walk].sum() / self._weights.sum())
        pooled = self._pool(self._sample_scores)
        trust = 0 if self._balanced or embedded else recipe.size_trust
        self._offsets = stacking.size_offsets(pooled, sizes, trust)
        if embedded and (self._votes.rows < 0).any():
            self._offsets = stacking.name_offsets(pooled, sizes)
        self.held_out = (held_out + self._offsets) * self.validated[:, None] / self._caution
        assumed = stacking.assumed_sizes(held_out[self.validated], sizes)
        self.balance = -np.log(assumed) / self._caution * self._balanced
        self._even = None
        if (
            stacking.best_margin(recipe, self._margins, per_class, embedded)
            >= recipe.evening_margin
        ):
            chances = softmax((pooled + self._offsets) / self._caution, axis=1)
            self._even = even_sizes(space, chances, self._labelled, self._votes)
        return self._finish(pooled, space.sample)

    def logits(self, rows: PlacedRows) -> Array:
        """Of shape (rows, classes)."""

        def judge(block: slice) -> Array:
            part = rows[block]
            return self._with_trust(self._finish(self._pool(self._scores(part)), part), part)

        return np.vstack(map_blocks(judge, len(rows), _BLOCK))

    def far(self, rows: PlacedRows) -> Array:
        """Which rows have no label near them, either along the graph or in a straight line."""
        far = self.reach(rows) < _FAINT_REACH
        if far.any():
            far[far] = (
                self._index.search(rows.distance_features[far], 1)[1][:, 0] > self._usual_square
            )
        return far

    def reach(self, rows: PlacedRows) -> Array:
        """How strongly the labels' walks reach each row, as a multiple of the median row's."""
        return self._reach(rows) / self._median_reach

    def uninformative(self, rows: PlacedRows) -> Array:
        """Which rows are empty, or unrelated to every labelled row. Their logits mean nothing."""
        empty = self._space.is_empty(rows)
        return empty if self._overlap is None else empty | self._overlap.unrelated(rows)

    def _with_trust(self, logits: Array, rows: PlacedRows) -> Array:
        """The logits, with those of stock answers moved towards the classes' shares."""
        if self._overlap is not None:
            trust = self._overlap.trust(rows)
            doubted, shares = trust < 1, np.exp(self._votes.log_class_shares)
            own = softmax(logits[doubted], axis=1)
            logits[doubted] = np.log(shares + trust[doubted, None] * (own - shares))
        return logits

    def _held_out_far(self, squares: Array) -> float:
        """From the first group. `squares` are the squared distances to the nearest other label."""
        group, scores = self._groups[0], self._fitted[0][WALKS].held_out[self._reaching_walk]
        is_faint = scores.max(axis=1) < _FAINT_REACH * self._median_reach
        is_distant = squares[group] > self._usual_square
        return float(np.mean(is_faint & is_distant & self.validated[group]))

    def _reach(self, rows: PlacedRows) -> Array:
        walks = [fitted[WALKS] for fitted in self._fitted]
        return np.max([walk.reach(rows.first_step, self._reaching_walk) for walk in walks], axis=0)

    def _scores(self, rows: PlacedRows) -> dict[str, Array]:
        """Each expert's, as a mean over the groups."""
        return {
            name: stacking.rescale_scores(np.mean([f[name].scores(rows) for f in self._fitted], 0))
            for name in self._fitted[0]
        }

    def _pool(self, scores: dict[str, Array]) -> Array:
        return stacking.pool(self._weights, np.concatenate([scores[n] for n in self._names]))

    def _finish(self, pooled: Array, rows: PlacedRows) -> Array:
        logits = (pooled + self._offsets) / self._caution
        if self._even is not None:
            shares = normalize(rows.first_step @ self._even, "l1")
            mixed = _EVEN_SHARE * shares + (1 - _EVEN_SHARE) * softmax(logits, axis=1)
            logits = np.log(mixed + np.float32(1e-30))
        return self._stock_classes.confine(logits, rows)

    def _validate(self, prior: Array, corrects: bool) -> Array:
        """Learn the weights, from the first group alone. Returns the held-out logits."""
        votes = self._votes
        logits, linear = np.zeros((2, *votes.counts.shape), np.float32)
        validated = np.zeros(len(logits), bool)
        for group, fitted in zip(self._groups, self._fitted, strict=True):
            folds = votes[group].folds()
            held, rows = folds >= 0, group[folds >= 0]
            scores = np.concatenate([fitted[name].held_out[:, held] for name in self._names])
            scores = stacking.rescale_scores(scores)
            if fitted is self._fitted[0]:
                shares = votes.shares[rows]
                self._weights = stacking.weigh(scores, shares, prior) if corrects else prior
                self._caution = stacking.caution(stacking.pool(self._weights, scores), shares)
                logits[rows] = stacking.cross_validate(scores, shares, prior, folds[held])
            else:
                logits[rows] = stacking.pool(self._weights, scores)
            linear[rows], validated[rows] = fitted[LINEAR].held_out_ridge[held], True
        self.validated, self.held_out_linear = validated, linear
        return logits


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
