"""A row of a user's table, as text for the terminal."""

import os
import shutil
import textwrap
from math import isqrt

import numpy as np
from PIL import Image, ImageOps

from lsgc_cli.encoding.pictures import open_picture
from lsgc_cli.tables.cells import cell_text
from lsgc_cli.tables.own_columns import RESERVED
from lsgc_cli.worksheet.sheet import Worksheet

_MOST_CELLS = 40
_MOST_CHARACTERS = 2000
"""Of one cell."""
_LEAST_PIXELS = 64
"""A square number of numeric columns, if at least this many, is drawn as a picture."""
_SKETCH_SIDE = 28
"""The most pixels along a side of a sketch. Each takes two characters of a line."""
_SHADES = " ░▒▓█"


def printable(text: str) -> str:
    """The text on one line, without control characters, on which a terminal would act."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))


class RowView:
    """Shows a row's cells, ignored ones included, and a sketch of its pictures."""

    def __init__(self, sheet: Worksheet) -> None:
        self._sheet, table = sheet, sheet.table
        self._pictures = table.picture_columns
        numbers = [name for name, column in table.features.items() if column.dtype.kind == "f"]
        square = len(numbers) >= _LEAST_PIXELS and isqrt(len(numbers)) ** 2 == len(numbers)
        self._pixels = numbers if square else []
        hidden = {table.label, *RESERVED, table.own.confidence, *self._pixels}
        shown = [name for name in table.cells if name not in hidden]
        # Among many columns, those that are not numbers tell a reader the most.
        crowded = set(numbers) if len(shown) > _MOST_CELLS else set()
        self._columns = sorted(shown, key=crowded.__contains__)

    def title(self, row: int) -> str:
        noun = "Picture" if self._sheet.table.is_folder else "Row"
        return f"{noun} {printable(str(self._sheet.features.index[row]))}"

    def show(self, row: int) -> str:
        cells, features = self._sheet.table.cells.iloc[row], self._sheet.features.iloc[row]
        lines, width = [], shutil.get_terminal_size().columns
        for name in self._columns[:_MOST_CELLS]:
            text = cell_text(cells[name])
            if name in self._pictures and text:
                text = os.fspath(features[name])
            text = text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"
            line = f"  {printable(name)}: {printable(text)}"
            # A path stays whole, so that it can be clicked or copied.
            whole = name in self._pictures
            lines.append(line if whole else textwrap.fill(line, width, subsequent_indent=" " * 4))
        if len(self._columns) > _MOST_CELLS:
            lines.append(f"  and {len(self._columns) - _MOST_CELLS} more columns")
        for path in filter(None, features[self._pictures]):
            lines.append(_sketch(open_picture(path, _SKETCH_SIDE).convert("F")))
        if self._pixels:
            values = (
                features[self._pixels].to_numpy(np.float32).reshape(isqrt(len(self._pixels)), -1)
            )
            lines.append(f"  {len(self._pixels)} numbers, drawn as a square:")
            lines.append(_sketch(Image.fromarray(np.nan_to_num(values))))
        return "\n".join(lines)


def _sketch(picture: Image.Image) -> str:
    """A picture of one channel, in shaded blocks. Small ones are doubled, which reads better."""
    side = min(_SKETCH_SIDE, 2 * max(picture.size))
    values = np.asarray(ImageOps.contain(picture, (side, side), Image.Resampling.BILINEAR))
    shades = (values - values.min()) / (np.ptp(values) or 1) * (len(_SHADES) - 1)
    lines = ("".join(_SHADES[round(shade)] * 2 for shade in line) for line in shades.tolist())
    return "\n".join(f"  {line}".rstrip() for line in lines)
