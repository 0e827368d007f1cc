"""k-means with greedy k-means++ seeding, arranged so that nearly all work is matrix products.

k-means minimises the inertia Σᵢ minⱼ ‖xᵢ − cⱼ‖² over the centres c. Every squared distance in this
module is halved, because ½‖x − c‖² = ½‖x‖² + ½‖c‖² − x·c then needs no further multiplication.
`half_norms` are the values ½‖·‖². See `panels` for what panels and tiles are.
"""

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.compute import kernel, map_slices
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

# These sizes were set by judgement.
_MAX_CANDIDATES = 256
"""The most candidate centres that are drawn at once. Each needs 8 bytes for every row."""
_ROWS_PER_SLICE = 2048
"""The most rows that a thread assigns to their centres at a time."""


def kmeans(
    X: Array, k: int, rng: np.random.Generator, *, starts: int = 1, iterations: int = 30
) -> tuple[Array, Array]:
    """Return the centres, of shape (k, features), and the number of each row's cluster.

    k-means runs `starts` times, for at most `iterations` each, and the least inertia wins.
    """
    index = Index(X)
    runs = (
        _lloyd(index.points, index.panels, index.points[seed_rows(index, k, rng)], iterations)
        for _ in range(starts)
    )
    centres, clusters, _ = min(runs, key=lambda run: run[2])
    return centres.astype(np.float64) * index.scale + index.centre, clusters


def seed_rows(index: Index, k: int, rng: np.random.Generator, trials: int | None = None) -> Array:
    """Choose k of the index's points as centres by greedy k-means++, and return their positions.

    For each centre, `trials` candidates are drawn with a probability proportional to their squared
    distance from the nearest centre so far. The candidate that lowers the inertia most is kept.
    There are 2 + ln k trials by default. With fewer than k distinct points, centres are repeated.

    For speed, the candidates for many centres are drawn at once. One pass over the rows then finds
    the rows that each candidate would claim, which are those no farther from it than from any
    centre. Rejection sampling corrects for the centres chosen since a candidate was drawn.
    """
    X, panels, half_norms = index.points, index.panels, index.padded_half_norms
    trials = trials or 2 + int(np.log(k))
    first = rng.integers(len(X))
    chosen = np.full(k, first)
    # Half of each row's squared distance to its nearest centre.
    nearest = np.zeros_like(half_norms)
    nearest[: len(X)] = np.maximum(index.half_norms + half_norms[first] - X @ X[first], 0)

    capacity = min(_MAX_CANDIDATES, trials * k)
    n_claimed = np.empty(capacity, np.uint32)
    claimed_rows = np.empty((capacity, len(X)), np.uint32)
    claimed_distances = np.empty((capacity, len(X)), np.float32)

    def list_claims(part: slice) -> None:
        claims = n_claimed[part], claimed_rows[part], claimed_distances[part]
        scratch = np.empty(WIDTH, np.float32)
        _list_claims(X, panels, half_norms, candidates[part], nearest, *claims, scratch)

    n_chosen = 1
    while n_chosen < k and nearest.any():
        # Draw enough for doubling the centres at most, and no more than twice what is missing.
        n_candidates = min(_MAX_CANDIDATES, trials * min(n_chosen, 2 * (k - n_chosen)))
        cumulative = np.cumsum(nearest, dtype=np.float64)
        draws = rng.random(n_candidates) * cumulative[-1]
        candidates = np.searchsorted(cumulative, draws, side="right")
        thresholds = nearest[candidates] * rng.random(n_candidates)
        map_slices(list_claims, n_candidates, _MAX_CANDIDATES // 2)
        claims = n_claimed, claimed_rows, claimed_distances
        n_chosen = _add_centres(candidates, thresholds, trials, nearest, *claims, chosen, n_chosen)
    return chosen


@kernel
def _list_claims(
    X: Array,
    panels: Array,
    half_norms: Array,
    candidates: Array,
    nearest: Array,
    n_claimed: Array,
    rows: Array,
    distances: Array,
    scratch: Array,
) -> None:
    """List the rows that are at least as near to each candidate as to any centre.

    For candidate c, the first ``n_claimed[c]`` entries of ``rows[c]`` are set to those rows, and
    the same entries of ``distances[c]`` to their halved squared distances from the candidate.
    """
    for c in range(len(candidates)):
        n_claimed[c] = 0
    for p in range(len(panels)):
        row_half_norms = load(half_norms, (p * WIDTH,))
        to_centre = load(nearest, (p * WIDTH,))
        for start in range(0, len(candidates), TILE):
            tile = tile_of(candidates, start)
            products = multiply_tile(X, tile, panels[p])
            for a in range(min(TILE, len(candidates) - start)):
                c = start + a
                to_candidate = row_half_norms + half_norms[tile[a]] - products[a]
                mask = at_most(to_candidate, to_centre)
                store(scratch, (0,), to_candidate)
                while mask:
                    lane = trailing_zeros(mask)
                    slot = n_claimed[c]
                    rows[c, slot], distances[c, slot] = p * WIDTH + lane, scratch[lane]
                    n_claimed[c] += 1
                    mask &= mask - 1  # Clears the lowest set bit.


@kernel
def _add_centres(
    candidates: Array,
    thresholds: Array,
    trials: int,
    nearest: Array,
    n_claimed: Array,
    rows: Array,
    distances: Array,
    chosen: Array,
    n_chosen: int,
) -> int:
    """Add the best of every `trials` accepted candidates to `chosen`, and return the new count.

    A candidate is rejected if new centres have brought its entry of `nearest` below its random
    threshold. `nearest` is kept up to date from the lists that `_list_claims` made.
    """
    n_tried = 0
    best, best_gain = 0, -1.0
    for c in range(len(candidates)):
        if nearest[candidates[c]] < thresholds[c] or n_chosen == len(chosen):
            continue
        gain = 0.0
        for a in range(n_claimed[c]):
            saved = nearest[rows[c, a]] - distances[c, a]
            gain += saved if saved > 0 else 0.0
        if gain > best_gain:
            best, best_gain = c, gain
        n_tried += 1
        if n_tried == trials:
            for a in range(n_claimed[best]):
                row, distance = rows[best, a], distances[best, a]
                if distance < nearest[row]:
                    nearest[row] = distance if distance > 0 else 0.0
            chosen[n_chosen] = candidates[best]
            n_chosen += 1
            n_tried = 0
            best_gain = -1.0
    return n_chosen


def _lloyd(X: Array, panels: Array, centres: Array, iterations: int) -> tuple[Array, Array, float]:
    """Run Lloyd's algorithm, which changes `centres` in place. `panels` holds the rows of X.

    Returns the centres, each row's cluster, and half the inertia less the constant ½‖X‖². Each
    row keeps its score ½‖c‖² − x·c for every centre c, so only moved centres are scored again.
    """
    scores = aligned_zeros(len(panels), len(centres), WIDTH)
    closest = aligned_zeros(len(panels) * WIDTH)
    clusters = np.full(len(X), -1, np.int32)
    sums, counts = np.zeros(centres.shape), np.zeros(len(centres))
    moved = np.arange(len(centres))

    def assign(part: slice) -> None:
        _find_closest(panels, part.start, part.stop, centres, half_norms, moved, scores, closest)

    for _ in range(iterations):
        half_norms = 0.5 * np.einsum("ij,ij->i", centres, centres)
        map_slices(assign, len(panels), _ROWS_PER_SLICE // WIDTH)
        moved = _update_centres(X, clusters, closest, sums, counts, centres)
        if not len(moved):
            break
    return centres, clusters, -0.5 * float(np.sum(sums * centres))


@kernel
def _find_closest(
    panels: Array,
    first_panel: int,
    stop_panel: int,
    centres: Array,
    half_norms: Array,
    moved: Array,
    scores: Array,
    closest: Array,
) -> None:
    """For the rows in a range of panels, rescore the `moved` centres and find the closest centre.

    `scores` has shape (panels, centres, WIDTH). `closest` receives each row's centre as a float32,
    since lanes hold only floats.
    """
    for p in range(first_panel, stop_panel):
        for start in range(0, len(moved), TILE):
            tile = tile_of(moved, start)
            products = multiply_tile(centres, tile, panels[p])
            for a in range(TILE):
                store(scores, (p, tile[a], 0), half_norms[tile[a]] - products[a])
        best_score, best_centre = load(scores, (p, 0, 0)), fill(0)
        for c in range(1, len(centres)):
            score = load(scores, (p, c, 0))
            best_centre = where_positive(best_score - score, c, best_centre)
            best_score = minimum(best_score, score)
        store(closest, (p * WIDTH,), best_centre)


@kernel
def _update_centres(
    X: Array, clusters: Array, closest: Array, sums: Array, counts: Array, centres: Array
) -> Array:
    """Move each row to its closest cluster, and each centre to the mean of its rows.

    `sums` and `counts` are running totals over each cluster's rows. The centre of an empty cluster
    stays where it is. Returns the numbers of the centres that moved.
    """
    changed = np.zeros(len(counts), np.bool_)
    for i in range(len(X)):
        new_cluster = np.int32(closest[i])
        if clusters[i] != new_cluster:
            # Take the row out of its old cluster, which is -1 at first, and add it to the new one.
            for cluster, sign in ((clusters[i], -1.0), (new_cluster, 1.0)):
                if cluster >= 0:
                    for f in range(X.shape[1]):
                        sums[cluster, f] += sign * X[i, f]
                    counts[cluster] += sign
                    changed[cluster] = True
            clusters[i] = new_cluster
    moved = np.empty(len(counts), np.int64)
    n_moved = 0
    for cluster in range(len(counts)):
        if changed[cluster] and counts[cluster] > 0:
            moved[n_moved] = cluster
            n_moved += 1
            for f in range(X.shape[1]):
                centres[cluster, f] = sums[cluster, f] / counts[cluster]
    return moved[:n_moved]
