"""`LSGCClustering` beside UMAP with k-means or HDBSCAN, which get our features ready-made."""

import warnings

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.common import DATA_DIR, MINILM, Rows, processor_seconds
from lsgc_cli import LSGCClustering
from lsgc_cli.arrays import Array
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.protocols.metrics import matched_accuracy

DEVELOPED_ON = ("digit", "isolet", "pcmac")
HELD_OUT = ("coil20", "usps", "mnist", "banking77")
"""banking77's training file served in development. This is its test file."""


def _umap(Z: Array, seed: int) -> Array:
    """With the settings that its documentation advises for clustering."""
    from umap import UMAP

    with warnings.catch_warnings(action="ignore"):
        return UMAP(n_neighbors=30, min_dist=0, n_components=5, random_state=seed).fit_transform(Z)


def beside_umap(threads: int) -> Rows:
    """Accuracy in percent given the number of classes, and adjusted mutual information without."""
    _umap(np.random.default_rng(0).normal(size=(4200, 5)).astype(np.float32), 0)  # Compiles it.
    LSGCClustering(10, 0).fit(DatasetSpec(name="digit").load(DATA_DIR).X[:1000])  # And ours.
    for name in (*DEVELOPED_ON, *HELD_OUT):
        text = {"part": "test", "embed": MINILM} if name == "banking77" else {}
        data = DatasetSpec(name=name, **text).load(DATA_DIR)
        X, y, found = data.X, data.y, []
        for seed in range(1 if len(y) > 5000 else 2):
            seconds, ours = processor_seconds(LSGCClustering(y.max() + 1, seed).fit, X)
            Z, k_means = ours.space_.rows.near, KMeans(y.max() + 1, n_init=10, random_state=seed)
            peer_seconds, embedded = processor_seconds(_umap, Z, seed)
            more, theirs = processor_seconds(k_means.fit_predict, embedded)
            accuracies = [matched_accuracy(y, labels) for labels in (ours.labels_, theirs)]
            ours.set_params(n_clusters=None).regroup()
            dense = HDBSCAN(max(15, len(y) // 200), min_samples=10, copy=True).fit_predict(embedded)
            amis = [adjusted_mutual_info_score(y, labels) for labels in (ours.labels_, dense)]
            found.append([*accuracies, seconds, peer_seconds + more, *amis, ours.n_clusters_])
        keys = ("accuracy", "peer_accuracy", "seconds", "peer_seconds", "ami", "peer_ami", "groups")
        about = {"dataset": name, "held_out": name in HELD_OUT, "seeds": len(found)}
        yield about | dict(zip(keys, np.mean(found, axis=0), strict=True))
