"""Stores, labelled tables, an audit and a program, as they were under commit f5c2d24."""

import io
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.worksheet.resuming import stranded_answers
from lsgc_cli.worksheet.sheet import Worksheet

FROZEN = Path(__file__).with_name("format3")
FILLED = [
    *(f"{stem}-filled.{suffix}" for stem in ("kinds", "prices") for suffix in ("csv", "xlsx")),
    *("kinds-filled.parquet", "prices-filled.parquet", "fees-filled.csv", "preise-filled.csv"),
]


def cells(path):
    if path.endswith(".csv"):
        european = {"sep": ";", "encoding": "cp1252"} if "preise" in path else {}
        return pd.read_csv(path, dtype=str, keep_default_na=False, **european)
    if path.endswith(".xlsx"):
        return pd.read_excel(path, engine="openpyxl")
    return pd.read_parquet(path)


@pytest.mark.parametrize("name", ["varied", "mixed"])
def test_results_open_with_the_same_numbers(lsgc, table_rows, name):
    printed = lsgc("table", f"results/{name}", "--std", "--format=csv").stdout
    assert table_rows(printed) == table_rows(Path(f"{name}.printed.csv").read_text("utf-8"))


@pytest.mark.parametrize("name", ["varied", "mixed"])
def test_a_rerun_reuses_the_store_except_for_auto_and_under_label_noise(lsgc, name):
    plan = lsgc("run", f"{name}.yaml", "--dry-run").stdout
    plan, _, noisy = plan.partition("label_noise=0.2")
    assert ("; 0 stored" in noisy) == (name == "varied")  # Its count was rounded in another way.
    counts = re.findall(r"  (.+): (\d+) of \d+ units to compute", plan)
    assert len(counts) >= 2
    assert all((to_compute == "0") == (method != "auto") for method, to_compute in counts)


@pytest.mark.parametrize("path", FILLED)
def test_a_filled_table_keeps_its_labels_and_guesses(lsgc, path):
    sheet = Worksheet(Path(path))
    assert sheet.target.kind == ("numbers" if path.startswith("pr") else "classes")
    assert sheet.record.guessed.tolist() == [False] * 36 + [True] * 84
    lsgc("label", path, "-o", f"again-{path}")
    before = cells(path)
    pd.testing.assert_frame_equal(cells(f"again-{path}")[before.columns], before)


@pytest.mark.parametrize("has_settings", [True, False])
def test_prices_that_were_filled_as_classes_stay_classes(lsgc, has_settings):
    if not has_settings:
        Path("fees-filled.csv.lsgc.yaml").unlink()
    lsgc("label", "fees-filled.csv", "--label=fee", "--refill", "-o", "again.csv")
    assert set(cells("again.csv")["fee"]) == {"$4.99", "$9.99", "$14.99"}


@pytest.mark.parametrize(
    ("path", "pattern"),
    [("prices-filled.csv", r"\$\d+\.\d\d"), ("preise-filled.csv", r"\d+,\d\d €")],
)
def test_refilled_numbers_keep_their_style(lsgc, path, pattern):
    lsgc("label", path, "--refill", "-o", f"again-{path}")
    assert cells(f"again-{path}")["price"].str.fullmatch(pattern).all()


def test_an_audit_that_is_half_done_gives_the_same_figures_and_goes_on(lsgc):
    def figures():
        return pd.read_csv(io.StringIO(lsgc("audit", "audit.csv", "--format=csv").stdout))

    half = figures()
    pd.testing.assert_frame_equal(half, pd.read_csv("audit.printed.csv"))
    table, truth = cells("audit.csv"), cells("orders-truth.csv")["kind"]
    table["kind"] = table["kind"].mask(table["kind"] == "", truth)
    table.to_csv("audit.csv", index=False)
    assert figures()["high"][0] < half["high"][0]


@pytest.mark.parametrize(
    ("path", "answered"),
    [("page.csv", [70, 71]), ("page.answers-1.csv", [80, 81, 82, 83, 84])],
)
def test_the_pages_output_and_the_answers_beside_it_open(path, answered):
    record = Worksheet(Path(path)).record
    assert np.flatnonzero(record.given != "").tolist() == [*range(36), *range(50, 56), *answered]
    assert np.flatnonzero(record.skipped).tolist() == [60]


def test_the_answers_beside_the_pages_output_are_named_and_can_be_joined(lsgc):
    (warning,) = stranded_answers(Path("page.csv"))
    lsgc(*shlex.split(warning.split("`")[1])[1:])
    given = Worksheet(Path("page-merged.csv")).record.given
    assert np.flatnonzero(given != "").tolist()[42:] == [70, 71, 80, 81, 82, 83, 84]


@pytest.mark.extra
def test_a_program_still_runs():
    assert len(runpy.run_path("program.py")["served"]) == 160
