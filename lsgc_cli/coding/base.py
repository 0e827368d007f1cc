"""The base class of all coders, which validates input, learns atoms and codes rows in slices."""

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
"""The most atoms. Coders hold a few atoms × atoms matrices, each of 512 MiB at this size."""
MAX_SAMPLES = 20_000
"""The default limit on the rows that a dictionary is learnt from. It bounds the time of a fit."""
_MAX_SPARSE_SHARE = 0.05
"""Below this share of non-zero entries, a sparse product is faster than a dense one.

The share was set by judgement.
"""


class CodeTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer that gives a float32 column for each row of `components_`."""

    components_: Array

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _check_rows(self, X: ArrayLike) -> Array:
        """Validate rows against the fit, and return them as an array."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class Coder(CodeTransformer):
    """The base class of coders, which have a dictionary of atoms and code each row on them.

    To write a coder, subclass this and define `encode`. The subclass then has k-means atoms,
    `fit` and `transform`, and can be walked by `LSGC`. Its constructor only stores its own
    parameters, and need not call this one. A subclass may also define:

    - `prepare`, to learn something from the fitted rows, such as a bandwidth;
    - `local` and `relation`, which are l(x) and R in the paper's section II-B, if the walk should
      use something other than the coder's own codes;
    - `initial_atoms`, to find atoms by another method than k-means;
    - ``unit_length = True``, to have rows and k-means atoms scaled to unit length.

    Parameters
    ----------
    n_atoms : int, default=256
        The number of atoms that k-means finds, at most 8192. With fewer rows than this to learn
        from, there are as many atoms as rows.
    dictionary : array-like of shape (atoms, features), default=None
        Atoms to use instead of those from k-means. `n_atoms` then has no effect.
    max_samples : int, default=20000
        The dictionary is learnt from at most this many rows, drawn at random.
    random_state : int, RandomState or None, default=None
        Seeds the draw of those rows, and k-means.

    Attributes
    ----------
    components_ : ndarray of shape (atoms, features)
        The atoms.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    This coder weighs each of a row's k nearest atoms by how much nearer it is than the next one.

    >>> import numpy as np
    >>> from scipy.spatial.distance import cdist
    >>> from sklearn.datasets import load_digits
    >>> from lsgc_cli import LSGC, Coder
    >>> class Triangle(Coder):
    ...     def __init__(self, n_atoms=64, k=5, random_state=None):
    ...         self.n_atoms = n_atoms
    ...         self.k = k
    ...         self.random_state = random_state
    ...
    ...     def encode(self, X, atoms):
    ...         distances = cdist(X, atoms)
    ...         next_nearest = np.sort(distances, axis=1)[:, [self.k]]
    ...         return np.maximum(next_nearest - distances, 0)
    >>> X, y = load_digits(return_X_y=True)
    >>> codes = Triangle(random_state=0).fit_transform(X)
    >>> codes.shape, int(np.count_nonzero(codes[0]))
    ((1797, 64), 5)
    >>> LSGC(Triangle(random_state=0), steps=3).fit_transform(X).shape
    (1797, 64)
    """

    unit_length: ClassVar[bool] = False
    """Whether rows and k-means atoms are scaled to unit length."""

    # These defaults serve a subclass whose constructor does not take the parameters.
    n_atoms: int = 256
    dictionary: ArrayLike | None = None
    max_samples: int = MAX_SAMPLES
    random_state: Seed = None

    def __init__(
        self,
        n_atoms: int = 256,
        dictionary: ArrayLike | None = None,
        max_samples: int = MAX_SAMPLES,
        random_state: Seed = None,
    ) -> None:
        self.n_atoms = n_atoms
        self.dictionary = dictionary
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the dictionary.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Dense, finite numbers.
        y : ignored

        Returns
        -------
        self
        """
        return self._fit(X)

    def _fit(self, X: ArrayLike, **fit_params: Any) -> Self:
        """Fit to X, and pass any further arguments of a subclass's `fit` on to `_finish_fit`."""
        self._check_parameters()
        rows = validate_data(self, X)
        self.components_ = self.initial_atoms(rows)
        self._finish_fit(rows, **fit_params)
        return self

    def initial_atoms(self, X: Array) -> Array:
        """Return the atoms before any refinement: the given dictionary, or else k-means centres.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            The rows to be fitted.

        Returns
        -------
        atoms : ndarray of shape (atoms, features)
        """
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
        """Code rows on the atoms.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Dense, finite numbers.

        Returns
        -------
        codes : ndarray or CSR matrix of shape (rows, atoms)
            The codes in float32. They are CSR if the coder gives sparse codes.
        """
        rows = self._check_rows(X)
        if self._has_dense_codes():
            return stack_dense(self.code, rows, len(self.components_))
        return stack_sparse(self.code, rows)

    def encode(self, X: Array, atoms: Array) -> Matrix:
        """Code some rows on the given atoms. A subclass defines this.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            A float64 copy of the rows, which this method may change. They are scaled to unit
            length if `unit_length` is set.
        atoms : ndarray of shape (atoms, features)
            The atoms to use. These are not always `components_`, because the walk codes each atom
            on the other atoms.

        Returns
        -------
        codes : array-like or sparse matrix of shape (rows, atoms)
        """
        raise NotImplementedError(f"{type(self).__name__} must define encode(self, X, atoms)")

    def prepare(self, X: Array) -> None:
        """Learn whatever `encode` needs. `fit` calls this once `components_` holds the atoms.

        The built-in coders finish their own fits, and do not call this. A subclass of `LLC`, for
        example, must extend `fit` instead.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            A copy of the fitted rows, scaled to unit length if `unit_length` is set.
        """

    def local(self, X: Array) -> Matrix:
        """Return the local codes l(x) from which a walk starts. By default they are the codes.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            Rows that have been validated.

        Returns
        -------
        codes : ndarray or CSR matrix of shape (rows, atoms)
            Their entries may be negative.
        """
        return self.code(X)

    def relation(self) -> Matrix:
        """Return the relation matrix R, whose entries weigh the edges of the walk's graph.

        Returns
        -------
        relation : ndarray or CSR matrix of shape (atoms, atoms)
            Row i is the code of atom i on the other atoms, so the diagonal is zero.
        """
        atoms = self.components_
        relation = np.zeros((len(atoms), len(atoms)))
        for i in range(len(atoms)):
            others = np.arange(len(atoms)) != i
            relation[i, others] = dense(self._encode(atoms[[i]], atoms[others]))[0]
        is_sparse = np.mean(relation != 0) < _MAX_SPARSE_SHARE
        return sparse.csr_matrix(relation) if is_sparse else relation

    @classmethod
    def can_walk(cls) -> bool:
        """Return whether `LSGC` can use this coder.

        It can if the class overrides `encode` or `relation`.
        """
        return cls.encode is not Coder.encode or cls.relation is not Coder.relation

    def code(self, X: Array) -> Matrix:
        """Code one slice of the rows that were given to `transform`.

        By default this calls `encode`. A coder that needs speed overrides it instead, and then
        returns a CSR matrix. Several threads may call it at once.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            Rows that have been validated.

        Returns
        -------
        codes : ndarray or CSR matrix of shape (rows, atoms)
        """
        return self._encode(X, self.components_.copy())

    def _encode(self, X: Array, atoms: Array) -> Matrix:
        """Call `encode` on a copy of the rows, which it may change, and validate its result."""
        rows = unit_rows(X) if self.unit_length else X
        codes = self.encode(rows.astype(np.float64), atoms)
        codes = check_array(
            codes, accept_sparse="csr", dtype=np.float32, input_name="encode's result"
        )
        if codes.shape != (len(X), len(atoms)):
            raise ValueError(f"encode gave shape {codes.shape}, not {(len(X), len(atoms))}")
        return sparse.csr_matrix(codes) if sparse.issparse(codes) else codes

    def _finish_fit(self, X: Array) -> None:
        """Finish the fit, once `components_` holds the initial atoms.

        The built-in coders override this. The default calls a subclass's `prepare`, and copies
        the rows only if there is one.
        """
        if type(self).prepare is not Coder.prepare:
            self.prepare(unit_rows(X) if self.unit_length else X.copy())

    def _has_dense_codes(self) -> bool:
        """Return whether the codes are arrays. For a subclass's `encode`, one row is tried."""
        if type(self).code is not Coder.code:
            return False
        return not sparse.issparse(self.code(self.components_[:1]))

    def _check_parameters(self) -> None:
        check_count(self.n_atoms, "n_atoms", most=MAX_ATOMS)
        check_count(self.max_samples, "max_samples")

    def _sample(self, X: Array, rng: np.random.Generator) -> Array:
        """Draw the rows from which the dictionary is learnt."""
        rows = sample_rows(X, self.max_samples, rng)
        return unit_rows(rows) if self.unit_length else rows
