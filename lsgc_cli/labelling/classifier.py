"""`LSGCClassifier`, the scikit-learn estimator for classes. Its model is in `classes`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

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
from lsgc_cli.labelling.classes.diagnosis import HeldOutErrors, find_suspects
from lsgc_cli.labelling.classes.feature_classifier import FeatureClassifier, fit_feature_classifier
from lsgc_cli.labelling.classes.labels import (
    Votes,
    check_classes,
    descriptions,
    encode_labels,
    given_labels,
)
from lsgc_cli.labelling.classes.linked import LinkedCommittee
from lsgc_cli.labelling.classes.unseen import unseen_posterior, unseen_share
from lsgc_cli.labelling.representation.estimator import SpaceEstimator
from lsgc_cli.labelling.representation.space import NewRows, PlacedRows
from lsgc_cli.numerics.compute import threads_by_slices

__all__ = ["VERSION", "LSGCClassifier", "check_classes"]

VERSION = 6
"""Raise this whenever the predictions change, so that stored `auto` columns are computed again."""

# No tuning is on record for the following thresholds.
_FAR_TEMPERATURE = 2
"""The logits of a row that is far from every label are divided by this."""
_HALVING_EXCESS = 0.25
"""A row's logits are halved if it lies this share of a column's range outside the fitted rows."""
_OUT_OF_RANGE_EXCESS = 0.5
"""A new row is out of range if it lies over this share of a column's range outside them."""
_MAX_OUT_OF_RANGE_SHARE = 0.25
"""`predict` warns if a greater share of its rows are out of range."""
_INFORMATIVE_HOMOPHILY = 0.25
"""Above this homophily, the links count as informative. A row with a link is then never far, and
`predict` warns of rows that it must predict without links."""


class _Labels(NamedTuple):
    """Labels that have been checked and encoded."""

    classes: Array
    class_index: Array
    """Each row's index among the classes, or -1 if it has no label."""
    names: Block | None
    """The features of each class's name, if the names count as evidence."""


class LSGCClassifier(ClassifierMixin, SpaceEstimator):
    """A semi-supervised classifier that needs no tuning.

    Pass all rows to `fit`, with or without a label. X is an array, a sparse matrix, a list of
    texts, or a DataFrame with columns of any kind. In y, a row without a label has -1, None, NaN,
    `pd.NA` or "". The filled-in labels are then in `transduction_`, and `predict` takes new rows.

    The classifier codes every row on its nearest atoms, and spreads the codes by random walks of
    several lengths. It fits an expert to each length, and some experts that use no walk. Their
    weights depend on how cleanly the walks separate the classes, and on how well each expert
    predicts held-out labels. docs/models.md gives the equations.

    If the rows are the nodes of a graph, pass its `links` to `fit`. The links count as far as
    linked rows turn out to share their classes.

    Parameters
    ----------
    n_atoms : int or None, default None
        The number of atoms, from 2 to 8192. None takes three quarters of the rows, up to 8192.
    random_state : int, RandomState or None, default None
        Seeds the choice of atoms, and the samples of rows. Pass an int for repeatable results.
    class_weight : "balanced", dict or None, default None
        With "balanced", each class's recall counts alike, however rare the class is. A dict maps
        each class to a positive factor for its probability.
    classes : list, dict or None, default None
        All the classes that there are, or a dict from each class to a short description. Any other
        label is refused. With `embed` and a column of text, the names or descriptions count as
        evidence, and no label is needed. Otherwise a class without a label is left out of
        `classes_`.
    embed : str or None, default None
        A pretrained model for the text or the pictures, as for `TableEncoder`.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes that can be predicted, in sorted order.
    labelled_ : boolean array of shape (rows,)
        Which of the fitted rows were given a label.
    transduction_ : array of shape (rows,)
        The given label of each fitted row, or else the guess for it.
    confidence_ : array of shape (rows,)
        The probability that each entry of `transduction_` is right, or 1 if it was given. If
        `unseen_share_` is above 0, this allows for a class without labels, and so is lower than
        the probability from `predict_proba`.
    label_distributions_ : array of shape (rows, classes)
        What `predict_proba` gives for the fitted rows. It allows for no class outside `classes_`.
    estimated_error_ : float
        The expected share of wrong guesses among the rows without a label, which is 1 less their
        mean confidence. It is NaN if every row has a label.
    validation_error_ : float
        The cross-validated share of errors among the labels. A class's only label cannot be
        validated, so this is NaN with one label per class.
    n_validated_ : int
        The number of labels that `validation_error_` is measured on.
    validation_ : HeldOutErrors
        The details of that validation: each class's `recall`, the `confusion` matrix, and the
        errors of two baselines, `linear_error` and `majority_error`.
    suspects_ : array of shape (suspects,)
        The positions of the given labels that the other labels contradict, worst first.
    likelier_ : array of shape (suspects,)
        For each suspect, the class that the other labels point to.
    far_ : boolean array of shape (rows,)
        The rows that lie far from every label. If many do, a class may have no label yet.
    unseen_share_ : float
        The estimated share of the rows without a label that are of a class without labels. It is 0
        unless unusually many rows are far. It is also 0 if `classes` is given and all of those are
        in `classes_`.
    uninformative_ : boolean array of shape (rows,)
        The rows that give nothing to go on. Either no feature is present, as in an empty text, or
        the row has nothing in common with any labelled row, even by way of other rows. Such a row's
        probabilities are the classes' shares of the labels, in `predict_proba` too. `class_weight`
        applies on top of that, and labels on the row's copies still vote. A row of zeros among
        ordinary numbers is not marked, and neither is a row that has links.
    outlying_ : boolean array of shape (rows,)
        The rows that are out of all scale with the rest, and so were not learnt from.
    n_copies_ : int
        How many rows without a label are copies of a labelled row, and so follow its labels.
    steps_ : int
        The length of the walk that has the largest weight.
    walk_share_ : float
        The walks' share of all experts' weight. It is low where the walk does not help.
    homophily_ : float
        The estimated share of the given links that join two rows because they are of one class. It
        is at most 0.8, and 0 without links. Near 0, the links are no better than random ones.
    encoder_ : TableEncoder or None
        The encoder that turned X into numbers, or None if X was all finite numbers already.
    space_ : Space
        The features, the atoms and their graph, which were learnt without labels.
    n_features_in_ : int
        The number of columns in X.

    Examples
    --------
    Label the first 50 of 1797 handwritten digits, and fill in the rest.

    >>> import numpy as np
    >>> from sklearn.datasets import load_digits
    >>> from lsgc_cli import LSGCClassifier
    >>> X, truth = load_digits(return_X_y=True)
    >>> y = np.full(len(X), -1)
    >>> y[:50] = truth[:50]
    >>> model = LSGCClassifier(random_state=0).fit(X, y)
    >>> model.transduction_[50:55].tolist()
    [2, 2, 7, 8, 2]
    >>> bool(np.mean(model.transduction_ == truth) > 0.85)
    True

    Label the ten rows of least confidence as well. `relabel` reuses the graph.

    >>> unsure = np.argsort(model.confidence_)[:10]
    >>> y[unsure] = truth[unsure]
    >>> int(model.relabel(y).labelled_.sum())
    60
    >>> model.predict_proba(X[:3]).shape
    (3, 10)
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
        X : array, sparse matrix, list of str or DataFrame of shape (rows, columns)
        y : array of shape (rows,), or None
            Each row's class, or a blank such as -1. None means no labels, and needs `classes`.
        links : sparse matrix or array of shape (rows, rows), default None
            The weights of the links between rows, such as citations, in the order of X. A link has
            no direction, so the greater of `links[i, j]` and `links[j, i]` counts. With links, rows
            with equal features are different rows, and the names in `classes` are not evidence.

        Returns
        -------
        self
        """
        if y is None and self.classes is None:
            raise InputError("LSGCClassifier requires y to be passed, but the target y is None")
        rows = self._start_fit(X)
        if y is None:
            y = np.full(len(rows), -1)
        # Bad labels are refused before the slow part.
        labels = self._read_labels(y, len(rows), has_links=links is not None)
        return self._make_space(rows, links)._learn(labels)

    def prepare(self, X: ArrayLike, links: Matrix | None = None) -> Self:
        """Do the part of `fit` that needs no labels. `relabel` does the rest.

        Parameters
        ----------
        X, links
            As for `fit`.

        Returns
        -------
        self
            The estimator, which now has `space_` and `encoder_` but cannot predict yet.
        """
        return self._make_space(self._start_fit(X), links)

    def relabel(self, y: ArrayLike) -> Self:
        """Fit to other labels of the same rows. The result equals `fit`, but the graph is reused.

        Parameters
        ----------
        y : array of shape (rows,)
            All labels of the rows that were passed to `fit` or `prepare`, with blanks as for `fit`.

        Returns
        -------
        self
        """
        check_is_fitted(self, "space_")
        has_links = self.space_.network is not None
        return self._learn(self._read_labels(y, len(self.space_.rows), has_links))

    def estimate_for(self, rows: ArrayLike) -> Self:
        """Estimate `unseen_share_`, `confidence_` and `estimated_error_` for some fitted rows.

        A class that only these rows have is then not lost among all the others. The confidence of
        the other rows allows for no unseen class.

        Parameters
        ----------
        rows : boolean array of shape (rows,)
            A mask of the fitted rows, such as those of a new month.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        mask = np.asarray(rows)
        if mask.dtype != bool or mask.shape != self.labelled_.shape:
            raise InputError(f"rows must be a mask of {len(self.labelled_)} booleans")
        is_guessed = mask & ~self.labelled_
        unseen = self._estimate_unseen(is_guessed & ~self._has_votes & ~self.uninformative_)
        self.confidence_ = np.where(self.labelled_, 1.0, self._guess_probabilities * (1 - unseen))
        if is_guessed.any():
            self.estimated_error_ = float(1 - self.confidence_[is_guessed].mean())
        else:
            self.estimated_error_ = np.nan
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the logits, whose softmax is `predict_proba`.

        Parameters
        ----------
        X : array, sparse matrix, list of str or DataFrame of shape (rows, columns)
            Fitted rows or new ones, with the columns that `fit` had.

        Returns
        -------
        logits : array of shape (rows, classes), or (rows,) for two classes
            For two classes, this is the second class's logit less the first's.
        """
        logits = self._predict_logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict_proba(self, X: ArrayLike | Block | NewRows) -> Array:
        """Return the probability of each class. Unlike `confidence_`, it allows for no other class.

        Parameters
        ----------
        X : array, sparse matrix, list of str or DataFrame of shape (rows, columns)
            Fitted rows or new ones, with the columns that `fit` had.

        Returns
        -------
        probabilities : array of shape (rows, classes)
            The columns are in the order of `classes_`, and each row sums to 1.
        """
        return softmax(self._predict_logits(X), axis=1)

    def predict(self, X: ArrayLike | Block | NewRows) -> Array:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : array, sparse matrix, list of str or DataFrame of shape (rows, columns)
            Fitted rows or new ones, with the columns that `fit` had.

        Returns
        -------
        guesses : array of shape (rows,)
        """
        best = self._predict_logits(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of `predict` on the rows that have a label.

        Parameters
        ----------
        X : array, sparse matrix, list of str or DataFrame of shape (rows, columns)
        y : array of shape (rows,)
            The true classes. Rows with a blank, as in `fit`, are left out.
        sample_weight : array of shape (rows,), default None

        Returns
        -------
        accuracy : float
            The weighted share of right guesses, from 0 to 1.
        """
        has_label, labels = given_labels(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)[has_label]
        return float(np.average(self.predict(X)[has_label] == labels, weights=weights))

    @property
    def label_distributions_(self) -> Array:
        """The fitted rows' probabilities, with shape (rows, classes)."""
        return softmax(self._fitted_logits + self._fitted_offsets, axis=1)

    def _read_labels(self, y: ArrayLike, n_rows: int, has_links: bool) -> _Labels:
        """Encode y, and raise an error if it does not suit the rows or the parameters."""
        classes, class_index = encode_labels(y)
        check_consistent_length(range(n_rows), class_index)
        labels = _Labels(classes, class_index, names=None)
        if self.classes is not None:
            labels = self._with_named_classes(labels, descriptions(self.classes), has_links)
        check_classes(n_rows, len(labels.classes), _hint_for_signed_labels(labels))
        self._class_weights(labels.classes)  # This raises an error if `class_weight` is invalid.
        return labels

    def _with_named_classes(
        self, labels: _Labels, texts: dict[Any, str], has_links: bool
    ) -> _Labels:
        """Check the labels against the named classes, and add those if their texts are evidence."""
        unknown = [name for name in labels.classes.tolist() if name not in texts]
        if unknown:
            raise InputError(f"the label {unknown[0]!r} is not among the classes")
        all_classes = np.array(sorted(texts), object if labels.classes.dtype == object else None)
        if self.encoder_ is None or not self.encoder_.embeds_text or has_links:
            return labels
        names = self.encoder_.block_of_texts([texts[name] for name in all_classes.tolist()])
        positions = pd.Index(all_classes).get_indexer(pd.Index(labels.classes))
        # A row without a label has the index -1, and so picks the -1 that is appended here.
        class_index = np.append(positions, -1)[labels.class_index]
        return _Labels(all_classes, class_index, names)

    def _class_weights(self, classes: Array) -> Array:
        """Return each class's factor from a `class_weight` dict, or ones if it is no dict."""
        if self.class_weight is None or self.class_weight == "balanced":
            return np.ones(len(classes))
        weights = compute_class_weight(self.class_weight, classes=classes, y=classes)
        if not np.all((weights > 0) & np.isfinite(weights)):
            raise InputError("each class_weight must be a finite number above zero")
        return weights

    @threads_by_slices()
    def _learn(self, labels: _Labels) -> Self:
        """Fit the model to the labels, and set every fitted attribute that depends on them."""
        self.classes_ = labels.classes
        self.labelled_ = labels.class_index >= 0
        self._choose_space(labels.class_index)
        learnt_index = np.where(self.outlying_, -1, labels.class_index)
        self._votes = Votes.gather(self._space.rows.hashes, learnt_index, len(self.classes_))
        self._fit_features(labels.names)
        final_model = self._model if self._space.network is None else self._fit_links()
        self._transduce(labels.class_index)
        self._validate(final_model, learnt_index)
        return self

    def _choose_space(self, class_index: Array) -> None:
        """Set `_space`, the variant of `space_` that the model is fitted on, and `outlying_`."""
        space = self.space_
        if _outliers_are_a_class(space.set_aside, class_index):
            space = space.whole
        # This is read before `distinct`, whose own `set_aside` also marks copies and empty rows.
        self.outlying_ = space.set_aside
        self._space = space.distinct

    def _fit_features(self, names: Block | None) -> None:
        """Fit the classifier on the features alone, and predict the fitted rows with it."""
        space, votes = self._space, self._votes
        labelled = space.rows[votes.rows]
        if names is not None:
            labelled = labelled + space.place(names)
            votes = votes.with_names()
        self._log_class_shares = votes.log_class_shares
        self._model = fit_feature_classifier(
            space, labelled, votes, balanced=self.class_weight == "balanced"
        )
        self.steps_ = self._model.steps
        self.walk_share_ = self._model.walk_share
        self.homophily_ = 0.0
        # The offsets apply `class_weight`. They are kept apart from the logits, because they
        # change which class is guessed, but not the probability that a given guess is right.
        self._new_row_offsets = self._model.balance + np.log(self._class_weights(self.classes_))
        self._fitted_offsets = self._new_row_offsets
        self._fitted_logits, self.far_, self.uninformative_ = self._predict_by_features(space.rows)

    def _fit_links(self) -> LinkedCommittee:
        """Replace the fitted rows' results by ones that use the links. New rows have no links."""
        space, votes = self._space, self._votes
        assert space.network is not None
        balanced = self.class_weight == "balanced"
        linked = LinkedCommittee(space, votes, self._model, self._fitted_logits, balanced)
        self.homophily_ = linked.homophily
        has_no_link = space.network.degrees == 0
        self.uninformative_ &= has_no_link
        if linked.homophily > _INFORMATIVE_HOMOPHILY:
            self.far_ &= has_no_link
        logits = linked.logits
        logits[self.uninformative_] = self._log_class_shares
        logits[votes.rows] = _add_votes(logits[votes.rows], votes.counts)
        self._fitted_logits = logits
        self._fitted_offsets = linked.balance + np.log(self._class_weights(self.classes_))
        return linked

    def _transduce(self, class_index: Array) -> None:
        """Fill in the rows without a label, and estimate how far those guesses can be trusted."""
        is_guessed = class_index < 0
        guesses = (self._fitted_logits + self._fitted_offsets).argmax(axis=1)
        probabilities = softmax(self._fitted_logits, axis=1)
        self._guess_probabilities = probabilities[np.arange(len(guesses)), guesses]
        self._has_votes = self._votes.find(self._space.rows.hashes) >= 0
        self.transduction_ = self.classes_[np.where(is_guessed, guesses, class_index)]
        self.n_copies_ = int(np.sum(is_guessed & self._has_votes))
        self.estimate_for(is_guessed)

    def _estimate_unseen(self, may_be_unseen: Array) -> Array:
        """Set `unseen_share_` from the rows in a mask, and return each row's posterior for it.

        The posterior is the probability of a class without labels. It is 0 outside the mask.
        """
        rows = self._space.rows
        # The share is estimated without the outliers, and with each distinct row counted once.
        ordinary = np.flatnonzero(may_be_unseen & ~self.outlying_)
        _, first_copies = np.unique(rows.hashes[ordinary], return_index=True)
        counted = ordinary[first_copies]
        self.unseen_share_ = 0.0
        if self.classes is None or len(self.classes_) < len(self.classes):
            self.unseen_share_ = unseen_share(
                self.far_[counted],
                self.walk_share_,
                self._model.held_out_far,
                n_labelled=len(self._votes.rows),
            )
        if self.unseen_share_ == 0:
            return np.zeros(len(rows))
        posterior = unseen_posterior(self.unseen_share_, self._model.reach(rows), counted)
        return np.where(may_be_unseen, posterior, 0)

    def _validate(self, model: FeatureClassifier | LinkedCommittee, class_index: Array) -> None:
        """Set the validated error and the suspects, from the model's held-out logits."""
        votes = self._votes
        # The model's arrays may end with the classes' names, which are not validated.
        without_names = slice(len(votes.rows))
        held_out = model.held_out[without_names]
        self.validation_ = HeldOutErrors.measure(
            np.where(model.validated[without_names, None], votes.counts, 0),
            held_out + self._fitted_offsets,
            model.held_out_linear[without_names],
        )
        self.validation_error_ = self.validation_.error
        self.n_validated_ = self.validation_.n_labels
        hashes = self._space.rows.hashes
        self.suspects_, likelier = find_suspects(votes, held_out, hashes, class_index)
        self.likelier_ = self.classes_[likelier]

    def _predict_by_features(self, rows: PlacedRows) -> tuple[Array, Array, Array]:
        """Return the rows' logits without links, and masks of the far and the uninformative rows.

        The model's logits are flattened for a row that is far from every label, or outside the
        fitted values. An uninformative row gets the classes' shares. Where a row is a copy of
        labelled ones, their labels vote.
        """
        logits = self._model.logits(rows)
        is_far = self._model.far(rows)
        far_temperature = np.where(is_far, _FAR_TEMPERATURE, 1)
        excess_temperature = 1 + (rows.excess / _HALVING_EXCESS) ** 2
        logits /= (far_temperature * excess_temperature)[:, None]

        is_uninformative = self._model.uninformative(rows)
        logits[is_uninformative] = self._log_class_shares

        in_votes = self._votes.find(rows.hashes)
        has_votes = in_votes >= 0
        logits[has_votes] = _add_votes(logits[has_votes], self._votes.counts[in_votes[has_votes]])
        return logits, is_far & ~has_votes & ~is_uninformative, is_uninformative

    def _predict_logits(self, X: ArrayLike | Block | NewRows) -> Array:
        """Return the final logits of any rows. A copy of a fitted row gets that row's logits."""
        check_is_fitted(self)
        rows = X if isinstance(X, NewRows) else NewRows(self._read(X))
        fitted_positions, new_rows = rows.locate_in(self._space)
        is_new = fitted_positions < 0
        logits = self._fitted_logits[fitted_positions]
        if new_rows is not None:
            logits[is_new] = self._predict_by_features(new_rows)[0]
            _warn_if_out_of_range(new_rows.excess, len(rows))
            if self.homophily_ > _INFORMATIVE_HOMOPHILY:
                _warn_of_missing_links(len(new_rows), len(rows))
        return logits + np.where(is_new[:, None], self._new_row_offsets, self._fitted_offsets)


def _add_votes(logits: Array, label_counts: Array) -> Array:
    """Return log(label_counts + softmax(logits)), in which the model counts as one more label."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log(label_counts), log_softmax(logits, axis=1))


def _outliers_are_a_class(outlying: Array, class_index: Array) -> bool:
    """Return whether over half of the labels of some class are on outlying rows."""
    labelled = class_index >= 0
    on_outlying = np.bincount(class_index[labelled], weights=outlying[labelled])
    return bool(np.any(on_outlying > np.bincount(class_index[labelled]) / 2))


def _hint_for_signed_labels(labels: _Labels) -> str:
    """Return a hint for an error message if the user seems to have meant -1 as a class."""
    has_only_plus_one = labels.classes.tolist() in ([1], ["1"], ["+1"])
    if has_only_plus_one and labels.class_index.min() < 0:
        return " (-1 means no label, so give classes -1 and +1 other names)"
    return ""


def _warn_if_out_of_range(excess: Array, n_rows: int) -> None:
    n_out_of_range = np.sum(excess > _OUT_OF_RANGE_EXCESS)
    if n_out_of_range > _MAX_OUT_OF_RANGE_SHARE * n_rows:
        warnings.warn(
            f"{n_out_of_range} of {n_rows} rows have a value far outside those of the fitted rows, "
            "and get a low confidence; is a column in other units?",
            stacklevel=4,
        )


def _warn_of_missing_links(n_new: int, n_rows: int) -> None:
    warnings.warn(
        f"{n_new} of {n_rows} rows are new, or have the features of several fitted rows, "
        "and are predicted without links; `transduction_` has the label of each fitted row",
        stacklevel=4,
    )
