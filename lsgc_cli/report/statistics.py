"""Tests of whether methods differ: within a dataset by draw, and across datasets by rank.

Across datasets, Friedman's test comes first, as Demšar recommends (JMLR, 2006). Pairs then get
Wilcoxon's test with Holm's correction, as Benavoli, Corani and Mangili do (JMLR, 2016).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from lsgc_cli.arrays import Array

LEVEL = 0.05
"""The significance level: the share of comparisons in which equal methods may be told apart."""


class Difference(NamedTuple):
    """A mean paired difference, with its uncertainty."""

    mean: float
    margin: float
    """Half the width of the 95% confidence interval, or NaN with only one draw."""
    p: float
    """The two-sided p-value, or NaN with only one draw."""
    draws: int
    """The number of independent draws."""


def paired_difference(differences: pd.Series, draws: pd.Series) -> Difference:
    """Return Student's t-test and confidence interval for the mean of some differences.

    `draws` gives each difference's draw. The differences of one draw share a dictionary or a test
    set, and are not independent. So the standard error is taken over the draws' means.
    """
    means = differences.groupby(draws).mean()
    mean = differences.mean()
    count = len(means)
    if count < 2:
        return Difference(mean, math.nan, math.nan, count)
    if np.allclose(means, mean, rtol=1e-6, atol=0):
        # Counts of errors can agree by chance. A standard error of zero would then overstate the
        # evidence, so the p-value is that of the sign test.
        return Difference(mean, 0.0, 2.0 ** (1 - count) if mean else 1.0, count)
    standard_error = means.sem()
    student = stats.t(count - 1)
    p = 2 * student.sf(abs(mean) / standard_error)
    return Difference(mean, student.isf(LEVEL / 2) * standard_error, p, count)


def holm(p: Array) -> Array:
    """Return Holm's adjusted p-values. A NaN does not count as a test, and stays NaN."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def mean_ranks(losses: pd.DataFrame) -> pd.Series:
    """Return each column's mean rank over the rows. In a row, the least loss has rank 1."""
    return losses.rank(axis=1).mean()


def friedman(losses: pd.DataFrame) -> float:
    """Return the p-value of Friedman's test that all columns rank alike over the rows.

    The test needs three columns. With fewer, the result is NaN.
    """
    if losses.shape[1] < 3:
        return math.nan
    if (losses.nunique(axis=1) == 1).all():
        return 1.0
    return float(stats.friedmanchisquare(*losses.to_numpy().T).pvalue)


def wilcoxon(differences: Array) -> float:
    """Return the exact two-sided p-value of Wilcoxon's signed-rank test, even with tied ranks.

    Differences of zero are left out.
    """
    differences = differences[differences != 0]
    ranks = (2 * stats.rankdata(abs(differences))).astype(int)  # Doubled, a tied rank is whole.
    # Under the null hypothesis, each rank joins the positive sum with probability 1/2. Adding the
    # ranks one by one gives the distribution of that sum.
    probabilities = np.ones(1)
    for rank in ranks:
        probabilities = (np.pad(probabilities, (0, rank)) + np.pad(probabilities, (rank, 0))) / 2
    smaller_sum = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    return min(1.0, 2 * float(probabilities[: smaller_sum + 1].sum()))


def fewest_datasets(n_tests: int) -> int:
    """Return the fewest datasets on which any of `n_tests` Wilcoxon tests can be significant.

    Winning on all of n datasets gives p = 2 / 2**n, which Holm's first step multiplies by the
    number of tests.
    """
    return math.floor(math.log2(2 * n_tests / LEVEL)) + 1


def cliques(order: list[str], differ: Callable[[str, str], bool]) -> list[list[str]]:
    """Return the maximal stretches of two or more neighbours in `order` of which no two differ."""
    stretches = []
    last_end = 0
    for start in range(len(order)):
        end = start + 1
        while end < len(order) and not any(differ(name, order[end]) for name in order[start:end]):
            end += 1
        if end > max(last_end, start + 1):
            stretches.append(order[start:end])
            last_end = end
    return stretches
