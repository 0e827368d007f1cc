"""The interface of a splitter, and functions that draw labelled rows, holdouts, folds and noise."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.inputs import Shape
from lsgc_cli.methods.search import Trial
from lsgc_cli.numerics.sampling import random_for

TableRow = tuple[str, ...]
"""The name of a row of a results table: its conditions, if the task has any, then its setting."""


@dataclass(frozen=True)
class Split:
    """One version of the data, such as one holdout, and the trials that are run on it.

    Methods never see a split, since it holds every label.
    """

    name: Any
    """Plain values that tell it from the data's other splits. Stored arrays are keyed by them."""
    data: Dataset
    seed: int
    """The seed for what methods learn from it without labels."""
    trials: Callable[[int], list[Trial]]
    """A function that returns a seed's trials."""
    conditions: tuple[str, ...] = ()
    """Its value for each of the splitter's `conditions`."""
    postprocess: Callable[[Array], Array] = lambda X: X
    """A function that is applied to the rows after a method's preprocessing."""
    row_numbers: Array | None = None
    """Each row's position in the whole data, if the split has reordered or dropped rows."""
    buy: Callable[[int, Callable[[Trial, int], Array], Collection[str]], list[Trial]] | None = None
    """In active learning, the function ``buy(seed, choose, settings)``, which runs the rounds.

    It returns a seed's trials up to those settings, on the rows that `choose` picks.
    """

    def table_row(self, trial: Trial) -> TableRow:
        return (*self.conditions, str(trial.setting))

    def positions_in_data(self, rows: Array) -> Array:
        """Translate positions in this split to positions in the whole data."""
        return rows if self.row_numbers is None else self.row_numbers[rows]

    @property
    def n_fitted(self) -> int:
        """The number of rows before the test set, which are those that methods may learn from."""
        return len(self.data.y) - self.data.n_test

    def tested(self, trial: Trial) -> Array:
        """Return a mask of the rows on which a trial is scored.

        Those are the trial's own test rows, if it lists any. Otherwise they are the rows with a
        label in the test set or, without a test set, all whose label the trial does not use.
        """
        if trial.tested is not None:
            return np.isin(np.arange(len(self.data.y)), trial.tested)
        tested = self.data.labelled  # This property makes a new array.
        if self.data.n_test:
            tested[: self.n_fitted] = False
        else:
            tested[trial.rows] = False
        if trial.validation:
            tested[trial.validation.rows] = False
        return tested


class Splitter(ABC):
    """The part of a task that divides the data, and makes a trial for each seed and table row."""

    setting: str
    """The name of what varies down the results table, such as "labels per class"."""
    conditions: tuple[str, ...] = ()
    """The names of anything else that tells the table's rows apart, such as "noise"."""
    counts_labels = False
    """Whether its settings differ in their number of labelled rows."""
    is_shared = False
    """Whether several seeds use each split, so that its dictionaries are worth storing."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Return all that decides a trial, beside the data, the seed, the draw and the table row.

        The result is hashed into the keys of stored units, so a change to it orphans them.
        """

    @abstractmethod
    def table_rows(self) -> list[TableRow]:
        """Return the rows of the results table."""

    @abstractmethod
    def shapes(self, data: Dataset) -> list[Shape]:
        """Return the size of each table row's trials, or raise an InputError for unfit data."""

    def seeds_for_row(self, row: TableRow, count: int) -> Sequence[int]:
        """Return the seeds of a table row, if the config's `seeds` is `count`."""
        return range(count)

    def count_rounds(self, shape: Shape) -> int:
        """Return the most rounds of active learning that a trial of this size can take."""
        return 0

    def draw(self, seed: int, method_is_random: bool) -> int | None:
        """Return the number of the draw that a seed uses, or None if the draw has no effect."""
        return seed

    @abstractmethod
    def splits(self, data: Dataset, draw: int) -> list[Split]:
        """Return the splits of one draw."""


def class_counts(data: Dataset) -> dict[str, int]:
    """Return the number of rows of each class that has any, by the class's name.

    Raise an InputError if fewer than two classes have rows.
    """
    present, counts = np.unique(data.y[data.labelled], return_counts=True)
    if len(present) < 2:
        raise InputError(f"the data has {len(present)} labelled classes; it needs two or more")
    return {(data.classes or [])[k]: int(count) for k, count in zip(present, counts, strict=True)}


def refuse_test_and_groups(data: Dataset) -> None:
    """Raise an InputError if the data has a test set or groups."""
    if data.n_test or data.groups is not None:
        raise InputError(
            "dataset: a test set or groups apply only to classification and regression"
        )


def require_per_class(
    counts: dict[str, int], needed: int, has_test_set: bool = False, key: str = "labels_per_class"
) -> None:
    """Raise an InputError if a class has fewer than `needed` rows, or none would be left to test.

    `counts` comes from `class_counts`, and `key` is the config key that the message names.
    """
    name = min(counts, key=counts.__getitem__)
    if counts[name] < needed:
        has = f"{counts[name]} outside the test set" if has_test_set else counts[name]
        raise InputError(f"{key}: asks for {needed} rows, but class {name!r} has {has}")
    if max(counts.values()) == needed and not has_test_set:
        raise InputError(f"{key}: {needed} rows of each class leave none to test")


def draw_per_class(y: Array, per_class: int, seed: int) -> Array:
    """Return the positions of `per_class` random rows of each class.

    The classes take turns, so a smaller `per_class` gives a prefix of the result.
    """
    order = random_for("labels", seed).permutation(len(y))
    members = [order[y[order] == label][:per_class] for label in np.unique(y[y >= 0])]
    return np.column_stack(members).ravel()


def hold_out(data: Dataset, share: float, draw: int) -> Array:
    """Return a mask of the rows to hold out: this share of the groups or, without any, of the rows.

    The share is taken from each *stratum* alone. The rows without a label are one stratum, and each
    class is another; in regression, all rows with a label are. If any group spans several strata,
    the share is taken from all groups together.
    """
    row_strata = data.labelled if data.classes is None else data.y
    groups = np.arange(len(row_strata)) if data.groups is None else data.groups
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    group_strata = row_strata[first_rows]
    if not (group_strata[group_of_row] == row_strata).all():
        group_strata = np.zeros(len(first_rows))
    order = random_for("holdout", draw).permutation(len(group_strata))
    held = np.zeros(len(group_strata), bool)
    for stratum in np.unique(group_strata):
        members = order[group_strata[order] == stratum]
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
    """Return the trial whose labelled rows are the first `count` of the positions `drawn`.

    In classification, the share `label_noise` of the labels is changed before the folds are made.
    """
    rows = drawn[:count]
    labels = data.y[rows]
    if data.classes is None:
        classes = None
        strata = np.zeros(len(rows), int)
    else:
        if label_noise:
            labels = with_noise(labels, np.unique(data.y[data.labelled]), label_noise, seed)
        classes, labels = np.unique(labels, return_inverse=True)
        strata = labels
    folds = stratified_folds(strata, n_folds, None if data.groups is None else data.groups[rows])
    return Trial(seed, setting, rows, labels, folds, drawn, classes)


def noise_identity(share: float) -> dict[str, Any]:
    """Return the entries that label noise adds to a splitter's identity.

    "rounding" sets these units apart from stored ones whose count of changed labels was rounded to
    the nearest number.
    """
    return {"label_noise": share, "rounding": "at random"} if share else {}


def with_noise(labels: Array, classes: Array, share: float, seed: int) -> Array:
    """Return a copy of the labels in which this share is changed to other, random classes.

    `classes` holds the sorted classes that a label may have. The number of changed labels is
    rounded up or down at random, so that the share holds on average over the seeds. With the same
    seed, a greater share makes all the changes of a smaller one.
    """
    rng = random_for("label noise", seed, len(labels))
    order = rng.permutation(len(labels))
    # Each label would move on by 1 to len(classes) - 1 classes, so never to its own.
    moved = np.searchsorted(classes, labels) + rng.integers(1, len(classes), len(labels))
    changed = order[: int(share * len(labels) + rng.random())]
    noisy = labels.copy()
    noisy[changed] = classes[moved[changed] % len(classes)]
    return noisy


def stratified_folds(strata: Array, n_folds: int, groups: Array | None = None) -> Array:
    """Return the fold of each row, by dealing each class's rows or groups to the folds in turn.

    `strata` holds each row's class. A group stays whole, and counts towards the class of its first
    row. If no class has two rows or groups, nothing can be validated, and all rows get fold 0.
    """
    if groups is None:
        return pd.Series(strata).groupby(strata).cumcount().to_numpy() % n_folds
    if pd.Series(groups).groupby(strata).nunique().max() < 2:
        return np.zeros(len(strata), int)
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    groups_by_class = np.lexsort((first_rows, strata[first_rows]))
    turn_of_group = np.argsort(groups_by_class)
    return turn_of_group[group_of_row] % n_folds
