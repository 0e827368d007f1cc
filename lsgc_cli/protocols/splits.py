"""How rows are divided: into those that are fitted and tested, and into labelled rows and folds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Shape
from lsgc_cli.methods.search import Trial
from lsgc_cli.numerics.sampling import random_for

TableRow = tuple[str, ...]
"""A row of a table: its conditions, if the task has any, and then its setting."""


@dataclass(frozen=True)
class Split:
    """The rows that some trials share. Methods never see it, since it holds every label."""

    name: Any
    """Plain values that tell it from the data's other splits."""
    data: Dataset
    seed: int
    """For what methods learn from it without labels."""
    trials: Callable[[int], list[Trial]]
    """A seed's trials."""
    conditions: tuple[str, ...] = ()
    finish: Callable[[Array], Array] = lambda X: X
    """What happens to the rows after preprocessing."""
    row_numbers: Array | None = None
    """Each row's position in the whole data, if that differs."""
    buy: Callable[[int, Callable[[Trial, int], Array], Collection[str]], list[Trial]] | None = None
    """In active learning: a seed's trials up to some settings, on rows that a function picks."""

    def table_row(self, trial: Trial) -> TableRow:
        return (*self.conditions, str(trial.setting))

    def in_data(self, rows: Array) -> Array:
        """The positions in the whole data of some of its rows."""
        return rows if self.row_numbers is None else self.row_numbers[rows]

    @property
    def n_fitted(self) -> int:
        return len(self.data.y) - self.data.n_test

    def tested(self, trial: Trial) -> Array:
        """A mask of the test set or, without one, of all labelled rows that the trial lacks."""
        tested = self.data.labelled
        if trial.tested is not None:
            return np.isin(np.arange(len(tested)), trial.tested)
        tested[slice(self.n_fitted) if self.data.n_test else trial.rows] = False
        if trial.validation:
            tested[trial.validation.rows] = False
        return tested


class Splitter(ABC):
    setting: str
    """What the table's rows count."""
    conditions: tuple[str, ...] = ()
    counts_labels = False
    """Whether its settings differ in their number of labelled rows."""
    is_shared = False
    """Whether several seeds use each split, so that its dictionaries are worth storing."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """All that decides a trial, beside the data, the seed, the draw and the table's row."""

    @abstractmethod
    def table_rows(self) -> list[TableRow]: ...

    @abstractmethod
    def shapes(self, data: Dataset) -> list[Shape]:
        """The size of each table row's trials. Refuses data that cannot give them."""

    def seeds_of(self, row: TableRow, count: int) -> Sequence[int]:
        """The seeds of a row of the table, if the config asks for `count`."""
        return range(count)

    def count_rounds(self, shape: Shape) -> int:
        """How often a strategy is asked for rows, at most, on the way to a trial of this size."""
        return 0

    def draw(self, seed: int, method_is_random: bool) -> int | None:
        """The number of the splits and dictionaries that a seed uses, if it matters."""
        return seed

    @abstractmethod
    def splits(self, data: Dataset, draw: int) -> list[Split]: ...


def class_counts(data: Dataset) -> dict[str, int]:
    """The number of rows of each class that has any. There must be two or more such classes."""
    present, counts = np.unique(data.y[data.labelled], return_counts=True)
    if len(present) < 2:
        raise InputError(f"the data has {len(present)} labelled classes; it needs two or more")
    return {(data.classes or [])[k]: int(count) for k, count in zip(present, counts, strict=True)}


def refuse_test_and_groups(data: Dataset) -> None:
    if data.n_test or data.groups is not None:
        raise InputError(
            "dataset: a test set or groups apply only to classification and regression"
        )


def require_per_class(
    counts: dict[str, int], needed: int, tested_apart: bool = False, key: str = "labels_per_class"
) -> None:
    """Refuse to draw more rows than a class has, or so many that none is left to test."""
    name = min(counts, key=counts.__getitem__)
    if counts[name] < needed:
        has = f"{counts[name]} outside the test set" if tested_apart else counts[name]
        raise InputError(f"{key}: asks for {needed} rows, but class {name!r} has {has}")
    if max(counts.values()) == needed and not tested_apart:
        raise InputError(f"{key}: {needed} rows of each class leave none to test")


def draw_per_class(y: Array, per_class: int, seed: int) -> Array:
    """Rows that take each class in turn, so that every prefix is a smaller balanced draw."""
    order = random_for("labels", seed).permutation(len(y))
    members = [order[y[order] == label][:per_class] for label in np.unique(y[y >= 0])]
    return np.column_stack(members).ravel()


def hold_out(data: Dataset, share: float, draw: int) -> Array:
    """A mask of this share of the groups, or of the rows where there are no groups.

    The share is taken of each class, and of the rows without labels, unless groups mix them.
    """
    strata = data.labelled if data.classes is None else data.y
    groups = np.arange(len(strata)) if data.groups is None else data.groups
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    are_pure = (strata[first_rows][group_of_row] == strata).all()
    strata = strata[first_rows] if are_pure else np.zeros(len(first_rows))
    order = random_for("holdout", draw).permutation(len(strata))
    held = np.zeros(len(strata), bool)
    for stratum in np.unique(strata):
        members = order[strata[order] == stratum]
        held[members[: round(share * len(members))]] = True
    return held[group_of_row]


def make_trial(
    data: Dataset,
    seed: int,
    setting: Any,
    drawn: Array,
    count: int,
    n_folds: int,
    label_noise: float = 0,
) -> Trial:
    """The trial whose labelled rows are the first `count` of those drawn."""
    rows = drawn[:count]
    labels, classes, strata = data.y[rows], None, np.zeros(len(rows), int)
    if data.classes is not None:
        if label_noise:
            labels = with_noise(labels, np.unique(data.y[data.labelled]), label_noise, seed)
        classes, labels = np.unique(labels, return_inverse=True)
        strata = labels
    folds = stratified_folds(strata, n_folds, None if data.groups is None else data.groups[rows])
    return Trial(seed, setting, rows, labels, folds, drawn, classes)


def noise_identity(share: float) -> dict[str, Any]:
    """For a splitter's identity. Stores also hold units from when the count was simply rounded."""
    return {"label_noise": share, "rounding": "at random"} if share else {}


def with_noise(labels: Array, classes: Array, share: float, seed: int) -> Array:
    """This share of the labels, changed to other classes. A greater share adds to a smaller.

    The count is rounded up or down at random, so that its mean over the seeds is the share.
    """
    rng, noisy = random_for("label noise", seed, len(labels)), labels.copy()
    order = rng.permutation(len(labels))
    moved = np.searchsorted(classes, labels) + rng.integers(1, len(classes), len(labels))
    changed = order[: int(share * len(labels) + rng.random())]
    noisy[changed] = classes[moved[changed] % len(classes)]
    return noisy


def stratified_folds(strata: Array, n_folds: int, groups: Array | None = None) -> Array:
    """Deal each class's rows, or whole groups, to the folds in turn.

    If no class has two rows or groups, nothing can be validated, and there is one fold.
    """
    if groups is None:
        return pd.Series(strata).groupby(strata).cumcount().to_numpy() % n_folds
    if pd.Series(groups).groupby(strata).nunique().max() < 2:
        return np.zeros(len(strata), int)
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    by_class = np.lexsort((first_rows, strata[first_rows]))
    return np.argsort(by_class)[group_of_row] % n_folds
