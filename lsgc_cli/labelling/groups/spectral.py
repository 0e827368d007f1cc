"""Spectral clustering of the atoms, which gives the groups that the refinement starts from."""

import numpy as np
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.groups.mixing import FEW_DIMENSIONS, ROWS_PER_COARSE_ATOM, coarse_graph
from lsgc_cli.labelling.representation.graph import AtomGraph
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.rows import unit_rows

_MIN_COARSE_ATOMS_PER_GROUP = 4
"""A coarse graph is used only if it would have at least this many atoms for each group."""
_FEATURE_WEIGHT = 1.2
"""k-means sees the atoms' features beside the eigenvectors. This is the features' total standard
deviation, as a multiple of that of the eigenvectors."""
_SURFACE_FEATURE_WEIGHT = 0.35
"""The features' weight for pictures and signals. It is lower because those lie on curved surfaces,
along which only the graph can follow them."""
_FEATURE_SMOOTHING_STEPS = 2
"""The atoms' features are averaged over a walk of this many steps."""
_KMEANS_BUDGET = 200
"""The number of starts of k-means is this divided by the number of groups, but from 2 to 10."""

_VECTORS_PER_GROUP = 3
"""The number of eigenvectors that are kept for each group."""
_MIN_VECTORS = 12
"""The least number of eigenvectors that are kept."""
_SPARE_VECTORS = 16
"""The subspace iteration carries this many more vectors than it keeps, to converge sooner."""
_WALK_LENGTHS = (64, 256, 1024)
"""The powers of the transition matrix that the subspace iteration tries in turn."""
_ITERATIONS_PER_LENGTH = 3
"""The number of rounds of subspace iteration with each of those powers."""
_DAMPED_GAIN = 0.75
"""An eigenvector's gain is the factor by which a walk shrinks it. Below this gain, the walk counts
as having filtered the eigenvector out."""
_SEPARATE_GAIN = 0.98
"""An eigenvector with a gain above this marks a group that the walk hardly ever leaves."""


def spectral_groups(space: Space, n_groups: int, rng: np.random.Generator) -> Array:
    """Group the atoms by k-means on the graph's leading eigenvectors and the atoms' features.

    The result is one-hot, of shape (atoms, groups). Low-dimensional rows are grouped on a coarser
    graph, whose groups are then passed on to the space's atoms.
    """
    sample = space.sample.distance_features
    rows_needed = _MIN_COARSE_ATOMS_PER_GROUP * ROWS_PER_COARSE_ATOM * n_groups
    if sample.shape[1] <= FEW_DIMENSIONS and len(sample) >= rows_needed:
        coarse = coarse_graph(sample, rng)
        coarse_groups = _spectral_kmeans(coarse, sample, n_groups, _FEATURE_WEIGHT, rng)
        groups = (coarse.enter(space.graph.atoms) @ coarse_groups).argmax(axis=1)
        return one_hot(groups, n_groups)
    lies_on_surfaces = not (space.features.standardized or space.features.embedded)
    feature_weight = _SURFACE_FEATURE_WEIGHT if lies_on_surfaces else _FEATURE_WEIGHT
    row_features = space.rows.linear_features[~space.set_aside]
    return _spectral_kmeans(space.graph, row_features, n_groups, feature_weight, rng)


def atom_means(graph: AtomGraph, row_features: Array) -> Array:
    """Return each atom's features: the weighted mean of those of the rows that are coded on it.

    `row_features` has one row for each of the rows from which the graph was made.
    """
    return normalize(graph.first_step.T, "l1") @ row_features


def one_hot(groups: Array, n_groups: int) -> Array:
    """Return a float32 matrix with a 1 in each row, in the column that `groups` gives."""
    return np.eye(n_groups, dtype=np.float32)[groups]


def _spectral_kmeans(
    graph: AtomGraph,
    row_features: Array,
    n_groups: int,
    feature_weight: float,
    rng: np.random.Generator,
) -> Array:
    """Return the one-hot group of each atom of this graph. `row_features` is for `atom_means`."""
    vectors, gains = _leading_eigenvectors(graph, n_groups, rng)
    if gains[n_groups - 1] > _SEPARATE_GAIN and gains[n_groups] < _DAMPED_GAIN:
        feature_weight = 0  # The graph has just that many separate groups, and needs no help.
    embedding = _with_unit_total_variance(unit_rows(vectors * gains))
    smoothed = graph.average(atom_means(graph, row_features), _FEATURE_SMOOTHING_STEPS)
    features = feature_weight * _with_unit_total_variance(smoothed)
    starts = max(2, min(10, _KMEANS_BUDGET // n_groups))
    points = np.hstack([embedding, features], dtype=np.float32)
    _, groups = kmeans(points, n_groups, rng, starts=starts)
    return one_hot(groups, n_groups)


def _leading_eigenvectors(
    graph: AtomGraph, n_groups: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the transition matrix's leading eigenvectors, as columns, and the gain of each.

    The gain of an eigenvector with the eigenvalue λ is |λ|ᵗ. The length t of the walk is chosen
    to be just long enough to damp the eigenvectors that come after the first `n_groups`.
    """
    n_atoms = len(graph.atoms)
    n_kept = max(_MIN_VECTORS, _VECTORS_PER_GROUP * n_groups)
    basis = rng.normal(size=(n_atoms, min(n_atoms, n_kept + _SPARE_VECTORS))).astype(np.float32)
    for steps in _WALK_LENGTHS:
        for _ in range(_ITERATIONS_PER_LENGTH):
            basis = np.linalg.qr(graph.advance(basis, steps))[0]
        # The Rayleigh-Ritz step, on the square of the transition matrix.
        squared_eigenvalues, rotation = np.linalg.eigh(basis.T @ graph.advance(basis, 2))
        gains = squared_eigenvalues[::-1][:n_kept].clip(0, 1).astype(float) ** (steps / 2)
        if gains[n_groups] < _DAMPED_GAIN:
            break
    # Raising the gains to a power lengthens the walk. This power would bring the gain of the first
    # unwanted eigenvector to `_DAMPED_GAIN`, and the walk is made twice as long as that needs.
    damping_power = np.log(_DAMPED_GAIN) / np.log(gains[n_groups].clip(1e-9, _SEPARATE_GAIN))
    vectors = basis @ rotation[:, ::-1][:, :n_kept]
    return vectors, gains ** max(1, 2 * damping_power)


def _with_unit_total_variance(X: Array) -> Array:
    """Return X divided by one number, so that its columns' variances sum to 1, unless all are 0."""
    deviation = np.sqrt(X.var(axis=0).sum())
    return X / deviation if deviation > 0 else X
