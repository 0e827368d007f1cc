"""Embedding with pretrained models: its speed beside the libraries, and the cost of bfloat16."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from PIL import Image
from sentence_transformers import SentenceTransformer
from sklearn.datasets import load_sample_images
from sklearn.preprocessing import normalize
from transformers import AutoImageProcessor, AutoModel

from benchmarks.common import DATA_DIR, MINILM, Measurements, race
from lsgc_cli import LSGCClassifier
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.encoding import TableEncoder
from lsgc_cli.encoding.precision import bfloat16_features
from lsgc_cli.encoding.vector_cache import BFLOAT16_ENDING
from lsgc_cli.protocols.splits import draw_per_class

_DINOV2 = "facebook/dinov2-small"
"""The pretrained model that embeds the photographs."""
_SETTINGS = ("auto", "float32")
"""The values of LSGC_PRECISION."""
_ROUNDS = 2
"""The sides take turns this many times, and each one's best time counts. More take too long."""
_PEER_PICTURES_PER_BATCH = 16
"""The peer's batch size. transformers has no default, and its examples use 1, which is slower."""
_MIN_COSINE = 0.999
"""Our vectors agree with the peer's if each pair has at least this cosine."""
_SEEDS = 40
"""This many seeds give a standard error of about 0.05 points. bfloat16 may cost up to 0.2."""


class Vectors(NamedTuple):
    """One side's vectors, and the precision in which it computed them."""

    values: Array
    precision: str


@contextmanager
def _empty_cache(setting: str) -> Iterator[Path]:
    """Use an empty cache folder, which is yielded, and this value of LSGC_PRECISION."""
    with (
        TemporaryDirectory() as cache,
        patch.dict(os.environ, LSGC_CACHE_DIR=cache, LSGC_PRECISION=setting),
    ):
        yield Path(cache)


def _precision_in(cache: Path) -> str:
    """Return the precision that lsgc chose, which the names of the cached files show."""
    return "bfloat16" if any(cache.rglob(f"*{BFLOAT16_ENDING}")) else "float32"


def _ours(items: list[str], kind: str, setting: str) -> Vectors:
    """Embed items of the kind "text" or "image" with lsgc, starting from an empty cache."""
    encoder = TableEncoder(embed=MINILM if kind == "text" else _DINOV2, **{kind: ["item"]})
    with _empty_cache(setting) as cache:
        values = encoder.fit_transform(pd.DataFrame({"item": items}))
        return Vectors(values, _precision_in(cache))


def _sentence_transformers(texts: list[str]) -> Vectors:
    return Vectors(SentenceTransformer(MINILM).encode(texts), "float32")


def _transformers(paths: list[str]) -> Vectors:
    processor = AutoImageProcessor.from_pretrained(_DINOV2)
    model = AutoModel.from_pretrained(_DINOV2)
    found = []
    for start in range(0, len(paths), _PEER_PICTURES_PER_BATCH):
        pictures = [Image.open(path) for path in paths[start : start + _PEER_PICTURES_PER_BATCH]]
        with torch.no_grad():
            found.append(model(**processor(pictures, return_tensors="pt")).pooler_output.numpy())
    return Vectors(np.vstack(found), "float32")


def _write_photographs(folder: Path, count: int, size: tuple[int, int]) -> list[str]:
    """Write `count` different JPEG files, and return their paths.

    Each is a random crop of one of scikit-learn's two photographs, scaled to `size`, with noise.
    """
    rng = np.random.default_rng(0)
    originals = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    grain = rng.integers(0, 8, (size[1], size[0], 3), np.uint8)
    paths = []
    for number in range(count):
        # The originals have 640 × 427 pixels, and a crop has 500 × 375.
        left, top = rng.integers(0, 140), rng.integers(0, 52)
        crop = originals[number % 2].crop((left, top, left + 500, top + 375))
        pixels = np.asarray(crop.resize(size, Image.Resampling.BILINEAR)).clip(0, 247) + grain
        paths.append(str(folder / f"{size[0]}-{number}.jpg"))
        Image.fromarray(pixels).save(paths[-1], quality=90)
    return paths


def _compare(work: str, items: list[str], kind: str) -> Measurements:
    """Time the peer and each of our precision settings on the items, and compare the vectors."""
    peer = "sentence-transformers" if kind == "text" else "transformers"
    sides: dict[str, Callable[[list[str]], Vectors]] = {
        peer: _sentence_transformers if kind == "text" else _transformers,
        **{setting: partial(_ours, kind=kind, setting=setting) for setting in _SETTINGS},
    }
    for side in (peer, "auto"):
        sides[side](items[:2])  # Downloads and imports happen once, and are not timed.
    seconds = dict.fromkeys(sides, np.inf)
    found = {}
    for _ in range(_ROUNDS):
        for side, embed in sides.items():
            start = time.perf_counter()
            found[side] = embed(items)
            seconds[side] = min(seconds[side], time.perf_counter() - start)
    for setting in _SETTINGS:
        cosine = (found[setting].values * normalize(found[peer].values)).sum(axis=1).min()
        yield race(work, seconds[setting], peer, seconds[peer]) | {
            "items": len(items),
            "features": " ".join(bfloat16_features()) or "none",
            "setting": setting,
            "precision": found[setting].precision,
            "least_cosine": f"{cosine:.6f}",
            "agree": bool(cosine >= _MIN_COSINE),
        }


def beside_the_libraries(threads: int) -> Measurements:
    """Time MiniLM on texts and DINOv2 on photographs. Every time includes loading the model."""
    torch.set_num_threads(threads)
    rng = np.random.default_rng(0)
    sentences = DatasetSpec(name="banking77", part="test").load(DATA_DIR).frame.iloc[:, 0].unique()
    yield from _compare("short texts", rng.choice(sentences, 2000, replace=False).tolist(), "text")
    long_texts = [" ".join(rng.choice(sentences, rng.integers(6, 30))) for _ in range(150)]
    yield from _compare("long texts", long_texts, "text")
    with TemporaryDirectory() as folder:
        small = _write_photographs(Path(folder), 64, (500, 375))
        yield from _compare("photographs of 500 by 375", small, "image")
        large = _write_photographs(Path(folder), 64, (4000, 3000))
        yield from _compare("photographs of 4000 by 3000", large, "image")


def error_by_precision(threads: int) -> Measurements:
    """Measure how much bfloat16 changes the classifier's error, in percentage points.

    The data is banking77's test file, with 5 labels per class. The comparison is paired: a seed
    fixes the labelled rows and the classifier's own draws for both precisions.
    """
    torch.set_num_threads(threads)
    data = DatasetSpec(name="banking77", part="test").load(DATA_DIR)
    errors, precisions = {}, {}
    for setting in _SETTINGS:
        with _empty_cache(setting) as cache:
            errors[setting] = np.array([_error(data.frame, data.y, seed) for seed in range(_SEEDS)])
            precisions[setting] = _precision_in(cache)
    changes = errors["auto"] - errors["float32"]
    yield {
        "precision": precisions["auto"],
        "seeds": _SEEDS,
        "error": errors["auto"].mean(),
        "float32_error": errors["float32"].mean(),
        "change": changes.mean(),
        "standard_error": changes.std(ddof=1) / np.sqrt(_SEEDS),
    }


def _error(texts: pd.DataFrame, y: Array, seed: int) -> float:
    """Return the classifier's error in percent on the unlabelled rows, for one seed."""
    given = np.isin(np.arange(len(y)), draw_per_class(y, 5, seed))
    model = LSGCClassifier(random_state=seed, embed=MINILM).fit(texts, np.where(given, y, -1))
    return 100 * float(np.mean((model.transduction_ != y)[~given]))
