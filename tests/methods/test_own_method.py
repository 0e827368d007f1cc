"""A user's modules beside the config."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC

from lsgc_cli import LSGC, Coder, SoftAssignment
from lsgc_cli.experiment import local
from lsgc_cli.methods.user_code import UserCode
from lsgc_cli.protocols.splits import draw_per_class

MINE = """\
import numpy as np
from helper import POWER


class Centroids:
    def __init__(self, random_state=None, fail_at=None):
        self.random_state, self.fail_at = random_state, fail_at

    def fit(self, X, y):
        assert set(y) == set(range(y.max() + 1))
        if self.random_state == self.fail_at:
            raise KeyError("oops")
        self.means = np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])
        X[:] = 0

    def predict(self, X):
        return (abs(X[:, None] - self.means) ** POWER).sum(axis=2).argmin(axis=1)
"""
CENTROIDS = {"estimator": "mine.Centroids"}
CLUSTERING = {"task": "clustering", "clusters": 3, "dictionary": None}


@pytest.fixture
def mine(config):
    Path("mine.py").write_text(MINE)
    Path("helper.py").write_text("POWER = 2")
    Path("other.py").write_text("def hits(truth, predicted): return (truth == predicted).sum()")
    yield
    UserCode().activate()


def table(name="small"):
    return pd.read_csv(f"results/{name}/table.csv", index_col="setting")


def test_the_manuals_classifier_runs_as_written(mine, lsgc, root):
    manual = (root / "docs/own-method.md").read_text("utf-8")
    for name, text in re.findall(r"`(nearest\.\w+)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL):
        Path(name).write_text(text)
    lsgc("run", "nearest.yaml", "--set=seeds=2")
    assert table("nearest").loc[5, "Mine"] < 25


def test_the_guides_coder_runs_on_a_fixed_split(mine, lsgc, root, digit):
    guide = (root / "docs/guides/paper.md").read_text("utf-8")
    coder, keys = re.findall(r"```\w+\n(.*?)```", guide, re.DOTALL)[:2]
    Path("mine.py").write_text(coder)
    Path("mine.yaml").write_text(
        keys.partition("vary:")[0] + re.search("`(dataset: {.*?})`", guide)[1]
    )
    rows = pd.DataFrame(digit.X[:900]).add_prefix("p").assign(kind=digit.y[:900])
    rows[:700].to_csv("train.csv", index=False)
    rows[700:].to_csv("test.csv", index=False)
    printed = lsgc("run", "mine.yaml", "--set=seeds=1", "--set=labels_per_class=5").stdout
    assert "fixed test set of 200 rows" in printed and table("mine").loc[5].max() < 30


def test_an_edit_recomputes_its_own_column_alone(mine, config, lsgc):
    lsgc("run", config(methods={"m": CENTROIDS, "OR": {"coder": "raw"}}))
    before = table()
    assert before.max().max() < 30  # Its change to X reached no other column.
    Path("other.py").write_text("unrelated = True")
    assert "16 stored, 0 to compute" in lsgc("run", "results/small/config.yaml").stderr
    Path("helper.py").write_text("POWER = 9")
    assert "8 stored, 8 to compute" in lsgc("run", "small.yaml").stderr
    assert table()["OR"].equals(before["OR"]) and (table()["m"] > before["m"]).all()


def test_an_edit_after_planning_does_not_reach_the_work(mine, config, lsgc, monkeypatch):
    execute = local.execute

    def after_an_edit(*arguments):
        Path("helper.py").write_text("raise SystemExit")
        UserCode().activate()
        execute(*arguments)

    monkeypatch.setattr(local, "execute", after_an_edit)
    assert "INCOMPLETE" not in lsgc("run", config(methods={"m": CENTROIDS})).stdout


def test_real_workers_import_it_from_another_folder(mine, config, finish):
    Path("elsewhere").mkdir()
    path = Path(config(methods={"m": CENTROIDS}, seeds=1)).resolve()
    assert "INCOMPLETE" not in finish("run", path, "--jobs=1", cwd="elsewhere")


def test_an_exception_fails_its_units_alone_and_shows_the_users_line(mine, config, lsgc):
    methods = {"m": CENTROIDS | {"params": {"fail_at": 2}}, "OR": {"coder": "raw"}}
    messages = lsgc("run", config(methods=methods), status=1).stderr
    assert """m, seed 2: KeyError: 'oops' (mine.py, line 12: raise KeyError("oops"))""" in messages
    assert "14 done" in lsgc("status", "results", status=1).stdout


def test_merged_shards_open_without_the_code(mine, config, lsgc):
    hits = {"function": "other.hits", "lower_is_better": False}
    changes = {"labels_per_class": None, "labels": [12], "metrics": [hits, "error"]}
    config(methods={"m": CENTROIDS, "OR": {"coder": "raw"}}, **changes)
    for shard in range(2):
        lsgc("run", "small.yaml", f"--shard={shard}/2", f"--results=machine{shard}")
        shutil.copytree(f"machine{shard}", "results", dirs_exist_ok=True)
    UserCode().activate()
    for name in ("mine.py", "other.py"):
        Path(name).write_text("raise SystemExit(9)")
    assert "hits, mean of 4 seeds" in lsgc("table", "results").stdout
    assert "8 done" in lsgc("status", "results").stdout
    lsgc("report", "results", "-o", "r.html")
    means = pd.read_csv("results/small/summary.csv").set_index(["method", "metric"])["mean"]
    assert means["m", "hits"] == pytest.approx(388 * (1 - means["m", "error"] / 100))


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"estimator": "mien.Centroids"}, "no module 'mien'; put its file beside the config"),
        ({"estimator": "mine.Centroid"}, "did you mean 'Centroids'?"),
        ({"estimator": "broken.A"}, "No module named 'absent' (broken.py, line 1: import absent)"),
        ({"estimator": "unclosed.A"}, "SyntaxError: '(' was never closed (unclosed.py, line 1)"),
        ({"estimator": "code.A"}, "also called code; rename your file"),
        ({"estimator": "logistics"}, "did you mean 'logistic'?"),
        ({"coder": "trees"}, "write {estimator: trees}"),
        ({"estimator": "trees", "steps": 3}, "trees takes no 'steps'"),
        ({"estimator": "trees", "params": {"depth": 3}}, "did you mean 'max_depth'?"),
        ({"estimator": "spreading", "params": {"alpha": 1}}, "params.alpha"),
        (CENTROIDS | {"params": {"failat": 1}}, "did you mean 'fail_at'?"),
        (CENTROIDS | {"fail_at": 1}, "go under `params`"),
        (CENTROIDS | {"steps": 3}, "a subclass of lsgc_cli.Coder does"),
        ({"estimator": "lsgc_cli.LCC", "steps": 3}, "has no walk"),
        ({"estimator": "sklearn.svm.SVC", "params": {"C": [1, -1]}}, "'C' parameter of SVC"),
        ({"estimator": "sklearn.svm.SVR"}, "is a regressor; this task needs a classifier"),
    ],
    ids=str,
)
def test_a_wrong_path_or_argument_is_refused_before_any_work(mine, config, lsgc, method, message):
    for name, text in {"broken": "import absent", "unclosed": "A = (", "code": "A = dict"}.items():
        Path(f"{name}.py").write_text(text)
    printed = lsgc("run", config(methods={"m": method}), status=2).stderr
    assert message in printed and "'m'" in printed and printed.count("\n") == 1
    assert not Path("results").exists()


@pytest.mark.extra
def test_an_imported_coder_equals_the_named_one(config, lsgc):
    params = {"n_neighbors": [3, 5], "n_atoms": [32, 64]}
    methods = {
        "named": {"coder": "llc", "neighbors": [3, 5], "steps": [1, 4]},
        "imported": {"estimator": "lsgc_cli.LLC", "params": params, "steps": [1, 4]},
    }
    lsgc("run", config(methods=methods))
    assert list(table()["named"]) == list(table()["imported"])
    assert len(list(Path("results/small/store/arrays").iterdir())) == 4


def test_a_grid_is_chosen_as_scikit_learn_would(config, lsgc, digit):
    grid = {"gamma": [1e-3, 0.1, 30.0]}
    method = {"estimator": "sklearn.svm.SVC", "params": grid}
    lsgc("run", config(methods={"m": method}, seeds=1, labels_per_class=10))
    X, y = digit.X[:400] / 16, digit.y[:400]
    rows, folds = draw_per_class(y, 10, 0), PredefinedSplit(np.arange(100) // 10 % 5)
    search = GridSearchCV(SVC(), grid, cv=folds).fit(X[rows], y[rows])
    (run,) = pd.read_csv("results/small/runs.csv").itertuples()
    assert run.cv_score == pytest.approx(100 - 100 * search.best_score_)
    assert run.value == pytest.approx(100 * np.delete(search.predict(X) != y, rows).mean())


@pytest.mark.parametrize(
    ("changes", "paths", "least", "most"),
    [
        ({"holdout": 0.3}, ["decomposition.PCA", "semi_supervised.LabelSpreading"], 0, 30),
        ({"labels_per_class": 5}, ["manifold.SpectralEmbedding"], 0, 70),
        ({"task": "regression", "labels": 80}, ["svm.SVR", "decomposition.PCA"], 1, 2.8),
        (CLUSTERING, ["cluster.KMeans", "decomposition.PCA"], 60, 100),
        (CLUSTERING, ["mixture.GaussianMixture"], 50, 100),
        ({"task": "embedding", "dimensions": 9, "dictionary": None}, ["decomposition.PCA"], 9, 100),
    ],
    ids=str,
)
def test_each_kind_of_estimator_serves_its_tasks(config, lsgc, changes, paths, least, most):
    methods = {path: {"estimator": f"sklearn.{path}"} for path in paths}
    for path in (path for path in paths if "semi" in path):
        methods[path] |= {"semi_supervised": True, "params": {"kernel": "knn", "alpha": 0.8}}
    changes = ({"labels_per_class": None} if "task" in changes else {}) | changes
    lsgc("run", config(methods=methods, seeds=1, **changes))
    values = pd.read_csv("results/small/runs.csv")["value"]
    assert len(values) >= len(paths) and values.between(least, most).all()


def test_a_coders_own_walk_is_the_papers(X):
    class Gaussian(Coder):
        def prepare(self, X):
            self.bandwidth_ = 0.3 * np.sqrt(X.var(axis=0).sum())

        def encode(self, X, atoms):
            return np.exp(-cdist(X, atoms, "sqeuclidean") / (2 * self.bandwidth_**2))

    own, shipped = (LSGC(coder(40), 4, random_state=0) for coder in (Gaussian, SoftAssignment))
    np.testing.assert_allclose(own.fit_transform(X), shipped.fit_transform(X), atol=1e-5)


def test_a_config_in_the_checkout_does_not_take_lsgc_for_the_users_code(root):
    assert list(UserCode.freeze(root, ["benchmarks.plain.errors"], {}).sources) == [
        "benchmarks.plain",
        "benchmarks",
    ]


@pytest.mark.extra
def test_a_module_that_is_imported_by_a_trick_is_followed_or_named(config, finish):
    Path("src").mkdir()
    for path in ("near.py", "src/far.py"):
        Path(path).write_text("K = 1\n")
    Path("tricks.py").write_text(
        "import importlib, sys\nfrom sklearn.neighbors import KNeighborsClassifier\n"
        f"sys.path.insert(0, {str(Path('src').resolve())!r})\nimport far\n"
        "def make():\n    return KNeighborsClassifier(importlib.import_module('near').K)\n"
    )
    path = config(methods={"m": {"estimator": "tricks.make"}}, seeds=1)
    assert "edits to the module far (far.py) are not noticed" in finish("run", path, "--jobs=1")
    Path("near.py").write_text("K = 3\n")
    assert "0 stored" in finish("run", path, "--dry-run")
