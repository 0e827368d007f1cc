"""What all coders share: validation, the k-means dictionary, and coding in blocks."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.kmeans import kmeans
from lsgc_cli.numerics.rows import dense, stack_dense, stack_sparse, unit_rows
from lsgc_cli.numerics.sampling import generator, sample_rows

MAX_ATOMS = 8192
"""Coders hold a few atoms × atoms matrices, of half a gigabyte each at this size."""
SAMPLE = 20_000
_SPARSE_SHARE = 0.05
"""Below this share of non-zero entries, a sparse product is faster than a dense one."""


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

    To write a coder, subclass this and define `encode`. That gives it k-means atoms, `transform`,
    and the walk of `LSGC`. Its constructor stores its own parameters, and need not call this one.
    It may also define:

    - `prepare`, to learn something from the fitted rows, such as a bandwidth;
    - `local` and `relation`, the l(x) and R of the paper's section II-B, to walk otherwise than
      on its own codes;
    - `initial_atoms`, to have other atoms than k-means gives.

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

    # For a subclass whose constructor does not take them.
    n_atoms: int = 256
    dictionary: ArrayLike | None = None
    max_samples: int = SAMPLE
    random_state: Seed = None

    def __init__(
        self,
        n_atoms: int = 256,
        dictionary: ArrayLike | None = None,
        max_samples: int = SAMPLE,
        random_state: Seed = None,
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
        """Codes of shape (rows, atoms): an array, or CSR where they are sparse."""
        rows = self._check_rows(X)
        if self._is_dense():
            return stack_dense(self.code, rows, len(self.components_))
        return stack_sparse(self.code, rows)

    def encode(self, X: Array, atoms: Array) -> Matrix:
        """The codes of shape (rows, atoms), dense or sparse, of some rows on the given atoms."""
        raise NotImplementedError(f"{type(self).__name__} must define encode(self, X, atoms)")

    def prepare(self, X: Array) -> None:
        """Learn from the fitted rows whatever `encode` needs. `components_` holds the atoms."""

    def local(self, X: Array) -> Matrix:
        """The codes from which a walk starts. They may be signed."""
        return self.code(X)

    def relation(self) -> Matrix:
        """The matrix of shape (atoms, atoms) whose row i is atom i coded by the other atoms."""
        atoms = self.components_
        relation = np.zeros((len(atoms), len(atoms)))
        for i in range(len(atoms)):
            others = np.arange(len(atoms)) != i
            relation[i, others] = dense(self._encode(atoms[[i]], atoms[others]))[0]
        return sparse.csr_matrix(relation) if np.mean(relation != 0) < _SPARSE_SHARE else relation

    @classmethod
    def can_walk(cls) -> bool:
        return cls.encode is not Coder.encode or cls.relation is not Coder.relation

    def code(self, X: Array) -> Matrix:
        """`transform` for one block of valid rows. A coder that needs speed overrides this."""
        return self._encode(X, self.components_.copy())

    def _encode(self, X: Array, atoms: Array) -> Matrix:
        """`encode` gets rows of its own, which it may change."""
        codes = self.encode((unit_rows(X) if self.unit_length else X).astype(np.float64), atoms)
        codes = check_array(
            codes, accept_sparse="csr", dtype=np.float32, input_name="encode's result"
        )
        if codes.shape != (len(X), len(atoms)):
            raise ValueError(f"encode gave shape {codes.shape}, not {(len(X), len(atoms))}")
        return sparse.csr_matrix(codes) if sparse.issparse(codes) else codes

    def _prepare(self, X: Array) -> None:
        """Finish the fit, once `components_` holds the initial atoms."""
        if type(self).prepare is not Coder.prepare:
            self.prepare(unit_rows(X) if self.unit_length else X.copy())

    def _is_dense(self) -> bool:
        overrides_code = type(self).code is not Coder.code
        return not overrides_code and not sparse.issparse(self.code(self.components_[:1]))

    def _check_parameters(self) -> None:
        check_count(self.n_atoms, "n_atoms", most=MAX_ATOMS)
        check_count(self.max_samples, "max_samples")

    def _sample(self, X: Array, rng: np.random.Generator) -> Array:
        rows = sample_rows(X, self.max_samples, rng)
        return unit_rows(rows) if self.unit_length else rows
