"""What a person is shown of a row, in the terminal or on the page."""

import os
from functools import cached_property
from math import isqrt

import numpy as np
import pandas as pd
from PIL import Image

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import as_text, cell_text
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.sheet import Worksheet

_LEAST_PIXELS = 64
"""A square number of numeric columns, if at least this many, may be drawn as a picture."""
_JUDGED_ROWS = 300
_LEAST_LIKENESS = 0.1
"""In a picture, a pixel's correlation with the one below it is greater by at least this than its
correlation with one that is half a line away."""
_CROWD = 40
"""Among more columns, those that are not numbers come first, since they tell a reader most."""
_MOST_SEARCHED = 100


class RowContent:
    """A row's cells, ignored ones included, and its pictures. Never its label or a guess.

    The rows are those of the worksheet's own table, or of a `table` that it learns from.

    Attributes
    ----------
    columns : list of str
        Those whose cells are shown.
    pixels : list of str
        Those that are drawn as a square instead.
    """

    def __init__(self, sheet: Worksheet, table: Table | None = None) -> None:
        self._table = table = table or sheet.table
        self._record = sheet.record if table is sheet.table else table.record
        numbers = table.schema.names("number")
        self.pixels = numbers if _are_pixels(sheet.features, numbers) else []
        hidden = {*self.pixels, sheet.keeper.audit.made_in if sheet.keeper.audit else None}
        shown = [name for name in table.content_columns if name not in hidden]
        crowded = set(numbers) if len(shown) > _CROWD else set()
        self.columns = sorted(shown, key=crowded.__contains__)
        self._cells = {name: table.cells[name].array for name in self.columns}
        self._paths = table.features[table.picture_columns]
        self._pixel_values = [table.features[name].to_numpy() for name in self.pixels]

    def title(self, row: int) -> str:
        return self._table.title(row)

    def cell(self, row: int, column: str) -> str:
        """Empty text, if the table has no such column to show."""
        return cell_text(self._cells[column][row]) if column in self._cells else ""

    def cells(self, row: int, most: int) -> dict[str, str]:
        """The first so many, after what people said of the row if that is still in dispute."""
        record, cells = self._record, {name: self.cell(row, name) for name in self.columns[:most]}
        is_disputed = record.votes[row] and not (record.given[row] or record.audit[row])
        return {self._table.own.names.votes: record.votes[row], **cells} if is_disputed else cells

    def paths(self, row: int) -> dict[str, str]:
        """The absolute paths of its pictures, by column."""
        return {
            name: os.fspath(cell.iloc[row]) for name, cell in self._paths.items() if cell.iloc[row]
        }

    def n_pictures(self, row: int) -> int:
        return len(self.paths(row)) + bool(self.pixels)

    def picture(self, row: int, number: int, side: int) -> Image.Image:
        """A file may be shrunk, though not below `side`. Numbers become greys, from the least."""
        if number < len(paths := list(self.paths(row).values())):
            from lsgc_cli.columns.picture_files import open_picture

            return open_picture(paths[number], side)
        values = np.nan_to_num([column[row] for column in self._pixel_values])
        greys = (values - values.min()) / (np.ptp(values) or 1) * 255
        return Image.fromarray(greys.round().astype(np.uint8).reshape(isqrt(len(greys)), -1))

    def matching(self, words: str) -> Array:
        """A mask of the rows whose cells hold each of the words, in any letter case."""
        found = np.ones(len(self._table.cells), bool)
        for word in words.lower().split():
            found &= self._text.str.contains(word, regex=False).to_numpy(bool)
        return found

    @cached_property
    def _text(self) -> pd.Series:
        text = as_text(self._table.cells.index.to_series())
        for name in self.columns[:_MOST_SEARCHED]:
            text += " " + as_text(self._table.cells[name])
        return text.str.lower()


def _are_pixels(features: pd.DataFrame, names: list[str]) -> bool:
    """Whether these columns fill a square, and vary together as the pixels of a picture do."""
    side = isqrt(len(names))
    if len(names) < _LEAST_PIXELS or side**2 != len(names):
        return False
    some_rows = features.iloc[:: 1 + len(features) // _JUDGED_ROWS]
    values = np.nan_to_num(some_rows[names].to_numpy(float))
    scores = (values - values.mean(axis=0)) / values.std(axis=0).clip(np.finfo(float).tiny)

    def correlation(lag: int) -> float:
        return float(np.mean(scores[:, lag:] * scores[:, :-lag]))

    return correlation(side) - correlation(side // 2) >= _LEAST_LIKENESS
