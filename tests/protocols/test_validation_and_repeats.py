from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier

LABELLED, VALIDATION = np.arange(60), np.arange(60, 200)
NEAREST = {"kNN": {"estimator": "knn", "params": {"n_neighbors": [1, 9, 60], "weights": "uniform"}}}


@pytest.fixture
def given(config):
    def write(splits, methods=NEAREST, **changes):
        lines = [
            f"{split},{row},{role}\n"
            for split, roles in splits.items()
            for role, rows in roles.items()
            for row in rows
        ]
        Path("splits.csv").write_text("split,row,role\n" + "".join(lines))
        keys = {"splits": "splits.csv", "seeds": None, "labels_per_class": None, "preprocess": []}
        return config(methods=methods, **keys | changes)

    return write


def runs():
    return pd.read_csv("results/small/runs.csv").query("chosen")


def test_validation_rows_choose_the_grid_point_and_are_not_scored(given, lsgc, digit):
    X, y = digit.X[:400], digit.y[:400]
    path = given({0: {"labelled": LABELLED, "validation": VALIDATION}}, save_predictions=True)
    assert "Validation rows choose" in lsgc("run", path).stdout
    model = KNeighborsClassifier(1).fit(X[LABELLED], y[LABELLED])
    run = runs().iloc[0]
    assert run["cv_score"] == pytest.approx(100 - 100 * model.score(X[VALIDATION], y[VALIDATION]))
    assert run["value"] == pytest.approx(100 - 100 * model.score(X[200:], y[200:]))
    parts = pd.read_csv("results/small/predictions.csv")["part"].value_counts()
    assert dict(parts) == {"labelled": 60, "validation": 140, "test": 200}
    # If the validation rows' labels are what the worst point predicts, that point is chosen.
    misled = y.copy()
    misled[VALIDATION] = KNeighborsClassifier(60).fit(X[:60], y[:60]).predict(X[VALIDATION])
    np.savez("small.npz", X=X, y=misled)
    lsgc("run", path)
    assert '"n_neighbors": 60' in runs()["params"].item()


def test_no_method_learns_from_validation_labels(given, lsgc, digit, rng):
    methods = {
        "auto": {"coder": "auto"},
        "Walked": {"coder": "llc", "neighbors": 3, "steps": 4, "atoms": 64},
        "Raw": {"coder": "raw"},
        "Spreading": {"estimator": "spreading", "params": {"alpha": 0.9}},
    }
    path = given({0: {"labelled": LABELLED, "validation": VALIDATION}}, methods)
    lsgc("run", path)
    before, y = runs().set_index("method"), digit.y[:400].copy()
    y[VALIDATION] = rng.permutation(y[VALIDATION])
    np.savez("small.npz", X=digit.X[:400], y=y)
    lsgc("run", path)
    after = runs().set_index("method")
    assert after["value"].equals(before["value"])
    assert before["cv_score"]["Walked"] < 35 and after["cv_score"]["Walked"] > 75


def test_validation_rows_choose_a_coders_steps_from_one_label_per_class(given, lsgc, digit):
    firsts = np.unique(digit.y[:60], return_index=True)[1]
    methods = {"Walked": {"coder": "llc", "neighbors": 3, "steps": [3, 900, 1000]}}
    splits = {0: {"labelled": firsts, "validation": VALIDATION}}
    lsgc("run", given(splits, methods, metrics=["roc_auc"]))
    assert runs()["steps"].item() == 3


def test_validation_rows_choose_a_ridges_penalty(given, lsgc, digit):
    X, y, penalties = digit.X[:400], digit.y[:400], [0.001, 300, 1e6]
    splits = {0: {"labelled": LABELLED, "validation": VALIDATION}}
    lsgc("run", given(splits, {"Raw": {"coder": "raw"}}, task="regression", penalties=penalties))
    predicted = Ridge(300).fit(X[LABELLED], y[LABELLED]).predict(X)
    rmse = [np.sqrt(np.mean((predicted - y)[at] ** 2)) for at in (VALIDATION, slice(200, None))]
    assert runs()[["cv_score", "value"]].to_numpy()[0] == pytest.approx(rmse, rel=1e-4)


def test_repeats_have_their_own_draws_and_count_as_one_in_a_test(given, lsgc):
    splits = {split: {"labelled": np.arange(40) + 40 * split} for split in (0, 1, 4)}
    methods = {"VQ": {"coder": "vq", "atoms": 32}, "kNN": {"estimator": "knn"}}
    assert "mean of 12 runs" in lsgc("run", given(splits, methods, repeats=4)).stdout
    own = runs().query("method == 'VQ'")
    assert list(own["seed"]) == list(own["draw"]) == [*range(8), *range(16, 20)]
    assert own.groupby(own["seed"] // 4)["value"].nunique().min() > 1
    values = runs().pivot(index="seed", columns="method", values="value")
    assert values["kNN"].groupby(values.index // 4).nunique().max() == 1
    means = (values["VQ"] - values["kNN"]).groupby(values.index // 4).mean()
    printed = lsgc("compare", "results", "--against=kNN").stdout
    assert f"± {stats.t(2).isf(0.025) * means.sem():.2f}" in printed
    assert "from 3 independent draws" in printed
    lsgc("run", given(splits, methods, repeats=4, seeds=1))
    printed = " ".join(lsgc("compare", "results", "--against=kNN").stdout.split())
    assert "±" not in printed and "needs at least two splits" in printed


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"labelled": [1, 2], "validation": [2]}, "line 4: row 2 is both labelled and validation"),
        ({"labelled": [1], "validation": [2], "test": [2]}, "row 2 is both test and validation"),
        ({"validation": [2]}, "split 0 has no labelled row"),
        ({"labelled": range(100), "validation": range(100, 400)}, "leaves no row to test"),
    ],
)
def test_a_faulty_split_is_refused(given, lsgc, roles, message):
    assert message in lsgc("run", given({0: roles}), status=2).stderr


def test_repeats_need_splits(config, lsgc):
    assert "without them, use `seeds`" in lsgc("run", config(repeats=3), status=2).stderr
