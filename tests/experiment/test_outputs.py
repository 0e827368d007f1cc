"""What the result files hold beside the table: metrics, sweeps, choices and predictions."""

from pathlib import Path

import pandas as pd
import pytest
from sklearn import metrics

WALK = {"coder": "llc", "neighbors": [3, 5], "steps": [1, 2, 4]}
CLUSTERING = {"task": "clustering", "clusters": [2, 3], "labels_per_class": None}


def read(name, results="results"):
    return pd.read_csv(f"{results}/small/{name}.csv")


@pytest.mark.parametrize("select", ["cv", "test"])
def test_a_sweep_keeps_every_value_and_chooses_as_without_it(config, lsgc, select):
    changes = {"labels_per_class": [1, 5], "dictionary": {"sizes": [16, 32], "select": select}}
    lsgc("run", config(methods={"m": WALK}, **changes), "--results=plain")
    lsgc("run", config(methods={"m": WALK | {"sweep": "steps"}}, **changes))
    swept, plain = read("runs"), read("runs", "plain")
    assert (swept.groupby(["setting", "seed", "atoms"])["steps"].apply(set) == {1, 2, 4}).all()
    assert (
        swept[swept["chosen"]]
        .reset_index(drop=True)
        .equals(plain[plain["chosen"]].reset_index(drop=True))
    )
    means = swept[swept["chosen"]].groupby("setting")["value"].mean()
    assert list(means) == pytest.approx(list(read("table")["m"]))


def test_the_middle_size_is_found_among_counts(config, lsgc):
    methods = {"m": {"coder": "vq", "atoms": [0.4, 16, 64]}}
    lsgc("run", config(methods=methods, labels_per_class=1, seeds=1))
    assert list(read("runs").query("chosen")["atoms"]) == [64]


def test_the_limit_on_training_counts_a_share_as_atoms(config, lsgc):
    changes = {"dataset": "letter", "labels_per_class": 700, "dictionary": {"sizes": [0.4, 128]}}
    assert "× 8000 atoms" in lsgc("run", config(**changes), status=2).stderr


def test_saved_predictions_give_back_every_metric(config, lsgc):
    names = ["macro_f1", "error", "balanced_error"]
    changes = {"labels_per_class": None, "labels": 40, "holdout": 0.3, "seeds": 2}
    printed = lsgc("run", config(metrics=names, save_predictions=True, **changes)).stdout
    assert "macro F1" in printed and list(read("table")) == ["setting", "LLC", "LSGC+LLC"]
    runs = read("runs")
    chosen = runs[runs["chosen"]].set_index(["method", "seed", "metric"])
    for (method, seed), trial in read("predictions").groupby(["method", "seed"]):
        assert list(trial["row"]) == list(range(400)) and sum(trial["part"] == "labelled") == 40
        pair = trial.query("part == 'test'")[["truth", "predicted"]].to_numpy().T
        expected = [
            metrics.f1_score(*pair, average="macro"),
            1 - metrics.accuracy_score(*pair),
            1 - metrics.balanced_accuracy_score(*pair),
        ]
        assert [chosen["value"][method, seed, n] / 100 for n in names] == pytest.approx(expected)
        # The first metric chooses, and for this one more is better.
        own = runs[(runs["method"] == method) & (runs["seed"] == seed)]
        assert chosen["cv_score"][method, seed, "error"] == own["cv_score"].max()
    lsgc("run", "small.yaml", "--set=save_predictions=false")
    assert not Path("results/small/predictions.csv").exists()


def test_regression_has_its_own_metrics(config, lsgc, digit):
    changes = {"labels_per_class": None, "labels": 0.1, "seeds": 1, "save_predictions": True}
    lsgc("run", config(task="regression", metrics=["r2", "mae"], **changes))
    trial = read("predictions").query("method == 'LLC' and part == 'test'")
    assert list(trial["truth"]) == list(digit.y[trial["row"]]) and len(trial) == 360
    expected = [
        f(trial["truth"], trial["predicted"])
        for f in (metrics.r2_score, metrics.mean_absolute_error)
    ]
    assert list(read("runs").query("method == 'LLC' and chosen")["value"]) == pytest.approx(
        expected
    )


def test_chosen_marks_clusterings_one_grid_point(config, lsgc):
    changes = {"dictionary": {"sizes": 0.25}, "seeds": 2, "restarts": 2, "save_predictions": True}
    lsgc("run", config(methods={"m": WALK}, **CLUSTERING, **changes))
    chosen = read("runs").query("chosen and metric == 'nmi'")
    assert len(chosen) == 4 and chosen.groupby(["steps", "params"]).ngroups == 1
    assert read("predictions").groupby(["setting", "seed"])["predicted"].nunique().tolist() == [
        2,
        2,
        3,
        3,
    ]


def test_a_sweep_in_the_embedding_task_leaves_its_table_as_it_was(config, lsgc):
    lda = {"coder": "lda", "shrinkage": [0.1, 0.9]}
    changes = {"task": "embedding", "dimensions": 3, "labels_per_class": 6, "dictionary": None}
    lsgc("run", config(methods={"a": lda, "b": lda | {"sweep": "shrinkage"}}, seeds=2, **changes))
    assert list(read("runs")["method"].value_counts()) == [12, 6]
    assert list(read("table")["a"]) == list(read("table")["b"])
