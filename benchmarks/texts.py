"""Measures the classifier on banking77's test file: from class names, and beside other columns."""

import numpy as np
import pandas as pd

from benchmarks.common import DATA_DIR, MINILM, Measurements
from lsgc_cli import LSGCClassifier
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.protocols.splits import draw_per_class

_SEEDS = 3


def _error(model: LSGCClassifier, names: Array, y: Array, per_class: int) -> float:
    """Return a prepared model's mean error in percent, with `per_class` labels of each class.

    The labels are `names[y]`. Without labels, every seed would give the same, so only one is run.
    """
    by_seed = []
    for seed in range(_SEEDS if per_class else 1):
        is_given = np.isin(np.arange(len(y)), draw_per_class(y, per_class, seed))
        guesses = model.relabel(np.where(is_given, names[y], None)).transduction_
        by_seed.append(np.mean((guesses != names[y])[~is_given]))
    return 100 * float(np.mean(by_seed))


def errors(threads: int) -> Measurements:
    """Yield the error in percent from class names, and with and without irrelevant columns.

    The irrelevant columns are noise beside banking77's text, and random texts beside banknote.
    """
    data = DatasetSpec(name="banking77", part="test").load(DATA_DIR)
    texts = data.frame
    names = np.array(data.classes, object)
    model = LSGCClassifier(random_state=0, classes=list(names), embed=MINILM).prepare(texts)
    for count in (0, 1):
        yield {
            "case": "names, MiniLM",
            "labels": count,
            "error": _error(model, names, data.y, count),
        }
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(texts), 6))).add_prefix("x")
    banknote = DatasetSpec(name="banknote").load(DATA_DIR)
    measurements = pd.DataFrame(banknote.X).add_prefix("x")
    random_texts = texts.sample(len(measurements), random_state=0).reset_index(drop=True)
    cases = {
        "text": (texts, data.y),
        "text and noise": (texts.join(noise), data.y),
        "banknote": (measurements, banknote.y),
        "banknote and text": (measurements.join(random_texts), banknote.y),
    }
    for case, (frame, y) in cases.items():
        model = LSGCClassifier(random_state=0).prepare(frame)
        for count in (1, 5):
            yield {"case": case, "labels": count, "error": _error(model, names, y, count)}
