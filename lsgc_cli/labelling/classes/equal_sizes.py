"""Tests whether the classes are clusters of about one size, and if so uses that.

With a label or two per class, a whole cluster can go to the wrong class. Spreading the predictions
over the graph and sharpening them in turn, with every class held to one size, takes it back. This
is the MBO scheme of Merriman, Bence and Osher, as in PoissonMBO (Calder et al., 2020).

The true sizes are unknown. So the constraint is lifted for the last rounds, and the *equal-size
solution* is compared with the *unconstrained* one, which comes from those last rounds alone.
"""

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.representation.balancing import SPREAD_STEPS, scale_to_equal_sizes
from lsgc_cli.labelling.representation.graph import AtomGraph
from lsgc_cli.labelling.representation.space import PlacedRows, Space

_MIN_CLASSES = 5
"""The fewest classes for which this is tried. Fewer often have an equal-size cut by chance."""
_SHARPENING = 12
"""The inverse temperature of each round's softmax. It is the log odds that an atom gives to a class
which holds all of the atom's surroundings."""
_EQUAL_SIZE_ROUNDS = 8
"""The number of rounds in which the classes are held to one size."""
_FREE_ROUNDS = 3
"""The number of final rounds, in which the sizes are free."""
_CUT_TOLERANCE = 1.1
"""Keep the equal-size solution only if its normalised cut is at most this many times that of the
unconstrained one."""
_LABEL_TOLERANCE = 0.025
"""The equal-size solution may also contradict more labelled rows than the unconstrained one, but
only by one row plus this share of them."""


def equal_size_solution(
    space: Space, probabilities: Array, labelled: PlacedRows, votes: Votes
) -> Array | None:
    """Return each atom's probabilities in classes of about one size, or None if those fit badly.

    `probabilities`, of shape (sample rows, classes), are the committee's for the space's sample.
    The result has shape (atoms, classes).
    """
    graph, n_classes = space.graph, probabilities.shape[1]
    if n_classes < _MIN_CLASSES:
        return None
    on_atoms = space.sample.first_step.T @ probabilities.astype(np.float32)
    # A short walk fills in the atoms that no row of the sample touches.
    spread = graph.average(on_atoms, 2) + 1e-20
    equal, unconstrained = _run_mbo(graph, normalize(spread.clip(0), "l1"))

    def normalised_cut(solution: Array) -> float:
        return graph.normalised_cut(solution.argmax(axis=1), n_classes, SPREAD_STEPS)

    def label_error(solution: Array) -> float:
        guesses = (labelled.first_step @ solution).argmax(axis=1)
        return float(np.mean(guesses != votes.majority))

    fits_graph = normalised_cut(equal) <= _CUT_TOLERANCE * normalised_cut(unconstrained)
    added_error = label_error(equal) - label_error(unconstrained)
    fits_labels = added_error <= 1 / len(labelled) + _LABEL_TOLERANCE
    return equal if fits_graph and fits_labels else None


def _run_mbo(graph: AtomGraph, start: Array) -> tuple[Array, Array]:
    """Return the equal-size solution and the unconstrained one, from the atoms' probabilities."""
    rows_per_atom = graph.rows_per_atom()

    def spread_and_sharpen(shares: Array) -> Array:
        return softmax(_SHARPENING * graph.average(shares, SPREAD_STEPS), axis=1)

    # Cubing sharpens the start.
    equal = scale_to_equal_sizes(start**3 + 1e-9, rows_per_atom)
    for _ in range(_EQUAL_SIZE_ROUNDS):
        equal = scale_to_equal_sizes(spread_and_sharpen(equal), rows_per_atom)
    unconstrained = start
    for _ in range(_FREE_ROUNDS):
        equal = spread_and_sharpen(equal)
        unconstrained = spread_and_sharpen(unconstrained)
    return equal, unconstrained
