"""`LSGCClustering` beside UMAP, which gets our features ready-made, and without each part."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.common import DATA_DIR, MINILM, Measurements, processor_seconds
from lsgc_cli import LSGCClustering
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.labelling.groups.grouping import Refinement, refine, spectral_groups
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.protocols.metrics import matched_accuracy

DEVELOPED_ON = ("digit", "isolet", "pcmac", "coil20", "usps", "mnist")
HELD_OUT = ("banking77",)
"""banking77's training file served in development. This is its test file."""
_SEEDS = range(5)
_DEVELOPMENT_SEEDS = range(100, 105)
_ABLATED = (
    "digit isolet pcmac coil20 usps banking77 umist satimage penguins seeds glass clouds2 clouds14"
)
_SKEWED = "digit isolet pcmac"
"""These are also thinned to classes of unequal size, which a preference for one size can harm."""
_SMALLEST_SHARE = 0.2
"""The share of its rows that the most thinned class keeps."""


def _umap(Z: Array, seed: int) -> Array:
    """With the settings that its documentation advises for clustering."""
    from umap import UMAP

    with warnings.catch_warnings(action="ignore"):
        return UMAP(n_neighbors=30, min_dist=0, n_components=5, random_state=seed).fit_transform(Z)


def beside_umap(threads: int) -> Measurements:
    """Accuracy in percent given the number of classes, and adjusted mutual information without."""
    _umap(np.random.default_rng(0).normal(size=(4200, 5)).astype(np.float32), 0)  # Compiles it.
    LSGCClustering(10, 0).fit(DatasetSpec(name="digit").load(DATA_DIR).X[:1000])  # And ours.
    for name in (*DEVELOPED_ON, *HELD_OUT):
        text = {"part": "test", "embed": MINILM} if name == "banking77" else {}
        data = DatasetSpec(name=name, **text).load(DATA_DIR)
        X, y, found = data.X, data.y, []
        for seed in _SEEDS:
            seconds, ours = processor_seconds(LSGCClustering(y.max() + 1, seed).fit, X)
            Z, k_means = (
                ours.space_.rows.distance_features,
                KMeans(y.max() + 1, n_init=10, random_state=seed),
            )
            peer_seconds, embedded = processor_seconds(_umap, Z, seed)
            more, theirs = processor_seconds(k_means.fit_predict, embedded)
            accuracies = [matched_accuracy(y, labels) for labels in (ours.labels_, theirs)]
            ours.set_params(n_clusters=None).regroup()
            dense = HDBSCAN(max(15, len(y) // 200), min_samples=10, copy=True).fit_predict(embedded)
            amis = [adjusted_mutual_info_score(y, labels) for labels in (ours.labels_, dense)]
            count = ours.n_clusters_
            finer = min((each for each in ours.natural_n_clusters_ if each > count), default=count)
            found.append([*accuracies, seconds, peer_seconds + more, *amis, count, finer])
        keys = "accuracy peer_accuracy seconds peer_seconds ami peer_ami groups finer_groups"
        about = {"dataset": name, "held_out": name in HELD_OUT, "seeds": len(found)}
        yield about | dict(zip(keys.split(), np.mean(found, axis=0), strict=True))


def ablation(threads: int) -> Measurements:
    """Accuracy in percent of the whole method, and without each part of the refinement."""
    for names, is_skewed in ((_ABLATED, False), (_SKEWED, True)):
        for name in names.split():
            (X, y), found = _development_set(name), []
            for seed in _DEVELOPMENT_SEEDS:
                rows = _skewed_rows(y, seed) if is_skewed else np.arange(len(y))
                space = LSGCClustering(random_state=seed).prepare(X[rows]).space_
                found.append(_accuracies_by_part(space, y[rows], seed))
            yield {"dataset": name, "skewed": is_skewed} | pd.DataFrame(found).mean().to_dict()


def _development_set(name: str) -> tuple[Any, Array]:
    """The rows and their classes. `cloudsN` is two Gaussians that touch, in N dimensions."""
    if name.startswith("clouds"):
        centres = 3 * np.eye(int(name.removeprefix("clouds")))[:2]
        return make_blobs([900, 100], centers=centres, random_state=0)
    if name == "banking77":
        data = DatasetSpec(name=name, part="train", embed=MINILM).load(DATA_DIR)
        return data.X[::3], data.y[::3]
    data = DatasetSpec(name=name).load(DATA_DIR)
    return data.X, data.y


def _accuracies_by_part(space: Space, y: Array, seed: int) -> dict[str, float]:
    whole = Refinement()
    variants = {
        "whole": whole,
        "no_graph": replace(whole, graph_weight=0),
        "no_discriminant": replace(whole, discriminant_weight=0),
        "no_even_rounds": replace(whole, even_rounds=0),
        "no_free_rounds": replace(whole, free_rounds=0),
        "cut_alone": replace(whole, balance_exponent=0),
        "balance_alone": replace(whole, balance_exponent=1e6, few_dimensions_exponent=1e6),
        "few_dimensions_too": replace(whole, few_dimensions_exponent=whole.balance_exponent),
        "mixed_units_too": replace(whole, refines_mixed_units=True),
    }
    spectral = spectral_groups(space, y.max() + 1, np.random.default_rng(seed))
    shares = {name: refine(space, spectral, settings) for name, settings in variants.items()}
    return {
        name: matched_accuracy(y, (space.rows.first_step @ each).argmax(axis=1))
        for name, each in (shares | {"no_refinement": spectral}).items()
    }


def _skewed_rows(y: Array, seed: int) -> Array:
    """A random subset of the rows, in which the classes' sizes fall geometrically."""
    rng = np.random.default_rng(seed)
    kept_shares = rng.permutation(np.geomspace(1, _SMALLEST_SHARE, y.max() + 1))
    return np.flatnonzero(rng.random(len(y)) < kept_shares[y])
