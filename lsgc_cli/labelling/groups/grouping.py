"""Groups of atoms that the walk seldom leaves.

The constants were chosen on the datasets that docs/measurements.md names under "Groups".
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.even_sizes import STEPS, scaled_evenly
from lsgc_cli.labelling.representation.graph import AtomGraph, learn_atoms
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.rows import unit_rows

_VECTORS_PER_GROUP, _FEWEST_VECTORS, _SPARE_VECTORS = 3, 12, 16
_FILTER_STEPS, _FILTER_ROUNDS = (64, 256, 1024), 3
"""The walks' lengths, and the rounds at each, in the subspace iteration for the eigenvectors."""
_DECAYED = 0.75
"""An eigenvector of which a smaller share outlasts a walk has been filtered out by it."""
_UNBROKEN = 0.98
"""An eigenvector of which this share outlasts the walk marks a group that is quite separate."""
_FEATURE_WEIGHT = {"surfaces": 0.35, "other": 1.2}
"""The spread of the atoms' features, as a multiple of that of the eigenvectors beside them.

Pictures and signals lie on surfaces, along which only the graph can follow them.
"""
_SHRINKAGE = 0.7
"""The share of the discriminant's covariance that is replaced by a multiple of the identity."""
_CUT_FLOOR = 1e-4
"""Added to a normalised cut, so that rounding does not decide between cuts that are nearly 0."""
_PIECES, _ATOMS_PER_PIECE = 200, 6
_RESOLUTION = 0.35
"""Of the modularity that chooses the number of groups. A higher one finds more."""
_OFFERED_RESOLUTIONS = _RESOLUTION * 3.0 ** np.arange(-4, 4)
"""Those of the coarser and finer groupings."""
_FEW_DIMENSIONS = 12
"""In so few, chance gaps part the many atoms of one cloud, and a coarser graph must decide."""
_CLOUD_ROWS, _ROWS_PER_COARSE_ATOM = 1500, 4
_SLOWEST_RATE = 1e-4


@dataclass(frozen=True)
class Refinement:
    """How the spectral groups are refined, and when the result is kept.

    Attributes
    ----------
    graph_weight : float
        The log odds that an atom gives a group in which all walks from it end.
    discriminant_weight : float
        The log odds by which the linear discriminant prefers its first choice to its second, at
        the median atom.
    even_rounds, free_rounds : int
        How many rounds hold all groups to one size, and how many then let the sizes move.
    balance_exponent : float
        Groupings are compared by their normalised cut, divided by this power of their effective
        number of groups. At 0, the cut alone decides.
    few_dimensions_exponent : float
        That power for rows of few dimensions, where even a cut through the middle of a cloud is
        short, so that balance would nearly always win.
    refines_mixed_units : bool
        Whether tables with columns in mixed units are refined too. Their groups are seldom of one
        size, and their categories offer clean cuts that mean little.
    """

    graph_weight: float = 3
    discriminant_weight: float = 3
    even_rounds: int = 12
    free_rounds: int = 8
    balance_exponent: float = 5
    few_dimensions_exponent: float = 0
    refines_mixed_units: bool = False


def find_groups(space: Space, count: int, rng: np.random.Generator) -> Array:
    """Each atom's shares in so many groups, as an array of shape (atoms, count)."""
    return refine(space, spectral_groups(space, count, rng), Refinement())


def spectral_groups(space: Space, count: int, rng: np.random.Generator) -> Array:
    """Each atom's group, one-hot, by k-means on the leading eigenvectors and the features."""
    graph, features, rows = space.graph, space.features, space.sample.distance_features
    if rows.shape[1] > _FEW_DIMENSIONS or len(rows) < 4 * _ROWS_PER_COARSE_ATOM * count:
        kind = "other" if features.standardized or features.embedded else "surfaces"
        ordinary = space.rows.linear_features[~space.outlying]
        return _spectral_kmeans(graph, ordinary, count, _FEATURE_WEIGHT[kind], rng)
    coarse = _coarse_graph(rows, rng)
    groups = _spectral_kmeans(coarse, rows, count, _FEATURE_WEIGHT["other"], rng)
    return np.eye(count, dtype=np.float32)[(coarse.enter(graph.atoms) @ groups).argmax(axis=1)]


def refine(space: Space, spectral: Array, settings: Refinement) -> Array:
    """The atoms' shares in refined groups, or the spectral groups if those are no worse.

    The cleanest cuts of a graph often part off small cliques, such as one speaker's recordings or
    one thread's messages, and leave several classes in one group. Holding the groups to one size
    undoes that, but splits a class that really is large, so the result must earn its place.
    """
    if space.features.standardized and not settings.refines_mixed_units:
        return spectral
    graph = space.graph
    rows_per_atom = graph.rows_per_atom()
    features = _atom_means(graph, space.rows.linear_features[~space.outlying])
    refined = _self_train(graph, features, rows_per_atom, spectral, settings)
    if len(np.unique(refined.argmax(axis=1))) < spectral.shape[1]:
        return spectral
    is_wide = features.shape[1] > _FEW_DIMENSIONS
    exponent = settings.balance_exponent if is_wide else settings.few_dimensions_exponent
    return min(spectral, refined, key=lambda each: _log_cost(graph, each, rows_per_atom, exponent))


def _self_train(
    graph: AtomGraph, features: Array, rows_per_atom: Array, shares: Array, settings: Refinement
) -> Array:
    """Assign the atoms again and again, by their surroundings and by a linear discriminant.

    Without the discriminant this is the scheme of `even_sizes`, which cannot move a clique: all
    its surroundings agree with it.
    """
    discriminant = _Discriminant(features, rows_per_atom)
    for number in range(settings.even_rounds + settings.free_rounds):
        log_odds = settings.graph_weight * graph.average(shares, STEPS)
        log_odds += settings.discriminant_weight * discriminant.scores(shares)
        shares = softmax(log_odds, axis=1) + 1e-12
        if number < settings.even_rounds:
            shares = scaled_evenly(shares, rows_per_atom)
    return shares


class _Discriminant:
    """Linear discriminant analysis of weighted points, with a shrunk covariance and even priors."""

    def __init__(self, points: Array, weights: Array) -> None:
        self._weights = weights.astype(np.float64) / weights.sum()
        self._points = points - self._weights @ points
        self._covariance = (self._points.T * self._weights) @ self._points

    def scores(self, shares: Array) -> Array:
        """Fit to the points' shares in the groups, and score each point for each group.

        The unit is the median margin between a point's two highest scores, so that the scores
        weigh as much against the graph however far apart the groups are.
        """
        members = shares.T * self._weights
        sizes = members.sum(axis=1) + 1e-12
        means = members @ self._points / sizes[:, None]
        within = self._covariance - (means.T * sizes) @ means
        # The second term keeps the matrix invertible where each group is copies of one row.
        variance = (np.trace(within) + 1e-6 * np.trace(self._covariance)) / len(within) or 1
        shrunk = (1 - _SHRINKAGE) * within + _SHRINKAGE * variance * np.eye(len(within))
        directions = np.linalg.solve(shrunk, means.T)
        scores = self._points @ directions - np.sum(means.T * directions, axis=0) / 2
        margin = np.median(np.diff(np.partition(scores, -2, axis=1)[:, -2:]))
        return (scores / (margin + 1e-9)).astype(np.float32)


def _log_cost(graph: AtomGraph, shares: Array, rows_per_atom: Array, exponent: float) -> float:
    """The logarithm of the normalised cut over a power of the effective number of groups.

    That number is the exponential of the entropy of the groups' sizes.
    """
    groups, count = shares.argmax(axis=1), shares.shape[1]
    cut = max(0, graph.normalised_cut(groups, count, STEPS)) + _CUT_FLOOR
    return float(np.log(cut) - exponent * entropy(np.bincount(groups, rows_per_atom)))


def _atom_means(graph: AtomGraph, rows: Array) -> Array:
    """For each atom, the weighted mean of the rows that the graph codes on it."""
    return normalize(graph.first_step.T, "l1") @ rows


def _spectral_kmeans(
    graph: AtomGraph, rows: Array, count: int, weight: float, rng: np.random.Generator
) -> Array:
    """Each atom's group, one-hot. `rows` are the features of those that the graph was made from."""
    vectors, kept = _eigenvectors(graph, count, rng)
    if kept[count - 1] > _UNBROKEN > _DECAYED > kept[count]:
        weight = 0  # Separate groups need no help.
    own = graph.average(_atom_means(graph, rows), 2)
    both = [_of_unit_variance(unit_rows(vectors * kept)), weight * _of_unit_variance(own)]
    starts = max(2, min(10, 200 // count))
    return np.eye(count, dtype=np.float32)[
        kmeans(np.hstack(both, dtype=np.float32), count, rng, starts=starts)[1]
    ]


def count_groups(space: Space, rng: np.random.Generator) -> tuple[int, list[int]]:
    """The best number of groups, and all the natural numbers, rising. They include it and 2."""
    strengths = _merge_strengths(space.graph, rng)
    best = _count_at(_RESOLUTION, strengths)
    if space.rows.distance_features.shape[1] <= _FEW_DIMENSIONS and best > 2:
        rates = _mixing_rates(_some_rows(space, rng), rng)[: best + 1]
        best = int(np.argmax(rates[2:] / rates[1:-1])) + 2
    return best, sorted({2, best, *(_count_at(each, strengths) for each in _OFFERED_RESOLUTIONS)})


def _count_at(resolution: float, strengths: Array) -> int:
    """How many groups are left once no merge raises the modularity at this resolution."""
    return 2 + int(np.sum(strengths < resolution))


def _merge_strengths(graph: AtomGraph, rng: np.random.Generator) -> Array:
    """Merge small pieces of the graph by average linkage, down to two, and rate each merge.

    A merge's strength is the flow of walks between its two sides, as a multiple of that expected
    from their sizes. It raises the modularity at any resolution below that. The strengths fall.
    """
    count = min(_PIECES, len(graph.atoms) // _ATOMS_PER_PIECE)
    if count <= 2:
        return np.empty(0)
    members = np.eye(count, dtype=np.float32)[kmeans(unit_rows(graph.sketch(32)), count, rng)[1]]
    members = members[:, members.any(axis=0)]
    flows = (members * graph.degrees[:, None]).T @ graph.average(members, STEPS)
    flows = (flows + flows.T) / (2 * flows.sum() or 1)
    strengths = np.zeros(max(0, len(flows) - 2))
    for merge in range(len(strengths)):
        sizes = flows.sum(axis=1) + 1e-12
        links = np.triu(flows / np.outer(sizes, sizes), 1)
        if links.max() <= 0:
            break  # No walk joins the groups that are left, so their merges have no strength.
        strengths[merge] = links.max()
        one, other = np.unravel_index(links.argmax(), links.shape)
        flows[one] += flows[other]
        flows[:, one] += flows[:, other]
        flows = np.delete(np.delete(flows, other, 0), other, 1)
    return strengths


def separation(space: Space, count: int, rng: np.random.Generator) -> float:
    """How many times more slowly a walk mixes than in a Gaussian cloud of the same covariance."""
    rows = _some_rows(space, rng)
    clouds = (rng.normal(size=(len(rows),) * 2) @ rows / np.sqrt(len(rows)) for _ in range(3))
    own, *others = (_mixing_rates(Z, rng)[1 : max(2, count)].mean() for Z in (rows, *clouds))
    return float(min(others) / own)


def _some_rows(space: Space, rng: np.random.Generator) -> Array:
    rows = rng.permutation(space.sample.distance_features)[:_CLOUD_ROWS].astype(np.float64)
    return rows - rows.mean(axis=0)


def _coarse_graph(Z: Array, rng: np.random.Generator) -> AtomGraph:
    Z = Z.astype(np.float32)
    return AtomGraph(Z, learn_atoms(Z, max(2, len(Z) // _ROWS_PER_COARSE_ATOM), rng), rng)


def _mixing_rates(Z: Array, rng: np.random.Generator) -> Array:
    """The eigenvalues of a coarse graph's Laplacian, rising. Each separate group has one near 0."""
    graph = _coarse_graph(Z, rng)
    transition = graph.advance(np.eye(len(graph.atoms), dtype=np.float32), 1)
    return (1 - np.linalg.eigvalsh(transition)[::-1]).clip(0) + _SLOWEST_RATE


def _eigenvectors(graph: AtomGraph, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The leading eigenvectors, and the share of each that outlasts a walk.

    The walk is just long enough to wear down those beyond the first `count`.
    """
    wanted = max(_FEWEST_VECTORS, _VECTORS_PER_GROUP * count)
    width = min(len(graph.atoms), wanted + _SPARE_VECTORS)
    vectors = rng.normal(size=(len(graph.atoms), width)).astype(np.float32)
    for steps in _FILTER_STEPS:
        for _ in range(_FILTER_ROUNDS):
            vectors = np.linalg.qr(graph.advance(vectors, steps))[0]
        squares, turns = np.linalg.eigh(vectors.T @ graph.advance(vectors, 2))
        kept = squares[::-1][:wanted].clip(0, 1).astype(float) ** (steps / 2)
        if kept[count] < _DECAYED:
            break
    further = np.log(_DECAYED) / np.log(kept[count].clip(1e-9, _UNBROKEN))
    return vectors @ turns[:, ::-1][:, :wanted], kept ** max(1, 2 * further)


def _of_unit_variance(X: Array) -> Array:
    return X / (np.sqrt(X.var(axis=0).sum()) or 1)
