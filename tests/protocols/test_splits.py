"""Test sets, groups and labels drawn at random."""

import numpy as np
import pytest

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.protocols.classification import Classification
from lsgc_cli.protocols.regression import Regression
from lsgc_cli.protocols.shared import SharedWork
from lsgc_cli.protocols.solver import Solver
from lsgc_cli.protocols.splits import hold_out, stratified_folds, with_noise

METHODS = [
    {"coder": "raw", "preprocess": ["standardize", {"pca": 20}]},
    {"coder": "llc", "neighbors": [3, 7], "steps": [1, 3], "preprocess": "tfidf"},
    {"coder": "rsc"},
    {"coder": "auto"},
    {"estimator": "spreading"},
    {"estimator": "knn"},
    {"estimator": "sklearn.decomposition.PCA", "params": {"n_components": [10, 20]}},
]


def outcomes(task, data, seeds=(0,)):
    method = task.method("m")
    solver = Solver(task, data, 0, 32 if method.has_dictionary else None, SharedWork())
    wanted = [(seed, row) for seed in seeds for row in task.splitter.table_rows()]
    return solver, list(solver.outcomes(method, wanted))


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_a_test_set_shapes_nothing_and_alone_is_scored(X, digit, method):
    task, y = Classification(labels_per_class=5, methods={"m": method}), digit.y[:400]
    clean = Dataset(X[:400], y, digit.classes, n_test=100)
    # Spoil half of the test rows, and the labels of all.
    spoilt = Dataset(
        np.vstack([X[:350], 99 * X[:50]]), np.append(y[:300], y[:100]), digit.classes, 100
    )
    (solver, [(split, first)]), (_, [(_, second)]) = outcomes(task, clean), outcomes(task, spoilt)
    assert first.choice.trial.rows.max() < 300
    assert (first.choice.point, first.choice.cv) == (second.choice.point, second.choice.cv)
    np.testing.assert_array_equal(first.predicted[:350], second.predicted[:350])
    error = 100 * np.mean(first.predicted[300:] != y[300:])
    assert solver.score(split, first) == {"error": error} and error < 50


@pytest.mark.parametrize("kind", ["mixed", "pure", "real"])
def test_neither_holdout_nor_folds_split_a_group(X, digit, rng, kind):
    y, groups = digit.y[:600], rng.integers(4 if kind == "pure" else 30, size=600)
    groups += 4 * y * (kind == "pure")
    data = Dataset(X, y * 1.0, None) if kind == "real" else Dataset(X, y, digit.classes)
    data = Dataset(data.X, data.y, data.classes, groups=groups)
    task = (Regression if kind == "real" else Classification)(
        labels=[20, 0.2], holdout=0.25, methods={"m": {"coder": "raw"}}
    )
    for draw in range(5):
        (split,) = task.splitter.splits(data, draw)
        own = groups[split.row_numbers]
        np.testing.assert_array_equal(split.data.X, X[split.row_numbers])
        for trial in split.trials(draw):
            assert not set(own[split.tested(trial)]) & set(own[: split.n_fitted])
            pairs = set(zip(own[trial.rows], trial.folds, strict=True))
            assert len(pairs) == len(set(own[trial.rows])) and trial.folds.max() == 4
        if kind == "pure":
            assert len(set(y[hold_out(data, 0.25, draw)])) == 10


def test_one_group_a_class_cannot_be_validated():
    assert not stratified_folds(np.array([0, 0, 1, 1]), 5, np.array([7, 7, 3, 3])).any()


def test_a_holdout_and_a_test_set_exclude_each_other(X, digit):
    task = Classification(labels=9, holdout=0.2, methods={"m": METHODS[0]})
    with pytest.raises(InputError, match="has a test set already"):
        task.splitter.shapes(Dataset(X, digit.y[:600], digit.classes, n_test=100))


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_a_class_that_the_draw_missed_is_never_predicted(X, digit, method):
    y = np.where(np.arange(300) % 3, 7, digit.y[:300])
    task = Classification(labels=[2, 8], methods={"m": method})
    solver, found = outcomes(task, Dataset(X[:300], y, digit.classes), range(6))
    assert len(found) == 12 and any(o.choice.trial.has_one_class for _, o in found)
    for split, outcome in found:
        trial = outcome.choice.trial
        predicted, tested = trial.decode(outcome.predicted), split.tested(trial)
        assert set(predicted) <= set(y[trial.rows])
        missed = np.mean(~np.isin(y[tested], y[trial.rows]))
        assert 100 * missed <= solver.score(split, outcome)["error"] < 100


def test_shares_are_ordered_as_counts(X, digit):
    methods = {"m": {"coder": "vq", "atoms": [0.4, 16, 64]}}
    task = Classification(labels=[20, 0.1, 100], methods=methods)
    layout = task.layout(Dataset(X, digit.y[:600], digit.classes))
    assert [row[0] for row in layout.rows] == ["20", "0.1", "100"]
    assert (layout.counts["0.1"], layout.atom_counts) == (60, {0.4: 240})


@pytest.mark.parametrize("share", [0.05, 0.15, 0.2, 0.25])
def test_noise_has_its_share_on_average_however_few_the_labels(share):
    labels = np.arange(10) % 2
    counts = [
        np.sum(with_noise(labels, np.arange(2), share, seed) != labels) for seed in range(400)
    ]
    assert np.mean(counts) == pytest.approx(10 * share, abs=0.06) and np.ptp(counts) <= 1
