"""The classifier on banking77's test file: from names, and beside columns of noise."""

import numpy as np
import pandas as pd

from benchmarks.common import DATA_DIR, MINILM, Measurements
from lsgc_cli import LSGCClassifier
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.protocols.splits import draw_per_class

_SEEDS = 3


def _error(model: LSGCClassifier, names: Array, y: Array, per_class: int) -> float:
    """In percent."""
    found = []
    for seed in range(_SEEDS if per_class else 1):
        given = np.isin(np.arange(len(y)), draw_per_class(y, per_class, seed))
        guesses = model.relabel(np.where(given, names[y], None)).transduction_
        found.append(np.mean((guesses != names[y])[~given]))
    return 100 * float(np.mean(found))


def errors(threads: int) -> Measurements:
    data = DatasetSpec(name="banking77", part="test").load(DATA_DIR)
    texts, names = data.frame, np.array(data.classes, object)
    model = LSGCClassifier(random_state=0, classes=list(names), embed=MINILM).prepare(texts)
    for count in (0, 1):
        yield {
            "case": "names, MiniLM",
            "labels": count,
            "error": _error(model, names, data.y, count),
        }
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(texts), 6))).add_prefix("x")
    table = DatasetSpec(name="banknote").load(DATA_DIR)
    notes = pd.DataFrame(table.X).add_prefix("x")
    chatter = texts.sample(len(notes), random_state=0).reset_index(drop=True)
    cases = {
        "text": (texts, data.y),
        "text and noise": (texts.join(noise), data.y),
        "banknote": (notes, table.y),
        "banknote and text": (notes.join(chatter), table.y),
    }
    for case, (frame, y) in cases.items():
        model = LSGCClassifier(random_state=0).prepare(frame)
        for count in (1, 5):
            yield {"case": case, "labels": count, "error": _error(model, names, y, count)}
