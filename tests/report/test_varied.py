"""Tables, tests and plots across the values of varied keys."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lsgc_cli
from lsgc_cli.report import lines, merging
from lsgc_cli.report.results import Results, find

pytestmark = pytest.mark.extra

NEIGHBORS = "methods.kNN.params.n_neighbors"


@pytest.fixture
def family(config, lsgc):
    """Run two methods under two varied keys, of which one touches kNN alone. Give the summary."""
    knn = {"estimator": "knn", "params": {"weights": "uniform"}}
    vary = {"label_noise": [0, 0.2, 0.4], NEIGHBORS: [1, 25]}
    lsgc("run", config(methods={"kNN": knn, "OR": {"coder": "raw"}}, vary=vary, seeds=6))
    summary = lsgc_cli.load("results").summary
    return summary.set_index(["method", "label_noise", NEIGHBORS, "setting"])["mean"].sort_index()


def flat(text):
    return " ".join(text.split())


def test_where_and_mean(family, cells, lsgc):
    where = ["--where=n_neighbors=1", "--where", "label_noise=0.20,.4", "--where=setting=5"]
    found = cells("table", "results", "--across=label_noise", "--rows=method", "--mean", *where)
    assert list(found["OR"]) == ["label_noise 0.2", "label_noise 0.4", "mean"]
    means = {name: family[name].loc[[0.2, 0.4], 1, 5].mean() for name in found}
    best = min(means, key=means.get)
    assert {name: row["mean"] for name, row in found.items()} == {
        name: f"{mean:.2f}" + ("*" if name == best else "") for name, mean in means.items()
    }
    below = cells("table", "results", "--rows=label_noise", "--mean", *where)
    assert below["mean"] == {name: row["mean"] for name, row in found.items()}
    for condition, message in [("noise", "KEY=VALUE"), ("x=1", "key"), ("label_noise=3", "0.4")]:
        assert message in lsgc("table", "results", "--where", condition, status=2).stderr


def test_a_mean_that_lacks_a_cell_is_not_given(invent, cells):
    invent("one", {"a": 1, "b": 2})
    invent("two", {"a": 5})
    found = cells("table", "results", "--rows=method", "--across=dataset", "--mean")
    assert found["a"]["mean"] == "3.00" and found["b"]["mean"] == "missing"


def test_two_keys_across_are_grouped_in_every_format(family, cells, lsgc):
    command = ["table", "results", "--across=label_noise,method", "--where=n_neighbors=1", "--mean"]
    found = cells(*command)["3"]
    assert float(found["label_noise 0.4, OR"].rstrip("*")) == round(family["OR", 0.4, 1, 3], 2)
    assert float(found["mean, OR"].rstrip("*")) == round(family["OR"].loc[:, 1, 3].mean(), 2)
    above, below = lsgc(*command).stdout.splitlines()[2:4]
    assert below[above.index("label_noise 0.2") :].startswith("kNN")
    latex = lsgc(*command, "--format=latex").stdout
    assert r"\multicolumn{2}{c}{label\_noise 0.2}" in latex and r"\cmidrule(lr){4-5}" in latex
    frame = lsgc_cli.load("results").table("n_neighbors", ["method", "setting"])
    assert frame.loc[(0.2, 25), ("kNN", 5)] == pytest.approx(family["kNN", 0.2, 25, 5])


def test_each_note_stands_once_and_names_no_folder(family, lsgc):
    text = flat(lsgc("table", "results", "--across=label_noise", "--format=latex").stdout)
    assert text.count("of the labels are changed") == 1 and "noise=" not in text
    assert r"With label noise 0.2 or 0.4: 20\% or 40\% of the labels" in text


def test_by_tests_two_values_against_each_other(family, cells, lsgc):
    command = ["compare", "results", "--by=n_neighbors", "--against=1", "--where=label_noise=0"]
    difference = family["kNN", 0, 25, 3] - family["kNN", 0, 1, 3]
    assert cells(*command)["3"]["n_neighbors 25"].startswith(f"{difference:+.2f}* ±")
    assert "changes nothing: OR" in lsgc(*command).stderr
    assert lsgc("compare", "results", "--by=label_noise").stdout.count("paired by seed") == 4
    assert "changes nothing" in lsgc(*command, "--columns=OR", status=2).stderr


def test_by_draws_the_values_in_one_panel(family, lsgc):
    experiments = [Results.read(folder) for folder in find([Path("results")])]
    figure = lines.plot(merging.in_one_panel(experiments, NEIGHBORS), "label_noise")
    drawn = {line.get_label(): list(line.get_ydata()) for line in figure.axes[0].lines}
    assert len(figure.axes) == 2  # One for each number of labels.
    assert list(drawn) == ["kNN, n_neighbors 1", "kNN, n_neighbors 25", "OR"]
    assert drawn["kNN, n_neighbors 25"] == pytest.approx(list(family["kNN"].loc[:, 25, 3]))
    lsgc("plot", "results", "--by=n_neighbors", "--where=label_noise=0", "-o", "one.pdf")
    both = lsgc("plot", "results", "--by=label_noise", "--x=label_noise", "-o", "p.pdf", status=2)
    assert "name two keys" in both.stderr


def test_a_change_of_solver_is_noted_on_tables_and_plots(config, lsgc, need):
    need(find_spec("graphlearning"), "needs graphlearning")
    fixed = {"estimator": "poisson", "params": {"solver": "gradient_descent"}}
    methods = {"Poisson": {"estimator": "poisson"}, "Fixed": fixed}
    lsgc("run", config(methods=methods, vary={"label_noise": [0, 0.2]}, seeds=2))
    table = ["table", "results", "--across=label_noise"]
    assert "With label noise 0.2: Poisson learning changes" in flat(lsgc(*table).stdout)
    assert "solver" not in lsgc(*table, "--columns=Fixed").stdout
    assert "changes its solver" in flat(lsgc("compare", "results").stdout)
    figure = lines.plot([Results.read(each) for each in find([Path("results")])], "label_noise")
    assert "changes its solver" in flat(figure.get_suptitle())


def test_no_difference_from_the_paper_is_claimed_under_noise(config, lsgc):
    keys = {"dataset": "digit", "labels_per_class": 5, "methods": {"OR": {"coder": "raw"}}}
    lsgc("run", config(**keys, seeds=1, vary={"label_noise": [0, 0.4]}))
    clean, noisy = (
        lsgc("table", "results", "--paper", f"--where=label_noise={n}").stdout for n in (0, 0.4)
    )
    assert "difference" in clean and "Ours less" in clean
    assert "difference" not in noisy and "Ours less" not in noisy and "not comparable" in noisy


def test_published_lines_with_a_misspelt_dataset_draw_a_warning(config, lsgc, caplog):
    lines = {"method": ["a", "b"], "setting": 5, "metric": "error", "mean": 1}
    file = config(published="figures.csv", methods={"OR": {"coder": "raw"}})
    for names, warns in [(["small", "Small"], True), (["x", "y"], True), (["small", "y"], False)]:
        pd.DataFrame(lines | {"dataset": names}).to_csv("figures.csv", index=False)
        caplog.clear()
        lsgc("run", file, "--dry-run")
        assert ("are not shown" in caplog.text) == warns


def test_by_keeps_a_dataset_on_which_the_values_tie(config, lsgc):
    np.savez("plain.npz", X=np.repeat([[0.0, 1], [1, 0]], 30, axis=0), y=np.arange(60) // 30)
    vary = {"dataset.path": ["small.npz", "plain.npz"], "C": [1, 0.001]}
    lsgc("run", config(methods={"OR": {"coder": "raw"}}, vary=vary, seeds=2))
    assert "plain" in lsgc("compare", "results", "--by=C").stdout


@pytest.mark.parametrize(
    "other", [{"labels": [3], "labels_per_class": None}, {"metrics": "accuracy"}]
)
def test_by_refuses_values_whose_figures_are_unlike(config, lsgc, other):
    vary = {"kind": {"usual": {}, "other": other}}
    lsgc("run", config(methods={"OR": {"coder": "raw"}}, vary=vary, seeds=2))
    for command in (["compare"], ["plot", "-o", "p.png"]):
        assert "side by side" in lsgc(*command, "results", "--by=kind", status=2).stderr
