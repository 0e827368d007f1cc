"""Recognising what stands before and after numbers: currencies, units and multipliers."""

import re
import unicodedata

import pandas as pd

from lsgc_cli.columns.cells import STRAY_SHARE

MULTIPLIERS = {"k": 3, " k": 3, "K": 3, "M": 6, "bn": 9, " bn": 9}
"""The endings that scale a number, as in "2.24k", and their powers of ten.

After a space, K and M are units and not multipliers, as in "300 K".
"""
_CURRENCY_NAMES = re.compile(
    r"Rs|RS|[Kk]r|Fr|Rp|RM|zł|Kč"
    "|AED|ARS|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|NGN|NOK|NZD"
    "|PHP|PKR|PLN|RUB|SAR|SEK|SGD|THB|TRY|USD|ZAR"
)
"""Matches the letters that name a currency. Other letters make a code, such as "PC 17599"."""
DEBIT = "dr"
"""The ending, in lower case, that makes an amount in a ledger negative, as in "5.00 DR"."""
CREDIT = "cr"
"""The ending, in lower case, of a positive amount in a ledger."""
MIN_UNIT_SHARE = 0.9
"""A column has a unit only if at least this share of its filled cells have that unit or none."""


def is_currency(unit: str) -> bool:
    """Return whether the text beside a number, such as "$" or "EUR ", is a currency.

    Letters count only if a space or a point sets them off, since "rs318" is the name of a gene. A
    rate such as "/$" does not count.
    """
    if any(unicodedata.category(character) == "Sc" for character in unit):
        return not unit.strip().startswith("/")
    name = unit.strip(" .")
    return name != unit and bool(_CURRENCY_NAMES.fullmatch(name))


def unit_key(unit: str) -> str:
    """Return a unit in the form in which units are compared, so that "Kg" equals "kg".

    Single letters and units that start with m or M keep their case, since "mg" and "Mg" differ.
    """
    unit = unit.strip()
    return unit if len(unit) < 2 or unit[0] in "mM" else unit.lower()


def are_abbreviated(parts: pd.DataFrame, n_filled: int, n_stored: int) -> bool:
    """Return whether a column mixes multipliers, as "2.24k" does beside "690" or "1.1M".

    `parts` holds the rows of `WrittenNumbers.parts` that have digits. `n_filled` counts the
    column's cells that are not gaps, and `n_stored` those that the file stores as numbers.
    """
    multiplied = parts[parts["after"].isin(MULTIPLIERS)]
    unitless = parts[parts["after"] == ""]
    multipliers = set(multiplied["after"])
    n_unitless = len(unitless) + n_stored
    if len(multiplied) <= max(1, STRAY_SHARE * n_filled):
        return False
    if len(multiplied) + n_unitless < MIN_UNIT_SHARE * n_filled:
        return False
    if multipliers == {"K"} and len(unitless):
        # Beside 690, 2.2K is thousands. Beside 340, 351K is kelvins. So compare the numbers of
        # digits before any mark.
        n_digits = parts["digits"].str.replace("[.,].*", "", regex=True).str.len()
        return bool(n_digits[parts["after"] == "K"].min() < n_digits[parts["after"] == ""].max())
    return n_unitless > 0 or len(multipliers) > 1


def usual_unit(units: pd.Series, n_filled: int, n_stored: int) -> str:
    """Return the unit that most numbers have on one side, with its usual spacing, or "" if none.

    `units` holds the text on that side of each number, such as " kg". `n_filled` and `n_stored` are
    as for `are_abbreviated`.
    """
    counts = units.str.strip().value_counts()
    n_unitless = counts.get("", 0) + n_stored
    counts = counts.drop("", errors="ignore")
    if counts.empty:
        return ""
    commonest, n_commonest = counts.index[0], counts.iloc[0]
    if n_commonest <= n_unitless or n_commonest + n_unitless < MIN_UNIT_SHARE * n_filled:
        return ""
    return str(units[units.str.strip() == commonest].mode().iloc[0])
