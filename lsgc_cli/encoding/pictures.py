"""Picture files, opened upright and in colour whatever their mode."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from lsgc_cli.errors import InputError

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm")
MAX_PIXELS = 120_000_000
"""In one picture. Decoding takes up to four bytes a pixel."""


def open_picture(path: str, side: int) -> Image.Image:
    """The picture in RGB, on white. A large JPEG may be shrunk, though not below `side` pixels."""
    too_large = InputError(f"{path}: over the limit of {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as stored:
            if stored.width * stored.height > MAX_PIXELS:
                raise too_large
            stored.draft(None, (side, side))
            return _in_colour(ImageOps.exif_transpose(stored))
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = "it is damaged, or no picture" if Path(path).is_file() else "no such file"
        raise InputError(f"{path}: the picture cannot be read: {cause}") from error


def _in_colour(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        # Pillow would clip deep greys at 255. The range in use is all that tells their depth.
        values = np.nan_to_num(np.asarray(picture, np.float32))
        white = next((top for top in (1, 255, 4095, 65535) if values.max() <= top), values.max())
        picture = Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return picture.convert("RGB")
