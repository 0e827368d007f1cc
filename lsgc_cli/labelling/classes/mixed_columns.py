"""The classifier for tables in which text or pictures stand beside other columns.

Each kind of column is a *part* of the space, with features, a graph and a committee of its own.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes import stacking
from lsgc_cli.labelling.classes.committee import Committee
from lsgc_cli.labelling.classes.empty_rows import NonEmptyCommittee
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.representation.space import PlacedRows, Space

_PART_PRIOR = 0.7
"""The weight of each part's logits before validation."""
_SAME_VALUE_DISTANCE = 0.01
"""Texts or pictures whose distance features lie closer than this are the same. Different ones lie
about 1 apart."""
_PRIOR_VOTES = 0.1
"""How many votes the classes' shares count for, beside the labels on a stock value. The number is
small so that one such label outweighs columns that know little."""


class MixedColumnsCommittee:
    """A `FeatureClassifier` that stacks the parts' committees, with weights from held-out labels.

    A part of a row may be uninformative, such as an empty text that no labelled row has. The other
    parts then decide, with weights that are fitted without that part.

    `steps`, `walk_share` and `held_out_far` come from the committee with the largest weight. A
    row's `far` and `reach` come from its informative part with the largest weight.

    Parameters
    ----------
    committees : sequence
        A fitted committee for each of the space's parts, in their order.
    space, labelled, votes
        As for `Committee`.
    """

    def __init__(
        self,
        committees: Sequence[Committee | NonEmptyCommittee],
        space: Space,
        labelled: PlacedRows,
        votes: Votes,
    ) -> None:
        self._committees = committees
        self._stock_votes = [
            StockValueVotes(part, part_rows, votes)
            for part, part_rows in zip(space.parts.values(), labelled.parts, strict=True)
        ]
        self.validated = np.any([committee.validated for committee in committees], axis=0)
        self._held_out_scores = self._collect_held_out_scores(labelled, votes)
        self._label_shares = votes.shares[self.validated]
        self._prior = np.full(len(committees), _PART_PRIOR)

        self.held_out = np.zeros_like(committees[0].held_out)
        self.held_out[self.validated] = stacking.cross_validate(
            self._held_out_scores, self._label_shares, self._prior, votes.folds()[self.validated]
        )
        self.held_out_linear = np.mean([c.held_out_linear for c in committees], axis=0)

        weights = self._fit_weights(np.ones(len(committees), bool))
        self.balance = weights @ np.array([committee.balance for committee in committees])
        self._parts_by_weight = np.argsort(-weights, kind="stable")
        leading = committees[self._parts_by_weight[0]]
        self.steps = leading.steps
        self.walk_share = leading.walk_share
        self.held_out_far = leading.held_out_far

    def logits(self, rows: PlacedRows) -> Array:
        parts = zip(self._committees, self._stock_votes, rows.parts, strict=True)
        by_part = np.array(
            [stock.override(committee.logits(part), part) for committee, stock, part in parts]
        )
        # Rows that have the same usable parts share their weights. A row with none keeps zeros.
        is_usable = self._usable_parts(rows)
        logits = np.zeros_like(by_part[0])
        for combination in np.unique(is_usable[is_usable.any(axis=1)], axis=0):
            has_combination = (is_usable == combination).all(axis=1)
            weights = self._fit_weights(combination).astype(np.float32)
            part_logits = by_part[combination][:, has_combination]
            logits[has_combination] = np.tensordot(weights, part_logits, 1)
        return logits

    def far(self, rows: PlacedRows) -> Array:
        by_part = [committee.far(part) for committee, part in self._with_committees(rows)]
        return np.choose(self._leading_part(rows), by_part)

    def reach(self, rows: PlacedRows) -> Array:
        by_part = [committee.reach(part) for committee, part in self._with_committees(rows)]
        return np.choose(self._leading_part(rows), by_part)

    def uninformative(self, rows: PlacedRows) -> Array:
        return ~np.any(self._usable_parts(rows), axis=1)

    def _collect_held_out_scores(self, labelled: PlacedRows, votes: Votes) -> Array:
        """Return the parts' held-out scores, with shape (parts, validated rows, classes)."""
        parts = zip(self._committees, self._stock_votes, labelled.parts, strict=True)
        logits = np.array(
            [
                stock.override(committee.held_out, part, own_votes=votes.counts)[self.validated]
                for committee, stock, part in parts
            ]
        )
        # `stacking.pool` multiplies by this scale, but a committee's logits include it already.
        return logits / stacking.logit_scale(logits)

    def _fit_weights(self, is_used: Array) -> Array:
        """Return the weights of the parts in the mask `is_used`, as if they were the only parts."""
        scores, prior = self._held_out_scores[is_used], self._prior[is_used]
        return stacking.fit_weights(scores, self._label_shares, prior)

    def _with_committees(
        self, rows: PlacedRows
    ) -> list[tuple[Committee | NonEmptyCommittee, PlacedRows]]:
        return list(zip(self._committees, rows.parts, strict=True))

    def _informative_parts(self, rows: PlacedRows) -> Array:
        """Return a mask of shape (rows, parts): where a part's committee has something to go on."""
        by_part = [committee.uninformative(part) for committee, part in self._with_committees(rows)]
        return ~np.transpose(by_part)

    def _usable_parts(self, rows: PlacedRows) -> Array:
        """Return a mask of shape (rows, parts): where a part is informative, or has stock votes."""
        parts = zip(self._stock_votes, rows.parts, strict=True)
        has_votes = np.transpose([stock.find(part) >= 0 for stock, part in parts])
        return self._informative_parts(rows) | has_votes

    def _leading_part(self, rows: PlacedRows) -> Array:
        """Return, for each row, the index of its informative part with the largest weight."""
        is_informative = self._informative_parts(rows)[:, self._parts_by_weight]
        return self._parts_by_weight[is_informative.argmax(axis=1)]


class StockValueVotes:
    """The labels of the rows whose text or picture, in one part, is empty or has many copies.

    Such rows differ in their other columns, so they are not copies that `Votes` would merge. Yet a
    stock value such as "no complaint" may be just what tells their class. The labels on each stock
    value therefore vote for it, in place of the part's committee.
    """

    def __init__(self, part: Space, labelled: PlacedRows, votes: Votes) -> None:
        is_stock = part.is_stock(labelled) & part.features.is_content & ~votes.is_name
        _, first_rows, value_of_row = np.unique(
            labelled.hashes[is_stock], return_index=True, return_inverse=True
        )
        self._values = labelled.distance_features[is_stock][first_rows].astype(np.float64)
        rows_of_value = np.eye(len(first_rows))[:, value_of_row]
        self._counts = rows_of_value @ votes.counts[is_stock]
        self._class_shares = np.exp(votes.log_class_shares)

    def find(self, rows: PlacedRows) -> Array:
        """Return, for each row, the position of its value among those that have votes, or -1.

        Values are matched by distance and not by hash, because a part that was recovered from
        joined features has rounding errors.
        """
        if not len(self._values):
            return np.full(len(rows), -1)
        distances = euclidean_distances(rows.distance_features, self._values)
        return np.where(distances.min(axis=1) < _SAME_VALUE_DISTANCE, distances.argmin(axis=1), -1)

    def override(self, logits: Array, rows: PlacedRows, own_votes: Array | None = None) -> Array:
        """Return a copy of the logits, in which a row with a stock value gets that value's votes.

        `own_votes`, of shape (rows, classes), are the rows' own label counts. If they are given,
        they are subtracted, so that no row is validated by its own label.
        """
        values = self.find(rows)
        has_votes = values >= 0
        counts = self._counts[values[has_votes]]
        if own_votes is not None:
            counts = (counts - own_votes[has_votes]).clip(0)
        log_counts = np.log(counts + _PRIOR_VOTES * self._class_shares)
        logits = logits.copy()
        logits[has_votes] = log_counts - log_counts.mean(axis=1, keepdims=True)
        return logits
