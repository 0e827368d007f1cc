"""Statistics of a matrix's columns, by which the columns are scaled or reduced."""

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.extmath import randomized_svd

from lsgc_cli.arrays import Array, Matrix

_MAX_SAFE_EXPONENT = 400
"""Values between 2⁻⁴⁰⁰ and 2⁴⁰⁰ can be squared and summed well within the range of float64."""
_MAX_COLUMNS_FOR_EXACT_PCA = 512
"""Up to this many columns, exact principal axes take less time than approximate ones."""


def moments(X: Matrix) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation, in float64.

    A constant column of a dense array has a deviation of exactly 0, even if its mean is rounded.
    """
    if sparse.issparse(X):
        mean = np.asarray(X.mean(axis=0, dtype=float))[0]
        mean_square = np.asarray(X.multiply(X).mean(axis=0, dtype=float))[0]
        return mean, np.sqrt(np.maximum(mean_square - mean**2, 0))
    low, high = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
    # The square of 1e160 would overflow, so extreme columns are rescaled first. The scale is a
    # power of two, because dividing by such a number causes no rounding.
    exponents = np.frexp(np.maximum(high, -low))[1]
    scale = np.where(abs(exponents) > _MAX_SAFE_EXPONENT, np.ldexp(0.5, exponents), 1)
    if np.any(scale != 1):
        X = X / scale
    mean = X.mean(axis=0, dtype=float) * scale
    deviation = X.std(axis=0, dtype=float) * scale
    deviation[high == low] = 0
    return mean, deviation


def idf(counts: Matrix) -> Array:
    """Return each column's inverse document frequency.

    That is 1 + log((1 + rows) / (1 + rows in which the column is not zero)).
    """
    return TfidfTransformer().fit(sparse.csr_matrix(counts != 0, dtype=float)).idf_


def principal_axes(X: Matrix, count: float, rounds: int | None = None) -> Array:
    """Return the leading principal axes of X, as an array of shape (columns, axes).

    The caller centres a dense X. A sparse X stays uncentred, which spends one axis on its mean.

    `count` is the number of axes or, if it is below 1, the share of the variance to keep.
    `rounds` is a number of power iterations. If it is given, a sparse or wide X gets a quick
    approximation by randomised SVD, for which `count` must be a whole number. Without `rounds` the
    axes are exact, and X must be dense.
    """
    count = min(count, *X.shape)
    if rounds and (sparse.issparse(X) or X.shape[1] > _MAX_COLUMNS_FOR_EXACT_PCA):
        axes = randomized_svd(X, count, n_iter=rounds, random_state=0)[2]
    else:
        pca = PCA(count, svd_solver="covariance_eigh" if len(X) > X.shape[1] else "full")
        # If all rows are equal, PCA divides by a total variance of zero.
        with np.errstate(invalid="ignore", divide="ignore"):
            axes = pca.fit(X).components_
    # Make each axis's largest entry positive, as scikit-learn's estimators do.
    signs = np.sign(axes[np.arange(len(axes)), abs(axes).argmax(axis=1)])
    return np.ascontiguousarray(axes.T * signs)
