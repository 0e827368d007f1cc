"""Imported estimators in a coder's place."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from lsgc_cli.arrays import Matrix
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import PreprocessedRows
from lsgc_cli.methods.codes import Codes, KnownCodes
from lsgc_cli.methods.codings import Coding, OnDictionary
from lsgc_cli.methods.grid import Point
from lsgc_cli.methods.imported import Imported
from lsgc_cli.numerics.rows import unit_rows


class ImportedCoder(OnDictionary):
    """A subclass of `Coder`, which shares dictionaries and walks as the shipped coders do."""

    def __init__(self, imported: Imported) -> None:
        self.imported = imported

    def identity(self) -> dict[str, Any]:
        return self.imported.identity()

    def _build(self, point: Point) -> Any:
        return self.imported.build(point, seed=0)


class ImportedTransformer(Coding):
    """It is fitted without labels, once for each draw. It gets copies, which it may change."""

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
            return KnownCodes(_checked(transformer.fit_transform(rows.X.copy()), len(rows.X)))
        transformer.fit(rows.fitted.copy())
        return _TransformedCodes(rows.X, transformer)


class _TransformedCodes(Codes):
    def _code(self, rows: Any) -> Matrix:
        block = np.array(self.X[rows])
        return _checked(self.coder.transform(block), len(block))


def _checked(features: Any, n_rows: int) -> Matrix:
    codes = check_array(features, accept_sparse="csr", dtype=float, input_name="its transform")
    if codes.shape[0] != n_rows:
        raise ValueError(f"its transform gave {codes.shape[0]} rows for {n_rows}")
    return unit_rows(codes)
