"""Pairing the rows of two tables by the hashes of their cells."""

from collections.abc import Mapping, Set

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array

_SAME_TABLE_SHARE = 0.5
"""Two tables are versions of one table if over this share of the smaller one's rows are paired."""
_MIN_PAIRED_SHARE = 0.8
"""The share of the smaller table's rows that must be paired once a column is ignored.

It applies unless the two tables are known to be versions of one table.
"""
_MIN_DISTINCT_SHARE = 0.98
"""The share of the distinct rows that must stay distinct when one column is ignored."""
_MIN_DISTINCT_SHARE_WITH_COUNTER = 0.5
"""The share that replaces `_MIN_DISTINCT_SHARE` if a column numbers the rows.

It can be lower because paired rows must then have the same number too.
"""


def pair_by_content(
    ours: Mapping[str, Array], theirs: Mapping[str, Array], paired: Array, counters: Set[str]
) -> Array:
    """Return, for each of their rows, the position of the same row among ours, or -1.

    `ours` and `theirs` hold the `cell_hashes` of the same columns. `paired` has the form of the
    result, and holds the pairs that are known already.

    Equal rows are paired first, in their order. Then each column is ignored in turn, to pair the
    rows that differ in that one cell, provided that the other cells identify them. `counters` names
    the columns that number the rows. Those may have been renumbered, so an equal number alone never
    pairs two rows that differ.
    """
    if not ours:
        return paired
    # A row's hash is the sum of its cells' hashes, so subtracting a column's hashes ignores it.
    our_rows = np.asarray(sum(ours.values()))
    their_rows = np.asarray(sum(theirs.values()))
    paired = _pair_equal(our_rows, their_rows, paired)
    max_pairs = min(len(our_rows), len(paired))
    if np.sum(paired >= 0) == max_pairs:
        return paired

    content = ours.keys() - counters
    identifying = {name for name in content if _are_mostly_distinct(ours[name])}
    varied = {name for name in content if _are_varied(ours[name])}
    our_content = np.asarray(sum(ours[name] for name in content))
    their_content = np.asarray(sum(theirs[name] for name in content))
    min_share = _MIN_DISTINCT_SHARE_WITH_COUNTER if counters else _MIN_DISTINCT_SHARE
    counters_first = sorted(ours, key=lambda name: name not in counters)
    for ignored in counters_first:
        n_paired = np.sum(paired >= 0)
        if n_paired == max_pairs or not content - {ignored}:
            continue
        our_rest = our_rows - ours[ignored]
        their_rest = their_rows - theirs[ignored]
        if ignored in counters:
            if _are_mostly_distinct(our_rest) and _are_mostly_distinct(their_rest):
                paired = _pair_equal(our_rest, their_rest, paired)
            continue
        # Two batches of different rows may share their ids, so one such column is not enough.
        n_identifying = len(identifying - {ignored})
        is_same_table = n_paired > _SAME_TABLE_SHARE * max_pairs or n_identifying > 1
        has_id_and_more = n_identifying > 0 and len(varied - {ignored}) > 1
        if not (is_same_table or has_id_and_more):
            continue
        proposed = _pair_equal(our_rest, their_rest, paired)
        if is_same_table or np.sum(proposed >= 0) >= _MIN_PAIRED_SHARE * max_pairs:
            is_ours_unique = _are_unique_without(our_content, ours[ignored], min_share)
            is_theirs_unique = _are_unique_without(their_content, theirs[ignored], min_share)
            paired = np.where(is_theirs_unique & is_ours_unique[proposed], proposed, paired)
    return paired


def _are_unique_without(rows: Array, column: Array, min_share: float) -> Array:
    """Return a mask of the rows that differ from all others even without one column.

    `rows` and `column` are hashes. The mask is all False unless `min_share` of the distinct rows
    stay distinct, since a new row could otherwise equal an old one in the other cells by chance.
    """
    rest = pd.Index(rows - column)
    if rest.nunique() < min_share * len(pd.unique(rows)):
        return np.zeros(len(rows), bool)
    return ~rest.duplicated(keep=False)


def _are_mostly_distinct(hashes: Array) -> bool:
    """Return whether there are over half as many distinct values as rows."""
    return 2 * len(pd.unique(hashes)) > len(hashes)


def _are_varied(hashes: Array) -> bool:
    """Return whether no value fills over half of the rows."""
    return bool(2 * pd.Series(hashes).value_counts(sort=False).max() <= len(hashes))


def _pair_equal(ours: Array, theirs: Array, paired: Array) -> Array:
    """Return `paired` with the unpaired rows of equal hashes added.

    Where a hash repeats, their first such row is paired with our first, and so on.
    """

    def with_occurrences(hashes: Array) -> pd.MultiIndex:
        occurrences = pd.Series(hashes).groupby(hashes).cumcount()
        return pd.MultiIndex.from_arrays([hashes, occurrences])

    our_unpaired = np.setdiff1d(np.arange(len(ours)), paired)
    their_unpaired = np.flatnonzero(paired < 0)
    if not (len(our_unpaired) and len(their_unpaired)):
        return paired
    our_index = with_occurrences(ours[our_unpaired])
    found = our_index.get_indexer(with_occurrences(theirs[their_unpaired]))
    paired = paired.copy()
    paired[their_unpaired[found >= 0]] = our_unpaired[found[found >= 0]]
    return paired
