"""Reading the files that hold a matrix of numbers and its labels: .npz, .mat and LIBSVM text."""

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
from lsgc_cli.tables.sources import count_lines, errors_as_unreadable, open_bytes

log = logging.getLogger(__name__)

_ARRAY_NAMES = (("X", "y"), ("X", "Y"), ("fea", "gnd"), ("x", "y"))
"""The names that a file may give its rows and its labels, in order of preference."""
_BYTES_PER_VALUE = 9
"""The bytes for each value of X by which an .npz file's size is estimated before it is unpacked.

That is eight for a float64, and one more to leave room for the labels.
"""


def read_matrices(
    paths: Sequence[Path], also_used: Sequence[str] = ()
) -> list[tuple[Array, Array]]:
    """Return (X, labels) for each file. All files must have the same number of columns.

    Any other array in a file draws a warning, except those of an .npz file that `also_used` names.
    """
    if not any(path.suffix.lower() in ARRAYS for path in paths):
        return _read_libsvm(paths)
    parts = []
    for path in paths:
        with errors_as_unreadable(path):
            is_mat = path.suffix.lower() == ".mat"
            X, labels = read_mat(path) if is_mat else _read_npz(path, also_used)
        parts.append((X, labels))
        width = X.shape[1]
        expected = parts[0][0].shape[1]
        if width != expected:
            raise InputError(f"{path} has {width} columns, but {paths[0]} has {expected}")
    return parts


def _read_npz(path: Path, also_used: Sequence[str]) -> tuple[Array, Array]:
    """Return the rows and labels of an .npz file, whose size is checked before it is unpacked."""
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(part.file_size for part in archive.infolist()) // _BYTES_PER_VALUE)
    with np.load(path) as arrays:
        return _checked(path, *_pick_arrays(path, arrays, also_used))


def read_mat(path: Path) -> tuple[Array, Array]:
    """Return the rows and labels of a MATLAB file from before version 7.3."""
    from scipy import io, sparse

    major_version, _ = io.matlab.matfile_version(path)
    if major_version == 2:  # This is scipy's number for v7.3, which is based on HDF5.
        raise InputError(f"{path} is a MATLAB v7.3 file; save it again with save(..., '-v7')")
    wanted = [name for pair in _ARRAY_NAMES for name in pair]
    listed = []
    with suppress(TypeError):  # A MATLAB string or table has no shape that scipy could list.
        listed = io.whosmat(path)
    check_size(path, sum(math.prod(shape) for name, shape, _ in listed if name in wanted))
    # Only the wanted arrays are loaded. The others' names are kept for the messages.
    arrays = dict.fromkeys(name for name, _, _ in listed) | io.loadmat(path, variable_names=wanted)
    X, y = _pick_arrays(path, arrays)
    check_size(path, math.prod(X.shape) + math.prod(y.shape))
    X, y = (matrix.toarray() if sparse.issparse(matrix) else matrix for matrix in (X, y))
    if y.dtype == object:  # A cell array of text.
        y = np.array(["".join(map(str, cell.ravel())) for cell in y.ravel()])
    return _checked(path, X, y)


def _read_libsvm(paths: Sequence[Path]) -> list[tuple[Array, Array]]:
    """Return (X, labels) for each LIBSVM text file, with X as a dense array."""
    from sklearn.datasets import load_svmlight_files

    with ExitStack() as stack:
        for path in paths:
            with errors_as_unreadable(path):
                count_lines(path)  # This refuses a file that is too large.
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


def _pick_arrays(path: Path, arrays: Any, also_used: Sequence[str] = ()) -> tuple[Any, Any]:
    """Return the rows and the labels among a file's named arrays, and warn of any unused ones."""
    # scipy adds entries such as `__header__` to a MATLAB file's arrays.
    found = [name for name in arrays if not name.startswith("__")]
    for rows_name, labels_name in _ARRAY_NAMES:
        if rows_name in arrays and labels_name in arrays:
            used = [rows_name, labels_name, *(name for name in also_used if name in arrays)]
            unused = [name for name in found if name not in used]
            if unused:
                listed = f"{', '.join(used[:-1])} and {used[-1]}"
                log.warning("%s: only %s are used, and not %s", path, listed, ", ".join(unused))
            return arrays[rows_name], arrays[labels_name]
    raise InputError(
        f"{path}: needs arrays X and y, X and Y, x and y, or fea and gnd; it has {', '.join(found)}"
    )


def _checked(path: Path, X: Array, y: Array) -> tuple[Array, Array]:
    """Check that X is a finite matrix with one label for each row. Return it and flat labels."""
    if X.ndim != 2 or X.dtype.kind not in "biuf" or not X.size:
        raise InputError(f"{path}: X must be a matrix of numbers, not {X.dtype} of shape {X.shape}")
    check_size(path, X.size)
    if y.size != len(X):
        raise InputError(f"{path}: X has {len(X)} rows, but the labels have shape {y.shape}")
    if not np.isfinite(X).all():
        row, column = np.argwhere(~np.isfinite(X))[0] + 1
        raise InputError(f"{path}: row {row}, column {column} is missing or infinite")
    labels = np.char.strip(y.astype(str)) if y.dtype.kind in "SU" else y
    if X.dtype == bool:
        X = X.astype(np.uint8)
    return X, labels.ravel()
