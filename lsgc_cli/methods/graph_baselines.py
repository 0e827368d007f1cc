"""The standard semi-supervised baselines, which spread labels over a graph of all fitted rows."""

import inspect
from abc import abstractmethod
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg
from sklearn.preprocessing import minmax_scale, normalize

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.methods.baselines import Baseline
from lsgc_cli.methods.grid import Point, Spec
from lsgc_cli.methods.inputs import PreprocessedRows, Shape
from lsgc_cli.methods.predictors import FittedModel
from lsgc_cli.methods.search import Scores
from lsgc_cli.numerics.links import rescaled
from lsgc_cli.numerics.neighbors import Index, nearest_others
from lsgc_cli.numerics.rows import scatter
from lsgc_cli.validation import Count, Grid, Share, validate

_KERNEL_SHARPNESS = 4.0
"""A row's farthest neighbour has the weight exp(−this), as in the paper on Poisson learning."""
_ITERATIVE_SOLVER = {"solver": "gradient_descent"}
"""The argument that makes graphlearning's Poisson learning iterate as its paper does."""
_MAX_COPY_SHARE = 0.1
"""Poisson learning iterates if more than this share of the graph's edges join copies.

No tuning of this value is on record.
"""
_SPREADING_TOLERANCE = 1e-6
"""The relative residual at which label spreading's conjugate gradients stop.

It is small because the scores far from any label are tiny, and must still be in the right order.
"""


class _Graph(NamedTuple):
    """A graph over the fitted rows."""

    weights: Matrix
    """The symmetric weights of the edges."""
    component_of_row: Array
    """The number of each row's connected component."""


class GraphBaseline(Baseline):
    """The base of the methods that spread labels over the nearest neighbours or the given links.

    Each connected component of the graph is solved alone, since the equations are singular
    otherwise. A row that no label reaches takes the class of the nearest labelled row. An unseen
    row takes the weighted vote of its nearest fitted rows.
    """

    uses_links = True

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        validate(Grid[Count], spec.grid["n_neighbors"], "params.n_neighbors")
        self._last_graph: tuple[tuple[int, int], _Graph] | None = None
        known = [*self.defaults, *self._further_arguments()]
        for key in spec.grid:
            if key not in known:
                raise InputError(f"params: {unknown_name_error('argument', key, known)}")

    def _further_arguments(self) -> list[str]:
        """Return the names that `params` may have beside those of `defaults`."""
        return []

    @abstractmethod
    def scores(self, graph: Matrix, labelled: Array, labels: Array, arguments: Point) -> Array:
        """Spread labels over a connected graph, and return scores of shape (rows, classes).

        `labelled` holds the positions in the graph of the rows that have the `labels`.
        """

    def _rescale(self, scores: Array) -> Array:
        """Put one component's scores on a scale from 0 to 1, on which rows can be compared."""
        return normalize(scores, "l1")

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        return 2e-6 * self.count_fits(shape, points) * shape.rows * shape.classes

    def fit(
        self, rows: PreprocessedRows, point: Point, seed: int, labelled: Array, labels: Array
    ) -> FittedModel:
        arguments = dict(point)
        n_neighbors = min(arguments.pop("n_neighbors"), rows.n_fitted - 1)
        graph = self._graph(rows, n_neighbors)
        predicted, scores = self._solve_components(graph, labelled, labels, arguments)
        predicted[labelled] = labels
        unreached = np.flatnonzero(predicted < 0)
        if len(unreached):
            nearest, _ = Index(rows.X[labelled]).search(rows.X[unreached], 1)
            predicted[unreached] = labels[nearest[:, 0]]
        # A row whose class did not come from the solver is scored as certain of that class.
        unscored = ~scores.any(axis=1)
        scores[unscored, predicted[unscored]] = 1
        return _extend_to_unseen_rows(rows, n_neighbors, predicted, scores)

    def _solve_components(
        self, graph: _Graph, labelled: Array, labels: Array, arguments: Point
    ) -> tuple[Array, Array]:
        """Solve each component that has a label, and return the rows' classes and scores.

        A row that gets no class has -1, and a row that the solver did not score has zeros.
        """
        n_rows = len(graph.component_of_row)
        predicted = np.full(n_rows, -1)
        all_scores = np.zeros((n_rows, labels.max() + 1))
        component_of_label = graph.component_of_row[labelled]
        for component in np.unique(component_of_label):
            members = np.flatnonzero(graph.component_of_row == component)
            is_inside = component_of_label == component
            classes, local_labels = np.unique(labels[is_inside], return_inverse=True)
            if len(classes) == 1:
                predicted[members] = classes[0]
            elif len(members) > len(local_labels):
                weights = graph.weights
                if len(members) < n_rows:
                    weights = weights[members][:, members]
                local_rows = np.searchsorted(members, labelled[is_inside])
                local_arguments = _restrict_priors(arguments, classes)
                with np.errstate(invalid="ignore", divide="ignore"):
                    scores = self.scores(weights, local_rows, local_labels, local_arguments)
                reached = np.isfinite(scores).all(axis=1) & scores.any(axis=1)
                predicted[members[reached]] = classes[scores[reached].argmax(axis=1)]
                all_scores[np.ix_(members[reached], classes)] = self._rescale(scores[reached])
        return predicted, all_scores

    def _graph(self, rows: PreprocessedRows, n_neighbors: int) -> _Graph:
        """Return the graph of the given links or, without any, of the nearest neighbours.

        The last graph is remembered, because every fold and trial asks for it again.
        """
        key = (id(rows.X), n_neighbors)
        if self._last_graph is None or self._last_graph[0] != key:
            if rows.links is None:
                weights = _neighbor_graph(rows, n_neighbors)
            else:
                weights = rescaled(rows.links)
            _, component_of_row = connected_components(weights)
            self._last_graph = (key, _Graph(weights, component_of_row))
        return self._last_graph[1]


def _extend_to_unseen_rows(
    rows: PreprocessedRows, n_neighbors: int, predicted: Array, scores: Array
) -> FittedModel:
    """Return a model that looks up the fitted rows' classes and scores, and infers the others'.

    An unseen row gets its neighbours' weighted vote, and the weighted mean of their scores.
    """

    # This is lazy because validation never needs it, and cached because prediction asks for one
    # chunk of rows at a time.
    @cache
    def for_all_rows() -> tuple[Array, Array]:
        weights = _weights_of_unseen(rows, n_neighbors)
        votes = weights @ np.eye(scores.shape[1])[predicted]
        mean_scores = normalize(weights, "l1") @ scores
        return np.append(predicted, votes.argmax(axis=1)), np.vstack([scores, mean_scores])

    def look_up(positions: Array) -> tuple[Array, Array]:
        are_fitted = positions.max() < rows.n_fitted
        classes, values = (predicted, scores) if are_fitted else for_all_rows()
        return classes[positions], values[positions]

    return FittedModel(
        predict=lambda positions: look_up(positions)[0],
        score=lambda positions: Scores(look_up(positions)[1], are_probabilities=False),
    )


def _neighbor_graph(rows: PreprocessedRows, n_neighbors: int) -> Matrix:
    """Return the symmetrised Gaussian weights from each fitted row to its nearest others."""

    def search() -> Array:
        return np.stack(nearest_others(rows.fitted, n_neighbors))

    weights = _gaussian_weights(rows.cache({"neighbors": n_neighbors}, search), rows.n_fitted)
    return ((weights + weights.T) / 2).tocsr()


def _weights_of_unseen(rows: PreprocessedRows, n_neighbors: int) -> Matrix:
    """Return the Gaussian weights from each unseen row to its nearest fitted rows."""

    def search() -> Array:
        return np.stack(Index(rows.fitted).search(rows.unseen, n_neighbors))

    found = rows.cache({"neighbors of unseen rows": n_neighbors}, search)
    return _gaussian_weights(found, rows.n_fitted)


def _gaussian_weights(found: Array, n_fitted: int) -> Matrix:
    """Return a sparse matrix of shape (rows, n_fitted) that weighs each row's neighbours.

    `found` has the shape (2, rows, neighbours). It stacks the neighbours' positions on their
    squared distances, since the store keeps a single array.
    """
    neighbors, squared_distances = found
    # Among copies of one row every distance is zero, and every weight 1.
    scale = np.maximum(squared_distances.max(axis=1, keepdims=True), 1e-300)
    weights = np.exp(-_KERNEL_SHARPNESS * squared_distances / scale)
    return scatter(neighbors.astype(np.int32), weights, n_fitted)


def _restrict_priors(arguments: Point, classes: Array) -> Point:
    """Return the arguments with any `class_priors` renormalised over these classes alone."""
    priors = arguments.get("class_priors")
    if priors is None:
        return arguments
    if np.ndim(priors) != 1 or len(priors) <= classes.max():
        raise InputError("class_priors needs a list within a list: [[a share for each class]]")
    shares = np.array(priors, float)[classes]
    return arguments | {"class_priors": shares / shares.sum()}


class Spreading(GraphBaseline):
    """Label spreading (Zhou et al., 2004), which solves (I − alpha·S) F = Y for S = D^-½ W D^-½.

    The solution is the limit of scikit-learn's iteration, which at a large alpha needs hundreds of
    steps.
    """

    name = "spreading"
    defaults: ClassVar[dict[str, list[Any]]] = {"n_neighbors": [10], "alpha": [0.9, 0.99]}

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        validate(Grid[Share], spec.grid["alpha"], "params.alpha")

    def scores(self, graph: Matrix, labelled: Array, labels: Array, arguments: Point) -> Array:
        n_rows = graph.shape[0]
        degrees = np.asarray(graph.sum(axis=1)).ravel()
        scale = sparse.diags(degrees**-0.5)
        system = sparse.identity(n_rows, format="csr") - arguments["alpha"] * scale @ graph @ scale
        sources = np.zeros((labels.max() + 1, n_rows))
        sources[labels, labelled] = 1
        return np.column_stack([cg(system, y, rtol=_SPREADING_TOLERANCE)[0] for y in sources])


class _FromGraphLearning(GraphBaseline):
    """A baseline that wraps the class in `graphlearning.ssl` that has the baseline's `name`.

    All `params` but `n_neighbors` go to that class.
    """

    defaults: ClassVar[dict[str, list[Any]]] = {"n_neighbors": [10]}

    def __init__(self, spec: Spec) -> None:
        try:
            self._learner = getattr(import_module("graphlearning").ssl, self.name)
        except ImportError:
            raise InputError(
                f"{self.name} needs the extra `peers`: pip install graphlearning"
            ) from None
        super().__init__(spec)

    def identity(self) -> dict[str, Any]:
        identity = super().identity()
        if "class_priors" in self.spec.grid:
            # Earlier releases stored results in which `class_priors` had no effect.
            identity["priors"] = True
        return identity

    def _further_arguments(self) -> list[str]:
        # The first argument is the graph.
        return list(inspect.signature(self._learner).parameters)[1:]

    def scores(self, graph: Matrix, labelled: Array, labels: Array, arguments: Point) -> Array:
        learner = self._learner(graph, **arguments)
        scores = learner.fit(labelled, labels)
        if arguments.get("class_priors") is None:
            return scores
        # The learner's own `predict` applies the priors in this way.
        return (scores - scores.min()) * learner.weights


class Laplace(_FromGraphLearning):
    """Laplace learning: the harmonic extension of labels (Zhu, Ghahramani and Lafferty, 2003)."""

    name = "laplace"


class Poisson(_FromGraphLearning):
    """Poisson learning (Calder et al., 2020).

    The exact solution is usually better than the iteration in that paper. But in the exact solution
    one class floods the others if it has more labels, or if many rows are copies. The iteration
    stops before that happens, so those cases use it, unless `params` name a solver.
    """

    name = "poisson"
    version = 3

    def _rescale(self, scores: Array) -> Array:
        """Map all the scores to the range from 0 to 1 together.

        A row's scores sum to zero. With two classes, scaling each row would leave only a sign.
        """
        return minmax_scale(scores.ravel()).reshape(scores.shape)

    def fit(
        self, rows: PreprocessedRows, point: Point, seed: int, labelled: Array, labels: Array
    ) -> FittedModel:
        graph = self._graph(rows, min(point["n_neighbors"], rows.n_fitted - 1))
        # Only an edge to a copy has the weight 1, which symmetrising may halve.
        copy_share = np.mean(np.isin(graph.weights.data, (0.5, 1))) if rows.links is None else 0
        if copy_share > _MAX_COPY_SHARE or _is_unbalanced(labels):
            point = _ITERATIVE_SOLVER | point
        return super().fit(rows, point, seed, labelled, labels)

    def scores(self, graph: Matrix, labelled: Array, labels: Array, arguments: Point) -> Array:
        # Balanced labels may still be unbalanced within one component of the graph.
        if _is_unbalanced(labels):
            arguments = _ITERATIVE_SOLVER | arguments
        return super().scores(graph, labelled, labels, arguments)


def _is_unbalanced(labels: Array) -> bool:
    return bool(np.ptp(np.bincount(labels)) > 0)
