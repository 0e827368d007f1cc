import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_score, recall_score

from lsgc_cli import audit
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.audit.intervals import audit_numbers
from lsgc_cli.labelling.audit.statistics import checks_to_halve


@pytest.mark.parametrize("n_wrong", [0, 3, 40])
def test_the_errors_interval_is_clopper_and_pearsons(n_wrong):
    answers = ["b"] * n_wrong + ["a"] * (40 - n_wrong) + [None] * 960
    error = audit(["a"] * 1000, answers).iloc[0]
    assert error["estimate"] == n_wrong / 40
    assert np.allclose([error["low"], error["high"]], binomtest(n_wrong, 40).proportion_ci())


def test_shares_are_corrected_by_the_sample_and_given_labels_count_exactly():
    guesses, answers = np.repeat([0, 1], [600, 200]), np.full(800, -1)
    answers[:100] = np.repeat([0, 1], [90, 10])
    shares = audit(guesses, answers, given=[2] * 200).iloc[1:]
    assert shares["class"].tolist() == [0, 1, 2]
    assert np.allclose(shares["estimate"], [0.54, 0.26, 0.2]) and shares["low"].iloc[2] == 0.2


def test_a_full_check_leaves_no_doubt_of_the_shares():
    shares = audit(list("aaab"), list("aabb")).iloc[1:, 2:]
    assert (shares == 0.5).all(axis=None)


def test_intervals_cover_with_few_errors_and_a_rare_class(rng):
    truth = rng.choice(3, 3000, p=[0.6, 0.38, 0.02])
    guesses = np.where(rng.random(3000) < np.array([0.02, 0.02, 0.7])[truth], 0, truth)
    true = np.array([np.mean(guesses != truth), *np.bincount(truth) / 3000])
    covered = []
    for _ in range(200):
        found = audit(guesses, np.where(rng.permutation(3000) < 80, truth, np.nan))
        covered.append((found["low"] <= true) & (true <= found["high"]))
    assert np.mean(covered, axis=0).min() >= 0.92


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", -1])
def test_any_blank_marks_an_unchecked_row(blank):
    assert audit(pd.Series(list("abab")), ["a", "a", blank, blank])["estimate"][0] == 0.5


def test_minus_one_is_a_class_where_it_was_guessed():
    assert audit([-1, 1, 1, 1], [-1, -1, None, None])["estimate"][0] == 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], ["a", "b"]), "1 guesses, but 2 answers"),
        ((["a"], [None]), "all answers are blank"),
        ((["a", None], ["a", "b"]), "only answers may be blank"),
        ((["1", "2"], [1, None]), "one type"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        audit(*arguments)


def test_the_further_checks_do_halve_the_interval():
    def width(n):
        return np.ptp(binomtest(round(0.1 * n), n).proportion_ci())

    assert width(100 + checks_to_halve(0.1, 100)) == pytest.approx(width(100) / 2, rel=0.02)


def test_recall_and_precision_intervals_cover_even_for_a_class_of_three_percent(rng):
    truth = rng.choice(3, 3000, p=[0.6, 0.37, 0.03])
    guesses = np.where(
        rng.random(3000) < np.array([0.05, 0.1, 0.42])[truth], (truth + 1) % 3, truth
    )
    exact = [
        *recall_score(truth, guesses, average=None),
        *precision_score(truth, guesses, average=None),
    ]
    held = []
    for _ in range(200):
        answers = np.where(rng.permutation(3000) < 100, truth, -1)
        figures = audit(guesses, answers, per_class=True)[4:]
        held.append((figures["low"] <= exact) & (exact <= figures["high"]))
    assert list(figures["quantity"]) == ["recall"] * 3 + ["precision"] * 3
    assert np.mean(held, axis=0).min() >= 0.93
    whole = audit(guesses, truth, per_class=True)[4:]
    np.testing.assert_allclose(whole["estimate"], exact)


@pytest.mark.parametrize("misses", [[0] * 20, [0.1] * 19 + [0.3], [0] * 19 + [2]])
def test_ties_among_numbers_give_sane_intervals(misses):
    guesses = np.linspace(1, 5, 100).round(1)
    answers = np.append(guesses[:20] + misses, np.full(80, np.nan))
    figures = audit_numbers(guesses, answers, np.zeros(0))
    assert (figures["high"] - figures["low"]).between(0.01, 2).all()


def test_guesses_that_no_checked_row_has_may_all_be_wrong():
    guesses, answers = np.repeat([1, 0], [13, 900]), np.full(913, -1)
    answers[13:63] = [1, *[0] * 49]
    found = audit(guesses, answers)
    assert found.loc[found["class"] == 1, "low"].item() == pytest.approx(1 / 913)
