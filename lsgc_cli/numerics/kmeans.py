"""k-means with greedy k-means++ seeding, arranged so that nearly all work is matrix products."""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import kernel, map_blocks
from lsgc_cli.numerics.lanes import WIDTH, fill, load, minimum, store, where_positive
from lsgc_cli.numerics.neighbors import Index
from lsgc_cli.numerics.panels import (
    TILE,
    aligned_zeros,
    multiply,
    multiply_tile,
    tile_of,
)

_POOL = 256
_FEW_CENTRES = 32
"""For more, seeding draws pools so large that BLAS multiplies them as fast as `multiply` does."""


def kmeans(
    X: Array, k: int, rng: np.random.Generator, *, starts: int = 1, iterations: int = 30
) -> tuple[Array, Array]:
    """The centres and the rows' clusters from the start that ends with the least inertia."""
    index = Index(X)
    points, panels = index.points, index.panels
    for_seeding = panels if k <= _FEW_CENTRES else None
    runs = (
        _lloyd(points, panels, points[seed_rows(index, k, rng, panels=for_seeding)], iterations)
        for _ in range(starts)
    )
    centres, clusters, _ = min(runs, key=lambda run: run[2])
    return centres.astype(np.float64) * index.scale + index.centre, clusters


def seed_rows(
    index: Index,
    k: int,
    rng: np.random.Generator,
    trials: int | None = None,
    panels: Array | None = None,
) -> Array:
    """Greedy k-means++: each centre is the best of `trials` rows drawn by squared distance.

    Candidates for many centres are drawn at once, so that one product gives all their
    distances. Rejection sampling corrects for the centres chosen since they were drawn.
    `panels` may hold the points as columns.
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
        products = X[pool] @ X.T if panels is None else multiply(X, pool, panels)
        count = _choose(products, halves, pool, floors, trials, nearest, chosen, count)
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
                new = halves[i] + own - products[best, i]
                new = new if new < nearest[i] else nearest[i]
                nearest[i] = new if new > zero else zero
            chosen[count] = pool[best]
            count, tried, best_gain = count + 1, 0, -1.0
    return count


def _lloyd(X: Array, panels: Array, centres: Array, iterations: int) -> tuple[Array, Array, float]:
    """Lloyd's iterations. Returns centres, clusters, and half the inertia less a constant.

    A row keeps its score ½‖c‖² − x·c for every centre, and only moved centres are scored again.
    """
    scores, closest = (
        aligned_zeros(len(panels), len(centres), WIDTH),
        aligned_zeros(panels[:, 0].size),
    )
    clusters = np.full(len(X), -1, np.int32)
    sums, counts = np.zeros(centres.shape), np.zeros(len(centres))
    moved = np.arange(len(centres))

    def assign(part: slice) -> None:
        _find_closest(panels, part.start, part.stop, centres, halves, moved, scores, closest)

    for _ in range(iterations):
        halves = 0.5 * np.einsum("ij,ij->i", centres, centres)
        map_blocks(assign, len(panels), 2048 // WIDTH)
        moved = _move(X, clusters, closest, sums, counts, centres)
        if not len(moved):
            break
    return centres, clusters, -0.5 * float(np.sum(sums * centres))


@kernel
def _find_closest(
    panels: Array,
    first: int,
    last: int,
    centres: Array,
    halves: Array,
    moved: Array,
    scores: Array,
    closest: Array,
) -> None:
    """Renew the moved centres' scores for some panels of rows, and find each row's least."""
    for p in range(first, last):
        for start in range(0, len(moved), TILE):
            tile = tile_of(moved, start)
            products = multiply_tile(centres, tile, panels[p])
            for a in range(TILE):
                store(scores, (p, tile[a], 0), halves[tile[a]] - products[a])
        least, best = load(scores, (p, 0, 0)), fill(0)
        for c in range(1, len(centres)):
            score = load(scores, (p, c, 0))
            best = where_positive(least - score, c, best)
            least = minimum(least, score)
        store(closest, (p * WIDTH,), best)


@kernel
def _move(
    X: Array, clusters: Array, closest: Array, sums: Array, counts: Array, centres: Array
) -> Array:
    """Move rows to their closest cluster, and centres to their means. Returns the moved centres."""
    changed = np.zeros(len(counts), np.bool_)
    for i in range(len(X)):
        new = np.int32(closest[i])
        if clusters[i] != new:
            for cluster, sign in ((clusters[i], -1.0), (new, 1.0)):
                if cluster >= 0:
                    for f in range(X.shape[1]):
                        sums[cluster, f] += sign * X[i, f]
                    counts[cluster] += sign
                    changed[cluster] = True
            clusters[i] = new
    moved, n_moved = np.empty(len(counts), np.int64), 0
    for cluster in range(len(counts)):
        if changed[cluster] and counts[cluster] > 0:
            moved[n_moved] = cluster
            n_moved += 1
            for f in range(X.shape[1]):
                centres[cluster, f] = sums[cluster, f] / counts[cluster]
    return moved[:n_moved]
