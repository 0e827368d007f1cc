from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from lsgc_cli.report import paired
from lsgc_cli.report.comparison import arrange
from lsgc_cli.report.diagram import critical_difference
from lsgc_cli.report.results import Results, find


@pytest.fixture
def nine(invent):
    """On nine datasets A and B take turns, and C always loses."""
    errors = [
        {"A": 10 + n, "B": 10 + n + (-1) ** n * (n + 1) / 10, "C": 20 + 2 * n} for n in range(9)
    ]
    for number, each in enumerate(errors):
        invent(f"d{number}", each, seeds=2)
    return errors


def test_ranks_records_and_tests_across_datasets(nine, cells):
    table = cells("compare", "results")
    assert table["mean rank"] == {"A": "1.44*", "B": "1.56", "C": "3.00"}
    assert table["wins/ties/losses"] == {"A": "", "B": "4/0/5", "C": "0/0/9"}
    p = stats.wilcoxon([each["A"] - each["B"] for each in nine]).pvalue
    assert table["p"] == {"A": "", "B": f"{p:.3f}", "C": f"{3 * 2 / 2**9:.3f}"}


def test_the_diagram_joins_only_those_that_do_not_differ(nine, lsgc):
    (comparison,), _ = arrange([Results.read(folder) for folder in find([Path("results")])])
    (ax,) = critical_difference([("", comparison.ranking)]).axes
    (bar,) = (line for line in ax.lines if len(line.get_xdata()) == 2)
    assert list(bar.get_xdata()) == pytest.approx([13 / 9, 14 / 9])
    lsgc("compare", "results", "-o", "ranks.pdf")
    assert Path("ranks.pdf").read_bytes().startswith(b"%PDF")


def test_experiments_on_one_dataset_count_once(invent, lsgc):
    for number in range(6):
        invent(f"same-name-{number}", {"A": 1, "B": 2 + number}, "digit", data_sha256=str(number))
    invent("a-copy", {"A": 1, "B": 12}, {"path": "copy.csv"}, data_sha256="3")
    assert "on one dataset" in lsgc("compare", "results").stdout
    assert "two datasets" in lsgc("compare", "results", "-o", "d.png", status=2).stderr
    invent("other", {"A": 3, "B": 3.001})
    output = " ".join(lsgc("compare", "results").stdout.split())
    assert "2 datasets are too few" in output and "1.00* 5.57" in output and "0/1/1" in output


def test_two_files_of_one_name_are_two_datasets(invent, cells):
    for name in "ab":
        invent(name, {"A": 1, "B": 2}, {"path": f"../../{name}/train.csv"})
    assert cells("compare", "results")["wins/ties/losses"]["B"] == "0/0/2"


def test_differences_within_an_experiment_are_paired(invent, cells, lsgc):
    luck, noise = np.array([0, 30, 10, 5, 25, 15]), np.array([0.1, 0, -0.1] * 2)
    invent("one", {"A": 9 + luck, "B": 7 + luck + noise, "C": 9 + luck - 9 * noise})
    row = cells("compare", "results", "--against=A")["5"]
    assert row == {"B": "-2.00* ± 0.25", "C": "+0.00 ± 2.24"}
    assert "than B, the best column" in lsgc("compare", "results").stdout
    assert "did you mean 'A'" in lsgc("compare", "results", "--against=a", status=2).stderr


def test_one_dictionary_is_too_few_however_many_seeds(invent, lsgc):
    invent("one", {"A": np.arange(6), "B": np.arange(6) * 1.1 + 20}, draws=1)
    output = lsgc("compare", "results").stdout
    assert "too few" in output and "+20.25\n" in output


def test_a_table_of_equal_methods_seldom_has_any_mark(invent, rng):
    results = Results.read(invent("one", dict.fromkeys("ABC", 0), settings=(5, 10)))
    runs, marked = results.runs, []
    shared = runs.groupby(["method", "draw"]).ngroup()
    for _ in range(40):
        trial = results.showing(results.view)
        runs["value"] = rng.normal(size=9)[shared] + rng.normal(size=len(runs))
        best = runs.groupby("method")["value"].mean().idxmin()
        marked.append(paired.tested_differences(trial, best, is_given=False)["differs"].any())
    assert np.mean(marked) <= 0.05


def test_columns_that_some_lack_are_named_and_left_out(invent, lsgc):
    invent("a", {"A": 1, "B": 2, "C": 3, "D": 0}, unfinished={"D": [0]})
    invent("b", {"B": 2, "A": 1, "D": 0}, keys={"B": {"coder": "vq"}})
    output = lsgc("compare", "results").stdout
    assert "in every experiment: C, D." in output and "B is not one method" in output
    asked = lsgc("compare", "results", "--columns=A,C")
    assert "left out results/b: no finished column C" in asked.stderr


def test_experiments_with_nothing_in_common_are_compared_apart(invent, lsgc):
    for name in ("x/a", "x/b", "y/c", "y/d"):
        invent(name, {name[0]: 1, name[0].upper(): 2})
    result = lsgc("compare", "results")
    assert "compared apart" in result.stderr and result.stdout.count("on 2 datasets") == 2


def test_one_column_is_nothing_to_compare(invent, lsgc):
    invent("a", {"A": 1})
    assert "fewer than two finished columns" in lsgc("compare", "results", status=2).stderr


def test_a_setting_picks_the_rows_that_are_ranked(invent, cells):
    for name in "ab":
        invent(name, {"A": [[1], [9]], "B": [[2], [3]]}, settings=(5, 10))
    assert cells("compare", "results")["a"] == {"A": "5.00", "B": "2.50*"}
    assert cells("compare", "results", "--setting=5")["a"] == {"A": "1.00*", "B": "2.00"}


def test_the_column_with_fewer_draws_decides_how_many_there_are(invent):
    results = Results.read(invent("one", {"A": np.arange(6), "B": 0, "C": 0}, draws=2))
    runs = results.runs
    runs["draw"] = (
        runs["draw"].where(runs["method"] != "A", runs["seed"]).mask(runs["method"] == "C")
    )
    found = paired.differences(results, ["AB", "BA", "CB", "CA"])
    assert list(found["draws"]) == [2, 2, 2, 6]


def test_a_narrow_experiment_does_not_cut_down_the_others(invent, lsgc):
    for name, columns in (("a", "ABCDE"), ("b", "ABCDE"), ("c", "AB")):
        invent(name, dict.fromkeys(columns, 1))
    output = lsgc("compare", "results").stdout
    assert "on 2 datasets" in output and "Left out" not in output
    assert "on 3 datasets" in lsgc("compare", "results", "--columns=A,B").stdout
