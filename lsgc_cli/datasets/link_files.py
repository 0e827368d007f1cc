"""Reading a user's links, from a table or an .npz file, and checking that they fit the rows."""

from pathlib import Path

import numpy as np

from lsgc_cli.arrays import Array, Matrix
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.links import check_link_count, degrees, link_matrix
from lsgc_cli.tables.config_tables import numbers, positions, read_columns, refuse
from lsgc_cli.tables.sources import errors_as_unreadable, errors_naming
from lsgc_cli.tables.table import Table

LINK_ARRAYS = ("edge_index", "edge_weight")
"""The arrays of an .npz file with the links' ends and weights, named as in PyTorch Geometric."""

# The test for links that look random. Both values are conventional, and no tuning is on record.
_MIN_TESTED_LINKS = 100
"""The fewest links between labelled rows that are tested. With fewer, good ones may look random."""
_CHANCE_DEVIATIONS = 3
"""Links look random if their within-class share is within this many standard errors of chance."""


def read_link_table(path: Path, n_rows: int) -> Matrix:
    """Read a table of links, and return their symmetric weights, of shape (n_rows, n_rows).

    The table has the columns `source` and `target`, and perhaps `weight`.
    """
    cells = read_columns(path, ["source", "target"], ["weight"], allows_others=True)
    with errors_naming(path):
        check_link_count(len(cells))
    ends = []
    for name in ("source", "target"):
        try:
            rows = positions(path, cells[name])
        except InputError as error:
            raise InputError(
                f"{error}; a link gives its rows' positions, and not their ids"
            ) from None
        problem = f"{name} {{}} is past the data's last row, {n_rows - 1}; rows count from 0"
        refuse(path, rows >= n_rows, problem, cells[name])
        ends.append(rows.to_numpy(int))
    weights = np.ones(len(cells))
    if "weight" in cells:
        refuse(path, cells["weight"] == "", "weight is empty")
        given = numbers(path, cells["weight"])
        refuse(path, given < 0, "weight {} is negative", cells["weight"])
        weights = given.to_numpy()
    return _require_links(path, link_matrix(ends[0], ends[1], weights, n_rows))


def read_link_arrays(path: Path, n_rows: int) -> Matrix | None:
    """Return the symmetric weights of an .npz file's links, or None if it has no `edge_index`."""
    with errors_as_unreadable(path), np.load(path) as arrays:
        if "edge_index" not in arrays:
            return None
        ends = arrays["edge_index"]
        weights = arrays.get("edge_weight")
    with errors_naming(path):
        ends = _checked_ends(ends, n_rows)
        weights = np.ones(ends.shape[1]) if weights is None else _checked_weights(weights, ends)
    return _require_links(path, link_matrix(ends[0], ends[1], weights, n_rows))


def refuse_skipped_rows(table: Table) -> None:
    """Raise an InputError if the reader skipped a row, such as a blank one, amid the data.

    The links may or may not count that row, so the positions of all later rows are ambiguous.
    """
    skipped = table.raw.cells.index.difference(table.cells.index)
    if len(skipped) and skipped[0] < table.cells.index[-1]:
        raise InputError(
            f"{table.path}: row {skipped[0]} is blank or is no row of data, so it is unclear how "
            "the links count the later rows; remove it or, if it is a node, fill in a cell"
        )


def describe_links(links: Matrix) -> str:
    """Return the line that tells the user how many links were read."""
    return f"links: {links.nnz // 2:,}; rows without any: {np.sum(degrees(links) == 0):,}"


def link_warnings(links: Matrix, class_index: Array) -> list[str]:
    """Return a warning if the links join rows of one class about as often as chance would.

    That happens when the rows were sorted after the links were made. `class_index` holds each row's
    class, or -1 for a row without one.
    """
    sources, targets = links.nonzero()
    source_class, target_class = class_index[sources], class_index[targets]
    labelled = (source_class >= 0) & (target_class >= 0)
    n_links = labelled.sum() // 2  # The symmetric matrix holds each link twice.
    if n_links < _MIN_TESTED_LINKS:
        return []
    within = np.mean((source_class == target_class)[labelled])
    chance = np.sum((np.bincount(source_class[labelled]) / labelled.sum()) ** 2)
    standard_error = np.sqrt(chance * (1 - chance) / n_links)
    if abs(within - chance) > _CHANCE_DEVIATIONS * standard_error:
        return []
    return [
        f"{within:.0%} of the links stay within a class, and {chance:.0%} would by chance; check "
        "that they count the rows from 0, in the order of the data"
    ]


def _checked_ends(ends: Array, n_rows: int) -> Array:
    """Check `edge_index`, which may be transposed, and return integers of shape (2, links)."""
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
    """Check `edge_weight`, and return a float for each link."""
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


def _require_links(path: Path, links: Matrix) -> Matrix:
    """Return the links, or raise an InputError if there are none."""
    if not links.nnz:
        raise InputError(f"{path}: no link joins two different rows with a weight above zero")
    return links
