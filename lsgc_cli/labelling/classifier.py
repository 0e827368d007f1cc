"""The few-label classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import MAX_ATOMS
from lsgc_cli.errors import InputError
from lsgc_cli.labelling import stacking
from lsgc_cli.labelling.experts import GaussianExperts, WalkExperts
from lsgc_cli.labelling.features import Features
from lsgc_cli.labelling.graph import LENGTHS, AtomGraph
from lsgc_cli.labelling.labels import Votes, check_classes, encode_labels, given_labels
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.compute import map_blocks
from lsgc_cli.numerics.sampling import generator

VERSION = 2
"""Raise this whenever the predictions change, so that stored `auto` columns are computed again."""
_GROUP = 2000
_WALK_BUDGET = 5e10
"""On labels × edges × steps. Where labels are that many, none is far from a row."""


class LSGCClassifier(ClassifierMixin, BaseEstimator):
    """A semi-supervised classifier that needs no tuning. In `y`, -1 marks a row without a label.

    So do None, NaN, `pd.NA` and the empty string.

    It codes every row on many atoms and walks the codes for several lengths. A kernel ridge
    classifier on each length, and a few that use no walk, are then weighed by how well they
    predict labelled rows that they have not seen.

    Parameters
    ----------
    n_atoms : int or None
        None takes three quarters of the rows, and at most 8192.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : array of shape (classes,)
    labelled_ : boolean array of shape (rows,)
        Which of the fitted rows were given a label.
    transduction_ : array of shape (rows,)
        The given label of each fitted row, or else the predicted one.
    confidence_ : array of shape (rows,)
        The probability of each label in `transduction_`; 1 if it was given.
    validation_error_ : float
        The cross-validated share of errors, over `n_validated_` labelled rows. A class's only
        label cannot be validated; with no other, this is NaN.
    steps_ : int
        The length of walk that counts most.
    walk_share_ : float
        The walks' share of the weight. It is low where the walk does not help.
    """

    def __init__(self, n_atoms: int | None = None, random_state: Seed = None) -> None:
        self.n_atoms = n_atoms
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from all rows of X, of shape (rows, features), and the labels that y has."""
        if self.n_atoms is not None:
            check_count(self.n_atoms, "n_atoms", least=2, most=MAX_ATOMS)
        if y is None:
            raise InputError("LSGCClassifier requires y to be passed, but the target y is None")
        rows = validate_data(self, X, ensure_min_samples=2)
        labels = _encode(y, len(rows))  # Refuses bad labels before the slow part.
        rng = generator(self.random_state)
        self._features = Features(rows, rng)
        self._rows = self._features(rows)
        self._patterns = _fingerprints(self._rows)
        n_atoms = self.n_atoms or min(MAX_ATOMS, max(2, 3 * len(rows) // 4))
        self._graph = AtomGraph(self._rows, min(n_atoms, len(rows)), rng)
        return self._learn(*labels)

    def relabel(self, y: ArrayLike) -> Self:
        """Fit to other labels of the same rows. This equals `fit`, but reuses the graph."""
        check_is_fitted(self, "_graph")
        return self._learn(*_encode(y, len(self._rows)))

    def _learn(self, classes: Array, class_index: Array) -> Self:
        self.classes_, self.labelled_ = classes, class_index >= 0
        graph, self._votes = self._graph, Votes.gather(self._patterns, class_index)
        groups = [self._votes[rows] for rows in _groups(self._votes.majority)]
        norms = graph.reach(
            len(classes), _WALK_BUDGET / max(1, len(self._votes.rows) * graph.n_edges)
        )
        self._experts = []
        for votes in groups:
            walks = WalkExperts(graph, norms, graph.entered[votes.rows], votes.targets)
            self._experts.append((walks, GaussianExperts(self._rows[votes.rows], votes.targets)))
        self._weigh(groups[0].counts)
        self._transduce(class_index)
        return self

    def _weigh(self, counts: Array) -> None:
        walks, gaussians = self._experts[0]
        counts = counts * (np.count_nonzero(counts, axis=0) > 1)
        validatable = counts.any(axis=1)
        counts = counts[validatable]
        scores = np.concatenate([walks.held_out, gaussians.held_out])[:, validatable]
        scores = stacking.temper(scores)
        self._weights = stacking.weigh(scores, counts)
        self.validation_error_ = stacking.validated_error(scores, counts)
        self.n_validated_ = int(counts.sum())
        on_walks = self._weights[: len(walks.held_out)]
        self.steps_ = LENGTHS[on_walks.argmax()]
        self.walk_share_ = float(on_walks.sum() / self._weights.sum())

    def _transduce(self, class_index: Array) -> None:
        unknown, class_index = np.flatnonzero(class_index < 0), class_index.copy()
        self.confidence_ = np.ones(len(class_index))

        def fill(block: slice) -> None:
            rows = unknown[block]
            chances = softmax(self._combine(self._rows[rows], self._graph.entered[rows]), axis=1)
            class_index[rows], self.confidence_[rows] = chances.argmax(axis=1), chances.max(axis=1)

        map_blocks(fill, len(unknown))
        self.transduction_ = self.classes_[class_index]

    def _combine(self, Z: Array, first: Matrix) -> Array:
        total: Any = sum(np.concatenate([w.scores(first), g.scores(Z)]) for w, g in self._experts)
        scores = np.tensordot(self._weights, stacking.temper(total / len(self._experts)), 1)
        # Where copies of a row have labels, they vote, and the experts count as one more label.
        copy = pd.Index(self._patterns[self._votes.rows]).get_indexer(_fingerprints(Z))
        seen = copy >= 0
        scores[seen] = np.log(
            self._votes.counts[copy[seen]] + softmax(scores[seen], axis=1) + 1e-300
        )
        return scores

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        Z = self._features(validate_data(self, X, reset=False))
        first = self._graph.enter(Z)
        return np.vstack(map_blocks(lambda rows: self._combine(Z[rows], first[rows]), len(Z)))

    def decision_function(self, X: ArrayLike) -> Array:
        """Scores of shape (rows, classes); for two classes, the second's less the first's."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: ArrayLike) -> Array:
        return softmax(self._scores(X), axis=1)

    def predict(self, X: ArrayLike) -> Array:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows that have a label."""
        known, labels = given_labels(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(self.predict(X)[known] == labels, weights=weights))


def _encode(y: ArrayLike, n_rows: int) -> tuple[Array, Array]:
    classes, class_index = encode_labels(y)
    check_consistent_length(range(n_rows), class_index)
    signed = classes.tolist() in ([1], ["1"], ["+1"]) and class_index.min() < 0
    hint = " (-1 means no label, so give classes -1 and +1 other names)" if signed else ""
    check_classes(n_rows, len(classes), hint)
    return classes, class_index


def _fingerprints(Z: Array) -> Array:
    return pd.util.hash_pandas_object(pd.DataFrame(Z), index=False).to_numpy()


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
