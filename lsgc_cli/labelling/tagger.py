"""`LSGCTagger`, which gives each row any number of tags. Its model is in `tags`."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.classes.labels import descriptions
from lsgc_cli.labelling.representation.estimator import SpaceEstimator
from lsgc_cli.labelling.representation.overlap import Overlap
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.labelling.tags.kernels import KernelSet
from lsgc_cli.labelling.tags.labels import TagLabels
from lsgc_cli.labelling.tags.scores import TagScores, best_threshold, smoothed_shares
from lsgc_cli.labelling.tags.validation import SetConfidence, TagValidation, find_suspects
from lsgc_cli.numerics.compute import map_slices, threads_by_slices
from lsgc_cli.numerics.rows import stack_rows

# These were set by judgement.
_MAX_SAMPLE_ROWS = 1000
"""The threshold, and the standard deviation of a tag's scores, come from at most this many rows."""
_SLICE_ROWS = 2048
"""Probabilities are computed for at most this many rows at a time, which bounds the memory."""
_HALVING_EXCESS = 0.25
"""A row that lies this share of a column's range outside the fitted rows gets half of each
probability from the model, and half from the tag's share of the labels."""


class LSGCTagger(SpaceEstimator):
    """A multi-label classifier for few labels that needs no tuning.

    It gives each row any number of tags. Fit it to all rows, with or without a label. One kernel
    ridge regression predicts all tags, from the rows' features, their walked codes and, for text,
    their runs of characters. docs/models.md gives the equations under "Tags".

    Tags are returned in the form in which `fit` got them: lists, or a matrix of 0 and 1. There can
    be up to 500 tags. Unless the tags' names are evidence (see `classes`), a tag that is on no
    labelled row is never given, and one that is on all of them always is.

    Parameters
    ----------
    embed : str or None, default None
        The name of a pretrained model for the text or the pictures, as for `TableEncoder`.
    random_state : int, RandomState or None, default None
        The seed of the graph. Pass an int for repeatable results.
    classes : list, dict or None, default None
        All the tags that there are, or a dict from each tag to a short description. Any other tag
        is refused. With `embed` and a column of text, each name or description counts as one more
        labelled row, so that no label is needed. With None, the tags are those that y has.
    n_atoms : int or None, default None
        The number of atoms. None takes three quarters of the rows, and at most 8192.

    Attributes
    ----------
    classes_ : array of shape (tags,)
        The tags, in the order of the columns of every array that has one for each tag.
    labelled_ : boolean array of shape (rows,)
        Which of the fitted rows were given a label.
    transduction_ : list of lists, or array of shape (rows, tags)
        The given tags of each fitted row, or else the predicted ones.
    label_distributions_ : array of shape (rows, tags)
        The probabilities that `predict_proba` gives for the fitted rows.
    threshold_ : float
        A tag is given if its probability is at least this. The threshold maximises the expected
        micro F1, and so is below 0.5.
    confidence_ : array of shape (rows,)
        The probability that a row's whole set in `transduction_` is right. It is 1 for a given set.
    estimated_error_ : float
        The expected share of sets that are not wholly right, among the rows without a label. It is
        NaN if every row has a label.
    validation_ : TagValidation
        The results on labelled rows that were left out one by one: the `error`, the micro `f1`,
        and each tag's `precision` and `recall`.
    suspects_ : array of shape (suspects,)
        The positions of given labels that the other labels contradict, worst first.
    likelier_ : list of lists, or array of shape (suspects, tags)
        For each suspect, the tags that the other labels point to.
    uninformative_ : boolean array of shape (rows,)
        The rows that are empty, or have nothing in common with any labelled row. Their
        probabilities are the tags' shares of the labels.
    encoder_ : TableEncoder or None
        The encoder that turned X into numbers, or None if X needed none.
    space_ : Space
        The features and the graph, which are learnt without labels.

    Examples
    --------
    The fifth text has no tag, and the last has no label:

    >>> from lsgc_cli import LSGCTagger
    >>> texts = ["high price", "the price!", "long wait", "the wait!", "fine", "price and wait"]
    >>> y = [["price"], ["price"], ["wait"], ["wait"], [], None]
    >>> model = LSGCTagger(random_state=0).fit(texts, y)
    >>> model.transduction_[-1]
    ['price', 'wait']
    >>> model.predict(["what a wait"])
    [['wait']]
    """

    _reads_texts = True

    def __init__(
        self,
        embed: str | None = None,
        random_state: Seed = None,
        classes: Sequence[Any] | Mapping[Any, str] | None = None,
        n_atoms: int | None = None,
    ) -> None:
        self.embed = embed
        self.random_state = random_state
        self.classes = classes
        self.n_atoms = n_atoms

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Learn from all rows of X, and from the labels that y has.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
            A DataFrame may have columns of any kind.
        y : list of length rows, or matrix of shape (rows, tags), or None
            A list has a list of tags for each row: `[]` says that no tag applies, and None that
            the row has no label. A matrix holds 0 and 1, and a row without a label is all -1.
            y itself may be None if the names in `classes` are evidence.

        Returns
        -------
        self
        """
        if y is None and self.classes is None:
            raise InputError("LSGCTagger requires y to be passed, but the target y is None")
        rows = self._start_fit(X)
        if y is None:
            y = [None] * len(rows)
        labels = self._read_labels(y, len(rows))  # Bad labels are refused before the slow part.
        return self._make_space(rows)._learn(labels)

    def relabel(self, y: Any) -> Self:
        """Fit to other labels of the same rows. This equals `fit`, but reuses the graph.

        Parameters
        ----------
        y : list of length rows, or matrix of shape (rows, tags)
            The labels, as for `fit`, of the rows that were given to `fit` or `prepare`.

        Returns
        -------
        self
        """
        check_is_fitted(self, "space_")
        return self._learn(self._read_labels(y, len(self.space_.rows)))

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability that each row has each tag.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
            Rows with the same columns as the fitted ones.

        Returns
        -------
        array of shape (rows, tags)
            The columns are in the order of `classes_`. A row need not sum to 1.
        """
        probabilities, _ = self._predict_new(X)
        return probabilities

    def predict(self, X: ArrayLike) -> Any:
        """Predict the tags of each row.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
            Rows with the same columns as the fitted ones.

        Returns
        -------
        list of lists, or array of shape (rows, tags)
            A list of tags for each row, or a matrix of 0 and 1 if the labels were given as one.
        """
        _, tags = self._predict_new(X)
        return self._labels.in_given_form(tags)

    def score(self, X: ArrayLike, y: Any) -> float:
        """Return micro F1 on the rows that have a label.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
            Rows with the same columns as the fitted ones.
        y : list of length rows, or matrix of shape (rows, tags)
            The labels, as for `fit`. A tag that is not in `classes_` counts as missed.

        Returns
        -------
        float
        """
        _, tags = self._predict_new(X)
        labels = TagLabels.read(y, lists_are_tags=not self._labels.is_matrix)
        check_consistent_length(tags, labels.labelled)
        names = self.classes_ if labels.is_matrix else labels.names
        truth = pd.DataFrame(labels.indicators, columns=names)
        guesses = pd.DataFrame(tags[labels.labelled], columns=self.classes_)
        truth, guesses = truth.align(guesses, fill_value=False)
        return TagValidation(truth.to_numpy(bool), guesses.to_numpy(bool)).f1

    def confidence_in(self, rows: Array, tags: Array) -> Array:
        """Return the probability that some of the fitted rows have exactly the given tags.

        Parameters
        ----------
        rows : array of shape (chosen rows,)
            The positions of fitted rows.
        tags : boolean array of shape (chosen rows, tags)
            The set of tags to assess for each of those rows, in the order of `classes_`.

        Returns
        -------
        array of shape (chosen rows,)
        """
        return self._set_confidence(self.label_distributions_[rows], tags)

    @property
    def transduction_(self) -> Any:
        """The given tags of each fitted row, or else the predicted ones."""
        return self._labels.in_given_form(self._fitted_tags)

    @property
    def _names_are_evidence(self) -> bool:
        """Whether the tags are named, and a pretrained model can embed the names like any text."""
        return self.classes is not None and self.encoder_ is not None and self.encoder_.embeds_text

    def _read_labels(self, y: Any, n_rows: int) -> TagLabels:
        """Read y, or raise an error if it gives nothing to learn from."""
        all_tags = None if self.classes is None else descriptions(self.classes)
        labels = TagLabels.read(y, all_tags)
        check_consistent_length(range(n_rows), labels.labelled)
        if len(labels.names) == 0 or not (labels.labelled.any() or self._names_are_evidence):
            raise InputError("the labels name no tag; give some rows a list of tags")
        return labels

    @threads_by_slices()
    def _learn(self, labels: TagLabels) -> Self:
        """Fit the model to the labels, and set all the fitted attributes."""
        space = self.space_.distinct
        self._space = space
        self._labels = labels
        self.classes_ = labels.names
        self.labelled_ = labels.labelled
        kernel_set = space.cached(KernelSet)

        positions, targets = self._count_votes(labels)
        sample = _distinct_sample(space)
        held_out = self._fit_model(kernel_set, positions, targets, sample)
        self.uninformative_ = self._uninformative(space.rows)

        def predict_slice(part: slice) -> Array:
            features = kernel_set.fitted_features(part)
            return self._probabilities(space.rows[part], features, self.uninformative_[part])

        parts = map_slices(predict_slice, len(space.rows), _SLICE_ROWS)
        self.label_distributions_ = np.vstack(parts)
        self.threshold_ = best_threshold(self.label_distributions_[sample][:, self._is_learnt])
        self._validate(held_out, targets)
        self._tag_fitted_rows()
        return self

    def _count_votes(self, labels: TagLabels) -> tuple[Array, Array]:
        """Pool the labels of rows that are copies of each other, as votes on each tag.

        This returns the position of the first copy of each distinct labelled row, and the share of
        that row's votes which each tag has, of shape (distinct labelled rows, tags).
        """
        positions = np.flatnonzero(labels.labelled)
        hashes = self._space.rows.hashes[positions]
        copies = pd.DataFrame(labels.indicators).groupby(hashes, sort=False)
        self._votes = copies.sum()
        self._n_votes = copies.size().to_numpy()
        is_first_copy = copies.cumcount().to_numpy() == 0
        return positions[is_first_copy], self._votes.to_numpy() / self._n_votes[:, None]

    def _fit_model(
        self, kernel_set: KernelSet, positions: Array, targets: Array, sample: Array
    ) -> Array:
        """Fit the regression, and return the labelled rows' leave-one-out probabilities.

        `positions` and `targets` come from `_count_votes`, and `sample` from `_distinct_sample`.

        Empty rows are not trained on. If the tags' names are evidence, each is one more training
        row, which has only that tag and is never validated. A tag is learnt only if the training
        rows differ in it. Any other tag gets its smoothed share as its probability.
        """
        space = self._space
        has_content = ~space.is_empty(space.rows[positions])
        train_rows = space.rows[positions[has_content]]
        train_features = kernel_set.fitted_features(positions[has_content])
        train_targets = targets[has_content]
        if self._names_are_evidence:
            name_rows, name_features = self._place_names(kernel_set)
            train_rows = train_rows + name_rows
            pairs = zip(train_features, name_features, strict=True)
            train_features = [stack_rows(pair) for pair in pairs]
            train_targets = np.vstack([train_targets, np.eye(len(name_rows))])
        is_name = np.arange(len(train_rows)) >= has_content.sum()

        self._is_learnt = (train_targets != train_targets[:1]).any(axis=0)
        counted = train_targets if len(train_targets) > 0 else targets
        self._shares = smoothed_shares(counted.sum(axis=0), len(counted)).astype(np.float32)
        self._model: TagScores | None = None
        self._overlap: Overlap | None = None
        held_out = np.tile(self._shares, (len(positions), 1))
        if not self._is_learnt.any():
            return held_out

        self._model = TagScores(
            kernel_set.kernels,
            train_features,
            kernel_set.fitted_features(sample),
            train_targets[:, self._is_learnt],
            validated=~is_name,
        )
        if space.features.is_text and not space.parts:
            self._overlap = Overlap(space, train_rows, are_names=is_name)
        held_out[np.ix_(has_content, self._is_learnt)] = self._model.held_out[~is_name]
        return held_out

    def _place_names(self, kernel_set: KernelSet) -> tuple[PlacedRows, list[Matrix]]:
        """Return the tags' names as rows of the space, and each kernel's features of those rows."""
        assert self.encoder_ is not None and self.classes is not None
        texts = descriptions(self.classes)
        block = self.encoder_.block_of_texts([texts[name] for name in self.classes_.tolist()])
        rows = self._space.place(block)
        return rows, kernel_set.new_features(rows, block.texts)

    def _uninformative(self, rows: PlacedRows) -> Array:
        """Return a mask of the rows that are empty, or share nothing with any labelled row."""
        is_empty = self._space.is_empty(rows)
        return is_empty if self._overlap is None else is_empty | self._overlap.unrelated(rows)

    def _probabilities(
        self, rows: PlacedRows, features: list[Matrix], uninformative: Array
    ) -> Array:
        """Return the rows' probabilities, of shape (rows, tags), from each kernel's features."""
        probabilities = np.tile(self._shares, (len(rows), 1))
        if self._model is not None:
            probabilities[:, self._is_learnt] = self._model(features)

        # Where the model has little to go on, its probabilities move towards the tags' shares.
        model_weights = np.where(uninformative, 0, 1 / (1 + (rows.excess / _HALVING_EXCESS) ** 2))
        if self._overlap is not None:
            model_weights *= self._overlap.model_weight(rows)
        probabilities += (1 - model_weights[:, None]) * (self._shares - probabilities)

        # Where copies of a row have labels, those vote, and the model counts as one more vote.
        originals = self._labelled_originals(rows)
        is_copy = originals >= 0
        probabilities[is_copy] += self._votes.to_numpy()[originals[is_copy]]
        probabilities[is_copy] /= self._n_votes[originals[is_copy], None] + 1
        return probabilities

    def _labelled_originals(self, rows: PlacedRows) -> Array:
        """Return, for each row, the index of the distinct labelled row that it equals, or -1."""
        return self._votes.index.get_indexer(pd.Index(rows.hashes))

    def _choose_tags(self, probabilities: Array, is_copy: Array | None = None) -> Array:
        """Return a boolean array that marks the tags to give, from their probabilities.

        The threshold is 0.5, and not `threshold_`, for a tag that was not learnt, and at the copies
        of labelled rows, which `is_copy` marks. Both thus follow the majority of the labels.
        """
        tags = probabilities >= np.where(self._is_learnt, self.threshold_, 0.5)
        if is_copy is not None:
            tags[is_copy] = probabilities[is_copy] >= 0.5
        return tags

    def _validate(self, held_out: Array, targets: Array) -> None:
        """Measure the errors, calibrate the confidence and find the suspects.

        Both arguments have shape (distinct labelled rows, tags).
        """
        self.validation_ = TagValidation(targets >= 0.5, self._choose_tags(held_out))
        self._set_confidence = SetConfidence(self.validation_, held_out)
        positions = np.flatnonzero(self.labelled_)
        originals = self._labelled_originals(self._space.rows[positions])
        suspects, likelier = find_suspects(
            self._labels.indicators, held_out[originals], self._shares, self.validation_
        )
        self.suspects_ = positions[suspects]
        self.likelier_ = self._labels.in_given_form(likelier)

    def _tag_fitted_rows(self) -> None:
        """Choose the tags of the rows without a label, and estimate how often they are right."""
        is_copy = self._labelled_originals(self._space.rows) >= 0
        self._fitted_tags = self._choose_tags(self.label_distributions_, is_copy)
        self._fitted_tags[self.labelled_] = self._labels.indicators
        blank = np.flatnonzero(~self.labelled_)
        self.confidence_ = np.ones(len(self.labelled_))
        self.confidence_[blank] = self.confidence_in(blank, self._fitted_tags[blank])
        self.estimated_error_ = float(1 - self.confidence_[blank].mean()) if len(blank) else np.nan

    @threads_by_slices()
    def _predict_new(self, X: ArrayLike | Block) -> tuple[Array, Array]:
        """Return the probabilities of new rows' tags, and a boolean array of the tags they get."""
        check_is_fitted(self)
        block = self._read(X)
        kernel_set = self._space.cached(KernelSet)
        rows = self._space.place(block)
        uninformative = self._uninformative(rows)

        def predict_part(part: slice) -> Array:
            features = kernel_set.new_features(rows[part], block[part].texts)
            return self._probabilities(rows[part], features, uninformative[part])

        probabilities = np.vstack(map_slices(predict_part, len(rows), _SLICE_ROWS))
        is_copy = self._labelled_originals(rows) >= 0
        return probabilities, self._choose_tags(probabilities, is_copy)


def _distinct_sample(space: Space) -> Array:
    """Return the positions of up to `_MAX_SAMPLE_ROWS` distinct rows, which stand for all rows."""
    distinct = space.sampled[~pd.Index(space.sample.hashes).duplicated()]
    return distinct[:: ceil(len(distinct) / _MAX_SAMPLE_ROWS)]
