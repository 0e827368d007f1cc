"""Committees for rows that have several kinds of column, or that lack one."""

from typing import Protocol

import numpy as np
from scipy.special import log_softmax
from sklearn.metrics.pairwise import euclidean_distances

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes import stacking
from lsgc_cli.labelling.classes.committee import Committee
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.representation.graph import LENGTHS
from lsgc_cli.labelling.representation.space import PlacedRows, Space

_PART_PRIOR = 0.7
"""The weight of each kind of column, before validation."""
_SAME_VALUE = 0.01
"""Texts or pictures that lie closer than this are the same. Different ones lie about 1 apart."""
_PRIOR_VOTES = 0.1
"""It is so small that one label on a repeated text outweighs columns that know little."""
_UNTAUGHT_LABELS = 0.5
"""A class that was given only to empty rows counts as so many labels among the other rows: the
pseudo-count of Jeffreys's prior."""


class FeatureClassifier(Protocol):
    """The attributes and methods of a `Committee` that the classifier needs."""

    validated: Array
    held_out: Array
    held_out_linear: Array
    balance: Array
    steps: int
    walk_share: float
    held_out_far: float

    def logits(self, rows: PlacedRows) -> Array: ...

    def far(self, rows: PlacedRows) -> Array: ...

    def reach(self, rows: PlacedRows) -> Array: ...

    def uninformative(self, rows: PlacedRows) -> Array: ...


def fit_committee(
    space: Space, labelled: PlacedRows, votes: Votes, balanced: bool
) -> FeatureClassifier:
    """The classifier on the features of this space."""
    if space.parts:
        return Committees(space, labelled, votes, balanced)
    if space.is_empty(labelled).any():
        return WithoutEmptyRows(space, labelled, votes, balanced)
    return Committee(space, labelled, votes, balanced)


class Committees:
    """A committee for each of a space's parts. The labels say how much each counts.

    Where a part of a row is uninformative, such as an empty text that no labelled row has, the
    other parts decide, with weights that were fitted without it. `steps`, `walk_share` and
    `held_out_far` come from the committee with the largest weight, and a row's `far` and `reach`
    from the first by weight that can judge the row.
    """

    def __init__(self, space: Space, labelled: PlacedRows, votes: Votes, balanced: bool) -> None:
        pairs = zip(space.parts.values(), labelled.parts, strict=True)
        self._each = each = [fit_committee(part, rows, votes, balanced) for part, rows in pairs]
        self._repeated = [
            RepeatedValues(part, rows, votes)
            for part, rows in zip(space.parts.values(), labelled.parts, strict=True)
        ]
        self.validated = held = np.any([committee.validated for committee in each], axis=0)
        triples = zip(self._repeated, each, labelled.parts, strict=True)
        scores = np.array(
            [values.apply(c.held_out, rows, votes.counts)[held] for values, c, rows in triples]
        )
        self._scores, self._shares = scores / stacking.logit_scale(scores), votes.shares[held]
        self._prior = np.full(len(each), _PART_PRIOR)
        weights = self._weights(np.ones(len(each), bool))
        self.held_out = np.zeros_like(each[0].held_out)
        self.held_out[held] = stacking.cross_validate(
            self._scores, self._shares, self._prior, votes.folds()[held]
        )
        self.held_out_linear = np.mean([committee.held_out_linear for committee in each], axis=0)
        self.balance = weights @ np.array([committee.balance for committee in each])
        self._ranked = np.argsort(-weights, kind="stable")
        first = each[self._ranked[0]]
        self.steps, self.walk_share = first.steps, first.walk_share
        self.held_out_far = first.held_out_far

    def logits(self, rows: PlacedRows) -> Array:
        triples = zip(self._repeated, self._each, rows.parts, strict=True)
        each = np.array([values.apply(c.logits(part), part) for values, c, part in triples])
        informative = self._informative(rows) | self._have_votes(rows)
        logits = np.zeros_like(each[0])
        for parts in np.unique(informative[informative.any(axis=1)], axis=0):
            alike = (informative == parts).all(axis=1)
            weights = self._weights(parts).astype(np.float32)
            logits[alike] = np.tensordot(weights, each[parts][:, alike], 1)
        return logits

    def far(self, rows: PlacedRows) -> Array:
        return self._leading([c.far(part) for c, part in self._pairs(rows)], rows)

    def reach(self, rows: PlacedRows) -> Array:
        return self._leading([c.reach(part) for c, part in self._pairs(rows)], rows)

    def uninformative(self, rows: PlacedRows) -> Array:
        return ~np.any(self._informative(rows) | self._have_votes(rows), axis=1)

    def _weights(self, parts: Array) -> Array:
        """The weights of the parts in this mask, if they are the only ones."""
        return stacking.weigh(self._scores[parts], self._shares, self._prior[parts])

    def _pairs(self, rows: PlacedRows) -> list[tuple[FeatureClassifier, PlacedRows]]:
        return list(zip(self._each, rows.parts, strict=True))

    def _informative(self, rows: PlacedRows) -> Array:
        """A mask of shape (rows, parts)."""
        return ~np.transpose([c.uninformative(part) for c, part in self._pairs(rows)])

    def _have_votes(self, rows: PlacedRows) -> Array:
        """Which parts of which rows have a repeated value that some labelled row has too."""
        pairs = zip(self._repeated, rows.parts, strict=True)
        return np.transpose([values.find(part) >= 0 for values, part in pairs])

    def _leading(self, values: list[Array], rows: PlacedRows) -> Array:
        """Of each part's values, those of each row's informative part with the largest weight."""
        leading = self._ranked[self._informative(rows)[:, self._ranked].argmax(axis=1)]
        return np.choose(leading, values)


class RepeatedValues:
    """The votes of the labelled rows whose text is empty, or one that has many copies.

    Beside other columns such rows are no copies of each other, yet "no complaint" may be just what
    tells their class.
    """

    def __init__(self, space: Space, labelled: PlacedRows, votes: Votes) -> None:
        is_repeated = np.isin(labelled.hashes, space.rows.hashes[space.outlying])
        is_repeated &= space.features.is_content & (votes.rows >= 0)
        hashes = labelled.hashes[is_repeated]
        _, first, value = np.unique(hashes, return_index=True, return_inverse=True)
        self._values = labelled.distance_features[is_repeated][first].astype(np.float64)
        self._counts = np.eye(len(first))[:, value] @ votes.counts[is_repeated]
        self._shares = np.exp(votes.log_class_shares)

    def find(self, rows: PlacedRows) -> Array:
        """For each row, the position of its value among those that have votes, or -1.

        A part that was recovered from joined features has rounding errors, so hashes will not do.
        """
        if not len(self._values):
            return np.full(len(rows), -1)
        distances = euclidean_distances(rows.distance_features, self._values)
        return np.where(distances.min(axis=1) < _SAME_VALUE, distances.argmin(axis=1), -1)

    def apply(self, logits: Array, rows: PlacedRows, own_votes: Array | None = None) -> Array:
        """The logits, with those of such values taken from their votes, less the rows' own.

        The classes' shares count as `_PRIOR_VOTES` more.
        """
        found, logits = self.find(rows), logits.copy()
        counts = self._counts[found[found >= 0]]
        if own_votes is not None:
            counts = (counts - own_votes[found >= 0]).clip(0)
        logs = np.log(counts + _PRIOR_VOTES * self._shares)
        logits[found >= 0] = logs - logs.mean(axis=1, keepdims=True)
        return logits


class WithoutEmptyRows:
    """A committee that learns only from the labelled rows that are not empty.

    An empty row lies at an arbitrary place among the others, which must not take its label. Such
    rows are not validated. A class that was given to no other row gets a small, fixed probability.
    """

    def __init__(self, space: Space, labelled: PlacedRows, votes: Votes, balanced: bool) -> None:
        kept = np.flatnonzero(~space.is_empty(labelled))
        self._space, self._taught = space, votes.counts[kept].any(axis=0)
        sizes = np.where(self._taught, len(kept), _UNTAUGHT_LABELS)
        self._offsets = np.log(sizes).astype(np.float32)
        self.validated, self.balance = np.zeros(len(labelled), bool), np.zeros(len(sizes))
        self.held_out, self.held_out_linear = np.zeros((2, *votes.counts.shape), np.float32)
        self._committee, self.steps, self.walk_share = None, LENGTHS[0], 0.0
        self.held_out_far = 0.0
        if self._taught.sum() < 2:
            return
        taught = Votes(votes.rows, votes.hashes, votes.counts[:, self._taught])
        self._committee = committee = Committee(space, labelled[kept], taught[kept], balanced)
        self.steps, self.walk_share = committee.steps, committee.walk_share
        self.held_out_far = committee.held_out_far
        self.balance[self._taught] = committee.balance - committee.balance.min()
        held, rows = committee.validated, kept[committee.validated]
        self.validated[rows] = True
        self.held_out[rows] = self._widened(committee.held_out[held])
        self.held_out_linear[rows] = self._widened(committee.held_out_linear[held])

    def logits(self, rows: PlacedRows) -> Array:
        if self._committee is None:
            return np.tile(self._offsets, (len(rows), 1))
        return self._widened(self._committee.logits(rows))

    def far(self, rows: PlacedRows) -> Array:
        return self._committee.far(rows) if self._committee else np.zeros(len(rows), bool)

    def reach(self, rows: PlacedRows) -> Array:
        return self._committee.reach(rows) if self._committee else np.ones(len(rows))

    def uninformative(self, rows: PlacedRows) -> Array:
        if self._committee is not None:
            return self._committee.uninformative(rows)
        return self._space.is_empty(rows) if self._taught.any() else np.ones(len(rows), bool)

    def _widened(self, logits: Array) -> Array:
        """The logits of all classes, from those of the classes that the committee was taught."""
        widened = np.tile(self._offsets, (len(logits), 1))
        widened[:, self._taught] += log_softmax(logits, axis=1)
        return widened
