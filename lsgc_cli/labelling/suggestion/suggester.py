"""Which rows to label next.

A class's indicator is taken for a Gaussian process over the rows, whose kernel comes from the
classifier's walk. Each suggestion is the row whose label would remove the most variance, summed
over the rows and weighted by how much the classifier doubts each. That variance depends only on
where the labels are, so a whole batch can be chosen before any of its answers is known.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import cholesky, solve_triangular
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.validation import check_consistent_length

from lsgc_cli.arrays import Array, Seed
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.classes.labels import encode_labels
from lsgc_cli.labelling.classifier import LSGCClassifier
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.labelling.tagger import LSGCTagger
from lsgc_cli.labelling.tags.labels import TagLabels, are_tags
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.rows import unit_rows
from lsgc_cli.numerics.sampling import generator, sample_rows

# The kernel and the noise were chosen on the datasets that docs/measurements.md names.
_LENGTHS = (8, 32, 128, 512)
"""The steps of the walks that the kernel averages. Long ones see whole clusters."""
_GAUSSIAN_SHARE = 1 / 3
"""The share of the kernel that needs no walk, for data without clusters."""
_BANDWIDTH = 0.25
"""Of that Gaussian, as a share of the mean squared distance between rows."""
_LABEL_NOISE = 0.1
"""The variance of a label, where an unlabelled region's is 1."""
_SKIP_NOISE = 1.0
"""A skipped row counts as a vague label, so that a region of unusable rows is soon left alone."""
_LEAST_DOUBT = 1e-3
"""Keeps regions in play of which the classifier is sure, since it knows no unseen class."""
_ENOUGH_LABELS = 1
_UNSEEN_DOUBT = 3
"""Times the share of the classes that cannot be predicted, the doubt of a row far from labels."""
_SAMPLE = 2000
"""The most rows that stand for the open ones, and for the answered. It bounds time and memory."""
_BATCH = 500
"""The most suggestions to take from one sample."""


def suggest(
    X: ArrayLike,
    y: ArrayLike | None = None,
    n: int = 20,
    random_state: Seed = 0,
    *,
    skip: ArrayLike = (),
    classes: Sequence[Any] | Mapping[Any, str] | None = None,
    embed: str | None = None,
) -> Array:
    """The positions of the rows most worth labelling next, best first.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (rows, columns)
    y : array of shape (rows,) or None
        The labels so far. -1, None, NaN, `pd.NA` and "" mark a row without one. Tags are given
        as for `LSGCTagger`.
    n : int
        How many rows to suggest. There are fewer if the distinct unlabelled rows run out.
    random_state : int, RandomState or None
    skip : array of positions, or a mask
        Rows that could not be labelled. Like labelled rows, neither they nor their copies are
        suggested.
    classes, embed
        As for `LSGCClassifier`. Classes that lack labels are sought out.
    """
    check_count(n, "n")
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)  # type: ignore[arg-type]
    y = np.full(n_rows, -1) if y is None else y
    model: LSGCClassifier | LSGCTagger
    if are_tags(y):
        tags, model = TagLabels.read(y), LSGCTagger()
        labelled, do_differ = tags.labelled, len(np.unique(tags.indicators, axis=0)) > 1
    else:
        (known, class_index), model = encode_labels(y), LSGCClassifier()
        labelled, do_differ = class_index >= 0, len(known) > 1
    check_consistent_length(range(n_rows), labelled)
    skipped, doubt = _as_mask(skip, n_rows), np.ones(n_rows)
    model.set_params(random_state=random_state, classes=classes, embed=embed).prepare(X)
    if do_differ or (classes is not None and model.encoder_ and model.encoder_.embeds_text):
        model.relabel(y)
        doubt = (
            tag_uncertainty(model) if isinstance(model, LSGCTagger) else class_uncertainty(model)
        )
    return Suggester(model.space_, random_state).choose(n, labelled, doubt, skipped)


def class_uncertainty(model: LSGCClassifier) -> Array:
    """The chance that a fitted classifier errs at each row.

    Where its `classes` are named, the chance of a class that has too few labels is added.
    """
    chances = model.label_distributions_
    doubt = 1 - chances.max(axis=1)
    if model.classes is None:
        return doubt
    index = pd.Index(model.classes_).get_indexer(pd.Index(model.transduction_[model.labelled_]))
    few = np.bincount(index, minlength=len(model.classes_)) < _ENOUGH_LABELS
    unseen = 1 - len(model.classes_) / len(model.classes)
    return doubt + chances @ few + _UNSEEN_DOUBT * unseen * model.far_


def tag_uncertainty(model: LSGCTagger) -> Array:
    """How unsure a fitted tagger is of each row's tags, from 0 to 1.

    Each tag's variance is divided by the root of its share, so that rare tags are sought too.
    """
    chances = model.label_distributions_
    doubt = (chances * (1 - chances)) @ chances.mean(axis=0) ** -0.5
    return doubt / doubt.max()


class Suggester:
    """Suggests rows round after round, on one graph."""

    def __init__(self, space: Space, random_state: Seed) -> None:
        self._rows, self._outlying = space.rows, space.outlying
        self._rng = generator(random_state)
        self._walked_probes = [space.graph.sketch(steps) for steps in _LENGTHS]
        mean_square = 2 * space.sample.distance_features.var(axis=0, dtype=np.float64).sum()
        self._gamma = 1 / (_BANDWIDTH * mean_square or 1.0)
        self._order = self._rng.permutation(len(self._rows))

    def choose(
        self,
        n: int,
        labelled: Array,
        doubt: Array,
        skipped: Array | None = None,
        among: Array | None = None,
    ) -> Array:
        """The positions of up to n rows, best first.

        Parameters
        ----------
        labelled, skipped : masks of shape (rows,)
        doubt : array of shape (rows,)
            How unsure the model is at each row, from 0 to 1. It may lag a few labels behind.
        among : mask of shape (rows,) or None
            The rows that may be suggested, if not all.
        """
        hashes = self._rows.hashes
        doubt = doubt + _LEAST_DOUBT
        noise = np.where(labelled, _LABEL_NOISE, 0)
        if skipped is not None:
            noise[skipped & ~labelled] = _SKIP_NOISE
        rows = self._order if among is None else self._order[among[self._order]]
        chosen: list[int] = []
        while len(chosen) < n:
            answered = np.flatnonzero(noise)
            rows = rows[~np.isin(hashes[rows], hashes[answered])]
            if not len(rows):
                break
            sample, answered = rows[:_SAMPLE], sample_rows(answered, _SAMPLE, self._rng)
            covariance = self._covariance(sample, answered, noise[answered])
            count = min(n - len(chosen), _BATCH)
            batch = sample[reduce_variance(covariance, doubt[sample], hashes[sample], count)]
            noise[batch] = _LABEL_NOISE
            chosen += batch.tolist()
        return np.array(chosen, int)

    def _covariance(self, rows: Array, answered: Array, noise: Array) -> Array:
        """The process's covariance among `rows`, once it has been observed at `answered`."""
        both, count = np.concatenate([answered, rows]), len(answered)
        kernel = self._kernel(both)
        if not count:
            return kernel
        factor = cholesky(kernel[:count, :count] + np.diag(noise), lower=True)
        explained = solve_triangular(factor, kernel[:count, count:], lower=True).astype(np.float32)
        return kernel[count:, count:] - explained.T @ explained

    def _kernel(self, rows: Array) -> Array:
        first_step = self._rows.first_step[rows]
        codes = np.hstack([unit_rows(first_step @ probes) for probes in self._walked_probes])
        kernel = codes @ codes.T
        # An outlying row has nearest atoms like any other, but no label there speaks for it.
        kernel *= self._outlying[rows, None] == self._outlying[rows]
        kernel *= (1 - _GAUSSIAN_SHARE) / len(_LENGTHS)
        near = self._rows.distance_features[rows].astype(np.float64)
        kernel += _GAUSSIAN_SHARE * rbf_kernel(near, gamma=self._gamma)
        return kernel


def reduce_variance(covariance: Array, weights: Array, hashes: Array, n: int) -> list[int]:
    """Choose up to n rows in turn, each the c that maximises Σᵢ wᵢ·Cᵢc² / (Ccc + noise).

    That is the fall in Σᵢ wᵢ·Cᵢᵢ if row c is observed, after which C is conditioned on c. C is
    never rewritten: it is `covariance` less the outer products of the rows of `updates`. Of rows
    that share a pattern, one at most is chosen.
    """
    weights = weights.astype(covariance.dtype)
    gains = np.einsum("ci,ci,i->c", covariance, covariance, weights)
    variances = covariance.diagonal() + _LABEL_NOISE
    updates = np.zeros((n, len(weights)), covariance.dtype)
    free, chosen = np.ones(len(weights), bool), list[int]()
    while len(chosen) < n and free.any():
        best = int(np.where(free, gains / variances, -np.inf).argmax())
        earlier = updates[: len(chosen)]
        update = (covariance[best] - earlier[:, best] @ earlier) / np.sqrt(variances[best])
        weighted = weights * update
        overlaps = covariance @ weighted - (earlier @ weighted) @ earlier
        gains += update * (update * (update @ weighted) - 2 * overlaps)
        variances -= update**2
        updates[len(chosen)] = update
        free &= hashes != hashes[best]
        chosen.append(best)
    return chosen


def _as_mask(rows: Any, n_rows: int) -> Array:
    rows = np.asarray(list(rows))
    mask = np.zeros(n_rows, bool)
    try:
        mask[rows if rows.size else []] = True
    except IndexError:
        raise InputError(f"skip must be positions below {n_rows}, or a mask that long") from None
    return mask
