"""Joining copies of a table that several people have labelled."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.labelling.audit.agreement import krippendorff_alpha
from lsgc_cli.worksheet.sheet import Worksheet

pytestmark = pytest.mark.extra

_ = np.nan
PUBLISHED = np.array(
    [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, _, _, _],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, _, 3],
        [_, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, _],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, _],
    ]
)
"""The example in Krippendorff's "Computing Krippendorff's Alpha-Reliability" (2011)."""


def alpha(matrix, are_numbers):
    is_given = ~np.isnan(matrix)
    return krippendorff_alpha(np.nonzero(is_given)[1], matrix[is_given], are_numbers)


def test_alpha_is_as_published():
    assert (round(alpha(PUBLISHED, False), 3), round(alpha(PUBLISHED, True), 3)) == (0.743, 0.849)


@pytest.mark.parametrize("level", ["nominal", "interval"])
def test_alpha_equals_that_of_an_independent_implementation(rng, level):
    import krippendorff

    for n_people in (2, 3, 6):
        matrix = np.where(rng.random((n_people, 50)) < 0.7, rng.integers(4, size=50), 2.5)
        matrix[rng.random(matrix.shape) < 0.3] = np.nan
        expected = krippendorff.alpha(matrix, level_of_measurement=level)
        assert alpha(matrix, level == "interval") == pytest.approx(expected)


@pytest.fixture
def copy_with(truth, read):
    """Give a function that writes a copy of a table with some more labels."""

    def write(name, labels, source="a.csv", rows=slice(None)):
        table = read(source)
        table.loc[list(labels), "label"] = list(labels.values())
        table[rows].to_csv(name, index=False)

    return write


def test_agreed_rows_get_their_label_and_the_others_are_numbered(copy_with, lsgc, read, given):
    copy_with("ann.csv", {20: "cat", 21: "cat", 22: "cat", 23: "eel"})
    copy_with("bo.csv", {20: "cat", 21: "dog", 22: "dog", 24: "owl"}, rows=slice(None, None, -1))
    lsgc("label", "bo.csv", "-o", "bo.xlsx")
    said = lsgc("merge", "ann.csv", "bo.xlsx", "-o", "out.csv").stdout
    assert "15 of 17 rows" in said and "86.7%" in said and re.search(r"2  cat and dog", said)
    assert given("out.csv") == given("a.csv") | {20: "cat", 23: "eel", 24: "owl"}
    out = read("out.csv")
    assert (
        out["label_next"][20:24].tolist() == ["", "1", "2", ""] and (out["label"] != "").sum() == 15
    )
    assert out["label_votes"][21] == "ann.csv: cat; bo.xlsx: dog"
    lsgc("suggest", "out.csv", "-n", 5, "-o", "round.csv")
    assert read("round.csv")["label_next"][[21, 22]].tolist() == ["1", "2"]
    copy_with("out.csv", {21: "cat"}, "out.csv")
    lsgc("suggest", "out.csv", "-n", 5, "-o", "later.csv")
    assert read("later.csv")["label_next"][22] == "1"


def test_the_terminal_asks_about_disputed_rows_first_with_the_votes(copy_with, lsgc, monkeypatch):
    copy_with("ann.csv", {21: "cat"})
    copy_with("bo.csv", {21: "dog"})
    lsgc("merge", "ann.csv", "bo.csv", "-o", "out.csv")
    monkeypatch.setattr("builtins.input", lambda prompt: "dog")
    said = lsgc("suggest", "out.csv", "--ask", "-n", 1, "-o", "settled.csv").stdout
    assert "Row 23" in said and "label_votes: ann.csv: cat; bo.csv: dog" in said


@pytest.mark.parametrize("command", [["label"], ["suggest"], ["audit", "-n", 5]])
def test_merging_a_file_with_itself_changes_nothing(filled, lsgc, command):
    lsgc(*command, "filled.csv", "-o", "one.csv")
    assert "100.0%" in lsgc("merge", "one.csv", "one.csv", "-o", "out.csv").stdout
    assert Path("out.csv").read_bytes() == Path("one.csv").read_bytes()


def test_guesses_are_never_merged_and_never_outvote_a_label(filled, copy_with, lsgc, given, read):
    copy_with("bo.csv", {20: "owl"})
    for copies in (["filled.csv", "bo.csv"], ["bo.csv", "filled.csv"]):
        lsgc("merge", *copies, "-o", f"{copies[0]}-out.csv")
        assert given(f"{copies[0]}-out.csv") == given("bo.csv")
    assert (read("bo.csv-out.csv")["label"] != "").sum() == 13


def test_labelled_rows_that_the_first_copy_lacks_are_added(copy_with, lsgc, read):
    copy_with("ann.csv", {}, rows=slice(50))
    copy_with("bo.csv", {60: "cat", 61: "cat"})
    copy_with("cy.csv", {60: "cat", 61: "dog", 62: "eel"}, rows=slice(55, None))
    lsgc("merge", "ann.csv", "bo.csv", "cy.csv", "-o", "out.xlsx")
    sheet = Worksheet(Path("out.xlsx"))
    assert sheet.record.given[50:].tolist() == ["cat", "", "eel"] and sheet.record.next[51] == 1
    assert (
        sheet.table.features["x"][50:].tolist() == read("a.csv")["x"][60:63].astype(float).tolist()
    )


def test_classes_agree_though_a_program_has_saved_them_as_fractions(truth, lsgc, read):
    read("a.csv").replace({"cat": "1", "dog": "2", "eel": "3"}).to_csv("b.csv", index=False)
    pd.read_csv("b.csv").to_csv("c.csv", index=False)
    assert "100.0%" in lsgc("merge", "b.csv", "c.csv", "-o", "out.csv").stdout
    assert read("out.csv")["label"].equals(read("b.csv")["label"])


def test_a_latecomer_adds_a_vote_and_only_one_who_saw_the_votes_settles(copy_with, lsgc, read):
    for name, label in {"ann.csv": "cat", "bo.csv": "dog", "cy.csv": "eel"}.items():
        copy_with(name, {20: label, 21: label, 22 + len(name): "cat"})
    for _ in range(2):
        lsgc("merge", "ann.csv", "bo.csv", "-o", "two.csv")
    assert "still in dispute" in lsgc("label", "two.csv", "-o", "filled.csv").stderr
    assert "settle the 2 rows" in lsgc("merge", "two.csv", "cy.csv", "-o", "three.csv").stderr
    assert read("three.csv")["label_votes"][20] == "ann.csv: cat; bo.csv: dog; cy.csv: eel"
    copy_with("judge.csv", {20: "dog"}, "three.csv")
    lsgc("merge", "three.csv", "judge.csv", "-o", "out.csv")
    assert read("out.csv")["label"][[20, 21]].tolist() == ["dog", ""]


def test_a_vote_that_was_overruled_does_not_reopen_its_row(copy_with, lsgc, read):
    copy_with("ann.csv", {20: "cat"}, rows=slice(80))
    copy_with("bo.csv", {20: "dog"})
    assert "left out 10 unlabelled" in lsgc("merge", "ann.csv", "bo.csv", "-o", "two.csv").stderr
    copy_with("settled.csv", {20: "cat"}, "two.csv")
    copy_with("bo.csv", {21: "eel"}, "bo.csv")
    lsgc("merge", "settled.csv", "bo.csv", "-o", "out.csv")
    assert read("out.csv")["label"][[20, 21]].tolist() == ["cat", "eel"]


def test_a_dispute_that_two_people_settle_differently_stays_open(copy_with, lsgc, read):
    for source in ("a.csv", "two.csv"):
        copy_with("ann.csv", {20: "cat"}, source)
        copy_with("bo.csv", {20: "dog"}, source)
        assert "settle the 1 rows" in lsgc("merge", "ann.csv", "bo.csv", "-o", "two.csv").stderr


def test_another_column_of_labels_is_named_and_headers_may_differ_in_case(truth, lsgc, read):
    read("a.csv").assign(size=["s", "m"] * 5 + [""] * 80).to_csv("a.csv", index=False)
    read("a.csv").rename(columns={"x": "X", "y": "Y"}).to_csv("b.csv", index=False)
    lsgc("label", "b.csv", "--label=size", "-o", "c.csv")
    assert "differ in 'size'" in lsgc("merge", "a.csv", "c.csv", "-o", "out.csv").stderr
    assert len(read("out.csv")) == 90


def test_an_added_row_keeps_its_cells_though_its_headers_differ_in_case(copy_with, lsgc, read):
    copy_with("ann.csv", {}, rows=slice(50))
    copy_with("bo.csv", {60: "cat"})
    read("bo.csv").rename(columns={"x": "X", "y": "Y"}).to_csv("bo.csv", index=False)
    lsgc("merge", "ann.csv", "bo.csv", "-o", "out.csv")
    added = read("out.csv").loc[50, ["x", "y", "label"]].tolist()
    assert added == [*read("a.csv").loc[60, ["x", "y"]], "cat"]


def test_numbers_agree_by_value(truth, lsgc, read):
    for name, spelling, last in (("ann.csv", "{:.1f}", 50), ("bo.csv", "{:.2f}", 60)):
        labels = [*(spelling.format(1.5 * n) for n in range(19)), last, *[""] * 70]
        read("a.csv").assign(label=labels).to_csv(name, index=False)
    said = lsgc("merge", "ann.csv", "bo.csv", "-o", "out.csv").stdout
    assert "95.0%" in said and "alpha: 0.98" in said and "confused" not in said


def test_codes_stay_apart_and_another_case_is_respelt_with_a_line(copy_with, lsgc, read):
    copy_with("ann.csv", {20: "1.1", 21: "1.1"})
    copy_with("bo.csv", {21: "1.10", 22: "1.10", 23: "Cat"})
    assert "'Cat' as 'cat'" in lsgc("merge", "ann.csv", "bo.csv", "-o", "out.csv").stderr
    assert read("out.csv")["label"][20:24].tolist() == ["1.1", "", "1.10", "cat"]


@pytest.mark.parametrize("names", [("ann.csv", "bo.csv"), ("bo.csv", "ann.csv")])
@pytest.mark.parametrize(
    ("spelling", "n_first", "n_second"),
    [("{:,.0f}", 30, 30), ("{:,.0f}", 8, 8), ("{:.2f}", 0, 30), ("{:.1f}%", 0, 30)],
)
def test_numbers_keep_their_values_from_a_copy_with_other_marks(
    truth, lsgc, read, names, spelling, n_first, n_second
):
    values = 1500.0 + 137 * np.arange(n_first + n_second)
    labels = pd.Series(values).map(spelling.format)
    copies = dict(zip(names, (labels[:n_first], labels[n_first:]), strict=True))
    read("a.csv").assign(label=copies["ann.csv"]).to_csv("ann.csv", index=False)
    table = read("a.csv").assign(label=copies["bo.csv"]).fillna("")
    table = table.map(lambda text: text.translate(str.maketrans(".,", ",.")))
    table.to_csv("bo.csv", sep=";", index=False)
    lsgc("merge", *names, "-o", "out.csv")
    sheet = Worksheet(Path("out.csv"))
    assert sheet.target.values(sheet.labels()[: len(values)]).tolist() == values.tolist()


def test_numbers_in_other_units_are_refused(truth, lsgc, read):
    for name, unit in (("ann.csv", "kg"), ("bo.csv", "g")):
        labels = [f"{1.5 * n} {unit}" if n < 20 else "" for n in range(90)]
        read("a.csv").assign(label=labels).to_csv(name, index=False)
    said = lsgc("merge", "ann.csv", "bo.csv", "-o", "out.csv", status=2).stderr
    assert "bo.csv" in said and "one unit" in said


def test_rows_that_two_people_appended_under_one_number_are_two_rows(truth, lsgc, read):
    table = pd.DataFrame({"id": range(1, 42), "channel": "mail", "label": ""})
    table["text"] = [f"a ticket on topic {number}" for number in range(41)]
    table.to_csv("ann.csv", index=False)
    table.loc[40, ["text", "label"]] = "please close my account", "closing"
    table.to_csv("bo.csv", index=False)
    lsgc("merge", "ann.csv", "bo.csv", "-o", "out.csv")
    assert read("out.csv")["label"][40:].tolist() == ["", "closing"]


def test_copies_with_equal_rows_match_though_another_column_was_filled(copy_with, lsgc, read):
    table = read("a.csv").assign(size="")
    table.loc[80] = table.loc[81]
    table.to_csv("a.csv", index=False)
    table.loc[20:29, ["label", "size"]] = "cat", "big"
    table.to_csv("bo.csv", index=False)
    assert "differ in 'size'" in lsgc("merge", "a.csv", "bo.csv", "-o", "out.csv").stderr
    assert read("out.csv")["label"].equals(table["label"])


def test_a_dispute_on_a_row_that_the_first_copy_lacks_stays_open(copy_with, lsgc, read):
    copy_with("ann.csv", {}, rows=slice(50))
    copy_with("bo.csv", {60: "cat"})
    copy_with("cy.csv", {60: "dog"})
    lsgc("merge", "bo.csv", "cy.csv", "-o", "two.csv")
    lsgc("merge", "ann.csv", "two.csv", "-o", "out.csv")
    assert read("out.csv")["label_votes"][50] == "bo.csv: cat; cy.csv: dog"


def test_the_page_takes_up_the_disputes_that_its_input_has_gained(copy_with, lsgc, page, read):
    copy_with("ann.csv", {20: "cat", 21: "cat"})
    copy_with("bo.csv", {20: "dog"})
    copy_with("cy.csv", {20: "eel", 21: "eel", 22: "cat"})
    lsgc("merge", "ann.csv", "bo.csv", "-o", "two.csv")
    work = page("two.csv")
    work.give({20: "dog"})
    work.stop()
    lsgc("merge", "ann.csv", "bo.csv", "cy.csv", "-o", "three.csv")
    page("three.csv").stop()
    assert read("out.csv")["label"][20:23].tolist() == ["dog", "", "cat"]
    assert read("out.csv")["label_votes"][21] == "ann.csv: cat; cy.csv: eel"


def test_copies_that_share_no_rows_are_refused(copy_with, lsgc):
    copy_with("ann.csv", {}, rows=slice(40))
    copy_with("bo.csv", {}, rows=slice(40, None))
    assert "shares no row" in lsgc("merge", "ann.csv", "bo.csv", "-o", "out.csv", status=2).stderr
    assert "two or more" in lsgc("merge", "ann.csv", "-o", "out.csv", status=2).stderr
    assert "is the input" in lsgc("merge", "a.csv", "bo.csv", "-o", "bo.csv", status=2).stderr
    assert not Path("out.csv").exists()
