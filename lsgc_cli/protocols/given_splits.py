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
from lsgc_cli.methods.search import Trial
from lsgc_cli.numerics.sampling import seed_for
from lsgc_cli.protocols.config_tables import numbers, read_columns, refuse, tidy_names
from lsgc_cli.protocols.splits import Split, Splitter, TableRow, make_trial, noise_identity
from lsgc_cli.tables.sources import reading

_ROLES = {"": False, "labelled": False, "labeled": False, "test": True}


class _Rows(NamedTuple):
    labelled: Array
    tested: Array | None


class SplitFile:
    """Its splits, by setting and seed. A split that is named by a number has that as its seed."""

    def __init__(self, path: Path) -> None:
        cells = read_columns(path, ["split", "row"], ["setting", "role"])
        role = cells["role"].str.lower() if "role" in cells else pd.Series("", cells.index)
        refuse(path, ~role.isin(_ROLES), "the role is {}, and not labelled or test", role)
        rows = numbers(path, cells["row"])
        refuse(path, (rows < 0) | (rows % 1 != 0), "row {} is no position from 0", cells["row"])
        lines = pd.DataFrame(
            {"split": tidy_names(cells["split"]), "row": rows, "test": role.map(_ROLES)}
        ).astype({"test": bool})
        self.path, self.has_settings, self.lines = path, "setting" in cells, lines
        if self.has_settings:
            refuse(path, cells["setting"] == "", "setting is empty")
            lines["setting"] = tidy_names(cells["setting"])
        else:
            lines["setting"] = (~lines["test"]).groupby(lines["split"]).transform("sum").astype(str)
        within = ["setting", "split"]
        twice = lines.duplicated([*within, "row", "test"])
        refuse(path, twice, "row {} is in this split twice", cells["row"])
        both = lines.duplicated([*within, "row"])
        refuse(path, both, "row {} is both labelled and test in this split", cells["row"])
        untaught = lines.groupby(within)["test"].transform("all")
        refuse(path, untaught, "split {} has no labelled row", lines["split"])
        self.splits: dict[str, dict[int, _Rows]] = {}
        numbered = lines["split"].str.fullmatch(r"0|[1-9]\d{0,8}").all()
        for (setting, name), part in lines.groupby(within, sort=False):
            found, own = (
                part["row"].to_numpy().clip(max=2**62).astype(int),
                self.splits.setdefault(setting, {}),
            )
            test = part["test"].to_numpy()
            own[int(name) if numbered else len(own)] = _Rows(
                found[~test], found[test] if test.any() else None
            )

    @cached_property
    def digest(self) -> str:
        """Of what the file says, however it was saved."""
        digest = hashlib.sha256()
        for setting, splits in sorted(self.splits.items()):
            for seed, (labelled, tested) in sorted(splits.items()):
                test = None if tested is None else np.sort(tested).tolist()
                digest.update(repr((setting, seed, labelled.tolist(), test)).encode())
        return digest.hexdigest()[:32]

    @property
    def most_splits(self) -> int:
        return max(map(len, self.splits.values()))

    def leaves_out_rows(self, n_fitted: int) -> bool:
        """Whether a split that has test rows lists only some of the rows that methods see."""
        listed = [
            np.append(rows.labelled, rows.tested)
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
        unseen = (rows >= n_rows - data.n_test) & ~self.lines["test"]
        refuse(path, unseen, "row {} is labelled, but belongs to the dataset's test set", shown)


def split_file(path: Path) -> SplitFile:
    with reading(path):
        stamp = path.stat()
    return _remembered(path, stamp.st_mtime_ns, stamp.st_size)


@lru_cache(4)
def _remembered(path: Path, *stamp: int) -> SplitFile:
    return SplitFile(path)


@dataclass(frozen=True)
class GivenSplits(Splitter):
    """A split takes a seed's place."""

    file: SplitFile
    folds: int
    draws: int
    label_noise: float

    counts_labels = True
    is_shared = True

    @property
    def setting(self) -> str:  # type: ignore[override]
        return "setting" if self.file.has_settings else "labels"

    def identity(self) -> dict[str, Any]:
        keys = {"splits": self.file.digest, "folds": self.folds, "label_noise": self.label_noise}
        return keys | noise_identity(self.label_noise)

    def table_rows(self) -> list[TableRow]:
        return [(setting,) for setting in self.file.splits]

    def seeds_of(self, row: TableRow, count: int) -> Sequence[int]:
        return sorted(self.file.splits[row[-1]])[:count]

    def draw(self, seed: int, method_is_random: bool) -> int | None:
        return seed % self.draws if method_is_random else None

    def shapes(self, data: Dataset) -> list[Shape]:
        self.file.check(data)
        n_fitted, shapes = len(data.y) - data.n_test, []
        sharing = max(1, self.file.most_splits / self.draws) * len(self.file.splits)
        for setting, splits in self.file.splits.items():
            count = max(len(rows.labelled) for rows in splits.values())
            untested = [len(rows.labelled) for rows in splits.values() if rows.tested is None]
            if data.labelled.sum() in untested:
                raise InputError(f"{self.file.path}: a split at {setting} leaves no row to test")
            sizes = (n_fitted, n_fitted, data.X.shape[1], len(data.classes or ()), count)
            shapes.append(Shape(*sizes, self.folds, sharing, bool(data.n_test)))
        return shapes

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        return [Split({}, data, seed_for("dictionary", draw), partial(self._trials, data))]

    def _trials(self, data: Dataset, seed: int) -> list[Trial]:
        return [
            make_trial(
                data, seed, setting, rows.labelled, len(rows.labelled), self.folds, self.label_noise
            )._replace(tested=rows.tested)
            for setting, splits in self.file.splits.items()
            if (rows := splits.get(seed))
        ]
