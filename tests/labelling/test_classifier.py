import numpy as np
import pytest
from sklearn.datasets import load_wine, make_blobs, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from lsgc_cli import LSGCClassifier
from lsgc_cli.datasets.synthetic import ring_of_classes
from lsgc_cli.labelling.classes import committee
from lsgc_cli.labelling.classes.experts import Walks
from lsgc_cli.labelling.classes.labels import Votes
from lsgc_cli.labelling.representation.graph import AtomGraph, learn_atoms
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.numerics.rows import unit_rows
from lsgc_cli.protocols.splits import draw_per_class


def few(y, per_class, seed=0):
    given, rows = np.full(len(y), -1), draw_per_class(y, per_class, seed)
    given[rows] = y[rows]
    return given


def fit(X, y):
    return LSGCClassifier(random_state=0).fit(X, y)


def test_five_labels_per_digit_label_the_rest_and_new_rows(digit):
    X, y = digit.X[:4500], digit.y[:4500]
    model = fit(X, few(y, 5))
    wrong = model.transduction_ != y
    assert wrong.mean() < 0.05
    assert model.score(digit.X[4500:], digit.y[4500:]) > 0.92
    assert model.confidence_[wrong].mean() < model.confidence_[~wrong].mean() - 0.1
    assert model.walk_share_ > 0.5 and model.validation_error_ < 0.12


def test_one_label_per_class_follows_the_manifold():
    X, y = make_moons(1000, noise=0.06, random_state=0)
    model = fit(X, few(y, 1))
    assert model.score(X, y) > 0.99
    assert np.isnan(model.validation_error_) and model.n_validated_ == 0


def test_it_notices_where_the_walk_does_not_help():
    X, y = ring_of_classes()
    model = fit(X, few(y, 20))
    assert model.walk_share_ < 0.3 and model.score(X, y) > 0.75


def test_random_labels_validate_at_chance(rng):
    X, y = rng.normal(size=(600, 10)), rng.integers(2, size=600)
    # Each row comes twice, and must not vouch for its copy.
    model = fit(np.tile(X, (2, 1)), np.tile(few(y, 100), 2))
    assert 0.4 < model.validation_error_ < 0.62
    assert np.median(model.confidence_) < 0.7


def test_units_of_the_columns_do_not_matter():
    X, y = load_wine(return_X_y=True)
    first, second = (fit(rows, few(y, 5)) for rows in (X, X * np.logspace(-6, 6, 13) + 1e3))
    assert np.mean(first.transduction_ == y) > 0.88
    assert np.mean(first.transduction_ == second.transduction_) > 0.98


def test_a_cluster_without_labels_takes_the_nearest_class():
    X, y = make_blobs(300, centers=[[0, 0], [30, 30], [40, 40]], random_state=0)
    given = np.where(y == 2, -1, few(y, 1))
    assert (fit(X, given).transduction_ == y.clip(max=1)).all()


@pytest.mark.parametrize(
    ("kind", "none"), [(object, -1), (str, -1), (object, "-1"), (object, None)]
)
def test_labels_may_be_text(kind, none):
    X, y = make_blobs(100, centers=2, random_state=1)
    given = np.array([[*"ab", none][label] for label in few(y, 2)], kind)
    model = fit(X, given)
    assert list(model.predict(X)) == ["ab"[label] for label in y]
    assert model.score(X, given) == 1


def test_relabel_equals_a_fresh_fit(X, digit):
    first, second = few(digit.y[:600], 2), few(np.minimum(digit.y[:600], 2), 4, seed=1)
    np.testing.assert_array_equal(
        fit(X, first).relabel(second).decision_function(X), fit(X, second).decision_function(X)
    )


def test_given_labels_are_kept_and_the_rest_agree_with_predict(X, digit):
    given = few(digit.y[:600], 5)
    given[np.argmax(given == 0)] = 1
    model = fit(X, given)
    np.testing.assert_array_equal(model.transduction_, np.where(given < 0, model.predict(X), given))


def test_many_labels_are_split_into_batches_that_keep_a_rare_class(monkeypatch):
    monkeypatch.setattr(committee, "_BATCH_SIZE", 100)
    X, y = make_blobs([300, 300, 30], centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    assert fit(X, np.where(y == 2, few(y, 2), y)).score(X, y) == 1


@pytest.mark.parametrize("y", [[-1] * 6, [0, 0, -1, -1, -1, -1]])
def test_fewer_than_two_classes_are_refused(y):
    with pytest.raises(ValueError, match="two or more classes"):
        fit(np.eye(6), y)


def test_walk_experts_are_kernel_ridge_on_walked_codes(X, digit, rng):
    space, y = Space(X, 200, rng), np.where(np.arange(len(X)) < 60, digit.y[: len(X)], -1)
    graph, votes = space.graph, Votes.gather(space.rows.hashes, y)
    norms = graph.code_norms(10, 60)
    experts = Walks(space, space.rows[:60], votes, False)
    power = np.linalg.matrix_power(graph._transition.toarray(), 8)
    codes, model = unit_rows(graph.first_step @ power), KernelRidge(alpha=0.3)
    held_out = cross_val_predict(
        model, codes[:60], votes.targets, cv=PredefinedSplit(votes.folds())
    )
    np.testing.assert_allclose(experts.held_out[1], held_out, atol=1e-3)
    # A row's length is only estimated, so compare directions.
    expected, found = (
        model.fit(codes[:60], votes.targets).predict(codes),
        experts.scores(space.rows),
    )
    np.testing.assert_allclose(unit_rows(found[1]), unit_rows(expected), atol=5e-3)
    np.testing.assert_allclose(norms[:, 1], np.linalg.norm(power, axis=1), rtol=0.4)


@pytest.mark.parametrize("steps", [1, 6, 512, 8192])
def test_a_walk_equals_the_power_of_the_transition_matrix(X, rng, steps):
    graph = AtomGraph(X, learn_atoms(X, 100, rng), rng)
    power = np.linalg.matrix_power(graph._transition.toarray().astype(float), steps)
    np.testing.assert_allclose(graph.advance(np.eye(100), steps), power, atol=1e-4)


def test_a_further_round_walks_only_the_new_labels_and_changes_nothing(X, digit, monkeypatch):
    def first(count):
        return np.where(np.arange(600) < count, digit.y[:600], -1)

    fresh = LSGCClassifier(random_state=0).fit(X, first(45)).decision_function(X)
    model, widths = LSGCClassifier(random_state=0).fit(X, first(40)), []
    advance = model.space_.graph.advance_each
    monkeypatch.setattr(
        model.space_.graph,
        "advance_each",
        lambda columns, lengths: widths.append(columns.shape[1]) or advance(columns, lengths),
    )
    for _ in range(2):
        assert np.array_equal(model.relabel(first(45)).decision_function(X), fresh)
    assert widths == [5, 0]
