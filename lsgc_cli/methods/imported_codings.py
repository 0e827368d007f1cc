"""Imported estimators in a coder's place: subclasses of `Coder`, and transformers."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from lsgc_cli.arrays import Matrix
from lsgc_cli.errors import InputError
from lsgc_cli.methods.codes import Codes, KnownCodes
from lsgc_cli.methods.codings import Coding, OnDictionary
from lsgc_cli.methods.grid import Point
from lsgc_cli.methods.imported import Imported
from lsgc_cli.methods.inputs import PreprocessedRows
from lsgc_cli.numerics.rows import unit_rows


class ImportedCoder(OnDictionary):
    """A user's subclass of `Coder`. It shares dictionaries and walks as the built-in coders do."""

    def __init__(self, imported: Imported) -> None:
        self.imported = imported

    def identity(self) -> dict[str, Any]:
        return self.imported.identity()

    def _build(self, point: Point) -> Any:
        # `_build_on_shared_atoms` replaces this seed with that of the draw.
        return self.imported.build(point, seed=0)


class ImportedTransformer(Coding):
    """An imported transformer, whose output serves as the codes.

    It is fitted without labels, once for each draw and grid point. It gets copies of the rows, so
    it may change them. One that has only `fit_transform` cannot code unseen rows.
    """

    def __init__(self, imported: Imported) -> None:
        self.imported = imported

    def identity(self) -> dict[str, Any]:
        return self.imported.identity()

    def check(self, n_rows: int, atoms: int, has_unseen_rows: bool) -> None:
        if has_unseen_rows and not hasattr(self.imported.example, "transform"):
            raise InputError(f"{self.imported.path} has no transform, so it cannot code test rows")

    def fit(self, rows: PreprocessedRows, point: Point) -> Codes:
        transformer = self.imported.build(point, rows.draw)
        if not hasattr(transformer, "transform"):
            features = transformer.fit_transform(rows.X.copy())
            return KnownCodes(_as_codes(features, len(rows.X)))
        transformer.fit(rows.fitted.copy())
        return _TransformedCodes(rows.X, transformer)


class _TransformedCodes(Codes):
    """The output of a fitted transformer, computed on demand."""

    def _code(self, rows: Any) -> Matrix:
        copy = np.array(self.X[rows])
        return _as_codes(self.coder.transform(copy), len(copy))


def _as_codes(features: Any, n_rows: int) -> Matrix:
    """Check that a transformer gave `n_rows` finite rows, and scale them to unit length."""
    codes = check_array(features, accept_sparse="csr", dtype=float, input_name="its transform")
    if codes.shape[0] != n_rows:
        raise ValueError(f"its transform gave {codes.shape[0]} rows for {n_rows}")
    return unit_rows(codes)
