"""Opening picture files upright and in RGB, whatever their mode.

A picture is *deep* if it has more than 8 bits per pixel in one channel, as scientific images do.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
from joblib import cpu_count
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError, is_out_of_memory
from lsgc_cli.threads import map_ahead

Item = TypeVar("Item")
T = TypeVar("T")
Depth = tuple[float, float]
"""The pixel values that count as black and as white in deep pictures."""

MAX_PIXELS = 120_000_000
"""The most pixels in one picture. It bounds the memory, as decoding takes up to 4 bytes a pixel."""
_DEEP_SUFFIXES = (".png", ".tif", ".tiff", ".jp2", ".pgm", ".pnm")
"""The suffixes of the formats that can hold deep pictures."""
_MAX_THREADS = 8
"""The most threads that decode pictures at once."""

# Pillow warns of large pictures that are within our limit, and of odd metadata. The filter is
# global because a filter cannot be set for one thread alone.
warnings.filterwarnings("ignore", module=r"PIL\.")
register_heif_opener()


class UnreadablePicture(InputError):
    """The error for a file that is absent, damaged or not a picture."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        cause = "it is damaged, or no picture" if Path(self.path).is_file() else "no such file"
        return f"{self.path}: the picture cannot be read: {cause}"


def open_picture(path: str, side: int, depth: Depth | None = None) -> Image.Image:
    """Return the picture upright and in RGB, with white behind any transparent parts.

    A large JPEG may be decoded at a smaller size, though not below `side` pixels. A deep picture is
    mapped to 8 bits by `depth` or, without that, by the range of its own values.
    """
    with _opened(path) as stored:
        stored.draft(None, (side, side))
        picture = ImageOps.exif_transpose(stored)
        if _is_deep(picture):  # Pillow would clip its values at 255.
            values = _pixel_values(picture)
            black, white = depth or _depth_for_range(values.min(), values.max())
            greys = (values - black) * (255 / (white - black))
            picture = Image.fromarray(greys.clip(0, 255).round().astype(np.uint8))
        if picture.has_transparency_data:
            background = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(background, picture.convert("RGBA"))
        return picture.convert("RGB")


def common_depth(paths: Iterable[str]) -> Depth | None:
    """Return one depth that covers all the deep pictures among these, or None if none is deep."""
    extremes = []
    for path in paths:
        if not path.lower().endswith(_DEEP_SUFFIXES):
            continue
        with suppress(UnreadablePicture), _opened(path) as picture:
            if _is_deep(picture):
                values = _pixel_values(picture)
                extremes += [values.min(), values.max()]
    return _depth_for_range(min(extremes), max(extremes)) if extremes else None


def is_deep(path: str) -> bool:
    """Return whether the file holds a deep picture, without decoding its pixels."""
    with _opened(path) as picture:
        return _is_deep(picture)


def read_ahead(read: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
    """Return `map(read, items)`, computed on threads that keep a few items ahead of the caller."""
    n_threads = min(cpu_count(), _MAX_THREADS)
    return map_ahead(read, items, ThreadPoolExecutor(n_threads), n_threads + 1)


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    """Open a picture within the size limit, and turn Pillow's errors into `UnreadablePicture`."""
    too_large = InputError(f"{path}: over the limit of {MAX_PIXELS:,} pixels")
    try:
        with Image.open(path) as stored:
            if stored.width * stored.height > MAX_PIXELS:
                raise too_large
            yield stored
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, EOFError, RuntimeError, SyntaxError, ValueError) as error:
        if is_out_of_memory(error):
            raise
        raise UnreadablePicture(path) from error


def _is_deep(picture: Image.Image) -> bool:
    return picture.mode.startswith(("I", "F"))


def _pixel_values(picture: Image.Image) -> Array:
    """Return a deep picture's pixels as float32, with 0 in place of NaN and infinities."""
    return np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)


def _depth_for_range(least: float, greatest: float) -> Depth:
    """Return the black and the white for pixel values in this range.

    Both are rounded outwards to whole bits, so that a few more pictures seldom move them. For
    example, values from 12 to 3000 give (0, 4095).
    """

    def round_up(value: float) -> float:
        if value > 1:
            return 2.0 ** math.ceil(math.log2(value + 1)) - 1
        return 2.0 ** math.ceil(math.log2(value)) if value > 0 else 0.0

    black = -round_up(-float(least))
    white = round_up(float(greatest))
    return (black, white) if white > black else (black, 1.0)
