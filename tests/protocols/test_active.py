import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lsgc_cli
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.methods.codes import Codes, WalkedCodes
from lsgc_cli.methods.strategies import Margin, Medoids

STRATEGIES = '''
import json

import numpy as np


class First:
    """Takes the first open rows after `skip` of them, and logs what it is shown."""

    def __init__(self, skip=0, random_state=None):
        self.skip, self.seed, self.rounds = skip, random_state, 0

    def choose(self, X, y, scores, count):
        self.rounds += 1
        shape = None if scores is None else scores.shape
        with open("shown.jsonl", "a") as log:
            line = {"seed": self.seed, "round": self.rounds, "y": y.tolist(), "scores": shape}
            print(json.dumps(line), file=log)
        return np.flatnonzero(y < 0)[self.skip :][:count]


class Faulty:
    def __init__(self, fault):
        self.fault = fault

    def choose(self, X, y, scores, count):
        rows = list(np.flatnonzero(y < 0)[:count])
        if np.sum(y >= 0) < 10:
            return rows
        last = {"labelled": 0, "repeated": rows[0], "held out": len(X), "impossible": -1}
        other = {"asked for": rows[1:], "whole positions": np.array(rows) / 1, "not a list": None}
        return other[self.fault] if self.fault in other else [*rows[:-1], last[self.fault]]
'''
LOGISTIC = {"estimator": "logistic"}
EVERY_KIND = {
    "Random": LOGISTIC,
    "Margin": {"estimator": "knn", "query": "margin"},
    "Medoids": LOGISTIC | {"query": "medoids"},
    "Suggest": {"coder": "auto", "query": "suggest"},
    "Walked": {"coder": "llc", "steps": [1, 3], "atoms": 32, "query": "margin"},
    "Mine": {"estimator": "spreading", "query": "mine.First"},
}


@pytest.fixture
def active(config):
    """Give a function that writes a small config of active learning."""
    Path("mine.py").write_text(STRATEGIES)
    keys = {"labels_per_class": None, "labels": [8, 20], "active": {"batch": 5}, "seeds": 2}
    return lambda methods, **changes: config(**keys | {"methods": methods} | changes)


def read(name, results="results"):
    return pd.read_csv(Path(results, "small", f"{name}.csv"))


def bought(results="results"):
    return read("queries", results).groupby(["method", "seed"])["row"].agg(list)


def shown():
    return pd.read_json("shown.jsonl", lines=True)


def test_labels_that_were_not_bought_change_no_query(active, lsgc, digit, rng):
    X, y = digit.X[:300], digit.y[:300].copy()
    np.savez("test.npz", X=digit.X[300:400], y=digit.y[300:400])
    dataset = {"path": "train.npz", "test": "test.npz"}
    file = active(EVERY_KIND, dataset=dataset, seeds=1, active={"start": 3, "batch": 5})
    np.savez("train.npz", X=X, y=y)
    lsgc("run", file, "--results=before")
    unbought = np.setdiff1d(np.arange(300), read("queries", "before")["row"])
    y[unbought] = (y[unbought] + rng.integers(1, 10, len(unbought))) % 10
    np.savez("train.npz", X=X, y=y)
    lsgc("run", file)
    assert bought().equals(bought("before")) and bought().map(tuple).nunique() == len(EVERY_KIND)
    assert read("runs").equals(read("runs", "before"))  # Nor has validation seen them.


@pytest.mark.extra
def test_the_sequence_is_the_same_however_the_work_is_divided(active, lsgc):
    lsgc("run", active(EVERY_KIND, holdout=0.3), "--results=whole")
    lsgc("run", active(dict(reversed(EVERY_KIND.items())), holdout=0.3, labels=[8]))
    assert bought().equals(bought("whole").map(lambda rows: rows[:8]))
    for shard in ("0/2", "1/2"):
        lsgc("run", active(EVERY_KIND, holdout=0.3), "--shard", shard)
    assert all(read(name).equals(read(name, "whole")) for name in ("queries", "runs"))


def test_all_share_a_start_and_test_rows_that_none_buys(active, lsgc):
    methods = {"Random": LOGISTIC, "Mine": LOGISTIC | {"query": "mine.First"}}
    rounds = {"start_per_class": 1, "batch": 4}
    file = active(methods, active=rounds, labels=[10, 17], holdout=0.3, save_predictions=True)
    assert "did not buy" not in lsgc("run", file).stdout
    lines = read("predictions").query("setting == 17 and seed == 1")
    parts = lines.groupby(["method", "part"])["row"].agg(set)
    rows, truth = bought().xs(1, level="seed"), lines.set_index("row")["truth"].to_dict()
    assert rows["Mine"][:10] == rows["Random"][:10] and rows["Mine"] != rows["Random"]
    assert sorted(map(truth.get, rows["Mine"][:10])) == list(range(10))
    assert parts["Mine", "test"] == parts["Random", "test"]
    assert all(parts[name, "labelled"] == set(rows[name]) for name in methods)
    assert not parts["Mine", "test"] & set(rows["Mine"])


def test_a_strategy_sees_the_rows_for_sale_and_the_labels_bought(active, lsgc, digit):
    y = np.where(np.arange(200) % 4, digit.y[:200], np.nan)
    np.savez("small.npz", X=digit.X[:200], y=y)
    query = {"strategy": "mine.First", "params": {"skip": 2}}
    printed = lsgc("run", active({"Mine": LOGISTIC | {"query": query}}, labels=[12])).stdout
    assert "did not buy" in " ".join(printed.split())
    rounds, for_sale = shown().query("seed == 1"), np.flatnonzero(~np.isnan(y))
    assert list(rounds["round"]) == [1, 2, 3]
    assert list(rounds["scores"]) == [None, [150, 10], [150, 10]]
    assert rounds["y"].iloc[-1] == [-1, -1, *y[for_sale[2:12]], *[-1] * 138]
    assert bought()["Mine", 1] == list(for_sale[2:14])


def test_no_query_is_the_random_draw_of_a_passive_config(active, lsgc):
    lsgc("run", active({"a": LOGISTIC, "b": LOGISTIC | {"query": "random"}}))
    table = read("table")
    lsgc("run", active({"a": LOGISTIC}, active=None))
    assert list(table["a"]) == list(table["b"]) == list(read("table")["a"])
    assert not Path("results/small/queries.csv").exists()


def test_a_wrong_label_is_the_same_for_all_who_buy_it(active, lsgc, digit):
    methods = {
        str(skip): LOGISTIC | {"query": {"strategy": "mine.First", "params": {"skip": skip}}}
        for skip in (0, 7)
    }
    lsgc("run", active(methods, label_noise=0.4, seeds=1, labels=[41], active={"batch": 20}))
    one, other = map(np.array, shown().query("round == 3")["y"])
    both = (one >= 0) & (other >= 0)
    assert both.sum() == 33 and (one == other)[both].all()
    assert 5 < np.sum((one != digit.y[:400])[both]) < 22


@pytest.mark.parametrize(
    "fault",
    [
        "labelled",
        "repeated",
        "held out",
        "impossible",
        "asked for",
        "whole positions",
        "not a list",
    ],
)
def test_a_bad_choice_fails_only_the_budgets_that_need_it(active, lsgc, fault):
    query = {"strategy": "mine.Faulty", "params": {"fault": fault}}
    file = active({"Bad": LOGISTIC | {"query": query}, "Good": LOGISTIC}, holdout=0.3, seeds=1)
    said = lsgc("run", file, status=1).stderr
    assert "with 10 labels, the strategy mine.Faulty returned" in said and fault in said
    done = read("runs")[["method", "setting"]].to_numpy().tolist()
    assert done == [["Bad", 8], ["Good", 8], ["Good", 20]]


@pytest.mark.parametrize(
    ("method", "changes", "message"),
    [
        (LOGISTIC, {"labels": [401]}, "more than there are"),
        (LOGISTIC, {"labels": [300], "holdout": 0.5}, "more than there are"),
        (LOGISTIC, {"active": {"start_per_class": 1}}, "less than the start of 10"),
        (LOGISTIC, {"active": {"start": 2, "start_per_class": 1}}, "not both"),
        (LOGISTIC, {"labels": None, "labels_per_class": [2]}, "budgets as 'labels'"),
        (LOGISTIC | {"query": "margin"}, {"active": None}, "the key `active`"),
        (LOGISTIC | {"query": "margn"}, {}, "margin"),
        (LOGISTIC | {"query": "sklearn.svm.SVC"}, {}, "no method choose"),
        (LOGISTIC | {"query": {"strategy": "mine.First", "params": {"skp": 1}}}, {}, "skip"),
        ({"coder": "llc", "query": "margin"}, {}, "one dictionary size"),
        ({"estimator": "knn", "query": "margin", "sweep": "n_neighbors"}, {}, "no `sweep`"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(active, lsgc, method, changes, message):
    assert message in lsgc("run", active({"m": method}, **changes), status=2).stderr
    assert not Path("results").exists()


def test_an_edit_to_a_strategy_recomputes_its_column_alone(active, lsgc):
    file = active({"Mine": LOGISTIC | {"query": "mine.First"}, "Random": LOGISTIC})
    lsgc("run", file)
    assert "8 stored, 0 to compute" in lsgc("run", "results/small/config.yaml").stderr
    Path("mine.py").write_text(STRATEGIES.replace("skip=0", "skip=3"))
    assert "4 stored, 4 to compute" in lsgc("run", file).stderr
    assert bought()["Mine", 0][0] == 3


def test_work_without_labels_is_not_repeated_in_each_round(active, lsgc, monkeypatch):
    calls = []

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(name) or original(*a, **k))

    for owner, name in [(Space, "__init__"), (Space, "place"), (Codes, "__init__")]:
        count(owner, name)
    count(WalkedCodes, "compute")
    methods = {name: EVERY_KIND[name] for name in ("Suggest", "Walked")}
    counts = []
    for seeds, labels in [(1, [10]), (2, [15, 25])]:
        calls.clear()
        keys = {"seeds": seeds, "labels": labels, "dictionary": {"draws": 1}, "holdout": 0.3}
        lsgc("run", active(methods, **keys))
        counts.append(sorted(calls))
    assert counts[0] == counts[1] and counts[0].count("place") == 1


def test_suggest_finds_the_classes_sooner_than_chance(active, lsgc, digit):
    lsgc("run", active({"Suggest": EVERY_KIND["Suggest"], "Random": LOGISTIC}, labels=[12]))
    n_classes = bought().map(lambda rows: len(set(digit.y[rows])))
    assert n_classes["Suggest"].min() >= 9 > n_classes["Random"].mean()


def test_margin_takes_the_closest_calls_and_medoids_the_largest_open_clusters(rng):
    scores = np.array([[0.5, 0.5, 0], [0.9, 0.1, 0], [0.3, 0.3, 0.4], [0, 0.48, 0.52], [1, 0, 0]])
    assert list(Margin(0).choose(None, np.array([0, -1, -1, -1, 1]), scores, 2)) == [3, 2]
    X = np.concatenate([100 * n + np.arange(-n, n + 1) for n in (4, 1, 3)])[:, None]
    y = np.where(np.arange(len(X)) == 0, 0, -1)
    assert list(X[Medoids(0).choose(X.astype(np.float32), y, None, 2), 0]) == [300, 100]


def test_copies_leave_no_shipped_strategy_short_of_rows(active, lsgc, digit):
    np.savez("small.npz", X=np.tile(digit.X[:6], (5, 1)), y=np.tile(digit.y[:6], 5))
    lsgc("run", active({name: EVERY_KIND[name] for name in ("Suggest", "Medoids")}, labels=[29]))
    assert (bought().map(lambda rows: len(set(rows))) == 29).all()


@pytest.mark.extra
def test_one_run_that_every_seed_repeats_is_no_evidence(active, lsgc):
    methods = {str(skip): LOGISTIC | {"query": "mine.First"} for skip in (0, 30)}
    file = active(methods, seeds=8, dictionary={"draws": 8}, labels=[20])
    for start, is_tested in [(0, False), (3, True)]:
        lsgc("run", file, "--set=methods.30.query.params.skip=30", f"--set=active.start={start}")
        printed = lsgc("compare", "results", "--against=0").stdout
        assert ("8 independent draws" in printed) == is_tested != ("repeat one result" in printed)


def test_a_strategy_that_cannot_repeat_itself_draws_a_warning(active, lsgc, caplog):
    unseeded = "np.random.permutation(np.flatnonzero(y < 0))[self"
    Path("mine.py").write_text(STRATEGIES.replace("np.flatnonzero(y < 0)[self", unseeded))
    for labels, warns in [([8], False), ([8, 20], True)]:
        lsgc("run", active({"Mine": LOGISTIC | {"query": "mine.First"}}, labels=labels))
        assert ("Mine bought other rows" in caplog.text) == warns


def test_a_failure_between_rounds_says_so(active, lsgc):
    five = {"estimator": "sklearn.neighbors.KNeighborsClassifier", "query": "margin"}
    said = lsgc("run", active({"m": five}, active={"batch": 4}), status=1).stderr
    assert "failed on 4 labels (a larger active.start" in said


def test_a_class_of_a_notebook_is_a_strategy(active, lsgc):
    class Last:
        def choose(self, X, y, scores, count):
            return np.flatnonzero(y < 0)[::-1][:count]

    methods = {"a": LOGISTIC | {"query": Last}, "b": LOGISTIC | {"query": {"strategy": Last}}}
    keys = {"dataset": {"path": "small.npz"}, "labels": 7, "active": {}, "seeds": 1}
    results = lsgc_cli.run({"task": "classification", "methods": methods} | keys, jobs=1)
    assert list(results.queries["row"]) == [*range(399, 392, -1)] * 2


@pytest.mark.extra
def test_the_guide_leads_from_a_strategy_to_curves_and_latex(config, lsgc, root):
    guide = (root / "docs/own-method.md").read_text("utf-8")
    section = guide.partition("## Which rows should be labelled?")[2]
    strategy, keys, commands = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:3]
    Path("strategy.py").write_text(strategy)
    Path("active.yaml").write_text(
        keys.replace("seeds: 5", "seeds: 2").replace("start: 2", "start: 0")
    )
    printed = [lsgc(*shlex.split(line)[1:]).stdout for line in commands.splitlines()]
    assert "less that of Random, paired by seed" in printed[1]
    assert Path("curves.pdf").read_bytes().startswith(b"%PDF")
    assert re.search(r"labels 80 & mean.*Mine( & \S+){5} ", printed[3], re.DOTALL)
    lsgc("report", "results", "-o", "report.html")


@pytest.mark.extra
def test_the_shipped_peers_run(config, lsgc, root, need):
    need(all(map(find_spec, ["skactiveml", "graphlearning", "annoy"])), "needs peers.py's packages")
    shutil.copytree(root / "configs/active", "active")
    few = ["--set=data=digit", "--set=seeds=1", "--set=holdout=0.9", "--set=labels=26"]
    lsgc("run", "active/signals.yaml", *few)
    errors = pd.read_csv("results/signals/digit/table.csv").iloc[0, 1:]
    assert len(errors) == 7 and errors.drop(["Random", "Margin"]).max() < 20
