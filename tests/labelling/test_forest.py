import numpy as np
from sklearn.datasets import load_wine
from sklearn.ensemble import ExtraTreesClassifier

from lsgc_cli.labelling.forest import Forest


def test_votes_match_scikit_learn():
    X, y = load_wine(return_X_y=True)
    shares = Forest(X[::4], y[::4], 3, 2000).vote(X)
    expected = ExtraTreesClassifier(200, random_state=0).fit(X[::4], y[::4]).predict_proba(X)
    assert abs(shares - expected).mean() < 0.02
    np.testing.assert_array_equal(shares[::4], np.eye(3)[y[::4]])
