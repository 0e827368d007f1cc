"""`LSGCClustering` compared with UMAP, and with each part of its refinement switched off.

UMAP gets lsgc's features ready-made.
"""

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
from lsgc_cli.labelling.groups.refinement import Refinement, refine
from lsgc_cli.labelling.groups.spectral import spectral_groups
from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.protocols.metrics import matched_accuracy

DEVELOPED_ON = ("digit", "isolet", "pcmac", "coil20", "usps", "mnist")
"""The datasets of the comparison on which the clustering was developed."""
HELD_OUT = ("banking77",)
"""This is banking77's test file. Its training file served in development."""
_SEEDS = range(5)
"""The seeds of the comparison with UMAP."""
_DEVELOPMENT_SEEDS = range(100, 105)
"""The seeds of the ablation, with which the refinement was also developed."""
_ABLATION_SETS = (
    *("digit", "isolet", "pcmac", "coil20", "usps", "banking77", "umist", "satimage"),
    *("penguins", "seeds", "glass", "clouds2", "clouds14"),
)
"""The datasets of the ablation."""
_SKEWED_SETS = ("digit", "isolet", "pcmac")
"""These are also thinned to classes of unequal size, which a preference for one size can harm."""
_SMALLEST_SHARE = 0.2
"""The share of its rows that the most thinned class keeps."""


def beside_umap(threads: int) -> Measurements:
    """Yield lsgc's and UMAP's scores and times on each dataset, as means over the seeds."""
    # Both sides compile their kernels first, so that this is not timed.
    _umap(np.random.default_rng(0).normal(size=(4200, 5)).astype(np.float32), 0)
    LSGCClustering(10, 0).fit(DatasetSpec(name="digit").load(DATA_DIR).X[:1000])
    for name in (*DEVELOPED_ON, *HELD_OUT):
        options = {"part": "test", "embed": MINILM} if name == "banking77" else {}
        data = DatasetSpec(name=name, **options).load(DATA_DIR)
        trials = [_compare_with_umap(data.X, data.y, seed) for seed in _SEEDS]
        about = {"dataset": name, "held_out": name in HELD_OUT, "seeds": len(trials)}
        yield about | pd.DataFrame(trials).mean().to_dict()


def _compare_with_umap(X: Any, y: Array, seed: int) -> dict[str, float]:
    """Group X both ways, with the number of classes and without, and score against the classes y.

    Given the number, the peer is UMAP with k-means, and the score is accuracy in percent. Without
    it, the peer is UMAP with HDBSCAN, and the score is adjusted mutual information.
    """
    n_classes = y.max() + 1
    seconds, model = processor_seconds(LSGCClustering(n_classes, seed).fit, X)
    accuracy = matched_accuracy(y, model.labels_)
    umap_seconds, embedded = processor_seconds(_umap, model.space_.rows.distance_features, seed)
    kmeans = KMeans(n_classes, n_init=10, random_state=seed)
    kmeans_seconds, kmeans_groups = processor_seconds(kmeans.fit_predict, embedded)

    model.set_params(n_clusters=None).regroup()
    hdbscan = HDBSCAN(max(15, len(y) // 200), min_samples=10, copy=True)
    finer_counts = [count for count in model.natural_n_clusters_ if count > model.n_clusters_]
    return {
        "accuracy": accuracy,
        "peer_accuracy": matched_accuracy(y, kmeans_groups),
        "seconds": seconds,
        "peer_seconds": umap_seconds + kmeans_seconds,
        "ami": adjusted_mutual_info_score(y, model.labels_),
        "peer_ami": adjusted_mutual_info_score(y, hdbscan.fit_predict(embedded)),
        "groups": model.n_clusters_,
        "finer_groups": min(finer_counts, default=model.n_clusters_),
    }


def _umap(Z: Array, seed: int) -> Array:
    """Embed the rows Z by UMAP, with the settings that its documentation advises for clustering."""
    from umap import UMAP

    with warnings.catch_warnings(action="ignore"):
        return UMAP(n_neighbors=30, min_dist=0, n_components=5, random_state=seed).fit_transform(Z)


def ablation(threads: int) -> Measurements:
    """Yield the accuracy in percent of the whole method, and of each variant of the refinement."""
    for names, is_skewed in ((_ABLATION_SETS, False), (_SKEWED_SETS, True)):
        for name in names:
            X, y = _development_set(name)
            trials = []
            for seed in _DEVELOPMENT_SEEDS:
                rows = _skewed_rows(y, seed) if is_skewed else np.arange(len(y))
                space = LSGCClustering(random_state=seed).prepare(X[rows]).space_
                trials.append(_accuracy_by_variant(space, y[rows], seed))
            yield {"dataset": name, "skewed": is_skewed} | pd.DataFrame(trials).mean().to_dict()


def _development_set(name: str) -> tuple[Any, Array]:
    """Return a dataset's rows and classes. `cloudsN` is two touching Gaussians in N dimensions."""
    if name.startswith("clouds"):
        centres = 3 * np.eye(int(name.removeprefix("clouds")))[:2]
        return make_blobs([900, 100], centers=centres, random_state=0)
    if name == "banking77":
        data = DatasetSpec(name=name, part="train", embed=MINILM).load(DATA_DIR)
        return data.X[::3], data.y[::3]
    data = DatasetSpec(name=name).load(DATA_DIR)
    return data.X, data.y


def _accuracy_by_variant(space: Space, y: Array, seed: int) -> dict[str, float]:
    """Return the accuracy of each variant of the refinement, all from the same spectral groups."""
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
    atom_shares = {name: refine(space, spectral, settings) for name, settings in variants.items()}
    atom_shares["no_refinement"] = spectral
    return {
        name: matched_accuracy(y, (space.rows.first_step @ shares).argmax(axis=1))
        for name, shares in atom_shares.items()
    }


def _skewed_rows(y: Array, seed: int) -> Array:
    """Return the positions of a random subset of rows, whose classes' sizes fall geometrically."""
    rng = np.random.default_rng(seed)
    kept_shares = rng.permutation(np.geomspace(1, _SMALLEST_SHARE, y.max() + 1))
    return np.flatnonzero(rng.random(len(y)) < kept_shares[y])
