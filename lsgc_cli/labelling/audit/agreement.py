"""How far several people agree on the labels of the same rows."""

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array


def krippendorff_alpha(rows: Array, labels: Array, are_numbers: bool = False) -> float:
    """Return Krippendorff's alpha, which is 1 for full agreement and 0 for agreement by chance.

    Alpha is 1 minus the ratio of the disagreement within rows to that among all labels.

    `labels[i]` is one person's label for the row at the position `rows[i]`. Rows with a single
    label do not count. The distance between two different classes is 1, and that between two
    numbers is their squared difference: Krippendorff's nominal and interval metrics. A label may
    also be a vector of numbers, whose squared differences are summed. The result is NaN if all the
    labels that count are equal.
    """
    if labels.size == 0:
        return np.nan
    has_several_labels = pd.Index(rows).duplicated(keep=False)
    rows = rows[has_several_labels]
    votes = pd.DataFrame(labels[has_several_labels])
    if len(votes.drop_duplicates()) < 2:
        return np.nan
    observed = _disagreement(rows, votes, are_numbers)
    # The disagreement that chance would give is that among all labels, pooled into one row.
    expected = _disagreement(np.zeros(len(rows)), votes, are_numbers)
    return 1 - observed / expected


def _disagreement(rows: Array, votes: pd.DataFrame, are_numbers: bool) -> float:
    """Return the disagreement among the `votes` on each row, summed over the rows.

    For a row with m votes, it is the sum of the distances in all ordered pairs, divided by m - 1.
    """
    n_votes = votes.groupby(rows).size()
    if are_numbers:
        # The squared differences in all ordered pairs sum to 2m(m - 1) times the sample variance.
        variances = votes.astype(float).groupby(rows).var().sum(axis=1)
        return float((2 * n_votes * variances).sum())
    votes_per_class = votes.assign(row=rows).value_counts()
    n_equal_pairs = (votes_per_class**2).groupby("row").sum()
    return float(((n_votes**2 - n_equal_pairs) / (n_votes - 1)).sum())
