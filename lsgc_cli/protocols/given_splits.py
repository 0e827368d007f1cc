"""Splits that a file gives, as a benchmark publishes them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Shape
from lsgc_cli.methods.search import Trial, ValidationRows
from lsgc_cli.numerics.sampling import seed_for
from lsgc_cli.protocols.splits import (
    Split,
    Splitter,
    TableRow,
    make_trial,
    noise_identity,
    with_noise,
)
from lsgc_cli.tables.config_tables import positions, read_columns, refuse, tidy_names
from lsgc_cli.tables.sources import reading

MAX_REPEATS = 1000
_LARGEST_SEED = 2**31 - 1
_ROLES = {
    "": "labelled",
    "labelled": "labelled",
    "labeled": "labelled",
    "validation": "validation",
    "test": "test",
}


class _Rows(NamedTuple):
    """A split's rows in each role, or None if it has none in that role."""

    labelled: Array
    validation: Array | None
    tested: Array | None

    @property
    def n_validation(self) -> int:
        return 0 if self.validation is None else len(self.validation)

    @property
    def listed(self) -> Array:
        return np.concatenate([rows for rows in self if rows is not None])


class SplitFile:
    """Its splits, by setting and seed. A split that is named by a number has that as its seed."""

    def __init__(self, path: Path) -> None:
        cells = read_columns(path, ["split", "row"], ["setting", "role"])
        self.path, self.has_settings = path, "setting" in cells
        self.lines = lines = _checked_lines(path, cells)
        self.splits: dict[str, dict[int, _Rows]] = {}
        numbered = lines["split"].str.fullmatch(r"0|[1-9]\d{0,8}").all()
        for (setting, name), part in lines.groupby(["setting", "split"], sort=False):
            rows = part["row"].clip(upper=2**62).astype(int)
            by_role = {role: own.to_numpy() for role, own in rows.groupby(part["role"])}
            splits = self.splits.setdefault(setting, {})
            splits[int(name) if numbered else len(splits)] = _Rows(
                by_role["labelled"], by_role.get("validation"), by_role.get("test")
            )

    @cached_property
    def digest(self) -> str:
        """Of what the file says, however it was saved."""
        digest = hashlib.sha256()
        for setting, splits in sorted(self.splits.items()):
            for seed, (labelled, validation, tested) in sorted(splits.items()):
                test = None if tested is None else np.sort(tested).tolist()
                digest.update(repr((setting, seed, labelled.tolist(), test)).encode())
                if validation is not None:
                    digest.update(repr(np.sort(validation).tolist()).encode())
        return digest.hexdigest()[:32]

    def has_role(self, role: str) -> pd.Series:
        """For each split, whether it has rows in this role."""
        return (self.lines["role"] == role).groupby(self.lines["split"]).any()

    @property
    def most_splits(self) -> int:
        return max(map(len, self.splits.values()))

    def leaves_out_rows(self, n_fitted: int) -> bool:
        """Whether a split that has test rows lists only some of the rows that methods see."""
        listed = [
            rows.listed
            for splits in self.splits.values()
            for rows in splits.values()
            if rows.tested is not None
        ]
        return any(np.sum(rows < n_fitted) < n_fitted for rows in listed)

    def check(self, data: Dataset) -> None:
        rows, path, n_rows = self.lines["row"], self.path, len(data.y)
        shown = rows.map("{:.0f}".format) if (rows >= n_rows).any() else rows.astype(int)
        refuse(path, rows >= n_rows, f"row {{}} is past the data's last, {n_rows - 1}", shown)
        blank = pd.Series(~data.labelled[shown], rows.index)
        refuse(path, blank, "row {} has no label in the data", shown)
        unseen = (rows >= n_rows - data.n_test) & (self.lines["role"] != "test")
        refuse(
            path,
            unseen,
            "row {} belongs to the dataset's test set, so its role must be test",
            shown,
        )


def _checked_lines(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """The split, row, role and setting of each line."""
    role = cells["role"].str.lower() if "role" in cells else pd.Series("", cells.index)
    refuse(path, ~role.isin(_ROLES), "the role is {}, and not labelled, validation or test", role)
    rows, role = positions(path, cells["row"]), role.map(_ROLES).astype(object)
    lines = pd.DataFrame({"split": tidy_names(cells["split"]), "row": rows, "role": role})
    is_labelled = role == "labelled"
    if "setting" in cells:
        refuse(path, cells["setting"] == "", "setting is empty")
        lines["setting"] = tidy_names(cells["setting"])
    else:
        lines["setting"] = is_labelled.groupby(lines["split"]).transform("sum").astype(str)
    within = ["setting", "split"]
    twice = lines.duplicated([*within, "row", "role"])
    refuse(path, twice, "row {} is in this split twice", cells["row"])
    if (again := lines.duplicated([*within, "row"])).any():
        first = lines.groupby([*within, "row"])["role"].transform("first")
        roles = " and ".join(sorted([first[again].iloc[0], role[again].iloc[0]]))
        refuse(path, again, f"row {{}} is both {roles} in this split", cells["row"])
    is_taught = is_labelled.groupby([lines[name] for name in within]).transform("any")
    refuse(path, ~is_taught, "split {} has no labelled row", lines["split"])
    return lines


def split_file(path: Path) -> SplitFile:
    with reading(path):
        stamp = path.stat()
    return _remembered(path, stamp.st_mtime_ns, stamp.st_size)


@lru_cache(4)
def _remembered(path: Path, *stamp: int) -> SplitFile:
    return SplitFile(path)


@dataclass(frozen=True)
class GivenSplits(Splitter):
    """A split takes a seed's place. With `repeats`, split s has the seeds from s × repeats on."""

    file: SplitFile
    folds: int
    draws: int
    label_noise: float
    repeats: int = 1

    counts_labels = True
    is_shared = True

    @property
    def setting(self) -> str:  # type: ignore[override]
        return "setting" if self.file.has_settings else "labels"

    def identity(self) -> dict[str, Any]:
        keys = {"splits": self.file.digest, "folds": self.folds, "label_noise": self.label_noise}
        repeats = {"repeats": self.repeats} if self.repeats > 1 else {}
        return keys | repeats | noise_identity(self.label_noise)

    def table_rows(self) -> list[TableRow]:
        return [(setting,) for setting in self.file.splits]

    def seeds_of(self, row: TableRow, count: int) -> Sequence[int]:
        splits = sorted(self.file.splits[row[-1]])[:count]
        return [split * self.repeats + repeat for split in splits for repeat in range(self.repeats)]

    def draw(self, seed: int, method_is_random: bool) -> int | None:
        if not method_is_random:
            return None
        return seed if self.repeats > 1 else seed % self.draws

    def shapes(self, data: Dataset) -> list[Shape]:
        self.file.check(data)
        n_fitted, shapes = len(data.y) - data.n_test, []
        per_draw = 1 if self.repeats > 1 else max(1, self.file.most_splits / self.draws)
        sharing = per_draw * len(self.file.splits)
        for setting, splits in self.file.splits.items():
            if (max(splits) + 1) * self.repeats > _LARGEST_SEED:
                raise InputError(f"{self.file.path}: to repeat splits, give them smaller numbers")
            count = max(len(rows.labelled) for rows in splits.values())
            untested = [len(rows.listed) for rows in splits.values() if rows.tested is None]
            if data.labelled.sum() in untested:
                raise InputError(f"{self.file.path}: a split at {setting} leaves no row to test")
            sizes = (n_fitted, n_fitted, data.X.shape[1], len(data.classes or ()), count)
            n_validation = max(rows.n_validation for rows in splits.values())
            shapes.append(Shape(*sizes, self.folds, sharing, bool(data.n_test), n_validation))
        return shapes

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        return [Split({}, data, seed_for("dictionary", draw), partial(self._trials, data))]

    def _trials(self, data: Dataset, seed: int) -> list[Trial]:
        return [
            self._trial(data, seed, setting, rows)
            for setting, splits in self.file.splits.items()
            if (rows := splits.get(seed // self.repeats))
        ]

    def _trial(self, data: Dataset, seed: int, setting: str, rows: _Rows) -> Trial:
        drawn, validation = rows.labelled, None
        if rows.validation is not None:
            at = np.sort(rows.validation)
            drawn, truth = np.append(drawn, at), data.y[at]
            if self.label_noise:
                truth = with_noise(truth, np.unique(data.y[data.labelled]), self.label_noise, seed)
            validation = ValidationRows(at, truth)
        count = len(rows.labelled)
        trial = make_trial(data, seed, setting, drawn, count, self.folds, self.label_noise)
        return trial._replace(tested=rows.tested, validation=validation)
