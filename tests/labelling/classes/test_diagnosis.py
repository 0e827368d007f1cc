"""What the classifier knows of its own errors, and how `lsgc label` tells it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import balanced_accuracy_score

from lsgc_cli import LSGCClassifier


@pytest.fixture
def label(lsgc, tmp_path):
    def run(X, given, *flags):
        kinds = np.array([*"abcdefghij", ""])[given]
        pd.DataFrame(X).add_prefix("x").assign(kind=kinds).to_csv(tmp_path / "in.csv", index=False)
        return lsgc(
            "label", tmp_path / "in.csv", "--label=kind", "-o", tmp_path / "out.csv", *flags
        )

    return run


def first(y, count):
    return np.where(np.arange(len(y)) < count, y, -1)


def test_the_estimate_holds_when_the_hardest_rows_were_labelled(digit, rng):
    X, y = digit.X[:1000], digit.y[:1000]
    model, errors = LSGCClassifier(random_state=0).prepare(X), []
    for _ in range(3):
        given = np.where(rng.permutation(len(y)) < 60, y, -1)
        for _ in range(2):
            hardest = np.argsort(model.relabel(given).confidence_)[:20]
            given[hardest] = y[hardest]
        true = np.mean((model.relabel(given).transduction_ != y)[given < 0])
        errors.append([true, model.estimated_error_, model.validation_error_])
    true, estimated, validated = np.mean(errors, axis=0)
    assert abs(estimated - true) < 0.03 < validated - true


def test_a_class_without_labels_draws_a_warning(label, digit):
    X, y = digit.X[:800], digit.y[:800]
    assert "far from every label" not in label(X, first(y, 100)).stderr
    assert "far from every label" in label(X, np.where(y == 6, -1, first(y, 100))).stderr


def test_wrong_labels_are_listed_and_kept(label, tmp_path):
    X, y = make_blobs(200, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    given = first(y, 45)
    assert not len(LSGCClassifier(random_state=0).fit(X, given).suspects_)
    given[[3, 20]] = (y[[3, 20]] + 1) % 3
    assert sorted(LSGCClassifier(random_state=0).fit(X, given).suspects_) == [3, 20]
    # The header is row 1.
    assert f"row 22: {'abc'[given[20]]}, but more like" in label(X, given).stdout
    assert pd.read_csv(tmp_path / "out.csv")["kind"][20] == "abc"[given[20]]


def test_an_outvoted_label_is_suspect(label):
    X = np.repeat([[0], [1]], 25, axis=0)
    given = np.tile(first(np.zeros(25, int), 20), 2)
    given[[0, *range(26, 45)]] = 1
    assert sorted(LSGCClassifier().fit(X, given).suspects_) == [0, 25]
    result = label(X, given)
    assert "10 filled rows are copies" in result.stdout and "guessing" not in result.stderr


def test_a_rare_class_that_is_never_found_draws_a_warning(label, rng):
    given = first(np.arange(300) < 2, 50)
    result = label(rng.normal(size=(300, 3)), given)
    assert "      0%  b\n" in result.stdout and "commonest class 4.0%" in result.stdout
    assert "no better than guessing the majority, 'a'" in result.stderr


def test_balanced_finds_a_rare_class(rng):
    y = (np.arange(1000) % 25 == 0).astype(int)
    X = rng.normal(size=(1000, 4)) + y[:, None]
    model = LSGCClassifier(random_state=0).fit(X, first(y, 150))
    plain = balanced_accuracy_score(y[150:], model.transduction_[150:])
    model.set_params(class_weight="balanced").relabel(first(y, 150))
    assert balanced_accuracy_score(y[150:], model.transduction_[150:]) > max(0.75, plain + 0.05)
    np.testing.assert_array_equal(model.predict(X[150:]), model.transduction_[150:])
