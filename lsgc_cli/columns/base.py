"""The interface that every kind of column implements, and what numbers and dates share."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import cell_text, without_gaps

DecimalMark = Literal[".", ","]
DateOrder = Literal["day-first", "month-first"]
FeatureKind = Literal["numbers", "embedding", "pixels"]
"""What a column's features are, which tells the models how to treat them."""
Convention = TypeVar("Convention")
"""One of two ways to write a cell: a `DecimalMark` or a `DateOrder`."""

_MAX_TYPOS = 5
"""Up to this many cells that contradict a column's earlier convention may be typing errors."""
_MAX_Z_SCORE = 10.0
"""Standardised numbers are clipped to this many standard deviations."""
_TEXT_OR_PICTURE_WEIGHT = 3.0
"""In squared distances, a text or a picture counts as much as this many standardised numbers."""


@dataclass(frozen=True)
class Hints:
    """What the user, or the file's format, says about how to read a table's cells."""

    kinds: Mapping[Any, str] = field(default_factory=dict)
    """The kind of each column for which one is given, by the column's name. Others are detected."""
    decimal: DecimalMark | None = None
    """The decimal mark, if the user has named it."""
    presumes_point: bool = True
    """Whether "1.234" has a decimal point if no other cell shows the mark. If not, it is refused.
    """
    is_workbook: bool = False
    """Whether the cells come from a workbook, which stores 48% as the number 0.48."""
    dates: DateOrder | None = None
    """The order of day and month, if the user has named it."""
    folder: str = ""
    """The folder that paths of pictures are relative to. If it is empty, they are used unchanged.
    """


class Parsed(NamedTuple):
    """The result of parsing the cells of one column."""

    values: pd.Series
    misfits: Array
    """A mask of the cells that the column cannot parse. Their values are gaps."""


@dataclass
class Column:
    """One column of a table: its kind, and all that is needed to read its cells.

    The fields of a subclass describe how the cells are written, and are saved in a table's settings
    unless their metadata has `"saved": False`. `parse` depends on the fields alone, so a cell has
    the same value in any batch of rows. `fit` then learns what `encode` needs from the values of
    the training rows.

    In this base class a cell is its own value, which suits categories and text.
    """

    kind: ClassVar[str]
    feature_kind: ClassVar[FeatureKind] = "numbers"

    @classmethod
    def infer(cls, cells: pd.Series, hints: Hints) -> Self:
        """Return the column that reads these cells, which are known to be of this kind."""
        return cls().adapted(cells, hints)

    def adapted(self, cells: pd.Series, hints: Hints) -> Self:
        """Return this column adjusted to another file, whose cells may follow other conventions."""
        return self

    def suits(self, cells: pd.Series, hints: Hints) -> bool:
        """Return whether most of these cells still have this column's kind and unit."""
        return True

    def parse(self, cells: pd.Series) -> Parsed:
        """Return the value of each cell, and a mask of the cells that do not fit."""
        return Parsed(cells, np.zeros(len(cells), bool))

    def problem(self, cell: Any) -> str:
        """Return why a cell does not fit and what to do, worded to follow the quoted cell."""
        raise NotImplementedError

    def show(self, value: Any) -> str:
        """Return a value as a person would write it in this column."""
        return cell_text(value)

    def fit(self, values: pd.Series) -> Self:
        """Learn how to encode values, and set `width`, the number of features."""
        self.width = 0
        return self

    def encode(self, values: pd.Series) -> Array:
        """Return the features of parsed values, as an array of shape (rows, width)."""
        raise NotImplementedError

    def weighted(self, features: Array) -> Array:
        """Scale features so that each kind of column has a fair share in distances between rows.

        The features of a text or a picture may be changed in place.
        """
        if self.feature_kind == "numbers":
            return features
        from sklearn.preprocessing import normalize

        unit_rows = normalize(features, copy=False)
        unit_rows *= np.sqrt(_TEXT_OR_PICTURE_WEIGHT)
        return unit_rows

    def suffixes(self) -> list[str]:
        """Return the text that follows the column's name in the name of each feature."""
        return [f"_{position}" for position in range(self.width)]

    def describe(self) -> tuple[str, str]:
        """Return the heading under which a summary lists the fitted column, and a remark or ""."""
        return self.kind, ""

    def identity(self, cells: pd.Series) -> tuple[str, pd.Series]:
        """Return all that determines the features of these cells, for the encoder's checksum.

        The result is a text that describes the encoding, and a series with one entry for each row.
        """
        if cells.dtype.kind == "f":
            return self.kind, cells
        return self.kind, without_gaps(cells)


@dataclass
class Measurement(Column):
    """A column of real numbers, with NaN for a gap. A gap is encoded as the median."""

    def fit(self, values: pd.Series) -> Self:
        """Learn the median that fills gaps, and the mean and spread that `weighted` uses."""
        from lsgc_cli.numerics.columns import moments

        numbers = values.to_numpy(np.float64)
        known = numbers[~np.isnan(numbers)]
        self.width = 1
        self.n_gaps = len(numbers) - len(known)
        self._median = np.median(known) if len(known) else 0.0
        imputed = np.nan_to_num(numbers, nan=self._median)
        # Clip to the 1st and 99th percentiles, so that a few outliers do not set the scale.
        low, high = np.percentile(known if len(known) else 0, [1, 99], method="nearest")
        clipped = imputed.clip(low, high) if high > low else imputed
        (self._mean,), (spread,) = moments(clipped[:, None])
        self._spread = spread or 1.0
        return self

    def encode(self, values: pd.Series) -> Array:
        return np.nan_to_num(values.to_numpy(np.float64), nan=self._median)[:, None]

    def weighted(self, features: Array) -> Array:
        return ((features - self._mean) / self._spread).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)

    def suffixes(self) -> list[str]:
        return [""]

    def describe(self) -> tuple[str, str]:
        if not self.n_gaps:
            return self.kind, ""
        return self.kind, "1 gap filled" if self.n_gaps == 1 else f"{self.n_gaps} gaps filled"


def prevailing_convention(
    votes: Counter[Convention | None], earlier: Convention | None
) -> Convention | None:
    """Choose between two conventions, such as a decimal point and a decimal comma.

    `votes` counts the cells that allow only one convention and, under the key None, the ambiguous
    cells that allow both. `earlier` is the convention by which the file was read before, if any.
    The result is None if neither the cells nor `earlier` decide.

    The earlier convention survives a few typing errors, which must not change the meaning of the
    ambiguous cells. It gives way if a program has rewritten the whole file, as a spreadsheet of
    another country does.
    """
    decisive = {convention: n for convention, n in votes.items() if convention is not None and n}
    if not decisive:
        return earlier
    commonest = max(decisive, key=decisive.__getitem__)
    if earlier is None:
        return commonest
    n_tolerated = _MAX_TYPOS if votes[None] else 0
    return commonest if votes[commonest] > max(votes[earlier], n_tolerated) else earlier
