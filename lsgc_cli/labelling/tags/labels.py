"""Reading tags as users give them: a list for each row, or a matrix of zeros and ones."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.tags.limits import check_tags

_COLLECTIONS = list | tuple | set | frozenset | np.ndarray
"""The types in which one row's tags may be given."""
_NO_TAG = "-"
"""The commands write this as a row's only tag where no tag applies."""


@dataclass(frozen=True)
class TagLabels:
    """The rows that are labelled, and the tags that each of them has.

    Attributes
    ----------
    names : array of shape (tags,)
        The tags, in the order of the columns of `indicators`.
    labelled : boolean array of shape (rows,)
        Which rows have a label. An empty set of tags is a label too.
    indicators : boolean array of shape (labelled rows, tags)
        Which tags each labelled row has.
    is_matrix : bool
        Whether the labels were given as a matrix, so that guesses are to be returned as one.
    """

    names: Array
    labelled: Array
    indicators: Array
    is_matrix: bool

    @classmethod
    def read(
        cls, y: Any, all_tags: Collection[Any] | None = None, lists_are_tags: bool = False
    ) -> Self:
        """Read y in either of its forms, or raise an error that says what is wrong with it.

        `all_tags` lists every tag that there is, if the user has named them. For a matrix, they
        name its columns in order, unless it is a DataFrame that has just those columns. With
        `lists_are_tags`, a list of lists of 0 and 1 is read as tags, and not as a matrix.
        """
        if sparse.issparse(y):
            check_tags(*y.shape)
            y = y.toarray()
        if (lists_are_tags and isinstance(y, list)) or not _is_matrix(y):
            return cls._from_lists(list(y), all_tags)
        return cls._from_matrix(y, all_tags)

    def in_given_form(self, indicators: Array) -> Any:
        """Convert a boolean array of shape (rows, tags) to the form that these labels came in."""
        if self.is_matrix:
            return indicators.astype(np.int8)
        return [self.names[row].tolist() for row in indicators]

    @classmethod
    def _from_matrix(cls, y: Any, all_tags: Collection[Any] | None) -> Self:
        """Read a matrix of 0 and 1, in which a row of -1 or missing values has no label."""
        frame = pd.DataFrame(y, copy=False)
        check_tags(*frame.shape)
        values = frame.fillna(-1).to_numpy()
        labelled = (values != -1).any(axis=1)
        is_binary = ((values == 0) | (values == 1)).all(axis=1)
        is_faulty = labelled & ~is_binary
        if is_faulty.any():
            raise InputError(
                f"row {is_faulty.argmax()} of y must hold only 0 and 1, or only -1 for no label"
            )
        names = list(frame.columns if all_tags is None else all_tags)
        if isinstance(y, pd.DataFrame) and set(names) == set(frame.columns):
            names = list(frame.columns)
        if len(names) != values.shape[1]:
            raise InputError(f"y has {values.shape[1]} columns, but there are {len(names)} classes")
        return cls(pd.Index(names).to_numpy(), labelled, values[labelled] == 1, is_matrix=True)

    @classmethod
    def _from_lists(cls, y: list[Any], all_tags: Collection[Any] | None) -> Self:
        """Read a collection of tags for each row. A missing value, -1 or "" means no label."""
        labelled = np.array([isinstance(row, _COLLECTIONS) for row in y], bool)
        for row in np.flatnonzero(~labelled):
            # For a Series or the like, `isna` gives an array and not True.
            is_blank = pd.isna(y[row]) is True or y[row] in (-1, "")
            if not is_blank:
                raise InputError(
                    f"row {row} of y is {y[row]!r}; give a list of tags, or None for no label"
                )
        tag_sets = [set(y[row]) - {_NO_TAG} for row in np.flatnonzero(labelled)]
        used = set().union(*tag_sets)
        known = used if all_tags is None else set(all_tags)
        unknown = used - known
        if unknown:
            raise InputError(f"the tag {min(map(repr, unknown))} is not among the classes")
        mixes_types = len({isinstance(tag, str) for tag in known}) > 1
        if mixes_types or any(pd.isna(tag) for tag in known):
            raise InputError("tags must be all text or all numbers, and none may be missing")
        check_tags(len(y), len(known))
        names = sorted(known)
        indicators = np.zeros((len(tag_sets), len(names)), bool)
        for index, tags in enumerate(tag_sets):
            indicators[index] = [name in tags for name in names]
        return cls(pd.Index(names).to_numpy(), labelled, indicators, is_matrix=False)


def are_tags(y: Any) -> bool:
    """Return whether the labels y are tags, in either form, and not classes.

    A single column holds classes, and so does a list in which every row is a list of one item.
    """
    if _is_two_dimensional(y):
        return bool(y.shape[1] > 1)
    rows = list(y)
    is_single_column = all(isinstance(row, _COLLECTIONS) and len(row) == 1 for row in rows)
    return any(isinstance(row, _COLLECTIONS) for row in rows) and not is_single_column


def _is_matrix(y: Any) -> bool:
    """Return whether the tags y are a matrix of indicators, and not a collection for each row.

    An array or a DataFrame is a matrix unless its first row holds text. Plain lists are a matrix
    only if they have one length, of two or more, and hold nothing but 0, 1 and -1.
    """
    if _is_two_dimensional(y):
        return not any(isinstance(cell, str) for cell in np.asarray(y[:1]).flat)
    rows = list(y)
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    lengths = {len(row) for row in rows}
    is_rectangular = len(lengths) == 1 and min(lengths) > 1
    return is_rectangular and all(cell in (0, 1, -1) for row in rows for cell in row)


def _is_two_dimensional(y: Any) -> bool:
    return len(getattr(y, "shape", ())) == 2
