"""k-means with greedy k-means++ seeding, arranged so that nearly all work is matrix products."""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import kernel, map_blocks
from lsgc_cli.numerics.lanes import (
    WIDTH,
    at_most,
    fill,
    load,
    minimum,
    store,
    trailing_zeros,
    where_positive,
)
from lsgc_cli.numerics.neighbors import Index
from lsgc_cli.numerics.panels import TILE, aligned_zeros, multiply_tile, tile_of

_POOL = 256


def kmeans(
    X: Array, k: int, rng: np.random.Generator, *, starts: int = 1, iterations: int = 30
) -> tuple[Array, Array]:
    """The centres and the rows' clusters from the start that ends with the least inertia."""
    index = Index(X)
    points, panels = index.points, index.panels
    runs = (
        _lloyd(points, panels, points[seed_rows(index, k, rng)], iterations) for _ in range(starts)
    )
    centres, clusters, _ = min(runs, key=lambda run: run[2])
    return centres.astype(np.float64) * index.scale + index.centre, clusters


def seed_rows(index: Index, k: int, rng: np.random.Generator, trials: int | None = None) -> Array:
    """Greedy k-means++: each centre is the best of `trials` rows drawn by squared distance.

    Candidates for many centres are drawn at once, so that one pass over the rows finds those that
    each would claim. Rejection sampling corrects for the centres chosen since they were drawn.
    """
    X, halves = index.points, index.padded_halves
    trials = trials or 2 + int(np.log(k))
    chosen = np.full(k, rng.integers(len(X)))
    nearest = np.zeros_like(halves)  # Half of each row's squared distance to its nearest centre.
    nearest[: len(X)] = np.maximum(index.halves + halves[chosen[0]] - X @ X[chosen[0]], 0)
    shape = (min(_POOL, trials * k), len(X))
    claims = np.empty(shape[0], np.uint32), np.empty(shape, np.uint32), np.empty(shape, "f4")

    def list_claims(part: slice) -> None:
        lists, spare = (each[part] for each in claims), np.empty(WIDTH, np.float32)
        _list_claims(X, panels, halves, pool[part], nearest, *lists, spare)

    count, panels = 1, index.panels
    while count < k and nearest.any():
        mass = np.cumsum(nearest, dtype=np.float64)
        size = min(_POOL, trials * min(count, 2 * (k - count)))
        pool = np.searchsorted(mass, rng.random(size) * mass[-1], side="right")
        floors = nearest[pool] * rng.random(size)
        map_blocks(list_claims, size, _POOL // 2)
        count = _choose(pool, floors, trials, nearest, *claims, chosen, count)
    return chosen


@kernel
def _list_claims(
    X: Array,
    panels: Array,
    halves: Array,
    pool: Array,
    nearest: Array,
    sizes: Array,
    rows: Array,
    distances: Array,
    spare: Array,
) -> None:
    """List the rows that are as near to each candidate as to any centre, and how near."""
    for c in range(len(pool)):
        sizes[c] = 0
    for p in range(len(panels)):
        own, bounds = load(halves, (p * WIDTH,)), load(nearest, (p * WIDTH,))
        for start in range(0, len(pool), TILE):
            tile = tile_of(pool, start)
            products = multiply_tile(X, tile, panels[p])
            for a in range(min(TILE, len(pool) - start)):
                c, new = start + a, own + halves[tile[a]] - products[a]
                marks = at_most(new, bounds)
                store(spare, (0,), new)
                while marks:
                    lane = trailing_zeros(marks)
                    rows[c, sizes[c]], distances[c, sizes[c]] = p * WIDTH + lane, spare[lane]
                    sizes[c] += 1
                    marks &= marks - 1


@kernel
def _choose(
    pool: Array,
    floors: Array,
    trials: int,
    nearest: Array,
    sizes: Array,
    rows: Array,
    distances: Array,
    chosen: Array,
    count: int,
) -> int:
    """Add centres from the pool until it runs out, and return how many there are then."""
    tried, best, best_gain = 0, 0, -1.0
    for c in range(len(pool)):
        if nearest[pool[c]] < floors[c] or count == len(chosen):
            continue
        gain = 0.0
        for a in range(sizes[c]):
            saved = nearest[rows[c, a]] - distances[c, a]
            gain += saved if saved > 0 else 0.0
        if gain > best_gain:
            best, best_gain = c, gain
        tried += 1
        if tried == trials:
            for a in range(sizes[best]):
                row, new = rows[best, a], distances[best, a]
                if new < nearest[row]:
                    nearest[row] = new if new > 0 else 0.0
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
