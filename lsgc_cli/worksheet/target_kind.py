"""Deciding whether a column of labels holds classes, tags or numbers."""

import re
from collections.abc import Callable, Sequence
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
from lsgc_cli.worksheet.numbers import MIN_LABELS_TO_INFER, NumberTarget
from lsgc_cli.worksheet.settings import Settings
from lsgc_cli.worksheet.tag_warnings import tag_slip_warnings, tags_as_classes_warnings
from lsgc_cli.worksheet.tags import TagTarget
from lsgc_cli.worksheet.target import Target

# These thresholds were set by judgement and not tuned. `--as` overrides what they decide.
_MAX_WORD_SHARE = 0.1
"""Labels can still be meant as numbers if at most this share of them are words."""
_CLASS_NUMBER_COVERAGE = 0.7
"""Whole numbers are classes if they cover this share of the integers from 1 to the greatest."""
_MIN_DISTINCT_AMOUNTS = 3
"""Amounts of money are numbers if at least this many of them differ."""
_MIN_DISTINCT_DATE_SHARE = 0.8
"""Dates are refused if this share of them differ. Those that repeat more may be classes."""

_CURRENCY_CODE_OR_NOTHING = re.compile("([A-Z]{3} )?")
"""Matches three capitals and a space, such as "USD ", or the empty string."""


def find_target(
    tables: Sequence[Table], settings: Settings, labels: Array, saved_column: Column | None
) -> tuple[Target, list[str]]:
    """Return the target for these labels, and notes if another kind of label may have been meant.

    `tables` holds the worksheet's own table and then the extra tables, and `labels` the labels of
    them all. `saved_column` is the format of the labels that an earlier round fixed, if any.
    """
    tags = _tag_format(tables, settings)
    if tags:
        return _tag_target(tables, settings, tags, labels)
    notes = []
    infer_style = _style_inference(tables, settings)
    kind = _stated_kind(tables, settings, labels)
    if kind is None:
        leading = _leading_table(tables)
        _refuse_dates(labels, leading.label)
        # Deciding the kind must not fail on an ambiguous mark, so some mark is always presumed.
        presumed = _presumed_decimal(leading, settings) or "."
        style = infer_style(labels, hints=Hints(), presumed=presumed)
        kind = "numbers" if look_like_numbers(labels, style) else "classes"
        if kind == "classes" and _may_be_quantities(labels, style):
            notes.append("the labels are taken as classes; --as numbers says otherwise")
    if kind == "classes":
        if not settings.take_as:
            notes += tags_as_classes_warnings(labels)
        embeds_text = _embeds_text(tables, settings)
        return ClassTarget(settings, labels, embeds_text, len(tables[0].cells)), notes
    if settings.classes or settings.balanced:
        raise InputError("--classes and --balanced are for classes, and these are numbers")
    if not settings.take_as:
        notes.append("the labels are taken as numbers; --as classes says otherwise")
    saved_number = saved_column if isinstance(saved_column, Number) else None
    return NumberTarget(infer_style, labels, saved_number, settings.seed), notes


def _leading_table(tables: Sequence[Table]) -> Table:
    """Return the table that sets the conventions: the first extra table, or else the only table."""
    return tables[1] if len(tables) > 1 else tables[0]


def _embeds_text(tables: Sequence[Table], settings: Settings) -> bool:
    """Return whether a pretrained model is used, and is applied to text rather than pictures."""
    return bool(settings.embed) and not _leading_table(tables).picture_columns


def _tag_format(tables: Sequence[Table], settings: Settings) -> TagFormat | None:
    """Return how the labels hold tags, if the settings or some table's lists say that they do."""
    has_lists_of_tags = any(table.tags for table in tables)
    if settings.take_as == "tags" or (not settings.take_as and has_lists_of_tags):
        return TagFormat(settings.tag_separator or DEFAULT_SEPARATOR)
    return None


def _tag_target(
    tables: Sequence[Table], settings: Settings, tags: TagFormat, labels: Array
) -> tuple[Target, list[str]]:
    """Return the result of `find_target` for labels that are tags."""
    notes = []
    if not (settings.take_as or settings.tag_separator):
        notes.append("the labels are taken as tags, since a list has several")
    target = TagTarget(settings, tags, labels, _embeds_text(tables, settings))
    notes += tag_slip_warnings(tables[0], target)
    return target, notes


def _stated_kind(tables: Sequence[Table], settings: Settings, labels: Array) -> str | None:
    """Return the kind that the settings, a folder or earlier guesses imply, or else None."""
    if settings.take_as:
        return settings.take_as
    if settings.classes or _leading_table(tables).is_folder:
        return "classes"
    # A table that lsgc has filled keeps its kind.
    if tables[0].record_columns.bounds:
        return "numbers"
    guesses = set(tables[0].record_columns.record.guess) - {""}
    return "classes" if guesses and guesses <= set(labels) else None


def _style_inference(tables: Sequence[Table], settings: Settings) -> Callable[..., NumberLabels]:
    """Return `NumberLabels.of`, with the arguments that describe these tables' files bound."""
    leading = _leading_table(tables)
    is_text_file = leading.raw.form == "text"
    return partial(
        NumberLabels.of,
        hints=Hints(decimal=settings.decimal if is_text_file else None),
        presumed=_presumed_decimal(leading, settings),
        stored=_labels_stored_as_numbers(tables),
        is_filled=bool((tables[0].record_columns.record.guess != "").any()),
    )


def _presumed_decimal(table: Table, settings: Settings) -> DecimalMark | None:
    """Return the decimal mark to assume where the labels do not show theirs, or None if unclear."""
    mark = table.decimal if table.raw.form == "text" else settings.decimal
    # Spreadsheets separate cells by semicolons where the comma is the decimal mark.
    if not mark and table.raw.separator != ";":
        return "."
    return mark


def _labels_stored_as_numbers(tables: Sequence[Table]) -> frozenset[str]:
    """Return the text of the labels and guesses that the files hold as numbers, not as text."""
    texts: set[str] = set()
    for table in tables:
        for name in (table.label, table.record_columns.names.guess):
            if name in table.cells and table.cells[name].dtype != TEXT:
                cells = table.cells[name].dropna().tolist()
                # The exact type is tested, since a bool is an instance of int.
                numbers = [cell for cell in cells if type(cell) in (int, float, Decimal)]
                texts.update(map(cell_text, numbers))
    return frozenset(texts)


def look_like_numbers(labels: Array, style: NumberLabels) -> bool:
    """Return whether the labels are amounts of money, or ten or more numbers that mostly differ.

    Codes and numbered classes do not count. Zeros may repeat, as they do among insurance claims or
    amounts of rain.
    """
    labels = labels[labels != ""]
    values = style.read(labels)
    is_number = ~np.isnan(values)
    values = values[is_number]
    if len(values) < (1 - _MAX_WORD_SHARE) * len(labels):
        return False
    distinct = np.unique(values)
    if _are_amounts(values, style):
        return len(distinct) >= _MIN_DISTINCT_AMOUNTS
    prefixes = (style.column.before, style.stray_unit[0])
    if len(values) < MIN_LABELS_TO_INFER or not all(map(_may_precede_a_number, prefixes)):
        return False
    if _are_codes(set(labels[is_number]), len(distinct)) or _are_class_numbers(distinct, style):
        return False
    # Zeros are left out of the comparison only if enough other values remain to judge by.
    n_compared = len(values) if len(distinct) < MIN_LABELS_TO_INFER else np.count_nonzero(values)
    return len(distinct) > n_compared / 2


def _are_amounts(values: Array, style: NumberLabels) -> bool:
    """Return whether the labels have a currency.

    A currency that is spelt in letters could be part of a class's name, so it counts only if some
    value has a fraction.
    """
    currencies = [unit for unit in (style.column.before, style.column.after) if is_currency(unit)]
    if not currencies:
        return False
    return not currencies[0].strip().isalpha() or _has_fraction(values)


def _are_codes(texts: set[str], n_distinct_values: int) -> bool:
    """Return whether the spelling of these numbers matters: "007", or "1.10" beside "1.1".

    "2.00" beside "2.0" is taken for a slip instead, and so is "2.0" beside "2".
    """
    if any(text[0] == "0" and text[1:2].isdigit() for text in texts):
        return True
    if len(texts) <= n_distinct_values:
        return False
    return any(
        "." in text and text.endswith("0") and not text.endswith("00") and text[:-1] in texts
        for text in texts
    )


def _are_class_numbers(distinct: Array, style: NumberLabels) -> bool:
    """Return whether these are bare whole numbers that nearly count from 1, or leave no gap."""
    if _has_fraction(distinct) or style.has_unit:
        return False
    n_integers_spanned = distinct.max() - min(distinct.min(), 1) + 1
    are_consecutive = len(distinct) > np.ptp(distinct)
    return bool(len(distinct) >= _CLASS_NUMBER_COVERAGE * n_integers_spanned or are_consecutive)


def _may_be_quantities(labels: Array, style: NumberLabels) -> bool:
    """Return whether all labels can be read as numbers, and some have a fraction or a unit."""
    values = style.read(labels[labels != ""])
    if np.isnan(values).any() or not _may_precede_a_number(style.column.before):
        return False
    return style.has_unit or _has_fraction(values)


def _may_precede_a_number(prefix: str) -> bool:
    """Return whether a prefix is empty or a currency, and so unlike the "type " of "type 3"."""
    return is_currency(prefix) or bool(_CURRENCY_CODE_OR_NOTHING.fullmatch(prefix))


def _has_fraction(values: Array) -> bool:
    return bool((values % 1).any())


def _refuse_dates(labels: Array, column_name: str) -> None:
    """Raise an `InputError` if the labels are dates that mostly differ.

    Such dates are no classes. Nor can they be filled as numbers like 20240131, which have gaps.
    """
    cells = pd.Series(labels[labels != ""], dtype=TEXT)
    if cells.nunique() < max(MIN_LABELS_TO_INFER, _MIN_DISTINCT_DATE_SHARE * len(cells)):
        return
    have_eight_digits = cells.str.fullmatch(r"\d{8}").all()
    are_compact_dates = have_eight_digits and not Date().parse(cells).misfits.any()
    if are_compact_dates or Date.recognises(cells):
        raise InputError(
            f"column {column_name!r}: the labels are dates or times, such as {cells.iloc[0]}, and "
            "only classes and numbers can be filled in. Make them a number of days or seconds from "
            "some start, or give --as classes if each is one"
        )
