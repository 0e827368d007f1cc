import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lsgc_cli import LSGCClassifier, LSGCTagger, audit, suggest
from lsgc_cli.labelling.audit.intervals import TagCounts, audit_tags
from lsgc_cli.labelling.tags import kernels as tag_kernels
from lsgc_cli.labelling.tags import scores as tag_scores
from lsgc_cli.labelling.tags.calibration import LogisticCalibration
from lsgc_cli.labelling.tags.kernels import Kernel
from lsgc_cli.labelling.tags.scores import TagScores, best_threshold


@pytest.fixture(scope="module")
def digits(digit):
    """Pictures of digits, each with the tags even, large and round."""
    X, y = digit.X[:900], digit.y[:900]
    return X, np.column_stack([y % 2 == 0, y > 4, np.isin(y, [0, 6, 8, 9])]).astype(int)


def first(count, y):
    if isinstance(y, list):
        return [*y[:count], *[None] * (len(y) - count)]
    return np.where(np.arange(len(y))[:, None] < count, y, -1)


def test_it_is_well_ahead_of_logistic_regression_and_knows_its_error(digits):
    X, Y = digits
    model = LSGCTagger(random_state=0).fit(X, first(50, Y))
    peer = OneVsRestClassifier(LogisticRegression(class_weight="balanced", solver="liblinear"))
    theirs = f1_score(Y[50:], peer.fit(X[:50], Y[:50]).predict(X[50:]), average="micro")
    assert f1_score(Y[50:], model.transduction_[50:], average="micro") > theirs + 0.08
    is_wrong = (model.transduction_ != Y).any(axis=1)[50:]
    assert model.estimated_error_ == pytest.approx(is_wrong.mean(), abs=0.1)
    assert model.confidence_[50:][is_wrong].mean() < model.confidence_[50:][~is_wrong].mean() - 0.1
    assert (model.confidence_[:50] == 1).all() and (model.transduction_[:50] == Y[:50]).all()


def test_it_finds_combinations_that_no_label_has(complaints):
    texts, truth = complaints
    y = [tags if row < 70 and len(tags) < 2 else None for row, tags in enumerate(truth)]
    found = LSGCTagger(random_state=0).fit(texts, y).transduction_
    several = [row for row, tags in enumerate(truth) if len(tags) > 1]
    assert np.mean([found[row] == truth[row] for row in several]) > 0.8


def test_every_form_of_labels_gives_the_same_tags_in_that_form(digits):
    X, Y = digits[0][:200], first(40, digits[1][:200])
    model = LSGCTagger(random_state=0).fit(X, Y)
    matrix, names = model.predict(X), np.array(["even", "large", "round"])
    assert matrix.shape == model.predict_proba(X).shape == (200, 3)
    lists = [None if row[0] < 0 else names[row > 0].tolist() for row in Y]
    untidy = pd.Series([np.nan if tags is None else (*tags[::-1], *tags) for tags in lists])
    for y in (lists, untidy):
        assert model.relabel(y).predict(X) == [names[row > 0].tolist() for row in matrix]
        assert model.classes_.tolist() == names.tolist()
    for y in (Y.tolist(), sparse.csr_matrix(Y), pd.DataFrame(Y, columns=names).mask(Y < 0)):
        np.testing.assert_array_equal(model.relabel(y).predict(X), matrix)
    assert model.classes_.tolist() == names.tolist()


def test_a_tag_on_all_labelled_rows_is_always_given_and_one_on_none_never(complaints):
    texts, truth = complaints
    model = LSGCTagger(random_state=0, classes=["all", "none", "price", "staff", "wait"])
    model.fit(texts, first(6, [["all", *tags] for tags in truth]))
    assert all("all" in tags and "none" not in tags for tags in model.transduction_)
    assert np.isfinite(model.label_distributions_).all()
    assert model.relabel(first(1, [["all"]] * len(texts))).transduction_[-1] == ["all"]


def test_it_pickles_and_works_in_a_pipeline(complaints, digits):
    texts, truth = complaints
    frame = pd.DataFrame({"text": texts, "size": np.arange(len(texts)) % 7})
    model = pickle.loads(pickle.dumps(LSGCTagger(random_state=0).fit(frame, first(60, truth))))
    new = pd.DataFrame({"text": ["rude clerk and high bill"], "size": [3]})
    assert model.predict(new) == [["price", "staff"]]
    np.testing.assert_allclose(model.predict_proba(frame), model.label_distributions_, atol=1e-3)
    assert model.score(frame, truth) > 0.9 > model.score(frame, [[*t, "new"] for t in truth])
    pipeline = make_pipeline(StandardScaler(), LSGCTagger(random_state=0))
    X, Y = digits
    assert cross_val_score(pipeline, X[:300], Y[:300], cv=2, scoring="f1_micro").min() > 0.8


def test_copies_vote_and_are_left_out_together(rng):
    X = np.repeat(rng.normal(size=(40, 5)), 4, axis=0)
    Y = np.repeat(rng.random((40, 3)) < 0.4, 4, axis=0).astype(int)
    model = LSGCTagger(random_state=0).fit(X, np.where(np.arange(160)[:, None] % 4, Y, -1))
    np.testing.assert_array_equal(model.transduction_, Y)
    assert len(model.validation_.truth) == 40 and model.validation_.error > 0.6


def test_a_forgotten_tag_is_suspected(digits):
    X, Y = digits
    slipped, row = first(200, Y), np.flatnonzero(Y.all(axis=1))[3]
    slipped[row, 1] = 0
    model = LSGCTagger(random_state=0).fit(X, slipped)
    assert row in model.suspects_ and len(model.suspects_) < 6
    assert model.likelier_[list(model.suspects_).index(row)].tolist() == [1, 1, 1]


def test_many_labels_are_solved_in_batches_with_little_loss(digits, monkeypatch):
    X, Y = digits
    monkeypatch.setattr(tag_scores, "_MAX_BATCH_ROWS", 100)
    model = LSGCTagger(random_state=0).fit(X, first(300, Y))
    assert f1_score(Y[300:], model.transduction_[300:], average="micro") > 0.93


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["price;wait", None, None], "give a list of tags"),
        ([[], None, []], "name no tag"),
        ([["a"], [1], None], "all text or all numbers"),
        (np.array([[0, 1], [1, -1], [-1, -1]]), "row 1 of y must hold only 0 and 1"),
        ([list(range(501)), [], None], "limit of 500 tags"),
        ([["a"], []], "inconsistent numbers of samples"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(y, cause):
    with pytest.raises(ValueError, match=cause):
        LSGCTagger().fit(np.eye(3), y)


def test_left_out_probabilities_equal_those_of_refitting(rng, monkeypatch):
    monkeypatch.setattr(tag_scores, "fit_weights", lambda *_: (np.array([0.4, 0.6]), 0.2))
    monkeypatch.setattr(LogisticCalibration, "fitted_to", lambda self, *_: self)
    X, sample = rng.normal(size=(15, 4)), rng.normal(size=(50, 4))
    Y, kernels = 1.0 * (X[:, :2] > 0.3), [Kernel.of(k, sample) for k in ("linear", "Gaussian")]

    def fit(rows):
        return TagScores(kernels, [X[rows]] * 2, [sample] * 2, Y[rows], np.ones(len(rows), bool))

    refitted = [fit(np.delete(np.arange(15), row))([X[[row]]] * 2)[0] for row in range(15)]
    np.testing.assert_allclose(fit(np.arange(15)).held_out, refitted, atol=1e-4)


def test_the_kernels_weights_are_those_of_a_search_without_gradients(rng):
    useful, useless = rng.normal(size=(2, 40, 3))
    Y = 1.0 * (useful + rng.normal(size=(40, 3)) > 0)
    grams, centred = [useful @ useful.T / 3, useless @ useless.T / 3], Y - Y.mean(axis=0)

    def loss(logs):
        K = np.tensordot(np.exp(logs), [*grams, np.eye(40)], 1) + 100
        misfit = np.trace(centred.T @ np.linalg.solve(K, centred))
        penalty = np.sum((logs - np.log([0.5, 0.5, 0.1])) ** 2)
        return (40 * np.log(misfit) + np.linalg.slogdet(K)[1] + penalty) / 2

    expected = np.exp(minimize(loss, np.zeros(3), method="Nelder-Mead").x)
    weights, noise = tag_kernels.fit_weights(grams, ["linear", "linear"], Y)
    np.testing.assert_allclose([*weights, noise], expected / expected[:2].sum(), rtol=0.05)
    assert weights[0] > weights[1]


def test_no_other_threshold_has_a_greater_expected_f1(rng):
    chances = rng.beta(0.3, 1.5, (60, 4))

    def expected_f1(threshold):
        given = chances >= threshold
        return 2 * chances[given].sum() / (given.sum() + chances.sum())

    assert expected_f1(best_threshold(chances)) == max(map(expected_f1, chances.flat))


def test_suggestions_take_tags_and_find_a_rare_one(rng):
    X = np.vstack([rng.normal(size=(300, 4)), rng.normal(size=(12, 4)) + np.array([0, 0, 9, 9])])
    y = first(30, [["a"] if row[0] > 0 else [] for row in X])
    rows = suggest(X, y, n=8)
    assert rows.min() >= 30 and rows.max() >= 300 and len(set(rows)) == 8


def test_each_tag_is_audited_as_a_class_of_its_own(rng):
    guesses = rng.random((200, 2)) < 0.3
    truth = guesses ^ (rng.random((200, 2)) < 0.15)
    guessed, true = ([set(np.array(["a", "b"])[row]) for row in Y] for Y in (guesses, truth))
    counts = TagCounts(200, Counter(tag for tags in guessed for tag in tags))
    found = audit_tags(guessed[:60], true[:60], counts, TagCounts(3, Counter(b=1)), per_class=True)
    assert found["estimate"][0] == (guesses != truth)[:60].any(axis=1).mean()
    answers = np.where(np.arange(200) < 60, truth[:, 1], -1)
    alone = audit(guesses[:, 1].astype(int), answers, [0, 0, 1], per_class=True)
    ours, theirs = found[found["class"] == "b"], alone[alone["class"] == 1]
    np.testing.assert_array_equal(ours.drop(columns="class"), theirs.drop(columns="class"))


def test_tags_that_are_numbers_are_scored_as_tags(digits):
    lists = [np.flatnonzero(row).tolist() for row in digits[1][:100]]
    model, row = LSGCTagger(random_state=0).fit(digits[0][:100], lists), lists.index([0, 1, 2])
    assert model.score(digits[0][[row, row]], [[0, 1], [0, 1]]) == pytest.approx(0.8)


def test_a_pickled_classifier_does_not_hold_the_texts(complaints):
    texts = complaints[0]
    model = LSGCClassifier(random_state=0).fit(texts, np.arange(len(texts)) % 2)
    assert texts[-1].encode() not in pickle.dumps(model)


@pytest.mark.parametrize("answer", ["", "Qzx? Pfft."])
def test_many_copies_of_a_row_with_nothing_to_go_on_get_the_tags_shares(complaints, answer):
    texts, truth = complaints
    model = LSGCTagger(random_state=0).fit(texts + [answer] * 60, first(50, truth + [[]] * 60))
    shares = [np.mean([tag in tags for tags in truth[:50]]) for tag in model.classes_]
    for found in (model.label_distributions_[-1], model.predict_proba([answer])[0]):
        np.testing.assert_allclose(found, shares, atol=0.03)
    assert model.uninformative_.sum() == 60 and model.confidence_[-1] < 0.3
    assert model.relabel([*[None] * 209, ["wait"]]).transduction_[-2] == ["wait"]


def test_audit_takes_lists_of_tags():
    guesses, answers = [["a"], ["a"], ["b"], ["b"]], [["a"], ["b", "a"], None, []]
    found = audit(guesses, answers, given=[["a"]]).set_index("class")["estimate"]
    assert found.tolist() == pytest.approx([2 / 3, 3 / 5, 1 / 5])
