"""Columns of dates, times of day and durations.

Spreadsheets store a date as a *serial*, which is a count of days: 45322 is 31 January 2024.
"""

import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import DateOrder, Hints, Measurement, Parsed, prevailing_convention
from lsgc_cli.columns.cells import (
    MEASUREMENT_GAPS,
    TEXT,
    as_arrow,
    filled_sample,
    holds,
    without_gaps,
)

_YEAR_LAST = (
    r"(\d\d?[-/]\d\d?[-/]\d\d(\d\d)?"  # 3/4/24 or 03-04-2024
    r"|\d\d?\.\d\d?\.\d{4}"  # 3.4.2024
    r"|\d\d\.\d\d\.\d\d)"  # 03.04.24, but not a version number such as 3.4.24
    r"($|[^\d./-])"  # The date ends here, though a time may follow.
)
"""Matches a date that starts with the day and the month, in either order."""
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
"""Matches the first three letters of an English month."""
_DATE_START = (
    r"(?i)^(\d{4}([-/.]\d\d?[-/.]\d|-\d\d$)"  # 2024-03-04 or 2024-03
    rf"|{_YEAR_LAST}"
    rf"|.{{0,18}}({_MONTH})[a-z]*\b.*\d\d)"  # Monday, 4 March 2024
)
"""Matches a cell that looks like a date. pandas alone would also accept "10-14" or "1.2.3"."""
_STABLE_FORM = r"[\d/.-]{6,10}([T ][\d:.]+( [AP]M|Z|[-+][\d:]+)?)?"
"""Matches a date in digits with an optional time, which every release has read the same way.

Examples are "2024-03-04T10:30+01:00" and "3/4/2024 9:30 AM".
"""
_OVER_TWELVE = r"(1[3-9]|[23]\d)[-/.]"
"""Matches a part of a date, such as "25/", that is too large to be a month."""
_DOTTED = r"\d+\."
"""Matches the start of a date with points, such as "03.04.2024", which by custom has the day first.
"""
_REWRITES = {
    # A time alone: "09:30" becomes "1970-01-01 09:30".
    r"^(\d\d?:\d\d)": r"1970-01-01 \1",
    # A camera's date: "2024:03:04" becomes "2024-03-04".
    r"^(\d{4}):(\d\d):": r"\1-\2-",
    # "20240304" becomes "2024-03-04".
    r"^((?:19|20)\d\d)(\d\d)(\d\d)$": r"\1-\2-\3",
    # A spreadsheet's month: "Dec-21" becomes "1-Dec-21".
    rf"(?i)^({_MONTH})-(\d\d)$": r"1-\1-\2",
    # "09:30 EST" becomes "09:30". The names of zones are ambiguous, and pandas gives GMT+1 the
    # opposite sign.
    r"(:\d\d(?: [AP]M)?) (?:UTC|GMT|MSK|[A-Z]{1,2}[SDE]T)\b": r"\1",
}
"""Patterns and their replacements, for the forms that pandas would refuse or misread."""
_MAX_LENGTH = 60
"""The most characters in a date. A longer cell is a text that mentions a date."""
_SAMPLE = 300
"""The number of cells that are tested to tell whether a column holds dates."""
_FORMAT_SAMPLE = 10
"""The number of cells from which the column's strptime format is guessed."""
_MIN_DATE_SHARE = 0.8
"""A column holds dates if over this share of its filled cells do."""
_NO_DURATION = np.timedelta64("NaT", "us")
"""The gap in a column of durations."""
_DAY_ZERO = datetime(1899, 12, 30)
"""The day from which spreadsheets count their serials."""
_SERIALS = (3_654, 73_051)
"""The range of the numbers that are taken for serials, which spans the years 1910 to 2099."""


@dataclass
class Date(Measurement):
    """A column of moments, whose values are days since 1970.

    A time without a date counts as on 1 January 1970, and a duration is its length in days.
    """

    kind = "date"

    order: DateOrder | None = None
    """How to read "03/04/2024". With None, such an ambiguous cell does not fit."""
    spelling: str | None = field(default=None, metadata={"saved": False})
    """The strptime format of most cells. Others are read too, but a hundred times slower."""
    is_named: bool = field(default=False, metadata={"saved": False})
    """Whether the user has named the column as dates, so that pandas may try any form of cell."""

    @classmethod
    def recognises(cls, cells: pd.Series) -> bool:
        """Return whether most filled cells look like dates, and parse in one order or the other."""
        if cells.dtype.kind in "Mm":
            return True
        sample = filled_sample(cells, _SAMPLE, MEASUREMENT_GAPS)
        if holds(cells, date):
            sample = _with_serials_as_dates(sample)
        # Whole numbers such as 20240131 are dates only if the user says so.
        text = without_gaps(sample).str.replace(r"^\d+$", "number", regex=True)
        if np.sum(_looks_like_date(_rewritten(text))) <= _MIN_DATE_SHARE * len(text):
            return False
        misfits = cls("day-first").parse(text).misfits & cls("month-first").parse(text).misfits
        return bool(np.mean(~misfits) > _MIN_DATE_SHARE)

    def adapted(self, cells: pd.Series, hints: Hints) -> Self:
        """Return this column with the order of day and month, and the format, of these cells."""
        if cells.dtype.kind in "Mm":
            return replace(self, order=hints.dates or self.order)
        order = hints.dates or prevailing_convention(_order_votes(cells), self.order)
        column = replace(self, order=order, spelling=None, is_named=cells.name in hints.kinds)
        return replace(column, spelling=column._commonest_format(cells))

    def suits(self, cells: pd.Series, hints: Hints) -> bool:
        """Return whether at least half of a sample still parses as dates, in whichever order."""
        sample = filled_sample(cells, _SAMPLE, MEASUREMENT_GAPS)
        column = self.adapted(sample, hints)
        column.order = column.order or "day-first"
        return bool(2 * column.parse(sample).misfits.sum() <= len(sample))

    def parse(self, cells: pd.Series) -> Parsed:
        misfits = np.zeros(len(cells), bool)
        if cells.dtype.kind == "m":
            days = cells.to_numpy("timedelta64[us]", na_value=_NO_DURATION) / np.timedelta64(1, "D")
        elif cells.dtype.kind == "M":
            days = _days_since_1970(pd.to_datetime(cells, utc=True))
        else:
            days = _parse_iso(cells)
        if days is None:
            text = without_gaps(_with_serials_as_dates(cells), MEASUREMENT_GAPS)
            index, distinct = pd.factorize(text)
            days = self._parse_text(_rewritten(pd.Series(distinct, dtype=TEXT)))[index]
            misfits = np.isnan(days) & (text != "").to_numpy(bool)
        return Parsed(pd.Series(days, cells.index, name=cells.name), misfits)

    def problem(self, cell: Any) -> str:
        votes = _order_votes(pd.Series([cell]))
        if self.order is None and votes[None]:
            remedy = "give --dates day-first or --dates month-first, which is `dates` in Python"
            return f"may start with the day or the month; {remedy}"
        has_other_order = any(n for order, n in votes.items() if order not in (self.order, None))
        if self.order and has_other_order:
            return f"is not {self.order}, as the column's dates are; correct it, or see --dates"
        return "is not a date; correct it, or name the column with --ignore or --category"

    def show(self, value: float) -> str:
        """Return a value as a date such as "2024-03-04" or, if it is under a day, as "09:30"."""
        moment = np.datetime64(round(value * 24 * 60), "m")
        if 0 <= value < 1:
            return str(moment)[-len("00:00") :]
        return str(moment.astype("M8[D]"))

    def identity(self, cells: pd.Series) -> tuple[str, pd.Series]:
        """Identify the cells by their text if all have a stable form, and otherwise by value.

        Using the text keeps stored results valid for the dates that every release read alike.
        """
        cells = _with_serials_as_dates(cells)
        text = without_gaps(cells, MEASUREMENT_GAPS)
        are_stable = (text.str.fullmatch(_STABLE_FORM) | (text == "")).all()
        return super().identity(cells if are_stable else self.parse(cells).values)

    def _commonest_format(self, cells: pd.Series) -> str | None:
        """Return the commonest strptime format in a sample of the cells, if pandas finds any."""
        sample = filled_sample(cells, _FORMAT_SAMPLE, MEASUREMENT_GAPS)
        sample = _rewritten(without_gaps(sample[~self.parse(sample).misfits]))
        formats: Counter[str] = Counter()
        with warnings.catch_warnings(action="ignore"):
            for text in sample:
                starts_with_day = self.order == "day-first" and not text[:4].isdigit()
                if date_format := guess_datetime_format(text, starts_with_day):
                    formats[date_format] += 1
        return formats.most_common(1)[0][0] if formats else None

    def _parse_text(self, text: pd.Series) -> Array:
        """Return days since 1970, with NaN for a cell that is no date or has an ambiguous order."""
        days = self._parse_usual_forms(text)
        # A serial that was saved as text has five digits, and perhaps a fraction: "45322.5".
        serials = text.where(text.str.fullmatch(r"\d{5}(\.\d+)?")).astype("Float64")
        is_serial = serials.between(*_SERIALS).to_numpy(bool, na_value=False)
        days[is_serial] = serials[is_serial] - (datetime(1970, 1, 1) - _DAY_ZERO).days
        if self.is_named:
            rows = np.isnan(days) & ~_looks_like_date(text)
            days[rows] = self._parse_other_forms(text[rows])
        return days

    def _parse_usual_forms(self, text: pd.Series) -> Array:
        """Return days since 1970 for the cells that look like dates, and NaN for the others."""
        is_readable, is_day_first = self._resolve_orders(text)
        days = np.full(len(text), np.nan)
        # Each format is tried on the cells that remain. The last is the slowest by far.
        formats = ["ISO8601", self.spelling, "mixed"] if self.spelling else ["ISO8601", "mixed"]
        with warnings.catch_warnings(action="ignore"):
            for date_format in formats:
                for dayfirst in (False, True):
                    rows = is_readable & np.isnan(days) & (is_day_first == dayfirst)
                    moments = pd.to_datetime(
                        text[rows], format=date_format, dayfirst=dayfirst, utc=True, errors="coerce"
                    )
                    days[rows] = _days_since_1970(moments)
        return days

    def _resolve_orders(self, text: pd.Series) -> tuple[Array, Array]:
        """Return masks of the dates that this column can read, and of those to read day first.

        A column with an order cannot read a date in the other order. A column without one cannot
        read an ambiguous date.
        """
        is_date = _looks_like_date(text)
        year_last, day_first, month_first = _order_masks(text)
        if self.order is None:
            day_first |= year_last & ~month_first & text.str.match(_DOTTED).to_numpy(bool)
            return is_date & (~year_last | day_first | month_first), day_first
        if self.order == "day-first":
            return is_date & ~month_first, year_last
        return is_date & ~day_first, np.zeros(len(text), bool)

    def _parse_other_forms(self, text: pd.Series) -> Array:
        """Return days since 1970 for cells in any form that pandas reads, such as "2024Q1".

        A cell needs four digits in a row, as a whole year has. Any other cell gets NaN.
        """
        text = text.where(text.str.contains(r"\d{4}") & (text.str.len() <= _MAX_LENGTH), "")
        read = partial(pd.to_datetime, text, format="mixed", utc=True, errors="coerce")
        with warnings.catch_warnings(action="ignore"):
            month_first = _days_since_1970(read(dayfirst=False))
            day_first = _days_since_1970(read(dayfirst=True))
        if self.order == "month-first":
            return month_first
        starts_with_year = text.str.match(r"\d{4}").to_numpy(bool)
        is_ambiguous = (month_first != day_first) & ~starts_with_year
        return np.where(is_ambiguous, day_first if self.order else np.nan, month_first)


def _rewritten(text: pd.Series) -> pd.Series:
    """Return the cells with all of `_REWRITES` applied."""
    for pattern, replacement in _REWRITES.items():
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _looks_like_date(text: pd.Series) -> Array:
    return (text.str.match(_DATE_START) & (text.str.len() <= _MAX_LENGTH)).to_numpy(bool, copy=True)


def _order_masks(text: pd.Series) -> tuple[Array, Array, Array]:
    """Return three masks: the dates that end in the year, and two subsets of those.

    The subsets are the dates that can only start with the day, such as "25/04/2024", and those that
    can only start with the month, such as "04/25/2024".
    """
    year_last = text.str.match(_YEAR_LAST).to_numpy(bool)
    day_first = year_last & text.str.match(_OVER_TWELVE).to_numpy(bool)
    month_first = year_last & text.str.match(rf"\d\d?[-/.]{_OVER_TWELVE}").to_numpy(bool)
    return year_last, day_first, month_first


def _order_votes(cells: pd.Series) -> Counter[DateOrder | None]:
    """Count the cells that allow only one order of day and month and, under None, both orders."""
    text = cells if isinstance(cells.dtype, pd.StringDtype) else without_gaps(cells)
    # For speed, first keep only the cells that start like "3/" or "03.".
    may_vote = pc.match_substring_regex(as_arrow(text), r"^\s*\d\d?[-/.]").fill_null(False)
    text = text[np.array(may_vote, bool)].str.strip()
    year_last, day_first, month_first = _order_masks(text)
    if not month_first.any():
        day_first |= year_last & text.str.match(_DOTTED).to_numpy(bool)
    n_ambiguous = np.sum(year_last & ~day_first & ~month_first)
    return Counter(
        {"day-first": day_first.sum(), "month-first": month_first.sum(), None: n_ambiguous}
    )


def _with_serials_as_dates(cells: pd.Series) -> pd.Series:
    """Return the cells with a datetime in place of each number that is in the range of serials.

    A workbook's date that has lost its cell format is read as such a number.
    """
    if cells.dtype != object and cells.dtype.kind not in "iuf":
        return cells

    def restored(cell: Any) -> Any:
        is_serial = isinstance(cell, int | float) and _SERIALS[0] <= cell < _SERIALS[1]
        return _DAY_ZERO + timedelta(cell) if is_serial else cell

    return pd.Series(map(restored, cells.tolist()), cells.index, object, cells.name)


def _parse_iso(cells: pd.Series) -> Array | None:
    """Return days since 1970 if every cell is empty or an ISO date without a zone, or else None.

    This is the fast path, since pyarrow casts such cells far more quickly than pandas parses them.
    """
    if isinstance(cells.dtype, pd.StringDtype):
        with suppress(pa.ArrowInvalid):
            # A cast that fails is slow, so it is tried on a few cells first.
            for text in (cells.iloc[:_SAMPLE], cells):
                filled = text.mask(text == "") if (text == "").any() else text
                moments = as_arrow(filled).cast(pa.timestamp("ms"))
            return _days_since_1970(np.array(moments))
    return None


def _days_since_1970(moments: Any) -> Array:
    """Return datetimes, which are in UTC or have no zone, as floats. NaT becomes NaN."""
    stamps = pd.DatetimeIndex(moments, copy=False).tz_localize(None).to_numpy("datetime64[ms]")
    return stamps.view("timedelta64[ms]") / np.timedelta64(1, "D")
