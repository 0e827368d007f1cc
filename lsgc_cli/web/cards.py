"""Turning a row into what the page shows of it: a card of JSON data, and its pictures."""

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from PIL import Image

from lsgc_cli.errors import InputError
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.sheet import Worksheet

Json = dict[str, Any]
"""An object that is sent to the page as JSON."""

# These bound the size of replies and of the cache. They were set by judgement, and not tuned.
_CELL_LIMITS = {"small": (6, 240), "large": (200, 20_000), "whole": (5000, 1_000_000)}
"""For each size of card, the most cells that are sent and the most characters of each cell."""
_LONGEST_VALUE = 500
"""The most characters of a cell that is shown in a list of rows."""
_PICTURE_SIDES = {"small": (180, 240), "large": (600, 1200)}
"""Two lengths in pixels for each size of picture.

A JPEG file decodes much faster at a fraction of its size, so it is decoded with a short side of at
least the first length. The picture is then shrunk until its long side is at most the second.
"""
_MIN_JPEG_SIDE = 240
"""A picture whose long side has at least this many pixels is sent as JPEG, and others as PNG."""
_JPEG_QUALITY = 88
"""The quality of the JPEG files that are sent, on Pillow's scale."""
_CACHED_PICTURES = 1000
"""The number of encoded pictures that are kept in memory."""


class Cards:
    """Makes the cards and pictures of a worksheet's rows.

    Rows are numbered through all of the worksheet's tables: first its own, and then those that it
    learns from.

    Attributes
    ----------
    content : RowContent
        The content of the worksheet's own table.
    picture : callable
        The cached form of `_encode_picture`.
    """

    def __init__(self, sheet: Worksheet) -> None:
        self._sheet = sheet
        self._contents = [RowContent(sheet, table) for table in sheet.tables]
        self.content = self._contents[0]
        self.picture = lru_cache(_CACHED_PICTURES)(self._encode_picture)

    def card(self, row: int, size: str, columns: Sequence[str] | None = None) -> Json:
        """Return a row's card, which never tells of a guess.

        `size` is "small", "large" or "whole". In the card, `cells` has pairs of a column's name and
        its text, `more` counts the columns that did not fit, and `pictures` counts the pictures.
        If `columns` are given, `values` has the text of each, for a list of rows.
        """
        table, content, position = self._locate(row)
        is_own_table = table is self._sheet.table
        record = self._sheet.record if is_own_table else table.record
        most_cells, most_characters = _CELL_LIMITS[size]
        cells = content.cells(position, most_cells)
        if table.lists_files:
            cells.pop("path", None)  # The path is already the title.
        origin = "" if is_own_table else f" of {table.path.name}"
        card = {
            "row": row,
            "title": content.title(position) + origin,
            "label": record.given[position],
            "skipped": bool(record.skipped[position]),
            "pictures": content.n_pictures(position),
            "cells": [[name, _truncate(text, most_characters)] for name, text in cells.items()],
            "more": max(0, len(content.columns) - most_cells),
        }
        if columns is not None:
            card["values"] = [
                _truncate(content.cell(position, name), _LONGEST_VALUE) for name in columns
            ]
        return card

    def _locate(self, row: int) -> tuple[Table, RowContent, int]:
        """Return the table that holds a row, that table's content, and the row's position in it."""
        position = row
        for table, content in zip(self._sheet.tables, self._contents, strict=True):
            if 0 <= position < len(table.cells):
                return table, content, position
            position -= len(table.cells)
        raise InputError(f"there is no row {row}")

    def _encode_picture(self, row: int, number: int, size: str) -> tuple[bytes, str]:
        """Return one of a row's pictures as the bytes of a file, and their MIME type.

        `number` counts the row's pictures from 0, and `size` is "small" or "large".
        """
        _, content, position = self._locate(row)
        if not 0 <= number < content.n_pictures(position):
            raise InputError("there is no such picture")
        least_side, most_side = _PICTURE_SIDES[size]
        picture = content.picture(position, number, least_side)
        picture.thumbnail((most_side, most_side), Image.Resampling.BILINEAR)
        file_format = "jpeg" if max(picture.size) >= _MIN_JPEG_SIDE else "png"
        buffer = io.BytesIO()
        picture.save(buffer, file_format, quality=_JPEG_QUALITY)
        return buffer.getvalue(), f"image/{file_format}"


def _truncate(text: str, length: int) -> str:
    return f"{text[:length]}…" if len(text) > length else text
