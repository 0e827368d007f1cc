"""Exact nearest neighbours by float32 matrix products."""

from functools import cached_property, partial

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import BLOCK, blocks, inlined, kernel, map_blocks
from lsgc_cli.numerics.lanes import WIDTH, Lanes, at_most, load, store, trailing_zeros
from lsgc_cli.numerics.panels import TILE, multiply_tile, tile_of, to_panels
from lsgc_cli.numerics.products import Products, is_mostly_blank
from lsgc_cli.numerics.rows import as_floats, scatter

_CHUNK = 1024
_FEW = 32
_WIDE = 256
"""From so many features on, storing products takes far less time than computing them."""
_NEVER = np.finfo(np.float32).max
"""A score that enters no list of the best."""


class Index:
    """Points to search among.

    Points and queries are centred and scaled alike before they are cast to float32, so that
    neither an offset nor the data's unit costs precision.
    """

    def __init__(self, points: Array) -> None:
        self.centre = points.mean(axis=0, dtype=np.float64).astype(np.result_type(points, "f4"))
        spread = max((points.max(0) - self.centre).max(), (self.centre - points.min(0)).max())
        self.scale = 2.0 ** min(int(np.frexp(spread)[1]), np.finfo(self.centre.dtype).maxexp - 1)
        self.points = self.place(points)
        self.halves = 0.5 * np.einsum("ij,ij->i", self.points, self.points)
        self.is_wide = points.shape[1] >= _WIDE
        zeros = self.place(np.zeros_like(self.centre)[None])[0]
        # Measuring from a zero that lies far outside the points would cost precision.
        self._blanks = np.where(abs(zeros) <= 1, zeros, np.float32(0))
        self._products: dict[tuple[int, int], Products] = {}

    def place(self, X: Array) -> Array:
        """X in the coordinates of `points`."""
        out = np.empty(X.shape, np.float32)
        with np.errstate(over="ignore"):
            for rows in blocks(len(X), 128):
                np.divide(as_floats(X[rows]) - self.centre, self.scale, out=out[rows])
        return out

    @cached_property
    def panels(self) -> Array:
        """The points as columns."""
        return to_panels(self.points.T)

    @cached_property
    def padded_halves(self) -> Array:
        """`halves` for all columns of `panels`. Those that are no points lie far away."""
        return np.append(self.halves, np.full(-len(self.halves) % WIDTH, _NEVER))

    def _multiply(self, X: Array, part: slice) -> Array:
        """The products of placed rows with some of the points."""
        if not is_mostly_blank(X, self._blanks):
            return X @ self.points[part].T
        products = Products(self.points[part], self._blanks)
        return self._products.setdefault((part.start, part.stop), products).of(X)

    def distances(self, X: Array) -> Array:
        """Squared distances to every point, of shape (rows, points), in float64."""
        X, points = self.place(X).astype(np.float64), self.points.astype(np.float64)
        squares = X @ points.T
        squares *= -2
        squares += np.einsum("ij,ij->i", X, X)[:, None]
        squares += np.einsum("ij,ij->i", points, points)
        return np.maximum(squares, 0, out=squares) * self.scale**2

    def nearest(self, X: Array, k: int) -> tuple[Array, Array]:
        """The k nearest points of each row in a block, and their squared distances."""
        X = self.place(X)
        if k > _FEW:
            products = self._multiply(X, slice(0, len(self.points)))
            order = np.argpartition(self.halves - products, k - 1, axis=1)
            found = np.sort(order[:, :k].astype(np.int32), axis=1)
        elif not self.is_wide:
            found, best = _empty_lists(len(X), k)
            _search(X, np.arange(len(X)), self.panels, self.padded_halves, found, best, _spare())
        else:
            found, best = _empty_lists(len(X), k)
            for part in blocks(len(self.points), _CHUNK):
                self._merge(self._multiply(X, part), part, found, best)
        return found, self._distances_to(X, found)

    def _merge(self, products: Array, part: slice, found: Array, best: Array) -> None:
        _keep_best(products, self.halves[part], part.start, found, best, _spare())

    def _distances_to(self, X: Array, found: Array) -> Array:
        _measure(X, self.points, found, squares := np.empty(found.shape))
        return squares * self.scale**2

    def search(self, X: Array, k: int) -> tuple[Array, Array]:
        """`nearest` for any number of rows."""
        size = BLOCK if k <= _FEW else max(1, min(BLOCK, 2**23 // len(self.points)))
        parts = map_blocks(lambda rows: self.nearest(X[rows], k), len(X), size)
        return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])

    def search_own(self, k: int) -> tuple[Array, Array]:
        """`search` for the points themselves. The product of two blocks of them serves both."""
        points, parts = self.points, blocks(len(self.points), _CHUNK)
        found, best = _empty_lists(len(points), k)

        def compare(one: slice, other: slice) -> None:
            products = self._multiply(points[one], other)
            self._merge(products, other, found[one], best[one])
            if one != other:
                self._merge(_transposed(products), one, found[other], best[other])

        def compare_pairs(total: int, numbers: slice) -> None:
            for number in range(numbers.start, numbers.stop):
                if number <= (partner := (total - number) % len(parts)):
                    compare(parts[number], parts[partner])

        # The pairs whose numbers have the same total share no block, so threads can share them out.
        for total in range(len(parts)):
            map_blocks(partial(compare_pairs, total), len(parts), 1)
        return found, self._distances_to(points, found)


def nearest_others(points: Array, k: int) -> tuple[Array, Array]:
    """Each point's k nearest among the other points, and their squared distances."""
    k = min(k, len(points) - 1)
    index = Index(points)
    by_pairs = index.is_wide and k < _FEW
    found, squares = index.search_own(k + 1) if by_pairs else index.search(points, k + 1)
    drop = found == np.arange(len(points))[:, None]
    # Among many equal points, a point may not find itself.
    drop[~drop.any(axis=1), -1] = True
    return found[~drop].reshape(len(points), k), squares[~drop].reshape(len(points), k)


def binary_graph(neighbors: Array) -> Matrix:
    """The CSR adjacency matrix that joins two rows if either lists the other."""
    edges = scatter(neighbors.copy(), np.ones(neighbors.shape, np.float32), len(neighbors))
    return sparse.csr_matrix(edges.maximum(edges.T))


def _empty_lists(n_rows: int, k: int) -> tuple[Array, Array]:
    """For each row, its best points so far and their scores ½‖p‖² − x·p: sorted, ties by index."""
    return np.zeros((n_rows, k), np.int32), np.full((n_rows, k), _NEVER / 2)


def _spare() -> Array:
    return np.empty(WIDTH, np.float32)


@kernel
def _transposed(matrix: Array) -> Array:
    """A copy, made in strips that stay in the cache."""
    out = np.empty(matrix.shape[::-1], np.float32)
    for start in range(0, len(matrix), 8):
        for j in range(len(out)):
            for i in range(np.uint64(start), np.uint64(min(start + 8, len(matrix)))):
                out[j, i] = matrix[i, j]
    return out


@kernel
def _search(
    X: Array, rows: Array, panels: Array, halves: Array, found: Array, best: Array, spare: Array
) -> None:
    """Fill the rows' lists. A product is judged while it is in a register, and never stored."""
    for first in range(0, len(panels), _CHUNK // WIDTH):
        for start in range(0, len(rows), TILE):
            tile = tile_of(rows, start)
            for p in range(first, min(first + _CHUNK // WIDTH, len(panels))):
                products, own = multiply_tile(X, tile, panels[p]), load(halves, (p * WIDTH,))
                for a in range(min(TILE, len(rows) - start)):
                    _take_in(own - products[a], p * WIDTH, start + a, found, best, spare)


@kernel
def _keep_best(
    products: Array, halves: Array, first: int, found: Array, best: Array, spare: Array
) -> None:
    """Merge the rows' products with a chunk of points, from point `first` on, into their lists."""
    whole = len(halves) - len(halves) % WIDTH
    for i in range(len(products)):
        for j in range(0, whole, WIDTH):
            _take_in(load(halves, (j,)) - load(products, (i, j)), first + j, i, found, best, spare)
        store(spare, (0,), _NEVER)
        for j in range(whole, len(halves)):
            spare[j - whole] = halves[j] - products[i, j]
        _take_in(load(spare, (0,)), first + whole, i, found, best, spare)


@inlined
def _take_in(scores: Lanes, first: int, row: int, found: Array, best: Array, spare: Array) -> None:
    """Merge the scores of some points, from point `first` on, into a row's list."""
    i, last = np.uint64(row), np.uint64(found.shape[1] - 1)
    marks = at_most(scores, best[i, last])
    if marks:
        store(spare, (0,), scores)
    while marks:
        lane = np.uint64(trailing_zeros(marks))
        score, point = spare[lane], first + np.int64(lane)
        marks &= marks - 1
        for at in range(found.shape[1] - 1, -1, -1):
            here, other = np.uint64(at), best[i, np.uint64(at)]
            if other < score or (other == score and found[i, here] < point):
                break
            if here < last:
                best[i, at + 1], found[i, at + 1] = other, found[i, here]
            best[i, here], found[i, here] = score, point


@kernel
def _measure(X: Array, points: Array, found: Array, squares: Array) -> None:
    """Squared distances from differences, which unlike products are accurate near zero."""
    for i in range(len(X)):
        for j in range(found.shape[1]):
            point, total = found[i, j], np.float32(0)
            for f in range(X.shape[1]):
                gap = X[i, f] - points[point, f]
                total += gap * gap
            squares[i, j] = total
