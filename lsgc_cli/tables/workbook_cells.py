"""Setting one cell of an openpyxl sheet, so that its value reads back unchanged."""

import math
import re
from collections.abc import Callable
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.columns.cells import cell_text

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
"""Matches a character that XML forbids or, in the case of the carriage return, changes.

A workbook writes such a character as an escape, such as "_x001B_".
"""
_INSIDE_ESCAPE = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)")
"""Matches the place after the first underscore of a text that looks like such an escape."""
_FIRST_DAY = date(1900, 3, 1)
"""The first day that is written as a date. Spreadsheets disagree on the days before it."""
_INTEGER_LIMIT = 10**15
"""Integers from this size on are written as text, since a spreadsheet keeps only 15 digits."""


def set_cell(cell: Any, value: Any, note_loss: Callable[[str], None]) -> Any:
    """Set an openpyxl cell to a value, and return the cell.

    Text stays text, even if it looks like a formula. A value that a cell cannot hold exactly
    becomes text, and `note_loss` is called with a phrase that says so.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        value = float(value)
    if isinstance(value, str):
        _set_text(cell, value, note_loss)
    elif pd.isna(value) is True:
        cell.value = None
    elif isinstance(value, float) and math.isfinite(value):
        cell.value = repr(value).removesuffix(".0")  # openpyxl would cut a float to 16 digits.
        cell.data_type = "n"
    elif _fits_in_cell(value):
        cell.value = value
    else:
        note_loss("values that a sheet cannot hold exactly become text")
        _set_text(cell, cell_text(value), note_loss)
    return cell


def has_styled_runs(value: Any) -> bool:
    """Return whether a cell's value is rich text in which some run has a font of its own."""
    return isinstance(value, list) and not all(isinstance(run, str) for run in value)


def without_blank_runs(text: Any) -> Any:
    """Return rich text in which each run of nothing but spaces has joined a neighbouring run.

    openpyxl would save such a run without the mark that makes a spreadsheet keep its spaces.
    """
    from openpyxl.cell.rich_text import CellRichText, TextBlock

    fonts: list[Any] = []
    pieces: list[str] = []
    for run in text:
        font = getattr(run, "font", None)
        if pieces and not str(run).strip():
            pieces[-1] += str(run)
        elif pieces and not pieces[-1].strip():  # The text starts with a blank run.
            fonts[-1] = font
            pieces[-1] += str(run)
        else:
            fonts.append(font)
            pieces.append(str(run))
    runs = zip(fonts, pieces, strict=True)
    return CellRichText([piece if font is None else TextBlock(font, piece) for font, piece in runs])


def _fits_in_cell(value: Any) -> bool:
    """Return whether a value is an integer, a date, a time or a duration that a cell keeps exactly.

    A cell has no time zone, and nothing finer than a millisecond.
    """
    if isinstance(value, int):
        return abs(value) < _INTEGER_LIMIT
    if not isinstance(value, date | time | timedelta) or getattr(value, "tzinfo", None):
        return False
    if isinstance(value, date) and date(value.year, value.month, value.day) < _FIRST_DAY:
        return False
    if isinstance(value, timedelta):
        microseconds, nanoseconds = value.microseconds, getattr(value, "nanoseconds", 0)
    else:
        microseconds = getattr(value, "microsecond", 0)
        nanoseconds = getattr(value, "nanosecond", 0)
    return microseconds % 1000 == 0 and nanoseconds == 0


def _set_text(cell: Any, text: str, note_loss: Callable[[str], None]) -> None:
    """Set a cell to text, with escapes for the characters that XML cannot hold."""
    from openpyxl.cell.rich_text import CellRichText

    # Escapes are read within a run of rich text, so text that only looks like one is cut in two.
    runs = _INSIDE_ESCAPE.split(text)
    if _NOT_IN_XML.search(text):
        note_loss(
            "control characters are written as _x000D_ is, which Excel reads and openpyxl does not"
        )
        runs = [_NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", run) for run in runs]
    cell.value = CellRichText(runs) if len(runs) > 1 else runs[0]
    cell.data_type = "s"
