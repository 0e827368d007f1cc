"""Reads class labels as users give them, and counts them by distinct row for the classifier."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError

MAX_CLASSES = 1000
"""The limit on the number of classes."""
MAX_SCORES = 200_000_000
"""The limit on rows × classes. An array of that many logits takes 0.8 GB in float32."""
_MAX_FOLDS = 10
"""The most folds for cross-validation. `_affordable_folds` allows fewer for many labels."""
_BLANK_TEXTS = ("", "-1", "nan")
"""The texts that mean no label: the empty one, and what numpy makes of -1 and NaN among texts."""


def given_labels(y: Any) -> tuple[Array, Array]:
    """Return a mask of the rows that have a label, and those rows' labels.

    A row without a label has -1, None, NaN, `pd.NA` or "".
    """
    values = column_or_1d(np.asarray(_as_objects_if_untyped(y)), warn=True)
    has_label = ~pd.isna(values)
    has_label[has_label] = values[has_label] != -1
    if values.dtype.kind in "OU":
        has_label[has_label] = ~np.isin(values[has_label].astype(str), _BLANK_TEXTS)
    labels = values[has_label]
    if labels.dtype == object:
        # Without the blanks, numpy can infer the labels' own dtype. Texts that came in an array or
        # a Series stay objects.
        labels = np.array(labels.tolist())
        if labels.dtype.kind == "U" and not isinstance(y, list | tuple):
            labels = labels.astype(object)
    return has_label, labels


def _as_objects_if_untyped(y: Any) -> Any:
    """Convert y to Python objects, unless it has a numpy dtype.

    Otherwise numpy would turn a list's NaN into text, and pandas its nullable integers into floats.
    """
    if isinstance(getattr(y, "dtype", None), np.dtype):
        return y
    if isinstance(y, list | tuple):
        return np.array(y, dtype=object)
    return y.astype(object) if hasattr(y, "astype") else y


def encode_labels(y: Any) -> tuple[Array, Array]:
    """Return the sorted classes, and each row's index among them, or -1 if it has no label."""
    has_label, labels = given_labels(y)
    if has_label.any():
        assert_all_finite(labels, input_name="y")
        # The labels are doubled, or scikit-learn would warn that one label for each class looks
        # like a regression target.
        check_classification_targets(np.tile(labels, 2))
    classes, indices = np.unique(labels, return_inverse=True)
    class_index = np.full(len(has_label), -1)
    class_index[has_label] = indices
    if has_label.all():
        _check_for_cast_blanks(labels, classes)
    return classes, class_index


def _check_for_cast_blanks(labels: Array, classes: Array) -> None:
    """Warn if a class may be a -1 that the array could not hold. Raise if most rows have it.

    An unsigned array stores -1 as its largest number, and an array of single letters as "-".
    """
    if labels.dtype.kind != "u" and labels.dtype != "U1":
        return
    cast = np.array(-1).astype(labels.dtype).item()
    # The value is taken for a real class if it is one of only two, or if every byte is a class.
    if cast not in classes or not 2 < len(classes) < 256:
        return
    message = (
        f"-1 means no label, but an array of {labels.dtype} stores it as {cast!r}, which y has as "
        "a class; use `y.astype(object)` before blanking any label, or if that is a real class"
    )
    if np.mean(labels == cast) > 0.5:
        raise InputError(message)
    warnings.warn(message, stacklevel=2)


def descriptions(classes: Sequence[Any] | Mapping[Any, str]) -> dict[Any, str]:
    """Return the text that stands for each class or tag: its description, or else its name."""
    if isinstance(classes, str):
        raise InputError("classes must be a list or a dict, and not one text")
    given = classes if isinstance(classes, Mapping) else dict.fromkeys(classes, "")
    return {name: text or str(name).replace("_", " ") for name, text in given.items()}


def check_classes(n_rows: int, n_classes: int, hint: str = "") -> None:
    """Raise an error if there are too few or too many classes. `hint` is added for too few."""
    if n_classes < 2:
        found = "1 class" if n_classes else "no class"
        raise InputError(f"the labels name {found}; label rows of two or more classes{hint}")
    if n_classes > MAX_CLASSES or n_rows * n_classes > MAX_SCORES:
        raise InputError(
            f"{n_classes} classes among {n_rows:,} rows are over the limit of {MAX_CLASSES} "
            f"classes and {MAX_SCORES:,} rows × classes"
        )


@dataclass(frozen=True)
class Votes:
    """The labels, counted for each distinct labelled row.

    Copies of a row may have different labels, and each of those is a vote. With the copies merged,
    every label counts, and no row is validated against its own copy. Indexing selects rows.

    Attributes
    ----------
    rows : array of shape (distinct labelled rows,)
        The position of each row's first labelled copy among the fitted rows. It is -1 for a
        class's name that stands as a row.
    hashes : array of shape (distinct labelled rows,)
        The hash that each row's copies share.
    counts : array of shape (distinct labelled rows, classes)
        How many of each row's copies have each label.
    """

    rows: Array
    hashes: Array
    counts: Array

    @classmethod
    def gather(cls, hashes: Array, class_index: Array, n_classes: int = 0) -> Self:
        """Count the labels, given each fitted row's hash and its class index or -1.

        `n_classes` is needed only if the last classes have no label.
        """
        labelled = np.flatnonzero(class_index >= 0)
        _, first_copies, distinct_of_row = np.unique(
            hashes[labelled], return_index=True, return_inverse=True
        )
        counts = np.zeros((len(first_copies), max(n_classes, class_index.max() + 1)))
        np.add.at(counts, (distinct_of_row, class_index[labelled]), 1)
        table_order = np.argsort(first_copies)
        rows = labelled[first_copies[table_order]]
        return cls(rows, hashes[rows], counts[table_order])

    def with_names(self) -> "Votes":
        """Return these votes, followed by a row for each class's name, with one vote for it."""
        n_classes = self.counts.shape[1]
        return Votes(
            np.append(self.rows, np.full(n_classes, -1)),
            np.append(self.hashes, np.zeros(n_classes, self.hashes.dtype)),
            np.vstack([self.counts, np.eye(n_classes)]),
        )

    def __getitem__(self, chosen: Array) -> "Votes":
        return Votes(self.rows[chosen], self.hashes[chosen], self.counts[chosen])

    @property
    def is_name(self) -> Array:
        """A mask of the rows that are a class's name, and not a row of the data."""
        return self.rows < 0

    @property
    def majority(self) -> Array:
        """The class with the most votes in each row."""
        return self.counts.argmax(axis=1)

    @property
    def shares(self) -> Array:
        """Each class's share of each row's votes. This is one-hot unless copies disagree."""
        return self.counts / self.counts.sum(axis=1, keepdims=True)

    @property
    def targets(self) -> Array:
        """The targets for regression: the `shares`, centred so that each row sums to zero."""
        return self.shares - 1 / self.counts.shape[1]

    @property
    def log_class_shares(self) -> Array:
        """The log of each class's share of all labels: the logits for a row that tells nothing."""
        return np.log(self.counts.sum(axis=0) / self.counts.sum() + 1e-30)

    def find(self, hashes: Array) -> Array:
        """Return, for each hash, the position of the row that has it among these rows, or -1."""
        return pd.Index(self.hashes).get_indexer(pd.Index(hashes))

    def fold_masks(self, max_folds: int = _MAX_FOLDS) -> list[Array]:
        """Return, for each of the `folds`, a mask of the rows that it holds out."""
        folds = self.folds(max_folds)
        return [folds == fold for fold in range(folds.max() + 1)]

    def folds(self, max_folds: int = _MAX_FOLDS) -> Array:
        """Return the fold in which each row is held out, or -1 for a name or a class's only row.

        The folds are stratified: every fold takes its share of every class. Leaving out single
        rows would bias each model against the very class that it is then asked for.
        """
        y = self.majority
        class_sizes = np.bincount(y)
        n_folds = min(class_sizes.max(), _affordable_folds(len(y)), max_folds)
        can_hold_out = np.flatnonzero((class_sizes[y] > 1) & ~self.is_name)
        by_class = can_hold_out[np.argsort(y[can_hold_out], kind="stable")]
        folds = np.full(len(y), -1)
        folds[by_class] = np.arange(len(by_class)) % n_folds
        return folds


def _affordable_folds(n_labelled: int) -> int:
    """Return the most folds for this number of labelled rows. More rows make a fold cost more."""
    if n_labelled < 200:
        return _MAX_FOLDS
    return 5 if n_labelled < 1000 else 3
