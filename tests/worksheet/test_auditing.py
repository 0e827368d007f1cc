import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from lsgc_cli import audit
from lsgc_cli.cli import main


@pytest.fixture
def answer(truth, read):
    """Answer the drawn rows, of which the first three turn out to be foxes."""

    def fill(path, leave=0):
        table = read(path)
        numbers = pd.to_numeric(table["label_audit"])
        open_rows = (table["label"] == "") & (numbers <= numbers.max() - leave)
        table["label"] = table["label"].mask(open_rows, np.where(numbers <= 3, "fox", truth))
        table.to_csv(path, index=False)
        return table

    return fill


def figures(lsgc, path):
    return pd.read_csv(io.StringIO(lsgc("audit", path, "--format=csv").stdout))


def test_the_command_prints_what_the_function_gives(filled, lsgc, read, answer):
    assert (
        "Hide the column label_guess" in lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv").stderr
    )
    drawn = read("c.csv").query("label_audit != ''")
    assert len(drawn) == 20 and set(drawn["label"]) == {""} and drawn.index.min() >= 12
    table = answer("c.csv")[12:]
    answers = table["label"].where(table["label_audit"] != "")
    expected = audit(filled["label"][12:], answers, filled["label"][:12])
    assert np.allclose(figures(lsgc, "c.csv").iloc[:, 2:], expected.iloc[:, 2:])
    said = lsgc("audit", "c.csv").stdout
    assert "15.0%" in said and "share of fox" in said and "halve" in said


def test_changes_outside_the_sample_move_nothing(filled, lsgc, read, answer):
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    table, before = answer("c.csv"), figures(lsgc, "c.csv")
    outside = table.index[(table["label_audit"] == "") & (table["label_guess"] != "")]
    table.loc[outside[:5], "label"], table.loc[outside[5:8], "label_guess"] = "owl", ""
    table.to_csv("c.csv", index=False)
    lsgc("label", "c.csv", "-o", "kept.xlsx")
    assert figures(lsgc, "c.csv").equals(before) and figures(lsgc, "kept.xlsx").equals(before)


def test_a_second_draw_adds_to_the_first_and_blanks_are_reported(filled, lsgc, read, answer):
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    first = answer("c.csv").query("label_audit != ''")
    lsgc("audit", "c.csv", "-n", 10, "-o", "d.csv")
    second = answer("d.csv", leave=2)
    assert second.loc[first.index, ["label", "label_audit"]].equals(first[["label", "label_audit"]])
    result = lsgc("audit", "d.csv")
    assert "28 guesses checked" in result.stdout and "2 of the 30 drawn rows" in result.stderr


@pytest.mark.parametrize("command", ["label", "suggest"])
def test_the_guesses_are_frozen_until_a_refill(filled, lsgc, read, answer, command):
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    table = answer("c.csv", leave=2)
    lsgc(command, "c.csv", "-o", "new.csv")
    new = read("new.csv")
    assert new[["label_guess", "label_audit"]].equals(table[["label_guess", "label_audit"]])
    assert (new["label"][new["label_audit"] != ""] == "").sum() == 2
    assert figures(lsgc, "new.csv").equals(figures(lsgc, "c.csv"))


def test_a_refill_ends_the_audit_and_keeps_its_answers_and_figures(filled, lsgc, answer, given):
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    answer("c.csv", leave=2)
    assert "ends the audit" in lsgc("label", "c.csv", "--refill", "-o", "new.csv").stderr
    assert given("new.csv") == given("c.csv") and len(given("new.csv")) == 30
    assert figures(lsgc, "new.csv").equals(figures(lsgc, "c.csv"))
    assert "of the earlier guesses" in lsgc("audit", "new.csv").stdout
    lsgc("audit", "new.csv", "-n", 5, "-o", "d.csv")
    assert "none of the 5 rows" in lsgc("audit", "d.csv", status=2).stderr


def is_right(table):
    return (table["label_audit"] != "") & (table["label"] == table["label_guess"])


ACCIDENTS = {
    "confirmed": lambda t: t.assign(label_guess=t["label_guess"].mask(is_right(t), "")),
    "capitalised": lambda t: t.assign(label=t["label"].mask(is_right(t), t["label"].str.title())),
    "deleted": lambda t: t[t["label"] != "fox"],
    "appended": lambda t: pd.concat([t, *[t[t["label_audit"] == ""]] * 5]),
    "filtered": lambda t: t[t["label_audit"] != ""],
    "copied": lambda t: pd.concat([t, t[t["label"] == "fox"]]),
    "unnumbered": lambda t: t.drop(columns=["label_audit", "label_guess"]),
}


@pytest.fixture
def answered(filled, lsgc, answer):
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    return answer("c.csv")


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_no_accident_spoils_an_audit_that_was_recorded(answered, lsgc, accident):
    before = figures(lsgc, "c.csv")
    ACCIDENTS[accident](answered).to_csv("c.csv", index=False)
    after = figures(lsgc, "c.csv")
    if accident == "deleted":
        assert (after["estimate"][0], after["low"][0]) == (0.15, 0)
        assert "3 of the 20 drawn rows have been deleted" in lsgc("audit", "c.csv").stderr
    else:
        assert after.equals(before)


@pytest.mark.parametrize(
    ("accident", "status", "message"),
    [
        ("confirmed", 2, "17 drawn row(s) have lost their label_guess"),
        ("deleted", 2, "3 number(s) are missing from label_audit"),
        ("copied", 2, "a number in label_audit repeats"),
        ("filtered", 2, "it holds only the drawn rows"),
        ("appended", 0, "cannot be detected"),
        ("capitalised", 0, "15.0%"),
    ],
)
def test_without_its_record_an_audit_checks_what_it_can(answered, lsgc, accident, status, message):
    ACCIDENTS[accident](answered).to_csv("alone.csv", index=False)
    assert message in lsgc("audit", "alone.csv", status=status).output


def test_answers_that_are_new_classes_are_named(answered, lsgc):
    assert "'fox' (number 1), 'fox' (number 2)" in lsgc("audit", "c.csv").stderr


def test_a_class_can_be_renamed_or_respelt_throughout(answered, lsgc):
    before = figures(lsgc, "c.csv")
    answered.replace("cat", "calico").to_csv("c.csv", index=False)
    assert figures(lsgc, "c.csv").replace("calico", "cat").equals(before)


def test_classes_that_a_program_saves_as_fractions_are_the_same(truth, lsgc, read):
    codes = {"cat": 1, "dog": 2, "eel": 3}
    read("a.csv").replace(codes).to_csv("a.csv", index=False)
    lsgc("label", "a.csv", "-o", "filled.csv")
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    table = pd.read_csv("c.csv")
    table.assign(label=table["label"].fillna(table["label_guess"])).to_csv("c.csv", index=False)
    assert figures(lsgc, "c.csv")["estimate"][0] == 0 and len(figures(lsgc, "c.csv")) == 4


@pytest.mark.parametrize("is_merged", [True, False])
def test_confirmations_from_an_earlier_copy_are_no_answers(filled, lsgc, is_merged):
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    filled.loc[:60, "confidence"] = "1"
    filled.to_csv("checked.csv" if is_merged else "c.csv", index=False)
    if is_merged:
        assert "asked anew" in lsgc("merge", "c.csv", "checked.csv", "-o", "m.csv").stderr
    assert "none of the 20" in lsgc("audit", "m.csv" if is_merged else "c.csv", status=2).stderr


def test_the_record_of_another_draw_is_not_used(answered, lsgc, caplog):
    lsgc("audit", "filled.csv", "-n", 20, "--seed=1", "-o", "d.csv")
    answered.to_csv("d.csv", index=False)
    assert figures(lsgc, "d.csv").equals(figures(lsgc, "c.csv")) and "another draw" in caplog.text


def test_a_guess_from_elsewhere_can_be_confirmed_during_its_audit(truth, lsgc, read, page, given):
    read("a.csv").assign(model=truth, label="").to_csv("b.csv", index=False)
    lsgc("audit", "b.csv", "--guesses=model", "-n", 5, "-o", "c.csv")
    work = page("c.csv")
    row = int(np.argmin(work.sheet.record.audit))
    work.give({row: truth[row]}, "reviewed")
    work.stop()
    assert given("out.csv") == {row: truth[row]}


def test_more_rows_are_not_drawn_from_other_guesses(answered, lsgc):
    ACCIDENTS["appended"](answered).to_csv("c.csv", index=False)
    assert "not the 78 that" in lsgc("audit", "c.csv", "-n", 5, "-o", "d.csv", status=2).stderr


def test_a_confirmed_guess_that_is_drawn_is_asked_blind(answered, lsgc, read, given):
    answered.assign(confidence="1").to_csv("c.csv", index=False)
    assert "10 of them were confirmed" in lsgc("audit", "c.csv", "-n", 10, "-o", "d.csv").stderr
    assert (read("d.csv")["label"] == "").sum() == 10
    assert "20 guesses checked" in lsgc("audit", "d.csv").stdout
    lsgc("label", "d.csv", "--refill", "-o", "e.csv")
    assert given("e.csv") == given("c.csv")


@pytest.mark.parametrize("more", [{}, {"confidence": np.resize([1, 0.9], 90)}])
def test_labels_that_were_made_elsewhere_are_audited(truth, lsgc, read, answer, given, more):
    table = read("a.csv").assign(model=np.where(np.arange(90) == 50, "", truth), **more)
    table.drop(columns="label").to_csv("b.csv", index=False)
    said = lsgc("audit", "b.csv", "--guesses=model", "-n", 20, "-o", "c.csv").stderr
    assert "20 of the 89 guesses" in said and "label_guess and model" in said
    read("c.csv").to_csv("alone.csv", index=False)
    assert not given("c.csv") and not given("alone.csv")
    table = read("c.csv")
    drawn = table["label_audit"] != ""
    table.loc[drawn, "label"] = np.where(table["label_audit"] == "1", "fox", truth)[drawn]
    table.to_csv("c.csv", index=False)
    assert figures(lsgc, "c.csv")["estimate"][0] == 0.05
    assert "model" not in lsgc("label", "c.csv", "--refill", "-o", "d.csv").stderr.split("\n", 1)[1]


def test_guesses_from_elsewhere_take_the_spelling_of_the_given_labels(truth, lsgc, read):
    read("a.csv").assign(model=[*map(str.title, truth[:80]), *truth[80:]]).to_csv(
        "b.csv", index=False
    )
    assert "'Cat' as 'cat'" in lsgc("audit", "b.csv", "--guesses=model", "-o", "c.csv").stderr
    read("c.csv").assign(label=truth).to_csv("c.csv", index=False)
    assert figures(lsgc, "c.csv")["estimate"][0] == 0


@pytest.mark.parametrize("column", ["label", "model"])
def test_naming_the_guesses_again_adds_to_their_audit(truth, lsgc, read, given, column):
    read("a.csv").assign(**{"label": ""} | {column: "cat"}).to_csv("b.csv", index=False)
    for source, output in (("b.csv", "c.csv"), ("c.csv", "d.csv")):
        lsgc("audit", source, "--guesses", column, "-n", 20, "-o", output)
        table = read(output)
        table.loc[table["label_audit"] != "", "label"] = truth[table["label_audit"] != ""]
        table.to_csv(output, index=False)
    answers = np.array(list(given("d.csv").values()))
    assert len(answers) == 40
    assert figures(lsgc, "d.csv")["estimate"][0] == pytest.approx(np.mean(answers != "cat"))


def test_no_error_is_estimated_for_guesses_from_elsewhere(truth, lsgc, read):
    read("a.csv").assign(model=truth).to_csv("b.csv", index=False)
    lsgc("audit", "b.csv", "--guesses=model", "-n", 5, "-o", "c.csv")
    said = lsgc("label", "c.csv", "-o", "d.csv").output
    assert "only their audit" in said and "Estimated error" not in said


def test_other_guesses_never_replace_an_audit_or_a_persons_labels(answered, lsgc):
    for source, cause in (("c.csv", "an audit already"), ("filled.csv", "a person's labels")):
        assert cause in lsgc("audit", source, "--guesses=label", "-o", "d.csv", status=2).stderr


def test_numbers_that_were_made_elsewhere_are_asked_without_their_column(truth, read):
    table = read("a.csv").drop(columns="label").assign(model=1000.5 + 3 * np.arange(90))
    table.to_csv("b.csv", index=False)
    arguments = ["audit", "b.csv", "--guesses=model", "-n", "2", "--ask", "-o", "c.csv"]
    said = CliRunner().invoke(main, arguments, "1100\n1200\n").stdout
    assert "mean absolute error" in said and "model: " not in said


def test_each_classs_recall_and_precision_are_added(answered, lsgc):
    found = pd.read_csv(io.StringIO(lsgc("audit", "c.csv", "--per-class", "--format=csv").stdout))
    found, drawn = found.set_index(["quantity", "class"]), answered.query("label_audit != ''")
    cats = drawn[drawn["label_guess"] == "cat"]
    assert found.loc[("precision", "cat"), "estimate"] == pytest.approx(is_right(cats).mean())
    assert found.loc[("recall", "fox")].tolist() == [0, 0, 0]
    assert "recall of cat" in lsgc("audit", "c.csv", "--per-class").stdout


def test_a_class_that_is_seldom_found_draws_a_warning_and_no_advice_to_stop(truth, lsgc, read):
    assert "Stop when" in lsgc("suggest", "a.csv", "-o", "r.csv").stderr
    table = read("a.csv")
    table.loc[[12, 13], "label"] = "owl"
    table.to_csv("a.csv", index=False)
    said = lsgc("suggest", "a.csv", "-o", "r.csv").stderr
    assert "seldom found" in said and "Stop when" not in said
    assert "seldom found" in lsgc("label", "a.csv", "-o", "filled.csv").stderr


def test_a_workbook_hides_the_guesses_while_answers_are_open(filled, lsgc):
    def hidden(path):
        sheet = openpyxl.load_workbook(path).active
        return [c.value for c in sheet[1] if sheet.column_dimensions[c.column_letter].hidden]

    lsgc("audit", "filled.csv", "-o", "c.xlsx")
    lsgc("label", "c.xlsx", "--refill", "-o", "d.xlsx")
    lsgc("audit", "d.xlsx", "-o", "e.xlsx")
    assert [hidden(f"{name}.xlsx") for name in "cde"] == [["label_guess"], [], ["label_guess"]]


def test_ask_withholds_the_guess_and_goes_on_where_it_stopped(filled, read):
    def ask(*arguments, typed):
        result = CliRunner().invoke(main, ["audit", *arguments, "--ask"], typed)
        assert result.exit_code == 0, result.output
        return result.output

    questions = ask("filled.csv", "-n", "3", "-o", "c.csv", typed="fox\nquit\n").partition("wrote")[
        0
    ]
    assert not any(word in questions for word in ("cat", "dog", "eel", "Likely"))
    assert "3 guesses checked" in ask("c.csv", "-o", "d.csv", typed="fox\nfox\n")
    assert read("d.csv").query("label_audit != ''")["label"].tolist() == ["fox"] * 3


def test_what_cannot_be_audited_is_named(filled, lsgc):
    assert "holds no guesses" in lsgc("audit", "a.csv", "-o", "c.csv", status=2).stderr
    lsgc("audit", "filled.csv", "-o", "c.csv")
    assert "none of the 78 rows" in lsgc("audit", "c.csv", status=2).stderr
    assert "needs -o" in lsgc("audit", "filled.csv", "-n", 5, status=2).stderr
    assert not Path("c.backup-1.csv").exists()


def test_an_answer_of_a_named_class_is_not_suspected_of_being_a_slip(filled, truth, lsgc, answer):
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    answer("c.csv")
    assert "3 answer(s) are new classes" in lsgc("audit", "c.csv").output
    named = ",".join([*set(truth), "fox"])
    lsgc("label", "filled.csv", "--refill", "--classes", named, "-o", "named.csv")
    lsgc("audit", "named.csv", "-n", 20, "-o", "d.csv")
    answer("d.csv")
    assert "new classes" not in lsgc("audit", "d.csv").output
