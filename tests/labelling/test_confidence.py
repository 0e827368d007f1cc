"""The confidence in rows that cannot be known: empty ones, stock answers and unseen classes."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

from lsgc_cli import LSGCClassifier, suggest
from lsgc_cli.encoding import pretrained
from lsgc_cli.encoding.blocks import Block
from lsgc_cli.labelling.classes.unseen import unseen_share
from lsgc_cli.labelling.representation.estimator import make_space

SUBJECTS = (
    ("invoice", "receipt", "payment", "charge"),
    ("password", "username", "reset link", "account login"),
    ("parcel", "courier", "shipment", "package"),
)
COMPLAINTS = (
    ("is wrong", "was taken twice", "shows the old price", "is too high"),
    ("has expired", "locks me out", "is rejected", "fails to work"),
    ("is late", "went to a neighbour", "was left in rain", "is stuck at the depot"),
)
TEXTS = [
    f"{SUBJECTS[topic][subject]} {COMPLAINTS[topic][complaint]} {when}"
    for when, complaint, subject, topic in product(("today", "again"), *map(range, (4, 4, 3)))
]
TRUTH = np.arange(len(TEXTS)) % 3
N_TEXTS = len(TEXTS)
GIVEN = np.where(np.isin(range(N_TEXTS), [0, 1, 2, 15, 16, 17, 30, 31, 32, 45, 46, 48]), TRUTH, -1)
SHARES = np.array([5, 4, 3]) / 12


def fit(X, y, **options):
    return LSGCClassifier(random_state=0, **options).fit(X, y)


def padded(labels, n_rows):
    return np.pad(labels, (0, n_rows - len(labels)), constant_values=-1)


def with_answers(answers, labels=(), **options):
    """A fit to the complaints, followed by these answers, of which the first have these labels."""
    return fit(TEXTS + answers, padded([*GIVEN, *labels], N_TEXTS + len(answers)), **options)


@pytest.fixture
def model_of_words(monkeypatch):
    """Stands in for a pretrained model. As in a real one, no two texts are quite orthogonal."""

    def embed(texts, *_, **__):
        def vector(word):
            return np.random.default_rng(list(word.encode())).normal(0.2, 1, 384)

        vectors = [np.sum([vector(word) for word in text.split()], axis=0) for text in texts]
        return np.array(vectors, np.float32), np.zeros(len(texts), bool)

    monkeypatch.setattr(pretrained, "embed", embed)


@pytest.mark.parametrize("embed", [None, "model"])
@pytest.mark.parametrize("answer", ["", "Don't know"])
@pytest.mark.parametrize("count", [1, 30])
def test_rows_with_nothing_to_go_on_get_the_shares(count, answer, embed, model_of_words):
    model = with_answers([answer] * count, embed=embed)
    assert model.uninformative_.tolist() == [False] * N_TEXTS + [True] * count
    assert model.label_distributions_[-1] == pytest.approx(SHARES)
    assert model.confidence_[-1] == pytest.approx(SHARES[0])
    assert np.mean(model.transduction_[:N_TEXTS] == TRUTH) > 0.95 and not model.far_[-1]


@pytest.mark.parametrize("embed", [None, "model"])
def test_new_rows_with_nothing_to_go_on_get_the_shares(embed, model_of_words):
    chances = with_answers([], embed=embed).predict_proba(["", "xyzzy", "courier is late"])
    assert chances[:2] == pytest.approx(np.array([SHARES, SHARES])) and chances[2, 2] > 0.8


def test_a_row_is_empty_only_if_all_its_texts_are():
    frame = pd.DataFrame({"title": [*TEXTS, "", ""], "body": [*TEXTS[::-1], TEXTS[0], ""]})
    model = fit(frame, padded(GIVEN, len(frame)))
    assert np.flatnonzero(model.space_.is_empty(model.space_.rows)).tolist() == [N_TEXTS + 1]
    assert np.flatnonzero(model.uninformative_).tolist() == [N_TEXTS + 1]


def test_words_that_lead_to_a_label_only_through_other_rows_are_something_to_go_on():
    """Each text shares a word with the next. The third chain has no label, and the last no word."""
    chain = 2 * sparse.eye(20, 100) + sparse.eye(20, 100, 1)
    X = sparse.vstack([sparse.block_diag([chain] * 3), np.zeros((1, 300))], "csr")
    model = fit(X, padded([0, *[-1] * 19, 1], 61))
    assert np.flatnonzero(model.uninformative_).tolist() == list(range(40, 61))
    # Zeros and ones may be answers to questions, where "no" to all is an answer too.
    assert not fit((X > 0).astype(float), padded([0, *[-1] * 19, 1], 61)).uninformative_.any()


def test_a_stock_answer_stays_unsure_though_one_text_has_its_words():
    texts = [*TEXTS, "don't know why the invoice is wrong", *["Don't know"] * 40]
    model = fit(texts, padded(GIVEN, len(texts)))
    assert not model.uninformative_.any() and model.confidence_[-1] < 0.6


@pytest.mark.parametrize("answer", ["", "No complaint"])
def test_beside_other_columns_labels_on_a_repeated_text_vote_for_it(answer, rng):
    frame = pd.DataFrame({"text": [*TEXTS, *[answer] * 60], "age": rng.normal(size=N_TEXTS + 60)})
    model = fit(frame, padded([*GIVEN, 3, 3], len(frame)))
    assert (model.transduction_[N_TEXTS:] == 3).all() and not model.uninformative_.any()
    assert np.mean(model.transduction_[:N_TEXTS] == TRUTH) > 0.9


def test_names_that_are_unlike_every_text_still_guide_their_nearest_rows(monkeypatch, rng):
    def embed(items, *_, **__):
        topics = [TRUTH[TEXTS.index(item)] if item in TEXTS else int(item) for item in items]
        is_text = np.isin(items, TEXTS)[:, None]
        vectors = np.where(is_text, np.eye(64)[topics], 0.1 * np.eye(64)[topics] + np.eye(64)[9])
        noise = 0.02 * rng.normal(size=vectors.shape)
        return (vectors + is_text * noise).astype(np.float32), np.zeros(len(items), bool)

    monkeypatch.setattr(pretrained, "embed", embed)
    model = fit(TEXTS, None, classes=["0", "1", "2"], embed="model")
    assert not model.uninformative_.any()
    assert np.mean(model.transduction_.astype(int) == TRUTH) > 0.9


def test_a_blank_white_picture_is_empty(digit):
    pictures = np.vstack([1 - digit.X[:100] / 16, np.ones((1, 64))])
    space = make_space(Block(pictures, "pixels"), 0)
    assert np.flatnonzero(space.is_empty(space.rows)).tolist() == [100]


def test_zeros_among_ordinary_numbers_are_a_measurement():
    X, y = make_blobs(100, centers=[[0, 0], [9, 9]], random_state=0)
    model = fit(np.vstack([X, np.zeros((20, 2))]), padded(y[:10], 120))
    assert not model.uninformative_.any() and model.label_distributions_[-1, 0] > 0.9
    assert model.space_.distinct is model.space_


def test_missing_pictures_are_empty(X):
    space = make_space(Block(np.vstack([X[:50], np.zeros(64)]), "pixels"), 0)
    assert np.flatnonzero(space.is_empty(space.rows)).tolist() == [50]


def test_many_copies_of_a_text_count_as_one_row(model_of_words):
    once, often = (with_answers(["is wrong or late"] * count, embed="model") for count in (1, 300))
    assert often.confidence_[: N_TEXTS + 1] == pytest.approx(once.confidence_, abs=1e-4)
    assert not often.outlying_.any() and not often.uninformative_.any()


def test_relabelling_rows_with_copies_equals_a_fresh_fit():
    answers = ["", "Don't know"] * 10
    fresh = with_answers(answers)
    model = with_answers(answers, [0, 1]).relabel(padded(GIVEN, N_TEXTS + 20))
    np.testing.assert_array_equal(model.confidence_, fresh.confidence_)


def test_the_label_of_an_empty_row_votes_for_its_copies_and_teaches_nothing_else():
    plain, model = with_answers([""] * 30), with_answers([""] * 30, [2, 2])
    shares = np.array([5, 4, 5]) / 14
    assert model.label_distributions_[-1] == pytest.approx((shares + 2 * np.eye(3)[2]) / 3)
    assert model.confidence_[:N_TEXTS] == pytest.approx(plain.confidence_[:N_TEXTS], abs=1e-4)


@pytest.mark.parametrize("answer", ["", "Don't know"])
def test_a_class_of_one_stock_answer_takes_no_other_row(answer):
    model = with_answers([answer] * 30, [3])
    assert (model.transduction_[N_TEXTS:] == 3).all()
    chances = model.label_distributions_[:N_TEXTS]
    assert np.mean(chances.argmax(axis=1) == TRUTH) > 0.95
    assert answer == "" or (chances.argmin(axis=1) == 3).all()


@pytest.mark.parametrize(("labels", "expected"), [([0, 1], [0, 1]), ([-1, 1, 0], [0, 0])])
def test_labels_on_empty_rows_may_leave_under_two_classes_to_learn(labels, expected):
    """The last text has the first label, and the empty rows after it have the others."""
    y = padded([*[-1] * (N_TEXTS - 1), *labels], N_TEXTS + 10)
    model = fit(TEXTS + [""] * 10, y)
    assert model.transduction_[[0, -1]].tolist() == expected
    assert model.confidence_[0] < 0.7


@pytest.mark.parametrize("answer", ["", "Don't know"])
def test_beside_other_columns_a_useless_text_leaves_the_decision_to_them(answer, rng):
    y = np.arange(N_TEXTS + 45) % 3
    frame = pd.DataFrame(rng.normal(size=(len(y), 3)) + 3.5 * np.eye(3)[y]).add_prefix("x")
    model = fit(frame.assign(text=TEXTS + [answer] * 45), padded(GIVEN, len(y)))
    alone = fit(frame, padded(GIVEN, len(y)))
    assert not model.uninformative_.any()
    assert np.mean((model.transduction_ == y)[N_TEXTS:]) > 0.9
    assert np.mean(abs(model.confidence_ - alone.confidence_)[N_TEXTS:]) < 0.1


def test_links_tell_the_class_of_an_empty_row():
    y = np.arange(N_TEXTS + 31) % 3
    rows = np.arange(len(y) - 1)  # The last row has no link.
    sources, targets = np.tile(rows, 2), np.append(rows + 3, rows + 36) % N_TEXTS
    links = sparse.coo_array((np.ones(len(sources)), (sources, targets)), (len(y),) * 2)
    model = LSGCClassifier(random_state=0).fit(TEXTS + [""] * 31, padded(GIVEN, len(y)), links)
    assert (model.transduction_ == y)[N_TEXTS:-1].all()
    assert np.flatnonzero(model.uninformative_).tolist() == [len(y) - 1]
    assert model.label_distributions_[-1] == pytest.approx(SHARES)


@pytest.mark.parametrize("answer", ["", "Don't know"])
def test_one_question_is_enough_for_all_copies(answer):
    texts = TEXTS + [answer] * 100
    assert np.sum(suggest(texts, padded(GIVEN, len(texts)), n=20) >= N_TEXTS) <= 1


def test_the_command_counts_the_rows_that_give_nothing_to_go_on(lsgc, tmp_path):
    def warnings(labels):
        names = np.array(["bill", "login", "post", ""])[padded(labels, N_TEXTS + 15)]
        table = pd.DataFrame({"text": TEXTS + [""] * 10 + ["Don't know"] * 5, "label": names})
        table.to_csv(tmp_path / "in.csv")
        return lsgc("label", tmp_path / "in.csv", "-o", tmp_path / f"{len(labels)}.csv").stderr

    assert "15 filled row(s) are empty, or have nothing in common" in warnings(GIVEN)
    assert " 5 filled row(s) are empty" in warnings([*GIVEN, 0])


@pytest.fixture(scope="module")
def digits(digit):
    """A prepared model, the true classes, and 150 labels."""
    y = digit.y[:1500]
    return LSGCClassifier(random_state=0).prepare(digit.X[:1500]), y, padded(y[:150], 1500)


def test_confidence_allows_for_classes_without_labels(digits):
    model, y, given = digits
    model.relabel(np.where(y > 6, -1, given))
    plain, blank = model.label_distributions_.max(axis=1), ~model.labelled_
    assert np.sum(plain[y > 6] > 0.99) > 5 and model.confidence_[y > 6].max() < 0.99
    true = np.mean((model.transduction_ != y)[blank])
    assert abs(model.estimated_error_ - true) < abs(1 - plain[blank].mean() - true) - 0.05
    kept = model.confidence_ / plain
    assert kept[y > 6].mean() < kept[blank & (y <= 6)].mean() - 0.1
    assert 0.1 < model.unseen_share_ < 0.4 and (model.confidence_[~blank] == 1).all()


def test_confidence_hardly_falls_if_every_class_has_labels(digits):
    model, _, given = digits
    assert model.relabel(given).unseen_share_ < 0.02


def test_far_rows_are_no_sign_of_a_class_if_held_out_labels_are_as_often_far():
    far = np.arange(1000) < 100
    assert unseen_share(far, 1, 0.1, 100) == 0 < unseen_share(far, 1, 0, 100)


@pytest.mark.parametrize(("n_named", "allows"), [(7, False), (10, True)])
def test_named_classes_say_whether_one_can_lack_labels(digits, n_named, allows):
    model, y, given = digits
    named = LSGCClassifier(classes=range(n_named)).share(model.space_)
    assert (named.relabel(np.where(y > 6, -1, given)).unseen_share_ > 0) == allows
