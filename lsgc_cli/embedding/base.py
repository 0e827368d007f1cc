"""The base class of the supervised linear embeddings."""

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
"""The most training rows. A fit holds about ten rows × rows matrices, and decomposes some."""
_MIN_SINGULAR_SHARE = 1e-7
"""Singular values under this share of the largest count as zero. It is float32's precision."""


def span(centred: Array) -> tuple[Array, Array]:
    """Return the coordinates of centred rows in an orthonormal basis of their span, and that basis.

    The shapes are (rows, rank) and (rank, features). The basis holds the principal axes, in order
    of falling variance.
    """
    left, singular, basis = np.linalg.svd(centred, full_matrices=False)
    rank = max(1, np.count_nonzero(singular > _MIN_SINGULAR_SHARE * singular[0]))
    return left[:, :rank] * singular[:rank], basis[:rank]


class LinearEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The base class of projections that are learnt from labelled rows.

    A subclass defines `_find_directions`, and documents the parameters and attributes. It works in
    the span of the centred training rows, which for images has far fewer dimensions than there are
    features.
    """

    def __init__(self, n_components: int | None = None, *, n_neighbors: int = 5) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the projection from labelled rows.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Dense, finite numbers, with at most 4000 rows.
        y : array-like of shape (rows,)
            The class of every row. There must be at least two classes.

        Returns
        -------
        self
        """
        self._check_parameters()
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        if len(rows) > MAX_ROWS:
            raise ValueError(f"{len(rows)} training rows are over the limit of {MAX_ROWS}.")
        check_classification_targets(labels)
        classes, class_indices = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has 1 class; two or more are needed.")
        self.mean_ = rows.mean(axis=0)
        coordinates, basis = span(rows - self.mean_)
        if not coordinates.any():
            raise ValueError("All rows of X are equal.")
        directions = self._find_directions(coordinates, class_indices, basis)
        self.components_ = directions[:, : self.n_components].T @ basis
        self.n_components_ = len(self.components_)
        self._n_features_out = self.n_components_  # For scikit-learn's `get_feature_names_out`.
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Project rows onto the learnt directions.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Dense, finite numbers.

        Returns
        -------
        projected : ndarray of shape (rows, n_components_)
        """
        check_is_fitted(self)
        return (validate_data(self, X, reset=False) - self.mean_) @ self.components_.T

    def _find_directions(self, X: Array, y: Array, basis: Array) -> Array:
        """Return the directions as the columns of an array of shape (rank, dimensions), best first.

        X and `basis` are the results of `span`, and `y` numbers the classes from 0.
        """
        raise NotImplementedError

    def _check_parameters(self) -> None:
        check_count(self.n_neighbors, "n_neighbors")
        if self.n_components is not None:
            check_count(self.n_components, "n_components")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
