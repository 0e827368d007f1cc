"""What stands before and after numbers: currencies, units and multipliers."""

import re
import unicodedata

import pandas as pd

from lsgc_cli.columns.cells import STRAY_SHARE

MULTIPLIERS = {"k": 3, " k": 3, "K": 3, "M": 6, "bn": 9, " bn": 9}
"""Abbreviations after a number, and their powers of ten. After a space, K and M are units."""
_CURRENCY_NAMES = re.compile(
    r"Rs|RS|[Kk]r|Fr|Rp|RM|zł|Kč"
    "|AED|ARS|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|NGN|NOK|NZD"
    "|PHP|PKR|PLN|RUB|SAR|SEK|SGD|THB|TRY|USD|ZAR"
)
"""The letters that may stand before an amount. Others make a code, such as PC 17599."""
DEBIT, CREDIT = "dr", "cr"
SHARED = 0.9
"""A column has a unit only if this share of its cells have either that unit or none."""


def is_currency(unit: str) -> bool:
    """Letters count only if a space or a point sets them off: rs318 is the name of a gene."""
    if any(unicodedata.category(character) == "Sc" for character in unit):
        return not unit.strip().startswith("/")
    name = unit.strip(" .")
    return name != unit and bool(_CURRENCY_NAMES.fullmatch(name))


def unit_key(unit: str) -> str:
    """One spelling for kg and Kg. But mg and Mg differ, and so may single letters."""
    unit = unit.strip()
    return unit if len(unit) < 2 or unit[0] in "mM" else unit.lower()


def are_abbreviated(parts: pd.DataFrame, n_filled: int, n_stored: int) -> bool:
    """Whether numbers with different multipliers, or with and without one, share a column."""
    multipliers, bare = parts[parts["after"].isin(MULTIPLIERS)], parts[parts["after"] == ""]
    kinds, n_bare = set(multipliers["after"]), len(bare) + n_stored
    if len(multipliers) <= max(1, STRAY_SHARE * n_filled):
        return False
    if len(multipliers) + n_bare < SHARED * n_filled:
        return False
    if kinds == {"K"} and len(bare):
        # Beside 690, a 2.2K is thousands. Beside 340, a 351K is kelvins.
        n_digits = parts["digits"].str.replace("[.,].*", "", regex=True).str.len()
        return bool(n_digits[parts["after"] == "K"].min() < n_digits[parts["after"] == ""].max())
    return n_bare > 0 or len(kinds) > 1


def usual_unit(units: pd.Series, n_filled: int, n_stored: int) -> str:
    """The unit that most numbers have on one side, as it is usually spaced; or empty text."""
    counts = units.str.strip().value_counts()
    n_bare, counts = counts.get("", 0) + n_stored, counts.drop("", errors="ignore")
    if counts.empty or counts.iloc[0] <= n_bare or counts.iloc[0] + n_bare < SHARED * n_filled:
        return ""
    return str(units[units.str.strip() == counts.index[0]].mode().iloc[0])
