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
_SIDE = 32
_SAMPLE = 200
_AT_ONCE = 64


@dataclass
class Picture(Column):
    """Pictures as pixels from 0 to 1, at a small common size, and grey if the fitted ones are.

    A value is a path that can be opened. A picture that cannot be read is encoded as NaN.
    """

    kind = "image"
    feature_kind = "pixels"

    folder: str = field(default="", metadata={"saved": False})
    """Where the paths start. The settings have it as `image_folder`."""

    def adapted(self, cells: pd.Series, hints: Hints) -> Self:
        return replace(self, folder=hints.folder)

    def suits(self, cells: pd.Series, hints: Hints) -> bool:
        paths = paths_from(hints.folder, filled_sample(cells, 10 * _SAMPLE))
        return any(map(os.path.isfile, paths))

    def parse(self, cells: pd.Series) -> Parsed:
        return super().parse(paths_from(self.folder, cells))

    def show(self, value: str) -> str:
        return os.path.basename(value)

    def fit(self, values: pd.Series) -> Self:
        # Imported here, so that a table without pictures does not wait for their decoders.
        from lsgc_cli.columns.picture_files import UnreadablePicture, common_depth, open_picture

        paths = values[values != ""]
        self._side, self._is_grey, self._depth = 1, True, common_depth(paths)
        self.has_photos = False
        for path in paths.iloc[:: 1 + len(paths) // _SAMPLE]:
            with suppress(UnreadablePicture):
                picture = open_picture(path, 2 * _SIDE, self._depth)
                self.has_photos |= min(picture.size) > _SIDE
                self._side = min(_SIDE, max(self._side, *picture.size))
                self._is_grey &= not np.ptp(np.asarray(picture.resize((16, 16))), axis=2).any()
        self.width = self._side**2 * (1 if self._is_grey else 3)
        return self

    def encode(self, values: pd.Series) -> Array:
        from lsgc_cli.columns.picture_files import read_ahead

        paths, pixels = values.tolist(), np.zeros((len(values), self.width), np.float32)

        def read(start: int) -> int:
            batch = paths[start : start + _AT_ONCE]
            for row, path in enumerate(batch, start):
                if path:
                    pixels[row] = self._pixels(path)
            return len(batch)

        with counting("reading pictures", len(paths)) as advance:
            for n_read in read_ahead(read, range(0, len(paths), _AT_ONCE)):
                advance(n_read)
        return pixels

    def describe(self) -> tuple[str, str]:
        colour = "grey" if self._is_grey else "colour"
        return f"image, as {self._side} by {self._side} {colour} pixels", ""

    def identity(self, cells: pd.Series) -> tuple[str, pd.Series]:
        return f"{self.kind}{self._depth or ''}", without_gaps(cells)

    def _pixels(self, path: str) -> Array | float:
        from lsgc_cli.columns.picture_files import UnreadablePicture, open_picture

        try:
            small = open_picture(path, 2 * _SIDE, self._depth).resize((self._side, self._side))
        except UnreadablePicture:
            return np.nan
        return np.asarray(small.convert("L") if self._is_grey else small).ravel() / 255
