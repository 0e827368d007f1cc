"""Telling whether a column of labels holds classes, tags or numbers."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column, DecimalMark, Hints
from lsgc_cli.columns.cells import TEXT, cell_text
from lsgc_cli.columns.date import Date
from lsgc_cli.columns.number import Number
from lsgc_cli.columns.units import is_currency
from lsgc_cli.errors import InputError
from lsgc_cli.tables.number_labels import NumberLabels
from lsgc_cli.tables.table import Table
from lsgc_cli.tables.tags import DEFAULT_SEPARATOR, TagFormat
from lsgc_cli.worksheet.classes import ClassTarget
from lsgc_cli.worksheet.numbers import FEWEST_TO_TELL, NumberTarget
from lsgc_cli.worksheet.settings import Settings
from lsgc_cli.worksheet.tag_warnings import may_be_tags, slips_among_tags
from lsgc_cli.worksheet.tags import TagTarget
from lsgc_cli.worksheet.target import Target

_STRAY_WORDS = 0.1
"""With no greater share of words among them, labels are still meant as numbers."""
_NUMBERED_CLASSES = 0.7
"""Whole numbers that fill this share of those from 1 to the greatest are classes."""
_FEWEST_AMOUNTS = 3
_DISTINCT_DATES = 0.8
"""Dates that repeat more than this may be classes, such as months."""


def find_target(
    tables: Sequence[Table], settings: Settings, labels: Array, saved: Column | None
) -> tuple[Target, list[str]]:
    """The kind of these labels, and a note if it might be meant as the other.

    `saved` is the column of labels in the table's settings.
    """
    if tags := _tag_format(tables, settings):
        is_named = settings.take_as or settings.tag_separator
        notes = [] if is_named else ["the labels are taken as tags, since a list has several"]
        target = TagTarget(settings, tags, labels, _embeds_text(tables, settings))
        notes += slips_among_tags(tables[0], target)
        return target, notes
    # The first table to learn from sets the conventions, if there is one.
    leading, notes = tables[:2][-1], []
    is_text = leading.grid.form == "text"
    presumed: DecimalMark | None = leading.decimal if is_text else settings.decimal
    if leading.grid.separator != ";":
        presumed = presumed or "."
    style_of = partial(
        NumberLabels.of,
        hints=Hints(decimal=settings.decimal if is_text else None),
        presumed=presumed,
        stored=_stored_labels(tables),
        is_filled=bool((tables[0].own.record.guess != "").any()),
    )
    kind = settings.take_as or _kind_as_filled(tables[0], labels)
    if settings.classes or leading.is_folder:
        kind = settings.take_as or "classes"
    if kind is None:
        _refuse_dates(labels, leading.label)
        style = style_of(labels, hints=Hints(), presumed=presumed or ".")
        kind = "numbers" if look_like_numbers(labels, style) else "classes"
        if kind == "classes" and _may_be_quantities(labels, style):
            notes.append("the labels are taken as classes; --as numbers says otherwise")
    if kind == "classes":
        if not settings.take_as:
            notes += may_be_tags(labels)
        embeds_text, n_own = _embeds_text(tables, settings), len(tables[0].cells)
        return ClassTarget(settings, labels, embeds_text, n_own), notes
    if settings.classes or settings.balanced:
        raise InputError("--classes and --balanced are for classes, and these are numbers")
    if not settings.take_as:
        notes.append("the labels are taken as numbers; --as classes says otherwise")
    fixed = saved if isinstance(saved, Number) else None
    return NumberTarget(style_of, labels, fixed, settings.seed), notes


def _tag_format(tables: Sequence[Table], settings: Settings) -> TagFormat | None:
    """How the labels hold tags, if the settings or the lists in some table say that they do."""
    if settings.take_as == "tags" or (not settings.take_as and any(t.tags for t in tables)):
        return TagFormat(settings.tag_separator or DEFAULT_SEPARATOR)
    return None


def _embeds_text(tables: Sequence[Table], settings: Settings) -> bool:
    return bool(settings.embed) and not tables[:2][-1].picture_columns


def look_like_numbers(labels: Array, style: NumberLabels) -> bool:
    """Whether they are amounts of money, or ten or more numbers that mostly differ.

    Codes and counts from 1 are not. Zeros may repeat, as they do among claims or rainfall.
    """
    labels, column = labels[labels != ""], style.column
    values = style.read(labels)
    texts, values = set(labels[~np.isnan(values)]), values[~np.isnan(values)]
    if len(values) < (1 - _STRAY_WORDS) * len(labels):
        return False
    distinct = np.unique(values)
    currency = next(filter(is_currency, (column.before, column.after)), "")
    if currency and (not currency.strip().isalpha() or (values % 1).any()):
        return len(distinct) >= _FEWEST_AMOUNTS
    prefixes = column.before, style.stray_unit[0]
    if len(values) < FEWEST_TO_TELL or not all(map(_may_precede_a_number, prefixes)):
        return False
    are_codes = len(texts) > len(distinct) and _have_codes(texts)
    are_codes |= any(text[0] == "0" and text[1:2].isdigit() for text in texts)
    are_counted = not (distinct % 1).any() and not style.has_unit
    span = distinct.max() - min(distinct.min(), 1) + 1
    are_counted &= len(distinct) >= _NUMBERED_CLASSES * span or len(distinct) > np.ptp(distinct)
    n_varied = len(values) if len(distinct) < FEWEST_TO_TELL else np.count_nonzero(values)
    return len(distinct) > n_varied / 2 and not (are_codes or are_counted)


def _may_precede_a_number(prefix: str) -> bool:
    return is_currency(prefix) or bool(re.fullmatch("([A-Z]{3} )?", prefix))


def _have_codes(texts: set[str]) -> bool:
    """Such as 1.10 beside 1.1. But 2.0 beside 2 is a slip."""
    return any(t[-1] == "0" and t[:-1] in texts and "." in t and t[-2] != "0" for t in texts)


def _may_be_quantities(labels: Array, style: NumberLabels) -> bool:
    """Whether labels that were not taken for numbers all are, with a fraction or a unit."""
    values = style.read(labels[labels != ""])
    if np.isnan(values).any() or not _may_precede_a_number(style.column.before):
        return False
    return style.has_unit or bool((values % 1).any())


def _kind_as_filled(table: Table, labels: Array) -> str | None:
    """A table that lsgc has filled stays what it was."""
    if table.own.bounds:
        return "numbers"
    guesses = set(table.own.record.guess) - {""}
    return "classes" if guesses and guesses <= set(labels) else None


def _stored_labels(tables: Sequence[Table]) -> frozenset[str]:
    """The labels and guesses that the files hold as true numbers."""
    columns = (
        t.cells[name] for t in tables for name in (t.label, t.own.names.guess) if name in t.cells
    )
    cells = (cell for c in columns if c.dtype != TEXT for cell in c.dropna().tolist())
    return frozenset(cell_text(cell) for cell in cells if type(cell) in (int, float, Decimal))


def _refuse_dates(labels: Array, name: str) -> None:
    """Dates that mostly differ are no classes, and as numbers like 20240131 they have gaps."""
    cells = pd.Series(labels[labels != ""], dtype=TEXT)
    if cells.nunique() < max(FEWEST_TO_TELL, _DISTINCT_DATES * len(cells)):
        return
    is_compact = cells.str.fullmatch(r"\d{8}").all() and not Date().parse(cells).misfits.any()
    if is_compact or Date.recognises(cells):
        raise InputError(
            f"column {name!r}: the labels are dates or times, such as {cells.iloc[0]}, and only "
            "classes and numbers can be filled in. Make them a number of days or seconds from some "
            "start, or give --as classes if each is one"
        )
