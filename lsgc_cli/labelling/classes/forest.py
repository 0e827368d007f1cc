"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), written for few rows.

On some tens of rows, scikit-learn spends far longer setting up a tree than growing it, and the
classifier grows several hundred trees at each `relabel`.

A tree is four arrays with an entry for each node, in breadth-first order. A row goes right at a
node if its value in `columns[node]` exceeds `thresholds[node]`. `left_children` has each node's
left child, and the right child is the node after that one. A leaf is its own left child, and
`classes` has the class that it votes for.
"""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import inlined, kernel
from lsgc_cli.numerics.rows import as_floats

_N_VECTORISED_NODES = 192
"""How many of a tree's first nodes test all rows at once in `_vote`. Later nodes get too few of the
rows for that to pay."""
_LCG_MULTIPLIER = 1664525
"""The multiplier of the linear congruential generator, modulo 2³², that draws the splits."""
_LCG_INCREMENT = 1013904223
"""The increment of that generator."""


class Forest:
    """Trees that are grown until their leaves are pure, or cannot be split.

    Each split is the best, by Gini impurity, of √columns random ones. The random numbers are seeded
    by the number of rows, so the same data always gives the same forest.

    Parameters
    ----------
    X : array of shape (rows, columns)
    y : array of shape (rows,)
        Each row's class, from 0 to `n_classes` − 1.
    n_classes, n_trees : int
    """

    def __init__(self, X: Array, y: Array, n_classes: int, n_trees: int) -> None:
        n_rows, n_columns = X.shape
        max_nodes = 2 * n_rows
        self._n_classes = n_classes
        self._columns = np.zeros((n_trees, max_nodes), np.uint32)
        self._thresholds = np.zeros((n_trees, max_nodes))
        self._left_children = np.zeros((n_trees, max_nodes), np.uint32)
        self._classes = np.zeros((n_trees, max_nodes), np.uint32)

        by_column = np.ascontiguousarray(X.T, np.float64)
        y = y.astype(np.int64)
        counts = np.zeros((2, n_classes), np.int64)
        rng = np.random.default_rng(n_rows)
        trees = zip(
            self._columns, self._thresholds, self._left_children, self._classes, strict=True
        )
        for tree in trees:
            rows = np.arange(n_rows)
            spans = np.full((max_nodes, 2), (0, n_rows))
            column_order = np.arange(n_columns)
            _grow(by_column, y, rows, spans, column_order, counts, rng.integers(2**32), *tree)

    def vote(self, X: Array) -> Array:
        """Return the share of the trees that vote for each class, with shape (rows, classes)."""
        by_column = as_floats(X.T)
        # Rounded down to X's dtype, a threshold separates X's values just as it did in float64.
        with np.errstate(over="ignore"):
            thresholds = self._thresholds.astype(by_column.dtype)
        np.nextafter(thresholds, -np.inf, out=thresholds, where=thresholds > self._thresholds)
        nodes = np.empty(len(X), np.uint32)
        active_rows = np.empty(len(X), np.uint32)
        counts = np.zeros((len(X), self._n_classes))
        trees = self._columns, thresholds, self._left_children, self._classes
        _vote(by_column, *trees, nodes, active_rows, counts)
        return counts / len(thresholds)


@inlined
def _find_split(
    X: Array, y: Array, rows: Array, column_order: Array, counts: Array, state: int
) -> tuple[int, float, int]:
    """Try random splits of the `rows`, and return the best column, its threshold and the new state.

    The column is -1 if none varies among the rows. See `_grow` for the arguments.
    """
    n_columns = len(X)
    best_purity, best_column, best_threshold = -1.0, -1, 0.0
    n_tried = 0
    for n_drawn in range(n_columns):
        # One step of a Fisher–Yates shuffle draws a column that has not been drawn yet.
        state = (state * _LCG_MULTIPLIER + _LCG_INCREMENT) & 0xFFFFFFFF
        other = n_drawn + ((state * (n_columns - n_drawn)) >> 32)
        column_order[n_drawn], column_order[other] = column_order[other], column_order[n_drawn]
        column = column_order[n_drawn]

        low = X[column, rows[0]]
        high = low
        for row in rows:
            value = X[column, row]
            low = value if value < low else low
            high = value if value > high else high
        if low == high:
            continue
        state = (state * _LCG_MULTIPLIER + _LCG_INCREMENT) & 0xFFFFFFFF
        threshold = low + (high - low) * (state / 2**32)
        threshold = threshold if threshold < high else low  # Rounding must not empty one side.

        # Sum the squared class counts of both sides, and of the right side. `side` is 0 or 1 and
        # serves as a number, because a branch on a random split would often be mispredicted.
        n_right = 0
        squared_counts = 0
        right_squared_counts = 0
        for row in rows:
            side = int(X[column, row] > threshold)
            label = y[row]
            increase = 2 * counts[side, label] + 1  # (count + 1)² − count²
            counts[side, label] += 1
            n_right += side
            squared_counts += increase
            right_squared_counts += side * increase
        for row in rows:
            counts[0, y[row]] = 0
            counts[1, y[row]] = 0

        # The purity is the number of rows, less each side's size times its Gini impurity.
        left_purity = (squared_counts - right_squared_counts) / (len(rows) - n_right)
        purity = left_purity + right_squared_counts / n_right
        if purity > best_purity:
            best_purity, best_column, best_threshold = purity, column, threshold
        n_tried += 1
        if (n_tried + 1) * (n_tried + 1) > n_columns:
            break
    return best_column, best_threshold, state


@kernel
def _grow(
    X: Array,
    y: Array,
    rows: Array,
    spans: Array,
    column_order: Array,
    counts: Array,
    state: int,
    columns: Array,
    thresholds: Array,
    left_children: Array,
    classes: Array,
) -> None:
    """Grow one tree into the last four arrays. X has shape (columns, rows).

    `rows` is a permutation of the rows. It is reordered so that each node's rows stand together,
    from `spans[node, 0]` up to `spans[node, 1]`; the root's span must be set on entry.
    `column_order` is a permutation of the columns. `counts`, of shape (2, classes), is scratch
    space that is zero before and after. `state` is the seed of the random number generator.
    """
    node = 0
    n_nodes = 1
    while node < n_nodes:
        start, end = spans[node, 0], spans[node, 1]
        node_rows = rows[start:end]
        # The node is a leaf, unless it has two classes and some column can separate its rows.
        left_children[node] = node
        classes[node] = y[node_rows[0]]
        column, threshold = -1, 0.0
        for row in node_rows:
            if y[row] != y[node_rows[0]]:
                column, threshold, state = _find_split(X, y, node_rows, column_order, counts, state)
                break
        if column >= 0:
            middle = start
            for i in range(start, end):
                if X[column, rows[i]] <= threshold:
                    rows[i], rows[middle] = rows[middle], rows[i]
                    middle += 1
            columns[node] = column
            thresholds[node] = threshold
            left_children[node] = n_nodes
            spans[n_nodes, 0], spans[n_nodes, 1] = start, middle
            spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = middle, end
            n_nodes += 2
        node += 1


@kernel
def _vote(
    X: Array,
    all_columns: Array,
    all_thresholds: Array,
    all_left_children: Array,
    all_classes: Array,
    nodes: Array,
    active_rows: Array,
    counts: Array,
) -> None:
    """Send the rows down every tree, and add the votes to `counts`. X has shape (columns, rows).

    `nodes` and `active_rows` are scratch space, for each row's current node and for the rows that
    have not reached a leaf. Comparisons serve as numbers throughout, because a branch on which way
    a row goes would often be mispredicted, and would keep the loops from vectorising.
    """
    n_rows = len(nodes)
    for tree in range(len(all_columns)):
        columns = all_columns[tree]
        thresholds = all_thresholds[tree]
        left_children = all_left_children[tree]
        for row in range(n_rows):
            nodes[row] = 0

        # Each of the first nodes tests a whole column, and moves on only the rows that are at it.
        n_nodes = len(left_children)
        for number in range(_N_VECTORISED_NODES if n_nodes > _N_VECTORISED_NODES else n_nodes):
            node = np.uint32(number)
            left, column, threshold = left_children[number], columns[number], thresholds[number]
            if left > node:
                for row in range(n_rows):
                    step = np.uint32(left - node + np.uint32(X[column, row] > threshold))
                    nodes[row] += step * np.uint32(nodes[row] == node)

        # The remaining rows step down together, one level at a time. Every row is written to the
        # list of active rows, and one that has reached a leaf is overwritten by the next.
        n_active = np.uint64(0)
        for row in range(n_rows):
            active_rows[n_active] = row
            n_active += np.uint64(left_children[nodes[row]] != nodes[row])
        while n_active:
            n_stepping = n_active
            n_active = np.uint64(0)
            for position in range(n_stepping):
                active = active_rows[position]
                node = nodes[active]
                goes_right = np.uint32(X[columns[node], active] > thresholds[node])
                node = np.uint32(left_children[node] + goes_right)
                nodes[active] = node
                active_rows[n_active] = active
                n_active += np.uint64(left_children[node] != node)

        for row in range(n_rows):
            counts[row, all_classes[tree, nodes[row]]] += 1
