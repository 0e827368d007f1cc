"""What is learnt of a matrix's columns to scale or reduce them: moments, idf and principal axes."""

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.extmath import randomized_svd

from lsgc_cli.arrays import Array, Matrix

_SAFE_EXPONENT = 400
_FEW_COLUMNS = 512
"""Of so few, exact axes take less time than approximate ones."""


def moments(X: Matrix) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, in float64. A constant's deviation is 0."""
    if sparse.issparse(X):
        mean, squares = (np.asarray(M.mean(axis=0, dtype=float))[0] for M in (X, X.multiply(X)))
        return mean, np.sqrt(np.maximum(squares - mean**2, 0))
    low, high = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
    # Squares of 1e160 would overflow. Dividing by a power of two rounds nothing.
    exponents = np.frexp(np.maximum(high, -low))[1]
    unit = np.where(abs(exponents) > _SAFE_EXPONENT, np.ldexp(0.5, exponents), 1)
    X = X / unit if np.any(unit != 1) else X
    return X.mean(axis=0, dtype=float) * unit, X.std(axis=0, dtype=float) * unit * (high > low)


def idf(counts: Matrix) -> Array:
    """Each column's inverse document frequency: 1 + log((1 + rows) / (1 + rows that have it))."""
    return TfidfTransformer().fit(sparse.csr_matrix(counts != 0, dtype=float)).idf_


def principal_axes(X: Matrix, count: float, rounds: int | None = None) -> Array:
    """Of shape (columns, axes). The caller centres X, unless it is sparse: that costs one axis.

    Below 1, `count` is a share of the variance. `rounds` of a randomised power iteration allow a
    quick approximation of a number of axes. Without them the axes are exact, and X must be dense.
    """
    count = min(count, *X.shape)
    if rounds and (sparse.issparse(X) or X.shape[1] > _FEW_COLUMNS):
        axes = randomized_svd(X, count, n_iter=rounds, random_state=0)[2]
    else:
        pca = PCA(count, svd_solver="covariance_eigh" if len(X) > X.shape[1] else "full")
        # Equal rows have no variance to share out.
        with np.errstate(invalid="ignore", divide="ignore"):
            axes = pca.fit(X).components_
    # Each axis points the way of its largest entry, as in scikit-learn's estimators.
    signs = np.sign(axes[np.arange(len(axes)), abs(axes).argmax(axis=1)])
    return np.ascontiguousarray(axes.T * signs)
