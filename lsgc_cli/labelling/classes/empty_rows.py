"""The classifier for when some labelled rows are empty, such as blank texts."""

import numpy as np
from scipy.special import log_softmax

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.committee import Committee
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.representation.graph import LENGTHS
from lsgc_cli.labelling.representation.space import PlacedRows, Space

_PSEUDO_COUNT = 0.5
"""A class that was given only to empty rows counts as this many labels among the other rows. This
is the pseudo-count of Jeffreys's prior."""


class NonEmptyCommittee:
    """A `FeatureClassifier` whose committee learns only from the labelled rows that are not empty.

    An empty row lies at an arbitrary place among the others, which must not take its label. Empty
    rows are not validated. A class that was given to no other row gets a small, fixed probability.
    If fewer than two classes are left to learn, there is no committee, and all rows get the same
    logits.
    """

    def __init__(self, space: Space, labelled: PlacedRows, votes: Votes, balanced: bool) -> None:
        self._space = space
        non_empty = np.flatnonzero(~space.is_empty(labelled))
        self._is_learnt_class = votes.counts[non_empty].any(axis=0)
        # The learnt classes share the weight of all non-empty rows, by the committee's softmax.
        class_weights = np.where(self._is_learnt_class, len(non_empty), _PSEUDO_COUNT)
        self._offsets = np.log(class_weights).astype(np.float32)

        self.validated = np.zeros(len(labelled), bool)
        self.held_out = np.zeros(votes.counts.shape, np.float32)
        self.held_out_linear = np.zeros(votes.counts.shape, np.float32)
        self.balance = np.zeros(len(class_weights))
        self.steps = LENGTHS[0]
        self.walk_share = 0.0
        self.held_out_far = 0.0

        self._committee: Committee | None = None
        if self._is_learnt_class.sum() >= 2:
            learnt_votes = Votes(votes.rows, votes.hashes, votes.counts[:, self._is_learnt_class])
            committee = Committee(space, labelled[non_empty], learnt_votes[non_empty], balanced)
            self._adopt(committee, non_empty)

    def logits(self, rows: PlacedRows) -> Array:
        if self._committee is None:
            return np.tile(self._offsets, (len(rows), 1))
        return self._for_all_classes(self._committee.logits(rows))

    def far(self, rows: PlacedRows) -> Array:
        return np.zeros(len(rows), bool) if self._committee is None else self._committee.far(rows)

    def reach(self, rows: PlacedRows) -> Array:
        return np.ones(len(rows)) if self._committee is None else self._committee.reach(rows)

    def uninformative(self, rows: PlacedRows) -> Array:
        if self._committee is not None:
            return self._committee.uninformative(rows)
        if self._is_learnt_class.any():
            return self._space.is_empty(rows)
        return np.ones(len(rows), bool)

    def _adopt(self, committee: Committee, non_empty: Array) -> None:
        """Take over the results of the committee, which was fitted to the rows at `non_empty`."""
        self._committee = committee
        self.steps = committee.steps
        self.walk_share = committee.walk_share
        self.held_out_far = committee.held_out_far
        self.balance[self._is_learnt_class] = committee.balance - committee.balance.min()
        is_validated = committee.validated
        rows = non_empty[is_validated]
        self.validated[rows] = True
        self.held_out[rows] = self._for_all_classes(committee.held_out[is_validated])
        self.held_out_linear[rows] = self._for_all_classes(committee.held_out_linear[is_validated])

    def _for_all_classes(self, learnt_logits: Array) -> Array:
        """Return the logits of all classes, from those of the classes that the committee learnt."""
        logits = np.tile(self._offsets, (len(learnt_logits), 1))
        logits[:, self._is_learnt_class] += log_softmax(learnt_logits, axis=1)
        return logits
