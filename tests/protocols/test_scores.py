import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

METHODS = {
    "kNN": {"estimator": "knn"},
    "auto": {"coder": "auto"},
    "LLC": {"coder": "llc", "neighbors": [3, 10]},
    "SVC": {"estimator": "sklearn.svm.LinearSVC", "params": {"C": [0.1, 1]}},
    "Spreading": {"estimator": "spreading"},
}


@pytest.mark.parametrize("lead", ["log_loss", "roc_auc"])
def test_metrics_on_probabilities_are_scikit_learns_or_blank(config, lsgc, lead):
    Path("own.py").write_text("def top(truth, chances):\n    return chances.max(axis=1).mean()\n")
    own = {"function": "own.top", "lower_is_better": False, "needs": "probabilities"}
    metrics = [lead, "accuracy", "log_loss", "roc_auc", own]
    path = config(
        methods=METHODS, metrics=metrics, seeds=2, labels_per_class=3, save_predictions=True
    )
    lsgc("run", path)
    runs = pd.read_csv("results/small/runs.csv").query("chosen and seed == 1")
    values = runs.pivot(index="method", columns="metric", values="value")
    assert (values["roc_auc"] > 0.85).all() and (values["accuracy"] > 50).all()
    assert set(values["log_loss"].dropna().index) == {"kNN", "auto"}
    lines = pd.read_csv("results/small/predictions.csv").query("seed == 1 and part == 'test'")
    assert set(lines["method"]) == set(METHODS)
    for name, part in lines.groupby("method"):
        chances = part.filter(like="p_").to_numpy()
        if name not in ("kNN", "auto"):
            assert np.isnan(chances).all()
            continue
        chances = chances / chances.sum(axis=1, keepdims=True)
        auc = roc_auc_score(part["truth"], chances, multi_class="ovr")
        expected = [log_loss(part["truth"], chances), auc, chances.max(axis=1).mean()]
        assert list(values.loc[name, ["log_loss", "roc_auc", "top"]]) == pytest.approx(
            expected, 1e-3
        )
    printed = re.sub(r"\s+", " ", lsgc("table", "results", "--metric=log_loss").stdout)
    assert "blank without probabilities: LLC, SVC, Spreading" in printed
    assert "Left out" in lsgc("compare", "results", "--metric=log_loss").stdout


def test_a_users_function_may_still_be_called_accuracy(config, lsgc):
    Path("own.py").write_text(
        "def accuracy(truth, predicted):\n    return (truth == predicted).mean()\n"
    )
    own = {"function": "own.accuracy", "lower_is_better": False}
    lsgc("run", config(methods={"kNN": {"estimator": "knn"}}, metrics=[own], seeds=1))
    assert pd.read_csv("results/small/table.csv")["kNN"].between(0.5, 1).all()
    assert "is taken" in lsgc("run", config(metrics=[own, "accuracy"]), status=2).stderr
