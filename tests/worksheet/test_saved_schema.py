"""Later rounds and later batches of a table are read as the first was."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.worksheet.sheet import Worksheet

COLUMNS = ["sold", "weight", "label"]


@pytest.fixture
def first(tmp_path, monkeypatch, lsgc):
    """Fill a table in which only the last row shows the decimal mark and the order of dates."""
    monkeypatch.chdir(tmp_path)
    rows = [
        (f"0{1 + n % 2}/0{1 + n % 9}/1970", f"1.{500 + n**2 % 97} kg", "ab"[n % 2])
        for n in range(30)
    ]
    table = pd.DataFrame([*rows, ("02/13/1970", "1.502,5 kg", "")], columns=COLUMNS)
    table.to_csv("a.csv", index=False)
    lsgc("label", "a.csv", "-o", "filled.csv")


def second_row(path, **flags):
    return Worksheet(Path(path), flags).table.features.iloc[1].tolist()


def edit(read, change):
    change(read("filled.csv")).to_csv("filled.csv", index=False)


def test_a_round_is_read_alike_without_the_row_that_showed_how(first, read):
    edit(read, lambda table: table[:-1])
    assert second_row("filled.csv") == [32, 1501]


def test_a_later_batch_is_read_as_the_table_that_it_learns_from(first, read):
    read("a.csv")[:2].drop(columns="label").to_csv("new.csv", index=False)
    for teacher in ("a.csv", "filled.csv"):
        assert second_row("new.csv", learn_from=teacher) == [32, 1501]


def test_a_later_batch_may_settle_the_order_of_dates(first, read):
    table = read("a.csv").assign(weight="1")
    table[:-1].to_csv("old.csv", index=False)
    table[1:][::-1].to_csv("new.csv", index=False)
    sheet = Worksheet(Path("new.csv"), {"learn_from": "old.csv"})
    assert sheet.tables[1].features["sold"].iloc[1] == 32


def test_a_later_batch_in_another_unit_is_refused(first, read, lsgc):
    read("a.csv").assign(weight="5 g").to_csv("new.csv", index=False)
    error = lsgc("label", "new.csv", "--learn-from=filled.csv", "-o", "out.csv", status=2).stderr
    assert "row 2, column 'weight': '5 g' is not a number in kg" in error


def test_two_cells_of_a_later_batch_do_not_change_how_its_others_are_read(first, read, lsgc):
    read("a.csv")[:3].assign(weight=["1.500", "2.5", "3.5"]).to_csv("new.csv", index=False)
    error = lsgc("label", "new.csv", "--learn-from=filled.csv", "-o", "out.csv", status=2).stderr
    assert "'2.5' has '.'" in error and "--decimal" in error


def test_a_column_that_only_the_later_batch_fills_is_numbers(first, read):
    read("a.csv").assign(weight="").to_csv("old.csv", index=False)
    read("a.csv").assign(weight=[f"{n * n} kg" for n in range(31)]).to_csv("new.csv", index=False)
    assert second_row("new.csv", learn_from="old.csv") == [32, 1]


def test_a_slip_is_a_gap_and_changes_no_other_cell(first, read):
    slips = pd.DataFrame([("13/02/1970", "2.5 kg", "")], columns=COLUMNS)
    edit(read, lambda table: pd.concat([table[:-1], slips]))
    sheet = Worksheet(Path("filled.csv"))
    assert second_row("filled.csv") == [32, 1501] and sheet.table.features.iloc[-1].isna().all()
    assert (
        "'13/02/1970' in row 32" in sheet.warnings[0] and "'2.5 kg' in row 32" in sheet.warnings[1]
    )


def test_a_file_that_a_program_of_another_country_rewrote_is_followed(first, read):
    sold = [f"{13 + n % 9}.02.1970" for n in range(31)]
    edit(read, lambda table: table.assign(sold=sold, weight=[f"{n}.5 kg" for n in range(31)]))
    warnings = " ".join(Worksheet(Path("filled.csv")).warnings)
    assert second_row("filled.csv") == [44, 1.5]
    assert "decimal mark is '.', and not ','" in warnings and "'sold' is day-first" in warnings


def test_a_column_that_was_replaced_is_read_afresh(first, read):
    edit(read, lambda table: table.assign(weight=np.resize(["light", "heavy"], 31)))
    sheet = Worksheet(Path("filled.csv"))
    assert sheet.table.schema.names("category") == ["weight"] and "afresh" in sheet.warnings[0]


def test_flags_override_the_saved_schema(first, read):
    edit(read, lambda table: table[:-1])
    assert second_row("filled.csv", decimal=".", category=["sold"]) == ["02/02/1970", 1.501]


def test_a_damaged_schema_is_named(first, lsgc):
    settings = Path("filled.csv.lsgc.yaml")
    settings.write_text(settings.read_text().replace("month-first", "sideways"))
    error = lsgc("label", "filled.csv", "-o", "out.csv", status=2).stderr
    assert "schema.order" in error and "--no-settings" in error


def test_an_audit_needs_no_settings_to_pass_over_ambiguous_dates(first, read, lsgc):
    table = read("filled.csv").assign(sold="01/02/1970")
    table.to_csv("alone.csv", index=False)
    assert "drew 1 " in lsgc("audit", "alone.csv", "-o", "audit.csv").stderr


def test_groups_describe_dates_in_the_order_that_was_detected(tmp_path, monkeypatch, lsgc, rng):
    monkeypatch.chdir(tmp_path)
    january = [f"01/{day}/2024" for day in rng.integers(7, 13, 60)]
    march = [f"03/0{day}/2024" for day in rng.integers(1, 4, 39)]
    pd.DataFrame({"sold": [*january, *march, "03/13/2024"]}).to_csv("a.csv", index=False)
    lines = lsgc("group", "a.csv", "--groups=2", "-o", "out.csv").stdout.splitlines()
    assert lines[0].startswith("Group 1: 60 rows") and "sold early (2024-01-" in lines[1]
