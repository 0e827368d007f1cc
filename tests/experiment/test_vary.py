import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lsgc_cli
from lsgc_cli.experiment.config import Config
from lsgc_cli.report import curves, lines
from lsgc_cli.report.results import Results, find

pytestmark = pytest.mark.extra

METHODS = {
    "kNN": {"estimator": "knn", "params": {"n_neighbors": [1, 3]}},
    "LR": {"estimator": "logistic"},
}
K, NOISE = "methods.kNN.params.n_neighbors", "label_noise"


@pytest.fixture
def varied(config):
    def write(vary, **changes):
        return config(**{"methods": METHODS, "labels_per_class": [5], "vary": vary} | changes)

    return write


def n_computed(printed):
    return sum(map(int, re.findall(r"(\d+) to compute", printed)))


@pytest.mark.extra
def test_each_combination_equals_its_own_run_and_shared_work_is_done_once(varied, lsgc):
    path = varied({NOISE: [0, 0.4], K: [1, 5]})
    assert n_computed(lsgc("run", path, "--dry-run").stdout) == 4 * (4 + 2)
    assert not Path("results").exists()
    assert n_computed(lsgc("run", path).stderr) == 24
    assert n_computed(lsgc("run", path).stderr) == 0
    assert n_computed(lsgc("run", path, "--force").stderr) == 24
    lsgc("run", varied(None, label_noise=0.4), f"--set={K}=5", "--results=alone")
    member = Path("results/small/label_noise=0.4,n_neighbors=5")
    assert (member / "runs.csv").read_text() == Path("alone/small/runs.csv").read_text()
    assert lsgc("status", "results").stdout.count("8 done") == 4
    means = lsgc_cli.load("results").table(NOISE, "n_neighbors", methods="kNN")
    assert list(means.index) == [0, 0.4] and list(means.columns) == [1, 5]
    assert means.loc[0.4, 1] > means.loc[0, 1] + 20 and means.loc[0.4, 5] < means.loc[0.4, 1]


def test_shards_share_out_the_combinations(varied, lsgc):
    path = varied({K: [1, 3, 5]})
    counts = [n_computed(lsgc("run", path, f"--shard={i}/3").stderr) for i in range(3)]
    assert sum(counts) == 16 and min(counts) > 0
    assert "INCOMPLETE" not in lsgc("table", "results").stdout


def test_the_results_follow_the_config(varied, lsgc):
    lsgc("run", varied(None))
    assert n_computed(lsgc("run", varied({NOISE: [0, 0.2, 0.4]})).stderr) == 16
    lsgc("run", varied({NOISE: [0.4, 0]}))
    assert [f.name for f in find([Path("results")])] == ["label_noise=0.4", "label_noise=0"]
    assert n_computed(lsgc("run", varied(None)).stderr) == 0
    assert find([Path("results")]) == [Path("results/small")]


@pytest.fixture
def two_sets(varied, lsgc, digit):
    np.savez("other.npz", X=digit.X[400:700], y=digit.y[400:700])
    data = {"a&b": {"dataset": {"path": "small.npz"}}, "c": {"dataset.path": "other.npz"}}
    lsgc("run", varied({"data": data, NOISE: [0, 0.2]}))
    return lsgc_cli.load("results").summary.set_index(["dataset", NOISE, "method"])["mean"]


def test_a_table_has_any_key_down_and_across_and_averages_none(two_sets, lsgc):
    flags = ["table", "results", "--rows=method", "--across=dataset"]
    lines = lsgc(*flags, "--format=csv").stdout.splitlines()
    assert lines[1] == "label_noise,method,a&b,c" and "labels per class 5" in lines[0]
    for noise, method, *cells in (line.split(",") for line in lines[2:6]):
        for name, cell in zip(("a&b", "c"), cells, strict=True):
            rivals = two_sets[name, float(noise)]
            assert cell == f"{rivals[method]:.2f}" + "*" * int(rivals[method] == rivals.min())
    assert r"a\&b" in lsgc(*flags, "--format=latex").stdout
    assert "label_noise" in lsgc("table", "results", "--across=nois", status=2).stderr


def test_compare_keeps_the_combinations_apart(two_sets, lsgc):
    printed = lsgc("compare", "results").stdout
    assert printed.count("on 2 datasets") == 2 and "averaged" not in printed
    assert f"{two_sets['c', 0.2, 'LR']:.2f}" in printed.partition("with label_noise 0.2")[2]
    lsgc("report", "results", "-o", "report.html")
    assert "By label_noise" in Path("report.html").read_text()


def test_a_plot_runs_along_a_varied_key(two_sets, lsgc):
    experiments = [Results.read(folder) for folder in find([Path("results")])]
    figure = lines.plot(experiments, curves.axis_for(experiments, NOISE))
    lines.adjust(figure, ["y"], {"x": "noise"})
    _, ax = figure.axes
    assert ax.get_yscale() == "log"
    drawn = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    assert drawn["LR"] == [[noise, two_sets["c", noise, "LR"]] for noise in (0, 0.2)]
    assert ax.get_xlabel() == "noise"
    said = lsgc("plot", "results", "--x", NOISE, "--log=x", "-o", "p.png", status=2).stderr
    assert "0 or less" in said


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"seeds": 3}, "write a list of values"),
        ({"seeds": [2, 2]}, "two values are called 2"),
        ({"name": ["a"]}, "name cannot be varied"),
        ({"sedes": [2]}, "unknown key 'sedes'"),
        ({NOISE: [0, 7]}, "label_noise=7: label_noise"),
        ({"a": {"x": {"seeds": 1}}, "seeds": [2]}, "seeds is varied twice"),
        ({"seeds": list(range(1, 41)), "folds": list(range(2, 42))}, "1,600 combinations"),
    ],
)
def test_a_faulty_vary_is_refused(varied, lsgc, vary, message):
    assert message in lsgc("run", varied(vary), status=2).stderr
    assert not Path("results").exists()


def test_a_cases_name_cannot_leave_the_folder(varied, lsgc):
    lsgc("run", varied({"v": {"../x": {"seeds": 1}, "store": {"seeds": 2}}}))
    folders = [
        c["folder"] for c in json.loads(Path("results/small/vary.json").read_text())["combinations"]
    ]
    assert {path.name for path in Path("results/small").iterdir()} == {
        *folders,
        "store",
        "vary.json",
    }
    assert list(pd.unique(lsgc_cli.load("results").runs["v"])) == ["../x", "store"]


def test_a_sweep_of_two_keys_points_to_vary(config, lsgc):
    path = config(methods={"m": {"coder": "llc", "sweep": ["neighbors", "ridge"]}})
    assert "`vary`" in lsgc("run", path, status=2).stderr


def test_set_overrides_a_named_case_and_unstarted_work_shows_as_missing(varied, lsgc):
    path = varied({"v": {"a": {"seeds": 3}, "b": {"seeds": 2, "folds": 2}}})
    assert n_computed(lsgc("run", path, "--set=seeds=1", "--only=kNN").stderr) == 2
    assert re.search(r"LR +missing +missing", lsgc("table", "results", "--across=v").stdout)
    assert lsgc_cli.load("results").table("method", "v").loc["LR"].isna().all()


def test_a_varied_number_of_labels_makes_one_curve(varied, lsgc):
    lsgc("run", varied({"labels_per_class": [2, 4, 6]}, seeds=2))
    experiments = [Results.read(folder) for folder in find([Path("results")])]
    for name in ("setting", "labels_per_class"):
        (ax,) = lines.plot(experiments, curves.axis_for(experiments, name)).axes
        assert [list(line.get_xdata()) for line in ax.lines] == [[2, 4, 6]] * 2


def test_set_cannot_belie_a_cases_name_and_can_pick_one(config, lsgc):
    cases = {
        "small": {"dataset": {"path": "small.npz"}, "label_noise": 0.1},
        "digit": {"dataset": "digit"},
    }
    file = config(dataset=None, vary={"data": cases, "C": {"low": {"C": 1}, "high": {"C": 9}}})
    for override, remedy in [("dataset=digit", "--set data=digit"), ("C=3", "--set C=low")]:
        assert remedy in lsgc("run", file, "--set", override, status=2).stderr
    both = ["--set=C=low", "--set=data=small", "--set=dataset=digit"]
    assert "--set data=digit" in lsgc("run", file, *both, status=2).stderr
    assert "digit" in lsgc("run", file, "--set=data=digits", status=2).stderr
    configs = Config.load_all(Path(file), ["data=digit", "C=high", "label_noise=0.3"])
    assert [(c.name, c.task.C, c.task.label_noise) for c in configs] == [("digit,high", 9, 0.3)]


def test_set_is_checked_against_the_cases_that_it_does_not_pick(config, lsgc):
    file = config(vary={"level": {"1": {"label_noise": 0}, "2": {"label_noise": 0.2}}})
    assert [each.name for each in Config.load_all(Path(file), ["level=1"])] == ["1"]
    assert "fit" in lsgc("run", file, "--set=level=1", "--set=label_noise=0.4", status=2).stderr


def test_set_reaches_into_each_value_of_a_varied_section(config):
    file = config(vary={"dictionary": [{"sizes": 8}, {"sizes": 16}]})
    configs = Config.load_all(Path(file), ["dictionary.draws=7"])
    assert [(c.task.dictionary.sizes, c.task.dictionary.draws) for c in configs] == [
        ([8], 7),
        ([16], 7),
    ]


def test_set_adds_a_dotted_key_to_vary_and_says_what_it_hides(config, lsgc, caplog):
    file = config(methods={"kNN": {"estimator": "knn"}}, vary={"C": [1, 2]}, seeds=1)
    further = "vary.methods.kNN.params.n_neighbors=[1, 3]"
    assert len(Config.load_all(Path(file), [further])) == 4
    lsgc("run", file)
    assert "out of view" not in caplog.text
    lsgc("run", file, "--set=C=1")
    assert "C=2 will be out of view" in caplog.text
