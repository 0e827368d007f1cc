import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lsgc_cli.protocols.layout import Measure
from lsgc_cli.report import statistics
from lsgc_cli.report.ranking import Ranking
from lsgc_cli.report.statistics import LEVEL

ERROR = Measure(label="error", lower_is_better=True)


def test_holm_steps_down_and_skips_what_was_not_tested():
    adjusted = statistics.holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005, 0.9]))
    assert adjusted == pytest.approx([0.04, 0.09, np.nan, 0.09, 0.025, 0.9], nan_ok=True)


def test_a_paired_difference_is_students_test_of_the_draws_means(rng):
    values, draws = pd.Series(rng.normal(0.5, 1, 20)), pd.Series(np.arange(20) % 5)
    found = statistics.paired_difference(values, draws)
    expected = stats.ttest_1samp(values.to_numpy().reshape(4, 5).mean(axis=0), 0)
    assert found.p == pytest.approx(expected.pvalue)
    assert found.mean + found.margin == pytest.approx(expected.confidence_interval().high)


def test_two_draws_that_agree_exactly_prove_nothing():
    assert statistics.paired_difference(pd.Series([0.5, 0.5]), pd.Series([0, 1])).p > LEVEL


def test_equal_methods_seldom_differ_though_seeds_share_dictionaries(rng):
    draws, by_draw, by_seed = pd.Series(np.arange(20) % 5), [], []
    for _ in range(600):
        values = pd.Series(rng.normal(size=5)[draws] + rng.normal(size=20))
        by_draw.append(statistics.paired_difference(values, draws).p < LEVEL)
        by_seed.append(abs(values.mean()) > stats.t.isf(LEVEL / 2, 19) * values.sem())
    assert 0.03 < np.mean(by_draw) < 0.07 and np.mean(by_seed) > 0.2


def test_equal_methods_seldom_differ_across_datasets_and_a_better_one_does(rng):
    def share_called_different(lead, trials):
        called = []
        for _ in range(trials):
            errors = rng.uniform(5, 40, (15, 1)) + rng.normal([-lead, 0, 0], 1, (15, 3))
            ranking = Ranking(pd.DataFrame(errors, columns=list("ABC")), ERROR)
            called.append(bool(ranking.differing(ranking.p_values(ranking.pairs()))))
        return np.mean(called)

    assert share_called_different(0, 200) <= 0.06 and share_called_different(2, 20) > 0.8


@pytest.mark.parametrize("n_tests", [1, 3, 8, 36])
def test_the_fewest_datasets_are_just_enough(n_tests):
    count = statistics.fewest_datasets(n_tests)
    fewer, enough = (statistics.wilcoxon(np.arange(1.0, n + 1)) for n in (count - 1, count))
    assert enough * n_tests < LEVEL <= fewer * n_tests


def test_a_clique_holds_no_pair_that_differs():
    apart = [{"A", "C"}, {"A", "D"}, {"D", "E"}]
    found = statistics.cliques(list("ABCDE"), lambda *pair: set(pair) in apart)
    assert found == [["A", "B"], ["B", "C", "D"]]


def test_wilcoxons_p_is_exact_with_ties(rng):
    assert statistics.wilcoxon(np.array([1.0, *range(1, 14)])) == pytest.approx(2**-13)
    differences = np.array([1, -1, 2, 2, -2, 3, 0, 5, 4, 4.0])
    exact = stats.wilcoxon(differences[differences != 0], method=stats.PermutationMethod())
    assert statistics.wilcoxon(differences) == pytest.approx(exact.pvalue)
