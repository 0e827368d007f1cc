"""A row as the page shows it: its card of plain data, and its pictures."""

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from PIL import Image

from lsgc_cli.errors import InputError
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.sheet import Worksheet

Plain = dict[str, Any]
_CELLS = {"small": (6, 240), "large": (200, 20_000), "whole": (5000, 1_000_000)}
"""The most cells of a row that are sent, and the most characters of each."""
_LONGEST_VALUE = 500
"""In characters, for a cell in a list."""
_SIDES = {"small": (180, 240), "large": (600, 1200)}
"""The least length of a picture's short side when it is decoded, and the most of its long side
when it is sent. A JPEG file decodes much faster to a fraction of its size."""
_LEAST_JPEG = 240
_PICTURES_KEPT = 1000


class Cards:
    """Rows are numbered through all of a worksheet's tables. `content` is that of its own."""

    def __init__(self, sheet: Worksheet) -> None:
        self._sheet = sheet
        self._contents = [RowContent(sheet, table) for table in sheet.tables]
        self.content = self._contents[0]
        self.picture = lru_cache(_PICTURES_KEPT)(self._picture)

    def card(self, row: int, size: str, columns: Sequence[str] | None = None) -> Plain:
        """With `columns`, it also has their `values`."""
        table, content, position = self._place(row)
        record = self._sheet.record if table is self._sheet.table else table.record
        n_cells, length = _CELLS[size]
        cells = content.cells(position, n_cells)
        if table.lists_files:
            cells.pop("path", None)  # It is the title.
        origin = "" if table is self._sheet.table else f" of {table.path.name}"
        card = {
            "row": row,
            "title": content.title(position) + origin,
            "label": record.given[position],
            "skipped": bool(record.skipped[position]),
            "pictures": content.n_pictures(position),
            "cells": [[name, _cut(text, length)] for name, text in cells.items()],
            "more": max(0, len(content.columns) - n_cells),
        }
        if columns is not None:
            card["values"] = [_cut(content.cell(position, n), _LONGEST_VALUE) for n in columns]
        return card

    def _place(self, row: int) -> tuple[Table, RowContent, int]:
        position = row
        for table, content in zip(self._sheet.tables, self._contents, strict=True):
            if 0 <= position < len(table.cells):
                return table, content, position
            position -= len(table.cells)
        raise InputError(f"there is no row {row}")

    def _picture(self, row: int, number: int, size: str) -> tuple[bytes, str]:
        """The file's content, and its type."""
        _, content, position = self._place(row)
        if not 0 <= number < content.n_pictures(position):
            raise InputError("there is no such picture")
        (least, most), out = _SIDES[size], io.BytesIO()
        picture = content.picture(position, number, least)
        picture.thumbnail((most, most), Image.Resampling.BILINEAR)
        kind = "jpeg" if max(picture.size) >= _LEAST_JPEG else "png"
        picture.save(out, kind, quality=88)
        return out.getvalue(), f"image/{kind}"


def _cut(text: str, length: int) -> str:
    return f"{text[:length]}…" if len(text) > length else text
