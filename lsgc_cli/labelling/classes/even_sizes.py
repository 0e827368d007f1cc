"""Trying whether the classes are clusters of about one size.

From a label or two each, a whole cluster can go to the wrong class. Spreading the predictions and
sharpening them in turn, with every class held to one size, takes it back: the scheme of Merriman,
Bence and Osher, as in PoissonMBO (Calder et al., 2020). The true sizes are unknown, so the
constraint is lifted for the last rounds, and the result stands only if the graph prefers it to
what the same rounds give without the constraint.
"""

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from lsgc_cli.arrays import Array
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.representation.graph import AtomGraph
from lsgc_cli.labelling.representation.space import PlacedRows, Space

_FEWEST_CLASSES = 5
"""Fewer classes often have an even cut by chance."""
STEPS = 8
"""Of the walk that spreads the predictions."""
_SHARPENING = 12
"""The log odds that an atom gives a class which has all its surroundings."""
_EVEN_ROUNDS, _FREE_ROUNDS = 8, 3
_SCALINGS = 10
_LEAKAGE_TOLERANCE = 1.1
"""The even classes may lose this many times as many walks as the free ones."""
_LABEL_TOLERANCE = 0.025
"""The even classes may contradict one label and this share of them more than the free ones."""


def even_sizes(space: Space, chances: Array, labelled: PlacedRows, votes: Votes) -> Array | None:
    """Each atom's shares in classes of about one size, or None if the data has no such classes.

    `chances` are the probabilities so far, for the rows of the space's sample.
    """
    graph, n_classes = space.graph, chances.shape[1]
    if n_classes < _FEWEST_CLASSES:
        return None
    start = graph.average(space.sample.first_step.T @ chances.astype(np.float32), 2) + 1e-20
    even, free = sharpened(graph, normalize(start.clip(0), "l1"))
    normalised_cut, contradicted = np.transpose(
        [
            (
                graph.normalised_cut(shares.argmax(axis=1), n_classes, STEPS),
                np.mean((labelled.first_step @ shares).argmax(axis=1) != votes.majority),
            )
            for shares in (even, free)
        ]
    )
    fits_graph = normalised_cut[0] <= _LEAKAGE_TOLERANCE * normalised_cut[1]
    fits_labels = contradicted[0] - contradicted[1] <= 1 / len(labelled) + _LABEL_TOLERANCE
    return even if fits_graph and fits_labels else None


def sharpened(graph: AtomGraph, start: Array) -> tuple[Array, Array]:
    """The atoms' shares in each class, after rounds with the constraint and without it."""
    rows_per_atom = graph.rows_per_atom()

    def advance(shares: Array) -> Array:
        return softmax(_SHARPENING * graph.average(shares, STEPS), axis=1)

    even, free = scaled_evenly(start**3 + 1e-9, rows_per_atom), start
    for _ in range(_EVEN_ROUNDS):
        even = scaled_evenly(advance(even), rows_per_atom)
    for _ in range(_FREE_ROUNDS):
        even, free = advance(even), advance(free)
    return even, free


def scaled_evenly(shares: Array, rows_per_atom: Array) -> Array:
    """Sinkhorn's scaling of the classes, towards an equal number of rows in each."""
    factors: Array = np.ones(shares.shape[1], np.float32)
    for _ in range(_SCALINGS):
        factors = 1 / (shares.T @ (rows_per_atom / (shares @ factors)) + 1e-20)
        factors /= factors.mean()
    return shares * factors / (shares @ factors)[:, None]
