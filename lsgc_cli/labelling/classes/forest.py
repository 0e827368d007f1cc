"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), for few rows.

On some tens of rows scikit-learn spends far longer setting up a tree than growing it, and the
classifier grows several hundred at each `relabel`.
"""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import inlined, kernel
from lsgc_cli.numerics.rows import as_floats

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
        y, counts = y.astype(np.int64), np.zeros((2, n_classes), np.int64)
        for tree in zip(*self._nodes, strict=True):
            rows, order = np.arange(len(y)), np.arange(len(by_column))
            spans = np.full((2 * len(X), 2), (0, len(y)))
            _grow(by_column, y, rows, spans, order, counts, rng.integers(2**32), *tree)

    def vote(self, X: Array) -> Array:
        """The share of the trees that name each class, of shape (rows, classes)."""
        by_column, counts = as_floats(X.T), np.zeros((len(X), self._n_classes))
        columns, thresholds, children, classes = self._nodes
        # Rounded down to X's type, a threshold parts the values just as it did.
        with np.errstate(over="ignore"):
            cuts = thresholds.astype(by_column.dtype)
        np.nextafter(cuts, -np.inf, out=cuts, where=cuts > thresholds)
        nodes, moving = np.empty((2, len(X)), np.uint32)
        _vote(by_column, columns, cuts, children, classes, nodes, moving, counts)
        return counts / len(columns)


@inlined
def _split(
    X: Array, y: Array, rows: Array, order: Array, counts: Array, state: int
) -> tuple[int, float, int]:
    """The best of some random splits, or column -1 if no column varies; and the next state.

    `state` is that of a linear congruential generator. `counts` is zero before and after.
    """
    best, column, threshold, trials = -1.0, -1, 0.0, 0
    for drawn in range(len(X)):
        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
        other = drawn + ((state * (len(X) - drawn)) >> 32)
        order[drawn], order[other] = order[other], order[drawn]
        tried = order[drawn]
        low = high = X[tried, rows[0]]
        for row in rows:
            value = X[tried, row]
            low, high = value if value < low else low, value if value > high else high
        if low == high:
            continue
        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
        cut = low + (high - low) * (state / 2**32)
        cut = cut if cut < high else low
        n_right = squares = right_squares = 0
        for row in rows:
            side, label = int(X[tried, row] > cut), y[row]
            growth = 2 * counts[side, label] + 1
            counts[side, label] += 1
            n_right, squares = n_right + side, squares + growth
            right_squares += side * growth
        for row in rows:
            counts[0, y[row]] = counts[1, y[row]] = 0
        # The number of rows, less their Gini impurity after this split.
        purity = (squares - right_squares) / (len(rows) - n_right) + right_squares / n_right
        if purity > best:
            best, column, threshold = purity, tried, cut
        trials += 1
        if (trials + 1) * (trials + 1) > len(X):
            break
    return column, threshold, state


@kernel
def _grow(
    X: Array,
    y: Array,
    rows: Array,
    spans: Array,
    order: Array,
    counts: Array,
    state: int,
    columns: Array,
    thresholds: Array,
    children: Array,
    classes: Array,
) -> None:
    """Fill in one tree. X has shape (columns, rows). `spans` has each node's place in `rows`."""
    node, n_nodes = 0, 1
    while node < n_nodes:
        start, end = spans[node, 0], spans[node, 1]
        here, column, threshold = rows[start:end], -1, 0.0
        children[node], classes[node] = node, y[here[0]]
        for row in here:
            if y[row] != y[here[0]]:
                column, threshold, state = _split(X, y, here, order, counts, state)
                break
        if column >= 0:
            middle = start
            for i in range(start, end):
                if X[column, rows[i]] <= threshold:
                    rows[i], rows[middle] = rows[middle], rows[i]
                    middle += 1
            columns[node], thresholds[node], children[node] = column, threshold, n_nodes
            spans[n_nodes, 0], spans[n_nodes, 1] = start, middle
            spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = middle, end
            n_nodes += 2
        node += 1


@kernel
def _vote(
    X: Array,
    columns: Array,
    cuts: Array,
    children: Array,
    classes: Array,
    nodes: Array,
    moving: Array,
    counts: Array,
) -> None:
    """Send the rows down every tree, and count the votes. X has shape (columns, rows)."""
    for tree in range(len(columns)):
        column, cut, child = columns[tree], cuts[tree], children[tree]
        for i in range(len(nodes)):
            nodes[i] = 0
        # Each of the first nodes tests a whole column, which vectorises, and moves its own rows.
        for node in range(_SWEPT if len(child) > _SWEPT else len(child)):
            here, left, tested, bound = np.uint32(node), child[node], column[node], cut[node]
            for i in range(len(nodes) if left > here else 0):
                step = np.uint32(left - here + np.uint32(X[tested, i] > bound))
                nodes[i] += step * np.uint32(nodes[i] == here)
        # The rows that are not yet at a leaf step down together, with no branch to guess.
        n_moving = np.uint64(0)
        for i in range(len(nodes)):
            moving[n_moving] = i
            n_moving += np.uint64(child[nodes[i]] != nodes[i])
        while n_moving:
            n_moved, n_moving = n_moving, np.uint64(0)
            for at in range(n_moved):
                row = moving[at]
                here = nodes[row]
                here = np.uint32(child[here] + np.uint32(X[column[here], row] > cut[here]))
                nodes[row], moving[n_moving] = here, row
                n_moving += np.uint64(child[here] != here)
        for i in range(len(nodes)):
            counts[i, classes[tree, nodes[i]]] += 1
