"""A projection learnt from labelled rows, and the nearest neighbour's class in it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lsgc_cli.arrays import Array
from lsgc_cli.embedding.base import MAX_ROWS
from lsgc_cli.embedding.baselines import DAGDNE, DNE, MFA
from lsgc_cli.embedding.sdcr import SDCRDAGE
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Family, Method, Outcome, PreprocessedRows, Shape
from lsgc_cli.methods.grid import Parameter, Parameters, Point, Spec, arguments
from lsgc_cli.methods.search import Search, Trial, Validation
from lsgc_cli.numerics.compute import blocks
from lsgc_cli.schema import Count, NonNegative, Positive, Share

OWN = "own"
"""The setting at which a method keeps the dimensions that it finds by itself."""


class Projection(Method):
    """A trial's setting is its number of dimensions. The trials have the same labelled rows."""

    def __init__(
        self,
        spec: Spec,
        name: dict[str, Any],
        build: Callable[[Point, int], Any],
        least_per_class: int = 2,
    ) -> None:
        super().__init__(spec)
        self.name, self.build, self.least_per_class = name, build, least_per_class

    def identity(self) -> dict[str, Any]:
        return self.name

    def check(self, shape: Shape, atoms: int | None) -> None:
        if shape.labelled > MAX_ROWS:
            raise InputError(f"labels_per_class: over the limit of {MAX_ROWS} training rows in all")
        if shape.labelled < self.least_per_class * shape.classes:
            raise InputError(f"labels_per_class: validation needs {self.least_per_class} or more")

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        return len(points) * (shape.folds + 1) * (3e-3 + 2e-9 * shape.labelled**3) / shape.sharing

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        X, y, folds = rows.X[trials[0].rows], trials[0].labels, trials[0].folds
        counts = [None if trial.setting == OWN else trial.setting for trial in trials]
        for point in search.points:
            build = partial(self.build, point, trials[0].seed)
            estimator = build().fit(X.copy(), y.copy())
            found = estimator.transform(X[:1]).shape[1]
            predicted, losses = self._validate(build, X, y, folds, counts)
            for number, (trial, count) in enumerate(zip(trials, counts, strict=True)):
                if found >= (count or 0):
                    validate = partial(Validation, predicted[number], losses[number])
                    search.offer(trial, point, (estimator, count, found), validate)
        for choice in search.choices():
            estimator, count, found = choice.model
            train = estimator.transform(X)[:, :count]
            parts = (estimator.transform(rows.X[part]) for part in blocks(len(rows.X)))
            nearest = np.concatenate([cdist(part[:, :count], train).argmin(1) for part in parts])
            yield Outcome(choice, y[nearest], {} if count else {"dimensions": found})

    def _validate(
        self, build: Callable[[], Any], X: Array, y: Array, folds: Array, counts: list[int | None]
    ) -> tuple[Array, Array]:
        """For each number of dimensions: the held-out predictions, and their mean loss.

        The loss is the distance to the nearest row of the right class, over that plus the
        distance to the nearest row of another.
        """
        predicted, losses = np.empty((len(counts), len(y)), y.dtype), np.zeros(len(counts))
        for held in (folds == fold for fold in np.unique(folds)):
            estimator = build().fit(X[~held], y[~held])
            train, test = estimator.transform(X[~held]), estimator.transform(X[held])
            same = y[held, None] == y[~held]
            for number, count in enumerate(counts):
                gaps = cdist(test[:, :count], train[:, :count])
                right, wrong = (gaps.min(1, where=mask, initial=np.inf) for mask in (same, ~same))
                predicted[number, held] = y[~held][gaps.argmin(axis=1)]
                losses[number] += np.sum(right / (right + wrong + 1e-300))
        return predicted, losses / len(y)


def _family(name: str, estimator: Any, parameters: Parameters, least_per_class: int = 2) -> Family:
    def build(point: Point, seed: int) -> Any:
        return estimator(**arguments(parameters, point))

    return Family(
        lambda spec: Projection(spec, {"coder": name}, build, least_per_class), parameters
    )


_Fraction = Annotated[Positive, Field(le=1)]
_NEIGHBORS = {"neighbors": Parameter(Count, 5, "n_neighbors")}
_LDA = {"shrinkage": Parameter(_Fraction, 0.5, "shrinkage")}
_MFA = {"pairs": Parameter(Count, 80, "n_pairs"), "variance": Parameter(_Fraction, 0.9, "variance")}
_SDCR = {
    "alpha": Parameter(NonNegative, 100, "alpha"),
    "mu": Parameter(Positive, 10, "mu"),
    "cut": Parameter(Share, 0.05, "cut"),
    "rho": Parameter(Positive, 0.5, "rho"),
}
PROJECTIONS = {
    "pca": _family("pca", partial(PCA, svd_solver="full"), {}),
    "lda": _family("lda", partial(LinearDiscriminantAnalysis, solver="eigen"), _LDA, 3),
    "mfa": _family("mfa", MFA, _NEIGHBORS | _MFA),
    "dne": _family("dne", DNE, _NEIGHBORS),
    "dagdne": _family("dagdne", DAGDNE, _NEIGHBORS),
    "sdcr": _family("sdcr", SDCRDAGE, _NEIGHBORS | _SDCR),
}
