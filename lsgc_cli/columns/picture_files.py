"""Picture files, opened upright and in colour whatever their mode."""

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
"""The values that count as black and as white in pictures of more than 8 bits."""

MAX_PIXELS = 120_000_000
"""In one picture. Decoding takes up to four bytes a pixel."""
_MAYBE_DEEP = (".png", ".tif", ".tiff", ".jp2", ".pgm", ".pnm")
_MOST_THREADS = 8

# Pillow warns below our limit, and of odd metadata. A filter cannot be set for one thread alone.
warnings.filterwarnings("ignore", module=r"PIL\.")
register_heif_opener()


class UnreadablePicture(InputError):
    """A picture's file is absent, damaged or no picture."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        cause = "it is damaged, or no picture" if Path(self.path).is_file() else "no such file"
        return f"{self.path}: the picture cannot be read: {cause}"


def open_picture(path: str, side: int, depth: Depth | None = None) -> Image.Image:
    """The picture in RGB, on white. A large JPEG may be shrunk, though not below `side` pixels.

    A deep picture is shown on the scale `depth`, or else on one of its own.
    """
    with _opened(path) as stored:
        stored.draft(None, (side, side))
        picture = ImageOps.exif_transpose(stored)
        if _is_deep(picture):  # Pillow would clip its values at 255.
            values = _values(picture)
            black, white = depth or _scale(values.min(), values.max())
            greys = (values - black) * (255 / (white - black))
            picture = Image.fromarray(greys.clip(0, 255).round().astype(np.uint8))
        if picture.has_transparency_data:
            paper = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(paper, picture.convert("RGBA"))
        return picture.convert("RGB")


def common_depth(paths: Iterable[str]) -> Depth | None:
    """One scale for all the deep pictures among these, or None if there is none."""
    ends = []
    for path in filter(lambda path: path.lower().endswith(_MAYBE_DEEP), paths):
        with suppress(UnreadablePicture), _opened(path) as picture:
            if _is_deep(picture):
                values = _values(picture)
                ends += [values.min(), values.max()]
    return _scale(min(ends), max(ends)) if ends else None


def is_deep(path: str) -> bool:
    with _opened(path) as picture:
        return _is_deep(picture)


def read_ahead(read: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
    """Like `map`, on threads that keep a few items ahead of the caller."""
    n_threads = min(cpu_count(), _MOST_THREADS)
    return map_ahead(read, items, ThreadPoolExecutor(n_threads), n_threads + 1)


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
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


def _values(picture: Image.Image) -> Array:
    return np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)


def _scale(least: float, greatest: float) -> Depth:
    """The ends are rounded out to whole bits, so that a few more pictures seldom move them."""

    def end(value: float) -> float:
        if value > 1:
            return 2.0 ** math.ceil(math.log2(value + 1)) - 1
        return 2.0 ** math.ceil(math.log2(value)) if value > 0 else 0.0

    black, white = -end(-float(least)), end(float(greatest))
    return black, white if white > black else 1.0
