"""Columns that hold the paths of pictures."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column, Hints, Parsed
from lsgc_cli.columns.cells import filled_sample, paths_from, without_gaps
from lsgc_cli.progress import counting

PICTURE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".heic", ".heif", ".avif", ".jp2", ".pbm", ".pgm", ".ppm", ".pnm"),
)
"""The endings, in lower case, of the names of files that are taken for pictures."""
_SIDE = 32
"""The largest width and height, in pixels, of an encoded picture."""
_SAMPLE = 200
"""The most pictures that `fit` opens to choose the size, and between grey and colour."""
_BATCH_SIZE = 64
"""The number of pictures that a thread reads in one task."""


@dataclass
class Picture(Column):
    """A column of pictures, encoded as pixels from 0 to 1 at a small common size.

    The pixels are grey if the pictures that `fit` saw are. A value is a path that can be opened. A
    gap is encoded as zeros, and a picture that cannot be read as NaN.
    """

    kind = "image"
    feature_kind = "pixels"

    folder: str = field(default="", metadata={"saved": False})
    """The folder that the cells are relative to. The settings have it as `image_folder`."""

    def adapted(self, cells: pd.Series, hints: Hints) -> Self:
        return replace(self, folder=hints.folder)

    def suits(self, cells: pd.Series, hints: Hints) -> bool:
        """Return whether any cell in a sample names a file that exists."""
        paths = paths_from(hints.folder, filled_sample(cells, 10 * _SAMPLE))
        return any(map(os.path.isfile, paths))

    def parse(self, cells: pd.Series) -> Parsed:
        return super().parse(paths_from(self.folder, cells))

    def show(self, value: str) -> str:
        return os.path.basename(value)

    def fit(self, values: pd.Series) -> Self:
        """Choose the common size, grey or colour, and the scale for pictures of over 8 bits.

        This also sets `has_photos`, which says whether any picture of the sample is larger than
        `_SIDE` in both directions.
        """
        # Imported here, so that a table without pictures does not wait for their decoders.
        from lsgc_cli.columns.picture_files import UnreadablePicture, common_depth, open_picture

        paths = values[values != ""]
        self._depth = common_depth(paths)
        self._side = 1
        self._is_grey = True
        self.has_photos = False
        for path in paths.iloc[:: 1 + len(paths) // _SAMPLE]:
            with suppress(UnreadablePicture):
                picture = open_picture(path, 2 * _SIDE, self._depth)
                self.has_photos |= min(picture.size) > _SIDE
                self._side = min(_SIDE, max(self._side, *picture.size))
                thumbnail = np.asarray(picture.resize((16, 16)))
                if np.ptp(thumbnail, axis=2).any():  # The red, green and blue of a pixel differ.
                    self._is_grey = False
        self.width = self._side**2 * (1 if self._is_grey else 3)
        return self

    def encode(self, values: pd.Series) -> Array:
        """Read the pictures on several threads, and return float32 of shape (rows, width)."""
        from lsgc_cli.columns.picture_files import read_ahead

        paths = values.tolist()
        pixels = np.zeros((len(values), self.width), np.float32)

        def read_batch(start: int) -> int:
            batch = paths[start : start + _BATCH_SIZE]
            for row, path in enumerate(batch, start):
                if path:
                    pixels[row] = self._pixels(path)
            return len(batch)

        with counting("reading pictures", len(paths)) as advance:
            for n_read in read_ahead(read_batch, range(0, len(paths), _BATCH_SIZE)):
                advance(n_read)
        return pixels

    def describe(self) -> tuple[str, str]:
        colour = "grey" if self._is_grey else "colour"
        return f"image, as {self._side} by {self._side} {colour} pixels", ""

    def identity(self, cells: pd.Series) -> tuple[str, pd.Series]:
        return f"{self.kind}{self._depth or ''}", without_gaps(cells)

    def _pixels(self, path: str) -> Array | float:
        """Return the features of one picture, or a single NaN if it cannot be read."""
        from lsgc_cli.columns.picture_files import UnreadablePicture, open_picture

        try:
            small = open_picture(path, 2 * _SIDE, self._depth).resize((self._side, self._side))
        except UnreadablePicture:
            return np.nan
        return np.asarray(small.convert("L") if self._is_grey else small).ravel() / 255
