"""Choosing the number of groups, by merging small pieces of the graph while modularity rises."""

from typing import NamedTuple

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.groups.mixing import FEW_DIMENSIONS, centred_sample, mixing_rates
from lsgc_cli.labelling.groups.spectral import one_hot
from lsgc_cli.labelling.representation.balancing import SPREAD_STEPS
from lsgc_cli.labelling.representation.graph import AtomGraph
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.rows import unit_rows

_MAX_PIECES = 200
"""The greatest number of pieces from which the merging starts."""
_ATOMS_PER_PIECE = 6
"""Below that limit, there is one piece for this many atoms."""
_PIECE_WALK_LENGTH = 32
"""The pieces are k-means clusters of the atoms' codes after a walk of this many steps."""
_RESOLUTION = 0.35
"""The resolution of the modularity that chooses the number of groups. A higher one finds more.

A lower one scored alike on the development sets, but merged whole classes on larger sets.
"""
_OFFERED_RESOLUTIONS = _RESOLUTION * 3.0 ** np.arange(-4, 4)
"""The resolutions of the coarser and finer groupings: from 1/81 to 27 times `_RESOLUTION`."""


class GroupCounts(NamedTuple):
    """The numbers of groups that suit the rows."""

    best: int
    natural: list[int]
    """The numbers at coarser and finer resolutions, in rising order. `best` is among them."""


def count_groups(space: Space, rng: np.random.Generator) -> GroupCounts:
    """Return the best number of groups and the natural ones, which always include 2."""
    strengths = _merge_strengths(_flows_between_pieces(space.graph, rng))
    best = _count_at(_RESOLUTION, strengths)
    if space.rows.distance_features.shape[1] <= FEW_DIMENSIONS and best > 2:
        # The pieces may reflect chance gaps, so the widest eigengap, up to that number, decides.
        rates = mixing_rates(centred_sample(space, rng), rng)[: best + 1]
        gaps_from_two_groups = rates[2:] / rates[1:-1]
        best = 2 + int(np.argmax(gaps_from_two_groups))
    offered = {_count_at(resolution, strengths) for resolution in _OFFERED_RESOLUTIONS}
    return GroupCounts(best, sorted({2, best} | offered))


def _count_at(resolution: float, strengths: Array) -> int:
    """Return how many groups are left once no merge raises the modularity at this resolution.

    All the merges together leave two groups, and each that is too weak to be made leaves one more.
    """
    return 2 + int(np.sum(strengths < resolution))


def _flows_between_pieces(graph: AtomGraph, rng: np.random.Generator) -> Array:
    """Cut the graph into small pieces, and return the share of walks between each two of them.

    The result is symmetric, of shape (pieces, pieces), and sums to 1. It is empty if the graph is
    too small for three pieces, since there is then nothing to merge.
    """
    n_pieces = min(_MAX_PIECES, len(graph.atoms) // _ATOMS_PER_PIECE)
    if n_pieces <= 2:
        return np.empty((0, 0))
    _, pieces = kmeans(unit_rows(graph.sketch(_PIECE_WALK_LENGTH)), n_pieces, rng)
    members = one_hot(pieces, n_pieces)
    members = members[:, members.any(axis=0)]
    flows = (members * graph.degrees[:, None]).T @ graph.average(members, SPREAD_STEPS)
    total = 2 * flows.sum()
    symmetric = flows + flows.T
    return symmetric / total if total != 0 else symmetric


def _merge_strengths(flows: Array) -> Array:
    """Merge the pieces by average linkage until two are left, and return each merge's strength.

    A merge's strength is the flow of walks between its two sides, as a multiple of the flow that
    their sizes would lead one to expect. The merge raises the modularity at any resolution below
    its strength. The strengths come in falling order. `flows` is overwritten.
    """
    strengths = np.zeros(max(0, len(flows) - 2))
    for merge in range(len(strengths)):
        sizes = flows.sum(axis=1) + 1e-12
        pair_strengths = np.triu(flows / np.outer(sizes, sizes), 1)
        if pair_strengths.max() <= 0:
            break  # No walk joins the groups that are left, so their merges have no strength.
        strengths[merge] = pair_strengths.max()
        kept, absorbed = np.unravel_index(pair_strengths.argmax(), pair_strengths.shape)
        flows[kept] += flows[absorbed]
        flows[:, kept] += flows[:, absorbed]
        flows = np.delete(np.delete(flows, absorbed, axis=0), absorbed, axis=1)
    return strengths
