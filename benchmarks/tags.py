"""`LSGCTagger` compared with logistic regression, and its ablation, suggestions and audits."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from itertools import product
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
from lsgc_cli.labelling.suggestion.suggester import Suggester
from lsgc_cli.labelling.suggestion.uncertainty import tag_uncertainty
from lsgc_cli.labelling.tags import kernels as tag_kernels
from lsgc_cli.labelling.tags import scores as tag_scores

_N_SEEDS = 20
"""The number of draws of labels over which F1 is averaged."""
_LABEL_COUNTS = (50, 100, 200)
"""The numbers of random labelled rows that are tried."""
_CLASS_DATASETS = ("digit", "isolet", "coil20", "letter", "satimage")
"""The datasets of classes from which sets of tags are made."""
_MADE_ROWS = 2000
"""The greatest number of rows in a set that is made from classes."""
_MADE_TAGS = 12
"""The number of tags that are dealt out to the classes of such a set."""
DEVELOPED_ON = ("hotels, MiniLM", "hotels", *_CLASS_DATASETS, "digit, overlaid")
"""The sets on which the tagger was developed. A name may have a variant after a comma."""
HELD_OUT = ("banking, MiniLM", "banking", "emotions")
"""The sets that played no part in its development."""
_PEER_CS = (0.1, 1, 10, 100)
"""The values that are tried for C, the inverse regularisation of logistic regression."""
_N_AUDITS = 1000
"""The number of audits that are simulated for each dataset and sample size."""


class _TaggedData(NamedTuple):
    """A dataset with tags."""

    X: Any
    truth: Array
    """A boolean array of shape (rows, tags)."""
    embed: str | None = None
    """The pretrained model that the tagger is to use."""
    names: Array | None = None
    """The tags' names, if they have any."""

    def prepared_tagger(self) -> LSGCTagger:
        """Return a tagger that has learnt the features and the graph, but no labels yet."""
        return LSGCTagger(self.embed, random_state=0).prepare(self.X)


def accuracy(threads: int) -> Measurements:
    """Yield F1 on the rows without a label, and the true and the estimated share of wrong sets."""
    for name in (*DEVELOPED_ON, *HELD_OUT):
        data = _load(name)
        model, truth = data.prepared_tagger(), data.truth
        # For text, the peer does better on our features than on tf-idf itself.
        is_text = model.encoder_ is not None
        peer_X = model.space_.rows.raw if is_text else minmax_scale(data.X.astype(float))
        for n_labels in _LABEL_COUNTS:
            trials = []
            for seed in range(_N_SEEDS):
                labelled = _draw_labelled(len(truth), n_labels, seed)
                guesses = _guess(model, truth, labelled)[~labelled]
                error = (guesses != truth[~labelled]).any(axis=1).mean()
                micro, macro = _f1(truth[~labelled], guesses)
                trials.append([micro, macro, 100 * error, 100 * model.estimated_error_])
            keys = ("micro", "macro", "error", "estimated", "peer_micro", "peer_macro")
            figures = [*np.mean(trials, axis=0), *_peer_f1(peer_X, truth, n_labels)]
            about = {"dataset": name, "held_out": name in HELD_OUT, "labels": n_labels}
            yield about | dict(zip(keys, figures, strict=True))


def _peer_f1(X: Array, truth: Array, n_labels: int) -> tuple[float, float]:
    """Return the mean micro and macro F1 of logistic regression on each tag.

    It gets the C with the best micro F1 on the tested rows, which favours it.
    """

    def f1(C: float, seed: int) -> tuple[float, float]:
        labelled = _draw_labelled(len(truth), n_labels, seed)
        peer = LogisticRegression(C=C, class_weight="balanced", solver="liblinear")
        with warnings.catch_warnings(action="ignore"):  # It warns of tags that no label has.
            model = OneVsRestClassifier(peer).fit(X[labelled], truth[labelled])
        return _f1(truth[~labelled], model.predict(X[~labelled]) > 0)

    def mean_f1(C: float) -> tuple[float, float]:
        micro, macro = np.mean([f1(C, seed) for seed in range(_N_SEEDS)], axis=0)
        return micro, macro

    return max(mean_f1(C) for C in _PEER_CS)


def with_names(threads: int) -> Measurements:
    """Yield F1 on the draws of `accuracy`, and without labels, if the tags' names are evidence."""
    for name in ("hotels, MiniLM", "banking, MiniLM"):
        data = _load(name)
        model, truth = data.prepared_tagger().set_params(classes=data.names), data.truth
        for n_labels in (0, *_LABEL_COUNTS):
            trials = []
            for seed in range(_N_SEEDS if n_labels > 0 else 1):
                labelled = _draw_labelled(len(truth), n_labels, seed)
                model.relabel(np.where(labelled[:, None], truth, -1))
                trials.append(_f1(truth[~labelled], model.transduction_[~labelled]))
            micro, macro = np.mean(trials, axis=0)
            yield {"dataset": name, "labels": n_labels, "micro": micro, "macro": macro}


def ablation(threads: int) -> Measurements:
    """Yield the mean micro F1 on each development set, with each part of the model switched off."""
    models = {name: _load(name).prepared_tagger() for name in DEVELOPED_ON}

    def mean_micro_f1(name: str) -> float:
        truth = _load(name).truth
        micro_scores = []
        for n_labels, seed in product(_LABEL_COUNTS, range(5)):
            labelled = _draw_labelled(len(truth), n_labels, seed)
            guesses = _guess(models[name], truth, labelled)
            micro_scores.append(_f1(truth[~labelled], guesses[~labelled])[0])
        return np.mean(micro_scores)

    for variant, patched in _variants():
        with patched:
            means = {name: mean_micro_f1(name) for name in models}
        yield {"variant": variant} | means


def _variants() -> Iterator[tuple[str, AbstractContextManager[Any]]]:
    """Yield the name of each variant of the model, and the patch that makes it."""
    yield "all", nullcontext()
    for kind in tag_kernels.PRIOR_WEIGHTS:
        yield f"without the {kind} kernel", patch.dict(tag_kernels.PRIOR_WEIGHTS, {kind: 1e-9})

    def prior_weights(grams: Any, kinds: list[str], targets: Array) -> tuple[Array, float]:
        """Return the prior weights, which constant targets leave as they are."""
        return tag_kernels.fit_weights(grams, kinds, np.zeros_like(targets))

    yield "with fixed weights", patch.object(tag_scores, "fit_weights", prior_weights)
    yield "without standardised scores", patch.object(tag_scores, "_DEVIATION_OFFSET", 1e9)


def suggestions(threads: int) -> Measurements:
    """Yield F1 after 100 suggested labels and after 100 random ones."""
    for name in ("hotels, MiniLM", "hotels", "isolet", "digit, overlaid", *HELD_OUT):
        data = _load(name)
        model = data.prepared_tagger()
        trials = np.array([_suggested_and_random_f1(model, data.truth, seed) for seed in range(10)])
        keys = ("micro", "macro", "random_micro", "random_macro")
        means = dict(zip(keys, trials.mean(axis=0), strict=True))
        micro_gains = trials[:, 0] - trials[:, 2]
        standard_error = micro_gains.std(ddof=1) / np.sqrt(len(micro_gains))
        yield {"dataset": name} | means | {"gain_standard_error": standard_error}


def _suggested_and_random_f1(model: LSGCTagger, truth: Array, seed: int) -> list[float]:
    """Return micro and macro F1 after five rounds of 20 suggestions, and after 100 random labels.

    They are measured on a third of the rows, which may not be labelled.
    """
    ranks = np.random.default_rng(seed).permutation(len(truth))
    tested = ranks >= 2 * len(truth) / 3
    suggester = Suggester(model.space_, seed)
    labelled = np.zeros(len(truth), bool)
    uncertainty = np.ones(len(truth))
    for _ in range(5):
        labelled[suggester.choose(20, labelled, uncertainty, among=~tested)] = True
        from_suggested = _guess(model, truth, labelled)
        uncertainty = tag_uncertainty(model)
    from_random = _guess(model, truth, ranks < 100)
    return [*_f1(truth[tested], from_suggested[tested]), *_f1(truth[tested], from_random[tested])]


def audits(threads: int) -> Measurements:
    """Yield the coverage in percent of the 95% intervals, for guesses made from 100 labels."""
    for name in ("hotels, MiniLM", "digit", "emotions"):
        data = _load(name)
        labelled = _draw_labelled(len(data.truth), 100, 0)
        guesses = _guess(data.prepared_tagger(), data.truth, labelled)[~labelled]
        truth = data.truth[~labelled]
        for size in (50, 100, 300):
            for quantity, by_tag in _audit_coverage(guesses, truth, size).groupby("quantity"):
                about = {"dataset": name, "checks": size, "quantity": quantity}
                yield about | {"coverage": by_tag.mean(), "least_coverage": by_tag.min()}


def _audit_coverage(guesses: Array, truth: Array, size: int) -> pd.Series:
    """Simulate audits of `size` rows, and return the coverage in percent by quantity and tag.

    An interval from 0 to 1, which no checked row informs, always holds, and so is left out.
    """
    guessed_sets, true_sets = _as_sets(guesses), _as_sets(truth)
    all_guesses = TagCounts(len(guesses), Counter(tag for tags in guessed_sets for tag in tags))
    none_given = TagCounts(0, Counter())
    rng = np.random.default_rng(size)
    tables = []
    for _ in range(_N_AUDITS):
        rows = rng.choice(len(truth), size, replace=False)
        checked = [guessed_sets[row] for row in rows]
        answers = [true_sets[row] for row in rows]
        tables.append(audit_tags(checked, answers, all_guesses, none_given, per_class=True))

    figures = pd.concat(tables).fillna({"class": ""}).dropna(subset="low")
    figures = figures[(figures["low"] > 0) | (figures["high"] < 1)]
    true_figures = _true_figures(guesses, truth)
    keys = zip(figures["quantity"], figures["class"], strict=True)
    true = np.array([true_figures[key] for key in keys])
    figures["holds"] = (figures["low"] - 1e-9 <= true) & (true <= figures["high"] + 1e-9)
    return 100 * figures.groupby(["quantity", "class"])["holds"].mean()


def _as_sets(indicators: Array) -> list[set[str]]:
    """Return each row's set of tags, where a tag is named by the number of its column."""
    return [{str(tag) for tag in np.flatnonzero(row)} for row in indicators]


def _true_figures(guesses: Array, truth: Array) -> dict[tuple[str, str], float]:
    """Return the true value of each figure that an audit estimates, by quantity and tag."""
    n_right = (guesses & truth).sum(axis=0)
    rates = {
        "share": truth.mean(axis=0),
        "recall": n_right / truth.sum(axis=0).clip(1),
        "precision": n_right / guesses.sum(axis=0).clip(1),
    }
    figures = {("error", ""): (guesses != truth).any(axis=1).mean()}
    for quantity, by_tag in rates.items():
        for tag, rate in enumerate(by_tag):
            figures[quantity, str(tag)] = rate
    return figures


def times(threads: int) -> Measurements:
    """Yield the seconds for about 50 tags, and the classifier's with each row's first tag as class.

    `relabel` is what the page waits for after an answer. `fit` also makes the features and graph.
    """
    mnist = DatasetSpec(name="mnist").load(DATA_DIR)
    tags_of_digit = np.random.default_rng(0).random((10, 50)) < 0.3
    cases = {
        "banking": _load("banking"),
        "digit": _made_from_classes("digit", is_overlaid=False, n_tags=50),
        "mnist": _TaggedData(mnist.X, tags_of_digit[mnist.y]),
    }
    for name, data in cases.items():
        for n_labels in (100, 1000):
            labelled = _draw_labelled(len(data.truth), n_labels, 0)
            tags = np.where(labelled[:, None], data.truth, -1)
            classes = np.where(labelled, data.truth.argmax(axis=1), -1)
            tagger = LSGCTagger(random_state=0)
            classifier = LSGCClassifier(random_state=0)
            about = {"dataset": name, "tags": data.truth.shape[1], "labels": n_labels}
            yield about | {
                "work": "fit",
                "seconds": timed(tagger.fit, data.X, tags)[0],
                "classifier_seconds": timed(classifier.fit, data.X, classes)[0],
            }
            yield about | {
                "work": "relabel",
                "seconds": timed(tagger.relabel, tags)[0],
                "classifier_seconds": timed(classifier.relabel, classes)[0],
            }


@cache
def _load(name: str) -> _TaggedData:
    """Return one of the sets in `DEVELOPED_ON` and `HELD_OUT`."""
    source, _, variant = name.partition(", ")
    if source in ("hotels", "banking"):
        return _load_nlupp(source, MINILM if variant else None)
    if source == "emotions":
        records, _ = loadarff(DATA_DIR / "emotions/emotions.arff")
        values = pd.DataFrame(records).astype(float).to_numpy()
        return _TaggedData(values[:, :-6], values[:, -6:] > 0)  # The last six columns are tags.
    return _made_from_classes(source, is_overlaid=bool(variant))


def _load_nlupp(domain: str, embed: str | None) -> _TaggedData:
    """Return the texts of all 20 folds of one domain of NLU++, with their intents as tags."""
    records = []
    for fold in range(20):
        records += json.loads((DATA_DIR / "nlupp" / domain / f"fold{fold}.json").read_bytes())
    texts = [record["text"] for record in records]
    binarizer = MultiLabelBinarizer()
    truth = binarizer.fit_transform(record.get("intents", []) for record in records)
    return _TaggedData(texts, truth > 0, embed, binarizer.classes_)


def _made_from_classes(name: str, is_overlaid: bool, n_tags: int = _MADE_TAGS) -> _TaggedData:
    """Make a set with tags from a dataset of classes, by giving each class a quarter of the tags.

    With `is_overlaid`, each row is instead the mean of two rows, and their classes are its tags.
    """
    data = DatasetSpec(name=name).load(DATA_DIR)
    rng = np.random.default_rng(1)
    rows = rng.permutation(len(data.y))[:_MADE_ROWS]
    X, y = data.X[rows], data.y[rows]
    if is_overlaid:
        partners = rng.permutation(len(y))
        one_hot = np.eye(y.max() + 1, dtype=bool)
        return _TaggedData(X / 2 + X[partners] / 2, one_hot[y] | one_hot[y[partners]])
    tags_of_class = rng.random((y.max() + 1, n_tags)) < 0.25
    is_used = tags_of_class.any(axis=0)
    return _TaggedData(X, tags_of_class[:, is_used][y])


def _draw_labelled(n_rows: int, n_labels: int, seed: int) -> Array:
    """Return a mask of `n_labels` random rows."""
    return np.random.default_rng([seed, n_labels]).permutation(n_rows) < n_labels


def _guess(model: LSGCTagger, truth: Array, labelled: Array) -> Array:
    """Fit the model to the `labelled` rows, and return every row's tags in the shape of `truth`.

    The model is told only of the tags that some labelled row has.
    """
    is_seen = truth[labelled].any(axis=0)
    model.relabel(np.where(labelled[:, None], truth[:, is_seen], -1))
    guesses = np.zeros_like(truth)
    guesses[:, is_seen] = model.transduction_
    return guesses


def _f1(truth: Array, guesses: Array) -> tuple[float, float]:
    """Return micro and macro F1 in percent. A tag that no label has counts like any other."""
    micro = f1_score(truth, guesses, average="micro", zero_division=0)
    macro = f1_score(truth, guesses, average="macro", zero_division=0)
    return 100 * micro, 100 * macro
