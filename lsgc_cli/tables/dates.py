"""Dates and times of day that were written as text."""

import warnings
from datetime import date, datetime, timedelta
from typing import Literal

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import MEASUREMENT_GAPS, cell_error, without_gaps

DateOrder = Literal["day-first", "month-first"]

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(\d\d\d\d|\d\d)"
_YEAR_FIRST = r"\d\d\d\d([-/.]\d\d?[-/.]\d\d?|-(0[1-9]|1[0-2]))"
_YEAR_LAST = rf"\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\.\d\d?\.\d\d\d\d|\d\d\.\d\d\.\d\d"
_IN_WORDS = rf"([a-z]+, )?((\d\d?(st|nd|rd|th)?[- .]*)?{_MONTH}|{_MONTH} \d\d?[a-z]*),?[- ]{_YEAR}"
_TIME = r"([01]?\d|2[0-3]):\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)?"
_DATE = rf"(({_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS})((t|,? +){_TIME})?|{_TIME})"
_SAMPLE = 1000
_NO_DURATION = np.timedelta64("NaT", "us")
_DAY_ZERO, _SERIALS = datetime(1899, 12, 30), (3_654, 73_051)
"""Spreadsheets count days from this one. Those of 1910 to 2099 are taken for dates."""


def with_serials_as_dates(column: pd.Series) -> pd.Series:
    """A workbook's column of dates, of which some have lost their format and show as numbers."""
    if column.dtype != object or not any(isinstance(cell, date) for cell in column):
        return column
    numbers = [cell for cell in column if isinstance(cell, float)]
    if not numbers or not _SERIALS[0] <= min(numbers) <= max(numbers) < _SERIALS[1]:
        return column
    cells = [_DAY_ZERO + timedelta(cell) if isinstance(cell, float) else cell for cell in column]
    return pd.Series(cells, column.index, object, column.name)


def holds_dates(column: pd.Series) -> bool:
    text = without_gaps(column, MEASUREMENT_GAPS)
    sample = text[text != ""].iloc[:_SAMPLE]
    return bool(sample.str.lower().str.fullmatch(_DATE).sum() > 0.8 * len(sample))


def date_order(column: pd.Series) -> DateOrder:
    """Whether day or month comes first in dates like 03/04/2024, which one past 12 must show."""
    text = without_gaps(column, MEASUREMENT_GAPS)
    text = text[text.str.match(f"({_YEAR_LAST})")]
    over_twelve = r"(1[3-9]|[23]\d)[-/.]"
    month_first = text.str.match(rf"\d\d?[-/.]{over_twelve}").any()
    # Nobody writes the month first with points.
    if text.str.match(over_twelve).any() or (not month_first and text.str.match(r"\d+\.").all()):
        return "day-first"
    if not month_first:
        remedy = "give --dates day-first or --dates month-first"
        raise cell_error(text, text != "", f"may start with the day or the month; {remedy}")
    return "month-first"


def to_days(column: pd.Series, order: DateOrder) -> Array:
    """Days since 1970, with NaN for a gap. A time without a date counts as on that first day."""
    if column.dtype.kind == "m":  # Durations.
        return column.to_numpy("timedelta64[us]", na_value=_NO_DURATION) / np.timedelta64(1, "D")
    if column.dtype.kind == "M":
        return _days(pd.to_datetime(column, utc=True))
    text = without_gaps(column, MEASUREMENT_GAPS)
    index, distinct = pd.factorize(text.str.replace(r"^(\d\d?:)", r"1970-01-01 \1", regex=True))
    days, day_first = np.full(len(distinct), np.nan), order == "day-first"
    with warnings.catch_warnings(action="ignore"):
        usual = guess_datetime_format(distinct[-1], day_first and not distinct[-1][:4].isdigit())
        # The last takes any spelling, but is a hundred times slower.
        for spelling in ("ISO8601", usual or "ISO8601", "mixed"):
            left = np.isnan(days) & np.asarray(distinct.str.lower().str.fullmatch(_DATE), bool)
            days[left] = _days(
                pd.to_datetime(
                    distinct[left], format=spelling, dayfirst=day_first, utc=True, errors="coerce"
                )
            )
    if (faulty := np.isnan(days[index]) & (text != "")).any():
        remedy = "correct it, or name the column with --ignore or --category"
        raise cell_error(text, faulty, f"is not a date; {remedy}")
    return days[index]


def _days(moments: pd.Series | pd.Index) -> Array:
    stamps = pd.DatetimeIndex(moments).tz_localize(None).to_numpy("datetime64[ms]")
    return (stamps - np.datetime64(0, "ms")) / np.timedelta64(1, "D")
