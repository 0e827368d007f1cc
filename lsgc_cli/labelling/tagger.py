"""The few-label tagger."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.classes.labels import descriptions
from lsgc_cli.labelling.representation.estimator import SpaceEstimator
from lsgc_cli.labelling.representation.overlap import Overlap
from lsgc_cli.labelling.representation.space import PlacedRows
from lsgc_cli.labelling.tags.kernels import Kernels
from lsgc_cli.labelling.tags.labels import TagLabels
from lsgc_cli.labelling.tags.scores import Logistic, TagScores, best_threshold, smoothed_shares
from lsgc_cli.numerics.compute import map_blocks, threads_by_blocks
from lsgc_cli.numerics.rows import stack_rows

_SAMPLE = 1000
"""So many distinct rows stand for all, in the spread of a tag's scores and in the threshold."""
_BLOCK = 2048
_HALVING_EXCESS = 0.25
"""A row that lies this share of a column's range outside the fitted rows gets half of its
probability from the tags' shares."""
_SET_PRIOR, _SET_DEVIATIONS = Logistic(np.array([0.0, 1.0])), np.array([0.7, 0.3])
"""Corrects the log odds that a whole set is right, which treat the tags as independent."""
_SUSPECT_ODDS = 50
"""A label is suspect if the other labels give at least these odds against one of its tags."""
_FEWEST_TO_SUSPECT = 5
"""A tag needs so many other rows with it, and without it, before those can contradict a label."""


@dataclass(frozen=True)
class TagValidation:
    """How the labelled rows were tagged when each was left out, together with its copies.

    A rate that no row shows is NaN.

    Attributes
    ----------
    truth, guesses : boolean arrays of shape (distinct labelled rows, tags)
    """

    truth: Array
    guesses: Array

    @property
    def error(self) -> float:
        """The share of rows whose set of tags was not wholly right."""
        return float(_rate((self.truth != self.guesses).any(axis=1).sum(), len(self.truth)))

    @property
    def precision(self) -> Array:
        return _rate((self.truth & self.guesses).sum(axis=0), self.guesses.sum(axis=0))

    @property
    def recall(self) -> Array:
        return _rate((self.truth & self.guesses).sum(axis=0), self.truth.sum(axis=0))

    @property
    def f1(self) -> float:
        """Micro F1, which counts every pair of a row and a tag alike."""
        n_right = (self.truth & self.guesses).sum()
        return float(_rate(2 * n_right, self.truth.sum() + self.guesses.sum()))


class LSGCTagger(SpaceEstimator):
    """Gives each row any number of tags, from few labelled rows and with no tuning.

    X is as for `LSGCClassifier`. y has a list of tags for each row: `[]` says that none applies,
    and None that the row has no label. It may also be a matrix of 0 and 1 with a column for each
    tag, in which a row without a label is all -1. Tags are returned in the form that y had.

    There can be 500 tags. One that is on no labelled row is never given, and one that is on all of
    them always is.

    Parameters
    ----------
    embed : str or None
        A pretrained model for the text or the pictures, as for `TableEncoder`.
    random_state : int, RandomState or None
    classes : list, dict or None
        The tags there are, or a dict from each to a short description. Any other tag is refused.
        With `embed` and a column of text they are evidence, and no label is needed.
    n_atoms : int or None
        As for `LSGCClassifier`.

    Attributes
    ----------
    classes_ : array of shape (tags,)
    labelled_ : boolean array of shape (rows,)
    transduction_ : list of lists, or array of shape (rows, tags)
        The given tags of each fitted row, or else the predicted ones.
    label_distributions_ : array of shape (rows, tags)
        What `predict_proba` gives for the fitted rows.
    threshold_ : float
        A tag is given from this probability on. That is best for micro F1, and so is below 0.5.
    confidence_ : array of shape (rows,)
        The probability that a row's whole set in `transduction_` is right; 1 if it was given.
    estimated_error_ : float
        The expected share of sets that are not wholly right, among the rows without a label.
    validation_ : TagValidation
        Has the `error`, the micro `f1`, and each tag's `precision` and `recall`, on labelled rows
        that were left out one by one.
    suspects_ : array
        The positions of given labels that the others contradict, worst first.
    likelier_ : list of lists, or array of shape (suspects, tags)
        For each of those, the tags that the others point to.
    uninformative_ : boolean array of shape (rows,)
        The rows that are empty, or have nothing in common with any labelled row. Their
        probabilities are the tags' shares of the labels.
    encoder_, space_
        As for `LSGCClassifier`.

    Examples
    --------
    >>> from lsgc_cli import LSGCTagger
    >>> texts = ["high price", "the price!", "long wait", "the wait!", "fine", "price and wait"]
    >>> y = [["price"], ["price"], ["wait"], ["wait"], [], None]
    >>> LSGCTagger(random_state=0).fit(texts, y).transduction_[-1]
    ['price', 'wait']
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
        """Learn from all rows of X, of shape (rows, features), and from the labels that y has."""
        if y is None and self.classes is None:
            raise InputError("LSGCTagger requires y to be passed, but the target y is None")
        rows = self._read_first(X)
        # Bad labels are refused before the slow part.
        labels = self._read_labels([None] * len(rows) if y is None else y, len(rows))
        return self._make_space(rows)._learn(labels)

    def relabel(self, y: Any) -> Self:
        """Fit to other labels of the same rows. This equals `fit`, but reuses the graph."""
        check_is_fitted(self, "space_")
        return self._learn(self._read_labels(y, len(self.space_.rows)))

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each tag's probability at each row, of shape (rows, tags)."""
        return self._judge_new(X)[0]

    def predict(self, X: ArrayLike) -> Any:
        """A list of tags for each row, or a matrix of 0 and 1 if y was one."""
        tags = self._judge_new(X)[1]
        return self._labels.as_given(tags)

    def score(self, X: ArrayLike, y: Any) -> float:
        """Micro F1 on the rows that have a label. A tag that was never learnt counts as missed."""
        tags = self._judge_new(X)[1]
        truth = TagLabels.read(y, lists_are_tags=not self._labels.is_matrix)
        check_consistent_length(tags, truth.labelled)
        guesses = pd.DataFrame(tags[truth.labelled], columns=self.classes_)
        names = self.classes_ if truth.is_matrix else truth.names
        pair = pd.DataFrame(truth.indicators, columns=names).align(guesses, fill_value=False)
        return TagValidation(*(each.to_numpy(bool) for each in pair)).f1

    @property
    def transduction_(self) -> Any:
        return self._labels.as_given(self._fitted_tags)

    def confidence_in(self, rows: Array, tags: Array) -> Array:
        """The probability that the fitted rows at these positions have exactly these tags.

        `tags` is a boolean array of shape (rows, tags).
        """
        return self._set_link([_log_odds_of_sets(self.label_distributions_[rows], tags)])

    @property
    def _names_are_evidence(self) -> bool:
        return self.classes is not None and self.encoder_ is not None and self.encoder_.embeds_text

    def _read_labels(self, y: Any, n_rows: int) -> TagLabels:
        labels = TagLabels.read(y, None if self.classes is None else descriptions(self.classes))
        check_consistent_length(range(n_rows), labels.labelled)
        if not (len(labels.names) and (labels.labelled.any() or self._names_are_evidence)):
            raise InputError("the labels name no tag; give some rows a list of tags")
        return labels

    @threads_by_blocks()
    def _learn(self, labels: TagLabels) -> Self:
        self._space = space = self.space_.distinct
        kernels = space.cached(Kernels)
        self._labels, self.classes_, self.labelled_ = labels, labels.names, labels.labelled
        positions = np.flatnonzero(labels.labelled)
        copies = pd.DataFrame(labels.indicators).groupby(space.rows.hashes[positions], sort=False)
        self._votes, self._n_votes = copies.sum(), copies.size().to_numpy()
        shares = self._votes.to_numpy() / self._n_votes[:, None]
        distinct = positions[copies.cumcount().to_numpy() == 0]
        sample = space.sampled[~pd.Index(space.sample.hashes).duplicated()]
        sample = sample[:: -(-len(sample) // _SAMPLE)]
        held_out = self._fit_scores(kernels, distinct, sample, shares)
        self.uninformative_ = self._uninformative(space.rows)

        def judge(block: slice) -> Array:
            features = kernels.of_fitted(block)
            return self._probabilities(space.rows[block], features, self.uninformative_[block])

        self.label_distributions_ = np.vstack(map_blocks(judge, len(space.rows), _BLOCK))
        self.threshold_ = best_threshold(self.label_distributions_[sample][:, self._is_learnt])
        self._validate(held_out, shares)
        self._transduce()
        return self

    def _fit_scores(self, kernels: Kernels, rows: Array, sample: Array, shares: Array) -> Array:
        """Fit to the labelled `rows`. Returns their probabilities when they are left out.

        An empty row teaches nothing. A tag's name stands for one more row, which has only that tag
        and is never validated.
        """
        space = self._space
        teaches = ~space.is_empty(space.rows[rows])
        sources = [(space.rows[rows[teaches]], kernels.of_fitted(rows[teaches]), shares[teaches])]
        if self._names_are_evidence:
            sources.append(self._names_as_rows(kernels))
        taught, features, targets = zip(*sources, strict=True)
        labelled, all_targets = reduce(add, taught), np.vstack(targets)
        self._is_learnt = (all_targets != all_targets[:1]).any(axis=0)
        counted = all_targets if len(all_targets) else shares
        self._shares = smoothed_shares(counted.sum(axis=0), len(counted)).astype(np.float32)
        held_out, self._model, self._overlap = np.tile(self._shares, (len(rows), 1)), None, None
        if not self._is_learnt.any():
            return held_out
        validated = np.arange(len(labelled)) < teaches.sum()
        self._model = TagScores(
            kernels.each,
            [stack_rows(each) for each in zip(*features, strict=True)],
            kernels.of_fitted(sample),
            all_targets[:, self._is_learnt],
            validated,
        )
        if space.features.is_text and not space.parts:
            self._overlap = Overlap(space, labelled, are_names=~validated)
        held_out[np.ix_(teaches, self._is_learnt)] = self._model.held_out[validated]
        return held_out

    def _names_as_rows(self, kernels: Kernels) -> tuple[PlacedRows, list[Matrix], Array]:
        """The tags' names, placed in the space; their features for each kernel; and their tags."""
        assert self.encoder_ is not None and self.classes is not None
        texts = descriptions(self.classes)
        block = self.encoder_.block_of_texts([texts[name] for name in self.classes_.tolist()])
        rows = self._space.place(block)
        return rows, kernels.of_new(rows, block.texts), np.eye(len(rows))

    def _uninformative(self, rows: PlacedRows) -> Array:
        """Which rows are empty, or have nothing in common with any labelled row."""
        empty = self._space.is_empty(rows)
        return empty if self._overlap is None else empty | self._overlap.unrelated(rows)

    def _probabilities(
        self, rows: PlacedRows, features: list[Matrix], uninformative: Array
    ) -> Array:
        """Where copies of a row have labels, they vote, and the model counts as one more label."""
        probabilities = np.tile(self._shares, (len(rows), 1))
        if self._model is not None:
            probabilities[:, self._is_learnt] = self._model(features)
        trust = np.where(uninformative, 0, 1 / (1 + (rows.excess / _HALVING_EXCESS) ** 2))
        if self._overlap is not None:
            trust *= self._overlap.trust(rows)
        probabilities += (1 - trust[:, None]) * (self._shares - probabilities)
        copy = self._copy_of(rows)
        seen, copy = copy >= 0, copy[copy >= 0]
        probabilities[seen] += self._votes.to_numpy()[copy]
        probabilities[seen] /= self._n_votes[copy, None] + 1
        return probabilities

    def _copy_of(self, rows: PlacedRows) -> Array:
        """For each row, the distinct labelled row that it is a copy of, or -1."""
        return self._votes.index.get_indexer(pd.Index(rows.hashes))

    def _decide(self, probabilities: Array, is_copy: Array | None = None) -> Array:
        """Which tags to give. Votes, and tags on which all labels agree, go by the majority."""
        tags = probabilities >= np.where(self._is_learnt, self.threshold_, 0.5)
        if is_copy is not None:
            tags[is_copy] = probabilities[is_copy] >= 0.5
        return tags

    def _validate(self, held_out: Array, shares: Array) -> None:
        self.validation_ = found = TagValidation(shares >= 0.5, self._decide(held_out))
        are_right = (found.truth == found.guesses).all(axis=1).astype(float)
        log_odds = _log_odds_of_sets(held_out, found.guesses)
        self._set_link = _SET_PRIOR.fitted([log_odds], are_right, _SET_DEVIATIONS)
        self._find_suspects(held_out)

    def _find_suspects(self, held_out: Array) -> None:
        positions, given = np.flatnonzero(self.labelled_), self._labels.indicators
        probabilities = held_out[self._copy_of(self._space.rows[positions])].clip(1e-6, 1 - 1e-6)
        # A person overlooks a tag far more readily than they give a rare one by mistake.
        log_odds = logit(probabilities)
        odds = np.exp(np.where(given, np.minimum(logit(self._shares), 0) - log_odds, log_odds))
        n_with = self.validation_.truth.sum(axis=0)
        odds[:, np.minimum(n_with, len(held_out) - n_with) <= _FEWEST_TO_SUSPECT] = 0
        worst = np.argsort(-odds.max(axis=1), kind="stable")
        worst = worst[odds[worst].max(axis=1) >= _SUSPECT_ODDS]
        self.suspects_ = positions[worst]
        self.likelier_ = self._labels.as_given(given[worst] ^ (odds[worst] >= _SUSPECT_ODDS))

    def _transduce(self) -> None:
        is_copy, blank = self._copy_of(self._space.rows) >= 0, np.flatnonzero(~self.labelled_)
        self._fitted_tags = self._decide(self.label_distributions_, is_copy)
        self._fitted_tags[self.labelled_] = self._labels.indicators
        self.confidence_ = np.ones(len(is_copy))
        self.confidence_[blank] = self.confidence_in(blank, self._fitted_tags[blank])
        self.estimated_error_ = float(1 - self.confidence_[blank].mean()) if len(blank) else np.nan

    @threads_by_blocks()
    def _judge_new(self, X: ArrayLike | Block) -> tuple[Array, Array]:
        """The rows' probabilities, and the tags that they get."""
        check_is_fitted(self)
        block, kernels = self._read(X), self._space.cached(Kernels)
        rows = self._space.place(block)
        uninformative = self._uninformative(rows)

        def judge(part: slice) -> Array:
            features = kernels.of_new(rows[part], block[part].texts)
            return self._probabilities(rows[part], features, uninformative[part])

        probabilities = np.vstack(map_blocks(judge, len(rows), _BLOCK))
        return probabilities, self._decide(probabilities, self._copy_of(rows) >= 0)


def _log_odds_of_sets(probabilities: Array, tags: Array) -> Array:
    """The log odds that each row has exactly these tags, if tags were independent."""
    chances = np.where(tags, probabilities, 1 - probabilities).prod(axis=1, dtype=np.float64)
    return logit(chances.clip(1e-6, 1 - 1e-6))


def _rate(count: Any, total: Any) -> Array:
    return count / np.where(total > 0, total, np.nan)
