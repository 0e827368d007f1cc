"""The few-label classifier."""

import warnings
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, compute_class_weight
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import MAX_ATOMS
from lsgc_cli.encoding import TableEncoder
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.committee import Committee
from lsgc_cli.labelling.diagnosis import Validation, find_suspects
from lsgc_cli.labelling.labels import Votes, check_classes, encode_labels, given_labels
from lsgc_cli.labelling.space import Rows, Space, hash_rows
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.rows import dense
from lsgc_cli.numerics.sampling import generator

__all__ = ["VERSION", "LSGCClassifier", "check_classes"]

VERSION = 3
"""Raise this whenever the predictions change, so that stored `auto` columns are computed again."""
_HALVING_EXCESS = 0.25
"""A row's logits are halved if it lies this share of a column's range outside the fitted rows."""
_STRANGE_EXCESS = 0.5
_STRANGE_SHARE = 0.25
"""`predict` warns if a greater share of its rows lie over `_STRANGE_EXCESS` outside."""


class LSGCClassifier(ClassifierMixin, BaseEstimator):
    """A semi-supervised classifier that needs no tuning.

    X is an array, a sparse matrix, or a DataFrame with columns of any kind. In y, a row without a
    label has -1, None, NaN, `pd.NA` or "".

    It codes every row on many atoms and walks the codes for several lengths. A classifier on each
    length, and some that use no walk, are weighed by how cleanly the walks part the classes, and
    by how well each predicts labels that it has not seen.

    Parameters
    ----------
    n_atoms : int or None
        None takes three quarters of the rows, and at most 8192.
    random_state : int, RandomState or None
    class_weight : "balanced", dict or None
        With "balanced", each class's recall counts alike, however rare the class. A dict has a
        factor for each class's probability.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    labelled_ : boolean array of shape (rows,)
        Which of the fitted rows were given a label.
    transduction_ : array of shape (rows,)
        The given label of each fitted row, or else the predicted one.
    confidence_ : array of shape (rows,)
        The probability of each label in `transduction_`; 1 if it was given.
    label_distributions_ : array of shape (rows, classes)
        What `predict_proba` gives for the fitted rows.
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
    outlying_ : boolean array of shape (rows,)
        The rows that are out of all scale with the rest, and so were not learnt from.
    n_copies_ : int
        How many rows without a label are copies of a labelled row, and so follow its labels.
    steps_ : int
        The length of walk that counts most.
    walk_share_ : float
        The walks' share of the weight. It is low where the walk does not help.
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
    ) -> None:
        self.n_atoms = n_atoms
        self.random_state = random_state
        self.class_weight = class_weight

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from all rows of X, of shape (rows, features), and the labels that y has."""
        if y is None:
            raise InputError("LSGCClassifier requires y to be passed, but the target y is None")
        rows = self._read_first(X)
        labels = self._encode(y, rows.shape[0])  # Refuses bad labels before the slow part.
        self.space_ = Space(rows, self.n_atoms, generator(self.random_state))
        return self._learn(*labels)

    def prepare(self, X: ArrayLike) -> Self:
        """Do the part of `fit` that needs no labels. `relabel` does the rest."""
        self.space_ = Space(self._read_first(X), self.n_atoms, generator(self.random_state))
        return self

    def relabel(self, y: ArrayLike) -> Self:
        """Fit to other labels of the same rows. This equals `fit`, but reuses the graph."""
        check_is_fitted(self, "space_")
        return self._learn(*self._encode(y, len(self.space_.rows)))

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

    @property
    def label_distributions_(self) -> Array:
        return softmax(self._fitted_logits + self._balance, axis=1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_committee")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read_first(self, X: Any) -> Matrix:
        """Check the rows to be fitted, and forget the labels of any earlier ones."""
        if self.n_atoms is not None:
            check_count(self.n_atoms, "n_atoms", least=2, most=MAX_ATOMS)
        if self.__sklearn_is_fitted__():
            del self._committee
        X = _as_table(X)
        self.encoder_ = TableEncoder().fit(X) if _needs_encoding(X) else None
        return self._read(X, reset=True)

    def _read(self, X: Any, reset: bool) -> Matrix:
        if self.encoder_ is not None:
            validate_data(self, X := _as_table(X), reset=reset, skip_check_array=True)
            return np.asarray(self.encoder_.transform(X))
        has_gaps = isinstance(X, pd.DataFrame) and X.isna().to_numpy().any()
        rows = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            ensure_min_samples=1 + reset,
            ensure_all_finite="allow-nan" if has_gaps else True,
        )
        return _fill_gaps(dense(rows), self.space_.rows.raw) if has_gaps else rows

    def _encode(self, y: ArrayLike, n_rows: int) -> tuple[Array, Array]:
        classes, class_index = encode_labels(y)
        check_consistent_length(range(n_rows), class_index)
        signed = classes.tolist() in ([1], ["1"], ["+1"]) and class_index.min() < 0
        hint = " (-1 means no label, so give classes -1 and +1 other names)" if signed else ""
        check_classes(n_rows, len(classes), hint)
        self._given_weights(classes)
        return classes, class_index

    def _given_weights(self, classes: Array) -> Array:
        if self.class_weight is None or self.class_weight == "balanced":
            return np.ones(len(classes))
        weights = compute_class_weight(self.class_weight, classes=classes, y=classes)
        if not np.all((weights > 0) & np.isfinite(weights)):
            raise InputError("each class_weight must be a finite number above zero")
        return weights

    def _learn(self, classes: Array, class_index: Array) -> Self:
        self.classes_, self.labelled_ = classes, class_index >= 0
        space = self.space_
        self._space = space = space.whole if _is_a_class(space.outlying, class_index) else space
        self.outlying_, learnt = space.outlying, np.where(space.outlying, -1, class_index)
        self._votes = Votes.gather(space.rows.patterns, learnt)
        self._committee = committee = Committee(space, self._votes, self.class_weight == "balanced")
        self._balance = committee.balance + np.log(self._given_weights(classes))
        self.steps_, self.walk_share_ = committee.steps, committee.walk_share
        self._transduce(class_index)
        self._validate(learnt)
        return self

    def _transduce(self, class_index: Array) -> None:
        rows, blank = self._space.rows, class_index < 0
        self._fitted_logits, self.far_ = self._judge(rows)
        best = (self._fitted_logits + self._balance).argmax(axis=1)
        chances = softmax(self._fitted_logits, axis=1)[np.arange(len(best)), best]
        self.transduction_ = self.classes_[np.where(blank, best, class_index)]
        self.confidence_ = np.where(blank, chances.astype(float), 1.0)
        self.estimated_error_ = float(1 - self.confidence_[blank].mean()) if blank.any() else np.nan
        self.n_copies_ = int(np.sum(self._votes.find(rows.patterns[blank]) >= 0))

    def _validate(self, class_index: Array) -> None:
        votes, logits = self._votes, self._committee.held_out
        counts = votes.counts * self._committee.validated[:, None]
        linear = self._committee.held_out_linear
        self.validation_ = Validation.measure(counts, logits + self._balance, linear)
        self.validation_error_ = self.validation_.error
        self.n_validated_ = self.validation_.n_labels
        self.suspects_, likelier = find_suspects(
            votes, logits, self._space.rows.patterns, class_index
        )
        self.likelier_ = self.classes_[likelier]

    def _judge(self, rows: Rows) -> tuple[Array, Array]:
        """The rows' logits, and which rows are far from every label, which halves theirs."""
        logits, far = self._committee.logits(rows), self._committee.far(rows)
        doubt = (1 + far) * (1 + (rows.excess / _HALVING_EXCESS) ** 2)
        logits /= doubt[:, None]
        # Where copies of a row have labels, they vote, and the experts count as one more label.
        copy = self._votes.find(rows.patterns)
        seen = copy >= 0
        with np.errstate(divide="ignore"):
            votes = np.log(self._votes.counts[copy[seen]])
        logits[seen] = np.logaddexp(votes, log_softmax(logits[seen], axis=1))
        return logits, far & ~seen

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        X = self._read(X, reset=False)
        fitted = self._space.find(hash_rows(X))
        logits, new = self._fitted_logits[fitted], np.flatnonzero(fitted < 0)
        if len(new):
            rows = self._space.place(X[new] if len(new) < len(fitted) else X)
            logits[new] = self._judge(rows)[0]
            _warn_if_strange(rows.excess, len(fitted))
        return logits + self._balance


def _as_table(X: Any) -> Any:
    """A Series or a list of texts as a table of one column, and anything else as it is."""
    is_column = isinstance(X, list | tuple | pd.Series) or getattr(X, "ndim", 0) == 1
    if is_column and pd.api.types.infer_dtype(X) == "string":
        return pd.DataFrame({"text": list(X)})
    return X


def _needs_encoding(X: Any) -> bool:
    if not isinstance(X, pd.DataFrame):
        return False
    try:
        return any(dtype.kind in "mM" for dtype in X.dtypes) or not all(
            np.isfinite(column.to_numpy(float)).all() for _, column in X.items()
        )
    except (TypeError, ValueError):
        return True


def _fill_gaps(X: Array, fitted: Matrix) -> Array:
    """X with each NaN replaced by its column's median in the fitted rows, as the encoder would."""
    gaps, medians = np.isnan(X), np.zeros(X.shape[1], X.dtype)
    for column in np.flatnonzero(gaps.any(axis=0)):
        medians[column] = np.median(dense(fitted[:, column]).astype(float))
    return np.where(gaps, medians, X)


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
