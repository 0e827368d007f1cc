import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

from lsgc_cli import LSGCClassifier, suggest
from lsgc_cli.labelling.suggestion import suggester as suggestion


@pytest.fixture(scope="module")
def blobs():
    """Six clusters far apart, of which two are small."""
    centres = 30 * np.eye(6)
    return make_blobs([90, 90, 90, 90, 12, 12], 6, centers=centres, random_state=0)


def test_each_pick_removes_the_most_variance_as_a_direct_solve_finds(rng):
    codes, weights = rng.normal(size=(30, 12)) / 3, rng.random(30)
    prior = codes @ codes.T

    def variance_left(rows):
        observed = prior[np.ix_(rows, rows)] + 0.1 * np.eye(len(rows))
        return weights @ np.diag(prior - prior[:, rows] @ np.linalg.solve(observed, prior[rows]))

    expected = []
    for _ in range(10):
        free = set(range(30)) - set(expected)
        expected.append(min(free, key=lambda row: variance_left([*expected, row])))
    assert suggestion.reduce_variance(prior, weights, np.arange(30), 10) == expected


def test_a_first_batch_visits_every_cluster(blobs):
    X, y = blobs
    assert set(y[suggest(X, n=20)]) == set(y)


@pytest.mark.parametrize(("n_known", "n"), [(1, 15), (4, 3)])
def test_classes_that_no_label_reaches_turn_up(blobs, n_known, n):
    X, y = blobs
    given = np.where((y < n_known) & (np.arange(len(y)) % 10 == 0), y, -1)
    assert set(y[suggest(X, given, n=n)]) >= set(range(n_known, 6))


def test_suggested_rows_teach_more_than_random_ones(X, digit, rng):
    y, given = digit.y[: len(X)], np.full(len(X), -1)
    for _ in range(3):
        rows = suggest(X, given, n=10)
        given[rows] = y[rows]
    model = LSGCClassifier(random_state=0).prepare(X)
    masks = [given >= 0, *(rng.permutation(given >= 0) for _ in range(4))]
    ours, *others = (np.mean(model.relabel(np.where(m, y, -1)).transduction_ != y) for m in masks)
    assert ours < 0.6 * np.mean(others)


def test_no_row_is_repeated_by_itself_a_copy_or_after_a_skip(rng, monkeypatch):
    monkeypatch.setattr(suggestion, "_MAX_SAMPLE_ROWS", 16)
    original = rng.permutation(np.repeat(np.arange(40), 3))
    X, y = rng.normal(size=(40, 3))[original], [None] * 120
    y[0], y[1] = "a", "b"
    rows = suggest(X, y, n=1000, skip=[2, 3])
    assert sorted(original[rows]) == sorted(set(original) - set(original[:4]))


def test_a_skip_moves_on_like_a_mask_of_it(blobs):
    first = suggest(blobs[0], n=1)
    after = suggest(blobs[0], n=3, skip=first)
    assert blobs[1][after[0]] != blobs[1][first[0]]
    mask = np.arange(len(blobs[0])) == first[0]
    assert suggest(blobs[0], n=3, skip=mask).tolist() == after.tolist()


def test_a_shorter_batch_is_the_start_of_a_longer_one(blobs):
    assert suggest(blobs[0], n=4).tolist() == suggest(blobs[0], n=9)[:4].tolist()


def test_a_wild_row_is_not_worth_a_label(blobs):
    X, y = np.vstack([np.full(6, 9.97e36), blobs[0]]), np.append(-1, blobs[1])
    assert set(y[suggest(X, n=20)]) == set(range(6))


def test_frames_and_sparse_rows_give_positions(blobs):
    X, y = blobs
    frame = pd.DataFrame({"size": X[:, 0], "kind": np.array(list("uvwxyz"))[y]}).iloc[::-1]
    frame.iloc[5, 0] = np.nan
    assert set(y[::-1][suggest(frame, [pd.NA] * len(y), n=20)]) == set(y)
    assert set(y[suggest(sparse.coo_matrix(X), n=20)]) == set(y)


def test_rows_run_out(rng):
    assert len(suggest(np.ones((5, 2)))) == 1
    assert suggest(rng.normal(size=(4, 2)), [0, 1, 0, 1]).tolist() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n": 0}, "n == 0"), ({"y": [1, 2]}, "inconsistent"), ({"skip": [9]}, "positions below 3")],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        suggest(np.eye(3), **options)
