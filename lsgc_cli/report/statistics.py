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
"""The share of comparisons in which equal methods may be called different."""


class Difference(NamedTuple):
    mean: float
    margin: float
    """Half the width of the 95% confidence interval; NaN with one draw."""
    p: float
    draws: int


def paired_difference(differences: pd.Series, draws: pd.Series) -> Difference:
    """Student's test and interval for the mean of some differences.

    Those of one draw share a dictionary or a test set, so each draw's mean counts once.
    """
    means = differences.groupby(draws).mean()
    mean, error, count = differences.mean(), means.sem(), len(means)
    if count < 2:
        return Difference(mean, math.nan, math.nan, count)
    if np.allclose(means, mean, rtol=1e-6, atol=0):
        # Counts of errors can agree by chance, and then only their signs are evidence.
        return Difference(mean, 0.0, 2.0 ** (1 - count) if mean else 1.0, count)
    student = stats.t(count - 1)
    p = 2 * student.sf(abs(mean) / error)
    return Difference(mean, student.isf(LEVEL / 2) * error, p, count)


def holm(p: Array) -> Array:
    """Holm's adjusted p-values. A NaN is no test, and stays NaN."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def mean_ranks(losses: pd.DataFrame) -> pd.Series:
    """Each column's mean rank over the rows, where the least loss has rank 1."""
    return losses.rank(axis=1).mean()


def friedman(losses: pd.DataFrame) -> float:
    """The p-value that all columns rank alike over the rows; NaN with under three columns."""
    if losses.shape[1] < 3:
        return math.nan
    if (losses.nunique(axis=1) == 1).all():
        return 1.0
    return float(stats.friedmanchisquare(*losses.to_numpy().T).pvalue)


def wilcoxon(differences: Array) -> float:
    """The exact two-sided p-value of the signed-rank test, ties included. Zeros are left out."""
    differences = differences[differences != 0]
    ranks = (2 * stats.rankdata(abs(differences))).astype(int)  # Doubled, a tied rank is whole.
    chances = np.ones(1)
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    smaller = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    return min(1.0, 2 * float(chances[: smaller + 1].sum()))


def fewest_datasets(n_tests: int) -> int:
    """How many datasets a method must win, losing none, to pass the first of Holm's steps."""
    return math.floor(math.log2(2 * n_tests / LEVEL)) + 1


def cliques(order: list[str], differ: Callable[[str, str], bool]) -> list[list[str]]:
    """The longest runs of two or more neighbours in `order` of which no two differ."""
    runs, reached = [], 0
    for start in range(len(order)):
        end = start + 1
        while end < len(order) and not any(differ(name, order[end]) for name in order[start:end]):
            end += 1
        if end > max(reached, start + 1):
            runs.append(order[start:end])
            reached = end
    return runs
