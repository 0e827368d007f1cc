"""The committee: all experts, fitted to one set of labels and stacked into one classifier."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes import stacking
from lsgc_cli.labelling.classes.equal_sizes import equal_size_solution
from lsgc_cli.labelling.classes.experts import DISCRIMINANT, WALKS, Expert, experts_for
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.classes.reach import LabelReach
from lsgc_cli.labelling.classes.stacking import StackingSettings
from lsgc_cli.labelling.classes.stock_classes import StockClasses
from lsgc_cli.labelling.representation.graph import LENGTHS
from lsgc_cli.labelling.representation.overlap import Overlap
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.compute import map_slices

_BATCH_SIZE = 2000
"""About the most labelled rows that the experts are fitted to at once. Their kernel solves take
cubic time, so more rows are split into batches, whose scores are averaged."""
_SLICE_ROWS = 2048
"""How many rows are predicted at a time, which bounds the memory for the experts' scores."""
_EQUAL_SIZE_WEIGHT = 0.65
"""Where the equal-size solution is accepted, it makes up this share of each probability."""


class _Batch(NamedTuple):
    """Some of the labelled rows, and the experts that were fitted to them."""

    rows: Array
    """The positions of the rows among all labelled rows."""
    folds: Array
    """The fold in which each row is held out, or -1 if it never is."""
    experts: dict[str, Any]
    """Each expert's `FittedExpert`, by name."""

    @property
    def is_validated(self) -> Array:
        return self.folds >= 0

    @property
    def validated_rows(self) -> Array:
        return self.rows[self.is_validated]


class Committee:
    """Fits every expert, and pools their scores into logits whose softmax is calibrated.

    Fitting the experts is the slow part, and happens once. `weigh` then decides how they are
    combined. The attributes are those of a `FeatureClassifier`, which describes them.

    Parameters
    ----------
    space : Space
    labelled : PlacedRows
        The distinct labelled rows, and after them the classes' names if those are evidence.
    votes : Votes
        The labels of those rows.
    balanced : bool
        Whether every class is to count alike, however rare it is.
    """

    held_out: Array
    balance: Array
    steps: int
    walk_share: float

    def __init__(self, space: Space, labelled: PlacedRows, votes: Votes, balanced: bool) -> None:
        self._space = space
        self._labelled = labelled
        self._votes = votes
        self._balanced = balanced
        self._label_counts = votes.counts.sum(axis=0)

        experts = experts_for(space)
        self._batches = [self._fit_batch(experts, rows) for rows in _split(votes.majority)]
        self._sample_scores = self._scores(space.sample)
        self.validated, self.held_out_linear = self._collect_ridge_baseline()

        walks = [batch.experts[WALKS] for batch in self._batches]
        self._margins = walks[0].margins(space.sample)
        self._reach = LabelReach(walks, self._margins, labelled, space.sample)
        self.held_out_far = self._reach.held_out_far(self._batches[0].rows, self.validated)

        self._overlap = Overlap(space, labelled, votes.is_name) if space.features.is_text else None
        self._stock_classes = StockClasses(space, labelled, votes)
        self.weigh(StackingSettings(experts))

    def weigh(self, settings: StackingSettings) -> Array:
        """Combine the fitted experts by these settings. Return the logits of the space's sample.

        Ablations call this again with other settings, which needs no new fit of the experts.
        """
        best_margin = self._best_margin(settings)
        self._set_prior(settings, best_margin)
        self._fit_weights(settings)
        self._fit_temperature()
        self._summarise_walks()

        pooled_sample = self._pool(self._sample_scores)
        self._offsets = self._class_offsets(pooled_sample, settings)
        self._equal_sizes = None
        if best_margin >= settings.equal_size_margin:
            self._equal_sizes = self._try_equal_sizes(pooled_sample)

        pooled_held_out = self._cross_validate()
        self.held_out = np.where(self.validated[:, None], self._calibrate(pooled_held_out), 0)
        self.balance = self._class_balance(pooled_held_out)
        return self._correct(pooled_sample, self._space.sample)

    def logits(self, rows: PlacedRows) -> Array:
        def logits_of(part: slice) -> Array:
            part_rows = rows[part]
            logits = self._correct(self._pool(self._scores(part_rows)), part_rows)
            return self._flatten_stock_answers(logits, part_rows)

        return np.vstack(map_slices(logits_of, len(rows), _SLICE_ROWS))

    def far(self, rows: PlacedRows) -> Array:
        return self._reach.far(rows)

    def reach(self, rows: PlacedRows) -> Array:
        return self._reach.relative(rows)

    def uninformative(self, rows: PlacedRows) -> Array:
        is_empty = self._space.is_empty(rows)
        return is_empty if self._overlap is None else is_empty | self._overlap.unrelated(rows)

    # Fitting the experts.

    def _fit_batch(self, experts: tuple[Expert, ...], rows: Array) -> _Batch:
        labelled, votes = self._labelled[rows], self._votes[rows]
        fitted = {e.name: e.fit(self._space, labelled, votes, self._balanced) for e in experts}
        return _Batch(rows, votes.folds(), fitted)

    def _collect_ridge_baseline(self) -> tuple[Array, Array]:
        """Return a mask of the labelled rows that were held out, and ridge regression's scores."""
        validated = np.zeros(len(self._labelled), bool)
        scores = np.zeros(self._votes.counts.shape, np.float32)
        for batch in self._batches:
            held_out = batch.experts[DISCRIMINANT].held_out_ridge
            validated[batch.validated_rows] = True
            scores[batch.validated_rows] = held_out[batch.is_validated]
        return validated, scores

    # The steps of `weigh`, in its order.

    def _best_margin(self, settings: StackingSettings) -> float:
        """Measure how cleanly the best walk separates the classes, which needs no validation."""
        labels_per_class = len(self._batches[0].rows) / len(self._label_counts)
        is_embedded = self._space.features.embedded
        return stacking.best_margin(settings, self._margins, labels_per_class, is_embedded)

    def _set_prior(self, settings: StackingSettings, best_margin: float) -> None:
        """Set the weights before validation. With one label per class, there is nothing else."""
        is_embedded = self._space.features.embedded
        priors = stacking.prior_weights(settings, self._margins, best_margin, is_embedded)
        self._expert_names = list(priors)
        self._prior = np.concatenate(list(priors.values()))
        n_variants = [len(prior) for prior in priors.values()]
        self._is_walk = np.repeat(self._expert_names, n_variants) == WALKS

    def _fit_weights(self, settings: StackingSettings) -> None:
        """Move the weights towards the experts that predict held-out labels well.

        Only the first batch is used, here and for the temperature.
        """
        self._weights = self._prior
        if settings.validates:
            scores, label_shares = self._held_out_scores(self._batches[0])
            self._weights = stacking.fit_weights(scores, label_shares, self._prior)

    def _fit_temperature(self) -> None:
        """Flatten the probabilities as far as validation does little better than chance.

        A few labels cannot move the weights far from the prior, which is too sure for hard data.
        """
        scores, label_shares = self._held_out_scores(self._batches[0])
        self._temperature = stacking.temperature(stacking.pool(self._weights, scores), label_shares)

    def _summarise_walks(self) -> None:
        """Record which walk counts most, and how much all count, for the user's information."""
        walk_weights = self._weights[self._is_walk]
        # An ablation may leave the walks out.
        self.steps = LENGTHS[walk_weights.argmax()] if len(walk_weights) else LENGTHS[0]
        self.walk_share = float(walk_weights.sum() / self._weights.sum())

    def _class_offsets(self, pooled_sample: Array, settings: StackingSettings) -> Array:
        """Return what to add to each class's logit, since the labels misstate the classes' sizes.

        The sizes normally move towards those that are predicted among all rows. They stay as they
        are for text, and if all classes are to count alike. Where the classes' names are evidence,
        the predicted sizes are unreliable, and are evened out instead.
        """
        is_embedded = self._space.features.embedded
        if is_embedded and self._votes.is_name.any():
            return stacking.name_offsets(pooled_sample, self._label_counts)
        strength = 0 if self._balanced or is_embedded else settings.size_strength
        return stacking.size_offsets(pooled_sample, self._label_counts, strength)

    def _try_equal_sizes(self, pooled_sample: Array) -> Array | None:
        """Return each atom's probabilities if the classes fit clusters of one size, or else None.

        This takes back a whole cluster that a stray label has given to the wrong class.
        """
        probabilities = softmax(self._calibrate(pooled_sample), axis=1)
        return equal_size_solution(self._space, probabilities, self._labelled, self._votes)

    def _cross_validate(self) -> Array:
        """Return the labelled rows' pooled scores, from experts and weights that did not see them.

        The weights were fitted to the first batch, so for that batch they are fitted again without
        each fold. A row that cannot be held out gets zeros.
        """
        pooled = np.zeros(self._votes.counts.shape, np.float32)
        first, *others = self._batches
        scores, label_shares = self._held_out_scores(first)
        folds = first.folds[first.is_validated]
        pooled[first.validated_rows] = stacking.cross_validate(
            scores, label_shares, self._prior, folds
        )
        for batch in others:
            scores, _ = self._held_out_scores(batch)
            pooled[batch.validated_rows] = stacking.pool(self._weights, scores)
        return pooled

    def _class_balance(self, pooled_held_out: Array) -> Array:
        """Return the offsets that cancel the class prior which the committee has learnt.

        They are zero unless all classes are to count alike.
        """
        if not self._balanced:
            return np.zeros(len(self._label_counts))
        prior = stacking.implied_class_prior(pooled_held_out[self.validated], self._label_counts)
        return -np.log(prior) / self._temperature

    def _held_out_scores(self, batch: _Batch) -> tuple[Array, Array]:
        """Return the held-out scores of a batch's validated rows, and those rows' label shares."""
        scores = np.concatenate(
            [batch.experts[name].held_out[:, batch.is_validated] for name in self._expert_names]
        )
        return stacking.rescale_scores(scores), self._votes.shares[batch.validated_rows]

    # The steps from rows to logits, in their order.

    def _scores(self, rows: PlacedRows) -> dict[str, Array]:
        """Return each expert's scores for the rows, averaged over the batches and rescaled."""
        scores = {}
        for name in self._batches[0].experts:
            by_batch = [batch.experts[name].scores(rows) for batch in self._batches]
            scores[name] = stacking.rescale_scores(np.mean(by_batch, axis=0))
        return scores

    def _pool(self, scores: dict[str, Array]) -> Array:
        stacked = np.concatenate([scores[name] for name in self._expert_names])
        return stacking.pool(self._weights, stacked)

    def _calibrate(self, pooled: Array) -> Array:
        return (pooled + self._offsets) / self._temperature

    def _correct(self, pooled: Array, rows: PlacedRows) -> Array:
        """Calibrate pooled scores, mix in the equal-size solution, and confine stock classes."""
        logits = self._calibrate(pooled)
        if self._equal_sizes is not None:
            by_equal_sizes = normalize(rows.first_step @ self._equal_sizes, "l1")
            by_experts = softmax(logits, axis=1)
            mixed = _EQUAL_SIZE_WEIGHT * by_equal_sizes + (1 - _EQUAL_SIZE_WEIGHT) * by_experts
            logits = np.log(mixed + np.float32(1e-30))
        return self._stock_classes.confine(logits, rows)

    def _flatten_stock_answers(self, logits: Array, rows: PlacedRows) -> Array:
        """Move the probabilities of stock answers towards the classes' shares, in place.

        This concerns only the stock answers that resemble no labelled row; see
        `Overlap.model_weight`.
        """
        if self._overlap is None:
            return logits
        model_weights = self._overlap.model_weight(rows)
        is_flattened = model_weights < 1
        class_shares = np.exp(self._votes.log_class_shares)
        deviations = softmax(logits[is_flattened], axis=1) - class_shares
        logits[is_flattened] = np.log(class_shares + model_weights[is_flattened, None] * deviations)
        return logits


def _split(y: Array) -> list[Array]:
    """Split the rows with the class indices y into batches, each of which has every class."""
    n_batches = ceil(len(y) / _BATCH_SIZE)
    rows_by_class = [np.flatnonzero(y == label) for label in range(y.max() + 1)]

    def share_of(rows: Array, batch: int) -> Array:
        if len(rows) >= 2 * n_batches:
            return rows[batch::n_batches]
        # A class that is too small to share out lends two of its rows to each batch, in turn.
        return np.roll(rows, -2 * batch)[:2]

    return [
        np.concatenate([share_of(rows, batch) for rows in rows_by_class])
        for batch in range(n_batches)
    ]
