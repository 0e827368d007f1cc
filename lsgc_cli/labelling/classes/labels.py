"""Labels as users give them, and as the classifier counts them."""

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
MAX_SCORES = 200_000_000
"""The limit on rows × classes."""
_MOST_FOLDS = 10
_FOLDS = {200: _MOST_FOLDS, 1000: 5, np.inf: 3}
"""The number of folds for fewer labelled rows than each key. More rows make a fold cost more."""
_BLANK_TEXT = ("", "-1", "nan")
"""Beside the empty string, what numpy makes of -1 and NaN in an array of text."""


def given_labels(y: Any) -> tuple[Array, Array]:
    """Which rows have a label, and those labels. -1, None, NaN, `pd.NA` and "" mark none."""
    # Left to itself, numpy would turn a list's NaN into text, and pandas its integers into floats.
    typed = isinstance(getattr(y, "dtype", None), np.dtype)
    values = column_or_1d(np.asarray(y if typed else _as_objects(y)), warn=True)
    known = ~pd.isna(values)
    known[known] = values[known] != -1
    if values.dtype.kind in "OU":
        known[known] = ~np.isin(values[known].astype(str), _BLANK_TEXT)
    labels = values[known]
    if labels.dtype == object:
        labels = np.array(labels.tolist())
        if labels.dtype.kind == "U" and not isinstance(y, list | tuple):
            labels = labels.astype(object)
    return known, labels


def _as_objects(y: Any) -> Any:
    if isinstance(y, list | tuple):
        return np.array(y, dtype=object)
    return y.astype(object) if hasattr(y, "astype") else y


def encode_labels(y: Any) -> tuple[Array, Array]:
    """The sorted classes, and each row's index among them or -1."""
    known, labels = given_labels(y)
    if known.any():
        assert_all_finite(labels, input_name="y")
        # Doubled, or one label for each class would draw a warning that they look like numbers.
        check_classification_targets(np.tile(labels, 2))
    class_index = np.full(len(known), -1)
    classes, class_index[known] = np.unique(labels, return_inverse=True)
    if known.all():
        _check_for_cast_blanks(labels, classes)
    return classes, class_index


def _check_for_cast_blanks(labels: Array, classes: Array) -> None:
    """An unsigned array stores -1 as its largest number, and one-letter text stores it as "-"."""
    if labels.dtype.kind != "u" and labels.dtype != "U1":
        return
    cast = np.array(-1).astype(labels.dtype).item()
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
    """The text that stands for each class or tag."""
    if isinstance(classes, str):
        raise InputError("classes must be a list or a dict, and not one text")
    given = classes if isinstance(classes, Mapping) else dict.fromkeys(classes, "")
    return {name: text or str(name).replace("_", " ") for name, text in given.items()}


def check_classes(n_rows: int, n_classes: int, hint: str = "") -> None:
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
    """The labels, gathered by distinct row.

    So every label counts, and no row is validated against its own copy.

    Attributes
    ----------
    rows : array of shape (distinct,)
        The position of one labelled copy of each, or -1 for a class's name that stands as a row.
    patterns : array of shape (distinct,)
    counts : array of shape (distinct, classes)
        How many of its copies have each label.
    """

    rows: Array
    hashes: Array
    counts: Array

    @classmethod
    def gather(cls, hashes: Array, class_index: Array, n_classes: int = 0) -> Self:
        """`hashes` has a number for each row, which its copies share."""
        labelled = np.flatnonzero(class_index >= 0)
        _, first, pattern = np.unique(hashes[labelled], return_index=True, return_inverse=True)
        counts = np.zeros((len(first), max(n_classes, class_index.max() + 1)))
        np.add.at(counts, (pattern, class_index[labelled]), 1)
        order = np.argsort(first)
        rows = labelled[first[order]]
        return cls(rows, hashes[rows], counts[order])

    def with_names(self) -> "Votes":
        """These votes, followed by one for each class's name."""
        n_classes = self.counts.shape[1]
        return Votes(
            np.append(self.rows, np.full(n_classes, -1)),
            np.append(self.hashes, np.zeros(n_classes, self.hashes.dtype)),
            np.vstack([self.counts, np.eye(n_classes)]),
        )

    def __getitem__(self, chosen: Array) -> "Votes":
        return Votes(self.rows[chosen], self.hashes[chosen], self.counts[chosen])

    @property
    def majority(self) -> Array:
        return self.counts.argmax(axis=1)

    @property
    def shares(self) -> Array:
        return self.counts / self.counts.sum(axis=1, keepdims=True)

    @property
    def log_class_shares(self) -> Array:
        """The logits of a row about which nothing is known: each class's share of all labels."""
        return np.log(self.counts.sum(axis=0) / self.counts.sum() + 1e-30)

    @property
    def targets(self) -> Array:
        """The shares, centred."""
        return self.shares - 1 / self.counts.shape[1]

    def find(self, hashes: Array) -> Array:
        """For each pattern, its position among these rows, or -1."""
        return pd.Index(self.hashes).get_indexer(pd.Index(hashes))

    def held_rows(self, most: int = _MOST_FOLDS) -> list[Array]:
        """A mask for each fold."""
        folds = self.folds(most)
        return [folds == fold for fold in range(folds.max() + 1)]

    def folds(self, most: int = _MOST_FOLDS) -> Array:
        """The fold in which each row is held out, or -1 for a name or a class's only row.

        Every fold takes its share of every class. Holding out single rows would tip each model
        against the very class that it is asked for.
        """
        y = self.majority
        sizes = np.bincount(y)
        affordable = max(folds for rows, folds in _FOLDS.items() if len(y) < rows)
        n_folds = min(sizes.max(), affordable, most)
        shared = np.flatnonzero((sizes[y] > 1) & (self.rows >= 0))
        folds = np.full(len(y), -1)
        folds[shared[np.argsort(y[shared], kind="stable")]] = np.arange(len(shared)) % n_folds
        return folds
