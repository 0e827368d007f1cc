"""What all coders share: validation, the k-means dictionary, and coding in blocks."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.rows import stack_dense, stack_sparse, unit_rows
from lsgc_cli.numerics.sampling import generator, sample_rows

MAX_ATOMS = 8192
"""Coders hold a few atoms × atoms matrices, of half a gigabyte each at this size."""
SAMPLE = 20_000


class CodeTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer that gives a float32 column for each row of `components_`."""

    components_: Array

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _check_rows(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class Coder(CodeTransformer):
    """A dictionary of atoms, and a rule that codes a row on them.

    A subclass defines `_prepare` and `code`. One that can be walked also defines `relation` and
    `local`, the R and l(x) of the paper's section II-B.

    Parameters
    ----------
    n_atoms : int
        The size of the k-means dictionary; at most the number of rows it is learnt from.
    dictionary : array of shape (atoms, features), optional
        Atoms to use instead of k-means.
    max_samples : int
        The dictionary is learnt from at most this many rows, drawn at random.
    random_state : int, RandomState or None

    Attributes
    ----------
    components_ : array of shape (atoms, features)
    """

    unit_length: ClassVar[bool] = False
    """Whether rows and k-means atoms are scaled to unit length."""

    def __init__(
        self, n_atoms: int, dictionary: ArrayLike | None, max_samples: int, random_state: Seed
    ) -> None:
        self.n_atoms = n_atoms
        self.dictionary = dictionary
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the dictionary from X, of shape (rows, features). Labels are not used."""
        return self._fit(X)

    def _fit(self, X: ArrayLike, **context: Any) -> Self:
        self._check_parameters()
        rows = validate_data(self, X)
        self.components_ = self.initial_atoms(rows)
        self._prepare(rows, **context)
        return self

    def initial_atoms(self, X: Array) -> Array:
        """The given dictionary, or else k-means atoms, before any refinement."""
        if self.dictionary is None:
            rng = generator(self.random_state)
            rows = self._sample(X, rng)
            atoms, _ = kmeans(rows, min(self.n_atoms, len(rows)), rng)
            return unit_rows(atoms).astype(np.float64) if self.unit_length else atoms
        atoms = check_array(self.dictionary, dtype=np.float64, order="C", copy=True)
        check_count(len(atoms), "the number of atoms", most=MAX_ATOMS)
        if atoms.shape[1] != X.shape[1]:
            raise ValueError(f"dictionary has {atoms.shape[1]} features, but X has {X.shape[1]}.")
        return atoms

    def transform(self, X: ArrayLike) -> Matrix:
        """Codes of shape (rows, atoms): CSR, unless every atom takes part in every code."""
        rows = self._check_rows(X)
        if self._is_dense():
            return stack_dense(self.code, rows, len(self.components_))
        return stack_sparse(self.code, rows)

    def code(self, X: Array) -> Matrix:
        """`transform` for one block of valid rows."""
        raise NotImplementedError

    def _prepare(self, X: Array) -> None:
        """Finish the fit, once `components_` holds the initial atoms."""
        raise NotImplementedError

    def _is_dense(self) -> bool:
        return False

    def _check_parameters(self) -> None:
        check_count(self.n_atoms, "n_atoms", most=MAX_ATOMS)
        check_count(self.max_samples, "max_samples")

    def _sample(self, X: Array, rng: np.random.Generator) -> Array:
        rows = sample_rows(X, self.max_samples, rng)
        return unit_rows(rows) if self.unit_length else rows
