"""The few-label classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import MAX_ATOMS
from lsgc_cli.errors import InputError
from lsgc_cli.labelling import stacking
from lsgc_cli.labelling.experts import GaussianExperts, WalkExperts
from lsgc_cli.labelling.features import Features
from lsgc_cli.labelling.graph import LENGTHS, AtomGraph
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.compute import map_blocks
from lsgc_cli.numerics.sampling import generator

VERSION = 1
"""Raise this whenever the predictions change, so that stored `auto` columns are computed again."""
MAX_CLASSES = 1000
MAX_SCORES = 200_000_000
"""The limit on rows × classes."""
_GROUP = 2000
_WALK_BUDGET = 5e10
"""On labels × edges × steps. Where labels are that many, none is far from a row."""


class LSGCClassifier(ClassifierMixin, BaseEstimator):
    """A semi-supervised classifier that needs no tuning. In `y`, -1 marks a row without a label.

    Among text labels, so do None, NaN and the empty string.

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
        rows, labels = validate_data(self, X, _marked(y), ensure_min_samples=2)
        _encode(labels)  # Refuses bad labels before the slow part.
        rng = generator(self.random_state)
        self._features = Features(rows, rng)
        self._rows = self._features(rows)
        n_atoms = self.n_atoms or min(MAX_ATOMS, max(2, 3 * len(rows) // 4))
        self._graph = AtomGraph(self._rows, min(n_atoms, len(rows)), rng)
        return self.relabel(labels)

    def relabel(self, y: ArrayLike) -> Self:
        """Fit to other labels of the same rows. This equals `fit`, but reuses the graph."""
        check_is_fitted(self, "_graph")
        check_consistent_length(self._rows, y)
        self.classes_, codes = _encode(column_or_1d(_marked(y)))
        self.labelled_ = codes >= 0
        n_classes, graph = len(self.classes_), self._graph
        groups = _groups(_without_copies(self._rows, codes))
        norms = graph.reach(n_classes, _WALK_BUDGET / max(1, np.sum(codes >= 0) * graph.n_edges))
        self._experts = []
        for rows in groups:
            targets = np.eye(n_classes)[codes[rows]] - 1 / n_classes
            walks = WalkExperts(graph, norms, graph.entered[rows], targets)
            self._experts.append((walks, GaussianExperts(self._rows[rows], targets)))
        self._weigh(codes[groups[0]])
        self._transduce(codes)
        return self

    def _weigh(self, y: Array) -> None:
        walks, gaussians = self._experts[0]
        able = np.bincount(y)[y] > 1
        scores = stacking.temper(np.concatenate([walks.held_out, gaussians.held_out])[:, able])
        self._weights = stacking.weigh(scores, y[able])
        self.validation_error_ = stacking.validated_error(scores, y[able])
        self.n_validated_ = int(able.sum())
        on_walks = self._weights[: len(walks.held_out)]
        self.steps_ = LENGTHS[on_walks.argmax()]
        self.walk_share_ = float(on_walks.sum() / self._weights.sum())

    def _transduce(self, codes: Array) -> None:
        unknown, codes = np.flatnonzero(codes < 0), codes.copy()
        self.confidence_ = np.ones(len(codes))

        def fill(block: slice) -> None:
            rows = unknown[block]
            chances = softmax(self._combine(self._rows[rows], self._graph.entered[rows]), axis=1)
            codes[rows], self.confidence_[rows] = chances.argmax(axis=1), chances.max(axis=1)

        map_blocks(fill, len(unknown))
        self.transduction_ = self.classes_[codes]

    def _combine(self, Z: Array, first: Matrix) -> Array:
        total: Any = sum(np.concatenate([w.scores(first), g.scores(Z)]) for w, g in self._experts)
        return np.tensordot(self._weights, stacking.temper(total / len(self._experts)), 1)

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
        labels = column_or_1d(_marked(y))
        known = _is_known(labels)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average((self.predict(X) == labels)[known], weights=weights))


def check_classes(n_rows: int, n_classes: int) -> None:
    if n_classes < 2:
        found = "1 class" if n_classes else "no class"
        raise InputError(f"the labels name {found}; label rows of two or more classes")
    if n_classes > MAX_CLASSES or n_rows * n_classes > MAX_SCORES:
        raise InputError(
            f"{n_classes} classes among {n_rows:,} rows are over the limit of {MAX_CLASSES} "
            f"classes and {MAX_SCORES:,} rows × classes"
        )


def _marked(y: Any) -> Any:
    """Among text labels, pandas marks a missing one by None or NaN."""
    labels = np.asarray(y)
    return np.where(pd.isna(labels), -1, labels) if labels.ndim and labels.dtype == object else y


def _is_known(labels: Array) -> Array:
    """numpy turns a list of names and -1 into text."""
    return ~np.isin(labels.astype(str), ["-1", ""]) if labels.dtype.kind in "OU" else labels != -1


def _encode(labels: Array) -> tuple[Array, Array]:
    """The classes, and each row's index among them or -1."""
    known = _is_known(labels)
    if known.any():
        # Doubled, or one label for each class would draw a warning that they look like numbers.
        check_classification_targets(np.tile(labels[known], 2))
    codes = np.full(len(labels), -1)
    classes, codes[known] = np.unique(labels[known], return_inverse=True)
    check_classes(len(labels), len(classes))
    return classes, codes


def _without_copies(Z: Array, codes: Array) -> Array:
    """Unlabel the repeats of a labelled row, which would give its answer away in validation."""
    rows, kept = np.flatnonzero(codes >= 0), np.full(len(codes), -1)
    _, first = np.unique(np.column_stack([Z[rows], codes[rows]]), axis=0, return_index=True)
    kept[rows[first]] = codes[rows[first]]
    return kept


def _groups(codes: Array) -> list[Array]:
    """The labelled rows, in groups small enough for a kernel solve. Each has every class."""
    count = -(-np.count_nonzero(codes >= 0) // _GROUP)
    members = [np.flatnonzero(codes == label) for label in range(codes.max() + 1)]
    # A class too small to share out gives two of its rows to each group, in turn.
    return [
        np.concatenate(
            [m[g::count] if len(m) >= 2 * count else np.roll(m, -2 * g)[:2] for m in members]
        )
        for g in range(count)
    ]
