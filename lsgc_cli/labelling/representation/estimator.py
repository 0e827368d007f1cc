"""The base class of the few-label estimators, which checks X and learns a `Space` from it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from lsgc_cli.arrays import Array, Matrix, Seed
from lsgc_cli.coding.base import MAX_ATOMS
from lsgc_cli.encoding import TableEncoder
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.numerics.compute import threads_by_slices
from lsgc_cli.numerics.links import as_links
from lsgc_cli.numerics.rows import dense
from lsgc_cli.numerics.sampling import generator


class SpaceEstimator(BaseEstimator):
    """An estimator that first learns a `Space` from the rows, and then fits a model on it.

    X may be an array, a sparse matrix, a list of texts, or a DataFrame with columns of any kind.
    A subclass keeps its model in `_model`, and counts as fitted once that attribute exists.
    """

    random_state: Seed
    embed: str | None
    n_atoms: int | None = None
    _reads_texts = False
    """Whether the model needs the rows' texts as well as their features. The texts are otherwise
    dropped, so that they do not end up in a pickle of the estimator."""

    def prepare(self, X: ArrayLike) -> Self:
        """Do the part of `fit` that needs no labels: learn the features, the atoms and the graph.

        Parameters
        ----------
        X : array, sparse matrix, list of str or DataFrame of shape (rows, columns)
            All rows, with or without a label.

        Returns
        -------
        self
            The estimator, which now has `space_` and `encoder_` but cannot predict yet.
        """
        return self._make_space(self._start_fit(X))

    def share(self, space: Space, encoder: TableEncoder | None = None) -> Self:
        """Reuse what another estimator has learnt from the same rows, in place of `prepare`.

        Parameters
        ----------
        space : Space
            The other estimator's `space_`.
        encoder : TableEncoder or None, default None
            The other estimator's `encoder_`.

        Returns
        -------
        self
            The estimator, in the same state as after `prepare`.
        """
        self._discard_model()
        self.space_ = space
        self.encoder_ = encoder
        self.n_features_in_ = encoder.n_features_in_ if encoder else space.rows.raw.shape[1]
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _discard_model(self) -> None:
        self.__dict__.pop("_model", None)

    def _make_space(self, rows: Block, links: Any = None) -> Self:
        """Learn `space_` from the rows and, if there are any, from the links between them."""
        if links is not None:
            links = as_links(links, len(rows))
        if not self._reads_texts:
            rows = replace(rows, texts=None)
        self.space_ = make_space(rows, self.random_state, self.n_atoms, links=links)
        return self

    def _start_fit(self, X: Any) -> Block:
        """Start a new fit: discard the old model, fit `encoder_` if needed, and read the rows."""
        if self.n_atoms is not None:
            check_count(self.n_atoms, "n_atoms", least=2, most=MAX_ATOMS)
        self._discard_model()
        X = _texts_as_table(X)
        needs_encoder = self.embed or _needs_encoding(X)
        self.encoder_ = TableEncoder(embed=self.embed).fit(X) if needs_encoder else None
        return self._read(X, reset=True)

    def _read(self, X: Any, reset: bool = False) -> Block:
        """Check X and return its features.

        `reset` has scikit-learn's meaning. It is True in `fit`, which records the number and the
        names of the columns, and False for new rows, which are checked against that record.
        """
        if isinstance(X, Block):
            return X
        if self.encoder_ is not None:
            return self._read_table(X, self.encoder_, reset)
        return self._read_numbers(X, reset)

    def _read_table(self, X: Any, encoder: TableEncoder, reset: bool) -> Block:
        X = _texts_as_table(X)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, np.ndarray):
            X = pd.DataFrame(X, columns=list(encoder.kinds_)).infer_objects()
        return encoder.to_block(X)

    def _read_numbers(self, X: Any, reset: bool) -> Block:
        # Only new rows can have gaps here, since a DataFrame with gaps gets an encoder in `fit`.
        has_gaps = isinstance(X, pd.DataFrame) and X.isna().to_numpy().any()
        rows = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            ensure_min_samples=2 if reset else 1,
            ensure_all_finite="allow-nan" if has_gaps else True,
        )
        if has_gaps:
            rows = _fill_gaps(dense(rows), self.space_.rows.raw)
        return Block(rows) if reset else self.space_.block.split_like(rows)


@threads_by_slices()
def make_space(
    features: Block,
    seed: Seed,
    n_atoms: int | None = None,
    set_aside: Array | None = None,
    links: Matrix | None = None,
) -> Space:
    """Learn a `Space` from a seed, with the threading that the estimators use.

    `set_aside` is a mask of the rows not to learn from. It replaces the search for rows that are
    out of all scale. See `Space` for the other arguments.
    """
    return Space(features, n_atoms, generator(seed), set_aside, links)


def _texts_as_table(X: Any) -> Any:
    """Turn a Series or a list of texts into a table of one column. Return any other X as it is."""
    is_column = isinstance(X, list | tuple | pd.Series) or getattr(X, "ndim", 0) == 1
    if is_column and pd.api.types.infer_dtype(X) == "string":
        return pd.DataFrame({"text": list(X)})
    return X


def _needs_encoding(X: Any) -> bool:
    """Return whether X is a DataFrame that holds anything but finite numbers."""
    if not isinstance(X, pd.DataFrame):
        return False
    return not all(_has_finite_numbers(column) for _, column in X.infer_objects().items())


def _has_finite_numbers(column: pd.Series) -> bool:
    is_numeric = column.dtype.kind in "biufc"
    return bool(is_numeric and column.notna().all() and np.isfinite(column).all())


def _fill_gaps(X: Array, fitted_rows: Matrix) -> Array:
    """Replace each NaN in X by its column's median in the fitted rows, as the encoder would."""
    gaps = np.isnan(X)
    medians = np.zeros(X.shape[1], X.dtype)
    for column in np.flatnonzero(gaps.any(axis=0)):
        medians[column] = np.median(dense(fitted_rows[:, column]).astype(float))
    return np.where(gaps, medians, X)
