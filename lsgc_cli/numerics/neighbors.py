"""Exact nearest neighbours, found by float32 matrix products.

For a row x, points p are ranked by the score ½‖p‖² − x·p, which is half the squared distance less
the constant ½‖x‖². `half_norms` are the values ½‖p‖². A search keeps a shortlist for each row, in
two arrays of shape (rows, k): `found` has the best points so far, and `best_scores` their scores.
A shortlist is sorted by score, and equal scores are sorted by the points' positions.
"""

from functools import cached_property, partial

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.numerics.compute import SLICE_ROWS, inlined, kernel, map_slices, row_slices
from lsgc_cli.numerics.lanes import WIDTH, Lanes, at_most, load, store, trailing_zeros
from lsgc_cli.numerics.panels import TILE, multiply_tile, tile_of, to_panels
from lsgc_cli.numerics.products import Products, is_mostly_blank
from lsgc_cli.numerics.rows import as_floats, scatter

# These sizes trade speed against memory. They were set by judgement.
_POINTS_PER_CHUNK = 1024
"""The number of points that are compared with a slice of rows at a time."""
_ROWS_PER_CAST = 128
"""The number of rows that are centred and cast at a time, so that no whole copy is made."""
_MAX_SHORTLIST = 32
"""The most neighbours that a shortlist holds. For more, all scores are stored and partitioned."""
_MAX_STORED_SCORES = 2**23
"""The most scores that a thread stores for that partition: 32 MiB of float32."""
_MIN_WIDE_FEATURES = 256
"""From this many features on, storing products takes far less time than computing them."""
_STRIP_ROWS = 8
"""The number of rows that are transposed together, which is few enough to stay in the cache."""

_PADDING_SCORE = np.finfo(np.float32).max
"""The score of lanes that hold no point. It is too high to enter a shortlist."""


class Index:
    """Points, of shape (points, features), among which to find the nearest neighbours of rows.

    Points and rows are centred and scaled alike before they are cast to float32, so that neither
    an offset nor the data's unit costs precision. Distances are returned in the original unit.

    Attributes
    ----------
    centre, scale
        The points' mean, and a power of two that brings the centred points to about ±1.
    points
        The centred and scaled points, in float32.
    """

    def __init__(self, points: Array) -> None:
        dtype = np.result_type(points, np.float32)
        self.centre = points.mean(axis=0, dtype=np.float64).astype(dtype)
        spread = max((points.max(0) - self.centre).max(), (self.centre - points.min(0)).max())
        exponent = min(int(np.frexp(spread)[1]), np.finfo(dtype).maxexp - 1)
        self.scale = 2.0**exponent
        self.points = self._rescale(points)
        self.half_norms = 0.5 * np.einsum("ij,ij->i", self.points, self.points)
        self.is_wide = points.shape[1] >= _MIN_WIDE_FEATURES
        # Products can skip the entries that were zero before centring. But where zero lies far
        # outside the points, measuring from it would cost precision, so the mean stands in for it.
        origin = self._rescale(np.zeros_like(self.centre)[None])[0]
        self._blanks = np.where(abs(origin) <= 1, origin, np.float32(0))
        self._products_by_chunk: dict[tuple[int, int], Products] = {}

    @cached_property
    def panels(self) -> Array:
        """The transposed points as panels, of shape (panels, features, WIDTH)."""
        return to_panels(self.points.T)

    @cached_property
    def padded_half_norms(self) -> Array:
        """`half_norms`, padded to whole panels with a value that puts the padding out of reach."""
        n_padding = -len(self.half_norms) % WIDTH
        return np.append(self.half_norms, np.full(n_padding, _PADDING_SCORE))

    def distances(self, X: Array) -> Array:
        """Return the squared distances to every point, of shape (rows, points), in float64."""
        X = self._rescale(X).astype(np.float64)
        points = self.points.astype(np.float64)
        squares = X @ points.T
        squares *= -2
        squares += np.einsum("ij,ij->i", X, X)[:, None]
        squares += np.einsum("ij,ij->i", points, points)
        return np.maximum(squares, 0, out=squares) * self.scale**2

    def search(self, X: Array, k: int) -> tuple[Array, Array]:
        """Return the positions of each row's k nearest points, and their squared distances.

        Both have shape (rows, k). Up to `_MAX_SHORTLIST` neighbours come nearest first, and more
        come in the order of their positions. The rows are shared among threads.
        """
        size = SLICE_ROWS
        if k > _MAX_SHORTLIST:
            size = max(1, min(SLICE_ROWS, _MAX_STORED_SCORES // len(self.points)))
        results = map_slices(lambda rows: self.nearest(X[rows], k), len(X), size)
        found = np.vstack([result[0] for result in results])
        squares = np.vstack([result[1] for result in results])
        return found, squares

    def nearest(self, X: Array, k: int) -> tuple[Array, Array]:
        """Do what `search` does, for one slice of rows that is small enough to handle at once."""
        X = self._rescale(X)
        if k > _MAX_SHORTLIST:
            products = self._multiply(X, slice(0, len(self.points)))
            order = np.argpartition(self.half_norms - products, k - 1, axis=1)
            found = np.sort(order[:, :k].astype(np.int32), axis=1)
        elif self.is_wide:
            found, best_scores = _empty_shortlists(len(X), k)
            for chunk in row_slices(len(self.points), _POINTS_PER_CHUNK):
                self._merge(self._multiply(X, chunk), chunk, found, best_scores)
        else:
            found, best_scores = _empty_shortlists(len(X), k)
            rows, half_norms = np.arange(len(X)), self.padded_half_norms
            _search_panels(X, rows, self.panels, half_norms, found, best_scores, _scratch())
        return found, self._distances_to(X, found)

    def search_own(self, k: int) -> tuple[Array, Array]:
        """Do what `search` does, with the points themselves as the rows.

        This halves the products, because that of two chunks serves the points of both.
        """
        chunks = row_slices(len(self.points), _POINTS_PER_CHUNK)
        found, best_scores = _empty_shortlists(len(self.points), k)

        def compare(one: slice, other: slice) -> None:
            products = self._multiply(self.points[one], other)
            self._merge(products, other, found[one], best_scores[one])
            if one != other:
                self._merge(_transposed(products), one, found[other], best_scores[other])

        def compare_pairs(round_number: int, chunk_numbers: slice) -> None:
            for number in range(chunk_numbers.start, chunk_numbers.stop):
                partner = (round_number - number) % len(chunks)
                if number <= partner:
                    compare(chunks[number], chunks[partner])

        # As in a round-robin tournament, each chunk has one partner in a round. So no two threads
        # write to the same shortlists.
        for round_number in range(len(chunks)):
            map_slices(partial(compare_pairs, round_number), len(chunks), 1)
        return found, self._distances_to(self.points, found)

    def _rescale(self, X: Array) -> Array:
        """Return X centred and scaled as `points` are, in float32."""
        out = np.empty(X.shape, np.float32)
        with np.errstate(over="ignore"):
            for rows in row_slices(len(X), _ROWS_PER_CAST):
                np.divide(as_floats(X[rows]) - self.centre, self.scale, out=out[rows])
        return out

    def _multiply(self, X: Array, chunk: slice) -> Array:
        """Return the inner products of rescaled rows with a chunk of the points."""
        if not is_mostly_blank(X, self._blanks):
            return X @ self.points[chunk].T
        products = Products(self.points[chunk], self._blanks)
        return self._products_by_chunk.setdefault((chunk.start, chunk.stop), products).of(X)

    def _merge(self, products: Array, chunk: slice, found: Array, best_scores: Array) -> None:
        """Update the rows' shortlists from their products with a chunk of the points."""
        half_norms = self.half_norms[chunk]
        _merge_products(products, half_norms, chunk.start, found, best_scores, _scratch())

    def _distances_to(self, X: Array, found: Array) -> Array:
        """Return the squared distances, in the original unit, from rescaled rows to `found`."""
        squares = np.empty(found.shape)
        _squared_distances(X, self.points, found, squares)
        return squares * self.scale**2


def nearest_others(points: Array, k: int) -> tuple[Array, Array]:
    """Return each point's k nearest among the other points, and their squared distances.

    If there are fewer than k other points, all of them are returned.
    """
    k = min(k, len(points) - 1)
    index = Index(points)
    if index.is_wide and k + 1 <= _MAX_SHORTLIST:
        found, squares = index.search_own(k + 1)
    else:
        found, squares = index.search(points, k + 1)
    drop = found == np.arange(len(points))[:, None]
    # Among many equal points, a point may not find itself. It then drops its last neighbour.
    drop[~drop.any(axis=1), -1] = True
    return found[~drop].reshape(len(points), k), squares[~drop].reshape(len(points), k)


def binary_graph(neighbors: Array) -> Matrix:
    """Return the CSR adjacency matrix that joins two rows if either is the other's neighbour.

    `neighbors` has shape (rows, k), and holds the positions of each row's neighbours.
    """
    edges = scatter(neighbors.copy(), np.ones(neighbors.shape, np.float32), len(neighbors))
    return sparse.csr_matrix(edges.maximum(edges.T))


def _empty_shortlists(n_rows: int, k: int) -> tuple[Array, Array]:
    """Return `found` and `best_scores`, with scores that any point beats and padding does not."""
    return np.zeros((n_rows, k), np.int32), np.full((n_rows, k), _PADDING_SCORE / 2)


def _scratch() -> Array:
    """Return room for one `Lanes`, in which a kernel can read or write single lanes."""
    return np.empty(WIDTH, np.float32)


@kernel
def _transposed(matrix: Array) -> Array:
    """Return a transposed copy, which is made in strips of rows that stay in the cache."""
    out = np.empty(matrix.shape[::-1], np.float32)
    for start in range(0, len(matrix), _STRIP_ROWS):
        for j in range(len(out)):
            for i in range(np.uint64(start), np.uint64(min(start + _STRIP_ROWS, len(matrix)))):
                out[j, i] = matrix[i, j]
    return out


@kernel
def _search_panels(
    X: Array,
    rows: Array,
    panels: Array,
    half_norms: Array,
    found: Array,
    best_scores: Array,
    scratch: Array,
) -> None:
    """Fill the shortlists of `rows`, using each product while it is in a register.

    No product is stored, which saves much of the time if there are few features.
    """
    panels_per_chunk = _POINTS_PER_CHUNK // WIDTH
    for first_panel in range(0, len(panels), panels_per_chunk):
        for start in range(0, len(rows), TILE):
            tile = tile_of(rows, start)
            for p in range(first_panel, min(first_panel + panels_per_chunk, len(panels))):
                products = multiply_tile(X, tile, panels[p])
                panel_half_norms = load(half_norms, (p * WIDTH,))
                for a in range(min(TILE, len(rows) - start)):
                    scores = panel_half_norms - products[a]
                    _insert(scores, p * WIDTH, start + a, found, best_scores, scratch)


@kernel
def _merge_products(
    products: Array,
    half_norms: Array,
    first_point: int,
    found: Array,
    best_scores: Array,
    scratch: Array,
) -> None:
    """Update the shortlists from the rows' products with the points from `first_point` on."""
    whole = len(half_norms) - len(half_norms) % WIDTH
    for i in range(len(products)):
        for j in range(0, whole, WIDTH):
            scores = load(half_norms, (j,)) - load(products, (i, j))
            _insert(scores, first_point + j, i, found, best_scores, scratch)
        # The remaining points do not fill a `Lanes`, so they are padded.
        store(scratch, (0,), _PADDING_SCORE)
        for j in range(whole, len(half_norms)):
            scratch[j - whole] = half_norms[j] - products[i, j]
        _insert(load(scratch, (0,)), first_point + whole, i, found, best_scores, scratch)


@inlined
def _insert(
    scores: Lanes, first_point: int, row: int, found: Array, best_scores: Array, scratch: Array
) -> None:
    """Insert into a row's shortlist those of the points from `first_point` on that belong there."""
    i, last = np.uint64(row), np.uint64(found.shape[1] - 1)
    mask = at_most(scores, best_scores[i, last])
    if mask:
        store(scratch, (0,), scores)
    while mask:
        lane = np.uint64(trailing_zeros(mask))
        score, point = scratch[lane], first_point + np.int64(lane)
        mask &= mask - 1  # Clears the lowest set bit.
        # One step of insertion sort, from the end of the shortlist.
        for place in range(found.shape[1] - 1, -1, -1):
            slot = np.uint64(place)
            listed_score = best_scores[i, slot]
            if listed_score < score or (listed_score == score and found[i, slot] < point):
                break
            if slot < last:
                best_scores[i, place + 1], found[i, place + 1] = listed_score, found[i, slot]
            best_scores[i, slot], found[i, slot] = score, point


@kernel
def _squared_distances(X: Array, points: Array, found: Array, out: Array) -> None:
    """Set ``out[i, j]`` to the squared distance from ``X[i]`` to ``points[found[i, j]]``.

    The distances come from differences, which unlike products are accurate near zero.
    """
    for i in range(len(X)):
        for j in range(found.shape[1]):
            point = found[i, j]
            total = np.float32(0)
            for f in range(X.shape[1]):
                difference = X[i, f] - points[point, f]
                total += difference * difference
            out[i, j] = total
