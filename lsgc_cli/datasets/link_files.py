"""Reading the links between a dataset's rows, from a table or from an .npz file's arrays."""

from pathlib import Path

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.links import check_link_count, link_matrix
from lsgc_cli.tables.config_tables import numbers, positions, read_columns, refuse
from lsgc_cli.tables.sources import naming, reading

LINK_ARRAYS = ("edge_index", "edge_weight")
"""What PyTorch Geometric calls the links' ends, and their weights."""


def read_link_table(path: Path, n_rows: int) -> Matrix:
    """The links of a table with the columns `source` and `target`, and perhaps `weight`."""
    cells = read_columns(path, ["source", "target"], ["weight"])
    with naming(path):
        check_link_count(len(cells))
    ends = []
    for name in ("source", "target"):
        rows = positions(path, cells[name])
        problem = f"{name} {{}} is past the data's last row, {n_rows - 1}; rows count from 0"
        refuse(path, rows >= n_rows, problem, cells[name])
        ends.append(rows.to_numpy(int))
    weights = np.ones(len(cells))
    if "weight" in cells:
        refuse(path, cells["weight"] == "", "weight is empty")
        given = numbers(path, cells["weight"])
        refuse(path, given < 0, "weight {} is negative", cells["weight"])
        weights = given.to_numpy()
    return _some_links(path, link_matrix(ends[0], ends[1], weights, n_rows))


def read_link_arrays(path: Path, n_rows: int) -> Matrix | None:
    """The links of an .npz file, or None if it has no `edge_index`."""
    with reading(path), np.load(path) as arrays:
        if "edge_index" not in arrays:
            return None
        ends, weights = arrays["edge_index"], arrays.get("edge_weight")
    with naming(path):
        ends = _checked_ends(ends, n_rows)
        weights = np.ones(ends.shape[1]) if weights is None else _checked_weights(weights, ends)
    return _some_links(path, link_matrix(ends[0], ends[1], weights, n_rows))


def _checked_ends(ends: Array, n_rows: int) -> Array:
    """The two rows of each link, of shape (2, links). They may be given transposed."""
    if ends.ndim != 2 or 2 not in ends.shape or ends.dtype.kind not in "iuf":
        raise InputError(
            f"edge_index must hold row numbers in the shape (2, links), and not {ends.dtype} of "
            f"shape {ends.shape}"
        )
    ends = ends if len(ends) == 2 else ends.T
    check_link_count(ends.shape[1])
    is_row = (ends >= 0) & (ends < n_rows) & (ends == np.round(ends))
    if not is_row.all():
        link = is_row.all(axis=0).argmin()
        raise InputError(
            f"link {link} of edge_index joins {ends[0, link]} and {ends[1, link]}, but X has the "
            f"rows 0 to {n_rows - 1}"
        )
    return ends.astype(np.int64)


def _checked_weights(weights: Array, ends: Array) -> Array:
    if weights.size != ends.shape[1] or weights.dtype.kind not in "biuf":
        raise InputError(
            f"edge_weight must hold a number for each of the {ends.shape[1]} links, and not "
            f"{weights.dtype} of shape {weights.shape}"
        )
    weights = weights.ravel().astype(float)
    is_weight = np.isfinite(weights) & (weights >= 0)
    if not is_weight.all():
        link = is_weight.argmin()
        raise InputError(f"link {link} has the weight {weights[link]}; it must be zero or more")
    return weights


def _some_links(path: Path, links: Matrix) -> Matrix:
    if not links.nnz:
        raise InputError(f"{path}: no link joins two different rows with a weight above zero")
    return links
