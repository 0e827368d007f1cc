"""The standard semi-supervised baselines, which spread labels over a graph of all fitted rows."""

import inspect
from abc import abstractmethod
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg
from sklearn.preprocessing import minmax_scale, normalize

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.methods.base import PreprocessedRows, Shape
from lsgc_cli.methods.baselines import Baseline
from lsgc_cli.methods.grid import Point, Spec
from lsgc_cli.methods.predictors import Model
from lsgc_cli.methods.search import Scores
from lsgc_cli.numerics.links import rescaled
from lsgc_cli.numerics.neighbors import Index, nearest_others
from lsgc_cli.numerics.rows import scatter
from lsgc_cli.schema import Count, Grid, Share, validate

_SHARPNESS = 4.0
"""A row's farthest neighbour weighs exp(−this), as in the paper on Poisson learning."""
_ITERATION = {"solver": "gradient_descent"}
_MANY_COPIES = 0.1
"""As a share of the graph's edges."""
_SPREADING_TOLERANCE = 1e-6
"""On the relative residual. Scores far from any label are tiny, and must still be ordered."""


class GraphBaseline(Baseline):
    """Each connected part of the graph is solved alone, since the equations are singular otherwise.

    A row that no label reaches takes the class of the nearest labelled row, and a row that was not
    fitted takes the vote of its neighbours. Given links take the place of the nearest neighbours.
    """

    uses_links = True

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        validate(Grid[Count], spec.grid["n_neighbors"], "params.n_neighbors")
        self._graph: tuple[Any, Any] = (None, None)
        known = [*self.defaults, *self._further_arguments()]
        for key in spec.grid.keys() - known:
            raise InputError(f"params: {unknown('argument', key, known)}")

    def _further_arguments(self) -> list[str]:
        return []

    @abstractmethod
    def scores(self, graph: Matrix, labelled: Array, labels: Array, arguments: Point) -> Array:
        """Of shape (rows, classes), on a connected graph."""

    def _comparable(self, scores: Array) -> Array:
        """One part's scores on a scale from 0 to 1, on which rows can be ranked."""
        return normalize(scores, "l1")

    def cost(self, shape: Shape, atoms: int | None, points: list[Point]) -> float:
        return 2e-6 * self.count_fits(shape, points) * shape.rows * shape.classes

    def fit(
        self, rows: PreprocessedRows, point: Point, seed: int, labelled: Array, labels: Array
    ) -> Model:
        arguments = dict(point)
        count = min(arguments.pop("n_neighbors"), rows.n_fitted - 1)
        graph, part_of_row = self._graph_of(rows, count)
        predicted = np.full(rows.n_fitted, -1)
        leads = np.zeros((rows.n_fitted, labels.max() + 1))
        for part in np.unique(part_of_row[labelled]):
            members, own = np.flatnonzero(part_of_row == part), part_of_row[labelled] == part
            classes, local = np.unique(labels[own], return_inverse=True)
            if len(classes) == 1:
                predicted[members] = classes[0]
            elif len(members) > len(local):
                inside = graph if len(members) == len(predicted) else graph[members][:, members]
                at = np.searchsorted(members, labelled[own])
                with np.errstate(invalid="ignore", divide="ignore"):
                    scores = self.scores(inside, at, local, _for_classes(arguments, classes))
                reached = np.isfinite(scores).all(axis=1) & scores.any(axis=1)
                predicted[members[reached]] = classes[scores[reached].argmax(axis=1)]
                leads[np.ix_(members[reached], classes)] = self._comparable(scores[reached])
        predicted[labelled] = labels
        if len(lost := np.flatnonzero(predicted < 0)):
            predicted[lost] = labels[Index(rows.X[labelled]).search(rows.X[lost], 1)[0][:, 0]]
        unscored = ~leads.any(axis=1)
        leads[unscored, predicted[unscored]] = 1

        @cache
        def with_unseen_rows() -> tuple[Array, Array]:
            """Validation never needs them, and prediction asks for them block by block."""
            weights = _weights_of_unseen(rows, count)
            votes = weights @ np.eye(leads.shape[1])[predicted]
            means = normalize(weights, "l1") @ leads
            return np.append(predicted, votes.argmax(axis=1)), np.vstack([leads, means])

        def known(positions: Array) -> tuple[Array, Array]:
            return (predicted, leads) if positions.max() < rows.n_fitted else with_unseen_rows()

        return Model(lambda at: known(at)[0][at], lambda at: Scores(known(at)[1][at], False))

    def _graph_of(self, rows: PreprocessedRows, count: int) -> tuple[Matrix, Array]:
        """The symmetric weights, and each row's connected part. The last graph is remembered."""
        if self._graph[0] != (id(rows.X), count):
            graph = _neighbor_graph(rows, count) if rows.links is None else rescaled(rows.links)
            self._graph = (id(rows.X), count), (graph, connected_components(graph)[1])
        return self._graph[1]


def _neighbor_graph(rows: PreprocessedRows, count: int) -> Matrix:
    found = rows.cache({"neighbors": count}, lambda: np.stack(nearest_others(rows.fitted, count)))
    weights = _weights(found, rows.n_fitted)
    return ((weights + weights.T) / 2).tocsr()


def _weights(found: Array, n_fitted: int) -> Matrix:
    """`found` stacks neighbours on their squared distances, since the store keeps one array."""
    neighbors, squares = found
    # Among copies of one row every distance is zero, and every weight 1.
    scale = np.maximum(squares.max(axis=1, keepdims=True), 1e-300)
    return scatter(neighbors.astype(np.int32), np.exp(-_SHARPNESS * squares / scale), n_fitted)


def _weights_of_unseen(rows: PreprocessedRows, count: int) -> Matrix:
    def search() -> Array:
        return np.stack(Index(rows.fitted).search(rows.unseen, count))

    return _weights(rows.cache({"neighbors of unseen rows": count}, search), rows.n_fitted)


def _for_classes(arguments: Point, classes: Array) -> Point:
    """The arguments for a part of the graph that has only these classes."""
    if (priors := arguments.get("class_priors")) is None:
        return arguments
    if np.ndim(priors) != 1 or len(priors) <= classes.max():
        raise InputError("class_priors needs a list within a list: [[a share for each class]]")
    shares = np.array(priors, float)[classes]
    return arguments | {"class_priors": shares / shares.sum()}


class Spreading(GraphBaseline):
    """Label spreading (Zhou et al., 2004): solves (I − alpha·S) F = Y, with S = D^-½ W D^-½.

    This is the limit of scikit-learn's iteration, which at a large alpha needs hundreds of steps.
    """

    name = "spreading"
    defaults: ClassVar[dict[str, list[Any]]] = {"n_neighbors": [10], "alpha": [0.9, 0.99]}

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        validate(Grid[Share], spec.grid["alpha"], "params.alpha")

    def scores(self, graph: Matrix, labelled: Array, labels: Array, arguments: Point) -> Array:
        n_rows, scale = graph.shape[0], sparse.diags(np.asarray(graph.sum(axis=1)).ravel() ** -0.5)
        system = sparse.identity(n_rows, format="csr") - arguments["alpha"] * scale @ graph @ scale
        sources = np.zeros((labels.max() + 1, n_rows))
        sources[labels, labelled] = 1
        return np.column_stack([cg(system, y, rtol=_SPREADING_TOLERANCE)[0] for y in sources])


class _FromGraphLearning(GraphBaseline):
    """Further `params` go to the class of this name in `graphlearning.ssl`."""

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
        """Earlier releases stored results in which `class_priors` had no effect."""
        return super().identity() | ({"priors": True} if "class_priors" in self.spec.grid else {})

    def _further_arguments(self) -> list[str]:
        return list(inspect.signature(self._learner).parameters)[1:]

    def scores(self, graph: Matrix, labelled: Array, labels: Array, arguments: Point) -> Array:
        learner = self._learner(graph, **arguments)
        scores = learner.fit(labelled, labels)
        if arguments.get("class_priors") is None:
            return scores
        return (scores - scores.min()) * learner.weights  # As in its `predict`.


class Laplace(_FromGraphLearning):
    """The harmonic extension of the labels (Zhu, Ghahramani and Lafferty, 2003)."""

    name = "laplace"


class Poisson(_FromGraphLearning):
    """Poisson learning (Calder et al., 2020).

    Its exact solution is as a rule the better. But there one class floods the others if it has
    more labels, or if many rows are copies. The iteration of the paper stops before that.
    """

    name, version = "poisson", 3

    def _comparable(self, scores: Array) -> Array:
        """A row's scores sum to zero, so scaling each row would leave two classes only a sign."""
        return minmax_scale(scores.ravel()).reshape(scores.shape)

    def fit(
        self, rows: PreprocessedRows, point: Point, seed: int, labelled: Array, labels: Array
    ) -> Model:
        graph = self._graph_of(rows, min(point["n_neighbors"], rows.n_fitted - 1))[0]
        # Only a copy has the weight 1, which symmetrising may halve.
        copies = np.mean(np.isin(graph.data, (0.5, 1))) if rows.links is None else 0
        iterates = copies > _MANY_COPIES or np.ptp(np.bincount(labels))
        return super().fit(rows, _ITERATION | point if iterates else point, seed, labelled, labels)

    def scores(self, graph: Matrix, labelled: Array, labels: Array, arguments: Point) -> Array:
        # A balanced draw may still be unbalanced within one part of the graph.
        iterates = np.ptp(np.bincount(labels))
        return super().scores(
            graph, labelled, labels, _ITERATION | arguments if iterates else arguments
        )
