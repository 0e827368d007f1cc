"""Numbers and dates as people and programs write them."""

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.columns.base import Hints
from lsgc_cli.columns.cells import TEXT
from lsgc_cli.columns.number import Number
from lsgc_cli.columns.schema import infer_schema
from lsgc_cli.encoding import TableEncoder
from lsgc_cli.errors import InputError

MOMENTS = pd.to_datetime(["2023-04-26 00:18", "2023-07-05 13:52", "2022-12-21 15:31"])


def values(cells, **options):
    return TableEncoder(**options).fit_transform(pd.DataFrame({"a": cells})).ravel().tolist()


def kind(cells):
    return TableEncoder().fit(pd.DataFrame({"a": cells, "b": 1.0})).kinds_["a"]


@pytest.mark.parametrize(
    "cells",
    [
        ["- $220.50", "+ $425,000.00"],
        ["($220.50)", "$425,000.00"],
        ["$(220.50)", "$425000"],
        ["$-220.50", "$425000"],
        ["220.50 DR", "425,000.00 CR"],
        ["220.50-", "425\u2009000"],
        ["-Rs. 220.50", "Rs.4,25,000.00"],
        ["\u2212220.5", "425'000"],
        ["-220,50\u00a0€", "425\u202f000,00 €"],
        ["(USD 220.50)", "USD 425000"],
        ["-R$ 220,50", "R$ 425.000,00"],
        ["-220.5 m2", "425000 m2"],
        ["-220.5", "425k", "425k"],
        ["-$0.2205k", "$0.425M"],
    ],
)
def test_amounts_are_numbers(cells):
    assert values(cells)[:2] == [-220.5, 425_000]


def test_a_unit_that_all_cells_share_is_not_a_multiplier():
    assert values(["300K", "295K"]) == [300, 295] and values(["1.5 m", "2 m", "3"]) == [1.5, 2, 3]


def test_letters_are_signs_only_in_a_ledger_and_kelvins_are_not_thousands():
    assert values(["2Dr", "4Dr"]) == [2, 4] and values(["351.6K", "295K", "340"])[0] == 351.6
    with pytest.raises(InputError, match="lacks the 'Cr'"):
        values(["₹32 Cr", "₹7.5 Cr", "₹7130000"])


def test_a_plain_fraction_among_percentages_is_refused_with_its_cell():
    with pytest.raises(InputError, match=r"row 3, column 'a': '0\.35' lacks the '%'"):
        values(["12%", "48%", "7%", "0.35", "0.2"])


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%b/%y %I:%M %p",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%y %H:%M",
        "%Y/%m/%d %I:%M:%S %p GMT+0",
        "%Y/%m/%d %I:%M:%S %p EST",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%a, %d %b %Y %H:%M:%S +0000",
        "%A, %B %d, %Y at %I:%M %p",
        "%Y:%m:%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.000000Z",
    ],
)
@pytest.mark.parametrize("order", [None, "day-first"])
def test_dates_in_any_spelling_equal_those_in_iso(spelling, order):
    order = None if spelling.startswith("%m") else order
    assert values(MOMENTS.strftime(spelling), dates=order) == values(MOMENTS)


@pytest.mark.parametrize("cell", ["Jan-20", "01Jan2020", "01/2020", "20200101T000000"])
def test_a_named_column_of_dates_may_have_any_form_that_pandas_reads(cell):
    assert values([cell, "1970-01-01"], date=["a"]) == [18262, 0]


def test_a_workbooks_numbers_stay_numbers_beside_several_words():
    assert Number.find(pd.Series([*range(100, 1000, 7), "POA", "POA", "POA"]))


def test_a_zone_east_of_greenwich_is_earlier_in_utc():
    assert values(["1970/01/02 6:00:00 AM GMT+6", "1970-01-02 06:00 +06:00"]) == [1, 1]


@pytest.mark.parametrize("cells", [[19700102, 19700213], ["19700102", "19700213"], [25570, 25612]])
def test_numbers_are_dates_only_if_they_are_named_so(cells):
    assert kind(cells) == "number" and values(cells, date=["a"]) == [1, 43]


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.3", "1.2.4", "2.0.1"],
        ["10.0.0.1", "10.0.0.2", "10.0.0.3"],
        ["May", "June", "March"],
        ["1-2-3", "4-4-2", "3-5-2"],
        ["Room 12", "Room 13", "Room 14"],
        ["SKU 12", "SKU 13", "SKU 14"],
        ["Marked down 20", "Decline of 15", "Junior 12"],
        ["12A", "12B", "14C"],
        ["3M", "6M", "12M", "0"],
        ["1A", "2A", "3A", "4", "5"],
        ["RM 100", "RM 101", "RM 102"],
        ["rs3185171", "rs42", "rs77"],
        ["08:00 MATH", "08:00 ART", "09:00 MATH"],
    ],
)
def test_codes_are_neither_numbers_nor_dates(cells):
    assert kind(cells * 3) == "category"


def test_a_few_codes_in_an_empty_column_are_left_out():
    assert kind(["104", "2211", "e77", "35", "918", *[""] * 40]) == "identifier"


def test_a_long_column_is_judged_by_its_filled_cells():
    blanks = np.full(150_000, "", object)
    assert kind([*blanks, "2024-01-31", "2024-02-01"]) == "date"
    assert kind([*blanks, "$5", "$7"]) == "number"


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "20.25"],
        ["1,5", "20,25"],
        ["3", "40"],
        ["$1.50", "$20.25"],
        ["12%", "4.5%"],
        ["1.5k", "2k"],
        ["1,5 kg", "2,25 kg"],
    ],
)
def test_a_plain_value_is_the_one_that_parsing_gives(cells):
    column = infer_schema(
        {"x": pd.Series(cells * 10, dtype=TEXT, name="x")}, Hints()
    ).schema.columns["x"]
    texts = [*cells, "7", "-7", "0.35", "0,35", "1.250", "1,250", "-$3", "7%", "7k", "7 kg", "7e3"]
    parsed = column.parse(pd.Series(texts, dtype=TEXT)).values
    plain = pd.Series(map(column.plain_value, texts), dtype=float)
    assert plain[:2].notna().all() and plain.dropna().equals(parsed[plain.notna()])
