"""Measures the classifier's confidence in what it cannot know: stock answers and unseen classes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.common import DATA_DIR, MINILM, Measurements
from lsgc_cli import LSGCClassifier
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.labelling.classes.unseen import far_share_threshold
from lsgc_cli.protocols.splits import draw_per_class

DATASETS = ("digit", "coil20", "isolet", "banking77", "satimage", "glass", "seeds", "penguins")
STOCK_ANSWERS = ("Don't know", "No comment", "nothing", "Thanks!", "see above")
_SEEDS = range(3000, 3005)
"""These differ from the seeds on which the classifier's constants were chosen."""
_MAX_ROWS = 3000
"""The most rows that are drawn from a dataset."""
_LABELS_PER_CLASS = 10
"""The mean number of labels of a class that may have labels. The labelled rows are random."""
_N_INTENTS = 20
"""The number of banking77's classes that each seed draws. All 77 would take too long."""
_UNSEEN_SHARE = 0.25
"""The share of the classes that get no label."""
_NEW_SHARE = 0.25
"""The share of the rows that stand for a new month."""
_SURVEY_INTENTS = 5
"""The number of banking77's classes that stand beside a stock answer."""
_SURVEY_LABELS = 5
"""The number of labels of each of those classes."""


def confidence(threads: int) -> Measurements:
    """Yield a row for each case and dataset, with means over the seeds in percent.

    `over_90` and `over_99` are the shares of the rows that cannot be known whose confidence is over
    0.9 and 0.99, and `confidence` is their mean. `true` and `estimated` are errors, and `miss` is
    the distance between them in one draw. A column that ends in `_plain` takes the probability of
    `predict_proba` for the confidence, which allows for no unseen class.
    """
    table = pd.DataFrame([*_stock_answers(), *_unseen_classes()])
    means = 100 * table.groupby(["case", "dataset"], sort=False).mean()
    yield from means.reset_index().to_dict("records")


def _stock_answers() -> Measurements:
    """Yield trials in which a fifth of the rows are copies of one answer, which has no label."""
    data = DatasetSpec(name="banking77", part="train").load(DATA_DIR)
    for seed in _SEEDS:
        rows, y = _some_classes(data.y, _SURVEY_INTENTS, np.random.default_rng(seed))
        texts = data.frame.iloc[rows, 0].tolist()
        n_copies = len(rows) // 4
        given = np.append(_keep_labels(y, draw_per_class(y, _SURVEY_LABELS, seed)), [-1] * n_copies)
        for name, embed in {"tf-idf": None, "MiniLM": MINILM}.items():
            for answer in ("", *STOCK_ANSWERS):
                model = LSGCClassifier(random_state=seed, embed=embed)
                model.fit(texts + [answer] * n_copies, given)
                yield _confidence_figures(model.confidence_[len(y) :]) | {
                    "case": "stock answer" if answer else "empty text",
                    "dataset": f"banking77, {name}",
                    "true": np.mean((model.transduction_[: len(y)] != y)[given[: len(y)] < 0]),
                    "marked": np.mean(model.uninformative_[len(y) :]),
                    "others_marked": np.mean(model.uninformative_[: len(y)]),
                }


def _unseen_classes() -> Measurements:
    """Yield trials in which some classes have no label.

    Those classes are either among all rows, or only among the rows of a new month, which are then
    the only ones to be scored. A third case, in which every class may get labels, is the control.
    """
    for name in DATASETS:
        for seed, X, y in _subsets(name):
            rng = np.random.default_rng(seed)
            n_classes = y.max() + 1
            n_unseen = max(1, round(_UNSEEN_SHARE * n_classes))
            is_seen = ~np.isin(y, rng.choice(n_classes, n_unseen, replace=False))
            is_new = rng.random(len(y)) < _NEW_SHARE
            everything = np.ones(len(y), bool)
            # Each case has masks of the rows that are fitted, that may be labelled, and are scored.
            cases = {
                "all classes labelled": (everything, everything, everything),
                "unseen classes": (everything, is_seen, everything),
                "new month": (is_seen | is_new, is_seen & ~is_new, is_new),
            }
            for case, (fitted, may_label, scored) in cases.items():
                order = rng.permutation(np.flatnonzero(may_label))
                given = _keep_labels(y, order[: _LABELS_PER_CLASS * len(set(y[may_label]))])
                model = LSGCClassifier(random_state=seed).fit(X[fitted], given[fitted])
                model.estimate_for(scored[fitted])
                figures = _figures(model, y[fitted], (scored & (given < 0))[fitted])
                yield {"case": case, "dataset": name} | figures


def _subsets(name: str) -> Iterator[tuple[int, Array, Array]]:
    """Yield each seed, with a random subset of the dataset's rows and their classes."""
    is_text = name == "banking77"
    options = {"part": "train", "embed": MINILM} if is_text else {}
    data = DatasetSpec(name=name, **options).load(DATA_DIR)
    for seed in _SEEDS:
        rng = np.random.default_rng(seed)
        rows, y = _some_classes(data.y, _N_INTENTS if is_text else data.y.max() + 1, rng)
        kept = rng.permutation(len(rows))[:_MAX_ROWS]
        yield seed, data.X[rows[kept]], y[kept]


def _some_classes(y: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw `count` classes. Return the positions of their rows, and those rows' classes from 0."""
    rows = np.flatnonzero(np.isin(y, rng.choice(y.max() + 1, count, replace=False)))
    return rows, np.unique(y[rows], return_inverse=True)[1]


def _keep_labels(y: Array, rows: Array) -> Array:
    """Return y with -1 in all but these rows."""
    return np.where(np.isin(np.arange(len(y)), rows), y, -1)


def _figures(model: LSGCClassifier, y: Array, scored: Array) -> dict[str, float]:
    """Return the columns that `confidence` describes, for the rows in the mask `scored`."""
    true = np.mean((model.transduction_ != y)[scored])
    is_unseen = scored & ~np.isin(y, model.classes_)
    figures = {
        "true": true,
        "warned": float(model.far_[scored].mean() > far_share_threshold(model.walk_share_)),
    }
    plain = model.label_distributions_.max(axis=1)
    for suffix, confidences in {"": model.confidence_, "_plain": plain}.items():
        estimated = 1 - confidences[scored].mean()
        columns = {"estimated": estimated, "miss": abs(estimated - true)}
        if is_unseen.any():
            columns |= _confidence_figures(confidences[is_unseen])
        figures |= {key + suffix: value for key, value in columns.items()}
    return figures


def _confidence_figures(confidence: Array) -> dict[str, float]:
    return {
        "confidence": confidence.mean(),
        "over_90": np.mean(confidence > 0.9),
        "over_99": np.mean(confidence > 0.99),
    }
