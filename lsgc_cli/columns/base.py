"""What every kind of column can do."""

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
Reading = TypeVar("Reading")

_FEW_SLIPS = 5
"""Up to so many cells that contradict the way a column was read before may be typing errors."""
_MAX_SCORE = 10.0
"""Standardised numbers are clipped to this many standard deviations."""
_RICH_WEIGHT = 3.0
"""Beside other columns, a text or a picture counts as much as this many standardised numbers."""


@dataclass(frozen=True)
class Hints:
    """What the user, or the file's format, says about how to read a table's cells."""

    kinds: Mapping[Any, str] = field(default_factory=dict)
    """The columns whose kind is not to be detected."""
    decimal: DecimalMark | None = None
    presumes_point: bool = True
    """Whether 1.234 has a decimal point if nothing else settles it. Otherwise it is refused."""
    is_workbook: bool = False
    dates: DateOrder | None = None
    folder: str = ""
    """Where the paths of pictures start. If it is empty, they are used as they are."""


class Parsed(NamedTuple):
    values: pd.Series
    misfits: Array
    """A mask of the cells that do not fit the column. Their values are gaps."""


@dataclass
class Column:
    """One column of a table: its kind, and all that is needed to read its cells.

    The fields say how cells are written, and are saved in a table's settings. `parse` depends on
    nothing else, so a cell has the same value in any batch of rows. `fit` then learns what `encode`
    needs from the values of the training rows.

    This base class reads cells as they are, which suits words.
    """

    kind: ClassVar[str]
    feature_kind: ClassVar[FeatureKind] = "numbers"

    @classmethod
    def infer(cls, cells: pd.Series, hints: Hints) -> Self:
        """The column that reads these cells, which are known to be of this kind."""
        return cls().adapted(cells, hints)

    def adapted(self, cells: pd.Series, hints: Hints) -> Self:
        """This column for the cells of another file, which may follow other conventions."""
        return self

    def suits(self, cells: pd.Series, hints: Hints) -> bool:
        """Whether most of these cells are still of this kind, and have its unit."""
        return True

    def parse(self, cells: pd.Series) -> Parsed:
        return Parsed(cells, np.zeros(len(cells), bool))

    def problem(self, cell: Any) -> str:
        """Why a cell does not fit and what to do, in words that can follow the cell's text."""
        raise NotImplementedError

    def show(self, value: Any) -> str:
        """A value as a person would write it in this column."""
        return cell_text(value)

    def fit(self, values: pd.Series) -> Self:
        """Learn how to encode values, and set `width`, the number of features."""
        self.width = 0
        return self

    def encode(self, values: pd.Series) -> Array:
        """Features of shape (rows, width)."""
        raise NotImplementedError

    def weighed(self, features: Array) -> Array:
        """The features on a scale that gives each kind of column a fair share in distances."""
        if self.feature_kind == "numbers":
            return features
        from sklearn.preprocessing import normalize

        unit_rows = normalize(features, copy=False)
        unit_rows *= np.sqrt(_RICH_WEIGHT)
        return unit_rows

    def suffixes(self) -> list[str]:
        """What each feature adds to the column's name."""
        return [f"_{position}" for position in range(self.width)]

    def describe(self) -> tuple[str, str]:
        """The heading under which a summary lists the fitted column, and a remark on it."""
        return self.kind, ""

    def identity(self, cells: pd.Series) -> tuple[str, pd.Series]:
        """All that decides the features of these cells, to be hashed: a text, and one per row."""
        return self.kind, cells if cells.dtype.kind == "f" else without_gaps(cells)


@dataclass
class Measurement(Column):
    """A column whose values are real numbers, with NaN for a gap. A gap gets the median."""

    def fit(self, values: pd.Series) -> Self:
        from lsgc_cli.numerics.columns import moments

        numbers = values.to_numpy(np.float64)
        known = numbers[~np.isnan(numbers)]
        self.width, self.n_gaps = 1, len(numbers) - len(known)
        self._median = np.median(known) if len(known) else 0.0
        # Without the outer hundredths, so that a few wild values do not set the scale.
        low, high = np.percentile(known if len(known) else 0, [1, 99], method="nearest")
        core = np.nan_to_num(numbers, nan=self._median)
        core = core.clip(low, high) if high > low else core
        (self._mean,), (spread,) = moments(core[:, None])
        self._spread = spread or 1.0
        return self

    def encode(self, values: pd.Series) -> Array:
        return np.nan_to_num(values.to_numpy(np.float64), nan=self._median)[:, None]

    def weighed(self, features: Array) -> Array:
        return ((features - self._mean) / self._spread).clip(-_MAX_SCORE, _MAX_SCORE)

    def suffixes(self) -> list[str]:
        return [""]

    def describe(self) -> tuple[str, str]:
        if not self.n_gaps:
            return self.kind, ""
        return self.kind, "1 gap filled" if self.n_gaps == 1 else f"{self.n_gaps} gaps filled"


def prevailing(votes: Counter[Reading | None], earlier: Reading | None) -> Reading | None:
    """Which of two readings to use, such as a decimal point or comma. None if nothing shows it.

    `votes` counts the cells that allow only one reading and, under None, those that allow both.
    An `earlier` reading stands against a few slips, which must not change the other cells. It
    gives way where a program has rewritten the file, as a spreadsheet of another country does.
    """
    decisive = {reading: n for reading, n in votes.items() if reading is not None and n}
    best = max(decisive, key=decisive.__getitem__, default=None)
    if earlier is None or best is None:
        return best or earlier
    is_overturned = votes[best] > max(votes[earlier], _FEW_SLIPS if votes[None] else 0)
    return best if is_overturned else earlier
