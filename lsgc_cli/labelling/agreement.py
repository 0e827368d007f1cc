"""How far several people agree on the labels of the same rows."""

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array


def krippendorff_alpha(rows: Array, labels: Array, are_numbers: bool = False) -> float:
    """One less the disagreement within rows, over that which chance would give.

    Each entry is one person's label for the row at that position; rows with a single label do not
    count. Two classes differ by 1, and two numbers by their squared difference (Krippendorff's
    nominal and interval metrics). The result is NaN if all labels that count are equal.
    """
    votes = pd.DataFrame({"row": rows, "label": labels})
    votes = votes[votes.groupby("row")["label"].transform("size") > 1]
    if votes["label"].nunique() < 2:
        return np.nan
    within, overall = (
        _disagreements(votes, are_numbers),
        _disagreements(votes.assign(row=0), are_numbers),
    )
    return float(1 - within.sum() / overall.sum())


def _disagreements(votes: pd.DataFrame, are_numbers: bool) -> pd.Series:
    """For each row with m labels, the sum of the distances in all ordered pairs, over m - 1."""
    sizes = votes.groupby("row").size()
    if are_numbers:
        return 2 * sizes * votes["label"].astype(float).groupby(votes["row"]).var()
    equal_pairs = (votes.groupby(["row", "label"]).size() ** 2).groupby("row").sum()
    return (sizes**2 - equal_pairs) / (sizes - 1)
