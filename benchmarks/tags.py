"""`LSGCTagger` beside one-against-rest logistic regression: F1, parts, suggestions and audits."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.io.arff import loadarff
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, minmax_scale

from benchmarks.common import DATA_DIR, MINILM, Measurements, timed
from lsgc_cli import LSGCClassifier, LSGCTagger
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.labelling.audit.intervals import TagCounts, audit_tags
from lsgc_cli.labelling.suggestion.suggester import Suggester, tag_uncertainty
from lsgc_cli.labelling.tags import kernels as tag_kernels
from lsgc_cli.labelling.tags import scores as tag_scores

_SEEDS, _BUDGETS = 20, (50, 100, 200)
_MADE_FROM = ("digit", "isolet", "coil20", "letter", "satimage")
_MADE_ROWS, _MADE_TAGS = 2000, 12
DEVELOPED_ON = ("hotels, MiniLM", "hotels", *_MADE_FROM, "digit, overlaid")
HELD_OUT = ("banking, MiniLM", "banking", "emotions")
_PEER_CS = (0.1, 1, 10, 100)
_AUDITS = 1000


class Tagged(NamedTuple):
    X: Any
    truth: Array
    embed: str | None = None
    names: Array | None = None

    def prepared(self, seed: int = 0) -> LSGCTagger:
        return LSGCTagger(self.embed, random_state=seed).prepare(self.X)


@cache
def load(name: str) -> Tagged:
    source, _, variant = name.partition(", ")
    if source in ("hotels", "banking"):
        files = (DATA_DIR / "nlupp" / source / f"fold{number}.json" for number in range(20))
        records = [record for file in files for record in json.loads(file.read_bytes())]
        texts, binarizer = [each["text"] for each in records], MultiLabelBinarizer()
        truth = binarizer.fit_transform(each.get("intents", []) for each in records)
        return Tagged(texts, truth > 0, MINILM if variant else None, binarizer.classes_)
    if source == "emotions":
        table = pd.DataFrame(loadarff(DATA_DIR / "emotions/emotions.arff")[0]).astype(float)
        return Tagged(table.to_numpy()[:, :-6], table.to_numpy()[:, -6:] > 0)
    return _made_from_classes(source, is_overlaid=bool(variant))


def _made_from_classes(name: str, is_overlaid: bool, n_tags: int = _MADE_TAGS) -> Tagged:
    """Each class gets a random quarter of the tags. Or rows are overlaid, and have both classes."""
    data, rng = DatasetSpec(name=name).load(DATA_DIR), np.random.default_rng(1)
    rows = rng.permutation(len(data.y))[:_MADE_ROWS]
    X, y = data.X[rows], data.y[rows]
    if is_overlaid:
        others, one_hot = rng.permutation(len(y)), np.eye(y.max() + 1, dtype=bool)
        return Tagged(X / 2 + X[others] / 2, one_hot[y] | one_hot[y[others]])
    tags_of_class = rng.random((y.max() + 1, n_tags)) < 0.25
    return Tagged(X, tags_of_class[:, tags_of_class.any(axis=0)][y])


def _draw(n_rows: int, count: int, seed: int) -> Array:
    return np.random.default_rng([seed, count]).permutation(n_rows) < count


def _guess(model: LSGCTagger, truth: Array, labelled: Array) -> Array:
    """The model is told only of the tags that some labelled row has."""
    seen, guesses = truth[labelled].any(axis=0), np.zeros_like(truth)
    model.relabel(np.where(labelled[:, None], truth[:, seen], -1))
    guesses[:, seen] = model.transduction_
    return guesses


def _f1(truth: Array, guesses: Array) -> tuple[float, float]:
    """Micro and macro, in percent. A tag that no labelled row has counts like any other."""
    micro, macro = (
        100 * f1_score(truth, guesses, average=average, zero_division=0)
        for average in ("micro", "macro")
    )
    return micro, macro


def _peer_f1(X: Array, truth: Array, count: int) -> tuple[float, float]:
    """Mean micro and macro F1 with the C that does best on the tested rows, which favours it."""

    def f1(C: float, seed: int) -> tuple[float, float]:
        labelled = _draw(len(truth), count, seed)
        peer = LogisticRegression(C=C, class_weight="balanced", solver="liblinear")
        with warnings.catch_warnings(action="ignore"):  # Of tags that no labelled row has.
            model = OneVsRestClassifier(peer).fit(X[labelled], truth[labelled])
        return _f1(truth[~labelled], model.predict(X[~labelled]) > 0)

    return max(tuple(np.mean([f1(C, seed) for seed in range(_SEEDS)], 0)) for C in _PEER_CS)


def accuracy(threads: int) -> Measurements:
    """F1 on the rows without a label, and the true and the estimated share of wrong sets."""
    for name in (*DEVELOPED_ON, *HELD_OUT):
        data = load(name)
        model, truth = data.prepared(), data.truth
        # For text, the peer does better on our features than on tf-idf itself.
        X = model.space_.rows.raw if model.encoder_ else minmax_scale(data.X.astype(float))
        for count in _BUDGETS:
            found = []
            for seed in range(_SEEDS):
                tested = ~_draw(len(truth), count, seed)
                guesses = _guess(model, truth, ~tested)[tested]
                error = (guesses != truth[tested]).any(axis=1).mean()
                found.append(
                    [*_f1(truth[tested], guesses), 100 * error, 100 * model.estimated_error_]
                )
            keys = ("micro", "macro", "error", "estimated", "peer_micro", "peer_macro")
            figures = [*np.mean(found, axis=0), *_peer_f1(X, truth, count)]
            about = {"dataset": name, "held_out": name in HELD_OUT, "labels": count}
            yield about | dict(zip(keys, figures, strict=True))


def with_names(threads: int) -> Measurements:
    """F1 on the same draws, if the tags' names are given as `classes` and so are evidence."""
    for name in ("hotels, MiniLM", "banking, MiniLM"):
        data = load(name)
        model, truth = data.prepared().set_params(classes=data.names), data.truth
        for count in (0, *_BUDGETS):
            found = []
            for seed in range(_SEEDS if count else 1):
                tested = ~_draw(len(truth), count, seed)
                model.relabel(np.where(tested[:, None], -1, truth))
                found.append(_f1(truth[tested], model.transduction_[tested]))
            micro, macro = np.mean(found, axis=0)
            yield {"dataset": name, "labels": count, "micro": micro, "macro": macro}


def _variants() -> Iterator[tuple[str, list[Any]]]:
    """Each variant's name, and the patches that make it."""
    yield "all", []
    for kind in tag_kernels.PRIORS:
        yield f"without the {kind} kernel", [patch.dict(tag_kernels.PRIORS, {kind: 1e-9})]

    def prior_weights(grams: Any, kinds: list[str], targets: Array) -> tuple[Array, float]:
        return tag_kernels.weigh(grams, kinds, np.zeros_like(targets))

    yield "with fixed weights", [patch.object(tag_scores, "weigh", prior_weights)]
    yield "without standardised scores", [patch.object(tag_scores, "_LEAST_SPREAD", 1e9)]


def ablation(threads: int) -> Measurements:
    """Mean micro F1 on the development sets, with each part switched off."""
    models = {name: load(name).prepared() for name in DEVELOPED_ON}

    def micro_f1(name: str, count: int, seed: int) -> float:
        truth = load(name).truth
        tested = ~_draw(len(truth), count, seed)
        return _f1(truth[tested], _guess(models[name], truth, ~tested)[tested])[0]

    draws = [(count, seed) for count in _BUDGETS for seed in range(5)]
    for variant, patches in _variants():
        with ExitStack() as stack:
            for each in patches:
                stack.enter_context(each)
            means = {name: np.mean([micro_f1(name, *draw) for draw in draws]) for name in models}
        yield {"variant": variant} | means


def suggestions(threads: int) -> Measurements:
    """F1 after 100 labels, in five rounds, on a third of the rows that may not be asked about."""
    for name in ("hotels, MiniLM", "hotels", "isolet", "digit, overlaid", *HELD_OUT):
        data, found = load(name), []
        model, truth = data.prepared(), data.truth
        for seed in range(10):
            places = np.random.default_rng(seed).permutation(len(truth))
            tested, labelled = places >= 2 * len(truth) / 3, np.zeros(len(truth), bool)
            suggester, uncertainty = Suggester(model.space_, seed), np.ones(len(truth))
            for _ in range(5):
                labelled[suggester.choose(20, labelled, uncertainty, among=~tested)] = True
                suggested, uncertainty = _guess(model, truth, labelled), tag_uncertainty(model)
            random = _guess(model, truth, places < 100)
            found.append(np.ravel([_f1(truth[tested], g[tested]) for g in (suggested, random)]))
        keys = ("micro", "macro", "random_micro", "random_macro")
        gains = np.array(found)[:, 0] - np.array(found)[:, 2]
        row = {"dataset": name} | dict(zip(keys, np.mean(found, axis=0), strict=True))
        yield row | {"gain_standard_error": gains.std(ddof=1) / np.sqrt(len(gains))}


def audits(threads: int) -> Measurements:
    """How often the 95% intervals hold, in percent, for guesses that were made from 100 labels.

    An interval from 0 to 1, which no checked row informs, always holds, and so is left out.
    """
    for name in ("hotels, MiniLM", "digit", "emotions"):
        data = load(name)
        blank = ~_draw(len(data.truth), 100, 0)
        guesses, truth = _guess(data.prepared(), data.truth, ~blank)[blank], data.truth[blank]
        exact = _exact_figures(guesses, truth)
        guessed, true = ([{*map(str, np.flatnonzero(row))} for row in Y] for Y in (guesses, truth))
        counts = TagCounts(len(guessed), Counter(tag for tags in guessed for tag in tags))
        for size in (50, 100, 300):
            rng, tables = np.random.default_rng(size), []
            for _ in range(_AUDITS):
                rows = rng.choice(len(truth), size, replace=False)
                sample = [guessed[row] for row in rows], [true[row] for row in rows]
                tables.append(audit_tags(*sample, counts, TagCounts(0, Counter()), per_class=True))
            lines = pd.concat(tables).fillna({"class": ""}).dropna(subset="low")
            lines = lines[(lines["low"] > 0) | (lines["high"] < 1)]
            figure = np.array(
                [exact[key] for key in lines[["quantity", "class"]].itertuples(False)]
            )
            lines["holds"] = (lines["low"] - 1e-9 <= figure) & (figure <= lines["high"] + 1e-9)
            coverage = 100 * lines.groupby(["quantity", "class"])["holds"].mean()
            for quantity, each in coverage.groupby("quantity"):
                about = {"dataset": name, "checks": size, "quantity": quantity}
                yield about | {"coverage": each.mean(), "least_coverage": each.min()}


def _exact_figures(guesses: Array, truth: Array) -> dict[tuple[str, str], float]:
    hits = (guesses & truth).sum(axis=0)
    rates = {
        "share": truth.mean(axis=0),
        "recall": hits / truth.sum(axis=0).clip(1),
        "precision": hits / guesses.sum(axis=0).clip(1),
    }
    figures = {(name, str(tag)): r for name, each in rates.items() for tag, r in enumerate(each)}
    return figures | {("error", ""): (guesses != truth).any(axis=1).mean()}


def times(threads: int) -> Measurements:
    """Seconds for 50 tags, and for the classifier on the same rows with the first tag as a class.

    `relabel` is what the page waits for after an answer. `fit` also makes the features and graph.
    """
    data = DatasetSpec(name="mnist").load(DATA_DIR)
    tags_of_digit = np.random.default_rng(0).random((10, 50)) < 0.3
    cases = {
        "banking": load("banking"),
        "digit": _made_from_classes("digit", is_overlaid=False, n_tags=50),
        "mnist": Tagged(data.X, tags_of_digit[data.y]),
    }
    for name, (X, truth, *_) in cases.items():
        for count in (100, 1000):
            labelled = _draw(len(truth), count, 0)
            tags = np.where(labelled[:, None], truth, -1)
            classes = np.where(labelled, truth.argmax(axis=1), -1)
            row = {"dataset": name, "tags": truth.shape[1], "labels": count}
            tagger, classifier = LSGCTagger(random_state=0), LSGCClassifier(random_state=0)
            ours, theirs = timed(tagger.fit, X, tags)[0], timed(classifier.fit, X, classes)[0]
            yield row | {"work": "fit", "seconds": ours, "classifier_seconds": theirs}
            ours, theirs = timed(tagger.relabel, tags)[0], timed(classifier.relabel, classes)[0]
            yield row | {"work": "relabel", "seconds": ours, "classifier_seconds": theirs}
