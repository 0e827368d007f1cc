"""Reading a file of splits, in which a benchmark publishes its labelled and test rows.

The file is a table with the columns `split` and `row`, and perhaps `setting` and `role`. Each of
its lines puts one row of the data into one split.
"""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.tables.config_tables import positions, read_columns, refuse, tidy_names
from lsgc_cli.tables.sources import errors_as_unreadable

_ROLES = {
    "": "labelled",
    "labelled": "labelled",
    "labeled": "labelled",
    "validation": "validation",
    "test": "test",
}
"""The role that each accepted cell of the column `role` stands for."""
_SPLIT_NUMBER = r"0|[1-9]\d{0,8}"
"""A split's name that can serve as a seed: up to nine digits, without a leading zero."""


class RowsByRole(NamedTuple):
    """The positions of one split's rows in each role, or None for a role that has no rows."""

    labelled: Array
    validation: Array | None
    tested: Array | None

    @property
    def n_validation(self) -> int:
        return 0 if self.validation is None else len(self.validation)

    @property
    def listed(self) -> Array:
        """The rows of all three roles."""
        return np.concatenate([rows for rows in self if rows is not None])


class SplitFile:
    """The content of a file of splits.

    Attributes
    ----------
    path : Path
        The file.
    has_settings : bool
        Whether it has a column `setting`. If not, a split's setting is its number of labels.
    lines : DataFrame
        The split, row, role and setting of each line. The index holds the lines' numbers.
    splits : dict
        ``splits[setting][number]`` holds the rows of one split. If all splits are named by numbers,
        they keep those. Otherwise each setting's splits count from 0, in the order of the file.
    """

    def __init__(self, path: Path) -> None:
        cells = read_columns(path, ["split", "row"], ["setting", "role"])
        self.path = path
        self.has_settings = "setting" in cells
        self.lines = _parse_lines(path, cells)
        self.splits: dict[str, dict[int, RowsByRole]] = {}
        are_numbered = self.lines["split"].str.fullmatch(_SPLIT_NUMBER).all()
        for (setting, name), lines in self.lines.groupby(["setting", "split"], sort=False):
            # Clipping keeps a huge row number from overflowing. `check` will refuse it.
            rows = lines["row"].clip(upper=2**62).astype(int)
            by_role = {role: part.to_numpy() for role, part in rows.groupby(lines["role"])}
            splits = self.splits.setdefault(setting, {})
            number = int(name) if are_numbered else len(splits)
            splits[number] = RowsByRole(
                by_role["labelled"], by_role.get("validation"), by_role.get("test")
            )

    @cached_property
    def checksum(self) -> str:
        """A hash of the splits, whatever the file's format. It enters the keys of stored units.

        The order of a split's labelled rows counts, since it decides their folds.
        """
        digest = hashlib.sha256()
        for setting, splits in sorted(self.splits.items()):
            for number, (labelled, validation, tested) in sorted(splits.items()):
                test = None if tested is None else np.sort(tested).tolist()
                digest.update(repr((setting, number, labelled.tolist(), test)).encode())
                if validation is not None:
                    digest.update(repr(np.sort(validation).tolist()).encode())
        return digest.hexdigest()[:32]

    def has_role(self, role: str) -> pd.Series:
        """Return, for each split's name, whether it has any row in this role."""
        return (self.lines["role"] == role).groupby(self.lines["split"]).any()

    @property
    def most_splits(self) -> int:
        """The largest number of splits that any one setting has."""
        return max(map(len, self.splits.values()))

    def leaves_out_rows(self, n_fitted: int) -> bool:
        """Return whether a split that has test rows omits some of the rows that methods see."""
        for splits in self.splits.values():
            for rows in splits.values():
                if rows.tested is not None and np.sum(rows.listed < n_fitted) < n_fitted:
                    return True
        return False

    def check(self, data: Dataset) -> None:
        """Raise an InputError for the first line whose row cannot play its role in this data."""
        n_rows = len(data.y)
        is_past_end = self.lines["row"] >= n_rows
        if is_past_end.any():
            # Such a number may be too large for an integer, so it is shown as text.
            shown = self.lines["row"].map("{:.0f}".format)
            problem = f"row {{}} is past the data's last, {n_rows - 1}"
            refuse(self.path, is_past_end, problem, shown)
        rows = self.lines["row"].astype(int)
        lacks_label = pd.Series(~data.labelled[rows], rows.index)
        refuse(self.path, lacks_label, "row {} has no label in the data", rows)
        has_wrong_role = (rows >= n_rows - data.n_test) & (self.lines["role"] != "test")
        problem = "row {} belongs to the dataset's test set, so its role must be test"
        refuse(self.path, has_wrong_role, problem, rows)


def _parse_lines(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """Return the split, row, role and setting of each line, or raise an InputError."""
    role = cells["role"].str.lower() if "role" in cells else pd.Series("", cells.index)
    refuse(path, ~role.isin(_ROLES), "the role is {}, and not labelled, validation or test", role)
    rows = positions(path, cells["row"])
    role = role.map(_ROLES).astype(object)
    lines = pd.DataFrame({"split": tidy_names(cells["split"]), "row": rows, "role": role})
    is_labelled = role == "labelled"
    if "setting" in cells:
        refuse(path, cells["setting"] == "", "setting is empty")
        lines["setting"] = tidy_names(cells["setting"])
    else:
        lines["setting"] = is_labelled.groupby(lines["split"]).transform("sum").astype(str)
    _refuse_repeated_rows(path, lines, cells["row"])
    has_labels = is_labelled.groupby([lines["setting"], lines["split"]]).transform("any")
    refuse(path, ~has_labels, "split {} has no labelled row", lines["split"])
    return lines


def _refuse_repeated_rows(path: Path, lines: pd.DataFrame, written_rows: pd.Series) -> None:
    """Raise an InputError if a split lists a row twice, in one role or in two."""
    row_in_split = ["setting", "split", "row"]
    in_same_role = lines.duplicated([*row_in_split, "role"])
    refuse(path, in_same_role, "row {} is in this split twice", written_rows)
    in_second_role = lines.duplicated(row_in_split)
    if in_second_role.any():
        first_role = lines.groupby(row_in_split)["role"].transform("first")
        both = [first_role[in_second_role].iloc[0], lines["role"][in_second_role].iloc[0]]
        roles = " and ".join(sorted(both))
        refuse(path, in_second_role, f"row {{}} is both {roles} in this split", written_rows)


def read_split_file(path: Path) -> SplitFile:
    """Return the splits in a file, which is parsed again only if it has changed."""
    with errors_as_unreadable(path):
        status = path.stat()
    return _read_cached(path, status.st_mtime_ns, status.st_size)


@lru_cache(4)
def _read_cached(path: Path, modified: int, size: int) -> SplitFile:
    """Parse the file. `modified` and `size` serve only as part of the cache's key."""
    return SplitFile(path)
