"""Accuracy on kinds of data that one part of the classifier is there for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from lsgc_cli import LSGCClassifier
from lsgc_cli.encoding import pretrained
from lsgc_cli.labelling.classes.stacking import StackingSettings
from lsgc_cli.numerics.rows import unit_rows
from lsgc_cli.protocols.splits import draw_per_class

WHOLE = StackingSettings()


def some(y, per_class, seed=0):
    return np.where(np.isin(np.arange(len(y)), draw_per_class(y, per_class, seed)), y, -1)


def errors(X, y, per_class, other, seeds=4):
    """The mean error in percent of the default settings, and of other ones."""
    model, found = LSGCClassifier(random_state=0).prepare(X), []
    for seed in range(seeds):
        committee, truth = model.relabel(some(y, per_class, seed))._model, y[model.space_.sampled]
        found.append([np.mean(committee.weigh(r).argmax(axis=1) != truth) for r in (WHOLE, other)])
    return 100 * np.mean(found, axis=0)


def without(name):
    return replace(WHOLE, experts=tuple(e for e in WHOLE.experts if e.name != name))


def topics(rng, n_rows=600, n_classes=3, n_words=1500, length=30):
    """Word counts: each class favours a share of the words."""
    y = np.arange(n_rows) % n_classes
    chances = 1 + 5 * (np.arange(n_words) % (2 * n_classes) == np.arange(n_classes)[:, None])
    return rng.multinomial(length, (chances / chances.sum(axis=1, keepdims=True))[y]), y


def test_word_counts_need_the_priors_for_text(rng):
    plain = replace(WHOLE, experts=tuple(e._replace(text_prior=e.prior) for e in WHOLE.experts))
    whole, other = errors(*topics(rng), 2, plain)
    assert whole < 20 and whole < other - 2


def test_embeddings_need_the_smoothed_means(rng):
    y = np.arange(600) % 4
    X = unit_rows(rng.normal(size=(600, 200)) + 0.25 * rng.normal(size=(4, 200))[y])
    whole, other = errors(X, y, 2, without("smoothed means"))
    assert whole < 12 and whole < other - 2


def test_unequal_classes_need_the_predicted_sizes():
    X, y = make_blobs([900, 50], centers=[[0, 0, 0], [2, 2, 0]], random_state=0)
    whole, other = errors(X, y, 5, replace(WHOLE, size_strength=0))
    assert whole < other - 2


def test_one_label_needs_the_even_sizes(digit):
    whole, other = errors(digit.X[:3000], digit.y[:3000], 1, replace(WHOLE, equal_size_margin=9))
    assert whole < 6 and whole < other - 2


def test_even_sizes_are_not_forced_on_unequal_classes(digit):
    kept = np.flatnonzero((digit.y < 4) | (np.arange(len(digit.y)) % 5 == 0))[:1500]
    whole, other = errors(digit.X[kept], digit.y[kept], 1, replace(WHOLE, equal_size_margin=9))
    assert whole <= other


@pytest.mark.parametrize("decisive", ["text", "number"])
def test_the_labels_say_which_kind_of_column_counts(rng, decisive):
    y, other = np.arange(300) % 4, rng.integers(4, size=300)
    by_text, by_number = (y, other) if decisive == "text" else (other, y)
    shops = np.array(["greenmart", "lampland", "fuelstop", "bookhouse"])[by_text]
    frame = pd.DataFrame(rng.normal(size=(300, 6)) + 4 * np.eye(6)[by_number]).add_prefix("x")
    frame["payee"] = [f"{shop} card {rng.integers(10**4)} thanks" for shop in shops]
    model = LSGCClassifier(random_state=0).fit(frame[:250], some(y[:250], 8))
    assert np.mean(model.transduction_ == y[:250]) > 0.93
    assert model.score(frame[250:], y[250:]) > 0.9


def test_chinese_words_of_two_characters_are_found(rng):
    goods = np.array([["香蕉", "西瓜", "草莓"], ["锤子", "卷尺", "扳手"]])
    y, adjectives = np.arange(150) % 2, ["高级", "特价", "进口", "新款", "精品", "优质", "散装"]
    texts = [rng.choice(adjectives) + rng.choice(goods[k]) + rng.choice(list("大中小")) for k in y]
    model = LSGCClassifier(random_state=0).fit(texts, some(y, 15))
    assert np.mean(model.transduction_ == y) > 0.95


def test_names_are_evidence_under_a_model_and_are_never_validated(rng, monkeypatch):
    names = ["cat", "dog", "eel"]

    def embed(texts, *_, **__):
        means = np.array([[name in text for name in names] * 20 for text in texts], np.float32)
        return means + rng.normal(0, 0.3, means.shape).astype("f4"), np.zeros(len(texts), bool)

    monkeypatch.setattr(pretrained, "embed", embed)
    truth = np.array(names * 30, object)
    texts = [f"this is {name} number {row}" for row, name in enumerate(truth)]
    model = LSGCClassifier(random_state=0, classes=names, embed="model").fit(texts, None)
    assert (model.transduction_ == truth).all() and model.n_validated_ == 0
    assert model.relabel(np.where(np.arange(90) < 2, truth, None)).n_validated_ == 2
    assert list(model.classes_) == names and model.labelled_.sum() == 2
    with pytest.raises(ValueError, match="'fox' is not among the classes"):
        model.relabel(["fox"] + [None] * 89)
