"""The space in which the classifier measures distances."""

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.columns.base import FeatureKind
from lsgc_cli.numerics.columns import idf, moments, principal_axes
from lsgc_cli.numerics.compute import BLOCK, map_blocks
from lsgc_cli.numerics.rows import dense, unit_rows
from lsgc_cli.numerics.sampling import sample_rows
from lsgc_cli.numerics.units import column_bounds, mixed_units

DIMENSIONS = 128
"""Wider rows are reduced to this many principal components."""
_SIGNAL_DIMENSIONS = 50
"""How many of those place a picture or a signal among its neighbours. The rest are mostly noise."""
_SAMPLE = 5000
_BLOCK_CELLS = 2**22
_SPARSE_SHARE = 0.1
"""Wide rows with a smaller share of non-zeros are worked on as sparse, however they are stored."""
_BACKGROUND_SHARE = 0.2
"""Wide rows with a greater share of values at the minimum are ink on a background."""
_EVEN_LENGTHS = 0.03
"""Wide, signed rows whose lengths vary by a smaller share are an embedding."""
_MOST_DEVIATIONS = 20
"""A column is standardised no further than to a range of this many units."""
_LIFT = 0.3
"""A constant column, as a share of a typical row's length, keeps a trace of each row's length."""
_CLIP = 3
"""In ranges of the fitted rows. Values further out would drown all others, or overflow."""


class Features:
    """Scales the columns as suits the kind of data, and reduces wide rows by PCA.

    Columns in mixed units are standardised, word counts become tf-idf, and pictures lose their
    overall brightness. `kind` is that of their `Block`; what bare numbers are, they must tell.
    Sparse columns of zeros and ones may be categories, so they get idf only with `binary_idf`.

    Attributes
    ----------
    standardized : bool
        Whether the columns were found to be in mixed units.
    embedded : bool
        Whether the rows look like word counts or embeddings, in which every direction matters.
    is_text : bool
        The same, except for sparse zeros and ones, which may as well be answers to questions.
    is_content : bool
        Whether the rows are texts or pictures, and not measurements. Then a row of zeros is a gap.
    by_direction : bool
        Whether a row's pattern tells more than its amount, so that rows are scaled to one length.
    """

    def __init__(
        self,
        X: Matrix,
        rng: np.random.Generator,
        kind: FeatureKind = "numbers",
        binary_idf: bool = False,
    ) -> None:
        self._low, self._high = low, high = column_bounds(X)
        wide = X.shape[1] > DIMENSIONS
        sample = X[sample_rows(np.arange(X.shape[0]), _SAMPLE, rng)]
        filled = np.asarray((sample != 0).mean(axis=0)).ravel()
        self._sparse = bool(wide and filled.mean() < _SPARSE_SHARE)
        self._counts = self._sparse and _are_counts(low, high, filled)
        self.standardized = not self._counts and mixed_units(X)
        if not self.standardized:
            self._low, self._high = np.full_like(low, low.min()), np.full_like(low, high.max())
        self._weights = (high > low).astype(np.float32)
        self.by_direction = False
        scaled = self._scale(sample)
        if self._counts:
            self._weights *= idf(sample) if high.max() > 1 or binary_idf else 1
        elif self.standardized:
            self._weights = _standardizing_weights(scaled, low, high)
        self.by_direction = self._counts or (
            wide
            and not self.standardized
            and (self._sparse or np.mean(scaled == 0) > _BACKGROUND_SHARE)
        )
        scaled = self._scale(sample)
        self._mean = np.asarray(scaled.mean(axis=0, dtype=np.float64), np.float32).ravel()
        self._basis: Array | None = None
        self.embedded = kind == "embedding" or (
            not self.standardized
            and (self._sparse or (kind == "numbers" and _is_embedding(dense(sample))))
        )
        are_indicators = self._sparse and bool(np.all(sparse.csr_matrix(sample).data == 1))
        self.is_text = self.embedded and not are_indicators
        self.is_content, self._are_pixels = self.is_text or kind == "pixels", kind == "pixels"
        # Where the encoder joins several columns, it appends a feature that no row lacks.
        self._n_optional = X.shape[1] - 1 if low[-1] > 0 else X.shape[1]
        if wide:
            self._reduce(scaled)

    def _reduce(self, scaled: Matrix) -> None:
        """Find the principal axes. Sparse rows are not centred first, which costs one axis."""
        if self._sparse:
            self._columns = np.union1d(scaled.indices, [0])
            scaled, self._mean = scaled[:, self._columns], self._mean[self._columns]
        centred = scaled if self._sparse else scaled - self._mean
        self._basis = principal_axes(centred, DIMENSIONS, rounds=3)
        self._mean = self._mean @ self._basis
        self._n_near = DIMENSIONS if self.embedded else _SIGNAL_DIMENSIONS
        self._lift = _LIFT * np.sqrt((scaled @ self._basis[:, : self._n_near]).var(axis=0).sum())

    def __call__(self, X: Matrix) -> Array:
        """The rows as the graph and the Gaussian expert see them."""
        return self.views(X)[0]

    def views(self, X: Matrix) -> tuple[Array, Array]:
        """The rows for measuring distances, and in all their dimensions for the linear experts."""
        linear_features = np.vstack(map_blocks(lambda rows: self._project(X[rows]), X.shape[0]))
        if self._basis is None:
            return linear_features, linear_features
        distance_features = unit_rows(
            np.insert(linear_features[:, : self._n_near], 0, self._lift, axis=1)
        )
        return distance_features, unit_rows(linear_features)

    def excess(self, X: Matrix) -> Array:
        """How far each row lies outside the fitted rows' values, in units of their range."""
        if self.by_direction:
            return np.zeros(X.shape[0])
        low = self._low * self._inverse_ranges() if self._sparse else 0

        def measure(rows: slice) -> Array:
            return abs(dense(self._shares(X[rows])) - low - 0.5).max(axis=1) - 0.5

        block = int(np.clip(_BLOCK_CELLS // X.shape[1], 1, BLOCK))
        return np.concatenate(map_blocks(measure, X.shape[0], block)).clip(0, _CLIP)

    def is_empty(self, X: Matrix) -> Array:
        """Which rows have no feature present, as an empty text or a missing picture has none.

        Among ordinary numbers, zeros are measurements, so no such row is empty.
        """
        if not self.is_content:
            return np.zeros(X.shape[0], bool)
        is_empty = np.ravel((self._optional(X) != 0).sum(axis=1)) == 0
        if self._are_pixels:  # A blank scan is white.
            is_empty |= dense(X).min(axis=1) >= self._high.max()
        return is_empty

    def directions(self, X: Matrix) -> Matrix:
        """Rows of unit length that are not centred, so their product is 0 if they share nothing."""
        X = sparse.csr_matrix(X) if self._sparse else dense(X)
        largest = max(-self._low.min(), self._high.max()) or 1.0
        with np.errstate(over="ignore"):
            return unit_rows(self._optional(X) / largest)

    def _optional(self, X: Matrix) -> Matrix:
        """X without its last column, if that is positive in every fitted row."""
        return X if self._n_optional == X.shape[1] else X[:, : self._n_optional]

    def _project(self, X: Matrix) -> Array:
        scaled = self._scale(X)
        if self._basis is not None:
            scaled = (scaled[:, self._columns] if self._sparse else scaled) @ self._basis
        return scaled - self._mean

    def _inverse_ranges(self) -> Array:
        ranges = self._high - self._low
        return np.divide(1, ranges, out=np.zeros_like(ranges), where=ranges > 0)

    def _shares(self, X: Matrix) -> Matrix:
        """Values as shares of their range, which float32 can hold whatever the unit."""
        factors = self._inverse_ranges()
        if self._sparse:
            shares = sparse.csr_matrix(X, dtype=np.float64, copy=True)
            shares.sum_duplicates()
            # Zeros must stay zeros, so these shares start from zero and not from the least value.
            low = (self._low * factors)[shares.indices]
            shares.data = (shares.data * factors[shares.indices]).clip(low - _CLIP, low + _CLIP)
            return shares
        # float32 is quicker, but cannot hold every range or its inverse.
        moderate = np.all((factors == 0) | ((factors > 1e-30) & (factors < 1e30)))
        work = np.result_type(X.dtype, np.float32 if moderate else np.float64)
        with np.errstate(over="ignore"):
            shares = np.subtract(dense(X), self._low.astype(work), order="C")
            shares *= factors.astype(work)
        return shares.clip(-_CLIP, _CLIP, out=shares).astype(np.float32, copy=False)

    def _scale(self, X: Matrix) -> Matrix:
        scaled = self._shares(X)
        if self._sparse:
            if self._counts and self._high[0] > 1:
                scaled.data = np.log1p(scaled.data.clip(0) * self._high[0])
            scaled.data *= self._weights[scaled.indices]
        else:
            scaled *= self._weights
        if self.by_direction:
            return unit_rows(scaled)
        return scaled.astype(np.float32, copy=False)


def _are_counts(low: Array, high: Array, filled: Array) -> bool:
    """Tell words from a table of a few numbers among many categories: rare words also repeat."""
    rare = filled * (filled < 0.5)
    return bool(low.min() >= 0 and (high.max() <= 1 or rare[high > 1].sum() > rare.sum() / 5))


def _is_embedding(X: Array) -> bool:
    if (
        X.shape[1] <= _SIGNAL_DIMENSIONS
        or X.min() >= 0
        or np.mean(X.min() == X) > _BACKGROUND_SHARE
    ):
        return False
    X = X[X.any(axis=1)]
    lengths = np.linalg.norm(X / (float(abs(X).max()) or 1), axis=1)
    return bool(lengths.std() < _EVEN_LENGTHS * lengths.mean())


def _standardizing_weights(shares: Matrix, low: Array, high: Array) -> Array:
    """What to multiply each column's shares of its range by."""
    deviations = moments(shares)[1]
    weights = 1 / np.maximum(deviations, 1 / _MOST_DEVIATIONS)
    # Standardised, a rare category would outweigh every measurement.
    if not sparse.issparse(shares):
        weights[((shares == 0) | (shares > 0.9999)).all(axis=0)] = 1
    # Many columns within ±1 encode text or categories. Together they weigh as much as the rest.
    block = (low >= -1) & (high <= 1)
    if block.sum() > max(DIMENSIONS, len(block) / 2):
        ranges = (high - low)[block] / ((high - low)[block].max() or 1)
        total = np.sum((deviations[block] * ranges) ** 2)
        weights[block] = ranges * np.sqrt(max(1, int(np.sum(~block))) / (total or 1))
    return (weights * (high > low)).astype(np.float32)
