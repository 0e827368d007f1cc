"""Files that hold a matrix of numbers and its labels: .npz, .mat and LIBSVM text."""

import logging
import math
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.tables.limits import check_size
from lsgc_cli.tables.readers import ARRAYS
from lsgc_cli.tables.sources import count_lines, open_bytes, reading

log = logging.getLogger(__name__)

_PAIRS = (("X", "y"), ("X", "Y"), ("fea", "gnd"), ("x", "y"))
_BYTES_PER_VALUE = 9
"""Eight for a float64, and room for the labels."""


def read_matrices(
    paths: Sequence[Path], also_used: Sequence[str] = ()
) -> list[tuple[Array, Array]]:
    """The rows and labels of each file. All have the same number of columns.

    Any other array draws a warning, except those of an .npz file that `also_used` names.
    """
    if not any(path.suffix.lower() in ARRAYS for path in paths):
        return _read_libsvm(paths)
    parts = []
    for path in paths:
        with reading(path):
            is_mat = path.suffix.lower() == ".mat"
            parts.append(read_mat(path) if is_mat else _read_npz(path, also_used))
        width, expected = parts[-1][0].shape[1], parts[0][0].shape[1]
        if width != expected:
            raise InputError(f"{path} has {width} columns, but {paths[0]} has {expected}")
    return parts


def _read_npz(path: Path, also_used: Sequence[str]) -> tuple[Array, Array]:
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(part.file_size for part in archive.infolist()) // _BYTES_PER_VALUE)
    with np.load(path) as arrays:
        return _checked(path, *_pair(path, arrays, also_used))


def read_mat(path: Path) -> tuple[Array, Array]:
    from scipy import io, sparse

    if io.matlab.matfile_version(path)[0] == 2:
        raise InputError(f"{path} is a MATLAB v7.3 file; save it again with save(..., '-v7')")
    wanted = [name for pair in _PAIRS for name in pair]
    listed = []
    with suppress(TypeError):  # A MATLAB string or table has no shape that scipy could list.
        listed = io.whosmat(path)
    check_size(path, sum(math.prod(shape) for name, shape, _ in listed if name in wanted))
    arrays = dict.fromkeys(name for name, _, _ in listed) | io.loadmat(path, variable_names=wanted)
    X, y = _pair(path, arrays)
    check_size(path, math.prod(X.shape) + math.prod(y.shape))
    X, y = (matrix.toarray() if sparse.issparse(matrix) else matrix for matrix in (X, y))
    if y.dtype == object:  # A cell array of text.
        y = np.array(["".join(map(str, cell.ravel())) for cell in y.ravel()])
    return _checked(path, X, y)


def _read_libsvm(paths: Sequence[Path]) -> list[tuple[Array, Array]]:
    from sklearn.datasets import load_svmlight_files

    with ExitStack() as stack:
        for path in paths:
            with reading(path):
                count_lines(path)
        try:
            # Read together, the files agree on their width and on where the columns start.
            loaded = load_svmlight_files([stack.enter_context(open_bytes(p)) for p in paths])
        except ValueError as error:
            raise InputError(
                f"{' or '.join(map(str, paths))}: not LIBSVM text ({error!s:.80}). For a table, "
                "name its label column with --label, or give --no-header."
            ) from error
    parts = []
    for path, X, y in zip(paths, loaded[::2], loaded[1::2], strict=True):
        check_size(path, math.prod(X.shape))
        parts.append(_checked(path, X.toarray(), y))
    return parts


def _pair(path: Path, arrays: Any, also_used: Sequence[str] = ()) -> tuple[Any, Any]:
    found = [name for name in arrays if not name.startswith("__")]
    for rows, labels in _PAIRS:
        if rows in arrays and labels in arrays:
            *first, last = rows, labels, *(name for name in also_used if name in arrays)
            if others := [name for name in found if name not in (*first, last)]:
                used, unused = f"{', '.join(first)} and {last}", ", ".join(others)
                log.warning("%s: only %s are used, and not %s", path, used, unused)
            return arrays[rows], arrays[labels]
    raise InputError(
        f"{path}: needs arrays X and y, X and Y, x and y, or fea and gnd; it has {', '.join(found)}"
    )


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
