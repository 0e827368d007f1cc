"""Pairing the rows of two tables by the hashes of their cells."""

from collections.abc import Mapping, Set

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array

_HALF, _MOST, _NEARLY_ALL = 0.5, 0.8, 0.98


def pair_by_content(
    ours: Mapping[str, Array], theirs: Mapping[str, Array], paired: Array, counters: Set[str]
) -> Array:
    """For each of their rows, the position of the same row among ours, or -1.

    `ours` and `theirs` hold the `cell_hashes` of the same columns, and `paired` the positions that
    are known already. Equal rows are paired in their order. So are rows that differ in one cell, if
    the other cells leave no doubt. `counters` number the rows, and may have been renumbered, so
    they never vouch alone for a row that differs.
    """
    if not ours:
        return paired
    our_sums, their_sums = np.asarray(sum(ours.values())), np.asarray(sum(theirs.values()))
    paired, n_rows = _pair_equal(our_sums, their_sums, paired), min(len(our_sums), len(paired))
    if np.sum(paired >= 0) == n_rows:
        return paired
    content = ours.keys() - counters
    telling = {name for name in content if _are_mostly_distinct(ours[name])}
    varied = {name for name in content if _are_varied(ours[name])}
    our_content, their_content = (
        np.asarray(sum(hashes[name] for name in content)) for hashes in (ours, theirs)
    )
    for name in sorted(ours, key=lambda name: name not in counters):
        if (n_paired := np.sum(paired >= 0)) == n_rows or not content - {name}:
            continue
        rests = our_sums - ours[name], their_sums - theirs[name]
        if name in counters:
            if all(map(_are_mostly_distinct, rests)):
                paired = _pair_equal(*rests, paired)
            continue
        # Two batches of one kind share a column of ids, and are not the same rows for that.
        is_same_table = n_paired > _HALF * n_rows or len(telling - {name}) > 1
        has_id_and_more = telling - {name} and len(varied - {name}) > 1
        if not (is_same_table or has_id_and_more):
            continue
        found = _pair_equal(*rests, paired)
        if is_same_table or np.sum(found >= 0) >= _MOST * n_rows:
            share = _HALF if counters else _NEARLY_ALL
            is_ours_known = _are_known_without(our_content, ours[name], share)
            is_theirs_known = _are_known_without(their_content, theirs[name], share)
            paired = np.where(is_theirs_known & is_ours_known[found], found, paired)
    return paired


def _are_known_without(rows: Array, cells: Array, share: float) -> Array:
    """A mask of the rows that their other cells tell from all others. Both are given as hashes.

    It is empty unless those cells tell this share of the unequal rows apart, since a new row could
    otherwise have them in common with an old one by chance.
    """
    rests = pd.Index(rows - cells)
    are_telling = rests.nunique() >= share * len(pd.unique(rows))
    return ~rests.duplicated(keep=False) & are_telling


def _are_mostly_distinct(hashes: Array) -> bool:
    return 2 * len(pd.unique(hashes)) > len(hashes)


def _are_varied(hashes: Array) -> bool:
    return bool(2 * pd.Series(hashes).value_counts(sort=False).max() <= len(hashes))


def _pair_equal(ours: Array, theirs: Array, paired: Array) -> Array:
    def with_occurrences(hashes: Array) -> pd.MultiIndex:
        occurrences = pd.Series(hashes).groupby(hashes).cumcount()
        return pd.MultiIndex.from_arrays([hashes, occurrences])

    free, open_rows = np.setdiff1d(np.arange(len(ours)), paired), np.flatnonzero(paired < 0)
    if not (len(free) and len(open_rows)):
        return paired
    found = with_occurrences(ours[free]).get_indexer(with_occurrences(theirs[open_rows]))
    paired = paired.copy()
    paired[open_rows[found >= 0]] = free[found[found >= 0]]
    return paired
