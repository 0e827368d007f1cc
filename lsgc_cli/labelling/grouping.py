"""Groups of atoms that the walk seldom leaves."""

import numpy as np
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.even_sizes import STEPS, sharpened
from lsgc_cli.labelling.graph import AtomGraph, learn_atoms
from lsgc_cli.labelling.space import Space
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.rows import unit_rows

_VECTORS_PER_GROUP, _FEWEST_VECTORS, _SPARE_VECTORS = 3, 12, 16
_FILTER_STEPS, _FILTER_ROUNDS, _WORN = (64, 256, 1024), 3, 0.75
"""Of the subspace iteration that finds the eigenvectors."""
_FEATURE_WEIGHT = {"surfaces": 0.35, "other": 1.2}
"""Of the atoms' own features beside the eigenvectors. Pictures and signals lie on surfaces."""
_UNBROKEN = 0.98
"""An eigenvector of which this share outlasts the walk marks a group that is quite separate."""
_EVEN_TOLERANCE = 1.3
"""Groups of even size are preferred unless they lose this many times as many walks."""
_PIECES, _ATOMS_PER_PIECE = 200, 6
_RESOLUTION = 0.35
"""Of the modularity that chooses the number of groups. A higher one finds more."""
_FEW_DIMENSIONS = 12
"""In so few, chance gaps part the many atoms of one cloud, and a coarser graph must decide."""
_CLOUD_ROWS, _ROWS_PER_COARSE_ATOM = 1500, 4
_SLOWEST_RATE = 1e-4


def find_groups(space: Space, count: int, rng: np.random.Generator) -> Array:
    """Each atom's shares in so many groups.

    k-means on the graph's leading eigenvectors and the atoms' features gives a start, which is
    then spread and sharpened as the classifier's classes are.
    """
    graph, features, rows = space.graph, space.features, space.sample.near
    if rows.shape[1] > _FEW_DIMENSIONS or len(rows) < 4 * _ROWS_PER_COARSE_ATOM * count:
        kind = "other" if features.standardized or features.embedded else "surfaces"
        start = _start(graph, space.rows.full[~space.outlying], count, _FEATURE_WEIGHT[kind], rng)
    else:
        coarse = _coarse_graph(rows, rng)
        start = _start(coarse, rows, count, _FEATURE_WEIGHT["other"], rng)
        start = np.eye(count, dtype=np.float32)[(coarse.enter(graph.atoms) @ start).argmax(axis=1)]
    even, free = sharpened(graph, graph.average(start, STEPS).clip(1e-6))
    leaks = [graph.leakage(shares.argmax(axis=1), count, STEPS) for shares in (even, free)]
    best = even if leaks[0] <= _EVEN_TOLERANCE * leaks[1] else free
    # Sharpening can swallow a group whole.
    return best if len(np.unique(best.argmax(axis=1))) == count else start


def _start(
    graph: AtomGraph, rows: Array, count: int, weight: float, rng: np.random.Generator
) -> Array:
    """Each atom's group, one-hot. `rows` are the features of those that the graph was made from."""
    vectors, kept = _eigenvectors(graph, count, rng)
    if kept[count - 1] > _UNBROKEN > _WORN > kept[count]:
        weight = 0  # Separate groups need no help.
    own = graph.average(normalize(graph.entered.T, "l1") @ rows, 2)
    both = [_of_unit_variance(unit_rows(vectors * kept)), weight * _of_unit_variance(own)]
    starts = max(2, min(10, 200 // count))
    return np.eye(count, dtype=np.float32)[
        kmeans(np.hstack(both, dtype=np.float32), count, rng, starts=starts)[1]
    ]


def count_groups(space: Space, rng: np.random.Generator) -> int:
    count = _count_by_modularity(space.graph, rng)
    if space.rows.near.shape[1] > _FEW_DIMENSIONS or count == 2:
        return count
    rates = _mixing_rates(_some_rows(space, rng), rng)[: count + 1]
    return int(np.argmax(rates[2:] / rates[1:-1])) + 2


def _count_by_modularity(graph: AtomGraph, rng: np.random.Generator) -> int:
    """Merge small pieces of the graph by average linkage, for as long as modularity grows."""
    count = min(_PIECES, len(graph.atoms) // _ATOMS_PER_PIECE)
    if count <= 2:
        return 2
    members = np.eye(count, dtype=np.float32)[kmeans(unit_rows(graph.sketch(32)), count, rng)[1]]
    members = members[:, members.any(axis=0)]
    flows = (members * graph.degrees[:, None]).T @ graph.average(members, STEPS)
    flows = (flows + flows.T) / (2 * flows.sum() or 1)
    while len(flows) > 2:
        sizes = flows.sum(axis=1) + 1e-12
        links = np.triu(flows / np.outer(sizes, sizes), 1)
        if links.max() < _RESOLUTION:
            break
        one, other = np.unravel_index(links.argmax(), links.shape)
        flows[one] += flows[other]
        flows[:, one] += flows[:, other]
        flows = np.delete(np.delete(flows, other, 0), other, 1)
    return max(2, len(flows))


def separation(space: Space, count: int, rng: np.random.Generator) -> float:
    """How many times more slowly a walk mixes than in a Gaussian cloud of the same covariance."""
    rows = _some_rows(space, rng)
    clouds = (rng.normal(size=(len(rows),) * 2) @ rows / np.sqrt(len(rows)) for _ in range(3))
    own, *others = (_mixing_rates(Z, rng)[1 : max(2, count)].mean() for Z in (rows, *clouds))
    return float(min(others) / own)


def _some_rows(space: Space, rng: np.random.Generator) -> Array:
    rows = rng.permutation(space.sample.near)[:_CLOUD_ROWS].astype(np.float64)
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
        if kept[count] < _WORN:
            break
    further = np.log(_WORN) / np.log(kept[count].clip(1e-9, _UNBROKEN))
    return vectors @ turns[:, ::-1][:, :wanted], kept ** max(1, 2 * further)


def _of_unit_variance(X: Array) -> Array:
    return X / (np.sqrt(X.var(axis=0).sum()) or 1)
