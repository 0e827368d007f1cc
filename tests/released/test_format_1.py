"""Results, stores and configs as commit a0bd2a3 wrote them."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

FROZEN = Path(__file__).with_name("format1")
TASKS = ["classification", "regression", "clustering", "embedding"]
CHANGED = {"auto"}
"""The methods whose version has risen since."""


def assert_same_runs(task, leave_out=()):
    old, new = (pd.read_csv(root / f"results/{task}/runs.csv") for root in (FROZEN, Path()))
    assert list(new)[: old.shape[1]] == list(old)
    old, new = (runs[~runs["method"].isin(leave_out)] for runs in (old, new))
    pd.testing.assert_frame_equal(new[old.columns], old, check_exact=True)


@pytest.mark.parametrize("kept", ["everything", "files", "store"])
@pytest.mark.parametrize("task", TASKS)
def test_results_open_with_the_same_numbers(lsgc, table_rows, task, kept):
    folder = Path("results", task)
    if kept == "files":
        shutil.rmtree(folder / "store")
    for path in folder.glob("*.*") if kept == "store" else ():
        path.unlink()
    printed = lsgc("table", folder, "--std", "--format=csv").stdout
    assert table_rows(printed) == table_rows(Path(f"{task}.printed.csv").read_text("utf-8"))
    assert "done" in lsgc("status", folder).stdout
    assert_same_runs(task)


@pytest.mark.parametrize("config", ["{}.yaml", "results/{}/config.yaml"])
@pytest.mark.parametrize("task", TASKS)
def test_a_rerun_reuses_every_method_whose_version_is_unchanged(lsgc, task, config):
    plan = lsgc("run", config.format(task), "--dry-run").stdout
    counts = re.findall(r"  (.+): (\d+) of (\d+) units to compute", plan)
    assert len(counts) >= 2
    for method, to_compute, total in counts:
        assert to_compute == (total if method in CHANGED else "0")
    lsgc("run", config.format(task))
    assert_same_runs(task, leave_out=CHANGED)


def test_a_new_row_of_the_table_leaves_the_old_rows_stored(lsgc):
    plan = lsgc("run", "regression.yaml", "--set=labels=[10, 20, 30]", "--dry-run").stdout
    assert "12 stored, 6 to compute" in plan


@pytest.mark.parametrize("change", ["metrics=[mae]", "methods.OR.preprocess=unit", "folds=3"])
def test_an_old_unit_never_stands_for_other_work(lsgc, change):
    assert "OR: 4 of 4" in lsgc("run", "regression.yaml", "--set", change, "--dry-run").stdout
