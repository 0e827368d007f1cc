"""Stores, labelled tables and a program, as they were under commit 67e2f80."""

import re
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

FROZEN = Path(__file__).with_name("format2")
CHANGED = {"auto"}
"""The methods whose version has risen since."""


def assert_same(file, leave_out=()):
    old, new = (pd.read_csv(root / "results" / file) for root in (FROZEN, Path()))
    assert list(new)[: old.shape[1]] == list(old)
    old, new = (rows[~rows["method"].isin(leave_out)] for rows in (old, new))
    pd.testing.assert_frame_equal(new[old.columns], old, check_exact=True)


@pytest.mark.parametrize("kept", ["everything", "files", "store"])
@pytest.mark.parametrize("name", ["own", "mixed"])
def test_results_open_with_the_same_numbers(lsgc, table_rows, name, kept):
    folder = Path("results", name)
    if kept == "files":
        shutil.rmtree(folder / "store")
    for path in folder.glob("*.*") if kept == "store" else ():
        path.unlink()
    printed = lsgc("table", folder, "--std", "--format=csv").stdout
    assert table_rows(printed) == table_rows(Path(f"{name}.printed.csv").read_text("utf-8"))
    assert_same(f"{name}/runs.csv")


@pytest.mark.parametrize("config", ["{}.yaml", "results/{}/config.yaml"])
@pytest.mark.parametrize("name", ["own", "mixed"])
def test_a_rerun_reuses_every_method_whose_version_is_unchanged(lsgc, name, config):
    plan = lsgc("run", config.format(name), "--dry-run").stdout
    counts = re.findall(r"  (.+): (\d+) of (\d+) units to compute", plan)
    assert len(counts) >= 2
    for method, to_compute, total in counts:
        assert to_compute == (total if method in CHANGED else "0")
    lsgc("run", config.format(name))
    for file in ["runs.csv", *["predictions.csv"] * (name == "own")]:
        assert_same(f"{name}/{file}", leave_out=CHANGED)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("stem", ["filled", "suggested", "filled-suggested"])
def test_a_labelled_table_keeps_its_meaning(lsgc, stem, suffix):
    lsgc("label", f"{stem}.{suffix}", "--label=digit", "--refill", "-o", "again.csv")
    lsgc("label", "some.csv", "--label=digit", "-o", "fresh.csv")
    again, fresh = pd.read_csv("again.csv"), pd.read_csv("fresh.csv")
    assert (again["confidence"] == 1).tolist() == [True] * 40 + [False] * 120
    pd.testing.assert_frame_equal(again[fresh.columns], fresh)


def test_a_program_still_runs():
    assert len(runpy.run_path("program.py")["rows"]) == 5
