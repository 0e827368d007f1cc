import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_score

from lsgc_cli import LSGCClassifier
from lsgc_cli.labelling.classes.labels import encode_labels

CONTAINERS = {
    "list": list,
    "objects": lambda y: np.array(y, object),
    "series": pd.Series,
    "nullable": lambda y: pd.Series(y).convert_dtypes(),
    "categories": lambda y: pd.Series(y, dtype="category"),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("blank", [-1, None, np.nan, pd.NA, ""], ids=repr)
@pytest.mark.parametrize("names", [("a", "b"), (3, 7), (0.0, 2.0), (False, True)], ids=repr)
def test_every_blank_means_no_label(names, blank, container):
    classes, class_index = encode_labels(CONTAINERS[container]([names[1], blank, names[0], blank]))
    assert classes.tolist() == list(names)
    assert class_index.tolist() == [1, -1, 0, -1]


@pytest.mark.parametrize("blank", [-1, np.nan])
def test_blanks_that_numpy_turned_into_text_mean_no_label(blank):
    assert encode_labels(np.array(["a", blank, "b"]))[1].tolist() == [0, -1, 1]


def test_classes_of_minus_and_plus_one_are_explained():
    with pytest.raises(ValueError, match="-1 means no label"):
        LSGCClassifier().fit(np.eye(6), [-1, 1] * 3)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "U1"])
def test_a_minus_one_that_the_array_cannot_hold_is_explained(dtype):
    with pytest.raises(ValueError, match="-1 means no label"):
        encode_labels(np.array([0, 1, -1, -1, -1]).astype(dtype))
    with pytest.warns(UserWarning, match="-1 means no label"):
        encode_labels(np.array([0, 1, 0, 1, -1]).astype(dtype))
    assert len(encode_labels(np.array([0, -1, -1]).astype(dtype))[0]) == 2


def test_cross_validation_scores_the_labelled_rows_alone(rng):
    y = np.arange(90) % 2
    X, given = rng.normal(size=(90, 2)) + 9 * y[:, None], np.where(np.arange(90) % 3, -1, y)
    assert cross_val_score(LSGCClassifier(), X, given, cv=KFold(2)).min() == 1


@pytest.mark.parametrize("rule", [lambda X: X[:, 0], lambda X: X.sum(axis=1) % 2])
@pytest.mark.parametrize("n_columns", [1, 3, 5])
def test_copies_of_a_row_follow_the_vote_of_their_labels(rule, n_columns, rng):
    X = rng.integers(2, size=(1000, n_columns))
    y = rule(X)
    given = np.where(np.arange(1000) < 300, y ^ (rng.random(1000) < 0.1), -1)
    votes = pd.Series(given[:300]).groupby(X[:300] @ 2 ** np.arange(n_columns)).mean()
    by_vote = votes.reindex(X[300:] @ 2 ** np.arange(n_columns)).to_numpy() > 0.5
    model = LSGCClassifier(random_state=0).fit(X, given)
    assert np.mean(model.transduction_[300:] != y[300:]) <= np.mean(by_vote != y[300:]) + 0.02
    np.testing.assert_array_equal(model.predict(X[300:]), model.transduction_[300:])
