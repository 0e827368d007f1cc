"""The methods of the embedding task: a learnt projection, and a nearest-neighbour classifier."""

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
from lsgc_cli.methods.base import Method, NamedMethod, Outcome
from lsgc_cli.methods.grid import Parameter, Parameters, Point, Spec, estimator_arguments
from lsgc_cli.methods.inputs import PreprocessedRows, Shape
from lsgc_cli.methods.search import Search, Trial, Validation
from lsgc_cli.numerics.compute import row_slices
from lsgc_cli.validation import Count, NonNegative, Positive, Share

OWN = "own"
"""The setting at which a method keeps the dimensions that it finds by itself."""


class Projection(Method):
    """A projection that is learnt from the labelled rows, followed by 1-nearest-neighbour.

    A trial's setting is the number of dimensions to keep, or `OWN`. All trials that are predicted
    together have the same labelled rows, so they share each fit.

    Parameters
    ----------
    spec : Spec
        What the config says of the method.
    identity : dict
        The method's identity.
    build : callable
        ``build(point, seed)`` returns an unfitted transformer.
    min_per_class : int
        The fewest labelled rows of each class with which the method can be validated.
    """

    def __init__(
        self,
        spec: Spec,
        identity: dict[str, Any],
        build: Callable[[Point, int], Any],
        min_per_class: int = 2,
    ) -> None:
        super().__init__(spec)
        self._identity = identity
        self.build = build
        self.min_per_class = min_per_class

    def identity(self) -> dict[str, Any]:
        return self._identity

    def check(self, shape: Shape, atoms: int | None) -> None:
        if shape.labelled > MAX_ROWS:
            raise InputError(f"labels_per_class: over the limit of {MAX_ROWS} training rows in all")
        if shape.labelled < self.min_per_class * shape.classes:
            raise InputError(f"labels_per_class: validation needs {self.min_per_class} or more")

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        return len(points) * (shape.folds + 1) * (3e-3 + 2e-9 * shape.labelled**3) / shape.sharing

    def predict(
        self, rows: PreprocessedRows, trials: list[Trial], search: Search
    ) -> Iterator[Outcome]:
        X, y = rows.X[trials[0].rows], trials[0].labels
        self._search_grid(X, y, trials, search)
        for choice in search.choices():
            estimator, n_found = choice.model
            n_kept = _dimensions_to_keep(choice.trial)
            train = estimator.transform(X)[:, :n_kept]
            nearest = []
            for chunk in row_slices(len(rows.X)):
                projected = estimator.transform(rows.X[chunk])[:, :n_kept]
                nearest.append(cdist(projected, train).argmin(axis=1))
            measures = {"dimensions": n_found} if n_kept is None else {}
            yield Outcome(choice, y[np.concatenate(nearest)], measures)

    def _search_grid(self, X: Array, y: Array, trials: list[Trial], search: Search) -> None:
        """Offer each grid point for every trial for which that point finds enough dimensions."""
        dimensions = [_dimensions_to_keep(trial) for trial in trials]
        for point in search.points:
            build = partial(self.build, point, trials[0].seed)
            estimator = build().fit(X.copy(), y.copy())
            n_found = estimator.transform(X[:1]).shape[1]
            predicted, losses = _cross_validate(build, X, y, trials[0].folds, dimensions)
            for i, (trial, n_kept) in enumerate(zip(trials, dimensions, strict=True)):
                if n_kept is None or n_kept <= n_found:
                    validate = partial(Validation, predicted[i], losses[i])
                    search.offer(trial, point, (estimator, n_found), validate)


def _dimensions_to_keep(trial: Trial) -> int | None:
    """Return the number of leading dimensions that a trial keeps, or None for all."""
    return None if trial.setting == OWN else trial.setting


def _cross_validate(
    build: Callable[[], Any], X: Array, y: Array, folds: Array, dimensions: list[int | None]
) -> tuple[Array, Array]:
    """Return the held-out predictions, and their mean loss, for each number of dimensions.

    The predictions have the shape (len(dimensions), rows). A row's loss is a / (a + b), where a is
    its distance to the nearest training row of its class, and b that to the nearest of another.
    """
    predicted = np.empty((len(dimensions), len(y)), y.dtype)
    losses = np.zeros(len(dimensions))
    for fold in np.unique(folds):
        held = folds == fold
        estimator = build().fit(X[~held], y[~held])
        train, test = estimator.transform(X[~held]), estimator.transform(X[held])
        same_class = y[held, None] == y[~held]
        for i, n_kept in enumerate(dimensions):
            distances = cdist(test[:, :n_kept], train[:, :n_kept])
            to_same = distances.min(axis=1, where=same_class, initial=np.inf)
            to_other = distances.min(axis=1, where=~same_class, initial=np.inf)
            predicted[i, held] = y[~held][distances.argmin(axis=1)]
            losses[i] += np.sum(to_same / (to_same + to_other + 1e-300))
    return predicted, losses / len(y)


def _named(
    name: str, estimator: Any, parameters: Parameters, min_per_class: int = 2
) -> NamedMethod:
    """Return the method `{coder: name}`, which projects with the class `estimator`."""

    def build(point: Point, seed: int) -> Any:
        return estimator(**estimator_arguments(parameters, point))

    def make(spec: Spec) -> Method:
        return Projection(spec, {"coder": name}, build, min_per_class)

    return NamedMethod(make, parameters)


_Fraction = Annotated[Positive, Field(le=1)]

# Each method's config keys, with their types, their defaults and the arguments that they set.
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
    "pca": _named("pca", partial(PCA, svd_solver="full"), {}),
    "lda": _named(
        "lda", partial(LinearDiscriminantAnalysis, solver="eigen"), _LDA, min_per_class=3
    ),
    "mfa": _named("mfa", MFA, _NEIGHBORS | _MFA),
    "dne": _named("dne", DNE, _NEIGHBORS),
    "dagdne": _named("dagdne", DAGDNE, _NEIGHBORS),
    "sdcr": _named("sdcr", SDCRDAGE, _NEIGHBORS | _SDCR),
}
"""The built-in methods of the embedding task, by the name that the key `coder` gives them."""
