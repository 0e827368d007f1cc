"""k-means with greedy k-means++ seeding, arranged so that nearly all work is matrix products."""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import kernel, map_blocks
from lsgc_cli.numerics.neighbors import Index

_POOL = 256


def kmeans(
    X: Array, k: int, rng: np.random.Generator, *, starts: int = 1, iterations: int = 30
) -> tuple[Array, Array]:
    """The centres and the rows' clusters from the start that ends with the least inertia."""
    index = Index(X)
    runs = (
        _lloyd(index.points, index.points[seed_rows(index, k, rng)], iterations)
        for _ in range(starts)
    )
    centres, clusters, _ = min(runs, key=lambda run: run[2])
    return centres.astype(np.float64) * index.scale + index.centre, clusters


def seed_rows(index: Index, k: int, rng: np.random.Generator, trials: int | None = None) -> Array:
    """Greedy k-means++: each centre is the best of `trials` rows drawn by squared distance.

    Candidates for many centres are drawn at once, so that one product gives all their
    distances. Rejection sampling corrects for the centres chosen since they were drawn.
    """
    X, halves = index.points, index.halves
    trials = trials or 2 + int(np.log(k))
    chosen = np.full(k, rng.integers(len(X)))
    nearest = np.maximum(halves + halves[chosen[0]] - X @ X[chosen[0]], 0)
    count = 1
    while count < k and nearest.any():
        mass = np.cumsum(nearest, dtype=np.float64)
        size = min(_POOL, trials * min(count, 2 * (k - count)))
        pool = np.searchsorted(mass, rng.random(size) * mass[-1], side="right")
        floors = nearest[pool] * rng.random(size)
        count = _choose(X[pool] @ X.T, halves, pool, floors, trials, nearest, chosen, count)
    return chosen


@kernel
def _choose(
    products: Array,
    halves: Array,
    pool: Array,
    floors: Array,
    trials: int,
    nearest: Array,
    chosen: Array,
    count: int,
) -> int:
    """Add centres from the pool until it runs out. `nearest` holds half squared distances."""
    zero = np.float32(0)
    tried, best, best_gain = 0, 0, -1.0
    for c in range(len(pool)):
        if nearest[pool[c]] < floors[c] or count == len(chosen):
            continue
        own, gain = halves[pool[c]], zero
        for i in range(len(nearest)):
            saved = nearest[i] - (halves[i] + own - products[c, i])
            gain += saved if saved > zero else zero
        if gain > best_gain:
            best, best_gain = c, float(gain)
        tried += 1
        if tried == trials:
            own = halves[pool[best]]
            for i in range(len(nearest)):
                nearest[i] = max(zero, min(nearest[i], halves[i] + own - products[best, i]))
            chosen[count] = pool[best]
            count, tried, best_gain = count + 1, 0, -1.0
    return count


def _lloyd(X: Array, centres: Array, iterations: int) -> tuple[Array, Array, float]:
    """Lloyd's iterations. Returns centres, clusters, and half the inertia less a constant.

    A row keeps its score ½‖c‖² − x·c for every centre, and only moved centres are scored again.
    """
    scores = np.empty((len(centres), len(X)), np.float32)
    clusters = np.full(len(X), -1, np.int32)
    sums, counts = np.zeros(centres.shape), np.zeros(len(centres))
    moved = np.arange(len(centres))

    def assign(rows: slice) -> Array:
        products = centres[moved] @ X[rows].T
        return _closest(products, halves, moved, scores, rows.start)

    for _ in range(iterations):
        halves = 0.5 * np.einsum("ij,ij->i", centres, centres)
        closest = np.concatenate(map_blocks(assign, len(X), 2048))
        moved = np.flatnonzero(_move_rows(X, clusters, closest, sums, counts) & (counts > 0))
        if not len(moved):
            break
        centres[moved] = sums[moved] / counts[moved, None]
    return centres, clusters, -0.5 * float(np.sum(sums * centres))


@kernel
def _closest(products: Array, halves: Array, moved: Array, scores: Array, first: int) -> Array:
    """Renew the moved centres' scores for a block of rows, and find each row's least."""
    n_rows = products.shape[1]
    for m in range(len(moved)):
        row, half = scores[moved[m], first:], halves[moved[m]]
        for i in range(n_rows):
            row[i] = half - products[m, i]
    least, closest = scores[0, first : first + n_rows].copy(), np.zeros(n_rows, np.int32)
    for c in range(1, len(scores)):
        row = scores[c, first:]
        for i in range(n_rows):
            closer = row[i] < least[i]
            closest[i] = np.int32(c) if closer else closest[i]
            least[i] = row[i] if closer else least[i]
    return closest


@kernel
def _move_rows(X: Array, clusters: Array, closest: Array, sums: Array, counts: Array) -> Array:
    """Move rows to their closest cluster. Returns which clusters changed."""
    changed = np.zeros(len(counts), np.bool_)
    for i in range(len(X)):
        if clusters[i] != closest[i]:
            for cluster, sign in ((clusters[i], -1.0), (closest[i], 1.0)):
                if cluster >= 0:
                    for f in range(X.shape[1]):
                        sums[cluster, f] += sign * X[i, f]
                    counts[cluster] += sign
                    changed[cluster] = True
            clusters[i] = closest[i]
    return changed
