"""What the classifier, the regressor and the clustering share: reading rows into a `Space`."""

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
from lsgc_cli.numerics.compute import threads_by_blocks
from lsgc_cli.numerics.links import as_links
from lsgc_cli.numerics.rows import dense
from lsgc_cli.numerics.sampling import generator


class SpaceEstimator(BaseEstimator):
    """Takes an array, a sparse matrix, texts, or a DataFrame with columns of any kind."""

    random_state: Seed
    embed: str | None
    n_atoms: int | None = None
    _reads_texts = False
    """Only a model that reads the rows' texts keeps them, and so has them in its pickle."""

    def prepare(self, X: ArrayLike) -> Self:
        """Do the part of `fit` that needs no labels."""
        return self._make_space(self._read_first(X))

    def share(self, space: Space, encoder: TableEncoder | None = None) -> Self:
        """In place of `prepare`, take the `space_` and `encoder_` of another estimator."""
        self._forget()
        self.space_, self.encoder_ = space, encoder
        self.n_features_in_ = encoder.n_features_in_ if encoder else space.rows.raw.shape[1]
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _forget(self) -> None:
        self.__dict__.pop("_model", None)

    def _make_space(self, rows: Block, links: Any = None) -> Self:
        links = None if links is None else as_links(links, len(rows))
        rows = rows if self._reads_texts else replace(rows, texts=None)
        self.space_ = make_space(rows, self.random_state, self.n_atoms, links=links)
        return self

    def _read_first(self, X: Any) -> Block:
        """Check the rows to be fitted, and forget the labels of any earlier ones."""
        if self.n_atoms is not None:
            check_count(self.n_atoms, "n_atoms", least=2, most=MAX_ATOMS)
        self._forget()
        X = _as_table(X)
        encodes = self.embed or _needs_encoding(X)
        self.encoder_ = TableEncoder(embed=self.embed).fit(X) if encodes else None
        return self._read(X, reset=True)

    def _read(self, X: Any, reset: bool = False) -> Block:
        if isinstance(X, Block):
            return X
        if self.encoder_ is not None:
            validate_data(self, X := _as_table(X), reset=reset, skip_check_array=True)
            if isinstance(X, np.ndarray):
                X = pd.DataFrame(X, columns=list(self.encoder_.kinds_)).infer_objects()
            return self.encoder_.to_block(X)
        has_gaps = isinstance(X, pd.DataFrame) and X.isna().to_numpy().any()
        rows = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            ensure_min_samples=1 + reset,
            ensure_all_finite="allow-nan" if has_gaps else True,
        )
        rows = _fill_gaps(dense(rows), self.space_.rows.raw) if has_gaps else rows
        return Block(rows) if reset else self.space_.block.like(rows)


@threads_by_blocks()
def make_space(
    features: Block,
    seed: Seed,
    n_atoms: int | None = None,
    set_aside: Array | None = None,
    links: Matrix | None = None,
) -> Space:
    """`set_aside` marks the rows not to learn from, in place of those that are out of all scale."""
    return Space(features, n_atoms, generator(seed), set_aside, links)


def _as_table(X: Any) -> Any:
    """A Series or a list of texts as a table of one column, and anything else as it is."""
    is_column = isinstance(X, list | tuple | pd.Series) or getattr(X, "ndim", 0) == 1
    if is_column and pd.api.types.infer_dtype(X) == "string":
        return pd.DataFrame({"text": list(X)})
    return X


def _needs_encoding(X: Any) -> bool:
    """Whether X is a table with anything but finite numbers, by the types of its columns."""
    return isinstance(X, pd.DataFrame) and not all(
        column.dtype.kind in "biufc" and column.notna().all() and np.isfinite(column).all()
        for _, column in X.infer_objects().items()
    )


def _fill_gaps(X: Array, fitted: Matrix) -> Array:
    """X with each NaN replaced by its column's median in the fitted rows, as the encoder would."""
    gaps, medians = np.isnan(X), np.zeros(X.shape[1], X.dtype)
    for column in np.flatnonzero(gaps.any(axis=0)):
        medians[column] = np.median(dense(fitted[:, column]).astype(float))
    return np.where(gaps, medians, X)
