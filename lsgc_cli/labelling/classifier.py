"""The few-label classifier."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import compute_class_weight
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.classes.committees import FeatureClassifier, fit_committee
from lsgc_cli.labelling.classes.diagnosis import HeldOutErrors, find_suspects
from lsgc_cli.labelling.classes.labels import (
    Votes,
    check_classes,
    descriptions,
    encode_labels,
    given_labels,
)
from lsgc_cli.labelling.classes.linked import LinkedCommittee
from lsgc_cli.labelling.classes.unseen import unseen_chances, unseen_share
from lsgc_cli.labelling.representation.estimator import SpaceEstimator
from lsgc_cli.labelling.representation.space import NewRows, PlacedRows
from lsgc_cli.numerics.compute import threads_by_blocks

__all__ = ["VERSION", "LSGCClassifier", "check_classes"]

VERSION = 6
"""Raise this whenever the predictions change, so that stored `auto` columns are computed again."""
_HALVING_EXCESS = 0.25
"""A row's logits are halved if it lies this share of a column's range outside the fitted rows."""
_STRANGE_EXCESS = 0.5
_STRANGE_SHARE = 0.25
"""`predict` warns if a greater share of its rows lie over `_STRANGE_EXCESS` outside."""
_TELLING_HOMOPHILY = 0.25
"""Above this, a linked row does not count as far, and `predict` warns of rows without links."""


class LSGCClassifier(ClassifierMixin, SpaceEstimator):
    """A semi-supervised classifier that needs no tuning.

    X is an array, a sparse matrix, or a DataFrame with columns of any kind. In y, a row without a
    label has -1, None, NaN, `pd.NA` or "".

    It codes every row on many atoms and walks the codes for several lengths. A classifier on each
    length, and some that use no walk, are weighed by how cleanly the walks part the classes, and
    by how well each predicts labels that it has not seen.

    If the rows are the nodes of a graph, pass its `links` to `fit`. They count as far as linked
    rows turn out to share their classes.

    Parameters
    ----------
    n_atoms : int or None
        None takes three quarters of the rows, and at most 8192.
    random_state : int, RandomState or None
    class_weight : "balanced", dict or None
        With "balanced", each class's recall counts alike, however rare the class. A dict has a
        factor for each class's probability.
    classes : list, dict or None
        The classes there are, or a dict from each to a short description. Any other label is
        refused. With `embed` and a column of text, they are evidence, and no label is needed.
        Otherwise a class without a label is left out of `classes_`.
    embed : str or None
        A pretrained model for the text or the pictures, as for `TableEncoder`.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    labelled_ : boolean array of shape (rows,)
        Which of the fitted rows were given a label.
    transduction_ : array of shape (rows,)
        The given label of each fitted row, or else the predicted one.
    confidence_ : array of shape (rows,)
        The probability of each label in `transduction_`; 1 if it was given. Where `unseen_share_`
        is above 0, it allows for a class without labels, and is below that of `predict_proba`.
    label_distributions_ : array of shape (rows, classes)
        What `predict_proba` gives for the fitted rows. It allows for no other class.
    estimated_error_ : float
        The expected share of errors among the rows without a label, or NaN if there are none.
    validation_error_ : float
        The cross-validated share of errors, over `n_validated_` labelled rows. A class's only
        label cannot be validated; with no other, this is NaN.
    validation_ : Validation
        Has also each class's `recall`, the `confusion` matrix, and two baselines' errors.
    suspects_ : array
        The positions of given labels that the others contradict, worst first.
    likelier_ : array
        For each of those, the class that the others point to.
    far_ : boolean array of shape (rows,)
        The rows that lie far from every label. If many do, a class may lack labels.
    unseen_share_ : float
        The estimated share of the rows without a label that are of a class without labels. It is 0
        unless unusually many rows are far, and if all of the named `classes` are in `classes_`.
    uninformative_ : boolean array of shape (rows,)
        The rows that give nothing to go on: no feature is present, as in an empty text, or they
        have nothing in common with any labelled row, even by way of other rows. Their probabilities
        are the classes' shares of the labels, and so are those of such rows in `predict_proba`.
        `class_weight` applies on top of that. Labels on their copies still vote. Zeros among
        ordinary numbers are measurements, and neither such a row nor one that has links is marked.
    outlying_ : boolean array of shape (rows,)
        The rows that are out of all scale with the rest, and so were not learnt from.
    n_copies_ : int
        How many rows without a label are copies of a labelled row, and so follow its labels.
    steps_ : int
        The length of walk that counts most.
    walk_share_ : float
        The walks' share of the weight. It is low where the walk does not help.
    homophily_ : float
        The estimated share of the given links that join two rows because they are of one class. It
        is at most 0.8, and 0 without links. Near 0, the links are no better than random ones.
    encoder_ : TableEncoder or None
        What turned a DataFrame into numbers, if it was not all finite numbers already.
    space_ : Space
        The features and the graph.
    """

    def __init__(
        self,
        n_atoms: int | None = None,
        random_state: Seed = None,
        class_weight: Literal["balanced"] | dict[Any, float] | None = None,
        classes: Sequence[Any] | Mapping[Any, str] | None = None,
        embed: str | None = None,
    ) -> None:
        self.n_atoms = n_atoms
        self.random_state = random_state
        self.class_weight = class_weight
        self.classes = classes
        self.embed = embed

    def fit(self, X: ArrayLike, y: ArrayLike | None, links: Matrix | None = None) -> Self:
        """Learn from all rows of X, and from the labels that y has.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, features)
        y : array of shape (rows,)
        links : sparse matrix or array of shape (rows, rows), optional
            The weights of the links between rows, such as citations, in the order of X. A link has
            no direction, so the greater of `links[i, j]` and `links[j, i]` counts. With links, rows
            with equal features are different rows, and `classes` are not evidence.

        Returns
        -------
        self
        """
        if y is None and self.classes is None:
            raise InputError("LSGCClassifier requires y to be passed, but the target y is None")
        rows = self._read_first(X)
        y = np.full(len(rows), -1) if y is None else y
        # Bad labels are refused before the slow part.
        labels = self._encode(y, len(rows), has_links=links is not None)
        return self._make_space(rows, links)._learn(*labels)

    def prepare(self, X: ArrayLike, links: Matrix | None = None) -> Self:
        """Do the part of `fit` that needs no labels. `relabel` does the rest."""
        return self._make_space(self._read_first(X), links)

    def relabel(self, y: ArrayLike) -> Self:
        """Fit to other labels of the same rows. This equals `fit`, but reuses the graph."""
        check_is_fitted(self, "space_")
        space = self.space_
        return self._learn(*self._encode(y, len(space.rows), has_links=space.network is not None))

    def estimate_for(self, rows: ArrayLike) -> Self:
        """Estimate `unseen_share_`, `confidence_` and `estimated_error_` for some fitted rows.

        `rows` is a mask, such as that of a new month's rows. A class that only they have is then
        not lost among all the others, whose confidence allows for no such class.
        """
        check_is_fitted(self)
        mask = np.asarray(rows)
        if mask.dtype != bool or mask.shape != self.labelled_.shape:
            raise InputError(f"rows must be a mask of {len(self.labelled_)} booleans")
        blank = mask & ~self.labelled_
        unseen = self._estimate_unseen(blank & ~self._follows_vote & ~self.uninformative_)
        self.confidence_ = np.where(self.labelled_, 1.0, self._best_chances * (1 - unseen))
        self.estimated_error_ = float(1 - self.confidence_[blank].mean()) if blank.any() else np.nan
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Scores of shape (rows, classes); for two classes, the second's less the first's."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: ArrayLike | Block | NewRows) -> Array:
        return softmax(self._scores(X), axis=1)

    def predict(self, X: ArrayLike | Block | NewRows) -> Array:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows that have a label."""
        known, labels = given_labels(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(self.predict(X)[known] == labels, weights=weights))

    @property
    def label_distributions_(self) -> Array:
        return softmax(self._fitted_logits + self._fitted_balance, axis=1)

    def _encode(
        self, y: ArrayLike, n_rows: int, has_links: bool
    ) -> tuple[Array, Array, Block | None]:
        """The classes, each row's index among them or -1, and the features of their names."""
        classes, class_index = encode_labels(y)
        check_consistent_length(range(n_rows), class_index)
        names = None
        if self.classes is not None:
            texts = descriptions(self.classes)
            if stray := [name for name in classes.tolist() if name not in texts]:
                raise InputError(f"the label {stray[0]!r} is not among the classes")
            every = np.array(sorted(texts), object if classes.dtype == object else None)
            if self.encoder_ is not None and self.encoder_.embeds_text and not has_links:
                names = self.encoder_.block_of_texts([texts[name] for name in every.tolist()])
                places = np.append(pd.Index(every).get_indexer(pd.Index(classes)), -1)
                classes, class_index = every, places[class_index]
        signed = classes.tolist() in ([1], ["1"], ["+1"]) and class_index.min() < 0
        hint = " (-1 means no label, so give classes -1 and +1 other names)" if signed else ""
        check_classes(n_rows, len(classes), hint)
        self._given_weights(classes)
        return classes, class_index, names

    def _given_weights(self, classes: Array) -> Array:
        if self.class_weight is None or self.class_weight == "balanced":
            return np.ones(len(classes))
        weights = compute_class_weight(self.class_weight, classes=classes, y=classes)
        if not np.all((weights > 0) & np.isfinite(weights)):
            raise InputError("each class_weight must be a finite number above zero")
        return weights

    @threads_by_blocks()
    def _learn(self, classes: Array, class_index: Array, names: Block | None) -> Self:
        self.classes_, self.labelled_ = classes, class_index >= 0
        space = self.space_
        space = space.whole if _is_a_class(space.outlying, class_index) else space
        self.outlying_, learnt = space.outlying, np.where(space.outlying, -1, class_index)
        self._space = space = space.distinct
        self._votes = votes = Votes.gather(space.rows.hashes, learnt, len(classes))
        labelled, balanced = space.rows[votes.rows], self.class_weight == "balanced"
        if names is not None:
            labelled, votes = labelled + space.place(names), votes.with_names()
        self._log_shares = votes.log_class_shares
        self._model = model = fit_committee(space, labelled, votes, balanced)
        self.steps_, self.walk_share_, self.homophily_ = model.steps, model.walk_share, 0.0
        self._balance = self._fitted_balance = model.balance + np.log(self._given_weights(classes))
        self._fitted_logits, self.far_, self.uninformative_ = self._judge(space.rows)
        final = model if space.network is None else self._use_links(balanced)
        self._transduce(class_index)
        self._validate(final, learnt)
        return self

    def _use_links(self, balanced: bool) -> LinkedCommittee:
        """Replace the fitted rows' logits, which are from their features alone."""
        space, votes = self._space, self._votes
        assert space.network is not None
        linked = LinkedCommittee(space, votes, self._model, self._fitted_logits, balanced)
        self._fitted_logits, self.homophily_ = linked.logits, linked.homophily
        self.uninformative_ &= space.network.degrees == 0
        self._fitted_logits[self.uninformative_] = self._log_shares
        self._fitted_logits[votes.rows] = _with_votes(linked.logits[votes.rows], votes.counts)
        # New rows have no links, and keep the balance that suits the features alone.
        self._fitted_balance = linked.balance + np.log(self._given_weights(self.classes_))
        if linked.homophily > _TELLING_HOMOPHILY:
            self.far_ &= space.network.degrees == 0
        return linked

    def _transduce(self, class_index: Array) -> None:
        blank = class_index < 0
        best = (self._fitted_logits + self._fitted_balance).argmax(axis=1)
        self._best_chances = softmax(self._fitted_logits, axis=1)[np.arange(len(best)), best]
        self._follows_vote = self._votes.find(self._space.rows.hashes) >= 0
        self.transduction_ = self.classes_[np.where(blank, best, class_index)]
        self.n_copies_ = int(np.sum(blank & self._follows_vote))
        self.estimate_for(blank)

    def _estimate_unseen(self, judged: Array) -> Array:
        """Each row's chance of a class without labels. It is 0 outside the mask `judged`."""
        rows, ordinary = self._space.rows, np.flatnonzero(judged & ~self.outlying_)
        distinct = ordinary[np.unique(rows.hashes[ordinary], return_index=True)[1]]
        self.unseen_share_ = 0.0
        if self.classes is None or len(self.classes_) < len(self.classes):
            self.unseen_share_ = unseen_share(
                self.far_[distinct],
                self.walk_share_,
                self._model.held_out_far,
                len(self._votes.rows),
            )
        if not self.unseen_share_:
            return np.zeros(len(rows))
        chances = unseen_chances(self.unseen_share_, self._model.reach(rows), distinct)
        return np.where(judged, chances, 0)

    def _validate(self, model: FeatureClassifier | LinkedCommittee, class_index: Array) -> None:
        votes = self._votes
        logits, linear, validated = (
            values[: len(votes.rows)]  # Names come after the labels.
            for values in (model.held_out, model.held_out_linear, model.validated)
        )
        counts = votes.counts * validated[:, None]
        self.validation_ = HeldOutErrors.measure(counts, logits + self._fitted_balance, linear)
        self.validation_error_ = self.validation_.error
        self.n_validated_ = self.validation_.n_labels
        self.suspects_, likelier = find_suspects(
            votes, logits, self._space.rows.hashes, class_index
        )
        self.likelier_ = self.classes_[likelier]

    def _judge(self, rows: PlacedRows) -> tuple[Array, Array, Array]:
        """The rows' logits, which rows are far from every label, and which are uninformative.

        The logits of a far row are halved, and an uninformative row gets the classes' shares.
        """
        logits, far = self._model.logits(rows), self._model.far(rows)
        doubt = (1 + far) * (1 + (rows.excess / _HALVING_EXCESS) ** 2)
        logits /= doubt[:, None]
        uninformative = self._model.uninformative(rows)
        logits[uninformative] = self._log_shares
        copy = self._votes.find(rows.hashes)
        seen = copy >= 0
        logits[seen] = _with_votes(logits[seen], self._votes.counts[copy[seen]])
        return logits, far & ~seen & ~uninformative, uninformative

    def _scores(self, X: ArrayLike | Block | NewRows) -> Array:
        check_is_fitted(self)
        new_rows = X if isinstance(X, NewRows) else NewRows(self._read(X))
        fitted, rows = new_rows.among(self._space)
        logits = self._fitted_logits[fitted]
        if rows is not None:
            logits[fitted < 0] = self._judge(rows)[0]
            _warn_if_strange(rows.excess, len(fitted))
            if self.homophily_ > _TELLING_HOMOPHILY:
                _warn_of_missing_links(len(rows), len(fitted))
        return logits + np.where(fitted[:, None] < 0, self._balance, self._fitted_balance)


def _with_votes(logits: Array, label_counts: Array) -> Array:
    """Where copies of a row have labels, they vote, and the experts count as one more label."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log(label_counts), log_softmax(logits, axis=1))


def _is_a_class(outlying: Array, class_index: Array) -> bool:
    """Whether most labels of some class are on outlying rows."""
    labelled = class_index >= 0
    on_outlying = np.bincount(class_index[labelled], weights=outlying[labelled])
    return bool(np.any(on_outlying > np.bincount(class_index[labelled]) / 2))


def _warn_if_strange(excess: Array, n_rows: int) -> None:
    n_strange = np.sum(excess > _STRANGE_EXCESS)
    if n_strange > _STRANGE_SHARE * n_rows:
        warnings.warn(
            f"{n_strange} of {n_rows} rows have a value far outside those of the fitted rows, and "
            "get a low confidence; is a column in other units?",
            stacklevel=4,
        )


def _warn_of_missing_links(n_unknown: int, n_rows: int) -> None:
    warnings.warn(
        f"{n_unknown} of {n_rows} rows are new, or have the features of several fitted rows, "
        "and are predicted without links; `transduction_` has the label of each fitted row",
        stacklevel=4,
    )
