"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), for few rows.

On some tens of rows scikit-learn spends far longer setting up a tree than growing it, and the
classifier grows several hundred at each `relabel`.
"""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import kernel

_SWEPT = 192
"""How many of a tree's first nodes test all rows. Later ones get too few rows for that to pay."""


class Forest:
    """Trees grown until their leaves are pure, each split the best of √columns random ones."""

    def __init__(self, X: Array, y: Array, n_classes: int, n_trees: int) -> None:
        self._n_classes = n_classes
        shape = (n_trees, 2 * len(X))
        # A node's right child follows its left one. A leaf is its own left child.
        columns, children, classes = np.zeros((3, *shape), np.uint32)
        self._nodes = columns, np.zeros(shape), children, classes
        by_column, rng = np.ascontiguousarray(X.T, np.float64), np.random.default_rng(len(X))
        for tree in zip(*self._nodes, strict=True):
            _grow(by_column, y, n_classes, rng.integers(2**32), *tree)

    def vote(self, X: Array) -> Array:
        """The share of the trees that name each class, of shape (rows, classes)."""
        by_column = np.ascontiguousarray(X.T, np.float32 if X.dtype == np.float32 else np.float64)
        return _vote(by_column, *self._nodes, self._n_classes)


@kernel
def _next(state: int) -> int:
    """A linear congruential generator of 32 bits."""
    return (state * 1664525 + 1013904223) & 0xFFFFFFFF


@kernel
def _purity(values: Array, threshold: float, y: Array, rows: Array, counts: Array) -> float:
    """The number of rows, less their Gini impurity after this split."""
    counts[:] = 0
    for row in rows:
        counts[int(values[row] > threshold), y[row]] += 1
    purity = 0.0
    for side in range(2):
        size, squares = 1e-9, 0.0
        for count in counts[side]:
            size += count
            squares += count * count
        purity += squares / size
    return purity


@kernel
def _split(
    X: Array, y: Array, rows: Array, order: Array, counts: Array, state: int
) -> tuple[int, float, int]:
    """The best of some random splits, or column -1 if no column varies; and the next state."""
    best, column, threshold, trials = -1.0, -1, 0.0, int(np.sqrt(len(X)))
    for drawn in range(len(X)):
        state = _next(state)
        other = drawn + ((state * (len(X) - drawn)) >> 32)
        order[drawn], order[other] = order[other], order[drawn]
        values = X[order[drawn]]
        low = high = values[rows[0]]
        for row in rows:
            low, high = min(low, values[row]), max(high, values[row])
        if low == high:
            continue
        state = _next(state)
        cut = low + (high - low) * (state / 2**32)
        cut = cut if cut < high else low
        purity = _purity(values, cut, y, rows, counts)
        if purity > best:
            best, column, threshold = purity, order[drawn], cut
        trials -= 1
        if not trials:
            break
    return column, threshold, state


@kernel
def _grow(
    X: Array,
    y: Array,
    n_classes: int,
    state: int,
    columns: Array,
    thresholds: Array,
    children: Array,
    classes: Array,
) -> None:
    """Fill in one tree. X has shape (columns, rows)."""
    rows, order, counts = np.arange(len(y)), np.arange(len(X)), np.zeros((2, n_classes))
    starts, ends = np.zeros(len(columns), np.int64), np.full(len(columns), len(y))
    node, n_nodes = 0, 1
    while node < n_nodes:
        here, column, threshold = rows[starts[node] : ends[node]], -1, 0.0
        children[node], classes[node] = node, y[here[0]]
        for row in here:
            if y[row] != y[here[0]]:
                column, threshold, state = _split(X, y, here, order, counts, state)
                break
        if column >= 0:
            n_left = 0
            for i in range(len(here)):
                if X[column, here[i]] <= threshold:
                    here[i], here[n_left] = here[n_left], here[i]
                    n_left += 1
            columns[node], thresholds[node], children[node] = column, threshold, n_nodes
            starts[n_nodes], ends[n_nodes + 1] = starts[node], ends[node]
            ends[n_nodes] = starts[n_nodes + 1] = starts[node] + n_left
            n_nodes += 2
        node += 1


@kernel
def _vote(
    X: Array, columns: Array, thresholds: Array, children: Array, classes: Array, n_classes: int
) -> Array:
    """Send the rows down every tree. X has shape (columns, rows)."""
    n_rows = X.shape[1]
    counts = np.zeros((n_rows, n_classes))
    nodes, moving = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    for tree in range(len(columns)):
        column, threshold, child = columns[tree], thresholds[tree], children[tree]
        _sweep(X, column, threshold, child, nodes)
        # The rows that are not yet at a leaf step down together, with no branch to guess.
        n_moving = np.uint64(0)
        for i in range(n_rows):
            moving[n_moving] = i
            n_moving += np.uint64(child[nodes[i]] != nodes[i])
        while n_moving:
            rows, n_moving = moving[:n_moving], np.uint64(0)
            for row in rows:
                node = nodes[row]
                node = child[node] + np.uint32(X[column[node], row] > threshold[node])
                nodes[row], moving[n_moving] = node, row
                n_moving += np.uint64(child[node] != node)
        for i in range(n_rows):
            counts[i, classes[tree, nodes[i]]] += 1
    return counts / len(columns)


@kernel
def _sweep(X: Array, column: Array, threshold: Array, child: Array, nodes: Array) -> None:
    """Set `nodes` to where each row stands after a tree's first nodes.

    Each node tests a whole column, which vectorises, and moves the rows that stand on it.
    """
    nodes[:] = 0
    for node in range(min(_SWEPT, len(child))):
        if child[node] <= node:
            continue
        # Rounded down to X's type, the threshold parts the values just as it did.
        cut = X.dtype.type(threshold[node])
        if cut > threshold[node]:
            cut = np.nextafter(cut, X.dtype.type(-np.inf))
        values, here, left = X[column[node]], np.uint32(node), child[node]
        for i in range(len(nodes)):
            step = np.uint32(left - here + np.uint32(values[i] > cut))
            nodes[i] += step * np.uint32(nodes[i] == here)
