"""Showing a row of a user's table as text in the terminal."""

import shutil
import textwrap

import numpy as np
from PIL import Image, ImageOps

from lsgc_cli.columns.cells import is_printable
from lsgc_cli.columns.picture_files import UnreadablePicture
from lsgc_cli.worksheet.row_content import RowContent

# These two keep a row from flooding the terminal. They were set by judgement.
_MAX_CELLS = 40
"""The most cells of a row that are shown."""
_MAX_CHARACTERS = 2000
"""The most characters of one cell that are shown."""

_SKETCH_SIDE = 28
"""The most pixels along a side of a sketch. At two characters a pixel, it fits in 80 columns."""
_SHADES = " ░▒▓█"
"""The characters for a sketch's pixels, from the lowest value to the highest."""


def printable(text: str) -> str:
    """Return the text on one line, with "?" for control characters, which a terminal would obey."""
    one_line = " ".join(text.split())
    return "".join(character if is_printable(character) else "?" for character in one_line)


def format_row(content: RowContent, row: int) -> str:
    """Return a row's cells, wrapped to the terminal's width, and a sketch of each picture."""
    width = shutil.get_terminal_size().columns
    paths = content.paths(row)
    lines = []
    for name, text in content.cells(row, _MAX_CELLS).items():
        if name in paths:
            # A path is neither cut nor wrapped, so that it can be clicked or copied.
            lines.append(f"  {printable(name)}: {printable(paths[name])}")
            continue
        if len(text) > _MAX_CHARACTERS:
            text = text[:_MAX_CHARACTERS] + "…"
        line = f"  {printable(name)}: {printable(text)}"
        lines.append(textwrap.fill(line, width, subsequent_indent=" " * 4))
    if len(content.columns) > _MAX_CELLS:
        lines.append(f"  and {len(content.columns) - _MAX_CELLS} more columns")
    for number in range(content.n_pictures(row)):
        if number == len(paths):  # After the files comes the picture that numeric columns form.
            lines.append(f"  {len(content.pixels)} numbers, drawn as a square:")
        try:
            lines.append(_sketch(content.picture(row, number, _SKETCH_SIDE).convert("F")))
        except UnreadablePicture:
            lines.append("  This picture cannot be read.")
    return "\n".join(lines)


def _sketch(picture: Image.Image) -> str:
    """Return a picture of one channel as lines of shaded blocks.

    A small picture is enlarged up to twofold, which makes it easier to read.
    """
    side = min(_SKETCH_SIDE, 2 * max(picture.size))
    values = np.asarray(ImageOps.contain(picture, (side, side), Image.Resampling.BILINEAR))
    shades = (values - values.min()) / (np.ptp(values) or 1) * (len(_SHADES) - 1)
    lines = []
    for line_shades in shades.tolist():
        # A character is about half as wide as it is high, so two make a square pixel.
        blocks = "".join(_SHADES[round(shade)] * 2 for shade in line_shades)
        lines.append(f"  {blocks}".rstrip())
    return "\n".join(lines)
