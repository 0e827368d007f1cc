"""The kernels by which the tagger compares rows, and how much each of them counts.

Each kernel is scaled so that the rows have a variance of 1 in its feature space.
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
PRIORS = {"n-grams": 3.0, "linear": 1.0, "Gaussian": 1.0, "walk": 0.5}
"""The weight of each kind of kernel, before the labels correct it."""
WALK_LENGTHS = (32, 512)
"""There is a kernel for each of these numbers of steps."""
_PRIOR_NOISE, _LEAST_NOISE = 0.1, 0.05
"""The variance of a label's noise, as a share of the kernels' sum."""
_INTERCEPT_VARIANCE = 100.0
"""It is so large that each tag's intercept is practically free."""

_VOCABULARY, _VOCABULARY_TEXTS = 50_000, 20_000
"""The most n-grams that are kept, and the most texts from which they are taken."""
_LONGEST_TEXT = 2000
"""In characters. The n-grams of a longer text are those of its start."""
MOST_CHARACTERS = 25_000_000
"""Of all texts together. More would need over half a gigabyte, and so get no kernel of n-grams."""


@dataclass(frozen=True)
class Kernel:
    """A scaled dot product of features or, if it has a `gamma`, a Gaussian of their distance."""

    kind: str
    scale: float
    gamma: float | None = None

    @classmethod
    def of(cls, kind: str, sample: Matrix) -> "Kernel":
        """The kernel of this kind that suits a sample of the rows' features."""
        mean = np.asarray(sample.mean(axis=0, dtype=np.float64)).ravel()
        variance = float(row_norms(sample, squared=True).mean() - mean @ mean)
        variance = variance if variance > 1e-6 else 1.0
        if kind != "Gaussian":
            return cls(kind, 1 / variance)
        # The bandwidth is the mean squared distance, so two typical rows have a kernel of 1/e.
        return cls(kind, 1 / (1 - np.exp(-1)), gamma=1 / (2 * variance))

    def between(self, rows: Matrix, others: Matrix) -> Array:
        if self.gamma:
            return self.scale * rbf_kernel(rows, others, gamma=self.gamma)
        return self.scale * safe_sparse_dot(rows, others.T, dense_output=True)

    def times(self, rows: Matrix, others: Matrix, duals: Array) -> Array:
        """`between(rows, others) @ duals`, which a dot product can compute more cheaply."""
        if self.gamma:
            return self.between(rows, others) @ duals
        return self.scale * (rows @ (others.T @ duals))


class NGrams:
    """Which short runs of characters a text has.

    A tag often hangs on one word, which the main directions of tf-idf and a sentence's embedding
    both blur. A row is divided by the root of its length, so that such a word counts nearly as
    much in a long text as in a short one.
    """

    def __init__(self, texts: pd.Series) -> None:
        some = texts.iloc[:: 1 + len(texts) // _VOCABULARY_TEXTS].drop_duplicates()
        some = some.str[:_LONGEST_TEXT].tolist()
        self._counter = CountVectorizer(
            analyzer="char_wb",
            ngram_range=ngram_lengths(some),
            binary=True,
            min_df=2,
            max_features=_VOCABULARY,
            dtype=np.float32,
        )
        # The two made-up texts keep the vocabulary from being empty.
        self._counter.fit([*some, "0", "0"])

    def __call__(self, texts: pd.Series) -> Matrix:
        index, distinct = pd.factorize(texts.str[:_LONGEST_TEXT])
        present = self._counter.transform(distinct)
        lengths = np.maximum(row_norms(present), 1)
        return (sparse.diags(lengths**-0.5) @ present).tocsr()[index]


class Kernels:
    """The kernels of a space, and the features that each of them reads.

    Where text or pictures stand beside other columns, each part has kernels of its own.

    Attributes
    ----------
    each : list of Kernel
    """

    def __init__(self, space: Space) -> None:
        self._space, texts = space, space.block.texts
        self._ngrams = self._fitted_ngrams = None
        if texts is not None and texts.str.len().clip(0, _LONGEST_TEXT).sum() <= MOST_CHARACTERS:
            self._ngrams = NGrams(texts)
            self._fitted_ngrams = self._ngrams(texts)
        pairs = self._kinds_and_features(space.sample, self._ngrams_at(space.sampled))
        self.each = [Kernel.of(kind, features) for kind, features in pairs]

    def of_fitted(self, rows: Array | slice) -> list[Matrix]:
        """For each kernel, the features of the fitted rows at these positions."""
        pairs = self._kinds_and_features(self._space.rows[rows], self._ngrams_at(rows))
        return [features for _, features in pairs]

    def of_new(self, rows: PlacedRows, texts: pd.Series | None) -> list[Matrix]:
        """For each kernel, the features of rows that were placed in the space."""
        ngrams = None if self._ngrams is None or texts is None else self._ngrams(texts)
        return [features for _, features in self._kinds_and_features(rows, ngrams)]

    def _ngrams_at(self, rows: Array | slice) -> Matrix | None:
        return None if self._fitted_ngrams is None else self._fitted_ngrams[rows]

    def _kinds_and_features(
        self, rows: PlacedRows, ngrams: Matrix | None
    ) -> Iterator[tuple[str, Matrix]]:
        if ngrams is not None:
            yield "n-grams", ngrams
        spaces = list(self._space.parts.values()) or [self._space]
        for space, part in zip(spaces, rows.parts or [rows], strict=True):
            # Principal components would lose the directions of an embedding that rare tags need.
            yield "linear", part.raw if space.block.kind == "embedding" else part.linear_features
            yield "Gaussian", part.distance_features
            for steps in WALK_LENGTHS:
                yield "walk", unit_rows(part.first_step @ space.graph.sketch(steps))


def covariance(grams: Sequence[Array], weights: Array, noise: float) -> Array:
    """The prior covariance of a tag's labels, from each kernel's matrix on the labelled rows."""
    total = _INTERCEPT_VARIANCE + noise * np.eye(len(grams[0]))
    for weight, gram in zip(weights, grams, strict=True):
        total += weight * gram
    return total


def intercepts(duals: Array) -> Array:
    """What the constant in `covariance` adds to each tag's scores."""
    return _INTERCEPT_VARIANCE * duals.sum(axis=0)


def weigh(grams: Sequence[Array], kinds: Sequence[str], targets: Array) -> tuple[Array, float]:
    """The kernels' weights, which sum to 1, and the variance of the noise.

    They maximise the marginal likelihood of a Gaussian process, whose scale is profiled out, under
    a standard normal prior on how far each weight's logarithm lies from that in `PRIORS`. Tags go
    together, so all of them count as one draw from the process.
    """
    prior = np.array([PRIORS[kind] for kind in kinds])
    centre = np.log(np.append(prior / prior.sum(), _PRIOR_NOISE))
    n_rows, targets = len(targets), targets - targets.mean(axis=0)

    def objective(logs: Array) -> tuple[float, Array]:
        weights = np.exp(logs)
        factor = cho_factor(covariance(grams, weights[:-1], weights[-1]), check_finite=False)
        inverse = cho_solve(factor, np.eye(n_rows), check_finite=False)
        duals = inverse @ targets
        misfit = np.sum(duals * targets)
        loss = n_rows / 2 * np.log(misfit) + np.log(factor[0].diagonal()).sum()
        slopes = (inverse - n_rows / misfit * duals @ duals.T) / 2
        gradient = weights * [*(np.vdot(slopes, gram) for gram in grams), slopes.trace()]
        return loss + np.sum((logs - centre) ** 2) / 2, gradient + logs - centre

    logs = centre
    if targets.any():
        bounds = np.column_stack([centre - 4, centre + 6])
        logs = minimize(objective, centre, jac=True, bounds=bounds, tol=1e-4).x
    weights = np.exp(logs) / np.exp(logs[:-1]).sum()
    return weights[:-1], max(float(weights[-1]), _LEAST_NOISE)
