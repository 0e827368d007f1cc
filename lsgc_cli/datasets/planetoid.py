"""The citation graphs Cora and Citeseer, as Yang, Cohen and Salakhutdinov (2016) published them."""

import collections
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.links import link_matrix

PARTS = ("allx", "ally", "tx", "ty", "test.index", "graph")
"""The endings of the files' names, in the order in which `read` takes them."""
_ALLOWED = {
    ("__builtin__", "list"): list,
    ("collections", "defaultdict"): collections.defaultdict,
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): np.ndarray,
    # NumPy has moved this function between releases, but an array always names it when pickled.
    ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("scipy.sparse.csr", "csr_matrix"): sparse.csr_matrix,
}
"""The only classes and functions that the files may name, by module and name."""


class _ArrayUnpickler(pickle.Unpickler):
    """An unpickler that builds only what `_ALLOWED` lists, since a pickle can run any code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"{module}.{name} does not belong in a graph's files")
        return _ALLOWED[module, name]


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return _ArrayUnpickler(file, encoding="latin1").load()  # Python 2 wrote them.


def read(
    training_words: Path,
    training_classes: Path,
    test_words: Path,
    test_classes: Path,
    test_index: Path,
    graph: Path,
) -> tuple[Array, Array]:
    """Return each paper's bag of words, and its class or NaN.

    The test rows of the public split are stored apart, with their positions in `test_index`. All
    other rows come first, in order. Fifteen papers of Citeseer are in neither part: they have
    links, but no words and no class.
    """
    training = _unpickle(training_words).toarray()
    n_rows = len(_unpickle(graph))
    rows = np.append(np.arange(len(training)), np.loadtxt(test_index, dtype=int))
    X = np.zeros((n_rows, training.shape[1]), np.uint8)
    y = np.full(n_rows, np.nan)
    X[rows] = np.vstack([training, _unpickle(test_words).toarray()])
    y[rows] = np.vstack([_unpickle(training_classes), _unpickle(test_classes)]).argmax(axis=1)
    return X, y


def read_links(*paths: Path) -> Matrix:
    """Return the citations as symmetric links. The paths are those that `read` takes."""
    neighbours = _unpickle(paths[PARTS.index("graph")])
    pairs = [(row, other) for row in neighbours for other in neighbours[row]]
    sources, targets = np.transpose(pairs)
    return link_matrix(sources, targets, np.ones(len(sources)), len(neighbours))
