"""The kernels by which the tagger compares rows, and the weight that each of them gets.

Each kernel is scaled so that the rows have a variance of about 1 in its feature space.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.columns.text import ngram_lengths
from lsgc_cli.labelling.representation.space import PlacedRows, Space
from lsgc_cli.numerics.rows import unit_rows

# These were chosen on the development sets that docs/measurements.md names under "Tags".
PRIOR_WEIGHTS = {"n-grams": 3.0, "linear": 1.0, "Gaussian": 1.0, "walk": 0.5}
"""The relative weight of each kind of kernel, before the labels correct it."""
_WALK_LENGTHS = (32, 512)
"""There is one walk kernel for each of these numbers of steps."""
_PRIOR_NOISE = 0.1
"""The prior variance of a label's noise, where the kernels' weights sum to 1."""
_MIN_NOISE = 0.05
"""The floor on the fitted variance of that noise, on the same scale."""
_INTERCEPT_VARIANCE = 100.0
"""The prior variance of a tag's intercept. It is so large that the intercept is all but free."""

_MAX_LOG_DECREASE = 4
"""The logarithm of a weight or of the noise may fall at most this far below its prior value."""
_MAX_LOG_INCREASE = 6
"""That logarithm may rise at most this far above its prior value."""
_MIN_VARIANCE = 1e-6
"""Features whose total variance is at most this count as constant, and are not scaled up."""

# These bound the time and the memory of the n-grams.
_MAX_NGRAMS = 50_000
"""The greatest number of n-grams in the vocabulary."""
_MAX_VOCABULARY_TEXTS = 20_000
"""The vocabulary is learnt from at most this many texts."""
_MAX_TEXT_LENGTH = 2000
"""The n-grams of a text are taken from at most this many characters at its start."""
_MAX_TOTAL_CHARACTERS = 25_000_000
"""Texts with more characters than this in all get no n-gram kernel. It would need over 0.5 GB."""


@dataclass(frozen=True)
class Kernel:
    """A scaled dot product of features or, if it has a `gamma`, a scaled Gaussian kernel.

    Attributes
    ----------
    kind : str
        A key of `PRIOR_WEIGHTS`.
    scale : float
        The factor on the kernel's values.
    gamma : float or None
        The Gaussian kernel is exp(-gamma × squared distance).
    """

    kind: str
    scale: float
    gamma: float | None = None

    @classmethod
    def of(cls, kind: str, sample: Matrix) -> "Kernel":
        """Return the kernel of this kind, scaled to suit a sample of the rows' features."""
        mean = np.asarray(sample.mean(axis=0, dtype=np.float64)).ravel()
        total_variance = float(row_norms(sample, squared=True).mean() - mean @ mean)
        variance = total_variance if total_variance > _MIN_VARIANCE else 1.0
        if kind != "Gaussian":
            return cls(kind, 1 / variance)
        # The bandwidth is the mean squared distance, which is twice the variance. So two typical
        # rows have a kernel of 1/e, and the variance in the feature space is about 1 - 1/e.
        return cls(kind, 1 / (1 - np.exp(-1)), gamma=1 / (2 * variance))

    def between(self, rows: Matrix, others: Matrix) -> Array:
        """Return the kernel between two sets of features, of shape (rows, others)."""
        if self.gamma:
            return self.scale * rbf_kernel(rows, others, gamma=self.gamma)
        return self.scale * safe_sparse_dot(rows, others.T, dense_output=True)

    def times(self, rows: Matrix, others: Matrix, duals: Array) -> Array:
        """Return `between(rows, others) @ duals`. For a dot product, no kernel matrix is formed."""
        if self.gamma:
            return self.between(rows, others) @ duals
        return self.scale * (rows @ (others.T @ duals))


class NGrams:
    """Turns texts into sparse features that mark which short runs of characters each contains.

    A tag often depends on one word, which both the principal components of tf-idf and a sentence
    embedding blur. A row of marks is divided by the square root of its norm, and not by the norm
    itself, so that such a word counts nearly as much in a long text as in a short one.
    """

    def __init__(self, texts: pd.Series) -> None:
        stride = 1 + len(texts) // _MAX_VOCABULARY_TEXTS
        sample = texts.iloc[::stride].drop_duplicates().str[:_MAX_TEXT_LENGTH].tolist()
        self._vectorizer = CountVectorizer(
            analyzer="char_wb",
            ngram_range=ngram_lengths(sample),
            binary=True,
            min_df=2,
            max_features=_MAX_NGRAMS,
            dtype=np.float32,
        )
        # The two made-up texts keep the vocabulary from being empty.
        self._vectorizer.fit([*sample, "0", "0"])

    def __call__(self, texts: pd.Series) -> Matrix:
        """Return the texts' features, as a CSR matrix of shape (texts, n-grams)."""
        index, distinct = pd.factorize(texts.str[:_MAX_TEXT_LENGTH])
        marks = self._vectorizer.transform(distinct)
        norms = np.maximum(row_norms(marks), 1)
        return (sparse.diags(norms**-0.5) @ marks).tocsr()[index]


class KernelSet:
    """The kernels of a space, with the means to compute the features that each of them reads.

    Where text or pictures stand beside other columns, each part has kernels of its own.

    Attributes
    ----------
    kernels : list of Kernel
        The methods return one matrix of features for each of these, in the same order.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self._ngrams: NGrams | None = None
        self._fitted_ngrams: Matrix | None = None
        texts = space.block.texts
        if texts is not None:
            n_characters = texts.str.len().clip(0, _MAX_TEXT_LENGTH).sum()
            if n_characters <= _MAX_TOTAL_CHARACTERS:
                self._ngrams = NGrams(texts)
                self._fitted_ngrams = self._ngrams(texts)
        pairs = self._kinds_and_features(space.sample, self._ngrams_at(space.sampled))
        self.kernels = [Kernel.of(kind, features) for kind, features in pairs]

    def fitted_features(self, positions: Array | slice) -> list[Matrix]:
        """Return each kernel's features of the fitted rows at these positions."""
        pairs = self._kinds_and_features(self._space.rows[positions], self._ngrams_at(positions))
        return [features for _, features in pairs]

    def new_features(self, rows: PlacedRows, texts: pd.Series | None) -> list[Matrix]:
        """Return each kernel's features of new rows, given with their texts if they have any."""
        ngrams = None if self._ngrams is None or texts is None else self._ngrams(texts)
        return [features for _, features in self._kinds_and_features(rows, ngrams)]

    def _ngrams_at(self, positions: Array | slice) -> Matrix | None:
        """Return the n-grams of these fitted rows, or None if there is no n-gram kernel."""
        return None if self._fitted_ngrams is None else self._fitted_ngrams[positions]

    def _kinds_and_features(
        self, rows: PlacedRows, ngrams: Matrix | None
    ) -> Iterator[tuple[str, Matrix]]:
        """Yield the kind of each kernel, with the features of the rows that it reads."""
        if ngrams is not None:
            yield "n-grams", ngrams
        spaces = self._space.parts.values() if self._space.parts else [self._space]
        row_parts = rows.parts if rows.parts else [rows]
        for space, part in zip(spaces, row_parts, strict=True):
            # Principal components would lose the directions of an embedding that rare tags need.
            yield "linear", part.raw if space.block.kind == "embedding" else part.linear_features
            yield "Gaussian", part.distance_features
            for steps in _WALK_LENGTHS:
                yield "walk", unit_rows(part.first_step @ space.graph.sketch(steps))


def covariance(grams: Sequence[Array], weights: Array, noise: float) -> Array:
    """Return the prior covariance of one tag's labels, of shape (labels, labels).

    It is the weighted sum of the kernels' Gram matrices, plus the noise, plus a constant that
    stands for the tag's intercept.
    """
    total = _INTERCEPT_VARIANCE + noise * np.eye(len(grams[0]))
    for weight, gram in zip(weights, grams, strict=True):
        total += weight * gram
    return total


def intercepts(duals: Array) -> Array:
    """Return each tag's intercept: what the constant in `covariance` adds to the tag's scores."""
    return _INTERCEPT_VARIANCE * duals.sum(axis=0)


def fit_weights(
    grams: Sequence[Array], kinds: Sequence[str], targets: Array
) -> tuple[Array, float]:
    """Return the kernels' weights, which sum to 1, and the variance of the noise.

    `grams` and `kinds` have each kernel's Gram matrix on some labelled rows, and its kind.
    `targets` has those rows' tags, and has shape (labels, tags).

    The results maximise the marginal likelihood of a Gaussian process, whose overall scale is
    profiled out, times a prior. Under the prior, the logarithm of each weight and of the noise is
    normal around its prior value, with a variance of 1. Tags are correlated, so all of them
    together count as only one draw from the process.
    """
    prior_weights = np.array([PRIOR_WEIGHTS[kind] for kind in kinds])
    # Here and in `objective`, the noise is the last entry, after the kernels' weights.
    prior_logs = np.log(np.append(prior_weights / prior_weights.sum(), _PRIOR_NOISE))
    n_rows = len(targets)
    centred = targets - targets.mean(axis=0)

    def objective(logs: Array) -> tuple[float, Array]:
        """Return the negative log posterior of the log weights, and its gradient."""
        weights = np.exp(logs)
        factor = cho_factor(covariance(grams, weights[:-1], weights[-1]), check_finite=False)
        inverse = cho_solve(factor, np.eye(n_rows), check_finite=False)
        duals = inverse @ centred
        quadratic_form = np.sum(duals * centred)
        half_log_determinant = np.log(factor[0].diagonal()).sum()
        loss = n_rows / 2 * np.log(quadratic_form) + half_log_determinant
        penalty = np.sum((logs - prior_logs) ** 2) / 2

        covariance_gradient = (inverse - n_rows / quadratic_form * duals @ duals.T) / 2
        weight_gradients = [np.vdot(covariance_gradient, gram) for gram in grams]
        gradient = weights * [*weight_gradients, covariance_gradient.trace()]
        return loss + penalty, gradient + logs - prior_logs

    if centred.any():
        bounds = np.column_stack([prior_logs - _MAX_LOG_DECREASE, prior_logs + _MAX_LOG_INCREASE])
        logs = minimize(objective, prior_logs, jac=True, bounds=bounds, tol=1e-4).x
    else:  # All the rows have the same tags, which say nothing about the weights.
        logs = prior_logs
    weights = np.exp(logs) / np.exp(logs[:-1]).sum()
    return weights[:-1], max(float(weights[-1]), _MIN_NOISE)
