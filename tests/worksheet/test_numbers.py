import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.columns.base import Hints
from lsgc_cli.labelling.audit.intervals import audit_numbers
from lsgc_cli.tables.number_labels import NumberLabels
from lsgc_cli.tables.same_numbers import agreeing
from lsgc_cli.worksheet.target_kind import look_like_numbers


@pytest.fixture
def prices(tmp_path, monkeypatch, rng):
    """Give a function that writes a.csv with 40 prices in some style, and returns them all."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"area": rng.integers(20, 200, 200), "age": rng.integers(0, 90, 200)})
    values = 40 * table["area"] - 5 * table["age"] + rng.normal(0, 50, 200)

    def write(style="{:.0f}".format, **options):
        labels = values.map(style).where(table.index < 40)
        table.assign(label=labels).to_csv("a.csv", index=False, **options)
        return values

    return write


def german(value):
    return f"{value:,.2f} €".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    ("style", "separator", "pattern"),
    [
        ("{:.0f}".format, ",", r"\d+"),
        ("${:,.2f}".format, ",", r"\$(\d,)?\d{3}\.\d\d"),
        ("{:.1f} kg".format, ",", r"\d+\.\d kg"),
        (german, ";", r"(\d\.)?\d{3},\d\d €"),
    ],
)
def test_numbers_are_filled_as_the_column_has_them(
    prices, lsgc, read, given, style, separator, pattern
):
    truth = prices(style, sep=separator)
    printed = lsgc("label", "a.csv", "-o", "out.csv")
    assert "taken as numbers" in printed.stderr and "guessing their mean" in printed.stdout
    out = read("out.csv", sep=separator)
    assert list(out)[3:] == ["confidence", "label_guess", "label_low", "label_high", "label_row"]
    assert set(out["confidence"][40:].str.replace(",", ".")) == {"0.9"} and not any(
        out["label_low"][:40]
    )
    mark = "," if separator == ";" else "."
    value, low, high = (
        out[name][40:].map(lambda text: float(re.sub(rf"[^\d{mark}]", "", text).replace(",", ".")))
        for name in ("label", "label_low", "label_high")
    )
    assert out[["label", "label_low", "label_high"]][40:].stack().str.fullmatch(pattern).all()
    assert (value - truth).abs().mean() < 80 and truth[40:].between(low, high).mean() > 0.75
    assert len(given("out.csv")) == 40


def test_a_reformatted_guess_stays_one_and_a_correction_does_not(prices, lsgc, given):
    prices("{:.2f}".format)
    lsgc("label", "a.csv", "-o", "out.xlsx")
    out = pd.read_excel("out.xlsx", engine="openpyxl")
    assert (out.dtypes[["label", "label_guess", "label_low"]] == "float64").all()
    out.loc[40:, "label"] = out["label"][40:].round(1)
    out.loc[50, "label"] += 3
    out.to_csv("edited.csv", index=False)
    assert given("edited.csv").keys() == {*range(40), 50}


def test_suggesting_asking_auditing_and_learning_from_work_for_numbers(
    prices, lsgc, read, monkeypatch
):
    truth = prices()
    replies = iter(["cheap", "900000", "4000", "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(replies))
    said = lsgc("suggest", "a.csv", "--ask", "-o", "asked.csv").stdout
    assert "'cheap' is not a number" in said and "far outside" in said
    assert list(read("asked.csv")["label"][40:].unique()) in (["", "4000"], ["4000", ""])
    read("a.csv")[["area", "age"]][40:].to_csv("new.csv", index=False)
    lsgc("label", "new.csv", "--learn-from=a.csv", "-o", "filled.csv")
    lsgc("audit", "filled.csv", "-n", 50, "-o", "audit.csv")
    table = read("audit.csv")
    drawn = table["label_audit"] != ""
    assert not any(table["label_low"][drawn])
    table.loc[drawn, "label"] = truth[40:].round().astype(int).astype(str).to_numpy()[drawn]
    table.to_csv("audit.csv", index=False)
    assert "mean absolute error" in lsgc("audit", "audit.csv").stdout
    Path("figures.csv").write_text(lsgc("audit", "audit.csv", "--format=csv").stdout)
    error, mean = pd.read_csv("figures.csv").itertuples()
    assert (
        error.low
        < (table["label_guess"].astype(float) - truth[40:].to_numpy()).abs().mean()
        < error.high
    )
    assert mean.low < truth[40:].mean() < mean.high < mean.low + 60


def test_a_word_among_the_numbers_is_named(prices, lsgc, read):
    prices()
    read("a.csv").assign(label=lambda t: t["label"].mask(t.index == 3, "tbd")).to_csv(
        "a.csv", index=False
    )
    assert "numbers, except 'tbd'" in lsgc("label", "a.csv", "-o", "out.csv", status=2).stderr
    assert "numbers" in lsgc("label", "a.csv", "--blank=tbd", "-o", "out.csv").stderr
    assert "recall" in lsgc("label", "a.csv", "--as=classes", "-o", "out.csv").stdout


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([f"{n * 1.7:.1f}" for n in range(12)], True),
        ([str(n) for n in (18, 25, 31, 33, 40, 47, 52, 58, 61, 70)], True),
        ([f"{n * 1.7:.1f}" for n in range(9)], False),
        ([str(n % 4 * 2.5) for n in range(40)], False),
        ([f"1.{n}" for n in range(1, 13)], False),
        ([str(n) for n in range(77) if n % 9], False),
        ([str(n) for n in range(101, 120)], False),
        ([f"{n * 37:05}" for n in range(12)], False),
    ],
)
def test_which_labels_are_numbers(labels, expected):
    labels = np.array(labels, object)
    assert look_like_numbers(labels, NumberLabels.of(labels, Hints(), ".")) == expected


def test_a_respelt_label_is_its_guess_and_a_rounder_or_finer_one_a_correction():
    same = [("12,5", "12.50"), ("0.30000000000000004", "0.3"), ("0.30000001192092896", "0.3")]
    same += [("$1,234.56", "1234.56"), ("48.0%", "0.48"), ("7.25", "7.25")]
    other = [("12.6", "12.50"), ("-3", "3"), ("cat", "3"), ("38.4", "38"), ("12 lb", "12 kg")]
    other += [("0", "0.48"), ("1", "0.52"), ("1", "0.61")]
    assert agreeing(*np.transpose(same + other)).tolist() == [True] * 6 + [False] * 8


def test_a_whole_column_that_was_rounded_holds_no_correction():
    fine, coarse = [f"{n}.4" for n in range(20)], [str(n) for n in range(20)]
    assert agreeing(fine, coarse).all() and agreeing(coarse, fine).all()


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_a_refill_without_an_edit_finds_no_correction(prices, lsgc, given, kind):
    prices("{:.2f}".format)
    pd.read_csv("a.csv").astype(kind).to_parquet("a.parquet")
    lsgc("label", "a.parquet", "-o", "out.parquet")
    assert len(given("out.parquet")) == 40


@pytest.mark.parametrize(("usual", "odd"), [("{}000", "45k"), ("0,{}", "0.125"), ("0.{}", "5%")])
def test_one_label_on_another_scale_is_no_number(usual, odd):
    labels = np.array([*map(usual.format, range(11, 30)), odd], object)
    assert np.isnan(NumberLabels.of(labels, Hints(), ".").read(labels)).tolist() == [False] * 19 + [
        True
    ]


@pytest.mark.parametrize("unit", ["", " kg"])
def test_a_decimal_comma_survives_a_round_in_a_workbook(prices, lsgc, unit):
    truth = prices(lambda value: f"{value / 1000:.3f}{unit}".replace(".", ","), sep=";") / 1000
    lsgc("suggest", "a.csv", "--decimal=,", "-o", "round.xlsx")
    table = pd.read_excel("round.xlsx", engine="openpyxl").astype({"label": object})
    table.loc[50, "label"] = round(truth[50], 2)
    table.to_excel("round.xlsx", index=False)
    lsgc("label", "round.xlsx", "-o", "out.xlsx")
    filled = pd.read_excel("out.xlsx", engine="openpyxl")["label"]
    assert unit or filled.dtype == "float64"
    values = filled.astype(str).str.removesuffix(unit).str.replace(",", ".").astype(float)
    assert (values - truth).abs().mean() < 0.1


def test_the_audits_intervals_hold_for_errors_with_a_long_tail(rng):
    guesses = rng.normal(size=5000)
    truth, covered = guesses + rng.lognormal(size=5000), []
    for _ in range(150):
        answers = np.where(rng.permutation(5000) < 60, truth, np.nan)
        figures = audit_numbers(guesses, answers, np.zeros(0))
        exact = [abs(truth - guesses).mean(), truth.mean()]
        covered.append((figures["low"] <= exact) & (exact <= figures["high"]))
    assert np.mean(covered) > 0.9
