"""How far several people agree on the labels of the same rows."""

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array


def krippendorff_alpha(rows: Array, labels: Array, are_numbers: bool = False) -> float:
    """One less the disagreement within rows, over that which chance would give.

    Each entry is one person's label for the row at that position; rows with a single label do not
    count. Two classes differ by 1, and two numbers by their squared difference (Krippendorff's
    nominal and interval metrics). A label may also be a vector of numbers, whose differences are
    summed. The result is NaN if all labels that count are equal.
    """
    is_shared = pd.Index(rows).duplicated(keep=False)
    if not labels.size or len(pd.DataFrame(labels[is_shared]).drop_duplicates()) < 2:
        return np.nan
    rows, votes = rows[is_shared], pd.DataFrame(labels[is_shared])
    within = _disagreement(rows, votes, are_numbers)
    return 1 - within / _disagreement(np.zeros(len(rows)), votes, are_numbers)


def _disagreement(rows: Array, votes: pd.DataFrame, are_numbers: bool) -> float:
    """The sum over rows, each with m labels, of the distances in all ordered pairs over m - 1."""
    sizes = votes.groupby(rows).size()
    if are_numbers:
        return float((2 * sizes * votes.astype(float).groupby(rows).var().sum(axis=1)).sum())
    equal_pairs = (votes.assign(row=rows).value_counts() ** 2).groupby("row").sum()
    return float(((sizes**2 - equal_pairs) / (sizes - 1)).sum())
