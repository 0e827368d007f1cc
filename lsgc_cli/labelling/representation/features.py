"""Scales and reduces the given columns, so that distances between rows are meaningful."""

import numpy as np
from scipy import sparse

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.columns.base import FeatureKind
from lsgc_cli.numerics.columns import idf, moments, principal_axes
from lsgc_cli.numerics.compute import SLICE_ROWS, map_slices
from lsgc_cli.numerics.rows import dense, unit_rows
from lsgc_cli.numerics.sampling import sample_rows
from lsgc_cli.numerics.units import column_bounds, mixed_units

DIMENSIONS = 128
"""Rows with more columns than this are *wide*, and are reduced to this many principal axes."""
_SIGNAL_DIMENSIONS = 50
"""The number of those axes that measure distances, except in embeddings. In pictures and signals
the later axes are mostly noise."""
_SAMPLE_SIZE = 5000
"""The most rows from which the columns' weights and the principal axes are estimated."""
_MAX_SLICE_CELLS = 2**22
"""The most values that `Features.excess` makes dense at once. It bounds the memory in use."""
_MAX_SPARSE_DENSITY = 0.1
"""Wide rows with a smaller share of non-zeros are treated as sparse, however they are stored."""
_MIN_BACKGROUND_SHARE = 0.2
"""If a greater share of all values is at the minimum, the rows look like ink on a background."""
_MAX_LENGTH_VARIATION = 0.03
"""Rows look like an embedding only if their lengths' deviation is under this share of the mean."""
_MAX_STANDARDIZED_RANGE = 20
"""The widest range that standardising may give a column. It limits the weight of a column that is
almost constant."""
_CONSTANT_COLUMN_SIZE = 0.3
"""The value of a constant column that is added to reduced rows, as a share of their root mean
square length. It preserves some of a row's length when the row is then scaled to length 1."""
_MAX_SCALED_VALUE = 3
"""Values are clipped this many fitted ranges from the fitted minimum. Values further out would
drown all other columns, or overflow."""


class Features:
    """A fitted transformation that scales the columns as suits the data, and reduces wide rows.

    Columns in mixed units are standardised, word counts become tf-idf, and pictures lose their
    overall brightness. Wide rows are then reduced by PCA.

    Parameters
    ----------
    X : array or CSR matrix of shape (rows, columns)
    rng : Generator
        Draws the sample of rows from which the scaling is estimated.
    kind : "numbers", "embedding" or "pixels"
        The kind of X's block. Plain numbers may be anything, so their kind is inferred from X.
    binary_idf : bool
        Whether sparse columns with no value above 1 are weighted by idf. By default they are not,
        since they may be categories and not words.

    Attributes
    ----------
    standardized : bool
        Whether the columns were found to be in mixed units, and so were standardised.
    embedded : bool
        Whether the rows look like word counts or embeddings, in which every direction matters.
    is_text : bool
        Like `embedded`, but False for sparse zeros and ones, which may be answers to questions.
    is_content : bool
        Whether the rows are texts or pictures, and not measurements. A row of zeros then means
        that the text or the picture is missing.
    by_direction : bool
        Whether a row's direction says more than its length, so that rows are scaled to length 1.
    """

    def __init__(
        self,
        X: Matrix,
        rng: np.random.Generator,
        kind: FeatureKind = "numbers",
        binary_idf: bool = False,
    ) -> None:
        low, high = column_bounds(X)
        sample = X[sample_rows(np.arange(X.shape[0]), _SAMPLE_SIZE, rng)]
        densities = np.asarray((sample != 0).mean(axis=0)).ravel()
        self._is_wide = X.shape[1] > DIMENSIONS
        self._is_sparse = bool(self._is_wide and densities.mean() < _MAX_SPARSE_DENSITY)
        self._are_counts = self._is_sparse and _look_like_counts(low, high, densities)
        self.standardized = not self._are_counts and mixed_units(X)
        self._fit_scaling(sample, low, high, binary_idf)
        self._recognise_content(sample, kind)
        # Where the encoder joins several columns, it appends a feature that no row lacks.
        self._n_content_columns = X.shape[1] - 1 if low[-1] > 0 else X.shape[1]

        scaled = self._scale(sample)
        self._mean = np.asarray(scaled.mean(axis=0, dtype=np.float64), np.float32).ravel()
        self._axes: Array | None = None
        if self._is_wide:
            self._fit_principal_axes(scaled)

    def __call__(self, X: Matrix) -> Array:
        """Return the distance features of X. See `transform`."""
        return self.transform(X)[0]

    def transform(self, X: Matrix) -> tuple[Array, Array]:
        """Return the distance features and the linear features of X.

        The graph and the Gaussian expert measure distances in the first, and the linear experts
        are fitted to the second. The two differ only for wide rows. Both are then of unit length,
        and the distance features have a constant column and may keep fewer principal axes.
        """
        projected = np.vstack(map_slices(lambda rows: self._project(X[rows]), X.shape[0]))
        if self._axes is None:
            return projected, projected
        leading = projected[:, : self._n_distance_axes]
        with_constant = np.insert(leading, 0, self._constant_column, axis=1)
        return unit_rows(with_constant), unit_rows(projected)

    def excess(self, X: Matrix) -> Array:
        """Return how far each row lies outside the fitted rows' values, in units of their range.

        A row's excess is that of its worst column. It is 0 if only the rows' directions count.
        """
        if self.by_direction:
            return np.zeros(X.shape[0])
        scaled_low = self._low * self._inverse_ranges() if self._is_sparse else 0

        def excess_of(rows: slice) -> Array:
            # The fitted values lie between 0 and 1 here, and so within 0.5 of the middle.
            from_middle = dense(self._min_max_scale(X[rows])) - scaled_low - 0.5
            return abs(from_middle).max(axis=1) - 0.5

        slice_rows = int(np.clip(_MAX_SLICE_CELLS // X.shape[1], 1, SLICE_ROWS))
        excess = np.concatenate(map_slices(excess_of, X.shape[0], slice_rows))
        return excess.clip(0, _MAX_SCALED_VALUE)

    def is_empty(self, X: Matrix) -> Array:
        """Return a mask of the rows with no feature present: empty texts and missing pictures.

        Among ordinary numbers, zeros are measurements, so no such row is empty.
        """
        if not self.is_content:
            return np.zeros(X.shape[0], bool)
        is_empty = np.ravel((self._content_columns(X) != 0).sum(axis=1)) == 0
        if self._are_pixels:  # A blank scan is white.
            is_empty |= dense(X).min(axis=1) >= self._high.max()
        return is_empty

    def directions(self, X: Matrix) -> Matrix:
        """Return the rows at unit length, so that their inner products are cosines.

        The rows are not centred, so two that have no feature in common have a cosine of 0.
        """
        X = sparse.csr_matrix(X) if self._is_sparse else dense(X)
        largest = max(-self._low.min(), self._high.max()) or 1.0
        with np.errstate(over="ignore"):
            return unit_rows(self._content_columns(X) / largest)

    def _fit_scaling(self, sample: Matrix, low: Array, high: Array, binary_idf: bool) -> None:
        """Set what `_scale` needs. `low` and `high` are each column's bounds among all rows."""
        if self.standardized:
            self._low, self._high = low, high
        else:  # Columns in one unit share one range, which keeps their proportions.
            self._low, self._high = np.full_like(low, low.min()), np.full_like(low, high.max())
        self._weights = (high > low).astype(np.float32)  # A constant column gets no weight.
        self.by_direction = False
        if self._are_counts:
            if high.max() > 1 or binary_idf:
                self._weights *= idf(sample)
            self.by_direction = True
        elif self.standardized:
            self._weights = _standardizing_weights(self._scale(sample), low, high)
        elif self._is_sparse:
            self.by_direction = True
        elif self._is_wide:
            background_share = np.mean(self._scale(sample) == 0)
            self.by_direction = bool(background_share > _MIN_BACKGROUND_SHARE)

    def _recognise_content(self, sample: Matrix, kind: FeatureKind) -> None:
        """Set the attributes that say whether the rows are texts, pictures or measurements."""
        if kind == "embedding":
            self.embedded = True
        elif self.standardized:
            self.embedded = False
        elif self._is_sparse:
            self.embedded = True
        else:
            self.embedded = kind == "numbers" and _looks_like_embedding(dense(sample))
        are_indicators = self._is_sparse and bool(np.all(sparse.csr_matrix(sample).data == 1))
        self.is_text = self.embedded and not are_indicators
        self._are_pixels = kind == "pixels"
        self.is_content = self.is_text or self._are_pixels

    def _fit_principal_axes(self, scaled: Matrix) -> None:
        """Find the principal axes of the scaled sample.

        Sparse rows are not centred first, since that would make them dense. This costs one axis.
        """
        if self._is_sparse:
            # Only the columns that occur in the sample are kept, and the first in case none does.
            self._used_columns = np.union1d(scaled.indices, [0])
            scaled = scaled[:, self._used_columns]
            self._mean = self._mean[self._used_columns]
        centred = scaled if self._is_sparse else scaled - self._mean
        self._axes = principal_axes(centred, DIMENSIONS, rounds=3)
        self._mean = self._mean @ self._axes
        self._n_distance_axes = DIMENSIONS if self.embedded else _SIGNAL_DIMENSIONS
        total_variance = (scaled @ self._axes[:, : self._n_distance_axes]).var(axis=0).sum()
        self._constant_column = _CONSTANT_COLUMN_SIZE * np.sqrt(total_variance)

    def _content_columns(self, X: Matrix) -> Matrix:
        """Return X without its last column, if that is positive in every fitted row."""
        return X if self._n_content_columns == X.shape[1] else X[:, : self._n_content_columns]

    def _project(self, X: Matrix) -> Array:
        """Scale the rows, reduce them if they are wide, and centre them."""
        scaled = self._scale(X)
        if self._axes is not None:
            if self._is_sparse:
                scaled = scaled[:, self._used_columns]
            scaled = scaled @ self._axes
        return scaled - self._mean

    def _scale(self, X: Matrix) -> Matrix:
        """Return the rows in float32 with weighted columns, at unit length if `by_direction`."""
        scaled = self._min_max_scale(X)
        if self._is_sparse:
            largest_count = self._high[0]
            if self._are_counts and largest_count > 1:
                scaled.data = np.log1p(scaled.data.clip(0) * largest_count)
            scaled.data *= self._weights[scaled.indices]
        else:
            scaled *= self._weights
        if self.by_direction:
            return unit_rows(scaled)
        return scaled.astype(np.float32, copy=False)

    def _min_max_scale(self, X: Matrix) -> Matrix:
        """Return the values in units of their fitted range, which float32 can always hold.

        Dense values are measured from the fitted minimum. Sparse values are measured from zero,
        so that zeros stay zeros.
        """
        factors = self._inverse_ranges()
        if self._is_sparse:
            scaled = sparse.csr_matrix(X, dtype=np.float64, copy=True)
            scaled.sum_duplicates()
            low = (self._low * factors)[scaled.indices]
            values = scaled.data * factors[scaled.indices]
            scaled.data = values.clip(low - _MAX_SCALED_VALUE, low + _MAX_SCALED_VALUE)
            return scaled
        # float32 is quicker, but cannot hold every range or its inverse.
        fits_float32 = np.all((factors == 0) | ((factors > 1e-30) & (factors < 1e30)))
        dtype = np.result_type(X.dtype, np.float32 if fits_float32 else np.float64)
        with np.errstate(over="ignore"):
            scaled = np.subtract(dense(X), self._low.astype(dtype), order="C")
            scaled *= factors.astype(dtype)
        scaled.clip(-_MAX_SCALED_VALUE, _MAX_SCALED_VALUE, out=scaled)
        return scaled.astype(np.float32, copy=False)

    def _inverse_ranges(self) -> Array:
        ranges = self._high - self._low
        return np.divide(1, ranges, out=np.zeros_like(ranges), where=ranges > 0)


def _look_like_counts(low: Array, high: Array, densities: Array) -> bool:
    """Return whether sparse columns look like word counts, from their bounds and densities.

    The alternative is a table of a few numbers among many one-hot categories. There, only the
    dense columns exceed 1. In text, rare words repeat too. So the test is whether over a fifth of
    the non-zeros of the rare columns, those present in under half of the rows, are in columns that
    exceed 1. Columns that all lie between 0 and 1 pass as well.
    """
    if low.min() < 0:
        return False
    if high.max() <= 1:
        return True
    rare_densities = np.where(densities < 0.5, densities, 0)
    return bool(rare_densities[high > 1].sum() > rare_densities.sum() / 5)


def _looks_like_embedding(X: Array) -> bool:
    """Return whether the rows are long, signed vectors of about one length, with no background."""
    if X.shape[1] <= _SIGNAL_DIMENSIONS or X.min() >= 0:
        return False
    if np.mean(X.min() == X) > _MIN_BACKGROUND_SHARE:
        return False
    X = X[X.any(axis=1)]
    largest = float(abs(X).max()) or 1
    lengths = np.linalg.norm(X / largest, axis=1)
    return bool(lengths.std() < _MAX_LENGTH_VARIATION * lengths.mean())


def _standardizing_weights(scaled: Matrix, low: Array, high: Array) -> Array:
    """Return the factor that standardises each column of a min-max scaled sample.

    `low` and `high` are the columns' bounds in their original units.
    """
    _, deviations = moments(scaled)
    weights = 1 / np.maximum(deviations, 1 / _MAX_STANDARDIZED_RANGE)
    # Binary columns keep a range of 1. Standardised, a rare category would outweigh all else.
    if not sparse.issparse(scaled):
        is_binary = ((scaled == 0) | (scaled > 0.9999)).all(axis=0)
        weights[is_binary] = 1
    # Many columns within ±1 encode text or categories. They keep their proportions, and together
    # get as much variance as the other columns have when standardised.
    is_encoded = (low >= -1) & (high <= 1)
    if is_encoded.sum() > max(DIMENSIONS, len(is_encoded) / 2):
        ranges = (high - low)[is_encoded]
        ranges = ranges / (ranges.max() or 1)
        total_variance = np.sum((deviations[is_encoded] * ranges) ** 2) or 1
        n_others = max(1, int(np.sum(~is_encoded)))
        weights[is_encoded] = ranges * np.sqrt(n_others / total_variance)
    return np.where(high > low, weights, 0).astype(np.float32)
