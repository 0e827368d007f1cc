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

# These numbers affect only what is shown. They were set by judgement and not tuned.
_MIN_PIXELS = 64
"""The fewest numeric columns that may be drawn as a square picture, here of 8 × 8 pixels."""
_MAX_SAMPLED_ROWS = 300
"""The most rows that are looked at to decide whether numeric columns are pixels."""
_MIN_CORRELATION_GAP = 0.1
"""The least excess of correlation that makes columns count as pixels; see `_are_pixels`."""
_MANY_COLUMNS = 40
"""Among more columns than this, numbers come last, since the others tell a reader more."""
_MAX_SEARCHED_COLUMNS = 100
"""How many of the first columns a search looks through."""


class RowContent:
    """The cells and pictures of a table's rows, for a person who is to label them.

    Ignored columns are included. The labels and the guesses never are, even if the guesses under
    audit stand in a user's column. The rows are those of the worksheet's own table, or of `table`
    if that is one of its extra tables, and are given by their position in that table.

    Attributes
    ----------
    columns : list of str
        The columns whose cells are shown.
    pixels : list of str
        The numeric columns that are drawn as a square picture instead.
    """

    def __init__(self, sheet: Worksheet, table: Table | None = None) -> None:
        table = table or sheet.table
        self._table = table
        self._record = sheet.record if table is sheet.table else table.record
        numbers = table.schema.names("number")
        self.pixels = numbers if _are_pixels(sheet.features, numbers) else []
        hidden = set(self.pixels)
        if sheet.keeper.audit and sheet.keeper.audit.made_in:
            hidden.add(sheet.keeper.audit.made_in)
        self.columns = [name for name in table.content_columns if name not in hidden]
        if len(self.columns) > _MANY_COLUMNS:
            numeric = set(numbers)
            self.columns.sort(key=lambda name: name in numeric)
        self._cells = {name: table.cells[name].array for name in self.columns}
        self._paths = table.features[table.picture_columns]
        self._pixel_values = [table.features[name].to_numpy() for name in self.pixels]

    def title(self, row: int) -> str:
        return self._table.title(row)

    def cell(self, row: int, column: str) -> str:
        """Return a cell as text, or an empty string if the column is not among `columns`."""
        return cell_text(self._cells[column][row]) if column in self._cells else ""

    def cells(self, row: int, most: int) -> dict[str, str]:
        """Return the row's cells in the first `most` columns, by column.

        If the row is still in dispute after a merge, and is not drawn, its votes come first.
        """
        record = self._record
        cells = {name: self.cell(row, name) for name in self.columns[:most]}
        if record.votes[row] and not record.given[row] and not record.audit[row]:
            return {self._table.record_columns.names.votes: record.votes[row], **cells}
        return cells

    def paths(self, row: int) -> dict[str, str]:
        """Return the absolute paths of the row's pictures, by column."""
        return {
            name: os.fspath(column.iloc[row])
            for name, column in self._paths.items()
            if column.iloc[row]
        }

    def n_pictures(self, row: int) -> int:
        """Return the number of the row's picture files, plus one if it has `pixels`."""
        n_files = len(self.paths(row))
        return n_files + 1 if self.pixels else n_files

    def picture(self, row: int, number: int, side: int) -> Image.Image:
        """Return one of the row's pictures. The files are numbered from 0, and `pixels` come last.

        A file may be decoded at a smaller size, but its shorter side is not shrunk below `side`.
        Pixels are scaled to greys, from black for the row's least value to white for its greatest.
        """
        paths = list(self.paths(row).values())
        if number < len(paths):
            from lsgc_cli.columns.picture_files import open_picture

            return open_picture(paths[number], side)
        values = np.nan_to_num([column[row] for column in self._pixel_values])
        spread = np.ptp(values)
        greys = (values - values.min()) / (1 if spread == 0 else spread) * 255
        return Image.fromarray(greys.round().astype(np.uint8).reshape(isqrt(len(greys)), -1))

    def matching(self, words: str) -> Array:
        """Return a mask of the rows whose number or cells hold every word, in any letter case."""
        is_match = np.ones(len(self._table.cells), bool)
        for word in words.lower().split():
            is_match &= self._searchable_text.str.contains(word, regex=False).to_numpy(bool)
        return is_match

    @cached_property
    def _searchable_text(self) -> pd.Series:
        """Each row's number and cells, joined into one text in lower case."""
        text = as_text(self._table.cells.index.to_series())
        for name in self.columns[:_MAX_SEARCHED_COLUMNS]:
            text += " " + as_text(self._table.cells[name])
        return text.str.lower()


def _are_pixels(features: pd.DataFrame, names: list[str]) -> bool:
    """Return whether these columns fill a square, and vary together as a picture's pixels do.

    In a picture that is stored line by line, a pixel is more like the one below it, a whole line
    further on, than like the one that is only half a line further on.
    """
    side = isqrt(len(names))
    if len(names) < _MIN_PIXELS or side**2 != len(names):
        return False
    sample = features.iloc[:: 1 + len(features) // _MAX_SAMPLED_ROWS]
    values = np.nan_to_num(sample[names].to_numpy(float))
    z_scores = (values - values.mean(axis=0)) / values.std(axis=0).clip(np.finfo(float).tiny)

    def correlation(lag: int) -> float:
        return float(np.mean(z_scores[:, lag:] * z_scores[:, :-lag]))

    return correlation(side) - correlation(side // 2) >= _MIN_CORRELATION_GAP
