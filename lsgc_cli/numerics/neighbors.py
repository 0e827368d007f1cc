"""Exact nearest neighbours by float32 matrix products."""

from functools import partial

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import BLOCK, blocks, kernel, map_blocks
from lsgc_cli.numerics.products import Products, is_mostly_blank
from lsgc_cli.numerics.rows import as_floats, scatter

_CHUNK = 1024
_LANES = 128
_DEPTH = 4
"""How many points a lane takes in for each time that its minimum is stored."""
_FEW = 32
_WIDE = 128
"""With this many features, transposing products takes far less time than computing them."""


class Index:
    """Points to search among.

    Points and queries are centred and scaled alike before they are cast to float32, so that
    neither an offset nor the data's unit costs precision.
    """

    def __init__(self, points: Array) -> None:
        self.centre = points.mean(axis=0, dtype=np.float64).astype(np.result_type(points, "f4"))
        spread = max((points.max(0) - self.centre).max(), (self.centre - points.min(0)).max())
        self.scale = 2.0 ** float(np.frexp(spread)[1])
        self.points = self.place(points)
        self.halves = 0.5 * np.einsum("ij,ij->i", self.points, self.points)
        zeros = self.place(np.zeros_like(self.centre)[None])[0]
        # Measuring from a zero that lies far outside the points would cost precision.
        self._blanks = np.where(abs(zeros) <= 1, zeros, np.float32(0))
        self._products: dict[tuple[int, int], Products] = {}

    def place(self, X: Array) -> Array:
        """X in the coordinates of `points`."""
        return _place(as_floats(X), self.centre, 1 / self.scale)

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
        else:
            found = np.zeros((len(X), k), np.int32)
            best = np.full((len(X), k), np.finfo(np.float32).max)
            for part in blocks(len(self.points), _CHUNK):
                _keep_best(self._multiply(X, part), self.halves[part], part.start, found, best)
        return found, _distances_to(X, self.points, found) * self.scale**2

    def search(self, X: Array, k: int) -> tuple[Array, Array]:
        """`nearest` for any number of rows."""
        size = BLOCK if k <= _FEW else max(1, min(BLOCK, 2**23 // len(self.points)))
        parts = map_blocks(lambda rows: self.nearest(X[rows], k), len(X), size)
        return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])

    def search_own(self, k: int) -> tuple[Array, Array]:
        """`search` for the points themselves. The product of two blocks of them serves both."""
        points, halves, parts = self.points, self.halves, blocks(len(self.points), _CHUNK)
        found = np.zeros((len(points), k), np.int32)
        best = np.full((len(points), k), np.finfo(np.float32).max)

        def compare(one: slice, other: slice) -> None:
            products = self._multiply(points[one], other)
            _keep_best(products, halves[other], other.start, found[one], best[one])
            if one != other:
                products = _transposed(products)
                _keep_best(products, halves[one], one.start, found[other], best[other])

        def compare_pairs(total: int, numbers: slice) -> None:
            for number in range(numbers.start, numbers.stop):
                if number <= (partner := (total - number) % len(parts)):
                    compare(parts[number], parts[partner])

        # The pairs whose numbers have the same total share no block, so threads can share them out.
        for total in range(len(parts)):
            map_blocks(partial(compare_pairs, total), len(parts), 1)
        return found, _distances_to(points, points, found) * self.scale**2


def nearest_others(points: Array, k: int) -> tuple[Array, Array]:
    """Each point's k nearest among the other points, and their squared distances."""
    k = min(k, len(points) - 1)
    index, is_wide = Index(points), points.shape[1] >= _WIDE and k < _FEW
    found, squares = index.search_own(k + 1) if is_wide else index.search(points, k + 1)
    drop = found == np.arange(len(points))[:, None]
    # Among many equal points, a point may not find itself.
    drop[~drop.any(axis=1), -1] = True
    return found[~drop].reshape(len(points), k), squares[~drop].reshape(len(points), k)


def binary_graph(neighbors: Array) -> Matrix:
    """The CSR adjacency matrix that joins two rows if either lists the other."""
    edges = scatter(neighbors.copy(), np.ones(neighbors.shape, np.float32), len(neighbors))
    return sparse.csr_matrix(edges.maximum(edges.T))


@kernel
def _place(X: Array, centre: Array, factor: float) -> Array:
    out = np.empty(X.shape, np.float32)
    for i in range(len(X)):
        for f in range(len(centre)):
            out[i, f] = (X[i, f] - centre[f]) * factor
    return out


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
def _keep_best(products: Array, halves: Array, first: int, found: Array, best: Array) -> None:
    """Merge a chunk of points into each row's list of least ½‖p‖² − x·p, sorted, ties by index.

    The points are dealt into lanes, whose minima vectorise. Few lanes then need a closer look.
    """
    last, least = found.shape[1] - 1, np.empty(_LANES, np.float32)
    bounds = np.empty(last + 1, np.float32)
    for i in range(len(products)):
        _lane_minima(halves, products[i], least)
        # The list's new last entry is no worse than if it took in only the lanes' minima.
        for at in range(last + 1):
            bounds[at] = best[i, at]
        for score in least:
            if score < bounds[last]:
                for at in range(last + 1):
                    bounds[at], score = min(bounds[at], score), max(bounds[at], score)
        bound = bounds[last]
        for lane in range(_LANES):
            if least[lane] > bound:
                continue
            for point in range(lane, len(halves), _LANES):
                entry, at = (halves[point] - products[i, point], first + point), last + 1
                if entry[0] > bound:
                    continue
                while at > 0 and entry < (best[i, at - 1], found[i, at - 1]):
                    at -= 1
                    if at < last:
                        best[i, at + 1], found[i, at + 1] = best[i, at], found[i, at]
                    best[i, at], found[i, at] = entry


@kernel
def _lane_minima(halves: Array, products: Array, least: Array) -> None:
    """Set `least` to the minima of `halves` − `products` over every `_LANES`-th point."""
    least[:] = np.finfo(np.float32).max
    whole = len(halves) - len(halves) % (_DEPTH * _LANES)
    for start in range(0, whole, _DEPTH * _LANES):
        for lane in range(_LANES):
            score = least[lane]
            for turn in range(_DEPTH):
                j = np.uint64(start + turn * _LANES + lane)
                score = min(score, halves[j] - products[j])
            least[lane] = score
    for start in range(whole, len(halves), _LANES):
        for lane in range(min(_LANES, len(halves) - start)):
            j = np.uint64(start + lane)
            least[lane] = min(least[lane], halves[j] - products[j])


@kernel
def _distances_to(X: Array, points: Array, found: Array) -> Array:
    """Squared distances from differences, which unlike products are accurate near zero."""
    squares = np.empty(found.shape)
    for i in range(len(X)):
        for j in range(found.shape[1]):
            point, total = found[i, j], np.float32(0)
            for f in range(X.shape[1]):
                gap = X[i, f] - points[point, f]
                total += gap * gap
            squares[i, j] = total
    return squares
