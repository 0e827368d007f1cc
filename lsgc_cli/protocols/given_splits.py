"""The splitter whose trials come from a file of splits, as a benchmark publishes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.inputs import Shape
from lsgc_cli.methods.search import Trial, ValidationRows
from lsgc_cli.numerics.sampling import seed_for
from lsgc_cli.protocols.split_file import RowsByRole, SplitFile
from lsgc_cli.protocols.splits import (
    Split,
    Splitter,
    TableRow,
    make_trial,
    noise_identity,
    with_noise,
)

MAX_REPEATS = 1000
"""The limit on a config's `repeats`. It is a round number that stops a runaway config."""
_LARGEST_SEED = 2**31 - 1
"""The largest signed 32-bit integer. Seeds go to other libraries, which may take no more."""


@dataclass(frozen=True)
class GivenSplits(Splitter):
    """A splitter in which each of a file's splits takes the place of a seed.

    Split s is run with the seeds from s × `repeats` to (s + 1) × `repeats` − 1. All of the file's
    splits use the same rows of data, so together they make a single `Split`.
    """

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
        keys = {"splits": self.file.checksum, "folds": self.folds, "label_noise": self.label_noise}
        repeats = {"repeats": self.repeats} if self.repeats > 1 else {}
        return keys | repeats | noise_identity(self.label_noise)

    def table_rows(self) -> list[TableRow]:
        return [(setting,) for setting in self.file.splits]

    def seeds_for_row(self, row: TableRow, count: int) -> Sequence[int]:
        """Return the seeds of the first `count` splits of this row's setting."""
        splits = sorted(self.file.splits[row[-1]])[:count]
        return [split * self.repeats + repeat for split in splits for repeat in range(self.repeats)]

    def draw(self, seed: int, method_is_random: bool) -> int | None:
        if not method_is_random:
            return None
        # The repeats of a split have the same labels, so each needs a draw of its own.
        return seed if self.repeats > 1 else seed % self.draws

    def shapes(self, data: Dataset) -> list[Shape]:
        self.file.check(data)
        return [self._shape(data, setting) for setting in self.file.splits]

    def _shape(self, data: Dataset, setting: str) -> Shape:
        """Return the size of one setting's trials, or raise an InputError if they cannot run."""
        by_number = self.file.splits[setting]
        if (max(by_number) + 1) * self.repeats > _LARGEST_SEED:
            raise InputError(f"{self.file.path}: to repeat splits, give them smaller numbers")
        splits = by_number.values()
        n_with_label = data.labelled.sum()
        if any(rows.tested is None and len(rows.listed) == n_with_label for rows in splits):
            raise InputError(f"{self.file.path}: a split at {setting} leaves no row to test")
        n_fitted = len(data.y) - data.n_test
        seeds_per_draw = 1 if self.repeats > 1 else max(1, self.file.most_splits / self.draws)
        return Shape(
            rows=n_fitted,
            fewest_rows=n_fitted,
            features=data.X.shape[1],
            classes=len(data.classes or ()),
            labelled=max(len(rows.labelled) for rows in splits),
            folds=self.folds,
            sharing=seeds_per_draw * len(self.file.splits),
            has_unseen_rows=bool(data.n_test),
            validation_rows=max(rows.n_validation for rows in splits),
        )

    def splits(self, data: Dataset, draw: int) -> list[Split]:
        return [Split({}, data, seed_for("dictionary", draw), partial(self._trials, data))]

    def _trials(self, data: Dataset, seed: int) -> list[Trial]:
        """Return a trial for each setting that has this seed's split."""
        number = seed // self.repeats
        return [
            self._trial(data, seed, setting, splits[number])
            for setting, splits in self.file.splits.items()
            if number in splits
        ]

    def _trial(self, data: Dataset, seed: int, setting: str, rows: RowsByRole) -> Trial:
        """Return the trial of one split. Any label noise also reaches its validation rows."""
        drawn = rows.labelled
        validation = None
        if rows.validation is not None:
            validation_rows = np.sort(rows.validation)
            drawn = np.append(drawn, validation_rows)
            truth = data.y[validation_rows]
            if self.label_noise:
                truth = with_noise(truth, np.unique(data.y[data.labelled]), self.label_noise, seed)
            validation = ValidationRows(validation_rows, truth)
        n_labelled = len(rows.labelled)
        trial = make_trial(data, seed, setting, drawn, n_labelled, self.folds, self.label_noise)
        return trial._replace(tested=rows.tested, validation=validation)
