"""Experiments on rows with given links."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from lsgc_cli.methods.preprocess import preprocess

GRAPH = {"path": "nodes.npz", "links": "links.csv"}
TRUTH = np.arange(120) % 3
VOTE = """
import numpy as np

class Vote:
    def fit(self, X, y, links):
        assert len(X) == 120 and (links != links.T).nnz == 0 and (y == -1).any()
        self.votes = links @ np.eye(4)[y, :3]
        links.data[:] = 0  # It is a copy.
        return self

    def predict(self, X):
        assert len(X) == 120
        return self.votes.argmax(axis=1)
"""


@pytest.fixture
def graph(config, rng):
    """The features are noise. Each class is a clique, and one link joins each to the next."""

    def write(methods, **changes):
        keys = {"dataset": GRAPH, "seeds": 2, "labels_per_class": [5], "methods": methods}
        return config(**keys | changes)

    np.savez("nodes.npz", X=rng.normal(size=(120, 4)), y=TRUTH)
    sources, targets = np.nonzero(np.triu(TRUTH[:, None] == TRUTH, 1))
    table = pd.DataFrame({"source": [*sources, 0, 1], "target": [*targets, 1, 2]})
    table.to_csv("links.csv", index=False)
    return write


def errors():
    return pd.read_csv("results/small/table.csv").iloc[0, 1:]


def test_each_kind_of_method_uses_the_links_and_the_table_names_those_that_do_not(graph, lsgc):
    Path("vote.py").write_text(VOTE)
    propagated = {"preprocess": [{"propagate": 2}, "standardize"]}
    methods = {
        "auto": {"coder": "auto"},
        "Spreading": {"estimator": "spreading"},
        "SGC": {"estimator": "logistic"} | propagated,
        "VQ": {"coder": "vq", "atoms": 4} | propagated,
        "Vote": {"estimator": "vote.Vote"},
        "Estimator": {"estimator": "lsgc_cli.LSGCClassifier"},
        "Plain": {"estimator": "logistic"},
    }
    printed = lsgc("run", graph(methods)).stdout
    assert errors().drop("Plain").max() < 10 and errors()["Plain"] > 50
    assert re.findall(r"(\w+) does not use the links", printed) == ["Plain"]
    assert "the links" not in lsgc("table", "results", "--columns=auto,SGC").stdout
    assert json.loads(pd.read_csv("results/small/runs.csv")["params"][0])["homophily"] > 0.5


def test_graphlearnings_baselines_use_the_links(graph, lsgc, need):
    need(find_spec("graphlearning"), "needs the extra `peers`")
    lsgc("run", graph({name: {"estimator": name} for name in ("laplace", "poisson")}))
    assert errors().max() < 3


def test_other_links_are_other_work(graph, lsgc):
    path = graph({"Spreading": {"estimator": "spreading"}})
    lsgc("run", path)
    table = pd.read_csv("links.csv")
    table[::-1].to_csv("links.csv", index=False)
    assert "0 to compute" in lsgc("run", "results/small/config.yaml", "--dry-run").stdout
    table[1:].to_csv("links.csv", index=False)
    assert "0 stored" in lsgc("run", path, "--dry-run").stdout


def test_links_that_do_not_fit_the_rows_draw_a_warning(graph, lsgc, rng, caplog):
    path = graph({"Spreading": {"estimator": "spreading"}})
    printed = lsgc("run", path, "--dry-run").output
    assert "links: 2,342; rows without any: 0" in printed and not caplog.text
    np.savez("nodes.npz", x=rng.normal(size=(120, 4)), y=rng.permutation(TRUTH))
    lsgc("run", path, "--dry-run")
    assert "would by chance" in caplog.text


def test_an_estimator_that_needs_links_is_refused_without_them(graph, lsgc):
    Path("vote.py").write_text(VOTE)
    path = graph({"Vote": {"estimator": "vote.Vote"}}, dataset={"path": "nodes.npz"})
    assert "vote.Vote needs links" in lsgc("run", path, status=2).stderr


def test_propagation_multiplies_by_the_normalised_links():
    path = sparse.csr_matrix([[0, 1, 0], [1, 0, 0], [0, 0, 0.0]])
    X = np.array([[4], [0], [7]], np.uint8)
    assert preprocess(X, [{"propagate": 2}], links=path).ravel() == pytest.approx([2, 2, 7])


def test_clustering_and_regression_can_propagate(graph, lsgc):
    steps = [{"propagate": 2}, "standardize"]
    methods = {"auto": {"coder": "auto"}, "Raw": {"coder": "raw", "preprocess": steps}}
    for keys in ({"task": "clustering", "clusters": [2]}, {"task": "regression", "labels": [20]}):
        path = graph(methods, labels_per_class=None, dictionary=None, **keys)
        assert "auto does not use the links" in lsgc("run", path).stdout
        means = pd.read_csv("results/small/summary.csv").groupby("method")["mean"].first()
        is_better = means["Raw"] > 90 if "clusters" in keys else means["Raw"] < means["auto"] / 4
        assert is_better


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"holdout": 0.3}, "holdout cannot go with links"),
        ({"holdout": 0.3, "dataset": "cora"}, "holdout cannot go with links"),
        ({"dataset": GRAPH | {"test": "small.npz"}}, "links cannot go with a test set"),
        ({"dataset": {"name": "banking77", "links": "links.csv"}}, "links cannot go with a test"),
        ({"dataset": {"path": "nodes.npz"}, "preprocess": [{"propagate": 1}]}, "needs links"),
        ({"preprocess": [{"propagate": 0.5}]}, "propagate takes a number of steps"),
        ({"dataset": GRAPH | {"links": "absent.csv"}}, "absent.csv"),
    ],
)
def test_what_cannot_go_with_links_is_refused(graph, lsgc, changes, message):
    path = graph({"Plain": {"estimator": "logistic"}}, **changes)
    assert message in lsgc("run", path, status=2).stderr


@pytest.mark.extra
def test_the_shipped_gcn_comes_near_its_published_figure(lsgc, root, data_dir, tmp_path, need):
    need(find_spec("torch") and find_spec("graphlearning"), "needs torch and the extra `peers`")
    trial = ["--set=data=cora", "--set=repeats=3", "--only=GCN", "--data-dir", data_dir]
    lsgc("run", root / "configs/graphs/public.yaml", *trial, "--results", tmp_path)
    (summary,) = tmp_path.glob("public/*/summary.csv")
    assert pd.read_csv(summary)["mean"].item() == pytest.approx(81.5, abs=1.5)


@pytest.mark.extra
def test_the_manuals_example_runs(lsgc, root, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (root / "docs/graphs.md").read_text("utf-8")
    make_data, estimator, from_python = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(make_data + from_python, {})
    printed = capsys.readouterr().out
    assert printed.count("error") == 2 and printed in page
    Path("vote.py").write_text(estimator)
    Path("members.yaml").write_text(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[0])
    lsgc("run", "members.yaml", "--set=methods.Vote={estimator: vote.NeighbourVote}")
    means = pd.read_csv("results/members/table.csv").iloc[-1]
    assert means["auto"] < means["Logistic"] / 2 and means["Vote"] < 45
