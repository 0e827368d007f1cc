"""Columns of dates, times of day and durations."""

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
from lsgc_cli.columns.base import DateOrder, Hints, Measurement, Parsed, prevailing
from lsgc_cli.columns.cells import (
    MEASUREMENT_GAPS,
    TEXT,
    as_arrow,
    filled_sample,
    holds,
    without_gaps,
)

_YEAR_LAST = r"(\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d)($|[^\d./-])"
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_CALENDAR = (
    rf"(?i)^(\d{{4}}([-/.]\d\d?[-/.]\d|-\d\d$)|{_YEAR_LAST}|.{{0,18}}({_MONTH})[a-z]*\b.*\d\d)"
)
"""What marks a cell as a date. pandas reads the rest, but would also take 10-14 or 1.2.3."""
_ALWAYS_READ_ALIKE = r"[\d/.-]{6,10}([T ][\d:.]+( [AP]M|Z|[-+][\d:]+)?)?"
"""Dates that every release has given the same value."""
_STANDARD_FORMS = {
    r"^(\d\d?:\d\d)": r"1970-01-01 \1",
    r"^(\d{4}):(\d\d):": r"\1-\2-",  # As cameras write it.
    r"^((?:19|20)\d\d)(\d\d)(\d\d)$": r"\1-\2-\3",
    rf"(?i)^({_MONTH})-(\d\d)$": r"1-\1-\2",  # A spreadsheet's month, as in Dec-21.
    # The names of zones are ambiguous, and pandas gives GMT+1 the opposite sign.
    r"(:\d\d(?: [AP]M)?) (?:UTC|GMT|MSK|[A-Z]{1,2}[SDE]T)\b": r"\1",
}
"""Patterns and their replacements, for what pandas would refuse or misread."""
_LONGEST = 60
"""In characters. A longer cell is a text that mentions a date."""
_SAMPLE, _FORMAT_SAMPLE = 300, 10
_MOSTLY = 0.8
"""A column holds dates if over this share of its filled cells do."""
_NO_DURATION = np.timedelta64("NaT", "us")
_DAY_ZERO, _SERIALS = datetime(1899, 12, 30), (3_654, 73_051)
"""Spreadsheets count days from this one. Those of 1910 to 2099 are taken for dates."""


@dataclass
class Date(Measurement):
    """A moment, as days since 1970. A time without a date counts as on that first day."""

    kind = "date"

    order: DateOrder | None = None
    """How to read 03/04/2024. With None, such a cell does not fit."""
    spelling: str | None = field(default=None, metadata={"saved": False})
    """The strptime format of most cells. Others are read too, but a hundred times slower."""
    is_named: bool = field(default=False, metadata={"saved": False})
    """Whether the user says that these are dates, so that pandas may try any cell."""

    @classmethod
    def recognises(cls, cells: pd.Series) -> bool:
        if cells.dtype.kind in "Mm":
            return True
        sample = filled_sample(cells, _SAMPLE, MEASUREMENT_GAPS)
        if holds(cells, date):
            sample = _with_serials_as_dates(sample)
        # Whole numbers such as 20240131 are dates only if the user says so.
        text = without_gaps(sample).str.replace(r"^\d+$", "number", regex=True)
        if np.sum(_is_calendar(_standard(text))) <= _MOSTLY * len(text):
            return False
        orders: tuple[DateOrder, ...] = ("day-first", "month-first")
        misfits = np.logical_and(*(cls(order).parse(text).misfits for order in orders))
        return bool(np.mean(~misfits) > _MOSTLY)

    def adapted(self, cells: pd.Series, hints: Hints) -> Self:
        if cells.dtype.kind in "Mm":
            return replace(self, order=hints.dates or self.order)
        order = hints.dates or prevailing(_votes(cells), self.order)
        column = replace(self, order=order, spelling=None, is_named=cells.name in hints.kinds)
        sample = filled_sample(cells, _FORMAT_SAMPLE, MEASUREMENT_GAPS)
        sample = _standard(without_gaps(sample[~column.parse(sample).misfits]))
        with warnings.catch_warnings(action="ignore"):
            spellings = [
                guess_datetime_format(text, order == "day-first" and not text[:4].isdigit())
                for text in sample
            ]
        usual = Counter(filter(None, spellings)).most_common(1)
        return replace(column, spelling=usual[0][0] if usual else None)

    def suits(self, cells: pd.Series, hints: Hints) -> bool:
        sample = filled_sample(cells, _SAMPLE, MEASUREMENT_GAPS)
        column = self.adapted(sample, hints)
        column.order = column.order or "day-first"
        return bool(2 * column.parse(sample).misfits.sum() <= len(sample))

    def parse(self, cells: pd.Series) -> Parsed:
        misfits = np.zeros(len(cells), bool)
        if cells.dtype.kind == "m":
            days = cells.to_numpy("timedelta64[us]", na_value=_NO_DURATION) / np.timedelta64(1, "D")
        elif cells.dtype.kind == "M":
            days = _days(pd.to_datetime(cells, utc=True))
        elif (days := _days_of_iso(cells)) is None:
            text = without_gaps(_with_serials_as_dates(cells), MEASUREMENT_GAPS)
            index, distinct = pd.factorize(text)
            days = self._days_of(_standard(pd.Series(distinct, dtype=TEXT)))[index]
            misfits = np.isnan(days) & (text != "").to_numpy(bool)
        return Parsed(pd.Series(days, cells.index, name=cells.name), misfits)

    def problem(self, cell: Any) -> str:
        votes = +_votes(pd.Series([cell]))
        if self.order is None and votes[None]:
            remedy = "give --dates day-first or --dates month-first, which is `dates` in Python"
            return f"may start with the day or the month; {remedy}"
        if self.order and votes.keys() - {self.order, None}:
            return f"is not {self.order}, as the column's dates are; correct it, or see --dates"
        return "is not a date; correct it, or name the column with --ignore or --category"

    def show(self, value: float) -> str:
        moment = np.datetime64(round(value * 24 * 60), "m")
        return str(moment)[-len("00:00") :] if 0 <= value < 1 else str(moment.astype("M8[D]"))

    def identity(self, cells: pd.Series) -> tuple[str, pd.Series]:
        """Stored results stay valid where dates count as they are written, and not by value."""
        cells = _with_serials_as_dates(cells)
        text = without_gaps(cells, MEASUREMENT_GAPS)
        are_plain = (text.str.fullmatch(_ALWAYS_READ_ALIKE) | (text == "")).all()
        return super().identity(cells if are_plain else self.parse(cells).values)

    def _days_of(self, text: pd.Series) -> Array:
        """NaN for a cell that is no date, or whose day and month are in doubt."""
        days, is_date = np.full(len(text), np.nan), _is_calendar(text)
        year_last, day_first, month_first = _orders(text)
        if self.order is None:
            day_first |= year_last & ~month_first & text.str.match(r"\d+\.").to_numpy(bool)
            is_date &= ~year_last | day_first | month_first
        else:
            is_date &= ~(month_first if self.order == "day-first" else day_first)
            day_first = year_last & (self.order == "day-first")
        with warnings.catch_warnings(action="ignore"):
            for spelling in ("ISO8601", *filter(None, [self.spelling]), "mixed"):
                for starts_with_day in (False, True):
                    rows = is_date & np.isnan(days) & (day_first == starts_with_day)
                    days[rows] = _days(
                        pd.to_datetime(
                            text[rows],
                            format=spelling,
                            dayfirst=starts_with_day,
                            utc=True,
                            errors="coerce",
                        )
                    )
        serials = text.where(text.str.fullmatch(r"\d{5}(\.\d+)?")).astype("Float64")
        is_serial = serials.between(*_SERIALS).to_numpy(bool, na_value=False)
        days[is_serial] = serials[is_serial] - (datetime(1970, 1, 1) - _DAY_ZERO).days
        if self.is_named:
            rows = np.isnan(days) & ~_is_calendar(text)
            days[rows] = self._days_of_any_form(text[rows])
        return days

    def _days_of_any_form(self, text: pd.Series) -> Array:
        """As `_days_of`, for cells with a whole year that nothing else marks as dates."""
        text = text.where(text.str.contains(r"\d{4}") & (text.str.len() <= _LONGEST), "")
        read = partial(pd.to_datetime, text, format="mixed", utc=True, errors="coerce")
        with warnings.catch_warnings(action="ignore"):
            days, day_first = _days(read(dayfirst=False)), _days(read(dayfirst=True))
        is_in_doubt = (days != day_first) & ~text.str.match(r"\d{4}").to_numpy(bool)
        if self.order == "month-first":
            return days
        return np.where(is_in_doubt, day_first if self.order else np.nan, days)


def _standard(text: pd.Series) -> pd.Series:
    for pattern, replacement in _STANDARD_FORMS.items():
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _is_calendar(text: pd.Series) -> Array:
    return (text.str.match(_CALENDAR) & (text.str.len() <= _LONGEST)).to_numpy(bool, copy=True)


def _orders(text: pd.Series) -> tuple[Array, Array, Array]:
    """Masks of the dates like 03/04/2024, and of those that a number past 12 shows in one order."""
    year_last, over_twelve = text.str.match(_YEAR_LAST).to_numpy(bool), r"(1[3-9]|[23]\d)[-/.]"
    day_first = year_last & text.str.match(over_twelve).to_numpy(bool)
    month_first = year_last & text.str.match(rf"\d\d?[-/.]{over_twelve}").to_numpy(bool)
    return year_last, day_first, month_first


def _votes(cells: pd.Series) -> Counter[DateOrder | None]:
    """How many cells allow only one order of day and month and, under None, how many both."""
    text = cells if isinstance(cells.dtype, pd.StringDtype) else without_gaps(cells)
    may_vote = pc.match_substring_regex(as_arrow(text), r"^\s*\d\d?[-/.]").fill_null(False)
    text = text[np.array(may_vote, bool)].str.strip()
    year_last, day_first, month_first = _orders(text)
    if not month_first.any():  # Nobody writes the month first with points.
        day_first |= year_last & text.str.match(r"\d+\.").to_numpy(bool)
    n_ambiguous = np.sum(year_last & ~day_first & ~month_first)
    return Counter(
        {"day-first": day_first.sum(), "month-first": month_first.sum(), None: n_ambiguous}
    )


def _with_serials_as_dates(cells: pd.Series) -> pd.Series:
    """A workbook's date that has lost its format shows as a count of days."""
    if cells.dtype != object and cells.dtype.kind not in "iuf":
        return cells

    def restored(cell: Any) -> Any:
        is_serial = isinstance(cell, int | float) and _SERIALS[0] <= cell < _SERIALS[1]
        return _DAY_ZERO + timedelta(cell) if is_serial else cell

    return pd.Series(map(restored, cells.tolist()), cells.index, object, cells.name)


def _days_of_iso(cells: pd.Series) -> Array | None:
    """The values, if every cell is empty or an ISO date without a zone. pyarrow is quick at it."""
    if isinstance(cells.dtype, pd.StringDtype):
        with suppress(pa.ArrowInvalid):
            # A cast that fails is slow, so it is tried on a few cells first.
            for text in (cells.iloc[:_SAMPLE], cells):
                filled = text.mask(text == "") if (text == "").any() else text
                moments = as_arrow(filled).cast(pa.timestamp("ms"))
            return _days(np.array(moments))
    return None


def _days(moments: Any) -> Array:
    stamps = pd.DatetimeIndex(moments, copy=False).tz_localize(None).to_numpy("datetime64[ms]")
    return stamps.view("timedelta64[ms]") / np.timedelta64(1, "D")
