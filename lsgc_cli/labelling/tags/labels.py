"""Tags as users give them: a list for each row, or a matrix of zeros and ones."""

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


@dataclass(frozen=True)
class TagLabels:
    """Which rows are labelled, and with which tags.

    Attributes
    ----------
    names : array of shape (tags,)
    labelled : boolean array of shape (rows,)
    indicators : boolean array of shape (labelled rows, tags)
    is_matrix : bool
        Whether they were given as a matrix, and so are to be returned as one.
    """

    names: Array
    labelled: Array
    indicators: Array
    is_matrix: bool

    @classmethod
    def read(
        cls, y: Any, named: Collection[Any] | None = None, lists_are_tags: bool = False
    ) -> Self:
        """`named` has all tags that there are, in the order of a matrix's columns.

        With `lists_are_tags`, plain lists of 0 and 1 are not taken for a matrix.
        """
        if sparse.issparse(y):
            check_tags(*y.shape)
            y = y.toarray()
        if (lists_are_tags and isinstance(y, list)) or not _is_matrix(y):
            return cls._of_lists(list(y), named)
        return cls._of_matrix(y, named)

    def as_given(self, indicators: Array) -> Any:
        """A boolean matrix in the form that these labels came in."""
        if self.is_matrix:
            return indicators.astype(np.int8)
        return [self.names[row].tolist() for row in indicators]

    @classmethod
    def _of_matrix(cls, y: Any, named: Collection[Any] | None) -> Self:
        frame = pd.DataFrame(y, copy=False)
        check_tags(*frame.shape)
        values = frame.fillna(-1).to_numpy()
        labelled = (values != -1).any(axis=1)
        if (is_faulty := labelled & ~((values == 0) | (values == 1)).all(axis=1)).any():
            raise InputError(
                f"row {is_faulty.argmax()} of y must hold only 0 and 1, or only -1 for no label"
            )
        names = list(frame.columns if named is None else named)
        if isinstance(y, pd.DataFrame) and set(names) == set(frame.columns):
            names = list(frame.columns)
        if len(names) != values.shape[1]:
            raise InputError(f"y has {values.shape[1]} columns, but there are {len(names)} classes")
        return cls(pd.Index(names).to_numpy(), labelled, values[labelled] == 1, is_matrix=True)

    @classmethod
    def _of_lists(cls, y: list[Any], named: Collection[Any] | None) -> Self:
        labelled = np.array([isinstance(row, _COLLECTIONS) for row in y], bool)
        for row in np.flatnonzero(~labelled):
            if not (pd.isna(y[row]) is True or y[row] in (-1, "")):
                raise InputError(
                    f"row {row} of y is {y[row]!r}; give a list of tags, or None for no label"
                )
        # The commands write ["-"] where no tag applies.
        sets = [set(y[row]) - {"-"} for row in np.flatnonzero(labelled)]
        given = set().union(*sets)
        if named is not None and (stray := given - set(named)):
            raise InputError(f"the tag {min(map(repr, stray))} is not among the classes")
        every = given if named is None else set(named)
        if len({isinstance(tag, str) for tag in every}) > 1 or any(map(pd.isna, every)):
            raise InputError("tags must be all text or all numbers, and none may be missing")
        check_tags(len(y), len(every))
        names = sorted(every)
        indicators = np.array([[name in tags for name in names] for tags in sets], bool)
        indicators = indicators.reshape(len(sets), len(names))
        return cls(pd.Index(names).to_numpy(), labelled, indicators, is_matrix=False)


def are_tags(y: Any) -> bool:
    """Whether labels are sets of tags, in either form. A single column holds classes."""
    if len(getattr(y, "shape", ())) == 2:
        return bool(y.shape[1] > 1)
    rows = list(y)
    sizes = {len(row) if isinstance(row, _COLLECTIONS) else None for row in rows}
    return sizes not in ({None}, {1}, set())


def _is_matrix(y: Any) -> bool:
    """Plain lists are a matrix only if they are equally long, and hold nothing but 0, 1 and -1."""
    if len(getattr(y, "shape", ())) == 2:
        return not any(isinstance(cell, str) for cell in np.asarray(y[:1]).flat)
    rows = list(y)
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    lengths = {len(row) for row in rows}
    are_alike = len(lengths) == 1 and min(lengths) > 1
    return are_alike and all(cell in (0, 1, -1) for row in rows for cell in row)
