import csv
import io
from pathlib import Path

import pandas as pd
import pytest

from lsgc_cli.report import gains
from lsgc_cli.report.results import Results

NAMES = ["NA", "None", "a_b & 50%", "<b>", "=1+1", "$x^2$|\\", "_'a", "λ=0.1"]


@pytest.fixture
def odd(config, lsgc):
    lsgc(
        "run",
        config(methods={name: {"coder": "raw"} for name in NAMES}, seeds=1, labels_per_class=3),
    )


def test_names_survive_as_text_and_csv(odd, lsgc):
    assert all(name in lsgc("table", "results").stdout for name in NAMES)
    header = list(csv.reader(io.StringIO(lsgc("table", "results", "--format=csv").stdout)))[1]
    expected = [name.replace("=1", "'=1") for name in NAMES]
    assert header[1:] == expected == list(pd.read_csv("results/small/table.csv"))[1:]
    assert list(Results.read(Path("results/small")).runs["method"].unique()) == NAMES


def test_names_are_escaped_in_markdown(odd, lsgc):
    header = lsgc("table", "results", "--format=markdown").stdout.splitlines()[2]
    assert r"| a\_b \& 50% | \<b\> | =1+1 | \$x^2\$\|\\ |" in header


def test_a_table_marks_the_best_and_gives_the_steps(config, lsgc):
    lsgc("run", config())
    cells = pd.read_csv("results/small/summary.csv").query("setting == 5")
    best = cells.loc[cells["mean"].idxmin()]
    assert (
        f"{best['mean']:.2f}* ± {best['std']:.2f} (4)" in lsgc("table", "results", "--std").stdout
    )
    assert "TEST error" in lsgc("table", "results", "--select=test").stdout
    assert "TEST error" not in lsgc("table", "results").stdout


def test_the_paper_appears_only_beside_its_own_dataset_and_methods(config, lsgc):
    lsgc("run", config())
    assert "paper" not in lsgc("table", "results", "--paper").stdout
    methods = {"OR": {"coder": "raw"}, "LLC": {"coder": "vq"}}
    lsgc("run", config(dataset="digit", seeds=1, methods=methods))
    assert "paper" not in lsgc("table", "results").stdout
    for options, is_shown in (([], False), (["--paper"], True)):
        lsgc("report", "results", "-o", "r.html", *options)
        assert ("against the paper" in Path("r.html").read_text("utf-8")) == is_shown
    rows = [line.split() for line in lsgc("table", "results", "--paper").stdout.splitlines()]
    ours, theirs, gap = (row[2:] for row in rows if row[:1] == ["5"])
    assert len(ours) == 2 and len(theirs) == 1
    assert float(ours[0].rstrip("*")) - float(theirs[0]) == pytest.approx(float(gap[0]), abs=0.011)


def test_the_interval_of_a_gain_counts_dictionaries_and_not_seeds(config, lsgc):
    lsgc("run", config(labels_per_class=5, dictionary={"sizes": 64, "draws": 2}))
    errors = pd.read_csv("results/small/runs.csv").pivot(
        index="seed", columns="method", values="value"
    )
    found = (errors["LLC"] - errors["LSGC+LLC"]).to_numpy()
    (row,) = gains.paired_gains(Results.read(Path("results/small"))).itertuples()
    assert row.gain == pytest.approx(found.mean())
    assert row.margin == pytest.approx(
        12.706 * abs(found[::2].mean() - found[1::2].mean()) / 2, 1e-3
    )


def test_a_gain_is_the_walks_only_where_something_walked(config, lsgc):
    methods = {
        "Base": {"coder": "llc", "neighbors": 10},
        "Still": {"coder": "llc", "neighbors": 3, "steps": 1},
        "Walk": {"coder": "llc", "neighbors": 10, "steps": 3},
    }
    lsgc("run", config(methods=methods, seeds=1, labels_per_class=3, dictionary={"sizes": 32}))
    table = gains.build(Results.read(Path("results/small")))
    assert "walk" not in table.title and table.notes[1:] == [
        "Still takes one step, which is no walk; it differs from Base in neighbors.",
        "Walk differs from Base in the walk alone.",
    ]


def test_a_grid_that_ends_too_soon_gets_advice_outside_the_table(lsgc, root):
    def notes(name):
        printed = lsgc("table", root / "results/reference" / name, "--format=latex")
        assert "longer grid" not in printed.stdout
        return printed.stderr

    assert "better: steps 15 for LSGC+SAC (3 of 4 rows), LSGC+LLC, LSGC+SC;" in notes("coil20")
    assert "steps 15" not in notes("letter") and "grid's largest" not in notes("digit-clustering")


def test_columns_rows_and_digits_can_be_chosen(cells, root):
    options = ["--columns=RSC,LSGC+SC", "--setting=10", "--digits=1", "--no-steps"]
    table = cells("table", root / "results/reference/coil20", *options)
    assert table == {"10": {"RSC": "7.5", "LSGC+SC": "2.0*"}}
    assert list(table["10"]) == ["RSC", "LSGC+SC"]


def test_a_column_may_have_a_comma_in_its_name(invent, cells):
    invent("one", {"A": 1, "B": 2, "A,B": 3})
    assert [*cells("table", "results", "--columns=A,B")["5"].values()] == ["3.00*"]


def test_another_metric_is_shown_where_it_exists(config, invent, lsgc):
    methods = {"OR": {"coder": "raw"}}
    lsgc("run", config(methods=methods, metrics=["error", "macro_f1"], seeds=1))
    invent("plain", {"A": 1})
    means = pd.read_csv("results/small/summary.csv").query("metric == 'macro_f1'")["mean"]
    result = lsgc("table", "results", "--metric=macro_f1")
    assert all(f"{mean:.2f}*" in result.stdout for mean in means)
    assert "left out results/plain: no metric macro_f1" in result.stderr
    assert "unknown metric" in lsgc("table", "results", "--metric=auc", status=2).stderr


def test_folders_of_one_name_are_told_apart_without_their_whole_path(invent, lsgc, tmp_path):
    for name in ("digit", "peers/digit"):
        invent(name, {"A": 1})
    lines = lsgc("table", tmp_path).stdout.splitlines()
    assert [line.split(":")[0] for line in lines if "mean of" in line] == ["digit", "peers/digit"]


def test_a_table_is_incomplete_only_if_a_column_that_it_shows_is(invent, lsgc):
    invent("one", {"A": 1, "B": 2}, unfinished={"B": [0]})
    assert "INCOMPLETE" not in lsgc("table", "results", "--columns=A").stdout
    assert lsgc("table", "results", "--caption=Mine").stdout.startswith("INCOMPLETE Mine")
