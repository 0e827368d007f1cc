"""A row of a user's table, as text for the terminal."""

import shutil
import textwrap

import numpy as np
from PIL import Image, ImageOps

from lsgc_cli.columns.cells import is_printable
from lsgc_cli.columns.picture_files import UnreadablePicture
from lsgc_cli.worksheet.row_content import RowContent

_MOST_CELLS = 40
_MOST_CHARACTERS = 2000
"""Of one cell."""
_SKETCH_SIDE = 28
"""The most pixels along a side of a sketch. Each takes two characters of a line."""
_SHADES = " ░▒▓█"


def printable(text: str) -> str:
    """The text on one line, without control characters, on which a terminal would act."""
    return "".join(c if is_printable(c) else "?" for c in " ".join(text.split()))


def show_row(content: RowContent, row: int) -> str:
    """Its cells, and a sketch of its pictures."""
    lines, width, paths = [], shutil.get_terminal_size().columns, content.paths(row)
    for name, text in content.cells(row, _MOST_CELLS).items():
        text = paths.get(name, text[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS))
        line = f"  {printable(name)}: {printable(text)}"
        # A path stays whole, so that it can be clicked or copied.
        lines.append(
            line if name in paths else textwrap.fill(line, width, subsequent_indent=" " * 4)
        )
    if len(content.columns) > _MOST_CELLS:
        lines.append(f"  and {len(content.columns) - _MOST_CELLS} more columns")
    for number in range(content.n_pictures(row)):
        if number == len(paths):
            lines.append(f"  {len(content.pixels)} numbers, drawn as a square:")
        try:
            lines.append(_sketch(content.picture(row, number, _SKETCH_SIDE).convert("F")))
        except UnreadablePicture:
            lines.append("  This picture cannot be read.")
    return "\n".join(lines)


def _sketch(picture: Image.Image) -> str:
    """A picture of one channel, in shaded blocks. Small ones are doubled, which reads better."""
    side = min(_SKETCH_SIDE, 2 * max(picture.size))
    values = np.asarray(ImageOps.contain(picture, (side, side), Image.Resampling.BILINEAR))
    shades = (values - values.min()) / (np.ptp(values) or 1) * (len(_SHADES) - 1)
    lines = ("".join(_SHADES[round(shade)] * 2 for shade in line) for line in shades.tolist())
    return "\n".join(f"  {line}".rstrip() for line in lines)
