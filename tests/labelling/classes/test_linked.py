import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

from lsgc_cli import LSGCClassifier
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.classes import linked
from lsgc_cli.protocols.splits import draw_per_class

N_ROWS = 600
TRUTH = np.arange(N_ROWS) % 3


def links_within(groups, share, seed=0):
    """Six links at each row. This share is planted within a group, and the others are random."""
    rng = np.random.default_rng(seed)
    sources, targets = rng.integers(len(groups), size=(2, 3 * len(groups)))
    for link in np.flatnonzero(rng.random(len(sources)) < share):
        targets[link] = rng.choice(np.flatnonzero(groups == groups[sources[link]]))
    counts = sparse.coo_array((np.ones(len(sources)), (sources, targets)), (len(groups),) * 2)
    return counts.tocsr().sign()


def labels(per_class, truth=TRUTH, seed=0):
    return np.where(np.isin(range(len(truth)), draw_per_class(truth, per_class, seed)), truth, -1)


def fitted(X, y, links):
    return LSGCClassifier(random_state=0).fit(X, y, links=links)


def error(model, truth=TRUTH):
    return np.mean((model.transduction_ != truth)[~model.labelled_])


@pytest.fixture(scope="module")
def noisy():
    """Three classes that overlap."""
    return 1.3 * np.eye(3, 6)[TRUTH] + np.random.default_rng(0).normal(size=(N_ROWS, 6))


@pytest.fixture(scope="module")
def without_links(noisy):
    return fitted(noisy, labels(10), None)


@pytest.fixture(scope="module")
def with_links(noisy):
    return fitted(noisy, labels(10), links_within(TRUTH, 0.7))


def test_links_within_classes_cut_the_error_and_its_estimate(with_links, without_links):
    assert error(with_links) < error(without_links) / 3
    assert with_links.estimated_error_ == pytest.approx(error(with_links), abs=0.05)
    assert with_links.homophily_ == pytest.approx(0.7, abs=0.07) and without_links.homophily_ == 0


@pytest.mark.parametrize("seed", range(3))
def test_random_links_do_little_harm(noisy, without_links, seed):
    model = fitted(noisy, labels(10), links_within(TRUTH, 0, seed))
    assert error(model) < error(without_links) + 0.025 and model.homophily_ < 0.15


def test_a_graph_without_any_link_changes_nothing(noisy, without_links):
    model = fitted(noisy, labels(10), sparse.identity(N_ROWS))
    assert np.array_equal(model.label_distributions_, without_links.label_distributions_)


@pytest.mark.parametrize("X", [np.ones((N_ROWS, 1)), sparse.identity(N_ROWS, format="csr")])
def test_without_features_the_links_alone_classify_from_one_label(X):
    model = fitted(X, labels(1), links_within(TRUTH, 0.8))
    assert error(model) < 0.1 and model.n_copies_ == 0
    assert np.array_equal(model.predict(X), model.transduction_)


def test_validation_does_not_hear_a_label_echoed_by_like_neighbours(rng):
    """Each row is linked to a near copy, and the labels are noise."""
    X = np.repeat(rng.normal(size=(150, 5)), 2, axis=0) + rng.normal(0, 0.01, (300, 5))
    y = np.where(np.arange(300) % 2, -1, rng.integers(2, size=300))
    assert fitted(X, y, sparse.kron(np.eye(150), np.ones((2, 2)))).validation_error_ > 0.4


def test_relabelling_pickling_and_the_weights_unit_change_nothing(noisy, with_links):
    model = LSGCClassifier(random_state=0).prepare(noisy, links=1e-9 * links_within(TRUTH, 0.7).T)
    model = pickle.loads(pickle.dumps(model.relabel(labels(2)))).relabel(labels(10))
    assert model.label_distributions_ == pytest.approx(with_links.label_distributions_, abs=1e-5)


def test_fitted_rows_are_predicted_with_their_links_and_new_ones_without(
    noisy, with_links, without_links
):
    assert np.array_equal(with_links.predict(noisy[::-2]), with_links.transduction_[::-2])
    new = noisy[:50] + 1e-3
    with pytest.warns(UserWarning, match="50 of 50 rows .* without links"):
        assert np.mean(with_links.predict(new) == without_links.predict(new)) > 0.9


def test_isolated_rows_and_parts_without_labels_go_by_their_features(noisy):
    kept = sparse.diags((np.arange(N_ROWS) < 300).astype(float))
    unreached = sparse.coo_array(([1.0], ([598], [595])), (N_ROWS, N_ROWS))
    model = fitted(noisy, labels(10), kept @ links_within(TRUTH, 0.9) @ kept + unreached)
    wrong = model.transduction_ != TRUTH
    assert wrong[:300].mean() < 0.2 and wrong[300:].mean() < 0.45
    assert model.confidence_[:300].mean() > model.confidence_[300:].mean() + 0.1


def test_a_few_links_do_not_displace_the_walks_on_an_embedding(digit, rng):
    rotated = (digit.X[:1500] - digit.X.mean(axis=0)) @ np.linalg.qr(rng.normal(size=(64, 64)))[0]
    X, truth = normalize(rotated), digit.y[:1500]
    pairs = np.transpose([np.flatnonzero(truth == label)[:2] for label in range(10)])
    links = sparse.coo_array((np.ones(10), tuple(pairs)), (1500, 1500))
    plain, few = (fitted(X, labels(1, truth), given) for given in (None, links))
    assert few.space_.features.embedded and few.homophily_ > 0.5
    assert error(few, truth) < error(plain, truth) + 0.01


def test_one_huge_weight_does_not_silence_the_other_links(noisy, with_links):
    links = links_within(TRUTH, 0.7)
    links.data[0] = 1e9
    assert error(fitted(noisy, labels(10), links)) < error(with_links) + 0.01


def test_a_table_of_mixed_columns_takes_links_and_class_weights(noisy):
    words = np.array(["the red old barn", "a green young leaf", "some blue deep water"])
    frame = pd.DataFrame(noisy).add_prefix("x")
    frame["note"] = [f"{words[row // 200]} number {row}" for row in range(N_ROWS)]
    names = np.array(["a", "b", "c", None])
    model = LSGCClassifier(random_state=0, class_weight="balanced")
    model.fit(frame, names[labels(10)], links_within(TRUTH, 0.7))
    assert model.space_.parts and error(model, names[TRUTH]) < 0.15


def test_too_many_links_for_the_classes_are_refused(noisy, monkeypatch):
    monkeypatch.setattr(linked, "MAX_MESSAGES", 1000)
    with pytest.raises(InputError, match="links × classes"):
        fitted(noisy, labels(2), links_within(TRUTH, 0.7))


def test_cora_is_classified_well_from_five_labels_per_class(data_dir):
    cora = DatasetSpec(name="cora").load(data_dir)
    model = LSGCClassifier(random_state=0).prepare(cora.X, cora.links)
    errors = [error(model.relabel(labels(5, cora.y, seed)), cora.y) for seed in range(4)]
    assert np.mean(errors) < 0.25
