"""Readers for users' files. Each returns rows and labels."""

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.delimited import MAX_VALUES, Table, TableFormat, check_size
from lsgc_cli.errors import InputError

_TABLES = (".csv", ".tsv", ".tab")
_ARRAYS = (".npz", ".mat")


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.suffix.lower() in (".xls", ".xlsx", ".ods"):
        raise InputError(f"{path}: save the sheet as CSV")


def open_table(path: Path, layout: TableFormat) -> Table:
    _check_file(path)
    if path.suffix.lower() in _ARRAYS:
        raise InputError(f"{path}: this needs a CSV or TSV table; for arrays, use LSGCClassifier")
    return Table(path, layout)


def read(path: Path, layout: TableFormat, real_target: bool = False) -> tuple[Array, Array]:
    """Read a table, a .npz, a .mat or else LIBSVM text."""
    _check_file(path)
    suffix = path.suffix.lower()
    if suffix in _TABLES or (suffix not in _ARRAYS and layout.label is not None):
        return Table(path, layout).read(real_target)
    if layout.ignore or layout.blank:
        raise InputError(f"{path}: `ignore` and `blank` apply only to a table")
    reader = {".npz": _read_npz, ".mat": read_mat}.get(suffix, _read_libsvm)
    try:
        return reader(path)
    except InputError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InputError(f"{path}: cannot be read; is it whole? ({error})") from error


def _read_npz(path: Path) -> tuple[Array, Array]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > 9 * MAX_VALUES:
            raise InputError(f"{path}: over the limit of {MAX_VALUES:,} values")
    with np.load(path) as arrays:
        return _checked(path, *_pair(path, arrays))


def read_mat(path: Path) -> tuple[Array, Array]:
    from scipy import io, sparse

    if io.matlab.matfile_version(path)[0] == 2:
        raise InputError(f"{path} is a MATLAB v7.3 file; save it again with save(..., '-v7')")
    check_size(path, sum(math.prod(shape) for _, shape, _ in io.whosmat(path)))
    X, y = _pair(path, io.loadmat(path))
    if y.dtype == object:  # A cell array of text.
        y = np.array(["".join(map(str, cell.ravel())) for cell in y.ravel()])
    return _checked(path, X.toarray() if sparse.issparse(X) else X, y)


def _read_libsvm(path: Path) -> tuple[Array, Array]:
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(path)
    except ValueError as error:
        raise InputError(
            f"{path}: not LIBSVM text ({error}). For a table, name its label column."
        ) from error
    check_size(path, math.prod(X.shape))
    return _checked(path, X.toarray(), y)


def _pair(path: Path, arrays: Any) -> tuple[Any, Array]:
    for rows, labels in (("X", "y"), ("X", "Y"), ("fea", "gnd")):
        if rows in arrays and labels in arrays:
            return arrays[rows], arrays[labels]
    found = ", ".join(name for name in arrays if not name.startswith("__"))
    raise InputError(f"{path}: needs arrays X and y, X and Y, or fea and gnd; it has {found}")


def _checked(path: Path, X: Array, y: Array) -> tuple[Array, Array]:
    if X.ndim != 2 or X.dtype.kind not in "biuf" or not X.size:
        raise InputError(f"{path}: X must be a matrix of numbers, not {X.dtype} of shape {X.shape}")
    check_size(path, X.size)
    if y.size != len(X):
        raise InputError(f"{path}: X has {len(X)} rows, but the labels have shape {y.shape}")
    if not np.isfinite(X).all():
        row, column = np.argwhere(~np.isfinite(X))[0] + 1
        raise InputError(f"{path}: row {row}, column {column} is missing or infinite")
    labels = np.char.strip(y.astype(str)) if y.dtype.kind in "SU" else y
    return X.astype(np.uint8) if X.dtype == bool else X, labels.ravel()
