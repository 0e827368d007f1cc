"""What the supervised linear embeddings share."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.checks import check_count

MAX_ROWS = 4000
"""A fit holds about ten rows × rows matrices, and decomposes some."""


def span(centred: Array) -> tuple[Array, Array]:
    """The rows in an orthonormal basis of their span, by falling variance, and that basis."""
    left, singular, basis = np.linalg.svd(centred, full_matrices=False)
    rank = max(1, np.count_nonzero(singular > 1e-7 * singular[0]))
    return left[:, :rank] * singular[:rank], basis[:rank]


class LinearEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A projection learnt from labelled rows, with its most useful direction first.

    Parameters
    ----------
    n_components : int or None
        Keep at most this many dimensions. None keeps all that the method finds.
    n_neighbors : int

    Attributes
    ----------
    components_ : array of shape (dimensions, features)
    mean_ : array of shape (features,)
    n_components_ : int
    """

    def __init__(self, n_components: int | None = None, *, n_neighbors: int = 5) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from X, of shape (rows, features), with at most `MAX_ROWS` rows."""
        self._check_parameters()
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        if len(rows) > MAX_ROWS:
            raise ValueError(f"{len(rows)} training rows are over the limit of {MAX_ROWS}.")
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has 1 class; two or more are needed.")
        self.mean_ = rows.mean(axis=0)
        coordinates, basis = span(rows - self.mean_)
        if not coordinates.any():
            raise ValueError("All rows of X are equal.")
        directions = self._directions(coordinates, codes, basis)[:, : self.n_components]
        self.components_ = directions.T @ basis
        self.n_components_ = self._n_features_out = len(self.components_)
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return (validate_data(self, X, reset=False) - self.mean_) @ self.components_.T

    def _directions(self, X: Array, y: Array, basis: Array) -> Array:
        """Directions as columns, in the coordinates that `span` gives X."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        check_count(self.n_neighbors, "n_neighbors")
        if self.n_components is not None:
            check_count(self.n_components, "n_components")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
