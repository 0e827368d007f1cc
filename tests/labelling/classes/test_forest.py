import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import ExtraTreesClassifier

from lsgc_cli.labelling.classes.forest import Forest


def test_votes_match_scikit_learn():
    X, y = load_wine(return_X_y=True)
    shares = Forest(X[::4], y[::4], 3, 2000).vote(X)
    expected = ExtraTreesClassifier(200, random_state=0).fit(X[::4], y[::4]).predict_proba(X)
    assert abs(shares - expected).mean() < 0.02
    np.testing.assert_array_equal(shares[::4], np.eye(3)[y[::4]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [10, 400])
def test_votes_equal_those_of_one_row_at_a_time(rng, dtype, n_rows):
    # Values a few float32 steps apart, so that rounding a threshold up would show.
    X = (1 + rng.integers(9, size=(n_rows + 50, 5)) * 2.0**-23).astype(dtype)
    forest = Forest(X[:n_rows], rng.integers(3, size=n_rows), 3, 4)
    expected = np.zeros((len(X), 3))
    trees = forest._columns, forest._thresholds, forest._left_children, forest._classes
    for columns, thresholds, children, classes in zip(*trees, strict=True):
        for i, row in enumerate(X.astype(np.float64)):
            node = 0
            while children[node] != node:
                node = children[node] + (row[columns[node]] > thresholds[node])
            expected[i, classes[node]] += 1 / 4
    np.testing.assert_array_equal(forest.vote(X), expected)
