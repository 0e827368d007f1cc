import json

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

from lsgc_cli import LLC, LSGC
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.methods.preprocess import preprocess
from lsgc_cli.numerics.sampling import seed_for
from lsgc_cli.protocols.classification import Classification
from lsgc_cli.protocols.embedding import Embedding
from lsgc_cli.protocols.few_labels import PerClass
from lsgc_cli.protocols.noise import add_noise
from lsgc_cli.protocols.selection import chosen_runs
from lsgc_cli.protocols.shared import SharedWork
from lsgc_cli.protocols.solver import Solver
from lsgc_cli.protocols.splits import draw_per_class, hold_out

WALK = {"coder": "llc", "neighbors": [3, 7], "steps": [1, 3, 8]}


@pytest.fixture
def data(X, digit):
    return Dataset(X, digit.y[: len(X)], digit.classes)


def solve(task, data, seeds=(0,), atoms=64):
    """The runs of the method "m", for each seed."""
    method, rows = task.method("m"), task.splitter.table_rows()
    solver = Solver(task, data, 0, atoms if method.has_dictionary else None, SharedWork())
    runs = solver.solve(method, [(seed, row) for seed in seeds for row in rows])
    return [[run for row in rows for one in runs[seed, row] for run in one.runs] for seed in seeds]


def summary(name="small"):
    return pd.read_csv(f"results/{name}/summary.csv", dtype={"setting": str})


def test_a_result_is_what_the_public_estimators_give(data):
    ((row,),) = solve(Classification(labels_per_class=5, methods={"m": WALK}), data)
    k, seed = json.loads(row["params"])["neighbors"], seed_for("dictionary", 0)
    coder = LSGC(LLC(64, n_neighbors=k, random_state=seed), row["steps"])
    codes, rows = coder.fit_transform(data.X.astype("f4")), draw_per_class(data.y, 5, 0)
    wrong = LinearSVC(fit_intercept=False).fit(codes[rows], data.y[rows]).predict(codes) != data.y
    assert row["value"] == pytest.approx(100 * np.delete(wrong, rows).mean(), abs=0.2)


@pytest.mark.parametrize("method", [WALK, {"coder": "auto"}, {"coder": "rsc", "alpha": [0.1, 1]}])
def test_a_seed_does_not_depend_on_its_batch(data, method):
    task = Classification(labels_per_class=[2, 5], methods={"m": method})
    assert solve(task, data, [0, 1, 2])[2] == solve(task, data, [2])[0]


@pytest.mark.parametrize("method", [WALK, {"coder": "auto"}])
def test_test_labels_choose_nothing(data, method, monkeypatch):
    task = Classification(labels_per_class=5, methods={"m": method})
    (trial,), scrambled = task.splitter.trials(data, 0), np.roll(data.y, 1)
    scrambled[trial.rows] = data.y[trial.rows]
    monkeypatch.setattr(PerClass, "trials", lambda *_: [trial])
    ((honest,),), ((blind,),) = (
        solve(task, data),
        solve(task, Dataset(data.X, scrambled, data.classes)),
    )
    assert honest.pop("value") < 20 < blind.pop("value")
    assert honest == blind


def test_held_out_rows_shape_neither_preprocessing_nor_dictionary(data):
    task = Classification(labels_per_class=5, holdout=0.3, methods={"m": WALK})
    held = hold_out(data, 0.3, 0)
    assert held.mean() == pytest.approx(0.3, abs=0.01)
    spoilt = Dataset(np.where(held[:, None], 99, data.X), data.y, data.classes)
    ((clean,),), ((other,),) = solve(task, data), solve(task, spoilt)
    assert clean.pop("value") < 20 and other.pop("value") > 80
    assert clean == other


def test_label_sets_are_nested_and_folds_stratified(data):
    task = Classification(labels_per_class=[3, 10], methods={"m": WALK})
    small, large = task.splitter.trials(data, 4)
    assert list(small.rows) == list(large.rows[:30]) and len(set(large.rows)) == 100
    assert (pd.crosstab(large.folds, data.y[large.rows]).to_numpy() == np.full((5, 10), 2)).all()
    assert small.folds.max() == 2


def test_the_test_rule_picks_one_size_per_cell_and_validation_one_per_seed():
    columns = ["seed", "atoms", "value", "cv_score", "cv_loss"]
    rows = [(0, 8, 1, 0, 0.5), (0, 16, 2, 0, 0.4), (1, 8, 9, 0, 0.9), (1, 16, 3, 5, 0.1)]
    runs = pd.DataFrame(rows, columns=columns).assign(method="m", setting="5", metric="error")
    layout = Classification(labels_per_class=5, methods={"m": WALK}).layout()
    assert list(chosen_runs(layout, runs, {}, "test")["atoms"]) == [16, 16]
    assert list(chosen_runs(layout, runs, {}, "cv")["atoms"]) == [16, 8]


def test_one_label_takes_the_middle_of_the_grid_and_says_so_once(config, lsgc):
    output = lsgc("run", config(labels_per_class=[1, 3], methods={"m": WALK})).output
    assert output.count("middle values") == output.count("as many folds") == 1
    assert set(pd.read_csv("results/small/runs.csv").query("setting == 1")["steps"]) == {3}


def test_rows_without_a_label_are_not_scored(data):
    task = Classification(labels_per_class=5, methods={"m": WALK})
    y = np.where(np.arange(600) % 2, data.y, -1)
    assert solve(task, Dataset(data.X, y, data.classes))[0][0]["value"] < 25


def test_preprocessing_steps(rng):
    X = rng.normal(5, [1, 100, 0], (50, 3))
    np.testing.assert_allclose(preprocess(X, ["range"]), (X - X.min()) / np.ptp(X), atol=1e-6)
    np.testing.assert_allclose(preprocess(X, ["standardize"]).std(axis=0), [1, 1, 0], atol=1e-6)
    assert preprocess(X, [{"pca": 0.98}]).shape == (50, 1)
    assert preprocess(X, [{"pca": 50}, "unit"]).shape == (50, 3)


def test_clustering_picks_one_point_for_the_table_and_averages_its_rows(config, lsgc):
    methods = {"NCUT": {"coder": "raw", "clusterer": "ncut"}, "LSGC": WALK}
    changes = {"labels_per_class": None, "dictionary": {"sizes": [0.25]}, "methods": methods}
    lsgc("run", config(task="clustering", clusters=[2, 4], seeds=2, **changes))
    runs, cells = pd.read_csv("results/small/runs.csv"), summary().query("metric == 'nmi'")
    points = runs.query("method == 'LSGC' and metric == 'nmi'").groupby(["steps", "params"])
    means = cells.set_index(["method", "setting"])["mean"]
    assert points.ngroups == 6
    assert means["LSGC", "Avg"] == pytest.approx(points["value"].mean().max())
    assert means["NCUT", "Avg"] == pytest.approx((means["NCUT", "2"] + means["NCUT", "4"]) / 2)
    assert means.min() > 60


def test_the_walk_halves_the_error_on_the_spiral(config, lsgc, root):
    lsgc("run", root / "configs/spiral.yaml", "--set", "seeds=2")
    rmse = summary("spiral").set_index("method")["mean"]
    assert rmse["LSGC+SAC"] < rmse["SAC"] / 2 and rmse["LSGC+LLC"] < rmse["LLC"] / 2


def test_embedding_leaves_cells_past_a_methods_dimensions_blank(config, lsgc):
    methods = {"LDA": {"coder": "lda"}, "SDCR": {"coder": "sdcr", "cut": [0.02, 0.2]}}
    changes = {"dataset": "synthetic", "labels_per_class": 20, "dictionary": None, "seeds": 2}
    noise = ["none", {"gaussian": 0.1}]
    lsgc(
        "run", config(task="embedding", dimensions=[2, 6], noise=noise, methods=methods, **changes)
    )
    table = pd.read_csv("results/small/table.csv").set_index(["noise", "setting", "metric"])
    assert table.loc[("none", "2", "accuracy")].min() > 85
    assert table.loc[("gaussian 0.1", "2", "accuracy")].max() < 70
    assert np.isnan(table.loc[("none", "6", "accuracy"), "LDA"])
    assert table.loc[("none", "own", "dimensions"), "LDA"] == 4


def test_embedding_validates_on_training_rows_alone(data):
    task = Embedding(dimensions=[5], methods={"m": {"coder": "sdcr", "alpha": [10, 1000]}})
    trained = np.isin(np.arange(600), draw_per_class(data.y, 6, 0))
    spoilt = Dataset(np.where(trained[:, None], data.X, 0.5), data.y, data.classes)
    clean, other = solve(task, data)[0][0], solve(task, spoilt)[0][0]
    assert clean.pop("value") > 60 > other.pop("value")
    assert clean == other


def test_noise_has_the_stated_level():
    X = np.linspace(0, 1, 40_000).reshape(200, 200)
    assert np.std(add_noise(X, {"gaussian": 0.2}, 0) - X) == pytest.approx(0.2, rel=0.03)
    salted = add_noise(X, {"salt_pepper": 0.2}, 0)
    assert (np.mean(salted == 0), np.mean(salted == 1)) == pytest.approx((0.1, 0.1), abs=0.01)
